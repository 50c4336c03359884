"""Refusing a table whose rows belong to several sensors, people or recordings."""

import numpy as np

from skaction._core import Array
from skaction.io._columns import Header
from skaction.io._table import TELL_APART, Table

_SPLIT = "Save each in a file of its own, or name that column 'person' or 'joint' with columns=."


def refuse_interleaved(table: Table, header: Header, clock: Array | None = None) -> None:
    """Refuse rows that take turns between several sensors, people or joints.

    A column of words or ids may tell them apart, or else their place among the rows of one stamp.
    """
    for column in [*header.others, *(c for c in header.spare if c in table.text)]:
        keys = table.text.get(column, table.numbers[:, column])
        if 4 * (keys[1:] != keys[:-1]).sum() > len(keys) and _takes_turns(table, header, keys):
            name = table.names[column]
            raise ValueError(f"its rows take turns between the values of {name!r}. {_SPLIT}")
    if clock is not None and (repeats := np.r_[False, clock[1:] == clock[:-1]]).any():
        rows = np.arange(len(clock))
        places = rows - np.maximum.accumulate(np.where(repeats, 0, rows))
        if _takes_turns(table, header, places):
            table.refuse_repeats(clock, TELL_APART)


def _takes_turns(table: Table, header: Header, keys: Array) -> bool:
    """Tell whether rows are much nearer to the last row with their key than to the row above."""
    by_key = np.argsort(keys, kind="stable")
    rows, earlier = by_key[1:], by_key[:-1]
    resumed = (keys[rows] == keys[earlier]) & (rows > earlier + 1)
    rows, earlier = rows[resumed], earlier[resumed]
    values = table.numbers[:, header.features]
    own, above = (np.nansum(np.abs(values[rows] - values[r]), axis=1) for r in (earlier, rows - 1))
    enough = len(rows) * values.shape[1] >= 4 or 0 < 2 * len(rows) == len(keys) - 2
    return enough and (4 * own < above).mean() >= 0.8


def refuse_stacked(table: Table, header: Header, restarts: Array) -> None:
    """Refuse recordings that stand one below another: a column changes only where time restarts."""
    for column in (*header.others, *header.spare):
        cells = table.labels(column)
        changes = np.flatnonzero(cells[1:] != cells[:-1]) + 1
        if len(changes) and np.isin(changes, restarts).all():
            name = table.names[column]
            raise ValueError(
                f"its time restarts at {table.place(changes[0])}, where {name!r} changes. Keep "
                f"one recording in a file, or join them with columns={{{name!r}: None}}."
            )
