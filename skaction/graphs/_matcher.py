"""A growing scene against all references. Batches, prefixes and streams all run this."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np

from skaction._core import Array
from skaction._engine import LiveQueries
from skaction._scenes import NODE, OBJECT, Entity, Observer, find_rows
from skaction.graphs import _edit
from skaction.graphs._references import References

#: What a matcher saves of its observer, and of itself.
_OBSERVED = "n_frames n_tracks n_steps per_unit names labels known table origin lengths memory"
_OWN = "serials _kept _nearness _own_cues"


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
    """What is kept of a query between its frames. ``match`` describes its nodes as they are now."""

    def __init__(self, references: References, fps: float, up: str, scale: float | None) -> None:
        self.references = references
        self.observer = Observer(fps, up, scale, references.step)
        self._aligned = LiveQueries(references.bank)
        #: The nodes' serial numbers, and their rows in the observer.
        self.serials, self._kept = np.empty((2, 0), np.intp)
        self._nearness, self._own_cues = np.zeros((2, 0, 0))
        self._by_label: dict[tuple[str, str], Array] = {}
        self.labels: Any = None

    def save(self) -> dict[str, Any]:
        """Return the state as plain data."""
        state = {name: getattr(self.observer, name) for name in _OBSERVED.split()}
        return state | {name: getattr(self, name) for name in _OWN.split()} | self._aligned.save()

    def load(self, state: dict[str, Any]) -> Self:
        """Take up a copy of what :meth:`save` gave, before any frame."""
        for owner, names in (self.observer, _OBSERVED), (self, _OWN):
            for name in names.split():
                dtype, value = getattr(getattr(owner, name), "dtype", None), state[name]
                setattr(owner, name, deepcopy(value) if dtype is None else np.array(value, dtype))
        self._aligned.load(state)
        self._compare(self.observer.labels + [label for _, label in self.observer.known])
        return self

    @property
    def seconds(self) -> float:
        """The time so far."""
        return self.observer.n_frames / self.observer.fps

    @property
    def still_seconds(self) -> float:
        """How long ago a node last stirred; inf if none ever did."""
        return min(self.observer.memory["resting"][self._kept].tolist(), default=np.inf)

    def extend(self, entities: Sequence[Entity], n_frames: int, repeat: int = 1) -> None:
        """Take the next frames, each of which lasts ``repeat``."""
        self.compare(entities)
        seen = self.observer.observe(entities, n_frames, [n_frames * repeat - 1], repeat)
        nodes = seen.frames.nodes
        self._kept = kept = (nodes["status"] == NODE).nonzero()[0]
        serials, self._own_cues = nodes["serial"][kept], seen.cues[0, kept]
        if serials.tolist() != self.serials.tolist():
            rows, self.serials = find_rows(self.serials, serials), serials
            self._aligned.choose(rows, self.references.groups(nodes["role"][kept] != OBJECT))
            self._nearness = np.pad(self._nearness, (0, 1))[rows[:, None], rows]
        if len(seen.nearness):
            self._aligned.extend(seen.motion[kept])
            for nearness in seen.nearness[:, kept[:, None], kept]:
                self._nearness += nearness  # in turn, so that chunks do not change the rounding

    def compare(self, entities: Sequence[Entity]) -> None:
        """Compare any new labels with the references'. Of all the work, only this may fail."""
        self._compare([(entity.kind, entity.label) for entity in entities])

    def _compare(self, labels: list[tuple[str, str]]) -> None:
        if unknown := [label for label in dict.fromkeys(labels) if label not in self._by_label]:
            self._by_label.update(zip(unknown, self.references.compare(unknown)))

    def _describe_nodes(self) -> None:
        references, observer, kept = self.references, self.observer, self._kept.tolist()
        memory, self.names = observer.memory.take(kept), [observer.names[k] for k in kept]
        if (labels := [observer.labels[k] for k in kept]) != self.labels:
            self.labels, self.twins = labels, memory["twins"][:, None] == memory["twins"]
            self.is_object = np.array([kind == "object" for kind, _ in labels], bool)
            unlike = np.reshape([self._by_label[k] for k in labels], (-1, len(references.labels)))
            self._semantic = unlike.T[references.codes]
            self._label_cues = references.label_cues(unlike)
        self.cues = np.concatenate([self._own_cues, self._label_cues], axis=1)
        #: How far each node has been from where it was first seen, beyond the tracker's jitter.
        self.displacement = np.maximum(memory["reach"] - memory["jitter"], 0) * observer.per_unit

    def match(self, lam: float) -> Matching:
        """Match the frames so far. Only this part of the work depends on ``lam``."""
        references, aligned = self.references, self._aligned
        self._describe_nodes()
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
            differences = _edit.edge_differences(*edges, now, partner, references.starts)
            cost += _edit.EDGE_WEIGHT * n_matched * differences
        distance = np.divide(cost, n_matched, out=np.full(len(cost), np.inf), where=n_matched > 0)
        return Matching(cost, distance, partner, weights, ends, now)

    def reference_time(self, step: Array) -> Array:
        """Return the seconds that have passed in a reference whose ``step`` is the query's last."""
        last = self.observer.frame_of(self.observer.n_steps - 1)
        return step * self.references.step + (self.observer.n_frames - last) / self.observer.fps
