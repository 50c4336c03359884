"""The likeliest readings of what a person has done: a hidden Markov model, searched with a beam.

A reading is a history of steps and the step under way. It passes through that step's phases into a
pause, and from there into any next step, as likely as the routine finds it. Each next step may also
be a mistake of the detector's. A reading that takes it for one keeps its history.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from skaction._core import Array, part
from skaction.detection._decoder import N_PHASES
from skaction.detection._routine_history import History, Step
from skaction.detection._routine_model import Routine
from skaction.detection._routine_timing import N_PACE_STEPS

#: The state that follows a step's phases.
PAUSE = N_PHASES
#: A table's rows: each state's weight; and that times the step's start, and times its end.
_WEIGHT, _START, _END = range(3)
#: So many readings are kept; and so many for one step under way, so that none is crowded out.
_N_READINGS, _N_ALIKE = 32, 4
_NEGLIGIBLE = 1e-4
#: The chance that a person does what the routine rules out, and that the detector makes a step up.
_SURPRISE, _FALSE = 0.1, 0.1
#: A step loses by this factor for each missed step that it implies, after the first.
_FURTHER_MISS = 0.1
#: A pause before the routine's end loses this share of its weight with each move.
_RESTLESS = 0.3
#: So many histories' prospects are kept for reuse.
_N_REMEMBERED = 2048


@part("RoutineReading")
class Reading(NamedTuple):
    """One account of the run so far."""

    history: History
    #: The step that is under way or just over. It is a false one unless it ends the history.
    code: int
    #: The latest steps before it.
    before: tuple[Step, ...]
    #: For each step, the support of the broken rules that need it.
    debts: Array


class _Prospect(NamedTuple):
    """What the routine says after a history."""

    #: The probability of each next step, and last of the end.
    chances: Array
    #: Two rows: the weight with which a reading enters each step, and takes it for a false one.
    entries: Array


@part("RoutineBeam")
@dataclass
class Beam:
    """Readings, the likeliest first. It is changed in place, and does not grow."""

    routine: Routine
    #: Which of the routine's steps the detector knows. Only those can be missed.
    detectable: Array
    readings: list[Reading]
    #: (n_readings, 3, n_phases + 1). The weights sum to 1.
    table: Array

    @classmethod
    def start(cls, routine: Routine, detectable: Array) -> "Beam":
        """Begin a run."""
        table = np.zeros((1, 3, PAUSE + 1))
        table[0, _WEIGHT, PAUSE] = 1
        return cls(routine, detectable, [_fresh(len(routine.labels))], table)

    @property
    def weights(self) -> Array:
        """The probability of each reading."""
        return self.table[:, _WEIGHT].sum(axis=1)

    def chances(self) -> Array:
        """Return the probability of each next step, and last of the end."""
        return self.weights @ np.array([each.chances for each in self._prospects(self.readings)])

    def step_chances(self) -> Array:
        """Return the probability that each step is the latest, and was really done."""
        latest = [reading.history.recent[0] for reading in self.readings]
        return np.bincount(latest, self.weights, len(self.detectable) + 1)[:-1]

    def missed_chances(self) -> Array:
        """Return the probability that each step has been missed."""
        debts = np.array([reading.debts for reading in self.readings])
        return self.weights @ (debts > self.routine.rules.order_threshold)

    def likeliest_steps(self, now: int) -> list[Step]:
        """Return the best reading's latest steps. One that is under way reaches ``now``."""
        reading, (weights, starts, _) = self.readings[0], self.table[0]
        if weights[PAUSE] > weights[:PAUSE].sum():
            return list(_completed(reading, self.table[0]))
        start = min(int(starts[:PAUSE].sum() / weights[:PAUSE].sum()), now - 1)
        return [*reading.before, Step(reading.code, start, now)]

    def advance(
        self, frame: int, moves: Array, likelihoods: Array, haste: float, *, seen: bool
    ) -> None:
        """Take the time from ``frame`` on, for which ``phase_moves`` gave ``moves``.

        ``likelihoods`` is that of each state of each step, with a last row for no step yet.
        ``haste`` is the weight of leaving a pause, beside 1 for staying. Only a pause that was
        ``seen`` counts against its reading.
        """
        codes = [reading.code for reading in self.readings]
        moved = self.table @ moves[codes]
        paused = moved[:, _WEIGHT, PAUSE]
        moved[:, _END, PAUSE] += frame * (paused - self.table[:, _WEIGHT, PAUSE])

        # Once a run has ended the next may begin, so a fresh reading is a parent too.
        parents = [*self.readings, _fresh(len(self.detectable))]
        prospects = self._prospects(parents)
        endings = np.array([each.chances[-1] for each in prospects[:-1]])
        leaving = haste * np.append(paused, paused @ endings)
        entries = np.array([each.entries for each in prospects])
        entries *= leaving[:, None, None] * likelihoods[:-1, 0]
        table = moved * likelihoods[codes, None]
        table[:, :, PAUSE] *= (1 - seen * _RESTLESS * (1 - endings))[:, None]
        least = _NEGLIGIBLE * (table[:, _WEIGHT].sum() + entries.sum())

        keys, entered, origins = _route(parents, table[:, _WEIGHT].sum(axis=1), entries, least)
        table = np.concatenate([table, np.zeros((len(keys) - len(table), *table.shape[1:]))])
        table[:, _WEIGHT, 0] += entered
        table[:, _START, 0] += entered * frame
        kept = _choose(table[:, _WEIGHT].sum(axis=1), [code for _, code in keys], least)

        def reading_at(row: int) -> Reading:
            if row not in origins:
                return parents[row]
            (history, code), parent = keys[row], origins[row]
            debts = parents[parent].debts
            if history != parents[parent].history:
                debts = debts + self._broken(parents[parent].history, code)
                debts[code] = 0
            before = _completed(parents[parent], moved[parent]) if parent < len(moved) else ()
            return Reading(history, code, before, debts)

        self.readings = [reading_at(row) for row in kept]
        self.table = table[kept] / table[kept, _WEIGHT].sum()

    @cached_property
    def _remembered(self) -> dict[History, _Prospect]:
        return {}

    def _prospects(self, readings: Sequence[Reading]) -> list[_Prospect]:
        known = self._remembered
        if len(known) > _N_REMEMBERED:
            known.clear()
        if new := list({each.history: None for each in readings if each.history not in known}):
            known.update(zip(new, map(self._prospect, new, self.routine.order.probabilities(new))))
        return [known[each.history] for each in readings]

    def _prospect(self, history: History, chances: Array) -> _Prospect:
        broken = self._broken(history, slice(None))
        n_missed = (broken > self.routine.rules.order_threshold).sum(axis=1)
        real = chances[:-1] + _SURPRISE / len(broken)
        real *= _FURTHER_MISS ** np.maximum(n_missed - 1, 0)
        return _Prospect(chances, np.array([real, np.full_like(real, _FALSE / len(real))]))

    def _broken(self, history: History, steps: int | slice) -> Array:
        return self.routine.rules.broken_by(steps, np.array(history.places[:-1])) * self.detectable


