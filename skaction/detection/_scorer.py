"""Telling, from a point and the points around it, which phase of which action a step is in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skaction._core import Array, bare, part
from skaction.detection._decoder import BACKGROUND, N_PHASES
from skaction.detection._perceptron import Perceptron

#: The steps over which each of a cascade of averages forgets, and the directions that they take.
_TIMES, _N_AVERAGED, _N_ENERGIES = (2.0, 4.0, 10.0, 30.0), 40, 40
#: Energies count by their logarithm from about this size, so that faint movement shows too.
_FAINT, _LOG_SCALE = 0.08, 0.7
#: A whole recording is scored in blocks of steps, with margins in which the averages settle.
_BLOCK, _MARGIN = 8192, 256


@part("Context")
@dataclass(frozen=True)
class Context:
    """Follows each point by statistics of its past, over several time scales.

    For each of a cascade of exponential averages, they are its gap to the faster one, and the mean
    distance of the points from the fastest.
    """

    #: Evens out the spreads of the directions.
    scale: Array
    rates: Array
    n_averaged: int
    n_energies: int
    #: Whether the same statistics of the future follow, which takes the whole recording.
    two_sided: bool
    #: An energy counts as ``log(1 + energy / faint)``; or with 0, as it is.
    faint: float

    @classmethod
    def learn(cls, spreads: Array, *, two_sided: bool) -> Self:
        """Return the context for points with such spreads."""
        scale = (1 / np.sqrt((spreads + 0.02) * spreads.mean())).astype(np.float32)
        widths = min(_N_AVERAGED, len(spreads)), min(_N_ENERGIES, len(spreads))
        return cls(scale, 1 / np.array(_TIMES, np.float32), *widths, two_sided, _FAINT)

    def step(self, past: Array | None, points: Array, picks: Array) -> tuple[Array, Array]:
        """Return the next state, and the rows of the points at the ascending ``picks``."""
        points = np.ascontiguousarray(points * self.scale, np.float32)
        if past is None:
            past = np.zeros((2, len(self.rates), self.n_averaged), np.float32)
            past[0] = points[0, : self.n_averaged]
        past, width = past.copy(), len(self.rates) * (self.n_averaged + self.n_energies)
        rows = np.empty((len(picks), points.shape[1] + width), np.float32)
        _average(points, picks, self.rates, self.n_energies, past[0], past[1], rows)
        if self.faint:
            by_level = rows[:, points.shape[1] :].reshape(len(rows), len(self.rates), -1)
            energies = by_level[:, :, self.n_averaged :]
            energies[:] = _LOG_SCALE * np.log1p(energies / self.faint) - 1
        return past, rows

    def describe(self, points: Array, picks: Array) -> Array:
        """Return the rows at the ascending ``picks`` of a whole recording."""
        rows = self.step(None, points, picks)[1]
        if not self.two_sided:
            return rows
        backwards = self.step(None, points[::-1], len(points) - 1 - picks[::-1])[1]
        return np.hstack([rows, backwards[::-1, points.shape[1] :]])


@part("PhaseScorer")
@dataclass(frozen=True)
class PhaseScorer:
    """Gives each step's probability of each state: the background, and each class's phases."""

    context: Context
    perceptron: Perceptron
    #: A step's state is told so many steps later.
    look_ahead: int

    def step(self, past: Array | None, points: Array) -> tuple[Array, Array]:
        """Return the next state, and the probabilities of the steps ``look_ahead`` earlier."""
        past, rows = self.context.step(past, points, np.arange(len(points)))
        return past, self.perceptron(rows)

    def score(self, points: Array) -> Array:
        """Return the probabilities of each step of a whole recording."""
        points = np.concatenate([points, points[-1:].repeat(self.look_ahead, axis=0)])
        blocks = []
        for start in range(self.look_ahead, len(points), _BLOCK):
            first, stop = max(start - _MARGIN, 0), min(start + _BLOCK, len(points))
            picks = np.arange(start, stop) - first
            rows = self.context.describe(points[first : stop + _MARGIN], picks)
            blocks.append(self.perceptron(rows))
        return np.concatenate(blocks)


def by_class(probabilities: Array) -> Array:
    """Return each class's probability, from its phases'."""
    phases = probabilities[:, BACKGROUND + 1 :]
    return phases.reshape(len(phases), phases.shape[1] // N_PHASES, N_PHASES).sum(axis=2)


@bare
def _average(
    points: Array,
    picks: Array,
    rates: Array,
    n_energies: int,
    means: Array,
    energies: Array,
    rows: Array,
) -> None:
    """Update ``means`` and ``energies`` in place, and write the rows of the ``picks``."""
    width, n_averaged, row = points.shape[1], means.shape[1], 0
    for t in range(len(points)):
        for level in range(len(rates)):
            for k in range(n_averaged):
                faster = means[level - 1, k] if level else points[t, k]
                means[level, k] += rates[level] * (faster - means[level, k])
            for k in range(n_energies):
                distance = abs(points[t, k] - means[0, k])
                energies[level, k] += rates[level] * (distance - energies[level, k])
        while row < len(picks) and picks[row] == t:
            for k in range(width):
                rows[row, k] = points[t, k]
            for level in range(len(rates)):
                at = width + level * (n_averaged + n_energies)
                for k in range(n_averaged):  # the gap as it was before the update
                    faster = means[level - 1, k] if level else points[t, k]
                    rows[row, at + k] = (faster - means[level, k]) / (1 - rates[level])
                for k in range(n_energies):
                    rows[row, at + n_averaged + k] = 2 * energies[level, k]
            row += 1
