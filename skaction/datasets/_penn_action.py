"""Penn Action: joints marked in videos."""

import os
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.utils import Bunch

from skaction._body import make_layout
from skaction._core import Array
from skaction.datasets._folder import find_numbered, make_bunch, reading

ACTIONS = (
    "baseball_pitch", "baseball_swing", "bench_press", "bowl", "clean_and_jerk", "golf_swing",
    "jump_rope", "jumping_jacks", "pullup", "pushup", "situp", "squat", "strum_guitar",
    "tennis_forehand", "tennis_serve",
)  # fmt: skip
_SKELETON = make_layout(
    "head *shoulder *elbow *wrist *hip *knee *ankle",
    ("pelvis neck head", "neck *shoulder *elbow *wrist", "pelvis *hip *knee *ankle"),
    "pelvis",
    virtual={"pelvis": ("left_hip", "right_hip"), "neck": ("left_shoulder", "right_shoulder")},
    dims=(2,),
)


def load_penn_action(folder: str | os.PathLike[str]) -> Bunch:
    """Load the joints of Penn Action (Zhang, Zhu and Derpanis, 2013).

    The set has 2,326 clips of 15 sports and exercises. Joints that its makers marked as hidden are
    NaN: 22% of all, and every joint of one clip. It gives no rate, so ``fps`` is taken to be 30.

    Parameters
    ----------
    folder : path
        Holds the label files, from ``0001.mat`` on, at any depth.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 13, 2), in pixels with y down), ``target``, ``groups``
        (clip numbers, as the set names no subjects), ``target_names``, ``skeleton``, ``fps`` and
        ``is_test`` (the official split).

    See Also
    --------
    skaction.preprocessing.FillGaps : Fills lost joints.
    skaction.io.load_folder : Load your own recordings in the same form.

    Examples
    --------
    >>> from skaction.datasets import load_penn_action
    >>> penn = load_penn_action("penn-action")  # doctest: +SKIP
    >>> len(penn.data), penn.data[0].shape[1:]  # doctest: +SKIP
    (2326, (13, 2))
    """
    paths = find_numbered(folder, r"(\d{4})\.mat", "0001.mat")
    clips, target, is_test = zip(*map(_read_clip, paths.values()))
    numbers = [number for (number,) in paths]
    return make_bunch(
        clips, target, numbers, ACTIONS, skeleton=_SKELETON, fps=30, is_test=np.array(is_test)
    )


def _read_clip(path: Path) -> tuple[Array, int, bool]:
    with reading(path, "a MAT file with x, y and visibility of 13 joints, action and train"):
        labels = loadmat(path)
        joints = np.stack([labels["x"], labels["y"]], axis=2).astype(float, order="C")
        joints[labels["visibility"] == 0] = np.nan
        action = ACTIONS.index(labels["action"].item().replace("strumming", "strum"))
        return joints.reshape(len(joints), 13, 2), action, labels["train"].item() != 1
