"""NumPy and MATLAB files."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.lib.format import read_array

from skaction._core import Array, check_times
from skaction.io._clock import estimate_rate, ticks_per_second
from skaction.io._joints import shape_frames
from skaction.io._recording import Options, Recording

_RATE = re.compile(r"(.*\.)?(fps|fs|(frame|sampl(e|ing))?_?rate)", re.IGNORECASE)
_TIMES = re.compile(r"(.*\.)?(t|time(_?stamp)?s?)", re.IGNORECASE)
_CLOCK = re.compile(f"{_RATE.pattern}|{_TIMES.pattern}", re.IGNORECASE)
_JOINT_WIDTHS = (2, 3, 4)


def read_npy(path: str, options: Options) -> Recording:
    """Read an array saved by ``numpy.save``."""
    with open(path, "rb") as file:
        array = read_array(file, allow_pickle=False)
    return Recording(_frames(array, options))


def read_npz(path: str, options: Options) -> Recording:
    """Read the arrays saved by ``numpy.savez``."""
    with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        wanted = [n for n in archive.files if n == options.variable or _CLOCK.fullmatch(n)]
        names = wanted if options.variable in wanted else archive.files
        return _from_variables({name: archive[name] for name in names}, options, matlab=False)


def read_mat(path: str, options: Options) -> Recording:
    """Read a MAT file up to version 7."""
    from scipy.io import loadmat

    try:
        content = loadmat(path, appendmat=False)
    except NotImplementedError as error:
        raise ValueError("it has version 7.3. Save it in MATLAB with the flag -v7.") from error
    return _from_variables(dict(_fields(content)), options, matlab=True)


def _fields(content: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Array]]:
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
    data = _frames(array, options, time_last=matlab)
    times, fps = None, rates[0] if rates and 0 < rates[0] < np.inf else None
    if clocks:
        stamps = check_times(numeric[clocks[0]].ravel(), len(data))
        if ticks := ticks_per_second(stamps):
            times = stamps / ticks
            fps = fps or estimate_rate(times)
    return Recording(data, times, fps)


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
