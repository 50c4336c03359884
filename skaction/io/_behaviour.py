"""What a table's columns are, by how their values behave."""

import re
from functools import lru_cache

import numpy as np

from skaction._core import Array
from skaction.io._clock import guess_ticks, median, named_ticks, unix_ticks
from skaction.io._columns import UNIT, Header, plain_name, read_header
from skaction.io._dates import spelt_seconds
from skaction.io._table import Table

_CLOCK_HINT = re.compile(
    rf"time|stamp|clock|epoc|elapsed|(^|_)(t|ts|(?!(s|h|mins?)(_|$)){UNIT})(_|$)|\({UNIT}\)$"
)
_COUNTER_HINT = re.compile(r"count|cnt|packet|seq|tick|frame|sample|(^|_)(n|no|nr|num|i|idx)(_|$)")
_MEASURE_HINT = re.compile(
    r"(^|_)[a-z]?[xyz]\d*(_|$)|[xyz]$|pos|coord|dist|displace|height|depth|altitude|length|angle"
    r"|yaw|pitch|roll|heading|speed|vel|acc|gyr|force|temp(?!s|o)|pressure|(_|\()([ck]?m|mm|px|deg)\b"
)
_CONFIDENCE_HINT = re.compile(r"[pl]|lh|lik\w*|prob\w*|conf\w*|scores?|certainty|quality|valid")
_FINGERS = {"thumb", "middle", "ring", "little", "pinky"}
#: Fewer rows than these do not show that a column counts, or that it is a clock.
_ROWS_TO_COUNT, _ROWS_TO_TIME = 5, 8


def judge_columns(table: Table) -> Header:
    """Return what a table's columns are, where their values confirm or correct their names."""
    header = read_header(table.names, table.markers)
    if header.doubtful and (measured := [c for c in header.doubtful if _wanders(table, c)]):
        header = read_header(table.names, table.markers, frozenset(measured))
    if header.companions:
        header = _find_confidence(table, header)
    if header.spare or header.others:
        header = _find_clocks(table, header)
    return header


def _wanders(table: Table, column: int) -> bool:
    """Tell whether a column named ``index``, ``t`` or the like holds measurements."""
    values = table.numbers[:, column]
    steps, fractions = np.diff(values), bool((values % 1 > 0).any())
    if plain_name(table.names[column]) != "index":
        return fractions and (steps < 0).sum() > max(len(steps) / 5, 1)
    if column in table.text or (not fractions and 2 * (steps == 1).sum() > len(steps)):
        return False
    return column > 0 or fractions or not _FINGERS.isdisjoint(map(plain_name, table.names))


def _find_confidence(table: Table, header: Header) -> Header:
    """Take a further column of every joint for its confidence, if it stays between 0 and 1."""
    for word, columns in header.companions.items():
        values = table.numbers[:, columns]
        if (values < 0).any() or (values > 1.01).any() or not (values > 0).any():
            continue
        name = table.names[columns[0]]
        if _CONFIDENCE_HINT.fullmatch(word):
            return header.without(columns)._replace(confidence=np.array(columns))
        in_pixels = (table.numbers[:, header.coordinates] > 10).any()
        if in_pixels and len(columns) > 1 and (values % 1 > 0).any() and name not in table.vouched:
            raise ValueError(
                f"column {name!r} stays between 0 and 1 beside each joint, as a confidence does. "
                f"End such names in 'confidence', or keep them with columns={{{name!r}: {name!r}}}."
            )
    return header


def _find_clocks(table: Table, header: Header) -> Header:
    """Take clocks and counters out of the features, and use such a clock if none is named."""
    hinted, neutral = _sort_by_name(table.names, header.spare, table.vouched)
    found = {c: _judge_hinted(table, c) for c in hinted}
    if neutral and len(table.numbers) >= _ROWS_TO_COUNT:
        found |= {c: _judge_neutral(table, header, c) for c in _suspects(table, neutral)}
    for column in table.text.keys() & {*neutral, *header.others}:
        if (spelt := spelt_seconds(table, column)) is not None and np.nanmax(spelt) > 0:
            found[column] = "clock"
    dropped = [column for column, kind in sorted(found.items()) if kind]
    if len(set(header.features) - set(dropped)) == 0:
        return header
    clocks = [c for c in dropped if found[c] == "clock" and _has_unit(table, c)]
    clocks += [column for column in header.others if _is_unix_time(table.numbers[:, column])]
    if not dropped and not clocks:
        return header
    return header.without(dropped)._replace(clocks=(*header.clocks, *clocks))


@lru_cache(maxsize=64)
def _sort_by_name(
    names: tuple[str, ...], columns: tuple[int, ...], vouched: frozenset[str]
) -> tuple[list[int], list[int]]:
    """Return the columns whose names hint at a clock or a counter, and those that say nothing."""
    hinted, neutral = [], []
    for column in columns:
        if names[column] and names[column] not in vouched:
            words = _words(names[column])
            if _CLOCK_HINT.search(words) or _COUNTER_HINT.search(words):
                hinted.append(column)
            elif not _MEASURE_HINT.search(words):
                neutral.append(column)
    return hinted, neutral


def _words(name: str) -> str:
    """Return ``hostTime [ms]`` as ``host_time(ms)``."""
    stem, _, unit = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).replace("[", "(").partition("(")
    return plain_name(stem) + (f"({plain_name(unit)})" if unit else "")


