"""UTKinect-Action3D skeletons."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._core import Array, Segment
from skaction.datasets._folder import cut_streams, find_files, reading

ACTIONS = (
    "walk", "sitDown", "standUp", "pickUp", "carry", "throw", "push", "pull", "waveHands",
    "clapHands",
)  # fmt: skip


def load_utkinect(folder: str | os.PathLike[str]) -> Bunch:
    """Load the skeletons of UTKinect-Action3D (Xia, Chen and Aggarwal, 2012).

    The set has 20 untrimmed streams by 10 subjects, with 199 labelled performances of 10 actions.
    Odd subjects usually train. The makers' frame numbers skip and repeat; every row is kept as a
    frame, which gives about 15 frames a second.

    Parameters
    ----------
    folder : path
        Holds ``actionLabel.txt`` and the ``joints_s<subject>_e<take>.txt`` files, at any depth.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 20, 3), in metres), ``target``, ``groups`` (subjects),
        ``target_names``, ``skeleton`` and ``fps``. Also ``streams`` (the untrimmed recordings),
        ``stream_groups``, and ``stream_segments``: for each stream a list of
        :class:`~skaction.Segment` in time order, labelled as ``target`` is.

    See Also
    --------
    make_streams : Joins any clips into such streams.
    skaction.ActionDetector : Learns from untrimmed streams.

    Examples
    --------
    >>> from skaction.datasets import load_utkinect
    >>> utk = load_utkinect("utkinect")  # doctest: +SKIP
    >>> len(utk.streams), len(utk.data)  # doctest: +SKIP
    (20, 199)
    """
    labels_path = find_files(folder, r"actionLabel\.txt", "actionLabel.txt")[0][0]
    spans = _read_spans(labels_path)
    found = find_files(folder, r"joints_(s(\d+)_e\d+)\.txt", "joints_s01_e01.txt")
    paths = {(match[1].lower(), int(match[2])): path for path, match in found}
    streams, segments, subjects = [], [], []
    for (name, subject), path in sorted(paths.items()):
        if name not in spans:
            raise ValueError(f"{labels_path} has no labels for {path.name}.")
        stream, its_segments = _read_stream(path, spans[name])
        streams.append(stream)
        segments.append(its_segments)
        subjects.append(subject)
    return cut_streams(streams, segments, subjects, ACTIONS, skeleton="kinect_v1", fps=15)


def _read_spans(path: Path) -> dict[str, list[tuple[int, float, float]]]:
    """Return each stream's actions, with their first and last frame numbers."""
    actions = [action.lower() for action in ACTIONS]
    spans: dict[str, list[tuple[int, float, float]]] = {}
    with reading(path, "UTKinect's action labels"):
        for line in path.read_text(encoding="utf-8-sig").lower().splitlines():
            name, colon, numbers = line.strip().partition(":")
            if colon:
                first, last = map(float, numbers.split())
                if not np.isnan(first + last):
                    spans[next(reversed(spans))].append((actions.index(name), first, last))
            elif name:
                spans[name] = []
    return spans


def _read_stream(path: Path, spans: list[tuple[int, float, float]]) -> tuple[Array, list[Segment]]:
    with reading(path, "rows of a frame number and 20 joints that cover the labelled actions"):
        rows = np.loadtxt(path, encoding="utf-8-sig", ndmin=2)
        segments = []
        for action, first, last in sorted(spans, key=lambda span: span[1]):
            inside = np.flatnonzero((rows[:, 0] >= first) & (rows[:, 0] <= last))
            segments.append(Segment(action, int(inside[0]), int(inside[-1]) + 1))
        return rows[:, 1:].reshape(len(rows), 20, 3), segments
