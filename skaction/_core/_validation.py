"""The one check of recordings, labels and parameters."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from skaction._core._typing import Array

#: Squares of larger values, summed over a recording, would overflow a float64.
MAX_MAGNITUDE = 1e100
_FEW_CHANNELS, _LEAST_STEPS = 6, 16
_NO_LABEL = ("nan", "inf", "-inf", "<NA>")

#: ``True``, ``False``, or the groups of columns that may be all NaN in a frame.
AllowNan = bool | Sequence[Sequence[int]]


class RecordingError(ValueError):
    """A fault in the recording at ``index``, which the message calls ``name``."""

    def __init__(self, message: str, name: str, index: int) -> None:
        super().__init__(message, name, index)
        self.message, self.name, self.index = message, name, index

    def __str__(self) -> str:
        return self.message

    def among(self, rows: Array) -> "RecordingError":
        """Return the error as it reads to a caller of whose recordings these were the ``rows``."""
        index = int(rows[self.index])
        old, new = (f"{self.name}[{each}]" for each in (self.index, index))
        return RecordingError(self.message.replace(old, new), self.name, index)


def check_recordings(
    X: Any,
    *,
    name: str = "X",
    width: int | None = None,
    expected_by: str | None = None,
    allow_nan: AllowNan = False,
    flat: bool = True,
    frame_shape: tuple[int, ...] | None = None,
) -> list[Array]:
    """Return ``X`` as a list of float64 recordings of one width, or say what is wrong with it.

    The arrays may share memory with ``X`` and may be read-only: never write to them.
    ``expected_by`` completes the sentence "..., but <expected_by> <width>". With ``flat=False``,
    frames shaped (n_joints, n_dims) keep that shape. It must not be the reverse of
    ``frame_shape``, or else of the first such shape in ``X``.
    """
    recordings, shaped_by = [], expected_by
    for index, item in enumerate(split_recordings(X, name=name, check_layout=width is None)):
        own = f"{name}[{index}]"
        try:
            frames = check_recording(
                item,
                name=own,
                width=width,
                expected_by=expected_by,
                allow_nan=allow_nan,
                flat=False,
            )
            check_frame_shape(frames, frame_shape, own, shaped_by)
        except ValueError as error:
            raise RecordingError(str(error), name, index) from error.__cause__
        if width is None:
            width, expected_by = frames[0].size, f"{own} has"
        if frame_shape is None and frames.ndim == 3:
            frame_shape, shaped_by = frames.shape[1:], f"{own} has"
        recordings.append(frames.reshape(len(frames), -1) if flat else frames)
    frame_columns(X, name=name)
    return recordings


def check_frame_shape(
    frames: Array, shape: tuple[int, ...] | None, name: str, expected_by: str | None
) -> None:
    """Refuse frames whose joints and axes are exchanged: they have the right number of values."""
    if shape and frames.ndim == 3 and frames.shape[1:] == shape[::-1] != shape:
        raise ValueError(
            f"{name} has frames of shape {frames.shape[1:]}, but {expected_by or 'it should have'} "
            f"{shape}. Exchange its joints and axes with {name}.transpose(0, 2, 1)."
        )


def check_recording(
    recording: Any,
    *,
    name: str,
    width: int | None = None,
    expected_by: str | None = None,
    allow_nan: AllowNan = False,
    flat: bool = True,
) -> Array:
    """Check one recording as :func:`check_recordings` does; errors call it ``name``."""
    frames = as_floats(recording, name)
    if frames.ndim == 4 and frames.shape[1] == 2 < frames.shape[2] and frames.size:  # two hands
        frames = frames.reshape(len(frames), -1, frames.shape[3])
    if not 1 <= frames.ndim <= 3:
        raise ValueError(
            f"{name} has shape {frames.shape}, but a recording is (n_frames, n_features) or "
            "(n_frames, n_joints, n_dims)."
        )
    if frames.size == 0:
        raise ValueError(
            f"{name} is empty (shape {frames.shape}). A recording needs at least one frame and "
            "one feature: leave it out."
        )
    rows = frames if frames.ndim == 2 else frames.reshape(len(frames), -1)
    if width is not None and rows.shape[1] != width:
        advice = "Give every recording the same features."
        if rows.shape[1] == 1 or rows.size == width:
            advice = "If this is a frame of a single recording, pass the recording in a list."
        elif len(rows) == width:
            advice = "If time is on its last axis, as in aeon, transpose it."
        raise ValueError(
            f"{name} has {rows.shape[1]} features per frame, but "
            f"{expected_by or 'it should have'} {width}. {advice}"
        )
    if not np.abs(rows).max() <= MAX_MAGNITUDE:
        _check_values(rows, name, allow_nan)
    return rows if flat or frames.ndim == 1 else frames


def split_recordings(X: Any, *, name: str = "X", check_layout: bool = False) -> list[Any]:
    """Return the items of ``X`` unchecked, without the padding of a numeric array.

    ``check_layout`` is for where no fitted width would reveal an array with time on its last axis.
    """
    if issparse(X):
        raise TypeError(f"{name} is sparse, but dense data is required: use {name}.toarray().")
    if not isinstance(X, list | tuple):
        if not hasattr(X, "__array__"):
            raise ValueError(
                f"{name} is a {type(X).__name__}, but it must be a list or an array of recordings."
            )
        X = np.asanyarray(X)
        if X.dtype != object or X.ndim != 1:
            array = as_floats(X, name)
            if check_layout and _has_time_last(array):
                warnings.warn(
                    f"{name} has shape {array.shape}, read as recordings of {array.shape[1]} "
                    f"frames and {array.shape[2]} features. If it is (cases, channels, time), as "
                    f"in aeon, pass {name}.transpose(0, 2, 1); if not, pass list({name}).",
                    stacklevel=3,
                )
            return _unpad(array, name)
    if len(X) == 0:
        raise ValueError(f"{name} holds no recordings: at least one is required.")
    if isinstance(X[0], Real):
        raise ValueError(_one_dimensional(name))
    if check_layout:
        _refuse_ragged_time_last(X, name)
    return list(X)


def is_scene(item: Any) -> bool:
    """Tell a scene from a recording; ``Scene`` itself is built on this module."""
    return hasattr(type(item), "detections")


def table_width(X: Any) -> int | None:
    """Return the column count of a 2-D array of univariate recordings, else ``None``."""
    if isinstance(X, list | tuple) or not hasattr(X, "__array__"):
        return None
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return shape[1] if len(shape) == 2 else None


def frame_columns(X: Any, *, name: str = "X") -> list[str] | None:
    """Return the column names that the DataFrames in ``X`` share, or ``None`` without any."""
    if not isinstance(X, list | tuple) and getattr(X, "dtype", None) != np.dtype(object):
        return None
    shared = None
    for index, item in enumerate(X):
        columns = list(getattr(item, "columns", ()))
        if columns and all(isinstance(column, str) for column in columns):
            shared = shared or columns
            check_same_columns(columns, shared, f"{name}[{index}]", "an earlier recording has")
    return shared


def check_same_columns(found: list[str], expected: list[str], name: str, source: str) -> None:
    """Refuse DataFrame columns that would be read as other features than they are."""
    for position, (column, wanted) in enumerate(zip(found, expected)):
        if column != wanted:
            raise ValueError(
                f"Column {position} of {name} is {column!r}, but {source} {wanted!r} there. "
                "Give every recording the same columns in the same order."
            )


def frame_feature_names(estimator: Any, input_features: Any) -> Array:
    """Check the ``input_features`` of a fitted estimator, and return a frame's feature names."""
    check_is_fitted(estimator)
    width, columns = estimator.n_frame_features_, estimator.frame_columns_
    names = columns or [f"x{index}" for index in range(width)]
    if input_features is not None:
        if len(input_features) != estimator.n_features_in_:
            raise ValueError(
                "input_features should have length equal to the number of features, "
                f"{estimator.n_features_in_}, but it has {len(input_features)} names."
            )
        check_same_columns(list(input_features), columns or [], "input_features", "fit saw")
        if len(input_features) == width:  # the columns of a 2-D X are frames
            names = input_features
    return np.array(names, dtype=object)


