"""Naming a span, and the chance that the name is right."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from skaction._core import Array, part
from skaction.detection._verifier import HeldOutScores

#: The weights that the verifier may have in naming a span, beside the phases' 1.
_VOTES = (2.5, 1.0, 0.0)
#: The curve without held-out spans, how far from it a fitted one usually lies, and its bounds.
_PRIOR, _PRIOR_SPREAD = np.array([0.3, 10.0, -3.5]), np.array([1.0, 6.0, 4.0])
_BOUNDS = ((0.2, 3.0), (0.0, 14.0), (None, None))
#: The phases' share of a span that is plainly of their class.
_PLAIN = 0.8
_MOST_SHARE = 0.99


class Trials(NamedTuple):
    """Held-out spans that the decoder proposed."""

    #: (n_spans, n_classes): each class's mean probability over the span, and the verifier's scores.
    shares: Array
    scores: HeldOutScores
    #: The true classes; the background's code is the last.
    codes: Array


@part("Confidence")
@dataclass(frozen=True)
class Confidence:
    """A logistic curve of the phases' log odds for a class, and of the verifier's score for it."""

    by_phases: float
    #: How strictly the verifier vetoes; 0 where it cannot tell right spans from wrong ones.
    by_verifier: float
    intercept: float
    #: The verifier's weight in naming a span.
    vote: float

    @classmethod
    def learn(
        cls, trials: Trials, weight: float, unknown: float, trust: float, weakest: float
    ) -> Self:
        """Fit to trials of some ``weight`` each.

        Each right span is tried again as an unknown action that fooled the phases, at ``unknown``
        times that weight. However that turns out, a plain span needs no higher a score than the
        ``weakest`` share of right ones had, times the ``trust`` that strangers will do as well.
        """
        shares, (scores, as_unknown), codes = trials
        vote = _choose_vote(shares, scores, codes)
        named = np.arange(len(codes)), _name(shares, scores, vote)
        right, odds = named[1] == codes, _log_odds(shares[named])
        rows = np.c_[
            np.append(odds, odds[right]),
            np.append(scores[named], as_unknown[right].max(axis=1)),
            np.ones(len(codes) + right.sum()),
        ]
        signs = np.append(np.where(right, -1.0, 1.0), np.ones(right.sum()))
        weights = weight * np.append(np.ones(len(codes)), np.full(right.sum(), unknown))

        def loss(curve: Array) -> tuple[float, Array]:
            errors, departure = signs * (rows @ curve), (curve - _PRIOR) / _PRIOR_SPREAD
            slopes = (weights * signs * expit(errors)) @ rows + departure / _PRIOR_SPREAD
            return weights @ np.logaddexp(0, errors) + departure @ departure / 2, slopes

        by_phases, by_verifier, intercept = minimize(
            loss, _PRIOR, jac=True, bounds=_BOUNDS
        ).x.tolist()
        needed = np.quantile(scores[named][right], weakest) if right.any() else 1.0
        least = -by_phases * logit(_PLAIN) - by_verifier * trust * needed
        return cls(by_phases, by_verifier, max(intercept, float(least)), vote)

    def judge(self, shares: Array, scores: Array) -> tuple[Array, Array]:
        """Return each span's class and the confidence in it, from (n_spans, n_classes) arrays."""
        named = np.arange(len(shares)), _name(shares, scores, self.vote)
        return named[1], self(shares[named], scores[named])

    def __call__(self, shares: Array, scores: Array) -> Array:
        """Return the confidence in classes that have such shares and scores."""
        return expit(
            self.by_phases * _log_odds(shares) + self.by_verifier * scores + self.intercept
        )


def _choose_vote(shares: Array, scores: Array, codes: Array) -> float:
    """Return the first vote that names no fewer spans right than another does, beyond chance."""
    right = np.array([_name(shares, scores, vote) == codes for vote in _VOTES])
    best = right[right.sum(axis=1).argmax()]
    within_chance = best.sum() - right.sum(axis=1) <= np.sqrt((right != best).sum(axis=1))
    return _VOTES[within_chance.argmax()]


def _name(shares: Array, scores: Array, vote: float) -> Array:
    return (shares + vote * scores).argmax(axis=1)


def _log_odds(shares: Array) -> Array:
    return logit(np.minimum(np.maximum(shares, 1 - _MOST_SHARE), _MOST_SHARE))
