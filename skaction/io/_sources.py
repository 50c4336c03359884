"""The reader of each source, and the guess at a source that the caller does not name."""

import os
from collections.abc import Callable
from typing import NamedTuple

from skaction.io._arrays import read_landmarks, read_mat, read_numpy
from skaction.io._bvh import read_bvh
from skaction.io._c3d import read_c3d
from skaction.io._exports import EXPORTS
from skaction.io._json import read_json
from skaction.io._ntu import read_ntu
from skaction.io._recording import Options, Recording
from skaction.io._sleap import read_sleap
from skaction.io._table_frames import read_delimited
from skaction.io._video import VIDEOS, read_video


class Reader(NamedTuple):
    """A function that reads a file, and what messages call such a file."""

    read: Callable[[str, Options], Recording]
    what: str


_TABLE = Reader(read_delimited, "a table")
_JSON = Reader(read_json, "keypoint JSON")
_HDF5 = Reader(read_sleap, "HDF5")
SOURCES = {
    **dict.fromkeys(["table", *EXPORTS], _TABLE),
    **dict.fromkeys(["openpose", "coco", "cvat", "alphapose", "mmpose", "ultralytics"], _JSON),
    "numpy": Reader(read_numpy, "a NumPy file"),
    "mediapipe": Reader(read_landmarks, "MediaPipe's landmarks"),
    "matlab": Reader(read_mat, "a MAT file"),
    "bvh": Reader(read_bvh, "BVH"),
    "c3d": Reader(read_c3d, "C3D"),
    "ntu": Reader(read_ntu, "an NTU skeleton file"),
    "video": Reader(read_video, "a video"),
}
_BY_SUFFIX = {
    **dict.fromkeys(["csv", "tsv", "txt", "trc"], _TABLE),
    **dict.fromkeys(["npy", "npz"], SOURCES["numpy"]),
    **dict.fromkeys(["slp", "h5", "hdf5"], _HDF5),
    **dict.fromkeys(VIDEOS, SOURCES["video"]),
    "json": _JSON,
    "mat": SOURCES["matlab"],
    "bvh": SOURCES["bvh"],
    "c3d": SOURCES["c3d"],
    "skeleton": SOURCES["ntu"],
}
#: Programs that write a second format, which the suffix tells from the first.
_SECOND_FORMATS = {
    "sleap": _HDF5,
    "deeplabcut": _HDF5,
    "vicon": SOURCES["c3d"],
    "motive": SOURCES["c3d"],
    "mediapipe": _TABLE,
}


def find_reader(path: str, source: str | None, *, folder: bool) -> Reader:
    """Return the reader of the named source, or else of a file's suffix or a folder's files."""
    guess = None if folder else _BY_SUFFIX.get(path.rpartition(".")[2].lower())
    if source is not None:
        return guess if guess and guess is _SECOND_FORMATS.get(source) else SOURCES[source]
    if folder:
        suffixes = {name.rpartition(".")[2].lower() for name in os.listdir(path)}
        return SOURCES["mediapipe"] if "npy" in suffixes and "json" not in suffixes else _JSON
    if guess is None:
        os.stat(path)
        raise ValueError(
            f"{path} is none of {[*_BY_SUFFIX]}. Name its format with source=. Pickles can run "
            "code: none is read."
        )
    return guess
