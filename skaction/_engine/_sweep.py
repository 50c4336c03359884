"""Costs of many queries, at many prefix lengths, against packs of references.

Row i of the table answers for the query's first i + 1 frames, so one pass serves every prefix. Only
the current row is kept, so memory is linear in the lengths.
"""

import math
from typing import NamedTuple

import numpy as np

from skaction._core import Array, inline, kernel
from skaction._engine._distances import ROWS, Fusion, frame_costs, new_workspace
from skaction._engine._packs import Packs
from skaction._engine._recurrence import (
    ASYMMETRIC,
    OTAM,
    OVER_BOTH,
    PAD,
    Rule,
    advance,
    begin,
    divisor,
    least_in_row,
    leave,
    raw_cost,
    window,
)
from skaction._engine._simd import filled, lane, load, store

NO_SPANS = np.empty((0, 0, 0), np.intp)


class Queries(NamedTuple):
    """Queries end to end, and the prefix lengths to answer for."""

    frames: Array
    offsets: Array
    #: (n_queries, n_cuts), each row in ascending order.
    cuts: Array


class Results(NamedTuple):
    """What a sweep fills in, each (n_queries, n_cuts, n_references). Spans may be empty arrays."""

    cost: Array
    start: Array
    end: Array


class Search(NamedTuple):
    """What lets a sweep leave work out. Empty arrays ask for every cost."""

    #: (n_queries, n_packs): the number of cuts, from the first, that the pack must answer for.
    wanted: Array
    #: (n_queries, n_cuts, n_neighbors): the least costs so far, ascending. A pack is abandoned once
    #: it cannot come within the tolerance of the last of them.
    nearest: Array
    #: (n_queries, n_cuts): the tolerance on a cost c is ``relative * abs(c) + absolute``.
    relative: Array
    absolute: Array


def sweep(
    queries: Queries,
    packs: Packs,
    which: Array,
    rule: Rule,
    fusion: Fusion,
    search: Search,
    results: Results,
    stop: Array,
) -> None:
    """Fill in the results for the packs numbered in ``which``."""
    wide = packs.lengths[which, 1] > 0
    # Each kind of pack is compiled only when it is met, which shortens the first call.
    for chosen, lane_shape in (which[wide], packs.blocks.shape[2:]), (which[~wide], ()):
        if len(chosen):
            _sweep(queries, packs, chosen, lane_shape, rule, fusion, search, results, stop)


@kernel
def _sweep(
    queries: Queries,
    packs: Packs,
    which: Array,
    lane_shape: tuple[int, ...],
    rule: Rule,
    fusion: Fusion,
    search: Search,
    results: Results,
    stop: Array,
) -> None:
    """Sweep packs of one kind; ``lane_shape`` is (lanes,) for wide ones and () for single ones."""
    track = rule.open_start and (rule.divisor == OVER_BOTH or len(results.start) > 0)
    per_block = 1 if len(lane_shape) else packs.blocks.shape[2]
    for p in which:
        pack, m = packs.blocks[packs.starts[p] : packs.starts[p + 1]], packs.lengths[p, 0]
        n_lanes = 1
        while n_lanes < pack.shape[2] and packs.lengths[p, n_lanes]:
            n_lanes += 1
        work = new_workspace(pack, len(pack), fusion)
        costs = work[0].reshape((ROWS, len(pack) * per_block, *lane_shape))
        # The row's spare last place gathers each lane's own last column.
        by_lane = np.empty((2, PAD + m + 1, pack.shape[2] // per_block), work.dtype)
        rows = by_lane.reshape((2, PAD + m + 1, *lane_shape))
        row, origins = rows[0], rows[1]
        for q in range(len(queries.cuts)):
            n_cuts = search.wanted[q, p] if len(search.wanted) else queries.cuts.shape[1]
            if n_cuts == 0:
                continue
            offset, cuts, k = queries.offsets[q], queries.cuts[q], np.intp(0)
            begin(row, origins, m, rule)
            state = last = column = filled(load(row, 0), np.inf)
            store(row, PAD + m, last)
            for top in range(0, cuts[n_cuts - 1], ROWS):
                if stop[0]:
                    return
                bottom = min(top + ROWS, cuts[n_cuts - 1])
                reach = window(rule, bottom - 1, m)[1]
                blocks = (window(rule, top, m)[0] // per_block, (reach - 1) // per_block + 1)
                frames = (offset + top, offset + bottom)
                frame_costs(queries.frames, frames, pack, blocks, fusion, work)
                for i in range(top, bottom):
                    left, right = window(rule, i, m)
                    advance(row, origins, costs, i - top, left, right, i == 0, rule, track)
                    if rule.moves != OTAM and cuts[k] > i + 1:
                        continue
                    if rule.open_end:
                        state, column = least_in_row(row, left, right)
                    else:
                        for each in range(n_lanes):
                            end = packs.lengths[p, each]
                            by_lane[0, PAD + m, each] = by_lane[0, PAD + end - 1, each]
                        above, last = last, load(row, PAD + m)
                        state = leave(state, above, last, rule.rate) if rule.moves == OTAM else last
                    while k < n_cuts and cuts[k] == i + 1:
                        for each in range(n_lanes):
                            end = packs.lengths[p, each]
                            end = int(lane(column, each)) + 1 if rule.open_end else end
                            start = int(by_lane[1, PAD + end - 1, each]) if track else 0
                            cost = raw_cost(lane(state, each), rule.rate)
                            cost /= divisor(rule, i + 1, end - start)
                            _report(results, search, q, k, packs.members[p, each], cost, start, end)
                        k += 1
                if len(search.nearest) and rule.moves != OTAM and k < n_cuts:
                    least, floor = least_in_row(row, np.intp(0), reach)[0], np.inf
                    for each in range(n_lanes):
                        floor = min(floor, lane(least, each))
                    if _hopeless(raw_cost(floor, rule.rate), bottom, m, cuts, k, rule, search, q):
                        break


@inline
def _report(
    results: Results, search: Search, q: int, k: int, member: int, cost: float, start: int, end: int
) -> None:
    results.cost[q, k, member] = cost
    if len(results.start):
        results.start[q, k, member], results.end[q, k, member] = start, end
    for rank in range(search.nearest.shape[2]):
        if cost < search.nearest[q, k, rank]:
            cost, search.nearest[q, k, rank] = search.nearest[q, k, rank], cost


@inline
def _hopeless(
    floor: float, done: int, m: int, cuts: Array, k: int, rule: Rule, search: Search, q: int
) -> bool:
    """Tell whether no later cut can come near, given the least raw cost after ``done`` frames.

    Frame costs are not negative, so a hard cost only grows. A soft one can fall by gamma times the
    log of the number of paths: they leave from at most m cells, and fork at most threefold a step.
    """
    for later in range(len(cuts) - 1, k - 1, -1):
        n, bound = cuts[later], floor
        if rule.rate > 0:
            n_steps = n - done + (0 if rule.moves == ASYMMETRIC else m)
            bound -= (math.log2(m) + math.log2(3.0) * n_steps) / rule.rate
        bound /= divisor(rule, n, m if bound > 0 else 1)
        worst = search.nearest[q, later, search.nearest.shape[2] - 1]
        if not bound > worst + search.relative[q, later] * abs(worst) + search.absolute[q, later]:
            return False
    return True
