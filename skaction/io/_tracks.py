"""The tracks in one tracker's table: MOT, a row a frame and entity, or joints."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skaction._body import LAYOUTS, plain_label
from skaction._core import Array
from skaction.io._columns import CONFIDENCE, read_clock, read_header, without_unit
from skaction.io._recording import Options, read_text
from skaction.io._table import Table
from skaction.io._table_frames import refuse_repeats, table_recording

_BOX = "(b?box_?|bb_?)?"
#: The columns for each role, best first.
_NAMES = {
    "id": "(track|tracker|object|entity|instance)_?id id track entity object name",
    "label": "label (class|category|object)_?name class category name (class|category)_?id cls",
    "kind": "kind",
    "active": "active in_use",
    "confidence": CONFIDENCE,
    "left": f"{_BOX}(left|x_?min|x1|xtl)",
    "top": f"{_BOX}(top|y_?min|y1|ytl)",
    "right": f"{_BOX}(right|x_?max|x2|xbr)",
    "bottom": f"{_BOX}(bottom|y_?max|y2|ybr)",
    "width": f"{_BOX}(width|w)",
    "height": f"{_BOX}(height|h)",
    "depth": f"{_BOX}(depth|d)",
    **{axis: f"{_BOX}{axis}" for axis in "xyz"},
    **{f"c{axis}": f"(c|cent(er|re)_?){axis}|{axis}_?(c|cent(er|re))" for axis in "xyz"},
}
_MOT = ("frame", "id", "left", "top", "width", "height")
_BODY_PARTS = {"hand", "wrist", "head"} | {
    plain_label(joint) for name in ("kinect_v1", "coco") for joint in LAYOUTS[name].joints
}
_MARKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "": False}


@dataclass
class Track:
    """The rows of one entity; ``frames`` are on the clock that all tables share."""

    name: str
    label: str
    kind: str
    frames: Array
    position: Array
    size: Array | None = None
    active: Array | None = None


@dataclass
class Settings:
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
    if not any(table.names):
        table = _name_mot(table, source, settings)
    header, roles = read_header(table.names), _find_roles(table)
    if "frame" not in header.roles and "time" not in header.roles:
        raise ValueError("it has no frame or time column. Name one with columns=.")
    placed = roles.keys() & {"x", "cx", "left"}
    numbered = len(header.joints) > 2 and placed == {"left"}  # x1, y1, x2, y2, x3, ... is no box
    if header.joints and (not placed or numbered or "joint" in header.roles):
        tracks = _joint_tracks(table, settings)
    else:
        frames = _frames(*read_clock(table, header), settings.fps) - mot
        tracks = _object_tracks(table, roles, frames, settings)
    return tracks, min([0] * mot + [int(track.frames.min()) for track in tracks])


def _name_mot(table: Table, source: str, settings: Settings) -> Table:
    """Name MOT's columns. Ground truth has nine, the eighth a class; other files have ten."""
    width = len(table.names)
    if not 6 <= width <= 10 or table.text:
        raise ValueError(
            f"it has no header, and is not MOT's 6 to 10 numbers a row ({', '.join(_MOT)}, ...). "
            "Add a header, or name its columns with columns=."
        )
    values = table.numbers
    if width > 6 and values[:, 6].any():
        table = table.take(values[:, 6] != 0)  # 0 flags a box to ignore
    names = dict(enumerate(_MOT))
    if width == 10 and (values[:, 2:6] == -1).all():
        names = {0: "frame", 1: "id", 7: "x", 8: "y", 9: "z"}
    elif width in (8, 9) and (values[:, 7] >= 0).all():
        listing = os.path.join(os.path.dirname(source), "labels.txt")
        if not settings.classes and os.path.isfile(listing):
            words = dict(enumerate(read_text(listing, settings.options).split("\n"), 1))
            table.text[7] = np.array([words.get(int(n), "").strip() for n in table.numbers[:, 7]])
        names[7] = "class"
    return table.rename([names.get(column) for column in range(width)])


def _find_roles(table: Table) -> dict[str, int]:
    names = [without_unit(name) for name in table.names]
    roles: dict[str, int] = {}
    for role, patterns in _NAMES.items():
        found = [i for p in patterns.split() for i, n in enumerate(names) if re.fullmatch(p, n)]
        if role == "label":
            found = [column for column in found if column != roles.get("id")]
            found.sort(key=lambda column: column not in table.text)
        if found:
            roles[role] = found[0]
    return roles


def _frames(numbers: Array | None, seconds: Array | None, fps: float) -> Array:
    return np.rint(np.asarray(seconds) * fps if numbers is None else numbers).astype(np.int64)


