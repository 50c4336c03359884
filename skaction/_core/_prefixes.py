"""Cutting recordings and scenes to their first frames."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skaction._core._typing import Array, RecordingsLike
from skaction._core._validation import as_object_array, check_number, is_scene, split_recordings

TENTHS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)


def truncate(X: RecordingsLike, ratio: float) -> Array:
    """Keep the first ``ratio`` of each recording or scene.

    Parameters
    ----------
    X : recordings or scenes
        Of any lengths.
    ratio : float
        The observation ratio, above 0 and at most 1. It keeps
        ``max(1, ceil(ratio * n_frames - 1e-9))`` frames.

    Returns
    -------
    ndarray of shape (len(X),) and dtype object
        The prefixes.

    See Also
    --------
    predict_early : Cuts and predicts, at several ratios in one pass.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.evaluation import truncate
    >>> [len(prefix) for prefix in truncate([np.zeros((10, 3)), np.zeros((4, 3))], 0.3)]
    [3, 2]
    """
    items = split_recordings(X, check_layout=True)
    return cut(items, prefix_lengths(items, _check_ratio(ratio))[0])


def cut(items: Iterable[Any], lengths: Iterable[int]) -> Array:
    """Return the first frames of each recording or scene."""
    return as_object_array(
        item.head(int(n)) if hasattr(item, "head") else item[:n] for item, n in zip(items, lengths)
    )


def count_frames(items: Iterable[Any]) -> Array:
    """Return the length of each recording or scene."""
    return np.array([item.n_frames if is_scene(item) else len(item) for item in items])


def check_ratios(ratios: ArrayLike) -> Array:
    """Return one or several observation ratios as a 1-D array."""
    ratios = np.ravel(ratios).tolist()
    if not ratios:
        raise ValueError("ratios is empty. Give at least one observation ratio, such as 0.5.")
    return np.array([_check_ratio(ratio) for ratio in ratios])


def _check_ratio(ratio: Any) -> float:
    return check_number(ratio, "An observation ratio", low=0, high=1, above=True)


def prefix_lengths(items: RecordingsLike, ratios: ArrayLike) -> Array:
    """Return the frames that each ratio keeps of each item, shaped (n_ratios, n_items)."""
    kept = np.ceil(np.outer(check_ratios(ratios), count_frames(items)) - 1e-9)
    return np.maximum(kept, 1).astype(np.intp)


def check_lengths(lengths: ArrayLike, items: Sequence[Any]) -> Array:
    """Return the ``lengths`` of ``predict_prefixes``, shaped (n_prefixes, n_items)."""
    lengths = np.asarray(lengths)
    if lengths.dtype.kind not in "iu" or lengths.shape[1:] != (len(items),) or not len(lengths):
        raise ValueError(
            f"lengths must be integers of shape (n_prefixes, {len(items)}), but it is "
            f"{lengths.dtype} of shape {lengths.shape}."
        )
    n_frames = count_frames(items)
    for k, i in np.argwhere((lengths < 1) | (lengths > n_frames)):
        raise ValueError(
            f"lengths[{k}, {i}] is {lengths[k, i]}, but X[{i}] has prefixes of 1 to {n_frames[i]} "
            "frames."
        )
    return lengths.astype(np.intp)
