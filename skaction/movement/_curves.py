"""One repetition as curves over a fixed number of steps, free of the person's build and place."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skaction._body import Skeleton, find_twins
from skaction._core import Array, stretch
from skaction._learn import known_mean
from skaction.movement._angles import angles_along_bones, directions, find_up, named_angles
from skaction.movement._gaps import bridge_gaps, drop_spikes, mark_lost

N_STEPS = 32
#: So many of the :func:`mirror_images`, the first, keep the left side on the left.
N_SAME_SIDE = 2
#: A joint that is seen in less than this share of a repetition counts as never seen.
_LEAST_SEEN = 0.5
#: The axes of the body's own frame.
_ACROSS, _UP, _AHEAD = range(3)


@dataclass(frozen=True)
class Curves:
    """A repetition, ready to be compared. What was never seen is NaN."""

    #: (N_STEPS, n_items, n_dims): each bone's direction, or each signal in a dimension of its own.
    shape: Array
    #: (N_STEPS, n_parts): angles in degrees, or signals; and their names.
    values: Array
    parts: tuple[str | int, ...]
    #: (N_STEPS, n_nodes, n_dims): joints about the root, with y up, for a body of size 1.
    poses: Array
    n_frames: int

    @classmethod
    def of_signals(cls, frames: Array, columns: list[str] | None) -> Self:
        values = _resample(frames.reshape(len(frames), -1))
        parts = tuple(columns) if columns else tuple(range(values.shape[1]))
        return cls(values[:, :, None], values, parts, np.empty((N_STEPS, 0, 0)), len(frames))

    @classmethod
    def of_poses(cls, poses: Array, skeleton: Skeleton, n_frames: int) -> Self:
        tree = skeleton.tree()
        angles = named_angles(poses, skeleton, np.eye(poses.shape[2])[_UP])
        angles = angles or angles_along_bones(poses, skeleton)
        values = np.reshape(list(angles.values()), (len(angles), N_STEPS)).T
        shape = directions(poses[:, tree[:, 1]] - poses[:, tree[:, 0]])
        return cls(shape, values, tuple(angles), poses, n_frames)


def body_poses(frames: Array, skeleton: Skeleton, up: str | None) -> Array:
    """Return a repetition's joints at ``N_STEPS`` steps, in the frame in which the body starts."""
    poses = skeleton.positions(mark_lost(frames.reshape(len(frames), len(skeleton.joints), -1)))
    seen = np.isfinite(poses).all(axis=2).mean(axis=0) >= _LEAST_SEEN
    poses = _resample(drop_spikes(bridge_gaps(np.where(seen[:, None], poses, np.nan))))
    poses = poses @ _body_axes(poses, skeleton, find_up(poses, skeleton, up)).T
    poses -= known_mean(poses, axis=1)[:, None]
    return poses / (np.sqrt(known_mean((poses**2).ravel())) or 1)


def mirror_images(poses: Array, skeleton: Skeleton) -> list[Array]:
    """Return the poses as they are and as mirrors show them.

    A movement may be done with the other side, and an image or a system of axes may be mirrored.
    """
    flips, twins = 1 - 2 * np.eye(poses.shape[2]), find_twins(skeleton.nodes)[0]
    other_side = poses[:, twins] * flips[_ACROSS]
    mirror = flips[_AHEAD if poses.shape[2] == 3 else _ACROSS]
    return [poses, poses * mirror, other_side, other_side * mirror]


def _body_axes(poses: Array, skeleton: Skeleton, up: Array) -> Array:
    """Return the directions across, up and ahead as rows. An image keeps its own across."""
    axis = int(np.abs(up).argmax())
    across = np.eye(len(up))[int(axis == 0)]
    if len(up) == 2:
        return np.array([across, up])
    twins, lefts = find_twins(skeleton.nodes)
    tree = skeleton.tree()
    inner = [child for parent, child in tree if child in lefts and twins[parent] == parent]
    line = np.nansum(poses[:2, twins[inner]] - poses[:2, inner], axis=(0, 1)) * (up == 0)
    across = directions(line) if line.any() else across
    return np.array([across, up, np.cross(across, up)])


def _resample(frames: Array) -> Array:
    width = len(frames) / N_STEPS / 2
    return stretch(gaussian_filter1d(frames, width, axis=0, mode="nearest"), N_STEPS)
