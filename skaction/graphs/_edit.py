"""Bipartite graph edit distance (Riesen and Bunke, 2009), from one query to many references.

An assignment on the nodes' costs picks the edit path, whose whole cost is then counted. So the cost
is never below the exact edit distance. The nodes of all references are numbered end to end.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from skaction._core import Array, bare

#: The default costs of leaving a reference's object or joint unmatched, of leaving a query's node
#: unmatched for each unit that it has moved and at most, and the weight of the edges.
INSERT_OBJECT, INSERT_JOINT = 0.3, 1.0
DELETE_PER_UNIT, DELETE_MOST = 3.0, 1.0
EDGE_WEIGHT = 0.1
#: The paper's equations 4 to 6.
TAU_NODE, ALPHA_NODE, TAU_EDGE = 0.4, 0.1, 0.3


class NodeCosts(NamedTuple):
    """The cost of each edit of a node."""

    #: (n_reference_nodes, n_query_nodes), inf where the two may not match.
    substitute: Array
    delete: Array
    insert: Array


def default_costs(weights: Array, displacement: Array, is_joint: Array) -> NodeCosts:
    """Return costs under which a bystander is free: a query's node costs as it has moved."""
    return NodeCosts(
        weights,
        np.minimum(DELETE_PER_UNIT * displacement, DELETE_MOST),
        np.where(is_joint, INSERT_JOINT, INSERT_OBJECT),
    )


def paper_costs(weights: Array) -> NodeCosts:
    """Return the costs of the paper's equations 4 and 5."""
    return NodeCosts(
        1 / (1 / (2 * TAU_NODE) + np.exp(-ALPHA_NODE * weights)),
        np.full(weights.shape[1], TAU_NODE),
        np.full(weights.shape[0], TAU_NODE),
    )


def paper_edge_cost(n_query: int, n_reference: Array, n_matched: Array) -> Array:
    """Return the cost of the edges that two complete graphs do not share.

    Substituting an edge adds nothing: equation 7 is about exp(-100), which no sum here can hold.
    """
    twice_edges = n_query * (n_query - 1) + n_reference * (n_reference - 1)
    return TAU_EDGE * (twice_edges / 2 - n_matched * (n_matched - 1))


def assign(costs: NodeCosts, starts: Array) -> tuple[Array, Array, Array]:
    """Match each reference, whose nodes are ``starts[r]:starts[r + 1]``, with the query.

    Return each reference node's query node or -1, and each reference's cost and number of pairs.
    """
    # Against deleting and inserting everything, a pair saves this much. Keeping only savings gives
    # the optimum of the usual square matrix from a quarter of its cells.
    change = costs.substitute - costs.delete - costs.insert[:, None]
    savings = np.minimum(change, 0)
    rows, columns = zip(
        *[linear_sum_assignment(savings[a:b]) for a, b in pairwise(starts.tolist())]
    )
    partner, n_matched = np.full(len(change), -1), np.zeros(len(starts) - 1, np.intp)
    total = np.full(len(n_matched), costs.delete.sum()) + np.add.reduceat(costs.insert, starts[:-1])
    _settle(
        change, starts, np.concatenate(rows), np.concatenate(columns), partner, total, n_matched
    )
    return partner, total, n_matched


@bare
def _settle(
    change: Array,
    starts: Array,
    rows: Array,
    columns: Array,
    partner: Array,
    total: Array,
    n_matched: Array,
) -> None:
    """Keep the assigned pairs that save something, and add their changes to the totals."""
    n_query, k = change.shape[1], 0
    for r in range(len(total)):
        first, stop = starts[r], starts[r + 1]
        for _ in range(min(stop - first, n_query)):
            j, i = first + rows[k], columns[k]
            if change[j, i] < 0:
                partner[j] = i
                total[r] += change[j, i]
                n_matched[r] += 1
            k += 1
        if n_matched[r]:
            continue
        least, node, query_node = math.inf, -1, -1  # the cheapest pair still tells references apart
        for j in range(first, stop):
            for i in range(n_query):
                if change[j, i] < least:
                    least, node, query_node = change[j, i], j, i
        if node >= 0:
            partner[node], n_matched[r] = query_node, 1
            total[r] += least


@bare
def edge_differences(
    query: Array,
    references: Array,
    offsets: Array,
    now: Array,
    partner: Array,
    starts: Array,
    means: Array,
) -> None:
    """Put each reference's mean difference in weight between matched edges in ``means``.

    ``query`` is a square of weights. Reference r has one for each step, flat, from ``offsets[r]``.
    """
    for r in range(len(now)):
        first, n = starts[r], starts[r + 1] - starts[r]
        square, total, count = offsets[r] + now[r] * n * n, 0.0, 0
        for a in range(n):
            for b in range(a):
                i, j = partner[first + a], partner[first + b]
                if i >= 0 and j >= 0:
                    total += abs(query[i, j] - references[square + a * n + b])
                    count += 1
        means[r] = total / max(count, 1)
