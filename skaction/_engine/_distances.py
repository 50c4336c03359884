"""Frame costs between rows of a query and a pack of reference frames.

A pack is (n_blocks, n_features, lanes): each block holds one frame in each lane. Distances are sums
of squared differences, tiled as a matrix product is. That costs little more than the product form
``|x|² + |y|² - 2 x·y``, and it cannot cancel, and its bits do not depend on how work is batched.
The same tiles multiply the integer pairs of :mod:`skaction._engine._quantise`.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features

from skaction._core import (
    Array,
    add_distance_term,
    as_distance,
    bare,
    distance_dtype,
    filled,
    inline,
    kernel,
    lane,
    load,
    sqrt,
    store,
    where_less,
)

#: Query frames whose costs are computed together, while a block is in the cache.
ROWS = 8
#: With AVX-512 a vector is one register, and it takes eight sums to keep the processor busy.
_DEPTH = 2 if get_host_cpu_features().get("avx512f") else 1


class Fusion(NamedTuple):
    """How the columns of two frames give one cost, as the kernels see it."""

    #: A row a channel: its first column, its end, and the end of the class columns that follow.
    #: Without rows, the frame is one channel.
    bounds: Array
    weights: Array
    class_penalty: float
    root: bool


@inline
def _square_sum(total: Any, frames: Array, i: int, pack: Array, block: int, k: int) -> Any:
    return add_distance_term(total, load(pack, (block, k)), lane(load(frames, (i, k)), 0))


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
        a, b = _square_sum(a, frames, i, pack, p, k), _square_sum(b, frames, j, pack, q, k)
        c, d = _square_sum(c, frames, m, pack, r, k), _square_sum(d, frames, n, pack, s, k)
        if _DEPTH == 2:
            e, f = _square_sum(e, frames, i, pack, t, k), _square_sum(f, frames, j, pack, u, k)
            g, h = _square_sum(g, frames, m, pack, v, k), _square_sum(h, frames, n, pack, w, k)
    _finish((a, b, c, d), rows, blocks, root, out, first_row)
    if _DEPTH == 2:
        _finish((e, f, g, h), rows, (t, u, v, w), root, out, first_row)


@inline
def _finish(sums: Any, rows: Any, blocks: Any, root: bool, out: Array, first_row: int) -> None:
    for k in range(4):
        distance = as_distance(sums[k])
        store(out, (rows[k] - first_row, blocks[k]), sqrt(distance) if root else distance)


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


@kernel
def new_workspace(pack: Array, n_blocks: int, fusion: Fusion) -> Array:
    """Return the workspace that :func:`frame_costs` needs, aligned to cache lines."""
    width = pack.shape[2]
    n_planes = 4 if len(fusion.weights) else 1
    size = n_planes * ROWS * n_blocks * width
    buffer = np.empty(size + width, distance_dtype(pack))
    skip = (-np.int64(buffer.ctypes.data) // pack.itemsize) % width
    return buffer[skip : skip + size].reshape(n_planes, ROWS, n_blocks, width)


@bare
def frame_costs(
    frames: Array,
    rows: tuple[int, int],
    pack: Array,
    blocks: tuple[int, int],
    fusion: Fusion,
    work: Array,
) -> None:
    """Set ``work[0, i - rows[0], block]`` to the frame costs of up to ``ROWS`` query frames."""
    costs = work[0]
    if not len(fusion.weights):
        distances(frames, rows, pack, blocks, (np.intp(0), pack.shape[1]), fusion.root, costs)
        return
    present, channel, classes = work[1], work[2], work[3]
    total_weight = 0.0
    for index in range(len(fusion.weights)):
        weight = fusion.weights[index]
        total_weight += weight
        start, stop = fusion.bounds[index, 0], fusion.bounds[index, 1]
        distances(frames, rows, pack, blocks, (start, stop), fusion.root, channel)
        distances(frames, rows, pack, blocks, (stop, fusion.bounds[index, 2]), fusion.root, classes)
        for r in range(rows[1] - rows[0]):
            for b in range(blocks[0], blocks[1]):
                own = load(channel, (r, b)) * weight
                own = where_less(0.0, load(classes, (r, b)), own * fusion.class_penalty, own)
                # An absent channel is NaN, which no comparison holds for.
                total, seen = where_less(-1.0, own, own, 0.0), where_less(-1.0, own, weight, 0.0)
                if index > 0:
                    total, seen = total + load(costs, (r, b)), seen + load(present, (r, b))
                if index == len(fusion.weights) - 1:
                    total = where_less(0.0, seen, total * (total_weight / seen), np.inf)
                store(costs, (r, b), total)
                store(present, (r, b), seen)
