"""A recording on the few axes along which it moves, whatever its columns' units."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from skaction._core import Array
from skaction._learn import principal_axes, spread_picks, tame
from skaction.movement._gaps import bridge_gaps, drop_spikes, mark_lost

_N_AXES, _WHITEN = 6, 0.25
#: The axes are those of the changes over so many frames, in a sample of so many.
_LAG, _SAMPLE = 8, 2048
#: The share of the whole body's movement that is kept: it may be the camera's.
_TRAVEL = 0.3
#: A joint's coordinate is divided by this power of its jitter.
_JITTER_POWER = 0.7


@dataclass(frozen=True)
class Points:
    """The frames of a recording, without gaps or spikes, on a few axes."""

    #: (n_frames, n_axes), of variance 1.
    values: Array
    #: (n_frames, n_joints, n_dims), or ``None`` for signals, which have no body to give a scale.
    joints: Array | None

    @classmethod
    def of(cls, frames: Array) -> Self | None:
        """Take signals or (n_frames, n_joints, n_dims) joints. Give ``None`` if nothing changes."""
        has_joints = frames.ndim == 3 and frames.shape[1] > 1
        frames = bridge_gaps(mark_lost(frames) if has_joints else frames)
        rows = drop_spikes(tame(np.nan_to_num(frames.reshape(len(frames), -1))))
        changing = np.ptp(rows, axis=0) > 1e-9 * np.abs(rows).max(axis=0)
        if len(rows) < 4 or not changing.any():
            return None
        if not has_joints:
            return cls(_project(_weigh_signals(rows[:, changing])), None)
        joints = rows.reshape(frames.shape)[:, np.isfinite(frames[0]).any(axis=1)]
        return cls(_project(_weigh_joints(joints)), joints)


def _weigh_joints(joints: Array) -> Array:
    """Return centred coordinates, of which those that jitter most count least."""
    rows = (joints - (1 - _TRAVEL) * joints.mean(axis=1, keepdims=True)).reshape(len(joints), -1)
    rows -= rows.mean(axis=0)
    jitter = np.abs(np.diff(rows, 2, axis=0)).mean(axis=0)
    rows /= (jitter + np.median(jitter) / 10 + 1e-9 * rows.std()) ** _JITTER_POWER
    return rows / rows.std()


def _weigh_signals(rows: Array) -> Array:
    """Return standardised columns, of which those that are mere noise count least.

    A column counts if it changes smoothly, and if it comes to resemble itself again.
    """
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    size = next_fast_len(2 * len(rows))
    likeness = irfft(np.abs(rfft(rows, size, axis=0)) ** 2, size, axis=0)[: len(rows)] / len(rows)
    regained = np.maximum(likeness, 0) * (np.minimum.accumulate(likeness, axis=0) < 0)
    return rows * np.maximum(likeness[2], 0.1) * (regained.max(axis=0) + 0.1)


def _project(rows: Array) -> Array:
    lag = min(_LAG, len(rows) // 4)
    picks = spread_picks(len(rows) - lag, _SAMPLE)
    changes = rows[picks + lag] - rows[picks]
    # Large changes are evened out, so that a camera's cuts and a tracker's faults choose no axis.
    sizes = np.linalg.norm(changes, axis=1, keepdims=True)
    changes /= sizes + np.median(sizes) + 1e-6 * rows.std()
    values = rows @ principal_axes(np.concatenate([changes, -changes]), _N_AXES, _WHITEN)[1]
    return values / (values.std() or 1)
