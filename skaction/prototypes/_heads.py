"""The kernel classifier's heads: a ridge regression from similarities for each length."""

from typing import NamedTuple

import numpy as np

from skaction._core import Array, part, run_tasks
from skaction._learn import N_FOLDS, ByClass, LandmarkRidge
from skaction.prototypes._chunks import Chunks

#: A tempo is unusual beyond this share of held-out recordings on either side, and this logarithm.
_ODD_SHARE, _LEAST_ODD = 0.03, 0.08


@part("TempoGauge")
class TempoGauge(NamedTuple):
    """Tells from a prefix's similarities whether it is unusually fast or slow."""

    #: Gives a number that grows as a prefix is slower, and is usually within the two bounds.
    ridge: LandmarkRidge
    least: float
    most: float

    @classmethod
    def around(cls, ridge: LandmarkRidge, held_out: Array) -> "TempoGauge":
        """Take the bounds from held-out recordings at their own tempo."""
        least, most = np.quantile(held_out, [_ODD_SHARE, 1 - _ODD_SHARE]).tolist()
        return cls(ridge, min(least, -_LEAST_ODD), max(most, _LEAST_ODD))

    def __call__(self, rows: Array) -> Array:
        """Return -1 for each row that is fast, 1 for one that is slow, and else 0."""
        slowness = self.ridge(rows)[:, 0]
        return 1.0 * (slowness > self.most) - (slowness < self.least)


class Examples(NamedTuple):
    """What is known of the rows of a kernel. The first ``n_given`` are no copies."""

    codes: Array
    weights: Array
    folds: Array
    #: The logarithm of the factor by which each row's recording was slowed down.
    slowness: Array
    n_given: int
    #: The row of each column.
    landmarks: Array


class Heads(NamedTuple):
    """The fitted heads, and their answers for the recordings that could be held out."""

    ridges: list[LandmarkRidge]
    gauges: list[TempoGauge]
    tested: Array
    #: Each (n_tested, n_heads, n_classes).
    scores: Array
    closeness: Array


def closeness(rows: Array, landmarks: ByClass) -> Array:
    """Return the logarithm of the greatest similarity to each class."""
    return np.log(landmarks.greatest(rows) + 1e-3)


def fit_heads(rows: Array, examples: Examples, alpha: float, chunks: Chunks) -> Heads:
    """Fit a head on each ``rows[:, head]``, and hold out each fold in turn."""
    codes, weights, folds, slowness, n, landmarks = examples
    counts, by_class = np.bincount(codes[:n]), ByClass(codes[landmarks])
    of_other_folds = folds[:n, None] != folds[landmarks]

    def fit(head: int) -> tuple[LandmarkRidge, TempoGauge, Array, Array]:
        ridge, held_out = LandmarkRidge.fit(
            rows[:, head],
            codes,
            weights,
            counts=counts,
            folds=folds,
            landmark_folds=folds[landmarks],
            alpha=alpha,
            more=slowness,
        )
        gauge = TempoGauge.around(ridge.take(slice(-1, None)), held_out[:n, -1])
        near = closeness(rows[:n, head] * of_other_folds, by_class)
        return ridge.take(slice(-1)), gauge, held_out[:n, :-1], near

    fitted = run_tasks(
        fit,
        range(rows.shape[1]),
        n_jobs=chunks.n_jobs,
        verbose=chunks.verbose,
        description="Fitting heads",
    )
    ridges, gauges, *answers = zip(*fitted)
    # A recording whose whole class is in its fold says nothing about confidence.
    in_fold = np.zeros((len(counts), N_FOLDS))
    np.add.at(in_fold, (codes[landmarks], folds[landmarks]), 1)
    tested = np.flatnonzero((in_fold < in_fold.sum(axis=1, keepdims=True))[codes[:n], folds[:n]])
    scores, near = (np.stack(each, axis=1)[tested] for each in answers)
    return Heads(list(ridges), list(gauges), tested, scores, near)
