"""Trees that tell from an object's cues whether it is about to be used, or was the last used."""

import numpy as np

from skaction._core import Array
from skaction._learn import Forest
from skaction.graphs._trees import grow_forest

#: Training scenes give cues this often. "Soon" falls by a factor e with each such wait.
CUE_SECONDS, _SOON_SECONDS = 0.25, 2.0
#: The trees, the share of the cues that each node tries, and about the most rows to learn from.
_N_TREES, _TRIED_SHARE, _MOST_ROWS = 80, 0.22, 10_000


def cue_targets(events: Array, frames: Array, n_nodes: int, fps: float) -> Array:
    """Return (n_frames, n_nodes, 2): how soon a node is used if it is next, and if it was last."""
    targets, before = np.zeros((len(frames), n_nodes, 2)), 0
    for frame, node in events:
        waiting, before = (before <= frames) & (frames < frame), frame
        targets[waiting, node, 0] = np.exp((frames[waiting] - frame) / (_SOON_SECONDS * fps))
        targets[frames >= frame, :, 1] = np.arange(n_nodes) == node
    return targets


def fit_trees(cues: Array, targets: Array) -> Forest:
    """Return extremely randomised trees that give both targets.

    Most rows are of objects far from any use. So half the sample is drawn evenly and half in
    proportion to "soon", and weights make up for that.
    """
    soon = targets[:, 0]
    chances = np.minimum(_MOST_ROWS / 2 * (1 / len(soon) + soon / (soon.sum() or 1)), 1)
    drawn = np.random.default_rng(0).uniform(size=len(soon)) < chances
    n_tries = max(int(_TRIED_SHARE * cues.shape[1]), 1)
    return grow_forest(cues[drawn], targets[drawn], 1 / chances[drawn], _N_TREES, n_tries)
