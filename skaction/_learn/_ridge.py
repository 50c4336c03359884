"""Ridge regression from similarities to landmarks, with each fold also held out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import dsymv, dsyr, dsyr2, dsyrk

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
        more: Array | None = None,
    ) -> tuple[Self, Array]:
        """Return the fitted part, and each row's scores with its fold held out.

        ``counts`` is each class's number of different examples, copies aside. ``more`` is a
        further column of targets, which shares the work, and comes last.
        """
        plenty = np.clip(counts, 1, _PLENTY)
        targets = (codes[:, None] == np.arange(len(counts))) * np.sqrt(plenty.max() / plenty)
        targets = targets if more is None else np.c_[targets, more]
        coef, intercept, held_out = fit_ridge(rows, targets, weights, folds, landmark_folds, alpha)
        return cls(coef, intercept), held_out

    def take(self, columns: slice) -> Self:
        """Return the part that gives only some of the columns."""
        return type(self)(self.coef[:, columns].copy(), self.intercept[columns].copy())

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
    design = np.empty((len(rows), n_columns + 1 + targets.shape[1]))
    np.subtract(rows, centre, out=design[:, :n_columns])
    design[:, n_columns], design[:, n_columns + 1 :] = 1.0, targets
    weighted = design * np.sqrt(weights)[:, None]
    products, held_out = weighted.T @ weighted, np.zeros(targets.shape)
    for fold in np.unique(folds):
        own, others = folds == fold, np.flatnonzero(landmark_folds != fold)
        if len(others) and not own.all():
            kept = np.append(others, np.arange(n_columns, len(products)))
            removed = weighted[own].take(kept, axis=1)
            rest = products.take(kept, axis=0).take(kept, axis=1)
            rest = dsyrk(-1.0, removed.T, 1.0, rest.T, lower=True, overwrite_c=True)
            coef, intercept = _solve(rest, len(others), alpha)
            held_out[own] = design[own].take(others, axis=1) @ coef + intercept
    coef, intercept = _solve(products.T, n_columns, alpha)
    return coef, intercept - centre @ coef, held_out


def _solve(products: Array, n: int, alpha: float) -> tuple[Array, Array]:
    """Solve from the sums of products of ``n`` columns, a column of ones, and the targets.

    Only the lower half of ``products`` is read. It is in Fortran order, as BLAS takes it.
    """
    count, sums, totals = products[n, n], products[n, :n], products[n + 1 :, n]
    gram = dsyr(-1 / count, sums, a=products[:n, :n], lower=True)
    cross = products[n + 1 :, :n].T - np.outer(sums, totals / count)
    # Weights that sum to 0 ignore how near a query is to everything, which says only how usual its
    # performer is. So the products are centred across the landmarks, as well as over the rows.
    if n > 1:
        means = dsymv(1 / n, gram, np.ones(n), lower=True)
        gram = dsyr2(
            -1.0, means - means.mean() / 2, np.ones(n), a=gram, lower=True, overwrite_a=True
        )
        cross -= cross.mean(axis=0)
    gram[np.diag_indices(n)] += alpha * abs(gram.trace()) / count + 1e-10
    factor = cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)
    coef = cho_solve(factor, cross, check_finite=False)
    return coef, (totals - sums @ coef) / count
