"""Bringing a recording to another frame rate."""

from typing import Any

import numpy as np

from skaction._memory import check_memory
from skaction._typing import Array
from skaction._validation import check_number, check_recording

#: A frame stamped this share of the finer rate's step before a tick is on it: clocks are rounded.
_SLACK = 0.1


def resample(
    recording: Any, *, fps: float, times: Any = None, from_fps: float | None = None
) -> Array:
    """Return a recording at another frame rate, by linear interpolation.

    The first frame is kept, and the others follow it at steps of ``1 / fps``. Next to a lost
    value, the nearer frame decides, so a gap keeps its duration.

    Parameters
    ----------
    recording : array-like of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
        One recording. It may hold NaN.
    fps : float
        The frame rate wanted.
    times : array-like of shape (n_frames,), optional
        Each frame's time in seconds, rising. The steps may be uneven.
    from_fps : float, optional
        The recording's own frame rate. Give either this or ``times``.

    Returns
    -------
    ndarray
        Frames of the same shape, ``fps`` to a second.

    Examples
    --------
    >>> from skaction.preprocessing import resample
    >>> resample([[0.0], [2.0], [6.0]], from_fps=15, fps=30).ravel()
    array([0., 1., 2., 4., 6.])
    >>> resample([[0.0], [3.0], [4.0]], times=[7.0, 7.3, 7.4], fps=10).ravel().round(3)
    array([0., 1., 2., 3., 4.])
    """
    frames = check_recording(recording, name="recording", allow_nan=True, flat=False)
    fps = check_number(fps, "fps", low=0, above=True)
    if (times is None) == (from_fps is None):
        raise ValueError("Give either times (seconds, one a frame) or from_fps, but not both.")
    if times is None:
        times = np.arange(len(frames)) / check_number(from_fps, "from_fps", low=0, above=True)
    seconds = check_times(times, len(frames))
    return interpolate(frames, seconds - seconds[0], fps)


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
    weight = np.minimum(weight, 1).reshape(-1, *[1] * (frames.ndim - 1))
    earlier, later = frames[before], frames[after]
    blend = earlier * (1 - weight) + later * weight
    return np.where(np.isnan(blend), np.where(weight < 0.5, earlier, later), blend)


def check_times(times: Any, n_frames: int) -> Array:
    """Return one finite, rising time a frame."""
    given = np.asarray(times)
    if given.dtype.kind in "mM":
        given = (given - given.flat[0]) / np.timedelta64(1, "s")
    seconds = given.astype(np.float64)
    if seconds.shape != (n_frames,):
        raise ValueError(
            f"times has shape {seconds.shape}, but there are {n_frames} frames. Give one time a "
            "frame."
        )
    rising = np.isfinite(seconds)
    rising[1:] &= seconds[1:] > seconds[:-1]
    if not rising.all():
        frame = int(np.argmin(rising))
        raise ValueError(
            f"Frame {frame} has the time {seconds[frame]}, but times must be finite and rise. "
            "Sort the frames, and leave out repeated ones."
        )
    return seconds
