"""Exponential smoothing."""

import numpy as np

from skaction._core import Array, bare, inline


@inline
def blend(new: float, past: float, keep: float) -> float:
    """Return the next smoothed value; ``keep`` is the weight of the past."""
    return new + keep * (past - new)


def smooth(rows: Array, past: Array, keep: float) -> Array:
    """Return the smoothed ``past`` rows, followed by ``rows`` smoothed from there."""
    out = np.concatenate([past, rows], out=np.empty((len(past) + len(rows), *rows.shape[1:])))
    _smooth_from(out.reshape(len(out), -1), len(past), float(keep))
    return out


@bare
def _smooth_from(rows: Array, first: int, keep: float) -> None:
    for t in range(first, len(rows)):
        row, past = rows[t], rows[t - 1]
        for k in range(len(row)):
            row[k] = blend(row[k], past[k], keep)
