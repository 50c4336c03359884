"""A skeleton's frames: its pose and motion, whoever and wherever it is, facing any way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._body import (
    FOLLOWS,
    SIZE_MEMORY,
    Cleaner,
    CleanerState,
    Skeleton,
    clean,
    distance,
    facing,
    find_axes,
    find_hands,
    find_limbs,
    find_partners,
    learn_cleaner,
    rebuild,
    runs_between,
    smooth,
    spread_nodes,
    swap_sides,
    usual_lengths,
)
from skaction._core import Array, inline, kernel, part
from skaction._features._describer import Describer, keep_of
from skaction._learn import known_mean, spread_picks

_SAMPLE_RECORDINGS, _SAMPLE_FRAMES, _N_KEY_NODES = 48, 8, 10
_MOTION_WEIGHT = 4.0
# A step's summary starts with these vectors of each node; the last two are as the camera sees them.
# Then come the root's travel and the logarithm of the body's scale.
_POSE, _CHANGE, _MOTION, _SEEN_POSE, _SEEN_MOTION, _N_VECTORS = range(6)


@part("Build")
class Build(NamedTuple):
    """How joints become a pose and its motion."""

    #: As :func:`rebuild` takes them.
    tree: Array
    lengths: Array
    fixed: Array
    size_memory: float
    #: The length that counts as 1, and whether motion before the camera is scaled as the body is.
    unit: float
    scaled: bool
    smoothing: float
    #: Motion is over this many frames, times this weight.
    lag: int
    weight: float
    #: Each node's weight in the line that is turned to the axis ``side``; all 0 turns nothing.
    across: Array
    up: int
    side: int
    #: The weight of the past in that line, at each step. Its mean is steadier than each frame's,
    #: and leaves a turn visible.
    steadiness: float


def learn_body(
    skeleton: Skeleton,
    recordings: Sequence[Array],
    lag: float,
    mirror: bool,
    orient: bool,
    *,
    codes: Array | None = None,
    facing_steps: float = np.inf,
) -> "Body":
    """Learn how to describe such recordings, which may have lost joints.

    Motion is over ``lag`` frames. The way that the body faces is its mean over about
    ``facing_steps`` steps. ``codes`` are the recordings' classes, where each has one.
    """
    n_joints, nodes = len(skeleton.joints), np.arange(len(skeleton.nodes))
    recordings = [frames.reshape(len(frames), n_joints, -1) for frames in recordings]
    partners, n_dims = find_partners(skeleton.nodes), recordings[0].shape[2]
    paired = (partners != nodes).any()
    recordings = [
        _in_order(None, x, partners[:n_joints])[1] for x in recordings if paired
    ] or recordings
    cleaner = learn_cleaner(skeleton, recordings)
    some = spread_picks(len(recordings), _SAMPLE_RECORDINGS)
    cleaned = [cleaner.step(None, recordings[i][:256])[1] for i in some]
    frames = np.concatenate([x[:: 1 + len(x) // _SAMPLE_FRAMES] for x in cleaned])
    tree, lengths = skeleton.tree(), usual_lengths(skeleton, frames)
    solid = n_dims > 2 and cleaner.trust.min() == 1
    fixed, positions = solid & (lengths > 0), np.array(skeleton.positions(frames))
    pose = rebuild(positions, tree, lengths, fixed, 1.0, np.zeros(2))[0].mean(axis=0)

    twins, lefts = swap_sides(skeleton)
    across, (up, side) = np.zeros(len(nodes)), (1, 0)
    images: list[tuple[Array, list[int]]] = [(nodes, [])]
    if paired and n_dims > 1:  # two people are turned by the line between them
        firsts = partners > nodes
        across = (partners < nodes) - 1.0 * firsts
        up = int(np.ptp(pose[firsts], axis=0).argmax())
        side = int(np.where(np.arange(n_dims) == up, -1, np.abs(across @ pose)).argmax())
        front = [3 - up - side] * (n_dims == 3)
        images += [(partners, [side, *front])] * (n_dims == 3 and orient)
        if mirror:
            images += [(twins[partners], [side])] + [(twins, front)] * (n_dims == 3)
    elif len(lefts) and n_dims > 1:
        across = np.isin(nodes, twins[lefts]) - 1.0 * np.isin(nodes, lefts)
        up, side = find_axes(pose, twins, lefts)
        images += [(twins, [side])] * mirror
    unit = float(np.abs(pose).max()) or 1.0
    turns = across * (orient and solid)
    steadiness = 1 - 1 / facing_steps
    timing = keep_of(lag), round(lag), _MOTION_WEIGHT
    build = Build(
        tree, lengths, fixed, SIZE_MEMORY, unit, True, *timing, turns, up, side, steadiness
    )
    keys = spread_nodes(pose, skeleton.nodes.index(skeleton.root), _N_KEY_NODES)
    return Body(
        skeleton,
        partners[:n_joints] if paired else None,
        cleaner,
        build,
        keys[np.array(np.triu_indices(len(keys), 1)).T],
        find_limbs(skeleton),
        find_hands(skeleton),
        np.array([order for order, _ in images]),
        np.array([1.0 - 2 * np.isin(range(n_dims), flipped) for _, flipped in images]),
    )


def _in_order(exchanged: bool | None, joints: Array, partners: Array) -> tuple[bool | None, Array]:
    """Put first the one of two people who is seen first, or else further left when first seen."""
    if exchanged is None and not np.isnan(joints).all():
        x = joints[np.isnan(joints).all(axis=(1, 2)).argmin(), :, 0]
        own = np.arange(len(partners))
        first, second = (
            np.inf if np.isnan(x[who]).all() else known_mean(x[who])
            for who in (partners > own, partners < own)
        )
        exchanged = bool(second < first)
    return exchanged, joints[:, partners] if exchanged else joints


@part("BodyCleaning")
class BodyCleaning(NamedTuple):
    """Whether two people are exchanged, once that is known, and the cleaner's state."""

    exchanged: bool | None
    cleaner: CleanerState | None


