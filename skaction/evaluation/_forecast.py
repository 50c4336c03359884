"""What comes after the cut: forecasts, and their error."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skaction._core import (
    Array,
    FittedModel,
    Forecast,
    RecordingsLike,
    as_floats,
    check_number,
)
from skaction._learn import frames_left


def forecast(model: BaseEstimator, X: RecordingsLike) -> Forecast:
    """Say which action each partial recording is, and how much of it is left.

    Parameters
    ----------
    model : fitted classifier, pipeline or search
        Its last step must have a ``forecast`` method, as the prototype and graph classifiers do.
    X : recordings or scenes
        What has been seen so far.

    Returns
    -------
    Forecast
        Arrays ``label``, ``confidence``, ``remaining_frames``, and ``progress``, which is
        ``n / (n + remaining_frames)`` after n frames.

    See Also
    --------
    remaining_interval : Gives a range for the frames that are left.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.evaluation import forecast
    >>> model = NearestPrototypeClassifier().fit([[0, 1, 2, 3], [0, -1, -2]], ["up", "down"])
    >>> f = forecast(model, [[0, 1]])
    >>> f.label.tolist(), f.remaining_frames.round().tolist()
    (['up'], [2.0])
    """
    return FittedModel(model).forecast(X)


def remaining_interval(model: BaseEstimator, X: RecordingsLike, *, coverage: float = 0.8) -> Array:
    """Return the fewest and the most frames that each partial recording has left.

    The intervals come from forecasts of held-out training recordings, wrongly labelled ones
    included. About ``coverage`` of them hold the truth, for people like those in training, and
    as often early in an action as late.

    Parameters
    ----------
    model : fitted PrototypeKernelClassifier or CalibratedEarlyClassifier
        Or a search or a causal pipeline that ends in one.
    X : recordings or scenes
        What has been seen so far.
    coverage : float, default=0.8
        Above 0 and at most 1.

    Returns
    -------
    ndarray of shape (len(X), 2)
        The fewest and the most frames.

    See Also
    --------
    forecast : Gives one number for the frames that are left.

    Examples
    --------
    >>> from skaction import PrototypeKernelClassifier
    >>> from skaction.datasets import make_gestures
    >>> from skaction.evaluation import remaining_interval
    >>> data = make_gestures(49, n_classes=3)
    >>> model = PrototypeKernelClassifier("kinect_v1").fit(data.data[1:], data.target[1:])
    >>> ((fewest, most),) = remaining_interval(model, [data.data[0][:25]], coverage=0.9)
    >>> bool(fewest < len(data.data[0]) - 25 < most)
    True
    """
    view = FittedModel(model)
    final = view.calibrated()
    check_number(coverage, "coverage", low=0, high=1, above=True)
    given = view.transform(X)
    elapsed, left = final.elapsed_frames(given), final.forecast(given).remaining_frames
    return frames_left(final.progress_curve_, elapsed, elapsed / (elapsed + left), coverage)


def end_frame_error(
    y_true: tuple[ArrayLike, ArrayLike],
    y_pred: tuple[ArrayLike, ArrayLike],
    *,
    average: bool = True,
) -> float | Array:
    """Return the offset of the predicted end over the true length; 1 where the label is wrong.

    Parameters
    ----------
    y_true, y_pred : pairs of (labels, ends)
        Ends are in frames from the action's start: its whole length, and the frames observed plus
        ``remaining_frames``.
    average : bool, default=True
        Return the mean, not each recording's error.

    Returns
    -------
    float, or ndarray of shape (n_recordings,)
        The error, where 0.1 is a tenth of the length.

    See Also
    --------
    forecast : Predicts the label and the frames that are left.

    Examples
    --------
    >>> from skaction.evaluation import end_frame_error
    >>> end_frame_error((["a", "b"], [50, 40]), (["a", "c"], [60, 40]))
    0.6
    """
    columns = [np.asarray(column) for pair in (y_true, y_pred) for column in pair]
    if len(columns) != 4 or any(each.ndim != 1 or len(each) != len(columns[0]) for each in columns):
        raise ValueError("y_true and y_pred must each be (labels, ends), all of one length.")
    labels, ends, predicted_labels, predicted_ends = columns
    ends, predicted_ends = as_floats(ends, "y_true"), as_floats(predicted_ends, "y_pred")
    if not (ends > 0).all():
        raise ValueError(
            "A true end in y_true is not above 0. Give each action's length in frames."
        )
    errors = np.where(labels == predicted_labels, np.abs(predicted_ends - ends) / ends, 1.0)
    return float(errors.mean()) if average else errors
