"""Bipartite graph edit distance (Riesen and Bunke, 2009), from one query to many references.

An assignment on the nodes' costs picks the edit path, whose whole cost is then counted. So the cost
is never below the exact edit distance. The nodes of all references are numbered end to end.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from skaction._core import Array, kernel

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
    return _settle(costs, change, starts, np.concatenate(rows), np.concatenate(columns))


@kernel
def _settle(
    costs: NodeCosts, change: Array, starts: Array, rows: Array, columns: Array
) -> tuple[Array, Array, Array]:
    partner = np.full(len(change), -1)
    total, n_matched = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1, np.intp)
    n_query, k = change.shape[1], 0
    deleted = np.empty(n_query)
    for r in range(len(total)):
        first, stop = starts[r], starts[r + 1]
        for _ in range(min(stop - first, n_query)):
            if change[first + rows[k], columns[k]] < 0:
                partner[first + rows[k]] = columns[k]
                n_matched[r] += 1
            k += 1
        if not n_matched[r] and n_query:  # the cheapest pair still tells references apart
            j, i = divmod(change[first:stop].argmin(), n_query)
            if change[first + j, i] < np.inf:
                partner[first + j], n_matched[r] = i, 1
        for i in range(n_query):
            deleted[i] = costs.delete[i]
        for j in range(first, stop):
            if partner[j] < 0:
                total[r] += costs.insert[j]
            else:
                total[r] += costs.substitute[j, partner[j]]
                deleted[partner[j]] = 0.0
        total[r] += deleted.sum()
    return partner, total, n_matched


@kernel
def edge_differences(
    query: Array, references: Array, offsets: Array, now: Array, partner: Array, starts: Array
) -> Array:
    """Return each reference's mean difference in weight between matched edges.

    ``query`` is a square of weights. Reference r has one for each step, flat, from ``offsets[r]``.
    """
    means = np.zeros(len(now))
    for r in range(len(now)):
        first, n = starts[r], starts[r + 1] - starts[r]
        square, count = offsets[r] + now[r] * n * n, 0
        for a in range(n):
            for b in range(a):
                i, j = partner[first + a], partner[first + b]
                if i >= 0 and j >= 0:
                    means[r] += abs(query[i, j] - references[square + a * n + b])
                    count += 1
        means[r] /= max(count, 1)
    return means
