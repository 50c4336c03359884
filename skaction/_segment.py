"""An action found in untrimmed input."""

from typing import Any, NamedTuple

from skaction._base import public


@public("skaction")
class Segment(NamedTuple):
    """An action over the frames ``start <= t < end``; ``cost`` is its match's, per frame."""

    label: Any
    start: int
    end: int
    cost: float = 0.0
