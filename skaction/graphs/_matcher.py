"""A growing scene against all references. Batches, prefixes and streams all run this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skaction._core import Array, part
from skaction._engine import LiveQueries, LiveState
from skaction._scenes import NODE, OBJECT, Entity, Label, Observer, find_rows, read_cues
from skaction.graphs import _edit
from skaction.graphs._references import References


@part("GraphQuery")
@dataclass(frozen=True)
class Query:
    """What a matcher saves of a scene so far."""

    observer: Observer
    #: (n_nodes, n_nodes): the sum over the steps of two nodes' nearness.
    nearness: Array
    alignments: LiveState


class Matching(NamedTuple):
    """The edit path to each reference, and where in each the query stands."""

    #: For each reference: the path's cost, and that over its number of pairs.
    cost: Array
    distance: Array
    #: For each reference node, its query node or -1; and the weights between all nodes.
    partner: Array
    weights: Array
    #: For each step of each reference, the matched tracks' mean cost of ending there.
    ends: Array
    #: For each reference, the step of least cost.
    now: Array


class Matcher:
    """What is kept of a query between its frames. Its attributes describe the nodes as of now."""

    def __init__(self, references: References, start: Observer | Query) -> None:
        self.references, self._aligned = references, LiveQueries(references.bank)
        self._by_label: dict[Label, Array] = {}
        self.labels: list[Label] = []
        self._describe_labels()
        if isinstance(start, Query):
            self.observer, self._nearness = start.observer, start.nearness.copy()
            self._aligned.load(start.alignments)
            self.compare(self.observer.tracks.labels)
        else:
            self.observer, self._nearness = start, np.zeros((0, 0))
        self._name_nodes()

    def save(self) -> Query:
        """Return the state, from which another matcher can start."""
        return Query(self.observer, self._nearness, self._aligned.save())

    @property
    def n_frames(self) -> int:
        return self.observer.tracks.n_frames

    @property
    def fps(self) -> float:
        return self.observer.tracks.fps

    @property
    def seconds(self) -> float:
        """The time so far."""
        return self.n_frames / self.fps

    @property
    def serials(self) -> Array:
        """Numbers that stay with the nodes, whose places and names may change."""
        return self.observer.memory["serial"]

    @property
    def still_seconds(self) -> float:
        """How long ago a node last stirred; inf if none ever did."""
        return min(self.observer.memory["resting"].tolist(), default=np.inf)

    @property
    def movement(self) -> float:
        """The most that a node has moved within about half a second, in units."""
        return max(self.observer.memory["movement"].tolist(), default=0.0) * self._per_unit

    @property
    def displacement(self) -> Array:
        """How far each node has been from where it was first seen, beyond the tracker's jitter."""
        memory = self.observer.memory
        return np.maximum(memory["reach"] - memory["jitter"], 0) * self._per_unit

    @property
    def cues(self) -> Array:
        """A row for each node, for the trees."""
        clock = np.array([self._per_unit]), np.array([(self.n_frames - 1) / self.fps])
        own = read_cues(self.observer.memory[None], *clock)[0]
        return np.concatenate([own, self._label_cues], axis=1)

    @property
    def _per_unit(self) -> float:
        unit = self.observer.tracks.unit
        return 1 / unit if unit else 0.0

    def compare(self, labels: Iterable[Label]) -> None:
        """Compare any new labels with the references'. Of all the work, only this may fail."""
        if unknown := [label for label in dict.fromkeys(labels) if label not in self._by_label]:
            self._by_label.update(zip(unknown, self.references.compare(unknown)))

    def extend(self, entities: Sequence[Entity], n_frames: int, repeat: int = 1) -> None:
        """Take the next frames, each of which lasts ``repeat``."""
        self.compare((entity.kind, entity.label) for entity in entities)
        before = self.serials
        self.observer, seen = self.observer.observe(entities, n_frames, repeat)
        if self.serials.tolist() != before.tolist():
            rows, is_joint = find_rows(before, self.serials), self.observer.memory["role"] != OBJECT
            self._aligned.choose(rows, self.references.groups(is_joint))
            padded = np.zeros((len(before) + 1, len(before) + 1))
            padded[:-1, :-1] = self._nearness
            self._nearness = padded[rows[:, None], rows]
        if len(seen.nearness):
            kept = (seen.frames.nodes["status"] == NODE).nonzero()[0]
            self._aligned.extend(seen.motion[kept])
            for nearness in seen.nearness[:, kept[:, None], kept]:
                self._nearness += nearness  # in turn, so that chunks do not change the rounding
        self._name_nodes()

    def _name_nodes(self) -> None:
        tracks = self.observer.tracks
        rows = (tracks.table["status"] == NODE).nonzero()[0].tolist()
        self.names = [tracks.names[row] for row in rows]
        if (labels := [tracks.labels[row] for row in rows]) != self.labels:
            self.labels = labels
            self._describe_labels()

    def _describe_labels(self) -> None:
        references, labels = self.references, self.labels
        codes = np.array([labels.index(label) for label in labels], np.intp)
        #: Whether two nodes have one label.
        self.twins = codes[:, None] == codes
        self.is_object = np.array([kind == "object" for kind, _ in labels], bool)
        unlike = np.reshape([self._by_label[k] for k in labels], (-1, len(references.labels)))
        self._semantic = unlike.T[references.codes]
        self._label_cues = references.label_cues(unlike)

    def match(self, lam: float) -> Matching:
        """Match the frames so far. Only this part of the work depends on ``lam``."""
        references, aligned = self.references, self._aligned
        # At lam = 1, nodes that may not match must still weigh inf.
        motion = (
            (1 - lam) * aligned.costs if lam < 1 else np.where(aligned.costs < np.inf, 0, np.inf)
        )
        weights = motion + lam * self._semantic
        if references.paper:
            costs = _edit.paper_costs(weights)
        else:
            costs = _edit.default_costs(weights, self.displacement, references.is_joint)
        partner, cost, n_matched = _edit.assign(costs, references.starts)
        ends, now = aligned.shared_ends(partner, references.starts, references.step_starts)
        if references.paper:
            cost += _edit.paper_edge_cost(weights.shape[1], np.diff(references.starts), n_matched)
        else:
            edges = (self._nearness / aligned.n_frames, references.edges, references.edge_starts)
            differences = np.zeros(len(now))
            _edit.edge_differences(*edges, now, partner, references.starts, differences)
            cost += _edit.EDGE_WEIGHT * n_matched * differences
        distance = np.divide(cost, n_matched, out=np.full(len(cost), np.inf), where=n_matched > 0)
        return Matching(cost, distance, partner, weights, ends, now)

    def reference_time(self, step: Array) -> Array:
        """Return the seconds that have passed in a reference whose ``step`` is the query's last."""
        last = self.observer.frame_of(self.observer.n_steps - 1)
        return step * self.references.step + (self.n_frames - last) / self.fps
