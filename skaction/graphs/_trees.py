"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006) for two targets.

Each node tries some columns, each at a random threshold, and keeps the split that lowers the
squared error most. scikit-learn grows such trees too, but that took four fifths of a fit.
"""

import numpy as np

from skaction._core import Array, bare, inline
from skaction._learn import Forest

#: Random numbers are read from a ring of this length, which each tree enters at another place.
_N_DRAWS = 2**14
#: The columns of a row's sums: its weight, and each target times that.
_WEIGHT, _FIRST, _SECOND = range(3)


def grow_forest(
    rows: Array, targets: Array, weights: Array, n_trees: int, n_tries: int, seed: int = 0
) -> Forest:
    """Grow trees until each leaf's rows have equal (n_rows, 2) ``targets``, or cannot be split."""
    rng, (n_rows, n_columns) = np.random.default_rng(seed), rows.shape
    draws, columns = rng.uniform(size=_N_DRAWS), np.array(rows.T, np.float32, order="C")
    given = np.ascontiguousarray(targets, float), np.ascontiguousarray(weights, float)
    most = 2 * n_rows * n_trees
    tested, thresholds = np.empty(most, np.int32), np.empty(most)
    children, leaves = np.empty((most, 2), np.int32), np.empty((most // 2, 2), np.float32)
    room = np.empty((2 * n_rows, 2), np.intp), np.empty((n_rows, 3)), np.empty(n_rows, np.float32)
    roots, n_nodes, n_leaves = np.empty(n_trees, np.int32), 0, 0
    for tree, draw in enumerate(rng.integers(_N_DRAWS, size=n_trees).tolist()):
        orders = np.arange(n_rows, dtype=np.uint32), rng.permutation(n_columns)
        forest = tested, thresholds, children, leaves, n_nodes, n_leaves
        size = _grow(columns, *given, n_tries, draws, draw, *orders, *room, *forest)
        roots[tree], n_nodes, n_leaves = n_nodes, n_nodes + size, n_leaves + (size + 1) // 2
    nodes = tested[:n_nodes].copy(), thresholds[:n_nodes].copy(), children[:n_nodes].copy()
    return Forest(roots, *nodes, leaves[:n_leaves].copy())


@bare
def _grow(
    columns: Array,
    targets: Array,
    weights: Array,
    n_tries: int,
    draws: Array,
    draw: int,
    order: Array,
    candidates: Array,
    spans: Array,
    sums: Array,
    values: Array,
    tested: Array,
    thresholds: Array,
    children: Array,
    leaves: Array,
    root: int,
    leaf: int,
) -> int:
    """Write a tree from ``root`` and ``leaf`` on, and return its number of nodes.

    A node's rows are a span of ``order``. ``sums`` and ``values`` are room for those rows.
    """
    spans[0, 0], spans[0, 1], node, n_nodes = 0, len(order), 0, 1
    while node < n_nodes:
        own = order[spans[node, 0] : spans[node, 1]]
        weight, first, second, is_mixed = 0.0, 0.0, 0.0, False
        for k in range(len(own)):
            one, other, share = targets[own[k], 0], targets[own[k], 1], weights[own[k]]
            sums[k, _WEIGHT], sums[k, _FIRST], sums[k, _SECOND] = share, share * one, share * other
            weight, first, second = weight + share, first + share * one, second + share * other
            is_mixed |= (one != targets[own[0], 0]) | (other != targets[own[0], 1])
        best, column, threshold, n_tried = -1.0, -1, 0.0, 0
        while is_mixed and n_tried < len(candidates) and (n_tried < n_tries or column < 0):
            pick = n_tried + int(draws[draw % _N_DRAWS] * (len(candidates) - n_tried))
            tried = candidates[pick]
            candidates[pick], candidates[n_tried] = candidates[n_tried], tried
            cut = _draw_threshold(columns[tried], own, draws[(draw + 1) % _N_DRAWS], values)
            n_tried, draw = n_tried + 1, draw + 2
            if cut < np.inf:
                merit = _merit(values, sums, len(own), cut, weight, first, second)
                if merit > best:
                    best, column, threshold = merit, tried, cut
        at = root + node
        tested[at], thresholds[at] = column, threshold
        if column < 0:
            children[at, 0] = children[at, 1] = leaf
            leaves[leaf, 0], leaves[leaf, 1] = first / weight, second / weight
            leaf += 1
        else:
            middle = spans[node, 0] + _partition(own, columns[column], threshold)
            children[at, 0], children[at, 1] = root + n_nodes, root + n_nodes + 1
            spans[n_nodes, 0], spans[n_nodes, 1] = spans[node, 0], middle
            spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = middle, spans[node, 1]
            n_nodes += 2
        node += 1
    return n_nodes


@inline
def _draw_threshold(column: Array, rows: Array, share: float, values: Array) -> float:
    """Copy the rows' values, and return the point at a share of their range; inf if it is empty."""
    least = most = column[rows[0]]
    for k in range(len(rows)):
        value = values[k] = column[rows[k]]
        least = value if value < least else least
        most = value if value > most else most
    threshold = least + share * (most - least)
    return threshold if threshold < most else np.inf


@inline
def _merit(
    values: Array, sums: Array, n: int, threshold: float, weight: float, first: float, second: float
) -> float:
    """Return how much a split lowers the squared error."""
    below, first_below, second_below = 0.0, 0.0, 0.0
    for k in range(n):
        is_below = 1.0 * (values[k] <= threshold)  # as a factor: a branch cannot be predicted
        below += is_below * sums[k, _WEIGHT]
        first_below += is_below * sums[k, _FIRST]
        second_below += is_below * sums[k, _SECOND]
    one, other = first_below * weight - first * below, second_below * weight - second * below
    return (one * one + other * other) / (below * (weight - below) * weight)


@inline
def _partition(rows: Array, column: Array, threshold: float) -> int:
    """Move the rows that are at or below the threshold to the front, and count them."""
    n_below = 0
    for k in range(len(rows)):
        row = rows[k]
        rows[k], rows[n_below] = rows[n_below], row
        n_below += column[row] <= threshold
    return n_below
