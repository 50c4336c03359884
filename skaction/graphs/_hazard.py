"""Trees that tell from an object's cues whether it is about to be used, or was the last used."""

import numpy as np

from skaction._core import Array
from skaction._learn import Forest

#: Training scenes give cues this often. "Soon" falls by a factor e with each such wait.
CUE_SECONDS, _SOON_SECONDS = 0.25, 2.0
FOREST = {"n_estimators": 80, "max_features": 0.22, "random_state": 0}
#: Most rows are of objects far from any use. Of these and of the others, the trees get as many rows
#: as there are others, within these limits.
_FAR_FROM_USE, _FEWEST_ROWS, _MOST_ROWS = 0.05, 4000, 10_000


def cue_targets(events: Array, frames: Array, n_nodes: int, fps: float) -> Array:
    """Return (n_frames, n_nodes, 2): how soon a node is used if it is next, and if it was last."""
    targets, before = np.zeros((len(frames), n_nodes, 2)), 0
    for frame, node in events:
        waiting, before = (before <= frames) & (frames < frame), frame
        targets[waiting, node, 0] = np.exp((frames[waiting] - frame) / (_SOON_SECONDS * fps))
        targets[frames >= frame, :, 1] = np.arange(n_nodes) == node
    return targets


def fit_trees(cues: Array, targets: Array) -> Forest:
    """Return extremely randomised trees that give both targets."""
    from sklearn.ensemble import ExtraTreesRegressor

    order = np.random.default_rng(0).permutation(len(cues))
    is_far = targets[order, 0] < _FAR_FROM_USE
    most, weights = np.clip((~is_far).sum(), _FEWEST_ROWS, _MOST_ROWS), np.zeros(len(cues))
    for rows in order[is_far], order[~is_far]:
        weights[rows[:most]] = max(len(rows) / most, 1)
    forest = ExtraTreesRegressor(**FOREST).fit(*(a[weights > 0] for a in (cues, targets, weights)))
    return Forest.from_trees(forest.estimators_)
