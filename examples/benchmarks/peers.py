"""The same work through other libraries, for speed.py.

Each function takes queries and references as lists of (n_frames, n_features) arrays, does any
conversion or fitting that the library needs, and returns the call to time. No peer has open-ended
soft-DTW, so its closed soft-DTW on the same cells stands in.
"""

from collections.abc import Callable

import aeon.distances
import dtw
import dtwalign
import numpy as np
import tslearn.metrics
from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier
from dtaidistance import dtw_ndim
from dtaidistance.subsequence.subsequencesearch import subsequence_search
from measure import Recordings
from scipy.spatial.distance import cdist
from tslearn.utils import to_time_series_dataset

Peer = Callable[[Recordings, Recordings], Callable[[], object]]


def channels_first(X: Recordings) -> Recordings:
    return [np.ascontiguousarray(frames.T) for frames in X]


def converted(convert: Callable, function: Callable) -> Peer:
    def prepare(X: Recordings, Y: Recordings) -> Callable[[], object]:
        queries, references = convert(X), convert(Y)
        return lambda: function(queries, references)

    return prepare


def each_pair(function: Callable, convert: Callable = list) -> Peer:
    return converted(convert, lambda X, Y: [function(x, y) for x in X for y in Y])


def dtaidistance_matrix(X: Recordings, Y: Recordings) -> object:
    block = ((0, len(X)), (len(X), len(X) + len(Y)))
    return dtw_ndim.distance_matrix_fast(X + Y, block=block, compact=True, parallel=False)


def dtaidistance_search(X: Recordings, Y: Recordings) -> object:
    """Its nearest-neighbour search, which prunes by the best distance so far."""
    options = {"use_c": True}
    return [subsequence_search(x, Y, dict(options), use_lb=False).best_match().idx for x in X]


def aeon_nearest(X: Recordings, Y: Recordings) -> Callable[[], object]:
    model = KNeighborsTimeSeriesClassifier(distance="dtw")
    model.fit(channels_first(Y), np.arange(len(Y)) % 2)
    queries = channels_first(X)
    return lambda: model.predict(queries)


def dtwalign_open(x: np.ndarray, y: np.ndarray) -> object:
    return dtwalign.dtw_from_distance_matrix(cdist(x, y), step_pattern="asymmetric", open_end=True)


def dtw_python_open(x: np.ndarray, y: np.ndarray) -> object:
    return dtw.dtw(x, y, step_pattern="asymmetric", open_end=True)


OPEN_ENDED = {"dtwalign": each_pair(dtwalign_open), "dtw-python": each_pair(dtw_python_open)}
SOFT = {
    "aeon": converted(channels_first, aeon.distances.soft_dtw_pairwise_distance),
    "tslearn": converted(to_time_series_dataset, tslearn.metrics.cdist_soft_dtw),
}
HARD = {
    "aeon": converted(channels_first, aeon.distances.dtw_pairwise_distance),
    "tslearn": converted(to_time_series_dataset, tslearn.metrics.cdist_dtw),
    "dtaidistance": converted(list, dtaidistance_matrix),
    **OPEN_ENDED,
}
HARD_NEAREST = {
    "aeon": aeon_nearest,
    "dtaidistance": HARD["dtaidistance"],
    "dtaidistance (pruned)": converted(list, dtaidistance_search),
}
HARD_PATH = {
    "aeon": each_pair(aeon.distances.dtw_alignment_path, channels_first),
    "tslearn": each_pair(tslearn.metrics.dtw_path),
    "dtaidistance": each_pair(lambda x, y: dtw_ndim.warping_path(x, y, use_c=True)),
    **OPEN_ENDED,
}
SOFT_PATH = {
    "aeon": each_pair(aeon.distances.soft_dtw_alignment_path, channels_first),
    "tslearn": each_pair(tslearn.metrics.soft_dtw_alignment),
}
