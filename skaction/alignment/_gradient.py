"""The public derivatives of one pair's soft cost: by its frames, and by its frame costs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skaction._memory import check_memory
from skaction._parallel import run_tasks, stop_flag
from skaction._typing import Array
from skaction._validation import check_recording
from skaction.alignment._align import check_pair
from skaction.alignment._backward import fill_tables, finish, pull, spread
from skaction.alignment._batch import (
    NEGLIGIBLE,
    chain_cosine,
    soft_rule,
    table_shape,
)
from skaction.alignment._distances import Fusion
from skaction.alignment._frame_cost import FrameCost
from skaction.alignment._recurrence import Rule
from skaction.alignment._references import is_long


def cost_gradient(
    query: Any,
    reference: Any,
    *,
    metric: str = "oe_soft_dtw",
    gamma: float = 1.0,
    frame_cost: str = "euclidean",
    steps: str | None = None,
    band: int | None = None,
    channels: Sequence[Any] | None = None,
    channel_weights: Sequence[float] | None = None,
    class_columns: Sequence[int] | None = None,
    class_penalty: float = 2.0,
) -> tuple[float, Array, Array]:
    """Return the ``cost`` of :func:`align`, and its gradient by each recording.

    The matched span is held fixed. Where a frame cost has no derivative, as between equal frames
    under the Euclidean distance, 0 stands in.

    Parameters
    ----------
    query, reference : array-like of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
    metric : {"soft_dtw", "oe_soft_dtw", "obe_soft_dtw", "otam"}, default="oe_soft_dtw"
    gamma : float, default=1.0
        Smoothing, in the units of the frame cost. It must be above 0.
    frame_cost, steps, band, channels, channel_weights, class_columns, class_penalty
        As in :func:`align`. Class columns and absent channels get a gradient of 0.

    Returns
    -------
    cost : float
        It is inf where no path exists, and the gradients are then 0.
    d_query, d_reference : ndarray
        Shaped as ``query`` and ``reference``.

    Examples
    --------
    >>> from skaction.alignment import cost_gradient
    >>> cost, d_query, d_reference = cost_gradient([0.5, 1.5], [0, 1, 5], gamma=0.01)
    >>> round(cost, 3), d_query.round(3), d_reference.round(3)
    (0.25, array([0.25, 0.25]), array([-0.25, -0.25,  0.  ]))
    """
    rule = soft_rule(metric, gamma, steps, band)
    cost = FrameCost(frame_cost, channels, channel_weights, class_columns, class_penalty)
    x, y = check_pair(query, reference, cost)
    value, over, cells, masses = _masses(x, y, rule, cost.fusion)
    sides = [check_recording(each, name="", allow_nan=True) for each in (query, reference)]
    results = [np.zeros(frames.shape) for frames in sides]
    if cost.channels:
        codes = set(() if class_columns is None else class_columns)
        columns: list[Any] = [[k for k in group if k not in codes] for group in cost.channels]
        parts = _split(x, y, cells, masses / over, cost.fusion)
    else:
        columns, parts = [slice(None)], [(x, y, cells, masses / over)]
    for own, part in zip(columns, parts):
        found = np.zeros(part[0].shape), np.zeros(part[1].shape)
        pull(*part, cost.fusion.root, *found)
        for result, frames, gradient in zip(results, sides, found):
            if cost.name == "cosine":
                gradient = chain_cosine(np.nan_to_num(frames[:, own]), gradient)
            if cost.channels:
                np.add.at(result.T, own, gradient.T)  # a column may be listed more than once
            else:
                result += gradient
    return value, results[0].reshape(np.shape(query)), results[1].reshape(np.shape(reference))


def expected_alignment(
    query: Any,
    reference: Any,
    *,
    metric: str = "oe_soft_dtw",
    gamma: float = 1.0,
    frame_cost: str = "euclidean",
    steps: str | None = None,
    band: int | None = None,
    channels: Sequence[Any] | None = None,
    channel_weights: Sequence[float] | None = None,
    class_columns: Sequence[int] | None = None,
    class_penalty: float = 2.0,
) -> Array:
    """Return the probability that a soft metric's path matches each pair of frames.

    Paths end where that of :func:`align` does, and one of total cost c has a probability in
    proportion to ``exp(-c / gamma)``. The result is also the derivative of ``raw_cost`` by the
    matrix of frame costs.

    Parameters
    ----------
    query, reference, metric, gamma, frame_cost, steps, band
        As in :func:`cost_gradient`.
    channels, channel_weights, class_columns, class_penalty
        As in :func:`align`.

    Returns
    -------
    ndarray of shape (len(query), len(reference))
        All 0 where no path exists.

    Examples
    --------
    >>> from skaction.alignment import expected_alignment
    >>> expected_alignment([0, 2], [0, 1, 2], metric="soft_dtw", gamma=0.1).round(2)
    array([[1. , 0.5, 0. ],
           [0. , 0.5, 1. ]])
    """
    rule = soft_rule(metric, gamma, steps, band)
    cost = FrameCost(frame_cost, channels, channel_weights, class_columns, class_penalty)
    x, y = check_pair(query, reference, cost)
    check_memory(
        8.0 * len(x) * len(y),
        f"The expected alignment of recordings of {len(x):,} and {len(y):,} frames",
        "Lower the frame rate, or cut the recordings.",
    )
    _, _, cells, masses = _masses(x, y, rule, cost.fusion)
    expected = np.zeros((len(x), len(y)))
    expected[cells[:, 0], cells[:, 1]] = np.minimum(masses, 1.0)
    return expected


def _masses(x: Array, y: Array, rule: Rule, fusion: Fusion) -> tuple[float, int, Array, Array]:
    """Return a prepared pair's cost, its divisor, the cells that have mass, and their masses."""
    n, m = len(x), len(y)
    table = np.empty(table_shape(n, m, rule))
    stop = stop_flag()
    job = x[None], y[None], np.array([[n, m]]), rule, fusion, table, stop
    run_tasks(
        lambda _: fill_tables(*job), [None], stop=stop if is_long(table.size, x.shape[1]) else None
    )
    tables = table.reshape(*table.shape, 1)
    cost, over, end, ending = finish(tables, 0, m, n, m, rule)
    return cost, over, *spread(tables, 0, m, end, ending, rule, NEGLIGIBLE[8])


def _split(
    x: Array, y: Array, cells: Array, masses: Array, fusion: Fusion
) -> list[tuple[Array, Array, Array, Array]]:
    """Return each channel's frames, the cells that it is present in, and its part of their mass."""
    i, j = cells.T
    present = ~np.isnan(x[:, fusion.bounds[:, 0]])[i] & ~np.isnan(y[:, fusion.bounds[:, 0]])[j]
    masses = masses * fusion.weights.sum() / (present @ fusion.weights)
    parts = []
    for (start, stop, end), weight, seen in zip(fusion.bounds, fusion.weights, present.T):
        differ = (x[i, stop:end] != y[j, stop:end]).any(axis=1)
        own = masses * weight * np.where(differ, fusion.class_penalty, 1.0)
        parts.append((x[:, start:stop].copy(), y[:, start:stop].copy(), cells[seen], own[seen]))
    return parts
