"""From a tracker's joints to ones that can be compared: mended, and seen as in training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._body._anatomy import find_links
from skaction._body._camera import N_COUNTS, Camera, correct, learn_camera, pack_poses
from skaction._body._geometry import bone_lengths
from skaction._body._mending import Memory, Mending, learn_mending, mend
from skaction._body._skeleton import Skeleton
from skaction._core import Array, part
from skaction._learn import Gaps, quantiles, sample_frames

_SAMPLE = 512
_TRUSTS = np.array([1, 0.5, 0.25, 0.125, 0.0625, 0.02, 0.001])
# An axis is trusted less if that leaves at most this share of the unsteadiness of the bones.
_STEADIER = 0.85


def learn_cleaner(skeleton: Skeleton, recordings: Sequence[Array]) -> "Cleaner":
    """Learn from recordings that may have faults."""
    flat = [frames.reshape(len(frames), -1) for frames in recordings]
    raw = sample_frames(flat, _SAMPLE)
    raw = raw.reshape(len(raw), len(skeleton.joints), -1)
    raw = raw[(np.fmax.reduce(raw, axis=1) > np.fmin.reduce(raw, axis=1)).any(axis=1)]
    trust = _trust_axes(raw, find_links(skeleton))
    gaps, mending = learn_mending(skeleton, flat, trust)
    frames = raw * trust
    for frame in frames[:, None]:
        mend(gaps, mending, None, frame, np.zeros(1, np.int8))
    return Cleaner(trust, gaps, mending, learn_camera(skeleton, frames))


def _trust_axes(frames: Array, links: Array) -> Array:
    """Return a weight for each axis. With true depth, bones keep their lengths as the body moves.

    A guessed axis, or one in another unit, makes them flicker, and less of it steadies them.
    """
    n_dims = frames.shape[2]
    if n_dims != 3 or len(links) < 4 or len(frames) < 16:
        return np.ones(n_dims)

    def unsteadiness(weights: Array) -> float:
        lengths = bone_lengths(frames * weights, links)
        logs = np.log(np.where(lengths > 0, lengths, np.nan))
        logs -= quantiles(logs, 0.5)
        logs -= quantiles(logs.T, 0.5)[:, None]
        return float(quantiles(np.abs(logs).reshape(-1, 1), 0.75)[0])

    choices = [np.where(np.arange(3) == axis, w, 1.0) for axis in range(3) for w in _TRUSTS[1:]]
    scores = [unsteadiness(weights) for weights in choices]
    steadier = min(scores) < _STEADIER * unsteadiness(np.ones(3))
    # The steadiest weight gives the right unit. Its square also allows for the guessing.
    return choices[np.argmin(scores)] ** 2 if steadier else np.ones(3)


@part("CleanerState")
class CleanerState(NamedTuple):
    """What cleaning keeps from one chunk to the next."""

    memory: Memory
    gains: Array
    counts: Array


@part("Cleaner")
@dataclass(frozen=True, eq=False)
class Cleaner:
    """Cleans recordings chunk by chunk. Threads can share it."""

    trust: Array
    gaps: Gaps
    mending: Mending
    camera: Camera | None

    @cached_property
    def _packed(self) -> Camera | None:
        return self.camera and pack_poses(self.camera)

    def step(self, state: CleanerState | None, joints: Array) -> tuple[CleanerState, Array, Array]:
        """Return the next state, clean (n_frames, n_joints, n_dims) joints, and their cuts."""
        joints, cuts = np.multiply(joints, self.trust, order="C"), np.zeros(len(joints), np.int8)
        memory = mend(self.gaps, self.mending, state.memory if state else None, joints, cuts)
        gains = np.zeros(len(self.camera.corrections) if self.camera else 0)
        counts = np.zeros(N_COUNTS, np.intp)
        if state:
            gains, counts = np.array(state.gains), np.array(state.counts)
        if self._packed:
            correct(self._packed, joints, cuts, gains, counts)
        return CleanerState(memory, gains, counts), joints, cuts


def clean(
    cleaner: Cleaner | None, state: CleanerState | None, joints: Array
) -> tuple[CleanerState | None, Array, Array]:
    """Run a cleaner's step, or without one pass the joints as they are."""
    if cleaner is None:
        return None, np.array(joints, order="C"), np.zeros(len(joints), np.int8)
    return cleaner.step(state, joints)
