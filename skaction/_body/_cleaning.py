"""From a tracker's joints to ones that can be compared: mended, and seen as in training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skaction._body._anatomy import find_links
from skaction._body._camera import Camera, CameraState, learn_camera
from skaction._body._depth import weigh_axes
from skaction._body._mending import Memory, Mending, learn_mending, mend
from skaction._body._skeleton import Skeleton
from skaction._core import Array, part
from skaction._learn import Gaps, drop_wild, fill_each, learn_gaps, sample_frames

_SAMPLE = 512


@part("CleanerState")
class CleanerState(NamedTuple):
    """What cleaning keeps from one chunk to the next."""

    memory: Memory | None = None
    camera: CameraState | None = None


@part("Cleaner")
@dataclass(frozen=True, eq=False)
class Cleaner:
    """Cleans recordings chunk by chunk. Threads can share it."""

    #: What each axis is multiplied by: less than 1 for one that is only guessed.
    axis_weights: Array
    gaps: Gaps
    mending: Mending
    camera: Camera | None

    def step(self, state: CleanerState | None, joints: Array) -> tuple[CleanerState, Array, Array]:
        """Return the next state, clean (n_frames, n_joints, n_dims) joints, and their cuts."""
        memory, camera = state or CleanerState()
        joints, cuts = np.array(joints, np.float64, order="C"), np.zeros(len(joints), np.int8)
        if min(self.axis_weights) < 1:
            joints *= self.axis_weights
        memory = mend(self.gaps, self.mending, memory, joints, cuts)
        if self.camera is not None:
            camera = self.camera.correct(camera, joints, cuts)
        return CleanerState(memory, camera), joints, cuts


def learn_cleaner(
    skeleton: Skeleton, recordings: Sequence[Array], codes: Array | None = None
) -> Cleaner:
    """Learn from recordings that may have faults; ``codes`` are their classes, if they have any."""
    shaped = [frames.reshape(len(frames), len(skeleton.joints), -1) for frames in recordings]
    sample = sample_frames(shaped, _SAMPLE)
    sample = sample[(np.fmax.reduce(sample, axis=1) > np.fmin.reduce(sample, axis=1)).any(axis=1)]
    weights = weigh_axes(sample, find_links(skeleton), shaped, codes)
    flat = [(x * weights if weights.min() < 1 else x).reshape(len(x), -1) for x in shaped]
    gaps, camera = learn_gaps(flat, len(weights)), None
    if len(sample):
        rows = (sample * weights).reshape(len(sample), -1)
        drop_wild(gaps, rows)
        camera = learn_camera(skeleton, fill_each(gaps, rows).reshape(sample.shape))
    return Cleaner(weights, gaps, learn_mending(skeleton, flat), camera)


def clean(
    cleaner: Cleaner | None, state: CleanerState | None, joints: Array
) -> tuple[CleanerState | None, Array, Array]:
    """Run a cleaner's step, or without one pass the joints as they are."""
    if cleaner is None:
        return None, np.array(joints, order="C"), np.zeros(len(joints), np.int8)
    return cleaner.step(state, joints)


def has_depth(cleaner: Cleaner | None, n_dims: int) -> bool:
    """Tell whether cleaned joints have a true third axis, so that bones keep their lengths."""
    return n_dims > 2 and (cleaner is None or bool(cleaner.axis_weights.min() == 1))
