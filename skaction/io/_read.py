"""Reading one recording, in whichever format."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skaction._body import Skeleton
from skaction.io._arrays import read_mat, read_npy, read_npz
from skaction.io._bvh import read_bvh
from skaction.io._c3d import read_c3d
from skaction.io._json import read_json, read_json_folder
from skaction.io._mediapipe import find_model
from skaction.io._ntu import read_ntu
from skaction.io._people import choose
from skaction.io._recording import Columns, Model, Options, Path, Recording, naming
from skaction.io._table_frames import read_delimited
from skaction.io._video import VIDEOS, read_video

_FORMATS: dict[str, tuple[Callable[[str, Options], Recording], str]] = {
    **dict.fromkeys(("csv", "tsv", "txt", "trc"), (read_delimited, "a table")),
    "npy": (read_npy, "a NumPy array"),
    "npz": (read_npz, "a NumPy archive"),
    "mat": (read_mat, "a MAT file"),
    "bvh": (read_bvh, "BVH"),
    "c3d": (read_c3d, "C3D"),
    "skeleton": (read_ntu, "an NTU skeleton file"),
    "json": (read_json, "keypoint JSON"),
    **dict.fromkeys(VIDEOS, (read_video, "a video")),
}
_REPORTED = ("data", "times", "fps", "skeleton", "names", "unit")


def read_recording(
    path: Path,
    *,
    skeleton: str | Skeleton | None = None,
    person: int | str | None = None,
    min_confidence: float | None = None,
    zero_is_lost: bool = True,
    columns: Columns = None,
    encoding: str = "utf-8-sig",
    variable: str | None = None,
    time_axis: int | None = None,
    model: Model = None,
    space: str = "image",
    cache: bool = True,
    verbose: int | None = None,
) -> Any:
    """Read one recording from a file, or from a folder that has a JSON file a frame.

    The suffix gives the format: a table (``.csv``, ``.tsv``, ``.txt``, ``.trc``), ``.npy``,
    ``.npz``, ``.mat``, ``.bvh``, ``.c3d``, ``.skeleton`` (NTU RGB+D), ``.json`` (keypoints), or a
    video, which needs the extra ``pose``. Nothing is ever unpickled.

    Parameters
    ----------
    path : path
    skeleton : str or Skeleton, optional
        The layout, for a file that does not name its joints. Flat frames are shaped by it, and
        one value more than a joint can have is taken as its confidence.
    person : int or str, optional
        Whom to read: an id in the file or, where it has none, a number from 0 in order of
        appearance. By default it is who is largest for longest. ``"all"`` gives a list.
    min_confidence : float, optional
        A joint below it is lost. It is 0.2, except that MediaPipe's guesses in a video are kept.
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
    space : {"image", "world"}, default="image"
        For videos: joints in the image, or MediaPipe's estimate in metres, which angles need.
    model, cache, verbose : optional
        For videos: the model of :class:`PoseEstimator`, whether to keep its results on disk, and
        whether to show progress, which by default starts after two seconds.

    Returns
    -------
    Bunch
        ``data``: (n_frames, n_joints, n_dims) or (n_frames, n_features), NaN where lost.
        ``times`` (seconds, one a frame), ``fps``, ``skeleton``, ``names`` (of the joints or
        features), ``unit`` (of length) and ``person`` (the id asked for) may be ``None``.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file and the cause.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skaction.io import read_recording
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "a.csv").write_text("time;hand_x;hand_y\\n0;1,5;2\\n0,04;0;0")
    ...     wave = read_recording(f"{folder}/a.csv")
    >>> wave.data.tolist(), wave.fps
    ([[[1.5, 2.0]], [[nan, nan]]], 25.0)
    """
    options = Options(**{name: value for name, value in locals().items() if name != "path"})
    name, people = os.path.expanduser(path), []
    for who, found in read_path(name, options, folder=os.path.isdir(name)).items():
        bunch = Bunch(**{key: getattr(found, key) for key in _REPORTED}, person=who)
        if found.times is None and found.fps is not None:
            bunch.times = np.arange(len(found.data)) / found.fps
        people.append(bunch)
    return people if person == "all" else people[0]


def read_path(path: str, options: Options, *, folder: bool = False) -> dict[str | None, Recording]:
    """Read the recording of each person that is asked for."""
    suffix = path.rpartition(".")[2].lower()
    if not folder and suffix not in _FORMATS:
        os.stat(path)
        raise ValueError(f"{path} is none of {[*_FORMATS]}. Pickles can run code: none is read.")
    reader, what = (read_json_folder, "JSON frames") if folder else _FORMATS[suffix]
    if reader is read_video:
        os.stat(path)
        options.model = find_model(options.model)
    with naming(path, what):
        recording = reader(path, options)
        data = recording.data
        if data.item(0) != data.item(0) and np.isnan(data).all():
            raise ValueError("every value is lost. If confidences are low, lower min_confidence.")
        if (skeleton := options.skeleton or recording.skeleton) is not None:
            skeleton.count_dims(data, "it")
            recording = recording._replace(skeleton=skeleton)
        return choose(recording, options.person)
