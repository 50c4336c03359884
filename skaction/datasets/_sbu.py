"""SBU Kinect Interaction: two people in a frame."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._body import make_layout
from skaction._core import Array
from skaction.datasets._folder import find_files, make_bunch, reading

INTERACTIONS = (
    "approach", "depart", "kick", "push", "shake hands", "hug", "exchange objects", "punch",
)  # fmt: skip
#: Each pair of subjects, with its fold in the makers' protocol.
_FOLDS = {
    "s01s02": 0, "s01s03": 2, "s01s07": 2, "s02s01": 3, "s02s03": 1, "s02s06": 3, "s02s07": 1,
    "s03s02": 3, "s03s04": 0, "s03s05": 1, "s03s06": 3, "s04s02": 4, "s04s03": 4, "s04s06": 4,
    "s05s02": 0, "s05s03": 1, "s06s02": 4, "s06s03": 4, "s06s04": 0, "s07s01": 2, "s07s03": 2,
}  # fmt: skip
_PERSON = make_layout(
    "head neck torso left_shoulder left_elbow left_hand right_shoulder right_elbow right_hand "
    "left_hip left_knee left_foot right_hip right_knee right_foot",
    ("torso neck head", "neck *shoulder *elbow *hand", "torso *hip *knee *foot"),
    "torso",
)
# The files hold fractions of the image with y down, and a scaled depth.
_METRES_AT_ZERO, _METRES_A_UNIT = np.array([1.28, 0.96, 0]), np.array([-2.56, -1.92, 1.28])


def load_sbu(folder: str | os.PathLike[str]) -> Bunch:
    """Load SBU Kinect Interaction (Yun, Honorio, Chattopadhyay, Berg and Samaras, 2012).

    The set has 282 clips of 8 interactions by 21 pairs of subjects. It is scored on five fixed
    folds of the pairs: ``cv=PredefinedSplit(data.fold)``. A subject is in several pairs.

    Parameters
    ----------
    folder : path
        Holds the ``<pair>/<action>/<take>/skeleton_pos.txt`` files, at any depth.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 30, 3), in about metres with y up), ``target``,
        ``groups`` (pairs, from 1 in sorted order), ``target_names``, ``skeleton`` (a pair of 15
        joints each), ``fps`` and ``fold`` (0 to 4).

    See Also
    --------
    skaction.preprocessing.Skeleton.pair : The layout of two people.
    skaction.io.load_folder : Load your own recordings in the same form.

    Examples
    --------
    >>> from skaction.datasets import load_sbu
    >>> sbu = load_sbu("sbu")  # doctest: +SKIP
    >>> len(sbu.data), sbu.data[0].shape[1:]  # doctest: +SKIP
    (282, (30, 3))
    """
    found = find_files(folder, r"skeleton_pos\.txt", "s01s02/01/001/skeleton_pos.txt")
    clips, target, pairs, fold = zip(*(_read_clip(path) for path, _ in found))
    return make_bunch(
        clips, target, pairs, INTERACTIONS, skeleton=_PERSON.pair(), fps=15, fold=np.array(fold)
    )


def _read_clip(path: Path) -> tuple[Array, int, int, int]:
    with reading(path, "<pair>/<action>/<take>/ and rows of a frame number and 30 joints"):
        pair, action = (part.lower() for part in path.absolute().parts[-4:-2])
        rows = np.loadtxt(path, delimiter=",", encoding="utf-8-sig", ndmin=2)
        joints = _METRES_AT_ZERO + _METRES_A_UNIT * rows[:, 1:].reshape(len(rows), 30, 3)
        return joints, range(1, 9).index(int(action)), list(_FOLDS).index(pair) + 1, _FOLDS[pair]
