"""Cutting a recording of one repeated action into its repetitions, with no training."""

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import Array, check_number, check_recording
from skaction.movement._jitter import is_jitter
from skaction.movement._patterns import FIT, Matcher, Pattern, find_patterns, worth_alone
from skaction.movement._points import Points
from skaction.movement._spans import Span, lone_span, most_typical, pattern_spans
from skaction.movement._windows import N_BINS, Windows

#: From another camera angle, a pattern must fit this well, and this share as well as the first;
#: and be this share of its size. So many angles are sought.
_OTHER_FIT, _OTHER_SHARE, _OTHER_SIZE, _MOST_ANGLES = 0.6, 0.8, 0.3, 12
#: Movement is at least this many times the size of jitter.
_ABOVE_JITTER = 3.0
#: Given the count, so many patterns are tried, each with these shares of the usual least fit.
_N_TRIED, _LENIENCE = 3, np.array([0.7, 0.4, 0.1])
#: What a cut loses, in the logarithm of its worth, for the speed at the cut, and for its distance
#: from the poses in which the recording starts and ends.
_SPEED_COST, _POSE_COST = 0.2, 0.5


def find_repetitions(recording: ArrayLike, n: int | None = None) -> list[tuple[int, int]]:
    """Cut a recording of one repeated action into its repetitions, with no training.

    It finds the shape that the recording repeats most, and every place where that shape fits.
    Repetitions may differ in depth, and in length from about 0.6 to 1.7 times the usual one. There
    may be rests, other movement before and after, and cuts to another camera angle.

    Parameters
    ----------
    recording : array-like of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
        Signals in any mix of units, or joints. Values and whole frames may be lost, as NaN. A
        repetition must last at least 6 frames.
    n : int, optional
        The number of repetitions, if it is known. The ``n`` clearest are returned, and
        ``ValueError`` is raised if there are not so many.

    Returns
    -------
    list of (start, end)
        Frames, half-open, in order and without overlap. A span runs from the resting pose back to
        it, without the rest that follows. The list is empty where nothing moves.

    See Also
    --------
    skaction.MovementComparator : Say how a repetition differs from correct ones.
    skaction.ActionDetector : Learn from these spans to count live, and to tell exercises apart.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.movement import find_repetitions
    >>> len(find_repetitions(np.cos(np.linspace(0, 14 * np.pi, 300))))
    7
    """
    frames = check_recording(recording, name="recording", allow_nan=True, flat=False)
    if n is not None:
        n = check_number(n, "n", low=1, high=len(frames), integer=True)
    points = Points.of(frames)
    spans = [] if points is None else _find_spans(points, n)
    if n is not None and len(spans) != n:
        raise ValueError(f"n is {n}, but the recording does not repeat a movement so often.")
    return spans


def _find_spans(points: Points, n: int | None) -> list[Span]:
    windows = Windows.over(points.values)
    patterns = find_patterns(windows)
    if patterns and is_jitter(points, windows, patterns[0]):
        # In a long wait, jitter outnumbers the repetitions. Its size is now known.
        larger = find_patterns(windows, windows.sizes > _ABOVE_JITTER * patterns[0].size)
        if larger and not is_jitter(points, windows, larger[0]):
            patterns = larger
        elif n is None:
            patterns = []
    if n is not None:
        return (n == 1 and lone_span(points)) or _clearest(points, windows, patterns, n)
    lone = lone_span(points)
    if not patterns or (lone and worth_alone(points.values[slice(*lone[0])]) > patterns[0].worth):
        return lone
    return pattern_spans(points.values, windows, _from_every_angle(points, windows, patterns[0]))


def _from_every_angle(points: Points, windows: Windows, pattern: Pattern) -> list[Pattern]:
    """Return the pattern, and those of the same tempo in the stretches where it does not fit."""
    level = int(np.median(windows.levels[pattern.picks]))
    free = windows.sizes > _OTHER_SIZE * pattern.size
    found = [_starting_at_rest(points, windows, pattern, None)]
    while len(found) < _MOST_ANGLES:
        free &= windows.apart_from(found[-1].picks)
        other = Matcher(windows, level, free).search()
        if other is None or other.fit < max(_OTHER_FIT, _OTHER_SHARE * pattern.fit):
            break
        found.append(_starting_at_rest(points, windows, other, free))
    return found


def _starting_at_rest(
    points: Points, windows: Windows, pattern: Pattern, free: Array | None
) -> Pattern:
    """Return the pattern as it is when cut where people rest: at the top of a squat."""
    turned = np.array([np.roll(pattern.template, k, axis=0) for k in range(N_BINS)])
    matcher = Matcher(windows, pattern.level, free)
    cuts = [pattern, *matcher.match(turned, pattern.size, FIT * pattern.fit)]
    return max(cuts, key=lambda cut: np.log(cut.worth) - _unrest(points.values, windows, cut))


def _unrest(values: Array, windows: Windows, pattern: Pattern) -> float:
    """Return how unlike a rest the pose is in which a pattern starts."""
    speeds = np.linalg.norm(np.diff(pattern.template, axis=0), axis=1)
    cost = _SPEED_COST * speeds[[0, -1]].mean() / speeds.mean()
    for pick, pose in (pattern.picks[0], values[0]), (pattern.picks[-1], values[-1]):
        away = np.linalg.norm(windows.bins[pick : pick + N_BINS] - pose, axis=1)
        cost += _POSE_COST * (away[[0, -1]].mean() - away.min()) / away.max()
    return float(cost)


def _clearest(points: Points, windows: Windows, patterns: list[Pattern], n: int) -> list[Span]:
    """Return ``n`` spans of the pattern that comes nearest to so many, or else nothing."""

    def merit(pattern: Pattern) -> float:
        ratio = len(pattern.picks) / n
        return pattern.worth * min(ratio, 1 / ratio)

    for pattern in sorted(patterns, key=merit, reverse=True)[:_N_TRIED]:
        spans = pattern_spans(points.values, windows, _from_every_angle(points, windows, pattern))
        matcher = Matcher(windows, pattern.level)
        for least_fit in FIT * pattern.fit * _LENIENCE:
            if len(spans) < n:
                looser = matcher.match(pattern.template[None], pattern.size, least_fit)
                spans = pattern_spans(points.values, windows, looser) if looser else []
        if len(spans) >= n:
            return most_typical(points.values, spans, n)
    return []
