"""Measures of the segments found in untrimmed recordings."""

from collections.abc import Hashable, Iterable, Sized
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from skaction._core import Array, Segment, check_number, check_segments, matched_f1, public

#: For each recording, its true and its found segments.
_Pairs = list[tuple[list[Segment], list[Segment]]]


@public("skaction.evaluation")
class FrameScores(NamedTuple):
    """The result of :func:`frame_scores`.

    Attributes
    ----------
    precision : float
        The share of the found frames that are right.
    recall : float
        The share of the true frames that were found.
    f1 : float
        The harmonic mean of those two.
    iou : float
        The right frames, as a share of those that are true or found.

    See Also
    --------
    frame_scores : Returns it.

    Examples
    --------
    >>> from skaction.evaluation import frame_scores
    >>> frame_scores([("wave", 0, 10)], [("wave", 0, 6)]).recall
    0.6
    """

    precision: float
    recall: float
    f1: float
    iou: float


@overload
def frame_scores(
    y_true: object, y_pred: object, *, by_class: Literal[False] = ...
) -> FrameScores: ...
@overload
def frame_scores(
    y_true: object, y_pred: object, *, by_class: Literal[True]
) -> dict[Hashable, FrameScores]: ...
def frame_scores(
    y_true: object, y_pred: object, *, by_class: bool = False
) -> FrameScores | dict[Hashable, FrameScores]:
    """Return precision, recall, F1 and IoU over the frames that segments cover.

    A frame is right where a true and a found segment of the same label both cover it. Background
    frames earn nothing. Where neither side has a segment, all four are 1.

    Parameters
    ----------
    y_true, y_pred : list of Segment, or list of such lists
        The segments of one recording or of several, whose frames are then pooled. A plain
        ``(label, start, end)`` tuple works too, as do any iterable and a DataFrame with those
        columns.
    by_class : bool, default=False
        Score each label on its own.

    Returns
    -------
    FrameScores, or dict
        With ``by_class``, a dict from each label that is true or found to its scores.

    See Also
    --------
    segment_f1 : Counts whole segments.

    Examples
    --------
    >>> from skaction.evaluation import frame_scores
    >>> frame_scores([("wave", 0, 10)], [("wave", 0, 6), ("clap", 6, 10)])
    FrameScores(precision=0.6, recall=0.6, f1=0.6, iou=0.42857142857142855)
    >>> frame_scores([("wave", 0, 10)], [("wave", 0, 6), ("clap", 6, 10)], by_class=True)["wave"].f1
    0.75
    """
    pairs = _pair_up(y_true, y_pred)
    if by_class:
        return {label: _score_frames(own) for label, own in _by_label(pairs).items()}
    return _score_frames(pairs)


def _score_frames(pairs: _Pairs) -> FrameScores:
    n_true = n_found = n_either = 0
    for true, found in pairs:
        n_true += _count_covered(true)
        n_found += _count_covered(found)
        n_either += _count_covered(true + found)
    if not n_either:
        return FrameScores(1.0, 1.0, 1.0, 1.0)
    right = n_true + n_found - n_either
    precision, recall = right / max(n_found, 1), right / max(n_true, 1)
    return FrameScores(precision, recall, 2 * right / (n_true + n_found), right / n_either)


@overload
def segment_f1(
    y_true: object, y_pred: object, *, iou: float = ..., by_class: Literal[False] = ...
) -> float: ...
@overload
def segment_f1(
    y_true: object, y_pred: object, *, iou: float = ..., by_class: Literal[True]
) -> dict[Hashable, float]: ...
def segment_f1(
    y_true: object, y_pred: object, *, iou: float = 0.5, by_class: bool = False
) -> float | dict[Hashable, float]:
    """Return the F1 of found segments against true ones, paired one to one.

    A pair has the same label, and an intersection over union of at least ``iou``. The pairs that
    overlap most are made first. Where neither side has a segment, it is 1.

    Parameters
    ----------
    y_true, y_pred : list of Segment, or list of such lists
        As in :func:`frame_scores`.
    iou : float, default=0.5
        The least overlap of a pair, above 0 and at most 1.
    by_class : bool, default=False
        Score each label on its own.

    Returns
    -------
    float, or dict
        With ``by_class``, a dict from each label that is true or found to its F1.

    See Also
    --------
    frame_scores : Counts frames.

    Examples
    --------
    >>> from skaction.evaluation import segment_f1
    >>> segment_f1([("wave", 0, 10), ("clap", 20, 30)], [("wave", 2, 11), ("clap", 28, 40)])
    0.5
    """
    check_number(iou, "iou", low=0, high=1, above=True)
    pairs = _pair_up(y_true, y_pred)
    if by_class:
        return {label: matched_f1(own, iou) for label, own in _by_label(pairs).items()}
    return matched_f1(pairs, iou)


def detection_delay(
    y_true: object, y_pred: Iterable[Any], *, average: bool = True
) -> float | Array:
    """Return the frames from the start of an action until a stream first reports its label.

    Parameters
    ----------
    y_true : list of Segment, or list of such lists
        As in :func:`frame_scores`.
    y_pred : sequence of labels, or list of such sequences
        The label reported after each frame, such as ``state.label``; ``None`` for no action.
    average : bool, default=True
        Return the mean over the actions that were reported before they ended (NaN if none was).
        Otherwise return each action's delay, with NaN for those missed.

    Returns
    -------
    float, or ndarray of shape (n_actions,)
        In frames.

    See Also
    --------
    segment_f1 : Scores the final segments.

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
    reached: dict[Hashable, int] = {}
    for label, start, end, *_ in sorted(segments, key=lambda segment: segment.start):
        start = max(start, reached.get(label, 0))
        total += max(end - start, 0)
        reached[label] = max(start, end)
    return total


def _by_label(pairs: _Pairs) -> dict[Hashable, _Pairs]:
    """Return each label's segments, for the recordings that have any, in order of appearance."""
    split: dict[Hashable, dict[int, tuple[list[Segment], list[Segment]]]] = {}
    for index, pair in enumerate(pairs):
        for side, segments in enumerate(pair):
            for segment in segments:
                split.setdefault(segment.label, {}).setdefault(index, ([], []))[side].append(
                    segment
                )
    return {label: list(own.values()) for label, own in split.items()}


def _pair_up(y_true: object, y_pred: object) -> _Pairs:
    true, found = check_segments(y_true, "y_true"), check_segments(y_pred, "y_pred")
    _check_counts(true, found)
    return list(zip(true, found))


def _check_counts(true: Sized, found: Sized) -> None:
    if len(true) != len(found):
        raise ValueError(
            f"y_true describes {len(true)} recordings, but y_pred {len(found)}. Give both for the "
            "same recordings."
        )
