"""Numerics of pose features. ``joints`` is (n_frames, n_nodes, n_dims), ``tree`` a skeleton's."""

import math
from itertools import pairwise

import numpy as np

from skaction._core import Array, inline

#: What a frame is to the one before: its sequel, a cut to elsewhere, or a cut after so little that
#: what came before is best forgotten.
FOLLOWS, CUT, FALSE_START = range(3)


def runs_between(cuts: Array) -> list[tuple[int, int]]:
    """Return the start and stop of each run of frames that follow one another."""
    return list(pairwise([0, *(cuts[1:].nonzero()[0] + 1).tolist(), len(cuts)]))


@inline
def distance(one: Array, i: int, other: Array, j: int) -> float:
    """Return the distance between row i of one array and row j of another."""
    total = 0.0
    for axis in range(one.shape[1]):
        gap = one[i, axis] - other[j, axis]
        total += gap * gap
    return math.sqrt(total)


def norms(vectors: Array) -> Array:
    """Return the lengths of the vectors along the last axis."""
    return np.sqrt(np.einsum("...k,...k->...", vectors, vectors))


def bone_lengths(joints: Array, tree: Array) -> Array:
    """Return the length of each bone in each frame."""
    return norms(joints[:, tree[:, 1]] - joints[:, tree[:, 0]])


def directions(vectors: Array) -> Array:
    """Return vectors at length 1, or 0 for one that has no direction."""
    lengths = norms(vectors)[..., None]
    return vectors / np.where(lengths > 0, lengths, np.inf)


def running_sum(values: Array, before: Array | float) -> Array:
    """Return the sums up to each row, with the same rounding however the rows are chunked."""
    first = np.broadcast_to(before, values[:1].shape)
    return np.cumsum(np.concatenate([first, values]), axis=0)[1:]


def bend(body: Array, triples: Array) -> Array:
    """Return, for each three joints in a row, the angle between their two bones; 0 is straight."""
    first, middle, last = (body[:, triples[:, k]] for k in range(3))
    a, b = directions(middle - first), directions(last - middle)
    return 2 * np.arctan2(norms(a - b), norms(a + b))
