"""Predictions and scores by observation ratio."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils.metadata_routing import MetadataRequest

from skaction._core import (
    TENTHS,
    Array,
    FittedModel,
    Saved,
    as_object_array,
    check_choice,
    check_labels,
    check_one_each,
    check_ratios,
    check_recordings,
    is_scene,
    prefix_lengths,
    public,
    split_recordings,
)
from skaction.evaluation._cluster import map_shared

_DEFAULT_SPLITS = 5


def predict_early(
    model: Any, X: Any, *, ratios: Sequence[float] = TENTHS, method: str = "predict"
) -> Array:
    """Predict with a fitted model at each observation ratio.

    The result equals that of :func:`truncate` and then ``method``. Where the model's transformers
    are causal and its classifier has ``predict_prefixes``, one pass serves all ratios.

    Parameters
    ----------
    model : fitted classifier, pipeline or search
    X : recordings or scenes
    ratios : sequence of float, default=tenths
    method : {"predict", "predict_proba"}, default="predict"

    Returns
    -------
    ndarray of shape (n_ratios, len(X)), or (n_ratios, len(X), n_classes)
    """
    items = split_recordings(X)
    return FittedModel(model).prefixes(items, prefix_lengths(items, ratios), method)


@public("skaction.evaluation")
class EarlyAccuracy(Saved):
    """A scorer for ``GridSearchCV`` and ``cross_val_score``: mean accuracy over observation ratios.

    Parameters
    ----------
    ratios : sequence of float, default=tenths
    score_func : callable, optional
        Another measure ``f(y_true, y_pred)``, of which more is better.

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

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        """Score a fitted model."""
        labels = predict_early(estimator, X, ratios=self.ratios)
        return float(np.mean(_score(y, labels, self.score_func)))

    def get_metadata_routing(self) -> MetadataRequest:
        """Ask for no metadata."""
        return MetadataRequest(owner=type(self).__name__)

    def __repr__(self) -> str:
        return f"EarlyAccuracy(ratios={self.ratios!r})"


def observation_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    ratios: Sequence[float] = TENTHS,
    score_func: Callable[..., float] | None = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Array:
    """Cross-validate a classifier at each observation ratio.

    Each split is fitted once, on whole recordings, and asked about prefixes of its test recordings.

    Parameters
    ----------
    estimator : classifier, pipeline or search
    X : recordings or scenes
    y : array-like of shape (len(X),)
    groups : array-like of shape (len(X),), optional
        The subjects, for the splitter.
    cv : int, splitter or iterable of (train, test), optional
        None or a number gives folds by group where there are ``groups``, else stratified ones: five
        by default, or one for each group if there are fewer.
    ratios : sequence of float, default=tenths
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
    X, y, splits = _split(X, y, groups, cv, params)
    labels = _run(estimator, X, y, splits, ratios, "predict", params, n_jobs, verbose)
    scores = [_score(y[test], each, score_func) for (_, test), each in zip(splits, labels)]
    return np.stack(scores, axis=1)


def cross_val_predict_early(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    ratios: Sequence[float] = TENTHS,
    method: str = "predict",
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Array:
    """Predict each recording at each observation ratio, with a model that was not fitted on it.

    Parameters
    ----------
    estimator, X, y, groups, cv, ratios, params, n_jobs, verbose
        As in :func:`observation_curve`. Each recording must be tested exactly once.
    method : {"predict", "predict_proba"}, default="predict"

    Returns
    -------
    ndarray of shape (n_ratios, len(X)), or (n_ratios, len(X), n_classes)
    """
    check_choice(method, "method", ("predict", "predict_proba"))
    X, y, splits = _split(X, y, groups, cv, params)
    tested = np.concatenate([test for _, test in splits])
    if not np.array_equal(np.sort(tested), np.arange(len(X))):
        raise ValueError(
            "cv must test each recording exactly once. For other splits use observation_curve, or "
            "predict_early on a fitted model."
        )
    answers = _run(estimator, X, y, splits, ratios, method, params, n_jobs, verbose)
    return np.concatenate(answers, axis=1)[:, tested.argsort()]


def _score(y: Any, labels: Array, score_func: Callable[..., float] | None) -> Array:
    return np.array([(score_func or accuracy_score)(y, row) for row in labels])


def _split(
    X: Any, y: Any, groups: Any, cv: Any, params: Mapping[str, Any] | None
) -> tuple[Array, Array, list[tuple[Array, Array]]]:
    """Check the data whole, so that errors give its own indices, and list the splits."""
    X = as_object_array(split_recordings(X))
    if not is_scene(X[0]):
        check_recordings(X, allow_nan=True)
    classes, codes = check_labels(y, len(X))
    y = classes[codes]
    groups = (params or {}).get("groups") if groups is None else groups
    if groups is not None:
        check_one_each(groups, "groups", len(X))
        if cv is None or isinstance(cv, Integral):
            n_groups = len(np.unique(groups))
            if n_groups < 2:
                raise ValueError(
                    "groups names one subject, but a split by group needs two or more."
                )
            cv = GroupKFold(min(_DEFAULT_SPLITS, n_groups) if cv is None else cv)
    indices = np.arange(len(X))
    splits = check_cv(cv, y, classifier=True).split(indices, y, groups)
    return X, y, [(indices[train], indices[test]) for train, test in splits]


def _run(
    estimator: Any,
    X: Array,
    y: Array,
    splits: list[tuple[Array, Array]],
    ratios: Sequence[float],
    method: str,
    params: Mapping[str, Any] | None,
    n_jobs: int | None,
    verbose: int,
) -> list[Array]:
    check_ratios(ratios)
    shared = (clone(estimator), X, y, ratios, method, params or {})
    return map_shared(_fit_and_predict, shared, splits, n_jobs, verbose, "Splits")


def _fit_and_predict(
    train: Array,
    test: Array,
    estimator: Any,
    X: Array,
    y: Array,
    ratios: Sequence[float],
    method: str,
    params: Mapping[str, Any],
) -> Array:
    model = clone(estimator)
    fit_params = {
        key: np.asarray(value)[train] if np.shape(value)[:1] == (len(X),) else value
        for key, value in params.items()
    }
    with _numbered_as(train):
        model.fit(X[train], y[train], **fit_params)
    with _numbered_as(test):
        answers = predict_early(model, X[test], ratios=ratios, method=method)
    if method == "predict":
        return answers
    classes = np.unique(y)  # a split may lack some
    probabilities = np.zeros((*answers.shape[:2], len(classes)))
    probabilities[..., np.searchsorted(classes, model.classes_)] = answers
    return probabilities


@contextmanager
def _numbered_as(indices: Array) -> Iterator[None]:
    """Make an error about a split's ``X[i]`` give that recording's index in the whole data."""
    try:
        yield
    except ValueError as error:
        if error.args and isinstance(error.args[0], str):
            whole = re.sub(r"\bX\[(\d+)\]", lambda m: f"X[{indices[int(m[1])]}]", error.args[0])
            error.args = (whole, *error.args[1:])
        raise
