"""Biovision hierarchy files."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from skaction._body import Skeleton
from skaction._core import Array
from skaction.io._faults import parsing
from skaction.io._recording import Options, Recording, read_text

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_TOKEN = re.compile(
    r"\b(?:ROOT|JOINT)[ \t]+(?P<joint>[^\n{]+)|\b(?P<site>End\s+Site)|(?P<close>})"
    r"|\bOFFSET(?P<offset>(?:\s+[-+.\de]+){3})|\bCHANNELS\s+(?P<count>\d+)"
    r"(?P<channels>(?:\s+[XYZ](?:position|rotation))*)",
    re.IGNORECASE,
)
#: A first step so many times as long as the next ones is no movement.
_JUMP = 20


@dataclass(eq=False)
class _Joint:
    name: str
    parent: int
    #: The index after its last descendant.
    end: int = 0
    offset: list[float] = field(default_factory=list)
    #: The column of the motion for each axis, in the file's order.
    position: dict[str, int] = field(default_factory=dict)
    rotation: dict[str, int] = field(default_factory=dict)


def read_bvh(path: str, options: Options) -> Recording:
    """Read the world positions of a BVH file's joints."""
    text = read_text(path, options)
    if text.lstrip()[:9].upper() != "HIERARCHY" or not (motion := _MOTION.search(text)):
        raise ValueError("it lacks HIERARCHY, MOTION, Frames or Frame Time. It may be cut short.")
    joints, n_channels = _read_hierarchy(text[: motion.start()])
    n_frames, rows = int(motion[1]), [r for r in text[motion.end() :].split("\n") if r.strip()]
    counts = f"declares {n_frames} frames of {n_channels} values, but has {len(rows)}"
    if len(rows) < max(n_frames, 1) or len(rows[-1].split()) != n_channels:
        raise ValueError(f"it {counts}, or its last is incomplete. It may be cut short.")
    if len(rows) > n_frames:
        warnings.warn(f"{path} {counts}. All are read.", stacklevel=4)
    with parsing():
        values = np.loadtxt(rows, ndmin=2)
    body = _find_body(joints, np.ptp(values, axis=0) > 0)
    skeleton = _layout(tuple((joint.name, joints[joint.parent].name) for joint in joints[body]))
    data = np.ascontiguousarray(_positions(joints, values)[:, body])
    steps = np.abs(np.diff(data[:10], axis=0)).mean(axis=(1, 2))
    if len(steps) > 1 and steps[0] > _JUMP * max(steps[1:].max(), 0.002 * np.ptp(data[0], 0).max()):
        warnings.warn(f"{path} seems to start with a rest pose: use data[1:].", stacklevel=4)
    return Recording(data, fps=_rate(motion[2]), skeleton=skeleton, names=skeleton.joints)


def _find_body(joints: list[_Joint], varies: Array) -> slice:
    """Return the body's joints, without the still ones by which exporters tie it to the floor."""
    root = 0
    while not varies[[*joints[root].position.values(), *joints[root].rotation.values()]].any():
        children = [index for index, joint in enumerate(joints) if joint.parent == root]
        child = max(children, key=lambda index: joints[index].end - index, default=root)
        moves = varies[[*joints[child].position.values()]]
        if not (moves.any() or (len(moves) and len(children) == 1)):
            break
        root = child
    return slice(root, joints[root].end)


@lru_cache(maxsize=16)
def _layout(joints: tuple[tuple[str, str], ...]) -> Skeleton:
    bones = [(parent, name) for name, parent in joints[1:]]
    return Skeleton([name for name, _ in joints], bones, joints[0][0], dims=(3,))


@lru_cache(maxsize=16)
def _read_hierarchy(text: str) -> tuple[list[_Joint], int]:
    joints: list[_Joint] = []
    opened: list[_Joint] = []
    n_channels = 0
    for token in _TOKEN.finditer(text):
        if token["joint"]:
            if joints and not opened:
                raise ValueError("it has several ROOT joints. Export one skeleton a file.")
            name = token["joint"].strip()
            if any(joint.name == name for joint in joints):
                name = f"{name}_{len(joints)}"
            joints.append(_Joint(name, joints.index(opened[-1]) if opened else -1))
            opened.append(joints[-1])
        elif not opened:
            raise ValueError(f"its hierarchy has {token[0]!r} outside any joint.")
        elif token["site"]:
            opened.append(_Joint("", -1))
        elif token["close"]:
            opened[-1].end = len(joints)
            if not (joint := opened.pop()).offset:
                raise ValueError(f"its joint {joint.name!r} has no OFFSET of three numbers.")
        elif token["offset"]:
            opened[-1].offset = [float(value) for value in token["offset"].split()]
        else:
            channels = token["channels"].upper().split()
            if len(channels) != int(token["count"]):
                raise ValueError(f"its joint {opened[-1].name!r} has unknown or missing CHANNELS.")
            for channel in channels:
                getattr(opened[-1], channel[1:].lower())[channel[0]] = n_channels
                n_channels += 1
    if opened or not joints:
        raise ValueError("its hierarchy has no ROOT, or a brace that is never closed.")
    return joints, n_channels


def _positions(joints: list[_Joint], motion: Array) -> Array:
    """Apply each joint's rotations, in its channels' order, to everything below it."""
    from scipy.spatial.transform import Rotation

    by_order = defaultdict(list)
    for index in {joint.parent for joint in joints[1:]}:
        by_order["".join(joints[index].rotation)].append(index)
    turns = dict.fromkeys(by_order.pop("", ()), np.eye(3))
    for order, indices in by_order.items():
        angles = np.vstack([motion[:, [*joints[index].rotation.values()]] for index in indices])
        rotations = Rotation.from_euler(order, angles, degrees=True)
        turns.update(zip(indices, rotations.as_matrix().reshape(len(indices), -1, 3, 3)))
    positions = np.empty((len(motion), len(joints), 3))
    for index, joint in enumerate(joints):
        local = positions[:, index]
        local[:] = joint.offset
        for axis, column in joint.position.items():
            local[:, "XYZ".index(axis)] = motion[:, column]
        if index:
            turn = turns[joint.parent]
            local[:] = positions[:, joint.parent] + np.einsum("...ij,...j->...i", turn, local)
            if index in turns:
                turns[index] = turn @ turns[index]
    return positions


def _rate(frame_time: str) -> float:
    """Return 30 for 0.033333: a whole rate, where the digits given cannot tell it from this."""
    step = float(frame_time)
    if not 0 < step < np.inf:
        raise ValueError(f"its Frame Time is {frame_time}, but it must be above 0.")
    whole = max(round(1 / step), 1)
    precision = min(10.0 ** -len(frame_time.partition(".")[2].rstrip("0")), 0.005 * step)
    return float(whole) if abs(1 / whole - step) <= precision else 1 / step
