"""Keeping a wild value, such as a tracker's 65535, out of means and covariances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skaction._core import Array, part

#: The usual range holds all values but this share at either end.
_TAIL = 0.02


def quantiles(rows: Array, share: float) -> Array:
    """Return a quantile of each column without its NaN, or 0 for a column that has nothing else."""
    if not len(rows):
        return np.zeros(rows.shape[1])
    ranks = (share * (np.count_nonzero(rows == rows, axis=0) - 1)).round().astype(np.intp)
    return np.nan_to_num(np.take_along_axis(np.sort(rows, axis=0), ranks[None], axis=0)[0])


@part("Fences")
@dataclass(frozen=True)
class Fences:
    """For each column, the bounds on values that are not wild."""

    low: Array
    high: Array

    @classmethod
    def around(cls, rows: Array, ranges: float = 3.0) -> Self:
        """Allow so many usual ranges beyond each column's usual range. NaN is left out."""
        low, high = _usual_range(rows)
        # A column that is nearly always constant has no range of its own to go by.
        return cls(low, high).widened(ranges, (high - low).max() or np.inf)

    def widened(self, ranges: float, default: float = np.inf) -> Self:
        """Move the fences out by so many times their distance, or ``default`` where they meet."""
        span = np.where(self.high > self.low, self.high - self.low, default)
        return type(self)(self.low - ranges * span, self.high + ranges * span)

    def clip(self, rows: Array) -> Array:
        """Return rows with their wild values brought in to the fences."""
        return np.clip(rows, self.low, self.high)


def tame(rows: Array) -> Array:
    """Return rows with wild values brought in to their own fences."""
    return Fences.around(rows).clip(rows)


def wild_limit(sizes: Array, times: float) -> float:
    """Return the fence for sizes: so many times the size that all but a few stay within.

    Where that is 0 there is no scale to go by, and nothing is wild.
    """
    return times * float(np.quantile(sizes, 1 - _TAIL, method="lower")) or np.inf


def _usual_range(rows: Array) -> Array:
    """Return each column's least and greatest value, but for a few at either end."""
    count = np.count_nonzero(rows == rows, axis=0)
    tail = np.ceil(_TAIL * count).astype(np.intp) * (count > 4)
    ranks = np.array([tail, count - 1 - tail])
    return np.nan_to_num(np.take_along_axis(np.sort(rows, axis=0), ranks, axis=0))


def known_mean(rows: Array, axis: int = 0) -> Array:
    """Return the mean of the values that are not NaN, or 0 without any."""
    return np.nansum(rows, axis=axis) / np.maximum(np.count_nonzero(rows == rows, axis=axis), 1)
