"""Apriori mining of patterns, one length at a time."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skaction._core import Array, check_memory, progress, run_tasks
from skaction.patterns._scan import TASK_STEPS, window_limits
from skaction.patterns._sketch import LANES, embed, fit_space, rounding_margin, summarise
from skaction.patterns._windows import find_overlaps, follow_leaders, keep_matches, sum_windows

_TASKS_PER_BATCH = 16


class Mined(NamedTuple):
    """Patterns of one length that may enter the codebook, and their counts of matches."""

    patterns: Array
    support: Array


class _Candidates(NamedTuple):
    #: (n_candidates, length, n_features)
    patterns: Array
    #: A row for each, true at the first frames of its matches.
    matches: csr_array
    #: Whether it comes only from patterns that joined themselves.
    prolonged: Array

    @property
    def support(self) -> Array:
        return np.diff(self.matches.indptr)


class Miner:
    """The training frames, and the steps of mining on them."""

    def __init__(
        self,
        frames: Array,
        lengths: Array,
        *,
        lam: float,
        epsilon: float,
        max_candidates: int,
        n_jobs: int | None,
    ) -> None:
        self.frames, self.limits = frames, window_limits(lengths)
        self.epsilon, self.max_candidates, self.n_jobs = epsilon, max_candidates, n_jobs
        self.space = fit_space(frames, lam)
        self.rows, self.sketches = embed(frames, self.space)

    def mine(
        self, lengths: range, min_support: float, rng: np.random.RandomState, verbose: int = 0
    ) -> Iterator[Mined]:
        """Yield, for each length, the infrequent patterns and the frequent ones that end there."""
        level = self._merge_windows(lengths[0], rng, verbose)
        for length in progress(lengths, verbose, "Growing patterns"):
            patterns, support = level.patterns, level.support
            frequent = np.argsort(-support, kind="stable")[: np.sum(support >= min_support)]
            stays = support > 0
            pairs = np.empty((0, 2), dtype=np.intp)
            if len(frequent) and length < lengths[-1]:
                pairs = self._pair_up(patterns[frequent], support[frequent])
            if not len(pairs):
                yield Mined(patterns[stays], support[stays])
                return
            longer, children = self._join(level.matches[frequent], pairs, length)
            # Joining another pattern uses both up. A chain of patterns that join only themselves
            # leaves its first link and its last frequent one.
            heads, tails = frequent[pairs.T]
            goes_on = (children >= 0) & (longer.support[children] >= min_support)
            used = (heads != tails) | (level.prolonged[heads] & goes_on)
            stays[heads[used]] = stays[tails[used]] = False
            yield Mined(patterns[stays], support[stays])
            level = longer

    def _merge_windows(self, length: int, rng: np.random.RandomState, verbose: int) -> _Candidates:
        """Merge all windows of one length, in random order, into the first candidates."""
        starts = rng.permutation(np.flatnonzero(self.limits >= length))
        groups = self._group(self.rows, self.sketches, starts, length, verbose)
        windows = _membership(groups, starts, len(self.frames))
        means = self._sum(windows, length) / np.diff(windows.indptr)[:, None, None]
        return _Candidates(means, self._match(means, windows), np.zeros(len(means), dtype=bool))

    def _group(
        self, rows: Array, sketches: Array, starts: Array, length: int, verbose: int = 0
    ) -> Array:
        """Give each window, in order, to the first group whose first window it is similar to."""
        width, capacity = self.frames.shape[1], min(self.max_candidates, len(starts))
        summaries = summarise(sketches, starts, np.full(len(starts), length))
        margin = rounding_margin(sketches, width, length)
        leaders = np.zeros(capacity, dtype=np.intp)
        packs = np.zeros((capacity // LANES + 1, LANES + 1, LANES), dtype=np.float32)
        groups = np.empty(len(starts), dtype=np.intp)
        n_leaders = 0

        def follow(some: Array, places: int, first: int) -> int:
            windows = rows, starts[some], summaries[some], length
            known = leaders[:places], packs, first, n_leaders
            own = np.empty(len(some), dtype=np.intp)
            count = follow_leaders(*windows, self.epsilon, margin, *known, own)
            groups[some] = own
            return count

        def place(batch: list[Array]) -> None:
            # Threads try the leaders that there are. Only the rest need to go one by one.
            nonlocal n_leaders
            n_tried = n_leaders
            run_tasks(lambda some: follow(some, n_tried, 0), batch, n_jobs=self.n_jobs)
            for some in batch:
                n_leaders = follow(some[groups[some] < 0], capacity, n_tried)

        size = max(1, TASK_STEPS // (capacity * max(width, LANES) * length // 3 + 1))
        tasks = np.split(np.arange(len(starts)), range(size, len(starts), size))
        batches = [
            tasks[at : at + _TASKS_PER_BATCH] for at in range(0, len(tasks), _TASKS_PER_BATCH)
        ]
        run_tasks(place, batches, verbose=verbose, description="Merging windows")
        return groups

    def _for_lists(
        self, work: Callable[[slice, Array, Array], None], windows: csr_array, length: int
    ) -> None:
        """Call ``work(lists, bounds, members)`` on slices of the rows of ``windows``."""
        bounds, members = windows.indptr.astype(np.intp), windows.indices.astype(np.intp)
        size = max(1, TASK_STEPS // (16 * length * self.rows[0].size))
        edges = [0, *(np.flatnonzero(np.diff(bounds[:-1] // size)) + 1), len(bounds) - 1]
        run_tasks(
            lambda span: work(slice(*span), bounds[span[0] : span[1] + 1], members),
            list(pairwise(edges)),
            n_jobs=self.n_jobs,
        )

    def _sum(self, windows: csr_array, length: int) -> Array:
        """Return the sum of each row's windows."""
        shape = windows.shape[0], length, self.frames.shape[1]
        check_memory(8 * np.prod(shape, dtype=float), "Mining", "Lower max_candidates.")
        sums = np.zeros(shape)

        def work(lists: slice, bounds: Array, members: Array) -> None:
            sum_windows(self.frames, bounds, members, np.empty(shape[2]), sums[lists])

        self._for_lists(work, windows, length)
        return sums

    def _embed(self, patterns: Array) -> tuple[Array, Array]:
        return embed(patterns.reshape(-1, patterns.shape[2]), self.space)

    def _match(self, patterns: Array, windows: csr_array) -> csr_array:
        """Keep, of each pattern's windows, those that are similar to it."""
        kept = np.zeros(windows.nnz, dtype=bool)

        def work(lists: slice, bounds: Array, members: Array) -> None:
            rows = self._embed(patterns[lists])[0]
            squares = np.zeros((patterns.shape[1], LANES), dtype=np.float32)
            keep_matches(self.rows, rows, bounds, members, self.epsilon, squares, kept)

        self._for_lists(work, windows, patterns.shape[1])
        return _select(windows, kept)

    def _pair_up(self, patterns: Array, support: Array) -> Array:
        """Return, in order, the (head, tail) pairs of patterns that can be joined."""
        n_patterns, length, width = patterns.shape
        rows, sketches = self._embed(patterns)
        limit = -np.log(self.epsilon)
        # A head's second frame and its tail's first are also close along the first component.
        keys = sketches[:, 0].reshape(n_patterns, length)
        tails = np.argsort(keys[:, 0])
        reach = limit + rounding_margin(sketches, width, length) if length > 1 else np.inf
        spans = np.searchsorted(keys[tails, 0], keys[:, min(1, length - 1), None] + [-reach, reach])
        n_bytes = 0.0

        def work(heads: Array) -> Array:
            nonlocal n_bytes
            pairs = find_overlaps(rows, length, heads, tails, spans[heads], limit)
            n_bytes += 24.0 * len(pairs) * (length + 1) * width + 16.0 * support[pairs].sum()
            what = f"Joining {n_patterns:,} frequent patterns of {length} frames"
            check_memory(n_bytes, what, "Raise min_support or min_length.")
            return pairs

        size = max(1, TASK_STEPS // (16 * n_patterns * rows[0].size))
        tasks = np.split(np.arange(n_patterns), range(size, n_patterns, size))
        pairs = np.concatenate(run_tasks(work, tasks))
        return pairs[np.lexsort(pairs.T[::-1])]

    def _join(self, matches: csr_array, pairs: Array, length: int) -> tuple[_Candidates, Array]:
        """Average each pair's matches into a longer pattern, and merge those in order.

        Also returns the candidate that each pair went into, or -1.
        """
        sums, support = self._sum(matches, length), np.diff(matches.indptr)

        def average(groups: Array) -> tuple[Array, list[csr_array]]:
            parents = [_membership(groups, side, len(sums), np.float64) for side in pairs.T]
            joined = np.zeros((parents[0].shape[0], length + 1, sums.shape[2]))
            counts = np.zeros((*joined.shape[:2], 1))
            for shift, side in enumerate(parents):
                added = side @ sums.reshape(len(sums), -1)
                joined[:, shift : shift + length] += added.reshape(len(added), length, -1)
                counts[:, shift : shift + length] += (side @ support)[:, None, None]
            return joined / counts, parents

        each = np.arange(len(pairs))
        groups = self._group(*self._embed(average(each)[0]), each * (length + 1), length + 1)
        patterns, parents = average(groups)
        # A longer window starts at a head's match, or a frame before a tail's.
        longer = []
        for shift, side in enumerate(parents):
            starts = matches.indices - shift
            fits = (starts >= 0) & (self.limits[starts] > length)
            longer.append(side.astype(bool) @ _select(matches, fits, shift))
        windows = longer[0] + longer[1]
        windows.sort_indices()
        mixed = groups[(pairs[:, 0] != pairs[:, 1]) & (groups >= 0)]
        prolonged = np.bincount(mixed, minlength=len(patterns)) == 0
        return _Candidates(patterns, self._match(patterns, windows), prolonged), groups


def _membership(groups: Array, members: Array, n_columns: int, dtype: type = bool) -> csr_array:
    """Return a row for each group, which counts its members. Group -1 is left out."""
    placed = groups >= 0
    entries = np.ones(placed.sum(), dtype=dtype), (groups[placed], members[placed])
    return csr_array(entries, shape=(groups.max() + 1, n_columns))


def _select(windows: csr_array, kept: Array, shift: int = 0) -> csr_array:
    """Return the entries that ``kept`` marks, moved ``shift`` frames back."""
    bounds = np.r_[0, np.cumsum(kept)][windows.indptr]
    return csr_array((kept[kept], windows.indices[kept] - shift, bounds), shape=windows.shape)
