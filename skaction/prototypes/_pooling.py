"""Statistics of a recording's first steps, whatever their order.

Recordings lie end to end in ``rows``, from ``offsets``. ``cuts`` is (n_recordings, n_cuts), each
row ascending. A result has a row for each cut, with the same bits however the work is batched.
"""

import numpy as np

from skaction._core import Array, aligned_empty, fma, kernel, lanes, load, store

# Directions that vary less than this share of the mean variance all count as still.
_LEAST_VARIANCE = 0.01
_FAR = 100.0
# log(a) is the integral of (a - 1) / (t·a + 1 - t) over t from 0 to 1. Gauss's rule sums it, for
# matrices divided by _MIDDLE so that their eigenvalues lie about 1.
_MIDDLE = 0.6
_NODES, _WEIGHTS = (np.polynomial.legendre.leggauss(12) + np.array([[1], [0]])) / 2


@kernel
def running_statistics(rows: Array, offsets: Array, cuts: Array) -> Array:
    """Return each column's mean, root of its deviation, least and greatest."""
    width = rows.shape[1]
    out = np.empty((*cuts.shape, 4, width), np.float32)
    mean, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    least, greatest = np.empty(width, np.float32), np.empty(width, np.float32)
    for q in range(len(cuts)):
        mean[:], squares[:], least[:], greatest[:], n = 0.0, 0.0, np.inf, -np.inf, 0
        for c in range(cuts.shape[1]):
            while n < cuts[q, c]:
                row, n = rows[offsets[q] + n], n + 1
                share = np.float32(1 / n)
                for k in range(width):
                    change = row[k] - mean[k]
                    mean[k] += change * share
                    squares[k] += change * (row[k] - mean[k])
                for k in range(width):
                    least[k] = row[k] if row[k] < least[k] else least[k]
                    greatest[k] = row[k] if row[k] > greatest[k] else greatest[k]
            own, share = out[q, c], np.float32(1 / n)
            for k in range(width):
                own[1, k] = np.sqrt(np.sqrt(squares[k] * share))
            for k in range(width):
                own[0, k], own[2, k], own[3, k] = mean[k], least[k], greatest[k]
    return out.reshape(*cuts.shape, 4 * width)


def running_log_moments(rows: Array, offsets: Array, cuts: Array) -> Array:
    """Return the upper half of the matrix logarithm of the second moments.

    A column of ones is added, so that the moments hold the mean as well as the covariance. The
    logarithm is a sum of inverses, of which a vector works out several at once: that
    is some ten times as fast as finding eigenvectors.
    """
    size, width = rows.shape[1] + 1, lanes(np.float64)
    moments = aligned_empty((-(-cuts.size // width), size * (size + 1) // 2, width), np.float64)
    moments[-1] = 0.0
    _sum_moments(rows, offsets, cuts, moments)
    logs = _logarithms(
        moments, aligned_empty((size + 2, size, width), np.float64), _NODES, _WEIGHTS
    )
    return (
        logs.swapaxes(1, 2)
        .astype(np.float32, order="C")
        .reshape(-1, logs.shape[1])[: cuts.size]
        .reshape(*cuts.shape, -1)
    )


@kernel
def _sum_moments(rows: Array, offsets: Array, cuts: Array, out: Array) -> None:
    size, width = rows.shape[1] + 1, out.shape[2]
    sums, row = np.empty((size, size)), np.ones(size)
    for q in range(len(cuts)):
        sums[:], n = 0.0, 0
        for c in range(cuts.shape[1]):
            while n < cuts[q, c]:
                for k in range(size - 1):
                    row[k] = min(max(rows[offsets[q] + n, k], -_FAR), _FAR)
                for j in range(size):
                    for k in range(size):
                        sums[j, k] += row[j] * row[k]
                n += 1
            (block, lane), at = divmod(q * cuts.shape[1] + c, width), 0
            for j in range(size):
                for k in range(j, size):
                    out[block, at, lane] = sums[j, k] * (1 / n)
                    at += 1


@kernel
def _logarithms(moments: Array, work: Array, nodes: Array, weights: Array) -> Array:
    """Use (A - I)·(t·A + (1 - t)·I)⁻¹ = (I - (t·A + (1 - t)·I)⁻¹) / t, on upper halves."""
    size, out = work.shape[1], np.zeros_like(moments)
    constant = np.log(_MIDDLE) + (weights / nodes).sum()
    for block in range(len(moments)):
        for node in range(len(nodes)):
            t, at = nodes[node], 0
            for j in range(size):
                for k in range(j, size):
                    diagonal = (1 - t + t * _LEAST_VARIANCE / _MIDDLE) * (j == k)
                    store(work, (j, k), fma(load(moments, (block, at)), t / _MIDDLE, diagonal))
                    at += 1
            _negated_inverse(work)
            at = 0
            for j in range(size):
                for k in range(j, size):
                    total = fma(load(work, (j, k)), weights[node] / t, load(out, (block, at)))
                    store(out, (block, at), total + constant * (j == k and not node))
                    at += 1
    return out


@kernel
def _negated_inverse(work: Array) -> None:
    """Sweep (Goodnight, 1979) the upper half of a symmetric matrix; two more rows are room."""
    size = work.shape[1]
    column, scaled = size, size + 1
    for p in range(size):
        inverse = 1.0 / load(work, (p, p))
        for k in range(size):
            value = load(work, (min(k, p), max(k, p)))
            store(work, (column, k), 0.0 - value)
            store(work, (scaled, k), value * inverse)
        for j in range(size):
            factor = load(work, (column, j))
            for k in range(j, size):
                store(work, (j, k), fma(factor, load(work, (scaled, k)), load(work, (j, k))))
        for k in range(size):
            store(work, (min(k, p), max(k, p)), load(work, (scaled, k)))
        store(work, (p, p), 0.0 - inverse)
