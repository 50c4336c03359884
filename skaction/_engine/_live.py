"""Following queries that grow against a bank. Only each table's last row is kept."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._core import Array, aligned_empty, aligned_full, bare, check_memory, lane, part
from skaction._engine._bank import Bank
from skaction._engine._distances import ROWS, distances
from skaction._engine._packs import Packs, pack
from skaction._engine._recurrence import (
    PAD,
    Rule,
    advance,
    begin,
    divisor,
    least_in_row,
    raw_cost,
    window,
)

#: Cells of one kernel call, which keeps it short enough for Ctrl-C.
_CALL_CELLS = 2**25


class LiveBank(Bank):
    """Recordings of features without a unit, in groups. A query meets only those of its group."""

    def __init__(self, recordings: Sequence[Array], rule: Rule, groups: Array) -> None:
        super().__init__(recordings, rule)
        self.groups = groups
        self.pack_groups = groups[self.packs.members[:, 0]]
        #: Where each recording's first frame lies in a query's row: the place, and the lane.
        self.places = np.empty((len(recordings), 2), np.intp)
        packs, (p, lanes) = self.packs, np.nonzero(self.packs.lengths)
        self.places[packs.members[p, lanes]] = np.c_[packs.starts[p] + PAD * (p + 1), lanes]

    @cached_property
    def packs(self) -> Packs:
        """Wide packs only, in float32 unless a soft state needs float64's range."""
        dtype = np.float64 if self.rule.rate else np.float32
        return pack(self.recordings, dtype=dtype, groups=self.groups)


@part("LiveAlignments")
class LiveState(NamedTuple):
    """What growing queries save, in a form that does not depend on the packs."""

    n_frames: int
    #: Each query's group.
    groups: Array
    #: (n_recordings, n_queries): the costs so far.
    costs: Array
    #: (n_queries, the frames of all recordings): the last row of each table.
    rows: Array


