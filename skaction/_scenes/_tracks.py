"""Following a scene's entities through time, and its unit of length, without looking ahead."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, check_memory, inline, kernel
from skaction._scenes._scene import Entity

OBJECT, HAND, HEAD, OTHER_JOINT = range(4)
_ROLES = {"hand": HAND, "head": HEAD, None: OTHER_JOINT}
#: A new name continues a track of its label that was lost this recently and this near, in units.
_REJOIN_SECONDS, _REJOIN_DISTANCE = 0.5, 1.5
#: The unit is a head's size. In order of trust, these measure it, times these factors: the head's
#: box, other joints' boxes, the joints' spread, and the distance of everything from the start.
_UNIT_FACTORS = (1.0, 2.0, 0.5, 0.5)
#: The side of a box that is not given, in units.
DEFAULT_SIDE = 0.7


class Frames(NamedTuple):
    """Some frames of every node. Before a node is first seen, its position is NaN."""

    #: (n_frames, n_nodes, n_dims) each. A hidden node keeps its last position and size.
    position: Array
    size: Array
    #: (n_frames, n_nodes): the index of the entity that is the node, or -1 where it is hidden.
    entity: Array
    #: (n_frames,): one over the unit of length, or 0 while there is no length to measure.
    per_unit: Array


class Tracks:
    """A scene so far, as nodes: one for each thing, even if a tracker changes its name.

    Nodes are numbered as they appear, and by label and position within a frame, so neither the
    entities' names nor their order matter. Any division into chunks gives the same frames.
    """

    def __init__(self, n_dims: int, fps: float, scale: float | None, rejoin: bool = True) -> None:
        self.fps, self.scale, self.rejoin = fps, scale or 0.0, rejoin
        self.n_frames = 0
        self.names: list[str] = []
        #: Each node's kind and label.
        self.labels: list[tuple[str, str]] = []
        self.roles = np.empty(0, np.intp)
        self._held = np.empty((2, 0, n_dims))  # positions and sizes
        self._last_seen = np.empty(0, np.intp)
        self._start = np.zeros(n_dims)
        self._sums = np.zeros((len(_UNIT_FACTORS), 2))  # total and count

    def extend(self, entities: Sequence[Entity], n_frames: int) -> Frames:
        """Take the next frames. An entity that is not listed is hidden."""
        given = np.full((2, len(entities), n_frames, len(self._start)), np.nan)
        for k, entity in enumerate(entities):
            given[0, k] = entity.track
            if entity.size is not None:
                given[1, k] = entity.size
        visible = ~np.isnan(given[0, :, :, 0])
        index = {entity.name: k for k, entity in enumerate(entities)}
        most = len(self.names) + len(index.keys() - self.names)
        check_memory(
            64.0 * n_frames * most * len(self._start),
            f"A scene of {n_frames:,} frames and {most:,} entities",
            "Cut it into its activities with Scene.between.",
        )
        held = np.full((2, n_frames, most, len(self._start)), np.nan)
        source, per_unit = np.full((n_frames, most), -1), np.empty(n_frames)
        t = 0
        while t < n_frames:
            owners = np.array([index.get(name, -1) for name in self.names], np.intp)
            unowned = visible[:, t:].copy()
            unowned[owners[owners >= 0]] = False
            if unowned[:, 0].any():
                present = {entities[k].name for k in np.flatnonzero(visible[:, t])}
                self._admit([entities[k] for k in np.flatnonzero(unowned[:, 0])], t, present)
                continue
            stop = t + (int(unowned.any(axis=0).argmax()) or n_frames - t)
            memory = (self._held, self._last_seen, self._start, self._sums)
            out = (held, source, per_unit)
            _follow(given, owners, self.roles, self.scale, self.n_frames, t, stop, memory, out)
            t = stop
        self.n_frames += n_frames
        position, size = np.ascontiguousarray(held[:, :, : len(self.names)])
        return Frames(position, size, source[:, : len(self.names)].copy(), per_unit)

    def _admit(self, newcomers: list[Entity], t: int, present: set[str]) -> None:
        """Give each entity that appears at the chunk's frame t a node: a lost one, or a new one."""
        newcomers.sort(key=lambda entity: (entity.kind, entity.label, entity.track[t].tolist()))
        if not self.names:
            self._start = newcomers[0].track[t].copy()
        elif self.rejoin:
            recent = self.n_frames + t - self._last_seen <= max(_REJOIN_SECONDS * self.fps, 1)
            reach = _REJOIN_DISTANCE * _unit(self._sums, self.scale)
            pairs = sorted(
                (math.dist(entity.track[t], self._held[0, node]), k, node)
                for k, entity in enumerate(newcomers)
                for node in np.flatnonzero(recent)
                if self.labels[node] == (entity.kind, entity.label)
            )
            for distance, k, node in pairs:
                free = self.names[node] not in present and newcomers[k].name not in self.names
                if free and distance <= reach:
                    self.names[node] = newcomers[k].name
            newcomers = [entity for entity in newcomers if entity.name not in self.names]
        self.names += [entity.name for entity in newcomers]
        self.labels += [(entity.kind, entity.label) for entity in newcomers]
        roles = [_ROLES[entity.part] if entity.kind == "joint" else OBJECT for entity in newcomers]
        self.roles = np.concatenate([self.roles, np.array(roles, np.intp)])
        self._last_seen = np.concatenate([self._last_seen, np.zeros(len(roles), np.intp)])
        unknown = np.full((2, len(roles), len(self._start)), np.nan)
        self._held = np.concatenate([self._held, unknown], axis=1)


