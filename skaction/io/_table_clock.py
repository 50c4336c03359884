"""A table's frame numbers and times, and the order of its rows."""

import re
from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction.io._clock import DAY, SAME_RATE, estimate_rate, guess_ticks, named_ticks, tidy_rate
from skaction.io._columns import Header
from skaction.io._dates import spelt_seconds
from skaction.io._mixed_rows import refuse_interleaved, refuse_stacked
from skaction.io._stamps import even_out, mend_slips, run_on
from skaction.io._table import TELL_APART, Table

_IMAGE_NAME = re.compile(r"\D+(\d+)(\.\w+)?|(\d+)\.[a-z]+")  # such as frame_0012.jpg
#: The sizes at which counters wrap, and the most that they skip when they do.
_WRAPS, _LONGEST_WRAP_STEP = (2**8, 2**16, 2**32), 8


class Clock(NamedTuple):
    """The frame numbers and the times of some rows, where the table has them."""

    numbers: Array | None
    stamps: Array | None = None
    #: The stamps' column, and their ticks in a second if the file says.
    column: int = -1
    ticks: float | None = None

    def take(self, rows: Array) -> "Clock":
        """Return the clock of some rows."""
        numbers, stamps = (None if each is None else each[rows] for each in self[:2])
        return Clock(numbers, stamps, self.column, self.ticks)


class Timing(NamedTuple):
    """A rising number and a rising time in seconds for each frame, and their rate."""

    numbers: Array | None
    times: Array | None = None
    fps: float | None = None


def read_clock(table: Table, header: Header) -> Clock:
    """Return each row's frame number and stamp. Of several clocks, take the best."""
    numbers = None if header.frame is None else _frame_numbers(table, header.frame)
    clocks = [_read_stamps(table, column, numbers) for column in header.clocks]
    if not clocks:
        return Clock(numbers)
    clock = clocks[0] if len(clocks) == 1 else max(clocks, key=_steadiness)
    if clock.stamps is not None and not (valid := np.isfinite(clock.stamps)).all():
        if not valid.any() and clock.column not in table.text:
            return Clock(numbers)  # a column that the logger left empty
        table.require(valid, clock.column, "no time. Correct it, or remove the row.")
    return clock


def _frame_numbers(table: Table, column: int) -> Array:
    found = [_IMAGE_NAME.fullmatch(cell) for cell in table.text.get(column, ())]
    digits = [float(match[1] or match[3]) for match in found if match]
    numbers = np.array(digits) if found and all(found) else table.values(column)
    table.require(numbers % 1 == 0, column, "no frame number. Correct it, or remove the row.")
    return numbers


def _read_stamps(table: Table, column: int, numbers: Array | None) -> Clock:
    if column not in table.text:
        return Clock(numbers, table.numbers[:, column], column, named_ticks(table.names[column]))
    if (spelt := spelt_seconds(table, column)) is not None:
        return Clock(numbers, spelt - np.fmin.reduce(spelt), column, 1.0)
    return Clock(numbers, np.where(table.is_text(column), np.nan, 0), column)


def _steadiness(clock: Clock) -> float:
    """Rank a clock: 1 if it rises evenly, and less for bursts, repeats, falls and empty cells."""
    steps = np.diff(np.asarray(clock.stamps))
    if not len(steps) or not np.isfinite(steps).all():
        return 0.0 if len(steps) else float(np.isfinite(np.asarray(clock.stamps)).all())
    return float((steps > 0.3 * np.abs(steps).mean()).mean()) if steps.any() else 0.001


