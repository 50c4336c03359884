"""The few directions in which streams compare frames, and summaries of frames in them."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh
from sklearn.utils.extmath import randomized_svd

from skaction._core import Array, kernel
from skaction._engine import FrameCost
from skaction.alignment import align

N_DIRECTIONS = 24
SKETCH_LENGTH = 16
# Wider frames are first cut to this many principal components.
_MAX_FEATURES = 256
# In units of the prototypes' mean motion. It keeps a wild frame from overflowing float32.
_MAX_COORDINATE = 1e4


def class_codes(prototypes: Sequence[Array], frame_cost: FrameCost) -> list[Array]:
    """Return the codes that each class column of the prepared frames takes in the prototypes."""
    columns = [k for _, first, stop in frame_cost.fusion.bounds for k in range(first, stop)]
    if not columns:
        return []
    values = frame_cost.prepare(np.concatenate(list(prototypes)))[:, columns]
    return [np.unique(column[~np.isnan(column)]) for column in values.T]


def as_vectors(frames: Array, frame_cost: FrameCost, codes: Sequence[Array]) -> Array:
    """Return frames as plain vectors: channels weighted, and class codes as indicators."""
    frames = frame_cost.prepare(frames)
    if not frame_cost.channels:
        return frames
    values, classes = [], []
    for (start, stop, end), weight in zip(frame_cost.fusion.bounds, frame_cost.fusion.weights):
        values.append(weight * frames[:, start:stop])
        classes += list(frames[:, stop:end].T)
    return np.hstack(values + [column[:, None] == own for column, own in zip(classes, codes)])


def learn_directions(sketches: Array, labels: Array) -> Array:
    """Return the directions in which centred sketches vary most, and least within a class.

    What two aligned performances of one action disagree on is mostly the performer.
    """
    basis = np.eye(sketches.shape[2], min(sketches.shape[2], _MAX_FEATURES))
    if sketches.shape[2] > _MAX_FEATURES:
        basis = randomized_svd(np.concatenate(sketches), _MAX_FEATURES, random_state=0)[2].T
    sketches = sketches @ basis
    width = sketches.shape[2]
    within = np.zeros((width, width))
    for label in np.unique(labels):
        members = sketches[labels == label]
        # Neighbours in a data set tend to share a performer, so pair those far apart.
        for one, other in zip(members, np.roll(members, len(members) // 2, axis=0)):
            path = align(one, other, metric="dtw").path
            residuals = one[path[:, 0]] - other[path[:, 1]]
            within += residuals.T @ residuals
    frames = np.concatenate(sketches)
    total = frames.T @ frames
    within *= width / max(np.trace(within), 1e-9 * np.trace(total), np.finfo(float).tiny)
    return basis @ eigh(total, within + np.eye(width))[1][:, ::-1][:, :N_DIRECTIONS]


@kernel
def project(frames: Array, centre: Array, directions: Array) -> Array:
    """Return frames in float32 along the directions, with the same bits for any chunking.

    An absent feature counts as its mean.
    """
    out = np.empty((len(frames), directions.shape[1]), np.float32)
    sums = np.empty(directions.shape[1])
    for t in range(len(frames)):
        sums[:] = 0.0
        for i in range(len(centre)):
            offset = frames[t, i] - centre[i]
            if not np.isnan(offset):
                for k in range(len(sums)):
                    sums[k] += offset * directions[i, k]
        for k in range(len(sums)):
            out[t, k] = min(max(sums[k], -_MAX_COORDINATE), _MAX_COORDINATE)
    return out


@kernel
def motion(points: Array, average: Array, rate: float) -> Array:
    """Return each point's distance from the running ``average``, which is updated in place."""
    out = np.zeros(len(points))
    for t in range(len(points)):
        for k in range(len(average)):
            average[k] += rate * (points[t, k] - average[k])
            out[t] += (points[t, k] - average[k]) ** 2
    return np.sqrt(out)


@kernel
def sketch(frames: Array, length: int) -> Array:
    """Return the mean frame of each of ``length`` equal stretches of time."""
    n = len(frames)
    out = np.zeros((length, frames.shape[1]), frames.dtype)
    for i in range(length):
        start, stop = i * n / length, (i + 1) * n / length
        for t in range(int(start), int(np.ceil(stop))):
            share = (min(stop, t + 1) - max(start, t)) / (stop - start)
            for k in range(frames.shape[1]):
                out[i, k] += share * frames[t, k]
    return out


@kernel
def spread(points: Array) -> float:
    """Return the root mean square distance of points from their mean."""
    total = 0.0
    for k in range(points.shape[1]):
        total += points[:, k].var()
    return np.sqrt(total)
