"""A table of numbers and text that knows where each cell came from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from skaction._core import Array
from skaction.io._recording import Columns

if TYPE_CHECKING:
    from pandas import DataFrame

#: It completes "line 2 and line 5 hold the same ...".
TELL_APART = (
    "frame. With columns=, name the column that tells the rows apart 'person' or 'joint', or leave "
    "the clock out to take each row as a frame. Keep one recording in a file."
)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none"}


@dataclass
class Table:
    """Columns of numbers or of text. A name is ``""`` where the file gives none."""

    names: tuple[str, ...]
    #: (n_rows, n_columns), NaN for empty cells and in columns of text.
    numbers: Array
    text: dict[int, Array]
    #: The file's line for each row, or a DataFrame's row.
    lines: Array
    row_word: str = "line"
    separator: str | None = None
    #: What a known program's header states.
    fps: float | None = None
    unit: str | None = None
    #: Whether every vector is the position of a marker, named ``subject:marker axis``.
    markers: bool = False
    #: Whether its frame numbers count a video's frames from 0.
    from_zero: bool = False
    #: The names that the user gave, which their columns' behaviour does not overrule.
    vouched: frozenset[str] = frozenset()

    @classmethod
    def from_frame(cls, frame: "DataFrame") -> "Table":
        """Take the columns of a DataFrame, and its index where that is named."""
        frame = frame.reset_index(drop=all(name is None for name in frame.index.names))
        names = tuple(name if isinstance(name, str) else "" for name in frame.columns)
        table = cls(names, np.full(frame.shape, np.nan), {}, np.arange(len(frame)), "row")
        for column, (_, cells) in enumerate(frame.items()):
            if cells.dtype.kind in "biuf":
                table.numbers[:, column] = cells.to_numpy(dtype=float, na_value=np.nan)
            else:
                words = cells.astype(str).str.strip().where(cells.notna(), "")
                table.text[column] = np.array(words.tolist(), dtype=str)
        return table

    def parse(self, columns: Iterable[int] | None = None) -> "Table":
        """Turn into numbers those of the columns, by default all, that hold nothing else."""
        cells = {c: self.text[c].tolist() for c in self.text.keys() & (columns or self.text)}
        cells = {c: found for c, found in cells.items() if "text" not in map(cell_kind, found)}
        marked = [(row, cell) for found in cells.values() for row, cell in enumerate(found)]
        if commas := [(row, cell) for row, cell in marked if "," in cell]:
            first = f"{self.place(commas[0][0])} has {commas[0][1]!r}"
            remedy = "Save it with decimal points and no thousands separator."
            for row, cell in (pair for pair in marked if "." in pair[1]):
                other = f"{self.place(row)} has {cell!r}"
                raise ValueError(f"{first} and {other}, so the decimal mark is unclear. {remedy}")
            if self.separator != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
                raise ValueError(f"{first}, whose comma may mark decimals or thousands. {remedy}")
        for column, found in cells.items():
            plain = ["nan" if c.lower() in _MISSING else c.replace(",", ".") for c in found]
            self.numbers[:, column] = plain
            del self.text[column]
        return self

    def rename(self, columns: Columns) -> "Table":
        """Give columns new names, or leave them out, as the user's ``columns=`` does."""
        if columns is None:
            return self
        if not isinstance(columns, Mapping):
            if isinstance(columns, str) or len(columns) != len(self.names):
                raise ValueError(f"columns= is no list of {len(self.names)} names, one a column.")
            columns = dict(enumerate(columns))
        new = {k.strip().casefold() if isinstance(k, str) else k: v for k, v in columns.items()}
        names = [new.get(i, new.get(name.casefold(), name)) for i, name in enumerate(self.names)]
        kept = {column: name for column, name in enumerate(names) if name is not None}
        return replace(
            self,
            names=tuple(kept.values()),
            numbers=self.numbers[:, list(kept)],
            text={i: self.text[column] for i, column in enumerate(kept) if column in self.text},
            vouched=self.vouched | set(filter(None, new.values())),
        )

    def take(self, rows: Array) -> "Table":
        """Return some rows, by a mask or by their indices."""
        text = {column: cells[rows] for column, cells in self.text.items()}
        return replace(self, numbers=self.numbers[rows], text=text, lines=self.lines[rows])

    def without_empty_rows(self) -> "Table":
        """Leave out the rows of bare separators."""
        if not np.isnan(self.numbers[:, 0]).any():
            return self
        words = [cells != "" for cells in self.text.values()]
        return self.take(np.any([~np.isnan(self.numbers).all(axis=1), *words], axis=0))

    def values(self, columns: int | Sequence[int] | Array) -> Array:
        """Return the numbers in a column or an array of columns, or name the cell that is none."""
        for column in self.text.keys() & np.ravel(columns).tolist() if self.text else ():
            out = f"columns={{{self.names[column] or int(column)!r}: None}}"
            fault = f"no plain number. Empty it if it is lost, or leave the column out with {out}."
            self.require(~self.is_text(column), column, fault)
        return self.numbers.take(columns, axis=1)

    def is_text(self, column: int) -> Array:
        """Tell for each cell of a column of text whether it is neither a number nor empty."""
        return np.array([cell_kind(cell) == "text" for cell in self.text[column].tolist()])

    def varies(self, column: int | None) -> bool:
        """Tell whether a column is there, and holds more than one value."""
        if column is None:
            return False
        cells = self.text[column] if column in self.text else np.nan_to_num(self.numbers[:, column])
        return bool((cells != cells[0]).any())

    def codes(self, column: int | None) -> Array:
        """Return a number from 0 for each of a column's values; without a column, zeros."""
        if column is None:
            return np.zeros(len(self.numbers), np.intp)
        return np.unique(self.text.get(column, self.numbers[:, column]), return_inverse=True)[1]

    def labels(self, column: int) -> Array:
        """Return a column as text, ``""`` where it is empty."""
        if column in self.text:
            return self.text[column]
        values, codes = np.unique(self.numbers[:, column], return_inverse=True)
        return np.array(["" if np.isnan(value) else f"{value:.17g}" for value in values])[codes]

    def require(self, valid: Array, column: int, fault: str) -> None:
        """Name a column's first cell that is not valid."""
        if not valid.all():
            row, name = int(np.argmin(valid)), self.names[column] or int(column)
            cell = str(self.labels(column)[row])
            raise ValueError(f"{self.place(row)}, column {name!r}, holds {cell!r}: {fault}")

    def refuse_repeats(self, keys: Array, what: str) -> None:
        """Name two rows that have the same key."""
        order = np.argsort(keys, kind="stable")
        for repeat in np.flatnonzero(keys[order[1:]] == keys[order[:-1]])[:1]:
            earlier, later = map(self.place, order[repeat : repeat + 2])
            raise ValueError(f"{earlier} and {later} hold the same {what}")

    def place(self, row: int) -> str:
        """Say where a row is."""
        return f"{self.row_word} {self.lines[row]}"


def cell_kind(cell: str) -> str:
    """Return "number", "missing" or "text"."""
    if _NUMBER.fullmatch(cell):
        return "number"
    return "missing" if cell.lower() in _MISSING else "text"
