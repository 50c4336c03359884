"""Cleaners of older formats. The numbers here are what those formats meant, and never change."""

import numpy as np

from skaction._body._camera import Camera
from skaction._body._cleaning import Cleaner, CleanerState
from skaction._body._mending import Memory, Mending
from skaction._core import State, own_arrays
from skaction._learn import Gaps


def cleaner_from_format_2(old: State | None) -> Cleaner | None:
    """Return the cleaner that format 2 kept as nested dicts."""
    if old is None:
        return None
    return Cleaner(
        np.array(old["trust"]),
        Gaps(**own_arrays(old["mending"]["gaps"])),
        Mending(**own_arrays(old["mending"]["body"])),
        old["camera"] and Camera(**own_arrays(old["camera"])),
    )


def cleaner_state_from_format_2(old: tuple | None) -> CleanerState | None:
    """Return the live state that format 2 kept as nested tuples."""
    if old is None:
        return None
    memory, *camera = old
    return CleanerState(Memory(*memory), *(camera or (np.zeros(0), np.zeros(4, np.intp))))
