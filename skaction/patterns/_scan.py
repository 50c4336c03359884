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


class Bank(NamedTuple):
    """Patterns end to end, from the shortest to the longest."""

    frames: Array
    #: The frames as :func:`embed` gives them, flat.
    rows: Array
    starts: Array
    lengths: Array
    summaries: Array
    margin: float


def pack_bank(frames: Array, lengths: Array, space: Space) -> Bank:
    """Prepare patterns, given end to end in order of length, for scanning."""
    rows, sketches = embed(frames, space)
    starts = np.cumsum(lengths) - lengths
    margin = rounding_margin(sketches, frames.shape[1], lengths[-1])
    summaries = summarise(sketches, starts, lengths)
    return Bank(frames, rows.reshape(len(rows), -1), starts, lengths, summaries, margin)


def frames_left(lengths: Sequence[int] | Array) -> Array:
    """Return, for recordings end to end, the longest window that can start at each frame."""
    ends = np.cumsum(lengths)
    return np.repeat(ends, lengths) - np.arange(ends[-1])


@kernel
def _lay_out(frames: Array, room: Array, space: Space, longest: int) -> tuple[Array, Array, Array]:
    """Return rows, sketches and ``room`` with time last, padded for the last lanes' windows."""
    rows, sketches = embed(frames, space)
    n_columns = len(room) + longest + LANES
    row_columns = np.zeros((frames.shape[1], n_columns), dtype=np.float32)
    sketch_columns = np.zeros((LANES, n_columns), dtype=np.float32)
    for t in range(min(len(frames), n_columns)):
        for feature in range(frames.shape[1]):
            row_columns[feature, t] = rows[t, feature // LANES, feature % LANES]
        for axis in range(LANES):
            sketch_columns[axis, t] = sketches[t, axis]
    padded_room = np.zeros((len(room) // LANES + 1, LANES), dtype=np.float32)
    for t in range(len(room)):
        padded_room[t // LANES, t % LANES] = room[t]
    return row_columns, sketch_columns, padded_room


@inline
def _square_gap(frames: Any, value: float, squares: Any) -> Any:
    gap = frames - value
    return fma(gap, gap, squares)


@kernel
def _score_group(
    columns: Array, first: int, bank: Bank, chosen: Array, scores: Array, at: int, floor: Array
) -> None:
    """Set ``scores[at : at + 4]`` to the similarities of the patterns ``chosen[at : at + 4]``.

    It gives up once none can pass the floor, and leaves scores that do not pass it either.
    """
    rows, starts, lengths = bank.rows, bank.starts, bank.lengths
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
    bank: Bank,
    best: Array,
    adaptive: bool,
    chosen: Array,
    scores: Array,
) -> int:
    """Score the patterns that may pass ``best[-1]`` in some window of a block; return their count.

    They are listed in ``chosen`` and ``scores``, which need four places to spare. With
    ``adaptive``, ``best`` follows each lane's highest scores, in descending order.
    """
    columns, sketches, padded_room = layout
    lengths, summaries = bank.lengths, bank.summaries
    first, room = block * LANES, load(padded_room, block)
    windows = np.empty((2, LANES + 1, LANES), dtype=np.float32)  # summaries, and running sums
    windows[1] = 0
    work = np.empty((_GROUP + 1, LANES), dtype=np.float32)
    squares = floor = filled(room, 0.0)
    n_chosen = n_scored = length = 0
    for pattern in range(len(lengths) + 1):
        if pattern < len(lengths):
            if length < lengths[pattern]:
                spread = filled(room, 0.0)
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
                least = load(best, len(best) - 1) - 2 * bank.margin
                floor = where_less(room, length, _UNREACHABLE, least)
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
        _score_group(columns, first, bank, chosen, scores, n_scored, work)
        for i in range(n_scored, n_chosen):
            score = where_less(room, lengths[chosen[i]], -1.0, load(scores, i))
            store(scores, i, score)
            for rank in range(len(best) if adaptive else 0):
                held = load(best, rank)
                store(best, rank, maximum(held, score))
                score = minimum(held, score)
        n_scored = n_chosen
        least = load(best, len(best) - 1) - 2 * bank.margin
        floor = where_less(room, length, _UNREACHABLE, least)
    return n_chosen


@kernel
def _exact_log_similarity(frames: Array, t: int, bank: Bank, pattern: int, lam: float) -> float:
    """Return the logarithm of equation 1 in float64, which no distance can underflow."""
    least, scaled_sum = np.inf, 0.0
    for j in range(bank.lengths[pattern]):
        square = 0.0
        for feature in range(frames.shape[1]):
            square += (frames[t + j, feature] - bank.frames[bank.starts[pattern] + j, feature]) ** 2
        distance = min(lam * np.sqrt(square), 1e300)
        if distance < least:
            scaled_sum *= np.exp(distance - least)
            least = distance
        scaled_sum += np.exp(least - distance)
    return np.log(scaled_sum / bank.lengths[pattern]) - least


@kernel
def vote(frames: Array, room: Array, bank: Bank, space: Space, n_votes: int) -> Array:
    """Return the ``n_votes`` patterns most similar to the window at each of ``len(room)`` frames.

    They come in any order. The earlier pattern wins a tie, and -1 fills up where too few fit.
    """
    layout = _lay_out(frames, room, space, bank.lengths[-1])
    chosen = np.empty(len(bank.lengths) + _GROUP, dtype=np.intp)
    scores = np.empty((len(chosen), LANES), dtype=np.float32)
    best = np.empty((n_votes, LANES), dtype=np.float32)
    rivals = np.empty((LANES, len(chosen)), dtype=np.intp)
    n_rivals = np.empty(LANES, dtype=np.intp)
    exact = np.empty(len(chosen))
    votes = np.full((len(room), n_votes), -1, dtype=np.intp)
    for block in range((len(room) + LANES - 1) // LANES):
        best[:] = -0.5
        n_rivals[:] = 0
        n_chosen = _scan_block(layout, block, bank, best, True, chosen, scores)
        least = maximum(load(best, n_votes - 1) - bank.margin, -0.75)
        for i in range(n_chosen):
            close = lanes_less(least, load(scores, i))
            for lane in range(LANES if close else 0):
                rivals[lane, n_rivals[lane]] = chosen[i]
                n_rivals[lane] += close >> lane & 1
        for t in range(block * LANES, min((block + 1) * LANES, len(room))):
            listed, n = rivals[t % LANES], n_rivals[t % LANES]
            if n > n_votes:  # too close to call in float32
                for i in range(n):
                    exact[i] = _exact_log_similarity(frames, t, bank, listed[i], space.lam)
                for rank in range(n_votes):
                    winner = np.argmax(exact[:n])
                    votes[t, rank], exact[winner] = listed[winner], -np.inf
            else:
                for i in range(n):
                    votes[t, i] = listed[i]
    return votes


@kernel
def find_matches(
    frames: Array, room: Array, bank: Bank, space: Space, epsilon: float
) -> list[tuple[int, int, float]]:
    """Return the first frame, pattern and similarity of each match among ``len(room)`` windows."""
    layout = _lay_out(frames, room, space, bank.lengths[-1])
    chosen = np.empty(len(bank.lengths) + _GROUP, dtype=np.intp)
    scores = np.empty((len(chosen), LANES), dtype=np.float32)
    floor = np.full((1, LANES), epsilon, dtype=np.float32)
    matches = []
    for block in range((len(room) + LANES - 1) // LANES):
        n_chosen = _scan_block(layout, block, bank, floor, False, chosen, scores)
        for lane in range(LANES):
            for i in range(n_chosen):
                if scores[i, lane] > max(epsilon - bank.margin, -0.5):
                    t = block * LANES + lane
                    score = np.exp(_exact_log_similarity(frames, t, bank, chosen[i], space.lam))
                    if score > epsilon:
                        matches.append((t, chosen[i], score))
    return matches
