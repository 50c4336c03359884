"""Bringing frames that arrive at any times to a steady rate."""

import math
import warnings

import numpy as np

from skaction._core import Array, interpolate

#: Frames further apart, in seconds, are not joined: nobody was in view between them.
MAX_GAP = 1.0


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
