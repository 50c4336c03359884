"""Bringing a recording to another frame rate."""

from typing import Any

import numpy as np

from skaction._core import Array, check_number, check_recording, check_times, interpolate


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
