"""Ridge regression from similarities to landmarks, with each fold also held out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skaction._core import Array, part
from skaction._learn._projection import Linear

#: Ridge regression undersells a class of few recordings. Up to this many, its scores are raised.
_PLENTY = 16


@part("LandmarkRidge")
@dataclass(frozen=True)
class LandmarkRidge:
    """Turns similarities to landmarks into a score for each class: about 1 for the right one."""

    #: (n_landmarks, n_classes) and (n_classes,).
    coef: Array
    intercept: Array

    @classmethod
    def fit(
        cls,
        rows: Array,
        codes: Array,
        weights: Array,
        *,
        counts: Array,
        folds: Array,
        landmark_folds: Array,
        alpha: float,
    ) -> tuple[Self, Array]:
        """Return the fitted part, and each row's scores with its fold held out.

        ``counts`` is each class's number of different examples, copies aside.
        """
        plenty = np.clip(counts, 1, _PLENTY)
        targets = (codes[:, None] == np.arange(len(counts))) * np.sqrt(plenty.max() / plenty)
        coef, intercept, held_out = fit_ridge(rows, targets, weights, folds, landmark_folds, alpha)
        return cls(coef, intercept), held_out

    def __call__(self, rows: Array) -> Array:
        """Score C-contiguous rows, with the same bits in any batch."""
        return self._multiply(rows) + self.intercept

    @cached_property
    def _multiply(self) -> Linear:
        return Linear(self.coef, dtype=np.float64)


def fit_ridge(
    rows: Array, targets: Array, weights: Array, folds: Array, landmark_folds: Array, alpha: float
) -> tuple[Array, Array, Array]:
    """Return coefficients, intercepts, and each row's scores with its fold held out.

    A column of ``rows`` is the similarity to a landmark, which is held out with its fold too.
    """
    n_columns, centre = rows.shape[1], rows.mean(axis=0, dtype=np.float64)
    order = np.argsort(landmark_folds, kind="stable")  # so that a fold's columns are a run
    design = np.column_stack([(rows - centre)[:, order], np.ones(len(rows)), targets])
    parts = {}
    for fold in np.unique(folds):
        weighted = design[folds == fold] * np.sqrt(weights[folds == fold, None])
        parts[fold] = weighted.T @ weighted
    total = sum(parts.values(), np.zeros(()))
    held_out = np.zeros(targets.shape)
    for fold, part in parts.items():
        start, stop = np.searchsorted(landmark_folds[order], [fold, fold + 1])
        if stop - start < n_columns:
            rest = np.subtract(total, part, out=part)
            ends = slice(start), slice(stop, None)
            coef, intercept = _solve(
                np.block([[rest[i, j] for j in ends] for i in ends]), targets.shape[1], alpha
            )
            own = design[folds == fold]
            held_out[folds == fold] = (
                own[:, :start] @ coef[:start] + own[:, stop:n_columns] @ coef[start:] + intercept
            )
    coef, intercept = _solve(total, targets.shape[1], alpha)
    coef = coef[np.argsort(order)]
    return coef, intercept - centre @ coef, held_out


def _solve(products: Array, n_targets: int, alpha: float) -> tuple[Array, Array]:
    """Solve from the sums of products of the columns, a column of ones, and the targets."""
    n = len(products) - n_targets - 1
    count, sums, totals = products[n, n], products[n, :n], products[n, n + 1 :]
    gram, cross = products[:n, :n], products[:n, n + 1 :] - np.outer(sums, totals / count)
    # Weights that sum to 0 ignore how near a query is to everything, which says only how usual its
    # performer is. So the products are centred across the landmarks, as well as over the rows.
    across = n > 1
    means, spread = across * gram.mean(axis=0), sums - across * sums.mean()
    means -= means.mean() / 2
    cross -= across * cross.mean(axis=0)
    ones = np.ones(n)
    gram = gram - np.array([means, ones, spread]).T @ np.array([ones, means, spread / count])
    gram[np.diag_indices(n)] += alpha * abs(gram.trace()) / count + 1e-10
    coef = cho_solve(cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False), cross)
    return coef, (totals - sums @ coef) / count
