"""What a graph knows of each node: its motion at each step, and cues that it is about to be used.

Lengths are in the scene's unit. Nothing depends on a later frame, or on the camera's bearing.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array, check_memory, inline, kernel
from skaction._scenes._scene import Entity
from skaction._scenes._tracks import (
    DEFAULT_SIDE,
    HAND,
    HEAD,
    OBJECT,
    Frames,
    Tracks,
    distance,
    find_rows,
    gap,
    mean_side,
    put,
    record,
    remoteness,
)

#: Saved models know these columns by their places, so new ones go at the end.
MOTION = record(
    numbers="rise climb stride height has_moved visible near_hand near_head near_object near_twin"
)
#: The first five concern the nearest hand.
CUES = record(
    numbers="gap apart gap_beyond_least closing closing_slowly most_closing nearest_object side "
    "speed greatest_speed reach still moved_last touched untouched visible elapsed grown shrunk"
)
#: A node's positions: when first seen, at the last step, trailing it by ``_LAGS``, at the last
#: frame, and where its last velocity leads; and the sides of its last three boxes. Its greatest
#: displacement, its mean distance from where it was expected, over ``age`` frames, its seconds in
#: each of four states, and its box's side: now, at first and at most.
MEMORY = record(
    points="first stepped recent earlier last expected sides",
    numbers="reach still touched untouched jitter age resting side first_side most_side",
    counts="serial twins",
)
_LAGS = (0.25, 0.75)  # seconds
_MOVING, _STIRRING, _TOUCHING, _FAR = 0.12, 0.1, 0.05, 8.0  # units


class Observation(NamedTuple):
    """What a chunk of frames adds. Where a node is none yet, or no longer, it has zeros."""

    frames: Frames
    #: (n_nodes, n_steps, len(MOTION)): the tracks that are aligned.
    motion: Array
    #: (n_steps, n_nodes, n_nodes): exp(-distance).
    nearness: Array
    #: (n_frames asked for, n_nodes, len(CUES)).
    cues: Array


class Observer(Tracks):
    """Describes a scene chunk by chunk, with a step of motion every ``step`` seconds."""

    def __init__(
        self, fps: float, up: str, scale: float | None, step: float, each_name: bool = False
    ) -> None:
        super().__init__(fps, up, scale, each_name)
        self.frames_per_step, self.n_steps, self.per_unit = step * fps, 0, 0.0
        self.memory = np.zeros(0, MEMORY)

    def frame_of(self, step: Array | int) -> Array:
        """Return the frame at which a step is taken."""
        return np.floor(step * self.frames_per_step + 0.499).astype(np.intp)

    def observe(
        self, entities: Sequence[Entity], n_frames: int, cue_frames: Any = (), repeat: int = 1
    ) -> Observation:
        """Take frames as ``follow`` does; ``cue_frames`` are ascending indices into its result."""
        offset, frames = self.n_frames, self.follow(entities, n_frames, repeat)
        serials, n_nodes = frames.nodes["serial"], len(frames.nodes)
        if serials.tolist() != self.memory["serial"].tolist():
            rows = find_rows(self.memory["serial"], serials)
            self.memory = np.concatenate([self.memory, np.zeros(1, MEMORY)], dtype=MEMORY)[rows]
            self.memory["serial"] = serials
            self.memory["twins"] = [self.labels.index(label) for label in self.labels]
        steps = self.frame_of(np.arange(self.n_steps, self.n_frames / self.frames_per_step + 1))
        steps = steps[steps < self.n_frames] - offset
        check_memory(
            24.0 * len(steps) * n_nodes**2,
            f"A graph of {n_nodes:,} entities over {len(steps):,} steps",
            "Leave out the entities that play no part, or raise step.",
        )
        self.n_steps, self.per_unit = self.n_steps + len(steps), float(frames.per_unit[-1])
        motion = np.zeros((n_nodes, len(steps)), MOTION)
        cues = np.zeros((len(cue_frames), n_nodes), CUES)
        nearness = np.zeros((len(steps), n_nodes, n_nodes))
        clock = (self.fps, offset, steps, np.array(cue_frames, np.intp))
        _observe(*frames, self.memory, clock, motion, nearness, cues)
        motion, cues = (table[..., None].view(float) for table in (motion, cues))
        # The trees draw thresholds evenly, so the cues' small values are spread out.
        return Observation(frames, motion, nearness, cues / (1 + np.abs(cues)))


@kernel
def _observe(
    sights: Array,
    nodes: Array,
    per_units: Array,
    memory: Array,
    clock: tuple,
    motion: Array,
    nearness: Array,
    cues: Array,
) -> None:
    fps, offset, steps, cue_frames = clock
    roles = np.empty(len(nodes), np.intp)
    step = cue = 0
    for t, per_unit in enumerate(per_units):
        for i, node in enumerate(nodes):
            roles[i] = node.role if sights[t, i].since >= 0 else -1
        _remember(sights[t], roles, memory, per_unit, fps, offset + t)
        while step < len(steps) and steps[step] == t:
            _take_step(sights[t], roles, memory, per_unit, motion[:, step], nearness[step])
            step += 1
        if cue < len(cue_frames) and cue_frames[cue] == t:
            _read_cues(sights[t], roles, memory, per_unit, (offset + t) / fps, cues[cue])
            cue += 1


@kernel
def _remember(
    sights: Array, roles: Array, memory: Array, per_unit: float, fps: float, now: int
) -> None:
    fast, slow = -math.expm1(-1 / (fps * _LAGS[0])), -math.expm1(-1 / (fps * _LAGS[1]))
    for i, own in enumerate(memory):
        if roles[i] < 0:
            continue
        here = sights[i].position
        if sights[i].since == now:
            for place in (own.first, own.stepped, own.recent, own.earlier, own.last, own.expected):
                put(place, here)
            own.reach = own.touched = own.age = 0.0
            own.still = own.untouched = own.resting = np.inf
        own.age += 1
        own.jitter += (distance(here, own.expected) - own.jitter) / own.age
        for axis in range(3):
            own.expected[axis], own.last[axis] = 2 * here[axis] - own.last[axis], here[axis]
            own.recent[axis] += fast * (here[axis] - own.recent[axis])
            own.earlier[axis] += slow * (here[axis] - own.earlier[axis])
        own.reach = max(own.reach, distance(own.recent, own.first))
        own.sides[int(own.age) % 3] = mean_side(sights[i].size)
        a, b, c = own.sides[0], own.sides[1], own.sides[2]
        own.side = max(min(a, b), min(max(a, b), c))  # their median, which one wild box cannot move
        own.most_side = max(own.most_side, own.side)
        if own.age <= 3 or not own.first_side > 0:
            own.first_side = own.most_side = own.side
        stirring = distance(own.recent, own.earlier) * per_unit > _STIRRING
        own.resting = 0.0 if stirring else own.resting + 1 / fps
        if roles[i] == OBJECT:
            moving, touching = distance(here, own.recent) * per_unit > _MOVING, False
            for j in range(len(roles)):
                if roles[j] == HAND and gap(sights[i], sights[j], per_unit) <= _TOUCHING:
                    touching = True
            own.still = 0.0 if moving else own.still + 1 / fps
            own.touched = own.touched + 1 / fps if touching else 0.0
            own.untouched = 0.0 if touching else own.untouched + 1 / fps


@inline
def _tamed(length: float) -> float:
    """Limit a length: a wild first position is found out only after the first step is taken."""
    return min(max(length, -_FAR), _FAR)


@kernel
def _take_step(
    sights: Array, roles: Array, memory: Array, per_unit: float, motion: Array, nearness: Array
) -> None:
    level, weight = 0.0, 0.0  # the head's height, or without one the joints' mean height
    has_head = (roles == HEAD).any()
    for i, role in enumerate(roles):
        if role == HEAD or (role > OBJECT and not has_head):
            level, weight = level + sights[i].position[0], weight + 1
    for i, own in enumerate(memory):
        if roles[i] < 0:
            continue
        here, out = sights[i].position, motion[i]
        for j, role in enumerate(roles):
            if j != i and role >= 0:
                near = nearness[i, j] = math.exp(-distance(here, sights[j].position) * per_unit)
                out.near_hand = max(out.near_hand, near * (role == HAND))
                out.near_head = max(out.near_head, near * (role == HEAD))
                out.near_object = max(out.near_object, near * (role == OBJECT))
                if role == OBJECT and memory[j].twins == own.twins:
                    out.near_twin = max(out.near_twin, 2 * near)
        out.rise = _tamed((here[0] - own.first[0]) * per_unit)
        out.climb = 1.5 * _tamed((here[0] - own.stepped[0]) * per_unit)
        out.stride = _tamed(distance(here, own.stepped) * per_unit)
        out.height = 0.5 * _tamed((here[0] - level / weight) * per_unit) if weight else 0.0
        out.has_moved = -math.expm1(-own.reach * per_unit)
        out.visible = roles[i] != OBJECT or sights[i].entity >= 0
        put(own.stepped, here)


@kernel
def _read_cues(
    sights: Array, roles: Array, memory: Array, per_unit: float, seconds: float, cues: Array
) -> None:
    """Describe each object by its motion and history, and by the things and joints around it."""
    objects = [i for i in range(len(roles)) if roles[i] == OBJECT]
    fastest, least_still = 0.0, np.inf
    for i in objects:
        cues[i].speed = distance(sights[i].position, memory[i].recent) * per_unit / _LAGS[0]
        fastest, least_still = max(fastest, cues[i].speed), min(least_still, memory[i].still)
    for i in objects:
        out, own, side = cues[i], memory[i], mean_side(sights[i].size)
        out.gap = out.apart = out.nearest_object = _FAR
        for j in objects:
            apart = distance(sights[i].position, sights[j].position) * per_unit
            out.nearest_object = min(out.nearest_object, apart if j != i else _FAR)
        if own.side > 0:  # a door or a lid changes a box
            out.grown = 5 * math.log(own.most_side / own.first_side)
            out.shrunk = 5 * math.log(own.most_side / own.side)
        out.side = DEFAULT_SIDE if math.isnan(side) else side * per_unit
        out.reach, out.moved_last = own.reach * per_unit, own.still == least_still < np.inf
        out.still, out.untouched = min(own.still, 1e3), min(own.untouched, 1e3)
        out.touched, out.visible, out.elapsed = own.touched, sights[i].entity >= 0, seconds / 5
        out.most_closing, out.greatest_speed = -_FAR, fastest
    _read_hands(sights, roles, memory, per_unit, objects, cues)


@kernel
def _read_hands(
    sights: Array, roles: Array, memory: Array, per_unit: float, objects: list, cues: Array
) -> None:
    least_remote = np.full(len(roles), np.inf)
    for j in [j for j in range(len(roles)) if roles[j] == HAND]:
        hand, past, least_gap = sights[j], memory[j], _FAR
        for i in objects:
            least_gap = min(least_gap, gap(sights[i], hand, per_unit))
        for i in objects:
            out, apart = cues[i], distance(sights[i].position, hand.position) * per_unit
            closing = 2.5 * (distance(memory[i].recent, past.recent) * per_unit - apart)
            out.most_closing = max(out.most_closing, closing)
            remote = remoteness(sights[i], hand, per_unit)
            if remote < least_remote[i]:
                least_remote[i], out.apart, out.closing = remote, apart, closing
                out.gap = gap(sights[i], hand, per_unit)
                out.gap_beyond_least = out.gap - least_gap
                out.closing_slowly = distance(memory[i].earlier, past.earlier) * per_unit - apart
