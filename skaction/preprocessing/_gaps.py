"""Filling in lost joints."""

from typing import Any, Self

import numpy as np

from skaction._core import Array, CausalTransformer, RecordingsLike, atomic_fit, public


@public("skaction.preprocessing")
class FillGaps(CausalTransformer):
    """Replace each NaN by that feature's last known value.

    It never looks ahead, so prefixes and streams stay exact. Until a feature is first seen in a
    recording, it takes its value from ``pose_``.

    Parameters
    ----------
    n_jobs : int, optional
        Accepted as by every estimator; the work is too light for threads.

    Attributes
    ----------
    pose_ : ndarray of shape (n_features,)
        The mean training frame; 0 for a feature that training never saw.

    Examples
    --------
    >>> from numpy import nan
    >>> from skaction.preprocessing import FillGaps
    >>> FillGaps().fit_transform([[nan, 1.0, nan, 3.0]])[0].ravel()
    array([2., 1., 1., 3.])
    """

    _saved = ("pose_",)

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    @property
    def allow_nan(self) -> bool:
        return True

    @atomic_fit
    def fit(self, X: RecordingsLike, y: Any = None) -> Self:
        """Learn the pose that stands in for joints not yet seen."""
        recordings = self._check_fit_input(X, allow_nan=True)
        counts = sum(np.count_nonzero(frames == frames, axis=0) for frames in recordings)
        if not np.any(counts):
            raise ValueError("X holds only NaN. At least one joint must be seen in training.")
        self.pose_ = sum(np.nansum(frames, axis=0) for frames in recordings) / np.maximum(counts, 1)
        return self

    def step(self, state: Array | None, frames: Array) -> tuple[Array, Array]:
        """Fill a chunk of frames; the state is the last filled frame."""
        rows = np.vstack([self.pose_ if state is None else state, frames.reshape(len(frames), -1)])
        lost = np.isnan(rows)
        if lost.any():
            last_seen = np.maximum.accumulate(np.arange(len(rows))[:, None] * ~lost, axis=0)
            rows = np.take_along_axis(rows, last_seen, axis=0)
        return rows[-1].copy(), rows[1:].reshape(frames.shape)
