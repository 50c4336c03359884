"""Follows a routine through a detector's probabilities, which are often wrong."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, part
from skaction.detection._decoder import BACKGROUND, N_PHASES
from skaction.detection._routine_beam import PAUSE, Beam, phase_moves
from skaction.detection._routine_model import NextStep, Outlook, Routine

#: The detector's answers for nearby moments err together, so each counts with this power.
_POWER = 0.5
#: A step starts this much less readily while the detector is sure that none is under way.
_RELUCTANCE = 0.97
#: No state is less likely than this; and so much of a phase's likelihood is its whole step's.
_FLOOR, _WHOLE_STEP = 0.003, 0.5
#: Answers are gathered over at least so many frames, so that most frames cost little.
_LEAST_FRAMES = 3
#: A time in which nobody was in view is crossed in so many moves, each of which may start a step.
_N_BLIND_MOVES, _BLIND_HASTE = 8, 0.3
#: So is an unusual pause, up to so many times the longest step: the detector may have missed one.
_LONGEST_MISS = 1.5
#: A step is missed from this probability on, unless its trace times the detector's doubt is so big.
_ALARM, _EXCUSE = 0.6, 0.05
#: A trace is smoothed over this share of its step's length. A step this likely wipes its trace out.
_SMOOTHING, _SURELY_DONE = 0.25, 0.9
#: The detector's doubt is a mean over about so many of its latest answers.
_N_DOUBTED = 2000


@part("RoutineTraces")
class _Traces(NamedTuple):
    """Signs of steps that may have been done, and that the detector took for others."""

    #: Each step's smoothed probability, and the highest since the step was last surely done.
    levels: Array
    peaks: Array
    #: The mean probability that the detector gives to other classes than its likeliest.
    doubt: float = 0.0
    n_answers: int = 0

    @classmethod
    def start(cls, n_steps: int) -> Self:
        """Begin with no sign of any step."""
        return cls(np.zeros(n_steps), np.zeros(n_steps))

    def after(self, shares: Array, idle: float, rates: Array, done: Array) -> "_Traces":
        """Take each step's probability, and that of none."""
        levels, count = self.levels + rates * (shares - self.levels), self.n_answers + 1
        doubt = self.doubt + (1 - max(shares.max(), idle) - self.doubt) / min(count, _N_DOUBTED)
        return _Traces(levels, np.maximum(self.peaks, levels) * ~done, float(doubt), count)


@part("RoutineFollower")
@dataclass
class RoutineFollower:
    """A routine's state in one stream. It is changed in place, and does not grow."""

    beam: Beam
    #: For each of the detector's classes, the routine's number for it.
    codes: Array
    #: The frames that one of the detector's answers stands for.
    stride: int
    traces: _Traces
    #: The first frame that the beam has not taken, and the answers from there on.
    frame: int = 0
    waiting: list[Array] = field(default_factory=list)
    #: For how many frames the detector has seen no step.
    n_idle: int = 0
    missed: list[Hashable] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._outlook: Outlook | None = None

    @classmethod
    def start(cls, routine: Routine, classes: Sequence[Hashable], stride: int) -> Self:
        """Begin a run, for a detector of these classes."""
        n_steps = len(routine.labels)
        codes = np.array([routine.codes.get(label, n_steps) for label in classes])
        if (codes == n_steps).all():
            raise ValueError(
                f"The routine has steps such as {routine.labels[0]!r}, and the model classes such "
                f"as {classes[0]!r}, but they share no label. Fit both on the same spans."
            )
        beam = Beam.start(routine, np.isin(np.arange(n_steps), codes))
        return cls(beam, codes, stride, _Traces.start(n_steps))

    def anew(self) -> Self:
        """Return a follower of the same routine that has heard nothing."""
        beam = Beam.start(self.beam.routine, self.beam.detectable)
        return type(self)(beam, self.codes, self.stride, _Traces.start(len(beam.detectable)))

    def hear(self, first: int, probabilities: Array) -> None:
        """Take the scorer's answers from frame ``first`` on."""
        for row, answer in enumerate(probabilities):
            frame = first + row * self.stride
            if frame != self.frame + len(self.waiting) * self.stride:
                self._take_waiting()
                self._cross(self.frame, frame)
                self.frame, self.n_idle = frame, 0
            self.waiting.append(answer)
            if len(self.waiting) * self.stride >= _LEAST_FRAMES:
                self._take_waiting()

    def next_steps(self, now: int) -> list[NextStep]:
        """Return the forecast as of the beam's frame, counted down to the present frame."""
        if self._outlook is None:
            steps = self.beam.likeliest_steps(self.frame)
            self._outlook = self.beam.routine.outlook(self.beam.chances(), steps, self.frame)
        return self._outlook.next_steps(max(now - self.frame, 0))

    @cached_property
    def _moves(self) -> Array:
        return phase_moves(self.beam.routine.usual_lengths, self.stride)

    @cached_property
    def _patience(self) -> float:
        """The frames from which a pause is unusually long."""
        routine = self.beam.routine
        return routine.timing.usual_pause + float(np.median(routine.usual_lengths)) / 2

    def _take_waiting(self) -> None:
        for answer in self.waiting:
            self._take(answer)
            self.frame += self.stride
        self._outlook = None
        excused = self.traces.peaks * self.traces.doubt >= _EXCUSE
        missed = np.flatnonzero((self.beam.missed_chances() >= _ALARM) & ~excused)
        self.waiting, self.missed = [], [self.beam.routine.labels[code] for code in missed]

    def _take(self, answer: Array) -> None:
        """An action that is no step counts as a pause, and so does a step that is no class."""
        beam = self.beam
        phases = np.zeros((len(beam.detectable) + 1, N_PHASES))
        phases[self.codes] = answer[BACKGROUND + 1 :].reshape(-1, N_PHASES)
        shares = phases[:-1].sum(axis=1)
        idle = max(1 - shares.sum(), 0)
        longest = self._patience + _LONGEST_MISS * beam.routine.usual_lengths.max()
        if idle <= 0.5 and self._patience < self.n_idle < longest:
            self._cross(self.frame - self.n_idle, self.frame)
        self.n_idle = self.n_idle + self.stride if idle > 0.5 else 0
        if self.n_idle > self._patience:  # or the routine would creep on through a long rest
            return
        likelihoods = np.full((len(phases), PAUSE + 1), idle)
        own = (1 - _WHOLE_STEP) * N_PHASES * phases[:-1] + _WHOLE_STEP * shares[:, None]
        likelihoods[:-1, :PAUSE] = np.where(beam.detectable[:, None], own, idle)
        evidence = (likelihoods + _FLOOR) ** _POWER
        beam.advance(self.frame, self._moves, evidence, 1 - _RELUCTANCE * idle, seen=True)
        rates = self.stride / (self.stride + _SMOOTHING * beam.routine.usual_lengths)
        self.traces = self.traces.after(shares, idle, rates, beam.step_chances() >= _SURELY_DONE)

    def _cross(self, start: int, end: int) -> None:
        """Go through frames in which anything may have been done, once the run has begun."""
        if end > start and self.beam.readings[0].history.length:
            moves = phase_moves(self.beam.routine.usual_lengths, (end - start) / _N_BLIND_MOVES)
            frames = np.linspace(start, end, _N_BLIND_MOVES, endpoint=False, dtype=int)
            for frame in frames.tolist():
                self.beam.advance(frame, moves, np.ones(moves.shape[:2]), _BLIND_HASTE, seen=False)
