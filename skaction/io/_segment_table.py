"""Plain tables of ``file, label, start, end``, to read and to write."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral

import numpy as np

from skaction._core import Array, Segment
from skaction.io._clock import named_ticks
from skaction.io._columns import ID, UNIT, find_roles
from skaction.io._dates import spelt_seconds
from skaction.io._spans import UNLABELLED, Annotations, Span
from skaction.io._table import Table, cell_kind

_BEFORE = "((frame|time|t)_?)?"
_AFTER = f"(_?(frames?{ID}|samples?|time(stamp)?)?(_?(in_)?{UNIT})?)"
#: The names for each role, best first.
_ROLES = {
    "file": f"(file|video|recording|clip|media)(_?(path|file))?{ID} path sequence|name",
    "label": f"(label|action|activity|class|gesture|exercise|behaviou?r|annotation){ID}",
    "start": f"{_BEFORE}(start|begin){_AFTER} {_BEFORE}(onset|from){_AFTER}",
    "end": f"{_BEFORE}(end|stop){_AFTER} {_BEFORE}(offset|to){_AFTER}",
    "tier": "tier",
    "remark": r"(comment|note|remark|duration|length|confidence|score|fps)s?(_.*)?",
}
#: The columns of a table that has no header, by their number.
_UNNAMED = {2: ("start", "end"), 4: ("file", "label", "start", "end")}
_UNIT_IN_NAME = re.compile(r"[(\[](?![hms:.f]+[)\]]|\w*clusive).+[)\]]")
#: What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"[\s=+\-@'].*|[$(.]?\d[\d\s.,:/%)e+-]*|true|false"
    r"|(\d+[ /-]?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[ /-]?(?(1)\d*|\d+)",
    re.IGNORECASE | re.DOTALL,
)


def below_header(cells: Table, is_header: Callable[[list[str]], bool]) -> Table | None:
    """Return the rows below the first that is a header, under its names."""
    for index, row in enumerate(zip(*(column.tolist() for column in cells.text.values()))):
        if is_header([*row]):
            return replace(cells.take(np.arange(index + 1, len(cells.lines))), names=row)
    return None


def numbers_in(table: Table, column: int, *, signed: bool = False) -> Array:
    """Return the numbers in an export's column, or the seconds of its ``[hh:]mm:ss.fff``."""
    if not len(table.lines):
        return np.empty(0)
    values = spelt_seconds(table, column)
    if values is None:
        values = replace(table, text=dict(table.text)).parse([column]).values(column)
    _require_times(table, column, values, signed)
    return values


def _require_times(table: Table, column: int, values: Array, signed: bool = False) -> None:
    from_start = signed or np.array(["-" not in cell for cell in table.labels(column)])
    fault = "no frame or time from the start. Correct it, or remove the row."
    table.require(np.isfinite(values) & from_start, column, fault)


def read_plain_table(table: Table, name: str, fps: float | None) -> Annotations:
    """Read a table of text. Without a column of files, it describes the recording ``name``."""
    if not any(table.names) and len(table.names) in _UNNAMED:
        table = table.rename(_UNNAMED[len(table.names)])
    table = table.without_empty_rows()
    roles = find_roles(table.names, _ROLES)
    _require_roles(table, roles)

    def text(role: str, otherwise: str) -> list[str]:
        if role not in roles:
            return [otherwise] * len(table.lines)
        table.require(table.text[roles[role][0]] != "", roles[role][0], f"no {role}. Give one.")
        return table.text[roles[role][0]].tolist()

    every_file = _unmarked(text("file", name))[0] if "file" in roles else [name]
    given = [*roles.get("label", [])[:1], *roles["start"], *roles["end"]]
    filled = np.any([table.text[column] != "" for column in given], axis=0)
    files = np.array(every_file)[filled].tolist() if "file" in roles else [name] * filled.sum()
    table = table.take(filled)
    if not files:
        return Annotations([], every_file)
    (labels, literal), tiers = _unmarked(text("label", UNLABELLED)), text("tier", "")
    # Of a column of frames and one of times, fps= decides.
    first, last = (
        min(roles[role], key=lambda column: _rank(table, column, fps)) for role in ("start", "end")
    )
    table = table.parse([first, last])
    start, end = _frames(table, first, fps), _frames(table, last, fps)
    table.require(end > start, last, "not after the start. Correct it, or remove the row.")
    spelling = {label.casefold(): label for label in reversed(labels)}
    labels = [own if exact else spelling[own.casefold()] for own, exact in zip(labels, literal)]
    return Annotations([*map(Span, files, labels, start, end, tiers, literal)], every_file)


