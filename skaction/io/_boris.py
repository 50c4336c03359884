"""The tables that BORIS exports: aggregated events, or a row for each START, STOP and POINT."""

import numpy as np

from skaction._core import Array
from skaction.io._recording import Columns
from skaction.io._segment_table import below_header, numbers_in
from skaction.io._spans import Annotations, Span, need_rate, short_names
from skaction.io._table import Table

_KIND = ("behavior type", "status")
_MEDIA = ("file", "media file name", "media file path", "media file")
_OFFSET = "time offset (s)"
_ONE_EACH = (
    "its observation plays several media files in a row, so its times are not those of one "
    "recording. Export an observation for each file."
)


def read_boris(cells: Table, name: str, fps: float | None, columns: Columns) -> Annotations | None:
    """Read an export of BORIS, or return ``None`` for any other table."""
    table = below_header(cells, _is_header)
    if table is None:
        return None
    aggregated = "start (s)" in map(str.casefold, table.names)
    table, rate = table.rename(columns), need_rate(fps)
    above = cells.take(cells.lines < table.lines.min(initial=cells.lines[-1]))
    if np.sum(above.text[0] == "Player #1") > 1:
        raise ValueError(_ONE_EACH)
    files, labels = _files(table, name), _text(table, "label", "behavior")
    subjects, offset = _text(table, "subject"), _offset(table, above)

    def frames(column: str) -> Array:
        if (index := _find(table, column)) is None:
            raise ValueError(f"it has no column {column!r}.")
        return (numbers_in(table, index) - offset) * rate

    if aggregated:
        starts, ends = frames("start (s)"), frames("stop (s)")
        return Annotations([*map(Span, files, labels, starts, ends, subjects)])
    times = frames("time")
    events = [*map(Span, files, labels, times, times, subjects)]
    return Annotations(_paired(table, events))


def _is_header(row: list[str]) -> bool:
    names = {cell.casefold() for cell in row}
    timed = "time" in names or {"start (s)", "stop (s)"} <= names
    return "behavior" in names and timed and not names.isdisjoint(_KIND)


def _find(table: Table, *names: str) -> int | None:
    own = [name.casefold() for name in table.names]
    return next((own.index(name) for name in names if name in own), None)


def _text(table: Table, *names: str) -> list[str]:
    column = _find(table, *names)
    return [""] * len(table.lines) if column is None else table.text[column].tolist()


def _files(table: Table, name: str) -> list[str]:
    """Return each row's media file; for a live observation, the observation's id."""
    media, observations = _text(table, *_MEDIA), _text(table, "observation id")
    media = ["" if path in ("NA", "LIVE", "Not found") else path for path in media]
    played: dict[str, str] = {}
    for observation, path, source in zip(observations, media, _text(table, "source")):
        in_a_row = source.startswith("player #1:") and ";" in source.partition("|")[0]
        if in_a_row or (path and played.setdefault(observation, path) != path and observation):
            raise ValueError(_ONE_EACH)
    paths = [path or played.get(key) or key or name for path, key in zip(media, observations)]
    names = short_names(paths)
    return [names[path] for path in paths]


def _offset(table: Table, above: Table) -> Array | float:
    """Return the seconds that BORIS added to the media's time. Version 7 has them above."""
    if (column := _find(table, _OFFSET)) is not None:
        return numbers_in(table, column, signed=True)
    stated = above.take(np.char.lower(above.text[0]) == _OFFSET)
    return float(numbers_in(stated, 1, signed=True)[0]) if len(stated.lines) else 0.0


def _paired(table: Table, events: list[Span]) -> list[Span]:
    """Join each START with the next STOP of the same file, subject, behaviour and modifiers."""
    modifiers = [table.text[i] for i, n in enumerate(table.names) if n.startswith("Modifier")]
    spans: list[Span] = []
    started: dict[tuple[str, ...], tuple[int, int]] = {}
    for row, (event, kind) in enumerate(zip(events, _text(table, *_KIND))):
        key = (event.file, event.tier, event.label, *(column[row] for column in modifiers))
        if kind.upper() == "POINT":
            spans.append(event)
        elif kind.upper() == "START" and key not in started:
            started[key] = len(spans), row
            spans.append(event)
        elif kind.upper() == "STOP" and key in started:
            index, _ = started.pop(key)
            spans[index] = spans[index]._replace(end=event.end)
        else:
            raise _unpaired(table, row, f"{kind} of {event.label!r}")
    for _, row in started.values():
        raise _unpaired(table, row, f"START of {events[row].label!r}")
    return spans


def _unpaired(table: Table, row: int, event: str) -> ValueError:
    return ValueError(f"{table.place(row)} has an unpaired {event}. Fix the events in BORIS.")
