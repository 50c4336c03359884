"""An action found in untrimmed input."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from skaction._core._saved import public


@public("skaction")
class Segment(NamedTuple):
    """An action over the frames ``start <= t < end``.

    Attributes
    ----------
    label : object
        The action.
    start, end : int
        Its first frame, and the one after its last.
    cost : float, default=0.0
        How far it is from the nearest example, per frame.
    confidence : float, default=1.0
        The chance that it is right. It is 1 for a segment that a person has labelled.

    See Also
    --------
    ActionDetector : Finds segments in untrimmed recordings.

    Examples
    --------
    >>> from skaction import Segment
    >>> Segment("wave", 30, 50)
    Segment(label='wave', start=30, end=50, cost=0.0, confidence=1.0)
    """

    label: Any
    start: int
    end: int
    cost: float = 0.0
    confidence: float = 1.0


def check_segments(segments: object, name: str) -> list[list[Segment]]:
    """Return the segments of one recording or of several as a list for each, by their starts."""
    items = [each if _is_segment(each) else _listed(each, name) for each in _listed(segments, name)]
    several = len(items) > 0 and not any(map(_is_segment, items))
    return [check_spans(each, name) for each in (items if several else [items])]


def check_spans(segments: object, name: str) -> list[Segment]:
    """Return the segments of one recording, in order of their starts."""
    rows = _listed(segments, name)
    items = [row.tolist() if isinstance(row, np.ndarray | np.void) else row for row in rows]
    for item in items:
        if not _is_segment(item) or not 0 <= item[1] < item[2]:
            raise _no_segment(item, name)
    checked = (Segment(item[0], int(item[1]), int(item[2]), *item[3:]) for item in items)
    return sorted(checked, key=lambda segment: segment.start)


def matched_f1(recordings: list[tuple[list[Segment], list[Segment]]], iou: float) -> float:
    """Return the F1 of each recording's true and found segments, paired one to one."""
    total = sum(len(true) + len(found) for true, found in recordings)
    return 2 * sum(len(_match(*each, iou)) for each in recordings) / total if total else 1.0


def _match(true: list[Segment], found: list[Segment], least: float) -> list[tuple[int, int]]:
    """Pair segments greedily; both lists are in order of their starts."""
    starts = np.array([segment.start for segment in found])
    reach = np.maximum.accumulate([segment.end for segment in found])
    candidates = []
    for i, a in enumerate(true):
        for j in range(np.searchsorted(reach, a.start, "right"), np.searchsorted(starts, a.end)):
            b = found[j]
            shared = min(a.end, b.end) - max(a.start, b.start)
            overlap = shared / (max(a.end, b.end) - min(a.start, b.start))
            if a.label == b.label and overlap >= least:
                candidates.append((-overlap, i, j))
    pairs: dict[int, int] = {}
    taken = set()
    for _, i, j in sorted(candidates):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return list(pairs.items())


def _listed(items: Any, name: str) -> list[Any]:
    """Read an iterable once; a DataFrame gives its rows."""
    if hasattr(items, "itertuples") and {"label", "start", "end"} <= set(items.columns):
        items = items.itertuples()
    if isinstance(items, str | Mapping) or not np.iterable(items) or _is_flat(items):
        raise _no_segment(items, name)
    return [_by_name(item) for item in items]


def _by_name(item: Any) -> Any:
    """Read a named tuple by its names, wherever they stand: a table's row starts with its index."""
    if {"label", "start", "end"} <= set(getattr(item, "_fields", ())):
        return Segment(**{n: getattr(item, n) for n in Segment._fields if n in item._fields})
    return item


def _is_flat(item: Any) -> bool:
    """Tell whether an item has a segment's shape, whatever its numbers."""
    sized = isinstance(item, tuple | list) and len(item) in (3, 4, 5)
    return sized and isinstance(item[1], Real) and isinstance(item[2], Real)


def _is_segment(item: Any) -> bool:
    return _is_flat(item) and isinstance(item[1], Integral) and isinstance(item[2], Integral)


def _no_segment(item: object, name: str) -> ValueError:
    return ValueError(
        f"{name} holds {item!r}, but a segment is (label, start, end), with whole numbers "
        "0 <= start < end, and segments come in a list."
    )
