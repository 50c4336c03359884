"""Follows a routine through a detector's segments, some of which are wrong.

It keeps a few readings of what really happened. In one, a segment is the step that the detector
says, or another that it found likely; in others it is false, or the rest of the step before, or
comes after a step that went unseen. The routine and the detector's doubt weigh the readings, and
the forecast is their mean.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, Segment, part
from skaction.detection._routine_alarms import Alarms, Sighted
from skaction.detection._routine_history import History, Step
from skaction.detection._routine_model import NextStep, Outlook, Routine
from skaction.detection._routine_timing import N_PACE_STEPS

_N_READINGS, _N_UNSEEN = 8, 3
#: A reading with less than this share of the best one's weight is dropped.
_NEGLIGIBLE = 1e-3
#: The chances that the detector misses a step, and that it splits one in two.
_MISS, _SPLIT = 0.1, 0.3
#: The chance that a segment is false is at least this, however sure the detector is.
_FALSE = 0.05
#: The weight of the detector's own label, beside its mean probabilities over the segment.
_LABEL_WEIGHT = 0.5
#: People do what no training run did, and detectors give a step that they rule out.
_SURPRISE, _CONFUSION = 0.05, 0.02
_POWER = 1.0
_DOUBT = 1.0
#: So many of the latest looks are kept, to judge segments by; and so many forecasts, to reuse.
_N_LOOKS, _N_REMEMBERED = 128, 512


@part("RoutineReading")
class _Reading(NamedTuple):
    """One account of the steps so far."""

    weight: float
    history: History
    #: The latest steps that were seen.
    steps: tuple[Step, ...]


@part("RoutineFollower")
@dataclass
class Follower:
    """A routine's state in one stream. It is changed in place, and does not grow."""

    routine: Routine
    #: For each of the detector's classes, the routine's number for it.
    codes: Array
    #: After the final segments.
    readings: list[_Reading]
    alarms: Alarms
    #: Rings by look: its frame, and the detector's probability of each step.
    frames: Array
    shares: Array
    #: What the latest look found, and when.
    outlook: Outlook
    missed: list[Hashable] = field(default_factory=list)
    looked_at: int = 0
    n_looks: int = 0

    @classmethod
    def start(cls, routine: Routine, classes: Sequence[Hashable]) -> Self:
        """Begin a run, for a detector of these classes."""
        n_steps = len(routine.labels)
        codes = np.array([routine.codes.get(label, n_steps) for label in classes])
        empty = History.empty(n_steps)
        return cls(
            routine,
            codes,
            [_Reading(1.0, empty, ())],
            Alarms.start(np.isin(np.arange(n_steps), codes)),
            np.full(_N_LOOKS, -1),
            np.zeros((_N_LOOKS, n_steps)),
            routine.outlook(routine.order.probabilities([empty])[0], (), 0),
        )

    def look(
        self,
        now: int,
        finished: Sequence[Segment],
        not_final: Sequence[Segment],
        probabilities: Array | None,
    ) -> None:
        """Take the segments that became final since the last look, and those that may change.

        ``probabilities`` are the detector's now, or ``None`` if nobody is in view.
        """
        routine, n_steps = self.routine, len(self.routine.labels)
        shares = None
        if probabilities is not None:
            shares = np.bincount(self.codes, probabilities[:-1], n_steps + 1)[:-1]
            slot, self.n_looks = self.n_looks % _N_LOOKS, self.n_looks + 1
            self.frames[slot], self.shares[slot] = now, shares
        final, provisional = self._as_sighted(finished), self._as_sighted(not_final)
        n_frames = now - self.looked_at
        self.alarms = self.alarms.watch(routine, now, n_frames, shares, final + provisional)
        for sighted in final:
            self.readings = self._read(self.readings, sighted)
            self.alarms = self.alarms.after(routine, sighted)
        readings, alarms = self.readings, self.alarms
        for sighted in provisional:
            readings, alarms = self._read(readings, sighted), alarms.after(routine, sighted)
        weights = np.array([reading.weight for reading in readings])
        chances = (weights[:, None] * self._chances(readings)).sum(axis=0)
        self.outlook = routine.outlook(chances, readings[0].steps, now)
        self.missed = [routine.labels[code] for code in np.flatnonzero(alarms.missed(routine))]
        self.looked_at = now

    def next_steps(self, now: int) -> list[NextStep]:
        """Return the latest look's forecast, counted down to the present frame."""
        return self.outlook.next_steps(now - self.looked_at)

    def _as_sighted(self, segments: Sequence[Segment]) -> list[Sighted]:
        """Leave out the actions that are no step of the routine."""
        codes = self.routine.codes
        return [
            Sighted(Step(codes[each.label], each.start, each.end), each.confidence)
            for each in segments
            if each.label in codes
        ]

    def _evidence(self, step: Step) -> Array:
        """Return the detector's probability of each label for a segment, if it is a step."""
        during = (self.frames > step.start) & (self.frames <= step.end)
        shares = self.shares[during].sum(axis=0)
        evidence = shares * ((1 - _LABEL_WEIGHT) / max(shares.sum(), 1e-9))
        evidence[step.code] += 1 - evidence.sum()
        return evidence + _CONFUSION / len(evidence)

    def _read(self, readings: list[_Reading], sighted: Sighted) -> list[_Reading]:
        """Return the likeliest readings after one more segment, the best first."""
        (_, start, end), n_steps = sighted.step, len(self.routine.labels)
        evidence = self._evidence(sighted.step)
        weights = np.array([reading.weight for reading in readings])
        unseen = _MISS * weights[:, None] * self._chances(readings)[:, :-1]
        before = readings + [
            _Reading(unseen[row, code], readings[row].history.then(code), readings[row].steps)
            for row, code in _largest(unseen, _N_UNSEEN)
        ]
        weights = np.array([reading.weight for reading in before])
        # Against chance, since the detector's probabilities already hold the steps' frequency.
        expected = (n_steps * self._chances(before)[:, :-1] + _SURPRISE) ** _POWER
        real = weights[:, None] * expected * evidence * sighted.confidence
        after = [
            _Reading(
                real.item(row, code),
                before[row].history.then(code),
                (*before[row].steps[1 - N_PACE_STEPS :], Step(code, start, end)),
            )
            for row, code in _largest(real, _N_READINGS)
        ]
        false = _FALSE + _DOUBT * (1 - sighted.confidence)
        for weight, history, steps in readings:
            after.append(_Reading(weight * false, history, steps))
            if steps:
                last = steps[-1]
                pause = max(start - last.end, 0) / self.routine.usual_lengths[last.code]
                split = (
                    _SPLIT * n_steps * evidence[last.code] * sighted.confidence / (1 + 4 * pause)
                )
                longer = (*steps[:-1], last._replace(end=end))
                after.append(_Reading(float(weight * split), history, longer))
        return _merge(after)

    @cached_property
    def _remembered(self) -> dict[History, Array]:
        return {}

    def _chances(self, readings: Sequence[_Reading]) -> Array:
        """Return the probability of each next step after each reading."""
        known = self._remembered
        if len(known) > _N_REMEMBERED:
            known.clear()
        if new := [each.history for each in readings if each.history not in known]:
            known.update(zip(new, self.routine.order.probabilities(new)))
        return np.array([known[each.history] for each in readings])


def _largest(table: Array, count: int) -> list[tuple[int, int]]:
    """Return the rows and columns of the largest cells, without the negligible ones."""
    cells = table.ravel()
    best = np.argsort(-cells, kind="stable")[:count]
    kept = best[cells[best] >= _NEGLIGIBLE * cells[best[0]]]
    return [divmod(cell, table.shape[1]) for cell in kept.tolist()]


def _merge(readings: list[_Reading]) -> list[_Reading]:
    """Join readings of the same history under the best one's times, and keep the likeliest."""
    weights: dict[History, float] = {}
    steps: dict[History, tuple[Step, ...]] = {}
    for reading in sorted(readings, key=lambda reading: -reading.weight):
        weights[reading.history] = weights.get(reading.history, 0.0) + reading.weight
        steps.setdefault(reading.history, reading.steps)
    best = sorted(weights.items(), key=lambda item: -item[1])[:_N_READINGS]
    kept = [(history, weight) for history, weight in best if weight >= _NEGLIGIBLE * best[0][1]]
    total = sum(weight for _, weight in kept)
    return [_Reading(weight / total, history, steps[history]) for history, weight in kept]
