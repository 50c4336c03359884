"""Statistics of a recording's first frames, whatever their order.

Each result has the same bits however the work is batched, which a BLAS product cannot promise.
``cuts`` are prefix lengths in ascending order.
"""

import numpy as np

from skaction._core import Array, kernel

# Directions that vary less than this share of the mean variance all count as still.
_LEAST_VARIANCE = 0.01


@kernel
def product(rows: Array, matrix: Array) -> Array:
    """Return ``rows @ matrix``."""
    out = np.zeros((len(rows), matrix.shape[1]))
    for i in range(len(rows)):
        for k in range(len(matrix)):
            value = rows[i, k]
            for j in range(matrix.shape[1]):
                out[i, j] += value * matrix[k, j]
    return out


@kernel
def running_statistics(frames: Array, cuts: Array) -> Array:
    """Return each column's mean, root of its deviation, least and greatest, a row for each cut."""
    out = np.empty((len(cuts), 4, frames.shape[1]))
    mean, least, greatest = frames[0].copy(), frames[0].copy(), frames[0].copy()
    squares = np.zeros(frames.shape[1])
    n = 1
    for c in range(len(cuts)):
        while n < cuts[c]:
            n += 1
            for k in range(len(mean)):
                value = frames[n - 1, k]
                change = value - mean[k]
                mean[k] += change / n
                squares[k] += change * (value - mean[k])
                least[k], greatest[k] = min(least[k], value), max(greatest[k], value)
        for k in range(len(mean)):
            out[c, 0, k], out[c, 1, k] = mean[k], np.sqrt(np.sqrt(squares[k] / n))
            out[c, 2, k], out[c, 3, k] = least[k], greatest[k]
    return out.reshape(len(cuts), -1)


@kernel
def _running_moments(frames: Array, cuts: Array) -> Array:
    width = frames.shape[1]
    out = np.empty((len(cuts), width, width))
    sums = np.zeros((width, width))
    n = 0
    for c in range(len(cuts)):
        while n < cuts[c]:
            for j in range(width):
                for k in range(width):
                    sums[j, k] += frames[n, j] * frames[n, k]
            n += 1
        for j in range(width):
            for k in range(width):
                out[c, j, k] = sums[j, k] / n
    return out


def running_log_moments(frames: Array, cuts: Array) -> Array:
    """Return the upper half of the matrix logarithm of the second moments, a row for each cut.

    A column of ones is added, so that the moments hold the mean as well as the covariance.
    """
    moments = _running_moments(np.column_stack([frames, np.ones(len(frames))]), cuts)
    values, vectors = np.linalg.eigh(moments)
    logs = np.log(np.maximum(values, 0) + _LEAST_VARIANCE)
    rows, columns = np.triu_indices(moments.shape[1])
    return ((vectors * logs[:, None]) @ vectors.swapaxes(1, 2))[:, rows, columns]
