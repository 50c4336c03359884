"""Reading one recording, in whichever format."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skaction._body import Skeleton
from skaction._core import check_choice
from skaction.io._arrays import read_take
from skaction.io._faults import naming
from skaction.io._labels import Span, find_spans
from skaction.io._people import choose
from skaction.io._pose_model import find_model
from skaction.io._rates import at_rate, check_rates
from skaction.io._recording import Background, Columns, Model, Options, Path, Recording
from skaction.io._sources import SOURCES, find_reader


def read_recording(
    path: Path,
    source: str | None = None,
    *,
    fps: float | None = None,
    from_fps: float | None = None,
    skeleton: str | Skeleton | None = None,
    person: int | str | None = None,
    min_confidence: float | None = None,
    zero_is_lost: bool = True,
    columns: Columns = None,
    background: Background = None,
    encoding: str = "utf-8-sig",
    variable: str | None = None,
    time_axis: int | None = None,
    model: Model = None,
    space: str = "image",
    cache: bool = True,
    verbose: int | None = None,
) -> Any:
    """Read one recording from a file, or from a folder that has a file for each frame.

    It reads tables (``.csv``, ``.tsv``, ``.txt``, ``.trc``), arrays (``.npy``, ``.npz``,
    ``.mat``), motion capture (``.bvh``, ``.c3d``), keypoints (``.json``, NTU's ``.skeleton``),
    SLEAP's ``.slp`` and ``.h5`` with the extra ``sleap``, and videos with the extra ``pose``.
    Nothing is ever unpickled.

    Parameters
    ----------
    path : path
        The file or folder.
    source : str, optional
        What wrote it. By default the suffix and the header tell. For tables: ``"table"`` (any
        ordinary one), ``"vicon"``, ``"motive"``, ``"trc"``, ``"deeplabcut"``, ``"sleap"``,
        ``"xsens"``, ``"actigraph"``. For JSON: ``"openpose"``, ``"coco"``, ``"cvat"``,
        ``"alphapose"``, ``"mmpose"``, ``"ultralytics"``. Others: ``"numpy"`` (an array as it is),
        ``"mediapipe"``, ``"matlab"``, ``"bvh"``, ``"c3d"``, ``"ntu"``, ``"video"``.
    fps : float, optional
        The rate to bring it to, with even steps. In a gap of over a second, frames are lost. By
        default, the frames are the file's own.
    from_fps : float, optional
        The rate of a file that states none. By default it is taken to be ``fps``.
    skeleton : str or Skeleton, optional
        The layout, for a file that does not name its joints. Flat frames are shaped by it, and
        one value more than a joint can have is taken as its confidence.
    person : int or str, optional
        Whom to read: an id in the file or, where it has none, a number from 0 in order of
        appearance. By default it is who is largest for longest, followed through changes of
        id. ``"all"`` gives a list.
    min_confidence : float, optional
        A joint below it is lost. It is 0.2, except that MediaPipe's guesses are kept in videos
        and in flat arrays.
    zero_is_lost : bool, default=True
        Whether a joint exactly at the origin is lost. A joint that the data is centred on is not.
    columns : list or dict, optional
        For tables: all column names, or new names by old name or position, such as
        ``{0: "time_ms", "notes": None}``. ``None`` leaves a column out.
    background : str, int or list of them, optional
        For a table with a column of labels: those that mean no action, such as ``0`` or
        ``"idle"``. An empty cell, ``"none"``, ``"null"``, ``"false"`` and ``"background"``
        always do.
    encoding : str, default="utf-8-sig"
        The encoding of a text file.
    variable : str, optional
        For MAT and NPZ files with several arrays: the one that holds the frames.
    time_axis : int, optional
        For arrays: the axis of the frames.
    model : path or callable, optional
        For videos: the pose model, as for :class:`PoseEstimator`.
    space : {"image", "world"}, default="image"
        For videos: joints in the image, or MediaPipe's estimate in metres, which angles need.
    cache : bool, default=True
        For videos: whether to keep the poses on disk, for the next call.
    verbose : int, optional
        For videos: whether to show progress. By default it shows after two seconds.

    Returns
    -------
    Bunch
        ``data``: (n_frames, n_joints, n_dims) or (n_frames, n_features), NaN where lost.
        ``times`` (seconds, one a frame), ``fps``, ``skeleton``, ``names`` (of the joints or
        features), ``unit`` (of length), ``segments`` (the ``(label, start, end)`` in frames of
        a table's label column) and ``person`` (the id asked for) may be ``None``.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file and the cause.

    See Also
    --------
    load_folder : Read many recordings, with labels from their paths.
    read_segments : Read the spans of actions from a file of their own.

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
    options = Options(**{k: v for k, v in locals().items() if k not in ("path", "fps", "from_fps")})
    check_choice(source, "source", (None, *SOURCES))
    check_rates(fps, from_fps)
    name = os.path.expanduser(path)
    people = read_path(name, options, folder=os.path.isdir(name))
    for who, found in people.items():
        found = found._replace(fps=found.fps or from_fps or fps)
        people[who] = found if fps is None else at_rate(found, name, fps)
    spans = find_spans([found.labels for found in people.values()], background)
    bunches = [_report(*each, segments) for each, segments in zip(people.items(), spans)]
    return bunches if person == "all" else bunches[0]


def _report(person: str | None, found: Recording, segments: list[Span] | None) -> Bunch:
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
        segments=segments,
        person=person,
    )


def read_path(
    path: str, options: Options, *, folder: bool = False, frames: Sequence[str] = ()
) -> dict[str | None, Recording]:
    """Read the recording of each person that is asked for. It may be in files of single frames."""
    reader = SOURCES["mediapipe"] if frames else find_reader(path, options.source, folder=folder)
    if reader is SOURCES["video"]:
        os.stat(path)
        options.model = find_model(options.model)
    with naming(path, reader.what):
        recording = read_take(frames, options) if frames else reader.read(path, options)
        data = recording.data
        if data.item(0) != data.item(0) and np.isnan(data).all():
            raise ValueError("every value is lost. If confidences are low, lower min_confidence.")
        if (skeleton := options.skeleton or recording.skeleton) is not None:
            skeleton.count_dims(data, "it")
            if skeleton is not recording.skeleton:
                recording = recording._replace(skeleton=skeleton)
        return choose(recording, options.person)
