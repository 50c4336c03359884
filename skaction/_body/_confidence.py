"""Which of a pose estimator's joints count as lost."""

import numpy as np

from skaction._core import Array

#: Pose estimators report joints that they only guess with a confidence below about this.
MIN_CONFIDENCE = 0.2


def mask_lost(points: Array, scores: Array | None, min_confidence: float, *, origin: bool) -> Array:
    """Return a copy with NaN for joints that are doubtful, partly NaN or, if asked, at zero."""
    lost = np.isnan(points).any(axis=-1)
    if origin:
        lost |= ~points.any(axis=-1)
    if scores is not None:
        lost |= (scores < min_confidence) | (scores == 0)  # an empty score is no low one
    masked = np.array(points, dtype=np.float64, order="C")
    masked[lost] = np.nan
    return masked
