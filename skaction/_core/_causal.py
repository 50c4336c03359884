"""Transformers written as a step, so that batch, one-pass and live use share their code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from sklearn.utils import Tags

from skaction._core._base import MakesRecordings, RecordingEstimator
from skaction._core._typing import Array, RecordingsLike
from skaction._core._validation import AllowNan, as_object_array


class CausalTransformer(MakesRecordings, RecordingEstimator, ABC):
    """A transformer whose output at a frame depends only on the frames up to it.

    A subclass writes :meth:`step`. ``transform`` is the case of one chunk a recording.
    """

    @property
    def causal(self) -> bool:
        """Whether the transform of a prefix is the prefix of the transform."""
        return True

    @property
    def allow_nan(self) -> AllowNan:
        """Where the frames given to :meth:`step` may hold NaN."""
        return False

    @abstractmethod
    def step(self, state: Any, frames: Array) -> tuple[Any, Array]:
        """Return the next state, and an output frame for each of ``frames``.

        ``state`` is ``None`` at the start of a recording and is never changed in place. ``frames``
        is a checked float64 array with a frame on each index of its first axis.
        """

    def transform(self, X: RecordingsLike) -> Array:
        """Transform each recording, and return them as a 1-D object array.

        Parameters
        ----------
        X : recordings
            Partial or whole.

        Returns
        -------
        ndarray of recordings
            A 1-D object array.
        """
        recordings = self._check_input(X, allow_nan=self.allow_nan, flat=False)
        return as_object_array(self.step(None, frames)[1] for frames in recordings)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.allow_nan is True
        return tags


def step_through(
    transformers: Sequence[CausalTransformer], states: Sequence[Any] | None, frames: Array
) -> tuple[tuple[Any, ...], Array]:
    """Run a chunk through causal transformers in turn; ``states`` is ``None`` at the start."""
    following = []
    for transformer, state in zip(transformers, states or [None] * len(transformers)):
        state, frames = transformer.step(state, frames)
        following.append(state)
    return tuple(following), frames
