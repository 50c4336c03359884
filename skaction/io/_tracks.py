"""The tracks in one tracker's table: MOT, a row a frame and entity, or joints."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from skaction._body import LAYOUTS, plain_label
from skaction._core import Array
from skaction.io._columns import CONFIDENCE, find_roles, read_header, without_unit
from skaction.io._people import choose
from skaction.io._recording import Options, read_text
from skaction.io._table import Table
from skaction.io._table_clock import row_frames
from skaction.io._table_frames import table_recording

_BOX = "(b?box_?|bb_?)?"
_ROLES = {
    "id": "(track|tracker|object|entity|instance)_?id id track entity object name",
    "label": "label (class|category|object)_?name class category name (class|category)_?id cls",
    "kind": "kind",
    "active": "active in_use",
    "confidence": CONFIDENCE,
    "left": f"{_BOX}(left|x_?min|x1|xtl)",
    "top": f"{_BOX}(top|y_?min|y1|ytl)",
    "right": f"{_BOX}(right|x_?max|x2|xbr)",
    "bottom": f"{_BOX}(bottom|y_?max|y2|ybr)",
    **{side: f"{_BOX}({side}|{side[0]})" for side in ("width", "height", "depth")},
    **{axis: f"{_BOX}{axis}" for axis in "xyz"},
    **{f"c{axis}": f"(c|cent(er|re)_?){axis}|{axis}_?(c|cent(er|re))" for axis in "xyz"},
}
_MOT = ("frame", "id", "left", "top", "width", "height")
_BODY_PARTS = {plain_label(joint) for n in ("kinect_v1", "coco") for joint in LAYOUTS[n].joints}
_YES, _NO = ("1", "true", "yes"), ("0", "false", "no", "")


class Track(NamedTuple):
    """The rows of one entity; ``frames`` are on the clock that all tables share."""

    name: str
    label: str
    kind: str
    frames: Array
    position: Array
    size: Array | None = None
    active: Array | None = None


class Settings(NamedTuple):
    """The checked parameters of :func:`read_scene`."""

    fps: float
    labels: Mapping[str, str]
    classes: Mapping[str, str]
    anchor: str | None
    options: Options


def read_tracks(table: Table, source: str, settings: Settings) -> tuple[list[Track], int]:
    """Return a table's tracks, and the frame at which it starts."""
    if not len(table.numbers):
        raise ValueError("it has no rows.")
    mot = not any(table.names) or "bb_left" in map(without_unit, table.names)
    table = table if any(table.names) else _name_mot(table, source, settings)
    header, roles = read_header(table.names, table.markers), find_roles(table.names, _ROLES)
    if header.frame is None and not header.clocks:
        raise ValueError("it has no frame or time column. Name one with columns=.")
    placed = roles.keys() & {"x", "cx", "left"}
    numbered = len(header.joints) > 2 and placed == {"left"}  # x1, y1, x2, y2, x3, ... is no box
    if header.joints and (
        not placed or numbered or (header.joint is not None and not header.vague_ids)
    ):
        found = choose(table_recording(table, settings.options), None)[None]
        if found.data.ndim != 3 or found.names is None:
            raise ValueError("its columns are not all joints. Leave the others out with columns=.")
        frames, tracks = _frames(found.numbers, found.times, settings.fps), []
        for name, position in zip(found.names, found.data.swapaxes(0, 1)):
            label = settings.labels.get(name, name)
            kind = "joint" if found.skeleton else _kind(label)
            tracks.append(Track(name, label, kind, frames, position))
    else:
        frames = row_frames(table, header, settings.fps) - mot
        tracks = _object_tracks(table, roles, frames, settings)
    return tracks, min([0] * mot + [int(track.frames.min()) for track in tracks])


def _name_mot(table: Table, source: str, settings: Settings) -> Table:
    """Name MOT's columns. Ground truth has nine, the eighth a class; other files have ten."""
    values, width = table.numbers, len(table.names)
    if not 6 <= width <= 10 or table.text or (values[:, :2] % 1 > 0).any():
        raise ValueError(
            f"it has no header, and is not MOT's 6 to 10 numbers a row ({', '.join(_MOT)}, ...) "
            "with whole frames and ids. YOLO's labels hold one frame each: join them in one table, "
            "with the header frame, class, cx, cy, w, h, id."
        )
    names: dict[int, str] = dict(enumerate(_MOT))
    if width == 10 and (values[:, 2:6] == -1).all():
        names = {0: "frame", 1: "id", 7: "x", 8: "y", 9: "z"}
    elif width in (8, 9) and (values[:, 7] >= 0).all():
        names[7], listing = "class", os.path.join(os.path.dirname(source), "labels.txt")
        if not settings.classes and os.path.isfile(listing):
            words = dict(enumerate(read_text(listing, settings.options).split("\n"), 1))
            table.text[7] = np.array([words.get(int(n), "").strip() for n in values[:, 7]])
    # In ground truth, which has a visibility after the class, 0 flags a box to ignore.
    scored = 7 in names and width == 9 and ((values[:, 8] < 0) | (values[:, 8] > 1)).any()
    if width > 6 and values[:, 6].any() and not scored:
        table = table.take(values[:, 6] != 0)
    return table.rename([names.get(column) for column in range(width)])


