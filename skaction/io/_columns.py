"""What a table's columns mean, by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction.io._clock import UNITS

CONFIDENCE = (
    "visibility|vis|confidence|conf|score|likelihood|probability|prob|presence|trackingstate|state"
)
ID = "(_?(id|idx|index|no|nr|num|number|count|name))?"
UNIT = f"({'|'.join(UNITS)})"
_TIME = r"((frame|video|elapsed|unix|relative|pos)_?)?(time(_?stamps?)?|date_?time|elapsed)|t|ts"
#: The names for each role, best first.
_ROLES = {
    "frame": f"frames?{ID} (sample|image|img){ID}",
    "time": f"({_TIME})(_?(in_)?{UNIT})? (?!(s|h.*|min.*)$)(pos_)?{UNIT} "
    r"(?!.*[xyz]$).*(time_?stamp|elapsed|time_?since|(sensor|device|system|log\w*|up)_?time).*",
    "joint": f"(joint|landmark|keypoint|marker|body_?part|lm|kp)s?{ID}",
    "person": f"(person|track|tracker|animal|individual|player){ID}|handedness"
    "|(body|skeleton|pose|hand)_?(id|idx|index)",
    "id": "id|name",
    "label": f"(label|annotation)s?{ID} (activity|action|behaviou?r|gesture|exercise){ID} "
    f"(activity|action|behaviou?r|gesture|exercise|class)_?(label|class|type) (class|target){ID}",
    "other": f"(subject|participant|user|trial|take|session|file|video|clip|row|sub_?frame){ID} "
    r"\w+_id|idx|index|unnamed_\d+|coords|fps|date|year|month|day|hours?|minutes?|time_?code|epoch"
    "|utc",
}
#: Names of roles that measurements have too: a finger, a temperature, a signal.
_DOUBTFUL = {"index", "idx", "t", "ts", "ms", "sample", "id", "row"}
_AXIS = f"(?P<axis>{CONFIDENCE}|[xyzwvc])"
_STYLES = [  # nose_x, x_nose and landmark_x_0
    re.compile(f"(?P<joint>.*?)_?{_AXIS}(?P<number>)"),
    re.compile(f"{_AXIS}_?(?P<joint>.*)(?P<number>)"),
    re.compile(f"(?P<joint>.*?)_?{_AXIS}(?P<number>_?[0-9]+)"),
]
#: The x of a vector that is no position, and for which 0, 0, 0 is a true value.
_NO_POSITION = re.compile(
    "accel|gyro|magnet|(?<!of_)gravity|veloc|angle|angular|rotat|euler|orient|force|torque|omega"
    r"|(^|_)(free)?(acc|gyr|mag|vel|rot|ang|moment)\d*(_|x$)|^(g_?|gf|[amw])\d?x\d?$"
)
#: The confidence of a whole frame. Beside no joints, a score or a state may be a measurement.
_FRAME_CONFIDENCE = re.compile(r"(\w+_)?(likelihood|confidence|visibility)")
_BODY_CONFIDENCE = re.compile(rf"(\w+_)?({CONFIDENCE})")
_LENGTH_UNIT = re.compile(r"[(\[_](mm|cm|m|px)[)\]]?$")
#: A joint's column for each axis.
_Axes = dict[str, int]


class Header(NamedTuple):
    """A header's meaning, as column indices."""

    frame: int | None
    #: The columns of times, best named first.
    clocks: tuple[int, ...]
    #: The columns that say which joint and which person a row holds.
    joint: int | None
    person: int | None
    #: Whether ``person`` or ``joint`` is only named ``id`` or ``name``, and so may be neither.
    vague_ids: bool
    #: The columns that may name each frame's action, best first.
    labels: tuple[int, ...]
    #: The columns that are never features and have no use, such as a subject or a row index.
    others: tuple[int, ...]
    #: The columns whose role is in doubt until their values are seen.
    doubtful: tuple[int, ...]

    joints: tuple[str, ...]
    #: (n_joints, n_dims), or ``None`` without joints or where some lack an axis.
    coordinates: Array | None
    #: (n_joints,), -1 for a joint without one; ``None`` if no joint has one.
    confidence: Array | None
    #: The further columns that every joint has, by the word in the place of the axis.
    companions: dict[str, list[int]]
    #: Whether the joints are a sensor's vectors instead.
    sensor: bool
    #: The unit of length that all coordinates name.
    unit: str | None
    #: The names of the coordinates that joints lack.
    absent: list[str]

    #: Every column without a role, and those of them that belong to no joint.
    features: tuple[int, ...]
    spare: tuple[int, ...]

    def without(self, columns: Collection[int]) -> "Header":
        """Return the header in which some columns are no features."""
        features = tuple(column for column in self.features if column not in columns)
        spare = tuple(column for column in self.spare if column not in columns)
        return self._replace(features=features, spare=spare)


