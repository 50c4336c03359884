"""Delimited text, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from skaction._core import Array
from skaction.io._recording import Options, read_text
from skaction.io._table import NUMBER, Table, cell_kind

_ONLY_NUMBERS = re.compile(r"(?![0-9]+-)-?[0-9][-+.0-9eE,;|\t ]*")
_UNIT = re.compile(r"[(\[].*[)\]]|[mcuµn]?[ms]|sec(ond)?s?|px|pixels?|deg|rad|[-#%]|", re.I)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r",(?<=[0-9],)(?=[0-9])")
_SEPARATORS = ' \t,;|"'


def read_table(path: str, options: Options) -> Table:
    """Read a table, whatever its separator and decimal mark, and whatever stands above it."""
    lines = read_text(path, options).split("\n")
    while lines and not lines[-1].strip(_SEPARATORS):
        lines.pop()
    if not lines:
        raise ValueError("it is empty.")
    separator = _find_separator("".join(lines[-2:]))
    start = _first_row(lines, separator)
    names = _header(tuple(lines[:start]), separator)
    if names is None and _numbers_the_columns(lines[start : start + 2], separator):
        names = tuple("" if cell.isdigit() else cell for cell in _split(lines[start], separator))
        names = (names[0] or "index", *names[1:]) if lines[start][0] == separator else names
        start += 1
    body: list[str] = lines[start:]
    numbers: Sequence[int] = range(start + 1, len(lines) + 1)
    if not all(map(str.strip, body)):
        blank = " " if separator == "\t" else None
        numbers = [number for number in numbers if lines[number - 1].strip(blank)]
        body = [lines[number - 1] for number in numbers]

    table = _parse_plain(body, separator) or _parse_cells(body, numbers, separator, names)
    table.lines = numbers
    if names is not None and len(names) > len(table.names):
        raise _ragged(numbers[0], len(table.names), len(names))
    n_named = len(names or ())
    while len(table.names) > n_named and _ends_empty(table):  # a separator after each row
        table.names, table.numbers = table.names[:-1], table.numbers[:, :-1]
    if names is not None:
        if len(names) < len(table.names):
            raise _ragged(numbers[0], len(table.names), len(names))
        table.names = names
    elif separator == "," and start and all(re.fullmatch(r"-?\d+,\d+", line) for line in body):
        raise ValueError(
            f"{table.place(0)} is {body[0]!r}: two numbers, or one with a decimal comma. Name "
            "both columns, or save it with decimal points."
        )
    return table.rename(options.columns)


def _find_separator(sample: str) -> str | None:
    """Return the separator, ``None`` for spaces. Commas beside another are decimal marks."""
    if '"' in sample:
        sample = re.sub(r'"[^"]*"', "", sample)
    commas = sample.count(",")
    for separator in "\t;|":
        if separator in sample and 3 * sample.count(separator) >= commas:
            return separator
    return "," if commas else None


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


@lru_cache(maxsize=256)
def _count(line: str, separator: str | None) -> tuple[int, int]:
    """Return how many of a line's cells are numbers, and how many are text."""
    if _ONLY_NUMBERS.fullmatch(line):
        return 1, 0
    kinds = [cell_kind(cell) for cell in _split(line, separator)]
    return kinds.count("number"), kinds.count("text")


def _first_row(lines: list[str], separator: str | None) -> int:
    """Return the first line that is mostly numbers, is like the last, or follows a full header."""
    names = 0
    for index, line in enumerate(lines):
        numbers, texts = _count(line, separator)
        if numbers > texts or (numbers > 1 and texts <= _count(lines[-1], separator)[1]):
            return index
        if not numbers + texts and line.strip(_SEPARATORS):  # a lost frame, spelt out
            return index
        if numbers and names >= max(len(_split(lines[-1], separator)) - 1, 2):
            return index
        names = 0 if numbers else texts or names
    raise ValueError(f"it has no rows of numbers. It starts with {lines[0][:60]!r}.")


@lru_cache(maxsize=64)
def _header(above: tuple[str, ...], separator: str | None) -> tuple[str, ...] | None:
    """Return the names in the lines above the first row, joined with their units or groups."""
    rows = [_split(line.removeprefix("#"), separator) for line in above if line.strip(_SEPARATORS)]
    if not rows or (separator is not None and sum(map(bool, rows[-1])) < 2):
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
    while names and not names[-1]:
        names.pop()
    names = [f"{n} ({u.strip('()[]')})" if n and u else n for n, u in zip(names, units)]
    return (names[0] or "index", *names[1:])


