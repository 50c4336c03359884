"""The answers that the calibrated classifiers share."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

import numpy as np

from skaction._core import Array, Checks, RecordingsLike, check_choice, check_lengths
from skaction._learn import Answers, Calibration, frames_until

_Query = TypeVar("_Query")


class EarlyAnswers(ABC, Generic[_Query]):
    """Mixin that turns a classifier's ``_answer`` into calibrated answers for any prefixes."""

    _saved: ClassVar[tuple[str, ...]] = ("calibration_", "progress_curve_")
    classes_: Array
    calibration_: Calibration
    progress_curve_: Array

    @abstractmethod
    def _prepare(self, X: RecordingsLike) -> list[_Query]:
        """Check the input, and do what all prefixes of an item share."""

    @abstractmethod
    def _elapsed(self, queries: list[_Query]) -> list[Array]:
        """Return, after each frame of each query, how many of its frames count."""

    @abstractmethod
    def _answer(self, queries: list[_Query], lengths: Array) -> Answers:
        """Answer for the first (n_prefixes, n_queries) ``lengths`` frames."""

    @property
    def head_lengths_(self) -> Array:
        """The frames of an action after which ``decide`` checks the confidence."""
        return self.calibration_.checks

    @property
    def commit_curve_(self) -> dict[str, Array]:
        """What committing at each threshold achieved on held-out training recordings."""
        return self.calibration_.commits

    def predict(self, X: RecordingsLike) -> Array:
        """Name the action in each recording.

        Parameters
        ----------
        X : recordings
            Partial or whole; or scenes, for a classifier of scenes.

        Returns
        -------
        ndarray of shape (len(X),)
            The labels.
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: RecordingsLike) -> Array:
        """Give calibrated probabilities, whose argmax is ``predict``.

        They even out where a recording is unlike any in training, or stays still for longer.

        Parameters
        ----------
        X : recordings
            Partial or whole; or scenes, for a classifier of scenes.

        Returns
        -------
        ndarray of shape (len(X), n_classes)
            In the order of ``classes_``.
        """
        answers = self._answer_whole(self._prepare(X))
        return self.calibration_.probabilities(answers)[0]

    def predict_logits(self, X: RecordingsLike) -> Array:
        """Give the calibrated scores that ``predict_proba`` starts from, before any doubt.

        Parameters
        ----------
        X : recordings
            Partial or whole; or scenes, for a classifier of scenes.

        Returns
        -------
        ndarray of shape (len(X), n_classes)
            The difference of two is the log odds of their classes, if the recording is familiar.
        """
        return self.calibration_.logits(self._answer_whole(self._prepare(X)))[0]

    def score_samples(self, X: RecordingsLike) -> Array:
        """Say how familiar each recording is, from 0 to 1.

        Parameters
        ----------
        X : recordings
            Partial or whole; or scenes, for a classifier of scenes.

        Returns
        -------
        ndarray of shape (len(X),)
            The share of held-out training prefixes of its length that fitted their class worse.
            It is near 0, too, where a recording stays still for longer than training ones do.
        """
        answers = self._answer_whole(self._prepare(X))
        return self.calibration_.familiarities(answers)[0]

    def predict_prefixes(
        self, X: RecordingsLike, lengths: Array, *, method: str = "predict"
    ) -> Array:
        """Answer for several prefixes of each recording, in one pass where that is possible.

        Parameters
        ----------
        X : recordings
            Or scenes, for a classifier of scenes.
        lengths : array-like of shape (n_prefixes, len(X))
            The frames in each prefix.
        method : {"predict", "predict_proba"}, default="predict"
            The answer to give.

        Returns
        -------
        ndarray
            At [k, i], what ``method`` gives for the first ``lengths[k, i]`` frames of ``X[i]``.
        """
        check_choice(method, "method", ("predict", "predict_proba"))
        queries = self._prepare(X)
        answers = self._answer(queries, check_lengths(lengths, self._elapsed(queries)))
        probabilities = self.calibration_.probabilities(answers)
        return self.classes_[probabilities.argmax(axis=2)] if method == "predict" else probabilities

    def predict_checks(self, X: RecordingsLike) -> Checks:
        """Answer whenever :func:`~skaction.prototypes.decide` checks, and after the last frame.

        Parameters
        ----------
        X : recordings
            What has been seen so far; or scenes, for a classifier of scenes.

        Returns
        -------
        Checks
            Arrays ``n_frames``, ``probabilities`` and ``confidence``, with a row for each of
            ``head_lengths_`` and one more. The confidence is 0 where a check is not yet due. It
            is below the greatest probability where even the best class scores unusually low.
        """
        queries = self._prepare(X)
        elapsed, checks = self._elapsed(queries), np.append(self.head_lengths_, np.inf)
        due = np.array([frames_until(own, checks) for own in elapsed]).T
        observed = np.array([len(own) for own in elapsed])
        found = self.calibration_.at_checks(self._answer(queries, np.minimum(due, observed)))
        return found._replace(confidence=found.confidence * (due <= observed))

    def elapsed_frames(self, X: RecordingsLike) -> Array:
        """Count the frames of each recording's action, which leaves out a long still start.

        Parameters
        ----------
        X : recordings
            What has been seen so far; or scenes, for a classifier of scenes.

        Returns
        -------
        ndarray of shape (len(X),)
            At most each recording's length.
        """
        return np.array([own[-1] for own in self._elapsed(self._prepare(X))])

    def _answer_whole(self, queries: list[_Query]) -> Answers:
        return self._answer(queries, np.array([[len(own) for own in self._elapsed(queries)]]))
