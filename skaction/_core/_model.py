"""One view of a fitted model, be it an estimator, a pipeline, a search or a soft vote."""

from collections.abc import Iterable
from itertools import takewhile
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from skaction._core._prefixes import count_frames, cut
from skaction._core._protocols import Assessment, Calibrated, Forecast, Forecaster, PrefixPredictor
from skaction._core._typing import Array, RecordingsLike
from skaction._core._validation import split_recordings

_ONE_PASS = ("predict", "predict_proba")
_ANSWERS = (*_ONE_PASS, "decision_function")


class FittedModel:
    """A model as its named ``transformers`` and the ``final`` estimator that they feed.

    With ``until``, the view ends at the last step of that class, if there is one.
    """

    def __init__(self, model: BaseEstimator, *, until: type | None = None) -> None:
        self.model = model
        steps = flatten_steps(model) or [("", model)]
        ends = [k for k, (_, step) in enumerate(steps) if until and isinstance(step, until)]
        *self.transformers, (_, self.final) = steps[: ends[-1] + 1] if ends else steps
        if ends or not until:
            check_is_fitted(self.final)
        is_soft_vote = getattr(self.final, "voting", None) == "soft"
        if is_soft_vote and not _overrides(self.final, _ANSWERS, "transform"):
            self.final = _SoftVote(self.final)

    def look_inside(self, wrapper: type) -> Self:
        """If ``final`` is such a wrapper, carry the view on through its fitted ``estimator_``."""
        if isinstance(self.final, wrapper):
            inner = FittedModel(self.final.estimator_)  # type: ignore[attr-defined]
            self.transformers, self.final = self.transformers + inner.transformers, inner.final
        return self

    def final_as(self, kind: Any, problem: str) -> Any:
        """Return ``final`` if it is of a class or protocol; else say that it has ``problem``."""
        if not isinstance(self.final, kind):
            raise TypeError(f"{type(self.final).__name__} {problem}")
        return self.final

    def transform(self, X: RecordingsLike) -> Any:
        """Return what ``final`` is given for ``X``."""
        for _, transformer in self.transformers:
            X = transformer.transform(X)
        return X

    def prefixes(self, items: list[Any], lengths: Array, method: str) -> Array:
        """Return, at [k, i], ``method``'s answer to the first ``lengths[k, i]`` of ``items[i]``.

        It takes one pass where that gives what cutting first would.
        """
        one_pass = (
            method in _ONE_PASS
            and isinstance(self.final, PrefixPredictor)
            and not _overrides(self.final, _ANSWERS, "predict_prefixes")
            and all(is_causal(step) for _, step in self.transformers)
        )
        if one_pass:
            longest = self.transform(cut(items, lengths.max(axis=0)))
            return self.final.predict_prefixes(longest, lengths, method=method)
        return np.array([getattr(self.model, method)(cut(items, row)) for row in lengths])

    def assess(self, items: list[Any], lengths: Array) -> Assessment:
        """Return the assessments of the same prefixes, if ``final`` is an ``Assessor``."""
        if all(is_causal(step) for _, step in self.transformers):
            return self.final.assess(self.transform(cut(items, lengths.max(axis=0))), lengths)
        given = (self.transform(cut(items, row)) for row in lengths)
        each = [self.final.assess(X, count_frames(X)[None]) for X in given]
        probabilities, distance, movement = zip(*each)
        moved = None if movement[0] is None else np.concatenate(movement)
        return Assessment(np.concatenate(probabilities), np.concatenate(distance), moved)

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Return the forecast for each partial recording or scene."""
        final = self.final_as(
            Forecaster,
            "cannot tell when an action will end. End the model in a prototype or graph "
            "classifier, or wrap it in CalibratedEarlyClassifier.",
        )
        return final.forecast(self.transform(X))

    def calibrated(self) -> Calibrated:
        """Return ``final`` if the model can say how far to trust its early answers."""
        final = self.final_as(
            Calibrated,
            "has no calibrated confidence. Use PrototypeKernelClassifier, or wrap the model in "
            "CalibratedEarlyClassifier.",
        )
        for name, step in self.transformers:
            if not is_causal(step):
                raise ValueError(
                    f"The step {name!r} reads later frames, so calibration saw the future. Use "
                    "causal transformers, or put the pipeline inside CalibratedEarlyClassifier."
                )
        return final

    @property
    def forecasts(self) -> bool:
        """Whether :meth:`forecast` has an answer."""
        if isinstance(self.final, _SoftVote):
            return any(member.forecasts for member in self.final.members)
        return isinstance(self.final, Forecaster)


class _SoftVote:
    """A fitted soft ``VotingClassifier``, with the early answers that its members have."""

    def __init__(self, vote: Any) -> None:
        self.classes_, self.predict_proba = vote.classes_, vote.predict_proba
        self.members = [FittedModel(member) for member in vote.estimators_]
        weights = np.ones(len(vote.estimators)) if vote.weights is None else vote.weights
        self._weights = [w for w, (_, member) in zip(weights, vote.estimators) if member != "drop"]

    def predict_prefixes(
        self, X: RecordingsLike, lengths: Array, *, method: str = "predict"
    ) -> Array:
        items = split_recordings(X)
        each = [member.prefixes(items, lengths, "predict_proba") for member in self.members]
        mean = np.average(each, axis=0, weights=self._weights)
        return self.classes_[mean.argmax(axis=2)] if method == "predict" else mean

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Take the time left from the members that name the vote's class, or else from all."""
        able = [(m, w) for m, w in zip(self.members, self._weights) if m.forecasts and w > 0]
        if not able:
            raise TypeError(
                "No member of the VotingClassifier can tell when an action will end. Add a "
                "prototype or graph classifier, or wrap it in CalibratedEarlyClassifier."
            )
        guesses = [member.forecast(X) for member, _ in able]
        probabilities = self.predict_proba(X)
        codes = probabilities.argmax(axis=1)
        agree = np.array([guess.label == codes for guess in guesses])  # members are given codes
        weights = np.array([[w] for _, w in able]) * (agree | ~agree.any(axis=0))
        remaining = np.average([g.remaining_frames for g in guesses], axis=0, weights=weights)
        return make_forecast(
            self.classes_, probabilities, count_frames(split_recordings(X)), remaining
        )