def as_object_array(items: Iterable[Any]) -> Array:
    """Return a 1-D object array, even where the items' shapes would stack."""
    return np.fromiter(items, dtype=object)


def check_one_each(values: Any, name: str, n_samples: int) -> None:
    """Refuse labels or groups that are not one for each recording."""
    if len(values) != n_samples:
        raise ValueError(
            f"X has {n_samples} recordings, but {name} has {len(values)} values. Give one for each "
            "recording."
        )


def check_groups(groups: ArrayLike | None, n_samples: int) -> Array | None:
    """Return the subject of each recording as an array, if they are given."""
    if groups is None:
        return None
    check_one_each(groups, "groups", n_samples)
    return np.asarray(groups)


def check_labels(y: Any, n_samples: int) -> tuple[Array, Array]:
    """Return the sorted classes, and each sample's index into them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    given, y = y, column_or_1d(y, warn=True)
    check_one_each(y, "y", n_samples)
    if y.dtype.kind in "fOU":
        # Not y itself, where a NaN among strings has become "nan".
        labels = np.asarray(given, dtype=object).ravel()
        for index, label in enumerate(labels):
            if label is None or (not isinstance(label, str) and str(label) in _NO_LABEL):
                raise ValueError(
                    f"y[{index}] is {label}, which is no label (None, NaN or infinity). Label "
                    "that recording or leave it out."
                )
        text = [isinstance(label, str) for label in labels]
        if any(text) and not all(text):
            index = text.index(not text[0])
            raise ValueError(
                f"y[0] is {labels[0]!r} and y[{index}] is {labels[index]!r}, but labels must be "
                "all text or all numbers."
            )
    with warnings.catch_warnings():  # one example of each class is a fair way to start
        warnings.filterwarnings("ignore", "The number of unique classes")
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    return classes, codes


def check_weights(sample_weight: Any, class_weight: Any, classes: Array, codes: Array) -> Array:
    """Return each sample's weight times its class's, as scikit-learn's classifiers take them."""
    weights = np.ones(len(codes))
    if sample_weight is not None:
        given = as_floats(sample_weight, "sample_weight")
        if given.shape not in ((), codes.shape):
            raise ValueError(
                f"sample_weight has shape {given.shape}, but X has {len(codes)} items. Give one "
                "weight for each."
            )
        weights = _check_range(weights * given)
    if isinstance(class_weight, str):
        check_choice(class_weight, "class_weight", ["balanced"])
        totals = np.bincount(codes, weights)
        weights *= (totals[totals > 0].mean() / np.where(totals > 0, totals, 1))[codes]
    elif class_weight is not None:
        weights *= compute_class_weight(class_weight, classes=classes, y=classes[codes])[codes]
    return _check_range(weights)


