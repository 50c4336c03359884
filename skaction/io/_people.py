"""Telling people apart, and following one of them."""

import re
from collections import defaultdict

import numpy as np

from skaction._core import Array
from skaction.io._clock import fill_skipped
from skaction.io._recording import Recording

#: People within this share of the most prominent one are its rivals.
RIVAL = 0.8
_UNLABELLED = re.compile(r"(.*:)?(\*\d+|unlabell?ed.*)", re.IGNORECASE)
#: Any two rigid bodies have a Marker1, so such names make no subject.
_OWNED = re.compile(r"(?:(.*):(?!marker ?\d+$))?(.*)", re.IGNORECASE)


def by_subject(recording: Recording) -> Recording:
    """Take the subjects of markers such as ``Ann:HIP`` for people, and drop unlabelled markers."""
    labels = dict(enumerate(recording.names or ()))
    labels = {i: label for i, label in labels.items() if not _UNLABELLED.fullmatch(label)} or labels
    owned: dict[str, dict[str, int]] = defaultdict(dict)
    for index, match in zip(labels, map(_OWNED.match, labels.values())):
        if match and match[1]:
            owned[match[1]][match[2]] = index
    # People have most markers in common. Those of a prop go with everybody, under their full names.
    sets = [set(parts) for parts in owned.values()]
    usual = max(sets, key=lambda one: sum(len(one & other) for other in sets), default=set())
    people = {who: own for who, own in owned.items() if len(usual & set(own)) > len(usual) / 2}
    parts = [*dict.fromkeys(part for own in people.values() for part in own)]
    props = sorted(labels.keys() - {index for own in people.values() for index in own.values()})
    taken = [[own.get(part, -1) for part in parts] + props for own in people.values()] or [props]
    data = recording.data.take(taken, axis=1)
    data[:, np.less(taken, 0)] = np.nan
    names = (*parts, *map(labels.__getitem__, props))
    recording = recording._replace(data=data.reshape(-1, *data.shape[2:]), names=names)
    frames, ids = np.arange(len(data)).repeat(len(people)), np.tile([*people], len(data))
    return recording._replace(frames=frames, ids=ids) if people else recording


def choose(recording: Recording, person: int | str | None) -> dict[str | None, Recording]:
    """Return the frames of one person or of ``"all"`` by their ids, NaN where they are not seen."""
    data, frames, ids = recording.data, recording.frames, recording.ids
    clock = recording.numbers if recording.times is None else recording.times
    n_frames = len(clock) if clock is not None else len(data) if frames is None else frames[-1] + 1
    each_once = frames is None or (len(data) == n_frames and (frames[1:] > frames[:-1]).all())
    if person is None and each_once:
        return {None: fill_skipped(recording)}
    if not len(seen := np.flatnonzero(~np.isnan(data).reshape(len(data), -1).all(axis=1))):
        raise ValueError("nobody is found in any frame.")
    frames, ids = seen if frames is None else frames[seen], None if ids is None else ids[seen]
    people = {}
    for who, rows in _select(frames, ids, np.atleast_3d(data[seen]), person).items():
        track = np.full((n_frames, *data.shape[1:]), np.nan)
        track[frames[rows]] = data[seen[rows]]
        people[who] = fill_skipped(recording._replace(data=track))
    return people


def _select(frames: Array, ids: Array | None, bodies: Array, person: int | str | None) -> dict:
    """Return the rows of each person that is asked for. ``frames`` does not fall."""
    crowded, given = (frames[1:] == frames[:-1]).any(), ids is not None
    if person is None and not crowded:
        return {None: np.arange(len(frames))}
    if ids is None and crowded:
        latest: list[Array] = []
        groups = np.split(with_centres(bodies), np.flatnonzero(np.diff(frames)) + 1)
        ids = np.concatenate([link(latest, group) for group in groups])
    ids = np.full(len(frames), "0") if ids is None else ids.astype(str)
    rows = {who: np.flatnonzero(ids == who) for who in dict.fromkeys(ids.tolist())}
    if person is not None:
        if person != "all" and str(person) not in rows:
            raise ValueError(f"it has no person {person!r}. Choose from: {', '.join(rows)}.")
        return rows if person == "all" else {str(person): rows[str(person)]}
    size = sizes(bodies)
    ranked = sorted(rows.values(), key=lambda found: -size[found].sum())
    rivals = [found for found in ranked if size[found].sum() >= RIVAL * size[ranked[0]].sum()]
    main = max(rivals, key=lambda found: np.ma.masked_invalid(bodies[found]).var(axis=0).sum())
    for other in () if given else ranked:  # after a cut, the same person is somewhere else
        met = np.isin(frames[other], frames[main]).any()
        if not met and size[other].mean() > size[main].mean() / 2:
            main = np.r_[main, other]
    return {None: main}


def sizes(bodies: Array) -> Array:
    """Return the diagonal of each body's box, which is above 0."""
    sides = np.fmax.reduce(bodies, axis=1) - np.fmin.reduce(bodies, axis=1)
    return np.linalg.norm(sides, axis=1) + np.finfo(float).tiny


def with_centres(bodies: Array) -> Array:
    """Add the centre as one more joint, by which to link two bodies that share no other."""
    return np.concatenate([bodies, np.nanmean(bodies, axis=1, keepdims=True)], axis=1)


def link(latest: list[Array], bodies: Array) -> Array:
    """Number a frame's bodies: each continues the nearest of ``latest`` within a body's size."""
    from scipy.optimize import linear_sum_assignment

    ids = np.full(len(bodies), -1)
    if latest:
        known = np.array(latest)
        apart = np.linalg.norm(bodies[:, None] - known, axis=-1)
        distance = np.nansum(apart, axis=-1) / (apart >= 0).sum(axis=-1)
        reach = np.maximum(sizes(bodies)[:, None], sizes(known))
        new, old = linear_sum_assignment(cost := np.minimum(distance, reach) / reach)
        ids[new] = np.where(cost[new, old] < 1, old, -1)
    for row, body in enumerate(bodies):
        ids[row] = len(latest) if ids[row] < 0 else ids[row]
        latest[ids[row] : ids[row] + 1] = [body]
    return ids
