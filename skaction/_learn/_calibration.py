"""From a classifier's scores to a confidence that can be acted on.

Calibration runs last, on held-out answers that are made in the same way as those that users get.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from skaction._core import Array, Checks, part
from skaction._learn._commits import commit_curve
from skaction._learn._familiarity import Familiarity
from skaction._learn._sharpness import Sharpness
from skaction._learn._stillness import Stillness

#: Doubt leaves this much of an answer, so that the order of the classes survives rounding.
_LEAST_TRUST = 1e-3
#: An unknown action can lead the other classes clearly, but seldom scores as high as a known one.
#: So the odds of an answer are at most this many times those that a held-out prefix scored lower.
_ODDS_OF_USUAL_SCORE = 40.0


class Answers(NamedTuple):
    """What a classifier says of some prefixes. The arrays share their first two axes."""

    #: For each class: its score, a second opinion, and how badly the prefix fits it.
    scores: Array
    hints: Array
    distances: Array
    movement: Array
    #: The frames in the prefix, and those that count: a long still start does not.
    n_frames: Array
    elapsed: Array


@part("Calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """Turns scores into probabilities, and doubts them where a prefix is unfamiliar or still."""

    #: The elapsed frames after which held-out recordings were tried, and ``decide`` checks.
    checks: Array
    sharpness: Sharpness
    #: What is added to each class's logit.
    offsets: Array
    familiarity: Familiarity
    #: The same of the negated scores; or empty, if only their differences mean anything.
    score_ranks: Familiarity
    stillness: Stillness
    #: The table that users see as ``commit_curve_``.
    commits: dict[str, Array]

    @classmethod
    def fit(
        cls,
        checks: Array,
        held_out: Answers,
        codes: Array,
        people: Array,
        *,
        stillness: Stillness,
        offsets: Array,
        untested: Sharpness,
        absolute_scores: bool,
    ) -> Self:
        """Learn from (n_recordings, n_checks) answers. Without any, ``untested`` stands.

        With ``absolute_scores``, a recording that is of no class has low scores for all.
        """
        sharpness = untested
        if len(codes):
            sharpness = Sharpness.fit(held_out.scores, held_out.hints, codes, held_out.elapsed)[0]
        ranks = Familiarity.empty()
        self = cls(checks, sharpness, offsets, Familiarity.empty(), ranks, stillness, {})
        named = self.logits(held_out).argmax(axis=-1)
        familiarity = Familiarity.learn(_of_named(held_out.distances, named), named, len(offsets))
        if absolute_scores:
            ranks = Familiarity.learn(-_of_named(held_out.scores, named), named, len(offsets))
        self = replace(self, familiarity=familiarity, score_ranks=ranks)
        lengths, _, confidence = self.at_checks(held_out)
        commits = commit_curve(confidence.T, codes == named.T, lengths.T, people)
        return replace(self, commits=commits)

    def probabilities(self, answers: Answers) -> Array:
        """Return each class's probability. Doubt evens them out, and keeps their order."""
        sure = softmax(self.logits(answers), axis=-1)
        trust = self.familiarity.trust(*self._fit_to_class(answers, sure))
        trust = trust * self.stillness.trust(answers.movement, answers.n_frames)
        trust = np.maximum(trust, _LEAST_TRUST)[..., None]
        return trust * sure + (1 - trust) / sure.shape[-1]

    def familiarities(self, answers: Answers) -> Array:
        """Return the share of held-out prefixes that fitted worse, or less if it is too still."""
        share = self.familiarity.share_worse(*self._fit_to_class(answers, self.logits(answers)))
        return share * self.stillness.trust(answers.movement, answers.n_frames)

    def at_checks(self, answers: Answers) -> Checks:
        """Return what ``decide`` goes by. Until something moves, an answer is only a guess."""
        probabilities = self.probabilities(answers)
        confidence = probabilities.max(axis=-1)
        if self.score_ranks.excess.size:
            by_score = answers._replace(distances=-answers.scores)
            lower = self.score_ranks.share_worse(*self._fit_to_class(by_score, probabilities))
            weighted = _ODDS_OF_USUAL_SCORE * lower
            confidence = np.minimum(confidence, weighted / (weighted + 1 - lower))
        moved = self.stillness.has_moved(answers.movement)
        return Checks(
            answers.n_frames, probabilities, np.where(moved, confidence, 1 / len(self.offsets))
        )

    def logits(self, answers: Answers) -> Array:
        """Return the scores whose softmax is the probabilities of a familiar prefix."""
        factors, hint_factors = (
            np.interp(answers.elapsed, self.checks, each)[..., None]
            for each in (self.sharpness.factors, self.sharpness.hint_factors)
        )
        return factors * answers.scores + hint_factors * answers.hints + self.offsets

    def _fit_to_class(self, answers: Answers, ranking: Array) -> tuple[Array, Array, Array]:
        """Return each prefix's distance from the class that it is given, that class, its check."""
        named = ranking.argmax(axis=-1)
        checks = np.sqrt(self.checks[1:] * self.checks[:-1]).searchsorted(answers.elapsed)
        return _of_named(answers.distances, named), named, checks


def frames_until(elapsed: Array, checks: Array) -> Array:
    """Return when each check is due, given the ``elapsed`` after each frame; later if it is not."""
    return np.maximum.accumulate(elapsed).searchsorted(checks) + 1


def _of_named(values: Array, named: Array) -> Array:
    return np.take_along_axis(values, named[..., None], axis=-1)[..., 0]