def _frames(numbers: Array | None, seconds: Array | None, fps: float) -> Array:
    return np.rint(np.asarray(seconds) * fps if numbers is None else numbers).astype(np.int64)


def _object_tracks(
    table: Table, found: dict[str, list[int]], frames: Array, settings: Settings
) -> list[Track]:
    roles = {role: columns[0] for role, columns in found.items()}
    if (identity := roles.get("id", roles.get("label"))) is None:
        raise ValueError("it has no id, name or label column. Name one with columns=.")
    position, size = _boxes(table, roles, settings.anchor)
    if "confidence" in roles:
        scores = table.values(roles["confidence"])  # MOT writes -1 for none
        position[(scores >= 0) & (scores < settings.options.least_confidence)] = np.nan
    keys = ids = table.labels(identity)
    naming = [column for column in found.get("label", ()) if column != roles.get("id")]
    words = [table.labels(c) for c in sorted(naming, key=lambda c: c not in table.text)]
    if not (tracked := ~np.isin(ids, ("", "-1"))).any():
        raise ValueError("its rows have no ids: they are detections. Run a tracker on them first.")
    if words and len(set(zip(frames[tracked], ids[tracked]))) < tracked.sum():
        keys = np.char.add(np.char.add(ids, " "), words[0])  # ids that count within a class
    cells = {r: np.char.lower(table.labels(roles[r])) for r in roles.keys() & {"kind", "active"}}
    if (marks := cells.get("active")) is not None:
        table.require(np.isin(marks, _YES + _NO), roles["active"], "not 1, 0, true or false.")
    tracks = []
    for key in dict.fromkeys(keys[tracked]):
        rows = keys == key
        table.take(rows).refuse_repeats(frames[rows], f"frame of {key!s}. Give each its own id.")
        name, label = str(ids[rows][0]), _usual(words[0][rows]) if words else ""
        own = re.sub(r"[\W_]*\d+$", "", name) if not label or identity in found["label"] else ""
        if not label or (label.isdigit() and own and label not in settings.classes):
            label = own or "object"  # a name says more than the number of its class
        label = settings.classes.get(label, f"class_{label}" if label.isdigit() else label)
        label = settings.labels.get(name) or label
        kind = ("kind" in cells and _usual(cells["kind"][rows])) or _kind(label)
        active = np.isin(marks[rows], _YES) if marks is not None and any(marks[rows]) else None
        name = f"{label}_{name}" if name.isdigit() else name
        box = None if size is None else size[rows]
        tracks.append(Track(name, label, kind, frames[rows], position[rows], box, active))
    return tracks


def _boxes(table: Table, roles: dict[str, int], anchor: str | None) -> tuple[Array, Array | None]:
    """Return each row's centre, and the sides of its box if it has one."""

    def get(*names: str) -> Array | None:
        present = [roles[name] for name in names if name in roles]
        return table.values(present) if set(names[:2]) <= roles.keys() else None

    size, corner, far = get("width", "height", "depth"), get("left", "top"), get("right", "bottom")
    size, centre = size if corner is None or far is None else far - corner, get("cx", "cy", "cz")
    if centre is None and (corner is None or size is None):
        if (point := get("x", "y", "z")) is None:
            raise ValueError(f"{list(table.names)} give no position. Name x, y or a box: columns=.")
        if size is not None and point.shape[1] == 2 and anchor is None:
            raise ValueError("x, y may be a corner or a centre. Pass anchor='corner' or 'center'.")
        corner, centre = (point, None) if size is not None and anchor == "corner" else (None, point)
    if centre is None:
        assert corner is not None and size is not None
        centre = corner + size[:, : corner.shape[1]] / 2
    if size is None or size.shape != centre.shape:
        return centre, None
    hidden = (size <= 0).all(axis=1) & (centre <= 0).all(axis=1)  # 0, 0, 0, 0 or all -1
    centre[hidden] = size[hidden] = np.nan
    return centre, size


def _usual(cells: Array) -> str:
    """Return the most frequent word: a detector's label flickers."""
    return str(max(counts := Counter(cells[cells != ""]), key=counts.__getitem__, default=""))


def _kind(label: str) -> str:
    return "joint" if plain_label(label) in _BODY_PARTS else "object"
