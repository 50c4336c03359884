"""A fixed set of references, packed once and then matched against many queries."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from skaction._core import Array, check_memory, count_threads, run_tasks, stop_flag
from skaction._engine._frame_cost import FrameCost
from skaction._engine._packs import HARD_OVERHEADS, SOFT_OVERHEADS, Packs, pack
from skaction._engine._recurrence import ASYMMETRIC, Rule
from skaction._engine._screen import (
    MOST_SURVIVORS,
    NO_PRUNING,
    Screen,
    beyond,
    can_screen,
    start_pruning,
)
from skaction._engine._segmental import sweep_segmental
from skaction._engine._sweep import NO_SPANS, Pruning, Queries, Results, sweep

_Reduced = TypeVar("_Reduced")
#: Marks the costs to make exact, given the rough ones and their :func:`beyond`.
Choose = Callable[[Array, Callable[[Array], Array]], Array]

# Work is counted in cells times features, where the recurrence counts as some features. A core does
# about 2e10 of these a second.
RECURRENCE_WORK = 40
LONG_WORK = 2e9
_THREAD_WORK = 2e7
_CHUNK_QUERIES = 32
_CHUNK_COSTS = 2**21


def is_long(n_cells: float, n_features: int) -> bool:
    """Tell whether Ctrl-C could not wait for tables to be filled."""
    return n_cells * (n_features + 4 * RECURRENCE_WORK) > LONG_WORK


def least_costs(costs: Array, count: int) -> tuple[Array, Array]:
    """Return the least along the last axis and their indices; the earlier wins a tie."""
    if count == 1:
        indices = costs.argmin(axis=-1, keepdims=True)
    else:
        indices = costs.argsort(axis=-1, kind="stable")[..., :count].copy()
    return np.take_along_axis(costs, indices, axis=-1), indices


class Bank:
    """Checked recordings under one rule and frame cost. Threads can share it.

    In every method, ``queries`` are checked recordings, and ``lengths`` is (n_prefixes, n_queries)
    in any order, or ``None`` for one prefix: the whole query. Results are indexed by prefix, then
    by query.
    """

    def __init__(
        self,
        recordings: Sequence[Array],
        rule: Rule,
        frame_cost: FrameCost | None = None,
        fragment: int = 0,
        *,
        dtype: DTypeLike = np.float64,
    ) -> None:
        self.dtype = dtype
        self.recordings, self.rule, self.fragment = recordings, rule, fragment
        self.frame_cost = frame_cost or FrameCost()
        self.lengths = np.array([len(recording) for recording in recordings])
        self._n_frames, self._longest = int(self.lengths.sum()), int(self.lengths.max())
        self._n_features = self.frame_cost.prepare(recordings[0][:1]).shape[1]

    @cached_property
    def packs(self) -> Packs:
        """The references side by side."""
        # A lone soft row waits on the cell to its left, so lanes pay even when mostly empty.
        slow_alone = self.rule.rate and self.rule.moves != ASYMMETRIC
        overheads = SOFT_OVERHEADS if slow_alone else HARD_OVERHEADS
        return pack(
            self.recordings,
            self.frame_cost.prepare,
            dtype=self.dtype,
            wide=not self.fragment,
            overheads=overheads,
        )

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.recordings, self.frame_cost)

    @cached_property
    def _singles(self) -> Packs:
        return self._pack_singly(np.arange(len(self.recordings)))

    def costs(self, queries: Sequence[Array], lengths: Array | None = None, **run: Any) -> Array:
        """Return all costs, (n_prefixes, n_queries, n_references). ``run`` is as in ``reduce``."""
        shape = (1 if lengths is None else len(lengths), len(queries), len(self.recordings))
        check_memory(
            16.0 * shape[0] * shape[1] * shape[2],
            f"A matrix of {shape[1]:,} by {shape[2]:,} costs",
            "Ask for the queries in batches, or only for their nearest with kneighbors.",
        )
        chunks = self.reduce(queries, lengths, lambda results, _: results.cost, **run)
        return np.concatenate(chunks, axis=1)

    def sweep(
        self, frames: Array, offsets: Array, cuts: Array, stop: Array, *, spans: bool = False
    ) -> Results:
        """Align prepared queries that lie end to end, on this thread and with no further checks.

        Query q starts at ``offsets[q]``. ``cuts`` is (n_queries, n_cuts), each row ascending, and
        the results are indexed as it is.
        """
        results = self._new_results(cuts, spans)
        batch, which = Queries(frames, offsets, cuts), np.arange(len(self.packs.members))
        self._sweep(batch, self.packs, which, None, results, stop)
        return results

    def reduce(
        self,
        queries: Sequence[Array],
        lengths: Array | None,
        summarise: Callable[[Results, slice], _Reduced],
        *,
        spans: bool = False,
        n_neighbors: int = 0,
        choose: Choose | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> list[_Reduced]:
        """Return ``summarise(results, chunk)`` for each chunk of the queries, in bounded memory.

        With ``spans``, the results hold each match's start and end. With ``n_neighbors``, a cost
        may be left inf where it is surely above that many others. With ``choose`` as well, it may
        be rough instead, unless that function picks it.
        """
        if lengths is None:
            lengths = np.array([[len(query) for query in queries]])
        stop = stop_flag()
        screens, pruned = n_neighbors and self._screens(n_neighbors), 0 if choose else n_neighbors
        # Built here, so that the threads do not each build their own.
        _ = (self._screen, choose and self._singles) if screens else self.packs
        n_rows = (lengths.sum(axis=0) if self.fragment else lengths.max(axis=0)).tolist()
        row_work = self._n_frames * (self._n_features + RECURRENCE_WORK)
        if self.fragment:
            row_work *= 4 + self._longest // 100
        n_threads = count_threads(n_jobs)
        if sum(n_rows) * row_work < _THREAD_WORK:
            n_threads = 1
        size = min(
            _CHUNK_QUERIES,
            _CHUNK_COSTS // (len(lengths) * len(self.recordings)),
            len(queries) // (8 * n_threads) if n_threads > 1 else len(queries),
        )
        size = max(size, 1)
        chunks = [slice(first, first + size) for first in range(0, len(queries), size)]
        long = max(sum(n_rows[chunk]) for chunk in chunks) * row_work > LONG_WORK
        # With too few queries to keep the threads busy, they share out the packs instead.
        pack_threads = n_threads if len(chunks) < n_threads and not pruned else 1

        def work(chunk: slice) -> _Reduced:
            batch, order = self._batch(queries[chunk], lengths[:, chunk])
            if screens:
                results = self._screened(batch, n_neighbors, choose, spans, stop)
            else:
                results = self._exact(batch, pruned, spans, stop, pack_threads)
            rank, each = order.argsort(axis=0), np.arange(len(batch.cuts))
            return summarise(Results(*(a[each, rank] if len(a) else a for a in results)), chunk)

        return run_tasks(
            work,
            chunks,
            n_jobs=n_threads,
            verbose=verbose,
            description="Aligning",
            stop=stop if long else None,
        )

    def nearest(
        self, queries: Sequence[Array], lengths: Array | None, n_neighbors: int, **run: Any
    ) -> tuple[Array, Array]:
        """Return the least costs and their indices, each (n_prefixes, n_queries, n_neighbors).

        They are those of a stable sort of all costs, though most costs are never computed.
        """
        chunks = self.reduce(
            queries,
            lengths,
            lambda results, _: least_costs(results.cost, n_neighbors),
            n_neighbors=n_neighbors,
            **run,
        )
        costs, indices = zip(*chunks)
        return np.concatenate(costs, axis=1), np.concatenate(indices, axis=1)

    def _new_results(self, cuts: Array, spans: bool) -> Results:
        shape = (*cuts.shape, len(self.recordings))
        ends = np.zeros((2, *shape), np.intp) if spans else (NO_SPANS, NO_SPANS)
        return Results(np.full(shape, np.inf, self.dtype), *ends)

    def _exact(
        self, batch: Queries, n_neighbors: int, spans: bool, stop: Array, n_threads: int = 1
    ) -> Results:
        """Sweep all packs, and abandon those that cannot hold one of ``n_neighbors``, if any."""
        results, pruning = self._new_results(batch.cuts, spans), NO_PRUNING
        if n_neighbors:
            pruning = start_pruning(batch.cuts, self.rule, n_neighbors, self._longest)
        run_tasks(
            lambda which: self._sweep(batch, self.packs, which, pruning, results, stop),
            [np.arange(k, len(self.packs.members), n_threads) for k in range(n_threads)],
            n_jobs=n_threads,
        )
        return results

    def _screened(
        self, batch: Queries, n_neighbors: int, choose: Choose | None, spans: bool, stop: Array
    ) -> Results:
        """Sweep roughly, and then again exactly where it matters."""
        rough, pruned = self._new_results(batch.cuts, spans), 0 if choose else n_neighbors
        if not (tolerance := self._screen.estimate(batch, self.rule, pruned, rough, stop)):
            return self._exact(batch, pruned, spans, stop)
        limit = partial(beyond, pruning=tolerance)
        chosen = rough.cost <= limit(least_costs(rough.cost, n_neighbors)[0][..., -1:])
        if choose:
            chosen |= choose(rough.cost, limit)
        wanted = (chosen * np.arange(1, chosen.shape[1] + 1)[:, None]).max(axis=1)
        if np.count_nonzero(wanted) > MOST_SURVIVORS * wanted.size:
            exact = self._exact(batch, pruned, spans, stop)
        else:
            # A few neighbours are packed anew each time, which saves a copy of all references.
            survivors, exact = (
                np.flatnonzero(wanted.any(axis=0)),
                self._new_results(batch.cuts, spans),
            )
            packs = self._singles if choose else self._pack_singly(survivors)
            wanted = wanted.take(packs.members[:, 0], axis=1)
            which = np.flatnonzero(wanted.any(axis=0))
            self._sweep(batch, packs, which, NO_PRUNING._replace(wanted=wanted), exact, stop)
        if not choose:
            return exact
        return Results(*(np.where(chosen, a, b) if len(a) else a for a, b in zip(exact, rough)))

    def _pack_singly(self, indices: Array) -> Packs:
        packs = pack([self.recordings[j] for j in indices], self.frame_cost.prepare, wide=False)
        packs.members[:] = indices[packs.members]
        return packs

    def _screens(self, n_neighbors: int) -> bool:
        """Tell whether a first, rough pass is sound, and could rule out enough to pay."""
        enough = 8 * n_neighbors <= MOST_SURVIVORS * len(self.recordings)
        return (
            enough
            and not self.fragment
            and can_screen(self.rule, self.frame_cost, self._n_features)
        )

    def _batch(self, queries: Sequence[Array], lengths: Array) -> tuple[Queries, Array]:
        """Join the frames that the cuts reach, and return the order that sorts the cuts."""
        cuts = np.sort(lengths.T, axis=1).astype(np.intp, order="C")
        frames = np.concatenate([query[:n] for query, n in zip(queries, cuts[:, -1])])
        frames = np.ascontiguousarray(self.frame_cost.prepare(frames), self.dtype)
        return Queries(frames, cuts[:, -1].cumsum() - cuts[:, -1], cuts), lengths.argsort(axis=0)

    def _sweep(
        self,
        batch: Queries,
        packs: Packs,
        which: Array,
        pruning: Pruning | None,
        results: Results,
        stop: Array,
    ) -> None:
        common = (batch, packs, which, self.rule, self.frame_cost.fusion)
        if self.fragment:
            sweep_segmental(*common, self.fragment, results, stop)
        else:
            sweep(*common, pruning, results, stop)
