"""Bringing any body to the size and build of the training bodies."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skaction._body._anatomy import find_loose_bones
from skaction._body._geometry import bone_lengths, distance
from skaction._body._skeleton import Skeleton
from skaction._core import Array, bare, part
from skaction._learn import blend, quantiles

#: The frames over which a body's size is averaged: few enough to follow a step back.
SIZE_MEMORY = 30.0


@part("BodySize")
class Size(NamedTuple):
    """The recent mean of the sum of a body's bones, and the frames so far."""

    mean: float = 0.0
    n_frames: int = 0


@part("Proportions")
@dataclass(frozen=True, eq=False)
class Proportions:
    """The bones of a usual training body."""

    tree: Array
    #: 0 for a bone between two separate bodies, which keep no distance.
    lengths: Array
    #: The bones that are given their lengths. The others are scaled alike, by the body's size.
    fixed: Array
    #: The frames over which that size is averaged; with 0, nothing is scaled.
    memory: float

    @classmethod
    def learn(cls, skeleton: Skeleton, nodes: Array, *, fixed: bool, memory: float) -> Self:
        """Take each bone's median length in (n_frames, n_nodes, n_dims) positions."""
        tree = skeleton.tree()
        lengths = quantiles(bone_lengths(nodes, tree), 0.5) * ~find_loose_bones(skeleton)
        return cls(tree, lengths, fixed & (lengths > 0), memory)

    def rebuild(self, size: Size, nodes: Array) -> tuple[Size, Array, Array]:
        """Return the next size, the nodes about the root as a usual body's, and their scales."""
        nodes = np.require(nodes, np.float64, ["C", "W"])
        body, scales, spare = np.zeros(nodes.shape), np.empty(len(nodes)), np.empty(len(self.tree))
        bones = self.tree, self.lengths, self.fixed
        mean = _rebuild(nodes, *bones, self.memory, *size, body, scales, spare)
        return Size(mean, size.n_frames + len(nodes)), body, scales


@bare
def _rebuild(
    nodes: Array,
    tree: Array,
    lengths: Array,
    fixed: Array,
    memory: float,
    size: float,
    n_before: int,
    body: Array,
    scales: Array,
    now: Array,
) -> float:
    for t in range(len(nodes)):
        frame, out, total, wanted, scale = nodes[t], body[t], 0.0, 0.0, 1.0
        for bone in range(len(tree)):
            now[bone] = distance(frame, tree[bone, 0], frame, tree[bone, 1])
            if lengths[bone] > 0:
                total += now[bone]
                wanted += lengths[bone]
        if memory > 0:
            count = n_before + t + 1.0
            size = blend(total, size, 1 - 1 / (count if count < memory else memory))
            scale = wanted / size if size > 0 else 0.0
        scales[t] = scale
        for bone in range(len(tree)):
            parent, child, stretch = tree[bone, 0], tree[bone, 1], scale
            if fixed[bone]:
                stretch = lengths[bone] / now[bone] if now[bone] > 0 else 0.0
            for k in range(frame.shape[1]):
                out[child, k] = out[parent, k] + stretch * (frame[child, k] - frame[parent, k])
    return size
