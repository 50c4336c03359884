"""Kernels of the gradient: tables of several pairs at once, and the pass back through one.

The derivative of a soft cost by a frame cost is the *mass* of that cell: the probability that a
path, drawn by its weight, visits it. Mass starts at the path's end, and each cell shares its own
among its predecessors by their weights. The shares sum to 1, so nothing can overflow. Nearly all
mass stays in a narrow corridor, and only that is visited.
"""

import numpy as np

from skaction._core import (
    Array,
    Floats,
    filled,
    fma,
    inline,
    kernel,
    lane,
    lanes,
    linear_exp2,
    load,
    store,
)
from skaction._engine._distances import ROWS, Fusion, distances, frame_costs
from skaction._engine._recurrence import (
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
from skaction._engine._table import backtrack, first_column, new_workspace, pack_single, state_at

LANES = lanes(np.float64)
#: By the result's bytes a number: a mass that cannot show in it. Both are well above the least
#: weight that ``linear_exp2`` gives, which is that of a cell where no path leads.
NEGLIGIBLE = {4: 2.0**-31, 8: 2.0**-56}
_TILE_ROWS = 4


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
    work = new_workspace((m + LANES - 1) // LANES, fusion)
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
                rows = top, bottom
                frame_costs(queries[p], rows, packs[p], blocks, fusion.root, fusion.channels, work)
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
def _weight(state: float, least: float, one_lane: Floats) -> float:
    """Return a state's weight, on a scale where that of the least state is from 1 to 2."""
    return lane(linear_exp2(filled(one_lane, np.ceil(least) - state)), 0)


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
        total = above = filled(load(ending, 0), np.inf)
        least = np.inf
        for i in range(n):
            least = min(least, last[i])
        for i in range(n):
            total = leave(total, above, filled(total, last[i]), rule.rate)
            above = filled(total, last[i])
            # A path leaves by a straight or a diagonal step; the last row has no diagonal one.
            ending[i] = _weight(last[i], least, total) * (2 if i < n - 1 else 1)
        whole = 0.0
        for i in range(n):
            whole += ending[i]
        for i in range(n):
            ending[i] /= whole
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
    width, states = tables.shape[1], tables.reshape(-1)
    cells = np.empty((16 * (len(ending) + end), 2), np.intp)
    masses = np.empty(len(cells))
    here, above = np.zeros(PAD + end + 1), np.zeros(PAD + end + 1)
    count, low, high, one_lane = 0, end, -1, load(here, 0)

    def state(i: int, kept: int) -> float:
        place = np.uintp((i * width + kept) * tables.shape[2] + p)
        return states[place] if i >= 0 and 0 <= kept < width else np.inf

    for i in range(len(ending) - 1, -1, -1):
        if ending[i] > negligible:
            here[PAD + end] += ending[i]
            high = end
        if count + high >= len(masses):
            cells, masses = np.concatenate((cells, cells)), np.concatenate((masses, masses))
        own, upper = (
            first_column(tables, i, padded, rule),
            first_column(tables, i - 1, padded, rule),
        )
        first, leftward = count, 0.0
        for j in range(high, -1, -1):
            mass, leftward = here[np.uintp(PAD + j)] + leftward, 0.0
            if mass <= negligible:
                if j <= low:
                    break
                continue
            slot = np.uintp(count)
            cells[slot, 0], cells[slot, 1], masses[slot] = i, j, mass
            count += 1
            if j == 0 and (i == 0 or rule.moves == OTAM):
                break
            diagonal, up = state(i - 1, j - 1 - upper), np.inf
            if i == 0 and rule.open_start:
                up = 0.0  # the path starts here
            elif rule.moves != OTAM:
                up = state(i - 1, j - upper)
            asymmetric = rule.moves == ASYMMETRIC
            third = state(i - 1, j - 2 - upper) if asymmetric else state(i, j - 1 - own)
            least = min(diagonal, up, third)
            diagonal, up = _weight(diagonal, least, one_lane), _weight(up, least, one_lane)
            third = _weight(third, least, one_lane)
            share = 1.0 / (diagonal + up + third)
            above[np.uintp(PAD + j - 1)] += mass * (diagonal * share)
            above[np.uintp(PAD + j)] += mass * (up * share)
            if asymmetric:
                above[np.uintp(PAD + j - 2)] += mass * (third * share)
            else:
                leftward = mass * (third * share)
        for j in range(low, high + 1):
            here[PAD + j] = 0.0
        here, above = above, here
        low, high = (cells[count - 1, 1] - 2, cells[first, 1]) if count > first else (end, -1)
    return cells[:count], masses[:count]


@kernel
def _over_distances(query: Array, reference: Array, cells: Array, masses: Array) -> Array:
    """Return the masses over their cells' distances, and 0 where a distance is 0."""
    pack = pack_single(reference)
    tile, weights = np.empty((_TILE_ROWS, len(pack), LANES)), np.empty(len(masses))
    by_column, first = tile.reshape(_TILE_ROWS, -1), 0
    while first < len(masses):
        bottom = cells[first, 0] + 1
        top, stop, left, right = max(bottom - _TILE_ROWS, 0), first, len(reference), 0
        while stop < len(masses) and cells[stop, 0] >= top:
            left, right = min(left, cells[stop, 1]), max(right, cells[stop, 1])
            stop += 1
        blocks, columns = (left // LANES, right // LANES + 1), (np.intp(0), query.shape[1])
        distances(query, (top, bottom), pack, blocks, columns, np.bool_(True), tile)
        for c in range(first, stop):
            distance = by_column[cells[c, 0] - top, cells[c, 1]]
            weights[c] = masses[c] / distance if distance > 0 else 0.0
        first = stop
    return weights


@inline
def _in_blocks(frames: Array) -> Array:
    """Return frames as (n_frames, n_blocks, lanes), with zeros to fill their last block."""
    n, n_features = frames.shape
    if n_features % LANES == 0:
        return frames.reshape(n, -1, LANES)
    copy = np.zeros((n, (n_features // LANES + 1) * LANES))
    for i in range(n):
        for k in range(n_features):
            copy[i, k] = frames[i, k]
    return copy.reshape(n, -1, LANES)


@inline
def _attract(
    total: Floats, frame: Floats, y: Array, dy: Array, j: int, b: int, weight: float
) -> Floats:
    difference = frame - load(y, (j, b))
    store(dy, (j, b), fma(difference, -weight, load(dy, (j, b))))
    return fma(difference, weight, total)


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
    """Add the gradients of the sum of the cells' distances, squared unless ``root``, by mass.

    They are sums of differences of frames, which cannot cancel as a matrix product would. The
    cells come as from :func:`spread`, last row first.
    """
    weights = _over_distances(query, reference, cells, masses) if root else 2.0 * masses
    x, y = _in_blocks(query), _in_blocks(reference)
    dx, dy = _in_blocks(d_query), _in_blocks(d_reference)
    c = 0
    while c < len(masses):
        i, j = cells[c, 0], cells[c, 1]
        if c + 3 < len(masses) and cells[c + 3, 0] == i and cells[c + 3, 1] == j - 3:
            w = weights[c], weights[c + 1], weights[c + 2], weights[c + 3]
            for b in range(x.shape[1]):
                frame, total = load(x, (i, b)), load(dx, (i, b))
                total = _attract(total, frame, y, dy, j, b, w[0])
                total = _attract(total, frame, y, dy, j - 1, b, w[1])
                total = _attract(total, frame, y, dy, j - 2, b, w[2])
                store(dx, (i, b), _attract(total, frame, y, dy, j - 3, b, w[3]))
            c += 4
        else:
            weight = weights[c]
            for b in range(x.shape[1]):
                store(dx, (i, b), _attract(load(dx, (i, b)), load(x, (i, b)), y, dy, j, b, weight))
            c += 1
    if query.shape[1] % LANES:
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
