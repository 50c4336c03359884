"""Bringing a recording to another frame rate."""

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import Array, check_number, check_recording, check_times, interpolate


def resample(
    recording: ArrayLike,
    *,
    fps: float,
    times: ArrayLike | None = None,
    from_fps: float | None = None,
    max_gap: float | None = None,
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
    max_gap : float, optional
        In seconds. Where two frames lie further apart, the new frames between them are lost (NaN)
        and not invented. By default every gap is bridged.

    Returns
    -------
    ndarray
        Frames of the same shape, ``fps`` to a second.

    See Also
    --------
    FillGaps : Infer lost values.
    skaction.io.load_folder : Bring a folder's files to one rate.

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
    seconds = seconds - seconds[0]
    resampled = interpolate(frames, seconds, fps)
    if max_gap is not None:
        gaps = np.diff(seconds) > check_number(max_gap, "max_gap", low=0)
        ticks = np.arange(len(resampled)) / fps
        inside = np.flatnonzero(np.append(gaps, False)[seconds.searchsorted(ticks, "right") - 1])
        # Within half a step of either end of a gap, the frame there is kept.
        nearest = np.searchsorted((seconds[1:] + seconds[:-1]) / 2, ticks[inside])
        resampled[inside] = frames[nearest]
        resampled[inside[np.abs(ticks[inside] - seconds[nearest]) > 0.5 / fps]] = np.nan
    return resampled
