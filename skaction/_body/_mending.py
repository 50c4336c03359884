"""Mending a tracker's faults as frames arrive: lost, jumping and side-swapped joints.

A frame without a fault passes bit for bit. Lengths are in units of the body's longest bone, at the
size that the body has in that frame.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._body._anatomy import find_links, find_swaps
from skaction._body._geometry import CUT, FALSE_START, bone_lengths, distance, norms
from skaction._body._skeleton import Skeleton
from skaction._core import Array, bare, part
from skaction._learn import Gaps, Solver, blend, drop_wild, infer, quantiles, sample_frames

#: A cut within so many frames that move makes those a false start.
_FALSE_START_FRAMES = 3
_SAMPLE, _RARE, _SIZE_KEEP = 2048, 0.998, 0.7
# A jump leaves every neighbour behind by more than is rare in training, within these bounds, and
# changes some bone by this share of its distance. Real movement turns a bone, and keeps its length.
_LEAST_JUMP, _MOST_JUMP, _STRETCH = 0.3, 0.6, 0.12
#: Most of a body does not move this far in a frame.
_LEAST_LEAP = 1.5
#: Where frames are far apart, a jump or leap is also this many times a brisk step in training.
_BEYOND_BRISK, _BRISK = 4.0, 0.75
#: A swap must save this much movement in all, and leave at most this share of it.
_LEAST_SWAP, _SWAP_SHARE = 0.5, 0.5
#: Sides that stay swapped for longer than they were right, or than this, are right after all.
_MOST_TRUST = 12


@part("Mending")
class Mending(NamedTuple):
    """What is learnt of a body, at its size in training."""

    #: (n_links, 2): neighbouring joints; then their usual distances, and the greatest of those.
    links: Array
    lengths: Array
    unit: float
    #: For each joint, the step away from its neighbours that is a jump; and that of a whole body.
    jumps: Array
    leap: float
    #: The orders of joints that a tracker may confuse with the right one.
    swaps: Array


@part("MendingMemory")
class Memory(NamedTuple):
    """What mending keeps from one frame to the next."""

    #: (n_joints, n_dims) each: the last frame as mended, or NaN; and where its motion leads next.
    before: Array
    expected: Array
    #: Whether each joint of ``before`` was seen, not inferred.
    seen: Array
    #: The body's size over that in training, the frames that have moved since the start, and those
    #: by which the sides have been right more often than swapped.
    size: float = 1.0
    age: int = 0
    trust: int = 0


def learn_mending(skeleton: Skeleton, flat: Sequence[Array]) -> Mending:
    """Learn how far joints move from frame to frame."""
    n_joints, links = len(skeleton.joints), find_links(skeleton)
    now, before = (sample_frames(flat, _SAMPLE, lag) for lag in (0, 1))
    now, steps = now.reshape(len(now), n_joints, -1), (now - before).reshape(len(now), n_joints, -1)
    lengths = bone_lengths(now, links)
    usual = quantiles(lengths, 0.5)
    sizes = quantiles((lengths / np.where(usual > 0, usual, np.nan)).T, 0.5)
    steps = steps / np.where(sizes > 0, sizes, np.nan)[:, None, None]
    parting, alone = bone_lengths(steps, links), np.full(now.shape[:2], np.nan)
    for joint in np.unique(links):
        alone[:, joint] = np.fmin.reduce(parting[:, (links == joint).any(axis=1)], axis=1)
    unit = float(usual.max(initial=0.0)) or np.inf  # without bones, no step is too far
    jumps = np.clip(quantiles(alone, _RARE), _LEAST_JUMP * unit, _MOST_JUMP * unit)
    jumps = np.maximum(jumps, _BEYOND_BRISK * quantiles(alone, _BRISK))
    brisk = float(quantiles(norms(steps).reshape(-1, 1), _BRISK)[0])
    leap = max(_LEAST_LEAP * unit, _BEYOND_BRISK * brisk)
    return Mending(links, usual, unit, jumps, leap, find_swaps(skeleton))


def mend(gaps: Gaps, body: Mending, state: Memory | None, joints: Array, cuts: Array) -> Memory:
    """Mend a recording's next contiguous frames in place, mark their cuts, and return the state."""
    if state is None:
        nothing = np.full(joints.shape[1:], np.nan)
        state = Memory(nothing, nothing, np.zeros(len(nothing), np.bool_))
    memory = Memory(state.before.copy(), state.expected.copy(), state.seen.copy(), *state[3:])
    flat = joints.reshape(len(joints), -1)
    drop_wild(gaps, flat)
    room = memory.before.reshape(-1), Solver.for_gaps(gaps), np.empty((2, joints.shape[1]))
    return Memory(*memory[:3], *_mend(gaps, body, memory, joints, flat, cuts, *room))


