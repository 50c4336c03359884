"""A growing scene against all references. Batches, prefixes and streams all run this."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array
from skaction._engine import LiveQueries
from skaction._scenes import NODE, OBJECT, Entity, Observer, find_rows
from skaction.graphs import _edit
from skaction.graphs._references import References

#: A scene is still after this many seconds without a move; a node has moved beyond this many units.
_STILL_SECONDS, _MOVED = 3.0, 0.3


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
    """What is kept of a query between its frames. ``names`` and the like are of its nodes now."""

    def __init__(self, references: References, fps: float, up: str, scale: float | None) -> None:
        self.references = references
        self.observer = Observer(fps, up, scale, references.step)
        self._aligned = LiveQueries(references.bank)
        self.serials, self._nearness = np.empty(0, np.int64), np.zeros((0, 0))
        self._by_label: dict[tuple[str, str], Array] = {}
        self._semantic: Array | None = None

    def save(self) -> dict[str, Any]:
        """Return the state as plain data."""
        parts = {"observer": vars(self.observer), "aligned": self._aligned.save()}
        return {**parts, "serials": self.serials, "nearness": self._nearness}

    def load(self, state: dict[str, Any]) -> None:
        """Take up a copy of what :meth:`save` gave, before any frame."""
        for key, value in state["observer"].items():
            setattr(
                self.observer,
                key,
                np.array(value) if isinstance(value, np.ndarray) else copy(value),
            )
        self._aligned.load(state["aligned"])
        self.serials, self._nearness = np.array(state["serials"]), np.array(state["nearness"])

    def extend(self, entities: Sequence[Entity], n_frames: int, repeat: int = 1) -> None:
        """Take the next frames, each of which lasts ``repeat``."""
        references, observer = self.references, self.observer
        # First, since a user's similarity may fail, and nothing must have changed by then.
        labels = [(e.kind, e.label) for e in entities] + observer.labels
        if unknown := [label for label in dict.fromkeys(labels) if label not in self._by_label]:
            self._by_label.update(zip(unknown, references.compare(unknown)))
        seen = observer.observe(entities, n_frames, [n_frames * repeat - 1], repeat)
        kept = np.flatnonzero(seen.frames.nodes["status"] == NODE)
        memory = observer.memory.take(kept)
        self.names = [observer.names[k] for k in kept]
        if memory["serial"].tolist() != self.serials.tolist() or self._semantic is None:
            self.labels = [observer.labels[k] for k in kept]
            self.is_object = seen.frames.nodes["role"][kept] == OBJECT
            self.twins = memory["twins"][:, None] == memory["twins"]
            rows, self.serials = find_rows(self.serials, memory["serial"]), memory["serial"]
            self._aligned.choose(rows, references.groups(~self.is_object))
            self._nearness = np.pad(self._nearness, (0, 1))[rows[:, None], rows]
            by_label = np.array([self._by_label[label] for label in self.labels])
            by_label = by_label.reshape(-1, len(references.labels))
            self._semantic = by_label.T[references.codes]
            self._label_cues = references.label_cues(by_label)
        self.cues = np.hstack([seen.cues[0, kept], self._label_cues])
        if len(seen.nearness):
            self._aligned.extend(seen.motion[kept])
            for nearness in seen.nearness[:, kept[:, None], kept]:
                self._nearness += nearness  # in turn, so that chunks do not change the rounding
        #: How far each node has been from where it was first seen, beyond the tracker's error.
        moved = (memory["reach"] - memory["jitter"]) * observer.per_unit
        self._displacement = np.maximum(moved - references.recipe.slack, 0)
        self.has_moved = moved > _MOVED
        self.still_seconds = memory["resting"].min(initial=observer.n_frames / observer.fps)
        self.is_still = self.still_seconds > _STILL_SECONDS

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
            costs = _edit.default_costs(weights, self._displacement, references.is_joint)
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
