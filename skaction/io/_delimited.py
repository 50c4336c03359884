"""Delimited text, as people, spreadsheets and capture programs save it."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import count, zip_longest

import numpy as np

from skaction.io._header_rows import SEPARATORS, Names, count_cells, find_header, split_cells
from skaction.io._recording import Options, read_text
from skaction.io._table import Table, cell_kind

_DECIMAL_COMMA = re.compile(r",(?<=[0-9],)(?=[0-9])")
_QUOTED_CELL = re.compile(r'(?<![^,;|\t\n])"(?:[^"]|"")*+"(?![^,;|\t\n])')
_TOTALS = re.compile(r'[" ]*(grand )?totals?[: "]*[,;|\t]', re.IGNORECASE)


@dataclass
class Text:
    """The lines of a delimited file."""

    content: str
    lines: list[str]
    #: ``None`` for spaces.
    separator: str | None

    def cells(self, line: int) -> list[str]:
        """Return the cells of a line, or one empty cell beyond the last line."""
        return (
            split_cells(self.lines[line], self.separator) if line < len(self.lines) else []
        ) or [""]

    def table(self, top: int = 0, *, as_text: bool = False) -> Table:
        """Return the table from the line ``top`` on, whatever stands above its header."""
        if top >= len(self.lines):
            raise ValueError("it has no rows of numbers.")
        names, start = find_header(self.lines[top:] if top else self.lines, self.separator, as_text)
        return self.rows(names, top + start, len(self.lines), as_text=as_text)

    def rows(
        self, names: Names, start: int, end: int, *, as_text: bool = False, markers: bool = False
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


def load_text(path: str, options: Options) -> Text:
    """Read a file's lines, and find their separator."""
    content = unicodedata.normalize("NFC", read_text(path, options))
    lines = _split_lines(content)
    return Text(content, lines, _find_separator("".join(lines[-2:])))


def read_table(path: str, options: Options, *, as_text: bool = False) -> Table:
    """Read a table, whatever its separator and decimal mark, and whatever stands above it."""
    text = load_text(path, options)
    return text.table(as_text=as_text).rename(options.columns)


def read_cells(path: str, options: Options) -> Table:
    """Read every line that is not empty as text, with no header. Short rows get empty cells."""
    text = load_text(path, options)
    filled = [index for index, line in enumerate(text.lines) if line.strip(SEPARATORS)]
    cells = dict(enumerate(map(np.array, zip_longest(*map(text.cells, filled), fillvalue=""))))
    empty = np.full((len(filled), len(cells)), np.nan)
    return Table(("",) * len(cells), empty, cells, np.add(filled, 1), separator=text.separator)


def _split_lines(text: str) -> list[str]:
    """Return the lines up to the last that holds something.

    A row whose quoted cell holds line breaks is one item. Empty items stand before it in the place
    of its other lines, so that later lines keep their numbers.
    """
    if '"' in text:
        rows = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), text).split("\n")
        lines = [
            line for row in rows for line in [""] * row.count("\r") + [row.replace("\r", "\n")]
        ]
    else:
        lines = text.split("\n")
    while lines and not lines[-1].strip(SEPARATORS):
        lines.pop()
    if not lines:
        raise ValueError("it is empty.")
    if _TOTALS.match(lines[-1]):
        raise ValueError(f"line {len(lines)} is a row of totals. Remove it.")
    return lines


def _find_separator(sample: str) -> str | None:
    """Return the separator, ``None`` for spaces. Commas beside another are decimal marks."""
    sample = re.sub(r'"[^"]*"', "", sample) if '"' in sample else sample
    commas = sample.count(",")
    others = (mark for mark in "\t;|" if mark in sample and 3 * sample.count(mark) >= commas)
    return next(others, "," if commas else None)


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
    if len(numbers) != len(body):  # a quote that is not closed has swallowed lines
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
    if not ends_empty and not count_cells(first_row, separator)[1]:
        return []
    cells = split_cells(first_row, separator)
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
    rows = [split_cells(line, table.separator) for line in body]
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
