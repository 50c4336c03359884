"""Finding the nearest references without computing every cost in full.

A float32 pass, twice as fast, abandons packs that cannot win. What it leaves within its rounding
error of the best is then computed in float64, so the answer is the exhaustive one, ties included.
"""

import math
from collections.abc import Sequence

import numpy as np

from skaction._typing import Array
from skaction.alignment._frame_cost import FrameCost
from skaction.alignment._packs import Packs, pack
from skaction.alignment._recurrence import ASYMMETRIC, OVER_BOTH, OVER_QUERY, Rule
from skaction.alignment._sweep import NO_SPANS, Queries, Results, Search, sweep

EVERYTHING = Search(
    np.empty((0, 0), np.bool_), np.empty((0, 0, 0)), np.empty((0, 0)), np.empty((0, 0))
)
# Scaled values and rates within this factor of 1 neither overflow nor vanish in float32.
_RANGE = 1e10
# Bounds the error of a soft step, over gamma, in units of the precision: the states keep six bits
# fewer than a float does, and the float32 polynomial is of low degree.
_SOFT_STEP_ERROR = 256


def can_screen(rule: Rule, frame_cost: FrameCost) -> bool:
    """Tell whether a small error in the frame costs gives only a small error in the cost.

    It does not where the divisor jumps with the matched span, or a channel's cost with its class.
    """
    return not (rule.open_end and rule.divisor == OVER_BOTH) and not frame_cost.channels


def start_search(
    queries: Queries, rule: Rule, n_neighbors: int, longest: int, frame_error: Array | float = 0.0
) -> Search:
    """Return a search whose tolerance covers the rounding of a sweep in the queries' precision.

    Two costs are compared, so each bound counts twice, and twice again for safety.
    """
    n = queries.cuts
    precision = 4 * float(np.finfo(queries.frames.dtype).eps)
    n_steps = n if rule.moves == ASYMMETRIC else n + longest
    relative = precision * (n_steps + queries.frames.shape[1] + 8)
    gamma = 1 / (rule.rate * math.log(2)) if rule.rate else 0.0
    per_step = precision * (frame_error + _SOFT_STEP_ERROR * gamma) + 2 * relative * gamma
    # A path has at most this many steps for each unit of its divisor.
    absolute = per_step * (n_steps / n if rule.divisor == OVER_QUERY else 1.0)
    nearest = np.full((*n.shape, n_neighbors), np.inf)
    return Search(EVERYTHING.wanted, nearest, relative, absolute)


class Screen:
    """The references in float32, centred and scaled so that units and offsets do not matter."""

    def __init__(self, recordings: Sequence[Array], frame_cost: FrameCost, exact: Packs) -> None:
        self._frame_cost = frame_cost
        sample = frame_cost.prepare(np.array([frames[len(frames) // 2] for frames in recordings]))
        self._centre = np.median(sample, axis=0)
        spread = np.abs(sample - self._centre).max()
        self._scale = 2.0 ** -np.frexp(max(spread, 1e-100) if spread else 1.0)[1]
        self._largest = 0.0
        self._packs = pack(recordings, self._prepare, dtype=np.float32)
        self._n_packs = len(exact.members)
        self._pack_of = np.empty(len(recordings), np.intp)
        self._pack_of[exact.members[exact.lengths > 0]] = np.nonzero(exact.lengths)[0]

    def _prepare(self, frames: Array) -> Array:
        scaled = (self._frame_cost.prepare(frames) - self._centre) * self._scale
        self._largest = max(self._largest, scaled.max(), -scaled.min())
        return scaled if self._largest < _RANGE else np.zeros_like(scaled)

    def shortlist(self, queries: Queries, rule: Rule, n_neighbors: int, stop: Array) -> Search:
        """Return a search of the float64 packs that may hold one of the nearest references."""
        fusion = self._frame_cost.fusion
        frames = (queries.frames - self._centre) * self._scale
        rule = rule._replace(rate=rule.rate / self._scale ** (1 if fusion.root else 2))
        # Rounding moves a frame by its norm times the precision. The reference frame's share is
        # covered by the query frame's norm and the distance itself.
        norms = np.maximum.reduceat(np.einsum("ij,ij->i", frames, frames), queries.offsets)
        largest = max(self._largest, norms.max() ** 0.5)
        if largest >= _RANGE or (rule.rate and not 1 / _RANGE < rule.rate < _RANGE):
            return EVERYTHING
        frame_error = 2 * (np.sqrt(norms) if fusion.root else norms)[:, None] + 1 / _RANGE
        queries = queries._replace(frames=frames.astype(np.float32))
        search = start_search(queries, rule, n_neighbors, self._packs.lengths[0, 0], frame_error)
        costs = np.full((*queries.cuts.shape, len(self._pack_of)), np.inf)
        every_pack = np.arange(len(self._packs.members))
        results = Results(costs, NO_SPANS, NO_SPANS)
        sweep(queries, self._packs, every_pack, rule, fusion, search, results, stop)
        worst = search.nearest[..., -1]
        limit = worst + search.relative * np.abs(worst) + search.absolute
        query, reference = np.nonzero((costs <= limit[..., None]).any(axis=1))
        wanted = np.zeros((len(costs), self._n_packs), np.bool_)
        wanted[query, self._pack_of[reference]] = True
        return EVERYTHING._replace(wanted=wanted)
