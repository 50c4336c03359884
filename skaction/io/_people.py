"""Telling people apart, and following one of them."""

import re
from collections import defaultdict

import numpy as np

from skaction._core import Array, check_memory
from skaction.io._labels import spread_labels
from skaction.io._linking import join_tracks, link, sizes, with_centres
from skaction.io._recording import Recording

#: People within this share of the most prominent one are its rivals.
RIVAL = 0.8
_UNLABELLED = re.compile(r"(.*:)?(\*\d+|unlabell?ed.*)", re.IGNORECASE)
#: Any two rigid bodies have a Marker1, so such names make no subject.
_OWNED = re.compile(r"(?:(.*):(?!marker ?\d+$))?(.*)", re.IGNORECASE)
#: DeepLabCut's individual for the landmarks that belong to no animal.
_LANDMARKS = "single"
#: A set of markers that moves less than this share of the liveliest set is a prop.
_STILL = 0.05


def by_subject(recording: Recording) -> Recording:
    """Take the subjects of markers such as ``Ann:HIP`` for people, and drop unlabelled markers.

    The markers of a prop go with everybody, under their full names.
    """
    labels = dict(enumerate(recording.names or ()))
    labels = {i: label for i, label in labels.items() if not _UNLABELLED.fullmatch(label)} or labels
    owned: dict[str, dict[str, int]] = defaultdict(dict)
    for index, match in zip(labels, map(_OWNED.match, labels.values())):
        if match and match[1]:
            owned[match[1]][match[2]] = index
    usual = _usual_markers(owned, recording.data)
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


def _usual_markers(owned: dict[str, dict[str, int]], data: Array) -> set[str]:
    """Return a person's markers: of the sets that move, the one that the others share most of."""
    sets = [own for who, own in owned.items() if who != _LANDMARKS] or list(owned.values())
    if any(own.keys() != sets[0].keys() for own in sets):
        ranges = np.nan_to_num(np.fmax.reduce(data) - np.fmin.reduce(data)).max(axis=1)
        motion = [np.median(ranges[list(own.values())]) for own in sets]
        sets = [own for own, moved in zip(sets, motion) if moved >= _STILL * max(motion)]
    return set(max(sets, key=lambda one: sum(len(one.keys() & o) for o in sets), default={}))


def choose(recording: Recording, person: int | str | None) -> dict[str | None, Recording]:
    """Return the frames of one person or of ``"all"`` by their ids, NaN where they are not seen."""
    data, frames, ids = recording.data, recording.frames, recording.ids
    clock = recording.numbers if recording.times is None else recording.times
    n_frames = len(clock) if clock is not None else len(data) if frames is None else frames[-1] + 1
    each_once = frames is None or (len(data) == n_frames and (frames[1:] > frames[:-1]).all())
    if person is None and each_once and (ids is None or (ids == ids[0]).all()):
        return {None: _fill_skipped(recording)}
    if not len(seen := np.flatnonzero(~np.isnan(data).reshape(len(data), -1).all(axis=1))):
        raise ValueError("nobody is found in any frame.")
    frames, ids = seen if frames is None else frames[seen], None if ids is None else ids[seen]
    bodies = data[seen] if data.ndim == 3 else data[seen, None]  # flat features are one point
    people = {}
    for who, rows in _select(frames, ids, bodies, person).items():
        placed = _place(recording, seen[rows], frames[rows], n_frames)
        people[who] = _fill_skipped(placed)
    return people


def _place(recording: Recording, rows: Array | slice, frames: Array, n_frames: int) -> Recording:
    """Return a recording in which some rows are at these rising frames, and the others are lost."""
    data, labels = np.full((n_frames, *recording.data.shape[1:]), np.nan), recording.labels
    data[frames] = recording.data[rows]
    labels = None if labels is None else spread_labels(labels[rows], frames, n_frames)
    return recording._replace(data=data, labels=labels)


