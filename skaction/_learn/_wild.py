"""Telling the few wild frames or rows from the rest."""

import numpy as np

from skaction._core import Array

_TAME_SHARE = 0.98


def wild_limit(sizes: Array, times: float) -> float:
    """Return so many times the size that all but a few stay within; the largest never counts.

    Where that is 0 there is no scale to go by, and nothing is wild.
    """
    return times * float(np.quantile(sizes, _TAME_SHARE, method="lower")) or np.inf
