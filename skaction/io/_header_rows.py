"""Finding a table's header among titles, notes, units and the rows of data."""

import csv
import re
from functools import lru_cache

from skaction.io._columns import UNIT
from skaction.io._faults import parsing
from skaction.io._table import cell_kind

_ONLY_NUMBERS = re.compile(r"(?![0-9]+-)-?[0-9][-+.0-9eE,;|\t ]*")
_UNIT = re.compile(
    rf"[(\[].*[)\]]|{UNIT}|µs|([mcuµn]?[mgv]|deg|°|rad|px|pixels?)(/s\^?[2²]?)?|n|hz|[-#%]|",
    re.IGNORECASE,
)
SEPARATORS = ' \t,;|"'
#: pandas' own name for the index that it saves without one.
_ROW_INDEX = "Unnamed: 0"
Names = tuple[str, ...]


def split_cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in line.split()]
    with parsing(csv.Error):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


@lru_cache(maxsize=256)
def count_cells(line: str, separator: str | None) -> tuple[int, int]:
    """Return how many of a line's cells are numbers, and how many are text."""
    if _ONLY_NUMBERS.fullmatch(line):
        return 1, 0
    cells = split_cells(line, separator)
    kinds = [*map(cell_kind, cells)]
    spans = 2 * (sum(bool(re.fullmatch(r"\d+:[\d:.,]+", cell)) for cell in cells) > 1)  # 1:05, 1:09
    return kinds.count("number") + spans, kinds.count("text") - spans


def find_header(lines: list[str], separator: str | None, as_text: bool) -> tuple[Names, int]:
    """Return the names, and the first row: mostly numbers, like the last, or below a header."""
    n_names, last = 0, lines[-1]
    full = max(len(split_cells(last, separator)) - 1, 2) if as_text else 0
    for start in range(len(lines)):
        numbers, texts = count_cells(line := lines[start], separator)
        if (
            numbers > texts
            or (numbers > 1 and texts <= count_cells(last, separator)[1])
            or (not numbers + texts and line.strip(SEPARATORS))  # a lost frame, spelt out
            or (numbers and n_names >= max(len(split_cells(last, separator)) - 1, 2))
        ):
            break
        if (
            as_text
            and n_names >= full
            and not all(map(_UNIT.fullmatch, split_cells(line, separator)))
        ):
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
        cells = split_cells(line, separator)
        digits = [cell for cell in cells if cell_kind(cell) == "number"]
        if len(digits) > 1 and digits == [*map(str, range(len(digits)))]:
            return tuple("" if c.isdigit() else c or _ROW_INDEX for c in cells), start + 1
    return (), start


@lru_cache(maxsize=64)
def _read_names(above: Names, separator: str | None, width: int) -> tuple[Names, int] | None:
    """Return the names above the first row, joined with their units or groups, and their end."""
    rows = [split_cells(line.removeprefix("#"), separator) for line in above]
    while rows and sum(map(bool, rows[-1])) < (2 if separator else 1):
        if any(rows[-1]) and len(rows[-1]) < width:
            return None
        rows.pop()  # a row of the table with only its first cell, or an empty one
    end = next((i for i in range(len(rows), len(above)) if above[i].strip(SEPARATORS)), len(above))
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
    names = [f"{n} ({u.strip('()[]')})" if n and u.strip("-") else n for n, u in zip(names, units)]
    return (names[0] or _ROW_INDEX, *names[1:]), end
