"""The kernels of mining: comparing, merging and averaging chosen windows.

Frames are the float32 rows of :func:`skaction.patterns._sketch.embed`. Lists of windows are sparse
rows: ``members[bounds[i] : bounds[i + 1]]`` are the first frames of list i.
"""

import math

import numpy as np

from skaction._core import Array, bare, decay, filled, fma, inline, lane_sum, load, sqrt, store
from skaction.patterns._sketch import LANES, may_exceed


@inline
def _square_distance(left: Array, i: int, right: Array, j: int) -> float:
    gap = load(left, (i, 0)) - load(right, (j, 0))
    squares = gap * gap
    for part in range(1, left.shape[1]):
        gap = load(left, (i, part)) - load(right, (j, part))
        squares = fma(gap, gap, squares)
    return lane_sum(squares)


@inline
def _similar(left: Array, i: int, right: Array, j: int, length: int, epsilon: float) -> bool:
    """Tell whether equation 1 exceeds ``epsilon`` for the windows at ``left[i]``, ``right[j]``."""
    for exact in (False, True):  # most pairs already fail on a lower bound of 1 - exp(-d)
        allowance = (1 - epsilon) * length
        for offset in range(length):
            d = math.sqrt(np.float64(_square_distance(left, i + offset, right, j + offset)))
            near = min(d, 1.0)
            allowance -= 1 - math.exp(-d) if exact else near - near * near / 2
            if allowance <= 0:
                return False
    return True


@bare
def follow_leaders(
    rows: Array,
    starts: Array,
    summaries: Array,
    length: int,
    epsilon: float,
    margin: float,
    leaders: Array,
    packs: Array,
    first_leader: int,
    n_leaders: int,
    groups: Array,
) -> int:
    """Give each window to the first leader that it is similar to, or make it a leader.

    ``leaders`` and ``packs`` hold the leaders' first frames and summaries, and grow. Those before
    ``first_leader`` are known not to match. ``groups`` gets each window's leader, or -1 where
    there is none and no place for one. Returns the new count of leaders.
    """
    floor = filled(load(packs, (0, 0)), epsilon - margin)
    for i in range(len(starts)):
        group = -1
        for pack in range(first_leader // LANES, (n_leaders + LANES - 1) // LANES):
            near = may_exceed(packs, pack, summaries, i, floor)
            leader = pack * LANES
            while near and leader < n_leaders and group < 0:
                if near & 1 and _similar(rows, leaders[leader], rows, starts[i], length, epsilon):
                    group = leader
                near >>= 1
                leader += 1
            if group >= 0:
                break
        if group < 0 and n_leaders < len(leaders):
            group = n_leaders
            leaders[group] = starts[i]
            for axis in range(LANES + 1):
                packs[group // LANES, axis, group % LANES] = summaries[i, axis]
            n_leaders += 1
        groups[i] = group
    return n_leaders


@bare
def keep_matches(
    rows: Array,
    patterns: Array,
    bounds: Array,
    members: Array,
    epsilon: float,
    squares: Array,
    kept: Array,
) -> None:
    """Set ``kept`` to whether each listed window is similar to its list's pattern.

    ``patterns`` holds their frames end to end. ``squares`` is (length, LANES), for working in.
    """
    length = len(squares)
    for pattern in range(len(bounds) - 1):
        for first in range(bounds[pattern], bounds[pattern + 1], LANES):
            n_lanes = min(LANES, bounds[pattern + 1] - first)
            for lane in range(n_lanes):
                start = members[first + lane]
                for j in range(length):
                    square = _square_distance(patterns, pattern * length + j, rows, start + j)
                    squares[np.uintp(j), np.uintp(lane)] = square
            score = decay(sqrt(load(squares, 0)))
            for j in range(1, length):
                score = score + decay(sqrt(load(squares, j)))
            store(squares, 0, score)
            for lane in range(n_lanes):
                kept[first + lane] = squares[0, lane] > epsilon * length


@bare
def sum_windows(frames: Array, bounds: Array, members: Array, running: Array, sums: Array) -> None:
    """Add each list's windows of float64 ``frames`` to ``sums``, shaped (n_lists, length, width).

    Neighbouring windows share all frames but one, so each run of them is added as a ``running``
    sum, of one frame's shape.
    """
    length, width = sums.shape[1], sums.shape[2]
    for i in range(len(bounds) - 1):
        at = bounds[i]
        while at < bounds[i + 1]:
            start, n = members[at], 1
            while at + n < bounds[i + 1] and members[at + n] == start + n:
                n += 1
            at += n
            for feature in range(width):
                running[feature] = 0.0
            for t in range(start, start + n - 1):
                for feature in range(width):
                    running[feature] += frames[np.uintp(t), feature]
            for j in range(length):
                enters, leaves = np.uintp(start + n - 1 + j), np.uintp(start + j)
                for feature in range(width):
                    whole = running[feature] + frames[enters, feature]
                    sums[i, j, feature] += whole
                    running[feature] = whole - frames[leaves, feature]


def find_overlaps(
    patterns: Array, length: int, heads: Array, tails: Array, spans: Array, limit: float
) -> Array:
    """Return the (head, tail) pairs whose overlap is within ``limit`` in each frame: equation 2.

    ``heads[i]`` is tried with ``tails[spans[i, 0] : spans[i, 1]]``.
    """
    pairs = np.empty((np.diff(spans).sum(), 2), dtype=np.intp)
    return pairs[: _list_overlaps(patterns, length, heads, tails, spans, limit**2, pairs)].copy()


@bare
def _list_overlaps(
    patterns: Array,
    length: int,
    heads: Array,
    tails: Array,
    spans: Array,
    most: float,
    pairs: Array,
) -> int:
    count = 0
    for i in range(len(heads)):
        for at in range(spans[i, 0], spans[i, 1]):
            head, tail = heads[i], tails[at]
            for j in range(1, length):
                square = _square_distance(
                    patterns, head * length + j, patterns, tail * length + j - 1
                )
                if square > most:
                    break
            else:
                pairs[count, 0], pairs[count, 1] = head, tail
                count += 1
    return count
