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
from skaction._engine._packs import Packs, pack
from skaction._engine._recurrence import ASYMMETRIC, OVER_BOTH, OVER_QUERY, Rule
from skaction._engine._sweep import NO_SPANS, Queries, Results, Search, sweep
from skaction._engine._words import (
    MAX_FEATURES,
    REFERENCE_NORM,
    greatest_norm,
    to_words,
    unused_words,
)

EVERYTHING = Search(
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


def start_search(
    cuts: Array,
    rule: Rule,
    n_neighbors: int,
    longest: int,
    dtype: type = np.float64,
    frame_error: tuple[float, Array | float] = (0.0, 0.0),
) -> Search:
    """Return a search whose tolerance covers the error of two costs that are compared.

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
    return Search(EVERYTHING.wanted, nearest, 2.2 * relative, 2.2 * absolute)


class Screen:
    """The references in 16 bits, centred and scaled so that units and offsets do not matter."""

    def __init__(self, recordings: Sequence[Array], frame_cost: FrameCost) -> None:
        self._recordings, self._frame_cost = recordings, frame_cost
        middles = np.array([frames[len(frames) // 2] for frames in recordings])
        self._centre = np.median(frame_cost.prepare(middles), axis=0)
        radius = max(greatest_norm(self._prepare(frames), self._centre) for frames in recordings)
        self._scale = REFERENCE_NORM / max(radius, 1e-100)
        self._error = 0.0
        unused = unused_words(len(self._centre))[:, None]
        self._packs = pack(recordings, self._reference_words, dtype=np.int32, unused=unused)

    def shortlist(
        self, queries: Queries, rule: Rule, n_neighbors: int, stop: Array
    ) -> tuple[Packs, Search] | None:
        """Return the references that may be among the nearest, and for which queries and cuts.

        Returns ``None`` where they are too many, or the options are beyond float32.
        """
        fusion = self._frame_cost.fusion
        rule = rule._replace(rate=rule.rate / self._scale ** (1 if fusion.root else 2))
        if rule.rate and not 1 / _RATE_RANGE < rule.rate < _RATE_RANGE:
            return None
        words, errors = to_words(queries.frames, self._centre, self._scale, False)
        error = np.maximum.reduceat(errors, queries.offsets)[:, None] + self._error
        bound = (0.0, error) if fusion.root else (_SQUARE_SHARE, (1 + 1 / _SQUARE_SHARE) * error**2)
        longest = self._packs.lengths[0, 0]
        search = start_search(queries.cuts, rule, n_neighbors, longest, np.float32, bound)
        costs = np.full((*queries.cuts.shape, len(self._recordings)), np.inf)
        sweep(
            queries._replace(frames=words),
            self._packs,
            np.arange(len(self._packs.members)),
            rule,
            fusion,
            search,
            Results(costs, NO_SPANS, NO_SPANS),
            stop,
        )
        worst = search.nearest[..., -1]
        near = costs <= (worst + search.relative * np.abs(worst) + search.absolute)[..., None]
        wanted = (near * np.arange(1, near.shape[1] + 1)[:, None]).max(axis=1)
        if np.count_nonzero(wanted) > MOST_SURVIVORS * wanted.size:
            return None
        survivors = np.flatnonzero(wanted.any(axis=0))
        packs = pack([self._recordings[j] for j in survivors], self._frame_cost.prepare, wide=False)
        packs.members[:] = survivors[packs.members]
        return packs, EVERYTHING._replace(wanted=wanted.take(packs.members[:, 0], axis=1))

    def _prepare(self, frames: Array) -> Array:
        return np.require(self._frame_cost.prepare(frames), requirements=["C", "W"])

    def _reference_words(self, frames: Array) -> Array:
        words, errors = to_words(self._prepare(frames), self._centre, self._scale, True)
        self._error = max(self._error, errors.max())
        return words
