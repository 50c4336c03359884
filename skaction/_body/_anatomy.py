"""What a skeleton's tree and names say about a body: its limbs, its sides and the way it faces."""

import numpy as np

from skaction._body._names import find_twins
from skaction._body._skeleton import Skeleton
from skaction._core import Array


def find_limbs(skeleton: Skeleton) -> list[list[int]]:
    """Return the largest subtrees that hold from three nodes to a third of all, base first."""
    tree, n_nodes = skeleton.tree(), len(skeleton.nodes)
    below = [[node] for node in range(n_nodes)]
    for parent, child in tree[::-1]:
        below[parent] += below[child]
    return [
        below[child]
        for parent, child in tree
        if 3 <= len(below[child]) <= n_nodes / 3 < len(below[parent])
    ]


def spread_nodes(pose: Array, root: int, count: int) -> Array:
    """Return the root, and then in turn the node of ``pose`` farthest from those taken."""
    gaps = np.linalg.norm(pose[:, None] - pose, axis=2)
    gaps = np.round(gaps / (gaps.max() or 1), 6)  # so that rounding, and so units, break no tie
    chosen = [root]
    for _ in range(min(count, len(pose)) - 1):
        chosen.append(int(gaps[chosen].min(axis=0).argmax()))
    return np.unique(chosen)


def swap_sides(skeleton: Skeleton) -> tuple[Array, Array]:
    """Return each node's twin on the other side or itself, and the left nodes next to the trunk."""
    twins, lefts = find_twins(skeleton.nodes)
    inner = [
        child for parent, child in skeleton.tree() if child in lefts and twins[parent] == parent
    ]
    return twins, np.array(inner, dtype=np.intp)


def find_axes(pose: Array, twins: Array, lefts: Array) -> tuple[int, int]:
    """Return the axis along a mean pose's midline, and the one across it."""
    up = int(np.ptp(pose + pose[twins], axis=0).argmax())
    across = np.abs((pose[twins[lefts]] - pose[lefts]).sum(axis=0))
    across[up] = -1
    return up, int(across.argmax())


def turn(vectors: Array, across: Array, up: int, side: int) -> Array:
    """Turn each frame's 3-D vectors about ``up``, so that its ``across`` lies along ``side``."""
    front = 3 - up - side
    angle = np.arctan2(across[:, front], across[:, side])[:, None]
    cos, sin = np.cos(angle), np.sin(angle)
    turned = vectors.copy()
    turned[..., side] = cos * vectors[..., side] + sin * vectors[..., front]
    turned[..., front] = cos * vectors[..., front] - sin * vectors[..., side]
    return turned
