"""UTD-MHAD skeletons."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._core import Array
from skaction.datasets._folder import find_files, make_bunch, reading

ACTIONS = (
    "swipe left", "swipe right", "wave", "clap", "throw", "cross arms", "basketball shoot",
    "draw x", "draw circle clockwise", "draw circle counter-clockwise", "draw triangle", "bowling",
    "boxing", "baseball swing", "tennis swing", "arm curl", "tennis serve", "push", "knock",
    "catch", "pick up and throw", "jog", "walk", "sit to stand", "stand to sit", "lunge", "squat",
)  # fmt: skip


def load_utd_mhad(folder: str | os.PathLike[str]) -> Bunch:
    """Load the skeletons of UTD-MHAD (Chen, Jafari and Kehtarnavaz, 2015).

    The set has 861 clips of 27 actions by 8 subjects. Odd subjects usually train.

    Parameters
    ----------
    folder : path
        Holds the ``a<action>_s<subject>_t<trial>_skeleton.mat`` files, at any depth.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 20, 3), in metres), ``target``, ``groups`` (subjects),
        ``target_names``, ``skeleton`` and ``fps``. Joints keep the makers' order, which starts at
        the head: the ``"utd_mhad"`` layout.
    """
    found = find_files(folder, r"a(\d+)_s(\d+)_t(\d+)_skeleton\.mat", "a1_s1_t1_skeleton.mat")
    paths = {tuple(map(int, match.groups())): path for path, match in found}
    keys = sorted(paths)
    return make_bunch(
        [_read_clip(paths[key]) for key in keys],
        [action - 1 for action, _, _ in keys],
        [subject for _, subject, _ in keys],
        ACTIONS,
        skeleton="utd_mhad",
        fps=30,
    )


def _read_clip(path: Path) -> Array:
    from scipy.io import loadmat

    with reading(path, "a MAT file with d_skel of shape (20, 3, n_frames)"):
        joints = np.atleast_3d(loadmat(path)["d_skel"])
        return np.ascontiguousarray(joints.transpose(2, 0, 1), dtype=float).reshape(
            joints.shape[2], 20, 3
        )
