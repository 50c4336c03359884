"""References laid out side by side, so that one instruction advances several of them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array, aligned_empty, kernel, lanes

# What the recurrence costs a cell, in features of a frame cost, in a lane and on its own.
HARD_OVERHEADS, SOFT_OVERHEADS = (20, 70), (50, 300)


class Packs(NamedTuple):
    """Packs of references of similar length. Unused places cost inf.

    A *wide* pack has a reference in each lane and a block for each frame. A *single* pack has one
    reference, whose frames fill the lanes of each block in turn.
    """

    #: (n_blocks, n_features, lanes); pack p is ``blocks[starts[p]:starts[p + 1]]``.
    blocks: Array
    starts: Array
    #: (n_packs, lanes): indices and lengths of the references, longest first; 0 in empty lanes.
    members: Array
    lengths: Array


def pack(
    references: Sequence[Array],
    prepare: Callable[[Array], Array] = np.asarray,
    *,
    dtype: Any = np.float64,
    wide: bool = True,
    unused: Any = np.inf,
    overheads: tuple[int, int] = HARD_OVERHEADS,
    groups: Array | None = None,
) -> Packs:
    """Pack the references' frames, after ``prepare``; ``unused`` fills the other places.

    Given each reference's group, every pack is wide, and holds references of one group.
    """
    width, n_features = lanes(dtype), prepare(references[0][:1]).shape[1]
    lengths = np.array([len(reference) for reference in references])
    least_fill = (n_features + overheads[0]) / (n_features + overheads[1])
    if groups is None:
        teams, fewest = _group(lengths, width if wide else 1, least_fill), 2
    else:
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        teams, fewest = [own[team] for own in members for team in _group(lengths[own], width, 0)], 1
    sizes = [lengths[t[0]] if len(t) >= fewest else -(-lengths[t[0]] // width) for t in teams]
    starts = np.cumsum([0, *sizes], dtype=np.intp)
    packs = Packs(
        aligned_empty((starts[-1], n_features, width), dtype),
        starts,
        np.zeros((len(teams), width), np.intp),
        np.zeros((len(teams), width), np.intp),
    )
    for p, group in enumerate(teams):
        packs.members[p, : len(group)] = group
        packs.lengths[p, : len(group)] = lengths[group]
        blocks = packs.blocks[starts[p] : starts[p + 1]]
        # Gaps lie in a single pack's last block, and past a wide one's shortest lane.
        blocks[packs.lengths[p, -1] if len(group) >= fewest else -1 :] = unused
        for position, index in enumerate(group):
            frames = prepare(references[index])
            if len(group) >= fewest:
                blocks[: len(frames), :, position] = frames
            else:
                fill_single(blocks, np.require(frames, dtype, ["C", "W"]))
    return packs


@kernel
def fill_single(blocks: Array, frames: Array) -> None:
    """Write one reference's frames into the lanes of each block in turn."""
    width = blocks.shape[2]
    for b in range(len(blocks)):
        some = frames[b * width : (b + 1) * width]
        for k in range(frames.shape[1]):
            for each in range(len(some)):
                blocks[b, k, each] = some[each, k]


def _group(lengths: Array, width: int, least_fill: float) -> list[Array]:
    """Group by length, leaving alone a reference whose pack would be mostly padding."""
    order = np.argsort(-lengths, kind="stable")
    groups = []
    while len(order):
        candidates = lengths[order[:width]]
        size = width if candidates.sum() >= least_fill * width * candidates[0] else 1
        groups.append(order[:size])
        order = order[size:]
    return groups
