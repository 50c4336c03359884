"""The headers of the tables that known programs export."""

import re
from itertools import zip_longest
from typing import Any, NamedTuple


class Export(NamedTuple):
    """A program's header. All patterns but the first see its cells joined by ``|``."""

    opening: str
    #: The lines, from the opening, above the rows that describe the columns.
    n_preamble: int
    #: These match a column's cells from the top down, then a line break and the preamble. The
    #: first that matches any column decides. Where it gives no axis, x, y and z take turns.
    markers: tuple[str, ...]
    fps: str = "(?!)"
    unit: str = r"\|([cm]?m)\b"


_VICON = r"(?P<name>[^|]+)\|(?P<axis>[XYZ])\|[cm]?m\n"
_POSITION = r"\|(?P<name>[^|]+)\|(.*\|)?Position\|(?P<axis>[XYZ])\n"
_MOTIVE = (
    rf"Bone{_POSITION}(?!.*Space\|Local)",  # a local position is an offset from the parent
    rf"Marker(?!\|Unlabeled|\|[^|]*Marker ?\d+\|){_POSITION}",
    rf"Rigid Body{_POSITION}",
    rf"Marker{_POSITION}",
)
_DEEPLABCUT = r"(?P<name>.+)\|(?P<axis>[xyz]|likelihood)\n"
EXPORTS = {
    "vicon": Export(r"Trajectories\W+[\d.,]+\W*\n", 2, (_VICON,), r"\|([\d.,]+)"),
    "trc": Export("PathFileType", 3, (r"(?P<name>[^|]+)\|",), r"DataRate\D+([\d.,]+)"),
    "motive": Export("Format Version", 1, _MOTIVE, r"Export Frame Rate\|([^|]+)", r"Units\|(\w+)"),
    "deeplabcut": Export(r"scorer\W.*\n\W*(bodyparts|individuals)", 1, (_DEEPLABCUT,), unit="(?!)"),
}
#: Before an opening there may be a title, or the other sections of a Vicon file.
_BEFORE = (
    r"\W*+(Devices|Events|Gait Cycle|Joints|Model Outputs|Segments)(.*+\n)+?|((?!\d).*+\n){0,5}?"
)
_OPENINGS = "|".join(f"(?P<{name}>{export.opening})" for name, export in EXPORTS.items())
OPENING = re.compile(f'(?:{_BEFORE})[" ]*+(?:{_OPENINGS})')
_UNITS = {"meters": "m", "centimeters": "cm", "millimeters": "mm"}


def describe(export: Export, rows: list[list[str]]) -> tuple[list[str | None], dict[str, Any]]:
    """Return each column's name, ``None`` to leave it out, and the header's rate and unit."""
    cells = ["|".join(filter(None, row)) for row in rows]
    preamble, described = "|".join(cells[: export.n_preamble]), rows[export.n_preamble :]
    columns = [list(column) for column in zip_longest(*described, fillvalue="")]
    while columns and not any(columns[-1]):
        columns.pop()
    for index in range(2, len(columns) - 2, 3):  # a name may stand above only the first of three
        for column in columns[index + 1 : index + 3]:
            column[0] = column[0] or columns[index][0]
    stacks = [f"{'|'.join(column)}\n{preamble}" for column in columns]
    clocks = [re.search(r"(?m)(?:^|\|)(Frame|Time)\b.*\n", stack) for stack in stacks[:2]]
    names: list[str | None] = [clock and clock[1] for clock in clocks] + [None] * len(stacks[2:])
    for pattern in export.markers:
        for index, stack in enumerate(stacks):
            if index and not names[index] and (found := re.match(pattern, stack)):
                axis = found.groupdict().get("axis") or "xyz"[(index - 2) % 3]
                names[index] = f"{found['name'].replace('|', ':')} {axis}"
        if any(names[2:]):
            fps, unit = (re.search(fact, "|".join(cells)) for fact in (export.fps, export.unit))
            rate = float(fps[1].replace(",", ".")) if fps else None
            return names, {"fps": rate, "unit": unit and _UNITS.get(unit[1].lower(), unit[1])}
    raise ValueError("it has no positions of markers. Export them, in world coordinates.")
