"""The kernel classifier's heads: from similarities to calibrated scores, one for each length."""

from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array, run_tasks
from skaction._learn import N_FOLDS, ByClass, fit_ridge, fit_sharpness

#: Ridge regression undersells a class of few recordings. Up to this many, its scores are raised.
_PLENTY = 16
#: A tempo is unusual beyond this share of held-out recordings on either side, and this logarithm.
_ODD_TEMPO, _LEAST_ODD = 0.05, 0.08


class Training(NamedTuple):
    """What is known of the rows of a kernel. Any beyond those that have ``cuts`` are copies."""

    codes: Array
    weights: Array
    folds: Array
    #: The row of each column.
    landmarks: Array
    #: The logarithm of the factor by which each row's recording was slowed down.
    slowing: Array
    #: Whether the nearest landmark of each class has a say too. Bodies do better without.
    vote: bool = True


class Heads(NamedTuple):
    """The logits are ``rows @ coef + intercept + votes * nearest(rows)``, by head."""

    coef: Array
    intercept: Array
    votes: Array
    #: ``rows @ tempo_coef`` grows as a query is slower, and is usually within ``usual_tempo``.
    tempo_coef: Array
    usual_tempo: Array
    #: The recordings that could be held out, their logits then, and the log loss of those.
    tested: Array
    held_out: Array
    loss: float


def nearest(rows: Array, landmarks: ByClass) -> Array:
    """Return the logarithm of the greatest similarity to each class."""
    return np.log(landmarks.greatest(rows) + 1e-3)


def fit_heads(rows: Array, training: Training, cuts: Array, alpha: float, **run: Any) -> Heads:
    """Fit and calibrate a head on each ``rows[:, head]``, taken after ``cuts[:, head]`` steps."""
    codes, weights, folds, landmarks, slowing, voting = training
    n, n_classes = len(cuts), codes.max() + 1
    counts = np.bincount(codes[:n], minlength=n_classes)
    plenty = np.clip(counts, 1, _PLENTY)
    targets = (codes[:, None] == np.arange(n_classes)) * np.sqrt(plenty.max() / plenty)
    targets, by_class = np.column_stack([targets, slowing]), ByClass(codes[landmarks])

    def fit(head: int) -> tuple[Array, ...]:
        others = rows[:n, head] * (folds[:n, None] != folds[landmarks])
        fitted = fit_ridge(rows[:, head], targets, weights, folds, folds[landmarks], alpha)
        return *fitted, nearest(others, by_class)

    fitted = run_tasks(fit, range(cuts.shape[1]), description="Fitting heads", **run)
    coef, intercept, scores, hints = map(np.array, zip(*fitted))
    # A recording whose whole class is in its fold says nothing about confidence.
    in_fold = np.zeros((n_classes, N_FOLDS))
    np.add.at(in_fold, (codes[landmarks], folds[landmarks]), 1)
    tested = np.flatnonzero((in_fold < in_fold.sum(axis=1, keepdims=True))[codes[:n], folds[:n]])
    scores, hints = (each[:, tested].swapaxes(0, 1) for each in (scores, hints))
    usual = np.full((len(coef), 2), [-np.inf, np.inf])
    if len(tested):
        usual = np.quantile(scores[..., -1], [_ODD_TEMPO, 1 - _ODD_TEMPO], axis=0).T
        usual = np.column_stack(
            [np.minimum(usual[:, 0], -_LEAST_ODD), np.maximum(usual[:, 1], _LEAST_ODD)]
        )
    tempo, scores = (coef[..., -1], usual - intercept[:, -1:]), scores[..., :-1]
    factors, vote, loss = fit_sharpness(
        scores, codes[tested], cuts[tested], hints if voting else None
    )
    logits = factors[:, None] * (scores + vote * hints)
    coef, intercept = factors[:, None, None] * coef[..., :-1], factors[:, None] * intercept[:, :-1]
    return Heads(coef, intercept, vote * factors, *tempo, tested, logits, loss)
