"""Cues that an object is about to be used: its motion and history, and what is around it."""

import math

import numpy as np

from skaction._core import Array, bare
from skaction._scenes._observer import FAR, LAGS
from skaction._scenes._records import (
    DEFAULT_SIDE,
    as_numbers,
    distance,
    gap,
    mean_side,
    record,
    remoteness,
)
from skaction._scenes._tracks import HAND, OBJECT

#: The first five concern the nearest hand. Saved trees know these columns by their places.
CUES = record(
    numbers="gap apart gap_beyond_least closing closing_slowly most_closing nearest_object side "
    "speed greatest_speed reach still moved_last touched untouched visible elapsed grown shrunk"
)
_MOST_SECONDS = 1000.0


def read_cues(memories: Array, per_unit: Array, seconds: Array) -> Array:
    """Return (n_frames, n_nodes, len(CUES)) from the memories at some frames. Joints get zeros."""
    table = np.zeros(memories.shape, CUES)
    _read_cues(memories, per_unit, seconds, table)
    cues = as_numbers(table)
    return cues / (1 + np.abs(cues))  # trees draw thresholds evenly, so spread out the small values


@bare
def _read_cues(memories: Array, per_units: Array, seconds: Array, cues: Array) -> None:
    n_nodes = memories.shape[1]
    for t in range(len(memories)):
        per_unit, fastest, least_still = per_units[t], 0.0, math.inf
        for i in range(n_nodes):
            own, out = memories[t, i], cues[t, i]
            if own.role == OBJECT:
                out.speed = distance(own.position, own.recent) * per_unit / LAGS[0]
                out.gap = out.apart = out.nearest_object = FAR
                out.most_closing = -FAR
                fastest, least_still = max(fastest, out.speed), min(least_still, own.still)
        for i in range(n_nodes):
            own, out = memories[t, i], cues[t, i]
            if own.role != OBJECT:
                continue
            hand, least_remote = np.intp(-1), math.inf
            for j in range(n_nodes):
                other = memories[t, j]
                if other.role == OBJECT and j != i:
                    apart = distance(own.position, other.position) * per_unit
                    out.nearest_object = min(out.nearest_object, apart)
                elif other.role == HAND:
                    apart = distance(own.position, other.position) * per_unit
                    closing = 2.5 * (distance(own.recent, other.recent) * per_unit - apart)
                    out.most_closing = max(out.most_closing, closing)
                    box_gap = gap(own, other, per_unit)
                    remote = remoteness(box_gap, apart)
                    if remote < least_remote:
                        hand, least_remote = np.intp(j), remote
                        out.gap, out.apart, out.closing = box_gap, apart, closing
                        out.closing_slowly = distance(own.earlier, other.earlier) * per_unit - apart
            if hand >= 0:
                least_gap = FAR
                for j in range(n_nodes):
                    if memories[t, j].role == OBJECT:
                        least_gap = min(least_gap, gap(memories[t, j], memories[t, hand], per_unit))
                out.gap_beyond_least = out.gap - least_gap
            if own.side > 0:  # a door or a lid changes a box
                out.grown = 5 * math.log(own.most_side / own.first_side)
                out.shrunk = 5 * math.log(own.most_side / own.side)
            side = mean_side(own.size)
            out.side = side * per_unit if side >= 0 else DEFAULT_SIDE
            out.reach, out.greatest_speed = own.reach * per_unit, fastest
            out.moved_last = own.still == least_still and least_still < math.inf
            out.still = min(own.still, _MOST_SECONDS)
            out.untouched = min(own.untouched, _MOST_SECONDS)
            out.touched, out.visible, out.elapsed = own.touched, own.visible, seconds[t] / 5
