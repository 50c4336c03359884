"""Costs of many queries, at many prefix lengths, against packs of references.

Row i of the table answers for the query's first i + 1 frames, so one pass serves every prefix. Only
the current row is kept, so memory is linear in the lengths.
"""

import math
from typing import NamedTuple

import numpy as np

from skaction._core import Array, Floats, aligned_empty, bare, filled, inline, lane, load, store
from skaction._engine._distances import ROWS, Fusion, frame_costs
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


class _Workspace(NamedTuple):
    """Where a query is aligned with a pack."""

    #: Frame costs, as they are computed and as the recurrence reads them.
    work: Array
    costs: Array
    #: The current row and its paths' first columns, as vectors and then both lane by lane. Their
    #: last place is spare, for turning a vector into numbers and back.
    row: Array
    origins: Array
    by_lane: Array


def sweep(
    queries: Queries,
    packs: Packs,
    which: Array,
    rule: Rule,
    fusion: Fusion,
    pruning: Pruning | None,
    results: Results,
    stop: Array,
) -> None:
    """Fill in the results for the packs numbered in ``which``.

    With None for ``pruning``, the code for it is not compiled.
    """
    wide = packs.wide[which]
    # Each kind of pack is compiled only when it is met, which shortens the first call.
    for chosen, is_wide in (which[wide], True), (which[~wide], False):
        if len(chosen):
            space = _new_workspace(packs, int(packs.lengths[chosen, 0].max()), is_wide, fusion)
            _sweep(queries, packs[:4], chosen, space, rule, fusion, pruning, results, stop)