def _numbers_the_columns(lines: list[str], separator: str | None) -> bool:
    """Tell pandas' default header, 0, 1, 2..., from a row of data."""
    fraction = r"\.\d" if separator == "," else r"[.,]\d"
    if len(lines) < 2 or "." in lines[0] or not re.search(fraction, lines[1]):
        return False
    cells = [cell for cell in _split(lines[0], separator) if cell_kind(cell) == "number"]
    return len(cells) > 1 and cells == [str(number) for number in range(len(cells))]


def _parse_plain(body: list[str], separator: str | None) -> Table | None:
    """Parse in C a table that holds no surprises; return ``None`` for any other."""
    if separator == ";" and "," in (text := "\n".join(body)):
        if "." in text:
            return None
        has_words = _count(body[0], separator)[1]
        body = (_DECIMAL_COMMA.sub(".", text) if has_words else text.replace(",", ".")).split("\n")
    try:
        if _count(body[0], separator)[1]:
            kinds = [cell_kind(cell) for cell in _split(body[0], separator)]
            fields = [(str(i), object if kind == "text" else float) for i, kind in enumerate(kinds)]
            rows = _load(body, separator, dtype=fields, ndmin=1)
            table = Table(("",) * len(kinds), np.full((len(rows), len(kinds)), np.nan))
            for column, kind in enumerate(kinds):
                if kind == "text":
                    cells = rows[str(column)].tolist()
                    table.text[column] = np.array(["" if c == "nan" else c.strip() for c in cells])
                else:
                    table.numbers[:, column] = rows[str(column)]
            return table
        numbers = _load(body, separator, ndmin=2)
    except ValueError:
        return None
    return Table(("",) * numbers.shape[1], numbers)


def _load(body: list[str], separator: str | None, **options: Any) -> Array:
    options.update(delimiter=separator, comments=None, quotechar='"')
    try:
        return np.loadtxt(body, **options)
    except ValueError:
        return np.loadtxt(_spell_nan(body, separator), **options)


def _spell_nan(body: list[str], separator: str | None) -> list[str]:
    """Write ``nan`` into the empty cells of lines that have no quotes."""
    if separator is None:
        return body
    empty, filled = separator * 2, f"{separator}nan{separator}"
    return [
        f"{separator}{line}{separator}".replace(empty, filled).replace(empty, filled)[1:-1]
        if '"' not in line and (empty in line or separator in (line[0], line[-1]))
        else line
        for line in body
    ]


def _parse_cells(
    body: list[str], numbers: Sequence[int], separator: str | None, names: Sequence[str] | None
) -> Table:
    """Parse any table cell by cell, or say what is wrong with it."""
    rows = [_split(line, separator) for line in body]
    width = len(names) if names else len(rows[0])
    for number, row in zip(numbers, rows):
        if any(row[width:]) or (any(row) and len(row) < width):
            raise _ragged(number, len(row), width)
        row[:] = (row + [""] * width)[:width]
    table = Table(("",) * width, np.full((len(rows), width), np.nan))
    decimal = _decimal_mark(rows, numbers, separator)
    for column, cells in enumerate(zip(*rows)):
        table.fill(column, cells, decimal)
    return table


def _decimal_mark(rows: list[list[str]], numbers: Sequence[int], separator: str | None) -> str:
    def having(mark: str) -> list[tuple[int, str]]:
        cells = ((number, cell) for number, row in zip(numbers, rows) for cell in row)
        return [(n, cell) for n, cell in cells if mark in cell and NUMBER.fullmatch(cell)]

    if not (commas := having(",")):
        return "."
    line, cell = commas[0]
    if points := having("."):
        raise ValueError(
            f"line {line} has {cell!r} and line {points[0][0]} has {points[0][1]!r}, so the "
            "decimal mark is unclear. Save it with one mark and no thousands separator."
        )
    if separator != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
        raise ValueError(
            f"line {line} has {cell!r}, whose comma may mark decimals or thousands. Save it "
            "with decimal points and no thousands separator."
        )
    return ","


def _ends_empty(table: Table) -> bool:
    last = table.numbers[:, -1]
    empty = bool(np.isnan(last[0]) and np.isnan(last).all())
    return empty and len(table.names) - 1 not in table.text


def _ragged(line: int, found: int, expected: int) -> ValueError:
    cause = "The file may be cut short" if found < expected else "Check its separators"
    return ValueError(
        f"line {line} has {found} cells, but the lines above have {expected}. {cause}; a lost "
        "value is an empty cell."
    )
