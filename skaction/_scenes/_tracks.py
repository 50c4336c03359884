"""Following a scene's entities through a tracker's faults, without looking ahead.

- A leap that the next frame does not bear out is passed over.
- A new name continues a lost track of its label.
- An entity that appears late is on trial, and is a node only once it has lasted.
- A node that was seen only briefly is forgotten, and so is the longest lost of many.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._body import distance as row_distance
from skaction._core import Array, check_memory, inline, kernel
from skaction._scenes._scene import Entity

OBJECT, HAND, HEAD, OTHER_JOINT = range(4)
ON_TRIAL, NODE, FORGOTTEN = range(3)
_ROLES = {"hand": HAND, "head": HEAD, None: OTHER_JOINT}
#: Seconds: in which a scene's first entities need no trial, that a trial lasts, under which a track
#: is brief, after which a hidden one is lost, and for which a brief one can be continued.
_OPENING, _TRIAL, _BRIEF, _LOST, _BLINK = 0.5, 0.25, 1.0, 0.5, 0.1
_MOST_LOST = 8
#: How near a new name must be, in units, to a track that is hidden and to one lost or brief.
_REJOIN_HIDDEN, _REJOIN_LOST = 1.5, 0.5
#: A move is a leap beyond this many units a second, and this many times the track's own pace.
#: Frames far apart say little of each other, so at low rates only a leap of many units counts.
_LEAP_SPEED, _LEAP_PACES, _LOW_FPS, _LOW_FPS_LEAP = 1.8, 3.0, 8.0, 10.0
#: The unit is a head's size. In order of trust, these measure it, times these factors: the head's
#: box, other joints' boxes, the joints' spread, and the distance of everything from the start.
_UNIT_FACTORS = (1.0, 2.0, 0.5, 0.5)
#: Its mean remembers this many seconds, and a length this many times off votes against it.
_UNIT_SECONDS, _UNIT_WILD = 10.0, 3.0
#: The side of a box that is not given, in units.
DEFAULT_SIDE = 0.7


def record(*, points: str = "", numbers: str = "", counts: str = "") -> Any:
    """Return the dtype of a table with named columns. A point has three coordinates, up first."""
    kinds = (points, (float, 3)), (numbers, float), (counts, np.int64)
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], True)


#: A node at one frame. A hidden one keeps its position and size, and its ``entity``, an index into
#: those given, is -1. Its past counts from the frame ``since``. Where it is no node, all is NaN.
SIGHT = record(points="position size", counts="entity since")
_NO_SIGHT = np.array((np.nan, np.nan, -1, -1), SIGHT)
#: ``reported`` is the tracker's last word, and ``position`` the last one that was believed.
TRACK = record(
    points="position size reported",
    numbers="pace",
    counts="serial role status since seen_at believed_at n_seen n_believed",
)


class Frames(NamedTuple):
    """Some frames of the nodes."""

    #: (n_frames, n_nodes) of ``SIGHT``.
    sights: Array
    #: (n_nodes,) of ``TRACK``, after the last frame.
    nodes: Array
    #: (n_frames,): one over the unit of length, or 0 while there is no length to measure.
    per_unit: Array


class Tracks:
    """A scene so far, as nodes: one for each thing. With ``each_name``, one for each entity.

    Nodes are ordered as they appear, and by label and position within a frame, so neither the
    entities' names nor their order matter. Any division into chunks gives the same frames.
    """

    def __init__(self, fps: float, up: str, scale: float | None, each_name: bool = False) -> None:
        self.fps, self.up, self.scale, self.each_name = fps, up, scale or 0.0, each_name
        self.n_frames = self.n_tracks = 0
        #: The name, and the kind and label, of each node of the last chunk.
        self.names: list[str] = []
        self.labels: list[tuple[str, str]] = []
        #: The same of every track, with those on trial.
        self.known: list[tuple[str, tuple[str, str]]] = []
        self.table = np.zeros(0, TRACK)
        self.origin = np.zeros(3)
        self.lengths = np.zeros(len(_UNIT_FACTORS), record(numbers="mean weight"))

    def follow(self, entities: Sequence[Entity], n_frames: int, repeat: int = 1) -> Frames:
        """Take the next frames, each lasting ``repeat``. An entity that is not listed is hidden."""
        check_memory(
            200.0 * n_frames * repeat * (len(self.known) + len(entities)),
            f"A scene of {n_frames * repeat:,} frames and {len(entities):,} entities",
            "Cut it into its activities with Scene.between.",
        )
        n_dims = entities[0].track.shape[1] if entities else 3
        given = np.full((len(entities), 2, n_frames, n_dims), np.nan)
        for k, entity in enumerate(entities):
            given[k, 0], given[k, 1] = entity.track, np.nan if entity.size is None else entity.size
        given = self.upright(given)
        given[:, 1] = np.abs(given[:, 1])
        if n_dims == 2:  # flat boxes get a depth
            given[:, 1, :, 2] = (given[:, 1, :, 0] + given[:, 1, :, 1]) / 2
        index = {entity.name: k for k, entity in enumerate(entities)}
        sights, per_unit, t = np.empty((n_frames, 0), SIGHT), np.empty(n_frames), 0
        rules = (self.fps, self.scale, self.each_name, self.n_frames, repeat)
        while True:
            if len(self.table) > sights.shape[1]:
                before, sights = sights, _NO_SIGHT.repeat(n_frames * len(self.table))
                sights = sights.reshape(n_frames, -1)
                sights[:t, : before.shape[1]] = before[:t]
            owners = np.array([index.get(name, -1) for name, _ in self.known], np.intp)
            memory = (self.table, self.lengths, self.origin)
            if (t := _follow(given, owners, memory, rules, t, sights, per_unit)) == n_frames:
                break
            seen = np.flatnonzero(given[:, 0, t, 0] == given[:, 0, t, 0])
            places = {entities[k]: given[k, 0, t].tolist() for k in seen}
            self._admit(places, t, self.n_frames + t * repeat)
        self.n_frames += n_frames * repeat
        shown = np.flatnonzero((sights["since"] >= 0).any(axis=0))
        self.names, self.labels = ([self.known[k][part] for k in shown] for part in (0, 1))
        sights = sights.take(shown, axis=1).repeat(repeat, axis=0)
        frames = Frames(sights, self.table.take(shown), per_unit.repeat(repeat))
        if not (kept := self.table["status"] != FORGOTTEN).all():
            self.table, self.known = self.table[kept], [k for k, a in zip(self.known, kept) if a]
        return frames

    def upright(self, points: Array) -> Array:
        """Return points with three coordinates, of which the first is up."""
        n_dims, turned = points.shape[-1], np.zeros((*points.shape[:-1], 3))
        order = [(axis + "xyz".index(self.up[1])) % n_dims for axis in range(n_dims)]
        turned[..., :n_dims] = points[..., order]
        turned[..., 0] *= -1 if self.up[0] == "-" else 1
        return turned

    def _admit(self, places: dict[Entity, list[float]], t: int, now: int) -> None:
        """Give each entity that is in view a track, if it has none: a hidden one, or a new one."""
        table, unit = self.table, _unit(self.lengths, self.scale)
        followed = {self.known[k][0]: k for k in np.flatnonzero(table["status"] != FORGOTTEN)}
        new = [entity for entity in places if followed.pop(entity.name, None) is None]
        new.sort(key=lambda entity: (entity.kind, entity.label, entity.track[t].tolist()))
        pairs = []
        for row in () if self.each_name else followed.values():
            track, label = table[row], self.known[row][1]
            for k in (k for k, entity in enumerate(new) if (entity.kind, entity.label) == label):
                hidden, apart = now - track["seen_at"], math.dist(places[new[k]], track["position"])
                if track["n_seen"] < _BRIEF * self.fps:  # two false tracks must not make a true one
                    is_near = hidden <= 1 + _BLINK * self.fps and apart <= _REJOIN_LOST * unit
                else:
                    is_lost = hidden > max(_LOST * self.fps, 1)
                    is_near = apart <= (_REJOIN_LOST if is_lost else _REJOIN_HIDDEN) * unit
                if is_near or (label[0] == "joint" and track["status"] == NODE):
                    pairs.append((track["status"] != NODE, apart, k, row))
        taken: dict[int, int] = {}
        for *_, k, row in sorted(pairs):
            if k not in taken and row not in taken.values():
                taken[k], self.known[row] = row, (new[k].name, self.known[row][1])
        if new := [entity for k, entity in enumerate(new) if k not in taken]:
            rows = np.zeros(len(new), TRACK)
            rows["serial"], rows["size"] = self.n_tracks + np.arange(len(new)), np.nan
            rows["role"] = [_ROLES[e.part] if e.kind == "joint" else OBJECT for e in new]
            self.table = np.concatenate([table, rows], dtype=TRACK)
            self.n_tracks += len(new)
            self.known += [(entity.name, (entity.kind, entity.label)) for entity in new]


def find_rows(before: Array, after: Array) -> Array:
    """Return where each of the serial numbers ``after`` stood ``before``, or -1."""
    rows = {serial: row for row, serial in enumerate(before.tolist())}
    return np.array([rows.get(serial, -1) for serial in after.tolist()], np.intp)


@inline
def put(point: Array, other: Array) -> None:
    """Copy a point. This compiles much faster than assigning to a slice."""
    point[0], point[1], point[2] = other[0], other[1], other[2]


@inline
def distance(one: Array, other: Array) -> float:
    """Return the distance between two points."""
    return row_distance(one[None, :], 0, other[None, :], 0)


@inline
def gap(one: Any, other: Any, per_unit: float) -> float:
    """Return the distance between the boxes of two sights, in units."""
    total = 0.0
    for axis in range(3):
        apart = abs(one.position[axis] - other.position[axis]) * per_unit
        for side in (one.size[axis], other.size[axis]):
            apart -= (DEFAULT_SIDE if math.isnan(side) else side * per_unit) / 2
        total += max(apart, 0.0) ** 2
    return math.sqrt(total)


@inline
def remoteness(one: Any, other: Any, per_unit: float) -> float:
    """Return the gap between two sights, plus a little for their centres: many boxes overlap."""
    return gap(one, other, per_unit) + 0.1 * distance(one.position, other.position) * per_unit


@inline
def mean_side(size: Array) -> float:
    """Return the mean side of a box, or NaN for none."""
    return (size[0] + size[1] + size[2]) / 3


@kernel
def _unit(lengths: Array, scale: float) -> float:
    """Return the given scale, or else the mean so far of the most trusted measure that has one."""
    if scale:
        return scale
    for k in range(len(lengths)):
        if lengths[k].weight:
            return _UNIT_FACTORS[k] * lengths[k].mean
    return 0.0


@inline
def _measure(known: Any, length: float, fps: float) -> None:
    """Add a length to a mean. A wild one takes weight from it instead, until it is outvoted."""
    if not length > 0:
        return
    if known.mean / _UNIT_WILD <= length <= known.mean * _UNIT_WILD:
        known.weight = min(known.weight + 1, max(_UNIT_SECONDS * fps, 1))
        known.mean += (length - known.mean) / known.weight
    elif known.weight > 1:
        known.weight -= 1
    else:
        known.mean, known.weight = length, 1


@kernel
def _follow(
    given: Array,
    owners: Array,
    memory: tuple,
    rules: tuple,
    start: int,
    sights: Array,
    per_unit: Array,
) -> int:
    """Fill in a chunk from ``start`` up to a frame that has a newcomer, and return that frame."""
    (table, lengths, origin), (fps, scale, _, offset, repeat) = memory, rules
    for t in range(start, len(per_unit)):
        now, out, n_newcomers = offset + t * repeat, sights[t], 0
        for k in range(len(given)):
            n_newcomers += not math.isnan(given[k, 0, t, 0])
        for row in range(len(table)):
            seen = owners[row] >= 0 and not math.isnan(given[owners[row], 0, t, 0])
            if seen and table[row].status != FORGOTTEN:
                out[row].entity, n_newcomers = owners[row], n_newcomers - 1
        if n_newcomers:
            return t
        _take_frame(given[:, :, t], out, table, lengths, rules, now)
        for row, track in enumerate(table):
            if track.status == NODE:
                put(out[row].position, track.position)
                put(out[row].size, track.size)
                out[row].since = track.since
                if track.serial == 0 and track.since == now:
                    put(origin, track.position)
        if not (scale or lengths[0].weight or lengths[1].weight):
            _measure_spread(table, origin, lengths, fps)
        unit = _unit(lengths, scale)
        per_unit[t] = 1 / unit if unit else 0.0
    return len(per_unit)


@kernel
def _take_frame(
    given: Array, sights: Array, table: Array, lengths: Array, rules: tuple, now: int
) -> None:
    """Move the tracks that are seen, end their trials, and forget those that are lost."""
    fps, scale, each_name, _, repeat = rules
    least_leap = _LEAP_SPEED * repeat / fps if fps / repeat >= _LOW_FPS else _LOW_FPS_LEAP
    least_leap *= _unit(lengths, scale) or np.inf
    opened, has_node, n_new = now, False, 0
    for row, track in enumerate(table):
        if track.status == NODE:
            opened, has_node = min(opened, track.since), has_node or sights[row].entity >= 0
    is_trusted = each_name or now - opened < _OPENING * fps
    for row, track in enumerate(table):
        if sights[row].entity >= 0:
            size = given[sights[row].entity, 1]
            _see(track, given[sights[row].entity, 0], least_leap, now, repeat)
            if not math.isnan(size[0]):
                put(track.size, size)
            if track.status == ON_TRIAL and (is_trusted or track.n_seen > _TRIAL * fps):
                track.status, track.since, n_new = NODE, now, n_new + 1
            if track.status == NODE and track.role != OBJECT:
                _measure(lengths[int(track.role != HEAD)], mean_side(size), fps)
    if has_node and not each_name:
        _forget(table, now, fps, n_new)


@kernel
def _see(track: Any, place: Array, least_leap: float, now: int, repeat: int) -> None:
    """Take a track's next position, unless it is a leap that nothing has borne out."""
    jump, stride = distance(place, track.position), distance(place, track.reported)
    n_moves = min((now - track.believed_at) / repeat, 8)
    is_leap = track.n_believed > 0 and jump > (least_leap + _LEAP_PACES * track.pace) * n_moves
    if not is_leap or stride < jump:  # the second: it is nearer to the leap than to where it was
        if track.n_believed == 1 and _LEAP_PACES * stride < jump:
            track.since, jump = now, stride  # so it was the first position that was wrong
        track.pace = max(0.8 * track.pace, jump / n_moves) if track.n_believed else 0.0
        track.believed_at, track.n_believed = now, track.n_believed + 1
        put(track.position, place)
    track.seen_at, track.n_seen = now + repeat - 1, track.n_seen + repeat
    put(track.reported, place)


