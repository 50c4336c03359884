"""The one recurrence behind every metric.

A cell is ``C = D + min(diagonal, up, third)``, where the third predecessor is the cell to the left
under symmetric steps, and two columns back in the row above under asymmetric ones. Soft metrics put
``softmin`` for ``min``.

A row holds *states*, not costs. A hard state is the cost. A soft state stands for the weight
``Z = exp(-C / gamma)``, on which the recurrence is ``Z = exp(-D / gamma) * (sum of three Z)``: one
exponential a cell and no logarithm. Z itself would underflow, so the state is ``-linear_log2(Z)``:
Z's binary exponent and mantissa in one float, packed and unpacked by shifts. Either kind of state
grows with the cost, is 0 at a path's start, and is inf where no path leads.

Every function runs on one recording or on a pack of them, as ``_simd`` describes.
"""

import math
from typing import NamedTuple

import numpy as np

from skaction._core import (
    Array,
    Floats,
    bare,
    by_precision,
    ceil,
    filled,
    fma,
    inline,
    linear_exp2,
    linear_log2,
    load,
    maximum,
    minimum,
    rint,
    store,
    where_less,
)

SYMMETRIC, ASYMMETRIC, OTAM = range(3)
OVER_QUERY, OVER_BOTH, OVER_SPAN = range(3)
#: A row keeps column j at ``PAD + j``, after the cells that its first steps come from.
PAD = 2
NO_BAND = 2**40


class Rule(NamedTuple):
    """A metric as the kernels see it."""

    moves: int
    open_start: bool
    open_end: bool
    divisor: int
    band: int
    #: ``1 / (gamma * log(2))``, or 0 for the hard minimum.
    rate: float


def _exp2_coefficients(degree: int) -> tuple[float, ...]:
    """Return q, highest power first, with 2^f ≈ 1 + f·q(f) on [-1/2, 1/2]; 2^0 stays exact."""
    fit = np.polynomial.Chebyshev.interpolate(
        lambda f: np.expm1(f * math.log(2)) / f, degree, domain=(-0.5, 0.5)
    )
    return tuple(map(float, fit.convert(kind=np.polynomial.Polynomial).coef[::-1]))


_EXP2_SINGLE, _EXP2_DOUBLE = _exp2_coefficients(3), _exp2_coefficients(9)


@inline
def _exp2(f: Floats) -> Floats:
    """Return 2^f for f from -1/2 to 1/2, by a polynomial that suits the precision."""
    single, double = filled(f, _EXP2_SINGLE[0]), filled(f, _EXP2_DOUBLE[0])
    for coefficient in _EXP2_SINGLE[1:]:
        single = fma(single, f, coefficient)
    for coefficient in _EXP2_DOUBLE[1:]:
        double = fma(double, f, coefficient)
    return fma(by_precision(single, double), f, 1.0)


@inline
def cell(cost: Floats, diagonal: Floats, up: Floats, third: Floats, rate: float) -> Floats:
    """Return the state of a cell from its frame cost and its predecessors' states."""
    least = minimum(minimum(diagonal, up), third)
    if rate == 0:
        return cost + least
    # The paper's cell is C = D - gamma·log(Σ exp(-C' / gamma)), over the three predecessors C'.
    # Take exp(-· / gamma) of both sides: Z = exp(-D / gamma) · Σ Z'. Here `total` is Σ Z' · 2^shift
    # and `factor` is exp(-D / gamma) · 2^whole, so both stay near 1; the last line gives the two
    # powers of 2 back.
    shift = ceil(least)
    total = linear_exp2(shift - diagonal) + linear_exp2(shift - up) + linear_exp2(shift - third)
    halvings = cost * rate  # exp(-D / gamma) = 2^-halvings
    whole = rint(halvings)
    fraction = maximum(whole - halvings, -0.5)  # not NaN where the cost is inf
    factor = _exp2(fraction)
    return (shift + whole) - linear_log2(total * factor)


@inline
def raw_cost(state: float, rate: float) -> float:
    """Return the accumulated cost that a state stands for."""
    if rate == 0 or state == np.inf:
        return state
    shift = np.ceil(state)
    return (shift - math.log2(1.0 + (shift - state))) / rate


@inline
def divisor(rule: Rule, n: int, span: int) -> int:
    """Return what turns the raw cost of n query frames and their span into the cost."""
    if rule.divisor == OVER_QUERY:
        return n
    return n + span if rule.divisor == OVER_BOTH else span


@inline
def window(rule: Rule, i: int, m: int) -> tuple[int, int]:
    """Return the half-open range of the m columns that a path can reach in row i."""
    stop = min(m, i + rule.band + 1)
    if rule.moves == ASYMMETRIC and not rule.open_start:
        stop = min(stop, 2 * i + 1)
    return min(max(0, i - rule.band), stop), stop


@inline
def begin(row: Array, origins: Array, m: int, rule: Rule) -> None:
    """Prepare a row of m columns for the query's first frame: 0 wherever a path may start."""
    for j in range(-PAD, m):
        store(row, PAD + j, 0.0 if j == 0 or (j > 0 and rule.open_start) else np.inf)
        store(origins, PAD + j, j)


@bare
def advance(
    row: Array,
    origins: Array,
    costs: Array,
    r: int,
    start: int,
    stop: int,
    first: bool,
    rule: Rule,
    track: bool,
) -> None:
    """Move columns ``start:stop`` of ``row`` on by one query frame, whose costs are ``costs[r]``.

    With ``track``, ``origins`` follows each cell's least predecessor back to where its path began.
    """
    # The row is updated in place: the old values that are still needed travel in registers.
    skip, diagonal = load(row, PAD + start - 2), load(row, PAD + start - 1)
    skip_origin, diagonal_origin = load(origins, PAD + start - 2), load(origins, PAD + start - 1)
    left, left_origin = filled(skip, np.inf), skip_origin
    if start > 0:
        store(row, PAD + start - 1, np.inf)  # it has left the band
    asymmetric = rule.moves == ASYMMETRIC
    no_up = rule.moves == OTAM and not first
    if no_up:
        left = diagonal = filled(skip, 0.0)  # the zero column, from which any row can start
    for j in range(start, stop):
        up = load(row, PAD + j)
        third = skip if asymmetric else left
        left = cell(
            load(costs, (r, j)), diagonal, filled(up, np.inf) if no_up else up, third, rule.rate
        )
        store(row, PAD + j, left)
        if track:
            up_origin = load(origins, PAD + j)
            third_origin = skip_origin if asymmetric else left_origin
            left_origin = where_less(up, diagonal, up_origin, diagonal_origin)
            left_origin = where_less(third, minimum(up, diagonal), third_origin, left_origin)
            store(origins, PAD + j, left_origin)
            skip_origin, diagonal_origin = diagonal_origin, up_origin
        if not first:  # in the first row, `up` is the start of a path, which counts once
            skip, diagonal = diagonal, up


@inline
def least_in_row(row: Array, start: int, stop: int) -> tuple[Floats, Floats]:
    """Return the least state among columns ``start:stop``, and the earliest column that has it."""
    least = filled(load(row, 0), np.inf)
    column = filled(least, 0.0)
    for j in range(start, stop):
        state = load(row, PAD + j)
        column = where_less(state, least, j, column)
        least = minimum(state, least)
    return least, column


@inline
def leave(total: Floats, last_above: Floats, last: Floats, rate: float) -> Floats:
    """Return the next state of OTAM's closing zero column, given those of the column before it."""
    return cell(filled(total, 0.0), last_above, total, last, rate)
