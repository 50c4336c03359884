"""Times, frame numbers and frame rates."""

import numpy as np

from skaction._core import Array, check_memory

#: Ticks in a second.
UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
#: Times without a unit are taken in the one that gives a camera's rate. Only one can.
_SLOWEST, _FASTEST = 5, 250


def ticks_per_second(times: Array) -> float | None:
    """Return the scale of rising times that name no unit, or ``None`` if they count frames."""
    steps = times[1:] - times[:-1]
    step = _median(steps) if len(steps) else 0
    if step < 1:
        return 1.0
    if step == 1:
        return None
    for ticks in UNITS.values():
        if _SLOWEST <= ticks / step <= _FASTEST:
            return ticks
    raise ValueError(
        f"its times rise by {step:g} a frame, in an unknown unit. Name the column time_s, "
        "time_ms, time_us, time_ns or frame, in the file or with columns=."
    )


def estimate_rate(seconds: Array) -> float | None:
    """Return the frame rate of rising times, which may be rounded, jitter or skip frames."""
    if len(seconds) < 2:
        return None
    steps = seconds[1:] - seconds[:-1]
    span = float(seconds[-1] - seconds[0])
    # The mean of the usual steps: one of them alone is only as fine as the clock.
    usual = steps[steps < 1.6 * _median(steps)]
    rate = len(usual) / float(usual.sum())
    whole = round(rate)
    drift = abs(whole - rate) * span
    return float(whole) if drift < 0.25 and abs(whole - rate) < 0.01 * rate else round(rate, 6)


def is_even(seconds: Array, fps: float) -> bool:
    """Tell whether no step between frames is off by more than half a frame."""
    return len(seconds) < 2 or bool(np.abs((seconds[1:] - seconds[:-1]) * fps - 1).max() <= 0.5)


def fill_skipped(data: Array, numbers: Array) -> tuple[Array, Array]:
    """Insert lost frames where rising frame numbers skip; a constant stride is no skip."""
    if numbers[-1] - numbers[0] == len(data) - 1:
        return data, numbers
    offsets = (numbers - numbers[0]).astype(np.int64)
    stride = max(int(np.gcd.reduce(offsets)), 1)
    n_frames = int(offsets[-1]) // stride + 1
    check_memory(
        float(n_frames) * data[0].nbytes,
        f"A recording of the frames {numbers[0]:.0f} to {numbers[-1]:.0f}",
        "Check the frame numbers.",
    )
    filled = np.full((n_frames, *data.shape[1:]), np.nan)
    filled[offsets // stride] = data
    return filled, numbers[0] + stride * np.arange(n_frames)


def _median(values: Array) -> float:
    """Return the lower median: ``np.median`` takes longer than parsing a small file."""
    return float(np.sort(values)[(len(values) - 1) // 2])
