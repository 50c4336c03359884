"""Frame costs between rows of a query and a pack of reference frames.

A pack is (n_blocks, n_features, lanes): each block holds one frame in each lane. Distances are sums
of squared differences, tiled as a matrix product is. That costs little more than the product form
``|x|² + |y|² - 2 x·y``, and it cannot cancel, and its bits do not depend on how work is batched.
The same tiles multiply the integer pairs of :mod:`skaction._engine._quantise`.
"""

from typing import NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features
from numba import config

from skaction._core import (
    Array,
    Floats,
    add_distance_term,
    as_distance,
    bare,
    filled,
    inline,
    lane,
    load,
    sqrt,
    store,
    where_less,
)

#: Query frames whose costs are computed together, while a block is in the cache.
ROWS = 8
_FEATURES = (
    get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
#: With AVX-512 a vector is one register, and it takes eight sums to keep the processor busy.
_DEPTH = 2 if "+avx512f" in _FEATURES else 1
#: The planes of a workspace: the costs and, for channels, three of partial results.
ONE_PLANE, CHANNEL_PLANES = 1, 4


class Channels(NamedTuple):
    """Groups of columns that each give a cost, and how those costs are joined."""

    #: A row a channel: its first column, its end, and the end of the class columns that follow.
    bounds: Array
    weights: Array
    class_penalty: float


class Fusion(NamedTuple):
    """How the columns of two frames give one cost, as the kernels see it."""

    #: Whether a cost is the distance, and not its square.
    root: bool
    #: None where the frame is one channel. The code for channels is then not even compiled.
    channels: Channels | None = None
    n_planes: int = ONE_PLANE

    @property
    def bounds(self) -> Array:
        """The channels' bounds; no rows where there are no channels."""
        return self.channels.bounds if self.channels else np.empty((0, 3), np.intp)

    @property
    def weights(self) -> Array:
        """The channels' weights."""
        return self.channels.weights if self.channels else np.empty(0)


@inline
def _finish(total: Floats, root: bool) -> Floats:
    distance = as_distance(total)
    return sqrt(distance) if root else distance


@inline
def _tile(
    frames: Array,
    rows: tuple[int, int, int, int],
    pack: Array,
    blocks: tuple[int, int, int, int],
    columns: tuple[int, int],
    root: bool,
    out: Array,
    first_row: int,
    last: int,
) -> None:
    """Compute four (row, block) pairs at once, which hides the latency of their sums.

    With ``_DEPTH`` 2, each pair's next block, up to ``last``, is computed as well.
    """
    (i, j, m, n), (p, q, r, s) = rows, blocks
    t, u, v, w = min(p + 1, last), min(q + 1, last), min(r + 1, last), min(s + 1, last)
    a = b = c = d = e = f = g = h = filled(load(pack, (p, 0)), 0.0)
    for k in range(columns[0], columns[1]):
        x0, x1 = lane(load(frames, (i, k)), 0), lane(load(frames, (j, k)), 0)
        x2, x3 = lane(load(frames, (m, k)), 0), lane(load(frames, (n, k)), 0)
        a = add_distance_term(a, load(pack, (p, k)), x0)
        b = add_distance_term(b, load(pack, (q, k)), x1)
        c = add_distance_term(c, load(pack, (r, k)), x2)
        d = add_distance_term(d, load(pack, (s, k)), x3)
        if _DEPTH == 2:
            e = add_distance_term(e, load(pack, (t, k)), x0)
            f = add_distance_term(f, load(pack, (u, k)), x1)
            g = add_distance_term(g, load(pack, (v, k)), x2)
            h = add_distance_term(h, load(pack, (w, k)), x3)
    store(out, (i - first_row, p), _finish(a, root))
    store(out, (j - first_row, q), _finish(b, root))
    store(out, (m - first_row, r), _finish(c, root))
    store(out, (n - first_row, s), _finish(d, root))
    if _DEPTH == 2:
        store(out, (i - first_row, t), _finish(e, root))
        store(out, (j - first_row, u), _finish(f, root))
        store(out, (m - first_row, v), _finish(g, root))
        store(out, (n - first_row, w), _finish(h, root))


@bare
def distances(
    frames: Array,
    rows: tuple[int, int],
    pack: Array,
    blocks: tuple[int, int],
    columns: tuple[int, int],
    root: bool,
    out: Array,
) -> None:
    """Set ``out[i - rows[0], block]`` to the distance over ``columns``, squared unless ``root``.

    ``rows``, ``blocks`` and ``columns`` are half-open ranges.
    """
    (first, stop), last = rows, blocks[1] - 1
    tiled = stop - (stop - first) % 4
    for b in range(blocks[0], blocks[1], _DEPTH):
        for i in range(first, tiled, 4):
            four = (i, i + 1, i + 2, i + 3)
            _tile(frames, four, pack, (b, b, b, b), columns, root, out, first, last)
    for b in range(blocks[0], blocks[1], 4 * _DEPTH):
        four = (b, min(b + _DEPTH, last), min(b + 2 * _DEPTH, last), min(b + 3 * _DEPTH, last))
        for i in range(tiled, stop):
            _tile(frames, (i, i, i, i), pack, four, columns, root, out, first, last)


@bare
def frame_costs(
    frames: Array,
    rows: tuple[int, int],
    pack: Array,
    blocks: tuple[int, int],
    root: bool,
    channels: Channels | None,
    work: Array,
) -> None:
    """Set ``work[0, i - rows[0], block]`` to the frame costs of some query frames.

    ``work`` is (n_planes, n_rows, n_blocks, lanes), as a :class:`Fusion` asks.
    """
    costs = work[0]
    if channels is None:
        distances(frames, rows, pack, blocks, (np.intp(0), pack.shape[1]), root, costs)
        return
    bounds, weights, class_penalty = channels
    present, channel, classes = work[1], work[2], work[3]
    total_weight = 0.0
    for index in range(len(weights)):
        weight = weights[index]
        total_weight += weight
        start, stop = bounds[index, 0], bounds[index, 1]
        distances(frames, rows, pack, blocks, (start, stop), root, channel)
        distances(frames, rows, pack, blocks, (stop, bounds[index, 2]), root, classes)
        for r in range(rows[1] - rows[0]):
            for b in range(blocks[0], blocks[1]):
                own = load(channel, (r, b)) * weight
                own = where_less(0.0, load(classes, (r, b)), own * class_penalty, own)
                # An absent channel is NaN, which no comparison holds for.
                total, seen = where_less(-1.0, own, own, 0.0), where_less(-1.0, own, weight, 0.0)
                if index > 0:
                    total, seen = total + load(costs, (r, b)), seen + load(present, (r, b))
                if index == len(weights) - 1:
                    total = where_less(0.0, seen, total * (total_weight / seen), np.inf)
                store(costs, (r, b), total)
                store(present, (r, b), seen)
