"""Calibrated early answers from any classifier."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn import config_context, get_config
from sklearn.utils.metaestimators import available_if

from skaction._core import (
    Array,
    FittedModel,
    Forecast,
    as_object_array,
    atomic_fit,
    check_choice,
    check_lengths,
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
    commit_curve,
    fit_sharpness,
    folds_of_groups,
    folds_of_sketches,
    progress_curve,
    remaining_by_length,
    spread_picks,
)
from skaction.prototypes._wrapper import Wrapper

#: The checks run in even ratios from this share of a long recording to all of it.
_FIRST_CHECK, _N_CHECKS = 0.04, 16
_LENGTH_SHARES = (np.arange(16) + 0.5) / 16


def _has_next_objects(self: Any) -> bool:
    steps = flatten_steps(getattr(self, "estimator_", self.estimator))
    return hasattr(steps[-1][1], "predict_next_objects")


@public("skaction")
class CalibratedEarlyClassifier(Wrapper):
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

    _saved: ClassVar[tuple[str, ...]] = (
        "head_lengths_", "commit_curve_", "progress_curve_", "_method", "_unit", "_sharpness",
        "_hint", "_class_lengths",
    )  # fmt: skip

    def __init__(
        self, estimator: Any, cv: Any = None, *, n_jobs: int | None = None, verbose: int = 0
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: Any, y: Any, groups: Any = None, **fit_params: Any) -> Self:
        """Fit the classifier, and calibrate it on held-out prefixes.

        Parameters
        ----------
        X : whole recordings or scenes
        y : array-like of shape (len(X),)
        groups : array-like of shape (len(X),), optional
            The subjects, who are held out whole. The parts of ``estimator`` get them too.
        **fit_params
            For the classifier's ``fit``. Values with one entry a recording are split as ``X`` is.

        Returns
        -------
        self
        """
        given, codes = self._check_training(X, y, groups)
        items, lengths, config = as_object_array(given), count_frames(given), get_config()

        def fit_on(rows: Array) -> Any:
            params = take_params(fit_params, len(items), rows)
            own = {"sample_weight": params.pop("sample_weight", None), "params": params}
            own["groups"] = None if groups is None else np.asarray(groups)[rows]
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
        usual = np.quantile(lengths, 0.95)
        checks = np.geomspace(max(_FIRST_CHECK * usual, 1), usual, _N_CHECKS).round()
        self.head_lengths_ = np.unique(np.append(checks, lengths.max())).astype(np.intp)
        self._class_lengths = _class_lengths(lengths, codes)
        cuts = np.minimum(self.head_lengths_[:, None], lengths)
        observed = prefix_lengths(given, PROGRESS)
        sampled = np.isin(np.arange(len(items)), spread_picks(len(items), MOST_FORECASTS))
        scores, remaining = np.zeros((*cuts.shape, len(self.classes_))), np.zeros(observed.shape)

        def hold_out(split: tuple[Array, Array]) -> None:
            train, test = split
            model, some = fit_on(train), test[sampled[test]]
            scores[:, test] = self._scores(model, items[test], cuts[:, test])
            if len(some):
                known = _class_lengths(lengths[train], codes[train])
                remaining[:, some] = _remaining(model, known, items[some], observed[:, some])

        splits = self._split(items, codes, groups)
        # These would repeat the first fit's, or concern prefixes that the caller never gave.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            run_tasks(hold_out, splits, n_jobs=self.n_jobs, verbose=self.verbose)
        folds = np.full(len(items), -1)
        for fold, (_, test) in enumerate(splits):
            folds[test] = fold
        tested, some = folds >= 0, sampled & (folds >= 0)
        units = (folds if groups is None or len(set(groups)) < 2 else np.asarray(groups))[tested]
        self._calibrate(scores[:, tested], codes[tested], cuts[:, tested], units)
        self.progress_curve_ = progress_curve(observed[:, some], remaining[:, some], lengths[some])
        return self

    def predict(self, X: Any) -> Array:
        """Name the action in each recording.

        Parameters
        ----------
        X : partial or whole recordings or scenes

        Returns
        -------
        ndarray of shape (len(X),)
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Array:
        """Give calibrated probabilities, in the order of the classifier's own scores.

        Parameters
        ----------
        X : partial or whole recordings or scenes

        Returns
        -------
        ndarray of shape (len(X), n_classes)
        """
        items = self._check_queries(X)
        lengths = count_frames(items)[None]
        return self._probabilities(self._scores(self.estimator_, items, lengths), lengths)[0]

    def predict_prefixes(self, X: Any, lengths: Array, *, method: str = "predict") -> Array:
        """Answer for several prefixes of each recording, in one pass if the classifier can.

        Parameters
        ----------
        X : recordings or scenes
        lengths : array-like of shape (n_prefixes, len(X))
        method : {"predict", "predict_proba"}, default="predict"

        Returns
        -------
        ndarray
            At [k, i], what ``method`` gives for the first ``lengths[k, i]`` frames of ``X[i]``.
        """
        check_choice(method, "method", ("predict", "predict_proba"))
        items = self._check_queries(X)
        lengths = check_lengths(lengths, items)
        probabilities = self._probabilities(self._scores(self.estimator_, items, lengths), lengths)
        return self.classes_[probabilities.argmax(axis=2)] if method == "predict" else probabilities

    def calibrate(self, probabilities: Array, n_frames: int) -> Array:
        """Calibrate probabilities that the classifier has already given, as a live stream has.

        Parameters
        ----------
        probabilities : ndarray of shape (n_classes,)
        n_frames : int
            The length of the prefix that they are for.

        Returns
        -------
        ndarray of shape (n_classes,)
        """
        scores = np.log(probabilities + 1e-12)[None, None]
        return self._probabilities(scores - scores.max(), np.array([[n_frames]]))[0, 0]

    def forecast(self, X: Any) -> Forecast:
        """Say which action each recording is, and how much of it is left.

        The time is the classifier's own, or else comes from the lengths of the class it names.

        Parameters
        ----------
        X : partial recordings or scenes

        Returns
        -------
        Forecast
        """
        items = self._check_queries(X)
        left = _remaining(self.estimator_, self._class_lengths, items, count_frames(items)[None])
        return make_forecast(self.classes_, self.predict_proba(X), items, left[0])

    @available_if(_has_next_objects)
    def predict_next_objects(self, X: Any, **options: Any) -> list[list[Any]]:
        """Return the classifier's next objects.

        Parameters
        ----------
        X : partial scenes
        **options
            As in :meth:`GTFClassifier.predict_next_objects`.

        Returns
        -------
        list of list of NextObject
        """
        scenes, view = self._check_queries(X), FittedModel(self.estimator_)
        return view.final.predict_next_objects(view.transform(scenes), **options)

    def _split(self, items: Array, codes: Array, groups: Any) -> list[tuple[Array, Array]]:
        """Return splits that test a recording at most once, and only where its class is known."""
        if self.cv is not None:
            splits = list_splits(self.cv, self.classes_[codes], groups)
        else:
            by_group = groups is not None and len(set(groups)) > 1
            folds = folds_of_groups(groups) if by_group else folds_of_sketches(items, codes)
            splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in set(folds)]
        usable, untested = [], np.ones(len(codes), bool)
        for train, test in splits:
            test = test[untested[test] & np.isin(codes[test], codes[train])]
            if len(test) and len(set(codes[train])) > 1:
                usable.append((train, test))
                untested[test] = False
        return usable

    def _scores(self, model: Any, items: Any, lengths: Array) -> Array:
        """Return (n_prefixes, n_items, n_classes) scores, of which the greatest is 0."""
        seen = _frames_until_seen(items)
        found = FittedModel(model).prefixes(list(items), np.maximum(lengths, seen), self._method)
        if self._method == "predict_proba":
            found = np.log(found + 1e-12)
        elif self._method == "predict":
            found = 1.0 * (found[..., None] == model.classes_)
        elif found.ndim == 2:
            found = np.stack([-found, found], axis=2)
        if found.shape[2] != len(model.classes_) or not np.isfinite(found).all():
            raise ValueError(f"The estimator's {self._method} must give a finite score a class.")
        scores = np.repeat(found.min(axis=2, keepdims=True), len(self.classes_), axis=2)
        scores[..., np.searchsorted(self.classes_, model.classes_)] = found
        return (scores - scores.max(axis=2, keepdims=True)) * (lengths >= seen)[..., None]

    def _calibrate(self, scores: Array, codes: Array, cuts: Array, groups: Array) -> None:
        self._unit, self._sharpness, self._hint = 1.0, np.ones(len(cuts)), 0.0
        if scores.any():  # else nothing was held out, and the scores stay as they are
            self._unit = float(-scores.mean())
            each = scores.swapaxes(0, 1) / self._unit
            self._sharpness, self._hint, _ = fit_sharpness(each, codes, cuts.T, _near_top(each))
        probabilities = self._probabilities(scores, cuts)
        right = probabilities.argmax(axis=2) == codes
        self.commit_curve_ = commit_curve(probabilities.max(axis=2), right, cuts, groups)

    def _probabilities(self, scores: Array, lengths: Array) -> Array:
        scores, factors = (
            scores / self._unit,
            np.interp(lengths, self.head_lengths_, self._sharpness),
        )
        return softmax(factors[..., None] * (scores + self._hint * _near_top(scores)), axis=2)


def _near_top(scores: Array) -> Array:
    """Return scores that level off far below the top, where a classifier's own say little."""
    return np.expm1(2 * scores)


def _frames_until_seen(items: Any) -> Array:
    """Return the shortest prefix in which anything is in view: a scene's may start empty."""
    if not is_scene(items[0]):
        return np.ones(len(items), np.intp)
    firsts = ([e.visible.argmax() for e in scene.entities if e.visible.any()] for scene in items)
    return 1 + np.array([min(each, default=0) for each in firsts])


def _class_lengths(lengths: Array, codes: Array) -> Array:
    return np.array([np.quantile(lengths[codes == k], _LENGTH_SHARES) for k in np.unique(codes)])


def _remaining(model: Any, class_lengths: Array, items: Any, lengths: Array) -> Array:
    """Return the frames left after each of (n_prefixes, n_items) ``lengths``."""
    view, lengths = FittedModel(model), np.maximum(lengths, _frames_until_seen(items))
    if view.forecasts:
        return np.array([view.forecast(cut(items, row)).remaining_frames for row in lengths])
    codes = np.searchsorted(model.classes_, view.prefixes(list(items), lengths, "predict"))
    return remaining_by_length(lengths, class_lengths[codes])
