"""What a graph knows of each node: a memory of its past, and its motion at each step.

Lengths are in the scene's unit. Nothing depends on a later frame, or on the camera's bearing.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from skaction._core import Array, bare, check_memory, inline, part
from skaction._learn import blend
from skaction._scenes._entity import Entity
from skaction._scenes._records import Row, as_numbers, carry_rows, distance, gap, mean_side, record
from skaction._scenes._tracks import HAND, HEAD, NODE, OBJECT, Frames, Tracks

#: Saved models know these columns by their places, so new ones go at the end.
MOTION = record(
    numbers="rise climb stride height has_moved visible near_hand near_head near_object near_twin"
)
#: What is remembered of a node.
#:
#: - Its box now; its positions when first seen, at the last step, at the last frame and trailing it
#:   by ``LAGS``; and where its last velocity leads.
#: - ``reach`` is its greatest displacement, ``jitter`` its mean distance from where it was expected
#:   over ``age`` frames, and ``movement`` the most by which its two trailing positions differed.
#: - The seconds for which it has been ``still``, ``touched``, ``untouched`` and ``resting``; and
#:   ``onset``, the scene's seconds before it first stirred.
#: - Its box's mean side: as given in the last two frames, and smoothed now, at first and at most.
#: - Its ``role`` is ``ABSENT`` where it is no node. Nodes of one label share a number in ``twins``.
MEMORY = record(
    points="position size first stepped last recent earlier expected",
    numbers="reach jitter age movement still touched untouched resting onset "
    "last_side older_side side first_side most_side",
    counts="serial twins role visible",
)
ABSENT = -1
LAGS = (0.25, 0.75)  # seconds
#: In units: beyond these a node is moving and stirring, and within this it touches a hand.
_MOVING, _STIRRING, _TOUCHING = 0.12, 0.1, 0.05
#: The most that a length counts: a wild first position is found out only after the first step.
FAR = 8.0


class Observation(NamedTuple):
    """What a chunk of frames adds. Where a node is none yet, or no longer, it has zeros."""

    frames: Frames
    #: (n_nodes, n_steps, len(MOTION)): the tracks that are aligned.
    motion: Array
    #: (n_steps, n_nodes, n_nodes): exp(-distance).
    nearness: Array
    #: (n_frames asked for, n_nodes) of ``MEMORY``.
    memories: Array


@part("SceneObserver")
@dataclass(frozen=True)
class Observer:
    """Describes a scene chunk by chunk, with a step of motion every ``step`` seconds."""

    tracks: Tracks
    step: float
    n_steps: int = 0
    #: A row for each of the tracks that is a node, in their order.
    memory: Array = field(default_factory=lambda: np.zeros(0, MEMORY))

    @property
    def onset(self) -> float:
        """The seconds before any node stirred; all so far, if none has."""
        onsets = self.memory["onset"][self.memory["resting"] < np.inf].tolist()
        return min(onsets, default=self.tracks.n_frames / self.tracks.fps)

    def frame_of(self, step: int) -> int:
        """Return the frame at which a step is taken."""
        return math.floor(step * (self.step * self.tracks.fps) + 0.499)

    def observe(
        self,
        entities: Sequence[Entity],
        n_frames: int,
        repeat: int = 1,
        memory_frames: Sequence[int] = (),
    ) -> tuple["Observer", Observation]:
        """Take frames as ``Tracks.follow`` does. ``memory_frames`` ascend from their first."""
        tracks, frames = self.tracks.follow(entities, n_frames, repeat)
        nodes, n_nodes, n_before = frames.nodes, len(frames.nodes), self.tracks.n_frames
        memory = carry_rows(self.memory, self.memory["serial"], nodes["serial"])
        memory["serial"] = nodes["serial"]
        memory["twins"] = [frames.labels.index(label) for label in frames.labels]
        steps: list[int] = []
        while (frame := self.frame_of(self.n_steps + len(steps))) < tracks.n_frames:
            steps.append(frame - n_before)
        check_memory(
            24.0 * len(steps) * n_nodes**2,
            f"A graph of {n_nodes:,} entities over {len(steps):,} steps",
            "Leave out the entities that play no part, or raise step.",
        )
        motion = np.zeros((n_nodes, len(steps)), MOTION)
        nearness = np.zeros((len(steps), n_nodes, n_nodes))
        memories = np.empty((len(memory_frames), n_nodes), MEMORY)
        given = (frames.sights, frames.per_unit, nodes, float(tracks.fps), n_before)
        asked = np.array(steps, np.intp), np.array(memory_frames, np.intp)
        _observe(*given, *asked, memory, motion, nearness, memories)
        memory = memory.take((nodes["status"] == NODE).nonzero()[0])
        later = Observer(tracks, self.step, self.n_steps + len(steps), memory)
        return later, Observation(frames, as_numbers(motion), nearness, memories)


@bare
def _observe(
    sights: Array,
    per_units: Array,
    nodes: Array,
    fps: float,
    n_before: int,
    steps: Array,
    memory_frames: Array,
    memory: Array,
    motion: Array,
    nearness: Array,
    memories: Array,
) -> None:
    fast, slow = math.exp(-1 / (fps * LAGS[0])), math.exp(-1 / (fps * LAGS[1]))
    step = kept = np.intp(0)
    for t in range(len(sights)):
        per_unit = per_units[t]
        for i in range(len(memory)):
            own, sight = memory[i], sights[t, i]
            own.role = nodes[i].role if sight.since >= 0 else ABSENT
            if own.role != ABSENT:
                own.position, own.size, own.visible = sight.position, sight.size, sight.entity >= 0
                _remember(own, sight.since == n_before + t, fast, slow, per_unit, 1 / fps)
                if own.resting == math.inf:
                    own.onset = (n_before + t + 1) / fps
        for i in range(len(memory)):
            own, is_touching = memory[i], False
            if own.role == OBJECT:
                for j in range(len(memory)):
                    if memory[j].role == HAND:
                        is_touching |= gap(own, memory[j], per_unit) <= _TOUCHING
                own.touched = own.touched + 1 / fps if is_touching else 0.0
                own.untouched = 0.0 if is_touching else own.untouched + 1 / fps
        while step < len(steps) and steps[step] == t:
            _take_step(memory, per_unit, step, motion, nearness)
            step += 1
        if kept < len(memory_frames) and memory_frames[kept] == t:
            for i in range(len(memory)):
                memories[kept, i] = memory[i]
            kept += 1


@inline
def _remember(
    own: Row, is_first: bool, fast: float, slow: float, per_unit: float, seconds: float
) -> None:
    """Bring a node's memory up to its new box, which comes ``seconds`` after the last."""
    here = own.position
    if is_first:
        own.first = own.stepped = own.recent = own.earlier = own.expected = own.last = here
        own.reach = own.touched = own.age = own.movement = 0.0
        own.still = own.untouched = own.resting = math.inf
    own.age += 1
    own.jitter += (distance(here, own.expected) - own.jitter) / own.age
    own.expected, own.last = own.last, here
    _approach(own.expected, here, -1.0)  # as far again
    _approach(own.recent, here, fast)
    _approach(own.earlier, here, slow)
    own.reach = max(own.reach, distance(own.recent, own.first))
    movement = distance(own.recent, own.earlier)
    own.movement = max(own.movement, movement)
    own.resting = 0.0 if movement * per_unit > _STIRRING else own.resting + seconds
    own.still = 0.0 if distance(here, own.recent) * per_unit > _MOVING else own.still + seconds
    # The median of three sides, which one wild box cannot move.
    a, b, c = own.older_side, own.last_side, mean_side(own.size)
    own.older_side, own.last_side, own.side = b, c, max(min(a, b), min(max(a, b), c))
    own.most_side = max(own.most_side, own.side)
    if own.age <= 3 or not own.first_side > 0:
        own.first_side = own.most_side = own.side


