"""Finding the nearest references without computing every cost in full.

A first pass, on 16-bit frames and float32 states, is about three times as fast, and abandons packs
that cannot win. What it leaves within its error bound of the best is then computed in float64, so
the answer is the exhaustive one, ties included.
"""

import math
from collections.abc import Sequence

import numpy as np

from skaction._core import Array
from skaction._engine._frame_cost import FrameCost
from skaction._engine._packs import pack
from skaction._engine._quantise import (
    MAX_FEATURES,
    REFERENCE_NORM,
    greatest_norm,
    quantise,
    unused_frame,
)
from skaction._engine._recurrence import ASYMMETRIC, OVER_BOTH, OVER_QUERY, Rule
from skaction._engine._sweep import Pruning, Queries, Results, sweep

NO_PRUNING = Pruning(
    np.empty((0, 0), np.intp), np.empty((0, 0, 0)), np.empty((0, 0)), np.empty((0, 0))
)
# Rates within this factor of 1 neither overflow nor vanish in float32.
_RATE_RANGE = 1e12
# Bounds the error of a soft step, over gamma, in units of the precision: the states keep six bits
# fewer than a float does, and the float32 polynomial is of low degree.
_SOFT_STEP_ERROR = 256
# For squares, |(d ± e)² - d²| <= share · d² + (1 + 1 / share) · e², whatever the share.
_SQUARE_SHARE = 0.003
# Survivors are confirmed one by one, which pays only while they are at most this share of all.
MOST_SURVIVORS = 0.25


def can_screen(rule: Rule, frame_cost: FrameCost, n_features: int) -> bool:
    """Tell whether a small error in the frames gives only a small error in the cost.

    It does not where the divisor jumps with the matched span, or a channel's cost with its class.
    """
    jumps = (rule.open_end and rule.divisor == OVER_BOTH) or frame_cost.channels
    return not jumps and n_features <= MAX_FEATURES


def start_pruning(
    cuts: Array,
    rule: Rule,
    n_neighbors: int,
    longest: int,
    dtype: type = np.float64,
    frame_error: tuple[float, Array | float] = (0.0, 0.0),
) -> Pruning:
    """Return a pruning whose tolerance covers the error of two costs that are compared.

    States have ``dtype``. ``frame_error`` bounds a frame cost's relative and absolute error.
    """
    precision = 2 * float(np.finfo(dtype).eps)
    n_steps = cuts if rule.moves == ASYMMETRIC else cuts + longest
    relative = precision * (n_steps + 8) + frame_error[0]
    gamma = 1 / (rule.rate * math.log(2)) if rule.rate else 0.0
    # A soft cost is below its paths' frame costs by up to gamma · log(3) a step.
    per_step = frame_error[1] + gamma * (precision * _SOFT_STEP_ERROR + 2 * relative)
    # A path has at most this many steps for each unit of its divisor.
    absolute = per_step * (n_steps / cuts if rule.divisor == OVER_QUERY else 1.0)
    nearest = np.full((*cuts.shape, n_neighbors), np.inf)
    return Pruning(NO_PRUNING.wanted, nearest, 2.2 * relative, 2.2 * absolute)


def beyond(costs: Array, pruning: Pruning) -> Array:
    """Return what a rough cost must exceed to be surely above these, (n_queries, n_cuts, n)."""
    return costs + pruning.relative[..., None] * np.abs(costs) + pruning.absolute[..., None]


class Screen:
    """The references in 16 bits, centred and scaled so that units and offsets do not matter."""

    def __init__(self, recordings: Sequence[Array], frame_cost: FrameCost) -> None:
        self._frame_cost = frame_cost
        middles = np.array([frames[len(frames) // 2] for frames in recordings])
        self._centre = np.median(frame_cost.prepare(middles), axis=0)
        radius = max(greatest_norm(self._prepare(frames), self._centre) for frames in recordings)
        self._scale = REFERENCE_NORM / max(radius, 1e-100)
        self._error = 0.0
        unused = unused_frame(len(self._centre))[:, None]
        self._packs = pack(recordings, self._quantise_reference, dtype=np.int32, unused=unused)

    def estimate(
        self, queries: Queries, rule: Rule, n_neighbors: int, results: Results, stop: Array
    ) -> Pruning | None:
        """Fill in rough results, and return a pruning with their tolerance; None beyond float32.

        With ``n_neighbors`` above 0, a cost may stay inf where it is surely above so many others.
        """
        fusion = self._frame_cost.fusion
        unit = self._scale ** (1 if fusion.root else 2)
        rule = rule._replace(rate=rule.rate / unit)
        if rule.rate and not 1 / _RATE_RANGE < rule.rate < _RATE_RANGE:
            return None
        rounded, errors = quantise(queries.frames, self._centre, self._scale, False)
        # The worst frame up to each cut, so that later frames change nothing.
        error = self._error + np.array(
            [
                np.maximum.accumulate(errors[first : first + cuts[-1]])[cuts - 1]
                for first, cuts in zip(queries.offsets, queries.cuts)
            ]
        )
        bound = (0.0, error) if fusion.root else (_SQUARE_SHARE, (1 + 1 / _SQUARE_SHARE) * error**2)
        longest = self._packs.lengths[0, 0]
        pruning = start_pruning(queries.cuts, rule, n_neighbors, longest, np.float32, bound)
        which, asked = np.arange(len(self._packs.members)), pruning if n_neighbors else NO_PRUNING
        queries = queries._replace(frames=rounded)
        sweep(queries, self._packs, which, rule, fusion, asked, results, stop)
        results.cost[:] /= unit
        return pruning._replace(absolute=pruning.absolute / unit)

    def _prepare(self, frames: Array) -> Array:
        return np.require(self._frame_cost.prepare(frames), requirements=["C", "W"])

    def _quantise_reference(self, frames: Array) -> Array:
        rounded, errors = quantise(self._prepare(frames), self._centre, self._scale, True)
        self._error = max(self._error, errors.max())
        return rounded
