"""Holding recordings out as if they were new people's."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from skaction._core import Array, is_scene
from skaction._learn._sampling import picks_by_class

N_FOLDS = 5
#: A recording is compared with this nearest share of its class. Compared with all, a whole style,
#: such as seated, would pass for one person.
_NEAR_SHARE = 0.66
_MOST_CLUSTERED, _MOST_COLUMNS, _TINY = 512, 128, 1e-6


@dataclass(frozen=True)
class Folds:
    """The fold in which each recording is held out."""

    index: Array
    #: Who made each recording, as a number: its subject, or else its fold.
    people: Array

    @classmethod
    def choose(cls, codes: Array, groups: ArrayLike | None, describe: Callable[[], Array]) -> Self:
        """Keep each subject in one fold. Without two subjects, keep lookalikes together.

        Only then is ``describe`` called. It gives (n_recordings, n_parts, n_columns) numbers, of
        which each part counts alike: similarities to landmarks, or :func:`summarise_frames`.
        """
        if groups is not None and (people := np.unique(groups, return_inverse=True)[1]).any():
            return cls(people % N_FOLDS, people)
        features = describe()
        thinned = features[:, :, :: 1 + features.shape[2] // _MOST_COLUMNS]
        clusters = _cluster_by_manner(thinned.astype(float), codes)
        return cls(clusters, clusters)

    def splits(self) -> list[tuple[Array, Array]]:
        """Return the training and the held-out indices of each fold."""
        each = (self.index == fold for fold in np.unique(self.index))
        return [(np.flatnonzero(~held_out), np.flatnonzero(held_out)) for held_out in each]


def summarise_frames(items: Sequence[Any] | Array) -> Array:
    """Describe recordings or scenes for :meth:`Folds.choose`, by statistics of their frames."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of all-NaN columns
        summaries = np.array([_summarise(item) for item in items]).reshape(len(items), -1, 1)
        return np.nan_to_num(summaries - np.nanmean(summaries, axis=0))


def _summarise(item: Any) -> list[Array]:
    frames = np.nanmean([e.track for e in item.entities], axis=0) if is_scene(item) else item
    frames = frames.reshape(len(frames), -1)[:, :: 1 + frames[0].size // _MOST_COLUMNS]
    statistics = np.nanmean, np.nanstd, np.nanmin, np.nanmax
    return [frames[0], frames[-1], *(each(frames, axis=0) for each in statistics)]


def _cluster_by_manner(features: Array, codes: Array) -> Array:
    """Cluster recordings by how they differ from the rest of their class: mostly by who made them.

    A recording's nearest match is usually another take by the same person, from its very first
    frame. Held out alone, it would be far easier than a new person's. ``features`` is
    overwritten.
    """
    landmarks = picks_by_class(codes, _MOST_CLUSTERED)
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
    # The tree is cut by height, since SciPy 1.13 makes too few clusters when asked for a number.
    tree = linkage(pdist(manners[landmarks]), "ward")
    height = tree[-N_FOLDS, 2] if len(tree) >= N_FOLDS else 0
    clusters = fcluster(tree, height, "distance") - 1
    return clusters[(manners @ manners[landmarks].T).argmax(axis=1)].astype(np.intp)
