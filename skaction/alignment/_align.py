"""The public functions: one pair with its path, and the costs of many pairs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from skaction._core import (
    Array,
    RecordingsLike,
    check_memory,
    check_recording,
    check_recordings,
    check_same_columns,
    frame_columns,
    public,
)
from skaction._engine import (
    Bank,
    Columns,
    FrameCost,
    cost_matrix,
    fragment_length,
    make_rule,
    pair_path,
)


@public("skaction.alignment")
class Alignment(NamedTuple):
    """The result of :func:`align`.

    Attributes
    ----------
    cost, raw_cost : float
        Normalised, and as accumulated. Both are inf where no path exists.
    start, end : int
        The matched span of the reference, half-open.
    path : ndarray of shape (k, 2)
        Pairs of a query frame and a reference frame, in order; empty where no path exists.

    See Also
    --------
    align : Align a query with a reference.

    Examples
    --------
    >>> from skaction.alignment import align
    >>> found = align([1, 2], [0, 1, 2, 3], metric="obe_dtw")
    >>> found.start, found.end
    (1, 3)
    """

    cost: float
    raw_cost: float
    start: int
    end: int
    path: Array


def align(
    query: ArrayLike,
    reference: ArrayLike,
    *,
    metric: str = "oe_soft_dtw",
    gamma: float = 1.0,
    frame_cost: str = "euclidean",
    steps: str | None = None,
    band: int | None = None,
    min_length: int | None = None,
    channels: Sequence[Columns] | None = None,
    channel_weights: Sequence[float] | None = None,
    class_columns: Sequence[int] | None = None,
    class_penalty: float = 2.0,
) -> Alignment:
    """Align a query with a reference.

    Parameters
    ----------
    query, reference : array-like of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
        Open ends are the reference's: all of the query is matched to a part of it.
    metric : str, default="oe_soft_dtw"
        ``"dtw"``, ``"soft_dtw"``, ``"oe_dtw"``, ``"obe_dtw"``, ``"oe_soft_dtw"``,
        ``"obe_soft_dtw"``, ``"segmental_dtw"`` or ``"otam"``.
    gamma : float, default=1.0
        Smoothing of the soft metrics, in the units of the frame cost. 0 is the hard minimum.
    frame_cost : {"euclidean", "sqeuclidean", "cosine"}, default="euclidean"
        The cost between two frames.
    steps : {"symmetric", "asymmetric"}, optional
        Replaces a DTW metric's own step pattern.
    band : int, optional
        Match frames i and j only where ``abs(i - j) <= band``. For ``"segmental_dtw"`` it is the
        radius of each diagonal band, 5 by default. Metrics with an open start refuse it.
    min_length : int, optional
        For ``"segmental_dtw"``, the query frames that a fragment must cover. By default, half the
        shorter recording.
    channels : sequence of sequences of int, optional
        Groups of columns. The frame cost is then a weighted sum of one cost a channel. A channel
        that is all NaN in either frame is left out, and the other weights are scaled up.
    channel_weights : sequence of float, optional
        One weight a channel, 1 by default.
    class_columns : sequence of int, optional
        Columns of the channels that hold class codes, such as the kind of object, not features.
    class_penalty : float, default=2.0
        Multiplies a channel's cost where the two frames' classes differ.

    Returns
    -------
    Alignment
        The cost, the matched span of the reference, and the path.

    See Also
    --------
    pairwise_costs : The costs of many pairs, without their paths.
    cost_gradient : The gradient of a soft cost.
    skaction.plotting.AlignmentDisplay : Draw the path.

    Examples
    --------
    >>> from skaction.alignment import align
    >>> a = align([0, 1, 2], [0, 1, 1, 2, 3, 4], metric="oe_dtw")
    >>> a.cost, a.end, a.path.tolist()
    (0.0, 4, [[0, 0], [1, 2], [2, 3]])
    """
    rule = make_rule(metric, gamma, steps, band)
    fragment = fragment_length(metric, min_length)
    cost = FrameCost(frame_cost, channels, channel_weights, class_columns, class_penalty)
    query, reference = check_pair(query, reference, cost)
    return Alignment(*pair_path(query, reference, rule, cost.fusion, fragment))


def pairwise_costs(
    X: RecordingsLike,
    Y: RecordingsLike | None = None,
    *,
    metric: str = "oe_soft_dtw",
    gamma: float = 1.0,
    frame_cost: str = "euclidean",
    steps: str | None = None,
    band: int | None = None,
    min_length: int | None = None,
    channels: Sequence[Columns] | None = None,
    channel_weights: Sequence[float] | None = None,
    class_columns: Sequence[int] | None = None,
    class_penalty: float = 2.0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Array:
    """Return the ``cost`` of :func:`align` for each query in ``X`` and reference in ``Y``.

    Parameters
    ----------
    X : recordings
        The queries, of any lengths.
    Y : recordings, optional
        The references; ``X`` by default.
    metric, gamma, frame_cost, steps, band, min_length
        As in :func:`align`.
    channels, channel_weights, class_columns, class_penalty
        As in :func:`align`.
    n_jobs : int, optional
        Threads. ``None`` is one, and -1 all cores.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
        The cost of each pair; inf where no path exists.

    See Also
    --------
    align : One pair, with its path.
    skaction.NearestPrototypeClassifier : Classify by the least cost.

    Examples
    --------
    >>> from skaction.alignment import pairwise_costs
    >>> pairwise_costs([[0, 1]], [[0, 1, 2], [1, 2, 3]], metric="oe_dtw")
    array([[0. , 0.5]])
    """
    rule = make_rule(metric, gamma, steps, band)
    cost = FrameCost(frame_cost, channels, channel_weights, class_columns, class_penalty)
    queries = references = check_recordings(X, allow_nan=cost.allow_nan)
    if Y is not None:
        references = check_recordings(
            Y, name="Y", width=queries[0].shape[1], expected_by="X has", allow_nan=cost.allow_nan
        )
        check_same_columns(frame_columns(Y) or [], frame_columns(X) or [], "Y", "X has")
    packed = Bank(references, rule, cost, fragment_length(metric, min_length))
    return packed.costs(queries, n_jobs=n_jobs, verbose=verbose)[0]


def frame_cost_matrix(query: ArrayLike, reference: ArrayLike, **options: Any) -> Array:
    """Return the cost between each frame of a query and each frame of a reference.

    Parameters
    ----------
    query, reference : array-like
        As in :func:`align`.
    **options
        ``frame_cost`` and the channel options of :func:`align`.

    Returns
    -------
    ndarray of shape (len(query), len(reference))
        The cost of each pair of frames.

    See Also
    --------
    align : The best path through this matrix.

    Examples
    --------
    >>> from skaction.alignment import frame_cost_matrix
    >>> frame_cost_matrix([[0, 0]], [[3, 4], [0, 1]])
    array([[5., 1.]])
    """
    cost = FrameCost(**options)
    query, reference = check_pair(query, reference, cost)
    check_memory(
        8.0 * len(query) * len(reference),
        f"The frame costs of recordings of {len(query):,} and {len(reference):,} frames",
        "Lower the frame rate, or cut the recordings.",
    )
    return cost_matrix(query, reference, cost.fusion)


def check_pair(query: ArrayLike, reference: ArrayLike, cost: FrameCost) -> tuple[Array, Array]:
    """Check two recordings, and return their frames as the kernels take them."""
    if hasattr(query, "columns"):
        frame_columns([query, reference], name="(query, reference)")
    query = check_recording(query, name="query", allow_nan=cost.allow_nan)
    reference = check_recording(
        reference,
        name="reference",
        width=query.shape[1],
        expected_by="query has",
        allow_nan=cost.allow_nan,
    )
    # Copies, because numba compiles anew for read-only or strided arrays.
    return cost.prepare(query).copy(), cost.prepare(reference).copy()
