"""Telling movement from jitter, in which a search for patterns also finds some."""

from collections.abc import Iterable

import numpy as np

from skaction._core import Array
from skaction._learn import spread_picks
from skaction.movement._patterns import Pattern
from skaction.movement._points import Points
from skaction.movement._windows import Windows

#: A body is still if no joint moves by this share of its extent, taken from so many frames.
_STILL, _SAMPLE = 0.02, 512
#: The best pattern in the noise of many joints fits worse than this.
_NOISY_BODY = 0.5
#: The best pattern in noise stays below this fit over the cube root of its number of directions,
#: and this agreement over their square root. Very few windows may be luckier.
_CHANCE_FIT, _CHANCE_AGREEMENT, _LUCK = 1.07, 0.57, 1.2
#: Noise does not reach this fit even in one direction.
_SURE_FIT = 0.98
#: A lone repetition reaches this many times farther than the points jitter from frame to frame.
_LEAST_REACH = 8.0


def is_jitter(points: Points, windows: Windows, pattern: Pattern) -> bool:
    """Tell whether a pattern is too small for a body, or no clearer than noise would give."""
    if points.joints is not None:
        return pattern.fit < _NOISY_BODY or _is_still(points.joints, windows.spans(pattern.picks))
    # Signals have no scale, so only chance is left to go by.
    shapes = np.concatenate(windows.shapes(pattern.picks))
    scatter = shapes.T @ shapes
    n_directions = np.trace(scatter) ** 2 / (scatter**2).sum()
    chance = _CHANCE_AGREEMENT + _LUCK / len(pattern.picks) ** 2
    agrees = pattern.agreement * np.sqrt(n_directions) > chance
    return not agrees and pattern.fit < min(_CHANCE_FIT / np.cbrt(n_directions), _SURE_FIT)


def moves_once(points: Points, reach: float) -> bool:
    """Tell whether a single movement of this reach is more than jitter."""
    jitter = np.median(np.linalg.norm(np.diff(points.values, 2, axis=0), axis=1))
    is_still = points.joints is not None and _is_still(points.joints, [(0, len(points.joints))])
    return reach > _LEAST_REACH * jitter and not is_still


def _is_still(joints: Array, spans: Iterable[tuple[int, int]]) -> bool:
    moved = np.median([np.ptp(joints[start : end + 1], axis=0).max() for start, end in spans])
    extent = np.median(np.ptp(joints[spread_picks(len(joints), _SAMPLE)], axis=1).max(axis=1))
    return bool(moved < _STILL * extent)
