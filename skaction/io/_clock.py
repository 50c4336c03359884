"""Times, frame numbers and frame rates."""

import re
from functools import lru_cache

import numpy as np

from skaction._core import Array, check_memory
from skaction.io._recording import Recording
from skaction.io._table import Table

#: The names of the units of time, and their ticks in a second.
UNITS = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|millisecs?|milliseconds?": 1e3,
    "us|usecs?|micros|microsecs?|microseconds?": 1e6,
    "ns|nsecs?|nanos|nanosecs?|nanoseconds?": 1e9,
    "mins?|minutes?": 1 / 60,
    "h|hrs?|hours?": 1 / 3600,
}
#: Times without a unit are taken in the one that gives a camera's rate. Only one can.
_SLOWEST, _FASTEST = 5, 250


@lru_cache(maxsize=256)
def named_ticks(name: str) -> float | None:
    """Return the ticks in a second of a column such as ``Time (ms)``, if its name says."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold().replace("μ", "u")
    start = r"(^|[\W_]|time(?!s\b)|stamp(?!s\b)|start|end|elapsed)"
    found = (t for unit, t in UNITS.items() if re.search(rf"{start}({unit})([\W_]|$)", words))
    return next(found, None)


def ticks_per_second(times: Array) -> float | None:
    """Return the scale of rising times that name no unit, or ``None`` if they count frames."""
    step = _median(times[1:] - times[:-1]) if len(times) > 1 else 0
    if step <= 1:
        return 1.0 if step < 1 else None
    for ticks in UNITS.values():
        if _SLOWEST <= ticks / step <= _FASTEST:
            return ticks
    raise ValueError(
        f"its times rise by {step:g} a frame, in an unknown unit. Name the column time_s, "
        "time_ms, time_us, time_ns or frame, in the file or with columns=."
    )


def spelt_seconds(table: Table, column: int) -> Array | None:
    """Return the seconds of ``[hh:]mm:ss.fff``, or of ISO dates since the first; else ``None``."""
    if column not in table.text or ":" not in table.text[column][0]:
        return None
    import pandas as pd

    cells = pd.Series(table.text[column]).str.replace(",", ".")
    if "-" in cells[0]:
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        return (dates - dates.min()).dt.total_seconds().to_numpy()
    parts = cells.str.extract(r"^(?:(\d+):)?(\d+):(\d+\.?\d*)$").astype(float)
    return parts.fillna({0: 0}).to_numpy() @ [3600, 60, 1]


def estimate_rate(seconds: Array) -> float | None:
    """Return the frame rate of rising times, which may be rounded, jitter or skip frames."""
    if len(seconds) < 2:
        return None
    steps = seconds[1:] - seconds[:-1]
    # The mean of the usual steps: one of them alone is only as fine as the clock.
    usual = steps[steps < 1.6 * _median(steps)]
    rate = len(usual) / float(usual.sum())
    off = abs(round(rate) - rate)
    whole = off * float(seconds[-1] - seconds[0]) < 0.25 and off < 0.01 * rate
    return round(rate, 0 if whole else 6)


def fill_skipped(recording: Recording) -> Recording:
    """Without times, insert lost frames where frame numbers skip; a constant stride is no skip."""
    data, numbers = recording.data, recording.numbers
    if numbers is None or recording.times is not None or numbers[-1] - numbers[0] == len(data) - 1:
        return recording
    offsets = (numbers - numbers[0]).astype(np.int64)
    stride = max(int(np.gcd.reduce(offsets)), 1)
    n_frames = int(offsets[-1]) // stride + 1
    what = f"A recording of the frames {numbers[0]:.0f} to {numbers[-1]:.0f}"
    check_memory(float(n_frames) * data[0].nbytes, what, "Check the frame numbers.")
    filled = np.full((n_frames, *data.shape[1:]), np.nan)
    filled[offsets // stride] = data
    return recording._replace(data=filled, numbers=numbers[0] + stride * np.arange(n_frames))


def _median(values: Array) -> float:
    """Return the lower median: ``np.median`` takes longer than parsing a small file."""
    (values := values.copy()).sort()
    return values.item((len(values) - 1) // 2)
