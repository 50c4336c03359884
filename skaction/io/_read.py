"""Reading one recording, in whichever format."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skaction._body import MIN_CONFIDENCE, Skeleton
from skaction._core import check_number
from skaction.io._arrays import read_mat, read_npy, read_npz
from skaction.io._bvh import read_bvh
from skaction.io._c3d import read_c3d
from skaction.io._json import read_json, read_openpose_folder
from skaction.io._ntu import read_ntu
from skaction.io._recording import Columns, Options, Recording
from skaction.io._table_frames import read_delimited

_FORMATS: dict[str, tuple[Callable[[str, Options], Recording], str]] = {
    "csv": (read_delimited, "a table"),
    "tsv": (read_delimited, "a table"),
    "txt": (read_delimited, "a table"),
    "npy": (read_npy, "a NumPy array"),
    "npz": (read_npz, "a NumPy archive"),
    "mat": (read_mat, "a MAT file"),
    "bvh": (read_bvh, "BVH"),
    "c3d": (read_c3d, "C3D"),
    "skeleton": (read_ntu, "an NTU skeleton file"),
    "json": (read_json, "keypoint JSON"),
}


def read_recording(
    path: str | os.PathLike[str],
    *,
    skeleton: str | Skeleton | None = None,
    person: int | str | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    zero_is_lost: bool = True,
    columns: Columns = None,
    encoding: str = "utf-8-sig",
    variable: str | None = None,
    time_axis: int | None = None,
) -> Bunch:
    """Read one recording from a file, or from a folder of OpenPose's frames.

    The suffix gives the format: ``.csv``, ``.tsv`` or ``.txt`` (tables, MediaPipe's among them),
    ``.npy``, ``.npz``, ``.mat``, ``.bvh``, ``.c3d``, ``.skeleton`` (NTU RGB+D) or ``.json`` (COCO
    keypoints). Nothing is ever unpickled.

    Parameters
    ----------
    path : path
    skeleton : str or Skeleton, optional
        The layout, for a file that does not name its joints. Flat frames are shaped by it, and
        one value more than a joint can have is taken as its confidence.
    person : int or str, optional
        Whom to read: an id in the file or, where it has none, a number from 0 in order of
        appearance. By default it is who is largest for longest.
    min_confidence : float, default=0.2
        A joint with a lower confidence or visibility is lost.
    zero_is_lost : bool, default=True
        Whether a joint exactly at the origin is lost. A joint that the data is centred on is not.
    columns : list or dict, optional
        For tables: all column names, or new names by old name or position, such as
        ``{0: "time_ms", "notes": None}``. ``None`` leaves a column out.
    encoding : str, default="utf-8-sig"
        Of a text file.
    variable : str, optional
        For MAT and NPZ files with several arrays: the one that holds the frames.
    time_axis : int, optional
        For arrays: the axis of the frames.

    Returns
    -------
    Bunch
        ``data``: (n_frames, n_joints, n_dims) or (n_frames, n_features), NaN where lost.
        ``times`` (seconds, one a frame), ``fps``, ``skeleton``, ``names`` (of the joints or
        features) and ``unit`` (of length) are ``None`` where the file does not say.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file and the cause.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skaction.io import read_recording
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "wave.csv")
    ...     _ = path.write_text("time;hand_x;hand_y\\n0;1,5;2\\n0,04;0;0\\n")
    ...     wave = read_recording(path)
    >>> wave.data.tolist(), wave.fps
    ([[[1.5, 2.0]], [[nan, nan]]], 25.0)
    """
    options = check_options(
        skeleton=skeleton,
        person=person,
        min_confidence=min_confidence,
        zero_is_lost=zero_is_lost,
        columns=columns,
        encoding=encoding,
        variable=variable,
        time_axis=time_axis,
    )
    name = os.path.expanduser(path)
    found = read_path(name, options, folder=os.path.isdir(name))
    times = found.times
    if times is None and found.fps is not None:
        times = np.arange(len(found.data)) / found.fps
    return Bunch(
        data=found.data,
        times=times,
        fps=found.fps,
        skeleton=found.skeleton,
        names=found.names,
        unit=found.unit,
    )


def check_options(*, skeleton: str | Skeleton | None = None, **options: Any) -> Options:
    """Return the options of :func:`read_recording`, checked."""
    checked = Options(None if skeleton is None else Skeleton.named(skeleton), **options)
    check_number(checked.min_confidence, "min_confidence", low=0)
    if checked.time_axis is not None:
        check_number(checked.time_axis, "time_axis", low=-3, high=2, integer=True)
    return checked


def read_path(path: str, options: Options, *, folder: bool = False) -> Recording:
    """Read a recording, and name the path in whatever goes wrong."""
    suffix = path.rpartition(".")[2].lower()
    if not folder and suffix not in _FORMATS:
        os.stat(path)
        raise ValueError(
            f"{path} has no known suffix. Save it as one of: {', '.join(_FORMATS)}. Pickles are "
            "never read, as they can run code."
        )
    reader, what = (read_openpose_folder, "OpenPose frames") if folder else _FORMATS[suffix]
    try:
        recording = reader(path, options)
        data = recording.data
        if data.item(0) != data.item(0) and np.isnan(data).all():
            raise ValueError("every value is lost. If confidences are low, lower min_confidence.")
        if (skeleton := options.skeleton or recording.skeleton) is not None:
            skeleton.count_dims(data, "it")
            return recording._replace(skeleton=skeleton)
        return recording
    except Exception as error:  # the parsers of damaged files raise all kinds
        raise explain(error, path, what) from error


def explain(error: Exception, source: str, what: str) -> Exception:
    """Return an error that names the source, and says in plain words what is wrong with it."""
    if isinstance(error, OSError) and error.filename:
        return type(error)(error.errno, error.strerror, error.filename)
    cause = str(error)
    if os.path.isfile(source) and not os.path.getsize(source):
        cause = "it is empty."
    elif isinstance(error, UnicodeError):
        cause = f"it is not text in this encoding ({error}). Save it as UTF-8, or pass encoding=."
    elif "allow_pickle" in cause:
        cause = "it holds pickled objects, which can run code. Save an array of numbers."
    elif isinstance(error, KeyError):
        cause = f"an entry lacks {cause}."
    elif isinstance(error, json.JSONDecodeError) or not cause.endswith((".", "=")):
        cause = f"{cause or type(error).__name__}. It may be cut short, or in another format."
    kind = MemoryError if isinstance(error, MemoryError) else ValueError
    return kind(f"{source} cannot be read as {what}: {cause}")
