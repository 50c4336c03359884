"""Costs and gradients of padded batches of pairs, with a pair in each lane."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from skaction._memory import check_memory
from skaction._parallel import run_tasks, stop_flag
from skaction._typing import Array
from skaction._validation import check_number
from skaction.alignment._backward import LANES, differentiate, fill_tables
from skaction.alignment._frame_cost import FrameCost
from skaction.alignment._metrics import METRICS, get_metric, make_rule
from skaction.alignment._recurrence import Rule
from skaction.alignment._references import RECURRENCE_WORK, is_long

#: By the result's bytes a number: a mass that cannot show in it. Both are well above the least
#: weight that ``linear_exp2`` gives, which is that of a cell where no path leads.
NEGLIGIBLE = {4: 2.0**-31, 8: 2.0**-56}
# A full vector of cells takes about as long as two cells on their own.
_LEAST_FILL = 2.0
# Pairs whose shared table would be larger go one at a time.
_WIDE_BYTES = 2**30
# With more features, frame costs outweigh the recurrence, and eight pairs overflow the cache.
_WIDE_FEATURES = 1024
_THREAD_WORK = 1e7


def soft_rule(metric: Any, gamma: Any, steps: Any, band: Any) -> Rule:
    """Check the options of a metric that must have a gradient."""
    if not get_metric(metric).soft:
        soft = ", ".join(repr(name) for name, each in METRICS.items() if each.soft)
        raise ValueError(
            f"metric={metric!r} is a hard minimum, which has no smooth gradient. Choose a soft "
            f"metric: {soft}."
        )
    rule = make_rule(metric, check_number(gamma, "gamma", low=0), steps, band)
    if not rule.rate:
        raise ValueError(
            f"gamma={gamma!r} gives the hard minimum, which has no smooth gradient. Use a larger "
            "gamma."
        )
    return rule


def table_shape(n: int, m: int, rule: Rule) -> tuple[int, int]:
    """Return the shape of a pair's table, or refuse one that is too large."""
    shape = n, min(m, 2 * rule.band + 1)
    check_memory(
        8.0 * shape[0] * shape[1],
        f"The soft alignment of recordings of {n:,} and {m:,} frames",
        "Set band, lower the frame rate, or cut the recordings.",
    )
    return shape


def chain_cosine(frames: Array, d_embedded: Array) -> Array:
    """Carry a gradient back from the cosine cost's embedding to the frames; 0 at a zero frame."""
    norms = np.sqrt(np.einsum("...k,...k", frames, frames))[..., None]
    inverse = (norms > 0) / (norms + (norms == 0))
    unit, d_unit = frames * inverse, d_embedded[..., :-1]
    along = np.einsum("...k,...k", unit, d_unit)[..., None]
    return (d_unit - along * unit) * (inverse * np.sqrt(0.5))


def batch_gradients(
    queries: Array,
    references: Array,
    lengths: Array,
    rule: Rule,
    cost: FrameCost,
    wanted: tuple[bool, bool],
    n_threads: int,
) -> tuple[Array, list[Array | None]]:
    """Return each pair's cost, and its gradient by each side that is ``wanted``.

    The sides are (n_pairs, n_frames, n_features), finite and of one dtype, which the results share.
    ``lengths`` is (n_pairs, 2). The work is in float64, and ``cost`` has no channels.
    """
    sides, n_features = (queries, references), queries.shape[2]
    costs = np.empty(len(lengths), queries.dtype)
    results = [np.zeros(x.shape, x.dtype) if want else None for x, want in zip(sides, wanted)]
    groups = _group(lengths, rule, LANES if n_features <= _WIDE_FEATURES else 1)
    sizes = [math.prod(shape) for _, shape in groups]
    if sum(sizes) * (n_features + RECURRENCE_WORK) < _THREAD_WORK:
        n_threads = 1
    n_threads = min(n_threads, len(groups))
    stop = stop_flag()

    queue = iter(groups)
    n_frames = max(len(members) for members, _ in groups) * int(lengths.max(axis=0).sum())

    def work(_: object = None) -> None:
        # Fresh pages are slow, so a thread's groups share one block.
        room = np.empty(max(sizes) + 2 * n_frames * (n_features + 1) + 6 * LANES)
        for members, shape in queue:
            own = lengths[members]
            pieces = _Pieces(room)
            table = pieces.take(shape)
            frames = [pieces.take((len(own), n, n_features)) for n in own.max(axis=0).tolist()]
            for copy, x in zip(frames, sides):
                copy[:] = x[members, : copy.shape[1]]
            embedded = [
                cost.prepare(x.reshape(-1, n_features)).reshape(*x.shape[:2], -1) for x in frames
            ]
            fill_tables(*embedded, own, rule, cost.fusion, table, stop)
            if stop[0]:
                return
            found = [pieces.take(x.shape if any(wanted) else (0, 0, 0)) for x in embedded]
            for gradient in found:
                gradient.fill(0.0)
            tables, negligible = table.reshape(*shape[:2], -1), NEGLIGIBLE[costs.itemsize]
            costs[members] = differentiate(
                *embedded, own, rule, cost.fusion.root, tables, negligible, *found
            )
            for result, x, gradient in zip(results, frames, found):
                if result is not None:
                    gradient = chain_cosine(x, gradient) if cost.name == "cosine" else gradient
                    result[members, : x.shape[1]] = gradient

    if is_long(sum(sizes), n_features):
        run_tasks(work, range(n_threads), n_jobs=n_threads, stop=stop)
    else:
        helpers = [_pool(os.getpid()).submit(work) for _ in range(n_threads - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return costs, results


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return a process's own threads: starting one takes as long as a usual batch's share."""
    return ThreadPoolExecutor(os.cpu_count())


class _Pieces:
    """Cuts arrays off a block, each on a cache line. The block needs a vector to spare for each."""

    def __init__(self, block: Array) -> None:
        self._rest = block[-block.ctypes.data // block.itemsize % LANES :]

    def take(self, shape: tuple[int, ...]) -> Array:
        size = math.prod(shape)
        piece, self._rest = self._rest[:size], self._rest[size + -size % LANES :]
        return piece.reshape(shape)


def _group(lengths: Array, rule: Rule, most: int) -> list[tuple[Array, tuple[int, ...]]]:
    """Return groups of pairs of like size with their tables' shapes, the largest first."""
    cells = lengths[:, 0] * np.minimum(lengths[:, 1], 2 * rule.band + 1)
    order = np.argsort(-cells, kind="stable")
    groups: list[tuple[Array, tuple[int, ...]]] = []
    while len(order):
        members = order[:most]
        n, m = lengths[members].max(axis=0).tolist()
        size = n * min(m, 2 * rule.band + 1)
        if cells[members].sum() > _LEAST_FILL * size and 8 * LANES * size <= _WIDE_BYTES:
            groups.append((members, (*table_shape(n, m, rule), LANES)))
        else:
            n, m = lengths[order[0]].tolist()
            groups.append((order[:1], table_shape(n, m, rule)))
        order = order[len(groups[-1][0]) :]
    return groups