def order_frames(table: Table, header: Header, clock: Clock) -> tuple[Table, Clock]:
    """Check a table that has a row a frame, and return it with a clock that does not fall.

    Rows keep the file's order, unless their frame numbers give another or the newest is first.
    """
    if (numbers := clock.numbers) is not None and not rises(numbers):
        if clock.stamps is not None and not _falls(clock.stamps).size and np.ptp(clock.stamps):
            if not rises(clock.stamps):
                table.refuse_repeats(np.cumsum(np.r_[0, np.diff(numbers) != 0]), TELL_APART)
            refuse_interleaved(table, header, numbers)
            return table, clock._replace(numbers=None)  # they count something else, or restart
        numbers = _unwrap(numbers)
        table.refuse_repeats(numbers, TELL_APART)
        if len(falls := _falls(numbers)) == 1 and numbers[0] > numbers[-1] + 1:
            raise _disorder(table, header.frame or 0, falls[0])
        order = np.argsort(numbers)
        table, clock = table.take(order), clock._replace(numbers=numbers).take(order)
    if (stamps := clock.stamps) is None or rises(stamps):
        return table, clock
    if not np.ptp(stamps) and clock.numbers is None and table.fps is None:
        table.refuse_repeats(stamps, TELL_APART)
    if clock.numbers is None and len(_falls(stamps)) > 1 and not _falls(stamps[::-1]).size:
        order = np.arange(len(stamps))[::-1]
        table, stamps = table.take(order), stamps[order]
    if clock.numbers is None:
        refuse_interleaved(table, header, stamps)
    stamps = mend_slips(stamps)
    if len(restarts := _falls(stamps)):
        if len(restarts) > max(len(stamps) // 20, 1):
            raise _disorder(table, clock.column, _falls(np.asarray(clock.stamps))[0])
        fell = stamps[restarts - 1] - stamps[restarts]
        at_midnight = (clock.ticks == 1) & (np.abs(fell - DAY) < 60)
        refuse_stacked(table, header, restarts[~at_midnight])
    return table, clock._replace(stamps=run_on(stamps))


def group_frames(table: Table, clock: Clock, keys: Array) -> tuple[Clock, Array]:
    """Return the frames' clock and each row's frame, where rows are people or joints (``keys``)."""
    if clock.numbers is not None:
        clock = clock._replace(numbers=(values := _unwrap(clock.numbers)))
    elif len(falls := _falls(values := np.asarray(clock.stamps))):
        # Time also falls where the rows of the next person begin, but never within one person's.
        by_key = np.argsort(keys, kind="stable")
        steps = _falls(values[by_key])
        restarts = by_key[steps[keys[by_key[steps]] == keys[by_key[steps - 1]]]]
        if 0 < len(restarts) <= max(len(values) // 20, len(np.unique(keys))):
            if not np.isin(falls, restarts).all():
                raise _disorder(table, clock.column, restarts.min())
            clock = clock._replace(stamps=(values := run_on(values)))
    first_rows, frames = group_rows(values)
    clock = clock.take(first_rows)
    stamps = None if clock.stamps is None else run_on(mend_slips(clock.stamps))
    return clock._replace(stamps=stamps), frames


def group_rows(keys: Array) -> tuple[Array, Array]:
    """Return the first row of each key in rising order, and each row's place among those."""
    if (keys[1:] < keys[:-1]).any():
        return np.unique(keys, return_index=True, return_inverse=True)[1:]
    new = np.concatenate([[True], keys[1:] != keys[:-1]])  # the usual case needs no sorting
    return new.nonzero()[0], new.cumsum() - 1


def time_frames(clock: Clock, stated: float | None) -> Timing:
    """Return the times and the rate of frames whose stamps do not fall."""
    numbers, stamps = clock.numbers, clock.stamps
    if stamps is None or (len(stamps) > 1 and stamps.item(0) == stamps.item(-1)):
        return Timing(numbers, None, stated)
    if (ticks := clock.ticks or guess_ticks(stamps)) is None:
        counted = stamps.round() if numbers is None and rises(stamps.round()) else numbers
        return Timing(counted, None, stated)
    seconds = stamps / ticks
    if len(seconds) == 1:
        return Timing(numbers, seconds, stated)
    (steps := seconds[1:] - seconds[:-1]).sort()
    if steps.item(-1) < 1.5 * steps.item(0):  # the usual case, and the quick one
        duration = seconds.item(-1) - seconds.item(0)
        rate = tidy_rate(len(steps) / duration, duration)
    else:
        rate = estimate_rate(seconds := even_out(seconds)) or 0.0
    agrees = stated is not None and abs(rate / stated - 1) < SAME_RATE  # times may be rounded
    return Timing(numbers, seconds, stated if agrees else rate)


def row_frames(table: Table, header: Header, fps: float) -> Array:
    """Return the video's frame for each row of a tracker's table."""
    numbers, stamps, _, ticks = read_clock(table, header)
    if numbers is None:
        if stamps is None:
            raise ValueError("its time column is empty. Give each row a time or a frame.")
        ticks = ticks or guess_ticks(np.unique(stamps))
        numbers = stamps / ticks * fps if ticks else stamps
    return np.rint(numbers).astype(np.int64)


def rises(values: Array) -> bool:
    """Tell whether each value is above the one before."""
    return bool((values[1:] > values[:-1]).all())


def _falls(values: Array) -> Array:
    """Return the rows whose value is below the one before."""
    return np.flatnonzero(values[1:] < values[:-1]) + 1


def _unwrap(numbers: Array) -> Array:
    """Count on past 255, 65,535 or 2**32 - 1, if that explains every fall."""
    steps = numbers[1:] - numbers[:-1]
    for size in _WRAPS if (steps < 0).any() else ():
        if numbers.max() < size and (steps[steps < 0] + size <= _LONGEST_WRAP_STEP).all():
            return numbers[0] + np.r_[0, (steps % size).cumsum()]
    return numbers


def _disorder(table: Table, column: int, row: int) -> ValueError:
    name = table.names[column]
    return ValueError(
        f"column {name!r} falls at {table.place(row)}, so the order of the rows is unclear. Put "
        f"them in order, or take them as they stand with columns={{{name!r}: None}}."
    )
