"""The units of times, and frame rates."""

import re
from functools import lru_cache

from skaction._core import Array

#: The names of the units of time, and their ticks in a second.
UNITS = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|millisecs?|milliseconds?": 1e3,
    "us|usecs?|micros|microsecs?|microseconds?": 1e6,
    "ns|nsecs?|nanos|nanosecs?|nanoseconds?": 1e9,
    "mins?|minutes?": 1 / 60,
    "h|hrs?|hours?": 1 / 3600,
}
_TICKS = (1.0, 1e3, 1e6, 1e9)
#: Times without a unit are taken in the one that gives a camera's rate. Only one can.
_SLOWEST, _FASTEST = 5, 250
#: Unix time in seconds, from the year 2001 to 2065.
_FIRST_DATE, _LAST_DATE = 1e9, 3e9
#: The same years as a spreadsheet counts them, in days.
_FIRST_SERIAL, _LAST_SERIAL = 36_892, 60_268
DAY = 24 * 3600
#: A step this many times the usual one has lost a frame.
LONG_STEP = 1.6
#: A step under this share of the mean one may lie within a burst of samples.
IN_BURST = 0.5
#: Rates this close are one rate: 29.97 and 30, or a webcam's from day to day.
SAME_RATE = 0.02


@lru_cache(maxsize=256)
def named_ticks(name: str) -> float | None:
    """Return the ticks in a second of a column such as ``Time (ms)``, if its name says."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold().replace("μ", "u")
    start = r"(^|[\W_]|time(?!s\b)|stamp(?!s\b)|start|end|elapsed)"
    found = (t for unit, t in UNITS.items() if re.search(rf"{start}({unit})([\W_]|$)", words))
    return next(found, None)


def unix_ticks(stamp: float, step: float) -> float | None:
    """Return the ticks in a second, if a stamp can be a date and its step at most a second."""
    fitting = (t for t in _TICKS if _FIRST_DATE < stamp / t < _LAST_DATE and t / 2e4 < step <= t)
    return next(fitting, None)


def guess_ticks(stamps: Array) -> float | None:
    """Return the scale of times that name no unit, or ``None`` if they count frames."""
    if len(stamps) < 2:
        return unix_ticks(stamps.item(0), 1) or 1.0
    step = usual_step(stamps)
    if ticks := unix_ticks(stamps.item(0), step):
        return ticks
    if _FIRST_SERIAL < stamps.item(0) < _LAST_SERIAL and step < 4 / DAY:
        return 1 / DAY
    if 1e-5 < step <= 1:
        return 1.0 if step < 1 else None
    for ticks in _TICKS:
        if _SLOWEST * step <= ticks <= _FASTEST * step:
            return ticks
    raise ValueError(
        f"its times rise by {step:g} a frame, in an unknown unit. Name the column time_s, "
        "time_ms, time_us, time_ns or frame, in the file or with columns=."
    )


def usual_step(stamps: Array) -> float:
    """Return the time from one sample to the next, also where samples arrive in bursts."""
    step = median(stamps[1:] - stamps[:-1])
    span = min(len(stamps) // 4, 128)
    if span > 1 and step < IN_BURST * (mean := median(stamps[span:] - stamps[:-span]) / span):
        return mean
    return step or float(stamps.max() - stamps.min()) / (len(stamps) - 1)


def estimate_rate(seconds: Array) -> float | None:
    """Return the frame rate of rising times, which may be rounded, jitter or skip frames."""
    if len(seconds) < 2:
        return None
    (steps := seconds[1:] - seconds[:-1]).sort()
    middle, short = steps.item((len(steps) - 1) // 2), steps.item(len(steps) // 50)
    # The mean of the usual steps: one of them alone is only as fine as the clock. Jitter reaches
    # about as far above the middle as below it.
    usual = steps[: steps.searchsorted(max(LONG_STEP * middle, middle + 1.3 * (middle - short)))]
    return tidy_rate(len(usual) / float(usual.sum()), seconds.item(-1) - seconds.item(0))


def tidy_rate(rate: float, duration: float) -> float:
    """Return a whole rate, where it would shift the last frame by under a quarter of a step."""
    off = abs(round(rate) - rate)
    return round(rate, 0 if off * duration < 0.25 and off < 0.01 * rate else 6)


def median(values: Array) -> float:
    """Return the lower median: ``np.median`` takes longer than parsing a small file."""
    (values := values.copy()).sort()
    return values.item((len(values) - 1) // 2)
