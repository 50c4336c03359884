"""Bringing frames that arrive at any times to a steady rate."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from skaction._core import Array, interpolate, part

#: Frames further apart, in seconds, are not joined: nobody was in view between them.
MAX_GAP = 1.0


@part("StreamClock")
class Clock(NamedTuple):
    """What is remembered of the frames that came with times."""

    first_time: float
    last_time: float
    last_frame: Array
    #: Whether nobody was in view in that frame, and the ticks so far.
    was_absent: bool
    n_ticks: int


class Ticks(NamedTuple):
    """A count of ticks that nobody saw; then the frames now due, and in which nobody is in view."""

    n_missed: int
    frames: Array
    absent: Array


def tick(
    clock: Clock | None, frame: Array, absent: bool, time: float, fps: float
) -> tuple[Clock, Ticks]:
    """Return the next clock, which is ``None`` at the start, and what a frame brings."""
    zero, before, previous, was_absent, count = clock or Clock(time, time, frame, absent, 0)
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
    unseen = np.isnan(due).all(axis=1) if absent or was_absent else np.zeros(len(due), bool)
    following = Clock(zero, time, frame.copy(), absent, count + missed + len(due))
    return following, Ticks(missed, due.reshape(-1, *frame.shape), np.asarray(unseen))