@kernel
def _forget(table: Array, now: int, fps: float, n_new: int) -> None:
    """Forget lost tracks that were brief, and of too many lost objects one for each new node."""
    for turn in range(max(n_new, 1)):
        n_lost, oldest = 0, -1
        for row, track in enumerate(table):
            if track.status != FORGOTTEN and now - track.seen_at > max(_LOST * fps, 1):
                if track.n_seen < _BRIEF * fps:
                    track.status = FORGOTTEN
                elif track.role == OBJECT:
                    n_lost += 1
                    oldest = row if oldest < 0 or track.seen_at < table[oldest].seen_at else oldest
        if n_lost > _MOST_LOST and turn < n_new:
            table[oldest].status = FORGOTTEN


@kernel
def _measure_spread(table: Array, origin: Array, lengths: Array, fps: float) -> None:
    """Measure the joints' RMS distance from their centre, and all nodes' from the start."""
    squares, extent, n_joints, n_nodes = 0.0, 0.0, 0, 0
    for row, track in enumerate(table):
        if track.status == NODE:
            extent, n_nodes = extent + distance(track.position, origin) ** 2, n_nodes + 1
            n_joints += track.role != OBJECT
            for other in table[: row * (track.role != OBJECT)]:
                if other.status == NODE and other.role != OBJECT:
                    squares += distance(track.position, other.position) ** 2
    _measure(lengths[2], math.sqrt(squares) / max(n_joints, 1), fps)
    _measure(lengths[3], math.sqrt(extent / max(n_nodes, 1)), fps)


@kernel
def nearest_objects(frames: Frames) -> Array:
    """Return the object nearest a hand at each frame, or -1. Without hands, the first seen."""
    nearest = np.full(len(frames.per_unit), -1)
    for t, per_unit in enumerate(frames.per_unit):
        sights, least = frames.sights[t], np.inf
        for i, node in enumerate(frames.nodes):
            if node.role == OBJECT and sights[i].since >= 0:
                nearest[t] = i if nearest[t] < 0 else nearest[t]
                for j, other in enumerate(frames.nodes):
                    if other.role == HAND and remoteness(sights[i], sights[j], per_unit) < least:
                        nearest[t], least = i, remoteness(sights[i], sights[j], per_unit)
    return nearest
