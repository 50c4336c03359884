"""The views of a recording: groups of causal frame features that are each compared on their own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._body import find_axes, find_limbs, spread_nodes, swap_sides, turn
from skaction._core import Array, check_choice, check_number
from skaction._engine import FrameCost, typical_cost
from skaction._learn import spread_picks
from skaction.preprocessing import PoseFeatures

_LAG, _MOTION_WEIGHT = 4, 3.0
_N_KEY_NODES, _SAMPLE_RECORDINGS = 10, 64


class Description(NamedTuple):
    """A recording's views, each (n_steps, n_columns). The first is the pose."""

    #: The views that describe the whole body, then those of its parts.
    whole: list[Array]
    parts: list[Array]
    #: The columns whose running statistics are compared.
    pooled: Array


class Views:
    """How frames become views, learnt from some recordings. Every ``stride``-th frame is a step."""

    def __init__(
        self,
        recordings: Sequence[Array],
        stride: int,
        skeleton: Any,
        groups: Any,
        mirror: bool,
        orient: bool,
    ) -> None:
        self.stride, self._skeleton = stride, skeleton
        self._features = PoseFeatures(
            skeleton,
            features=("positions",) if skeleton is None else ("positions", "camera"),
            joints=None if skeleton is None else skeleton.nodes,
        ).fit(recordings)
        some = [recordings[i] for i in spread_picks(len(recordings), _SAMPLE_RECORDINGS)]
        poses = [self._tracks(frames[:: 1 + len(frames) // 8])[:, 0] for frames in some]
        self._pose = np.concatenate(poses).mean(axis=0)
        if skeleton is None:
            self._unit = typical_cost(recordings, FrameCost())
        else:
            self._unit = np.abs(self._pose).max() or 1.0
        self.groups = None if groups is None else self._check_groups(groups)
        self.mirrors = self._orients = False
        if skeleton is not None:
            self._root = skeleton.nodes.index(skeleton.root)
            self._limbs = find_limbs(skeleton)
            keys = spread_nodes(self._pose, self._root, _N_KEY_NODES)
            self._pairs = keys[np.array(np.triu_indices(len(keys), 1))]
            self._bones = skeleton.tree().T
            self._twins, self._lefts = swap_sides(skeleton)
            if len(self._lefts) and self._pose.shape[1] > 1:
                self._up, self._side = find_axes(self._pose, self._twins, self._lefts)
                self.mirrors, self._orients = mirror, orient and self._pose.shape[1] == 3

    def describe(self, frames: Array, mirrored: bool) -> tuple[Array, list[Description]]:
        """Return the camera's view, and the body's views, with their mirror image if asked."""
        tracks = self._tracks(frames) / self._unit
        steps = np.arange(0, len(frames), self.stride)
        now = tracks[steps]
        change = _MOTION_WEIGHT * (now - tracks[np.maximum(steps - _LAG, 0)])
        if self._skeleton is None:
            pose, motion = now[:, 0], change[:, 0]
            whole = [_join(pose), _join(motion), _join(_root_length(motion))]
            seen = _join(pose, motion)
            return seen, [Description(whole, self._grouped(pose, motion), seen)]
        # By frame: the pose, its change, and the change and displacement before the camera.
        vectors = np.stack(
            [now[:, 0], change[:, 0], change[:, 1], now[:, 1] - tracks[0, 1]], axis=1
        )
        seen = _join(vectors[:, 0], vectors[:, 2])
        if self._orients:
            # The mean direction so far is steadier than each frame's, and leaves a turn visible.
            across = (now[:, 0, self._twins[self._lefts]] - now[:, 0, self._lefts]).sum(axis=1)
            turned = turn(vectors.reshape(len(now), -1, 3), across.cumsum(0), self._up, self._side)
            vectors = turned.reshape(vectors.shape)
        descriptions = [self._describe_body(vectors)]
        if mirrored and self.mirrors:
            vectors = vectors[:, :, self._twins]
            vectors[..., self._side] *= -1
            descriptions.append(self._describe_body(vectors))
        return seen, descriptions

    def _describe_body(self, vectors: Array) -> Description:
        pose, motion, camera_motion, displacement = vectors.swapaxes(0, 1)
        both = np.stack([pose, pose - motion / _MOTION_WEIGHT])
        gaps = np.sqrt(_square(both[:, :, self._pairs[0]] - both[:, :, self._pairs[1]]))
        bones = both[:, :, self._bones[0]] - both[:, :, self._bones[1]]
        bones /= np.sqrt(_square(bones))[..., None] + 1e-6
        whole = [
            _join(pose),
            _join(camera_motion),
            _join(_root_length(camera_motion)),
            _with_change(gaps),
        ]
        parts = self._grouped(pose, motion)
        if self.groups is None:
            parts = [
                _with_change(both[:, :, limb[1:]] - both[:, :, limb[:1]]) for limb in self._limbs
            ]
        pooled = _join(pose, camera_motion, displacement[:, self._root], _with_change(bones) / 2)
        return Description(whole, parts, pooled)

    def _grouped(self, pose: Array, motion: Array) -> list[Array]:
        pose, motion = _join(pose), _join(motion)
        return [_join(pose[:, group], motion[:, group]) for group in self.groups or ()]

    def _tracks(self, frames: Array) -> Array:
        """Return (n_frames, 1 or 2, n_nodes, n_dims): about the root, then before the camera."""
        rows = self._features.step(None, frames)[1]
        if self._skeleton is None:
            return rows[:, None, :, None]
        return rows.reshape(len(rows), 2, len(self._skeleton.nodes), -1)

    def _check_groups(self, groups: Any) -> list[list[int]]:
        if isinstance(groups, str) or not np.iterable(groups):
            raise ValueError(f"views is {groups!r}, but it must list groups of columns or joints.")
        n_dims, last = self._pose.shape[1], self._features.n_frame_features_ - 1
        checked = []
        for index, group in enumerate(groups):
            name = f"views[{index}]"
            columns: list[int] = []
            if isinstance(group, slice):
                group = range(last + 1)[group]
            if np.ndim(group) != 1 or not len(group):
                raise ValueError(f"{name} is {group!r}, but it must list columns or joints.")
            for item in group:
                if isinstance(item, str) and self._skeleton is not None:
                    node = self._skeleton.nodes.index(
                        check_choice(item, name, self._skeleton.nodes)
                    )
                    columns += range(n_dims * node, n_dims * (node + 1))
                else:
                    columns += [
                        check_number(item, f"A column of {name}", low=0, high=last, integer=True)
                    ]
            checked.append(columns)
        return checked


def _join(*blocks: Array) -> Array:
    return np.concatenate([block.reshape(len(block), -1) for block in blocks], axis=1)


def _with_change(both: Array) -> Array:
    now, before = both
    return _join(now, _MOTION_WEIGHT * (now - before))


def _square(vectors: Array) -> Any:
    return sum(vectors[..., k] ** 2 for k in range(vectors.shape[-1]))


def _root_length(vectors: Array) -> Array:
    """The root keeps a fast joint from drowning the slow ones."""
    return np.sqrt(np.sqrt(_square(vectors)))
