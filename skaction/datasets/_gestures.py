"""Generated gestures of a Kinect skeleton."""

import numpy as np
from sklearn.utils import Bunch, check_random_state

from skaction._body import Skeleton
from skaction._core import Array, check_number
from skaction.datasets._folder import make_bunch

_ARM = [(0.17, -0.08, 0), (0.04, -0.27, 0), (0.01, -0.24, 0), (0, -0.08, 0)]
_LEG = [(0.09, -0.07, 0), (0.01, -0.43, 0), (0, -0.40, 0), (0, -0.05, -0.10)]
_LEFT = np.array([-1, 1, 1])
#: Each ``kinect_v1`` joint's offset from its parent, in metres, standing at rest.
REST_OFFSETS = np.vstack(
    [[(0, 0, 0), (0, 0.1, 0), (0, 0.38, 0), (0, 0.2, 0)], _LEFT * _ARM, _ARM, _LEFT * _LEG, _LEG]
)
# How far, in radians, the bone that ends at each joint swings.
_SWING = np.array([0, 0.1, 0.1, 0.1, *[0, 0.7, 0.6, 0.2] * 2, *[0, 0.15, 0.15, 0] * 2])
_N_WAVES = 3


def make_gestures(
    n_samples: int = 240,
    *,
    n_classes: int = 6,
    n_subjects: int = 8,
    noise: float = 0.01,
    style: float = 0.35,
    random_state: int | np.random.RandomState | None = 0,
) -> Bunch:
    """Generate gestures that start and end at rest and grow apart as they go on.

    Each subject has a build, a pace and a style. Each clip has its own position and time warp.

    Parameters
    ----------
    n_samples : int, default=240
        Clips, shared evenly among classes and subjects.
    n_classes : int, default=6
        The number of different gestures.
    n_subjects : int, default=8
        The number of people who perform them.
    noise : float, default=0.01
        Standard deviation of each coordinate's jitter, in metres.
    style : float, default=0.35
        How far a subject's way of making a gesture is from the usual one, where 1 is as far as
        another gesture. Raise it for a harder task.
    random_state : int, RandomState or None, default=0
        The seed. The same one gives the same result.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 20, 3)), ``target``, ``groups`` (subjects, from 1),
        ``target_names``, ``skeleton`` and ``fps``.

    See Also
    --------
    make_scenes : Generated scenes, with objects.
    make_streams : Joins clips into untrimmed recordings.

    Examples
    --------
    >>> from skaction.datasets import make_gestures
    >>> gestures = make_gestures(12)
    >>> len(gestures.data), gestures.data[0].shape[1:]
    (12, (20, 3))
    """
    counts = {"n_samples": n_samples, "n_classes": n_classes, "n_subjects": n_subjects}
    for name, count in counts.items():
        check_number(count, name, low=1, integer=True)
    check_number(noise, "noise", low=0)
    check_number(style, "style", low=0)
    rng = check_random_state(random_state)
    skeleton = Skeleton.named("kinect_v1")
    shape = (_N_WAVES, len(_SWING), 3)
    gestures = rng.normal(size=(n_classes, *shape))
    durations = rng.uniform(45, 75, n_classes)
    styles = rng.normal(scale=style, size=(n_subjects, n_classes, *shape))
    builds = rng.uniform(0.85, 1.15, n_subjects)
    paces = rng.uniform(0.85, 1.15, n_subjects)

    target = np.arange(n_samples) % n_classes
    subjects = np.arange(n_samples) // n_classes % n_subjects
    clips = []
    for label, subject in zip(target, subjects):
        n_frames = round(durations[label] * paces[subject] * rng.uniform(0.9, 1.1))
        phase = np.linspace(0, 1, n_frames) ** rng.uniform(0.85, 1.2)
        waves = np.sin(np.pi * np.outer(phase, np.arange(1, _N_WAVES + 1)))
        waves *= np.sin(np.pi * phase)[:, None] ** 2  # ease out of rest, and back into it
        weights = gestures[label] + styles[subject, label] + rng.normal(scale=0.15, size=shape)
        joints = _pose(skeleton, np.tensordot(waves, weights, 1) * _SWING[:, None])
        position = rng.normal((0, 0, 2.5), (0.2, 0.02, 0.2))
        clips.append(joints * builds[subject] + position + rng.normal(0, noise, joints.shape))
    names = [f"gesture {label}" for label in range(n_classes)]
    return make_bunch(
        clips, target.tolist(), (subjects + 1).tolist(), names, skeleton=skeleton, fps=30
    )


def _pose(skeleton: Skeleton, turns: Array) -> Array:
    """Return joint positions, given each bone's rotation vector relative to its parent's."""
    from scipy.spatial.transform import Rotation

    local = Rotation.from_rotvec(turns.reshape(-1, 3)).as_matrix().reshape(*turns.shape, 3)
    joints = np.zeros_like(turns)
    for parent, child in skeleton.tree():
        local[:, child] = local[:, parent] @ local[:, child]
        joints[:, child] = joints[:, parent] + local[:, child] @ REST_OFFSETS[child]
    return joints
