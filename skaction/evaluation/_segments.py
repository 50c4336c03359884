"""Measures of the segments found in untrimmed recordings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Segment, check_number, check_segments, matched_f1, public


@public("skaction.evaluation")
class FrameScores(NamedTuple):
    """The result of :func:`frame_scores`."""

    precision: float
    recall: float
    f1: float
    iou: float


def frame_scores(y_true: Any, y_pred: Any) -> FrameScores:
    """Return precision, recall, F1 and IoU over the frames that segments cover.

    A frame is right where a true and a found segment of the same label both cover it. Background
    frames earn nothing. Where neither side has a segment, all four are 1.

    Parameters
    ----------
    y_true, y_pred : list of Segment, or list of such lists
        The segments of one recording or of several, whose frames are then pooled. A plain
        ``(label, start, end)`` tuple works too, as do any iterable and a DataFrame with those
        columns.

    Returns
    -------
    FrameScores

    Examples
    --------
    >>> from skaction.evaluation import frame_scores
    >>> frame_scores([("wave", 0, 10)], [("wave", 0, 6), ("clap", 6, 10)])
    FrameScores(precision=0.6, recall=0.6, f1=0.6, iou=0.42857142857142855)
    """
    n_true = n_found = n_either = 0
    for true, found in _pair_up(y_true, y_pred):
        n_true += _count_covered(true)
        n_found += _count_covered(found)
        n_either += _count_covered(true + found)
    if not n_either:
        return FrameScores(1.0, 1.0, 1.0, 1.0)
    right = n_true + n_found - n_either
    precision, recall = right / max(n_found, 1), right / max(n_true, 1)
    return FrameScores(precision, recall, 2 * right / (n_true + n_found), right / n_either)


def segment_f1(y_true: Any, y_pred: Any, *, iou: float = 0.5) -> float:
    """Return the F1 of found segments against true ones, paired one to one.

    A pair has the same label, and an intersection over union of at least ``iou``. The pairs that
    overlap most are made first. Where neither side has a segment, it is 1.

    Parameters
    ----------
    y_true, y_pred : list of Segment, or list of such lists
        As in :func:`frame_scores`.
    iou : float, default=0.5

    Returns
    -------
    float

    Examples
    --------
    >>> from skaction.evaluation import segment_f1
    >>> segment_f1([("wave", 0, 10), ("clap", 20, 30)], [("wave", 2, 11), ("clap", 28, 40)])
    0.5
    """
    check_number(iou, "iou", low=0, high=1, above=True)
    return matched_f1(_pair_up(y_true, y_pred), iou)


def detection_delay(y_true: Any, y_pred: Any, *, average: bool = True) -> Any:
    """Return the frames from the start of an action until a stream first reports its label.

    Parameters
    ----------
    y_true : list of Segment, or list of such lists
    y_pred : sequence of labels, or list of such sequences
        The label reported after each frame, such as ``state.label``; ``None`` for no action.
    average : bool, default=True
        Return the mean over the actions that were reported before they ended (NaN if none was).
        Otherwise return each action's delay, with NaN for those missed.

    Returns
    -------
    float, or ndarray of shape (n_actions,)

    Examples
    --------
    >>> from skaction.evaluation import detection_delay
    >>> detection_delay([("wave", 1, 5)], [None, None, "clap", "wave", "wave"])
    2.0
    """
    y_pred = list(y_pred)
    several = y_pred and np.iterable(y_pred[0]) and not isinstance(y_pred[0], str | bytes)
    y_pred = [list(labels) for labels in y_pred] if several else [y_pred]
    recordings = check_segments(y_true, "y_true")
    _check_counts(recordings, y_pred)
    delays = []
    for true, labels in zip(recordings, y_pred):
        for label, start, end, *_ in true:
            if end > len(labels):
                raise ValueError(
                    f"A true segment ends at frame {end}, but y_pred has {len(labels)} labels for "
                    "its recording. Give the label reported after each frame."
                )
            hits = (i for i, reported in enumerate(labels[start:end]) if reported == label)
            delays.append(next(hits, np.nan))
    if not average:
        return np.array(delays, dtype=float)
    return np.nan if np.isnan(delays).all() else float(np.nanmean(delays))


def _count_covered(segments: list[Segment]) -> int:
    """Count the pairs of a label and a frame, once each where segments overlap."""
    total = 0
    reached: dict[Any, int] = {}
    for label, start, end, *_ in sorted(segments, key=lambda segment: segment.start):
        start = max(start, reached.get(label, 0))
        total += max(end - start, 0)
        reached[label] = max(start, end)
    return total


def _pair_up(y_true: Any, y_pred: Any) -> list[tuple[list[Segment], list[Segment]]]:
    true, found = check_segments(y_true, "y_true"), check_segments(y_pred, "y_pred")
    _check_counts(true, found)
    return list(zip(true, found))


def _check_counts(true: Sequence[Any], found: Sequence[Any]) -> None:
    if len(true) != len(found):
        raise ValueError(
            f"y_true describes {len(true)} recordings, but y_pred {len(found)}. Give both for the "
            "same recordings."
        )
