"""HAPT: a smartphone's untrimmed streams."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._core import Array, Segment
from skaction.datasets._folder import cut_streams, find_files, find_numbered, reading

ACTIVITIES = (
    "walking", "walking upstairs", "walking downstairs", "sitting", "standing", "laying",
    "stand to sit", "sit to stand", "sit to lie", "lie to sit", "stand to lie", "lie to stand",
)  # fmt: skip


def load_hapt(folder: str | os.PathLike[str]) -> Bunch:
    """Load the activities and transitions of HAPT (Reyes-Ortiz and others, 2015).

    The set has 61 untrimmed streams from a phone on the waists of 30 subjects, with three gaits,
    three postures and the six transitions between those. Unlabelled stretches are not always idle.

    Parameters
    ----------
    folder : path
        Holds ``subject_id_test.txt``, and ``labels.txt`` beside the ``acc_`` and
        ``gyro_exp<n>_user<n>.txt`` files, at any depth.

    Returns
    -------
    Bunch
        As :func:`load_utkinect`, with the official split as ``is_test`` and ``stream_is_test``. A
        frame is acceleration in g, then turn in radians a second; ``skeleton`` is ``None``.

    See Also
    --------
    load_utd_mhad : Trimmed clips from a wearable, with ``sensor="inertial"``.
    skaction.ActionDetector : Learns from untrimmed streams.

    Examples
    --------
    >>> from skaction.datasets import load_hapt
    >>> hapt = load_hapt("hapt")  # doctest: +SKIP
    >>> len(hapt.streams), hapt.streams[0].shape[1:]  # doctest: +SKIP
    (61, (6,))
    """
    paths = find_numbered(folder, r"acc_exp(\d+)_user(\d+)\.txt", "acc_exp01_user01.txt")
    beside = next(iter(paths.values())).parent
    labels_path = find_files(beside, r"labels\.txt", "labels.txt")[0][0]
    labels = _read_rows(labels_path, 5).astype(int).tolist()
    tested = _read_rows(find_files(folder, r"subject_id_test\.txt", "subject_id_test.txt")[0][0], 1)
    streams, segments = [], []
    for (take, _), path in paths.items():
        turns = find_files(path.parent, rf"gyro_exp0*{take}_.*\.txt", f"gyro{path.name[3:]}")[0][0]
        acceleration, turn = _read_rows(path, 3), _read_rows(turns, 3)
        spans = sorted((first - 1, last, kind) for at, _, kind, first, last in labels if at == take)
        if len(turn) != len(acceleration) or not all(0 <= a < b <= len(turn) for a, b, _ in spans):
            raise ValueError(f"{path}, {turns.name} and {labels_path.name} differ in length.")
        streams.append(np.hstack([acceleration, turn]))
        segments.append([Segment(kind - 1, start, end) for start, end, kind in spans])
    users = [user for _, user in paths]
    is_test = [user in tested for user in users]
    return cut_streams(streams, segments, users, ACTIVITIES, is_test=is_test, skeleton=None, fps=50)


def _read_rows(path: Path, width: int) -> Array:
    with reading(path, f"rows of {width} numbers"):
        rows = np.loadtxt(path, encoding="utf-8-sig", ndmin=2)
        return rows.reshape(len(rows), width)
