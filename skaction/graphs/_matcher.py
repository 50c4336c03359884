"""A growing scene against all references. Batches, prefixes and streams all run this."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, kernel
from skaction._engine import Rule, divisor, raw_cost
from skaction._scenes import OBJECT, Entity, Observer, Tracks
from skaction.graphs import _edit
from skaction.graphs._motion import Alignments, TrackPacks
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

    def __init__(
        self, references: References, n_dims: int, fps: float, up: str, scale: float | None
    ) -> None:
        self.references = references
        self.tracks = Tracks(n_dims, fps, scale)
        self.observer = Observer(self.tracks, up, references.step)
        self._alignments = Alignments(references.packs)
        self._nearness = np.zeros((0, 0))
        self._by_label: dict[tuple[str, str], Array] = {}
        self._semantic = np.empty((len(references.codes), 0))

    def extend(self, entities: Sequence[Entity], n_frames: int, compare: Compare) -> None:
        """Take the next frames."""
        references, tracks = self.references, self.tracks
        # First, since a user's similarity may fail, and nothing must have changed by then.
        labels = dict.fromkeys((entity.kind, entity.label) for entity in entities)
        if unknown := [label for label in labels if label not in self._by_label]:
            self._by_label.update(zip(unknown, compare(unknown)))
        seen = self.observer.extend(entities, n_frames, np.array([n_frames - 1]))
        self.cues = seen.cues[0]
        known, n_nodes = len(self._nearness), len(tracks.names)
        if n_nodes > known:
            groups = references.groups(tracks.roles[known:] != OBJECT)
            self._alignments.add(references.packs, references.rule, groups)
            nearness = np.zeros((n_nodes, n_nodes))
            nearness[:known, :known], self._nearness = self._nearness, nearness
            by_label = np.array([self._by_label[label] for label in tracks.labels])
            self._semantic = by_label.T[references.codes]
        self._alignments.extend(references.packs, references.rule, seen.motion)
        for nearness in seen.nearness:  # in turn, so that chunks do not change the rounding
            self._nearness += nearness

    def match(self, lam: float) -> Matching:
        """Match the frames so far. Only this part of the work depends on ``lam``."""
        references, aligned = self.references, self._alignments
        # At lam = 1, nodes that may not match must still weigh inf.
        motion = (
            (1 - lam) * aligned.costs if lam < 1 else np.where(aligned.costs < np.inf, 0, np.inf)
        )
        weights = motion + lam * self._semantic
        if references.paper:
            costs = _edit.paper_costs(weights)
        else:
            costs = _edit.default_costs(weights, self.observer.displacement, references.is_joint)
        partner, cost, n_matched = _edit.assign(costs, references.starts)
        ends, now = _find_ends(
            references.packs,
            references.rule,
            (aligned.rows, aligned.shifts, aligned.n_steps),
            (partner, n_matched),
            (references.starts, references.step_starts),
        )
        if references.paper:
            cost += _edit.paper_edge_cost(weights.shape[1], np.diff(references.starts), n_matched)
        else:
            edges = (self._nearness / aligned.n_steps, references.edges, references.edge_starts)
            differences = _edit.edge_differences(*edges, now, partner, references.starts)
            cost += _edit.EDGE_WEIGHT * n_matched * differences
        distance = np.divide(cost, n_matched, out=np.full(len(cost), np.inf), where=n_matched > 0)
        return Matching(cost, distance, partner, weights, ends, now)

    def reference_time(self, step: Array) -> Array:
        """Return the seconds that have passed in a reference whose ``step`` is the query's last."""
        last = self.observer.frame_of(self.observer.n_steps - 1)
        return step * self.references.step + (self.tracks.n_frames - last) / self.tracks.fps


@kernel
def _find_ends(
    packs: TrackPacks, rule: Rule, query: tuple, pairs: tuple, starts: tuple
) -> tuple[Array, Array]:
    """Align each reference's matched tracks together: each has its own warp, but all one end."""
    (rows, shifts, n), (partner, n_matched), (node_starts, step_starts) = query, pairs, starts
    ends, now = np.zeros(step_starts[-1]), np.zeros(len(n_matched), np.intp)
    for r in range(len(now)):
        own = ends[step_starts[r] : step_starts[r + 1]]
        for track in range(node_starts[r], node_starts[r + 1]):
            if partner[track] >= 0:
                first, each = shifts[partner[track]] + packs.first_block[track], packs.lane[track]
                for j in range(len(own)):
                    own[j] += raw_cost(np.float64(rows[first + j, each]), rule.rate)
        for j in range(len(own)):
            own[j] /= divisor(rule, n, j + 1) * max(n_matched[r], 1)
        now[r] = own.argmin()
    return ends, now
