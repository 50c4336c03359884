"""What a graph knows of each node: its motion at each step, and cues that it is about to be used.

Lengths are in the scene's unit. Nothing depends on a later frame, or on the camera's bearing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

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
    gap,
    mean_side,
    remoteness,
)

N_MOTION, N_CUES = 10, 17
# A node's remembered positions: when first seen, at the last step, trailing it by _LAGS, at the
# last frame, and where its last velocity leads.
_FIRST, _STEP, _RECENT, _EARLIER, _LAST, _EXPECTED = range(6)
_LAGS = (0.25, 0.75)  # seconds
# Its remembered numbers: greatest displacement, seconds in each of three states, and its mean
# distance from where it was expected, over so many frames.
_REACH, _STILL, _TOUCHED, _UNTOUCHED, _JITTER, _AGE = range(6)
_MOVING, _TOUCHING = 0.12, 0.05  # units
_FAR = 8.0


class Observation(NamedTuple):
    """What a chunk of frames adds. A node that is not yet seen has zeros."""

    frames: Frames
    #: (n_nodes, n_steps, N_MOTION): the tracks that are aligned.
    motion: Array
    #: (n_steps, n_nodes, n_nodes): exp(-distance).
    nearness: Array
    #: (n_frames asked for, n_nodes, N_CUES).
    cues: Array


class Observer:
    """Describes a scene chunk by chunk, with a step of motion every ``step`` seconds."""

    def __init__(self, tracks: Tracks, up: str, step: float) -> None:
        self.tracks = tracks
        self.frames_per_step = step * tracks.fps
        self.n_steps = 0
        self._up = ("xyz".index(up[1]), -1.0 if up[0] == "-" else 1.0)
        self._places = np.empty((6, 0, 0))
        self._numbers = np.empty((0, 6))

    @property
    def displacement(self) -> Array:
        """How far each node has been from where it was first seen, beyond the tracker's jitter."""
        return np.maximum(self._numbers[:, _REACH] - self._numbers[:, _JITTER], 0) * self._per_unit

    def frame_of(self, step: Array | int) -> Array:
        """Return the frame at which a step is taken."""
        return np.floor(step * self.frames_per_step + 0.499).astype(np.intp)

    def extend(self, entities: Sequence[Entity], n_frames: int, cue_frames: Array) -> Observation:
        """Take the next frames; ``cue_frames`` are ascending indices into them."""
        tracks, offset = self.tracks, self.tracks.n_frames
        frames = tracks.extend(entities, n_frames)
        _, n_nodes, n_dims = frames.position.shape
        if n_nodes > len(self._numbers) or not offset:
            places, numbers = np.full((6, n_nodes, n_dims), np.nan), np.zeros((n_nodes, 6))
            numbers[:, [_STILL, _UNTOUCHED]] = np.inf
            if known := len(self._numbers):
                places[:, :known], numbers[:known] = self._places, self._numbers
            self._places, self._numbers = places, numbers
            self._codes = np.array([tracks.labels.index(label) for label in tracks.labels], np.intp)
        steps = self.frame_of(np.arange(self.n_steps, tracks.n_frames / self.frames_per_step + 1))
        steps = steps[steps < tracks.n_frames] - offset
        check_memory(
            24.0 * len(steps) * n_nodes**2,
            f"A graph of {n_nodes:,} entities over {len(steps):,} steps",
            "Leave out the tracker's short false tracks, or raise step.",
        )
        self.n_steps += len(steps)
        self._per_unit = frames.per_unit[-1]
        seen = Observation(
            frames,
            np.zeros((n_nodes, len(steps), N_MOTION)),
            np.zeros((len(steps), n_nodes, n_nodes)),
            np.zeros((len(cue_frames), n_nodes, N_CUES)),
        )
        nodes = (tracks.roles, self._codes, self._places, self._numbers)
        _observe(seen, nodes, self._up, tracks.fps, offset, steps, cue_frames)
        return seen


@kernel
def _observe(
    seen: Observation,
    nodes: tuple,
    up: tuple[int, float],
    fps: float,
    offset: int,
    steps: Array,
    cue_frames: Array,
) -> None:
    frames, (roles, _, places, numbers) = seen.frames, nodes
    first, recent, expected = places[_FIRST], places[_RECENT], places[_EXPECTED]
    fast, slow = -math.expm1(-1 / (fps * _LAGS[0])), -math.expm1(-1 / (fps * _LAGS[1]))
    n = step = cue = 0
    for t, per_unit in enumerate(frames.per_unit):
        position, size = frames.position[t], frames.size[t]
        while n < len(roles) and not math.isnan(position[n, 0]):  # nodes are in order of appearing
            n += 1
        for i in range(n):
            if not numbers[i, _AGE]:
                for place in range(len(places)):
                    for axis in range(position.shape[1]):
                        places[place, i, axis] = position[i, axis]
            numbers[i, _AGE] += 1
            surprise = distance(position, i, expected, i)
            numbers[i, _JITTER] += (surprise - numbers[i, _JITTER]) / numbers[i, _AGE]
            for axis in range(position.shape[1]):
                here = position[i, axis]
                expected[i, axis], places[_LAST, i, axis] = 2 * here - places[_LAST, i, axis], here
                recent[i, axis] += fast * (here - recent[i, axis])
                places[_EARLIER, i, axis] += slow * (here - places[_EARLIER, i, axis])
            numbers[i, _REACH] = max(numbers[i, _REACH], distance(recent, i, first, i))
            if roles[i] == OBJECT:
                moving = distance(position, i, recent, i) * per_unit > _MOVING
                touching = False
                for j in range(n):
                    if roles[j] == HAND and gap(position, size, i, j, per_unit) <= _TOUCHING:
                        touching = True
                numbers[i, _STILL] = 0.0 if moving else numbers[i, _STILL] + 1 / fps
                numbers[i, _TOUCHED] = numbers[i, _TOUCHED] + 1 / fps if touching else 0.0
                numbers[i, _UNTOUCHED] = 0.0 if touching else numbers[i, _UNTOUCHED] + 1 / fps
        while step < len(steps) and steps[step] == t:
            _take_step(seen, nodes, n, t, step, up)
            step += 1
        if cue < len(cue_frames) and cue_frames[cue] == t:
            _read_cues(frames, nodes, n, t, (offset + t) / fps, seen.cues[cue])
            cue += 1


