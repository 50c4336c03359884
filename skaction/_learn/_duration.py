"""How long a partly seen action will go on."""

import numpy as np
from scipy.special import softmax

from skaction._core import Array

DURATIONS = ("blend", "pace", "nearest", "class_mean")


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
    if duration == "class_mean":
        return np.maximum(class_mean - observed, 0)
    start, end = spans
    n, queries = observed[:, None], np.arange(len(costs))
    pace = n / np.maximum(end - start, 1)
    by_length, by_match = np.maximum(lengths - n, 0.0), lengths - end
    if duration != "blend":
        guesses = by_length if duration == "nearest" else by_match * pace
        return guesses[queries, costs.argmin(axis=1)]
    # A match that runs much faster or slower than its prototype has usually stalled on a still
    # pose, and then says less about the end than the prototype's length does.
    trust = np.minimum(pace, 1 / pace)
    guesses = trust * by_match + (1 - trust) * by_length
    # The median under these weights has the least expected error relative to the true length.
    weights = softmax(-costs, axis=1) / (n + guesses)
    order = guesses.argsort(axis=1, kind="stable")
    summed = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    return guesses[queries, order[queries, (summed >= summed[:, -1:] / 2).argmax(axis=1)]]


def remaining_by_length(observed: Array, lengths: Array) -> Array:
    """Return the mean of what is left of those ``lengths``, on a last axis, that are not past."""
    left = np.maximum(lengths - observed[..., None], 0)
    return left.sum(axis=-1) / np.maximum(np.count_nonzero(left, axis=-1), 1)
