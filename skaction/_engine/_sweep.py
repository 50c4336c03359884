"""Costs of many queries, at many prefix lengths, against packs of references.

Row i of the table answers for the query's first i + 1 frames, so one pass serves every prefix. Only
the current row is kept, so memory is linear in the lengths.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array, bare, filled, inline, kernel, lane, load, store
from skaction._engine._distances import ROWS, Fusion, frame_costs, new_workspace
from skaction._engine._packs import Packs
from skaction._engine._recurrence import (
    ASYMMETRIC,
    OTAM,
    OVER_BOTH,
    OVER_QUERY,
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


class Pruning(NamedTuple):
    """What lets a sweep leave work out. Empty arrays ask for every cost."""

    #: (n_queries, n_packs): the number of cuts, from the first, that the pack must answer for.
    wanted: Array
    #: (n_queries, n_cuts, n_neighbors): the least costs so far, ascending. A pack is abandoned once
    #: it cannot come within the tolerance of the last of them.
    nearest: Array
    #: (n_queries, n_cuts): the tolerance on a cost c is ``relative * abs(c) + absolute``.
    relative: Array
    absolute: Array


class _Table(NamedTuple):
    """One pack, and the workspace in which a query is aligned with it."""

    pack: Array
    members: Array
    lengths: Array
    #: The frames of one reference in a block of the pack.
    per_block: int
    #: Frame costs, as they are computed and as the recurrence reads them.
    work: Array
    costs: Array
    #: The current row and its paths' first columns, as vectors and then both lane by lane.
    row: Array
    origins: Array
    by_lane: Array
    track: bool


def sweep(
    queries: Queries,
    packs: Packs,
    which: Array,
    rule: Rule,
    fusion: Fusion,
    pruning: Pruning,
    results: Results,
    stop: Array,
) -> None:
    """Fill in the results for the packs numbered in ``which``."""
    wide = packs.lengths[which, 1] > 0
    # Each kind of pack is compiled only when it is met, which shortens the first call.
    for chosen, lane_shape in (which[wide], packs.blocks.shape[2:]), (which[~wide], ()):
        if len(chosen):
            _sweep(queries, packs, chosen, lane_shape, rule, fusion, pruning, results, stop)


@kernel
def _sweep(
    queries: Queries,
    packs: Packs,
    which: Array,
    lane_shape: tuple[int, ...],
    rule: Rule,
    fusion: Fusion,
    pruning: Pruning,
    results: Results,
    stop: Array,
) -> None:
    """Sweep packs of one kind; ``lane_shape`` is (lanes,) for wide ones and () for single ones."""
    track = rule.open_start and (rule.divisor == OVER_BOTH or len(results.start) > 0)
    per_block = 1 if len(lane_shape) else packs.blocks.shape[2]
    for p in which:
        pack, m = packs.blocks[packs.starts[p] : packs.starts[p + 1]], packs.lengths[p, 0]
        n_lanes = np.count_nonzero(packs.lengths[p])
        work = new_workspace(pack, len(pack), fusion)
        # The row's spare last place gathers each lane's own last column.
        by_lane = np.empty((2, PAD + m + 1, pack.shape[2] // per_block), work.dtype)
        rows = by_lane.reshape((2, PAD + m + 1, *lane_shape))
        costs = work[0].reshape((ROWS, len(pack) * per_block, *lane_shape))
        own = packs.members[p, :n_lanes], packs.lengths[p, :n_lanes]
        table = _Table(pack, *own, per_block, work, costs, rows[0], rows[1], by_lane, track)
        for q in range(len(queries.cuts)):
            n_cuts = pruning.wanted[q, p] if len(pruning.wanted) else queries.cuts.shape[1]
            if n_cuts and not stop[0]:
                _sweep_query(queries, q, n_cuts, table, rule, fusion, pruning, results, stop)


@bare
def _sweep_query(
    queries: Queries,
    q: int,
    n_cuts: int,
    table: _Table,
    rule: Rule,
    fusion: Fusion,
    pruning: Pruning,
    results: Results,
    stop: Array,
) -> None:
    """Run one query down one pack's table, a few rows at a time, and answer for its first cuts."""
    row, origins, m, per_block = table.row, table.origins, table.lengths[0], table.per_block
    offset, cuts, k = queries.offsets[q], queries.cuts[q], np.intp(0)
    begin(row, origins, m, rule)
    state = last = column = filled(load(row, 0), np.inf)
    store(row, PAD + m, last)
    for top in range(0, cuts[n_cuts - 1], ROWS):
        bottom = min(top + ROWS, cuts[n_cuts - 1])
        reach = window(rule, bottom - 1, m)[1]
        blocks = (window(rule, top, m)[0] // per_block, (reach - 1) // per_block + 1)
        frames = (offset + top, offset + bottom)
        frame_costs(queries.frames, frames, table.pack, blocks, fusion, table.work)
        for i in range(top, bottom):
            left, right = window(rule, i, m)
            advance(row, origins, table.costs, i - top, left, right, i == 0, rule, table.track)
            if rule.moves != OTAM and cuts[k] > i + 1:
                continue
            if rule.open_end:
                state, column = least_in_row(row, left, right)
            else:
                above, last = last, _last_column(table)
                state = leave(state, above, last, rule.rate) if rule.moves == OTAM else last
            while k < n_cuts and cuts[k] == i + 1:
                _answer(table, state, column, i + 1, rule, pruning, results, q, k)
                k += 1
        if stop[0]:
            return
        if len(pruning.nearest) and rule.moves != OTAM and k < n_cuts:
            least, floor = least_in_row(row, np.intp(0), reach)[0], np.inf
            for each in range(len(table.lengths)):
                floor = min(floor, lane(least, each))
            if _hopeless(raw_cost(floor, rule.rate), bottom, m, cuts, k, rule, pruning, q):
                return


@inline
def _last_column(table: _Table) -> Any:
    """Return the state at each reference's own last frame."""
    spare = PAD + table.lengths[0]
    for each in range(len(table.lengths)):
        table.by_lane[0, spare, each] = table.by_lane[0, PAD + table.lengths[each] - 1, each]
    return load(table.row, spare)


@inline
def _answer(
    table: _Table,
    state: Any,
    column: Any,
    n: int,
    rule: Rule,
    pruning: Pruning,
    results: Results,
    q: int,
    k: int,
) -> None:
    """Report each reference's cost for the query's first n frames, and keep the least so far."""
    if rule.divisor == OVER_QUERY and not (rule.rate or len(results.start) or len(pruning.nearest)):
        # Where only hard costs are wanted, at many cuts, the loop below is much of the time.
        spare = len(table.row) - 1
        store(table.origins, spare, state / n)
        for each in range(len(table.members)):
            results.cost[q, k, table.members[each]] = table.by_lane[1, spare, each]
        return
    for each in range(len(table.lengths)):
        end = int(lane(column, each)) + 1 if rule.open_end else table.lengths[each]
        start = int(table.by_lane[1, PAD + end - 1, each]) if table.track else 0
        cost = raw_cost(lane(state, each), rule.rate) / divisor(rule, n, end - start)
        member = table.members[each]
        results.cost[q, k, member] = cost
        if len(results.start):
            results.start[q, k, member], results.end[q, k, member] = start, end
        for rank in range(pruning.nearest.shape[2]):
            if cost < pruning.nearest[q, k, rank]:
                cost, pruning.nearest[q, k, rank] = pruning.nearest[q, k, rank], cost


@inline
def _hopeless(
    floor: float, done: int, m: int, cuts: Array, k: int, rule: Rule, pruning: Pruning, q: int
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
        worst = pruning.nearest[q, later, pruning.nearest.shape[2] - 1]
        if not bound > worst + pruning.relative[q, later] * abs(worst) + pruning.absolute[q, later]:
            return False
    return True