@part("BodyHistory")
class BodyHistory(NamedTuple):
    """What a body's description keeps from one chunk to the next."""

    n_frames: int
    past: Array
    size: Array
    lines: Array


@part("Body")
@dataclass(frozen=True, eq=False)
class Body(Describer[BodyCleaning, BodyHistory]):
    """Describes the joints of a skeleton."""

    skeleton: Skeleton
    partners: Array | None
    cleaner: Cleaner | None
    build: Build
    pairs: Array
    limbs: list[list[int]]
    hands: list[list[int]]
    orders: Array
    signs: Array

    @property
    def n_images(self) -> int:
        return len(self.orders)

    @property
    def takes_nan(self) -> bool:
        return self.cleaner is not None

    @cached_property
    def _parts(self) -> dict[str, list[int]]:
        kinds = {"limb": self.limbs, "hand": self.hands}
        return {f"{kind} {k}": x for kind, own in kinds.items() for k, x in enumerate(own)}

    @cached_property
    def _limb_links(self) -> Array:
        links = [(limb[0], k) for limb in self._parts.values() for k in limb[1:]]
        return np.array(links, np.intp).reshape(-1, 2)

    @cached_property
    def _width(self) -> int:
        return sum(self._widths().values())

    def _widths(self) -> dict[str, int]:
        n_nodes, n_dims = self.orders.shape[1], self.signs.shape[1]
        widths = dict.fromkeys(["pose", "change", "motion"], n_nodes * n_dims)
        widths |= {"seen pose": n_nodes * n_dims, "seen motion": n_nodes * n_dims}
        widths |= {"travel": n_dims, "scale": 1, "speed": n_nodes}
        widths |= dict.fromkeys(["gaps", "gaps change"], len(self.pairs))
        widths |= dict.fromkeys(["bones", "bones change"], (n_nodes - 1) * n_dims)
        for kind in ("", " change"):
            widths |= {name + kind: (len(own) - 1) * n_dims for name, own in self._parts.items()}
        return widths

    def inputs(self, columns: list[int]) -> Array:
        return np.concatenate([self.blocks[name][columns] for name in ("pose", "change")])

    def clean(self, state: BodyCleaning | None, frames: Array) -> tuple[BodyCleaning, Array, Array]:
        exchanged, cleaning = state or (None, None)
        joints = frames.reshape(len(frames), len(self.skeleton.joints), -1)
        if self.partners is not None:
            exchanged, joints = _in_order(exchanged, joints, self.partners)
        cleaning, joints, cuts = clean(self.cleaner, cleaning, joints)
        return BodyCleaning(exchanged, cleaning), self.skeleton.positions(joints), cuts

    def follow(
        self, state: BodyHistory | None, frames: Array, cuts: Array, stride: int
    ) -> tuple[BodyHistory, Array]:
        count, *memory = state or (0,)
        summaries = []
        for start, stop in runs_between(cuts):
            fresh = not memory or cuts[start] != FOLLOWS
            memory = [np.array(each) for each in memory if not fresh] or [
                np.empty((self.build.lag, 2 * frames[0].size)),
                np.zeros(2),
                np.zeros((2, frames.shape[2])),
            ]
            first = -(count + start) % stride
            summaries.append(_follow(self.build, frames[start:stop], fresh, first, stride, *memory))
        joined = summaries[0] if len(summaries) == 1 else np.concatenate(summaries)
        return BodyHistory(count + len(frames), *memory), joined

    def table(self, summaries: Array, image: int = 0) -> Array:
        out = np.empty((len(summaries), self._width))
        links = self.pairs, self.build.tree, self._limb_links
        _tabulate(summaries, self.orders[image], self.signs[image], *links, self.build.weight, out)
        return out


