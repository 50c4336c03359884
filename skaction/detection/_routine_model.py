"""What is learnt of a routine, and its answer."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from skaction._core import Array, part, public
from skaction.detection._routine_history import History, Step
from skaction.detection._routine_order import Order
from skaction.detection._routine_rules import StepRules
from skaction.detection._routine_timing import Timing


@public("skaction")
class NextStep(NamedTuple):
    """A step that may come next in a routine.

    Attributes
    ----------
    label : label or None
        The step. ``None`` is the end of the routine.
    probability : float
        The chance that it comes next.
    frames_until : float
        The median number of frames until it starts, if it does come next.
    interval : (float, float)
        The fewest and the most frames until then. By default, 80% of starts lie between them.

    See Also
    --------
    RoutineForecaster.next_steps : Lists them, the likeliest first.

    Examples
    --------
    >>> from skaction import NextStep
    >>> NextStep("stir", 0.9, 40.0, (25.0, 70.0)).interval
    (25.0, 70.0)
    """

    label: Hashable
    probability: float
    frames_until: float
    interval: tuple[float, float]


@part("RoutineOutlook")
class Outlook(NamedTuple):
    """The next steps as of some frame, the likeliest first."""

    labels: list[Hashable]
    chances: list[float]
    #: A row for each: the median, the fewest and the most frames until it starts.
    waits: Array

    def next_steps(self, frames_later: int = 0) -> list[NextStep]:
        """List them, with their times counted down."""
        medians, fewest, most = np.maximum(self.waits - frames_later, 0).T.tolist()
        rows = zip(self.labels, self.chances, medians, zip(fewest, most))
        return list(map(NextStep._make, rows))


@part("Routine")
@dataclass(frozen=True)
class Routine:
    """All that is learnt of a routine."""

    labels: list[Hashable]
    order: Order
    timing: Timing
    rules: StepRules
    coverage: float

    @cached_property
    def codes(self) -> dict[Hashable, int]:
        """The number of each label."""
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def usual_lengths(self) -> Array:
        """Each step's usual length in frames."""
        return np.exp(self.timing.usual[:-1])

    def history(self, steps: Iterable[Step]) -> History:
        """Return what is remembered of the steps' order."""
        return reduce(History.then, (step.code for step in steps), History.empty(len(self.labels)))

    def outlook(self, chances: Array, steps: Sequence[Step], now: int) -> Outlook:
        """Rank the next steps by their chances, and time them from the steps so far."""
        if not steps:
            samples = self.timing.waits_after(None, now)
        elif steps[-1].end < now:
            samples = self.timing.waits_after(steps[-1].code, now - steps[-1].end)
        else:
            samples = self.timing.waits_during(steps, now)
        n_samples = samples.shape[1]
        shares = 0.5, (1 - self.coverage) / 2, (1 + self.coverage) / 2
        columns = [min(int(share * n_samples), n_samples - 1) for share in shares]
        ranked, labels = np.argsort(-chances, kind="stable"), [*self.labels, None]
        waits = samples[ranked[:, None], columns].round()
        return Outlook([labels[code] for code in ranked.tolist()], chances[ranked].tolist(), waits)
