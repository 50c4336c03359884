"""Biovision hierarchy files."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from skaction._body import Skeleton
from skaction._core import Array
from skaction.io._recording import Options, Recording, read_text

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_TOKEN = re.compile(
    r"\b(?:ROOT|JOINT)[ \t]+(?P<joint>[^\n{]+)|\b(?P<site>End\s+Site)|(?P<close>})"
    r"|\bOFFSET(?P<offset>(?:\s+[-+.\de]+){3})|\bCHANNELS\s+(?P<count>\d+)"
    r"(?P<channels>(?:\s+[XYZ](?:position|rotation))*)",
    re.IGNORECASE,
)


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] = field(default_factory=list)
    #: The column of the motion for each axis, in the file's order.
    position: dict[str, int] = field(default_factory=dict)
    rotation: dict[str, int] = field(default_factory=dict)


def read_bvh(path: str, options: Options) -> Recording:
    """Read the world positions of a BVH file's joints."""
    text = read_text(path, options)
    if not text.lstrip()[:9].upper() == "HIERARCHY":
        raise ValueError("it does not start with HIERARCHY.")
    if not (motion := _MOTION.search(text)):
        raise ValueError(
            "it has no MOTION section with Frames and Frame Time. It may be cut short."
        )
    joints, n_channels, skeleton = _read_hierarchy(text[: motion.start()])
    n_frames, rows = int(motion[1]), [r for r in text[motion.end() :].split("\n") if r.strip()]
    if len(rows) != n_frames or not rows:
        raise ValueError(
            f"it declares {n_frames} frames, but has {len(rows)}. It may be cut short."
        )
    if (width := len(rows[-1].split())) != n_channels:
        raise ValueError(
            f"its last frame has {width} values, but its joints have {n_channels} channels. It may "
            "be cut short."
        )
    data = _positions(joints, np.loadtxt(rows, ndmin=2))
    return Recording(data, fps=_rate(motion[2]), skeleton=skeleton, names=skeleton.joints)


@lru_cache(maxsize=16)
def _read_hierarchy(text: str) -> tuple[list[_Joint], int, Skeleton]:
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
            if not (joint := opened.pop()).offset:
                raise ValueError(f"its joint {joint.name!r} has no OFFSET of three numbers.")
        elif token["offset"]:
            opened[-1].offset = [float(value) for value in token["offset"].split()]
        else:
            channels = token["channels"].upper().split()
            if len(channels) != int(token["count"]):
                raise ValueError(
                    f"its joint {opened[-1].name!r} declares {token['count']} channels, but "
                    f"{len(channels)} are positions or rotations."
                )
            for channel in channels:
                getattr(opened[-1], channel[1:].lower())[channel[0]] = n_channels
                n_channels += 1
    if opened or not joints:
        raise ValueError("its hierarchy has no ROOT, or a brace that is never closed.")
    names = [joint.name for joint in joints]
    bones = [(names[joint.parent], joint.name) for joint in joints[1:]]
    return joints, n_channels, Skeleton(names, bones, names[0], dims=(3,))


def _positions(joints: list[_Joint], motion: Array) -> Array:
    """Apply each joint's rotations, in its channels' order, to everything below it."""
    from scipy.spatial.transform import Rotation

    by_order = defaultdict(list)
    for index in {joint.parent for joint in joints[1:]}:
        by_order["".join(joints[index].rotation)].append(index)
    turns = dict.fromkeys(by_order.pop("", ()), np.eye(3))
    for order, indices in by_order.items():
        angles = motion[:, [list(joints[index].rotation.values()) for index in indices]]
        rotations = Rotation.from_euler(order, angles.reshape(-1, len(order)), degrees=True)
        turns.update(
            zip(indices, rotations.as_matrix().reshape(len(motion), -1, 3, 3).swapaxes(0, 1))
        )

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