@kernel
def _take_step(
    seen: Observation, nodes: tuple, n: int, t: int, step: int, up: tuple[int, float]
) -> None:
    roles, codes, places, numbers = nodes
    position, per_unit = seen.frames.position[t], seen.frames.per_unit[t]
    axis, upward = up[0], up[1] * per_unit
    level, weight = 0.0, 0.0  # the head's height, or without one the joints' mean height
    has_head = (roles[:n] == HEAD).any()
    for i in range(n):
        if roles[i] == HEAD or (roles[i] != OBJECT and not has_head):
            level, weight = level + position[i, axis], weight + 1
    for i in range(n):
        hand = head = thing = twin = 0.0
        for j in range(n):
            if j != i:
                near = math.exp(-distance(position, i, position, j) * per_unit)
                seen.nearness[step, i, j] = near
                hand = max(hand, near * (roles[j] == HAND))
                head = max(head, near * (roles[j] == HEAD))
                thing = max(thing, near * (roles[j] == OBJECT))
                twin = max(twin, near * (roles[j] == OBJECT and codes[j] == codes[i]))
        height, out = position[i, axis], seen.motion[i, step]
        out[0] = (height - places[_FIRST, i, axis]) * upward
        out[1] = 1.5 * (height - places[_STEP, i, axis]) * upward
        out[2] = distance(position, i, places[_STEP], i) * per_unit
        out[3] = 0.5 * (height - level / weight) * upward if weight else 0.0
        out[4] = -math.expm1(-numbers[i, _REACH] * per_unit)
        out[5] = roles[i] != OBJECT or seen.frames.entity[t, i] >= 0
        out[6], out[7], out[8], out[9] = hand, head, thing, 2 * twin
        for each in range(position.shape[1]):
            places[_STEP, i, each] = position[i, each]


@inline
def _closing(position: Array, before: Array, i: int, j: int) -> float:
    return distance(before, i, before, j) - distance(position, i, position, j)


@kernel
def _read_cues(frames: Frames, nodes: tuple, n: int, t: int, seconds: float, cues: Array) -> None:
    """Describe each object by its motion, its history, and the hand that is nearest to it."""
    roles, _, places, numbers = nodes
    position, size, per_unit = frames.position[t], frames.size[t], frames.per_unit[t]
    recent, earlier = places[_RECENT], places[_EARLIER]
    fastest, least_still, least_gap = 0.0, np.inf, np.full(n, _FAR)
    for i in range(n):
        if roles[i] == OBJECT:
            fastest = max(fastest, distance(position, i, recent, i) * per_unit)
            least_still = min(least_still, numbers[i, _STILL])
            for j in range(n):
                if roles[j] == HAND:
                    least_gap[j] = min(least_gap[j], gap(position, size, i, j, per_unit))
    for i in range(n):
        if roles[i] != OBJECT:
            continue
        out, best = cues[i], np.inf
        out[0] = out[1] = out[6] = _FAR
        out[5] = -_FAR
        for j in range(n):
            apart = distance(position, i, position, j) * per_unit
            if roles[j] == OBJECT and j != i:
                out[6] = min(out[6], apart)
            if roles[j] == HAND:
                between = gap(position, size, i, j, per_unit)
                closing = 2.5 * _closing(position, recent, i, j) * per_unit
                out[5] = max(out[5], closing)
                remote = remoteness(position, size, i, j, per_unit)
                if remote < best:
                    best = remote
                    out[0], out[1], out[2], out[3] = between, apart, between - least_gap[j], closing
                    out[4] = _closing(position, earlier, i, j) * per_unit
        side = mean_side(size, i)
        out[7] = DEFAULT_SIDE if math.isnan(side) else side * per_unit
        out[8] = 4 * distance(position, i, recent, i) * per_unit
        out[9] = 4 * fastest
        out[10] = numbers[i, _REACH] * per_unit
        out[11] = min(numbers[i, _STILL], 1e3)
        out[12] = numbers[i, _STILL] == least_still and least_still < np.inf
        out[13] = numbers[i, _TOUCHED]
        out[14] = min(numbers[i, _UNTOUCHED], 1e3)
        out[15] = frames.entity[t, i] >= 0
        out[16] = seconds / 5
        for k in range(N_CUES):  # the trees draw thresholds evenly, so spread out the small values
            out[k] /= 1 + abs(out[k])
