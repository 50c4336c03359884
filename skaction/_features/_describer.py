"""What the kernel classifier and the detector ask of a description of frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from skaction._core import Array, State


class Describer(ABC):
    """Turns frames into a table with a row for every ``stride``-th, from the frames so far only.

    Each stage is a step from a state, ``None`` at first, that is never changed in place. All that
    was learnt or chosen is in ``learnt``, which is plain data. Threads can share a describer.
    """

    learnt: State
    #: The table's columns, by the name of their block.
    blocks: dict[str, Array]
    #: The ways to see a recording: as it is, and then as each of its mirror images.
    n_images = 1
    takes_nan = False

    @abstractmethod
    def tidy(self, state: Any, frames: Array) -> tuple[Any, Array, Array]:
        """Return the next state, the frames without their faults, and each frame's cut."""

    @abstractmethod
    def follow(self, state: Any, frames: Array, cuts: Array, stride: int) -> tuple[Any, Array]:
        """Return the next state, and a summary of every ``stride``-th of some tidy frames."""

    @abstractmethod
    def inputs(self, columns: list[int]) -> Array:
        """Return the table's columns for the values and changes of some columns of a flat frame."""

    def table(self, summaries: Array, image: int = 0) -> Array:
        """Return the rows for summaries, which may be of several recordings."""
        return summaries

    def describe(self, frames: Array, stride: int = 1, image: int = 0) -> Array:
        """Return the table of a whole recording."""
        return self.table(self.follow(None, *self.tidy(None, frames)[1:], stride)[1], image)

    def columns(self, *names: str) -> Array:
        """Return the columns of some blocks, in order."""
        return np.concatenate([self.blocks[name] for name in names])


def lay_out(widths: Mapping[str, int]) -> dict[str, Array]:
    """Return the columns of blocks that lie side by side."""
    ends = np.cumsum(list(widths.values()))
    return {name: np.arange(end - width, end) for (name, width), end in zip(widths.items(), ends)}


def keep_of(n_frames: Any) -> Any:
    """Return the weight of the past that smooths as much as a mean of so many frames does."""
    return (np.maximum(n_frames, 1.0) - 1) / (np.maximum(n_frames, 1.0) + 1)
