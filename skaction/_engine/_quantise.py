"""Frames rounded to 16-bit integers, in pairs, whose dot product is their squared distance.

A query frame x becomes ``[x, |x|², 1]`` and a reference frame y becomes ``[-2y, 1, |y|²]``. Each
squared norm is written as two digits of base ``_BASE``, and each 1 as their place values. Integers
do not cancel, so the product is exact for the rounded frames, and a processor multiplies twice as
many of them at once as it does float32.
"""

import numpy as np

from skaction._core import Array, kernel

#: The longest frames, after scaling: -2y fits in 16 bits, and (|x| + |y|)² in 31, with a margin for
#: the rounding of up to ``MAX_FEATURES`` features.
REFERENCE_NORM, _QUERY_NORM = 16_000.0, 30_000.0
MAX_FEATURES = 100_000
_BASE = 32_767


@kernel
def greatest_norm(frames: Array, centre: Array) -> float:
    """Return the greatest distance of a frame from the centre."""
    greatest = 0.0
    for t in range(len(frames)):
        total = 0.0
        for k in range(len(centre)):
            total += (frames[t, k] - centre[k]) ** 2
        greatest = max(greatest, total)
    return np.sqrt(greatest)


@kernel
def quantise(frames: Array, centre: Array, scale: float, reference: bool) -> tuple[Array, Array]:
    """Return ``(frames - centre) * scale`` in integer pairs, and how far rounding moved each frame.

    A query frame that is too long is shortened, which counts as rounding.
    """
    n_features = len(centre)
    digits = np.zeros((len(frames), n_features + n_features % 2 + 4), np.int16)
    errors = np.empty(len(frames))
    own, other = (-2, -4) if reference else (-4, -2)
    for t in range(len(frames)):
        factor = scale
        if not reference:
            factor = min(scale, _QUERY_NORM / greatest_norm(frames[t : t + 1], centre))
        square = moved = 0.0
        for k in range(n_features):
            offset = frames[t, k] - centre[k]
            rounded = np.rint(offset * factor)
            digits[t, k] = int(-2 * rounded if reference else rounded)
            square += rounded**2
            moved += (offset * scale - rounded) ** 2
        digits[t, own], digits[t, own + 1] = divmod(int(square), _BASE)
        digits[t, other], digits[t, other + 1] = _BASE, 1
        errors[t] = np.sqrt(moved) + 1e-9  # for the rounding of float64 itself
    return digits.view(np.int32), errors


def unused_frame(n_features: int) -> Array:
    """Return a reference frame whose product with any query frame is negative."""
    digits = np.zeros(n_features + n_features % 2 + 4, np.int16)
    digits[-2] = -_BASE
    return digits.view(np.int32)
