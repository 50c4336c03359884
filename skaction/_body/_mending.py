"""Mending a tracker's faults as frames arrive: lost, jumping and side-swapped joints.

A frame without a fault passes bit for bit. Lengths are in units of the body's longest bone, at the
size that the body has in that frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._body._anatomy import find_links, find_swaps
from skaction._body._geometry import CUT, FALSE_START, bone_lengths, distance
from skaction._body._skeleton import Skeleton
from skaction._core import Array, inline, kernel, part
from skaction._learn import (
    Gaps,
    drop_wild,
    infer,
    learn_gaps,
    median_of,
    new_solver,
    quantiles,
    sample_frames,
)

_FALSE_START_FRAMES = 3
_SAMPLE, _RARE = 2048, 0.998
# A jump leaves every neighbour behind by more than is rare in training, within these bounds, and
# changes some bone by this share of its distance. Real movement turns a bone, and keeps its length.
_LEAST_JUMP, _MOST_JUMP, _STRETCH = 0.3, 0.6, 0.12
# The whole body does not move this far in a frame, nor change its size by this factor.
_TELEPORT, _RESIZE = 1.5, 1.8
# A swap must save this much movement in all, and leave at most this share of it.
_LEAST_SWAP, _SWAP_SHARE = 0.5, 0.5
# Sides that stay swapped for longer than they were right, or than this, are right after all.
_MOST_TRUST = 12


@part("Mending")
class Mending(NamedTuple):
    """What is learnt of a body. Without links, only lost joints are mended."""

    #: (n_links, 2): neighbouring joints; then their usual and greatest distances, as in training.
    links: Array
    lengths: Array
    longest: Array
    unit: float
    #: For each joint, the step away from its neighbours that is a jump.
    jumps: Array
    swaps: Array


@part("MendingMemory")
class Memory(NamedTuple):
    """What mending keeps from one frame to the next."""

    #: (n_joints, n_dims) each: the last frame as mended, or NaN; and the joints that it refused.
    before: Array
    refused: Array
    #: Whether each joint of ``before`` was seen, not inferred.
    seen: Array
    #: One element each: the body's size over that in training, the frames that have moved since the
    #: start, and those by which the sides have been right more often than swapped.
    size: Array
    age: Array
    trust: Array


def learn_mending(skeleton: Skeleton, flat: Sequence[Array], trust: Array) -> tuple[Gaps, Mending]:
    """Learn what a fault looks like, in joints times ``trust``."""
    if (trust != 1).any():
        flat = [frames * np.resize(trust, frames.shape[1]) for frames in flat]
    n_joints, links = len(skeleton.joints), find_links(skeleton)
    now, before = (sample_frames(flat, _SAMPLE, lag) for lag in (0, 1))
    now, steps = now.reshape(len(now), n_joints, -1), (now - before).reshape(len(now), n_joints, -1)
    lengths, parting = bone_lengths(now, links), bone_lengths(steps, links)
    usual = quantiles(lengths, 0.5)
    sizes = quantiles((lengths / np.where(usual > 0, usual, np.nan)).T, 0.5)
    sizes = np.where(sizes > 0, sizes, np.nan)[:, None]
    unit = usual.max(initial=0.0)
    alone = np.full((n_joints, len(now)), np.nan)
    for end in links.T:
        np.fmin.at(alone, end, (parting / sizes).T)
    # Where many steps would be jumps, the frames are too far apart to check one another.
    parted = quantiles(alone.reshape(-1, 1), 0.75)[0] / _LEAST_JUMP
    moved = quantiles((np.linalg.norm(steps, axis=2) / sizes).reshape(-1, 1), 0.75)[0] / _TELEPORT
    mending = Mending(
        links if max(parted, moved) < unit else links[:0],
        usual,
        1.25 * np.clip(quantiles(lengths / sizes, 0.95), usual, 2 * usual) + 0.2 * unit,
        float(unit),
        np.clip(quantiles(alone.T, _RARE), _LEAST_JUMP * unit, _MOST_JUMP * unit),
        find_swaps(skeleton),
    )
    return learn_gaps(flat, now.shape[2]), mending


def mend(gaps: Gaps, body: Mending, state: Memory | None, joints: Array, cuts: Array) -> Memory:
    """Mend a recording's next frames in place, mark their cuts, and return the next state."""
    memory = Memory(*map(np.array, state)) if state else _new_memory(joints)
    _mend(gaps, body, joints, cuts, memory)
    return memory


@kernel
def _new_memory(joints: Array) -> Memory:
    nothing, seen = np.full(joints.shape[1:], np.nan), np.zeros(joints.shape[1], np.bool_)
    return Memory(nothing, nothing.copy(), seen, np.ones(1), np.zeros(1), np.zeros(1))


