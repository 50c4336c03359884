"""Distances between every row and every point, with the same bits in any batch."""

import numpy as np

from skaction._core import Array, aligned_empty
from skaction._engine._distances import Fusion, distances, frame_costs
from skaction._engine._packs import pack

_MATRIX_ROWS = 64


class Points:
    """Points packed in float32. Threads can share it."""

    def __init__(self, rows: Array) -> None:
        self._blocks, self._count = pack([rows], dtype=np.float32, wide=False).blocks, len(rows)

    def distances(self, rows: Array, *, squared: bool = False) -> Array:
        """Return each row's Euclidean distance to each point."""
        rows, (n_blocks, width, lanes) = np.ascontiguousarray(rows, np.float32), self._blocks.shape
        out = np.empty((len(rows), n_blocks, lanes), np.float32)
        distances(rows, (0, len(rows)), self._blocks, (0, n_blocks), (0, width), not squared, out)
        return out.reshape(len(rows), -1)[:, : self._count]


def cost_matrix(query: Array, reference: Array, fusion: Fusion) -> Array:
    """Return the frame costs of a prepared pair."""
    blocks = pack([reference], wide=False).blocks
    work = aligned_empty((fusion.n_planes, _MATRIX_ROWS, len(blocks), blocks.shape[2]), np.float64)
    by_frame = work[0].reshape(_MATRIX_ROWS, -1)
    costs = np.empty((len(query), len(reference)))
    for top in range(0, len(query), _MATRIX_ROWS):
        rows = top, min(top + _MATRIX_ROWS, len(query))
        frame_costs(query, rows, blocks, (0, len(blocks)), fusion.root, fusion.channels, work)
        costs[slice(*rows)] = by_frame[: rows[1] - top, : len(reference)]
    return costs
