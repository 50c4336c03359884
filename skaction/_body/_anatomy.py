"""What a skeleton's tree and names say about a body: its limbs, its sides and its links."""

from itertools import combinations, product

import numpy as np

from skaction._body._names import find_partners, find_twins
from skaction._body._skeleton import Skeleton
from skaction._core import Array


def subtrees(skeleton: Skeleton) -> list[list[int]]:
    """Return each node followed by all those below it."""
    below = [[node] for node in range(len(skeleton.nodes))]
    for parent, child in skeleton.tree()[::-1]:
        below[parent] += below[child]
    return below


def find_limbs(skeleton: Skeleton) -> list[list[int]]:
    """Return the largest subtrees that hold from three nodes to a third of all, base first."""
    tree, n_nodes, below = skeleton.tree(), len(skeleton.nodes), subtrees(skeleton)
    return [
        below[child]
        for parent, child in tree
        if 3 <= len(below[child]) <= n_nodes / 3 < len(below[parent])
    ]


def find_hands(skeleton: Skeleton) -> list[list[int]]:
    """Return the subtrees that are hands on a larger body: five chains from one base."""
    tree, below = skeleton.tree(), subtrees(skeleton)
    fingers = np.bincount([parent for parent, child in tree if 3 <= len(below[child]) <= 4] or [0])
    return [below[k] for k in np.flatnonzero(fingers == 5) if 2 * len(below[k]) <= len(below)]


def find_loose_bones(skeleton: Skeleton) -> Array:
    """Tell which bones of the tree join separate bodies, two people or two hands, at a centre."""
    from_root = skeleton.tree()[:, 0] == skeleton.nodes.index(skeleton.root)
    separate = skeleton.root == "center" and skeleton.root in skeleton.virtual
    return from_root & (separate and not from_root.all())


def find_links(skeleton: Skeleton) -> Array:
    """Return the pairs of joints that a bone joins; a virtual joint stands for those around it."""
    around = {name: [name] for name in skeleton.joints} | dict(skeleton.virtual)
    if find_loose_bones(skeleton).any():
        around[skeleton.root] = []
    pairs = [pair for name in skeleton.virtual for pair in combinations(around[name], 2)]
    pairs += [pair for one, other in skeleton.bones for pair in product(around[one], around[other])]
    links = {tuple(sorted(map(skeleton.joints.index, pair))) for pair in pairs}
    return np.array([(j, k) for j, k in sorted(links) if j != k], np.intp).reshape(-1, 2)


def find_swaps(skeleton: Skeleton) -> Array:
    """Return the orders of joints that a tracker may confuse with the right one, a row each.

    They exchange the people of a pair, all of left and right, or one pair of limbs.
    """
    count, twins, lefts = len(skeleton.joints), *swap_sides(skeleton)
    own, below = np.arange(len(twins)), subtrees(skeleton)
    limbs = [below[left] for left in lefts if len(below[left]) > 2]
    swaps = [find_partners(skeleton.nodes), twins]
    swaps += [np.where(np.isin(own, limb) | np.isin(twins, limb), twins, own) for limb in limbs]
    kept = dict.fromkeys(tuple(swap[:count]) for swap in swaps if swap[:count].max() < count)
    kept.pop(tuple(own[:count]), None)
    return np.array(list(kept), np.intp).reshape(-1, count)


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
