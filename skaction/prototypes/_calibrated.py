"""Calibrated early answers from any classifier."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from skaction._core import (
    Array,
    Assessor,
    FittedModel,
    Forecast,
    RecordingsLike,
    SplitterLike,
    as_object_array,
    atomic_fit,
    count_frames,
    cut,
    fit_clone,
    flatten_steps,
    is_scene,
    list_splits,
    make_forecast,
    prefix_lengths,
    public,
    run_tasks,
    take_params,
)
from skaction._learn import (
    MOST_FORECASTS,
    PROGRESS,
    Answers,
    Calibration,
    Folds,
    MovementMeter,
    Sharpness,
    Stillness,
    frames_until,
    progress_curve,
    remaining_by_length,
    spread_picks,
    summarise_frames,
)
from skaction.prototypes._early import EarlyAnswers
from skaction.prototypes._migrations import wrapper_of_parts
from skaction.prototypes._wrapper import Wrapper

#: The checks run in even ratios from this share of a long recording to all of it.
_FIRST_CHECK, _N_CHECKS = 0.04, 16
_LENGTH_SHARES = (np.arange(16) + 0.5) / 16


def _has_next_objects(self: Any) -> bool:
    steps = flatten_steps(getattr(self, "estimator_", self.estimator))
    return hasattr(steps[-1][1], "predict_next_objects")


def _assesses(self: Any) -> bool:
    return isinstance(flatten_steps(getattr(self, "estimator_", self.estimator))[-1][1], Assessor)


class Followed(NamedTuple):
    """A recording or scene, and its movement after each frame: inf where that is not measured."""

    item: Any
    movement: Array


class Raw(NamedTuple):
    """What the classifier says of some prefixes. Its greatest score is 0."""

    scores: Array
    distance: Array
    movement: Array


@public("skaction")
class CalibratedEarlyClassifier(EarlyAnswers[Followed], Wrapper):
    """Give any classifier of recordings or scenes a confidence that holds on partial ones.

    Clones of the classifier are asked about prefixes of recordings that they were not fitted on.
    That shows how far to trust a score after each number of frames, and gives what
    :func:`~skaction.prototypes.decide` and :func:`~skaction.evaluation.remaining_interval` need.
    The answers then come from one clone that is fitted on all recordings.

    Parameters
    ----------
    estimator : classifier, pipeline, search or ensemble
        Its scores are those of ``predict_proba``, else ``decision_function``, else ``predict``.
    cv : int, splitter or iterable of (train, test), optional
        By default five folds of whole ``groups``, or without them, of clusters of similar
        recordings. A number also goes by any ``groups``.
    n_jobs : int, optional
        Threads, each taking a fold at a time. The classifier has its own.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    estimator_ : the clone that is fitted on all recordings
    classes_ : ndarray of shape (n_classes,)
    head_lengths_ : ndarray of shape (n_checks,)
        The frames after which ``decide`` checks the confidence.
    commit_curve_ : dict of ndarray
        For each confidence ``threshold``, the ``accuracy``, its ``lower_bound`` and the
        ``mean_frames`` of committing at it on the held-out recordings.

    See Also
    --------
    PrototypeKernelClassifier : Has this calibration built in.
    skaction.prototypes.decide : Says when the confidence is enough to act on.

    References
    ----------
    C. Guo, G. Pleiss, Y. Sun and K. Q. Weinberger, "On calibration of modern neural networks",
    ICML 2017. Here the temperature depends on the length.

    Examples
    --------
    >>> from skaction import CalibratedEarlyClassifier, NearestPrototypeClassifier
    >>> from skaction.datasets import make_gestures
    >>> data = make_gestures(48, n_classes=3)
    >>> model = CalibratedEarlyClassifier(NearestPrototypeClassifier())
    >>> model = model.fit(data.data, data.target, groups=data.groups)
    >>> model.predict_proba([data.data[0][:30]]).shape
    (1, 3)
    """

    _saved: ClassVar[tuple[str, ...]] = ("movement_", "_method", "_unit", "_class_lengths")
    _migrations: ClassVar = {2: wrapper_of_parts}

    def __init__(
        self,
        estimator: BaseEstimator,
        cv: SplitterLike = None,
        *,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(
        self, X: RecordingsLike, y: ArrayLike, groups: ArrayLike | None = None, **fit_params: object
    ) -> Self:
        """Fit the classifier, and calibrate it on held-out prefixes.

        Parameters
        ----------
        X : recordings or scenes
            Each is one whole action.
        y : array-like of shape (len(X),)
            The label of each.
        groups : array-like of shape (len(X),), optional
            The subjects, who are held out whole. The parts of ``estimator`` get them too.
        **fit_params
            For the classifier's ``fit``. Values with one entry a recording are split as ``X`` is.

        Returns
        -------
        self
            The fitted classifier.
        """
        given, codes = self._check_training(X, y, groups)
        items, lengths, config = as_object_array(given), count_frames(given), get_config()
        people = None if groups is None else np.asarray(groups)

        def fit_on(rows: Array) -> BaseEstimator:
            params = take_params(fit_params, len(items), rows)
            own = {"sample_weight": params.pop("sample_weight", None), "params": params}
            own["groups"] = None if people is None else people[rows]
            with config_context(**config):  # which each thread has for itself
                return fit_clone(self.estimator, items[rows], self.classes_[codes[rows]], **own)

        self.estimator_ = fit_on(np.arange(len(items)))
        if not np.array_equal(self.estimator_.classes_, self.classes_):
            raise ValueError(
                f"The estimator has the classes {self.estimator_.classes_}, but y has "
                f"{self.classes_}. Calibration needs recordings of each of its classes."
            )
        methods = ("predict_proba", "decision_function", "predict")
        self._method = next(name for name in methods if hasattr(self.estimator_, name))
        self._class_lengths = _class_lengths(lengths, codes)
        self._calibrate(items, codes, people, fit_on)
        return self

    @available_if(_assesses)
    def score_samples(self, X: RecordingsLike) -> Array:
        """Say how familiar each recording is to a nearest-prototype or graph classifier.

        Parameters
        ----------
        X : recordings or scenes
            Partial or whole.

        Returns
        -------
        ndarray of shape (len(X),)
            The share of held-out training prefixes of its length that fitted their class worse.
            It is near 0, too, where a recording stays still for longer than training ones do.
        """
        return super().score_samples(X)

    def calibrate(
        self,
        probabilities: Array,
        n_frames: int,
        *,
        distance: float = -np.inf,
        movement: float = np.inf,
    ) -> Array:
        """Calibrate probabilities that the classifier has already given, as a live stream has.

        Parameters
        ----------
        probabilities : ndarray of shape (n_classes,)
            The classifier's own.
        n_frames : int
            The length of the prefix that they are for.
        distance, movement : float, optional
            As the classifier's ``assess`` gives them. Without them, nothing is doubted.

        Returns
        -------
        ndarray of shape (n_classes,)
            The probabilities, in the same order.
        """
        scores, length = np.log(probabilities + 1e-12), np.array(n_frames)
        raw = Raw(scores - scores.max(), np.array(distance), np.array(movement))
        return self.calibration_.probabilities(self._scaled(raw, length, length))

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Say which action each recording is, and how much of it is left.

        The time is the classifier's own, or else comes from the lengths of the class it names.

        Parameters
        ----------
        X : recordings or scenes
            What has been seen so far.

        Returns
        -------
        Forecast
            Arrays ``label``, ``confidence``, ``progress`` and ``remaining_frames``.
        """
        items = self._check_queries(X)
        left = _remaining(self.estimator_, self._class_lengths, items, count_frames(items)[None])
        return make_forecast(self.classes_, self.predict_proba(X), count_frames(items), left[0])

    @available_if(_has_next_objects)
    def predict_next_objects(self, X: RecordingsLike, **options: Any) -> list[list[Any]]:
        """Return the classifier's next objects.

        Parameters
        ----------
        X : scenes
            What has been seen so far.
        **options
            As in :meth:`GTFClassifier.predict_next_objects`.

        Returns
        -------
        list of list of NextObject
            For each scene, in order of use.
        """
        scenes, view = self._check_queries(X), FittedModel(self.estimator_)
        return view.final.predict_next_objects(view.transform(scenes), **options)

    def _calibrate(
        self,
        items: Array,
        codes: Array,
        groups: Array | None,
        fit_on: Callable[[Array], BaseEstimator],
    ) -> None:
        """Ask clones about the recordings that they were not fitted on, and learn from that."""
        self.movement_ = None
        if not is_scene(items[0]):  # joints share one unit, and other columns may not
            self.movement_ = MovementMeter.learn(list(items), standardise=items[0].ndim < 3)
        queries, stillness = self._follow(items), Stillness()
        if self.movement_ is not None:
            stillness = Stillness.learn([query.movement for query in queries], codes)
        elapsed = [stillness.elapsed(query.movement) for query in queries]
        whole, lengths = np.array([own[-1] for own in elapsed]), count_frames(items)
        checks = _plan_checks(whole)
        cuts = np.minimum([frames_until(own, checks) for own in elapsed], lengths[:, None]).T
        observed = prefix_lengths(items, PROGRESS)
        sampled = np.isin(np.arange(len(items)), spread_picks(len(items), MOST_FORECASTS))
        raw = Raw(np.zeros((*cuts.shape, len(self.classes_))), *np.zeros((2, *cuts.shape)))
        remaining = np.zeros(observed.shape)

        def hold_out(split: tuple[Array, Array]) -> None:
            train, test = split
            model, some = fit_on(train), test[sampled[test]]
            for out, found in zip(raw, self._ask(model, [queries[i] for i in test], cuts[:, test])):
                out[:, test] = found
            if len(some):
                known = _class_lengths(lengths[train], codes[train])
                remaining[:, some] = _remaining(model, known, items[some], observed[:, some])

        splits, people = self._split(items, codes, groups)
        # These would repeat the first fit's, or concern prefixes that the caller never gave.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            run_tasks(hold_out, splits, n_jobs=self.n_jobs, verbose=self.verbose)
        tested, some = people >= 0, sampled & (people >= 0)
        self.progress_curve_ = progress_curve(observed[:, some], remaining[:, some], lengths[some])
        raw, cuts = Raw(*(each.swapaxes(0, 1)[tested] for each in raw)), cuts.T[tested]
        if self.movement_ is None and tested.any():  # only the classifier can measure a scene's
            stillness = Stillness.learn(list(raw.movement), codes[tested], list(cuts))
        self._unit = float(-raw.scores.mean()) if raw.scores.any() else 1.0
        self.calibration_ = Calibration.fit(
            checks,
            self._scaled(raw, cuts, np.minimum(checks, whole[tested, None])),
            codes[tested],
            people[tested],
            stillness=stillness,
            offsets=np.zeros(len(self.classes_)),
            untested=Sharpness(np.ones(len(checks)), np.zeros(len(checks))),
            absolute_scores=False,
        )

    def _split(
        self, items: Array, codes: Array, groups: Array | None
    ) -> tuple[list[tuple[Array, Array]], Array]:
        """Return splits that test a recording at most once, and only where its class is known.

        Also number the person of each recording, or else its split; -1 if it is not tested.
        """
        if self.cv is None:
            splits = Folds.choose(codes, groups, lambda: summarise_frames(items)).splits()
        else:
            splits = list_splits(self.cv, self.classes_[codes], groups)
        usable: list[tuple[Array, Array]] = []
        people = np.full(len(codes), -1)
        for train, test in splits:
            test = test[(people[test] < 0) & np.isin(codes[test], codes[train])]
            if len(test) and len(set(codes[train])) > 1:
                people[test] = len(usable)
                usable.append((train, test))
        if groups is not None and len(set(groups)) > 1:
            people = np.where(people < 0, -1, np.unique(groups, return_inverse=True)[1])
        return usable, people

    def _prepare(self, X: RecordingsLike) -> list[Followed]:
        return self._follow(self._check_queries(X))

    def _follow(self, items: Iterable[Any]) -> list[Followed]:
        if self.movement_ is None:
            return [Followed(x, np.full(count_frames([x])[0], np.inf)) for x in items]
        return [Followed(frames, self.movement_(frames)) for frames in items]

    def _elapsed(self, queries: list[Followed]) -> list[Array]:
        return [self.calibration_.stillness.elapsed(query.movement) for query in queries]

    def _answer(self, queries: list[Followed], lengths: Array) -> Answers:
        elapsed = np.array([own[n - 1] for own, n in zip(self._elapsed(queries), lengths.T)]).T
        return self._scaled(self._ask(self.estimator_, queries, lengths), lengths, elapsed)

    def _ask(self, model: BaseEstimator, queries: list[Followed], lengths: Array) -> Raw:
        """Return what a fitted classifier says of the first (n_prefixes, n_queries) frames."""
        view, items = FittedModel(model), [query.item for query in queries]
        seen = _frames_until_seen(items)
        distance = np.zeros(lengths.shape)
        movement = np.array([query.movement[n - 1] for query, n in zip(queries, lengths.T)]).T
        if isinstance(view.final, Assessor):
            found, distance, measured = view.assess(items, np.maximum(lengths, seen))
            movement = movement if measured is None else measured
        else:
            found = view.prefixes(items, np.maximum(lengths, seen), self._method)
        scores = self._as_scores(found, model.classes_)
        # A scene may start empty, and what is seen later must not count before then.
        known = lengths >= seen
        return Raw(scores * known[..., None], distance * known, np.where(known, movement, 0.0))

    def _as_scores(self, found: Array, classes: Array) -> Array:
        """Return a score for each of ``classes_``, of which the greatest is 0."""
        if self._method == "predict_proba":
            found = np.log(found + 1e-12)
        elif self._method == "predict":
            found = 1.0 * (found[..., None] == classes)
        elif found.ndim == 2:
            found = np.stack([-found, found], axis=2)
        if found.shape[2] != len(classes) or not np.isfinite(found).all():
            raise ValueError(f"The estimator's {self._method} must give a finite score a class.")
        scores = np.repeat(found.min(axis=2, keepdims=True), len(self.classes_), axis=2)
        scores[..., np.searchsorted(self.classes_, classes)] = found
        return scores - scores.max(axis=2, keepdims=True)

    def _scaled(self, raw: Raw, n_frames: Array, elapsed: Array) -> Answers:
        scores = raw.scores / self._unit
        # The second opinion levels off far below the top, where a classifier's scores say little.
        near_top, distances = np.expm1(2 * scores), raw.distance[..., None] + 0 * scores
        return Answers(scores, near_top, distances, raw.movement, n_frames, elapsed)


