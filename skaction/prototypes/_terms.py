"""The terms of the kernel: each a cost between some columns of two recordings' tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from skaction._core import Array, part
from skaction._engine import Bank, Results, make_rule
from skaction._learn import Linear
from skaction.prototypes._features import Tables
from skaction.prototypes._lattice import Lattice
from skaction.prototypes._pooling import running_log_moments, running_statistics


class Comparer(Protocol):
    """Landmarks that are ready to be compared in one term. Threads can share it."""

    def costs(self, queries: Tables, heads: Array, stop: Array) -> Array:
        """Return (n_queries, n_cuts, n_landmarks) costs, unless ``stop`` is set meanwhile."""


@part("Alignment")
@dataclass(frozen=True)
class Alignment:
    """Aligns a prefix with each whole landmark."""

    metric: str = "oe_dtw"
    #: It takes every so many steps, and of those at most so many.
    every: int = 1
    most: int = 2**31


@part("Statistics")
@dataclass(frozen=True)
class Statistics:
    """Compares each column's mean, spread and extremes with those of a landmark's prefix."""

    def pool(self, steps: Array, offsets: Array, cuts: Array) -> Array:
        """Return a vector for each cut."""
        return running_statistics(steps, offsets, cuts)


@part("Moments")
@dataclass(frozen=True)
class Moments:
    """Compares how the columns vary together, within each of so many equal groups of them."""

    n_groups: int = 1

    def pool(self, steps: Array, offsets: Array, cuts: Array) -> Array:
        """Return a vector for each cut."""
        groups = np.split(steps, self.n_groups, axis=1)
        return np.concatenate([running_log_moments(each, offsets, cuts) for each in groups], axis=2)


@part("Term")
@dataclass(frozen=True, eq=False)
class Term:
    """One way to compare, and its share of the kernel: ``weight · exp(-cost / scale)``."""

    method: Alignment | Statistics | Moments
    #: It compares ``(table[:, columns] - centre) @ axes``; empty axes keep the columns.
    columns: Array
    centre: Array
    axes: Array
    weight: float
    #: The scale at each head.
    scales: Array
    #: Whether it takes mirror images too.
    mirrors: bool

    def against(self, landmarks: Tables, n_steps: Array) -> Comparer:
        """Prepare the landmarks, which have a cut at each head. Those aligned have ``n_steps``."""
        if isinstance(self.method, Alignment):
            return Aligner(self.method, self._project, landmarks, n_steps)
        return _Pooler(self.method, self._project, landmarks)

    def similarities(self, costs: Array, heads: Array) -> Array:
        """Turn costs into their share of the kernel, in place."""
        costs *= (-1 / self.scales).astype(np.float32)[heads, None]
        costs += np.float32(np.log(self.weight))
        return np.exp(costs, out=costs)

    @cached_property
    def _project(self) -> Linear:
        return Linear(self.axes, self.centre, self.columns)


class Aligner:
    """Whole landmarks, packed for alignment."""

    def __init__(self, method: Alignment, project: Linear, tables: Tables, n_steps: Array) -> None:
        self.method, self._project = method, project
        # A path moves on by at most two steps for each of the query's.
        counts = np.minimum(-(-n_steps // method.every), 2 * method.most)
        first = tables._replace(offsets=tables.offsets[: len(counts)])
        steps, starts = first.take(project, counts, method.every)
        rule = make_rule(method.metric, 0)
        self._bank = Bank(np.split(steps, starts[1:]), rule, dtype=np.float32)

    def costs(self, queries: Tables, heads: Array, stop: Array) -> Array:
        """Return the costs of :meth:`align`."""
        return self.align(queries, stop).cost

    def align(self, queries: Tables, stop: Array, *, spans: bool = False) -> Results:
        """Align each cut of each query with each landmark."""
        cuts = np.minimum(-(-queries.cuts // self.method.every), self.method.most)
        steps, offsets = queries.take(self._project, cuts[:, -1], self.method.every)
        return self._bank.sweep(steps, offsets, cuts, stop, spans=spans)


class _Pooler:
    """The statistics or moments of the landmarks' prefixes, at each head."""

    def __init__(self, method: Statistics | Moments, project: Linear, tables: Tables) -> None:
        self._method, self._project, self._count = method, project, len(tables.cuts)
        self._by_head = [
            Lattice(pooled, standardise=isinstance(method, Statistics))
            for pooled in self._pool(tables).swapaxes(0, 1)
        ]
        self._units = np.array([lattice.unit for lattice in self._by_head], np.float32)

    def costs(self, queries: Tables, heads: Array, stop: Array) -> Array:
        pooled, costs = self._pool(queries), np.empty((*heads.shape, self._count), np.float32)
        for head in np.unique(heads):
            own = heads == head
            costs[own] = self._by_head[head].squared_distances(pooled[own])
        costs *= self._units[heads, None] ** 2
        return costs if isinstance(self._method, Moments) else np.sqrt(costs, out=costs)

    def _pool(self, tables: Tables) -> Array:
        steps, offsets = tables.take(self._project, tables.cuts[:, -1])
        return self._method.pool(steps, offsets, np.ascontiguousarray(tables.cuts))
