"""Following a scene's entities through a tracker's faults, without looking ahead.

- A leap that the next frame does not bear out is passed over.
- A new name continues a hidden track of its label.
- An entity that appears late is on trial, and is a node only once it has lasted.
- A lost node whose names were all brief is forgotten, and so is the longest lost of many.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, bare, check_memory, inline, part
from skaction._scenes._entity import Entity, Label
from skaction._scenes._records import POINT, Row, as_numbers, distance, mean_side, record

OBJECT, HAND, HEAD, OTHER_JOINT = range(4)
ON_TRIAL, NODE, FORGOTTEN = range(3)
_ROLES = {"hand": HAND, "head": HEAD, None: OTHER_JOINT}
#: Seconds: in which a scene's first entities need no trial, that a trial lasts, under which a track
#: is brief, and after which a hidden one is lost.
_OPENING, _TRIAL, _BRIEF, _LOST = 0.5, 0.25, 1.0, 0.5
_MOST_LOST = 8
#: How near, in units, a new name must be to the hidden object that it continues.
_REJOIN = 1.5
#: A leap is a move beyond this many times the track's own pace, plus what this acceleration adds in
#: a frame. That is in units a second squared: about 15 m/s², which a quick hand reaches.
_LEAP_PACES, _ACCELERATION = 3.0, 75.0
#: The unit is a head's size. In order of trust, four lengths measure it, times these factors: the
#: head's box, other joints' boxes, the joints' spread, and everything's distance from the start.
_HEAD_BOX, _JOINT_BOX, _SPREAD, _EXTENT = range(4)
_UNIT_FACTORS = (1.0, 2.0, 0.5, 0.5)
#: Each one's mean remembers this many seconds, and a length this many times off votes against it.
_UNIT_SECONDS, _UNIT_WILD = 10.0, 3.0

#: An entity at one frame, as the tracker gave it. NaN where hidden or unknown.
_REPORT = record(points="position size")
#: A node at one frame. A hidden one keeps its position and size, and its ``entity``, an index into
#: those given, is -1. Its past counts from the frame ``since``, which is -1 where it is no node.
SIGHT = record(points="position size", counts="entity since")
_NO_SIGHT = np.array(((np.nan,) * 3, (np.nan,) * 3, -1, -1), SIGHT)
#: ``reported`` is the tracker's last word, and ``position`` the last one that was believed.
TRACK = record(
    points="position size reported",
    numbers="pace",
    counts="serial role status since seen_at believed_at n_seen n_believed",
)
LENGTH = record(numbers="mean weight")


class Frames(NamedTuple):
    """Some frames of the nodes."""

    #: (n_frames, n_nodes) of ``SIGHT``.
    sights: Array
    #: (n_frames,): one over the unit of length, or 0 while there is no length to measure.
    per_unit: Array
    #: (n_nodes,) of ``TRACK``, and each node's name and label, after the last frame.
    nodes: Array
    names: list[str]
    labels: list[Label]


@part("Tracks")
@dataclass
class Tracks:
    """A scene so far, as nodes: one for each thing. With ``each_name``, one for each entity.

    Nodes are ordered as they appear, and by label and position within a frame, so neither the
    entities' names nor their order matter. Any division into chunks gives the same frames.
    """

    fps: float
    up: str
    scale: float | None
    each_name: bool = False
    n_frames: int = 0
    #: The next track's serial number.
    n_tracks: int = 0
    #: A row, a name and a label for each track, with those on trial.
    table: Array = field(default_factory=lambda: np.zeros(0, TRACK))
    names: list[str] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    #: The measures of the unit, and the first node's first position.
    lengths: Array = field(default_factory=lambda: np.zeros(len(_UNIT_FACTORS), LENGTH))
    origin: Array = field(default_factory=lambda: np.zeros(1, POINT))
    unit: float = 0.0

    @property
    def known(self) -> dict[str, Label]:
        """What each name that is being followed stands for."""
        return dict(zip(self.names, self.labels))

    def follow(
        self, entities: Sequence[Entity], n_frames: int, repeat: int = 1
    ) -> tuple[Self, Frames]:
        """Return the tracks after more frames, each lasting ``repeat``, and those frames.

        An entity that is not listed is hidden. These tracks stay as they are.
        """
        check_memory(
            200.0 * n_frames * repeat * (len(self.table) + len(entities)),
            f"A scene of {n_frames * repeat:,} frames and {len(entities):,} entities",
            "Cut it into its activities with Scene.between.",
        )
        later = copy.copy(self)
        later.table, later.names, later.labels = self.table.copy(), [*self.names], [*self.labels]
        later.lengths, later.origin = self.lengths.copy(), self.origin.copy()
        return later, later._advance(entities, n_frames, repeat)

    def _advance(self, entities: Sequence[Entity], n_frames: int, repeat: int) -> Frames:
        reports = _list_reports(entities, n_frames, self.up)
        index = {entity.name: k for k, entity in enumerate(entities)}
        sights, units, t = np.empty((n_frames, 0), SIGHT), np.empty(n_frames), 0
        while True:
            if len(self.table) > sights.shape[1]:
                before, sights = sights, _NO_SIGHT.repeat(n_frames * len(self.table))
                sights = sights.reshape(n_frames, -1)
                sights[:t, : before.shape[1]] = before[:t]
            owners = np.array([index.get(name, -1) for name in self.names], np.intp)
            memory = (self.table, self.lengths, self.origin, self.unit)
            options = (float(self.fps), float(self.scale or 0), self.each_name, int(repeat))
            stop = _follow(reports, owners, *memory, *options, self.n_frames, t, sights, units)
            if stop > t:
                t, self.unit = stop, float(units[stop - 1])
            if t == n_frames:
                break
            places = as_numbers(reports[t]["position"]).tolist()
            seen = {e: place for e, place in zip(entities, places) if not math.isnan(place[0])}
            self._admit(seen, t, self.n_frames + t * repeat)
        self.n_frames += int(n_frames * repeat)
        shown = np.flatnonzero((sights["since"] >= 0).any(axis=0)).tolist()
        if len(shown) < len(self.table) or repeat > 1:
            sights = sights.take(shown, axis=1).repeat(repeat, axis=0)
        per_unit = np.divide(1, units, out=units, where=units > 0).repeat(repeat)
        frames = Frames(sights, per_unit, *self._take(shown))
        kept = (self.table["status"] != FORGOTTEN).nonzero()[0].tolist()
        if len(kept) < len(self.table):
            self.table, self.names, self.labels = self._take(kept)
        return frames

    def _take(self, rows: list[int]) -> tuple[Array, list[str], list[Label]]:
        return self.table.take(rows), [self.names[k] for k in rows], [self.labels[k] for k in rows]

    def _admit(self, places: dict[Entity, list[float]], t: int, now: int) -> None:
        """Give each entity that is in view a track, if it has none: a hidden one, or a new one."""
        alive = (self.table["status"] != FORGOTTEN).nonzero()[0].tolist()
        hidden = {self.names[row]: row for row in alive}
        new = [entity for entity in places if hidden.pop(entity.name, None) is None]
        new.sort(key=lambda entity: (entity.kind, entity.label, entity.track[t].tolist()))
        if hidden and not self.each_name:
            new = self._rejoin({entity: places[entity] for entity in new}, [*hidden.values()], now)
        rows = np.zeros(len(self.table) + len(new), TRACK)
        rows[: len(self.table)], added = self.table, rows[len(self.table) :]
        added["serial"], added["size"] = self.n_tracks + np.arange(len(new)), np.nan
        added["role"] = [role_of(entity) for entity in new]
        self.table, self.n_tracks = rows, self.n_tracks + len(new)
        self.names += [entity.name for entity in new]
        self.labels += [(entity.kind, entity.label) for entity in new]

    def _rejoin(self, new: dict[Entity, list[float]], hidden: list[int], now: int) -> list[Entity]:
        """Let new entities continue hidden nodes, the nearest first, and return the others.

        Where too many objects are lost, each of the others displaces the one lost longest.
        """
        table, entities = self.table, list(new)
        nodes, pairs = [row for row in hidden if table["status"][row] == NODE], []
        for row in nodes:
            for k, entity in enumerate(entities):
                if (entity.kind, entity.label) == self.labels[row]:
                    apart = math.dist(new[entity], table["position"][row].tolist())
                    if entity.kind == "joint" or apart <= _REJOIN * self.unit:
                        pairs.append((apart, k, row))
        for _, k, row in sorted(pairs):
            if entities[k] in new and row in nodes:
                self.names[row] = entities[k].name
                if table["n_seen"][row] < _BRIEF * self.fps:  # false tracks must not add up
                    table["n_seen"][row] = 0
                nodes.remove(row)
                del new[entities[k]]
        is_lost = (table["role"] == OBJECT) & (now - table["seen_at"] > max(_LOST * self.fps, 1))
        lost = sorted((row for row in nodes if is_lost[row]), key=table["seen_at"].__getitem__)
        table["status"][lost[:-_MOST_LOST][: len(new)]] = FORGOTTEN
        return list(new)


def role_of(entity: Entity) -> int:
    """Return the part that an entity plays."""
    return _ROLES[entity.part] if entity.kind == "joint" else OBJECT


def upright(points: Array, up: str) -> Array:
    """Return points with three coordinates, of which the first is up."""
    n_dims, turned = points.shape[-1], np.zeros((*points.shape[:-1], 3))
    for axis in range(n_dims):
        turned[..., axis] = points[..., (axis + "xyz".index(up[1])) % n_dims]
    if up[0] == "-":
        turned[..., 0] *= -1
    return turned


def _list_reports(entities: Sequence[Entity], n_frames: int, up: str) -> Array:
    """Return (n_frames, n_entities) of ``_REPORT``."""
    n_dims = entities[0].track.shape[1] if entities else 3
    given = np.empty((len(entities), 2, n_frames, n_dims))
    for k, entity in enumerate(entities):
        given[k, 0], given[k, 1] = entity.track, np.nan if entity.size is None else entity.size
    points = upright(given.transpose(2, 0, 1, 3), up)
    sizes = points[:, :, 1]
    np.abs(sizes[..., 0], out=sizes[..., 0])
    if n_dims == 2:  # flat boxes get a depth
        sizes[..., 2] = (sizes[..., 0] + sizes[..., 1]) / 2
    return points.reshape(n_frames, len(entities), 6).view(_REPORT)[..., 0]


@bare
def _follow(
    reports: Array,
    owners: Array,
    table: Array,
    lengths: Array,
    origin: Array,
    unit: float,
    fps: float,
    scale: float,
    each_name: bool,
    repeat: int,
    n_before: int,
    start: int,
    sights: Array,
    units: Array,
) -> int:
    """Fill in a chunk from ``start`` up to a frame that has a newcomer, and return that frame."""
    leap_units = _ACCELERATION * (repeat / fps) * (repeat / fps)
    lost_frames = max(_LOST * fps, 1.0)
    for t in range(start, len(units)):
        now, n_newcomers = n_before + t * repeat, 0
        opened, has_node = now, False
        for k in range(reports.shape[1]):
            n_newcomers += not math.isnan(reports[t, k].position.up)
        for row in range(len(table)):
            track, k = table[row], owners[row]
            if k >= 0 and track.status != FORGOTTEN and not math.isnan(reports[t, k].position.up):
                sights[t, row].entity = k
                n_newcomers -= 1
                has_node |= track.status == NODE
            if track.status == NODE:
                opened = min(opened, track.since)
        if n_newcomers:
            return t
        is_trusted = each_name or now - opened < _OPENING * fps
        may_forget = has_node and not each_name  # an empty view says nothing of any one track
        least_leap = leap_units * (scale or unit or math.inf)
        for row in range(len(table)):
            track, sight = table[row], sights[t, row]
            if sight.entity >= 0:
                report = reports[t, sight.entity]
                _see(track, report, least_leap, now, repeat)
                if track.status == ON_TRIAL and (is_trusted or track.n_seen > _TRIAL * fps):
                    track.status, track.since = NODE, now
                if track.status == NODE and track.role != OBJECT:
                    box = _HEAD_BOX if track.role == HEAD else _JOINT_BOX
                    _measure(lengths[box], mean_side(report.size), fps)
            elif may_forget and track.n_seen < _BRIEF * fps and now - track.seen_at > lost_frames:
                track.status = FORGOTTEN
            if track.status == NODE:
                sight.position, sight.size, sight.since = track.position, track.size, track.since
                if track.serial == 0 and track.since == now:
                    origin[0] = track.position
        if scale + lengths[_HEAD_BOX].weight + lengths[_JOINT_BOX].weight == 0:
            _measure_spread(table, origin[0], lengths, fps)
        unit = scale
        for k in range(len(lengths)):
            unit = unit or _UNIT_FACTORS[k] * lengths[k].mean
        units[t] = unit
    return len(units)


@inline
def _see(track: Row, report: Row, least_leap: float, now: int, repeat: int) -> None:
    """Take a track's next position, unless it is a leap that nothing has borne out."""
    place = report.position
    jump, stride = distance(place, track.position), distance(place, track.reported)
    n_moves = (now - track.believed_at) / repeat
    if track.n_believed == 0:
        jump, n_moves = 0.0, 1.0
    # The second: it is nearer to the leap than to where it was.
    if jump <= (least_leap + _LEAP_PACES * track.pace) * n_moves or stride < jump:
        if track.n_believed == 1 and _LEAP_PACES * stride < jump:
            track.since, jump = now, stride  # so it was the first position that was wrong
        track.pace = max(0.8 * track.pace, jump / n_moves)
        track.position, track.believed_at = place, now
        track.n_believed += 1
    if report.size.up >= 0:
        track.size = report.size
    track.reported, track.seen_at = place, now + repeat - 1
    track.n_seen += repeat


