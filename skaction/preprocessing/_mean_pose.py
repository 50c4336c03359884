"""Centring each recording on its own mean frame."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import (
    Array,
    MakesRecordings,
    RecordingEstimator,
    RecordingsLike,
    State,
    as_object_array,
    atomic_fit,
    frame_feature_names,
    public,
)
from skaction._learn import spread_picks, wild_limit

#: A frame is wild this many times farther from its recording's median than nearly all others.
_WILD_TIMES = 4
_MOST_RECORDINGS, _MOST_FRAMES = 32, 32


def _find_nothing_wild(state: State) -> None:
    if "n_features_in_" in state:
        state["reach_"] = np.inf


@public("skaction.preprocessing")
class RemoveMeanPose(MakesRecordings, RecordingEstimator):
    """Subtract from each recording its own mean frame, which removes build and position.

    The mean needs the whole recording, so this step is not causal. The evaluation functions cut a
    recording before it runs, and streams refuse it. A wild frame, such as a tracker's glitch, is
    left out of the mean.

    Parameters
    ----------
    n_jobs : int, optional
        Accepted as by every estimator; the work is too light for threads.

    Attributes
    ----------
    reach_ : float
        Four times the distance from their recording's median that 98% of training frames keep
        within. A frame is wild beyond it, if it is also that far out among its own recording's.

    See Also
    --------
    PoseFeatures : Remove build and position in a way that streams can follow.
    skaction.HoPTransformer : The usual next step.

    Examples
    --------
    >>> from skaction.preprocessing import RemoveMeanPose
    >>> RemoveMeanPose().fit_transform([[[1.0], [3.0]]])[0].ravel()
    array([-1.,  1.])
    """

    _saved = ("reach_",)
    _migrations: ClassVar = {1: _find_nothing_wild}

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @atomic_fit
    def fit(self, X: RecordingsLike, y: object = None) -> Self:
        """Learn how far frames lie from their recording's centre.

        Parameters
        ----------
        X : list of array-like
            Recordings, each (n_frames, n_features) or (n_frames, n_joints, n_dims).
        y : None
            Ignored.

        Returns
        -------
        self
            The transformer itself.
        """
        recordings = self._check_fit_input(X)
        some = (recordings[i] for i in spread_picks(len(recordings), _MOST_RECORDINGS))
        radii = [_radii(frames[:: 1 + len(frames) // _MOST_FRAMES]) for frames in some]
        self.reach_ = wild_limit(np.concatenate(radii), _WILD_TIMES)
        return self

    def transform(self, X: RecordingsLike) -> Array:
        """Centre each recording.

        Parameters
        ----------
        X : list of array-like
            Recordings, each (n_frames, n_features) or (n_frames, n_joints, n_dims).

        Returns
        -------
        ndarray of shape (len(X),) and dtype object
            The transformed recordings.
        """
        return as_object_array(map(self._centre, self._check_input(X, flat=False)))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the features of a frame, which are those of the input.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of a frame's features; by default its DataFrame columns, or ``x0`` on.

        Returns
        -------
        ndarray of str
            One name for each column.
        """
        return frame_feature_names(self, input_features)

    def _centre(self, frames: Array) -> Array:
        # From one frame, so that a still recording gives zeros and not the mean's rounding.
        rows = (frames - frames[0]).reshape(len(frames), -1)
        if len(frames) > 2 and np.einsum("tf,tf->t", rows, rows).max() > (self.reach_ / 2) ** 2:
            radii = _radii(frames)
            tame = frames[radii <= max(self.reach_, _WILD_TIMES * np.median(radii))]
            return frames - tame[0] - (tame - tame[0]).mean(axis=0)
        rows -= np.einsum("tf->f", rows) / len(rows)
        return rows.reshape(frames.shape)


def _radii(frames: Array) -> Array:
    rows = frames.reshape(len(frames), -1)
    return np.linalg.norm(rows - np.sort(rows, axis=0)[len(rows) // 2], axis=1)
