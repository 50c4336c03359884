"""Fitting any estimator, pipeline, search or vote with the subjects of its recordings."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skaction._core._typing import Array, RecordingsLike
from skaction._core._validation import check_one_each

_DEFAULT_SPLITS = 5


def fit_clone(
    estimator: BaseEstimator,
    X: RecordingsLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    params: Mapping[str, object] | None = None,
) -> Any:
    """Fit a clone, with ``groups`` and ``sample_weight`` given to every part that takes them.

    This holds with metadata routing on or off, and a part's own request stands. ``params`` go to
    ``fit`` as they are.
    """
    model, params = clone(estimator), dict(params or {})
    given = {"groups": groups, "sample_weight": sample_weight}
    given = {name: values for name, values in given.items() if values is not None}
    takers = [(name, *taker) for name in given for taker in _find_takers(model, name)]
    if "sample_weight" in given and all(name == "groups" for name, _, _ in takers):
        raise ValueError(
            f"{type(model).__name__} takes no sample_weight in fit, so it cannot be given weights."
        )
    # Some parts can be reached by routing alone, but params that name steps cannot be routed.
    unreachable = any(keyword is None for _, _, keyword in takers)
    if not get_config()["enable_metadata_routing"] and (params or not unreachable):
        return model.fit(X, y, **{key: given[name] for name, _, key in takers if key} | params)
    with config_context(enable_metadata_routing=True):
        for name, part, _ in takers:
            own = get_routing_for_object(part)
            for method in ("fit", "score") if isinstance(own, MetadataRequest) else ():
                if getattr(own, method).requests.get(name, False) is None:
                    getattr(part, f"set_{method}_request")(**{name: True})
        routing = get_routing_for_object(model)
        wanted = {name: given[name] for name in given if routing.consumes("fit", [name])}
        return model.fit(X, y, **wanted | params)


def take_params(params: Mapping[str, Any], n_samples: int, rows: Array) -> dict[str, Any]:
    """Return the parameters of ``fit`` for some rows: those with an entry a sample are cut."""
    return {
        name: np.asarray(value)[rows] if np.shape(value)[:1] == (n_samples,) else value
        for name, value in params.items()
    }


def list_splits(cv: Any, y: Array, groups: ArrayLike | None = None) -> list[tuple[Array, Array]]:
    """Return each split's training and test indices. None or a number goes by any groups."""
    if groups is not None:
        check_one_each(groups, "groups", len(y))
        if cv is None or isinstance(cv, Integral):
            n_groups = len(np.unique(groups))
            if n_groups < 2:
                raise ValueError(
                    "groups names one subject, but a split by group needs two or more."
                )
            cv = GroupKFold(min(_DEFAULT_SPLITS, n_groups) if cv is None else cv)
    indices = np.arange(len(y))
    splits = check_cv(cv, y, classifier=True).split(
        indices, y, groups if reads_groups(cv) else None
    )
    return [(indices[train], indices[test]) for train, test in splits]


def reads_groups(cv: Any) -> bool:
    """Tell whether ``cv`` is a splitter that may use groups; the others warn of them."""
    if isinstance(cv, str) or not hasattr(cv, "split"):
        return False
    declared = get_routing_for_object(cv).consumes("split", ["groups"])
    return bool(declared) or not cv.split.__module__.startswith("sklearn.")


def inner_estimators(model: BaseEstimator) -> list[tuple[str, BaseEstimator]]:
    """List by name the estimators that an unfitted model holds directly."""
    held = () if isinstance(model, FrozenEstimator) else model.get_params().items()
    return [(name, part) for name, part in held if "__" not in name and _is_estimator(part)]


def _is_estimator(part: Any) -> bool:
    return hasattr(part, "fit") and hasattr(part, "get_params") and not isinstance(part, type)


def _find_takers(
    model: BaseEstimator, name: str, path: str | None = ""
) -> Iterator[tuple[Any, str | None]]:
    """Yield each part whose ``fit`` takes ``name``, and its keyword without routing, if it has one.

    ``path`` is what the pipelines above ``model`` put before a keyword, or None if none gets here.
    """
    keyword = None if path is None else path + name
    if has_fit_parameter(model, name):
        yield model, keyword
        if isinstance(get_routing_for_object(model), MetadataRequest):  # no router: it decides
            return
    is_search = hasattr(model, "refit") and hasattr(model, "estimator")
    if name == "groups" and reads_groups(getattr(model, "cv", None)):
        yield model, keyword if is_search else None
    for step, part in inner_estimators(model):
        inner = path if is_search else None
        if isinstance(model, Pipeline) and path is not None:
            inner = f"{path}{step}__"
        for taker, key in _find_takers(part, name, inner):
            # A search keeps the bare keyword for its splitter.
            yield taker, None if is_search and name == "groups" and key == keyword else key
