"""Predictions and scores by observation ratio."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score
from sklearn.utils.metadata_routing import MetadataRequest

from skaction._core import (
    TENTHS,
    Array,
    FittedModel,
    RecordingError,
    RecordingsLike,
    Saved,
    SplitterLike,
    as_object_array,
    check_choice,
    check_labels,
    check_ratios,
    check_recordings,
    fit_clone,
    is_scene,
    list_splits,
    prefix_lengths,
    public,
    split_recordings,
    take_params,
)
from skaction.evaluation._cluster import map_shared

_METHODS = ("predict", "predict_proba", "decision_function")


def predict_early(
    model: BaseEstimator,
    X: RecordingsLike,
    *,
    ratios: Sequence[float] = TENTHS,
    method: str = "predict",
) -> Array:
    """Predict with a fitted model at each observation ratio.

    The result equals that of :func:`truncate` and then ``method``. Where the model's transformers
    are causal and its classifier has ``predict_prefixes``, one pass serves all ratios.

    Parameters
    ----------
    model : fitted classifier, pipeline or search
        The model to ask.
    X : recordings or scenes
        Of any lengths.
    ratios : sequence of float, default=tenths
        The shares of each recording that are observed, above 0 and at most 1.
    method : {"predict", "predict_proba", "decision_function"}, default="predict"
        The answer to give.

    Returns
    -------
    ndarray of shape (n_ratios, len(X)), or (n_ratios, len(X), n_classes)
        The labels, or else a probability or a score for each class.

    See Also
    --------
    cross_val_predict_early : The same, with models that were not fitted on each recording.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.evaluation import predict_early
    >>> model = NearestPrototypeClassifier().fit([[0, 1, 2, 3], [0, -1, -2]], ["up", "down"])
    >>> predict_early(model, [[0, -1, -2, -2]], ratios=(0.5, 1.0)).tolist()
    [['down'], ['down']]
    """
    items = split_recordings(X, check_layout=True)
    return FittedModel(model).prefixes(items, prefix_lengths(items, ratios), method)


@public("skaction.evaluation")
class EarlyAccuracy(Saved):
    """A scorer for ``GridSearchCV`` and ``cross_val_score``: mean accuracy over observation ratios.

    Parameters
    ----------
    ratios : sequence of float, default=tenths
        The shares of each recording that are observed, above 0 and at most 1.
    score_func : callable, optional
        Another measure ``f(y_true, y_pred)``, of which more is better.

    See Also
    --------
    observation_curve : Gives the score at each ratio.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.evaluation import EarlyAccuracy
    >>> X, y = [[0, 1, 2, 3], [0, 1, 0, -1]], ["up", "back"]
    >>> EarlyAccuracy(ratios=(0.25, 1.0))(NearestPrototypeClassifier().fit(X, y), X, y)
    0.75
    """

    _saved = ("ratios", "score_func")

    def __init__(
        self, ratios: Sequence[float] = TENTHS, *, score_func: Callable[..., float] | None = None
    ) -> None:
        check_ratios(ratios)  # now, since a search only warns of a scorer that fails
        self.ratios = ratios
        self.score_func = score_func

    def __call__(self, estimator: BaseEstimator, X: RecordingsLike, y: ArrayLike) -> float:
        """Score a fitted model.

        Parameters
        ----------
        estimator : fitted classifier, pipeline or search
            The model to ask.
        X : recordings or scenes
            Each is one whole action.
        y : array-like of shape (len(X),)
            The label of each.

        Returns
        -------
        float
            The mean over the ratios.
        """
        labels = predict_early(estimator, X, ratios=self.ratios)
        return float(np.mean(_score(y, labels, self.score_func)))

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask for no metadata.

        Returns
        -------
        MetadataRequest
            An empty request.
        """
        return MetadataRequest(owner=type(self).__name__)

    def __repr__(self) -> str:
        return f"EarlyAccuracy(ratios={self.ratios!r})"


