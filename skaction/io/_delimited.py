"""Delimited text, as people, spreadsheets and capture programs save it."""

import csv
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count, zip_longest

import numpy as np

from skaction.io._recording import Options, parsing, read_text
from skaction.io._table import Table, cell_kind

_ONLY_NUMBERS = re.compile(r"(?![0-9]+-)-?[0-9][-+.0-9eE,;|\t ]*")
_UNIT = re.compile(r"[(\[].*[)\]]|[mcuµn]?[ms]|sec(ond)?s?|px|pixels?|deg|rad|[-#%]|", re.I)
_DECIMAL_COMMA = re.compile(r",(?<=[0-9],)(?=[0-9])")
_QUOTED_CELL = re.compile(r'(?<![^,;|\t\n])"(?:[^"]|"")*+"(?![^,;|\t\n])')
_SEPARATORS = ' \t,;|"'
#: pandas' own name for the index that it saves without one.
_ROW_INDEX = "Unnamed: 0"
_Names = tuple[str, ...]


@dataclass
class Text:
    """The lines of a delimited file."""

    content: str
    lines: list[str]
    #: ``None`` for spaces.
    separator: str | None

    def cells(self, line: int) -> list[str]:
        """Return the cells of a line, or one empty cell beyond the last line."""
        return (_split(self.lines[line], self.separator) if line < len(self.lines) else []) or [""]

    def table(self, top: int = 0, *, as_text: bool = False) -> Table:
        """Return the table from the line ``top`` on, whatever stands above its header."""
        if top >= len(self.lines):
            raise ValueError("it has no rows of numbers.")
        names, start = _find_header(
            self.lines[top:] if top else self.lines, self.separator, as_text
        )
        return self.rows(names, top + start, len(self.lines), as_text=as_text)

    def rows(
        self, names: _Names, start: int, end: int, *, as_text: bool = False, markers: bool = False
    ) -> Table:
        """Return some lines as a table with these names, or with none."""
        body, numbers = self.lines[start:end], np.arange(start + 1, end + 1)
        if not all(map(str.strip, body)):
            blank = " " if self.separator == "\t" else None
            numbers = numbers[[bool(line.strip(blank)) for line in body]]
            body = [self.lines[number - 1] for number in numbers]
        table = Table(names, np.empty(0), {}, numbers, separator=self.separator, markers=markers)
        if as_text or not _parse_plain(table, body):
            _parse_cells(table, body)
            table = table if as_text else table.parse()
        if start and not names and all(re.fullmatch(r"-?\d+,\d+", line) for line in body):
            raise ValueError(
                f"{body[0]!r} may hold a decimal comma. Use points, or name both columns."
            )
        table.names = names or ("",) * table.numbers.shape[1]
        return table


def load_text(path: str, options: Options, *, quoted_breaks: bool = False) -> Text:
    """Read a file's lines, and find their separator."""
    content = unicodedata.normalize("NFC", read_text(path, options))
    lines = _split_lines(content, quoted_breaks=quoted_breaks)
    return Text(content, lines, _find_separator("".join(lines[-2:])))


def read_table(path: str, options: Options, *, as_text: bool = False) -> Table:
    """Read a table, whatever its separator and decimal mark, and whatever stands above it."""
    text = load_text(path, options, quoted_breaks=as_text)
    return text.table(as_text=as_text).rename(options.columns)


def read_cells(path: str, options: Options) -> Table:
    """Read every line that is not empty as text, with no header. Short rows get empty cells."""
    text = load_text(path, options, quoted_breaks=True)
    filled = [index for index, line in enumerate(text.lines) if line.strip(_SEPARATORS)]
    cells = dict(enumerate(map(np.array, zip_longest(*map(text.cells, filled), fillvalue=""))))
    empty = np.full((len(filled), len(cells)), np.nan)
    return Table(("",) * len(cells), empty, cells, np.add(filled, 1), separator=text.separator)


