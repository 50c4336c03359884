"""Frames in time: the check of clocks, and interpolation."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np

from skaction._core._memory import check_memory
from skaction._core._typing import Array
from skaction._core._validation import as_floats

#: A frame stamped this share of the finer rate's step before a tick is on it: clocks are rounded.
_SLACK = 0.1


def interpolate(frames: Array, elapsed: Array, fps: float, first: int = 0) -> Array:
    """Return the frames at ``k / fps`` seconds, from ``k = first`` to the last of ``elapsed``.

    ``elapsed`` gives each frame's rising time since tick 0. A live stream passes its previous and
    its new frame, with ``first`` the count of frames returned so far, and gets what one call on the
    whole recording would give.
    """
    position = elapsed * fps
    steps = np.minimum(np.diff(position, prepend=position[0]), 1)
    reach = np.maximum.accumulate(position + _SLACK * steps)
    check_memory(
        4.0 * (reach[-1] - first) * frames[0].nbytes,
        f"Resampling {elapsed[-1] - elapsed[0]:g} seconds at {fps:g} fps",
        "Check that the times are in seconds.",
    )
    ticks = np.arange(first, int(reach[-1]) + 1)
    after = np.searchsorted(reach, ticks)
    before = np.maximum(after - 1, 0)
    step = position[after] - position[before]
    weight = np.divide(ticks - position[before], step, out=np.ones(len(ticks)), where=step > 0)
    return _blend(frames[before], frames[after], np.minimum(weight, 1))


def stretch(frames: Array, n_frames: int) -> Array:
    """Return so many evenly spaced frames, from the first to the last."""
    weight, before = np.modf(np.linspace(0, len(frames) - 1, n_frames))
    earlier, later = (frames[(before + k).astype(np.intp)] for k in (0, weight > 0))
    return _blend(earlier, later, weight)


def _blend(earlier: Array, later: Array, weight: Array) -> Array:
    """Return frames part of the way from one to another. Next to a lost value, the nearer wins."""
    weight = weight.reshape(-1, *[1] * (earlier.ndim - 1))
    blend = earlier * (1 - weight) + later * weight
    return np.where(np.isnan(blend), np.where(weight < 0.5, earlier, later), blend)


def check_times(times: Any, n_frames: int, after: float = -np.inf) -> Array:
    """Return one finite, rising time a frame in seconds, from numbers, durations or dates."""
    given = np.asarray(times)
    if given.shape != (n_frames,):
        raise ValueError(
            f"times has shape {given.shape}, but there are {n_frames} frames. Give one time a "
            "frame."
        )
    if given.dtype == object and n_frames and isinstance(given[0], datetime | timedelta):
        given = np.array(
            [t.timestamp() if isinstance(t, datetime) else t.total_seconds() for t in given]
        )
    if given.dtype.kind in "mM":
        given = (given - np.zeros((), given.dtype)) / np.timedelta64(1, "s")
    seconds = as_floats(given, "times")
    before = np.concatenate(([after], seconds[:-1]))
    for frame in np.flatnonzero(~((seconds > before) & (seconds < np.inf)))[:1]:
        raise ValueError(
            f"Frame {frame} has the time {seconds[frame]}, after {before[frame]}, but times must "
            "be finite and rise. Sort the frames, and leave out late and repeated ones."
        )
    return seconds
