"""A growing scene against all references. Batches, prefixes and streams all run this."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction._engine import LiveQueries
from skaction._scenes import NODE, OBJECT, Entity, Observer, find_rows
from skaction.graphs import _edit
from skaction.graphs._references import References

#: Gives a row of dissimilarities to the references' labels for each (kind, label).
Compare = Callable[[Sequence[tuple[str, str]]], Array]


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

    @property
    def found(self) -> bool:
        """Whether any reference is matched at all."""
        return bool(self.distance.min() < np.inf)


class Matcher:
    """What is kept of a query between its frames."""

    def __init__(self, references: References, fps: float, up: str, scale: float | None) -> None:
        self.references = references
        self.observer = Observer(fps, up, scale, references.step)
        self._aligned = LiveQueries(references.bank)
        self._serials, self._nearness = np.empty(0, np.int64), np.zeros((0, 0))
        self._by_label: dict[tuple[str, str], Array] = {}
        self._semantic = np.empty((len(references.codes), 0))

    def extend(
        self, entities: Sequence[Entity], n_frames: int, compare: Compare, repeat: int = 1
    ) -> None:
        """Take the next frames."""
        references, observer = self.references, self.observer
        # First, since a user's similarity may fail, and nothing must have changed by then.
        labels = dict.fromkeys((entity.kind, entity.label) for entity in entities)
        if unknown := [label for label in labels if label not in self._by_label]:
            self._by_label.update(zip(unknown, compare(unknown)))
        seen = observer.observe(entities, n_frames, [n_frames * repeat - 1], repeat)
        self._kept = kept = np.flatnonzero(seen.frames.nodes["status"] == NODE)
        nodes, self.cues = seen.frames.nodes.take(kept), seen.cues[0, kept]
        self.names, self.labels = (
            [each[k] for k in kept] for each in (observer.names, observer.labels)
        )
        self.is_object = nodes["role"] == OBJECT
        if nodes["serial"].tolist() != self._serials.tolist():
            rows, self._serials = find_rows(self._serials, nodes["serial"]), nodes["serial"]
            self._aligned.choose(rows, references.groups(~self.is_object))
            self._nearness = np.pad(self._nearness, (0, 1))[rows[:, None], rows]
            by_label = np.array([self._by_label[label] for label in self.labels])
            self._semantic = by_label.T[references.codes]
        if len(seen.nearness):
            self._aligned.extend(seen.motion[kept])
            for nearness in seen.nearness[:, kept[:, None], kept]:
                self._nearness += nearness  # in turn, so that chunks do not change the rounding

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
            costs = _edit.default_costs(
                weights, self.observer.displacement[self._kept], references.is_joint
            )
        partner, cost, n_matched = _edit.assign(costs, references.starts)
        ends, now = aligned.shared_ends(partner, references.starts, references.step_starts)
        if references.paper:
            cost += _edit.paper_edge_cost(weights.shape[1], np.diff(references.starts), n_matched)
        else:
            edges = (self._nearness / aligned.n_frames, references.edges, references.edge_starts)
            differences = _edit.edge_differences(*edges, now, partner, references.starts)
            cost += _edit.EDGE_WEIGHT * n_matched * differences
        distance = np.divide(cost, n_matched, out=np.full(len(cost), np.inf), where=n_matched > 0)
        return Matching(cost, distance, partner, weights, ends, now)

    def reference_time(self, step: Array) -> Array:
        """Return the seconds that have passed in a reference whose ``step`` is the query's last."""
        last = self.observer.frame_of(self.observer.n_steps - 1)
        return step * self.references.step + (self.observer.n_frames - last) / self.observer.fps
