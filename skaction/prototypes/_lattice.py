"""Distances to a fixed set of points by one matrix product, with the same bits in any batch.

A matrix product rounds differently as the number of rows changes, unless nothing is rounded. So
vectors are moved to a lattice of whole numbers, on which every sum fits a float32 exactly.
"""

import numpy as np

from skaction._core import Array

#: The usual length of a point on the lattice, and the greatest, whose square is below 2**24.
_USUAL_LENGTH, _GREATEST_LENGTH = 512.0, 4000.0


class Lattice:
    """Points about their centre. A row that is very far from it counts as eight times the usual."""

    def __init__(self, points: Array, *, standardise: bool) -> None:
        self._centre = points.mean(axis=0)
        offsets = points - self._centre
        variances, scales = np.einsum("ik,ik->k", offsets, offsets) / len(points), 1.0
        if standardise:
            spreads = np.sqrt(variances)
            scales = 1 / (spreads + 0.1 * spreads.mean() + 1e-3)
        #: The distance between neighbours on the lattice.
        self.unit = max(float(np.sqrt((variances * scales**2).sum())), 0.1) / _USUAL_LENGTH
        self._scales = np.float32(scales / self.unit)
        self._points, self._squares = self._snap(points)
        self._points *= -2

    def squared_distances(self, rows: Array) -> Array:
        """Return each row's squared distance to each point, in squares of ``unit``."""
        snapped, squares = self._snap(rows)
        out = snapped @ self._points.T
        out += squares[:, None]
        out += self._squares
        return np.abs(out, out=out)

    def _snap(self, rows: Array) -> tuple[Array, Array]:
        snapped = rows - self._centre
        snapped *= self._scales
        squares = np.einsum("ik,ik->i", np.rint(snapped, out=snapped), snapped)
        for row in np.flatnonzero(squares > _GREATEST_LENGTH**2):
            length = np.linalg.norm(snapped[row].astype(float))
            snapped[row] = np.trunc(snapped[row] * np.float32(_GREATEST_LENGTH / length))
            squares[row] = snapped[row] @ snapped[row]
        return snapped, squares
