"""Training any classifier on the beginnings of recordings."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    RecordingEstimator,
    as_object_array,
    atomic_fit,
    check_labels,
    check_number,
    count_threads,
    cut,
    is_scene,
    prefix_lengths,
    public,
    run_tasks,
    split_recordings,
    stretch,
)


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


@public("skaction")
class PrefixClassifier(MetaEstimatorMixin, ClassifierMixin, RecordingEstimator):
    """Train a classifier of recordings on their prefixes, so that it can answer early.

    Prefixes are cut inside ``fit``, so cross-validation never puts parts of one recording on both
    sides of a split.

    Parameters
    ----------
    estimator : classifier or pipeline of recordings or scenes
    ratios : sequence of float, default=(0.2, 0.4, 0.6, 0.8, 1.0)
        Each training recording is cut at each of these observation ratios.
    n_frames : int, optional
        For classifiers that need equal lengths, such as most of aeon's and tslearn's: stretch each
        prefix and each query to this many frames, after cutting, and pass one array of shape
        (n_recordings, n_frames, n_features).
    channels_first : bool, default=False
        Pass each recording as (n_features, n_frames), as aeon and sktime take them.
    n_jobs : int, optional
        Threads that lay the recordings out. The classifier has its own.

    Attributes
    ----------
    estimator_ : the fitted clone
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier, PrefixClassifier
    >>> model = PrefixClassifier(NearestPrototypeClassifier(metric="dtw"), ratios=(0.5, 1))
    >>> model.fit([[0, 1, 8, 9], [0, -1, 1, 1]], ["up", "dip"]).predict([[0, 1]]).tolist()
    ['up']
    """

    _fixed = ("n_frames", "channels_first")
    _saved = ("estimator_", "classes_")

    def __init__(
        self,
        estimator: Any,
        *,
        ratios: Sequence[float] = (0.2, 0.4, 0.6, 0.8, 1.0),
        n_frames: int | None = None,
        channels_first: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.ratios = ratios
        self.n_frames = n_frames
        self.channels_first = channels_first
        self.n_jobs = n_jobs

    @atomic_fit
    def fit(self, X: Any, y: Any) -> Self:
        """Fit a clone of the classifier on every prefix of every recording."""
        if self.n_frames is not None:
            check_number(self.n_frames, "n_frames", low=1, integer=True)
        count_threads(self.n_jobs)
        items = split_recordings(X)
        if not is_scene(items[0]):
            items = self._check_fit_input(X, allow_nan=True, flat=False)
        self.classes_, codes = check_labels(y, len(items))
        lengths = prefix_lengths(items, self.ratios)
        # Longest first, so that an error about the inner X[i] is about the caller's X[i] too.
        lengths = lengths[np.argsort(-lengths.sum(axis=1), kind="stable")]
        prefixes = [prefix for row in lengths for prefix in cut(items, row)]
        labels = np.tile(self.classes_[codes], len(lengths))
        self.estimator_ = clone(self.estimator).fit(self._lay_out(prefixes), labels)
        return self

    def predict(self, X: Any) -> Array:
        """Return the label of each partial or whole recording."""
        return self._ask("predict", X)

    @_inner_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Return the classifier's probabilities."""
        return self._ask("predict_proba", X)

    @_inner_has("decision_function")
    def decision_function(self, X: Any) -> Array:
        """Return the classifier's scores."""
        return self._ask("decision_function", X)

    def _ask(self, method: str, X: Any) -> Array:
        check_is_fitted(self)
        if hasattr(self, "n_features_in_"):
            items = self._check_input(X, allow_nan=True, flat=False)
        else:
            items = split_recordings(X)
        return getattr(self.estimator_, method)(self._lay_out(items))

    def _lay_out(self, items: list[Any]) -> Any:
        if self.options_["n_frames"] is None and not self.options_["channels_first"]:
            return as_object_array(items)
        if is_scene(items[0]):
            raise ValueError("n_frames and channels_first are for recordings, but X holds scenes.")
        items = run_tasks(self._reshape, items, n_jobs=self.n_jobs)
        return items if self.options_["n_frames"] is None else np.array(items)

    def _reshape(self, frames: Array) -> Array:
        rows = frames.reshape(len(frames), -1)
        if self.options_["n_frames"] is not None:
            rows = stretch(rows, self.options_["n_frames"])
        return np.ascontiguousarray(rows.T) if self.options_["channels_first"] else rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags
