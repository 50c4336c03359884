"""What a table's columns mean, by their names."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction.io._clock import UNITS, ticks_per_second
from skaction.io._table import Table

CONFIDENCE = "visibility|vis|confidence|conf|score|likelihood|prob|presence|trackingstate|state"
_ID = "(_?(id|idx|index|no|nr|num|number|count|name))?"
_UNIT = (
    "(?P<unit>s|secs?|seconds?|ms|msec|millis|milliseconds?|us|usec|microseconds?|ns|nanoseconds?)"
)
_TIME = r"((frame|video|elapsed|unix|relative|pos)_?)?(time(_?stamps?)?|date_?time|elapsed)|t|ts"
#: Of several columns with one role, the one that matches the earliest pattern takes it.
_ROLES = {
    "frame": [f"frames?{_ID}", f"(sample|image|img){_ID}"],
    "time": [f"({_TIME})(_?(in_)?{_UNIT})?", f"(?!s$)(pos_)?{_UNIT}"],
    "joint": [f"(joint|landmark|keypoint|marker|body_?part|lm|kp)s?{_ID}"],
    "person": [f"(person|track){_ID}|(body|skeleton|pose|hand)_?(id|idx|index)|handedness"],
    "id": ["id|name"],
    "other": [
        f"(label|class|action|activity|gesture|target|subject|participant|trial|take){_ID}",
        f"(file|video|clip|row|sub_?frame){_ID}|idx|unnamed_0|coords|fps|date",
    ],
}
_AXIS = f"(?P<axis>{CONFIDENCE}|[xyzvc])"
_STYLES = [  # nose_x, x_nose and landmark_x_0
    re.compile(f"(?P<joint>.*?)_?{_AXIS}(?P<number>)"),
    re.compile(f"{_AXIS}_?(?P<joint>.*)(?P<number>)"),
    re.compile(f"(?P<joint>.*?)_?{_AXIS}(?P<number>_?[0-9]+)"),
]


class Header(NamedTuple):
    """A header's meaning, as column indices."""

    roles: dict[str, int]
    #: The time column's ticks in a second, where its name says.
    ticks: float | None
    joints: tuple[str, ...]
    #: (n_joints, n_dims), or ``None`` without joints or where some lack an axis.
    coordinates: Array | None
    #: (n_joints,), -1 for a joint without one; ``None`` if no joint has one.
    confidence: Array | None
    #: Every column without a role, and those of them that belong to no joint.
    features: Array
    spare: list[int]
    #: The name of a coordinate that a joint lacks.
    absent: str | None


def plain_name(name: str) -> str:
    """Return ``Time (ms)`` as ``time_ms``."""
    return re.sub(r"[\W_]+", "_", name.casefold().replace("μ", "u")).strip("_")


def without_unit(name: str) -> str:
    """Return ``Nose X (mm)`` as ``nose_x``."""
    name = plain_name(re.sub(r"(?<=.)[(\[][^()\[\]xyzXYZ0-9]*(p[xX]|pixels?)?[)\]]$", "", name))
    return re.sub(r"(?<=[xyz])_(px|mm|cm|m)$", "", name)


@lru_cache(maxsize=64)
def read_header(names: tuple[str, ...]) -> Header:
    """Find the clock, the joints and the features among a table's names."""
    plain = [without_unit(name) for name in names]
    full = [plain_name(name) for name in names]
    for name in full:
        if name and full.count(name) > 1:
            raise ValueError(f"two columns are named {name!r}. Rename one with columns=.")
    roles: dict[str, int] = {}
    ticks = None
    taken = {0} if plain[0] == "index" else set()  # elsewhere it is a finger
    for role, patterns in _ROLES.items():
        for pattern in patterns:
            for column in range(len(names)):
                match = re.fullmatch(pattern, full[column]) or re.fullmatch(pattern, plain[column])
                if match:
                    taken.add(column)
                    if roles.setdefault(role, column) == column and role == "time":
                        ticks = _ticks(match["unit"])
    free = {column: name for column, name in enumerate(plain) if column not in taken}
    joints = max((_group(free, style) for style in _STYLES), key=lambda found: len(_whole(found)))
    whole = _whole(joints)
    axes = "xyz" if any("z" in columns for columns in whole.values()) else "xy"
    absent = [
        f"{joint}_{axis}"
        for joint, columns in joints.items()
        for axis in axes
        if axis not in columns and (joint in whole or free[min(columns.values())][-2:] == "_x")
    ]
    confidence = [
        next((columns[key] for key in [*CONFIDENCE.split("|"), "v", "c"] if key in columns), -1)
        for columns in whole.values()
    ]
    used = {column for columns in whole.values() for column in columns.values()}
    return Header(
        roles,
        ticks,
        tuple(whole),
        np.array([[c[axis] for axis in axes] for c in whole.values()])
        if whole and not absent
        else None,
        np.array(confidence) if max(confidence, default=-1) >= 0 else None,
        np.array(list(free), dtype=np.intp),
        [column for column in free if column not in used],
        absent[0] if absent else None,
    )


def read_clock(table: Table, header: Header) -> tuple[Array | None, Array | None]:
    """Return each row's frame number and time in seconds, where the table has them."""
    frames = seconds = None
    if (column := header.roles.get("frame")) is not None:
        if column in table.text:  # image files, such as frame_0012.jpg
            digits = [
                re.fullmatch(r"\D+(\d+)(\.\w+)?|(\d+)\.[a-z]+", c) for c in table.text[column]
            ]
            if all(digits):
                frames = np.array([float(found[1] or found[3]) for found in digits if found])
        frames = table.values(column) if frames is None else frames
        _require(frames % 1 == 0, table, column, "frame number")
    if (column := header.roles.get("time")) is not None:
        seconds, ticks = _dates(table, column), 1.0
        if seconds is None:
            seconds = table.values(column)
        _require(np.isfinite(seconds), table, column, "time")
        if column not in table.text:
            rising = seconds if (seconds[1:] > seconds[:-1]).all() else np.unique(seconds)
            if (scale := header.ticks or ticks_per_second(rising)) is None:
                return seconds.round() if frames is None else frames, None
            ticks = scale
        seconds = seconds / ticks
    return frames, seconds


def _ticks(unit: str | None) -> float | None:
    if unit is None:
        return None
    short = re.sub("^micro", "u", unit)[0]
    return UNITS["s" if short == "s" else f"{short}s"]


def _group(names: dict[int, str], style: re.Pattern[str]) -> dict[str, dict[str, int]]:
    joints: dict[str, dict[str, int]] = defaultdict(dict)
    for column, name in names.items():
        if match := style.fullmatch(name):
            joints[match["joint"] + match["number"]].setdefault(match["axis"], column)
    return joints


def _whole(joints: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    return {joint: axes for joint, axes in joints.items() if "x" in axes and "y" in axes}


def _dates(table: Table, column: int) -> Array | None:
    """Return seconds since the first row for ISO dates or ``hh:mm:ss.fff``, else ``None``."""
    if column not in table.text or ":" not in table.text[column][0]:
        return None
    import pandas as pd

    cells = pd.Series(table.text[column]).str.replace(",", ".")
    if "-" in cells[0]:
        stamps = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    else:
        stamps = pd.to_timedelta(cells, errors="coerce")
    return (stamps - stamps.min()).dt.total_seconds().to_numpy()


def _require(valid: Array, table: Table, column: int, what: str) -> None:
    if not valid.all():
        row = int(np.argmin(valid))
        raise ValueError(
            f"{table.place(row, column)} holds {str(table.labels(column)[row])!r}, which is no "
            f"{what}. Correct it, or remove the row."
        )