def _check_range(weights: Array) -> Array:
    for index in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1]:
        raise ValueError(f"X[{index}] weighs {weights[index]}, but weights are finite, from 0 up.")
    if not weights.any():
        raise ValueError("All weights are zero. At least one sample_weight must be above zero.")
    return weights


def check_number(
    value: Any,
    name: str,
    *,
    low: float = -np.inf,
    high: float = np.inf,
    above: bool = False,
    integer: bool = False,
) -> Any:
    """Return a finite number in ``[low, high]``, or in ``(low, high]`` with ``above``."""
    if isinstance(value, Integral if integer else Real) and not isinstance(value, bool):
        number = int(value) if integer else float(value)  # type: ignore[call-overload]
        if low <= number <= high and abs(number) != np.inf and not (above and number == low):
            return number
    limits = [f"{'above' if above else 'at least'} {low:g}"] if low > -np.inf else []
    limits += [f"at most {high:g}"] if high < np.inf else []
    wanted = ", ".join(["an integer" if integer else "a finite number", *limits])
    raise ValueError(f"{name} must be {wanted}, but it is {value!r}.")


def check_flag(value: Any, name: str) -> None:
    """Refuse anything but ``True`` or ``False``."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, but it is {value!r}.")


def check_choice(value: Any, name: str, choices: Collection[str | None]) -> Any:
    """Return ``value`` if it is one of ``choices``."""
    if (value is None or isinstance(value, str)) and value in choices:
        return value
    raise ValueError(f"{name}={value!r} is unknown. Choose from {', '.join(map(repr, choices))}.")


def as_floats(data: Any, name: str) -> Array:
    if type(data) is np.ndarray and data.dtype == np.float64:
        return data
    if is_scene(data):
        raise ValueError(
            f"{name} is a scene, but a recording is needed. Use GTFClassifier, or put "
            "skaction.preprocessing.SceneFeatures() first in the pipeline."
        )
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"The frames of {name} differ in shape. Give every frame the same features, with NaN "
            "for those that are lost."
        ) from error
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if array.dtype.kind in "USmMV":
        raise ValueError(
            f"{name} holds text or dates (dtype {array.dtype}), but frames are numbers. Keep only "
            "its numeric columns."
        )
    try:
        if hasattr(data, "to_numpy") and hasattr(data, "isna"):  # pandas.NA is no float
            return data.to_numpy(dtype=np.float64, na_value=np.nan)
        if np.ma.isMaskedArray(data):
            return data.astype(np.float64).filled(np.nan)
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{name} holds something other than numbers ({error}). Keep only its numeric columns."
        ) from error


def _one_dimensional(name: str) -> str:
    return (
        f"{name} is a 1D sequence of numbers, but it must hold recordings. Reshape your data: "
        f"pass a single recording as [{name}]."
    )


def _has_time_last(array: Array) -> bool:
    """Tell whether a 3-D array's last axis is the longer one, and the more like time.

    Neighbours in time resemble each other. Where neither axis shows that, the shape decides.
    """
    if array.ndim != 3 or not array.size or array.shape[2] < max(array.shape[1] + 1, _LEAST_STEPS):
        return False
    some = np.nan_to_num(array[:: 1 + len(array) // 8]).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    some -= some.mean(axis=2, keepdims=True)
    some = some / np.maximum(np.linalg.norm(some, axis=2, keepdims=True), 1e-300)
    n_rows, width = some.shape[1:]
    columns_alike = (some[..., 1:] * some[..., :-1]).sum(axis=2).mean()
    rows = some.reshape(-1, width)  # with one row each, these are different recordings'
    rows_alike = (rows[1:] * rows[:-1]).sum(axis=1)
    within = np.arange(1, len(rows)) % n_rows > 0
    if columns_alike > max(rows_alike[within].sum() / max(within.sum(), 1), 0.5):
        return True
    lopsided = n_rows <= _FEW_CHANNELS and width >= 8 * n_rows and rows.any()
    return lopsided and abs(rows_alike.sum()) < 0.2 * len(rows)


def _refuse_ragged_time_last(X: Sequence[Any], name: str) -> None:
    """Refuse arrays of one length and different widths, which is aeon's ragged layout."""
    first: Any = getattr(X[0], "shape", ())
    if len(first) == 2 and all(getattr(item, "shape", ())[:-1] == first[:1] for item in X):
        for index, item in enumerate(X):
            if item.shape != first:
                raise ValueError(
                    f"{name}[{index}] has {item.shape[1]} features per frame, but {name}[0] has "
                    f"{first[1]}. Give every recording the same features. If time is on the last "
                    f"axis, as in aeon, transpose each: [x.T for x in {name}]."
                )


