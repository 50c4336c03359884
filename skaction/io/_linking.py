"""Which bodies in different frames are one person, by where they are."""

from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction.io._clock import median

#: Somebody who is out of sight may move by one more body's size in so many frames, and is looked
#: for in so many.
_FRAMES_A_BODY, _MEMORY = 30, 900
#: One person's size changes by less than this factor when the id changes.
_GROWTH = 1.6
#: Two ids this close, in bodies' sizes, for at most so many frames, are one body found twice.
_SAME_PLACE, _OVERLAP = 0.2, 5


class _Piece(NamedTuple):
    """The rows of one id, between two moments at which it passed to somebody else."""

    rows: Array
    #: The distance that stands for a body's size.
    scale: float
    #: The last row of the id's piece before this one.
    previous: int | None


def sizes(bodies: Array) -> Array:
    """Return the diagonal of each body's box, which is above 0."""
    sides = np.fmax.reduce(bodies, axis=1) - np.fmin.reduce(bodies, axis=1)
    return np.linalg.norm(sides, axis=1) + np.finfo(float).tiny


def with_centres(bodies: Array) -> Array:
    """Add the centre as one more joint, by which to link two bodies that share no other."""
    return np.concatenate([bodies, np.nanmean(bodies, axis=1, keepdims=True)], axis=1)


def _distance(bodies: Array, others: Array) -> Array:
    """Return the mean distance between the joints that both have."""
    apart = np.sqrt(np.square(bodies - others).sum(axis=-1))
    return np.nansum(apart, axis=-1) / np.maximum((apart >= 0).sum(axis=-1), 1)


def link(latest: list[Array], bodies: Array) -> Array:
    """Number a frame's bodies: each continues the nearest of ``latest`` within a body's size."""
    from scipy.optimize import linear_sum_assignment

    ids = np.full(len(bodies), -1)
    if latest:
        known = np.array(latest)
        reach = np.maximum(sizes(bodies)[:, None], sizes(known))
        cost = np.minimum(_distance(bodies[:, None], known), reach) / reach
        new, old = linear_sum_assignment(cost)
        ids[new] = np.where(cost[new, old] < 1, old, -1)
    for row, body in enumerate(bodies):
        ids[row] = len(latest) if ids[row] < 0 else ids[row]
        latest[ids[row] : ids[row] + 1] = [body]
    return ids


def join_tracks(frames: Array, tracks: list[Array], bodies: Array) -> Array:
    """Return a person's number for each row, where a tracker has changed or exchanged ids.

    ``tracks`` holds the rows of each id. A new id continues the person who was last seen nearest
    to it, is about as large, and is not seen beside it.
    """
    size = sizes(bodies)
    pieces = [piece for rows in tracks for piece in _split(frames, rows, bodies, size)]
    pieces.sort(key=lambda piece: (frames[piece.rows[0]], piece.previous is not None))
    people = np.full(len(frames), -1)
    for number, piece in enumerate(pieces):
        found = _find_owner(piece, frames, people, bodies, size) if frames[piece.rows[0]] else None
        people[piece.rows] = number if found is None else found
    return people


def _split(frames: Array, rows: Array, bodies: Array, size: Array) -> list[_Piece]:
    """Cut a track where it jumps, because its id has passed to somebody else."""
    steps = _distance(bodies[rows[1:]], bodies[rows[:-1]])
    usual_step, usual_size = median(steps) if len(steps) else 0.0, median(size[rows])
    scale = max(usual_size, 10 * usual_step)  # a single point has no size, so its speed stands in

    def nearest(row: int, frame: int) -> float:
        present = slice(*np.searchsorted(frames, [frame, frame + 1]))
        return _distance(*_centred(bodies, row, present)).min()

    def changes_owner(jump: int) -> bool:
        before, after = rows[jump : jump + 2]
        taken = nearest(before, frames[after]), nearest(after, frames[before])
        # After a long jump, one of the two places has another body. After a short one, both have.
        return min(taken) < scale / 2 if steps[jump] > scale else max(taken) < steps[jump] / 3

    least = max(usual_size / 10, 3 * usual_step) if bodies.shape[1] > 1 else scale
    cuts = [jump + 1 for jump in np.flatnonzero(steps > least).tolist() if changes_owner(jump)]
    previous = [None, *(rows[cut - 1] for cut in cuts)]
    return [_Piece(part, scale, row) for part, row in zip(np.split(rows, cuts), previous)]


def _centred(bodies: Array, row: int, others: Array | slice) -> tuple[Array, Array]:
    return with_centres(bodies[row : row + 1]), with_centres(bodies[others])


def _find_owner(
    piece: _Piece, frames: Array, people: Array, bodies: Array, size: Array
) -> int | None:
    """Return the person whom a piece continues, if any. ``people`` is -1 in rows yet to come."""
    row, own_frames = piece.rows[0], frames[piece.rows]
    limits = [own_frames[0] - _MEMORY, own_frames[0], own_frames[0] + 1, own_frames[-1] + 1]
    oldest, start, started, end = np.searchsorted(frames, limits)
    known = (oldest + np.flatnonzero(people[oldest:started] >= 0))[::-1]
    latest = known[np.unique(people[known], return_index=True)[1]]
    reach = piece.scale * (1 + (own_frames[0] - frames[latest]) / _FRAMES_A_BODY)
    costs = np.minimum(_distance(*_centred(bodies, row, latest)), reach) / reach
    largest = size[piece.rows[:_FRAMES_A_BODY]].max()  # somebody who enters is half hidden at first

    def count_shared(person: int) -> int:
        return int(np.isin(frames[start:end][people[start:end] == person], own_frames).sum())

    for index in np.argsort(costs)[: (costs < 1).sum()]:
        person = people[latest[index]]
        recent = size[known[people[known] == person][:_FRAMES_A_BODY]].max()
        overlap = _OVERLAP if costs[index] < _SAME_PLACE else 0
        if recent / _GROWTH < largest < recent * _GROWTH and count_shared(person) <= overlap:
            return int(person)
    if piece.previous is not None and not count_shared(people[piece.previous]):
        return int(people[piece.previous])
    return None
