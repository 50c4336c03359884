"""How long a partly seen action will go on."""

import numpy as np
from scipy.special import softmax

from skaction._typing import Array

DURATIONS = ("blend", "pace", "nearest", "class_mean")
_TEMPERATURE = 0.05


def remaining_frames(
    observed: Array,
    costs: Array,
    spans: tuple[Array, Array],
    lengths: Array,
    class_mean: Array,
    duration: str = "blend",
) -> Array:
    """Return the frames left in each query, by one of ``DURATIONS``.

    ``costs`` and ``spans`` are (n_queries, n_prototypes). Costs are in units of the typical frame
    cost, and inf for prototypes of another class than the predicted one. ``lengths`` are the
    prototypes', and ``class_mean`` is the mean length of each query's predicted class.
    """
    start, end = spans
    by_class = np.maximum(class_mean - observed, 0)
    if duration == "class_mean":
        return by_class
    nearest = costs.argmin(axis=1)
    if duration == "nearest":
        return np.maximum(lengths[nearest] - observed, 0).astype(float)
    rest, pace = lengths - end, observed[:, None] / np.maximum(end - start, 1)
    if duration == "pace":
        return (rest * pace)[np.arange(len(costs)), nearest]
    weights = softmax(-costs / _TEMPERATURE, axis=1)
    return (weights * rest).sum(axis=1)
