"""From the stamps that a logger wrote to the times at which its samples were taken.

Nothing here reorders or drops a sample.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skaction._core import Array
from skaction.io._clock import IN_BURST, LONG_STEP, median, usual_step

#: In seconds: samples of one burst are stamped closer together than the first, and all of them
#: within the second. A fast sensor with many pauses runs for longer between two of them.
_STEP_IN_BURST, _LONGEST_BURST = 0.012, 0.25
#: A link that stalls has caught up after so many bursts. Time that is still missing then is lost.
_CATCH_UP = 8
#: The seconds to which clocks are commonly rounded. Windows ticks 64 times a second.
_RESOLUTIONS = (0.001, 0.01, 1 / 64, 0.1)


def mend_slips(stamps: Array) -> Array:
    """Move single stamps that are out of line between their neighbours. Falls that last remain."""
    falls = np.flatnonzero(stamps[1:] < stamps[:-1])
    before, after = stamps.take(falls - 1, mode="clip"), stamps.take(falls + 2, mode="clip")
    slipped = after > before
    falls, before, after = falls[slipped], before[slipped], after[slipped]
    mended = stamps.copy()
    # Either of the two stamps at a fall may be the wrong one.
    mended[falls] = before + (after - before) / 3
    mended[falls + 1] = after - (after - before) / 3
    return mended


def run_on(stamps: Array) -> Array:
    """Let a clock that restarts, wraps or passes midnight go on by its usual step."""
    steps = np.diff(stamps)
    if not (steps < 0).any():
        return stamps
    step = median(steps[steps > 0]) if (steps > 0).any() else 0.0
    return stamps + np.r_[0, np.where(steps < 0, step - steps, 0).cumsum()]


def even_out(seconds: Array) -> Array:
    """Space out times that are repeated, come in bursts, or are rounded to about their step.

    The times may not fall, and the last is after the first. Others come back as they are.
    """
    steps = seconds[1:] - seconds[:-1]
    if steps.min() <= _STEP_IN_BURST:
        close = steps <= min(IN_BURST * usual_step(seconds), _STEP_IN_BURST)
        if not steps.all() or _are_bursts(steps[close], steps[~close]):
            return _space_bursts(seconds, np.flatnonzero(~close))
    # 75 Hz in hundredths of a second rises by 1, 1, 2. Lost frames would not keep to a line.
    step = median(steps)
    often_long = np.count_nonzero(steps > LONG_STEP * step) >= max(len(steps) / 20, 4)
    if often_long and np.isclose(step, _RESOLUTIONS, rtol=0.05).any():
        rows = np.arange(len(seconds))
        line = seconds[0] + rows * np.polyfit(rows, seconds - seconds[0], 1)[0]
        if np.ptp(seconds - line) < 1.2 * step:
            return line
    return seconds


def _are_bursts(short: Array, long: Array) -> bool:
    """Tell whether many short steps stand clearly apart from the long ones, in brief runs."""
    if len(long) < 2 or 3 * len(short) < len(long):
        return False
    return median(long) > 3 * median(short) and short.sum() < _LONGEST_BURST * len(long)


def _space_bursts(seconds: Array, ends: Array) -> Array:
    """Give samples one period, except where bursts are missing. ``ends`` are bursts' last rows."""
    last_rows = np.r_[ends, len(seconds) - 1]
    sizes = np.diff(last_rows, prepend=-1)
    sizes[-1] = sizes[-2:].max()  # the recording may stop within a burst
    sizes, waits = sizes[1:], np.diff(seconds[last_rows])

    few = np.ones(4 if len(waits) > 12 else 1)
    rough = median(np.convolve(waits, few, "valid") / np.convolve(sizes, few, "valid"))
    lateness = np.r_[0, (waits - sizes * rough).cumsum()]
    lasting = sliding_window_view(np.pad(lateness[1:], (0, _CATCH_UP - 1), "edge"), _CATCH_UP)
    before = np.maximum(lateness[:-1], np.r_[0, lateness[:-2]])  # one stamp may have been early
    lost = lasting.min(axis=1) - before > median(waits) / 2

    period = rough if lost.all() else waits[~lost].sum() / sizes[~lost].sum()
    steps = np.full(len(seconds) - 1, period)
    steps[ends[lost]] += np.maximum(waits - sizes * period, 0)[lost]
    return seconds[0] + np.r_[0, steps.cumsum()]
