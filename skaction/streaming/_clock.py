"""Bringing frames that arrive at any times to a steady rate."""

import math
import warnings
from typing import Any

import numpy as np

from skaction._typing import Array
from skaction._validation import check_number
from skaction.preprocessing._resample import interpolate

#: Frames further apart, in seconds, are not joined: nobody was in view between them.
MAX_GAP = 1.0


def check_times(times: Any, n_frames: int, clock: tuple | None) -> list[float]:
    """Return one time a frame, each later than the one before."""
    if np.shape(times) != (n_frames,):
        raise ValueError(
            f"times has shape {np.shape(times)}, but there are {n_frames} frames. Give one time a "
            "frame."
        )
    seconds = [check_number(time, "A frame's time in seconds") for time in times]
    for before, time in zip([clock[1] if clock else -math.inf, *seconds], seconds):
        if time <= before:
            raise ValueError(
                f"A frame has the time {time}, but the one before had {before}. Times must rise: "
                "leave out late and repeated frames, or call reset() for a new recording."
            )
    return seconds


def tick(clock: tuple | None, frame: Array, time: float, fps: float) -> tuple[tuple, int, Array]:
    """Return the next clock, a count of ticks that nobody saw, and then the frames now due.

    ``clock`` is ``None`` at the start. It holds the first and the last time, the last frame, and
    the count of ticks so far.
    """
    zero, before, previous, count = clock or (time, time, frame, 0)
    missed = 0
    if time - before > max(MAX_GAP, 2 / fps):
        if before == zero:
            warnings.warn(
                f"The first two frames are {time - before:g} seconds apart, so nobody counts as "
                "in view between them. Check that the times are in seconds.",
                stacklevel=4,
            )
        missed = max(math.ceil((time - zero) * fps - 1e-6) - count, 0)
        before, previous = time, frame
    pair = np.stack([previous.ravel(), frame.ravel()])
    due = interpolate(pair, np.array([before, time]) - zero, fps, count + missed)
    return (
        (zero, time, frame.copy(), count + missed + len(due)),
        missed,
        due.reshape(-1, *frame.shape),
    )
