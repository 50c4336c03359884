"""The moments at which objects come into use."""

import numpy as np

from skaction._core import Array


def find_events(active: Array) -> Array:
    """Return a row of frame and object for each event in (n_frames, n_objects) marks, in order.

    An event is an object turning active after frame 0, unless the event before was its own too.
    """
    onsets = np.argwhere(active[1:] & ~active[:-1]) + np.array([1, 0])
    return onsets[np.diff(onsets[:, 1], prepend=-1) != 0]
