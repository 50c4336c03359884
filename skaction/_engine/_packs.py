"""References laid out side by side, so that one instruction advances several of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from skaction._core import Array, aligned_empty, bare, lanes

# What the recurrence costs a cell, in features of a frame cost, in a lane and on its own.
HARD_OVERHEADS, SOFT_OVERHEADS = (20, 70), (50, 300)
# Below this least fill, an empty lane costs much less than a reference on its own does.
_CHEAP_LANES = 0.8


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
    wide: Array


def pack(
    references: Sequence[Array],
    prepare: Callable[[Array], Array] = np.asarray,
    *,
    dtype: DTypeLike = np.float64,
    wide: bool = True,
    unused: ArrayLike = np.inf,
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
        teams = _group(lengths, width if wide else 1, least_fill)
        is_wide = [len(team) > 1 for team in teams]
        n_wide = sum(is_wide)
        left_over = 0 < len(teams) - n_wide <= width and all(is_wide[:n_wide])
        if left_over and n_wide > 1 and least_fill < _CHEAP_LANES:
            # The few shortest share a pack too: that wastes little, and saves compiling a kernel.
            teams, is_wide = (
                [*teams[:n_wide], np.concatenate(teams[n_wide:])],
                [True] * (n_wide + 1),
            )
    else:
        members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        teams = [own[team] for own in members for team in _group(lengths[own], width, 0)]
        is_wide = [True] * len(teams)
    sizes = [lengths[t[0]] if w else -(-lengths[t[0]] // width) for t, w in zip(teams, is_wide)]
    starts = np.cumsum([0, *sizes], dtype=np.intp)
    packs = Packs(
        aligned_empty((starts[-1], n_features, width), dtype),
        starts,
        np.zeros((len(teams), width), np.intp),
        np.zeros((len(teams), width), np.intp),
        np.array(is_wide),
    )
    for p, group in enumerate(teams):
        packs.members[p, : len(group)] = group
        packs.lengths[p, : len(group)] = lengths[group]
        blocks = packs.blocks[starts[p] : starts[p + 1]]
        # Gaps lie in a single pack's last block, and past a wide one's shortest lane.
        blocks[packs.lengths[p, -1] if is_wide[p] else -1 :] = unused
        for position, index in enumerate(group):
            frames = prepare(references[index])
            if is_wide[p]:
                blocks[: len(frames), :, position] = frames
            else:
                fill_single(blocks, np.require(frames, dtype, ["C", "W"]))
    return packs


@bare
def fill_single(blocks: Array, frames: Array) -> None:
    """Write one reference's frames into the lanes of each block in turn."""
    width = blocks.shape[2]
    for b in range(len(blocks)):
        first = np.uintp(b * width)
        for k in range(frames.shape[1]):
            for each in range(np.uintp(min(width, len(frames) - b * width))):
                blocks[b, k, each] = frames[first + each, k]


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
