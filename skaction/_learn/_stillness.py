"""How much a recording has moved, and when its action began."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from skaction._core import Array, bare, count_frames, part
from skaction._learn._robust import known_mean, tame
from skaction._learn._sampling import sample_frames

#: Movement is measured over this share of a usual recording, so that slow drift does not count.
_WINDOW_SHARE = 0.25
#: Below this share of what the stillest class usually moves, a recording has not moved yet.
_STILL_SHARE = 0.15
#: The shares of training recordings that have moved after ``lead`` and ``patience`` frames.
_LEAD_SHARE, _PATIENCE_SHARE = 0.75, 0.95
_SAMPLE = 512


@part("MovementMeter")
@dataclass(frozen=True, eq=False)
class MovementMeter:
    """Measures the furthest that frames have gone within any ``window`` so far, jitter aside."""

    window: int
    #: What each column's squared distance is multiplied by.
    weights: Array

    @classmethod
    def learn(cls, recordings: Sequence[Array], *, standardise: bool) -> Self:
        """With ``standardise``, each column counts in units of its spread."""
        window = max(round(_WINDOW_SHARE * np.median(count_frames(recordings))), 2)
        weights = np.ones(recordings[0][0].size)
        if standardise:
            frames = tame(sample_frames([x.reshape(len(x), -1) for x in recordings], _SAMPLE))
            variances = known_mean((frames - known_mean(frames)) ** 2)
            varies = variances > 1e-18 * known_mean(frames**2)
            weights = np.divide(weights, variances, out=0 * weights, where=varies)
        return cls(window, weights / len(weights))

    def __call__(self, frames: Array) -> Array:
        """Return the movement up to each frame. Lost values do not move."""
        rows = np.require(frames.reshape(len(frames), -1), np.float64, ["C", "W"])
        squares = np.zeros(len(rows))
        _squared_distances(rows, self.weights, self.window, squares)
        return np.sqrt(np.maximum.accumulate(squares))


@bare
def _squared_distances(rows: Array, weights: Array, window: int, out: Array) -> None:
    """Multiply two displacements that share no frame: movement adds up, and jitter cancels.

    Strong jitter does not cancel fully, so its variance is taken off: a sixth of a bend's square.
    """
    for t in range(2, len(rows)):
        first, total = max(t - window, 0), 0.0
        for k in range(rows.shape[1]):
            product = (rows[t, k] - rows[first + 1, k]) * (rows[t - 1, k] - rows[first, k])
            bend = rows[t, k] - 2 * rows[t - 1, k] + rows[t - 2, k]
            product -= bend * bend / 6
            total += weights[k] * product if product == product else 0.0
        out[t] = total


@part("Stillness")
@dataclass(frozen=True)
class Stillness:
    """What counts as no movement, and how much of it training recordings start with.

    By default nothing does.
    """

    threshold: float = 0.0
    #: Most training recordings have moved after ``lead`` frames, and nearly all after ``patience``.
    lead: int = 1
    patience: int = 1

    @classmethod
    def learn(
        cls, movements: Sequence[Array], codes: Array, lengths: Sequence[Array] | None = None
    ) -> Self:
        """Learn from each recording's movement after each of its frames, or of its ``lengths``."""
        totals = np.array([movement[-1] for movement in movements])
        by_class = [np.median(totals[codes == code]) for code in np.unique(codes)]
        threshold = _STILL_SHARE * float(min(by_class))
        onsets = []
        for index in np.flatnonzero(totals >= threshold):
            first = movements[index].searchsorted(threshold)
            onsets.append(first + 1 if lengths is None else lengths[index][first])
        lead, patience = np.quantile(onsets, [_LEAD_SHARE, _PATIENCE_SHARE], method="higher")
        return cls(threshold, int(lead), int(patience))

    def has_moved(self, movement: Array | float) -> Array:
        """Tell whether so much movement shows that an action has begun."""
        return np.asarray(movement) >= self.threshold

    def elapsed(self, movement: Array) -> Array:
        """Return, after each frame, how many count: the stillness before ``lead`` is left out."""
        n_frames = np.arange(1, len(movement) + 1)
        onset = movement.searchsorted(self.threshold) + 1
        return n_frames - np.maximum(np.minimum(n_frames, onset) - self.lead, 0)

    def trust(self, movement: Array, n_frames: Array) -> Array:
        """Return 1, or less where a recording has stayed still for longer than training ones do."""
        overdue = ~self.has_moved(movement) & (n_frames > self.patience)
        share = np.divide(movement, self.threshold, out=np.ones(overdue.shape), where=overdue)
        return share**2
