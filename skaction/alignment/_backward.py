"""Kernels of the gradient: tables of several pairs at once, and the pass back through one.

The derivative of a soft cost by a frame cost is the *mass* of that cell: the probability that a
path, drawn by its weight, visits it. Mass starts at the path's end, and each cell shares its own
among its predecessors by their weights. The shares sum to 1, so nothing can overflow. Nearly all
mass stays in a narrow corridor, and only that is visited.
"""

from typing import Any

import numpy as np

from skaction._jit import inline, kernel
from skaction._simd import filled, fma, lane, lanes, linear_exp2, load, store
from skaction._typing import Array
from skaction.alignment._distances import ROWS, Fusion, frame_costs, new_workspace
from skaction.alignment._recurrence import (
    ASYMMETRIC,
    OTAM,
    PAD,
    Rule,
    advance,
    begin,
    divisor,
    leave,
    raw_cost,
    window,
)
from skaction.alignment._table import backtrack, first_column, pack_single, state_at

LANES = lanes(np.float64)


@kernel
def fill_tables(
    queries: Array,
    references: Array,
    lengths: Array,
    rule: Rule,
    fusion: Fusion,
    table: Array,
    stop: Array,
) -> None:
    """Fill in the states of padded pairs, whose lengths are the rows of ``lengths``.

    ``table`` has a last axis with a lane a pair, or lacks it for a single pair. Its rows are cut to
    the band as for the padded length.
    """
    n, m = queries.shape[1], references.shape[1]
    packs = [pack_single(references[p, : lengths[p, 1]]) for p in range(len(lengths))]
    work = new_workspace(packs[0], (m + LANES - 1) // LANES, fusion)
    own = work[0].reshape(ROWS, -1)
    costs = np.full((ROWS, m, *table.shape[2:]), np.inf)
    by_lane = costs.reshape(ROWS, m, -1)
    row, origins = np.empty((PAD + m, *table.shape[2:])), np.empty((PAD + m, *table.shape[2:]))
    begin(row, origins, m, rule)
    for top in range(0, n, ROWS):
        if stop[0]:
            return
        for p in range(len(lengths)):
            bottom = min(top + ROWS, lengths[p, 0])
            left = window(rule, top, lengths[p, 1])[0]
            right = window(rule, bottom - 1, lengths[p, 1])[1]
            if top < bottom:
                blocks = left // LANES, (right + LANES - 1) // LANES
                frame_costs(queries[p], (top, bottom), packs[p], blocks, fusion, work)
                for r in range(bottom - top):
                    for j in range(np.uintp(left), np.uintp(right)):
                        by_lane[r, j, p] = own[r, j]
        for i in range(top, min(top + ROWS, n)):
            left, right = window(rule, i, m)
            advance(row, origins, costs, i - top, left, right, i == 0, rule, np.bool_(False))
            first = PAD + first_column(table, i, m, rule)
            for j in range(table.shape[1]):
                store(table, (i, j), load(row, first + j))


@inline
def _vector(number: float, like: Array) -> Any:
    return filled(load(like, 0), number)


@inline
def _weight(state: float, least: float, like: Array) -> float:
    """Return a state's weight, on a scale where that of the least state is from 1 to 2."""
    return lane(linear_exp2(_vector(np.ceil(least) - state, like)), 0)


@kernel
def finish(
    tables: Array, p: int, padded: int, n: int, m: int, rule: Rule
) -> tuple[float, int, int, Array]:
    """Return pair p's cost, its divisor, its last column, and the mass that ends in each row."""
    table = tables[:, :, p]
    end, ending = m - 1, np.zeros(n)
    state = state_at(table, n - 1, end, padded, rule)
    if rule.moves == OTAM:
        last = table[:n, end]
        total = above = _vector(np.inf, ending)
        least = last.min()
        for i in range(n):
            total = leave(total, above, _vector(last[i], ending), rule.rate)
            above = _vector(last[i], ending)
            # A path leaves by a straight or a diagonal step; the last row has no diagonal one.
            ending[i] = _weight(last[i], least, ending) * (2 if i < n - 1 else 1)
        ending /= ending.sum()
        state = lane(total, 0)
    else:
        ending[n - 1] = 1.0
    if rule.open_end:
        for j in range(m - 2, -1, -1):
            if state_at(table, n - 1, j, padded, rule) <= state:
                end, state = j, state_at(table, n - 1, j, padded, rule)
    if not state < np.inf:
        return np.inf, 1, end, np.zeros(n)
    start = backtrack(table, n - 1, end, padded, rule)[0, 1] if rule.open_start else 0
    over = divisor(rule, n, end + 1 - start)
    return raw_cost(state, rule.rate) / over, over, end, ending


@kernel
def spread(
    tables: Array, p: int, padded: int, end: int, ending: Array, rule: Rule, negligible: float
) -> tuple[Array, Array]:
    """Return the cells of pair p whose mass is above ``negligible``, (k, 2), and their masses."""
    table = tables[:, :, p]
    cells = np.empty((8 * (len(ending) + end), 2), np.intp)
    masses = np.empty(len(cells))
    here, above = np.zeros(PAD + end + 1), np.zeros(PAD + end + 1)
    count, low, high = 0, end, -1
    for i in range(len(ending) - 1, -1, -1):
        if ending[i] > negligible:
            here[PAD + end] += ending[i]
            high = end
        if count + high >= len(masses):
            cells, masses = np.concatenate((cells, cells)), np.concatenate((masses, masses))
        first, leftward = count, 0.0
        for j in range(high, -1, -1):
            mass, leftward = here[PAD + j] + leftward, 0.0
            if mass <= negligible:
                if j <= low:
                    break
                continue
            cells[count, 0], cells[count, 1], masses[count] = i, j, mass
            count += 1
            if j == 0 and (i == 0 or rule.moves == OTAM):
                break
            diagonal, up = state_at(table, i - 1, j - 1, padded, rule), np.inf
            if i == 0 and rule.open_start:
                up = 0.0  # the path starts here
            elif rule.moves != OTAM:
                up = state_at(table, i - 1, j, padded, rule)
            if rule.moves == ASYMMETRIC:
                third = state_at(table, i - 1, j - 2, padded, rule)
            else:
                third = state_at(table, i, j - 1, padded, rule)
            least = min(diagonal, up, third)
            diagonal, up = _weight(diagonal, least, here), _weight(up, least, here)
            third = _weight(third, least, here)
            share = 1.0 / (diagonal + up + third)
            above[PAD + j - 1] += mass * (diagonal * share)
            above[PAD + j] += mass * (up * share)
            if rule.moves == ASYMMETRIC:
                above[PAD + j - 2] += mass * (third * share)
            else:
                leftward = mass * (third * share)
        here[PAD + low : PAD + high + 1] = 0.0
        here, above = above, here
        low, high = (cells[count - 1, 1] - 2, cells[first, 1]) if count > first else (end, -1)
    return cells[:count], masses[:count]


@inline
def _in_blocks(frames: Array) -> Array:
    """Copy frames, with zeros to fill their last vector."""
    n, n_features = frames.shape
    copy = np.zeros((n, (n_features + LANES - 1) // LANES * LANES))
    for i in range(n):
        for k in range(n_features):
            copy[i, k] = frames[i, k]
    return copy.reshape(n, -1, LANES)


@kernel
def pull(
    query: Array,
    reference: Array,
    cells: Array,
    masses: Array,
    root: bool,
    d_query: Array,
    d_reference: Array,
) -> None:
    """Set the gradients of the sum of the cells' distances, squared unless ``root``, by mass.

    They are sums of differences of frames, which cannot cancel as a matrix product would.
    """
    x, y = _in_blocks(query), _in_blocks(reference)
    dx, dy = np.zeros_like(x), np.zeros_like(y)
    weights = 2.0 * masses
    if root:
        for c in range(len(masses)):
            squares = filled(load(x, (0, 0)), 0.0)
            for b in range(x.shape[1]):
                difference = load(x, (cells[c, 0], b)) - load(y, (cells[c, 1], b))
                squares = fma(difference, difference, squares)
            total = 0.0
            for each in range(LANES):
                total += lane(squares, each)
            weights[c] = masses[c] / np.sqrt(total) if total > 0 else 0.0
    for c in range(len(masses)):
        i, j, weight = cells[c, 0], cells[c, 1], weights[c]
        for b in range(x.shape[1]):
            step = (load(x, (i, b)) - load(y, (j, b))) * weight
            store(dx, (i, b), load(dx, (i, b)) + step)
            store(dy, (j, b), load(dy, (j, b)) - step)
    for blocks, out in (dx, d_query), (dy, d_reference):
        frames = blocks.reshape(len(blocks), -1)
        for i in range(len(frames)):
            for k in range(out.shape[1]):
                out[i, k] = frames[i, k]


@kernel
def differentiate(
    queries: Array,
    references: Array,
    lengths: Array,
    rule: Rule,
    root: bool,
    tables: Array,
    negligible: float,
    d_queries: Array,
    d_references: Array,
) -> Array:
    """Return the costs of the pairs in ``tables``, and fill in gradients that are not empty."""
    costs, padded = np.empty(len(lengths)), references.shape[1]
    for p in range(len(lengths)):
        n, m = lengths[p, 0], lengths[p, 1]
        costs[p], over, end, ending = finish(tables, p, padded, n, m, rule)
        if len(d_queries):
            cells, masses = spread(tables, p, padded, end, ending, rule, negligible)
            query, reference = queries[p, :n], references[p, :m]
            pull(query, reference, cells, masses / over, root, d_queries[p], d_references[p])
    return costs
