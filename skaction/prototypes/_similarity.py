"""The kernel between prefixes of a recording and a fixed set of landmark recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skaction._core import Array, part, stop_flag
from skaction.prototypes._chunks import Chunks
from skaction.prototypes._features import Clip, Features, Tables
from skaction.prototypes._terms import Alignment, Term


@part("Kernel")
@dataclass(frozen=True, eq=False)
class Kernel:
    """The sum of some terms.

    Lengths count steps. A prefix is compared with the statistics of the landmarks' prefixes at the
    nearest length in ``grid``, whose index is its *head*.
    """

    terms: list[Term]
    grid: Array
    #: For each landmark, whether a query's mirror images count.
    mirrored: Array
    #: Alignment takes the most time, so only the first so many landmarks are aligned with.
    n_aligned: int
    #: Whether the most similar image stands for all, or else their mean.
    best_image: bool = False

    @property
    def is_mostly_aligned(self) -> bool:
        """Whether the terms that ignore the order of steps count for little."""
        return self.pooled_weight < 0.25

    @property
    def pooled_weight(self) -> float:
        """The weight of the terms that align nothing."""
        return sum(term.weight for term in self.terms if not isinstance(term.method, Alignment))

    def heads(self, steps: Array) -> Array:
        """Return the head for each count of steps."""
        return np.sqrt(self.grid[1:] * self.grid[:-1]).searchsorted(steps)

    def training_cuts(self, n_steps: Array) -> tuple[Array, Array]:
        """Return the steps of each clip that each head learns from, and those heads."""
        cuts = np.minimum(self.grid, n_steps[:, None])
        return cuts, np.broadcast_to(np.arange(len(self.grid)), cuts.shape)


class Landmarks:
    """Clips that are ready to be compared with queries. Threads can share it.

    In every method, ``cuts`` and ``heads`` are (n_queries, n_cuts), and cuts ascend.
    """

    def __init__(self, features: Features, kernel: Kernel, clips: Sequence[Clip]) -> None:
        self.features, self.kernel = features, kernel
        self.n_frames = np.array([len(clip.frames) for clip in clips])
        n_steps = features.steps(self.n_frames)
        (whole,) = features.tables(clips, n_steps[:, None])
        tables = whole._replace(cuts=kernel.training_cuts(n_steps)[0])
        self.comparers = [
            term.against(tables, n_steps[: kernel.n_aligned]) for term in kernel.terms
        ]

    def costs(self, queries: Sequence[Clip], cuts: Array, heads: Array) -> Array:
        """Return each term's costs, (n_terms, n_queries, n_cuts, n_aligned)."""
        (tables,) = self.features.tables(queries, cuts)
        each = (comparer.costs(tables, heads, stop_flag()) for comparer in self.comparers)
        return np.array([costs[..., : self.kernel.n_aligned] for costs in each])

    def by_image(self, queries: Sequence[Clip], cuts: Array, heads: Array, stop: Array) -> Array:
        """Return the similarities of the queries as they are, and then of their mirror images."""
        n_images = self.features.describer.n_images if self.kernel.mirrored.any() else 1
        images: list[Tables] = self.features.tables(queries, cuts, n_images)
        out = np.zeros((n_images, *cuts.shape, len(self.n_frames)), np.float32)
        for term, comparer in zip(self.kernel.terms, self.comparers):
            for image, tables in enumerate(images):
                if term.mirrors or not image:
                    share = term.similarities(comparer.costs(tables, heads, stop), heads)
                out[image, ..., : share.shape[2]] += share
        out[..., self.kernel.n_aligned :] /= self.kernel.pooled_weight  # those terms stand for all
        return out

    def similarities(
        self, queries: Sequence[Clip], cuts: Array, heads: Array, stop: Array
    ) -> Array:
        """Return (n_queries, n_cuts, n_landmarks) similarities, from 0 to 1."""
        each = self.by_image(queries, cuts, heads, stop)
        if len(each) == 1:
            return each[0]
        joined = each.max(axis=0) if self.kernel.best_image else each.mean(axis=0)
        joined[..., ~self.kernel.mirrored] = each[0][..., ~self.kernel.mirrored]
        return joined

    def compare(self, clips: Sequence[Clip], cuts: Array, heads: Array, chunks: Chunks) -> Array:
        """Return the :meth:`similarities` of any number of clips."""

        def work(some: Array, stop: Array) -> Array:
            return self.similarities([clips[i] for i in some], cuts[some], heads[some], stop)

        return chunks(work, cuts)
