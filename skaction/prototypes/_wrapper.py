"""What the classifiers that wrap another one share."""

from dataclasses import replace
from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    RecordingEstimator,
    RecordingsLike,
    check_labels,
    check_one_each,
    count_threads,
    is_scene,
    split_recordings,
    takes_nan,
)


class Wrapper(MetaEstimatorMixin, ClassifierMixin, RecordingEstimator):
    """Base of the classifiers that take recordings or scenes, as their ``estimator`` does."""

    _saved: ClassVar[tuple[str, ...]] = ("estimator_", "classes_")
    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": None}
    estimator: BaseEstimator
    n_jobs: int | None

    def _check_training(
        self, X: RecordingsLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[list[Any], Array]:
        """Learn ``classes_``, and return the recordings or scenes and their classes' indices."""
        count_threads(self.n_jobs)
        items = split_recordings(X)
        if not is_scene(items[0]):
            items = self._check_fit_input(X, allow_nan=True, flat=False)
        self.classes_, codes = check_labels(y, len(items))
        if groups is not None:
            check_one_each(groups, "groups", len(items))
        return items, codes

    def _check_queries(self, X: RecordingsLike) -> list[Any]:
        check_is_fitted(self)
        if hasattr(self, "n_features_in_"):
            return self._check_input(X, allow_nan=True, flat=False)
        return split_recordings(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags.allow_nan = takes_nan(self.estimator)
        tags.non_deterministic = inner.non_deterministic
        if inner.classifier_tags is not None:
            tags.classifier_tags = replace(inner.classifier_tags, multi_label=False)
        return tags
