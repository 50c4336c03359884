"""NumPy and MATLAB files."""

import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from tokenize import TokenError
from zipfile import BadZipFile

import numpy as np
from numpy.lib.format import read_array

from skaction._body import LAYOUTS
from skaction._core import Array
from skaction.io._faults import parsing
from skaction.io._holistic import FRAME_SHAPES, is_holistic, join_frames, unpack
from skaction.io._joints import shape_frames
from skaction.io._recording import Options, Recording
from skaction.io._stamps import mend_slips, run_on
from skaction.io._table_clock import Clock, time_frames

_RATE = re.compile(r"(.*\.)?(fps|fs|(frame|sampl(e|ing))?_?rate)", re.IGNORECASE)
_TIMES = re.compile(r"(.*\.)?(t|time(_?stamp)?s?)", re.IGNORECASE)
_CLOCK = re.compile(f"{_RATE.pattern}|{_TIMES.pattern}", re.IGNORECASE)
_JOINT_WIDTHS = (2, 3, 4)
_HANDS = LAYOUTS["mediapipe_hands"]
#: Numbered files that each hold a whole face's values are frames, whatever those values are.
_LONGER_THAN_CLIPS = 1000
_TWO_HANDS = (2, 21, 3)


def read_numpy(path: str, options: Options) -> Recording:
    """Read what ``numpy.save`` or ``numpy.savez`` wrote."""
    if not path.lower().endswith(".npz"):
        return _recording(load_array(path), options)
    with (
        open(path, "rb") as file,
        parsing(BadZipFile, zlib.error, TokenError),
        np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
    ):
        wanted = [n for n in archive.files if n == options.variable or _CLOCK.fullmatch(n)]
        names = wanted if options.variable in wanted else archive.files
        variables = {name: np.asarray(archive[name]) for name in names}
    return _from_variables(variables, options, matlab=False)


def load_array(path: str) -> Array:
    """Return the array in an ``.npy`` file."""
    with open(path, "rb") as file, parsing(TokenError):
        return read_array(file, allow_pickle=False)


def read_landmarks(path: str, options: Options) -> Recording:
    """Read MediaPipe's landmarks from one array, or from a folder with an array for each frame."""
    if not os.path.isdir(path):
        array = load_array(path)
        return unpack(array[None] if array.shape in FRAME_SHAPES else array, options)
    names = [n for n in os.listdir(path) if n.lower().endswith(".npy") and not n.startswith(".")]
    paths = [os.path.join(path, name) for name in sorted(names)]
    if not paths or load_array(paths[0]).shape not in FRAME_SHAPES:
        raise ValueError("its files are not single frames. Use load_folder for recordings.")
    return join_frames(paths, [load_array(each) for each in paths], options)


def read_take(paths: Sequence[str], options: Options) -> Recording:
    """Read numbered files that look like single frames, unless they could be recordings too."""
    frames = [load_array(path) for path in paths]
    named = options.source is not None or options.skeleton is not None
    no_clip = frames[0].size >= _LONGER_THAN_CLIPS or frames[0].shape == _TWO_HANDS
    if not named and not no_clip and not all(map(is_holistic, frames)):
        raise ValueError(
            f"its files have the shape {frames[0].shape}, and may each be a single frame of "
            "MediaPipe. Pass source='mediapipe' to join them, or source='numpy' if each is a "
            "recording."
        )
    return join_frames(paths, frames, options)


def read_mat(path: str, options: Options) -> Recording:
    """Read a MAT file up to version 7."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        with open(path, "rb") as file, parsing(MatReadError, zlib.error, IndexError, TypeError):
            content = loadmat(file)
    except NotImplementedError as error:
        raise ValueError("it has version 7.3. Save it in MATLAB with the flag -v7.") from error
    return _from_variables(dict(_fields(content)), options, matlab=True)


def _fields(content: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, Array]]:
    """Yield the arrays, those of a struct as ``struct.field``."""
    for name, value in content.items():
        if not isinstance(value, np.ndarray) or name.startswith("__"):
            continue
        if value.dtype.names and value.size == 1:
            yield from _fields(dict(zip(value.dtype.names, value.item())), f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _from_variables(variables: dict[str, Array], options: Options, *, matlab: bool) -> Recording:
    numeric = {name: array for name, array in variables.items() if array.dtype.kind in "biuf"}
    rates = [float(a.item()) for n, a in numeric.items() if a.size == 1 and _RATE.fullmatch(n)]
    clocks = [name for name in numeric if _TIMES.fullmatch(name) and numeric[name].size > 1]
    arrays = [name for name in numeric if numeric[name].size > 1 and name not in clocks]
    candidates = [name for name in arrays if numeric[name].squeeze().ndim > 1] or arrays
    if options.variable is not None:
        candidates = [name for name in numeric if name == options.variable]
    if len(candidates) != 1:
        held = ", ".join(f"{name} {array.shape}" for name, array in variables.items()) or "nothing"
        raise ValueError(f"it holds {held}. Name the numeric array of frames with variable=.")
    array = numeric[candidates[0]]
    if matlab and array.ndim == 2 and len(array) == 1 and options.time_axis is None:
        array = array.T  # MATLAB has no 1-D arrays
    recording = _recording(array, options, time_last=matlab)
    fps = rates[0] if rates and 0 < rates[0] < np.inf else None
    if not clocks:
        return recording._replace(fps=fps)
    stamps = numeric[clocks[0]].ravel().astype(np.float64)
    if len(stamps) != len(recording.data) or not np.isfinite(stamps).all():
        raise ValueError(
            f"{clocks[0]} is not one finite time for each of {len(recording.data)} frames."
        )
    stamps = mend_slips(stamps)
    if (np.diff(stamps) < 0).sum() > max(len(stamps) // 20, 1):
        raise ValueError(f"{clocks[0]} often falls. Put the frames in order.")
    _, times, rate = time_frames(Clock(None, run_on(stamps)), fps)
    return recording._replace(times=times, fps=fps or rate)


def _recording(array: Array, options: Options, *, time_last: bool = False) -> Recording:
    """Return an array's frames, with a layout where their shape and values show MediaPipe's."""
    if array.ndim == 4 and array.shape[1] == 2 and array.size and options.time_axis in (None, 0):
        two_hands = array.shape[2:] in ((21, 2), (21, 3))
        data = _frames(array.reshape(len(array), -1, array.shape[3]), options)
        if two_hands and options.skeleton is None:
            return Recording(data, skeleton=_HANDS, names=_HANDS.joints)
        if options.skeleton is not None:
            return Recording(data)
    guessed = options.source is None and options.time_axis is None and not time_last
    if guessed and is_holistic(array):
        return unpack(np.atleast_2d(array), options)
    return Recording(_frames(array, options, time_last=time_last))


def _frames(array: Array, options: Options, *, time_last: bool = False) -> Array:
    """Return float64 frames with time first, then joints, then coordinates."""
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        raise ValueError(
            f"it holds {array.dtype} of shape {array.shape}, but a recording is numbers of shape "
            "(n_frames, n_features) or (n_frames, n_joints, n_dims). Save one recording a file."
        )
    axis = options.time_axis
    if axis is None and array.ndim == 3 and array.shape[2] not in _JOINT_WIDTHS:
        long = [axis for axis, size in enumerate(array.shape) if size not in _JOINT_WIDTHS]
        if len(long) < 3 and array.shape[2] > 1:
            n_joints = options.skeleton and len(options.skeleton.joints)
            long = [axis for axis in long if array.shape[axis] != n_joints]
            if len(long) != 1 and not (time_last and long == [0, 2]):
                raise ValueError(f"its shape is {array.shape}. Say which axis is time: time_axis=.")
            axis = long[-1]
    if axis is not None:
        array = np.moveaxis(array, axis, 0)
        if array.ndim == 3 and array.shape[1] in _JOINT_WIDTHS and array.shape[2] > 4:
            array = array.swapaxes(1, 2)
    data = np.ascontiguousarray(array, dtype=np.float64)
    return shape_frames(data[:, None] if data.ndim == 1 else data, options)