def _require_roles(table: Table, roles: dict[str, list[int]]) -> None:
    """Let file and label be absent, but only where no column might hold them by another name."""
    for role in ("start", "end"):
        if role not in roles:
            raise ValueError(f"none of {list(table.names)} is its {role}. Name one with columns=.")
    if not (absent := " or ".join(role for role in ("file", "label") if role not in roles)):
        return
    known = {column for columns in roles.values() for column in columns}
    for column, name in enumerate(table.names):
        cells = [cell for cell in table.text[column].tolist() if cell]
        names_things = "text" in map(cell_kind, cells) or len(set(cells)) < len(cells)
        vague = name.casefold() == "name" and "label" not in roles
        if vague or (column not in known and names_things):
            raise ValueError(
                f"it has no {absent} column, unless that is {name!r}. Rename that column, or leave "
                f"it out with columns={{{name!r}: None}}."
            )


def _counts_frames(table: Table, column: int) -> bool:
    return any(word in table.names[column].casefold() for word in ("frame", "sample"))


def _rank(table: Table, column: int, fps: float | None) -> tuple[bool, bool]:
    """Prefer any ``end`` to an ``offset``, which may mean a shift; then frames, unless ``fps``."""
    return "offset" in table.names[column].casefold(), _counts_frames(table, column) == bool(fps)


def _frames(table: Table, column: int, fps: float | None) -> Array:
    name, in_frames = table.names[column], _counts_frames(table, column)
    spelt, ticks = spelt_seconds(table, column), named_ticks(name)
    if spelt is None and not ticks and not in_frames and _UNIT_IN_NAME.search(name):
        raise ValueError(f"the unit of its column {name!r} is unknown. Use frames, s, ms or min.")
    values = table.values(column) if spelt is None else spelt
    _require_times(table, column, values)
    if fps and not in_frames:
        return values * fps / (ticks if ticks and spelt is None else 1)
    timed = bool(ticks) or spelt is not None or "time" in name.casefold()
    table.require((values % 1 == 0) & (not timed), column, "no frame. For times, pass fps=.")
    return values


def _needing_mark(texts: Iterable[str]) -> set[str]:
    """Return the texts that would not come back as they are without a leading apostrophe."""
    distinct = set(texts)
    spellings = Counter(text.casefold() for text in distinct)
    return {t for t in distinct if _NOT_TEXT.fullmatch(t) or spellings[t.casefold()] > 1}


def _unmarked(cells: list[str]) -> tuple[list[str], list[bool]]:
    """Remove the apostrophes that mark text, and say which cells had one."""
    marked = {f"'{text}" for text in _needing_mark(cell.removeprefix("'") for cell in cells)}
    return [cell[1:] if cell in marked else cell for cell in cells], [c in marked for c in cells]


def table_bytes(segments: dict[str, list[Segment]], fps: float | None, scored: bool) -> bytes:
    """Return a CSV file in which names stay text, also in a spreadsheet."""
    labels = {span.label for spans in segments.values() for span in spans}
    marked_files, marked_labels = _needing_mark(segments), _needing_mark(map(str, labels))

    def cell(value: object, marked: set[str]) -> str | int:
        if isinstance(value, Integral) and not isinstance(value, bool):
            return int(value)
        return f"'{value}" if str(value) in marked else str(value)

    def time(frame: int) -> float:
        return frame if fps is None else round(frame / fps, 6)

    header = ["file", "label", "start", "end", "confidence"][: 5 if scored else 4]
    content = io.StringIO()
    csv.writer(content).writerow(header)
    writer = csv.writer(content, quoting=csv.QUOTE_NONNUMERIC)
    for file, spans in segments.items():
        if not spans:
            writer.writerow([cell(file, marked_files)] + [""] * (len(header) - 1))
        for span in spans:
            names = [cell(file, marked_files), cell(span.label, marked_labels)]
            confidence = "" if math.isnan(span.confidence) else round(float(span.confidence), 3)
            writer.writerow([*names, time(span.start), time(span.end), confidence][: len(header)])
    text = content.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark for UTF-8
