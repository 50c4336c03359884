"""Observers from what streams of formats 1 and 2 saved of a scene so far."""

from dataclasses import replace
from itertools import count

import numpy as np

from skaction._core import Array, State
from skaction._scenes._entity import Entity
from skaction._scenes._observer import MEMORY, Observer
from skaction._scenes._records import POINT, as_numbers
from skaction._scenes._tracks import LENGTH, NODE, TRACK, Tracks, role_of, upright


def observer_from_format_1(tracks: State, observer: State, start: Observer) -> Observer:
    """Return ``start`` after the frames that the attributes of an old pair of objects describe."""
    up, n_frames, labels = start.tracks.up, tracks["n_frames"], tracks["labels"]
    if not (n_nodes := len(labels)):
        return _carry_on(start, replace(start.tracks, n_frames=n_frames), start.memory)
    position, size = (upright(points, up) for points in tracks["_held"])
    size = np.abs(size)
    if tracks["_held"][1].shape[1] == 2:
        size[:, 2] = size[:, :2].mean(axis=1)
    roles = [role_of(Entity("", label, [[0, 0]], kind=kind)) for kind, label in labels]
    shared: State = {
        "position": position,
        "size": size,
        "serial": np.arange(n_nodes),
        "role": roles,
    }
    table = shared | {"reported": position, "status": NODE}
    table |= dict.fromkeys(["seen_at", "believed_at"], n_frames - 1)
    table |= dict.fromkeys(["n_seen", "n_believed"], n_frames)
    points = ["first", "stepped", "recent", "earlier", "last", "expected"]
    numbers = ["reach", "still", "touched", "untouched", "jitter", "age"]
    memory = shared | dict(zip(points, upright(observer["_places"], up)))
    memory |= dict(zip(numbers, observer["_numbers"].T))
    memory |= {"twins": [labels.index(label) for label in labels], "movement": memory["reach"]}
    sums, counts = tracks["_sums"].T
    followed = replace(
        start.tracks,
        n_frames=n_frames,
        n_tracks=n_nodes,
        table=_fill(TRACK, n_nodes, table),
        names=list(tracks["names"]),
        labels=list(labels),
        lengths=_fill(LENGTH, len(sums), {"mean": sums / np.maximum(counts, 1), "weight": counts}),
        origin=_as_points(memory["first"][:1]),
    )
    return _carry_on(start, followed, _fill(MEMORY, n_nodes, memory))


def observer_from_format_2(saved: State, start: Observer) -> Observer:
    """Return ``start`` after the frames that an old matcher's plain state describes."""
    table = _fill(TRACK, len(saved["table"]), _columns(saved["table"]))
    nodes, memory = table[table["status"] == NODE], _columns(saved["memory"][saved["_kept"]])
    ring, age = memory.pop("sides"), memory["age"].astype(np.intp)
    memory["last_side"], memory["older_side"] = (
        ring[np.arange(len(ring)), (age - back) % 3] for back in (0, 1)
    )
    memory |= {"position": memory["last"], "size": as_numbers(nodes["size"]), "role": nodes["role"]}
    memory |= {"visible": nodes["seen_at"] == saved["n_frames"] - 1, "movement": memory["reach"]}
    followed = replace(
        start.tracks,
        n_frames=int(saved["n_frames"]),
        n_tracks=int(saved["n_tracks"]),
        table=table,
        names=[name for name, _ in saved["known"]],
        labels=[tuple(label) for _, label in saved["known"]],
        lengths=_fill(LENGTH, len(saved["lengths"]), _columns(saved["lengths"])),
        origin=_as_points(saved["origin"][None]),
        unit=1 / saved["per_unit"] if saved["per_unit"] else 0.0,
    )
    return _carry_on(start, followed, _fill(MEMORY, len(nodes), memory))


def _carry_on(start: Observer, tracks: Tracks, memory: Array) -> Observer:
    n_steps = next(step for step in count() if start.frame_of(step) >= tracks.n_frames)
    return Observer(tracks, start.step, n_steps, memory)


def _columns(table: Array) -> dict[str, Array]:
    return {name: table[name] for name in table.dtype.names or ()}


def _as_points(numbers: Array) -> Array:
    return np.array(numbers, float, order="C").view(POINT)[:, 0]


def _fill(dtype: np.dtype, n_rows: int, columns: State) -> Array:
    """Return a table with the given columns, in which points are rows of three, and else zeros."""
    table = np.zeros(n_rows, dtype)
    for name, values in columns.items():
        table[name] = _as_points(values) if dtype[name] == POINT else values
    return table