def _split_lines(text: str, *, quoted_breaks: bool) -> list[str]:
    """Return the lines up to the last that holds something.

    With ``quoted_breaks``, a row whose quoted cell holds line breaks is one item. Empty items stand
    before it in the place of its other lines, so that later lines keep their numbers.
    """
    if quoted_breaks and '"' in text:
        rows = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), text).split("\n")
        lines = [
            line for row in rows for line in [""] * row.count("\r") + [row.replace("\r", "\n")]
        ]
    else:
        lines = text.split("\n")
    while lines and not lines[-1].strip(_SEPARATORS):
        lines.pop()
    if not lines:
        raise ValueError("it is empty.")
    return lines


def _find_separator(sample: str) -> str | None:
    """Return the separator, ``None`` for spaces. Commas beside another are decimal marks."""
    sample = re.sub(r'"[^"]*"', "", sample) if '"' in sample else sample
    commas = sample.count(",")
    others = (mark for mark in "\t;|" if mark in sample and 3 * sample.count(mark) >= commas)
    return next(others, "," if commas else None)


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    with parsing(csv.Error):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


@lru_cache(maxsize=256)
def _count(line: str, separator: str | None) -> tuple[int, int]:
    """Return how many of a line's cells are numbers, and how many are text."""
    if _ONLY_NUMBERS.fullmatch(line):
        return 1, 0
    cells = _split(line, separator)
    kinds = [*map(cell_kind, cells)]
    spans = 2 * (sum(bool(re.fullmatch(r"\d+:[\d:.,]+", cell)) for cell in cells) > 1)  # 1:05, 1:09
    return kinds.count("number") + spans, kinds.count("text") - spans


def _find_header(lines: list[str], separator: str | None, as_text: bool) -> tuple[_Names, int]:
    """Return the names, and the first row: mostly numbers, like the last, or below a header."""
    n_names, last = 0, lines[-1]
    full = max(len(_split(last, separator)) - 1, 2) if as_text else 0
    for start in range(len(lines)):
        numbers, texts = _count(line := lines[start], separator)
        if (
            numbers > texts
            or (numbers > 1 and texts <= _count(last, separator)[1])
            or (not numbers + texts and line.strip(_SEPARATORS))  # a lost frame, spelt out
            or (numbers and n_names >= max(len(_split(last, separator)) - 1, 2))
        ):
            break
        if as_text and n_names >= full and not all(map(_UNIT.fullmatch, _split(line, separator))):
            break  # a row of words, below the header
        n_names = 0 if numbers else texts if texts > 1 else n_names
    else:
        if not as_text or n_names < full:
            raise ValueError(f"it has no rows of numbers. It starts with {lines[0][:60]!r}.")
        start = len(lines)
    if header := _read_names(tuple(lines[:start]), separator, max(n_names, 2)):
        return header
    # pandas' default header, 0, 1, 2..., looks like data.
    fraction = r"\.\d" if separator == "," else r"[.,]\d"
    if "." not in line and re.search(fraction, "".join(lines[start + 1 : start + 2])):
        cells = _split(line, separator)
        digits = [cell for cell in cells if cell_kind(cell) == "number"]
        if len(digits) > 1 and digits == [*map(str, range(len(digits)))]:
            return tuple("" if c.isdigit() else c or _ROW_INDEX for c in cells), start + 1
    return (), start


@lru_cache(maxsize=64)
def _read_names(above: _Names, separator: str | None, width: int) -> tuple[_Names, int] | None:
    """Return the names above the first row, joined with their units or groups, and their end."""
    rows = [_split(line.removeprefix("#"), separator) for line in above]
    while rows and sum(map(bool, rows[-1])) < (2 if separator else 1):
        if any(rows[-1]) and len(rows[-1]) < width:
            return None
        rows.pop()  # a row of the table with only its first cell, or an empty one
    end = next((i for i in range(len(rows), len(above)) if above[i].strip(_SEPARATORS)), len(above))
    if not (rows := [row for row in rows if any(row)]):
        return None
    names = rows.pop()
    units = [""] * len(names)
    if rows and len(rows[-1]) == len(names) and all(map(_UNIT.fullmatch, names)):
        units, names = names, rows.pop()
    given = [name.casefold() for name in names if name]
    if rows and len(set(given)) < len(given) and len(rows[-1]) <= len(names):
        group, groups = "", rows.pop()  # joints above x, y, z
        for column, name in enumerate(names):
            group = groups[column] or group if column < len(groups) else group
            names[column] = f"{group} {name}".strip() if given.count(name.casefold()) > 1 else name
    while not names[-1]:
        names.pop()
    names = [f"{n} ({u.strip('()[]')})" if n and u else n for n, u in zip(names, units)]
    return (names[0] or _ROW_INDEX, *names[1:]), end


