"""The kernel between prefixes of a recording and a fixed set of landmark recordings."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from skaction._body import CUT, FALSE_START
from skaction._core import Array, stop_flag, stretch
from skaction._features import Describer
from skaction.prototypes._terms import Rows, Term, make_comparer


class Tidy(NamedTuple):
    """A recording as ``Describer.clean`` leaves it."""

    frames: Array
    cuts: Array

    @classmethod
    def of(cls, describer: Describer, frames: Array) -> Self:
        """Tidy a whole recording."""
        return cls(*describer.clean(None, frames)[1:])

    def starts(self, lengths: Any) -> Any:
        """Return the first frame that counts in each prefix: that of its last false start."""
        false = np.append(0, np.flatnonzero(self.cuts == FALSE_START))
        return false[false.searchsorted(lengths) - 1]

    def since(self, first: int) -> Self:
        """Return the frames from one on."""
        return type(self)(self.frames[first:], self.cuts[first:]) if first else self

    def until(self, stop: int) -> Self:
        """Return the frames before one."""
        return type(self)(self.frames[:stop], self.cuts[:stop])

    def slowed(self, factor: float) -> Self:
        """Return the frames stretched to so many times their number."""
        frames, cuts = self
        moved = np.zeros(count := max(round(factor * len(frames)), 1), cuts.dtype)
        moved[np.minimum(-(-np.flatnonzero(cuts) * count // len(frames)), count - 1)] = CUT
        return type(self)(stretch(frames, count), moved)

    def since_start(self) -> Self:
        """Return the frames that count in the whole."""
        return self.since(self.starts(len(self.frames))) if self.cuts[1:].any() else self


class Mirror(NamedTuple):
    """How mirror images count."""

    #: Whether they do, for each landmark.
    landmarks: Array
    #: Whether the most similar image stands for all, or else their mean.
    greatest: bool = False


class PrefixKernel:
    """The sum over the terms of ``weight · exp(-cost / scale)``. Threads can share it.

    Lengths count steps, which are every ``stride``-th frame. A prefix is compared with the
    statistics of the landmarks' prefixes at the nearest length in ``grid``, whose index is its
    *head*. In every method, ``cuts`` and ``heads`` are (n_queries, n_cuts), and cuts ascend.
    """

    def __init__(
        self,
        describer: Describer,
        stride: int,
        grid: Array,
        terms: Sequence[Term],
        landmarks: Sequence[Tidy],
    ) -> None:
        self.describer, self.stride, self.grid, self.terms = describer, stride, grid, list(terms)
        self._between = np.sqrt(grid[1:] * grid[:-1])
        self.n_steps = self.steps(np.array([len(each.frames) for each in landmarks]))
        summaries, offsets = self.summarise(landmarks, self.n_steps)
        rows = Rows(describer.table(summaries), offsets, np.minimum(grid, self.n_steps[:, None]))
        self.comparers = [make_comparer(term, rows, self.n_steps) for term in terms]

    def steps(self, n_frames: Array) -> Array:
        """Return the steps in so many frames."""
        return -(-n_frames // self.stride)

    def heads(self, steps: Array) -> Array:
        """Return the head for each count of steps."""
        return np.searchsorted(self._between, steps)

    def training_cuts(self, recordings: Sequence[Tidy]) -> tuple[Array, Array]:
        """Return the steps of each recording that each head learns from, and those heads."""
        steps = self.steps(np.array([len(each.frames) for each in recordings]))
        cuts = np.minimum(self.grid, steps[:, None])
        return cuts, np.broadcast_to(np.arange(len(self.grid)), cuts.shape)

    def summarise(self, recordings: Sequence[Tidy], n_steps: Array) -> tuple[Array, Array]:
        """Return the summaries of the recordings' first steps end to end, and where each starts."""
        reached = ((n_steps - 1) * self.stride + 1).tolist()
        summaries = [
            self.describer.follow(None, frames[:n], cuts[:n], self.stride)[1]
            for (frames, cuts), n in zip(recordings, reached)
        ]
        return np.concatenate(summaries), n_steps.cumsum() - n_steps

    def rows(self, queries: Sequence[Tidy], cuts: Array, n_images: int = 1) -> list[Rows]:
        """Return the queries' tables, as they are and then as their mirror images."""
        summaries, offsets = self.summarise(queries, cuts[:, -1])
        return [Rows(self.describer.table(summaries, k), offsets, cuts) for k in range(n_images)]

    def costs(self, queries: Sequence[Tidy], cuts: Array, heads: Array) -> Array:
        """Return each term's costs, (n_terms, n_queries, n_cuts, n_landmarks)."""
        (rows,) = self.rows(queries, cuts)
        return np.array([compare(rows, heads, stop_flag()) for compare in self.comparers])

    def total(self, rows: Rows, heads: Array, stop: Array, *, mirrors: bool) -> Any:
        """Return the summed similarities of the terms that take mirror images, or of the others."""
        each = (
            term.similarity(compare(rows, heads, stop), heads)
            for term, compare in zip(self.terms, self.comparers)
            if term.mirrors == mirrors
        )
        return reduce(operator.iadd, each, 0)

    def __call__(
        self, queries: Sequence[Tidy], cuts: Array, heads: Array, mirror: Mirror, stop: Array
    ) -> Array:
        """Return (n_queries, n_cuts, n_landmarks) similarities."""
        images = self.rows(queries, cuts, self.describer.n_images if mirror.landmarks.any() else 1)
        each = [self.total(rows, heads, stop, mirrors=True) for rows in images]
        total = each[0]
        if len(each) > 1:
            joined = reduce(np.maximum, each) if mirror.greatest else sum(each) / len(each)
            total = np.where(mirror.landmarks, joined, total)
        return total + self.total(images[0], heads, stop, mirrors=False)
