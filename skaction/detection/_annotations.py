"""What users say is in their recordings, as a table of spans."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from skaction._core import Array, Segment, check_labels, check_spans

#: A span's class, its bounds, the recording that it is in, and its row in the table of all spans.
SPAN = np.dtype([(name, np.intp) for name in ("code", "start", "end", "recording", "number")])


def read_truth(y: object, lengths: Sequence[int]) -> list[list[Segment]]:
    """Return each recording's spans in order and without overlap; a label is a span over all."""
    if y is None or isinstance(y, str | dict) or not np.iterable(y):
        raise ValueError(
            f"segments is {type(y).__name__}, but it must list, for each recording in order, its "
            "(label, start, end) spans, a label for each frame, or a trimmed clip's label."
        )
    if len(items := list(y)) != len(lengths):
        raise ValueError(f"X has {len(lengths)} recordings, but segments describes {len(items)}.")
    return [_read_one(item, n, index) for index, (item, n) in enumerate(zip(items, lengths))]


def _read_one(item: object, n_frames: int, index: int) -> list[Segment]:
    if _is_label(item):
        return [Segment(item, 0, n_frames)]
    if not isinstance(item, pd.DataFrame | dict):
        item = list(item)  # type: ignore[call-overload]
        if item and all(map(_is_label, item)):
            return _read_frame_labels(item, n_frames, index)
    spans = check_spans(item, f"segments[{index}]")
    if late := [span[:3] for span in spans if span.end > n_frames]:
        raise ValueError(
            f"segments[{index}] holds {late[0]}, but X[{index}] has {n_frames} frames. Count "
            "frames from 0, at the recording's rate."
        )
    ends = [min(a.end, b.start) for a, b in pairwise(spans)] + [span.end for span in spans[-1:]]
    return [span._replace(end=end) for span, end in zip(spans, ends) if span.start < end]


def _is_label(item: object) -> bool:
    return isinstance(item, str | bytes) or not np.iterable(item)


def _read_frame_labels(labels: list[object], n_frames: int, index: int) -> list[Segment]:
    """Return the runs of one label. ``None`` is background, as is a table's empty cell."""
    if len(labels) != n_frames:
        raise ValueError(
            f"segments[{index}] holds {len(labels)} labels, but X[{index}] has {n_frames} frames. "
            "Give a label for each frame, or (label, start, end) spans in a list."
        )
    codes = pd.factorize(np.array(labels, dtype=object))[0]
    bounds = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), n_frames]
    return [Segment(labels[a], a, b) for a, b in pairwise(bounds) if codes[a] >= 0]


def list_spans(truth: Sequence[Sequence[Segment]], known: Array | None = None) -> tuple[Array, ...]:
    """Return the classes, with those ``known`` already, and all spans as ``SPAN``."""
    found = [(index, span) for index, own in enumerate(truth) for span in own]
    labels = [span.label for _, span in found] + ([] if known is None else known.tolist())
    if not labels:
        raise ValueError("segments holds no action. Label at least one span or clip.")
    # First a label for each recording, so that an error names its recording.
    check_labels([own[0].label if own else labels[0] for own in truth], len(truth))
    classes, codes = check_labels(labels, len(labels))
    rows = [
        (code, span.start, span.end, index, number)
        for number, (code, (index, span)) in enumerate(zip(codes, found))
    ]
    return classes, np.array(rows, SPAN)


def usual_lengths(spans: Array, share: float = 0.5) -> Array:
    """Return a quantile of each class's lengths."""
    lengths, codes = spans["end"] - spans["start"], spans["code"]
    return np.array([np.quantile(lengths[codes == code], share) for code in range(codes.max() + 1)])


def recordings_per_class(spans: Array) -> float:
    """Return how many recordings the usual class comes from."""
    return float(np.median(np.bincount(np.unique(spans[["code", "recording"]])["code"])))
