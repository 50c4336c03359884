"""MSRC-12 Kinect gestures."""

import os
import re
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._core import Array, Segment
from skaction.datasets._folder import cut_streams, find_files, reading

GESTURES = (
    "start system", "duck", "push right", "goggles", "wind it up", "shoot", "bow", "throw",
    "had enough", "change weapon", "beat both", "kick",
)  # fmt: skip

_NAME = r"P\d+_\d+_(\d+)A?_p(\d+)"
# The timestamp, and each joint's x, y and z without its tracking state.
_COLUMNS = [0, *(1 + 4 * joint + axis for joint in range(20) for axis in range(3))]
_TICKS_PER_MICROSECOND = 49.875


def load_msrc12(folder: str | os.PathLike[str], *, untrimmed: bool = False) -> Bunch:
    """Load the MSRC-12 Kinect gestures (Fothergill, Mentis, Kohli and Nowozin, 2012).

    Each of the set's 594 files holds one of 12 gestures, repeated about ten times by one of 30
    subjects. They are cut into 6,243 clips as labelled by Hussein, Torki, Gowayyed and El-Saban
    (2013); neighbouring clips may overlap. The usual protocol is ten random splits of 15 and 15
    subjects. Frames in which nobody is tracked are left out, as is a file that has no others.

    Parameters
    ----------
    folder : path
        Holds the ``P<m>_<n>_<gesture>[A]_p<subject>.csv`` files and the ``.sep`` files of the same
        names, at any depth.
    untrimmed : bool, default=False
        Also return the whole files.

    Returns
    -------
    Bunch
        ``data`` (clips of shape (n_frames, 20, 3), in metres), ``target``, ``groups`` (subjects),
        ``target_names``, ``skeleton`` and ``fps``. With ``untrimmed``, also ``streams`` (a
        recording for each file), ``stream_groups``, ``stream_segments`` (for each stream a list of
        :class:`~skaction.Segment` in time order, labelled as ``target`` is) and
        ``stream_action_points`` (for each stream the frames at which the makers judged a
        performance recognisable, or ``None`` where it has no ``.tagstream`` file).

    See Also
    --------
    make_gestures : Generated gestures, which need no download.
    skaction.io.load_folder : Load your own recordings in the same form.

    Examples
    --------
    >>> from skaction.datasets import load_msrc12
    >>> msrc = load_msrc12("msrc12")  # doctest: +SKIP
    >>> len(msrc.target_names), msrc.data[0].shape[1:]  # doctest: +SKIP
    (12, (20, 3))
    """
    tables = _by_name(find_files(folder, rf"{_NAME}\.csv", "P1_1_1_p06.csv"))
    labels = _by_name(find_files(folder, rf"{_NAME}\.(sep|tagstream)", "P1_1_1_p06.sep"))
    streams, segments, subjects, points = [], [], [], []
    for name, (path, match) in sorted(tables.items()):
        stem, gesture, subject = name.removesuffix(".csv"), int(match[1]) - 1, int(match[2])
        times, frames, tracked = _read_table(path)
        if not tracked.any():
            continue
        if gesture not in range(len(GESTURES)):
            raise ValueError(f"{path} names gesture {gesture + 1}, but the set has 1 to 12.")
        if f"{stem}.sep" not in labels:
            raise FileNotFoundError(
                f"{path} has no {path.stem}.sep to say where its performances start and end. Put "
                f"the segmentation of Hussein and others (2013) below {folder}."
            )
        spans = _read_spans(labels[f"{stem}.sep"][0], tracked)
        streams.append(frames[tracked])
        segments.append([Segment(gesture, start, end) for start, end in spans])
        subjects.append(subject)
        tags = labels.get(f"{stem}.tagstream") if untrimmed else None
        points.append(_read_action_points(tags[0], times[tracked]) if tags else None)
    bunch = cut_streams(streams, segments, subjects, GESTURES, skeleton="kinect_v1", fps=30)
    if untrimmed:
        return Bunch(**bunch, stream_action_points=points)
    return Bunch(**{key: value for key, value in bunch.items() if not key.startswith("stream")})


def _by_name(found: list[tuple[Path, re.Match[str]]]) -> dict[str, tuple[Path, re.Match[str]]]:
    return {path.name.lower(): (path, match) for path, match in found}


def _read_table(path: Path) -> tuple[Array, Array, Array]:
    """Return each row's timestamp, its joints, and whether anybody is tracked in it."""
    with reading(path, "rows of a timestamp and x, y, z and state for 20 joints"):
        rows = np.loadtxt(path, usecols=_COLUMNS, encoding="utf-8-sig", ndmin=2)
    return rows[:, 0], rows[:, 1:].reshape(-1, 20, 3), np.count_nonzero(rows[:, 1:], axis=1) > 0


def _read_spans(path: Path, tracked: Array) -> list[tuple[int, int]]:
    """Return half-open spans of the tracked frames.

    The file counts from 1 at the first tracked row, and counts the lost rows after that one.
    """
    kept_before = np.r_[0, np.cumsum(tracked[tracked.argmax() :])]
    with reading(path, "the first and last frame of each performance"):
        spans = np.loadtxt(path, dtype=int, encoding="utf-8-sig", ndmin=2).tolist()
        for first, last in spans:
            if not 1 <= first <= last < len(kept_before):
                raise ValueError(f"{first} to {last} is not within 1 to {len(kept_before) - 1}")
    kept = [(int(kept_before[first - 1]), int(kept_before[last])) for first, last in sorted(spans)]
    return [(start, end) for start, end in kept if start < end]


def _read_action_points(path: Path, times: Array) -> Array:
    with reading(path, "a header, then rows of a clock tick and a gesture"):
        rows = path.read_text(encoding="utf-8-sig").splitlines()[1:]
        ticks = np.array([row.partition(";")[0] for row in rows if row.strip()], dtype=float)
    return np.abs(times - ticks[:, None] / _TICKS_PER_MICROSECOND).argmin(axis=1)
