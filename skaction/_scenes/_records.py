"""Tables with named columns, which kernels read by name, and the geometry of their points."""

import math
from typing import Any, TypeAlias

import numpy as np

from skaction._core import Array, inline

#: One row of a table inside a kernel, whose columns are its attributes, unknown to a type checker.
Row: TypeAlias = Any
#: Up comes first, whichever axis it is in the scene.
POINT = np.dtype([("up", float), ("across", float), ("depth", float)])
#: The side of a box that is not given, in units.
DEFAULT_SIDE = 0.7


def record(*, points: str = "", numbers: str = "", counts: str = "") -> np.dtype:
    """Return the dtype of a table. Each argument lists names of columns."""
    kinds = (points, POINT), (numbers, float), (counts, np.int64)
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()])


def as_numbers(table: Array) -> Array:
    """View points, or a table of numbers, as plain floats along a new last axis."""
    return table[..., None].view(float)


def find_rows(before: Array, after: Array) -> Array:
    """Return where each of the serial numbers ``after`` stood ``before``, or -1."""
    rows = {serial: row for row, serial in enumerate(before.tolist())}
    return np.array([rows.get(serial, -1) for serial in after.tolist()], np.intp)


def carry_rows(table: Array, before: Array, after: Array) -> Array:
    """Return a copy of a table of the serial numbers ``before``, for ``after``. New rows are 0."""
    if before.tolist() == after.tolist():
        return table.copy()
    padded = np.zeros((len(table) + 1, *table.shape[1:]), table.dtype)
    padded[:-1] = table
    return padded[find_rows(before, after)]


@inline
def distance(one: Row, other: Row) -> float:
    """Return the distance between two points."""
    up, across, depth = one.up - other.up, one.across - other.across, one.depth - other.depth
    return math.sqrt(up * up + across * across + depth * depth)


@inline
def mean_side(size: Row) -> float:
    """Return the mean side of a box, or NaN for none."""
    return (size.up + size.across + size.depth) / 3


@inline
def gap(one: Row, other: Row, per_unit: float) -> float:
    """Return the distance in units between two boxes, each a row with a position and a size."""
    a, b = one.position, other.position
    up = _clearance(a.up - b.up, one.size.up, other.size.up, per_unit)
    across = _clearance(a.across - b.across, one.size.across, other.size.across, per_unit)
    depth = _clearance(a.depth - b.depth, one.size.depth, other.size.depth, per_unit)
    return math.sqrt(up * up + across * across + depth * depth)


@inline
def _clearance(offset: float, side: float, other_side: float, per_unit: float) -> float:
    side = side * per_unit if side >= 0 else DEFAULT_SIDE
    other_side = other_side * per_unit if other_side >= 0 else DEFAULT_SIDE
    return max(abs(offset) * per_unit - (side + other_side) / 2, 0.0)


@inline
def remoteness(box_gap: float, centre_distance: float) -> float:
    """Return the gap between two boxes, plus a little for their centres: many boxes overlap."""
    return box_gap + 0.1 * centre_distance
