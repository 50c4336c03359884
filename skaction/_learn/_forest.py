"""A fitted forest of scikit-learn as plain arrays, which every later version can open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from skaction._core import Array, bare, part

if TYPE_CHECKING:
    from sklearn.tree import BaseDecisionTree


@part("Forest")
@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end."""

    roots: Array
    #: The column that each node tests, or -1 at a leaf.
    columns: Array
    thresholds: Array
    #: (n_nodes, 2): where a row goes at or below the threshold, and above it. A leaf has its row of
    #: ``leaves`` there.
    children: Array
    #: (n_leaves, n_outputs): the shares of a classifier's ``classes_``, or a regressor's outputs.
    leaves: Array

    @classmethod
    def from_trees(cls, estimators: Sequence["BaseDecisionTree"]) -> Self:
        """Copy a forest's ``estimators_``, which were fitted on rows without NaN."""
        trees = [estimator.tree_ for estimator in estimators]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        is_leaf = np.concatenate([tree.children_left < 0 for tree in trees])
        children = np.vstack(
            [np.c_[t.children_left, t.children_right] + root for t, root in zip(trees, roots)]
        )
        children[is_leaf] = np.arange(is_leaf.sum())[:, None]
        leaves = np.concatenate([tree.value[tree.children_left < 0] for tree in trees])
        return cls(
            roots.astype(np.int32),
            np.where(is_leaf, -1, np.concatenate([t.feature for t in trees])).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            children.astype(np.int32, order="C"),
            leaves.reshape(len(leaves), -1).astype(np.float32),
        )

    def predict(self, rows: Array) -> Array:
        """Return the mean over the trees of each row's leaf: (n_rows, n_outputs)."""
        rows = np.require(rows, np.float32, ["C", "W"])  # scikit-learn's trees compare in float32
        total = np.zeros((len(rows), self.leaves.shape[1]))
        _add_leaves(
            rows, self.roots, self.columns, self.thresholds, self.children, self.leaves, total
        )
        return total / len(self.roots)


@bare
def _add_leaves(
    rows: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    children: Array,
    leaves: Array,
    total: Array,
) -> None:
    for tree in range(len(roots)):
        for i in range(len(rows)):
            node = roots[tree]
            while columns[node] >= 0:
                node = children[node, 1 if rows[i, columns[node]] > thresholds[node] else 0]
            for k in range(leaves.shape[1]):
                total[i, k] += leaves[children[node, 0], k]
