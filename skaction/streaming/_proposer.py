"""The decoder with its settings: from points to the spans that may be actions."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array, aligned_full
from skaction._engine import ROWS
from skaction.streaming._decoder import (
    REBASE,
    RULE,
    Trellis,
    decode,
    lay_out,
    new_trellis,
    open_spans,
)
from skaction.streaming._space import motion

#: Frames to a kernel call, so that Ctrl-C is seen.
CHUNK = 256
# A frame's margin is this times its motion beyond that of a still frame.
_MARGIN_SLOPE = 1.5
# A span lasts at most this many times the longest prototype.
_MAX_STRETCH = 3


class Proposer:
    """Packed prototypes. Each search keeps its own state, so searches can share them."""

    def __init__(
        self, prototypes: Sequence[Array], rate: float, still: float, penalty: float, delay: int
    ) -> None:
        self.lanes, self.delay = lay_out(prototypes), delay
        self._rate, self._still, self._penalty = rate, still, penalty
        self._longest = _MAX_STRETCH * int(self.lanes.length.max())

    def memory(self, delay: int) -> int:
        """Return how old an open span's start can be: it may wait for a longer one to lose."""
        return 2 * (self._longest + REBASE) + delay

    def new_room(self) -> Array:
        """Return the room for frame costs that :meth:`advance` needs."""
        n_columns, _, width = self.lanes.frames.shape
        return aligned_full((ROWS, n_columns, width), 0.0, np.float32)

    def advance(
        self, points: Array, trellis: Trellis, average: Array, delay: int, room: Array
    ) -> list[tuple[int, int]]:
        """Move a search and its running average on, and return the spans that became final."""
        margins = _MARGIN_SLOPE * (motion(points, average, self._rate) - self._still)
        return decode(
            points, margins, self.lanes, trellis, RULE, self._penalty, delay, self._longest, room
        )

    def propose(self, points: Array) -> list[tuple[int, int]]:
        """Return the spans of a whole recording."""
        trellis = new_trellis(self.lanes, self.memory(self.delay))
        search = trellis, points[0].astype(float), self.delay, self.new_room()
        chunks = np.split(points, range(CHUNK, len(points), CHUNK))
        final = [span for chunk in chunks for span in self.advance(chunk, *search)]
        return final + open_spans(trellis, len(points))
