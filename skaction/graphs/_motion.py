"""Aligning each node of a growing scene with the tracks of all references, a row at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, aligned_full, check_memory, kernel, lane, lanes
from skaction._engine import (
    PAD,
    ROWS,
    Rule,
    advance,
    begin,
    distances,
    divisor,
    least_in_row,
    raw_cost,
    window,
)

#: Cells of one kernel call, which keeps it short enough for Ctrl-C.
_CALL_CELLS = 2**25


class TrackPacks(NamedTuple):
    """Tracks side by side, a group at a time. A node is aligned with the tracks of its group."""

    #: (n_blocks, n_features, lanes). Pack p is ``blocks[starts[p]:starts[p + 1]]``: room for a
    #: row's padding, and then a block for each step. So a row is laid out as its group's blocks.
    blocks: Array
    starts: Array
    #: Group g has the packs ``groups[g]:groups[g + 1]``.
    groups: Array
    #: (n_packs, lanes): the track in each lane, or -1.
    members: Array
    #: For each track: its number of steps, the block of its first step, and its lane.
    lengths: Array
    first_block: Array
    lane: Array


def pack_tracks(tracks: Sequence[Array], groups: Array, n_groups: int, rule: Rule) -> TrackPacks:
    """Pack tracks of similar length together."""
    # Features have no unit, so float32 holds them well. A soft state needs float64's range.
    dtype = np.float64 if rule.rate else np.float32
    width = lanes(dtype)
    lengths = np.array([len(track) for track in tracks])
    order = np.argsort(-lengths, kind="stable")
    packs, bounds = [], [0]
    for group in range(n_groups):
        chosen = order[groups[order] == group]
        packs += [chosen[k : k + width] for k in range(0, len(chosen), width)]
        bounds.append(len(packs))
    starts = np.cumsum([0, *(PAD + lengths[pack[0]] for pack in packs)])
    blocks = aligned_full((starts[-1], tracks[0].shape[1], width), np.inf, dtype)
    members = np.full((len(packs), width), -1)
    first_block, lane_of = np.empty((2, len(tracks)), np.intp)
    for p, pack in enumerate(packs):
        members[p, : len(pack)] = pack
        for each, index in enumerate(pack):
            first_block[index], lane_of[index] = starts[p] + PAD, each
            blocks[starts[p] + PAD :][: lengths[index], :, each] = tracks[index]
    return TrackPacks(blocks, starts, np.array(bounds), members, lengths, first_block, lane_of)


class Alignments:
    """The last row of each node's table against each track. Its size does not grow with time."""

    def __init__(self, packs: TrackPacks) -> None:
        self.n_steps = 0
        self.groups = np.empty(0, np.intp)
        #: (n_tracks, n_nodes): the alignment cost so far, or inf between groups.
        self.costs = np.empty((len(packs.lengths), 0))
        #: Node i has block b of the packs at ``rows[shifts[i] + b]``.
        self.rows, self.shifts = packs.blocks[:0, 0].copy(), np.empty(0, np.intp)

    def add(self, packs: TrackPacks, rule: Rule, groups: Array) -> None:
        """Add nodes, whose tracks are zeros over the steps so far."""
        bounds = packs.starts[packs.groups]
        sizes = np.diff(bounds)[groups]
        ends = len(self.rows) + sizes.cumsum()
        check_memory(
            float(packs.blocks[0, 0].nbytes) * ends[-1],
            f"Aligning {len(self.groups) + len(groups):,} entities with {len(packs.lengths):,}",
            "Raise step, or use fewer entities or training scenes.",
        )
        rows = aligned_full((ends[-1], self.rows.shape[1]), np.inf, self.rows.dtype)
        rows[: len(self.rows)] = self.rows
        known = len(self.groups)
        self.rows, self.groups = rows, np.concatenate([self.groups, groups])
        self.shifts = np.concatenate([self.shifts, ends - sizes - bounds[groups]])
        self.costs = np.hstack([self.costs, np.full((len(self.costs), len(groups)), np.inf)])
        zeros = np.broadcast_to(0.0, (len(groups), self.n_steps, packs.blocks.shape[1]))
        self._run(packs, rule, zeros, known, 0)

    def extend(self, packs: TrackPacks, rule: Rule, motion: Array) -> None:
        """Take every node's next steps, shaped (n_nodes, n_steps, n_features)."""
        self._run(packs, rule, motion, 0, self.n_steps)
        self.n_steps += motion.shape[1]

    def _run(self, packs: TrackPacks, rule: Rule, motion: Array, node: int, done: int) -> None:
        size = ROWS * max(1, _CALL_CELLS // (ROWS * self.rows.size + 1))
        state = (self.rows, self.shifts, self.groups, self.costs)
        for top in range(0, motion.shape[1], size):
            steps = motion[:, top : top + size].astype(self.rows.dtype, order="C")
            _advance(packs, rule, steps, node, done + top, state)


@kernel
def _advance(
    packs: TrackPacks, rule: Rule, motion: Array, first_node: int, done: int, state: tuple
) -> None:
    rows, shifts, groups, costs = state
    work = np.empty((ROWS, packs.lengths.max(), rows.shape[1]), rows.dtype)
    n_new, n = motion.shape[1], done + motion.shape[1]
    columns = (np.intp(0), motion.shape[2])
    for p in range(len(packs.members)):
        start, stop = packs.starts[p], packs.starts[p + 1]
        pack, m = packs.blocks[start + PAD : stop], stop - start - PAD
        for node in range(first_node, len(groups)):
            if not packs.groups[groups[node]] <= p < packs.groups[groups[node] + 1]:
                continue
            row = rows[shifts[node] + start : shifts[node] + stop]
            if done == 0:
                begin(row, work.reshape(-1, rows.shape[1]), m, rule)  # no origins are kept
            for top in range(0, n_new, ROWS):
                bottom = min(top + ROWS, n_new)
                reach = (np.intp(0), window(rule, done + bottom - 1, m)[1])
                distances(
                    motion[node - first_node], (top, bottom), pack, reach, columns, True, work
                )
                for i in range(done + top, done + bottom):
                    left, right = window(rule, i, m)
                    advance(row, row, work, i - done - top, left, right, i == 0, rule, False)
            column = least_in_row(row, 0, window(rule, n - 1, m)[1])[1]
            for each, track in enumerate(packs.members[p]):
                if track >= 0:
                    span = int(lane(column, each)) + 1 if rule.open_end else packs.lengths[track]
                    total = raw_cost(np.float64(row[PAD + span - 1, each]), rule.rate)
                    costs[track, node] = total / divisor(rule, n, span)
