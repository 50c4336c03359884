"""The kernel classifier's heads: a ridge regression from similarities for each length."""

from typing import NamedTuple

import numpy as np

from skaction._core import Array, run_tasks
from skaction._learn import N_FOLDS, ByClass, LandmarkRidge
from skaction.prototypes._chunks import Chunks


class Examples(NamedTuple):
    """What is known of the rows of a kernel. The first ``n_given`` are no copies."""

    codes: Array
    weights: Array
    folds: Array
    n_given: int
    #: The row of each column.
    landmarks: Array


class Heads(NamedTuple):
    """The fitted heads, and their answers for the recordings that could be held out."""

    ridges: list[LandmarkRidge]
    tested: Array
    #: Each (n_tested, n_heads, n_classes).
    scores: Array
    closeness: Array


def closeness(rows: Array, landmarks: ByClass) -> Array:
    """Return the logarithm of the greatest similarity to each class."""
    return np.log(landmarks.greatest(rows) + 1e-3)


def fit_heads(rows: Array, examples: Examples, alpha: float, chunks: Chunks) -> Heads:
    """Fit a head on each ``rows[:, head]``, and hold out each fold in turn."""
    codes, weights, folds, n, landmarks = examples
    counts, by_class = np.bincount(codes[:n]), ByClass(codes[landmarks])
    of_other_folds = folds[:n, None] != folds[landmarks]

    def fit(head: int) -> tuple[LandmarkRidge, Array, Array]:
        ridge, held_out = LandmarkRidge.fit(
            rows[:, head],
            codes,
            weights,
            counts=counts,
            folds=folds,
            landmark_folds=folds[landmarks],
            alpha=alpha,
        )
        return ridge, held_out[:n], closeness(rows[:n, head] * of_other_folds, by_class)

    fitted = run_tasks(
        fit,
        range(rows.shape[1]),
        n_jobs=chunks.n_jobs,
        verbose=chunks.verbose,
        description="Fitting heads",
    )
    ridges, *answers = zip(*fitted)
    # A recording whose whole class is in its fold says nothing about confidence.
    in_fold = np.zeros((len(counts), N_FOLDS))
    np.add.at(in_fold, (codes[landmarks], folds[landmarks]), 1)
    tested = np.flatnonzero((in_fold < in_fold.sum(axis=1, keepdims=True))[codes[:n], folds[:n]])
    scores, near = (np.stack(each, axis=1)[tested] for each in answers)
    return Heads(list(ridges), tested, scores, near)
