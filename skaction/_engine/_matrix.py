"""The cost between every frame of one recording and every frame of another."""

import numpy as np

from skaction._core import Array, aligned_empty
from skaction._engine._distances import Fusion, frame_costs
from skaction._engine._packs import pack

_MATRIX_ROWS = 64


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