@bare
def _mend(
    gaps: Gaps,
    body: Mending,
    memory: Memory,
    joints: Array,
    flat: Array,
    cuts: Array,
    flat_before: Array,
    solver: Solver,
    spare: Array,
) -> tuple[float, int, int]:
    """``flat`` and ``flat_before`` are views of ``joints`` and ``memory.before``."""
    before, expected, seen, size, age, trust = memory
    for t in range(len(joints)):
        frame = joints[t]
        now, anew = _size(body, frame), math.isnan(before[0, 0])
        nobody = now == 0  # trackers write that as all joints in one place
        if not (anew or nobody):
            swapped = False
            for index in range(len(body.swaps)):
                if _is_swapped(frame, before, expected, body.swaps[index], body.unit * size):
                    swapped = True
                    if trust > 0:
                        _exchange(frame, body.swaps[index])
            trust += -1 if swapped else trust < _MOST_TRUST
            anew = trust < 0
            if not anew and _has_leapt(frame, before, body.leap * size):
                for j in range(len(seen)):
                    nobody |= seen[j]
                anew = not nobody  # one leap is a glitch; after a frame without anybody, a cut
        if now > 0 and not nobody:
            size = now if anew else blend(now, size, _SIZE_KEEP)
        parting, stretch = spare[0], spare[1]
        _measure_jumps(body.links, frame, before, parting, stretch)
        for j in range(len(frame)):
            jumped = seen[j] and size * body.jumps[j] < parting[j] < stretch[j] / _STRETCH
            lost = nobody or (jumped and not anew) or math.isnan(distance(frame, j, frame, j))
            seen[j] = not lost
            for axis in range(frame.shape[1] if lost else 0):
                frame[j, axis] = np.nan
        if anew:
            flat_before[0] = np.nan
        if infer(gaps, flat[t], flat_before, solver):
            if anew:
                cuts[t], trust = CUT if age > _FALSE_START_FRAMES else FALSE_START, 1
            moved = anew
            for j in range(len(frame)):
                for axis in range(frame.shape[1]):
                    step = 0.0 if anew else frame[j, axis] - before[j, axis]
                    moved |= step != 0
                    before[j, axis], expected[j, axis] = frame[j, axis], frame[j, axis] + step
            age += moved
    return size, age, trust


@bare
def _size(body: Mending, frame: Array) -> float:
    """Return the length of the bones in view over their usual length, or NaN for too few."""
    total, usual, count = 0.0, 0.0, 0
    for link in range(len(body.links)):
        length = distance(frame, body.links[link, 0], frame, body.links[link, 1])
        if length >= 0:
            total, usual, count = total + length, usual + body.lengths[link], count + 1
    return total / usual if count > 2 and usual > 0 else np.nan


@bare
def _has_leapt(frame: Array, before: Array, leap: float) -> bool:
    """Tell whether most of the joints in view have moved further than ``leap``."""
    votes = 0
    for j in range(len(frame)):
        step = distance(frame, j, before, j)
        votes += 1 if step > leap else -1 if step <= leap else 0
    return votes > 0


@bare
def _is_swapped(frame: Array, before: Array, expected: Array, swap: Array, unit: float) -> bool:
    """Tell whether another order of the joints is much nearer the last frame and the expected one.

    Seen flat, the sides of a turning body cross too, but they do so as their motion foretells.
    """
    for reference in (before, expected):
        kept = swapped = 0.0
        for j in range(len(swap)):
            step = distance(frame, j, reference, j)
            if swap[j] != j and step >= 0:
                kept += step
                swapped += distance(frame, j, reference, swap[j])
        if not (swapped < _SWAP_SHARE * kept and kept - swapped > _LEAST_SWAP * unit):
            return False
    return True


@bare
def _exchange(frame: Array, swap: Array) -> None:
    for j in range(len(swap)):
        other = swap[j]
        for axis in range(frame.shape[1] if other > j else 0):
            frame[j, axis], frame[other, axis] = frame[other, axis], frame[j, axis]


@bare
def _measure_jumps(
    links: Array, frame: Array, before: Array, parting: Array, stretch: Array
) -> None:
    """Write each joint's least step away from a neighbour, and the most that its bones change."""
    for j in range(len(frame)):
        parting[j], stretch[j] = np.inf, 0.0
    for link in range(len(links)):
        j, k, squares = links[link, 0], links[link, 1], 0.0
        for axis in range(frame.shape[1]):
            apart = frame[j, axis] - before[j, axis] - frame[k, axis] + before[k, axis]
            squares += apart * apart
        step = math.sqrt(squares)
        change = abs(distance(frame, j, frame, k) - distance(before, j, before, k))
        for end in (j, k):  # a lost neighbour gives NaN, which changes neither
            if step < parting[end]:
                parting[end] = step
            if change > stretch[end]:
                stretch[end] = change
