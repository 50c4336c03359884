"""Bridging lost values in a whole recording, where the frames after a gap are known."""

import numpy as np

from skaction._core import Array


def mark_lost(joints: Array) -> Array:
    """Return the joints with NaN for frames of zeros, which trackers write for nobody in view."""
    return np.where(joints.any(axis=(1, 2), keepdims=True), joints, np.nan)


def bridge_gaps(frames: Array) -> Array:
    """Return a copy with straight lines across NaN. A column that is never known stays NaN."""
    rows, times = frames.reshape(len(frames), -1).copy(), np.arange(len(frames))
    lost = np.isnan(rows)
    for column in np.flatnonzero(lost.any(axis=0) & ~lost.all(axis=0)):
        known = ~lost[:, column]
        rows[:, column] = np.interp(times, times[known], rows[known, column])
    return rows.reshape(frames.shape)


def drop_spikes(frames: Array) -> Array:
    """Return the median of each frame and its two neighbours."""
    before = np.concatenate([frames[:1], frames[:-1]])
    after = np.concatenate([frames[1:], frames[-1:]])
    return np.clip(frames, np.minimum(before, after), np.maximum(before, after))
