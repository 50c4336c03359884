"""Slow, literal definitions of the metrics."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

DTW_METRICS = ["dtw", "soft_dtw", "oe_dtw", "obe_dtw", "oe_soft_dtw", "obe_soft_dtw"]
METRICS = [*DTW_METRICS, "segmental_dtw", "otam"]
MOVES = {"symmetric": [(1, 1), (1, 0), (0, 1)], "asymmetric": [(1, 1), (1, 0), (1, 2)]}


def softmin(values, gamma):
    values = np.array(values, dtype=float)
    least = values.min(initial=np.inf)
    if gamma == 0 or least == np.inf:
        return least
    return least - gamma * logsumexp((least - values) / gamma)


def own_steps(metric):
    return "asymmetric" if metric in ("oe_dtw", "obe_dtw") else "symmetric"


def paths_to(cell, starts, moves, band=None):
    """Every path from one of ``starts`` to ``cell``."""
    i, j = cell
    if i < 0 or j < 0 or (band is not None and abs(i - j) > band):
        return []
    before = [[]] if cell in starts else []
    for di, dj in moves:
        before += paths_to((i - di, j - dj), starts, moves, band)
    return [[*path, cell] for path in before]


def enumerated_table(D, metric, gamma, steps, band):
    starts = {(0, j) for j in range(D.shape[1] if metric.startswith("obe") else 1)}
    C = np.empty(D.shape)
    for cell in np.ndindex(D.shape):
        paths = paths_to(cell, starts, MOVES[steps], band)
        C[cell] = softmin([sum(D[step] for step in path) for path in paths], gamma)
    return C


def recursive_table(D, metric, gamma, steps, band):
    C = np.full(D.shape, np.inf)
    for i, j in np.ndindex(D.shape):
        if band is None or abs(i - j) <= band:
            options = [value for value, _ in predecessors(C, i, j, metric, steps)]
            C[i, j] = D[i, j] + softmin(options, gamma)
    return C


def predecessors(C, i, j, metric, steps):
    options = [(0.0, None)] if i == 0 and (j == 0 or metric.startswith("obe")) else []
    cells = [(i - di, j - dj) for di, dj in MOVES[steps] if i >= di and j >= dj]
    return options + [(C[cell], cell) for cell in cells]


def dtw(D, metric, gamma=1.0, steps=None, band=None, table=recursive_table):
    """Return cost, raw cost and path."""
    n, m = D.shape
    steps = steps or own_steps(metric)
    C = table(D, metric, gamma if "soft" in metric else 0, steps, band)
    cell = (n - 1, int(C[-1].argmin()) if metric.startswith("o") else m - 1)
    raw, path = C[cell], []
    while cell is not None and raw < np.inf:
        path.insert(0, cell)
        cell = min(predecessors(C, *cell, metric, steps), key=lambda option: option[0])[1]
    span = path[-1][1] + 1 - path[0][1] if path else 0
    return raw / (n + span if "soft" in metric and steps == "symmetric" else n), raw, path


def otam(D, gamma=1.0):
    """Return the cost over every path through D with a zero column on each side."""
    n, m = D.shape
    padded = np.pad(D, ((0, 0), (1, 1)))

    def totals(i, j):
        if i < 0 or j < 0:
            return []
        if (i, j) == (0, 0):
            return [0.0]
        before = totals(i - 1, j - 1) + totals(i, j - 1)
        before += totals(i - 1, j) if j in (0, m + 1) else []
        return [total + padded[i, j] for total in before]

    return softmin(totals(n - 1, m + 1), gamma) / m


def segmental(D, radius=5, min_length=None):
    n, m = D.shape
    needed = min(min_length, n, m) if min_length else max(1, min(n, m) // 2)
    spacing = 2 * radius + 1
    corners = [(i, 0) for i in range(0, n, spacing)] + [(0, j) for j in range(0, m, spacing)]
    means = []
    for i, j in corners:
        size = min(n - i, m - j)
        square = D[i : i + size, j : j + size]
        path = dtw(square, "dtw", band=radius)[2]
        for a in range(len(path)):
            for b in range(a, len(path)):
                if path[b][0] - path[a][0] + 1 >= needed:
                    means.append(np.mean([square[cell] for cell in path[a : b + 1]]))
    return min(means)


def fused(x, y, channels, weights, class_columns=(), penalty=2.0, frame_cost="euclidean"):
    D = np.full((len(x), len(y)), np.inf)
    for i, j in np.ndindex(D.shape):
        total = present = 0.0
        for channel, weight in zip(channels, weights):
            if not np.isnan(x[i, channel]).all() and not np.isnan(y[j, channel]).all():
                values = [k for k in channel if k not in class_columns]
                differ = any(x[i, k] != y[j, k] for k in channel if k in class_columns)
                distance = cdist([x[i, values]], [y[j, values]], frame_cost)[0, 0]
                total += weight * distance * (penalty if differ else 1)
                present += weight
        if present:
            D[i, j] = total * sum(weights) / present
    return D
