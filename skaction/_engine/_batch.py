"""Costs and gradients of padded batches of pairs, with a pair in each lane."""

import math
from collections.abc import Callable

import numpy as np

from skaction._core import Array, aligned_empty, check_memory, check_number, run_tasks, stop_flag
from skaction._engine._backward import LANES, NEGLIGIBLE, differentiate, fill_tables
from skaction._engine._bank import RECURRENCE_WORK, is_long
from skaction._engine._frame_cost import FrameCost
from skaction._engine._metrics import METRICS, get_metric, make_rule
from skaction._engine._recurrence import Rule

# A full vector of cells takes about as long as two cells on their own.
_LEAST_FILL = 2.0
# Pairs whose shared table would be larger go one at a time.
_WIDE_BYTES = 2**30
# With more features, frame costs outweigh the recurrence, and eight pairs overflow the cache.
_WIDE_FEATURES = 1024
_THREAD_WORK = 1e7


def soft_rule(metric: str, gamma: float, steps: str | None, band: int | None) -> Rule:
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

    def work(_: int) -> None:
        # Fresh pages are slow, so a thread's groups share one block.
        workspace = aligned_empty(
            (max(sizes) + 2 * n_frames * (n_features + 1) + 6 * LANES,), float
        )
        for members, shape in queue:
            own = lengths[members]
            pieces = _Pieces(workspace)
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

    long = is_long(sum(sizes), n_features)
    run_tasks(work, range(n_threads), n_jobs=n_threads, stop=stop if long else None)
    return costs, results


def load_cuda_gradients() -> Callable[..., tuple]:
    """Return the GPU's twin of :func:`batch_gradients`, which needs PyTorch and Triton."""
    from skaction._engine._cuda import cuda_gradients

    return cuda_gradients


class _Pieces:
    """Cuts arrays off an aligned block, each on a cache line, which takes up to a vector more."""

    def __init__(self, block: Array) -> None:
        self._rest = block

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
