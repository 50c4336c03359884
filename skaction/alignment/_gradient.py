"""The public derivatives of one pair's soft cost: by its frames, and by its frame costs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import Array, check_memory, check_recording
from skaction._engine import (
    Columns,
    FrameCost,
    pair_gradients,
    pair_masses,
    soft_rule,
)
from skaction.alignment._align import check_pair


def cost_gradient(
    query: ArrayLike,
    reference: ArrayLike,
    *,
    metric: str = "oe_soft_dtw",
    gamma: float = 1.0,
    frame_cost: str = "euclidean",
    steps: str | None = None,
    band: int | None = None,
    channels: Sequence[Columns] | None = None,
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
        The two recordings, as in :func:`align`.
    metric : {"soft_dtw", "oe_soft_dtw", "obe_soft_dtw", "otam"}, default="oe_soft_dtw"
        One of the soft metrics.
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

    See Also
    --------
    expected_alignment : The derivative by the frame costs.
    skaction.torch.SoftDTWLoss : The same for batches of tensors.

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
    sides = [check_recording(each, name="", allow_nan=True) for each in (query, reference)]
    value, results = pair_gradients(x, y, sides, rule, cost)
    return value, results[0].reshape(np.shape(query)), results[1].reshape(np.shape(reference))


def expected_alignment(
    query: ArrayLike,
    reference: ArrayLike,
    *,
    metric: str = "oe_soft_dtw",
    gamma: float = 1.0,
    frame_cost: str = "euclidean",
    steps: str | None = None,
    band: int | None = None,
    channels: Sequence[Columns] | None = None,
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

    See Also
    --------
    align : The single best path.
    cost_gradient : The derivative by the frames.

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
    _, _, cells, masses = pair_masses(x, y, rule, cost.fusion)
    expected = np.zeros((len(x), len(y)))
    expected[cells[:, 0], cells[:, 1]] = np.minimum(masses, 1.0)
    return expected