@inline
def distance(one: Array, i: int, other: Array, j: int) -> float:
    """Return the distance between row i of one array and row j of another."""
    total = 0.0
    for axis in range(one.shape[1]):
        total += (one[i, axis] - other[j, axis]) ** 2
    return math.sqrt(total)


@inline
def gap(position: Array, size: Array, i: int, j: int, per_unit: float) -> float:
    """Return the distance between two nodes' boxes at one frame, in units."""
    total = 0.0
    for axis in range(position.shape[1]):
        apart = abs(position[i, axis] - position[j, axis]) * per_unit
        for side in (size[i, axis], size[j, axis]):
            apart -= (DEFAULT_SIDE if math.isnan(side) else side * per_unit) / 2
        total += max(apart, 0.0) ** 2
    return math.sqrt(total)


@inline
def remoteness(position: Array, size: Array, i: int, j: int, per_unit: float) -> float:
    """Return the gap between two nodes, plus a little for their centres: many boxes overlap."""
    return gap(position, size, i, j, per_unit) + 0.1 * distance(position, i, position, j) * per_unit


@inline
def mean_side(size: Array, i: int) -> float:
    """Return the mean side of a node's box, or NaN if it has none."""
    total = 0.0
    for axis in range(size.shape[1]):
        total += size[i, axis]
    return total / size.shape[1]


@kernel
def _unit(sums: Array, scale: float) -> float:
    """Return the given scale, or else the mean so far of the most trusted measure that has one."""
    if scale:
        return scale
    for k in range(len(sums)):
        if sums[k, 1]:
            return _UNIT_FACTORS[k] * sums[k, 0] / sums[k, 1]
    return 0.0


@inline
def _count(sums: Array, k: int, length: float) -> None:
    if length > 0:
        sums[k, 0] += length
        sums[k, 1] += 1


@kernel
def _follow(
    given: Array,
    owners: Array,
    roles: Array,
    scale: float,
    offset: int,
    start: int,
    stop: int,
    memory: tuple,
    out: tuple,
) -> None:
    """Fill in frames ``start:stop`` of a chunk, over which no node changes its owner."""
    held, last_seen, origin, sums = memory
    frames, source, per_unit = out
    position, origin = held[0], origin.reshape(1, -1)
    for t in range(start, stop):
        for node, k in enumerate(owners):
            if k >= 0 and not math.isnan(given[0, k, t, 0]):
                source[t, node], last_seen[node] = k, offset + t
                if roles[node] != OBJECT:
                    _count(sums, int(roles[node] != HEAD), mean_side(given[1, k], t))
            for part in range(2):
                for axis in range(held.shape[2]):
                    if source[t, node] >= 0 and not math.isnan(given[part, k, t, axis]):
                        held[part, node, axis] = given[part, k, t, axis]
                    frames[part, t, node, axis] = held[part, node, axis]
        if not (scale or sums[0, 1] or sums[1, 1]):
            squares, n_joints, extent = 0.0, 0, 0.0
            for i in range(len(roles)):
                extent += distance(position, i, origin, 0) ** 2 / len(roles)
                if roles[i] != OBJECT:
                    n_joints += 1
                    for j in range(i):
                        if roles[j] != OBJECT:
                            squares += distance(position, i, position, j) ** 2
            _count(sums, 2, math.sqrt(squares) / max(n_joints, 1))  # their RMS from their centre
            _count(sums, 3, math.sqrt(extent))
        unit = _unit(sums, scale)
        per_unit[t] = 1 / unit if unit else 0.0


@kernel
def nearest_objects(frames: Frames, roles: Array) -> Array:
    """Return the object nearest a hand at each frame, or -1. Without hands, the first seen."""
    nearest = np.full(len(frames.per_unit), -1)
    for t, per_unit in enumerate(frames.per_unit):
        position, size, least = frames.position[t], frames.size[t], np.inf
        for i in range(len(roles)):
            if roles[i] == OBJECT and not math.isnan(position[i, 0]):
                nearest[t] = i if nearest[t] < 0 else nearest[t]
                for j in range(len(roles)):
                    apart = (
                        remoteness(position, size, i, j, per_unit) if roles[j] == HAND else np.inf
                    )
                    if apart < least:
                        nearest[t], least = i, apart
    return nearest
