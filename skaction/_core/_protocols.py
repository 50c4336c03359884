"""What packages may ask of one another's fitted classifiers."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from skaction._core._saved import public
from skaction._core._typing import Array, RecordingsLike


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

    See Also
    --------
    forecast : Returns it.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> model = NearestPrototypeClassifier().fit([[0, 1, 2, 3], [0, -1, -2]], ["up", "down"])
    >>> model.forecast([[0, 1]]).progress.round(1).tolist()
    [0.5]
    """

    label: Array
    confidence: Array
    progress: Array
    remaining_frames: Array


@runtime_checkable
class PrefixPredictor(Protocol):
    """A classifier that answers for many prefixes of a recording in one pass."""

    def predict_prefixes(
        self, X: RecordingsLike, lengths: Array, *, method: str = "predict"
    ) -> Array:
        """Return, at [k, i], ``method``'s answer to the first ``lengths[k, i]`` frames of X[i].

        ``method`` is ``"predict"`` or ``"predict_proba"``. Lengths come in any order.
        """


class Assessment(NamedTuple):
    """What a classifier makes of some prefixes. Each array starts with (n_prefixes, n_items)."""

    probabilities: Array
    #: How badly each prefix fits the class that it is given, in any unit. 0 is a perfect fit.
    distance: Array
    #: The most that it has moved within a short time so far. For recordings it may be left out.
    movement: Array | None = None


@runtime_checkable
class Assessor(Protocol):
    """A classifier that can tell how well its answers fit, so that calibration can doubt them."""

    def assess(self, X: RecordingsLike, lengths: Array) -> Assessment:
        """Return, at [k, i], the assessment of the first ``lengths[k, i]`` frames of X[i]."""


@runtime_checkable
class Forecaster(Protocol):
    """A classifier that can tell when an action will end."""

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Return each partial recording's label, confidence, progress and remaining frames."""


@runtime_checkable
class ObjectPredictor(Protocol):
    """A classifier of scenes that can tell which objects come next."""

    def predict_next_objects(
        self, X: RecordingsLike, *, n_objects: int | None = None
    ) -> list[list[Any]]:
        """Return, for each partial scene, the objects that are expected to be used, in order."""


class Checks(NamedTuple):
    """A classifier's answers at its checks. Each array starts with (n_checks, n_items)."""

    n_frames: Array
    probabilities: Array
    #: What is compared with the threshold for committing.
    confidence: Array


@runtime_checkable
class Calibrated(PrefixPredictor, Forecaster, Protocol):
    """A classifier whose early answers were tried on held-out recordings."""

    classes_: Array
    #: The forecasts of progress that each true progress gave.
    progress_curve_: Array

    @property
    def head_lengths_(self) -> Array:
        """The frames of an action after which its confidence is checked."""

    @property
    def commit_curve_(self) -> dict[str, Array]:
        """What each threshold achieved at those checks."""

    def predict_checks(self, X: RecordingsLike) -> Checks:
        """Return the answers at each check, and then for all frames so far."""

    def elapsed_frames(self, X: RecordingsLike) -> Array:
        """Return the frames of each item that count as its action."""
