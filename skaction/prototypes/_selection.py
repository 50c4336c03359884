"""Reducing a class to a few prototypes."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array

#: Medoids are sought among at most this many recordings of a class, evenly spaced.
MAX_CANDIDATES = 300
_AVERAGING_ROUNDS = 10


def choose_medoids(costs: Array, count: int) -> Array:
    """Return the columns that leave the rows the least summed cost: greedy picks, then swaps."""
    finite = costs[np.isfinite(costs)]
    costs = np.minimum(costs, finite.max() + len(costs) * np.ptp(finite))  # inf would hide the rest

    def best_beside(others: list[int]) -> int:
        nearest = costs[:, others].min(axis=1, initial=np.inf, keepdims=True)
        totals = np.minimum(costs, nearest).sum(axis=0)
        totals[others] = np.inf
        # The first of the near-least, so that rounding, and so units, break no tie.
        return int(np.argmax(totals <= totals.min() + 1e-9 * abs(totals.min())))

    medoids: list[int] = []
    for _ in range(min(count, len(costs))):
        medoids.append(best_beside(medoids))
    for position in 2 * list(range(len(medoids))):
        medoids[position] = best_beside(medoids[:position] + medoids[position + 1 :])
    return np.sort(medoids)


def barycenters(recordings: Sequence[Array], costs: Array, medoids: Array) -> list[Array]:
    """Return the DTW barycentre (Petitjean and others, 2011) of the recordings near each medoid."""
    from tslearn.barycenters import dtw_barycenter_averaging

    nearest = medoids[costs[:, medoids].argmin(axis=1)]
    nearest[medoids] = medoids
    # tslearn stops at an absolute tolerance, so give it data without units.
    centre = recordings[0].mean(axis=0)
    scale = max(np.abs(frames - centre).max() for frames in recordings) or 1.0
    scaled = [(frames - centre) / scale for frames in recordings]
    averages = [
        dtw_barycenter_averaging(
            [scaled[i] for i in np.flatnonzero(nearest == medoid)],
            init_barycenter=scaled[medoid],
            max_iter=_AVERAGING_ROUNDS,
        )
        for medoid in medoids
    ]
    return [average * scale + centre for average in averages]
