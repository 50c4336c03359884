"""Tables of the actions in untrimmed recordings."""

import os
from typing import Any

import numpy as np

from skaction._core import Array, check_number
from skaction.io._clock import named_ticks, spelt_seconds
from skaction.io._columns import ID, UNIT, find_roles
from skaction.io._delimited import read_table
from skaction.io._recording import Columns, Options, Path, naming
from skaction.io._table import Table

_KIND = f"(_?(frames?{ID}|samples?|time(stamp)?)?(_?(in_)?{UNIT})?)"
_ROLES = {
    "file": f"(file|video|recording|clip)(_?(path|file))?{ID} path|sequence|name",
    "label": f"(label|action|activity|class|gesture|exercise|behaviou?r|annotation){ID}",
    "start": f"((frame|time|t)_?)?(start|begin|onset|from){_KIND}",
    "end": f"((frame|time|t)_?)?(end|stop|offset|to){_KIND}",
}


def read_segments(
    path: Path, fps: float | None = None, *, columns: Columns = None, encoding: str = "utf-8-sig"
) -> dict[str, list[tuple[Any, int, int]]]:
    """Read a table of ``file, label, start, end``, for ``ActionDetector.fit``.

    Parameters
    ----------
    path : path
        Frames count from 0, and ``end`` is the first after the action. A row with only a file
        says that it holds no action.
    fps : float, optional
        The recordings' rate, where the table holds seconds or ``[hh:]mm:ss.fff``.
    columns, encoding : optional
        As for :func:`read_recording`.

    Returns
    -------
    dict
        Each file's list of ``(label, start, end)`` in frames, in the table's order. A label's
        letter case is that of its first row. Labels are integers if all are digits.
    """
    fps = None if fps is None else check_number(fps, "fps", low=0, above=True)
    with naming(name := os.path.expanduser(path), "a table of segments"):
        table = read_table(name, Options(columns=columns, encoding=encoding), as_text=True)
        table = table if any(table.names) or len(table.names) != 4 else table.rename([*_ROLES])
        table, roles = table.without_empty_rows(), find_roles(table.names, _ROLES)
        for role in (role for role in _ROLES if role not in roles):
            raise ValueError(f"none of {list(table.names)} is its {role}. Name one with columns=.")
        file, label = roles["file"][0], roles["label"][0]
        table.require(table.text[file] != "", file, "no file. Name the file in every row.")
        found: dict[str, list[tuple[Any, int, int]]] = {f: [] for f in table.text[file].tolist()}
        given = [label, *roles["start"], *roles["end"]]
        table = table.take(np.any([table.text[column] != "" for column in given], axis=0))
        table.require(table.text[label] != "", label, "no label. Give one, or remove the row.")
        # Of a column of frames and one of times, fps= decides.
        first, last = (
            min(roles[role], key=lambda column: _counts_frames(table, column) == bool(fps))
            for role in ("start", "end")
        )
        table.parse([first, last])
        start, end = _frames(table, first, fps), _frames(table, last, fps)
        table.require(end > start, last, "not after the start. Correct it, or remove the row.")
    labels, start = table.text[label].tolist(), np.rint(start).astype(int)
    spelling = {label.casefold(): label for label in reversed(labels)}
    labels = [spelling[label.casefold()] for label in labels]
    labels = [*map(int, labels)] if all(map(str.isdecimal, labels)) else labels
    end = np.maximum(np.rint(end).astype(int), start + 1)
    for key, *segment in zip(table.text[file].tolist(), labels, start.tolist(), end.tolist()):
        found[key].append(tuple(segment))
    return found


def _counts_frames(table: Table, column: int) -> bool:
    return any(word in table.names[column].casefold() for word in ("frame", "sample"))


def _frames(table: Table, column: int, fps: float | None) -> Array:
    spelt, ticks = spelt_seconds(table, column), named_ticks(table.names[column])
    values = table.values(column) if spelt is None else spelt
    valid = np.isfinite(values) & (values >= 0) & ["-" not in c for c in table.labels(column)]
    table.require(valid, column, "no frame or time from the start. Correct it, or remove the row.")
    if fps and not _counts_frames(table, column):
        return values * fps / (ticks if ticks and spelt is None else 1)
    timed = bool(ticks) or spelt is not None or "time" in table.names[column].casefold()
    table.require((values % 1 == 0) & (not timed), column, "no frame. For times, pass fps=.")
    return values
