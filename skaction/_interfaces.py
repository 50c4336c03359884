"""The two inner interfaces that let batch, one-pass and live use share their code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skaction._base import MakesRecordings, RecordingEstimator, public
from skaction._typing import Array, RecordingsLike
from skaction._validation import AllowNan, as_object_array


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
        """Transform each recording, and return them as a 1-D object array."""
        recordings = self._check_input(X, allow_nan=self.allow_nan, flat=False)
        return as_object_array(self.step(None, frames)[1] for frames in recordings)


@runtime_checkable
class PrefixPredictor(Protocol):
    """A classifier that answers for many prefixes of a recording in one pass."""

    def predict_prefixes(self, X: Any, lengths: Array, *, method: str = "predict") -> Array:
        """Return, at [k, i], ``method``'s answer to the first ``lengths[k, i]`` frames of X[i].

        ``method`` is ``"predict"`` or ``"predict_proba"``. Lengths come in any order.
        """


@public("skaction.evaluation")
class Forecast(NamedTuple):
    """What is expected of each partial recording, as arrays.

    Attributes
    ----------
    label
        The action.
    confidence
        Its probability.
    progress
        The share of it that has been seen.
    remaining_frames
        The frames still to come.
    """

    label: Array
    confidence: Array
    progress: Array
    remaining_frames: Array


def is_causal(transformer: Any) -> bool:
    """Tell whether a transformer of recordings or scenes commutes with cutting to a prefix."""
    return all(getattr(step, "causal", False) is True for _, step in flatten_steps(transformer))


def flatten_steps(model: Any, name: str | None = None) -> list[tuple[str, Any]]:
    """List the named steps of a model, looking inside pipelines and fitted searches."""
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    if hasattr(model, "best_estimator_"):
        return flatten_steps(model.best_estimator_, name)
    if isinstance(model, Pipeline):
        return [inner for key, step in model.steps for inner in flatten_steps(step, key)]
    return [(name or type(model).__name__, model)]


def split_model(model: Any) -> tuple[list[tuple[str, Any]], Any]:
    """Return a fitted model's named transformers, and its final estimator."""
    *transformers, (_, final) = flatten_steps(model)
    check_is_fitted(final)
    return transformers, final


def step_through(
    transformers: Sequence[CausalTransformer], states: Sequence[Any] | None, frames: Array
) -> tuple[tuple[Any, ...], Array]:
    """Run a chunk through causal transformers in turn; ``states`` is ``None`` at the start."""
    following = []
    for transformer, state in zip(transformers, states or [None] * len(transformers)):
        state, frames = transformer.step(state, frames)
        following.append(state)
    return tuple(following), frames
