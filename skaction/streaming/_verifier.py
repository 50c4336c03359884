"""Scores of a span for each class, by kernel ridge regression on its costs to the prototypes.

The targets are 1 for a prototype's own class and 0 for the others, with no intercept. So a span
that is far from every prototype, or equally near several classes, scores low for all of them.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from skaction._core import Array, kernel, stop_flag
from skaction._engine import (
    EVERYTHING,
    NO_SPANS,
    FrameCost,
    Queries,
    Results,
    make_rule,
    pack,
    sweep,
)

_RULES = {False: make_rule("dtw", 0.0), True: make_rule("oe_dtw", 0.0)}
_FUSION = FrameCost().fusion
_ALPHA, _WIDTH = 0.005, 1.5
_MAX_CLOSENESS = 1.3
_BATCH = 256
# The thresholds are these quantiles of the scores of left-out classes.
_QUANTILES = 0.7, 0.3
_THRESHOLD_RANGE = 0.33, 0.6
_N_FOLDS = 6


class Head(NamedTuple):
    """A regression from ``exp(-cost / width)`` to a score for each class."""

    width: float
    weights: Array
    #: The usual cost between two recordings of each class, and each landmark's class.
    usual: Array
    codes: Array

    def best(self, costs: Array) -> tuple[Array, Array, Array]:
        """Return each row's best class, its score, and the least cost to that class.

        The score is lowered where that cost is above the usual one, and raised a little below it.
        """
        return _best(np.exp(costs / -self.width), costs, self.weights, self.usual, self.codes)


@kernel
def _best(
    similarity: Array, costs: Array, weights: Array, usual: Array, landmark_codes: Array
) -> tuple[Array, Array, Array]:
    n = len(costs)
    codes, best, least = np.empty(n, np.intp), np.empty(n), np.full(n, np.inf)
    for i in range(n):
        scores = np.zeros(weights.shape[1])
        for j in range(len(weights)):
            for code in range(len(scores)):
                scores[code] += similarity[i, j] * weights[j, code]
        code = codes[i] = int(scores.argmax())
        for j in range(len(weights)):
            if landmark_codes[j] == code:
                least[i] = min(least[i], costs[i, j])
        closeness = min(usual[code] / least[i], _MAX_CLOSENESS) if least[i] else _MAX_CLOSENESS
        best[i] = min(max(scores[code], 0.0) * np.sqrt(closeness), 1.0)
    return codes, best, least


class Landmarks:
    """Sketches to compare spans with, packed in float32; if ``partial``, with an open end."""

    def __init__(self, sketches: Array, *, partial: bool) -> None:
        self._rule = _RULES[partial]
        self._packs, self._count = pack(list(sketches), dtype=np.float32), len(sketches)
        self._every_pack, self._stop = np.arange(len(self._packs.members)), stop_flag()

    def match(self, sketches: Array) -> Results:
        """Align sketches with the landmarks."""
        n, length, width = sketches.shape
        queries = Queries(
            sketches.reshape(-1, width), np.arange(0, n * length, length), np.full((n, 1), length)
        )
        shape = n, 1, self._count
        spans = np.zeros((2, *shape), np.intp) if self._rule.open_end else (NO_SPANS, NO_SPANS)
        results = Results(np.empty(shape), *spans)
        rule, packs = self._rule, self._packs
        sweep(queries, packs, self._every_pack, rule, _FUSION, EVERYTHING, results, self._stop)
        return results

    def costs(self, sketches: Array) -> Array:
        """Return the cost of each sketch to each landmark, in batches that Ctrl-C can end."""
        batches = [sketches[i : i + _BATCH] for i in range(0, len(sketches), _BATCH)]
        return np.concatenate([self.match(batch).cost[:, 0] for batch in batches])


def fit_head(costs: Array, codes: Array, landmark_codes: Array, spreads: Array) -> Head:
    """Learn from each example's costs to the landmarks; background has the class -1.

    ``spreads`` says how far each class moves. It gives the scale where costs cannot: with one
    class, one recording of a class, or exact copies.
    """
    width = _WIDTH * max(float(np.median(costs)), float(spreads.mean()))
    similarity = np.exp(costs / -width)
    gram = similarity.T @ similarity
    gram[np.diag_indices_from(gram)] += _ALPHA * len(costs) / len(gram)
    targets = codes[:, None] == np.arange(len(spreads))
    usual = np.full(len(spreads), spreads.mean())
    for code, spread in enumerate(spreads):
        own = costs[codes == code][:, landmark_codes == code]
        if own.shape[1] > 1:
            usual[code] = max(np.median(own[own > 0]) if own.any() else 0.0, spread / 2)
    weights = solve(gram, similarity.T @ targets, assume_a="pos")
    return Head(width, np.ascontiguousarray(weights), usual, landmark_codes)


def learn_thresholds(costs: Array, codes: Array, landmark_codes: Array, spreads: Array) -> Array:
    """Return the least score of a segment, and that of one which repeats the segment before.

    Each fold of the classes in turn plays the unknown, before a head that never saw it.
    """
    n_folds = min(len(spreads), _N_FOLDS)
    if n_folds == 1:
        return np.full(2, _THRESHOLD_RANGE[1])
    scores = []
    for fold in range(n_folds):
        unknown, gone = ((each % n_folds == fold) & (each >= 0) for each in (codes, landmark_codes))
        known = costs[:, ~gone]
        head = fit_head(known[~unknown], codes[~unknown], landmark_codes[~gone], spreads)
        scores.append(head.best(np.ascontiguousarray(known[unknown]))[1])
    return np.clip(np.quantile(np.concatenate(scores), _QUANTILES), *_THRESHOLD_RANGE)
