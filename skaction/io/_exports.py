"""The tables that known programs export: one reader for each, and how to tell them apart."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from skaction.io._clock import usual_step
from skaction.io._columns import plain_name
from skaction.io._delimited import Text, load_text
from skaction.io._recording import Options
from skaction.io._table import Table

_LENGTH_UNITS = {"meters": "m", "centimeters": "cm", "millimeters": "mm"}
#: What Motive exports, best first: its type, and the names to leave out.
_MOTIVE_KINDS = [
    ("bone", None),
    ("marker", re.compile(r"Unlabeled.*|.*Marker ?\d+", re.IGNORECASE)),
    ("rigid body", None),
    ("marker", None),
]
_XSENS_BOOKKEEPING = re.compile(r"status.*|sampletimecoarse|utc_.*|year|month|day|second|rssi")
#: A DOT's clock ticks in microseconds, and an MTi's in tenths of a millisecond. A DOT's samples are
#: more ticks apart than this, and an MTi's fewer unless it gives under 3 a second.
_XSENS_STEP = 4000


def _vicon(text: Text, top: int) -> Table:
    """Read the section ``Trajectories``: a rate, then rows of markers, axes and units."""
    columns, start = _header_columns(text, top + 2, n_rows=3)
    markers = _fill_blanks([marker for marker, _, _ in columns])
    names = [
        f"{marker} {axis}" if axis.upper() in ("X", "Y", "Z") and unit.endswith("m") else None
        for marker, (_, axis, unit) in zip(markers, columns)
    ]
    unit = next((column[2] for column, name in zip(columns, names) if name), None)
    table = _marker_table(text, start, ["Frame", *names[1:]])
    return replace(table, fps=_number(text.cells(top + 1)[0]), unit=unit)


def _trc(text: Text, top: int) -> Table:
    """Read rows of keys and of their values, then a marker's name above every three columns."""
    stated = dict(zip(map(str.casefold, text.cells(top + 1)), text.cells(top + 2)))
    columns, start = _header_columns(text, top + 3)
    markers = [column[0] for column in columns[2:]]
    if any(markers[1::3]) or any(markers[2::3]):
        raise ValueError("its header does not give each marker's axes. Export it again.")
    names = [f"{marker} {axis}" if marker else None for marker in markers[::3] for axis in "xyz"]
    table = _marker_table(text, start, ["Frame", "Time", *names])
    _check_length(table, "NumFrames", stated.get("numframes"))
    return replace(table, fps=_number(stated.get("datarate")), unit=stated.get("units") or None)


def _motive(text: Text, top: int) -> Table:
    """Read pairs of keys and values, then rows of types, names, ids, quantities and axes."""
    first = text.cells(top)
    stated = dict(zip(map(str.casefold, first[::2]), first[1::2]))
    columns, start = _header_columns(text, top + 1)
    local = stated.get("coordinate space") == "Local"  # a bone is then an offset from its parent
    names: list[str | None] = []
    for wanted, unwanted in _MOTIVE_KINDS[1:] if local else _MOTIVE_KINDS:
        names = [
            f"{name} {axis}"
            if (kind.casefold(), quantity.casefold()) == (wanted, "position")
            and not (unwanted and unwanted.fullmatch(name))
            else None
            for kind, name, *_, quantity, axis in columns[2:]
        ]
        if any(names):
            break
    table = _marker_table(text, start, ["Frame", "Time", *names])
    _check_length(table, "Total Exported Frames", stated.get("total exported frames"))
    unit = stated.get("length units", "").casefold() or None
    unit = _LENGTH_UNITS.get(unit or "", unit)
    return replace(table, fps=_number(stated.get("export frame rate")), unit=unit)


def _deeplabcut(text: Text, top: int) -> Table:
    """Read rows of scorers, perhaps individuals, body parts, and coordinates."""
    columns, start = _header_columns(text, top + 1)
    names = [
        f"{':'.join(owners)} {axis}" if axis.lower() in ("x", "y", "z", "likelihood") else None
        for *owners, axis in columns[1:]
    ]
    return replace(_marker_table(text, start, ["Frame", *names]), from_zero=True)


def _sleap(text: Text, top: int) -> Table:
    """Read an ordinary table, with a row for each animal in each frame that has one."""
    return replace(text.table(), from_zero=True)


def _xsens(text: Text, top: int) -> Table:
    """Read an ordinary table below notes that may state the rate, and give its clock a unit."""
    table = text.table(top)
    names = [plain_name(name) for name in table.names]
    empty = np.asarray(np.isnan(table.numbers).all(axis=0))
    renamed: dict[str | int, str | None] = {
        column: None
        for column, name in enumerate(names)
        if _XSENS_BOOKKEEPING.fullmatch(name) or (empty[column] and column not in table.text)
    }
    if "packetcounter" in names:
        renamed.setdefault(names.index("packetcounter"), "sample")
    if "sampletimefine" in names and (clock := names.index("sampletimefine")) not in renamed:
        renamed[clock] = "time_us"
        if len(table.numbers) > 1 and usual_step(table.values(clock)) < _XSENS_STEP:
            table.numbers[:, clock] *= 100
    rate = re.search(r"(?i)(?:update|output|sample) ?rate\W+([\d.]+)", "".join(text.lines[:top]))
    return replace(table.rename(renamed), fps=_number(rate and rate[1]))


