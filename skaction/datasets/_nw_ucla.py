"""Northwestern-UCLA skeletons."""

import json
import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._core import Array
from skaction.datasets._folder import find_numbered, make_bunch, reading

ACTIONS = (
    "pick up with one hand", "pick up with two hands", "drop trash", "walk around", "sit down",
    "stand up", "don", "doff", "throw", "carry",
)  # fmt: skip
_TEST_VIEW = 3


def load_nw_ucla(folder: str | os.PathLike[str], *, drop_duplicate: bool = True) -> Bunch:
    """Load the skeletons of Northwestern-UCLA (Wang, Nie, Xia, Wu and Zhu, 2014).

    The set has 1,484 clips of 10 actions by 10 subjects, from three cameras. The third camera's
    clips test. **95 of those 464 are exact copies of training clips, and are left out.** The files
    give no rate, so ``fps`` is taken to be 15.

    Parameters
    ----------
    folder : path
        Holds the ``a<action>_s<subject>_e<take>_v<view>.json`` files that graph networks use, at
        any depth.
    drop_duplicate : bool, default=True
        Leave out the test clips that are copies. Published figures may include them.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 20, 3), in metres), ``target``, ``groups`` (subjects),
        ``target_names``, ``skeleton``, ``fps``, ``views`` (cameras) and ``is_test``.

    See Also
    --------
    load_utd_mhad : Kinect clips from one camera.
    skaction.io.load_folder : Load your own recordings in the same form.

    Examples
    --------
    >>> from skaction.datasets import load_nw_ucla
    >>> ucla = load_nw_ucla("nw-ucla")  # doctest: +SKIP
    >>> len(ucla.data[ucla.is_test])  # doctest: +SKIP
    369
    """
    paths = find_numbered(folder, r"a(\d+)_s(\d+)_e(\d+)_v(\d+)\.json", "a01_s01_e00_v01.json")
    clips, target = zip(*map(_read_clip, paths.values()))
    _, subjects, _, views = np.array(list(paths)).T
    is_test = views == _TEST_VIEW
    training = {clips[i].tobytes() for i in np.flatnonzero(~is_test & drop_duplicate)}
    kept = [i for i, clip in enumerate(clips) if not (is_test[i] and clip.tobytes() in training)]
    return make_bunch(
        [clips[i] for i in kept],
        [target[i] for i in kept],
        subjects[kept],
        ACTIONS,
        skeleton="kinect_v1",
        fps=15,
        views=views[kept],
        is_test=is_test[kept],
    )


def _read_clip(path: Path) -> tuple[Array, int]:
    with reading(path, "JSON with skeletons of 20 joints, and a label from 1 to 10"):
        clip = json.loads(path.read_bytes())
        joints = np.array(clip["skeletons"], dtype=float)
        return joints.reshape(len(joints), 20, 3), range(1, 11).index(int(clip["label"]))
