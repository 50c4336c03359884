"""Undoing a camera that is not set up as in training: tilted, rolled, or of another image shape.

A few frames are tried under each of a fixed set of corrections. The correction wins under which
they look most like training poses, but only if that is far more alike than without any. So a lean
or a lying pose that training has shown is left as it is.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from skaction._body._anatomy import find_axes, spread_nodes, swap_sides
from skaction._body._geometry import CUT, FALSE_START, FOLLOWS, facing
from skaction._body._skeleton import Skeleton
from skaction._core import (
    Array,
    aligned_full,
    filled,
    fma,
    kernel,
    lane,
    lanes,
    load,
    maximum,
    part,
)
from skaction._learn import spread_picks

_N_JOINTS, _N_POSES = 16, 96
_ANGLES = np.radians([0, -10, 10, -20, 20, -30, 30, -42, 42])
#: Up to a portrait image against a landscape one, in fractions of their sides.
_STRETCHES = (16 / 9) ** (np.array([1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6]) / 3)
# Frames 0, 1 and 6 are tried, and then every so many, of which so many count.
_EARLY, _EVERY, _MEMORY = (1, 6), 16, 8
# A gain is the logarithm of the factor by which a correction lowers the misfit. It must be at least
# this, and this many times what is rare in training; and lead the correction in use by this.
_LEAST_GAIN, _BEYOND_RARE, _RARE, _LEAST_LEAD = 0.6, 1.4, 0.97, 0.25
_N_TRIED = 128
# What is counted: frames and tries since the last cut, the correction in use, and all frames.
_AGE, _TRIES, _IN_USE, _FRAMES, N_COUNTS = range(5)


@part("Camera")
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
    least_gain: float
    #: (n_corrections, n_dims, n_dims); the first changes nothing.
    corrections: Array


def learn_camera(skeleton: Skeleton, frames: Array) -> Camera | None:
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
    camera = Camera(
        joints, across, up, side, np.empty((0, 0)), 0.0, 0.0, _corrections(n_dims, up, side)
    )
    mirrored = frames[:, twins[:n_joints]] * np.where(np.arange(n_dims) == side, -1, 1)
    both = np.concatenate([frames, mirrored if len(lefts) else frames])
    shapes: Array = np.empty((len(both), len(joints) + 1, n_dims))
    for frame, shape in zip(both, shapes):
        _shape(camera, frame, 0, shape)
    shapes = shapes[:, :-1].reshape(len(both), -1)
    # Half of the poses are spread over time, and half over the poses that those fit worst.
    chosen = spread_picks(len(shapes), _N_POSES // 2).tolist()
    misfit = 1 - (shapes @ shapes[chosen].T).max(axis=1)
    for _ in range(_N_POSES // 2):
        chosen.append(np.argsort(misfit)[-1 - len(misfit) // 50])
        misfit = np.minimum(misfit, 1 - shapes @ shapes[chosen[-1]])
    usual = max(float(np.median(misfit)), 0.001)
    camera = camera._replace(poses=shapes[chosen], usual=usual)
    packed = pack_poses(camera)
    gains = [_gains(packed, frames[t]).max() for t in spread_picks(len(frames), _N_TRIED)]
    least = max(_LEAST_GAIN, _BEYOND_RARE * float(np.quantile(gains, _RARE)))
    return camera._replace(least_gain=least)


def _corrections(n_dims: int, up: int, side: int) -> Array:
    def rotation(angle: float, other: int) -> Array:
        matrix, cos, sin = np.eye(n_dims), np.cos(angle), np.sin(angle)
        matrix[[[up], [other]], [up, other]] = [[cos, -sin], [sin, cos]]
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
        turned += [np.diag(np.where(np.arange(3) == side, factor, 1)) for factor in _STRETCHES[4:]]
    return np.array(turned + [stretch(factor) for factor in _STRETCHES])


def pack_poses(camera: Camera) -> Camera:
    """Return the camera with its poses side by side, as :func:`correct` takes it."""
    width, size = camera.poses.shape[1], lanes(np.float32)
    poses = np.resize(camera.poses, (-(-len(camera.poses) // size), size, width)).swapaxes(1, 2)
    return camera._replace(poses=aligned_full(poses.shape, poses, np.float32))


@kernel
def correct(camera: Camera, joints: Array, cuts: Array, gains: Array, counts: Array) -> None:
    """Correct frames in place, and mark a cut where the correction changes.

    ``gains`` holds each correction's mean gain, and ``counts`` what ``_AGE`` and its kin name. Both
    are changed in place.
    """
    n_dims, point = joints.shape[2], np.empty(joints.shape[2])
    for t in range(len(joints)):
        if cuts[t] != FOLLOWS:
            counts[_AGE] = counts[_TRIES] = 0
        age = counts[_AGE]
        counts[_AGE] += 1
        if age % _EVERY == 0 or age in _EARLY:
            counts[_TRIES] += 1
            best, now = 0, _gains(camera, joints[t])
            gains[0] = camera.least_gain
            for c in range(1, len(gains)):
                gains[c] += (now[c] - gains[c]) / min(counts[_TRIES], _MEMORY)
                best = c if gains[c] > gains[best] else best
            if gains[best] > gains[counts[_IN_USE]] + _LEAST_LEAD * (age > 0):
                counts[_IN_USE] = best
                cuts[t] = max(cuts[t], FALSE_START if counts[_FRAMES] < 2 else CUT)
        counts[_FRAMES] += 1
        matrix = camera.corrections[counts[_IN_USE]]
        for j in range(joints.shape[1] if counts[_IN_USE] else 0):
            for i in range(n_dims):
                point[i], joints[t, j, i] = joints[t, j, i], 0.0
            for i in range(n_dims):
                for k in range(n_dims):
                    joints[t, j, i] += matrix[i, k] * point[k]


@kernel
def _gains(camera: Camera, frame: Array) -> Array:
    """Return each correction's gain, or 0 if the frame fits too well to gain enough."""
    gains, plain, poses = np.zeros(len(camera.corrections)), 0.0, camera.poses
    shape = np.empty((len(camera.joints) + 1, frame.shape[1]))
    flat = shape.reshape(-1)
    for c in range(len(gains)):
        _shape(camera, frame, c, shape)
        best, most = filled(load(poses, (0, 0)), -1.0), -1.0
        for block in range(0, len(poses), 2):  # two at a time hide the latency of their sums
            one = other = filled(best, 0.0)
            for k in range(poses.shape[1]):
                one = fma(load(poses, (block, k)), flat[k], one)
                other = fma(load(poses, (block + 1, k)), flat[k], other)
            best = maximum(maximum(one, other), best)
        for each in range(poses.shape[2]):
            most = max(most, lane(best, each))
        misfit = 1 - most + camera.usual
        if c == 0:
            plain = misfit
            if plain < 1.4 * camera.usual * np.exp(camera.least_gain):
                break
        gains[c] = np.log(plain / misfit)
    return gains


@kernel
def _shape(camera: Camera, frame: Array, correction: int, out: Array) -> None:
    """Write the compared joints corrected, centred, facing forward in 3-D, and of length 1.

    The last row of ``out`` is room for the line from left to right.
    """
    matrix, n, n_dims, squares = camera.corrections[correction], len(out) - 1, out.shape[1], 1e-300
    for i in range(n_dims):
        total = across = 0.0
        for k in range(n):
            value = 0.0
            for axis in range(n_dims):
                value += matrix[i, axis] * frame[camera.joints[k], axis]
            out[k, i], total, across = value, total + value, across + camera.across[k] * value
        out[n, i] = across
        for k in range(n):
            out[k, i] -= total * (1 / n)
            squares += out[k, i] ** 2
    if n_dims == 3:
        facing(out[:n], out[n], camera.up, camera.side)
    scale = 1 / np.sqrt(squares)
    for k in range(n):
        for i in range(n_dims):
            out[k, i] *= scale