def _judge_hinted(table: Table, column: int) -> str | None:
    """Return "clock" or "counter" for a column that is named like one and hardly ever falls."""
    if column in table.text:
        return None if spelt_seconds(table, column) is None else "clock"
    values = table.numbers[:, column]
    steps = np.diff(values[np.isfinite(values)])
    n_rises, n_falls = (steps > 0).sum(), (steps < 0).sum()
    if n_rises > 0 and n_falls <= max(n_rises / 20, n_rises >= _ROWS_TO_TIME):
        return "clock" if _CLOCK_HINT.search(_words(table.names[column])) else "counter"
    counts_down = n_rises == 0 and n_falls >= _ROWS_TO_TIME
    return "counter" if counts_down or _counts(steps, share=0.6) else None


def _suspects(table: Table, columns: list[int]) -> list[int]:
    """Return the columns that rise evenly in the first rows. Few do, and this is quick."""
    head = table.numbers[: _ROWS_TO_TIME + 1, columns]
    (steps := head[1:] - head[:-1]).sort(axis=0)
    low, high = steps[1], steps[-2]  # one step may wrap, and one may skip
    suspect = (low > 0) & (high <= 1.2 * low) | (head[0] > 1e9)
    suspect[0] |= columns[0] == 0 and low[0] >= 0 and steps[-1, 0] > 0
    return [columns[index] for index in suspect.nonzero()[0]]


def _judge_neutral(table: Table, header: Header, column: int) -> str | None:
    """Return "clock" or "counter" for a column whose name says nothing, or refuse to guess."""
    values = table.numbers[:, column]
    steps = np.diff(values[np.isfinite(values)])
    if _is_unix_time(values):
        return "clock"
    if _counts(steps, share=0.8):
        return "counter"
    if len(steps) < _ROWS_TO_TIME - 1 or (steps < 0).sum() > max(len(steps) / 50, 1):
        return None
    step, first = median(steps), column == 0 and not header.clocks
    # Rounding makes 33, 33, 34 of an even step.
    even = step > 0 and (np.abs(steps - step) <= 0.1 * step).mean() > 0.95
    exact = even and np.ptp(np.percentile(steps, [10, 90])) <= 0.04 * step
    if (first and even) or (even and _follows_clock(table, header, step)):
        return "clock"
    # A clock's jitter is rough, while something that moves changes its speed smoothly.
    jitters = first and steps.min() >= 0 and np.diff(steps).std() > steps.std()
    if exact or jitters:
        name = table.names[column]
        raise ValueError(
            f"column {name!r} rises steadily, as a clock or a counter does. Say what it is: "
            f"columns={{{name!r}: 'time'}}, {{{name!r}: None}} to leave it out, or "
            f"{{{name!r}: {name!r}}} to keep it."
        )
    return None


def _counts(steps: Array, share: float) -> bool:
    """Tell whether most steps are 1, with none back by 1 and no fractions."""
    whole = len(steps) >= _ROWS_TO_COUNT - 1 and not (steps % 1).any()
    return whole and (steps == 1).mean() >= share and not (steps == -1).any()


def _is_unix_time(values: Array) -> bool:
    steps = np.diff(values)
    if not values.item(0) > 1e9 or not len(steps) or not (steps >= 0).all():
        return False
    return unix_ticks(values.item(0), float(steps.mean())) is not None


def _follows_clock(table: Table, header: Header, step: float) -> bool:
    """Tell whether a step is that of the named clock, perhaps in another unit."""
    if not header.clocks or not (usual := median(np.diff(table.numbers[:, header.clocks[0]]))) > 0:
        return False
    thousands = np.log10(step / usual) / 3
    return abs(thousands - round(thousands)) < 0.005


def _has_unit(table: Table, column: int) -> bool:
    """Tell whether a clock that is found by its behaviour can give times."""
    if column in table.text or named_ticks(table.names[column]):
        return True
    try:
        values = table.numbers[:, column]
        return bool(np.isfinite(values).all()) and guess_ticks(values) is not None
    except ValueError:
        return False


def name_counter(table: Table) -> Table:
    """In a table without a header, name a first column that counts, and refuse other clocks."""
    values = table.numbers[~np.isnan(table.numbers).all(axis=1)]
    if len(steps := values[1:] - values[:-1]) < 2:
        return table
    rising = np.asarray((steps >= 0).all(axis=0)) & (values[-1] > values[0])
    counts = bool((steps[:, 0] == 1).all() and values[0, 0] % 1 == 0)
    if rising.all() and not (counts and len(rising) > 1 and (steps[:, 1:] != 1).all()):
        return table
    for column in [0, 1, len(rising) - 1][int(counts) : len(rising)]:
        # A person who walks has many rising columns, of fractions and with uneven steps.
        even = steps[:, column].max() < 1.1 * steps[:, column].min()
        whole = len(steps) > 3 and not (values[:, column] % 1).any()
        if rising[column] and (even or whole or (len(steps) > 7 and rising.sum() < 3)):
            raise ValueError(
                f"it has no header, and column {column} rises as a clock does "
                f"({', '.join(f'{value:.12g}' for value in values[:3, column])}, ...). Add a "
                f"header, or pass columns={{{column}: 'time'}} or {{{column}: 'frame'}}; "
                "columns={} takes every column as a feature."
            )
    return table.rename({0: "frame"}) if counts else table
