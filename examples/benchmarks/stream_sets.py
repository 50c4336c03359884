"""Every set of untrimmed streams, split for validation within its training side, or for the test.

Also the rival that users write today: rolling statistics, boosted trees and a majority vote.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from clip_sets import memory
from field import load_field
from sklearn.ensemble import HistGradientBoostingClassifier

from skaction import Segment, datasets
from skaction.preprocessing import Skeleton

FIELD = {
    "Falls": "falls",
    "Arm-gestures": "arm-gestures",
    "Salads": "salads",
    "GTEA": "gtea",
    "Rats": "rats",
}
LOADERS = {
    "HAPT": datasets.load_hapt,
    "SHREC21": datasets.load_shrec21,
    "UTKinect": datasets.load_utkinect,
}
SETS = (*FIELD, *LOADERS)
#: GTEA's features were learnt on its training side, so validation there would mean nothing.
VALIDATED = tuple(name for name in SETS if name != "GTEA")
MOST_ROWS = 20_000


class Split(NamedTuple):
    skeleton: Skeleton | None
    X: list[np.ndarray]
    y: list[list[Segment]]
    queries: list[np.ndarray]
    truth: list[list[Segment]]


@memory.cache
def split(folder: str, name: str, *, test: bool) -> Split:
    """Validation holds out two fifths of the training subjects, or of a single recording's time."""
    if name in FIELD:
        data = load_field(folder, FIELD[name])
        X, spans, groups, is_test = data.data, data.segments, data.groups, data.test
    else:
        data = LOADERS[name](folder)
        X, spans, groups = data.streams, data.stream_segments, data.stream_groups
        is_test = data.get("stream_is_test", groups % 2 == 0)
    y = [sorted((Segment(*span) for span in own), key=lambda span: span.start) for own in spans]
    train, asked = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    if not test and len(train) == 1:
        frames, own = X[train[0]], y[train[0]]
        cut = own[3 * len(own) // 5].start
        late = [Segment(s.label, s.start - cut, s.end - cut) for s in own if s.start >= cut]
        early = [span for span in own if span.end <= cut]
        return Split(data.skeleton, [frames[:cut]], [early], [frames[cut:]], [late])
    if not test:
        held_out = np.unique(groups[train], return_inverse=True)[1] % 5 % 2 == 1
        train, asked = train[~held_out], train[held_out]
    return Split(
        data.skeleton, *([items[i] for i in side] for side in (train, asked) for items in (X, y))
    )


def rolling_statistics(frames: np.ndarray, window: int, hop: int) -> np.ndarray:
    """Return each column's mean, deviation and extremes in a short and a long centred window."""
    if frames.ndim == 3:  # joints about their centre
        frames = frames - pd.DataFrame(
            frames.transpose(1, 0, 2).reshape(frames.shape[1], -1)
        ).mean().to_numpy().reshape(len(frames), 1, -1)
    table = pd.DataFrame(frames.reshape(len(frames), -1))
    windows = [
        table.rolling(size, min_periods=1, center=True, step=hop) for size in (window, 3 * window)
    ]
    return np.hstack([each for w in windows for each in (w.mean(), w.std(), w.min(), w.max())])


@memory.cache
def boosted_trees(folder: str, name: str, *, test: bool) -> list[list[Segment]]:
    """Return the rival's segments. Its window is half of a shortish span, and centred."""
    _, X, y, queries, _ = split(folder, name, test=test)
    window = max(int(np.quantile([s.end - s.start for own in y for s in own], 0.25) / 2), 3)
    hop, labels = max(window // 5, 1), [None, *sorted({s.label for own in y for s in own})]
    codes = [np.zeros(len(frames), int) for frames in X]
    for own, spans in zip(codes, y):
        for label, start, end, *_ in spans:
            own[start:end] = labels.index(label)
    rows = np.concatenate([rolling_statistics(frames, window, hop) for frames in X])
    every, targets = 1 + len(rows) // MOST_ROWS, np.concatenate([own[::hop] for own in codes])
    trees = HistGradientBoostingClassifier(
        max_iter=50, max_features=0.2, l2_regularization=1, random_state=0
    )
    trees.fit(rows[::every], targets[::every])
    found = []
    for frames in queries:
        votes = pd.get_dummies(trees.predict(rolling_statistics(frames, window, hop)))
        voted = (
            votes.rolling(2 * window // hop | 1, min_periods=1, center=True).sum().idxmax(axis=1)
        )
        bounds = [0, *(np.flatnonzero(np.diff(voted)) + 1), len(voted)]
        runs = [(labels[voted[a]], a * hop, min(b * hop, len(frames))) for a, b in pairwise(bounds)]
        found.append([Segment(*run) for run in runs if run[0] is not None])
    return found
