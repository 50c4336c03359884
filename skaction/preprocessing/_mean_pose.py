"""Centring each recording on its own mean frame."""

from typing import Any, Self

from skaction._core import (
    Array,
    MakesRecordings,
    RecordingEstimator,
    RecordingsLike,
    as_object_array,
    atomic_fit,
    public,
)


@public("skaction.preprocessing")
class RemoveMeanPose(MakesRecordings, RecordingEstimator):
    """Subtract from each recording its own mean frame, which removes build and position.

    The mean needs the whole recording, so this step is not causal. The evaluation functions cut a
    recording before it runs, and streams refuse it.

    Parameters
    ----------
    n_jobs : int, optional
        Accepted as by every estimator; the work is too light for threads.

    Examples
    --------
    >>> from skaction.preprocessing import RemoveMeanPose
    >>> RemoveMeanPose().fit_transform([[[1.0], [3.0]]])[0].ravel()
    array([-1.,  1.])
    """

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @atomic_fit
    def fit(self, X: RecordingsLike, y: Any = None) -> Self:
        """Remember the number of features."""
        self._check_fit_input(X)
        return self

    def transform(self, X: RecordingsLike) -> Array:
        """Centre each recording, and return them as a 1-D object array."""
        recordings = self._check_input(X, flat=False)
        # From the first frame, so that a still recording gives zeros and not the mean's rounding.
        shifted = (frames - frames[0] for frames in recordings)
        return as_object_array(frames - frames.mean(axis=0) for frames in shifted)