def _fill_skipped(recording: Recording) -> Recording:
    """Without times, insert lost frames where frame numbers skip.

    A video's frames are all there from 0. For other numbers, a constant stride is no skip.
    """
    if (numbers := recording.numbers) is None or recording.times is not None:
        return recording
    first = min(numbers[0], 0) if recording.from_zero else numbers[0]
    if numbers[-1] - first == len(numbers) - 1:
        return recording
    offsets = (numbers - first).astype(np.int64)
    stride = 1 if recording.from_zero else max(int(np.gcd.reduce(offsets)), 1)
    n_frames = int(offsets[-1]) // stride + 1
    what = f"A recording of the frames {first:.0f} to {numbers[-1]:.0f}"
    check_memory(float(n_frames) * recording.data[0].nbytes, what, "Check the frame numbers.")
    filled = _place(recording, slice(None), offsets // stride, n_frames)
    return filled._replace(numbers=first + stride * np.arange(n_frames))


def _select(
    frames: Array, ids: Array | None, bodies: Array, person: int | str | None
) -> dict[str | None, Array]:
    """Return the rows of each person that is asked for. ``frames`` does not fall."""
    crowded, tracked = bool((frames[1:] == frames[:-1]).any()), ids is not None
    names = _name_everybody(frames, ids, bodies, crowded)
    tracks = _rows_by(names)
    if person is None:
        if len(tracks) == 1:
            return {None: np.arange(len(frames))}
        if tracked:
            tracks = _rows_by(join_tracks(frames, list(tracks.values()), bodies))
        return {None: _main_person(frames, list(tracks.values()), bodies, tracked and crowded)}
    if person != "all" and str(person) not in tracks:
        raise ValueError(f"it has no person {person!r}. Choose from: {', '.join(tracks)}.")
    return {
        who: rows for who, rows in tracks.items() if person in ("all", who) or who == str(person)
    }


def _name_everybody(frames: Array, ids: Array | None, bodies: Array, crowded: bool) -> Array:
    """Return each row's id as text. Bodies without one are numbered by where they are."""
    names = np.full(len(frames), "") if ids is None else ids.astype(str)
    if not len(unknown := np.flatnonzero(names == "")):
        return names
    numbers = np.zeros(len(unknown), int)
    if crowded:
        latest: list[Array] = []
        groups = np.split(
            with_centres(bodies[unknown]), np.flatnonzero(np.diff(frames[unknown])) + 1
        )
        numbers = np.concatenate([link(latest, group) for group in groups])
    names = names.astype(object)
    prefix = "" if len(unknown) == len(names) else "untracked_"
    names[unknown] = [f"{prefix}{number}" for number in numbers.tolist()]
    return names.astype(str)


def _rows_by(keys: Array) -> dict[str, Array]:
    """Return the rows of each key, in the order in which the keys first appear."""
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(keys[order[1:]] != keys[order[:-1]]) + 1)
    return {str(keys[rows[0]]): rows for rows in sorted(groups, key=lambda rows: rows[0])}


def _main_person(frames: Array, people: list[Array], bodies: Array, told_apart: bool) -> Array:
    """Return the rows of who is largest for longest; among rivals, of who moves most.

    Unless a tracker has ``told_apart`` the people, one who is never seen beside that person and is
    half as large is the same person, somewhere else after a cut.
    """
    size = sizes(bodies)
    ranked = sorted(people, key=lambda rows: -size[rows].sum())
    rivals = [rows for rows in ranked if size[rows].sum() >= RIVAL * size[ranked[0]].sum()]
    main = rivals[0]
    if len(rivals) > 1:
        main = max(rivals, key=lambda rows: np.ma.masked_invalid(bodies[rows]).var(axis=0).sum())
    taken = np.zeros(frames[-1] + 1, bool)
    taken[frames[main]] = True
    parts, least = [main], size[main].mean() / 2
    for rows in () if told_apart else ranked:
        if not taken[frames[rows]].any() and size[rows].mean() > least:
            taken[frames[rows]] = True
            parts.append(rows)
    rows = np.sort(np.concatenate(parts))
    return rows[np.r_[True, np.diff(frames[rows]) > 0]]  # a body found twice is taken once
