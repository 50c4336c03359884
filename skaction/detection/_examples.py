"""A detector's labelled recordings, and the varied ones that it rehearses on."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skaction._core import Array, Segment, check_labels, check_spans, stretch
from skaction._learn import quantiles, sample_frames

#: Copies are up to this many times as fast or slow.
_TEMPO = 1.5
_CLIPS_A_TAKE, _FEW_RECORDINGS = 4, 3
SPAN = np.dtype([(name, np.intp) for name in ("code", "start", "end", "recording", "number")])


class Take(NamedTuple):
    """Frames, and the actions in them as ``SPAN``. All other frames are background."""

    frames: Array
    spans: Array


def read_truth(y: Any, lengths: Sequence[int]) -> list[list[Segment]]:
    """Return each recording's spans in order and without overlap; a label is a span over all."""
    if y is None or isinstance(y, str | dict) or not np.iterable(y):
        raise ValueError(
            f"segments is {type(y).__name__}, but it must list, for each recording in order, its "
            "(label, start, end) spans or a trimmed clip's label."
        )
    if len(y := list(y)) != len(lengths):
        raise ValueError(f"X has {len(lengths)} recordings, but segments describes {len(y)}.")
    truth = []
    for index, (own, n) in enumerate(zip(y, lengths)):
        is_label = isinstance(own, str | bytes) or not np.iterable(own)
        spans = [Segment(own, 0, n)] if is_label else check_spans(own, f"segments[{index}]")
        if late := [span[:3] for span in spans if span.end > n]:
            raise ValueError(
                f"segments[{index}] holds {late[0]}, but X[{index}] has {n} frames. Count frames "
                "from 0, at the recording's rate."
            )
        ends = [min(a.end, b.start) for a, b in pairwise(spans)] + [s.end for s in spans[-1:]]
        truth.append([s._replace(end=end) for s, end in zip(spans, ends) if s.start < end])
    return truth


def list_spans(truth: Sequence[Sequence[Segment]]) -> tuple[Array, Array]:
    """Return the classes, and all spans as ``SPAN``."""
    found = [(index, span) for index, own in enumerate(truth) for span in own]
    if not found:
        raise ValueError("segments holds no action. Label at least one span or clip.")
    # First a label for each recording, so that an error names its recording.
    check_labels([(own or [found[0][1]])[0].label for own in truth], len(truth))
    classes, codes = check_labels([span.label for _, span in found], len(found))
    rows = [(c, s.start, s.end, i, k) for k, (c, (i, s)) in enumerate(zip(codes, found))]
    return classes, np.array(rows, SPAN)


def is_scarce(spans: Array) -> bool:
    """Tell whether the usual class comes from too few recordings to show how performers differ."""
    return bool(
        np.median(np.bincount(np.unique(spans[["code", "recording"]])["code"])) <= _FEW_RECORDINGS
    )


def rehearse(
    takes: Sequence[Take], moving: Array, usual: float, rng: np.random.Generator, tempo: bool
) -> Iterator[Take]:
    """Yield every take once, perhaps at another tempo, and with pauses that nobody recorded.

    Trimmed clips are joined in random order. So are some spans of the other takes, which may show
    no stillness either. Only a ``moving`` class's frames are held: a held pose is no background.
    """
    clips, cut_out = [], []
    for frames, spans in takes:
        own = [Take(frames[s["start"] : s["end"]], s) for s in spans]
        if len(own) == 1 and len(own[0].frames) == len(frames):
            clips += own
            continue
        cut_out += [clip for clip in own if moving[clip.spans["code"]]]
        count, spans = _at_some_tempo(len(frames), rng, tempo), spans.copy()
        spans["start"] = spans["start"] * count // len(frames)
        spans["end"] = -(-spans["end"] * count // len(frames))
        yield Take(stretch(frames, count), spans)
    clips += [cut_out[i] for i in rng.permutation(len(cut_out))[: 2 + len(cut_out) // 10]]
    if clips:
        now, before = (sample_frames([take.frames for take in takes], 256, k) for k in (0, 1))
        jitter = quantiles(np.abs(now - before).reshape(len(now), -1), 0.5).reshape(now.shape[1:])
        order = rng.permutation(max(len(clips), _CLIPS_A_TAKE)) % len(clips)
        for some in np.array_split(order, len(order) // _CLIPS_A_TAKE):
            yield _join([clips[i] for i in some], moving, usual, jitter, rng, tempo)


def _at_some_tempo(n_frames: int, rng: np.random.Generator, tempo: bool) -> int:
    return max(round(n_frames * _TEMPO ** (tempo * rng.uniform(-1, 1))), 1)


def _join(
    clips: list[Take], moving: Array, usual: float, jitter: Array, rng: Any, tempo: bool
) -> Take:
    parts: list[Array] = []
    spans = np.array([clip.spans for clip in clips], SPAN)

    def hold(frame: Array, span: Any, chance: float) -> None:
        if moving[span["code"]] and rng.random() < chance:
            noise = rng.normal(size=(1 + int(rng.uniform(0.2, 1.5) * usual), *frame.shape))
            width = rng.uniform(0.3, 2)  # noise has often been smoothed
            noise = gaussian_filter1d(noise, width, axis=0) * 2 * width**0.5
            parts.append(frame + noise * jitter * np.exp(rng.uniform(-2, 1.5)))

    for (frames, _), span in zip(clips, spans):
        if parts and rng.random() < 0.4:
            glide = stretch(np.array([parts[-1][-1], frames[0]]), 2 + int(rng.random() * usual))
            parts.append(glide)
        hold(frames[0], span, 0.25)
        span["start"] = sum(map(len, parts))
        parts.append(stretch(frames, _at_some_tempo(len(frames), rng, tempo)))
        span["end"] = sum(map(len, parts))
        hold(frames[-1], span, 0.25)
    hold(frames[rng.integers(len(frames))], span, 0.5)
    return Take(np.concatenate(parts), spans)
