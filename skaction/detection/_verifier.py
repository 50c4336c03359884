"""A second opinion on a span, by ridge regression on its costs to some labelled spans.

A class's score is low where the span is near several classes, near the background, or further from
that class than held-out spans were.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, part, stop_flag
from skaction._engine import Bank, Results, make_rule
from skaction._learn import N_FOLDS, ByClass, LandmarkRidge

_ALPHA, _MOST_CLOSENESS = 0.003, 1.2
#: A class's usual cost is at least this share of its movement, and this much.
_LEAST_SHARE, _LEAST_USUAL = 0.5, 0.15


class Sketches(NamedTuple):
    """Spans, each averaged down to a few steps. The background's code is the last."""

    steps: Array
    codes: Array
    folds: Array


class Opinion(NamedTuple):
    """What a verifier makes of a span."""

    #: For each class, its score and the least cost to it.
    scores: Array
    least: Array
    is_background: bool
    #: For each landmark.
    matches: Results


class HeldOutScores(NamedTuple):
    """Some spans' scores for each class, by verifiers that had not seen them."""

    #: Without the span's fold; and without its class, as if that were an unknown action.
    known: Array
    unknown: Array


@part("Verifier")
@dataclass(frozen=True)
class Verifier:
    """Scores the sketch of a span, from 0 to about 1 for each class."""

    #: The sketches that it is aligned with, and their classes and lengths in steps.
    landmarks: Array
    codes: Array
    lengths: Array
    #: Whether the span may match only the start of a landmark, as an action under way does.
    open_end: bool
    #: Similarity is ``exp(-cost / width)``.
    width: float
    ridge: LandmarkRidge
    #: For each class, the usual least cost of a held-out span.
    usual: Array

    @classmethod
    def learn(
        cls,
        examples: Sketches,
        landmarks: Sketches,
        queries: Sequence[Sketches],
        *,
        lengths: Array,
        movements: Array,
        counts: Array,
        open_end: bool,
    ) -> tuple[Self, HeldOutScores]:
        """Learn from ``examples``, and score the ``queries``, which teach nothing.

        ``movements`` is each class's usual spread, and ``counts`` its number of labelled spans.
        """
        spans, n_classes = Sketches(*map(np.concatenate, zip(examples, *queries))), len(counts)
        asked = np.arange(len(spans.codes)) >= len(examples.codes)
        known = (spans.codes < n_classes) & ~asked
        costs = all_costs(pack(landmarks.steps, open_end=open_end), spans.steps)
        width = max(float(np.median(costs[known][:, landmarks.codes < n_classes])), 0.5)
        rows, sizes = np.exp(costs / -width), np.bincount(examples.codes, minlength=n_classes + 1)
        balance = np.sqrt(sizes[:n_classes].mean() / np.maximum(sizes[spans.codes], 1))
        weights, counts = np.where(known, balance, ~asked), np.append(counts, counts.max())

        def hold_out(folds: Array, landmark_folds: Array) -> tuple[LandmarkRidge, Array, Array]:
            ridge, regressed = LandmarkRidge.fit(
                rows,
                spans.codes,
                weights,
                counts=counts,
                folds=folds,
                landmark_folds=landmark_folds,
                alpha=_ALPHA,
            )
            others = np.where(folds[:, None] == landmark_folds, np.inf, costs)
            return ridge, regressed, ByClass(landmarks.codes).least(others)[:, :n_classes]

        ridge, regressed, least = hold_out(spans.folds, landmarks.folds)
        own = least[np.arange(len(least)), spans.codes * known]
        usual = np.maximum(_LEAST_SHARE * movements, _LEAST_USUAL)
        for code in np.unique(spans.codes[tested := known & np.isfinite(own)]):
            usual[code] = max(usual[code], np.median(own[tested & (spans.codes == code)]))
        scores = _scores(regressed[asked], least[asked], usual)
        unknown = np.zeros_like(scores)
        if n_classes > 1 and asked.any():  # each fold of the classes in turn
            by_class = (
                np.where(c < n_classes, c % N_FOLDS, -1) for c in (spans.codes, landmarks.codes)
            )
            _, regressed, least = hold_out(*by_class)
            unknown = _scores(regressed[asked], least[asked], usual)
        verifier = cls(landmarks.steps, landmarks.codes, lengths, open_end, width, ridge, usual)
        return verifier, HeldOutScores(scores, unknown)

    def __call__(self, sketch: Array) -> Opinion:
        matches = _match(self._bank, sketch[None])
        regressed = self.ridge(np.exp(matches.cost[0] / -self.width))
        least = self._by_class.least(matches.cost[0])[:, : len(self.usual)]
        scores = _scores(regressed, least, self.usual)[0]
        return Opinion(scores, least[0], bool(regressed.argmax() == len(scores)), matches)

    @cached_property
    def _bank(self) -> Bank:
        return pack(self.landmarks, open_end=self.open_end)

    @cached_property
    def _by_class(self) -> ByClass:
        return ByClass(self.codes)


def pack(sketches: Array, *, open_end: bool) -> Bank:
    """Prepare landmarks for alignment."""
    return Bank(list(sketches), make_rule("oe_dtw" if open_end else "dtw", 0), dtype=np.float32)


def all_costs(landmarks: Bank, sketches: Array) -> Array:
    """Return the cost of each sketch to each landmark, in batches that Ctrl-C can end."""
    batches = np.split(sketches, range(256, len(sketches), 256))
    return np.concatenate([_match(landmarks, batch).cost[:, 0] for batch in batches])


def _match(landmarks: Bank, sketches: Array) -> Results:
    n, length, width = sketches.shape
    queries = sketches.reshape(-1, width), np.arange(n) * length, np.full((n, 1), length)
    return landmarks.sweep(*queries, stop_flag(), spans=landmarks.rule.open_end)


def _scores(regressed: Array, least: Array, usual: Array) -> Array:
    closeness = np.minimum(usual / (least + 1e-9), _MOST_CLOSENESS)
    # With no other class to be mistaken for, only distance can tell an unknown action.
    return np.clip(regressed[:, : len(usual)], 0, 1) * closeness ** (0.5 if len(usual) > 1 else 1.5)
