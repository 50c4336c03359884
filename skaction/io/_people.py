"""Following one person of several."""

import numpy as np

from skaction._core import Array

#: People within this share of the most prominent one are told apart by how much they move.
_RIVAL = 0.8


def follow(
    frames: Array, ids: Array | None, points: Array, n_frames: int, person: int | str | None
) -> Array:
    """Return one person's (n_frames, n_joints, n_dims) frames, NaN where they are not in view.

    Detection ``i`` has the joints ``points[i]`` in frame ``frames[i]``. Without ``ids``, people
    are linked from frame to frame and numbered from 0 as they appear.
    """
    if person is None and len(frames) == n_frames and (frames[1:] > frames[:-1]).all():
        return points
    data = np.full((n_frames, *points.shape[1:]), np.nan)
    seen = np.flatnonzero(~np.isnan(points).reshape(len(points), -1).all(axis=1))
    rows = seen[np.argsort(frames[seen], kind="stable")]
    frames, points = frames[rows], points[rows]
    crowded = bool((frames[1:] == frames[:-1]).any())
    if crowded or person is not None:
        bodies = np.atleast_3d(points)
        ids = (_link(frames, bodies) if ids is None else ids[rows]).astype(str)
        chosen = ids == (_main(ids, bodies) if person is None else str(person))
        if not chosen.any():
            people = ", ".join(dict.fromkeys(ids))
            raise ValueError(f"it has no person {person!r}. Choose from: {people}.")
        frames, points = frames[chosen], points[chosen]
    data[frames] = points
    return data


def _sizes(points: Array) -> Array:
    """Return the diagonal of each detection's box."""
    sides = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
    return np.linalg.norm(sides, axis=1)


def _main(ids: Array, points: Array) -> str:
    """Return who is largest for longest; of people who are alike in that, who moves most."""
    people, codes = np.unique(ids, return_inverse=True)
    prominence = np.bincount(codes, _sizes(points) + np.finfo(float).tiny)
    rivals = np.flatnonzero(prominence >= _RIVAL * prominence.max())
    spread = [np.ma.masked_invalid(points[codes == rival]).var(axis=0).sum() for rival in rivals]
    return people[rivals[np.argmax(spread)]]


def _link(frames: Array, points: Array) -> Array:
    """Give each detection the number of the nearest earlier person within a body's size."""
    from scipy.optimize import linear_sum_assignment

    ids = np.empty(len(frames), dtype=np.intp)
    if not (frames[1:] == frames[:-1]).any():
        return np.zeros_like(ids)
    sizes, centres = _sizes(points), np.nanmean(points, axis=1)
    latest = np.empty(0, dtype=np.intp)
    for rows in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames)) + 1):
        apart = np.linalg.norm(points[rows, None] - points[latest], axis=-1)
        # The centres count as one more joint, for detections that share none.
        total = np.nansum(apart, axis=-1)
        total += np.linalg.norm(centres[rows, None] - centres[latest], axis=-1)
        distance = total / (1 + (~np.isnan(apart)).sum(axis=-1))
        reach = np.maximum(sizes[rows, None], sizes[latest]) + np.finfo(float).tiny
        cost = np.minimum(distance, reach) / reach
        new, old = linear_sum_assignment(cost)
        near = cost[new, old] < 1
        ids[rows] = -1
        ids[rows[new[near]]] = old[near]
        latest[old[near]] = rows[new[near]]
        arrivals = rows[ids[rows] < 0]
        ids[arrivals] = len(latest) + np.arange(len(arrivals))
        latest = np.append(latest, arrivals)
    return ids
