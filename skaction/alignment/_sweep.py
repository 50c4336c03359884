"""Costs of many queries, at many prefix lengths, against packs of references.

Row i of the table answers for the query's first i + 1 frames, so one pass serves every prefix. Only
the current row is kept, so memory is linear in the lengths.
"""

import math
from typing import NamedTuple

import numpy as np

from skaction._jit import inline, kernel
from skaction._simd import filled, lane, load
from skaction._typing import Array
from skaction.alignment._distances import ROWS, Fusion, frame_costs, new_workspace
from skaction.alignment._packs import Packs
from skaction.alignment._recurrence import (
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


@kernel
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
    for p in which:
        pack = packs.blocks[packs.starts[p] : packs.starts[p + 1]]
        members, lengths = packs.members[p], packs.lengths[p]
        work = new_workspace(pack, len(pack), fusion)
        width, size = pack.shape[2], PAD + lengths[0]
        for_lanes = lengths[1] > 0
        rows = np.empty((2, size, width if for_lanes else 1), work.dtype)
        for q in range(len(queries.cuts)):
            if len(search.wanted) and not search.wanted[q, p]:
                continue
            job = (queries, q, p, pack, members, lengths, rule, fusion, search, results, stop)
            if for_lanes:
                _run(job, work, work[0], rows[0], rows[1], np.empty((1, width), work.dtype))
            else:
                row, origins = rows[0].reshape(size), rows[1].reshape(size)
                _run(job, work, work[0].reshape(ROWS, -1), row, origins, np.empty(1, work.dtype))


@kernel
def _run(job: tuple, work: Array, costs: Array, row: Array, origins: Array, spare: Array) -> None:
    """Run one query against one pack."""
    queries, q, p, pack, members, lengths, rule, fusion, search, results, stop = job
    m, offset, cuts = lengths[0], queries.offsets[q], queries.cuts[q]
    if len(search.wanted):
        cuts = cuts[: search.wanted[q, p]]
    n_lanes = np.count_nonzero(lengths)
    per_block = pack.shape[2] if n_lanes == 1 else 1
    by_lane, origins_by_lane = row.reshape(len(row), -1), origins.reshape(len(row), -1)
    track = rule.open_start and (rule.divisor == OVER_BOTH or len(results.start) > 0)
    begin(row, origins, m, rule)
    state = last = column = filled(load(row, 0), np.inf)
    last_by_lane = spare.reshape(-1)
    last_by_lane[:] = np.inf
    k = 0
    for top in range(0, cuts[-1], ROWS):
        bottom = min(top + ROWS, cuts[-1])
        blocks = (
            window(rule, top, m)[0] // per_block,
            (window(rule, bottom - 1, m)[1] + per_block - 1) // per_block,
        )
        frame_costs(queries.frames, (offset + top, offset + bottom), pack, blocks, fusion, work)
        for i in range(top, bottom):
            left, right = window(rule, i, m)
            advance(row, origins, costs, i - top, left, right, i == 0, rule, track)
            if rule.moves != OTAM and cuts[k] > i + 1:
                continue
            if rule.open_end:
                state, column = least_in_row(row, left, right)
            else:
                for each in range(n_lanes):
                    last_by_lane[each] = by_lane[PAD + lengths[each] - 1, each]
                above, last = last, load(spare, 0)
                state = leave(state, above, last, rule.rate) if rule.moves == OTAM else last
            while k < len(cuts) and cuts[k] == i + 1:
                for each in range(n_lanes):
                    end = int(lane(column, each)) + 1 if rule.open_end else lengths[each]
                    start = int(origins_by_lane[PAD + end - 1, each]) if track else 0
                    cost = raw_cost(lane(state, each), rule.rate) / divisor(
                        rule, i + 1, end - start
                    )
                    results.cost[q, k, members[each]] = cost
                    if len(results.start):
                        results.start[q, k, members[each]] = start
                        results.end[q, k, members[each]] = end
                    if len(search.nearest):
                        _insert(search.nearest, q, k, cost)
                k += 1
        if stop[0]:
            return
        if len(search.nearest) and rule.moves != OTAM and k < len(cuts):
            least = least_in_row(row, 0, window(rule, bottom - 1, m)[1])[0]
            floor = np.inf
            for each in range(n_lanes):
                floor = min(floor, lane(least, each))
            if _hopeless(raw_cost(floor, rule.rate), bottom, m, cuts, k, rule, search, q):
                return


@inline
def _insert(nearest: Array, q: int, k: int, cost: float) -> None:
    for rank in range(nearest.shape[2]):
        if cost < nearest[q, k, rank]:
            cost, nearest[q, k, rank] = nearest[q, k, rank], cost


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
