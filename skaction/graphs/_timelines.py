"""The futures that references suggest: the objects that each still has to use, and how soon."""

import math
from typing import NamedTuple

import numpy as np

from skaction._core import Array, bare

#: The softness of the choice of a reference's "now" among its steps.
_NOW_SOFTNESS = 0.05
_LEAST_WEIGHT = 1e-6


class Timelines(NamedTuple):
    """Possible futures, a row each."""

    weight: Array
    #: The query's node that was used last, or -1.
    previous: Array
    #: The query's nodes to come, in order, and then -1; and how soon.
    nodes: Array
    seconds: Array


def list_timelines(
    weights: Array,
    event_nodes: Array,
    event_seconds: Array,
    ends: Array,
    spans: Array,
    times: Array,
) -> Timelines:
    """List a future for each voter, and each count of its events that may be past.

    A voter has a weight, and a row of events: the query's node or -1, and the time. Its cost of
    ending at each of ``times`` lies in ``ends``, within its row of ``spans``.
    """
    most, width = len(weights) * (event_nodes.shape[1] + 1), event_nodes.shape[1] + 2
    found = np.zeros(most), np.full(most, -1), np.full((most, width), -1), np.zeros((most, width))
    n_rows = _fill(weights, event_nodes, event_seconds, ends, spans, times, *found)
    return Timelines(*(column[:n_rows] for column in found))


@bare
def _fill(
    weights: Array,
    event_nodes: Array,
    event_seconds: Array,
    ends: Array,
    spans: Array,
    times: Array,
    weight: Array,
    previous: Array,
    nodes: Array,
    seconds: Array,
) -> int:
    row, n_events = 0, event_nodes.shape[1]
    for v in range(len(weights)):
        first, n_steps, least, total = spans[v, 0], spans[v, 1] - spans[v, 0], math.inf, 0.0
        for j in range(n_steps):
            least = min(least, ends[first + j])
        for j in range(n_steps):
            total += math.exp((least - ends[first + j]) / _NOW_SOFTNESS)
        j, last_used = 0, -1
        for k in range(n_events + 1):
            if k < n_events and event_nodes[v, k] < 0:
                continue
            share = now = 0.0  # of the steps at which event k is the next
            while j < n_steps and (k == n_events or times[j] <= event_seconds[v, k]):
                chance = math.exp((least - ends[first + j]) / _NOW_SOFTNESS)
                share, now, j = share + chance, now + chance * times[j], j + 1
            if weights[v] * share / total > _LEAST_WEIGHT:
                weight[row], previous[row], place = weights[v] * share / total, last_used, 0
                for event in range(k, n_events):
                    if event_nodes[v, event] >= 0:
                        nodes[row, place] = event_nodes[v, event]
                        seconds[row, place] = event_seconds[v, event] - now / share
                        place += 1
                row += 1
            if k < n_events:
                last_used = event_nodes[v, k]
    return row
