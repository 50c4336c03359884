"""Holding recordings out as if they were new people's, and calibrating scores on them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from skaction._core import Array, is_scene, stretch
from skaction._learn._sampling import picks_by_class, spread_picks

N_FOLDS = 5
#: Recordings are near copies within this share of the gap that takes in a third of their class.
_COPY = 0.7
_TINY = 1e-6
_START_SHARPNESS, _MAX_SHARPNESS, _MOST_HINT = 5.0, 100.0, 4.0
_MOST_RECORDINGS, _MOST_LANDMARKS, _SKETCH_FRAMES = 1024, 512, 6


def folds_of_groups(groups: Array) -> Array:
    """Return folds that keep each group together."""
    return np.unique(groups, return_inverse=True)[1] % N_FOLDS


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


def folds_of_sketches(items: Array, codes: Array) -> Array:
    """Return such folds for recordings or scenes, by a few of their raw frames."""
    sketches = np.ma.masked_invalid([stretch(_outline(item), _SKETCH_FRAMES) for item in items])
    sketches = (sketches - sketches.mean(axis=0)).filled(0)
    sketches /= sketches.std() or 1
    landmarks = picks_by_class(codes, _MOST_LANDMARKS)
    gaps = [cdist(frames, frames[landmarks]) for frames in sketches.swapaxes(0, 1)]
    return folds_of_lookalikes(1 - np.stack(gaps, axis=1), codes, landmarks)


def _outline(item: Any) -> Array:
    """Return a recording's flat frames, or the mean position of what a scene shows."""
    if is_scene(item):
        return np.ma.masked_invalid([e.track for e in item.entities]).mean(axis=0).filled(np.nan)
    return item.reshape(len(item), -1)


def _cluster(gaps: Array) -> Array:
    if len(gaps) < 3:
        return np.arange(len(gaps))
    gaps = gaps + gaps.T
    # The scale is local, or a whole style, such as seated, would pass for copies of one take.
    reach = np.sqrt(np.sort(gaps, axis=1)[:, len(gaps) // 3 + 1] + _TINY)
    relative = (gaps / np.outer(reach, reach))[np.triu_indices(len(gaps), 1)]
    return fcluster(linkage(relative, "average"), _COPY, "distance")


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
