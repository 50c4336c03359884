"""UTD-MHAD: skeletons, and the wearable."""

import os
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.utils import Bunch

from skaction._core import Array, check_choice
from skaction.datasets._folder import find_numbered, make_bunch, reading

ACTIONS = (
    "swipe left", "swipe right", "wave", "clap", "throw", "cross arms", "basketball shoot",
    "draw x", "draw circle clockwise", "draw circle counter-clockwise", "draw triangle", "bowling",
    "boxing", "baseball swing", "tennis swing", "arm curl", "tennis serve", "push", "knock",
    "catch", "pick up and throw", "jog", "walk", "sit to stand", "stand to sit", "lunge", "squat",
)  # fmt: skip


def load_utd_mhad(folder: str | os.PathLike[str], *, sensor: str = "skeleton") -> Bunch:
    """Load UTD-MHAD (Chen, Jafari and Kehtarnavaz, 2015).

    The set has 861 clips of 27 actions by 8 subjects. Odd subjects usually train.

    Parameters
    ----------
    folder : path
        Holds the ``a<action>_s<subject>_t<trial>_<sensor>.mat`` files, at any depth.
    sensor : {"skeleton", "inertial"}, default="skeleton"
        The Kinect's joints at 30 fps, or the wearable's samples at 50 Hz.

    Returns
    -------
    Bunch
        ``data``, ``target``, ``groups`` (subjects), ``target_names``, ``skeleton`` and ``fps``.
        A skeleton clip is (n_frames, 20, 3), in metres, in the makers' order, which starts at the
        head: the ``"utd_mhad"`` layout. An inertial one is (n_frames, 6): acceleration in g, then
        turn in degrees a second.

    See Also
    --------
    make_gestures : Generated gestures, which need no download.
    skaction.io.load_folder : Load your own recordings in the same form.

    Examples
    --------
    >>> from skaction.datasets import load_utd_mhad
    >>> utd = load_utd_mhad("utd-mhad")  # doctest: +SKIP
    >>> len(utd.data), utd.data[0].shape[1:]  # doctest: +SKIP
    (861, (20, 3))
    """
    worn = check_choice(sensor, "sensor", ("skeleton", "inertial")) == "inertial"
    paths = find_numbered(folder, rf"a(\d+)_s(\d+)_t(\d+)_{sensor}\.mat", f"a1_s1_t1_{sensor}.mat")
    return make_bunch(
        map(_read_samples if worn else _read_joints, paths.values()),
        [action - 1 for action, _, _ in paths],
        [subject for _, subject, _ in paths],
        ACTIONS,
        skeleton=None if worn else "utd_mhad",
        fps=50 if worn else 30,
    )


def _read_joints(path: Path) -> Array:
    with reading(path, "a MAT file with d_skel of shape (20, 3, n_frames)"):
        joints = np.atleast_3d(loadmat(path)["d_skel"]).transpose(2, 0, 1)
        return np.ascontiguousarray(joints, dtype=float).reshape(len(joints), 20, 3)


def _read_samples(path: Path) -> Array:
    with reading(path, "a MAT file with d_iner of shape (n_frames, 6)"):
        samples = loadmat(path)["d_iner"]
        return np.ascontiguousarray(samples, dtype=float).reshape(len(samples), 6)