def _actigraph(text: Text, top: int) -> Table:
    """Read an ordinary table below notes that state the rate, and that a line of dashes ends."""
    below = range(top + 1, len(text.lines))
    end = next((line for line in below if text.lines[line].lstrip('" ').startswith("---")), top)
    table, notes = text.table(end + 1), "\n".join(text.lines[top : end + 1])
    if table.names == ("", "", ""):
        table.names = tuple(f"Accelerometer {axis}" for axis in "XYZ")
    rate = re.search(r"at ?(\d+) ?Hz", notes)
    epoch = re.search(r"Epoch Period.* (\d+):(\d+):(\d+)", notes)
    if epoch and (seconds := 3600 * int(epoch[1]) + 60 * int(epoch[2]) + int(epoch[3])):
        return replace(table, fps=1 / seconds)  # counts, summed over each epoch
    return replace(table, fps=_number(rate and rate[1]))


class _Export(NamedTuple):
    #: What the program writes at the start of one line of its header.
    opening: str
    #: It takes the text, and the index of that line.
    read: Callable[[Text, int], Table]


EXPORTS = {
    "vicon": _Export(r"Trajectories\W+[\d.,]+\W*\n", _vicon),
    "trc": _Export("PathFileType", _trc),
    "motive": _Export("Format Version", _motive),
    "deeplabcut": _Export(r"scorer\W.*\n\W*(?:bodyparts|individuals)", _deeplabcut),
    "sleap": _Export(r"track\W+frame_idx\b|frame_idx\W+track\b", _sleap),
    "xsens": _Export(r"PacketCounter\b|SampleTimeFine\b", _xsens),
    "actigraph": _Export("-+ Data File Created By ActiGraph", _actigraph),
}
_OPENINGS = "|".join(f"(?P<{name}>{export.opening})" for name, export in EXPORTS.items())
#: Before an opening there may be the other sections of a Vicon file, or lines without data.
_BEFORE = (
    r"\W*+(?:Devices|Events|Gait Cycle|Joints|Model Outputs|Segments)(?:.*+\n)+?"
    r"|(?:[^\d\n].*+\n|\n){0,40}?|(?:\d.*+\n\W*+){1}"
)
_ANY_OPENING = re.compile(f'(?:{_BEFORE})[" ]*+(?:{_OPENINGS})', re.IGNORECASE)


def read_export(path: str, options: Options) -> Table:
    """Read a table as the program that the caller names, or that its header shows, wrote it."""
    text = load_text(path, options)
    if (source := options.source) in EXPORTS:
        pattern = f'(?im)^[" ]*+(?P<{source}>{EXPORTS[source].opening})'
        opening = re.search(pattern, text.content)
        if opening is None and source != "sleap":  # SLEAP's tables come in several orders
            raise ValueError(f"it lacks the header that {source} writes. Check source=.")
    else:
        opening = None if source == "table" else _ANY_OPENING.match(text.content)
        source = opening.lastgroup if opening else None
    if source is None:
        return text.table().rename(options.columns)
    top = text.content.count("\n", 0, opening.start(source)) if opening else 0
    return EXPORTS[source].read(text, top).rename(options.columns)


def _header_columns(
    text: Text, top: int, n_rows: int | None = None
) -> tuple[list[tuple[str, ...]], int]:
    """Return each column's cells from ``top`` down to the first frame, and that frame's line."""
    below = range(top, len(text.lines))
    if not (start := next((i for i in below if re.match(r'[" ]*\d', text.lines[i])), 0)):
        raise ValueError("it has no rows that start with a frame's number.")
    rows = [row for row in map(text.cells, range(top, start)) if any(row)]
    if not rows or len(rows) != (n_rows or len(rows)):
        raise ValueError("the rows that name its columns are not complete. Export it again.")
    columns = list(zip_longest(*rows, fillvalue=""))
    while not any(columns[-1]):
        columns.pop()
    return columns, start


def _fill_blanks(cells: Sequence[str]) -> list[str]:
    """Repeat a name that stands above only the first of its columns."""
    filled = list(cells)
    for index in range(1, len(filled)):
        filled[index] = filled[index] or filled[index - 1]
    return filled


def _marker_table(text: Text, start: int, names: Sequence[str | None]) -> Table:
    """Read from ``start`` to the next section, and keep the columns that have a name."""
    if not any(names[2:]):
        raise ValueError("it has no positions of markers. Export them, in world coordinates.")
    below = range(start, len(text.lines))
    end = next((i for i in below if text.lines[i].lstrip('"')[:1].isalpha()), len(text.lines))
    return text.rows(("",) * len(names), start, end, markers=True).rename(names)


def _check_length(table: Table, key: str, stated: str | None) -> None:
    if (n_stated := _number(stated)) and (n_rows := len(table.numbers)) < n_stated:
        raise ValueError(
            f"it has {n_rows} frames, but its {key} is {n_stated:.0f}. It may be cut short; if "
            f"you removed rows, correct {key}."
        )


def _number(cell: str | None) -> float | None:
    """Return a header's positive number, or ``None`` where it has none."""
    found = re.fullmatch(r"\d+([.,]\d*)?", cell or "")
    return (float(found[0].replace(",", ".")) or None) if found else None
