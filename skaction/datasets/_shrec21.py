"""SHREC 2021: hand gestures in untrimmed streams."""

import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction._body import make_layout
from skaction._core import Array, Segment
from skaction.datasets._folder import cut_streams, find_files, find_numbered, reading

GESTURES = (
    "ONE", "TWO", "THREE", "FOUR", "OK", "MENU", "LEFT", "RIGHT", "CIRCLE", "V", "CROSS", "GRAB",
    "PINCH", "TAP", "DENY", "KNOB", "EXPAND",
)  # fmt: skip
_FINGERS = ["thumb_mcp thumb_ip thumb_tip"] + [
    f"{name}_mcp {name}_pip {name}_dip {name}_tip" for name in ("index", "middle", "ring", "pinky")
]
_HAND = make_layout(" ".join(["palm", *_FINGERS]), [f"palm {each}" for each in _FINGERS], "palm")
# Each joint's x, y and z, without its quaternion.
_COLUMNS = [7 * joint + axis for joint in range(20) for axis in range(3)]


def load_shrec21(folder: str | os.PathLike[str]) -> Bunch:
    """Load the online hand gestures of SHREC 2021 (Caputo, Giachetti and others, 2021).

    The set has 180 untrimmed Leap Motion streams with idle movement between gestures of 17 classes,
    the first six of which are held poses. Two labelled spans end before they start, and are left
    out; four run past their stream, and end with it.

    Parameters
    ----------
    folder : path
        Holds ``annotations_revised_training.txt`` and the test set's ``annotations_revised.txt``,
        each beside its ``sequences`` folder, at any depth.

    Returns
    -------
    Bunch
        As :func:`load_utkinect`, with frames of shape (20, 3), and the official split as
        ``is_test`` and ``stream_is_test``. The set names no subjects: groups are stream numbers.

    See Also
    --------
    load_utkinect : Untrimmed streams of whole bodies.
    skaction.ActionDetector : Learns from untrimmed streams.

    Examples
    --------
    >>> from skaction.datasets import load_shrec21
    >>> shrec = load_shrec21("shrec21")  # doctest: +SKIP
    >>> len(shrec.streams), len(shrec.target_names)  # doctest: +SKIP
    (180, 17)
    """
    found = find_files(folder, r"annotations_revised(.*)\.txt", "annotations_revised.txt")
    records = {}
    for labels, match in found:
        paths = find_numbered(labels.parent, r"(\d+)\.txt", "sequences/1.txt")
        is_test = "train" not in match[1].lower()
        with reading(labels, "rows of a stream beside it, then its gestures and their frames"):
            for line in labels.read_text(encoding="utf-8-sig").upper().splitlines():
                if fields := line.replace(";", " ").split():
                    number = int(fields[0])
                    records[is_test, number] = _read_stream(paths[number,], fields[1:])
    keys = sorted(records)
    streams, segments = zip(*(records[key] for key in keys))
    tested, numbers = zip(*keys)
    return cut_streams(streams, segments, numbers, GESTURES, is_test=tested, skeleton=_HAND, fps=50)


def _read_stream(path: Path, fields: list[str]) -> tuple[Array, list[Segment]]:
    with reading(path, "rows of a position and a quaternion for 20 joints"):
        rows = np.loadtxt(path, delimiter=";", usecols=_COLUMNS, encoding="utf-8-sig", ndmin=2)
    segments = [
        Segment(GESTURES.index(name), max(int(first) - 1, 0), min(int(last), len(rows)))
        for name, first, last in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    ]
    kept = [segment for segment in segments if segment.start < segment.end]
    return rows.reshape(-1, 20, 3), sorted(kept, key=lambda segment: segment.start)