@kernel
def _mend(gaps: Gaps, body: Mending, joints: Array, cuts: Array, memory: Memory) -> None:
    before, solver = memory.before, new_solver(gaps)
    spare = np.empty((4, max(len(body.links), len(before))))
    for t in range(len(joints)):
        frame, flat = joints[t], joints[t].reshape(-1)
        drop_wild(gaps, flat, solver)
        for j in range(len(frame)):
            if np.isnan(frame[j].sum()):
                frame[j] = np.nan
        started = not np.isnan(before[0, 0])
        if len(body.links) and _check(body, frame, memory, spare):
            started, before[:], memory.seen[:] = False, np.nan, False
            _refuse_jumps(body, frame, memory, spare)
        for j in range(len(frame)):
            memory.seen[j] = not np.isnan(frame[j, 0])
        if infer(gaps, flat, before.reshape(-1), solver):
            if not started:
                cuts[t] = CUT if memory.age[0] > _FALSE_START_FRAMES else FALSE_START
                memory.trust[0] = 1
            moved = False
            for k, value in enumerate(flat):
                moved |= value != before.flat[k]
                before.flat[k] = value
            memory.age[0] += moved


@kernel
def _check(body: Mending, frame: Array, memory: Memory, spare: Array) -> bool:
    """Swap a frame's sides back and set its jumps to NaN, or tell that it starts anew."""
    before, refused, size = memory.before, memory.refused, _size(body, frame, spare[0])
    if size == 0:  # all joints in one place, as trackers write "nobody"
        frame[:] = np.nan
    size = size if size > 0 else memory.size[0]
    if np.isnan(before[0, 0]):
        memory.size[0] = size
        return True
    unit, swapped = body.unit * memory.size[0], 0
    for index, swap in enumerate(body.swaps):
        if _is_swapped(frame, before, swap, unit):
            _exchange(frame, swap)
            swapped |= 1 << index
    memory.trust[0] = min(memory.trust[0] + (-1 if swapped else 1), _MOST_TRUST)
    if memory.trust[0] < 0:
        for index in range(len(body.swaps) - 1, -1, -1):
            if swapped >> index & 1:
                _exchange(frame, body.swaps[index])
        return True
    resized = not 1 / _RESIZE < size / memory.size[0] < _RESIZE
    if resized or _moved(frame, before, spare[0]) > _TELEPORT * unit:
        # One such frame is a glitch. A second like it, or one after an absence, is a cut.
        if memory.seen.any() or _moved(frame, refused, spare[0]) > _TELEPORT * body.unit * size:
            refused[:], frame[:] = frame, np.nan
            return False
        memory.size[0] = size
        return True
    memory.size[0] += 0.3 * (size - memory.size[0])
    _refuse_jumps(body, frame, memory, spare)
    return False


@inline
def _size(body: Mending, frame: Array, ratios: Array) -> float:
    """Return the median length of the bones in view over their usual ones, or NaN for too few."""
    count = 0
    for link in range(len(body.links)):
        length = distance(frame, body.links[link, 0], frame, body.links[link, 1])
        if length >= 0 and body.lengths[link] > 0.1 * body.unit:
            ratios[count] = length / body.lengths[link]
            count += 1
    return median_of(ratios, count) if count > 2 else np.nan


@inline
def _moved(frame: Array, before: Array, steps: Array) -> float:
    """Return the median step of the joints that both frames have."""
    count = 0
    for j in range(len(frame)):
        steps[count] = distance(frame, j, before, j)
        count += steps[count] >= 0
    return median_of(steps, count)


@inline
def _is_swapped(frame: Array, before: Array, swap: Array, unit: float) -> bool:
    """Tell whether another order of the joints is much nearer the last frame."""
    kept = swapped = 0.0
    for j, other in enumerate(swap):
        if other != j and not np.isnan(frame[j, 0]):
            kept += distance(frame, j, before, j)
            swapped += distance(frame, j, before, other)
    return swapped < _SWAP_SHARE * kept and kept - swapped > _LEAST_SWAP * unit


@inline
def _exchange(frame: Array, swap: Array) -> None:
    for j, other in enumerate(swap):
        for axis in range(frame.shape[1] * (other > j)):
            frame[j, axis], frame[other, axis] = frame[other, axis], frame[j, axis]


@kernel
def _refuse_jumps(body: Mending, frame: Array, memory: Memory, spare: Array) -> None:
    """Set to NaN the joints that have left all their neighbours, unless for a second frame."""
    before, refused, size = memory.before, memory.refused, memory.size[0]
    parting, stretch, excess = spare[1], spare[2], spare[3]
    parting[:], stretch[:], excess[:] = np.inf, 0.0, np.inf
    for link in range(len(body.links)):
        j, k = body.links[link, 0], body.links[link, 1]
        length = distance(frame, j, frame, k)
        if length >= 0:
            step = 0.0
            for axis in range(frame.shape[1]):
                step += (frame[j, axis] - before[j, axis] - frame[k, axis] + before[k, axis]) ** 2
            change = abs(length - distance(before, j, before, k))
            for end in (j, k):
                parting[end] = min(parting[end], np.sqrt(step))
                stretch[end] = max(stretch[end], change)
                excess[end] = min(excess[end], length - size * body.longest[link])
    for j in range(len(frame)):
        if memory.seen[j]:
            jumped = size * body.jumps[j] < parting[j] < stretch[j] / _STRETCH
        else:
            jumped = 0 < excess[j] < np.inf
        again = distance(frame, j, refused, j) < distance(frame, j, before, j)
        for axis in range(frame.shape[1]):
            refused[j, axis] = frame[j, axis] if jumped and not again else np.nan
            if jumped and not again:
                frame[j, axis] = np.nan
