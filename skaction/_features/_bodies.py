"""A skeleton's frames: its pose and motion, whoever and wherever it is, facing any way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skaction._body import (
    FOLLOWS,
    SIZE_MEMORY,
    BodyFrame,
    Cleaner,
    CleanerState,
    Proportions,
    Size,
    Skeleton,
    clean,
    find_hands,
    find_limbs,
    find_partners,
    has_depth,
    learn_cleaner,
    runs_between,
    spread_nodes,
)
from skaction._core import Array, part
from skaction._features._body_rows import N_TRACKS, N_TURNED, summarise, tabulate
from skaction._features._describer import Describer, keep_of
from skaction._learn import known_mean, smooth, spread_picks

_SAMPLE_RECORDINGS, _SAMPLE_FRAMES, _N_KEY_NODES = 48, 8, 10
_MOTION_WEIGHT = 4.0
#: Smoothing over so many steps from 0 is, in its direction, the mean of all steps so far.
ALL_STEPS = 1e6


@part("Motion")
class Motion(NamedTuple):
    """How a body's frames are smoothed, and compared with their past."""

    #: The weight of the past.
    smoothing: float
    #: Motion is over this many frames, times this weight.
    lag: int
    weight: float
    #: The length that counts as 1, and whether motion before the camera is scaled as the body is.
    unit: float
    scaled: bool
    #: The weight of the past in the way that the body faces, at each step, or ``None`` not to turn
    #: it. That mean is steadier than each frame's, and leaves a turn visible.
    steadiness: float | None


@part("BodyCleaning")
class BodyCleaning(NamedTuple):
    """Whether two people are exchanged, once that is known, and the cleaner's state."""

    exchanged: bool | None
    cleaner: CleanerState | None


@part("BodyHistory")
class BodyHistory(NamedTuple):
    """What a body's description keeps from one chunk to the next."""

    n_frames: int
    size: Size
    #: The last smoothed frames, about the root and before the camera; ``None`` after a cut.
    body: Array | None
    seen: Array
    #: The root's first place, and the smoothed line across the body.
    origin: Array
    across: Array


@part("Body")
@dataclass(frozen=True, eq=False)
class Body(Describer[BodyCleaning, BodyHistory]):
    """Describes the joints of a skeleton."""

    skeleton: Skeleton
    #: For two people, each joint's counterpart in the other.
    partners: Array | None
    cleaner: Cleaner | None
    frame: BodyFrame
    proportions: Proportions
    motion: Motion
    #: The pairs of nodes whose distances are described, and the nodes of each limb and hand.
    pairs: Array
    limbs: list[list[int]]
    hands: list[list[int]]
    #: For each image, the order of the nodes and the sign of each axis.
    orders: Array
    signs: Array

    @property
    def n_images(self) -> int:
        return len(self.orders)

    @property
    def takes_nan(self) -> bool:
        return self.cleaner is not None

    def inputs(self, columns: list[int]) -> Array:
        return np.concatenate([self.blocks[name][columns] for name in ("pose", "change")])

    def clean(self, state: BodyCleaning | None, frames: Array) -> tuple[BodyCleaning, Array, Array]:
        exchanged, cleaning = state or (None, None)
        n_dims = self.skeleton.count_dims(frames, "A recording")
        joints = frames.reshape(len(frames), -1, n_dims)
        if self.partners is not None:
            exchanged, joints = _in_order(exchanged, joints, self.partners)
        cleaning, joints, cuts = clean(self.cleaner, cleaning, joints)
        return BodyCleaning(exchanged, cleaning), self.skeleton.positions(joints), cuts

    def follow(
        self, state: BodyHistory | None, frames: Array, cuts: Array, stride: int
    ) -> tuple[BodyHistory, Array]:
        summaries = []
        for start, stop in runs_between(cuts):
            if state is None or cuts[start] != FOLLOWS:
                state = self._start(state.n_frames if state else 0, frames[start])
            state, rows = self._follow_run(state, frames[start:stop], stride)
            summaries.append(rows)
        assert state is not None
        return state, rows if len(summaries) == 1 else np.concatenate(summaries)

    def table(self, summaries: Array, image: int = 0) -> Array:
        out = np.empty((len(summaries), self._width))
        links = self.pairs, self.proportions.tree, self._limb_links
        n_dims, weight = self.signs.shape[1], self.motion.weight
        tabulate(summaries, *self._sources[image], n_dims, *links, weight, out)
        return out

    def _start(self, n_frames: int, nodes: Array) -> BodyHistory:
        """Return the history of a body that has stood still."""
        origin, seen = nodes[self._root].copy(), nodes[None].repeat(self.motion.lag, axis=0)
        return BodyHistory(n_frames, Size(), None, seen, origin, np.zeros(len(origin)))

    def _follow_run(
        self, past: BodyHistory, nodes: Array, stride: int
    ) -> tuple[BodyHistory, Array]:
        smoothing, lag, weight, unit, scaled, steadiness = self.motion
        (n, n_nodes, n_dims), first, across = nodes.shape, -past.n_frames % stride, past.across
        size, body, scales = self.proportions.rebuild(past.size, nodes)
        body = smooth(body, body[:1].repeat(lag, 0) if past.body is None else past.body, smoothing)
        seen = smooth(nodes, past.seen, smoothing)
        rows = np.empty((len(range(first, n, stride)), (N_TRACKS * n_nodes + 1) * n_dims + 1))
        tracks = body.reshape(lag + n, -1), seen.reshape(lag + n, -1), scales
        summarise(*tracks, first, stride, unit, weight, scaled, self._root, past.origin, rows)
        if steadiness is not None and len(rows):
            lines = self.frame.across @ body[lag + first :: stride]
            lines = smooth(lines, across[None], steadiness)[1:]
            self.frame.turn(rows, N_TURNED * n_nodes + 1, lines)
            across = lines[-1]
        last = body[n:].copy(), seen[n:].copy()
        return BodyHistory(past.n_frames + n, size, *last, past.origin, across), rows

    @cached_property
    def _root(self) -> int:
        return int(self.proportions.tree[0, 0])

    @cached_property
    def _sources(self) -> list[tuple[Array, Array]]:
        """For each image, where the table's first columns lie in a summary, and their signs."""
        n_nodes, n_dims = self.orders.shape[1], self.signs.shape[1]
        travel = N_TURNED * n_nodes
        starts = [k * n_nodes + (k >= N_TURNED) for k in range(N_TRACKS)]
        found = []
        for order, signs in zip(self.orders, self.signs):
            vectors = np.append(np.add.outer(starts, order), travel)
            columns = np.add.outer(n_dims * vectors, range(n_dims))
            scale = columns.size
            found.append((np.append(columns, scale), np.append(np.tile(signs, len(vectors)), 1)))
        return found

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


