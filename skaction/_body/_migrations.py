"""Cleaners of older formats. The numbers here are what those formats meant, and never change."""

import math

import numpy as np

from skaction._body._camera import Camera, CameraState
from skaction._body._cleaning import Cleaner, CleanerState
from skaction._body._mending import Memory, Mending
from skaction._core import State, own_arrays
from skaction._learn import Gaps

_LEAP = 1.5


def cleaner_from_format_2(old: State | None) -> Cleaner | None:
    """Return the cleaner that format 2 kept as nested dicts."""
    if old is None:
        return None
    body = own_arrays(old["mending"]["body"])
    unit = body["unit"] if len(body["links"]) else np.inf  # without links, nothing was checked
    mending = Mending(
        body["links"], body["lengths"], unit, body["jumps"], _LEAP * unit, body["swaps"]
    )
    gaps, camera = Gaps(**own_arrays(old["mending"]["gaps"])), None
    if old["camera"] is not None:
        camera = _camera(own_arrays(old["camera"]))
    return Cleaner(np.array(old["trust"]), gaps, mending, camera)


def _camera(old: State) -> Camera:
    shapes = old["poses"].reshape(len(old["poses"]), len(old["joints"]), -1)
    camera = Camera.of_shapes(old["joints"], shapes, old["up"], old["side"], old["usual"])
    price = math.exp(old["least_gain"])
    return camera._replace(tilt_price=price, stretch_price=price)


def cleaner_state_from_format_2(old: tuple | None, cleaner: Cleaner | None) -> CleanerState | None:
    """Return the live state that format 2 kept as nested tuples."""
    if old is None or cleaner is None:
        return None
    (before, _, seen, size, age, trust), *evidence = old
    memory = Memory(before, before, seen, float(size[0]), int(age[0]), int(trust[0]))
    if (camera := cleaner.camera) is None:
        return CleanerState(memory)
    camera_age, _, in_use, _ = evidence[1].tolist()
    if in_use:  # the next frame finds the correction again
        return CleanerState(memory)
    # The evidence of upright frames with twice the least misfit, which no stretch changes.
    upright, weights = np.eye(before.shape[1])[camera.up], np.full(len(camera.stretches), 0.5)
    weights /= camera.usual
    past = CameraState(weights + 1, np.outer(weights, upright), upright, 0, camera_age)
    return CleanerState(memory, past)