def phase_moves(usual_lengths: Array, n_frames: float) -> Array:
    """Return each step's chances of going from state to state in so many frames; no step's last.

    Phases pass at random, at the rate that gives the step its usual length.
    """
    rates = N_PHASES * n_frames / np.append(usual_lengths, 1.0)
    ahead = np.arange(PAUSE + 1) - np.arange(PAUSE + 1)[:, None]
    reached = np.where(ahead > 0, pdtrc(np.maximum(ahead - 1, 0), rates[:, None, None]), 1.0)
    return -np.diff(reached, axis=2, append=0)


def _fresh(n_steps: int) -> Reading:
    return Reading(History.empty(n_steps), n_steps, (), np.zeros(n_steps))


def _completed(reading: Reading, table: Array) -> tuple[Step, ...]:
    """Return a reading's latest steps, if the last one is over."""
    if reading.code == len(reading.debts):
        return ()
    weight, start, end = table[:, PAUSE].tolist()
    start, end = round(start / weight), round(end / weight)
    return (*reading.before[1 - N_PACE_STEPS :], Step(reading.code, start, max(end, start + 1)))


def _route(
    parents: Sequence[Reading], weights: Array, entries: Array, least: float
) -> tuple[list[tuple[History, int]], Array, dict[int, int]]:
    """Lead the largest ``entries`` to the readings of these ``weights``, or to new ones.

    Returns each one's history and step, and the weight that enters it; and by row, the parent of
    those that owe most of their weight to one entry.
    """
    rows = {(each.history, each.code): row for row, each in enumerate(parents[: len(weights)])}
    largest = np.argsort(-entries, axis=None, kind="stable")[: 2 * _N_READINGS]
    largest = largest[entries.flat[largest] > least]
    cells = np.transpose(np.unravel_index(largest, entries.shape)).tolist()
    entered, origins = np.zeros(len(rows) + len(cells)), dict[int, int]()
    for (parent, is_false, code), weight in zip(cells, entries.flat[largest].tolist()):
        history = parents[parent].history
        row = rows.setdefault((history if is_false else history.then(code), code), len(rows))
        entered[row] += weight
        if row >= len(weights) or weight > weights[row]:
            origins.setdefault(row, parent)
    return list(rows), entered[: len(rows)], origins


def _choose(weights: Array, codes: Sequence[int], least: float) -> list[int]:
    """Return the rows to keep, the likeliest first."""
    kept, n_alike = [], Counter[int]()
    for row in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > least)].tolist():
        n_alike[codes[row]] += 1
        if n_alike[codes[row]] <= _N_ALIKE:
            kept.append(row)
    return kept[:_N_READINGS]
