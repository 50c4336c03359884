"""What a table's columns mean, by their names."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction.io._clock import UNITS

CONFIDENCE = "visibility|vis|confidence|conf|score|likelihood|prob|presence|trackingstate|state"
ID = "(_?(id|idx|index|no|nr|num|number|count|name))?"
UNIT = f"({'|'.join(UNITS)})"
_TIME = r"((frame|video|elapsed|unix|relative|pos)_?)?(time(_?stamps?)?|date_?time|elapsed)|t|ts"
#: The names for each role, best first.
_ROLES = {
    "frame": f"frames?{ID} (sample|image|img){ID}",
    "time": f"({_TIME})(_?(in_)?{UNIT})? (?!(s|h|min)$)(pos_)?{UNIT} "
    r"(?!.*[xyz]$).*(time_?stamp|elapsed|time_?since|(sensor|device|system|log\w*|up)_?time).*",
    "joint": f"(joint|landmark|keypoint|marker|body_?part|lm|kp)s?{ID}",
    "person": f"(person|track){ID}|(body|skeleton|pose|hand)_?(id|idx|index)|handedness",
    "id": "id|name",
    "other": f"(label|class|action|activity|gesture|target|subject|participant|trial|take){ID} "
    f"(file|video|clip|row|sub_?frame){ID}|idx|unnamed_0|coords|fps|date|time_?code|epoch|utc",
}
_AXIS = f"(?P<axis>{CONFIDENCE}|[xyzwvc])"
_STYLES = [  # nose_x, x_nose and landmark_x_0
    re.compile(f"(?P<joint>.*?)_?{_AXIS}(?P<number>)"),
    re.compile(f"{_AXIS}_?(?P<joint>.*)(?P<number>)"),
    re.compile(f"(?P<joint>.*?)_?{_AXIS}(?P<number>_?[0-9]+)"),
]
#: The x of a vector that is no position, and for which 0, 0, 0 is a true value.
_NO_POSITION = re.compile(
    "accel|gyro|magnet|(?<!of_)gravity|veloc|angle|angular|rotat|euler|orient|force|torque|omega"
    r"|(^|_)(acc|gyr|mag|vel|rot|ang|moment)\d*(_|x$)|^(g_?|gf|[amw])\d?x\d?$"
)


class Header(NamedTuple):
    """A header's meaning, as column indices."""

    roles: dict[str, int]
    joints: tuple[str, ...]
    #: (n_joints, n_dims), or ``None`` without joints or where some lack an axis.
    coordinates: Array | None
    #: (n_joints,), -1 for a joint without one; ``None`` if no joint has one.
    confidence: Array | None
    #: Whether the joints are a sensor's vectors instead.
    sensor: bool
    #: Every column without a role, and those of them that belong to no joint.
    features: list[int]
    spare: list[int]
    #: The names of the coordinates that joints lack.
    absent: list[str]


def plain_name(name: str) -> str:
    """Return ``Time (ms)`` as ``time_ms``."""
    return re.sub(r"[\W_]+", "_", name.casefold().replace("μ", "u")).strip("_")


def without_unit(name: str) -> str:
    """Return ``Nose X (mm)`` as ``nose_x``."""
    unit = r"(?<=.)[(\[]([^()\[\]xyzXYZ0-9]*(p[xX]|pixels?)?|[^()\[\]]*/s\^?2)[)\]]$"
    return re.sub(r"(?<=[xyz])_(px|mm|cm|m)$", "", plain_name(re.sub(unit, "", name)))


def find_roles(names: tuple[str, ...], roles: Mapping[str, str]) -> dict[str, list[int]]:
    """Return the columns, best first, that match one of a role's patterns. Spaces part those."""
    forms = [(i, form(name)) for i, name in enumerate(names) for form in (plain_name, without_unit)]
    found: dict[str, list[int]] = defaultdict(list)
    for role, patterns in roles.items():
        for pattern, (column, form) in product(patterns.split(), forms):
            if re.fullmatch(pattern, form) and column not in found[role]:
                found[role].append(column)
    return dict(found)


@lru_cache(maxsize=64)
def read_header(names: tuple[str, ...], markers: bool = False) -> Header:
    """Find the clock, the joints and the features among names, or among those of ``markers``."""
    full = [plain_name(name) for name in names]
    for name in (name for name in full if name and full.count(name) > 1):
        raise ValueError(f"two columns are named {name!r}. Rename one with columns=.")
    roles = find_roles(names, _ROLES)
    taken = {column for columns in roles.values() for column in columns}
    taken |= {0} if full[0] == "index" else set()  # elsewhere it is a finger
    free = {column: without_unit(name) for column, name in enumerate(names) if column not in taken}
    groups = max((_group(free, style) for style in _STYLES), key=lambda found: len(_whole(found)))
    vectors = {joint: axes for joint, axes in _whole(groups).items() if not {"z", "w"} <= {*axes}}
    others = {j for j, a in vectors.items() if _score(a) < 0 and _NO_POSITION.search(free[a["x"]])}
    positions = {joint: axes for joint, axes in vectors.items() if markers or joint not in others}
    joints = positions or vectors
    wanted = "xyz" if any("z" in axes for axes in joints.values()) else "xy"
    lone = [j for j, a in groups.items() if "y" not in a and free[min(a.values())].endswith("_x")]
    absent = [f"{j}_{axis}" for j in [*joints, *lone] for axis in wanted if axis not in groups[j]]
    confidence = [*map(_score, joints.values())]
    used = {column for axes in joints.values() for axis, column in axes.items() if axis != "w"}
    return Header(
        {role: columns[0] for role, columns in roles.items()},
        tuple(joints),
        None
        if absent or not joints
        else np.array([[j[a] for a in wanted] for j in joints.values()]),
        np.array(confidence) if max(confidence, default=-1) >= 0 else None,
        not positions,
        list(free),
        [column for column in free if column not in used],
        absent,
    )


def _group(names: dict[int, str], style: re.Pattern[str]) -> dict[str, dict[str, int]]:
    joints: dict[str, dict[str, int]] = defaultdict(dict)
    for column, name in names.items():
        if match := style.fullmatch(name):
            joints[match["joint"] + match["number"]].setdefault(match["axis"], column)
    return joints


def _whole(joints: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    return {joint: axes for joint, axes in joints.items() if "x" in axes and "y" in axes}


def _score(axes: dict[str, int]) -> int:
    return next((axes[key] for key in [*CONFIDENCE.split("|"), "v", "c"] if key in axes), -1)