@kernel
def _follow(
    build: Build,
    nodes: Array,
    fresh: bool,
    first: int,
    stride: int,
    past: Array,
    size: Array,
    lines: Array,
) -> Array:
    """Summarise every ``stride``-th frame from ``first``, and change the last three in place.

    ``past`` holds the last smoothed frames, and ``lines`` the root's first place and ``across``.
    """
    (n, n_nodes, n_dims), lag, root = nodes.shape, build.lag, build.tree[0, 0]
    body, scales = rebuild(nodes, build.tree, build.lengths, build.fixed, build.size_memory, size)
    rows = np.concatenate((body.reshape(n, -1), nodes.reshape(n, -1)), axis=1)
    if fresh:
        past[:], lines[0] = rows[0], nodes[0, root]
    rows = smooth(rows, past, build.smoothing)
    past[:] = rows[n:]
    tracks = rows.reshape(lag + n, 2, n_nodes, n_dims)
    out = np.zeros((len(range(first, n, stride)), (_N_VECTORS * n_nodes + 1) * n_dims + 1))
    travel = _N_VECTORS * n_nodes * n_dims
    origin, across, turns, per_unit = lines[0], lines[1], build.across.any(), 1 / build.unit
    for step, t in enumerate(range(first, n, stride)):
        now, before = tracks[lag + t], tracks[t]
        own = out[step, :travel].reshape(_N_VECTORS, n_nodes, n_dims)
        scale = per_unit * (scales[t] if build.scaled else 1.0)
        for k in range(n_dims):
            across[k] *= build.steadiness
            out[step, travel + k] = scale * (now[1, root, k] - origin[k])
            for j in range(n_nodes):
                own[_POSE, j, k] = own[_SEEN_POSE, j, k] = per_unit * now[0, j, k]
                own[_CHANGE, j, k] = build.weight * per_unit * (now[0, j, k] - before[0, j, k])
                motion = build.weight * scale * (now[1, j, k] - before[1, j, k])
                own[_MOTION, j, k] = own[_SEEN_MOTION, j, k] = motion
                across[k] += build.across[j] * now[0, j, k]
        if turns:
            facing(own[:_SEEN_POSE].reshape(-1, n_dims), across, build.up, build.side)
            facing(out[step, travel:-1].reshape(1, n_dims), across, build.up, build.side)
        out[step, -1] = np.log(scales[t] + 1e-300)
    return out


@kernel
def _tabulate(
    summaries: Array,
    order: Array,
    signs: Array,
    pairs: Array,
    tree: Array,
    limbs: Array,
    weight: float,
    out: Array,
) -> None:
    """Write the blocks, in the order that :class:`Body` names them, of one image."""
    n_nodes, n_dims = len(order), len(signs)
    travel = _N_VECTORS * n_nodes * n_dims
    vectors = np.empty((4, n_nodes, n_dims))
    pose, change, motion, earlier = vectors[_POSE], vectors[_CHANGE], vectors[_MOTION], vectors[3]
    for step in range(len(out)):
        own, row, at = summaries[step, :travel].reshape(_N_VECTORS, n_nodes, n_dims), out[step], 0
        for kind in (_POSE, _CHANGE, _MOTION):
            for j in range(n_nodes):
                for k in range(n_dims):
                    row[at] = vectors[kind, j, k] = signs[k] * own[kind, order[j], k]
                    at += 1
        for kind in (_SEEN_POSE, _SEEN_MOTION):
            for j in range(n_nodes):
                for k in range(n_dims):
                    row[at] = signs[k] * own[kind, order[j], k]
                    at += 1
        for k in range(n_dims):
            row[at + k] = signs[k] * summaries[step, travel + k]
        row[at + n_dims] = summaries[step, -1]
        at += n_dims + 1
        for j in range(n_nodes):
            squares = 0.0
            for k in range(n_dims):
                squares += motion[j, k] ** 2
                earlier[j, k] = pose[j, k] - change[j, k] / weight
            row[at + j] = np.sqrt(np.sqrt(squares))  # the root keeps a fast joint from drowning all
        at += n_nodes
        for p in range(len(pairs)):
            gap, was = _both_distances(pose, earlier, pairs[p, 0], pairs[p, 1])
            row[at + p], row[at + len(pairs) + p] = gap, weight * (gap - was)
        at += 2 * len(pairs)
        for bone in range(len(tree)):
            i, j = tree[bone, 0], tree[bone, 1]
            length, was = _both_distances(pose, earlier, i, j)
            half, half_was = 0.5 / (length + 1e-6), 0.5 / (was + 1e-6)
            for k in range(n_dims):
                row[at] = half * (pose[i, k] - pose[j, k])
                before = half_was * (earlier[i, k] - earlier[j, k])
                row[at + len(tree) * n_dims] = weight * (row[at] - before)
                at += 1
        at += len(tree) * n_dims
        for kind in (_POSE, _CHANGE):
            for link in range(len(limbs)):
                for k in range(n_dims):
                    row[at] = vectors[kind, limbs[link, 1], k] - vectors[kind, limbs[link, 0], k]
                    at += 1


@inline
def _both_distances(pose: Array, earlier: Array, i: int, j: int) -> tuple[float, float]:
    return distance(pose, i, pose, j), distance(earlier, i, earlier, j)
