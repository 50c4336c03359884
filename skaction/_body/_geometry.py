"""Numerics of pose features. ``joints`` is (n_frames, n_nodes, n_dims), ``tree`` a skeleton's."""

import numpy as np

from skaction._core import Array, inline, kernel


@inline
def distance(one: Array, i: int, other: Array, j: int) -> float:
    """Return the distance between row i of one array and row j of another."""
    total = 0.0
    for axis in range(one.shape[1]):
        total += (one[i, axis] - other[j, axis]) ** 2
    return np.sqrt(total)


@kernel
def bone_lengths(joints: Array, tree: Array) -> Array:
    """Return the length of each bone in each frame."""
    lengths = np.empty((len(joints), len(tree)))
    for t in range(len(joints)):
        for bone in range(len(tree)):
            total = 0.0
            for k in range(joints.shape[2]):
                total += (joints[t, tree[bone, 1], k] - joints[t, tree[bone, 0], k]) ** 2
            lengths[t, bone] = np.sqrt(total)
    return lengths


@kernel
def rebuild(joints: Array, tree: Array, stretch: Array) -> Array:
    """Return the joints with the root at the origin, and each bone stretched by its factor."""
    body = np.zeros(joints.shape)
    for t in range(len(joints)):
        for bone in range(len(tree)):
            parent, child = tree[bone, 0], tree[bone, 1]
            for k in range(joints.shape[2]):
                offset = joints[t, child, k] - joints[t, parent, k]
                body[t, child, k] = body[t, parent, k] + stretch[t, bone] * offset
    return body


@kernel
def smooth(rows: Array, past: Array, smoothing: float) -> Array:
    """Return the smoothed ``past`` rows, followed by ``rows`` smoothed exponentially from there."""
    out = np.empty((len(past) + len(rows), rows.shape[1]))
    for t in range(len(out)):
        for k in range(out.shape[1]):
            if t < len(past):
                out[t, k] = past[t, k]
            else:
                new = rows[t - len(past), k]
                out[t, k] = new + smoothing * (out[t - 1, k] - new)
    return out


def ratio(numerator: Array | float, denominator: Array) -> Array:
    """Divide, with 0 where the denominator is: a bone of no length has no direction."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def running_sum(values: Array, before: Array | float) -> Array:
    """Return the sums up to each row, with the same rounding however the rows are chunked."""
    return np.cumsum(np.concatenate([np.broadcast_to(before, values[:1].shape), values]), axis=0)[
        1:
    ]


def bend(body: Array, triples: Array) -> Array:
    """Return, for each three joints in a row, the angle between their two bones; 0 is straight."""
    first, middle, last = (body[:, triples[:, k]] for k in range(3))
    a, b = middle - first, last - middle
    a, b = (ratio(each, np.linalg.norm(each, axis=2, keepdims=True)) for each in (a, b))
    return 2 * np.arctan2(np.linalg.norm(a - b, axis=2), np.linalg.norm(a + b, axis=2))
