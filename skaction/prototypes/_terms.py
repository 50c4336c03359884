"""The terms of the kernel: each a cost between some columns of two recordings' tables."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from skaction._core import Array
from skaction._engine import Bank, Points, make_rule
from skaction._learn import Linear
from skaction.prototypes._pooling import running_log_moments, running_statistics

STATISTICS, MOMENTS = "statistics", "moments"


class Term(NamedTuple):
    """A term as it is saved."""

    #: ``STATISTICS``, ``MOMENTS``, or the metric that aligns.
    kind: str
    #: It compares ``(table[:, columns] - centre) @ axes``; empty axes keep the columns.
    columns: Array
    centre: Array
    axes: Array
    weight: float
    #: The cost, at each head, at which the similarity has fallen to 1/e.
    scales: Array
    #: Whether it takes mirror images too.
    mirrors: bool = True
    #: Alignment takes every so many steps, and of those at most so many.
    every: int = 1
    most: int = 2**31

    def similarity(self, costs: Array, heads: Array) -> Array:
        """Turn costs into their share of the kernel, in place."""
        costs *= (-1 / self.scales).astype(np.float32)[heads, None]
        costs += np.float32(np.log(self.weight))
        return np.exp(costs, out=costs)


class Rows(NamedTuple):
    """The tables of some recordings end to end, and the steps after which to compare each."""

    table: Array
    offsets: Array
    cuts: Array

    def take(self, project: Linear, counts: Array, every: int = 1) -> tuple[Array, Array]:
        """Return so many of every so many steps of each recording, projected, and their offsets."""
        starts = counts.cumsum() - counts
        picks = np.repeat(self.offsets - every * starts, counts) + every * np.arange(counts.sum())
        return project(self.table, picks), starts


#: Gives the (n_queries, n_cuts, n_landmarks) costs of rows, at their heads, until told to stop.
Comparer: TypeAlias = Callable[[Rows, Array, Array], Array]


def make_comparer(term: Term, landmarks: Rows, n_steps: Array) -> Comparer:
    """Prepare the landmarks, which have ``n_steps`` each and a cut at each head."""
    if term.kind in (STATISTICS, MOMENTS):
        return _Pooled(term, landmarks)
    return Aligned(term, landmarks, n_steps)


class Aligned:
    """Aligns prefixes with whole landmarks."""

    def __init__(self, term: Term, landmarks: Rows, n_steps: Array) -> None:
        self._term, self._project = term, Linear(term.axes, term.centre, term.columns)
        # A path moves on by at most two steps for each of the query's.
        counts = np.minimum(-(-n_steps // term.every), 2 * term.most)
        frames, starts = landmarks.take(self._project, counts, term.every)
        self.bank = Bank(np.split(frames, starts[1:]), make_rule(term.kind, 0), dtype=np.float32)

    def __call__(self, rows: Rows, heads: Array, stop: Array) -> Array:
        return self.bank.sweep(*self.queries(rows), stop).cost

    def queries(self, rows: Rows) -> tuple[Array, Array, Array]:
        """Return the frames, offsets and cuts that a bank sweeps."""
        cuts = np.minimum(-(-rows.cuts // self._term.every), self._term.most)
        return *rows.take(self._project, cuts[:, -1], self._term.every), cuts


class _Pooled:
    """Compares a prefix's statistics with those of the landmarks' prefixes of its head."""

    def __init__(self, term: Term, landmarks: Rows) -> None:
        self._kind, self._project = term.kind, Linear(term.axes, term.centre, term.columns)
        self._by_head = []
        for pooled in self._pool(landmarks).swapaxes(0, 1):
            centre, scale = pooled.mean(axis=0), np.float32(1)
            pooled = pooled - centre
            if term.kind == STATISTICS:
                spread = np.sqrt(np.einsum("ik,ik->k", pooled, pooled) / len(pooled))
                scale = 1 / (spread + 0.1 * spread.mean() + 1e-3)
            self._by_head.append((centre, scale, Points(pooled * scale)))
        self._count = len(landmarks.cuts)

    def __call__(self, rows: Rows, heads: Array, stop: Array) -> Array:
        pooled, costs = self._pool(rows), np.empty((*heads.shape, self._count), np.float32)
        for head in np.unique(heads):
            (centre, scale, points), own = self._by_head[head], heads == head
            costs[own] = points.distances(
                (pooled[own] - centre) * scale, squared=self._kind == MOMENTS
            )
        return costs

    def _pool(self, rows: Rows) -> Array:
        steps, cuts = rows.take(self._project, rows.cuts[:, -1]), np.ascontiguousarray(rows.cuts)
        if self._kind == STATISTICS:
            return running_statistics(*steps, cuts)
        return running_log_moments(*steps, cuts)
