"""Finding the classes that a change, such as mirroring, turns into one another."""

import numpy as np

from skaction._core import Array

_LEAST_GAP = 0.05


def find_exempt(
    plain: Array, changed: Array, own: Array, codes: Array, landmark_codes: Array
) -> Array:
    """Tell for each class whether a change makes it resemble another class, or the reverse.

    It does if the change closes half of the gap between the two. The first two arguments are some
    recordings' similarities to the landmarks; ``own`` is the landmark that each one is, or -1.
    """
    of_rows, of_columns = (
        each == np.arange(landmark_codes.max() + 1)[:, None] for each in (codes, landmark_codes)
    )
    # A recording's match with itself is left out, unless it is its class's only one.
    counted = (own[:, None] != np.arange(plain.shape[1])) | (of_columns.sum(axis=1) == 1)[
        codes, None
    ]
    counts = of_rows @ (1.0 * counted) @ of_columns.T
    before, after = (
        of_rows @ (counted * each) @ of_columns.T / np.maximum(counts, 1)
        for each in (plain, changed)
    )
    gaps = np.maximum(before.diagonal()[:, None] - before, _LEAST_GAP)
    twins = (after - before > gaps / 2) & (after > after.diagonal()[:, None] - gaps / 2)
    np.fill_diagonal(twins, False)
    return (twins | twins.T).any(axis=1)