def learn_body(
    skeleton: Skeleton,
    recordings: Sequence[Array],
    lag: float,
    mirror: bool,
    orient: bool,
    *,
    codes: Array | None = None,
    facing_steps: float = ALL_STEPS,
) -> Body:
    """Learn how to describe such recordings, which may have lost joints.

    Motion is over ``lag`` frames. The way that the body faces is its mean over about
    ``facing_steps`` steps. ``codes`` are the recordings' classes, where each has one.
    """
    recordings = [frames.reshape(len(frames), len(skeleton.joints), -1) for frames in recordings]
    n_dims, partners = recordings[0].shape[2], find_partners(skeleton.joints)
    paired = (partners != np.arange(len(partners))).any()
    if paired:
        recordings = [_in_order(None, joints, partners)[1] for joints in recordings]
    cleaner = learn_cleaner(skeleton, recordings, codes)
    some = spread_picks(len(recordings), _SAMPLE_RECORDINGS)
    cleaned = [cleaner.step(None, recordings[i][:256])[1] for i in some]
    nodes = skeleton.positions(
        np.concatenate([x[:: 1 + len(x) // _SAMPLE_FRAMES] for x in cleaned])
    )
    solid = has_depth(cleaner, n_dims)
    proportions = Proportions.learn(skeleton, nodes, fixed=solid, memory=SIZE_MEMORY)
    poses = replace(proportions, memory=1.0).rebuild(Size(), nodes)[1]
    frame, mean_pose = BodyFrame.learn(skeleton, poses), poses.mean(axis=0)
    turns = orient and solid and n_dims == 3 and frame.has_sides
    unit = float(np.abs(mean_pose).max()) or 1.0
    steadiness = 1 - 1 / facing_steps if turns else None
    return Body(
        skeleton,
        partners if paired else None,
        cleaner,
        frame,
        proportions,
        Motion(float(keep_of(lag)), round(lag), _MOTION_WEIGHT, unit, True, steadiness),
        key_pairs(skeleton, mean_pose, _N_KEY_NODES),
        find_limbs(skeleton),
        find_hands(skeleton),
        *_images(frame, find_partners(skeleton.nodes) if paired else None, n_dims, mirror, orient),
    )


def key_pairs(skeleton: Skeleton, pose: Array, count: int) -> Array:
    """Return all pairs among so many nodes that are spread over a pose."""
    keys = spread_nodes(pose, skeleton.nodes.index(skeleton.root), count)
    return np.array(list(combinations(keys, 2)), np.intp)


def _images(
    frame: BodyFrame, partners: Array | None, n_dims: int, mirror: bool, orient: bool
) -> tuple[Array, Array]:
    """Return the order of nodes and the signs of axes for each way to see a recording."""
    images: list[tuple[Array, list[int]]] = [(np.arange(len(frame.twins)), [])]
    if frame.has_sides and partners is None:
        images += [(frame.twins, [frame.side])] * mirror
    elif frame.has_sides and partners is not None:
        if n_dims == 3 and orient:  # seen from behind, two people have changed places
            images.append((partners, [frame.side, frame.front]))
        if mirror:
            images.append((frame.twins[partners], [frame.side]))
            images += [(frame.twins, [frame.front])] * (n_dims == 3)
    signs = [1.0 - 2 * np.isin(range(n_dims), flipped) for _, flipped in images]
    return np.array([order for order, _ in images]), np.array(signs)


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
