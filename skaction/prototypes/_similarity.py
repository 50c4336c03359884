"""The kernel between prefixes of a recording and a fixed set of landmark recordings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, stop_flag
from skaction._features import Describer
from skaction.prototypes._terms import Rows, Term, make_comparer


class Tidy(NamedTuple):
    """A recording as ``Describer.tidy`` leaves it."""

    frames: Array
    cuts: Array

    def between(self, start: int, stop: int) -> "Tidy":
        """Return some of the frames."""
        return Tidy(self.frames[start:stop], self.cuts[start:stop])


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

    def costs(self, queries: Sequence[Tidy], cuts: Array, heads: Array, image: int = 0) -> Array:
        """Return each term's costs, (n_terms, n_queries, n_cuts, n_landmarks)."""
        summaries, offsets = self.summarise(queries, cuts[:, -1])
        rows = Rows(self.describer.table(summaries, image), offsets, cuts)
        return np.array([compare(rows, heads, stop_flag()) for compare in self.comparers])

    def __call__(
        self,
        queries: Sequence[Tidy],
        cuts: Array,
        heads: Array,
        mirrored: Array,
        lead: float,
        stop: Array,
    ) -> Array:
        """Return (n_queries, n_cuts, n_landmarks) similarities.

        The landmarks that are ``mirrored`` also count their similarity to a mirror image, if that
        is greater. Only one image is tried: the best by the first term, which is cheap, and only
        where it beats the recording itself by the factor ``lead``.
        """
        summaries, offsets = self.summarise(queries, cuts[:, -1])
        n_images = self.describer.n_images if mirrored.any() else 1
        images = [Rows(self.describer.table(summaries, k), offsets, cuts) for k in range(n_images)]
        firsts = [self._sum([0], rows, heads, stop) for rows in images]
        rest = [k for k, term in enumerate(self.terms) if k and term.mirrors]
        if n_images > 1:
            best = [lead * firsts[0].max(axis=2), *((k * mirrored).max(axis=2) for k in firsts[1:])]
            chosen = np.argmax(best, axis=0)
        total = self._sum(rest, images[0], heads, stop, firsts[0])
        for image in range(1, n_images):
            some = np.flatnonzero((chosen == image).any(axis=1))
            if len(some):
                wanted = chosen[some] == image
                needed = np.minimum(cuts[some], (cuts[some] * wanted).max(axis=1, keepdims=True))
                rows = Rows(images[image].table, offsets[some], needed, wanted)
                own = self._sum(rest, rows, heads[some], stop, firsts[image][some])
                total[some] = np.maximum(total[some], own * (wanted[..., None] & mirrored))
        plain = [k for k, term in enumerate(self.terms) if k and not term.mirrors]
        return self._sum(plain, images[0], heads, stop, total)

    def _sum(
        self, terms: list[int], rows: Rows, heads: Array, stop: Array, total: Array | None = None
    ) -> Array:
        """Add some terms' similarities to ``total``, in place."""
        for k in terms:
            similarity = self.terms[k].similarity(self.comparers[k](rows, heads, stop), heads)
            total = similarity if total is None else np.add(total, similarity, out=total)
        assert total is not None
        return total
