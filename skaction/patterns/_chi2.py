"""χ² distances between sparse histograms."""

import numpy as np
from scipy.sparse import csr_array

from skaction._core import Array, bare

_TASK_STEPS = 50_000_000
_MAX_TASK_ROWS = 128


class Chi2Distances:
    """Σ (x - y)² / (x + y) from any histograms x to a fixed set of histograms y.

    The sum equals Σ x + Σ y - 4 Σ 1 / (1/x + 1/y), whose last term needs only the bins that both
    fill. So each bin lists the histograms that fill it.
    """

    def __init__(self, references: csr_array) -> None:
        by_bin = references.tocsc()
        with np.errstate(divide="ignore", over="ignore"):
            self._by_bin = (*_indices(by_bin), 1 / by_bin.data)
        self._totals = np.asarray(references.sum(axis=1)).ravel()
        self._fills = np.diff(by_bin.indptr)

    def rows_per_task(self, queries: csr_array) -> int:
        """Return how many of ``queries`` take a small fraction of a second, and little memory."""
        steps = self._fills[queries.indices].sum() / queries.shape[0] + len(self._totals)
        return int(np.clip(_TASK_STEPS // steps, 1, _MAX_TASK_ROWS))

    def __call__(self, queries: csr_array, out: Array) -> Array:
        """Fill ``out``, shaped (n_queries, n_references), and return it."""
        _distances((*_indices(queries), queries.data.copy()), self._by_bin, self._totals, out)
        return out


def to_sparse(table: Array) -> csr_array:
    """Return the filled bins of a dense table, several times faster than SciPy's constructor."""
    filled = table != 0
    bounds = np.r_[0, np.cumsum(np.count_nonzero(filled, axis=1))]
    bins = np.flatnonzero(filled) % table.shape[1]
    return csr_array((table[filled], bins, bounds), shape=table.shape)


def _indices(matrix: csr_array) -> tuple[Array, Array]:
    return matrix.indptr.astype(np.uintp), matrix.indices.astype(np.uint32)


@bare
def _distances(
    queries: tuple[Array, Array, Array],
    by_bin: tuple[Array, Array, Array],
    totals: Array,
    out: Array,
) -> None:
    bounds, bins, values = queries
    bin_bounds, references, reciprocals = by_bin
    for query in range(len(out)):
        shared, total = out[query], 0.0
        for reference in range(len(totals)):
            shared[reference] = 0.0
        for at in range(bounds[query], bounds[query + 1]):
            total += values[at]
            reciprocal = 1 / values[at]
            for other in range(bin_bounds[bins[at]], bin_bounds[bins[at] + 1]):
                shared[references[other]] += 1 / (reciprocal + reciprocals[other])
        for reference in range(len(totals)):
            both = total + totals[reference]
            distance = both - 4 * shared[reference]
            shared[reference] = distance if distance > 1e-13 * both else 0.0  # rounding's residue