@inline
def _approach(point: Row, goal: Row, keep: float) -> None:
    point.up = blend(goal.up, point.up, keep)
    point.across = blend(goal.across, point.across, keep)
    point.depth = blend(goal.depth, point.depth, keep)


@inline
def _limited(length: float) -> float:
    return min(max(length, -FAR), FAR)


@inline
def _take_step(memory: Array, per_unit: float, step: int, motion: Array, nearness: Array) -> None:
    has_head, level, weight = False, 0.0, 0.0  # the head's height, or else the joints' mean height
    for i in range(len(memory)):
        has_head |= memory[i].role == HEAD
    for i in range(len(memory)):
        if memory[i].role == HEAD or (memory[i].role > OBJECT and not has_head):
            level, weight = level + memory[i].position.up, weight + 1
    for i in range(len(memory)):
        own, out = memory[i], motion[i, step]
        if own.role == ABSENT:
            continue
        here = own.position
        for j in range(len(memory)):
            other = memory[j]
            if j == i or other.role == ABSENT:
                continue
            near = nearness[step, i, j] = math.exp(-distance(here, other.position) * per_unit)
            out.near_hand = max(out.near_hand, near * (other.role == HAND))
            out.near_head = max(out.near_head, near * (other.role == HEAD))
            if other.role == OBJECT:
                out.near_object = max(out.near_object, near)
                out.near_twin = max(out.near_twin, 2 * near * (other.twins == own.twins))
        out.rise = _limited((here.up - own.first.up) * per_unit)
        out.climb = 1.5 * _limited((here.up - own.stepped.up) * per_unit)
        out.stride = _limited(distance(here, own.stepped) * per_unit)
        out.height = 0.5 * _limited((here.up - level / weight) * per_unit) if weight else 0.0
        out.has_moved = -math.expm1(-own.reach * per_unit)
        out.visible = own.role != OBJECT or own.visible != 0
        own.stepped = here
