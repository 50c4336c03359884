"""What the kernel classifier and the detector ask of a description of frames."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from skaction._core import Array

_Cleaning = TypeVar("_Cleaning")
_History = TypeVar("_History")
_Frames = TypeVar("_Frames", float, Array)


class Describer(ABC, Generic[_Cleaning, _History]):
    """Turns frames into a table with a row for every ``stride``-th, from the frames so far only.

    Each stage is a step from a state, ``None`` at first, that is never changed in place. A
    describer and its states are parts, so an estimator can save them. Threads can share it.
    """

    @property
    def n_images(self) -> int:
        """The ways to see a recording: as it is, and then as each of its mirror images."""
        return 1

    @property
    def takes_nan(self) -> bool:
        """Whether frames may have lost values."""
        return False

    @cached_property
    def blocks(self) -> dict[str, Array]:
        """The table's columns, by the name of their block."""
        widths = self._widths()
        ends = np.cumsum(list(widths.values()))
        return {name: np.arange(end - widths[name], end) for name, end in zip(widths, ends)}

    @abstractmethod
    def _widths(self) -> dict[str, int]:
        """Return the number of columns in each block, in the table's order."""

    @abstractmethod
    def clean(self, state: _Cleaning | None, frames: Array) -> tuple[_Cleaning, Array, Array]:
        """Return the next state, the frames without their faults, and each frame's cut."""

    @abstractmethod
    def follow(
        self, state: _History | None, frames: Array, cuts: Array, stride: int
    ) -> tuple[_History, Array]:
        """Return the next state, and a summary row for every ``stride``-th of some clean frames."""

    @abstractmethod
    def inputs(self, columns: list[int]) -> Array:
        """Return the table's columns for the values and changes of some columns of a flat frame."""

    def table(self, summaries: Array, image: int = 0) -> Array:
        """Return the rows for summaries, which may be of several recordings."""
        return summaries

    def describe(self, frames: Array, stride: int = 1, image: int = 0) -> Array:
        """Return the table of a whole recording."""
        return self.table(self.follow(None, *self.clean(None, frames)[1:], stride)[1], image)

    def columns(self, *names: str) -> Array:
        """Return the columns of some blocks, in order."""
        return np.concatenate([self.blocks[name] for name in names])


def keep_of(n_frames: _Frames) -> _Frames:
    """Return the weight of the past that smooths as much as a mean of so many frames does."""
    return (np.maximum(n_frames, 1.0) - 1) / (np.maximum(n_frames, 1.0) + 1)
