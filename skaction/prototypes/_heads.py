"""Ridge heads on rows of a kernel, and the calibration of their scores."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import logsumexp

from skaction._core import Array

N_FOLDS = 5
#: Recordings are near copies within this share of the gap that takes in a third of their class.
_COPY = 0.7
_TINY = 1e-6
_START_SHARPNESS, _MAX_SHARPNESS = 5.0, 100.0


def fit_head(
    rows: Array, targets: Array, landmarks: Array, folds: Array, alpha: float
) -> tuple[Array, Array, Array]:
    """Return a head's coefficients and intercepts, and each row's scores with its fold held out.

    Column j of ``rows`` is the similarity to recording ``landmarks[j]``. A held-out recording is no
    landmark either.
    """
    centre = rows.mean(axis=0, dtype=np.float64)
    design = np.column_stack([rows - centre, np.ones(len(rows)), targets])
    parts = {fold: design[folds == fold].T @ design[folds == fold] for fold in np.unique(folds)}
    total = sum(parts.values(), np.zeros(()))
    coef, intercept = _solve(total, np.arange(len(landmarks)), len(landmarks), alpha)
    held_out = np.zeros(targets.shape)
    for fold, part in parts.items():
        kept = np.flatnonzero(folds[landmarks] != fold)
        if len(kept):
            weights, offsets = _solve(total - part, kept, len(landmarks), alpha)
            held_out[folds == fold] = (rows[folds == fold] - centre)[:, kept] @ weights + offsets
    return coef, intercept - centre @ coef, held_out


def _solve(products: Array, kept: Array, n_columns: int, alpha: float) -> tuple[Array, Array]:
    """Solve from the sums of products of the columns, a column of ones, and the targets."""
    count, sums = products[n_columns, n_columns], products[n_columns]
    labels = np.arange(n_columns + 1, len(products))
    gram = products[np.ix_(kept, kept)] - np.outer(sums[kept], sums[kept] / count)
    cross = products[np.ix_(kept, labels)] - np.outer(sums[kept], sums[labels] / count)
    if len(kept) > 1:
        # Weights that sum to 0 ignore how near a query is to everything, which says only how
        # usual its performer is.
        cross -= cross.mean(axis=0)
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
    gram[np.diag_indices(len(kept))] += alpha * gram.trace() / count + 1e-10
    coef = cho_solve(cho_factor(gram, overwrite_a=True, check_finite=False), cross)
    return coef, (sums[labels] - sums[kept] @ coef) / count


def folds_of_lookalikes(rows: Array, codes: Array, landmarks: Array) -> Array:
    """Return folds that keep a class's near copies together, as folds by subject would.

    ``rows`` is (n_recordings, n_heads, n_landmarks). A recording's nearest match is usually another
    take by the same person, from its very first frame. Held out alone, it would be far easier than
    a new person's.
    """
    folds = np.zeros(len(codes), np.intp)
    for code in range(codes.max() + 1):
        columns = np.flatnonzero(codes[landmarks] == code)
        members = np.flatnonzero(codes == code)
        gaps = np.maximum(1.0 - rows[np.ix_(members, np.arange(rows.shape[1]), columns)], 0)
        gaps = (gaps / (np.median(gaps, axis=(0, 2), keepdims=True) + _TINY)).mean(axis=1)
        own = np.searchsorted(members, landmarks[columns])
        clusters = _cluster(gaps[own].astype(np.float64))
        folds[members] = clusters[gaps.argmin(axis=1)] + code
        folds[members[own]] = clusters + code
    return folds % N_FOLDS


def _cluster(gaps: Array) -> Array:
    if len(gaps) < 3:
        return np.arange(len(gaps))
    gaps = gaps + gaps.T
    # The scale is local, or a whole style, such as seated, would pass for copies of one take.
    reach = np.sqrt(np.sort(gaps, axis=1)[:, len(gaps) // 3 + 1] + _TINY)
    relative = (gaps / np.outer(reach, reach))[np.triu_indices(len(gaps), 1)]
    return fcluster(linkage(relative, "average"), _COPY, "distance")


def fit_sharpness(scores: Array, codes: Array, cuts: Array) -> Array:
    """Return each head's factor on its scores: the power law of length with the least log loss.

    ``scores`` is (n_recordings, n_heads, n_classes), after ``cuts`` steps.
    """
    if not len(codes):
        return np.full(scores.shape[1], _START_SHARPNESS)
    # Each head counts for the share of the recording that it newly sees.
    weights = np.diff(cuts, axis=1, prepend=0) / cuts[:, -1:] / len(codes)
    # One imagined error keeps the factor finite where no held-out answer is wrong (Platt, 1999).
    doubt = 1 / (len(codes) + 2)
    wanted = (1 - doubt) * scores[np.arange(len(codes)), :, codes] + doubt * scores.mean(axis=2)
    lengths = cuts.mean(axis=0)
    basis = np.column_stack([np.ones(len(lengths)), np.log(lengths / lengths[-1])])

    def loss(law: Array) -> tuple[float, Array]:
        factors = np.exp(basis @ law)
        logits = factors[:, None] * scores
        totals = logsumexp(logits, axis=2)
        expected = (np.exp(logits - totals[..., None]) * scores).sum(axis=2)
        slopes = factors * (weights * (expected - wanted)).sum(axis=0)
        return (weights * (totals - factors * wanted)).sum(), slopes @ basis

    bounds = [(0, np.log(_MAX_SHARPNESS)), (0, 1)]
    return np.exp(basis @ minimize(loss, [np.log(_START_SHARPNESS), 0], jac=True, bounds=bounds).x)
