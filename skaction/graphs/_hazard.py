"""Trees that tell from an object's cues whether it is about to be used, or was the last used."""

import numpy as np

from skaction._core import Array, kernel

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


def fit_trees(cues: Array, targets: Array) -> dict[str, Array]:
    """Return extremely randomised trees, as plain arrays with their nodes end to end."""
    from sklearn.ensemble import ExtraTreesRegressor

    order = np.random.default_rng(0).permutation(len(cues))
    is_far = targets[order, 0] < _FAR_FROM_USE
    most, weights = np.clip((~is_far).sum(), _FEWEST_ROWS, _MOST_ROWS), np.zeros(len(cues))
    for rows in order[is_far], order[~is_far]:
        weights[rows[:most]] = max(len(rows) / most, 1)
    forest = ExtraTreesRegressor(**FOREST).fit(*(a[weights > 0] for a in (cues, targets, weights)))
    trees = [member.tree_ for member in forest.estimators_]
    parts = {
        "children": (np.int32, [np.c_[tree.children_left, tree.children_right] for tree in trees]),
        "feature": (np.int16, [tree.feature for tree in trees]),
        "threshold": (np.float32, [tree.threshold for tree in trees]),
        "value": (np.float32, [tree.value[:, :, 0] for tree in trees]),
    }
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    return {"roots": roots} | {k: np.concatenate(a).astype(t) for k, (t, a) in parts.items()}


def apply_trees(trees: dict[str, Array], cues: Array) -> Array:
    """Return the mean of the trees' answers for each row of cues."""
    return _descend(cues.astype(np.float32), **trees)  # the trees were grown on float32


@kernel
def _descend(
    cues: Array, roots: Array, children: Array, feature: Array, threshold: Array, value: Array
) -> Array:
    means = np.zeros((len(cues), value.shape[1]))
    for row in range(len(cues)):
        for root in roots:
            node = root
            while children[node, 0] >= 0:
                node = root + children[node, int(cues[row, feature[node]] > threshold[node])]
            for k in range(value.shape[1]):
                means[row, k] += value[node, k] / len(roots)
    return means