class LiveQueries:
    """Queries that grow in step with each other. Their size does not grow with time."""

    def __init__(self, bank: LiveBank) -> None:
        self.bank, self.n_frames, self.groups = bank, 0, np.empty(0, np.intp)
        #: (n_recordings, n_queries): the cost so far, or inf between groups.
        self.costs = np.empty((len(bank.lengths), 0))
        blocks = bank.packs.blocks
        shape = (0, len(blocks) + PAD * len(bank.pack_groups), blocks.shape[2])
        self._rows = np.empty(shape, blocks.dtype)
        self._work_shape = ROWS, int(bank.lengths.max()) + PAD, blocks.shape[2]

    def choose(self, sources: Array, groups: Array) -> None:
        """Keep the queries numbered in ``sources``. At each -1, add one that was zeros so far."""
        shape = (len(sources), *self._rows.shape[1:])
        check_memory(
            float(np.prod(shape) * self._rows.itemsize),
            f"Following {len(sources):,} tracks against {len(self.costs):,}",
            "Use fewer or shorter tracks.",
        )
        rows, costs = self._rows[sources[sources >= 0]], self.costs[:, sources[sources >= 0]]
        self._rows, self.groups = aligned_full(shape, np.inf, rows.dtype), groups
        self.costs = np.full((len(costs), len(sources)), np.inf)
        self._rows[sources >= 0], self.costs[:, sources >= 0] = rows, costs
        new = np.flatnonzero(sources < 0)
        self._run(np.zeros((len(new), self.n_frames, self.bank.packs.blocks.shape[1])), new, 0)

    def extend(self, frames: Array) -> None:
        """Take every query's next frames, shaped (n_queries, n_frames, n_features)."""
        self._run(frames, np.arange(len(frames)), self.n_frames)
        self.n_frames += frames.shape[1]

    def shared_ends(self, partner: Array, sets: Array, starts: Array) -> tuple[Array, Array]:
        """Return the mean cost for sets of pairs to end at each frame together, and the best frame.

        Set r has the recordings ``sets[r]:sets[r + 1]``, of one length, and its costs begin at
        ``starts[r]``. ``partner`` gives each recording's query, or -1.
        """
        places, rule = self.bank.places, self.bank.rule
        ends, best = np.zeros(starts[-1]), np.zeros(len(sets) - 1, np.intp)
        _shared_ends(self._rows, places, rule, self.n_frames, partner, sets, starts, ends, best)
        return ends, best

    def save(self) -> LiveState:
        """Return the state, from which other queries can go on."""
        rows = self._rows[(slice(None), *self._cells())]
        return LiveState(self.n_frames, self.groups, self.costs, rows)

    def load(self, state: LiveState) -> None:
        """Take up what :meth:`save` gave."""
        self.choose(np.full(len(state.groups), -1), np.array(state.groups, np.intp))
        self._rows[(slice(None), *self._cells())] = state.rows
        self.n_frames, self.costs[:] = state.n_frames, state.costs

    def _cells(self) -> tuple[Array, Array]:
        """Return the place and the lane of every frame of every recording."""
        places, lanes = self.bank.places.repeat(self.bank.lengths, axis=0).T
        return places + np.concatenate([np.arange(n) for n in self.bank.lengths]), lanes

    def _run(self, frames: Array, queries: Array, done: int) -> None:
        bank, size = self.bank, ROWS * max(1, _CALL_CELLS // (ROWS * self._rows.size + 1))
        for top in range(0, frames.shape[1], size):
            some = frames[:, top : top + size].astype(self._rows.dtype, order="C")
            meets = bank.pack_groups[:, None] == self.groups[queries]
            job, work = (
                (some, queries, meets, done + top),
                aligned_empty(self._work_shape, some.dtype),
            )
            _advance(bank.packs[:4], bank.rule, *job, work, self._rows, self.costs)


@bare
def _advance(
    packs: tuple[Array, Array, Array, Array],
    rule: Rule,
    frames: Array,
    queries: Array,
    meets: Array,
    done: int,
    work: Array,
    rows: Array,
    costs: Array,
) -> None:
    """Move the rows of ``queries`` on by ``frames``, in each pack that ``meets`` marks for them."""
    all_blocks, starts, members, lengths = packs
    n, columns = done + frames.shape[1], (np.intp(0), frames.shape[2])
    for p in range(len(meets)):
        blocks, m = all_blocks[starts[p] :], lengths[p, 0]
        for k in range(len(queries)):
            if not meets[p, k]:
                continue
            row = rows[queries[k], starts[p] + PAD * p :]
            if done == 0:
                begin(row, work[0], m, rule)  # no origins are kept
            for top in range(done, n, ROWS):
                bottom = min(top + ROWS, n)
                some, reach = (top - done, bottom - done), window(rule, bottom - 1, m)[1]
                reached = np.intp(0), reach
                distances(frames[k], some, blocks, reached, columns, np.bool_(True), work)
                for i in range(top, bottom):
                    left, right = window(rule, i, m)
                    advance(row, row, work, i - top, left, right, i == 0, rule, np.bool_(False))
            column = least_in_row(row, np.intp(0), window(rule, n - 1, m)[1])[1]
            for each in range(lengths.shape[1]):
                length = lengths[p, each]
                if length:
                    span = int(lane(column, each)) + 1 if rule.open_end else length
                    total = raw_cost(np.float64(row[PAD + span - 1, each]), rule.rate)
                    costs[members[p, each], queries[k]] = total / divisor(rule, n, span)


@bare
def _shared_ends(
    rows: Array,
    places: Array,
    rule: Rule,
    n: int,
    partner: Array,
    sets: Array,
    starts: Array,
    ends: Array,
    best: Array,
) -> None:
    for r in range(len(best)):
        own, n_pairs = ends[starts[r] : starts[r + 1]], 0
        for member in range(sets[r], sets[r + 1]):
            if partner[member] >= 0:
                row, n_pairs = rows[partner[member], places[member, 0] :], n_pairs + 1
                for j in range(len(own)):
                    own[j] += raw_cost(np.float64(row[j, places[member, 1]]), rule.rate)
        least = np.inf
        for j in range(len(own)):
            own[j] /= divisor(rule, n, j + 1) * max(n_pairs, 1)
            if own[j] < least:
                least, best[r] = own[j], j
