"""Missed steps among a detector's segments, some of which are wrong.

The routine's rules are applied with doubt on both sides. Only a sure segment is a witness that
breaks a rule, and a mere trace of a step is enough to count it as done.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, part
from skaction.detection._routine_history import NEVER, Step
from skaction.detection._routine_model import Routine

#: A witness has this confidence, and has lasted this share of its step's usual length.
_SURE, _LONG_ENOUGH = 0.7, 0.4
#: A step leaves a trace when its probability, smoothed over this share of its length, reaches this.
_SMOOTHING, _TRACE = 0.25, 0.15
#: One witness is enough if it is so sure, and lacks only one step. A false segment lacks many.
_VERY_SURE = 0.9


class Sighted(NamedTuple):
    """A segment of a step, and the detector's confidence in it."""

    step: Step
    confidence: float


@part("RoutineAlarms")
@dataclass(frozen=True)
class Alarms:
    """What speaks for and against each step's having been missed. Arrays are by step."""

    #: Whether the detector knows the step.
    detectable: Array
    #: Its smoothed probability, and the latest frame at which it may have been under way.
    levels: Array
    traces: Array
    #: The start of its latest witness.
    witnessed: Array
    #: Since its latest trace: the support of the rules that need it, and their witnesses.
    debts: Array
    accusers: Array
    #: The frames for which nobody has been in view.
    n_unseen: int = 0

    @classmethod
    def start(cls, detectable: Array) -> Self:
        """Begin a run."""
        zeros, never = np.zeros(len(detectable)), np.full(len(detectable), NEVER)
        return cls(detectable, zeros, never, never, zeros, zeros)

    def watch(
        self,
        routine: Routine,
        now: int,
        n_frames: int,
        shares: Array | None,
        segments: Sequence[Sighted],
    ) -> Self:
        """Take each step's probability over the latest frames; ``None`` if nobody was in view."""
        usual = routine.usual_lengths
        if shares is None:
            # Once the run has begun, a step may be done out of sight.
            n_unseen = (self.n_unseen + n_frames) * bool(self.witnessed.max() != NEVER)
            levels, traced = 0 * self.levels, n_unseen >= _LONG_ENOUGH * usual
        else:
            rate = n_frames / (n_frames + _SMOOTHING * usual)
            n_unseen, levels = 0, self.levels + rate * (shares - self.levels)
            traced = levels >= _TRACE
        traces = np.where(traced, now, self.traces)
        for (code, _, end), _ in segments:
            traces[code] = max(traces[code], end)
        same = traces == self.traces
        debts, accusers = self.debts * same, self.accusers * same
        return type(self)(
            self.detectable, levels, traces, self.witnessed, debts, accusers, n_unseen
        )

    def after(self, routine: Routine, sighted: Sighted) -> Self:
        """Hear a segment, if it is a witness."""
        (code, start, end), confidence = sighted
        if confidence < _SURE or end - start < _LONG_ENOUGH * routine.usual_lengths[code]:
            return self
        previous = self.witnessed[code]
        if previous != NEVER and previous == self.witnessed.max():  # it may be one step, in pieces
            return self
        absent = self.detectable & (self.traces <= previous)
        broken = routine.rules.broken_by(code, previous == NEVER, absent)
        is_plain = confidence >= _VERY_SURE and np.count_nonzero(broken) == 1
        witnessed = self.witnessed.copy()
        witnessed[code] = start
        accusers = self.accusers + (broken > 0) * (2 if is_plain else 1)
        return replace(self, witnessed=witnessed, debts=self.debts + broken, accusers=accusers)

    def missed(self, routine: Routine) -> Array:
        """Mark the steps that two witnesses lack, or one that counts as two."""
        return (self.debts > routine.rules.order_threshold) & (self.accusers >= 2)
