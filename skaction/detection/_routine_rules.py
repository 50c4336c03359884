"""Which steps were missed, by rules that the training runs kept.

A rule says that a step comes before another's first time, between two of its times, or somewhere in
every run that has it. Its support is the number of runs that bear it out. Where the order is free,
some rules hold by chance. So the support of the rules that a run breaks is summed for each step,
and counts only above what held-out runs reached.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from skaction._core import Array, part
from skaction.detection._routine_history import NEVER

#: A rule needs so many runs.
_LEAST_SUPPORT = 5
#: The share of held-out runs that may reach more than a threshold.
_FALSE_ALARMS = 0.02
_MOST_HELD_OUT = 200


class _Tally(NamedTuple):
    """A table for each kind of rule, by the step that gives the cue and the step that is needed."""

    before_first: Array
    between: Array
    anywhere: Array


def _observe(codes: Sequence[int]) -> tuple[Array, _Tally, _Tally]:
    """Return a run's distinct steps, and among those, the rules that it tests and that it keeps."""
    steps, local = np.unique(codes, return_inverse=True)
    before_first, between = np.ones((2, len(steps), len(steps)), bool)
    places = np.full(len(steps), -1)
    for place, step in enumerate(local):
        table = before_first if places[step] < 0 else between
        table[step] &= places > places[step]
        places[step] = place
    everywhere, repeated = np.ones_like(between), np.bincount(local)[:, None] > 1
    tested = _Tally(everywhere, repeated, everywhere)
    return steps, tested, _Tally(before_first, between & repeated, everywhere)


def _count(runs: Iterable[Sequence[int]], n_steps: int) -> tuple[Array, Array]:
    """Return how many runs test each kind's cues, and how many keep each of its rules."""
    tested = np.zeros((len(_Tally._fields), n_steps, 1), np.int64)
    kept = np.zeros((len(tested), n_steps, n_steps), np.int64)
    for run in runs:
        steps, own_tested, own_kept = _observe(run)
        tested[:, steps] += np.array([table[:, :1] for table in own_tested])
        kept[:, steps[:, None], steps] += np.array(own_kept)
    return tested, kept


@part("StepRules")
@dataclass(frozen=True)
class StepRules:
    """The support of each rule, or 0 for none. A row is a cue, and a column the step needed."""

    before_first: Array
    between: Array
    anywhere: Array
    #: Whether all runs have the step.
    required: Array
    #: The summed support above which a step is missed, by the order and by ``anywhere``.
    order_threshold: float = 0.0
    company_threshold: float = 0.0

    @classmethod
    def fit(cls, runs: Sequence[Sequence[int]], n_steps: int, tolerance: float) -> "StepRules":
        """Learn from runs in random order. A rule survives a share ``tolerance`` of exceptions."""
        tested, kept = _count(runs, n_steps)

        def rules(tested: Array, kept: Array, n_runs: int, least: int) -> StepRules:
            support = np.where((kept >= (1 - tolerance) * tested) & (kept >= least), kept, 0)
            n_with = _Tally(*kept).anywhere.diagonal()
            required = n_with >= max((1 - tolerance) * n_runs, least)
            before_first, between, anywhere = support.astype(float)
            return cls(before_first, between, anywhere, required)

        by_order, by_company = [], []
        for run in runs[:_MOST_HELD_OUT]:
            own_tested, own_kept = _count([run], n_steps)
            others = rules(tested - own_tested, kept - own_kept, len(runs) - 1, _LEAST_SUPPORT - 1)
            late, alone = others._false_alarms(run)
            by_order.append(late)
            by_company.append(alone)
        # The held-out rules had one run less.
        growth = len(runs) / max(len(runs) - 1, 1)
        peaks = np.quantile([by_order, by_company], 1 - _FALSE_ALARMS, axis=1, method="higher")
        order, company = (growth * peaks * (1 + 1e-9)).tolist()
        found = rules(tested, kept, len(runs), _LEAST_SUPPORT)
        return replace(found, order_threshold=order, company_threshold=company)

    def broken_by(self, steps: int | slice, places: Array) -> Array:
        """Return the support of the rules that a step would break, for each step that they need.

        ``places`` has the place in the run at which each step was last done, or ``NEVER``.
        """
        own = places[steps, None]
        support = np.where(own == NEVER, self.before_first[steps], self.between[steps])
        return support * ((places < own) | (places == NEVER))

    def missed(self, codes: Iterable[int], finished: bool) -> Array:
        """Mark the steps that should have come by now."""
        debts, _, done = self._follow(codes)
        missed = debts > self.order_threshold
        if finished:
            missed |= ~done & (self.required | (done @ self.anywhere > self.company_threshold))
        return missed

    def _follow(self, codes: Iterable[int]) -> tuple[Array, float, Array]:
        """Return the broken support that is left for each step, the most that a step made good by
        coming late, and which steps are done."""
        debts, places = np.zeros(len(self.required)), np.full(len(self.required), NEVER)
        most_late = 0.0
        for place, code in enumerate(codes):
            debts += self.broken_by(code, places)
            most_late = max(most_late, debts[code])
            debts[code], places[code] = 0, place
        return debts, most_late, places != NEVER

    def _false_alarms(self, run: Sequence[int]) -> tuple[float, float]:
        """Return the most that a training run reaches against each threshold.

        A step that never comes, though the order needs it, may really have been forgotten. It is
        not counted, or one such run would silence every alarm.
        """
        debts, most_late, done = self._follow(run)
        unexplained = ~done & ~self.required & (debts == 0)
        return most_late, float((done @ self.anywhere * unexplained).max())
