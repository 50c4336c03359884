"""Segmental DTW (Park and Glass, 2008): the best fragment of one warp in each diagonal band."""

import numpy as np

from skaction._core import Array, kernel
from skaction._engine._distances import Fusion
from skaction._engine._packs import Packs
from skaction._engine._recurrence import Rule
from skaction._engine._sweep import Queries, Results
from skaction._engine._table import backtrack, fill_table, state_at


@kernel
def best_fragment(
    query: Array, pack: Array, m: int, rule: Rule, fusion: Fusion, min_length: int, stop: Array
) -> tuple[float, Array]:
    """Return the summed cost and the path of the fragment of least mean cost.

    A negative ``min_length`` stands for half the shorter recording.
    """
    n = len(query)
    needed = max(1, min(n, m) // 2) if min_length < 0 else min(min_length, n, m)
    spacing = 2 * rule.band + 1
    best_sum, best = np.inf, np.empty((0, 2), np.intp)
    for k in range(-((n - 1) // spacing), (m - 1) // spacing + 1):
        top, shift = max(0, -k * spacing), max(0, k * spacing)
        size = min(n - top, m - shift)
        if size < needed:
            continue
        table, raw, i, j = fill_table(
            query[top : top + size], pack, shift, size, rule, fusion, stop
        )
        if raw == np.inf:
            continue
        path = backtrack(table, i, j, size, rule)
        sums = np.zeros(len(path) + 1)
        for step in range(len(path)):
            sums[step + 1] = state_at(table, path[step, 0], path[step, 1], size, rule)
        total, first, end = _least_mean(path, sums, needed)
        if total * len(best) < best_sum * (end - first):
            best_sum, best = total, path[first:end]
            for step in range(len(best)):
                best[step, 0] += top
                best[step, 1] += shift
    return best_sum, best


@kernel
def _least_mean(path: Array, sums: Array, needed: int) -> tuple[float, int, int]:
    """Return the sum and the span of the least-mean run of steps over ``needed`` query frames."""
    total, start, end = np.inf, 0, 1
    shortest = 0
    for first in range(len(path)):
        while shortest < len(path) and path[shortest, 0] - path[first, 0] + 1 < needed:
            shortest += 1
        for last in range(max(first, shortest), len(path)):
            # A run over twice the frames splits into two runs, of which one is no worse.
            if path[last, 0] - path[first, 0] + 1 >= 2 * needed:
                break
            if (sums[last + 1] - sums[first]) * (end - start) < total * (last + 1 - first):
                total, start, end = sums[last + 1] - sums[first], first, last + 1
    return total, start, end


@kernel
def sweep_segmental(
    queries: Queries,
    packs: Packs,
    which: Array,
    rule: Rule,
    fusion: Fusion,
    min_length: int,
    results: Results,
    stop: Array,
) -> None:
    """Fill in the results for single packs. Bands move with the cut, so each prefix starts anew."""
    for p in which:
        pack = packs.blocks[packs.starts[p] : packs.starts[p + 1]]
        member, m = packs.members[p, 0], packs.lengths[p, 0]
        for q, k in np.ndindex(queries.cuts.shape):
            query = queries.frames[queries.offsets[q] :][: queries.cuts[q, k]]
            total, path = best_fragment(query, pack, m, rule, fusion, min_length, stop)
            if len(path):
                results.cost[q, k, member] = total / len(path)
                if len(results.start):
                    results.start[q, k, member] = path[0, 1]
                    results.end[q, k, member] = path[-1, 1] + 1
