"""Training scenes as graphs, and the layout in which a query meets them all at once."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from skaction._core import Array
from skaction._engine import LiveBank, Rule
from skaction._scenes import NODE, OBJECT, Frames, Observer, Scene, dissimilarities, find_events
from skaction.graphs._active import MIN_MOVE, handled
from skaction.graphs._hazard import CUE_SECONDS, cue_targets

_MOST_CUE_LABELS, _KIN = 12, 20.0
#: A reference, as the plain data that :func:`make_graph` lists.
Graph: TypeAlias = dict[str, Any]


def make_graph(scene: Scene, step: float, keep_all: bool) -> tuple[Graph, Array, list, Array]:
    """Return a scene's graph, and rows of its objects' cues, labels and what became of them.

    Objects that are never used are left out, unless ``keep_all``.
    """
    tracks = Observer(scene.fps, scene.up, scene.scale, step)
    cue_frames = np.arange(0, scene.n_frames, max(1, round(CUE_SECONDS * scene.fps)))
    seen = tracks.observe(scene.entities, scene.n_frames, cue_frames)
    is_object, lasted = seen.frames.nodes["role"] == OBJECT, seen.frames.nodes["status"] == NODE
    marked = any(item.kind == "object" and item.active is not None for item in scene.entities)
    active = _marks(scene, seen.frames) if marked else handled(seen.frames, scene.fps)
    active &= is_object
    _move_marks_to_twins(active, seen.frames, tracks.memory["twins"])
    events = find_events(active) if marked else np.empty((0, 2), np.intp)
    kept = (lasted & ~is_object) | active.any(axis=0)
    if keep_all or not kept.any() or not (marked or active.any()):  # nothing tells a bystander
        kept |= lasted
    nodes = np.flatnonzero(kept)
    nearness = seen.nearness[:, nodes[:, None], nodes].cumsum(axis=0)
    graph = {
        "names": [tracks.names[node] for node in nodes],
        "labels": [tracks.labels[node] for node in nodes],
        "motion": seen.motion[nodes],
        "edges": nearness / np.arange(1, len(nearness) + 1)[:, None, None],
        "marked": marked,
        "event_nodes": np.searchsorted(nodes, events[:, 1]),
        "event_seconds": events[:, 0] / scene.fps,
        "seconds": scene.n_frames / scene.fps,
        "fps": scene.fps,
    }
    rows = is_object & (seen.frames.sights["since"][cue_frames] >= 0) & marked
    targets = cue_targets(events, cue_frames, len(kept), scene.fps)
    labels = [tracks.labels[node] for node in rows.nonzero()[1]]
    return graph, seen.cues[rows], labels, targets[rows]


def _marks(scene: Scene, frames: Frames) -> Array:
    """Return each node's marks. While it is hidden, they are those of its last entity."""
    none = np.zeros(scene.n_frames, bool)
    marks = np.array([none if item.active is None else item.active for item in scene.entities])
    time, visible = np.arange(scene.n_frames)[:, None], frames.sights["entity"] >= 0
    last = np.maximum.accumulate(np.where(visible, time, visible.argmax(axis=0)), axis=0)
    return marks[np.take_along_axis(frames.sights["entity"], last, axis=0), time]


def _move_marks_to_twins(active: Array, frames: Frames, twins: Array) -> None:
    """Where a marked object stays put and its unmarked twin is carried, they were mixed up."""
    for node, marks in enumerate(active.T.copy()):
        for start, end in np.flatnonzero(np.diff(np.r_[0, marks, 0])).reshape(-1, 2):
            moves = frames.sights["position"][start:end] - frames.sights["position"][start]
            reach = np.fmax.reduce(np.linalg.norm(moves, axis=2), initial=0) * frames.per_unit[-1]
            reach *= twins == twins[node]
            twin = reach.argmax()
            if reach[node] < MIN_MOVE and reach[twin] > 1 and active[start:end, twin].mean() <= 0.5:
                active[start:end, node], active[start:end, twin] = False, True


class References:
    """Graphs with their nodes numbered end to end. Threads can share it."""

    def __init__(
        self, graphs: Sequence[Graph], classes: Array, trees: Any, rule: Rule, options: dict
    ) -> None:
        self.graphs, self.classes, self.trees = graphs, classes, trees
        self.step, self.paper = options["step"], options["costs"] == "paper"
        self.recipe, self._meaning = options["recipe"], (options["synsets"], options["similarity"])
        labels = [tuple(label) for graph in graphs for label in graph["labels"]]
        #: The distinct kinds and labels, and each node's index into them.
        self.labels = sorted(set(labels))
        index = {label: code for code, label in enumerate(self.labels)}
        self.codes = np.array([index[label] for label in labels])
        self.is_joint = np.array([kind == "joint" for kind, _ in labels])
        #: Where each graph's nodes, steps and edges begin.
        self.starts = np.cumsum([0, *(len(graph["labels"]) for graph in graphs)])
        self.step_starts = np.cumsum([0, *(len(graph["edges"]) for graph in graphs)])
        self.edge_starts = np.cumsum([0, *(graph["edges"].size for graph in graphs)])
        self.edges = np.concatenate([graph["edges"].ravel() for graph in graphs])
        self.seconds = np.array([graph["seconds"] for graph in graphs])
        self.marked = np.array([graph["marked"] for graph in graphs])
        self.most_steps = max(len(graph["edges"]) for graph in graphs)
        #: The labels that are used most. An object's likeness to each is a cue too.
        used = [index[tuple(g["labels"][node])] for g in graphs for node in g["event_nodes"]]
        self._cue_labels = [code for code, _ in Counter(sorted(used)).most_common(_MOST_CUE_LABELS)]
        #: (n_graphs, most events): each event's node or -1, and its time.
        shape = (len(graphs), max(len(graph["event_nodes"]) for graph in graphs))
        self.event_nodes, self.event_seconds = np.full(shape, -1), np.zeros(shape)
        for r, graph in enumerate(graphs):
            self.event_nodes[r, : len(graph["event_nodes"])] = self.starts[r] + graph["event_nodes"]
            self.event_seconds[r, : len(graph["event_nodes"])] = graph["event_seconds"]
        tracks = [track for graph in graphs for track in graph["motion"]]
        self.bank = LiveBank(tracks, rule, self.groups(self.is_joint))

    def compare(self, labels: Sequence[tuple[str, str]]) -> Array:
        """Return a row of dissimilarities to ``labels`` for each kind and label."""
        return dissimilarities(labels, self.labels, *self._meaning)

    def label_cues(self, unlike: Array) -> Array:
        """Return the cues for rows of ``compare``: near 1 only for a label or its close kin."""
        return np.exp(-_KIN * unlike[:, self._cue_labels])

    def groups(self, is_joint: Array) -> Array:
        """Return the nodes' groups. By default a joint matches only a joint."""
        return (is_joint & (not self.paper)).astype(np.intp)
