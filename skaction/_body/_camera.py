"""Undoing a camera that is not set up as in training: tilted, rolled, or of another image shape.

A few frames are tried under each of a fixed set of corrections. The correction wins under which
they look most like training poses, but only if that is far more alike than without any. So a lean
or a lying pose that training has shown is left as it is.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from skaction._body._anatomy import find_axes, spread_nodes, swap_sides
from skaction._body._geometry import CUT, FALSE_START, FOLLOWS, facing
from skaction._body._skeleton import Skeleton
from skaction._core import Array, aligned_full, filled, fma, kernel, lane, lanes, load, maximum
from skaction._learn import spread_picks

_N_JOINTS, _N_POSES = 16, 96
_ANGLES = np.radians([0, -10, 10, -20, 20, -30, 30, -42, 42])
#: Up to a portrait image against a landscape one, in fractions of their sides.
_STRETCHES = (16 / 9) ** (np.array([1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6]) / 3)
# Frames 0, 1, 2, 4 and 8 are tried, and then every so many, of which so many count.
_EVERY, _MEMORY = 16, 8
# The log of the factor by which a correction must lower the misfit: against none, and the last.
_LEAST_GAIN, _LEAST_LEAD = 0.7, 0.25


class Camera(NamedTuple):
    """What is learnt of the training poses."""

    #: The joints that are compared, and the weight of each in the line from left to right.
    joints: Array
    across: Array
    #: The axes along the body and across it.
    up: int
    side: int
    #: (n_poses, n_joints * n_dims), each of length 1; and a new pose's usual misfit to them.
    poses: Array
    usual: float
    #: (n_corrections, n_dims, n_dims); the first changes nothing.
    corrections: Array


def learn_camera(skeleton: Skeleton, frames: Array) -> dict[str, Any] | None:
    """Learn from (n_frames, n_joints, n_dims) mended frames; ``None`` if they show too little."""
    n_joints, n_dims = frames.shape[1:]
    twins, lefts = swap_sides(skeleton)
    if n_joints < 8 or len(frames) < 16 or n_dims not in (2, 3):
        return None
    mean = skeleton.positions(frames - frames.mean(axis=1, keepdims=True)).mean(axis=0)
    lefts = lefts[lefts < n_joints]
    up, side = find_axes(mean, twins, lefts) if len(lefts) else (1, 0)
    joints = np.union1d(spread_nodes(mean[:n_joints], 0, _N_JOINTS), lefts)
    joints = np.union1d(joints, twins[joints])
    across = np.isin(joints, twins[lefts]) - 1.0 * np.isin(joints, lefts)
    camera = Camera(joints, across, up, side, np.empty((0, 0)), 0.0, _corrections(n_dims, up, side))
    mirrored = frames[:, twins[:n_joints]] * np.where(np.arange(n_dims) == side, -1, 1)
    shapes = _shapes(camera, np.concatenate([frames, mirrored if len(lefts) else frames]))
    # Half of the poses are spread over time, and half over the poses that those fit worst.
    chosen = spread_picks(len(shapes), _N_POSES // 2).tolist()
    misfit = 1 - (shapes @ shapes[chosen].T).max(axis=1)
    for _ in range(_N_POSES // 2):
        chosen.append(np.argsort(misfit)[-1 - len(misfit) // 50])
        misfit = np.minimum(misfit, 1 - shapes @ shapes[chosen[-1]])
    usual = max(float(np.median(misfit)), 0.001)
    return camera._replace(poses=shapes[chosen], usual=usual)._asdict()


def _corrections(n_dims: int, up: int, side: int) -> Array:
    def rotation(angle: float, other: int) -> Array:
        matrix, cos, sin = np.eye(n_dims), np.cos(angle), np.sin(angle)
        matrix[np.ix_([up, other], [up, other])] = [[cos, -sin], [sin, cos]]
        return matrix

    def stretch(factor: float) -> Array:  # an image's z is in units of its width
        return np.diag(np.where(np.arange(n_dims) == up, 1, factor))

    if n_dims == 2:
        pairs = product(_ANGLES[:7], _STRETCHES[[4, 5, 10, 11]])
        turned = [rotation(angle, side) for angle in _ANGLES]
        turned += [rotation(angle, side) @ stretch(factor) for angle, factor in pairs if angle]
    else:
        pairs = product(_ANGLES[:7], _ANGLES)
        turned = [rotation(roll, side) @ rotation(pitch, 3 - up - side) for roll, pitch in pairs]
    return np.array(turned + [stretch(factor) for factor in _STRETCHES])


def pack_poses(camera: Camera) -> Camera:
    """Return the camera with its poses side by side, as :func:`correct` takes it."""
    width, size = camera.poses.shape[1], lanes(np.float32)
    poses = np.resize(camera.poses, (-(-len(camera.poses) // size), size, width)).swapaxes(1, 2)
    return camera._replace(poses=aligned_full(poses.shape, poses, np.float32))


@kernel
def correct(camera: Camera, joints: Array, cuts: Array, gains: Array, counts: Array) -> None:
    """Correct frames in place, and mark a cut where the correction changes.

    ``gains`` holds each correction's evidence. ``counts`` holds the frames since the last cut, the
    tries among them, and the correction in use. Both are changed in place.
    """
    shape, moved = np.empty((len(camera.joints), joints.shape[2])), np.empty(joints.shape[2])
    for t in range(len(joints)):
        if cuts[t] != FOLLOWS:
            counts[:2] = 0
        age, used = counts[0], counts[2]
        counts[0] += 1
        if age % _EVERY == 0 or (age < _EVERY and age & (age - 1) == 0):
            counts[1] += 1
            plain = _misfit(camera, joints[t], 0, shape)
            for c in range(1, len(gains)):
                # A frame that fits as it is can gain too little to be worth the search.
                fits = plain < 2 * camera.usual
                gain = 0.0 if fits else np.log(plain / _misfit(camera, joints[t], c, shape))
                gains[c] += (gain - gains[c]) / min(counts[1], _MEMORY)
            gains[0] = _LEAST_GAIN
            if gains.max() > gains[used] + _LEAST_LEAD * (age > 0):
                counts[2] = used = gains.argmax()
                cuts[t] = max(cuts[t], FALSE_START if age < 3 and counts[3] < 3 else CUT)
        counts[3] += 1
        for j in range(joints.shape[1] if used else 0):
            _apply(camera.corrections[used], joints[t, j], moved)
            joints[t, j] = moved


@kernel
def _apply(matrix: Array, vector: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = 0.0
        for k in range(len(out)):
            out[i] += matrix[i, k] * vector[k]


@kernel
def _misfit(camera: Camera, frame: Array, correction: int, shape: Array) -> float:
    """Return how far a corrected frame is from the nearest training pose, plus what is usual."""
    _shape(camera, frame, correction, shape)
    flat, poses = shape.reshape(-1), camera.poses
    best = filled(load(poses, (0, 0)), -1.0)
    for block in range(len(poses)):
        likeness = filled(best, 0.0)
        for k in range(len(flat)):
            likeness = fma(load(poses, (block, k)), flat[k], likeness)
        best = maximum(likeness, best)
    most = -1.0
    for each in range(poses.shape[2]):
        most = max(most, lane(best, each))
    return 1 - most + camera.usual


@kernel
def _shape(camera: Camera, frame: Array, correction: int, out: Array) -> None:
    """Write the compared joints corrected, centred, facing forward in 3-D, and of length 1."""
    matrix, n_dims = camera.corrections[correction], out.shape[1]
    across, squares = np.zeros(n_dims), 1e-300
    for i in range(n_dims):
        centre = 0.0
        for k, j in enumerate(camera.joints):
            value = 0.0
            for axis in range(n_dims):
                value += matrix[i, axis] * frame[j, axis]
            out[k, i] = value
            centre += value / len(out)
            across[i] += camera.across[k] * value
        for k in range(len(out)):
            out[k, i] -= centre
            squares += out[k, i] ** 2
    if n_dims == 3:
        facing(out, across, camera.up, camera.side)
    out /= np.sqrt(squares)


@kernel
def _shapes(camera: Camera, frames: Array) -> Array:
    out = np.empty((len(frames), len(camera.joints), frames.shape[2]))
    for t in range(len(frames)):
        _shape(camera, frames[t], 0, out[t])
    return out.reshape(len(out), -1)