def _parse_plain(table: Table, body: list[str]) -> bool:
    """Parse in C a table that holds no surprises. pandas takes four times as long on a clip."""
    separator = table.separator
    # A column of text is read as a number for each of its words.
    words: dict[int, dict[str, int]]
    words = {column: defaultdict(count().__next__) for column in _text_columns(table, body[0])}
    if separator == ";" and "," in (text := "\n".join(body)):
        if "." in text:
            return False
        body = (_DECIMAL_COMMA.sub(".", text) if words else text.replace(",", ".")).split("\n")
    codes = {column: found.__getitem__ for column, found in words.items()} or None
    load = partial(np.loadtxt, delimiter=separator, comments=None, quotechar='"', encoding=None)
    try:
        try:
            numbers = load(body, converters=codes, ndmin=2)
        except ValueError:
            numbers = load(map(partial(_spell_nan, separator), body), converters=codes, ndmin=2)
    except ValueError:
        return False
    width = len(table.names) or numbers.shape[1]
    while not table.names and width > 1 and np.isnan(numbers[:, width - 1]).all():
        width -= 1  # a separator after each row
    if (spare := numbers.shape[1] - width) < 0 or (spare and np.isfinite(numbers[:, width:]).any()):
        return False
    for column, found in words.items():
        spelt = np.array(["" if word == "nan" else word.strip() for word in found])
        table.text[column], numbers[:, column] = spelt[numbers[:, column].astype(int)], np.nan
    table.numbers = numbers[:, :width]
    if blank := [column for column, cells in table.text.items() if not cells[0]]:
        table.parse(blank)
    return True


def _text_columns(table: Table, first_row: str) -> list[int]:
    """Return the columns that start with text, and a named last one that starts empty.

    That is where a label usually stands, which is empty until the first action.
    """
    separator, n_names = table.separator, len(table.names)
    ends_empty = bool(separator and any(table.names) and first_row.endswith(separator))
    if not ends_empty and not _count(first_row, separator)[1]:
        return []
    cells = _split(first_row, separator)
    late = [n_names - 1] if ends_empty and len(cells) == n_names and cells[-2] else []
    return [column for column, cell in enumerate(cells) if cell_kind(cell) == "text"] + late


def _spell_nan(separator: str | None, line: str) -> str:
    """Write ``nan`` into the empty cells of a line that has no quotes."""
    if '"' in line or separator is None:
        return line
    empty, filled = separator * 2, f"{separator}nan{separator}"
    return f"{separator}{line}{separator}".replace(empty, filled).replace(empty, filled)[1:-1]


def _parse_cells(table: Table, body: list[str]) -> None:
    """Take any table as text, or say which of its rows is ragged."""
    rows = [_split(line, table.separator) for line in body]
    width = len(table.names) or max(len(rows[0]) - (not any(row[-1] for row in rows)), 1)
    for index, row in enumerate(rows):
        short = width - len(row)
        lost = (
            table.markers and len(row) % 3 == 2
        )  # after frame and time, last markers are left off
        if any(row[width:]) or (any(row) and short > 0 and not lost):
            raise ValueError(
                f"{table.place(index)} has {len(row)} cells, but the lines above have {width}. "
                f"{'The file may be cut short' if short > 0 else 'Check its separators'}; a lost "
                "value is an empty cell."
            )
        row += [""] * short
    table.numbers = np.full((len(rows), width), np.nan)
    table.text = {column: np.array([row[column] for row in rows], str) for column in range(width)}
