"""Filling in lost joints."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import (
    Array,
    CausalTransformer,
    RecordingsLike,
    State,
    atomic_fit,
    frame_feature_names,
    own_arrays,
    public,
)
from skaction._learn import Gaps, fill, holding, learn_gaps


def _keep_holding(state: State) -> None:
    if "pose_" in state:
        state["_learnt"] = holding(state["pose_"])._asdict()


def _with_gaps(state: State) -> None:
    if "_learnt" in state:
        state["_gaps"] = Gaps(**own_arrays(state.pop("_learnt")))


@public("skaction.preprocessing")
class FillGaps(CausalTransformer):
    """Infer each NaN from the rest of its frame and from the frame before.

    It learns how features move together, so a lost hand follows its arm, and legs that are never
    seen stand below the body. It needs no skeleton, and never looks ahead, so prefixes and streams
    stay exact. Other values pass as they are. A wholly lost frame repeats the last one, as do the
    lost values of frames with over 512 features.

    Parameters
    ----------
    n_jobs : int, optional
        Accepted as by every estimator; the work is too light for threads.

    Attributes
    ----------
    pose_ : ndarray of shape (n_features,)
        The usual training frame, which stands in until anything is seen.

    See Also
    --------
    PoseFeatures : With a skeleton, also mend jumps and swapped sides.
    from_keypoints : Mark doubtful joints as lost.

    Examples
    --------
    >>> from numpy import nan
    >>> from skaction.preprocessing import FillGaps
    >>> gaps = FillGaps().fit([[[t, 2 * t] for t in range(20)]])
    >>> gaps.transform([[[1, 2], [2, nan], [nan, nan]]])[0].round()
    array([[1., 2.],
           [2., 4.],
           [2., 4.]])
    """

    _saved = ("pose_", "_gaps")
    _migrations: ClassVar = {1: _keep_holding, 2: _with_gaps}

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @property
    def allow_nan(self) -> bool:
        return True

    @atomic_fit
    def fit(self, X: RecordingsLike, y: object = None) -> Self:
        """Learn how the features vary and move together.

        Parameters
        ----------
        X : list of array-like
            Recordings, each (n_frames, n_features) or (n_frames, n_joints, n_dims).
            They may have lost values too.
        y : None
            Ignored.

        Returns
        -------
        self
            The transformer itself.
        """
        recordings = self._check_fit_input(X, allow_nan=True)
        if all(np.isnan(frames).all() for frames in recordings):
            raise ValueError("X holds only NaN. At least one joint must be seen in training.")
        self._gaps = learn_gaps(recordings)
        self.pose_ = self._gaps.mean
        return self

    def step(self, state: Array | None, frames: Array) -> tuple[Array, Array]:
        """Fill a chunk of frames.

        Parameters
        ----------
        state : ndarray or None
            What the last call returned, or ``None`` at the start of a recording.
        frames : ndarray
            The next frames, along the first axis.

        Returns
        -------
        state : ndarray
            The last filled frame.
        frames : ndarray
            The frames without NaN.
        """
        rows, before = fill(self._gaps, frames.reshape(len(frames), -1), state)
        return before, rows.reshape(frames.shape)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the columns of a transformed recording, which are those of the input.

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
