"""The nearest-prototype classifier."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    Assessment,
    Forecast,
    RecordingEstimator,
    RecordingsLike,
    as_object_array,
    atomic_fit,
    check_choice,
    check_labels,
    check_lengths,
    check_memory,
    check_number,
    count_frames,
    count_threads,
    progress,
    public,
)
from skaction._engine import (
    FRAME_OPTIONS,
    GAMMA_SHARE,
    Bank,
    FrameCost,
    Results,
    fragment_length,
    get_metric,
    least_costs,
    make_rule,
    typical_cost,
)
from skaction._learn import DURATIONS, ByClass, remaining_frames, spread_picks
from skaction.prototypes._migrations import nearest_with_options, nearest_with_votes
from skaction.prototypes._selection import MAX_CANDIDATES, barycenters, choose_medoids

# A class whose cost is higher by this share of the typical frame cost is e times less likely.
_TEMPERATURE = 0.035
# A class that is this many times e less likely than the first keeps its rough, 16-bit cost.
_UNLIKELY = 3.0


@public("skaction")
class NearestPrototypeClassifier(ClassifierMixin, RecordingEstimator):
    """Label a partial recording as the prototype that it aligns with at least cost.

    Parameters
    ----------
    metric : str, default="oe_soft_dtw"
        Any metric of :func:`~skaction.alignment.align`. With an open end, a recording need not be
        complete.
    gamma : float or "scale", default="scale"
        Smoothing of the soft metrics. ``"scale"`` is 0.05 times ``scale_``.
    steps : {"auto", "symmetric", "asymmetric", None}, default="auto"
        ``"auto"`` is asymmetric for the four open-ended DTW metrics. ``None`` is the metric's own
        pattern, as published.
    n_neighbors : int, default=1
        Prototypes that vote. Of classes with equal votes, the nearest wins.
    prototypes : {"all", "medoids", "barycenters"}, default="all"
        Keep every training recording, or ``n_prototypes`` of each class: its most central ones, or
        DTW averages around those.
    n_prototypes : int, default=3
        The medoids or barycentres of each class.
    duration : {"blend", "pace", "nearest", "class_mean"}, default="blend"
        How ``forecast`` expects the action to go on. ``"nearest"`` is the published rule: it lasts
        as long as the nearest prototype. ``"pace"`` plays the rest of that prototype at the pace so
        far. ``"class_mean"`` takes the class's mean length. ``"blend"`` lets each prototype of the
        class guess, from its length and from what is left of it, and takes their weighted median.
    frame_cost, band, channels, channel_weights, class_columns, class_penalty
        As in :func:`~skaction.alignment.align`.
    min_length : int, optional
        For ``"segmental_dtw"``; half the shortest prototype by default.
    n_jobs : int, optional
        Threads. ``None`` is one, and -1 all cores.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    prototypes_ : ndarray of recordings, each (n_frames, n_features)
        In the order of the training recordings, where those are kept.
    prototype_labels_ : ndarray of shape (n_prototypes,)
    prototype_indices_ : ndarray of shape (n_prototypes,)
        The training recording that each one is, or was averaged around.
    scale_ : float
        The median cost between training frames.
    gamma_, steps_, min_length_
        The options of ``pairwise_costs`` that the classifier uses.
    options_ : dict
        Its other options, as they were at ``fit``.

    See Also
    --------
    PrototypeKernelClassifier : Learns from the costs to all prototypes, and is more accurate.
    skaction.alignment.pairwise_costs : The costs that it goes by.

    References
    ----------
    V. Manousaki and A. Argyros, "Segregational Soft Dynamic Time Warping and Its Application to
    Action Prediction", 2022.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> model = NearestPrototypeClassifier().fit([[0, 1, 2, 3], [0, -1, -2]], ["up", "down"])
    >>> model.predict([[0, 1]]).tolist()
    ['up']
    """

    _fixed = ("metric", "band", *FRAME_OPTIONS)
    _saved = (
        "classes_", "prototypes_", "prototype_labels_", "mean_lengths_", "scale_", "gamma_",
        "steps_", "min_length_", "prototype_indices_", "n_neighbors_", "duration_",
    )  # fmt: skip
    _migrations: ClassVar = {1: nearest_with_options, 2: nearest_with_votes}
    _derived = ("_bank", "_codes", "_by_class")

    def __init__(
        self,
        *,
        metric: str = "oe_soft_dtw",
        gamma: float | str = "scale",
        steps: str | None = "auto",
        n_neighbors: int = 1,
        prototypes: str = "all",
        n_prototypes: int = 3,
        duration: str = "blend",
        frame_cost: str = "euclidean",
        band: int | None = None,
        min_length: int | None = None,
        channels: Sequence[Any] | None = None,
        channel_weights: Sequence[float] | None = None,
        class_columns: Sequence[int] | None = None,
        class_penalty: float = 2.0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.metric = metric
        self.gamma = gamma
        self.steps = steps
        self.n_neighbors = n_neighbors
        self.prototypes = prototypes
        self.n_prototypes = n_prototypes
        self.duration = duration
        self.frame_cost = frame_cost
        self.band = band
        self.min_length = min_length
        self.channels = channels
        self.channel_weights = channel_weights
        self.class_columns = class_columns
        self.class_penalty = class_penalty
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: RecordingsLike, y: ArrayLike) -> Self:
        """Keep or choose the prototypes.

        Parameters
        ----------
        X : recordings
            Each is one whole action.
        y : array-like of shape (len(X),)
            The label of each.

        Returns
        -------
        self
            The fitted classifier.
        """
        self._check_parameters()
        frame_cost = FrameCost.of(self.options_)
        recordings = self._check_fit_input(X, allow_nan=frame_cost.allow_nan)
        self.classes_, codes = check_labels(y, len(recordings))
        self.mean_lengths_ = np.bincount(codes, count_frames(recordings)) / np.bincount(codes)
        self.scale_ = typical_cost(recordings, frame_cost)
        self.gamma_ = GAMMA_SHARE * self.scale_ if self.gamma == "scale" else float(self.gamma)
        self.steps_ = self.steps
        if self.steps == "auto":
            self.steps_ = "asymmetric" if get_metric(self.metric).open_end else None
        self.min_length_ = self.min_length
        self.prototype_indices_ = np.arange(len(codes))
        if self.prototypes != "all":
            recordings, self.prototype_indices_ = self._reduce(recordings, codes)
        if self.metric == "segmental_dtw" and self.min_length is None:
            self.min_length_ = max(1, min(map(len, recordings)) // 2)
        self.prototypes_ = as_object_array(frames.copy() for frames in recordings)
        self.prototype_labels_ = self.classes_[codes[self.prototype_indices_]]
        self.n_neighbors_, self.duration_ = self._check_neighbors(self.n_neighbors), self.duration
        self._derive()
        return self

    def predict(self, X: RecordingsLike) -> Array:
        """Name the action in each recording.

        Parameters
        ----------
        X : recordings
            Partial or whole.

        Returns
        -------
        ndarray of shape (len(X),)
            The labels.
        """
        return self._predict(self._check_queries(X), None)[0]

    def predict_proba(self, X: RecordingsLike) -> Array:
        """Return probabilities graded by each class's least cost; their argmax is ``predict``.

        Parameters
        ----------
        X : recordings
            Partial or whole.

        Returns
        -------
        ndarray of shape (len(X), n_classes)
            In the order of ``classes_``.
        """
        return self._predict_proba(self._check_queries(X), None)[0]

    def predict_prefixes(
        self, X: RecordingsLike, lengths: Array, *, method: str = "predict"
    ) -> Array:
        """Answer for several prefixes of each recording in one pass.

        Parameters
        ----------
        X : recordings
            Partial or whole.
        lengths : array-like of shape (n_prefixes, len(X))
            The frames in each prefix.
        method : {"predict", "predict_proba"}, default="predict"
            The answer to give.

        Returns
        -------
        ndarray
            At [k, i], what ``method`` gives for the first ``lengths[k, i]`` frames of ``X[i]``.
        """
        check_choice(method, "method", ("predict", "predict_proba"))
        queries = self._check_queries(X)
        answer = self._predict if method == "predict" else self._predict_proba
        return answer(queries, check_lengths(lengths, queries))

    def assess(self, X: RecordingsLike, lengths: Array) -> Assessment:
        """Give the probabilities of several prefixes, and how well each fits the class it is given.

        :class:`CalibratedEarlyClassifier` uses this to doubt unfamiliar recordings.

        Parameters
        ----------
        X : recordings
            Partial or whole.
        lengths : array-like of shape (n_prefixes, len(X))
            The frames in each prefix.

        Returns
        -------
        Assessment
            The ``probabilities``, and as ``distance`` the least cost to the likeliest class.
        """
        queries = self._check_queries(X)

        def summarise(results: Results, chunk: slice) -> Array:
            probabilities = self._probabilities(results.cost, chunk)
            named = self._codes == probabilities.argmax(axis=2)[..., None]
            least = np.where(named, results.cost, np.inf).min(axis=2)
            return np.dstack([probabilities, least / self.scale_])

        both = self._summarise(queries, check_lengths(lengths, queries), summarise)
        return Assessment(both[..., :-1], both[..., -1])

    def kneighbors(
        self, X: RecordingsLike, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Array, Array] | Array:
        """Find the nearest prototypes.

        Parameters
        ----------
        X : recordings
            Partial or whole.
        n_neighbors : int, optional
            How many to find; by default, as many as vote.
        return_distance : bool, default=True
            Whether to return the costs too.

        Returns
        -------
        costs, indices : ndarray of shape (len(X), n_neighbors)
            Nearest first, as indices into ``prototypes_``. A soft cost can be below zero.
        """
        queries = self._check_queries(X)
        count = self._check_neighbors(self.n_neighbors_ if n_neighbors is None else n_neighbors)
        check_memory(
            32.0 * len(queries) * count,
            f"A list of {count:,} neighbours for {len(queries):,} recordings",
            "Ask for fewer, or in batches.",
        )
        costs, indices = self._bank.nearest(queries, None, count, **self._run_options())
        return (costs[0], indices[0]) if return_distance else indices[0]

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Say which action each recording is, and how much of it is left.

        Parameters
        ----------
        X : recordings
            What has been seen so far.

        Returns
        -------
        Forecast
            Arrays ``label``, ``confidence``, ``progress`` and ``remaining_frames``.
        """
        queries = self._check_queries(X)
        observed = count_frames(queries)

        def summarise(results: Results, chunk: slice) -> Array:
            probabilities = self._probabilities(results.cost, chunk)[0]
            codes = probabilities.argmax(axis=1)
            remaining = remaining_frames(
                observed[chunk],
                np.where(self._codes == codes[:, None], results.cost[0] / self.scale_, np.inf),
                (results.start[0], results.end[0]),
                self._bank.lengths,
                self.mean_lengths_[codes],
                self.duration_,
            )
            return np.column_stack([codes, probabilities.max(axis=1), remaining])[None]

        codes, confidence, remaining = self._summarise(queries, None, summarise, spans=True)[0].T
        labels = self.classes_[codes.astype(np.intp)]
        return Forecast(labels, confidence, observed / (observed + remaining), remaining)

    def _predict(self, queries: list[Array], lengths: Array | None) -> Array:
        costs, indices = self._bank.nearest(
            queries, lengths, self.n_neighbors_, **self._run_options()
        )
        self._check_reachable(costs[..., 0], 0)
        return self.classes_[self._vote(costs, indices)[0]]

    def _predict_proba(self, queries: list[Array], lengths: Array | None) -> Array:
        return self._summarise(
            queries, lengths, lambda results, chunk: self._probabilities(results.cost, chunk)
        )

    def _summarise(
        self,
        queries: list[Array],
        lengths: Array | None,
        summarise: Callable[[Results, slice], Array],
        spans: bool = False,
    ) -> Array:
        def choose(rough: Array, beyond: Callable[[Array], Array]) -> Array:
            """Mark the prototypes that may be the nearest of a likely class."""
            least = self._by_class.least(rough)
            likely = least <= beyond(least.min(axis=2, keepdims=True)) + _UNLIKELY * temperature
            return rough <= np.where(likely, beyond(least), -np.inf)[..., self._codes]

        temperature, count = _TEMPERATURE * self.scale_, self.n_neighbors_
        options: dict[str, Any] = {"n_neighbors": count, "choose": choose, **self._run_options()}
        chunks = self._bank.reduce(queries, lengths, summarise, spans=spans, **options)
        return np.concatenate(chunks, axis=1)

    def _vote(self, costs: Array, indices: Array) -> tuple[Array, Array | None]:
        """Return the winning class of sorted neighbours, and with several, each class's votes."""
        codes = self._codes[indices]
        if codes.shape[-1] == 1:
            return codes[..., 0], None
        votes = np.zeros((*codes.shape[:2], len(self.classes_)))
        prefix, query, _ = np.indices(codes.shape, sparse=True)
        np.add.at(votes, (prefix, query, codes), costs < np.inf)
        first_of_most = votes[prefix, query, codes].argmax(axis=2, keepdims=True)
        return np.take_along_axis(codes, first_of_most, axis=2)[..., 0], votes

    def _probabilities(self, costs: Array, chunk: slice) -> Array:
        least = self._by_class.least(costs)
        self._check_reachable(least.min(axis=2), chunk.start)
        probabilities = softmax(-least / (_TEMPERATURE * self.scale_), axis=2)
        winners, votes = self._vote(*least_costs(costs, self.n_neighbors_))
        if votes is not None:  # closeness counts as one more vote, so it only breaks ties
            probabilities = (votes + probabilities) / (votes.sum(axis=2, keepdims=True) + 1)
        # Where classes tie, argmax would take the first and not the nearest prototype's.
        tied = probabilities.argmax(axis=2) != winners
        probabilities[tied, winners[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities

    def _reduce(self, recordings: list[Array], codes: Array) -> tuple[list[Array], Array]:
        """Return ``n_prototypes`` medoids or barycentres for each class, and the medoids."""
        averaged = self.prototypes == "barycenters"
        if averaged and (
            self.class_columns is not None or any(np.isnan(x).any() for x in recordings)
        ):
            raise ValueError(
                "Class codes and absent channels have no average. Use prototypes='medoids'."
            )
        prototypes: list[Array] = []
        kept = []
        for code in progress(range(len(self.classes_)), self.verbose, "Choosing prototypes"):
            indices = np.flatnonzero(codes == code)
            indices = indices[spread_picks(len(indices), MAX_CANDIDATES)]
            members = [recordings[i] for i in indices]
            costs = self._pack(members).costs(members, n_jobs=self.n_jobs)[0]
            medoids = choose_medoids(costs, self.n_prototypes)
            prototypes += (
                barycenters(members, costs, medoids) if averaged else [members[i] for i in medoids]
            )
            kept.append(indices[medoids])
        return prototypes, np.concatenate(kept)

    def _derive(self) -> None:
        self._bank = self._pack(list(self.prototypes_))
        self._codes = np.searchsorted(self.classes_, self.prototype_labels_)
        self._by_class = ByClass(self._codes)

    def _pack(self, recordings: list[Array]) -> Bank:
        metric, band = self.options_["metric"], self.options_["band"]
        rule = make_rule(metric, self.gamma_, self.steps_, band)
        fragment = fragment_length(metric, self.min_length_)
        return Bank(recordings, rule, FrameCost.of(self.options_), fragment)

    def _run_options(self) -> dict[str, Any]:
        return {"n_jobs": self.n_jobs, "verbose": self.verbose}

    def _check_queries(self, X: RecordingsLike) -> list[Array]:
        check_is_fitted(self)
        return self._check_input(X, allow_nan=self._bank.frame_cost.allow_nan)

    def _check_parameters(self) -> None:
        if isinstance(self.gamma, str):
            check_choice(self.gamma, "gamma", ["scale"])
        else:
            check_number(self.gamma, "gamma", low=0)
        check_choice(self.steps, "steps", ("auto", "symmetric", "asymmetric", None))
        check_choice(self.prototypes, "prototypes", ("all", "medoids", "barycenters"))
        check_choice(self.duration, "duration", DURATIONS)
        check_number(self.n_prototypes, "n_prototypes", low=1, integer=True)
        count_threads(self.n_jobs)

    def _check_neighbors(self, n_neighbors: int) -> int:
        if check_number(n_neighbors, "n_neighbors", low=1, integer=True) > len(self.prototypes_):
            raise ValueError(
                f"n_neighbors is {n_neighbors}, but there are only {len(self.prototypes_)} "
                "prototypes. Ask for fewer."
            )
        return int(n_neighbors)

    def _check_reachable(self, least: Array, first_query: int) -> None:
        if not (least < np.inf).all():
            index = first_query + np.nonzero(least == np.inf)[1][0]
            raise ValueError(
                f"No path joins X[{index}] to any prototype with metric="
                f"{self.options_['metric']!r}, "
                f"steps={self.steps_!r} and band={self.options_['band']!r}. Widen the band, use an "
                "open-ended metric, or see that they have a channel in common."
            )
