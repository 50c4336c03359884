"""One pair of prepared recordings: its path, its soft alignment and its gradients."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from skaction._core import Array, check_memory, run_tasks, stop_flag
from skaction._engine._backward import NEGLIGIBLE, fill_tables, finish, pull, spread
from skaction._engine._bank import is_long
from skaction._engine._batch import chain_cosine, table_shape
from skaction._engine._distances import Channels, Fusion
from skaction._engine._frame_cost import FrameCost
from skaction._engine._recurrence import Rule, divisor
from skaction._engine._segmental import best_fragment
from skaction._engine._table import align_pair, pack_single


def pair_path(
    query: Array, reference: Array, rule: Rule, fusion: Fusion, fragment: int
) -> tuple[float, float, int, int, Array]:
    """Return the cost, the raw cost, the start and end of the matched span, and the path."""
    n, m = len(query), len(reference)
    n_cells = n * min(m, 2 * rule.band + 1)
    if n_cells > 1e6:
        check_memory(
            8.0 * n_cells,
            f"A path between recordings of {n:,} and {m:,} frames",
            "Set band, lower the frame rate, or use pairwise_costs, which keeps no path.",
        )
    stop = stop_flag()
    run: Callable[[], tuple[float, Array]]
    if fragment:
        pack = pack_single(reference)
        run = partial(best_fragment, query, pack, m, rule, fusion, fragment, stop)
    else:
        run = partial(align_pair, query, reference, rule, fusion, stop)
    long = is_long(n * m * (100 if fragment else 1), query.shape[1])
    raw, path = run_tasks(lambda _: run(), [None], stop=stop)[0] if long else run()
    if not len(path):
        return np.inf, np.inf, 0, 0, path
    start, end = path.item(0, 1), path.item(-1, 1) + 1
    over = len(path) if fragment else divisor.py_func(rule, n, end - start)
    return raw / over, raw, start, end, path


def pair_gradients(
    x: Array, y: Array, sides: Sequence[Array], rule: Rule, cost: FrameCost
) -> tuple[float, list[Array]]:
    """Return the cost, and its gradient by the two ``sides`` that were prepared as x and y."""
    value, over, cells, masses = pair_masses(x, y, rule, cost.fusion)
    results = [np.zeros(frames.shape) for frames in sides]
    if cost.fusion.channels:
        columns: list[list[int] | slice] = [values for values, _ in cost.groups]
        parts = _split(x, y, cells, masses / over, cost.fusion.channels)
    else:
        columns, parts = [slice(None)], [(x, y, cells, masses / over)]
    for own, part in zip(columns, parts):
        found = np.zeros(part[0].shape), np.zeros(part[1].shape)
        pull(*part, cost.fusion.root, *found)
        for result, frames, gradient in zip(results, sides, found):
            if cost.name == "cosine":
                gradient = chain_cosine(np.nan_to_num(frames[:, own]), gradient)
            if cost.channels:
                # A column may be listed more than once.
                np.add.at(result.T, np.arange(len(result.T))[own], gradient.T)
            else:
                result += gradient
    return value, results


def pair_masses(x: Array, y: Array, rule: Rule, fusion: Fusion) -> tuple[float, int, Array, Array]:
    """Return a prepared pair's cost, its divisor, the cells that have mass, and their masses."""
    n, m = len(x), len(y)
    table = np.empty(table_shape(n, m, rule))
    stop = stop_flag()
    job = x[None], y[None], np.array([[n, m]]), rule, fusion, table, stop
    run_tasks(
        lambda _: fill_tables(*job), [None], stop=stop if is_long(table.size, x.shape[1]) else None
    )
    tables = table.reshape(*table.shape, 1)
    cost, over, end, ending = finish(tables, 0, m, n, m, rule)
    return cost, over, *spread(tables, 0, m, end, ending, rule, NEGLIGIBLE[8])


def _split(
    x: Array, y: Array, cells: Array, masses: Array, channels: Channels
) -> list[tuple[Array, Array, Array, Array]]:
    """Return each channel's frames, the cells that it is present in, and its part of their mass."""
    (i, j), (bounds, weights, class_penalty) = cells.T, channels
    present = ~np.isnan(x[:, bounds[:, 0]])[i] & ~np.isnan(y[:, bounds[:, 0]])[j]
    masses = masses * weights.sum() / (present @ weights)
    parts = []
    for (start, stop, end), weight, seen in zip(bounds, weights, present.T):
        differ = (x[i, stop:end] != y[j, stop:end]).any(axis=1)
        own = masses * weight * np.where(differ, class_penalty, 1.0)
        parts.append((x[:, start:stop].copy(), y[:, start:stop].copy(), cells[seen], own[seen]))
    return parts
