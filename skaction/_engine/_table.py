"""The whole table of one pair, and the path through it.

Under a band, a table keeps only the columns that the band can reach: row i starts at
``first_column(i, ...)``.
"""

import numpy as np

from skaction._core import Array, filled, inline, kernel, lane, lanes, load
from skaction._engine._distances import ROWS, Fusion, frame_costs
from skaction._engine._packs import fill_single
from skaction._engine._recurrence import (
    ASYMMETRIC,
    OTAM,
    PAD,
    Rule,
    advance,
    begin,
    least_in_row,
    leave,
    raw_cost,
    window,
)

_LANES = lanes(np.float64)


@kernel
def pack_single(reference: Array) -> Array:
    """Lay one float64 reference out as a single pack."""
    m, n_features = reference.shape
    pack = np.full(((m + _LANES - 1) // _LANES, n_features, _LANES), np.inf)
    fill_single(pack, reference)
    return pack


@kernel
def new_workspace(n_blocks: int, fusion: Fusion) -> Array:
    """Return the float64 workspace that :func:`frame_costs` needs, aligned to cache lines."""
    size = fusion.n_planes * ROWS * n_blocks * _LANES
    buffer = np.empty(size + _LANES)
    skip = (-np.int64(buffer.ctypes.data) // buffer.itemsize) % _LANES
    return buffer[skip : skip + size].reshape(fusion.n_planes, ROWS, n_blocks, _LANES)


@inline
def first_column(table: Array, i: int, m: int, rule: Rule) -> int:
    """Return the reference frame at which row i of the table starts."""
    return max(0, min(i - rule.band, m - table.shape[1]))


@inline
def state_at(table: Array, i: int, j: int, m: int, rule: Rule) -> float:
    """Return the state of cell (i, j), or inf outside the table."""
    kept = j - first_column(table, i, m, rule)
    return table[i, kept] if i >= 0 and 0 <= kept < table.shape[1] else np.inf


@kernel
def fill_table(
    query: Array, pack: Array, shift: int, m: int, rule: Rule, fusion: Fusion, stop: Array
) -> tuple[Array, float, int, int]:
    """Align a query with the m frames from ``shift`` on of a single pack.

    Returns the table of states, the raw cost, and the row and column at which the path ends.
    """
    n = len(query)
    pack, shift = pack[shift // _LANES :], shift % _LANES
    table = np.empty((n, min(m, 2 * rule.band + 1)))
    work = new_workspace((shift + m + _LANES - 1) // _LANES, fusion)
    flat = work[0].reshape(-1)[shift:]
    row, origins = np.empty(PAD + m), np.empty(PAD + m)
    begin(row, origins, m, rule)
    total = last = filled(load(row, 0), np.inf)
    end_row, least_last = n - 1, np.inf
    for top in range(0, n, ROWS):
        if stop[0]:
            return table, np.inf, end_row, m - 1
        bottom = min(top + ROWS, n)
        blocks = (
            (shift + window(rule, top, m)[0]) // _LANES,
            (shift + window(rule, bottom - 1, m)[1] + _LANES - 1) // _LANES,
        )
        frame_costs(query, (top, bottom), pack, blocks, fusion.root, fusion.channels, work)
        for i in range(top, bottom):
            left, right = window(rule, i, m)
            costs = flat[(i - top) * work.shape[2] * _LANES :].reshape(1, -1)
            advance(row, origins, costs, np.intp(0), left, right, i == 0, rule, np.bool_(False))
            kept, states = row[PAD + first_column(table, i, m, rule) :], table[i]
            for j in range(len(states)):
                states[j] = kept[j]
            if rule.moves == OTAM:
                above, last = last, load(row, PAD + m - 1)
                total = leave(total, above, last, rule.rate)
                if row[PAD + m - 1] < least_last:
                    end_row, least_last = i, row[PAD + m - 1]
    if rule.open_end:
        least, column = least_in_row(row, np.intp(0), m)
        return table, raw_cost(lane(least, 0), rule.rate), end_row, int(lane(column, 0))
    state = lane(total, 0) if rule.moves == OTAM else row[PAD + m - 1]
    return table, raw_cost(state, rule.rate), end_row, m - 1


@kernel
def backtrack(table: Array, i: int, j: int, m: int, rule: Rule) -> Array:
    """Follow the least predecessors back from a reachable cell; the diagonal wins a tie."""
    path = np.empty((i + j + 1, 2), np.intp)
    k = len(path) - 1
    while True:
        path[k, 0], path[k, 1] = i, j
        diagonal = state_at(table, i - 1, j - 1, m, rule)
        up = np.inf if rule.moves == OTAM else state_at(table, i - 1, j, m, rule)
        third_i, third_j = (i - 1, j - 2) if rule.moves == ASYMMETRIC else (i, j - 1)
        third = state_at(table, third_i, third_j, m, rule)
        if j == 0 and (i == 0 or rule.moves == OTAM):
            break
        if i == 0 and rule.open_start and not third < 0:  # starting here has state 0
            break
        if third < min(diagonal, up):
            i, j = third_i, third_j
        elif up < diagonal:
            i -= 1
        else:
            i, j = i - 1, j - 1
        k -= 1
    return path[k:]


@kernel
def align_pair(
    query: Array, reference: Array, rule: Rule, fusion: Fusion, stop: Array
) -> tuple[float, Array]:
    """Return the raw cost and the path of a pair; the path is empty where none exists."""
    m = len(reference)
    table, raw, i, j = fill_table(query, pack_single(reference), np.intp(0), m, rule, fusion, stop)
    return raw, backtrack(table, i, j, m, rule) if raw < np.inf else np.empty((0, 2), np.intp)
