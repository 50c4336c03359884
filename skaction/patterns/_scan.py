"""Sliding a set of patterns along recordings, for votes or for matches.

A lane is a window: ``LANES`` neighbouring windows meet four patterns at a time. Neighbours resemble
each other, so the bound of ``_sketch`` rules out most patterns for all lanes at once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import (
    Array,
    Floats,
    aligned_empty,
    bare,
    decay,
    filled,
    fma,
    inline,
    kernel,
    lanes_less,
    load,
    load_run,
    maximum,
    minimum,
    sqrt,
    store,
    where_less,
)
from skaction.patterns._sketch import LANES, Space, embed, may_exceed, rounding_margin, summarise

#: A task compares about this many numbers at most, so that Ctrl-C is seen within a second.
TASK_STEPS = 500_000_000
_GROUP = 4
#: A floor that no similarity passes.
_UNREACHABLE = 1e30


class PackedPatterns(NamedTuple):
    """Patterns end to end, from the shortest to the longest."""

    frames: Array
    #: The frames as :func:`embed` gives them, flat.
    rows: Array
    starts: Array
    lengths: Array
    summaries: Array
    margin: float


def pack_patterns(frames: Array, lengths: Array, space: Space) -> PackedPatterns:
    """Prepare patterns, given end to end in order of length, for scanning."""
    rows, sketches = embed(frames, space)
    starts = np.cumsum(lengths) - lengths
    margin = rounding_margin(sketches, frames.shape[1], lengths[-1])
    summaries = summarise(sketches, starts, lengths)
    return PackedPatterns(frames, rows.reshape(len(rows), -1), starts, lengths, summaries, margin)


def window_limits(lengths: Sequence[int] | Array) -> Array:
    """Return, for recordings end to end, the longest window that can start at each frame."""
    ends = np.cumsum(lengths)
    return np.repeat(ends, lengths) - np.arange(ends[-1])


class _Scan(NamedTuple):
    """Some frames with time last, padded for the last lanes' windows, and where to score them."""

    #: (n_features, n_columns) and (LANES, n_columns), as :func:`embed` gives them.
    columns: Array
    sketches: Array
    #: (n_blocks, LANES): the longest window at each frame.
    limits: Array
    #: The patterns that a block has scored, and their scores, with four places to spare.
    chosen: Array
    scores: Array
    #: The summaries of a block's windows, and their running sums.
    windows: Array
    #: The squared distances of a group of patterns, and then the floor that they must pass.
    group: Array


def _start_scan(frames: Array, limits: Array, packed: PackedPatterns, space: Space) -> _Scan:
    n_columns = len(limits) + packed.lengths[-1] + LANES
    rows, sketches = embed(frames[:n_columns], space)
    n_places = len(packed.lengths) + _GROUP
    scan = _Scan(
        columns=np.zeros((frames.shape[1], n_columns), np.float32),
        sketches=np.zeros((LANES, n_columns), np.float32),
        limits=np.zeros((len(limits) // LANES + 1, LANES), np.float32),
        chosen=np.empty(n_places, np.intp),
        scores=aligned_empty((n_places, LANES), np.float32),
        windows=aligned_empty((2, LANES + 1, LANES), np.float32),
        group=aligned_empty((_GROUP + 1, LANES), np.float32),
    )
    scan.columns[:, : len(rows)] = rows.reshape(len(rows), -1)[:, : frames.shape[1]].T
    scan.sketches[:, : len(rows)] = sketches.T
    scan.limits.ravel()[: len(limits)] = limits
    return scan


@inline
def _square_gap(frames: Floats, value: float, squares: Floats) -> Floats:
    gap = frames - value
    return fma(gap, gap, squares)


@bare
def _score_group(scan: _Scan, first: int, packed: PackedPatterns, at: int) -> None:
    """Set ``scores[at : at + 4]`` to the similarities of the patterns ``chosen[at : at + 4]``.

    It gives up once none can pass the floor, and leaves scores that do not pass it either.
    """
    rows, starts, lengths = packed.rows, packed.starts, packed.lengths
    columns, chosen, scores, group = scan.columns, scan.chosen, scan.scores, scan.group
    p0, p1, p2, p3 = chosen[at], chosen[at + 1], chosen[at + 2], chosen[at + 3]
    floor = load(group, _GROUP)
    one = filled(floor, 1.0)
    for i in range(_GROUP):
        store(scores, at + i, one)
    for j in range(lengths[p3]):
        r0 = starts[p0] + min(j, lengths[p0] - 1)
        r1 = starts[p1] + min(j, lengths[p1] - 1)
        r2 = starts[p2] + min(j, lengths[p2] - 1)
        r3 = starts[p3] + j
        s0 = s1 = s2 = s3 = filled(one, 0.0)
        for feature in range(len(columns)):
            frames = load_run(columns, feature, first + j)
            column = np.uintp(feature)  # unsigned, so that numba does not test for wrapping
            s0 = _square_gap(frames, rows[np.uintp(r0), column], s0)
            s1 = _square_gap(frames, rows[np.uintp(r1), column], s1)
            s2 = _square_gap(frames, rows[np.uintp(r2), column], s2)
            s3 = _square_gap(frames, rows[np.uintp(r3), column], s3)
        store(group, 0, s0)
        store(group, 1, s1)
        store(group, 2, s2)
        store(group, 3, s3)
        alive = 0
        for i in range(_GROUP):
            length = lengths[chosen[at + i]]
            if j < length:
                lost = 1.0 - decay(sqrt(load(group, i)))
                score = fma(lost, -1.0 / length, load(scores, at + i))
                store(scores, at + i, score)
                alive |= lanes_less(floor, score) if j + 1 < length else 0
        if not alive:
            return


@bare
def _scan_block(
    scan: _Scan, block: int, packed: PackedPatterns, best: Array, adaptive: bool
) -> int:
    """Score the patterns that may pass ``best[-1]`` in some window of a block; return their count.

    They are listed in the scan's ``chosen`` and ``scores``. With ``adaptive``, ``best`` follows
    each lane's highest scores, in descending order.
    """
    sketches, chosen, scores, windows = scan.sketches, scan.chosen, scan.scores, scan.windows
    lengths, summaries, margin = packed.lengths, packed.summaries, packed.margin
    first, limits = block * LANES, load(scan.limits, block)
    for axis in range(LANES):
        store(windows, (1, axis), 0.0)
    squares = floor = filled(limits, 0.0)
    n_chosen = n_scored = length = np.intp(0)
    for pattern in range(len(lengths) + 1):
        if pattern < len(lengths):
            if length < lengths[pattern]:
                spread = filled(limits, 0.0)
                for axis in range(LANES):
                    origin, shift = load_run(sketches, axis, first), load(windows, (1, axis))
                    for j in range(length, lengths[pattern]):
                        step = load_run(sketches, axis, first + j) - origin
                        shift = shift + step
                        squares = fma(step, step, squares)
                    store(windows, (1, axis), shift)
                    shift = shift / lengths[pattern]
                    store(windows, (0, axis), origin + shift)
                    spread = spread - shift * shift
                length = lengths[pattern]
                store(windows, (0, LANES), sqrt(maximum(spread + squares / length, 0.0)))
                least = load(best, len(best) - 1) - 2 * margin
                floor = where_less(limits, length, _UNREACHABLE, least)
            if not may_exceed(windows, np.intp(0), summaries, pattern, floor):
                continue
            chosen[n_chosen] = pattern
            if n_chosen == n_scored:
                store(scan.group, _GROUP, floor)
            n_chosen += 1
            if n_chosen < n_scored + _GROUP:
                continue
        elif n_chosen == n_scored:
            break
        for i in range(n_chosen, n_scored + _GROUP):
            chosen[i] = chosen[n_chosen - 1]
        _score_group(scan, first, packed, n_scored)
        for i in range(n_scored, n_chosen):
            score = where_less(limits, lengths[chosen[i]], -1.0, load(scores, i))
            store(scores, i, score)
            for rank in range(len(best) if adaptive else 0):
                held = load(best, rank)
                store(best, rank, maximum(held, score))
                score = minimum(held, score)
        n_scored = n_chosen
        least = load(best, len(best) - 1) - 2 * margin
        floor = where_less(limits, length, _UNREACHABLE, least)
    return int(n_chosen)


@bare
def _exact_log_similarity(
    frames: Array, t: int, packed: PackedPatterns, pattern: int, lam: float
) -> float:
    """Return the logarithm of equation 1 in float64, which no distance can underflow."""
    patterns, start, length = packed.frames, packed.starts[pattern], packed.lengths[pattern]
    least, scaled_sum = np.inf, 0.0
    for j in range(length):
        square = 0.0
        for feature in range(frames.shape[1]):
            gap = frames[t + j, feature] - patterns[start + j, feature]
            square += gap * gap
        distance = min(lam * math.sqrt(square), 1e300)
        if distance < least:
            scaled_sum *= math.exp(distance - least)
            least = distance
        scaled_sum += math.exp(least - distance)
    return math.log(scaled_sum / length) - least


def vote(frames: Array, limits: Array, packed: PackedPatterns, space: Space, n_votes: int) -> Array:
    """Return the ``n_votes`` patterns most similar to the window at each of ``len(limits)`` frames.

    They come in any order. The earlier pattern wins a tie, and -1 fills up where too few fit.
    """
    scan = _start_scan(frames, limits, packed, space)
    best = aligned_empty((n_votes, LANES), np.float32)
    rivals = np.empty((LANES, len(scan.chosen)), np.intp), np.zeros(LANES, np.intp)
    votes = np.full((len(limits), n_votes), -1, np.intp)
    _vote(frames, scan, packed, space.lam, best, *rivals, np.empty(len(scan.chosen)), votes)
    return votes


@bare
def _vote(
    frames: Array,
    scan: _Scan,
    packed: PackedPatterns,
    lam: float,
    best: Array,
    rivals: Array,
    n_rivals: Array,
    exact: Array,
    votes: Array,
) -> None:
    """For each lane, ``rivals`` lists the patterns that float32 cannot rule out."""
    chosen, scores, n_votes = scan.chosen, scan.scores, len(best)
    for block in range((len(votes) + LANES - 1) // LANES):
        for rank in range(n_votes):
            store(best, rank, -0.5)
        n_chosen = _scan_block(scan, block, packed, best, np.bool_(True))
        least = maximum(load(best, n_votes - 1) - packed.margin, -0.75)
        for i in range(n_chosen):
            close = lanes_less(least, load(scores, i))
            for lane in range(LANES if close else 0):
                rivals[lane, n_rivals[lane]] = chosen[i]
                n_rivals[lane] += close >> lane & 1
        for lane in range(min(LANES, len(votes) - block * LANES)):
            t, n = block * LANES + lane, n_rivals[lane]
            n_rivals[lane] = 0
            if n <= n_votes:
                for i in range(n):
                    votes[t, i] = rivals[lane, i]
                continue
            for i in range(n):
                exact[i] = _exact_log_similarity(frames, t, packed, rivals[lane, i], lam)
            for rank in range(n_votes):
                winner = 0
                for i in range(1, n):
                    winner = i if exact[i] > exact[winner] else winner
                votes[t, rank], exact[winner] = rivals[lane, winner], -np.inf


def find_matches(
    frames: Array, limits: Array, packed: PackedPatterns, space: Space, epsilon: float
) -> list[tuple[int, int, float]]:
    """Return the first frame, pattern and similarity of each match in ``len(limits)`` windows."""
    scan = _start_scan(frames, limits, packed, space)
    floor = np.full((1, LANES), epsilon, dtype=np.float32)
    return _list_matches(frames, scan, len(limits), packed, space.lam, epsilon, floor)


@kernel
def _list_matches(
    frames: Array,
    scan: _Scan,
    n_windows: int,
    packed: PackedPatterns,
    lam: float,
    epsilon: float,
    floor: Array,
) -> list[tuple[int, int, float]]:
    chosen, scores, matches = scan.chosen, scan.scores, []
    for block in range((n_windows + LANES - 1) // LANES):
        n_chosen = _scan_block(scan, block, packed, floor, np.bool_(False))
        for lane in range(LANES):
            for i in range(n_chosen):
                if scores[i, lane] > max(epsilon - packed.margin, -0.5):
                    t = block * LANES + lane
                    score = math.exp(_exact_log_similarity(frames, t, packed, chosen[i], lam))
                    if score > epsilon:
                        matches.append((t, chosen[i], score))
    return matches
