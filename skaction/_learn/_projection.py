"""Linear maps: learning principal axes, and applying a matrix with the same bits in any batch.

A BLAS product rounds differently as the number of rows changes, so an answer would depend on what
else was asked at the same time.
"""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils.extmath import randomized_svd

from skaction._core import Array, aligned_full, bare, filled, fma, lanes, load, store

# Above this many columns, a full decomposition takes longer than it is worth.
_EXACT_WIDTH = 256
# Beyond this, squares could overflow a float32; rows are in units of the training data's spread.
FAR = 1e6


def principal_axes(rows: Array, count: int, whiten: float = 0.5) -> tuple[Array, Array]:
    """Return the centre, and the leading axes as columns that give a mean variance of 1.

    ``whiten`` is the power, from 0 to 1, by which the axes' variances are evened out.
    """
    centre, count = rows.mean(axis=0), min(count, *rows.shape)
    rows = rows - centre
    if rows.shape[1] <= _EXACT_WIDTH:
        squares, axes = (each[..., ::-1][..., :count] for each in np.linalg.eigh(rows.T @ rows))
    else:
        _, spreads, axes = randomized_svd(rows, count, random_state=0)
        squares, axes = spreads**2, axes.T
    variances = np.maximum(squares, 0) / len(rows)
    variances += 1e-3 * variances[0] + 1e-8
    return centre, axes * variances ** (-whiten / 2) / np.sqrt(np.mean(variances ** (1 - whiten)))


class Linear:
    """The map ``(rows[:, columns] - centre) @ matrix``, where an empty matrix is the identity."""

    def __init__(
        self,
        matrix: Array,
        centre: Array | float = 0.0,
        columns: ArrayLike | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self._columns = np.array(np.arange(len(matrix)) if columns is None else columns, np.intp)
        self._centre, size = np.zeros(len(self._columns)) + centre, lanes(dtype)
        self.width = matrix.shape[1] or len(self._columns)
        padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % size)))
        blocks = padded.reshape(len(matrix), padded.shape[1] // size, size).swapaxes(0, 1)
        self._blocks = aligned_full(blocks.shape, blocks, dtype)

    def __call__(self, rows: Array, picks: Array | None = None) -> Array:
        """Map C-contiguous rows, or those at ``picks``."""
        picks = np.arange(len(rows)) if picks is None else picks
        (n_blocks, _, size), dtype = self._blocks.shape, self._blocks.dtype
        out = np.empty((len(picks), self.width), dtype)
        four = np.zeros((4, len(self._columns)), dtype)
        sums = np.empty((4, n_blocks, size), dtype)
        flat = sums.reshape(4, -1) if n_blocks else four
        _multiply(rows, picks, self._columns, self._centre, self._blocks, four, sums, flat, out)
        return out


@bare
def _multiply(
    rows: Array,
    picks: Array,
    columns: Array,
    centre: Array,
    blocks: Array,
    four: Array,
    sums: Array,
    flat: Array,
    out: Array,
) -> None:
    """Take four rows at a time, which hides the latency of their sums.

    They pass through ``four`` and then ``sums``, and ``flat`` is a view of their results.
    """
    for top in range(0, len(picks), 4):
        count = min(4, len(picks) - top)
        for i in range(count):
            for k in range(len(columns)):
                four[i, k] = min(max(rows[picks[top + i], columns[k]] - centre[k], -FAR), FAR)
        for block in range(len(blocks)):
            a = b = c = d = filled(load(sums, (0, 0)), 0.0)
            for k in range(len(columns)):
                weights = load(blocks, (block, k))
                a, b = fma(weights, four[0, k], a), fma(weights, four[1, k], b)
                c, d = fma(weights, four[2, k], c), fma(weights, four[3, k], d)
            store(sums, (0, block), a)
            store(sums, (1, block), b)
            store(sums, (2, block), c)
            store(sums, (3, block), d)
        for i in range(count):
            for k in range(out.shape[1]):
                out[top + i, k] = flat[i, k]
