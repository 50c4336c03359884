"""What every estimator shares: checked input, all-or-nothing fits, and the saved form."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from skaction._typing import Array
from skaction._validation import (
    AllowNan,
    check_recordings,
    check_same_columns,
    frame_columns,
    table_width,
)

#: Version of the saved state. Raise it with a migration in ``Saved.__setstate__``.
FORMAT = 1

_Class = TypeVar("_Class", bound=type)
_Fit = TypeVar("_Fit", bound=Callable[..., Any])


def public(module: str) -> Callable[[_Class], _Class]:
    """Save a class under its public name, so that private modules are free to move."""

    def rename(cls: _Class) -> _Class:
        cls.__module__ = module
        return cls

    return rename


class Saved:
    """State of plain arrays and containers, with a format number.

    Attributes named in ``_derived`` (packed layouts, caches) are not saved. ``_derive`` builds them
    from the rest, and runs on load where the saved object had them.
    """

    _derived: ClassVar[tuple[str, ...]] = ()

    def _derive(self) -> None:
        """Build the attributes named in ``_derived``."""

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in vars(self).items() if key not in self._derived}
        return {"format": FORMAT, "derive": len(state) < len(vars(self)), "attributes": state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {state['format']}, but this "
                f"version of skaction reads formats up to {FORMAT}. Upgrade skaction."
            )
        vars(self).update(state["attributes"])
        if state["derive"]:
            self._derive()


def atomic_fit(fit: _Fit) -> _Fit:
    """Make a ``fit`` that fails, or is interrupted, leave the estimator as it was.

    ``fit`` must bind new attributes, and not change the old ones in place.
    """

    @wraps(fit)
    def guarded(self: Saved, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(_Fit, guarded)


class Estimator(Saved, BaseEstimator):
    """Base of the package's estimators."""


class RecordingEstimator(Estimator):
    """Base of the estimators whose ``X`` is recordings."""

    def _check_fit_input(
        self, X: Any, *, allow_nan: AllowNan = False, flat: bool = True
    ) -> list[Array]:
        """Check the training recordings, and remember their features."""
        recordings = check_recordings(X, allow_nan=allow_nan, flat=flat)
        self.n_frame_features_ = recordings[0][0].size
        self.frame_columns_ = frame_columns(X)
        # scikit-learn takes rows of numbers in plain lists for a 2-D array, too.
        in_lists = isinstance(X, list) and all(
            type(row) is list and len(row) == len(X[0]) for row in X
        )
        self._table_width = len(X[0]) if in_lists and np.ndim(X[0]) == 1 else table_width(X)
        self.n_features_in_ = self._table_width or self.n_frame_features_
        return recordings

    def _check_input(
        self, X: Any, *, allow_nan: AllowNan = False, flat: bool = True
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
            X, width=self.n_frame_features_, expected_by=fitted, allow_nan=allow_nan, flat=flat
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

    def fit_transform(self: Any, X: Any, y: Any = None) -> Array:
        """Fit, then transform the same input."""
        return self.fit(X, y).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's choice of table, which does not apply: recordings stay recordings."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
