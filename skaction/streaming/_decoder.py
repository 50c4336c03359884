"""One-pass search for the best division of a stream into prototypes and background.

Every prototype keeps one row of the asymmetric recurrence. ``G[t]`` is the least cost of explaining
the first t frames: a path enters any prototype at ``G``, and leaves its last frame for a penalty,
while a frame left to the background costs its nearest prototype frame's distance plus a *margin*.
Moving frames have a wide margin, so they are better explained as part of an action.

The prototypes lie end to end in the lanes of one pack, each behind ``PAD`` frames of inf that no
path can cross, so one call of the shared recurrence advances them all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import (
    Array,
    aligned_full,
    filled,
    inline,
    kernel,
    lane,
    lanes,
    load,
    minimum,
    store,
    where_less,
)
from skaction._engine import PAD, ROWS, Rule, advance, distances, make_rule

RULE = make_rule("oe_dtw", 0.0)
#: Rows are float32. This often, costs and start frames are made small again, lest they drift.
REBASE = 32


class Lanes(NamedTuple):
    """Prototypes end to end."""

    #: (n_columns, n_features, lanes)
    frames: Array
    #: Each prototype's lane, first column and length.
    lane: Array
    first: Array
    length: Array


class Trellis(NamedTuple):
    """All that the search remembers. It is changed in place."""

    #: (PAD + n_columns, lanes): each cell's cost, and its path's first frame less ``base``.
    row: Array
    origins: Array
    #: A ring by frame count: the start and end of the last segment on the way to ``G[t]``.
    last: Array
    #: One element each: frames so far, the start of the action under way (or ``now``), the end of
    #: the last final segment, the origins' zero, and G.
    now: Array
    since: Array
    floor: Array
    base: Array
    best: Array


def lay_out(prototypes: Sequence[Array]) -> Lanes:
    """Share the prototypes out among the lanes, longest first."""
    length = np.array([len(frames) for frames in prototypes], np.intp)
    which, first = np.empty_like(length), np.empty_like(length)
    used = np.zeros(lanes(np.float32), np.intp)
    for p in np.argsort(-length, kind="stable"):
        which[p] = used.argmin()
        first[p] = used[which[p]] + PAD
        used[which[p]] = first[p] + length[p]
    pack = aligned_full((used.max(), prototypes[0].shape[1], len(used)), np.inf, np.float32)
    for p, frames in enumerate(prototypes):
        pack[first[p] : first[p] + length[p], :, which[p]] = frames
    return Lanes(pack, which, first, length)


def new_trellis(prototypes: Lanes, memory: int, now: int = 0) -> Trellis:
    """Start a search at frame ``now``. It never refers to a frame over ``memory`` frames old."""
    shape = (PAD + len(prototypes.frames), prototypes.frames.shape[2])
    return Trellis(
        aligned_full(shape, np.inf, np.float32),
        aligned_full(shape, 0.0, np.float32),
        np.full((memory + 1, 2), -1, np.int64),
        **{name: np.full(1, now, np.int64) for name in ("now", "since", "floor", "base")},
        best=np.zeros(1),
    )


@kernel
def decode(
    frames: Array,
    margins: Array,
    prototypes: Lanes,
    trellis: Trellis,
    rule: Rule,
    penalty: float,
    delay: int,
    longest: int,
    costs: Array,
) -> list[tuple[int, int]]:
    """Advance by some frames, and return the spans that became final.

    A span is final once it is ``delay`` frames old on the leading path, and it has at most
    ``longest + REBASE`` frames. ``costs`` is room for ``(ROWS, n_columns, lanes)`` frame costs.
    """
    pack = prototypes.frames
    columns, features = (np.intp(0), len(pack)), (np.intp(0), pack.shape[1])
    final = [(0, 0) for _ in range(0)]
    for top in range(0, len(frames), ROWS):
        bottom = min(top + ROWS, len(frames))
        distances(frames, (top, bottom), pack, columns, features, True, costs)
        for r in range(bottom - top):
            _step(prototypes, trellis, costs, r, margins[top + r], rule, penalty)
            # An action under way may yet win, so its past counts, and not that of G.
            least, since = _leader(trellis)
            now = trellis.now[0]
            trellis.since[0] = since if least + penalty < trellis.best[0] else now
            for start, end in open_spans(trellis, trellis.since[0]):
                if end + delay <= now:
                    final.append((start, end))
                    trellis.floor[0] = end
                    _drop_before(trellis, end)
            if now % REBASE == 0:
                _drop_before(trellis, now - longest)
    return final


@inline
def _step(
    prototypes: Lanes,
    trellis: Trellis,
    costs: Array,
    r: int,
    margin: float,
    rule: Rule,
    penalty: float,
) -> None:
    """Enter every prototype at ``G[t]``, take one frame, and find ``G[t + 1]``."""
    row, origins, last, now = trellis.row, trellis.origins, trellis.last, trellis.now[0]
    for p in range(len(prototypes.first)):
        door = PAD + prototypes.first[p] - 1, prototypes.lane[p]
        row[door], origins[door] = trellis.best[0], now - trellis.base[0]
    advance(row, origins, costs, r, 0, costs.shape[1], False, rule, True)
    best = trellis.best[0] + _least(costs[r]) + margin
    start, end = last[now % len(last)]
    now += 1
    for p in range(len(prototypes.first)):
        door = PAD + prototypes.first[p] + prototypes.length[p] - 1, prototypes.lane[p]
        if row[door] + penalty < best:
            best, start, end = row[door] + penalty, int(origins[door]) + trellis.base[0], now
    last[now % len(last), 0], last[now % len(last), 1] = start, end
    trellis.now[0], trellis.best[0] = now, best


@kernel
def open_spans(trellis: Trellis, at: int) -> list[tuple[int, int]]:
    """Return the spans on the way to ``G[at]`` that are not final, in order."""
    spans = [(0, 0) for _ in range(0)]
    oldest = max(trellis.floor[0], trellis.now[0] - len(trellis.last) + 1)
    while True:
        start, end = trellis.last[at % len(trellis.last)]
        if start < oldest:
            return spans[::-1]
        spans.append((start, end))
        at = start


@inline
def _leader(trellis: Trellis) -> tuple[float, int]:
    """Return the least cost of a path inside any prototype, and its first frame."""
    least = origin = filled(load(trellis.row, 0), np.inf)
    for j in range(len(trellis.row)):
        state = load(trellis.row, j)
        origin = where_less(state, least, load(trellis.origins, j), origin)
        least = minimum(state, least)
    winner = 0
    for each in range(trellis.row.shape[1]):
        if lane(least, each) < lane(least, winner):
            winner = each
    return lane(least, winner), int(lane(origin, winner)) + trellis.base[0]


@inline
def _least(costs: Array) -> float:
    least = load(costs, 0)
    for j in range(1, len(costs)):
        least = minimum(load(costs, j), least)
    result = np.inf
    for each in range(costs.shape[1]):
        result = min(result, lane(least, each))
    return result


@inline
def _drop_before(trellis: Trellis, frame: int) -> None:
    """End the paths that began before a frame; count costs from G, and origins from now."""
    shift = trellis.now[0] - trellis.base[0]
    for j in range(len(trellis.row)):
        origin, state = load(trellis.origins, j), load(trellis.row, j) - trellis.best[0]
        store(trellis.row, j, where_less(origin, frame - trellis.base[0], np.inf, state))
        store(trellis.origins, j, origin - shift)
    trellis.base[0], trellis.best[0] = trellis.now[0], 0.0
