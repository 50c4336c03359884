"""The least or greatest of some prototypes' values, for each class."""

import numpy as np

from skaction._core import Array


class ByClass:
    """Reduces a last axis of prototypes to one of classes. Each class has a prototype."""

    def __init__(self, codes: Array) -> None:
        self._order = codes.argsort(kind="stable")
        self._firsts = codes[self._order].searchsorted(np.arange(codes.max() + 1))

    def least(self, values: Array) -> Array:
        """Return each class's least value."""
        return np.minimum.reduceat(values.take(self._order, axis=-1), self._firsts, axis=-1)

    def greatest(self, values: Array) -> Array:
        """Return each class's greatest value."""
        return np.maximum.reduceat(values.take(self._order, axis=-1), self._firsts, axis=-1)
