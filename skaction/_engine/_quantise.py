"""Frames rounded to 16-bit integers, in pairs, whose dot product is their squared distance.

A query frame x becomes ``[x, |x|², 1]`` and a reference frame y becomes ``[-2y, 1, |y|²]``. Each
squared norm is written as two digits of base ``_BASE``, and each 1 as their place values. Integers
do not cancel, so the product is exact for the rounded frames, and a processor multiplies twice as
many of them at once as it does float32.
"""

import math

import numpy as np

from skaction._core import Array, bare, inline

#: The longest frames, after scaling: -2y fits in 16 bits, and (|x| + |y|)² in 31, with a margin for
#: the rounding of up to ``MAX_FEATURES`` features.
REFERENCE_NORM, _QUERY_NORM = 16_000.0, 30_000.0
MAX_FEATURES = 100_000
_BASE = 32_767


@inline
def _norm(frames: Array, t: int, centre: Array) -> float:
    total = 0.0
    for k in range(len(centre)):
        offset = frames[t, k] - centre[k]
        total += offset * offset
    return math.sqrt(total)


@bare
def greatest_norm(frames: Array, centre: Array) -> float:
    """Return the greatest distance of a frame from the centre."""
    greatest = 0.0
    for t in range(len(frames)):
        greatest = max(greatest, _norm(frames, t, centre))
    return greatest


def quantise(frames: Array, centre: Array, scale: float, reference: bool) -> tuple[Array, Array]:
    """Return ``(frames - centre) * scale`` in integer pairs, and how far rounding moved each frame.

    A query frame that is too long is shortened, which counts as rounding.
    """
    digits = np.zeros((len(frames), len(centre) + len(centre) % 2 + 4), np.int16)
    errors = np.empty(len(frames))
    _quantise(frames, centre, scale, reference, digits, errors)
    return digits.view(np.int32), errors


@bare
def _quantise(
    frames: Array, centre: Array, scale: float, reference: bool, digits: Array, errors: Array
) -> None:
    own, other = (-2, -4) if reference else (-4, -2)
    for t in range(len(frames)):
        factor = scale if reference else min(scale, _QUERY_NORM / _norm(frames, t, centre))
        square = moved = 0.0
        for k in range(len(centre)):
            offset = frames[t, k] - centre[k]
            rounded = np.rint(offset * factor)
            digits[t, k] = int(-2 * rounded if reference else rounded)
            error = offset * scale - rounded
            square += rounded * rounded
            moved += error * error
        digits[t, own], digits[t, own + 1] = divmod(int(square), _BASE)
        digits[t, other], digits[t, other + 1] = _BASE, 1
        errors[t] = math.sqrt(moved) + 1e-9  # for the rounding of float64 itself


def unused_frame(n_features: int) -> Array:
    """Return a reference frame whose product with any query frame is negative."""
    digits = np.zeros(n_features + n_features % 2 + 4, np.int16)
    digits[-2] = -_BASE
    return digits.view(np.int32)
