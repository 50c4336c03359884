"""Holding recordings out as if they were new people's, and calibrating scores on them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from skaction._core import Array
from skaction._learn._folds import N_FOLDS, Folds, summarise_frames
from skaction._learn._sampling import spread_picks

_START_SHARPNESS, _MAX_SHARPNESS, _MOST_HINT = 5.0, 100.0, 4.0
_MOST_RECORDINGS = 1024


def folds_of_groups(groups: Array) -> Array:
    """Return folds that keep each group together."""
    return np.unique(groups, return_inverse=True)[1] % N_FOLDS


def folds_of_lookalikes(rows: Array, codes: Array, landmarks: Array) -> Array:
    """Return folds that stand in for subjects, from (n_recordings, n_heads, n_landmarks) rows."""
    rows = rows[:, :: 1 + rows.shape[1] // 6]
    return Folds.choose(codes, None, lambda: rows - rows.mean(axis=2, keepdims=True)).index


def folds_of_sketches(items: Array, codes: Array) -> Array:
    """Return such folds for recordings or scenes, from a few statistics of their raw frames."""
    return Folds.choose(codes, None, lambda: summarise_frames(items)).index


class Sharpness(NamedTuple):
    """What turns scores into logits: ``factors[head] * (scores + hint * hints)``."""

    factors: Array
    hint: float
    #: The held-out log loss that is left.
    loss: float


def fit_sharpness(
    scores: Array, codes: Array, cuts: Array, hints: Array | None = None
) -> Sharpness:
    """Return the power law of length, and the weight of some ``hints``, with the least log loss.

    ``scores`` and ``hints`` are (n_recordings, n_heads, n_classes), after ``cuts`` steps.
    """
    if not len(codes):
        return Sharpness(
            np.full(scores.shape[1], _START_SHARPNESS), float(hints is not None), np.inf
        )
    # One imagined error keeps the factor finite where no held-out answer is wrong (Platt, 1999).
    doubt, some = 1 / (len(codes) + 2), spread_picks(len(codes), _MOST_RECORDINGS)
    both = np.array([scores[some], 0 * scores[some] if hints is None else hints[some]])
    codes, cuts = codes[some], cuts[some]
    right = np.take_along_axis(both, codes[None, :, None, None], axis=3)[..., 0]
    wanted = (1 - doubt) * right + doubt * both.mean(axis=3)
    # Each head counts for the share of the recording that it newly sees.
    weights = np.diff(cuts, axis=1, prepend=0) / cuts[:, -1:] / len(codes)
    lengths = cuts.mean(axis=0)
    basis = np.column_stack([np.ones(len(lengths)), np.log(lengths / lengths[-1])])

    def loss(law: Array) -> tuple[float, Array]:
        factors, mix = np.exp(basis @ law[:2]), np.array([1, law[2]])
        logits = factors[:, None] * (both[0] + law[2] * both[1])
        top = logits.max(axis=2)
        odds = np.exp(logits - top[..., None])
        totals = odds.sum(axis=2)
        expected = np.einsum("ihc,kihc->kih", odds, both) / totals
        slopes = factors * (weights * (expected - wanted)).sum(axis=1)
        value = weights * (top + np.log(totals) - factors * np.tensordot(mix, wanted, 1))
        return value.sum(), np.append(mix @ slopes @ basis, slopes[1].sum())

    most = np.log(_MAX_SHARPNESS)
    bounds = [(-most, most), (-1, 1), (0, _MOST_HINT * (hints is not None))]
    best = minimize(loss, [1, 0, 0], jac=True, bounds=bounds, options={"ftol": 1e-7})
    return Sharpness(np.exp(basis @ best.x[:2]), float(best.x[2]), float(best.fun))