def _plan_checks(lengths: Array) -> Array:
    usual = np.quantile(lengths, 0.95)
    checks = np.geomspace(max(_FIRST_CHECK * usual, 1), usual, _N_CHECKS).round()
    return np.unique(np.append(checks, lengths.max())).astype(np.intp)


def _frames_until_seen(items: RecordingsLike) -> Array:
    """Return the shortest prefix in which anything is in view: a scene's may start empty."""
    if not is_scene(items[0]):
        return np.ones(len(items), np.intp)
    firsts = ([e.visible.argmax() for e in scene.entities if e.visible.any()] for scene in items)
    return 1 + np.array([min(each, default=0) for each in firsts])


def _class_lengths(lengths: Array, codes: Array) -> Array:
    return np.array([np.quantile(lengths[codes == k], _LENGTH_SHARES) for k in np.unique(codes)])


def _remaining(
    model: BaseEstimator, class_lengths: Array, items: RecordingsLike, lengths: Array
) -> Array:
    """Return the frames left after each of (n_prefixes, n_items) ``lengths``."""
    view, lengths = FittedModel(model), np.maximum(lengths, _frames_until_seen(items))
    if view.forecasts:
        return np.array([view.forecast(cut(items, row)).remaining_frames for row in lengths])
    codes = np.searchsorted(model.classes_, view.prefixes(list(items), lengths, "predict"))
    return remaining_by_length(lengths, class_lengths[codes])