def make_forecast(
    classes: Array, probabilities: Array, observed: Array, remaining: Array
) -> Forecast:
    """Return the forecast for items of ``observed`` frames that have ``remaining`` frames left."""
    labels = classes[probabilities.argmax(axis=1)]
    return Forecast(labels, probabilities.max(axis=1), observed / (observed + remaining), remaining)


def is_causal(transformer: BaseEstimator) -> bool:
    """Tell whether a transformer of recordings or scenes commutes with cutting to a prefix."""
    return all(
        getattr(step, "causal", False) is True and not _overrides(step, ["transform"], "causal")
        for _, step in flatten_steps(transformer)
    )


def takes_nan(model: BaseEstimator) -> bool:
    """Tell whether an estimator, or a pipeline's first step, is tagged as taking NaN."""
    return all(get_tags(step).input_tags.allow_nan for _, step in flatten_steps(model)[:1])


def flatten_steps(model: BaseEstimator, name: str | None = None) -> list[tuple[str, BaseEstimator]]:
    """List the named steps of a model, looking inside pipelines and fitted searches."""
    if model is None or isinstance(model, str):  # "passthrough"
        return []
    # One whose class answers in a way of its own cannot be taken apart.
    if hasattr(model, "best_estimator_") and not _overrides(model, _ANSWERS, "score_samples"):
        return flatten_steps(model.best_estimator_, name)
    if isinstance(model, Pipeline) and not _overrides(model, _ANSWERS, "score_samples"):
        return [inner for key, step in model.steps for inner in flatten_steps(step, key)]
    return [(name or type(model).__name__, model)]


def _overrides(instance: Any, methods: Iterable[str], shortcut: str) -> bool:
    """Tell whether a subclass has replaced one of ``methods`` since ``shortcut`` was written."""
    newer = takewhile(lambda cls: shortcut not in vars(cls), type(instance).__mro__)
    return hasattr(type(instance), shortcut) and any(m in vars(c) for c in newer for m in methods)