@inline
def _measure(known: Row, length: float, fps: float) -> None:
    """Add a length to a mean. A wild one takes weight from it instead, until it is outvoted."""
    if not length > 0:
        return
    if known.mean / _UNIT_WILD <= length <= known.mean * _UNIT_WILD:
        known.weight = min(known.weight + 1, max(_UNIT_SECONDS * fps, 1.0))
        known.mean += (length - known.mean) / known.weight
    elif known.weight > 1:
        known.weight -= 1
    else:
        known.mean, known.weight = length, 1.0


@inline
def _measure_spread(table: Array, origin: Row, lengths: Array, fps: float) -> None:
    """Measure the joints' RMS distance from their centre, and all nodes' from the start."""
    squares, extent, n_joints, n_nodes = 0.0, 0.0, 0.0, 0.0
    for row in range(len(table)):
        track = table[row]
        if track.status == NODE:
            away = distance(track.position, origin)
            extent, n_nodes = extent + away * away, n_nodes + 1
            if track.role != OBJECT:
                n_joints += 1
                for k in range(row):
                    if table[k].status == NODE and table[k].role != OBJECT:
                        apart = distance(track.position, table[k].position)
                        squares += apart * apart
    _measure(lengths[_SPREAD], math.sqrt(squares) / n_joints, fps)
    _measure(lengths[_EXTENT], math.sqrt(extent / n_nodes), fps)
