"""A second opinion on a span, by ridge regression on its costs to some labelled spans.

A class's score is low where the span is near several classes, near the background, or further from
that class than held-out spans were.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from skaction._core import Array, State, stop_flag
from skaction._engine import Bank, Results, make_rule
from skaction._learn import N_FOLDS, ByClass, Linear, fit_ridge

_ALPHA, _MOST_CLOSENESS = 0.003, 1.2
#: A class's usual cost is at least this share of its movement, and this much.
_LEAST_SHARE, _LEAST_USUAL = 0.5, 0.15
#: The bounds on the slope of confidence, where it is a half.
_SLOPES = (8.0, 12.0)
#: A class of n examples scores about ``1 - _SCARCITY / n`` of what one of many does.
_SCARCITY = 0.4


class Caution(NamedTuple):
    """How confidence is calibrated."""

    #: The bounds on the score at which it is a half.
    middles: tuple[float, float]
    #: How much left-out classes count, beside the known ones.
    unknown_weight: float


class Sketches(NamedTuple):
    """Spans, each averaged down to a few steps. The background's code is the last."""

    steps: Array
    codes: Array
    folds: Array


def match(landmarks: Bank, sketches: Array) -> Results:
    """Align sketches with all landmarks."""
    n, length, width = sketches.shape
    queries = sketches.reshape(-1, width), np.arange(n) * length, np.full((n, 1), length)
    return landmarks.sweep(*queries, stop_flag(), spans=landmarks.rule.open_end)


def pack(sketches: Array, *, partial: bool) -> Bank:
    """Prepare landmarks for whole spans, or for ``partial`` ones."""
    return Bank(list(sketches), make_rule("oe_dtw" if partial else "dtw", 0), dtype=np.float32)


def all_costs(landmarks: Bank, sketches: Array) -> Array:
    """Return the cost of each sketch to each landmark, in batches that Ctrl-C can end."""
    batches = np.split(sketches, range(256, len(sketches), 256))
    return np.concatenate([match(landmarks, batch).cost[:, 0] for batch in batches])


def learn_verifier(
    spans: Sketches,
    landmarks: Sketches,
    movements: Array,
    sizes: Array,
    caution: Caution,
    *,
    partial: bool,
) -> tuple[State, Array, Array]:
    """Return what :class:`Verifier` takes, and each span's held-out class and confidence.

    ``movements`` is each class's usual spread, and ``sizes`` its count of examples. The confidence
    is NaN where a whole class is in one fold.
    """
    n_classes, known = len(movements), spans.codes < len(movements)
    costs = all_costs(pack(landmarks.steps, partial=partial), spans.steps)
    width = max(float(np.median(costs[known][:, landmarks.codes < n_classes])), 0.5)
    rows, targets = np.exp(costs / -width), spans.codes[:, None] == np.arange(n_classes + 1)
    targets = targets / np.append(1 - _SCARCITY / sizes, 1)
    counts = np.bincount(spans.codes)
    weights = np.where(known, np.sqrt(counts[:n_classes].mean() / counts[spans.codes]), 1.0)

    def hold_out(folds: Array, landmark_folds: Array) -> tuple[Array, ...]:
        fitted = fit_ridge(rows, targets, weights, folds, landmark_folds, _ALPHA)
        others = np.where(folds[:, None] == landmark_folds, np.inf, costs)
        return *fitted, ByClass(landmarks.codes).least(others)[:, :n_classes]

    coef, intercept, scores, least = hold_out(spans.folds, landmarks.folds)
    own = least[np.arange(len(least)), spans.codes * known]
    tested = np.isfinite(own) | ~known
    usual = np.maximum(_LEAST_SHARE * movements, _LEAST_USUAL)
    for code in np.unique(spans.codes[known & tested]):
        usual[code] = max(usual[code], np.median(own[tested & (spans.codes == code)]))
    scores = _scores(scores, least, usual)
    codes, best = scores.argmax(axis=1), scores.max(axis=1)
    trials = np.array([best, codes == spans.codes, np.ones(len(best))])[:, tested]
    if n_classes > 1:  # each fold of the classes in turn plays the unknown
        by_class = (
            np.where(c < n_classes, c % N_FOLDS, -1) for c in (spans.codes, landmarks.codes)
        )
        *_, scores, least = hold_out(*by_class)
        unknown = _scores(scores, least, usual).max(axis=1)[known]
        trials = np.hstack(
            [trials, [unknown, 0 * unknown, np.full(len(unknown), caution.unknown_weight)]]
        )
    middle, slope = _calibrate(caution.middles, *trials)
    learnt = {
        "partial": partial,
        "n_steps": spans.steps.shape[1],
        "landmarks": landmarks.steps,
        "codes": landmarks.codes,
        "width": width,
        "coef": coef,
        "intercept": intercept,
        "usual": usual,
        "middle": middle,
        "slope": slope,
    }
    return learnt, codes, np.where(tested, expit(slope * (best - middle)), np.nan)


def _calibrate(
    middles: tuple[float, float], scores: Array, right: Array, weights: Array
) -> tuple[float, float]:
    """Return the logistic curve, within its bounds, that best tells which answers are right."""
    if not right.any():
        return middles[1], _SLOPES[0]

    def loss(curve: Array) -> float:
        return weights @ np.logaddexp(0, (1 - 2.0 * right) * curve[1] * (scores - curve[0]))

    return tuple(minimize(loss, [middles[1], _SLOPES[0]], bounds=[middles, _SLOPES]).x.tolist())


def _scores(regressed: Array, least: Array, usual: Array) -> Array:
    closeness = np.minimum(usual / (least + 1e-9), _MOST_CLOSENESS)
    # With no other class to be mistaken for, only distance can tell an unknown action.
    return np.clip(regressed[:, : len(usual)], 0, 1) * closeness ** (0.5 if len(usual) > 1 else 1.5)


class Opinion(NamedTuple):
    """What a verifier makes of a span."""

    #: For each class, its score and the least cost to it.
    scores: Array
    least: Array
    is_background: bool
    #: For each landmark.
    matches: Results


class Verifier:
    """Scores sketches. It never changes, so streams can share it."""

    def __init__(self, learnt: State) -> None:
        self.learnt = learnt
        self._landmarks = pack(learnt["landmarks"], partial=learnt["partial"])
        self._regress = Linear(learnt["coef"], dtype=np.float64)
        self._by_class = ByClass(learnt["codes"])

    def __call__(self, sketch: Array) -> Opinion:
        learnt, matches = self.learnt, match(self._landmarks, sketch[None])
        regressed = self._regress(np.exp(matches.cost[0] / -learnt["width"])) + learnt["intercept"]
        least = self._by_class.least(matches.cost[0])[:, : len(learnt["usual"])]
        scores = _scores(regressed, least, learnt["usual"])[0]
        return Opinion(scores, least[0], regressed.argmax() == len(scores), matches)

    def confidence(self, score: float) -> float:
        """Return the chance that a span of some score is an action of that class."""
        return float(expit(self.learnt["slope"] * (score - self.learnt["middle"])))
