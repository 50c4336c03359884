"""Numerics of pose features. ``joints`` is (n_frames, n_nodes, n_dims), ``tree`` a skeleton's."""

from itertools import pairwise

import numpy as np

from skaction._core import Array, inline, kernel

#: What a frame is to the one before: its sequel, a cut to elsewhere, or a cut after so little that
#: what came before is best forgotten.
FOLLOWS, CUT, FALSE_START = range(3)
#: The frames over which a body's size is averaged: few enough to follow a step back.
SIZE_MEMORY = 30.0


def runs_between(cuts: Array) -> list[tuple[int, int]]:
    """Return the start and stop of each run of frames that follow one another."""
    return list(pairwise([0, *(cuts[1:].nonzero()[0] + 1).tolist(), len(cuts)]))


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
def rebuild(
    joints: Array, tree: Array, lengths: Array, fixed: Array, memory: float, size: Array
) -> tuple[Array, Array]:
    """Return the joints about the root at the training size, and each frame's scale.

    A bone that is ``fixed`` gets its length from ``lengths``. The others are scaled alike, by the
    mean size over ``memory`` frames of the bones that have a length; with 0, not at all. ``size``
    holds that mean and the count of frames, and is changed in place.
    """
    body, scales = np.zeros(joints.shape), np.ones(len(joints))
    now, wanted = np.empty(len(tree)), lengths.sum()
    for t in range(len(joints)):
        frame, total = joints[t], 0.0
        for bone in range(len(tree)):
            now[bone] = distance(frame, tree[bone, 0], frame, tree[bone, 1])
            total += now[bone] * (lengths[bone] > 0)
        if memory:
            size[1] += 1
            size[0] += (total - size[0]) / min(size[1], memory)
            scales[t] = wanted / size[0] if size[0] > 0 else 0.0
        for bone in range(len(tree)):
            parent, child, stretch = tree[bone, 0], tree[bone, 1], scales[t]
            if fixed[bone]:
                stretch = lengths[bone] / now[bone] if now[bone] > 0 else 0.0
            for k in range(joints.shape[2]):
                body[t, child, k] = body[t, parent, k] + stretch * (
                    frame[child, k] - frame[parent, k]
                )
    return body, scales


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


@kernel
def facing(vectors: Array, across: Array, up: int, side: int) -> None:
    """Turn 3-D vectors in place about the axis ``up``, so that ``across`` lies along ``side``."""
    front = 3 - up - side
    width = np.hypot(across[side], across[front])
    cos, sin = (across[side] / width, across[front] / width) if width else (1.0, 0.0)
    for j in range(len(vectors)):
        along, ahead = vectors[j, side], vectors[j, front]
        vectors[j, side], vectors[j, front] = cos * along + sin * ahead, cos * ahead - sin * along


@kernel
def face_forward(body: Array, left: int, right: int) -> None:
    """Turn each frame in place about the y axis, so that two joints lie along the x axis."""
    for frame in body:
        facing(frame, frame[right] - frame[left], 1, 0)


def bend(body: Array, triples: Array) -> Array:
    """Return, for each three joints in a row, the angle between their two bones; 0 is straight."""
    first, middle, last = (body[:, triples[:, k]] for k in range(3))
    a, b = middle - first, last - middle
    a, b = (ratio(each, np.linalg.norm(each, axis=2, keepdims=True)) for each in (a, b))
    return 2 * np.arctan2(np.linalg.norm(a - b, axis=2), np.linalg.norm(a + b, axis=2))
