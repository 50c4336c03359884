"""From a tracker's joints to ones that can be compared: mended, and seen as in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skaction._body._anatomy import find_links
from skaction._body._camera import N_COUNTS, Camera, correct, learn_camera, pack_poses
from skaction._body._geometry import bone_lengths
from skaction._body._mending import Mender, learn_mending
from skaction._body._skeleton import Skeleton
from skaction._core import Array, own_arrays
from skaction._learn import quantiles, sample_frames

_SAMPLE = 512
_TRUSTS = np.array([1, 0.5, 0.25, 0.125, 0.0625, 0.02, 0.001])
# An axis is trusted less if that leaves at most this share of the unsteadiness of the bones.
_STEADIER = 0.85


def learn_tidying(skeleton: Skeleton, recordings: Sequence[Array]) -> dict[str, Any]:
    """Return the plain state that :class:`Tidier` takes, from recordings that may have faults."""
    flat = [frames.reshape(len(frames), -1) for frames in recordings]
    raw = sample_frames(flat, _SAMPLE)
    raw = raw.reshape(len(raw), len(skeleton.joints), -1)
    raw = raw[(np.fmax.reduce(raw, axis=1) > np.fmin.reduce(raw, axis=1)).any(axis=1)]
    trust = _trust_axes(raw, find_links(skeleton))
    mending = learn_mending(skeleton, flat, trust)
    frames = Mender(mending).each_alone(raw * trust)
    return {"trust": trust, "mending": mending, "camera": learn_camera(skeleton, frames)}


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


class Tidier:
    """Tidies recordings chunk by chunk; with ``None``, it changes nothing. Threads can share it."""

    def __init__(self, learnt: dict[str, Any] | None) -> None:
        self._mender = learnt and Mender(learnt["mending"])
        self._trust = learnt["trust"] if learnt else 1.0
        camera = learnt and learnt["camera"]
        self._camera = camera and pack_poses(Camera(**own_arrays(camera)))

    def step(self, state: Any, joints: Array) -> tuple[Any, Array, Array]:
        """Return the next state, tidy (n_frames, n_joints, n_dims) joints, and each frame's cut."""
        joints, cuts = np.multiply(joints, self._trust, order="C"), np.zeros(len(joints), np.int8)
        if not self._mender:
            return None, joints, cuts
        memory, *evidence = state or (None,)
        memory = self._mender.mend(memory, joints, cuts)
        if self._camera:
            evidence = [np.array(each) for each in evidence] or [
                np.zeros(len(self._camera.corrections)),
                np.zeros(N_COUNTS, np.intp),
            ]
            correct(self._camera, joints, cuts, *evidence)
        return (memory, *evidence), joints, cuts