def _unpad(array: Array, name: str) -> list[Array]:
    if array.ndim < 2:
        raise ValueError(_one_dimensional(name))
    if array.size == 0:
        what = "feature(s)" if len(array) else "sample(s)"
        raise ValueError(
            f"{name} has 0 {what} (shape={array.shape}) while a minimum of 1 is required."
        )
    recordings = list(array)
    for index in np.flatnonzero(np.isnan(array[:, -1]).reshape(len(array), -1).all(axis=1)):
        seen = np.flatnonzero(~np.isnan(array[index]).reshape(array.shape[1], -1).all(axis=1))
        recordings[index] = array[index, : seen[-1] + 1 if len(seen) else 0]
    return recordings


def _check_values(rows: Array, name: str, allow_nan: AllowNan) -> None:
    huge = np.abs(rows) > MAX_MAGNITUDE
    if huge.any():
        frame, column = np.argwhere(huge)[0]
        raise ValueError(
            f"{name} holds {rows[frame, column]} at frame {frame}, feature {column}, but values "
            f"must be within ±{MAX_MAGNITUDE:g}. Rescale it, or set it to NaN and use FillGaps."
        )
    if allow_nan is True:
        return
    lost = np.isnan(rows)
    nothing_seen = lost.all(axis=1)
    for channel in allow_nan or ():
        if max(channel) >= rows.shape[1]:
            continue  # the owner of the channels reports this
        absent = np.isnan(rows[:, channel]).all(axis=1) & ~nothing_seen
        lost[np.ix_(absent, np.asarray(channel))] = False
    if lost.any():
        frame, column = np.argwhere(lost)[0]
        raise ValueError(
            f"{name} holds NaN at frame {frame}, feature {column}. Put "
            "skaction.preprocessing.FillGaps() first in the pipeline to fill lost joints."
        )