def _joint_tracks(table: Table, settings: Settings) -> list[Track]:
    recording = table_recording(table, settings.options)
    if recording.data.ndim != 3 or recording.names is None:
        raise ValueError("its columns are not all joints. Leave the others out with columns=.")
    frames = _frames(recording.numbers, recording.times, settings.fps)
    tracks = []
    for name, position in zip(recording.names, recording.data.swapaxes(0, 1)):
        label = settings.labels.get(name, name)
        kind = "joint" if recording.skeleton else _kind(label)
        tracks.append(Track(name, label, kind, frames, position))
    return tracks


def _object_tracks(
    table: Table, roles: dict[str, int], frames: Array, settings: Settings
) -> list[Track]:
    if (identity := roles.get("id", roles.get("label"))) is None:
        raise ValueError("it has no id, name or label column. Name one with columns=.")
    position, size = _boxes(table, roles, settings.anchor)
    if "confidence" in roles:
        scores = table.values(roles["confidence"])  # MOT writes -1 for none
        position[(scores >= 0) & (scores < settings.options.min_confidence)] = np.nan
    cells: dict[str, Array] = {
        r: table.labels(roles[r]) for r in ("label", "kind", "active") if r in roles
    }
    keys = ids = table.labels(identity)
    tracked = ~np.isin(ids, ("", "-1"))
    if not tracked.any():
        raise ValueError("its rows have no ids: they are detections. Run a tracker on them first.")
    if "label" in cells and len(set(zip(frames[tracked], ids[tracked]))) < tracked.sum():
        keys = np.char.add(np.char.add(ids, " "), cells["label"])  # ids that count within a class
    tracks = []
    for key in dict.fromkeys(keys[tracked]):
        rows = keys == key
        refuse_repeats(frames[rows], table.take(rows), f"frame of {key!s}", "Give each its own id.")
        name = str(ids[rows][0])
        label = settings.labels.get(name) or _label(name, cells, rows, settings)
        kind = _usual(cells["kind"][rows]).lower() if "kind" in cells else ""
        tracks.append(
            Track(
                f"{label}_{name}" if name.isdigit() else name,
                label,
                kind or _kind(label),
                frames[rows],
                position[rows],
                None if size is None else size[rows],
                _marks(cells["active"][rows]) if "active" in cells else None,
            )
        )
    return tracks


def _boxes(table: Table, roles: dict[str, int], anchor: str | None) -> tuple[Array, Array | None]:
    """Return each row's centre, and the sides of its box if it has one."""

    def get(*names: str) -> Array | None:
        present = [roles[name] for name in names if name in roles]
        return table.values(present) if set(names[:2]) <= roles.keys() else None

    size, corner = get("width", "height", "depth"), get("left", "top")
    centre, point = get("cx", "cy", "cz"), get("x", "y", "z")
    if corner is not None and (far := get("right", "bottom")) is not None:
        size = far - corner
    if centre is None and (corner is None or size is None):
        if point is None:
            raise ValueError(
                f"its columns {list(table.names)} give no position. It needs x, y or a box; name "
                "them with columns=."
            )
        if size is not None and point.shape[1] == 2 and anchor is None:
            raise ValueError(
                "x, y may be a box's top left corner or its centre. Pass anchor='corner' or "
                "anchor='center'."
            )
        corner, centre = (point, None) if size is not None and anchor == "corner" else (None, point)
    if centre is None:
        assert corner is not None and size is not None
        centre = corner + size[:, : corner.shape[1]] / 2
    if size is None or size.shape != centre.shape:
        return centre, None
    hidden = (size <= 0).all(axis=1) & (centre <= 0).all(axis=1)  # 0, 0, 0, 0 or all -1
    centre[hidden] = size[hidden] = np.nan
    return centre, size


def _label(name: str, cells: dict[str, Array], rows: Array, settings: Settings) -> str:
    label = _usual(cells["label"][rows]) if "label" in cells else ""
    label = label or ("object" if name.isdigit() else re.sub(r"[\W_]*\d+$", "", name))
    return settings.classes.get(label, f"class_{label}" if label.isdigit() else label)


def _usual(cells: Array) -> str:
    """Return the most frequent word: a detector's label flickers."""
    return str(max(counts := Counter(cells[cells != ""]), key=counts.__getitem__, default=""))


def _kind(label: str) -> str:
    return "joint" if plain_label(label) in _BODY_PARTS else "object"


def _marks(cells: Array) -> Array | None:
    if odd := [str(cell) for cell in cells if cell.lower() not in _MARKS]:
        raise ValueError(f"its active column holds {odd[0]!r}. Use 1 or 0, or true or false.")
    return np.array([_MARKS[cell.lower()] for cell in cells]) if any(cells) else None
