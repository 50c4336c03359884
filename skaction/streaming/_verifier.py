"""Scores of a span for each class, by kernel ridge regression on its costs to the prototypes.

The targets are 1 for a prototype's own class and 0 for the others, with no intercept. So a span that
is far from every prototype, or equally near several classes, scores low for all of them.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from skaction._parallel import stop_flag
from skaction._typing import Array
from skaction.alignment._frame_cost import FrameCost
from skaction.alignment._metrics import make_rule
from skaction.alignment._packs import pack
from skaction.alignment._screen import EVERYTHING
from skaction.alignment._sweep import NO_SPANS, Queries, Results, sweep

_RULES = {False: make_rule("dtw", 0.0), True: make_rule("oe_dtw", 0.0)}
_FUSION = FrameCost().fusion
_ALPHA = 0.05
_BATCH = 256
#: The share of unknown actions that the learnt threshold is meant to let through.
_FALSE_ALARMS = 0.15
_THRESHOLD_RANGE = 0.3, 0.6


class Head(NamedTuple):
    """A regression from ``exp(-cost / width)`` to a score for each class."""

    width: float
    weights: Array

    def scores(self, costs: Array) -> Array:
        return np.exp(costs / -self.width) @ self.weights


class Landmarks:
    """Sketches that spans are compared with, packed in float32."""

    def __init__(self, sketches: Array) -> None:
        self._packs, self._count = pack(list(sketches), dtype=np.float32), len(sketches)
        self._every_pack, self._stop = np.arange(len(self._packs.members)), stop_flag()

    def match(self, sketches: Array, partial: bool) -> Results:
        """Align sketches with the landmarks: whole, or if ``partial`` with an open end."""
        n, length, width = sketches.shape
        queries = Queries(
            sketches.reshape(-1, width), np.arange(0, n * length, length), np.full((n, 1), length)
        )
        shape = n, 1, self._count
        spans = np.zeros((2, *shape), np.intp) if partial else (NO_SPANS, NO_SPANS)
        results = Results(np.empty(shape), *spans)
        rule, packs = _RULES[partial], self._packs
        sweep(queries, packs, self._every_pack, rule, _FUSION, EVERYTHING, results, self._stop)
        return results

    def costs(self, sketches: Array, partial: bool) -> Array:
        """Return the cost of each sketch to each landmark, in batches that Ctrl-C can end."""
        batches = [sketches[i : i + _BATCH] for i in range(0, len(sketches), _BATCH)]
        return np.concatenate([self.match(batch, partial).cost[:, 0] for batch in batches])


def fit_head(costs: Array, codes: Array, n_classes: int, least_width: float) -> Head:
    """Learn from each example's costs and class; background has the class -1."""
    width = max(float(np.median(costs)), least_width)
    similarity = np.exp(costs / -width)
    gram = similarity.T @ similarity
    gram[np.diag_indices_from(gram)] += _ALPHA * len(costs) / len(gram)
    targets = codes[:, None] == np.arange(n_classes)
    return Head(width, solve(gram, similarity.T @ targets, assume_a="pos"))


def learn_threshold(costs: Array, codes: Array, landmark_codes: Array, least_width: float) -> float:
    """Return a score that few actions of an unknown class reach.

    Each fold of the classes in turn plays the unknown, before a head that never saw it.
    """
    n_classes = codes.max() + 1
    if n_classes == 1:
        return _THRESHOLD_RANGE[1]
    n_folds, scores = min(n_classes, 5), []
    for fold in range(n_folds):
        unknown, gone = ((each % n_folds == fold) & (each >= 0) for each in (codes, landmark_codes))
        head = fit_head(costs[~unknown][:, ~gone], codes[~unknown], n_classes, least_width)
        scores.append(head.scores(costs[unknown][:, ~gone]).max(axis=1))
    return float(np.clip(np.quantile(np.concatenate(scores), 1 - _FALSE_ALARMS), *_THRESHOLD_RANGE))
