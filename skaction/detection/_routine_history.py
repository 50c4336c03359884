"""What a routine remembers of the steps so far, in a size that does not grow with them.

Steps are numbered from 0. The number after the last step's is the *edge* of a run: what comes
before its first step, and after its last.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np

from skaction._core import Array, part

_Item = TypeVar("_Item")
_N_RECENT = 3
NEVER = -1


@part("RoutineStep")
class Step(NamedTuple):
    """A span, under its step's number. A label that the routine does not know has the edge's."""

    code: int
    start: int
    end: int


@part("RoutineHistory")
class History(NamedTuple):
    """The order of the steps so far. The last three fields have an entry for each step and edge."""

    length: int
    #: The last few steps, the latest first.
    recent: tuple[int, ...]
    counts: tuple[int, ...]
    #: The place in the run at which each step was last done, or ``NEVER``.
    places: tuple[int, ...]
    #: What followed each step last time, or ``NEVER``.
    followers: tuple[int, ...]

    @classmethod
    def empty(cls, n_steps: int) -> Self:
        """Return the history at the start of a run."""
        never = (NEVER,) * (n_steps + 1)
        return cls(0, (n_steps,) * _N_RECENT, (0,) * (n_steps + 1), never, never)

    def then(self, code: int) -> "History":
        """Return the history after one more step. An unknown one leaves it as it is."""
        if code == len(self.counts) - 1:
            return self
        return History(
            self.length + 1,
            (code, *self.recent[:-1]),
            replaced(self.counts, code, self.counts[code] + 1),
            replaced(self.places, code, self.length),
            replaced(self.followers, self.recent[0], code),
        )


class Histories(NamedTuple):
    """Many histories as arrays, with a row each."""

    length: Array
    recent: Array
    counts: Array
    #: How many steps have come since each was last done; inf if it never was.
    ages: Array
    #: What followed the latest step the time before.
    follower: Array

    @classmethod
    def stack(cls, histories: Sequence[History]) -> Self:
        """Put histories side by side."""
        length, recent, counts, places, followers = map(np.array, zip(*histories))
        ages = np.where(places == NEVER, np.inf, length[:, None] - 1 - places)
        return cls(length, recent, counts, ages, followers[np.arange(len(length)), recent[:, 0]])

    def take(self, rows: Array | slice) -> "Histories":
        """Return some of the rows."""
        return Histories(*(field[rows] for field in self))


def walk(codes: Iterable[int], n_steps: int) -> Iterator[History]:
    """Yield the history before each step, and then the one after the last."""
    history = History.empty(n_steps)
    for code in codes:
        yield history
        history = history.then(code)
    yield history


def replaced(items: tuple[_Item, ...], index: int, item: _Item) -> tuple[_Item, ...]:
    """Return a tuple with one item changed."""
    return (*items[:index], item, *items[index + 1 :])
