"""What differs between a repetition and the references, in the units of its angles or signals.

A deviation is a difference divided by its tolerance. A tolerance joins the references' standard
deviation with the least difference that matters, which is all there is to go by with one reference.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from skaction._core import Array, part
from skaction.movement._curves import N_STEPS
from skaction.movement._references import Match, References, mean_and_spread


class _Tolerance(NamedTuple):
    least_range: float
    least_position: float
    #: The weight of the references' standard deviation in the tolerance of a position.
    habit: float


#: In degrees. People hold their limbs as they like, but not their trunk; and a long line is tracked
#: better than a short one such as the foot.
_LIMB = _Tolerance(8.0, 15.0, 2.5)
_BY_NAME = {"lean": _Tolerance(5.0, 2.5, 0.5), "ankle": _Tolerance(24.0, 30.0, 2.5)}
#: In standard deviations of the signal.
_SIGNAL = _Tolerance(0.25, 0.3, 2.0)
#: The tolerance of a range grows by this share of it, and takes this share of its spread. Moving
#: farther than the references is a lesser fault than stopping short.
_RANGE_SHARE, _RANGE_SPREAD, _EXCESS = 0.07, 0.35, 0.5
#: The same for the logarithm of the duration: its least tolerance, and the share of its spread.
_LEAST_DURATION, _DURATION_SPREAD = 0.13, 0.7
#: A position must be held for about this many steps: a briefer difference is a matter of timing.
_HELD = N_STEPS // 2 + 1
#: Unusual is this far beyond the largest deviation of most references, and farther if they are few.
_MOST, _MARGIN, _FEW = 0.9, 1.1, 0.9


class Deviation(NamedTuple):
    """A row of ``MovementComparator.compare``."""

    part: str | int
    measure: str
    value: float
    reference: float
    frame: int
    unusual: bool
    deviation: float


@part("MovementNorms")
@dataclass(frozen=True)
class Norms:
    """The references' means, each with its tolerance. A part that they never show is NaN."""

    #: (n_parts,)
    ranges: Array
    range_tolerance: Array
    #: (N_STEPS, n_parts)
    positions: Array
    position_tolerance: Array
    log_frames: float
    duration_tolerance: float
    #: A deviation beyond this is unusual.
    limit: float = 1.0

    @classmethod
    def fit(cls, references: References, angles: Sequence[str] | None) -> Self:
        """Learn them for the angles of these names, or else for signals."""
        if angles is None:
            least_range, least_position = np.multiply.outer(_SIGNAL[:2], 1 / references.scale[:, 0])
            habit = np.array(_SIGNAL.habit)
        else:
            rows = [_BY_NAME.get(name.rpartition("_")[2], _LIMB) for name in angles]
            least_range, least_position, habit = np.reshape(rows, (-1, len(_LIMB))).T
        ranges, range_spread = mean_and_spread(references.ranges)
        positions, spread = mean_and_spread(references.values)
        log_frames, duration_spread = mean_and_spread(np.log(references.n_frames))
        norms = cls(
            ranges,
            np.hypot(_RANGE_SPREAD * range_spread, least_range + _RANGE_SHARE * ranges),
            positions,
            np.hypot(habit * np.sqrt(_held(spread**2)), least_position),
            float(log_frames),
            float(np.hypot(_DURATION_SPREAD * duration_spread, _LEAST_DURATION)),
        )
        largest = [
            np.nanmax(np.concatenate(norms._deviations(*each), axis=None))
            for each in zip(references.values, references.ranges, references.n_frames)
        ]
        limit = np.quantile(largest, _MOST) + _MARGIN + _FEW / len(largest)
        return replace(norms, limit=float(limit))

    def compare(self, match: Match, parts: Sequence[str | int], fps: float) -> list[Deviation]:
        """Return the duration, and the range and position of each part that both sides show."""
        n_frames, ranges = match.curves.n_frames, np.ptp(match.curves.values, axis=0)
        values = match.warped(match.curves.values)
        frames = match.warped(np.linspace(0, n_frames - 1, N_STEPS)).round().astype(int)
        of_range, of_position, of_duration = self._deviations(values, ranges, n_frames)
        # A range shows where the one who moves more is farthest from the start.
        larger = np.where(ranges > self.ranges, values, self.positions)
        farthest = np.abs(larger - larger[0]).argmax(axis=0)

        seconds, usual_seconds = n_frames / fps, np.exp(self.log_frames) / fps
        rows: list[tuple[str | int, str, float, float, int, float]]
        rows = [("duration", "seconds", seconds, usual_seconds, n_frames - 1, of_duration)]
        for k in np.flatnonzero(np.isfinite(of_range)):
            step = _worst_step(of_position[:, k], values[:, k] - self.positions[:, k])
            position = values[step, k], self.positions[step, k], frames[step]
            rows += [
                (parts[k], "range", ranges[k], self.ranges[k], frames[farthest[k]], of_range[k]),
                (parts[k], "position", *position, of_position[:, k].max()),
            ]
        table = [Deviation(*row[:-1], row[-1] > self.limit, row[-1] / self.limit) for row in rows]
        return sorted(table, key=lambda row: -row.deviation)

    def _deviations(
        self, values: Array, ranges: Array, n_frames: int
    ) -> tuple[Array, Array, float]:
        """Return those of the ranges, of the positions at each step, and of the duration."""
        excess = (ranges - self.ranges) / self.range_tolerance
        # A shallow squat is also in the wrong position at its bottom. That is one fault, so a
        # position is judged by what remains when the references are brought to this range.
        slack = self.range_tolerance / 10
        gain = (ranges + slack) / (self.ranges + slack)
        rescaled = self.positions[0] + gain * (self.positions - self.positions[0])
        off = np.minimum(np.abs(_held(values - self.positions)), np.abs(_held(values - rescaled)))
        return (
            np.maximum(_EXCESS * excess, -excess),
            off / self.position_tolerance,
            abs(np.log(n_frames) - self.log_frames) / self.duration_tolerance,
        )


def _worst_step(deviations: Array, differences: Array) -> int:
    """Return the step of the largest difference within the stretch that deviates most."""
    near = np.abs(np.arange(N_STEPS) - deviations.argmax()) <= _HELD // 2
    return int((np.abs(differences) * near).argmax())


def _held(steps: Array) -> Array:
    return uniform_filter1d(steps, _HELD, axis=0, mode="nearest")