def observation_curve(
    estimator: BaseEstimator,
    X: RecordingsLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: SplitterLike = None,
    ratios: Sequence[float] = TENTHS,
    score_func: Callable[..., float] | None = None,
    params: Mapping[str, object] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Array:
    """Cross-validate a classifier at each observation ratio.

    Each split is fitted once, on whole recordings, and asked about prefixes of its test recordings.

    Parameters
    ----------
    estimator : classifier, pipeline or search
        It is cloned for each split.
    X : recordings or scenes
        Of any lengths.
    y : array-like of shape (len(X),)
        The label of each.
    groups : array-like of shape (len(X),), optional
        The subjects. They go to the splitter, and to every search and ``fit`` within
        ``estimator`` that takes them, whether metadata routing is on or off.
    cv : int, splitter or iterable of (train, test), optional
        None or a number gives folds by group where there are ``groups``, else stratified ones: five
        by default, or one for each group if there are fewer.
    ratios : sequence of float, default=tenths
        The shares of each recording that are observed, above 0 and at most 1.
    score_func : callable, optional
        A measure ``f(y_true, y_pred)``; accuracy by default.
    params : dict, optional
        Passed to ``fit``. Values with one entry a recording are split as ``X`` is.
    n_jobs : int, optional
        Splits to run at once, on joblib's current backend. On Dask, the data is sent once.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    ndarray of shape (n_ratios, n_splits)
        The score of each split at each ratio.

    See Also
    --------
    EarlyAccuracy : The mean over the ratios, for a grid search.
    cross_val_predict_early : Gives the labels themselves.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.datasets import make_gestures
    >>> from skaction.evaluation import observation_curve
    >>> data = make_gestures(48)
    >>> model = NearestPrototypeClassifier()
    >>> observation_curve(model, data.data, data.target, groups=data.groups).shape
    (10, 5)
    """
    study = _Study(estimator, X, y, groups, params)
    splits = list_splits(cv, study.y, study.groups)
    labels = study.run(splits, ratios, "predict", n_jobs, verbose)
    scores = [_score(study.y[test], each, score_func) for (_, test), each in zip(splits, labels)]
    return np.stack(scores, axis=1)


def cross_val_predict_early(
    estimator: BaseEstimator,
    X: RecordingsLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: SplitterLike = None,
    ratios: Sequence[float] = TENTHS,
    method: str = "predict",
    params: Mapping[str, object] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Array:
    """Predict each recording at each observation ratio, with a model that was not fitted on it.

    Parameters
    ----------
    estimator, X, y, groups, cv, ratios, params, n_jobs, verbose
        As in :func:`observation_curve`. Each recording must be tested exactly once.
    method : {"predict", "predict_proba", "decision_function"}, default="predict"
        The answer to give.

    Returns
    -------
    ndarray of shape (n_ratios, len(X)), or (n_ratios, len(X), n_classes)
        A class that a split did not train on has probability 0, and the lowest float as its score.

    See Also
    --------
    observation_curve : Gives the scores of these answers.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.evaluation import cross_val_predict_early
    >>> X, y = [[0, 1, 2], [0, -1, -2], [0, 2, 3], [0, -2, -3]], ["up", "down"] * 2
    >>> model = NearestPrototypeClassifier()
    >>> cross_val_predict_early(model, X, y, groups=[1, 1, 2, 2], ratios=[1.0]).tolist()
    [['up', 'down', 'up', 'down']]
    """
    study = _Study(estimator, X, y, groups, params)
    splits = list_splits(cv, study.y, study.groups)
    tested = np.concatenate([test for _, test in splits])
    if not np.array_equal(np.sort(tested), np.arange(len(study.X))):
        raise ValueError(
            "cv must test each recording exactly once. For other splits use observation_curve, or "
            "predict_early on a fitted model."
        )
    answers = study.run(splits, ratios, method, n_jobs, verbose)
    return np.concatenate(answers, axis=1)[:, tested.argsort()]


def _score(y: ArrayLike, labels: Array, score_func: Callable[..., float] | None) -> Array:
    return np.array([(score_func or accuracy_score)(y, row) for row in labels])


class _Study:
    """A model and its data, checked whole, to be fitted and asked on any split."""

    def __init__(
        self,
        estimator: BaseEstimator,
        X: RecordingsLike,
        y: ArrayLike,
        groups: ArrayLike | None,
        params: Mapping[str, object] | None,
    ) -> None:
        self.estimator = clone(estimator)
        self.params: dict[str, Any] = dict(params or {})
        self.X = as_object_array(split_recordings(X, check_layout=True))
        if not is_scene(self.X[0]):
            check_recordings(self.X, allow_nan=True)
        self.classes, codes = check_labels(y, len(self.X))
        self.y = self.classes[codes]
        self.groups = self.params.pop("groups", None) if groups is None else groups

    def run(
        self,
        splits: list[tuple[Array, Array]],
        ratios: Sequence[float],
        method: str,
        n_jobs: int | None,
        verbose: int,
    ) -> list[Array]:
        """Return each split's answers."""
        check_ratios(ratios)
        check_choice(method, "method", _METHODS)
        return map_shared(_answer, (self, ratios, method), splits, n_jobs, verbose, "Splits")

    def fit(self, rows: Array) -> BaseEstimator:
        """Return a clone that is fitted on some of the recordings."""
        params = take_params(self.params, len(self.y), rows)
        groups = None if self.groups is None else np.asarray(self.groups)[rows]
        return fit_clone(self.estimator, self.X[rows], self.y[rows], groups=groups, params=params)


@contextmanager
def _numbered_as_given(rows: Array) -> Iterator[None]:
    """Make an error about one side of a split name the recording as the caller knows it."""
    try:
        yield
    except RecordingError as error:
        raise error.among(rows) from None
    except ValueError as error:
        error.add_note(f"It was raised on one side of a split: the recordings {rows}.")
        raise


def _answer(
    train: Array, test: Array, study: _Study, ratios: Sequence[float], method: str
) -> Array:
    with _numbered_as_given(train):
        model = study.fit(train)
    with _numbered_as_given(test):
        answers = predict_early(model, study.X[test], ratios=ratios, method=method)
    if method == "predict" or len(model.classes_) == len(study.classes):
        return answers
    # The split lacks some classes, which get the lowest score that there is.
    lowest = 0.0 if method == "predict_proba" else np.finfo(float).min
    scores = np.full((*answers.shape[:2], len(study.classes)), lowest)
    known = answers if answers.ndim == 3 else np.stack([-answers, answers], axis=2)
    scores[..., np.searchsorted(study.classes, model.classes_)] = known
    return scores
