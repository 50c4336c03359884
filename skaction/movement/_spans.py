"""Where a repetition's movement starts and ends, to the frame."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, label

from skaction._core import Array, stretch
from skaction.movement._jitter import moves_once
from skaction.movement._patterns import Pattern
from skaction.movement._points import Points
from skaction.movement._windows import N_BINS, Windows

Span = tuple[int, int]
#: A span's end is sought within this share of its length from its window's end.
_SEARCH = 0.2
#: The movement is under way at the second of these shares of its reach. It began before it passed
#: the first, by about the time that it took from one to the other.
_BEGUN, _UNDER_WAY = 0.1, 0.3
#: A gap between repetitions is one too, at these shares of their usual length and size.
_ODD_LENGTHS, _ODD_SIZE = np.array([0.6, 1.5]), 0.8


def pattern_spans(points: Array, windows: Windows, patterns: list[Pattern]) -> list[Span]:
    """Return a span for each window of the patterns, in order and without overlap."""
    length = np.median(windows.lengths[patterns[0].picks])
    smooth = gaussian_filter1d(points, length / N_BINS / 2, axis=0, mode="nearest")
    bounds = []
    for pattern in patterns:
        for pick in pattern.picks:
            # A little beyond the template's first pose, which may lie on the way out from rest.
            outward = 0.6 * windows.sizes[pick] * (pattern.template[0] + pattern.template[-1])
            rest = windows.bins[pick : pick + N_BINS].mean(axis=0) + outward
            start, length = windows.starts[pick], windows.lengths[pick]
            bounds.append(
                [_nearest(smooth, rest, t, _SEARCH * length) for t in (start, start + length)]
            )
    bounds.sort()
    for earlier, later in pairwise(bounds):
        if earlier[1] > later[0]:
            earlier[1] = later[0] = (earlier[1] + later[0]) // 2
    spans = [(start, end) for start, end in bounds if end > start]
    return [_without_rest(smooth, *span) for span in sorted(spans + _odd_ones(smooth, spans))]


def lone_span(points: Points) -> list[Span]:
    """Return the span of a recording that leaves its pose once and comes back, or else nothing."""
    values = points.values
    away = np.linalg.norm(values - (values[0] + values[-1]) / 2, axis=1)
    away = gaussian_filter1d(away, 1, mode="nearest")
    runs = label(away > _UNDER_WAY * away.max())[0]
    far = np.unique(runs[away > away.max() / 2])
    if len(far) != 1 or runs[0] or runs[-1] or not moves_once(points, away.max()):
        return []
    return [_without_rest(values, 0, len(values) - 1)]


def most_typical(points: Array, spans: list[Span], n: int) -> list[Span]:
    """Return, in order, the ``n`` spans whose movement is nearest to the median one."""
    paths = np.array([stretch(points[start:end], N_BINS) for start, end in spans])
    paths -= paths.mean(axis=1, keepdims=True)
    distances = np.linalg.norm(paths - np.median(paths, axis=0), axis=(1, 2))
    return [spans[k] for k in np.sort(np.argsort(distances, kind="stable")[:n])]


def _odd_ones(points: Array, spans: list[Span]) -> list[Span]:
    """Return the gaps with a repetition's length and size: one that was done in another way."""

    def size(span: Span) -> float:
        return float(np.sqrt(points[span[0] : span[1] + 1].var(axis=0).sum()))

    if len(spans) < 2:
        return []
    shortest, longest = np.median(np.diff(spans)) * _ODD_LENGTHS
    least_size = _ODD_SIZE * np.median([size(span) for span in spans])
    gaps = [(end, start) for (_, end), (start, _) in pairwise(spans)]
    return [gap for gap in gaps if shortest < gap[1] - gap[0] < longest and size(gap) > least_size]


def _nearest(points: Array, pose: Array, time: float, radius: float) -> int:
    first, last = np.clip(np.round([time - radius, time + radius]), 0, len(points) - 1).astype(int)
    return int(first + np.linalg.norm(points[first : last + 1] - pose, axis=1).argmin())


def _without_rest(points: Array, first: int, last: int) -> Span:
    own = points[first : last + 1]
    start, end = first + _onset(own), last - _onset(own[::-1])
    return (start, end) if start < end else (first, last)


def _onset(points: Array) -> int:
    """Return the frames that pass before the points leave their first pose."""
    away = np.linalg.norm(points - points[0], axis=1)
    under_way = int(np.argmax(away >= _UNDER_WAY * away.max()))
    begun = int(np.flatnonzero(away[: under_way + 1] <= _BEGUN * away.max())[-1])
    return max(2 * begun - under_way, 0)