@lru_cache(maxsize=4096)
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
def read_header(
    names: tuple[str, ...], markers: bool = False, measured: frozenset[int] = frozenset()
) -> Header:
    """Find the clock, the joints and the features among a table's names.

    With ``markers``, every vector is a position. The ``measured`` columns take no role.
    """
    plain = [plain_name(name) for name in names]
    if repeated := [name for name, count in Counter(plain).items() if name and count > 1]:
        raise ValueError(f"two columns are named {repeated[0]!r}. Rename one with columns=.")
    roles = find_roles(tuple("" if c in measured else n for c, n in enumerate(names)), _ROLES)
    used_roles = {c for role, columns in roles.items() if role != "other" for c in columns}
    taken = used_roles | set(roles.get("other", ()))
    free = {column: without_unit(name) for column, name in enumerate(names) if column not in taken}

    groups = max((_group(free, style) for style in _STYLES), key=lambda found: len(_whole(found)))
    vectors = {joint: axes for joint, axes in _whole(groups).items() if not {"z", "w"} <= {*axes}}
    positions = {
        joint: axes
        for joint, axes in vectors.items()
        if markers or _score(axes) >= 0 or not _NO_POSITION.search(free[axes["x"]])
    }
    joints = positions or vectors
    wanted = "xyz" if any("z" in axes for axes in joints.values()) else "xy"
    lone = [j for j, a in groups.items() if "y" not in a and free[min(a.values())].endswith("_x")]
    absent = [f"{j}_{axis}" for j in [*joints, *lone] for axis in wanted if axis not in groups[j]]
    coordinates = [] if absent else [[axes[axis] for axis in wanted] for axes in joints.values()]
    confidence = [_score(axes) for axes in joints.values()]
    has_confidence = max(confidence, default=-1) >= 0

    of_joints = {column for axes in joints.values() for axis, column in axes.items() if axis != "w"}
    overall = _BODY_CONFIDENCE if positions else _FRAME_CONFIDENCE
    features = [c for c, name in free.items() if c in of_joints or not overall.fullmatch(name)]
    spare = {column: free[column] for column in features if column not in of_joints}
    units = {(_LENGTH_UNIT.findall(names[c]) or [None])[0] for axes in coordinates for c in axes}

    frame, joint, person, vague = (
        roles.get(r, [None])[0] for r in ("frame", "joint", "person", "id")
    )
    vague_ids = vague is not None and joint is None and (person is None or list(joints) == [""])
    if joint is None and list(joints) == [""]:  # one x, y and an id: a row is a joint
        joint, vague = vague, None
    seek_companions = positions and coordinates and not has_confidence
    return Header(
        frame=frame,
        clocks=tuple(roles.get("time", ())),
        joint=joint,
        person=vague if person is None else person,
        vague_ids=vague_ids,
        labels=tuple(roles.get("label", ())),
        others=tuple(sorted(taken - used_roles)),
        doubtful=tuple(column for column in taken if plain[column] in _DOUBTFUL),
        joints=tuple(joints),
        coordinates=np.array(coordinates) if coordinates else None,
        confidence=np.array(confidence) if has_confidence else None,
        companions=_companions(joints, free, spare) if seek_companions else {},
        sensor=not positions,
        unit=units.pop() if len(units) == 1 and positions else None,
        absent=absent,
        features=tuple(features),
        spare=tuple(spare),
    )


def _group(names: dict[int, str], style: re.Pattern[str]) -> dict[str, _Axes]:
    joints: dict[str, _Axes] = defaultdict(dict)
    for column, name in names.items():
        if match := style.fullmatch(name):
            joints[match["joint"] + match["number"]].setdefault(match["axis"], column)
    return joints


def _whole(joints: dict[str, _Axes]) -> dict[str, _Axes]:
    return {joint: axes for joint, axes in joints.items() if "x" in axes and "y" in axes}


def _score(axes: _Axes) -> int:
    return next((axes[key] for key in [*CONFIDENCE.split("|"), "v", "c"] if key in axes), -1)


def _companions(
    joints: dict[str, _Axes], names: dict[int, str], spare: dict[int, str]
) -> dict[str, list[int]]:
    """Return the spare columns such as ``nose_p`` that every named joint has, by that ``p``."""
    found: dict[str, list[int]] = defaultdict(list)
    for axes in (axes for joint, axes in joints.items() if joint and spare):
        x, y = names[axes["x"]], names[axes["y"]]
        place = next(index for index, (one, other) in enumerate(zip(x, y)) if one != other)
        before, after = x[:place], x[place + 1 :]
        for column, name in spare.items():
            if name.startswith(before) and name.endswith(after):
                found[name.removeprefix(before).removesuffix(after).strip("_")].append(column)
    return {word: columns for word, columns in found.items() if len(columns) == len(joints)}
