"""A table of numbers and text that knows where each cell came from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skaction._core import Array
from skaction.io._recording import Columns

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"}


@dataclass
class Table:
    """Columns of numbers or of text. A name is ``""`` where the file gives none."""

    names: tuple[str, ...]
    #: (n_rows, n_columns), NaN for empty cells and in columns of text.
    numbers: Array
    text: dict[int, Array] = field(default_factory=dict)
    #: The file's line for each row.
    lines: Sequence[int] | Array | None = None

    @classmethod
    def from_frame(cls, frame: Any) -> "Table":
        """Take the columns of a DataFrame, and its index where that is named."""
        if any(name is not None for name in frame.index.names):
            frame = frame.reset_index()
        names = tuple(name if isinstance(name, str) else "" for name in frame.columns)
        table = cls(names, np.full(frame.shape, np.nan))
        for column, (_, values) in enumerate(frame.items()):
            if values.dtype.kind in "biuf":
                table.numbers[:, column] = values.to_numpy(dtype=float, na_value=np.nan)
            else:
                table.fill(column, values.astype(str).where(values.notna(), "").tolist())
        return table

    def fill(self, column: int, cells: Sequence[str], decimal: str = ".") -> None:
        """Store cells as numbers if all of them are, and otherwise as text."""
        try:
            self.numbers[:, column] = [_to_number(cell, decimal) for cell in cells]
        except ValueError:
            self.text[column] = np.array([cell.strip() for cell in cells])

    def rename(self, columns: Columns) -> "Table":
        """Apply the user's ``columns=``."""
        if columns is None:
            return self
        if not isinstance(columns, Mapping):
            if isinstance(columns, str) or len(columns) != len(self.names):
                raise ValueError(
                    f"it has {len(self.names)} columns, but columns= is no list of as many names."
                )
            columns = dict(enumerate(columns))
        new = {
            old.strip().casefold() if isinstance(old, str) else old: name
            for old, name in columns.items()
        }
        names = [new.get(i, new.get(name.casefold(), name)) for i, name in enumerate(self.names)]
        kept = {column: name for column, name in enumerate(names) if name is not None}
        text = {i: self.text[column] for i, column in enumerate(kept) if column in self.text}
        return Table(tuple(kept.values()), self.numbers[:, list(kept)], text, self.lines)

    def take(self, rows: Array) -> "Table":
        """Return the rows where a mask is set."""
        if rows.all():
            return self
        lines = None if self.lines is None else np.asarray(self.lines)[rows]
        text = {column: cells[rows] for column, cells in self.text.items()}
        return Table(self.names, self.numbers[rows], text, lines)

    def without_empty_rows(self) -> "Table":
        """Leave out the rows of bare separators."""
        if not np.isnan(self.numbers[:, 0]).any():
            return self
        filled: Any = ~np.isnan(self.numbers).all(axis=1)
        for cells in self.text.values():
            filled |= cells != ""
        return self.take(filled)

    def values(self, columns: Any) -> Array:
        """Return the numbers in a column or an array of columns, or name the cell that is none."""
        for column in self.text.keys() & np.ravel(columns).tolist() if self.text else ():
            cells = self.text[column].tolist()
            row = next((i for i, cell in enumerate(cells) if cell_kind(cell) == "text"), 0)
            raise ValueError(
                f"{self.place(row, column)} holds {cells[row]!r}, which is no plain number. "
                "Correct it, empty it if the value is lost, or leave the column out with "
                f"columns={{{self.names[column] or int(column)!r}: None}}."
            )
        return self.numbers.take(columns, axis=1)

    def labels(self, column: int) -> Array:
        """Return a column as text, ``""`` where it is empty."""
        if column in self.text:
            return self.text[column]
        values, codes = np.unique(self.numbers[:, column], return_inverse=True)
        return np.array(["" if np.isnan(value) else f"{value:.17g}" for value in values])[codes]

    def place(self, row: int, column: int | None = None) -> str:
        """Say where a row or a cell is."""
        where = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return (
            where if column is None else f"{where}, column {self.names[column] or int(column)!r},"
        )


def cell_kind(cell: str) -> str:
    """Return "number", "missing" or "text"."""
    if NUMBER.fullmatch(cell):
        return "number"
    return "missing" if cell.lower() in _MISSING else "text"


def _to_number(cell: str, decimal: str) -> float:
    if "_" in cell:  # Python would read the name 1_2 as twelve
        raise ValueError(cell)
    return np.nan if cell.lower() in _MISSING else float(cell.replace(decimal, "."))
