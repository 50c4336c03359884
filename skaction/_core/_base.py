"""What every estimator shares: checked input, and all-or-nothing fits."""

import copy
import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from skaction._core._saved import Saved
from skaction._core._typing import Array, RecordingsLike
from skaction._core._validation import (
    AllowNan,
    check_recordings,
    check_same_columns,
    frame_columns,
    table_width,
)

_Fit = TypeVar("_Fit", bound=Callable[..., Any])


class Estimator(Saved, BaseEstimator):
    """Base of the package's estimators.

    ``fit`` copies the parameters named in ``_fixed`` to ``options_``, and all later work reads them
    there. So ``set_params`` changes a fitted model's answers only after the next ``fit``.
    """

    _saved: ClassVar[tuple[str, ...]] = ("options_",)
    _fixed: ClassVar[tuple[str, ...]] = ()
    options_: dict[str, Any]

    def _parameter_names(self) -> Iterable[str]:
        return inspect.signature(type(self)).parameters

    def _fix_options(self) -> None:
        self.options_ = {name: copy.deepcopy(getattr(self, name)) for name in self._fixed}

    def _after_migration(self) -> None:
        if "options_" not in vars(self) and any(key.endswith("_") for key in vars(self)):
            self._fix_options()  # format 1 answered by the parameters themselves


def atomic_fit(fit: _Fit) -> _Fit:
    """Make ``fit`` start from nothing, and leave the estimator as it was if it does not finish.

    ``fit`` must bind new attributes, and not change the old ones in place.
    """

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            for name in self._declared("_saved") | self._declared("_derived"):
                vars(self).pop(name, None)
            self._fix_options()
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(_Fit, guarded)


class RecordingEstimator(Estimator):
    """Base of the estimators whose ``X`` is recordings."""

    _saved: ClassVar[tuple[str, ...]] = (
        "n_frame_features_",
        "frame_columns_",
        "n_features_in_",
        "_table_width",
        "_frame_shape",
    )
    #: The joints and axes of the training frames, unless they were flat.
    _frame_shape: tuple[int, ...] | None = None

    def _check_fit_input(
        self, X: RecordingsLike, *, allow_nan: AllowNan = False, flat: bool = True
    ) -> list[Array]:
        """Check the training recordings, and remember their features."""
        recordings = check_recordings(X, allow_nan=allow_nan, flat=False)
        self._frame_shape = next((x.shape[1:] for x in recordings if x.ndim == 3), None)
        self.n_frame_features_ = recordings[0][0].size
        self.frame_columns_ = frame_columns(X)
        # scikit-learn takes rows of numbers in plain lists for a 2-D array, too.
        in_lists = isinstance(X, list) and all(
            type(row) is list and len(row) == len(X[0]) for row in X
        )
        self._table_width = len(X[0]) if in_lists and np.ndim(X[0]) == 1 else table_width(X)
        self.n_features_in_ = self._table_width or self.n_frame_features_
        return [x.reshape(len(x), -1) for x in recordings] if flat else recordings

    def _check_input(
        self, X: RecordingsLike, *, allow_nan: AllowNan = False, flat: bool = True
    ) -> list[Array]:
        """Check recordings against those that ``fit`` saw."""
        check_is_fitted(self)
        name = type(self).__name__
        width = table_width(X)
        if width and self._table_width and width != self._table_width:
            raise ValueError(
                f"X has {width} features, but {name} is expecting {self._table_width} features as "
                "input. To pass recordings of another length, pass them as a list."
            )
        fitted = f"{name} was fitted on"
        recordings = check_recordings(
            X,
            width=self.n_frame_features_,
            expected_by=fitted,
            allow_nan=allow_nan,
            flat=flat,
            frame_shape=self._frame_shape,
        )
        if self.frame_columns_:
            check_same_columns(frame_columns(X) or [], self.frame_columns_, "X", fitted)
        return recordings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class MakesRecordings:
    """Mixin of the transformers that return recordings.

    It stands in for ``TransformerMixin``, which would turn them into a table under ``set_output``.
    """

    def fit_transform(self: Any, X: RecordingsLike, y: ArrayLike | None = None) -> Array:
        """Fit, then transform the same input.

        Parameters
        ----------
        X : recordings or scenes
            Of any lengths.
        y : array-like, optional
            The labels, for a transformer that uses them.

        Returns
        -------
        ndarray of recordings
            A 1-D object array.
        """
        return self.fit(X, y).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's choice of table, which does not apply: recordings stay recordings.

        Parameters
        ----------
        transform : str, optional
            Ignored.

        Returns
        -------
        self
            The transformer, unchanged.
        """
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
