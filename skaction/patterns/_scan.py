"""Sliding a set of patterns along recordings, for votes or for matches.

A lane is a window: ``LANES`` neighbouring windows meet four patterns at a time. Neighbours resemble
each other, so the bound of ``_sketch`` rules out most patterns for all lanes at once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._core import (
    Array,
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


@kernel
def _lay_out(
    frames: Array, limits: Array, space: Space, longest: int
) -> tuple[Array, Array, Array]:
    """Return rows, sketches and ``limits`` with time last, padded for the last lanes' windows."""
    rows, sketches = embed(frames, space)
    n_columns = len(limits) + longest + LANES
    row_columns = np.zeros((frames.shape[1], n_columns), dtype=np.float32)
    sketch_columns = np.zeros((LANES, n_columns), dtype=np.float32)
    for t in range(min(len(frames), n_columns)):
        for feature in range(frames.shape[1]):
            row_columns[feature, t] = rows[t, feature // LANES, feature % LANES]
        for axis in range(LANES):
            sketch_columns[axis, t] = sketches[t, axis]
    padded_limits = np.zeros((len(limits) // LANES + 1, LANES), dtype=np.float32)
    for t in range(len(limits)):
        padded_limits[t // LANES, t % LANES] = limits[t]
    return row_columns, sketch_columns, padded_limits


@inline
def _square_gap(frames: Any, value: float, squares: Any) -> Any:
    gap = frames - value
    return fma(gap, gap, squares)


@kernel
def _score_group(
    columns: Array,
    first: int,
    packed: PackedPatterns,
    chosen: Array,
    scores: Array,
    at: int,
    floor: Array,
) -> None:
    """Set ``scores[at : at + 4]`` to the similarities of the patterns ``chosen[at : at + 4]``.

    It gives up once none can pass the floor, and leaves scores that do not pass it either.
    """
    rows, starts, lengths = packed.rows, packed.starts, packed.lengths
    p0, p1, p2, p3 = chosen[at], chosen[at + 1], chosen[at + 2], chosen[at + 3]
    squares = floor[1:]
    one = filled(load(floor, 0), 1.0)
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
        store(squares, 0, s0)
        store(squares, 1, s1)
        store(squares, 2, s2)
        store(squares, 3, s3)
        alive = 0
        for i in range(_GROUP):
            length = lengths[chosen[at + i]]
            if j < length:
                lost = 1.0 - decay(sqrt(load(squares, i)))
                score = fma(lost, -1.0 / length, load(scores, at + i))
                store(scores, at + i, score)
                alive |= lanes_less(load(floor, 0), score) if j + 1 < length else 0
        if not alive:
            return


@kernel
def _scan_block(
    layout: tuple[Array, Array, Array],
    block: int,
    packed: PackedPatterns,
    best: Array,
    adaptive: bool,
    chosen: Array,
    scores: Array,
) -> int:
    """Score the patterns that may pass ``best[-1]`` in some window of a block; return their count.

    They are listed in ``chosen`` and ``scores``, which need four places to spare. With
    ``adaptive``, ``best`` follows each lane's highest scores, in descending order.
    """
    columns, sketches, padded_limits = layout
    lengths, summaries = packed.lengths, packed.summaries
    first, limits = block * LANES, load(padded_limits, block)
    windows = np.empty((2, LANES + 1, LANES), dtype=np.float32)  # summaries, and running sums
    windows[1] = 0
    work = np.empty((_GROUP + 1, LANES), dtype=np.float32)
    squares = floor = filled(limits, 0.0)
    n_chosen = n_scored = length = 0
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
                least = load(best, len(best) - 1) - 2 * packed.margin
                floor = where_less(limits, length, _UNREACHABLE, least)
            if not may_exceed(windows, 0, summaries, pattern, floor):
                continue
            chosen[n_chosen] = pattern
            if n_chosen == n_scored:
                store(work, 0, floor)
            n_chosen += 1
            if n_chosen < n_scored + _GROUP:
                continue
        elif n_chosen == n_scored:
            break
        for i in range(n_chosen, n_scored + _GROUP):
            chosen[i] = chosen[n_chosen - 1]
        _score_group(columns, first, packed, chosen, scores, n_scored, work)
        for i in range(n_scored, n_chosen):
            score = where_less(limits, lengths[chosen[i]], -1.0, load(scores, i))
            store(scores, i, score)
            for rank in range(len(best) if adaptive else 0):
                held = load(best, rank)
                store(best, rank, maximum(held, score))
                score = minimum(held, score)
        n_scored = n_chosen
        least = load(best, len(best) - 1) - 2 * packed.margin
        floor = where_less(limits, length, _UNREACHABLE, least)
    return n_chosen


@kernel
def _exact_log_similarity(
    frames: Array, t: int, packed: PackedPatterns, pattern: int, lam: float
) -> float:
    """Return the logarithm of equation 1 in float64, which no distance can underflow."""
    least, scaled_sum = np.inf, 0.0
    for j in range(packed.lengths[pattern]):
        square = 0.0
        for feature in range(frames.shape[1]):
            square += (
                frames[t + j, feature] - packed.frames[packed.starts[pattern] + j, feature]
            ) ** 2
        distance = min(lam * np.sqrt(square), 1e300)
        if distance < least:
            scaled_sum *= np.exp(distance - least)
            least = distance
        scaled_sum += np.exp(least - distance)
    return np.log(scaled_sum / packed.lengths[pattern]) - least


@kernel
def vote(frames: Array, limits: Array, packed: PackedPatterns, space: Space, n_votes: int) -> Array:
    """Return the ``n_votes`` patterns most similar to the window at each of ``len(limits)`` frames.

    They come in any order. The earlier pattern wins a tie, and -1 fills up where too few fit.
    """
    layout = _lay_out(frames, limits, space, packed.lengths[-1])
    chosen = np.empty(len(packed.lengths) + _GROUP, dtype=np.intp)
    scores = np.empty((len(chosen), LANES), dtype=np.float32)
    best = np.empty((n_votes, LANES), dtype=np.float32)
    rivals = np.empty((LANES, len(chosen)), dtype=np.intp)
    n_rivals = np.empty(LANES, dtype=np.intp)
    exact = np.empty(len(chosen))
    votes = np.full((len(limits), n_votes), -1, dtype=np.intp)
    for block in range((len(limits) + LANES - 1) // LANES):
        best[:] = -0.5
        n_rivals[:] = 0
        n_chosen = _scan_block(layout, block, packed, best, True, chosen, scores)
        least = maximum(load(best, n_votes - 1) - packed.margin, -0.75)
        for i in range(n_chosen):
            close = lanes_less(least, load(scores, i))
            for lane in range(LANES if close else 0):
                rivals[lane, n_rivals[lane]] = chosen[i]
                n_rivals[lane] += close >> lane & 1
        for t in range(block * LANES, min((block + 1) * LANES, len(limits))):
            listed, n = rivals[t % LANES], n_rivals[t % LANES]
            if n > n_votes:  # too close to call in float32
                for i in range(n):
                    exact[i] = _exact_log_similarity(frames, t, packed, listed[i], space.lam)
                for rank in range(n_votes):
                    winner = np.argmax(exact[:n])
                    votes[t, rank], exact[winner] = listed[winner], -np.inf
            else:
                for i in range(n):
                    votes[t, i] = listed[i]
    return votes


@kernel
def find_matches(
    frames: Array, limits: Array, packed: PackedPatterns, space: Space, epsilon: float
) -> list[tuple[int, int, float]]:
    """Return the first frame, pattern and similarity of each match in ``len(limits)`` windows."""
    layout = _lay_out(frames, limits, space, packed.lengths[-1])
    chosen = np.empty(len(packed.lengths) + _GROUP, dtype=np.intp)
    scores = np.empty((len(chosen), LANES), dtype=np.float32)
    floor = np.full((1, LANES), epsilon, dtype=np.float32)
    matches = []
    for block in range((len(limits) + LANES - 1) // LANES):
        n_chosen = _scan_block(layout, block, packed, floor, False, chosen, scores)
        for lane in range(LANES):
            for i in range(n_chosen):
                if scores[i, lane] > max(epsilon - packed.margin, -0.5):
                    t = block * LANES + lane
                    score = np.exp(_exact_log_similarity(frames, t, packed, chosen[i], space.lam))
                    if score > epsilon:
                        matches.append((t, chosen[i], score))
    return matches
