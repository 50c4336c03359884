"""Statistics of a recording's first steps, whatever their order.

Recordings lie end to end in ``rows``, from ``offsets``. ``cuts`` is (n_recordings, n_cuts), each
row ascending. A result has a row for each cut, with the same bits however the work is batched.
"""

import numpy as np

from skaction._core import Array, aligned_empty, aligned_full, bare, fma, inline, lanes, load, store

# Directions that vary less than this share of the mean variance all count as still.
_LEAST_VARIANCE = 0.01
# Values count up to this many usual deviations, so that float32 can still invert their moments.
_FAR = 20.0
# log(a) is the integral of (a - 1) / (t·a + 1 - t) over t from 0 to 1. Gauss's rule sums it, for
# matrices divided by _MIDDLE so that their eigenvalues lie about 1.
_MIDDLE = 0.6
_NODES, _WEIGHTS = (np.polynomial.legendre.leggauss(12) + np.array([[1], [0]])) / 2
_MEAN, _SPREAD, _LEAST, _GREATEST, _N_STATISTICS = range(5)


def running_statistics(rows: Array, offsets: Array, cuts: Array) -> Array:
    """Return each column's mean, root of its deviation, least and greatest."""
    out = np.empty((*cuts.shape, _N_STATISTICS, rows.shape[1]), np.float32)
    _statistics(rows, offsets, cuts, np.empty(out.shape[2:], np.float32), out)
    return out.reshape(*cuts.shape, -1)


@bare
def _statistics(rows: Array, offsets: Array, cuts: Array, running: Array, out: Array) -> None:
    mean, squares = running[_MEAN], running[_SPREAD]
    least, greatest = running[_LEAST], running[_GREATEST]
    for q in range(len(cuts)):
        n = 1
        for k in range(len(mean)):
            mean[k] = least[k] = greatest[k] = rows[offsets[q], k]
            squares[k] = 0.0
        for c in range(cuts.shape[1]):
            while n < cuts[q, c]:
                row, n = rows[offsets[q] + n], n + 1
                share = np.float32(1 / n)
                for k in range(len(mean)):
                    change = row[k] - mean[k]
                    mean[k] += change * share
                    squares[k] += change * (row[k] - mean[k])
                for k in range(len(mean)):
                    least[k] = row[k] if row[k] < least[k] else least[k]
                    greatest[k] = row[k] if row[k] > greatest[k] else greatest[k]
            own, share = out[q, c], np.float32(1 / n)
            for k in range(len(mean)):
                own[_SPREAD, k] = np.sqrt(np.sqrt(squares[k] * share))
            for k in range(len(mean)):
                own[_MEAN, k], own[_LEAST, k], own[_GREATEST, k] = mean[k], least[k], greatest[k]


def running_log_moments(rows: Array, offsets: Array, cuts: Array) -> Array:
    """Return the upper half of the matrix logarithm of the second moments.

    A column of ones is added, so that the moments hold the mean as well as the covariance. The
    logarithm is a sum of inverses, of which a vector works out several at once: that is some ten
    times as fast as finding eigenvectors.
    """
    size, width = rows.shape[1] + 1, lanes(np.float32)
    extended = np.ones((len(rows), size), np.float32)
    np.clip(rows, -_FAR, _FAR, out=extended[:, :-1])
    shape = -(-cuts.size // width), size * (size + 1) // 2, width
    moments, logs = (aligned_full(shape, 0.0, np.float32) for _ in range(2))
    _sum_moments(extended, offsets, cuts, np.empty((size, size), np.float32), moments)
    _logarithms(moments, aligned_empty((size + 2, size, width), np.float32), _NODES, _WEIGHTS, logs)
    return logs.swapaxes(1, 2).reshape(-1, shape[1])[: cuts.size].reshape(*cuts.shape, -1)


@bare
def _sum_moments(rows: Array, offsets: Array, cuts: Array, sums: Array, out: Array) -> None:
    size, width = len(sums), out.shape[2]
    for q in range(len(cuts)):
        n = 0
        for j in range(size):
            for k in range(size):
                sums[j, k] = 0.0
        for c in range(cuts.shape[1]):
            while n < cuts[q, c]:
                row, n = rows[offsets[q] + n], n + 1
                for j in range(size):
                    value, total = row[j], sums[j]
                    for k in range(size):
                        total[k] += value * row[k]
            index, at, share = q * cuts.shape[1] + c, 0, np.float32(1 / n)
            block, lane = index // width, index % width
            for j in range(size):
                for k in range(j, size):
                    out[block, at, lane] = sums[j, k] * share
                    at += 1


@bare
def _logarithms(moments: Array, work: Array, nodes: Array, weights: Array, out: Array) -> None:
    """Use (A - I)·(t·A + (1 - t)·I)⁻¹ = (I - (t·A + (1 - t)·I)⁻¹) / t, on upper halves."""
    size = work.shape[1]
    for block in range(len(moments)):
        for node in range(len(nodes)):
            t, at = nodes[node], 0
            for j in range(size):
                for k in range(j, size):
                    diagonal = (1 - t + t * _LEAST_VARIANCE / _MIDDLE) * (j == k)
                    store(work, (j, k), fma(load(moments, (block, at)), t / _MIDDLE, diagonal))
                    at += 1
            _negated_inverse(work)
            constant, at = weights[node] * (np.log(_MIDDLE) + 1 / t), 0
            for j in range(size):
                for k in range(j, size):
                    total = fma(load(work, (j, k)), weights[node] / t, load(out, (block, at)))
                    store(out, (block, at), total + constant * (j == k))
                    at += 1


@inline
def _negated_inverse(work: Array) -> None:
    """Sweep (Goodnight, 1979) the upper half of a symmetric matrix; two more rows are scratch."""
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
