"""Holding recordings out as if they were new people's, and calibrating scores on them."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist

from skaction._core import Array, is_scene
from skaction._learn._sampling import picks_by_class, spread_picks

N_FOLDS = 5
#: A recording is compared with this nearest share of its class. Compared with all, a whole style,
#: such as seated, would pass for one person.
_NEAR_SHARE = 0.66
_TINY = 1e-6
_START_SHARPNESS, _MAX_SHARPNESS, _MOST_HINT = 5.0, 100.0, 4.0
_MOST_RECORDINGS, _MOST_LANDMARKS, _MOST_COLUMNS = 1024, 512, 128


def folds_of_groups(groups: Array) -> Array:
    """Return folds that keep each group together."""
    return np.unique(groups, return_inverse=True)[1] % N_FOLDS


def folds_of_lookalikes(rows: Array, codes: Array, landmarks: Array) -> Array:
    """Return folds that stand in for subjects, from (n_recordings, n_heads, n_landmarks) rows."""
    rows = rows[:, :: 1 + rows.shape[1] // 6, :: 1 + rows.shape[2] // _MOST_COLUMNS].astype(float)
    return _folds_by_manner(rows - rows.mean(axis=2, keepdims=True), codes, landmarks)


def folds_of_sketches(items: Array, codes: Array) -> Array:
    """Return such folds for recordings or scenes, from a few statistics of their raw frames."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of all-NaN columns
        sketches = np.array([_sketch(item) for item in items]).reshape(len(items), -1, 1)
        sketches = np.nan_to_num(sketches - np.nanmean(sketches, axis=0))
    return _folds_by_manner(sketches, codes, picks_by_class(codes, _MOST_LANDMARKS))


def _sketch(item: Any) -> list[Array]:
    frames = np.nanmean([e.track for e in item.entities], axis=0) if is_scene(item) else item
    frames = frames.reshape(len(frames), -1)[:, :: 1 + frames[0].size // _MOST_COLUMNS]
    statistics = np.nanmean, np.nanstd, np.nanmin, np.nanmax
    return [frames[0], frames[-1], *(each(frames, axis=0) for each in statistics)]


def _folds_by_manner(features: Array, codes: Array, landmarks: Array) -> Array:
    """Cluster recordings by how they differ from the rest of their class: mostly by who made them.

    A recording's nearest match is usually another take by the same person, from its very first
    frame. Held out alone, it would be far easier than a new person's. ``features`` is
    (n_recordings, n_parts, n_columns), and is overwritten; each part counts alike.
    """
    if len(landmarks) < 2:
        return np.zeros(len(codes), np.intp)
    floor = _TINY * np.abs(features).max(axis=(0, 2), keepdims=True) + 1e-300
    for code in np.unique(codes):
        features[codes == code] -= features[codes == code].mean(axis=0)
    features /= features.std(axis=(0, 2), keepdims=True) + floor
    manners = features.reshape(len(codes), -1)
    for code in np.unique(codes):
        own, others = manners[codes == code], manners[landmarks[codes[landmarks] == code]]
        ranks = cdist(own, others).round(6).argsort(axis=1, kind="stable").argsort(axis=1)
        near = ranks < _NEAR_SHARE * len(others)
        manners[codes == code] = own - near @ others / near.sum(axis=1, keepdims=True)
    manners /= np.linalg.norm(manners, axis=1, keepdims=True) + _TINY
    clusters = fcluster(linkage(pdist(manners[landmarks]), "ward"), N_FOLDS, "maxclust") - 1
    return clusters[(manners @ manners[landmarks].T).argmax(axis=1)].astype(np.intp)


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
