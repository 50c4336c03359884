"""The kernels that write a body's summaries and its table.

A summary is a row of five *tracks*, each with a vector for every node: pose, its change, and motion
before the camera, which all turn with the body; then pose and motion as the camera sees them. The
root's travel, which also turns, follows the first three. The logarithm of the body's scale is last.
"""

import math

from skaction._core import Array, bare, inline

N_TURNED, N_TRACKS = 3, 5


@bare
def summarise(
    body: Array,
    seen: Array,
    scales: Array,
    first: int,
    stride: int,
    unit: float,
    weight: float,
    scaled: bool,
    root: int,
    origin: Array,
    out: Array,
) -> None:
    """Write the summary of every ``stride``-th frame from ``first``.

    ``body`` and ``seen`` are flat frames, about the root and before the camera. They start with as
    many frames of the past as motion looks back.
    """
    lag, size, n_dims, per_unit = len(body) - len(scales), body.shape[1], len(origin), 1 / unit
    travel = N_TURNED * size
    as_seen = travel + n_dims
    for step in range(len(out)):
        t, row = first + step * stride, out[step]
        scale = per_unit * scales[t] if scaled else per_unit
        for k in range(size):
            row[k] = row[as_seen + k] = per_unit * body[lag + t, k]
            row[size + k] = weight * per_unit * (body[lag + t, k] - body[t, k])
            motion = weight * scale * (seen[lag + t, k] - seen[t, k])
            row[2 * size + k] = row[as_seen + size + k] = motion
        for k in range(n_dims):
            row[travel + k] = scale * (seen[lag + t, root * n_dims + k] - origin[k])
        row[len(row) - 1] = math.log(scales[t] + 1e-300)


@bare
def tabulate(
    summaries: Array,
    sources: Array,
    signs: Array,
    n_dims: int,
    pairs: Array,
    tree: Array,
    limbs: Array,
    weight: float,
    out: Array,
) -> None:
    """Write the table's blocks, in the order that :class:`Body` names them.

    The first are the summary's columns ``sources`` times ``signs``, and the rest follow from those.
    """
    n_bones = len(tree)
    size = (n_bones + 1) * n_dims
    for step in range(len(out)):
        row, at = out[step], len(sources)
        for k in range(at):
            row[k] = signs[k] * summaries[step, sources[k]]
        for j in range(n_bones + 1):
            squares = 0.0
            for k in range(n_dims):
                motion = row[2 * size + j * n_dims + k]
                squares += motion * motion
            row[at + j] = math.sqrt(math.sqrt(squares))  # so that a fast joint does not drown all
        at += n_bones + 1
        for p in range(len(pairs)):
            gap, was = _gaps(row, pairs[p, 0] * n_dims, pairs[p, 1] * n_dims, n_dims, size, weight)
            row[at + p], row[at + len(pairs) + p] = gap, weight * (gap - was)
        at += 2 * len(pairs)
        for bone in range(n_bones):
            i, j = tree[bone, 0] * n_dims, tree[bone, 1] * n_dims
            length, was = _gaps(row, i, j, n_dims, size, weight)
            half, half_was = 0.5 / (length + 1e-6), 0.5 / (was + 1e-6)
            for k in range(n_dims):
                now, before = _apart(row, i + k, j + k, size, weight)
                row[at] = half * now
                row[at + n_bones * n_dims] = weight * (half * now - half_was * before)
                at += 1
        at += n_bones * n_dims
        for link in range(len(limbs)):
            i, j = limbs[link, 1] * n_dims, limbs[link, 0] * n_dims
            for k in range(n_dims):
                row[at] = row[i + k] - row[j + k]
                row[at + len(limbs) * n_dims] = row[size + i + k] - row[size + j + k]
                at += 1


@inline
def _apart(row: Array, i: int, j: int, size: int, weight: float) -> tuple[float, float]:
    """Return the difference of two columns of the pose, now and before its change."""
    now = row[i] - row[j]
    return now, now - (row[size + i] - row[size + j]) * (1 / weight)


@inline
def _gaps(row: Array, i: int, j: int, n_dims: int, size: int, weight: float) -> tuple[float, float]:
    """Return the distance of the nodes that start at two columns, now and before."""
    squares = squares_before = 0.0
    for k in range(n_dims):
        now, before = _apart(row, i + k, j + k, size, weight)
        squares += now * now
        squares_before += before * before
    return math.sqrt(squares), math.sqrt(squares_before)
