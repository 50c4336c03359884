"""The layout in which a query meets all training scenes at once."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from skaction._core import Array
from skaction._engine import LiveBank, Rule
from skaction._scenes import Label
from skaction.graphs._graph import Graph

_MOST_CUE_LABELS, _KIN = 12, 20.0
_NEARLY_ALL = 0.9


class References:
    """Graphs with their nodes numbered end to end. Threads can share it.

    ``compare`` gives the dissimilarity of each of some labels to each of others.
    """

    def __init__(
        self,
        graphs: Sequence[Graph],
        rule: Rule,
        step: float,
        paper: bool,
        compare: Callable[[Sequence[Label], Sequence[Label]], Array],
    ) -> None:
        self.graphs, self.step, self.paper = graphs, step, paper
        self._compare = compare
        labels = [label for graph in graphs for label in graph.labels]
        #: The distinct kinds and labels, and each node's index into them.
        self.labels = sorted(set(labels))
        index = {label: code for code, label in enumerate(self.labels)}
        self.codes = np.array([index[label] for label in labels])
        self.is_joint = np.array([kind == "joint" for kind, _ in labels])
        #: Where each graph's nodes, steps and edges begin.
        self.starts = np.cumsum([0, *(len(graph.labels) for graph in graphs)])
        self.step_starts = np.cumsum([0, *(len(graph.edges) for graph in graphs)])
        self.edge_starts = np.cumsum([0, *(graph.edges.size for graph in graphs)])
        self.edges = np.concatenate([graph.edges.ravel() for graph in graphs])
        self.seconds = np.array([graph.seconds for graph in graphs])
        self.marked = np.array([graph.marked for graph in graphs])
        self.most_steps = max(len(graph.edges) for graph in graphs)
        #: Nearly all references have begun to move after this time.
        idle = [graph.idle_seconds for graph in graphs]
        self.idle_seconds = float(np.quantile(idle, _NEARLY_ALL, method="higher"))
        #: The labels that are used most. An object's likeness to each is a cue too.
        used = [index[graph.labels[node]] for graph in graphs for node in graph.event_nodes]
        self._cue_labels = [code for code, _ in Counter(sorted(used)).most_common(_MOST_CUE_LABELS)]
        #: (n_graphs, most events): each event's node or -1, and its time.
        shape = (len(graphs), max(len(graph.event_nodes) for graph in graphs))
        self.event_nodes, self.event_seconds = np.full(shape, -1), np.zeros(shape)
        for r, graph in enumerate(graphs):
            self.event_nodes[r, : len(graph.event_nodes)] = self.starts[r] + graph.event_nodes
            self.event_seconds[r, : len(graph.event_nodes)] = graph.event_seconds
        tracks = [track for graph in graphs for track in graph.motion]
        self.bank = LiveBank(tracks, rule, self.groups(self.is_joint))

    def compare(self, labels: Sequence[Label]) -> Array:
        """Return a row of dissimilarities to the references' ``labels`` for each of some."""
        return self._compare(labels, self.labels)

    def label_cues(self, unlike: Array) -> Array:
        """Return the cues for rows of ``compare``: near 1 only for a label or its close kin."""
        return np.exp(-_KIN * unlike[:, self._cue_labels])

    def groups(self, is_joint: Array) -> Array:
        """Return the nodes' groups. By default a joint matches only a joint."""
        return (is_joint & (not self.paper)).astype(np.intp)