def _new_workspace(packs: Packs, longest: int, wide: bool, fusion: Fusion) -> _Workspace:
    width = packs.blocks.shape[2]
    dtype = np.float64 if packs.blocks.dtype == np.float64 else np.float32
    n_blocks = longest if wide else -(-longest // width)
    work = aligned_empty((fusion.n_planes, ROWS, n_blocks, width), dtype)
    by_lane = aligned_empty((2, PAD + longest + 1, width if wide else 1), dtype)
    if wide:
        return _Workspace(work, work[0], by_lane[0], by_lane[1], by_lane)
    return _Workspace(work, work[0].reshape(ROWS, -1), by_lane[0, :, 0], by_lane[1, :, 0], by_lane)


@bare
def _sweep(
    queries: Queries,
    packs: tuple[Array, Array, Array, Array],
    which: Array,
    space: _Workspace,
    rule: Rule,
    fusion: Fusion,
    pruning: Pruning | None,
    results: Results,
    stop: Array,
) -> None:
    """Run each query down each pack's table, a few rows at a time. The packs are of one kind."""
    frames, offsets, cuts = queries
    blocks, starts, all_members, all_lengths = packs
    work, costs, row, origins, by_lane = space
    track = rule.open_start and (rule.divisor == OVER_BOTH or len(results.start) > 0)
    per_block = blocks.shape[2] // by_lane.shape[2]  # frames of one reference
    for p in which:
        n_lanes = by_lane.shape[2]
        while not all_lengths[p, n_lanes - 1]:
            n_lanes -= 1
        pack, members, lengths = blocks[starts[p] :], all_members[p], all_lengths[p, :n_lanes]
        m = lengths[0]
        for q in range(len(cuts)):
            n_cuts, k = _count_wanted(pruning, q, p, cuts.shape[1]), np.intp(0)
            if not n_cuts:
                continue
            begin(row, origins, m, rule)
            state = last = column = filled(load(row, 0), np.inf)
            for top in range(0, cuts[q, n_cuts - 1], ROWS):
                if stop[0]:
                    return
                bottom = min(top + ROWS, cuts[q, n_cuts - 1])
                reach = window(rule, bottom - 1, m)[1]
                reached = (window(rule, top, m)[0] // per_block, (reach - 1) // per_block + 1)
                rows = (offsets[q] + top, offsets[q] + bottom)
                frame_costs(frames, rows, pack, reached, fusion.root, fusion.channels, work)
                for i in range(top, bottom):
                    left, right = window(rule, i, m)
                    advance(row, origins, costs, i - top, left, right, i == 0, rule, track)
                    if rule.moves != OTAM and cuts[q, k] > i + 1:
                        continue
                    if rule.open_end:
                        state, column = least_in_row(row, left, right)
                    else:
                        above, last = last, _last_column(row, by_lane, lengths)
                        state = leave(state, above, last, rule.rate) if rule.moves == OTAM else last
                    while k < n_cuts and cuts[q, k] == i + 1:
                        ends, table = (state, column), (origins, by_lane, members, lengths)
                        _answer(ends, table, i + 1, rule, track, pruning, results, q, k)
                        k += 1
                if pruning is not None:  # noqa: SIM102 (numba drops only a branch of its own)
                    if len(pruning.nearest) and rule.moves != OTAM and k < n_cuts:
                        floor = _least_state(row, reach, n_lanes)
                        if _hopeless(floor, bottom, m, cuts, q, k, rule, pruning):
                            break


@inline
def _count_wanted(pruning: Pruning | None, q: int, p: int, n_cuts: int) -> int:
    if pruning is None:
        return n_cuts
    return pruning.wanted[q, p] if len(pruning.wanted) else n_cuts


@inline
def _last_column(row: Array, by_lane: Array, lengths: Array) -> Floats:
    """Return the state at each reference's own last frame."""
    spare = len(row) - 1
    store(row, spare, np.inf)
    for each in range(len(lengths)):
        by_lane[0, spare, each] = by_lane[0, PAD + lengths[each] - 1, each]
    return load(row, spare)


@inline
def _answer(
    ends: tuple[Floats, Floats],
    table: tuple[Array, Array, Array, Array],
    n: int,
    rule: Rule,
    track: bool,
    pruning: Pruning | None,
    results: Results,
    q: int,
    k: int,
) -> None:
    """Report each reference's cost for the query's first n frames, and keep the least so far."""
    (state, column), (origins, by_lane, members, lengths) = ends, table
    costs, starts, stops = results
    ranks = False if pruning is None else len(pruning.nearest) > 0
    if rule.divisor == OVER_QUERY and not (rule.rate or len(starts) or ranks):
        # Where only hard costs are wanted, at many cuts, the loop below is much of the time.
        spare = len(origins) - 1
        store(origins, spare, state / n)
        for each in range(len(lengths)):
            costs[q, k, members[each]] = by_lane[1, spare, each]
        return
    for each in range(len(lengths)):
        end = int(lane(column, each)) + 1 if rule.open_end else lengths[each]
        start = int(by_lane[1, PAD + end - 1, each]) if track else 0
        cost = raw_cost(lane(state, each), rule.rate) / divisor(rule, n, end - start)
        member = members[each]
        costs[q, k, member] = cost
        if len(starts):
            starts[q, k, member], stops[q, k, member] = start, end
        if pruning is not None:
            _keep_least(pruning.nearest, q, k, cost)


@inline
def _least_state(row: Array, stop: int, n_lanes: int) -> float:
    """Return the least state in the first columns of any reference."""
    least, floor = least_in_row(row, np.intp(0), stop)[0], np.inf
    for each in range(n_lanes):
        floor = min(floor, lane(least, each))
    return floor


@inline
def _keep_least(nearest: Array, q: int, k: int, cost: float) -> None:
    """Put a cost among the least so far, if it is one of them."""
    for rank in range(nearest.shape[2]):
        held = nearest[q, k, rank]
        if cost < held:
            cost, nearest[q, k, rank] = held, cost


@inline
def _hopeless(
    state: float, done: int, m: int, cuts: Array, q: int, k: int, rule: Rule, pruning: Pruning
) -> bool:
    """Tell whether no later cut can come near, given the least state after ``done`` frames.

    Frame costs are not negative, so a hard cost only grows. A soft one can fall by gamma times the
    log of the number of paths: they leave from at most m cells, and fork at most threefold a step.
    """
    _, nearest, relative, absolute = pruning
    floor = raw_cost(state, rule.rate)
    for later in range(cuts.shape[1] - 1, k - 1, -1):
        n, bound = cuts[q, later], floor
        if rule.rate > 0:
            n_steps = n - done + (0 if rule.moves == ASYMMETRIC else m)
            bound -= (math.log2(m) + math.log2(3.0) * n_steps) / rule.rate
        bound /= divisor(rule, n, m if bound > 0 else 1)
        worst = nearest[q, later, nearest.shape[2] - 1]
        if not bound > worst + relative[q, later] * abs(worst) + absolute[q, later]:
            return False
    return True
