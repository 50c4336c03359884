"""Distances from rows to a fixed set of points, with the same bits in any batch."""

import numpy as np

from skaction._core import Array
from skaction._engine._distances import distances
from skaction._engine._packs import pack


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
