"""Opening a ``SceneStream`` of format 1, which held objects of private classes."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from skaction._core import State
from skaction._scenes import Entity
from skaction.graphs import Follower


class _Tuple(tuple):
    def __new__(cls, *fields: Any) -> "_Tuple":
        return super().__new__(cls, fields)


#: What those pickles import from modules that are gone. Only the objects' data is needed.
_OLD_MODULES: dict[str, dict[str, type]] = {
    "skaction._tracks": {"Tracks": SimpleNamespace},
    "skaction.alignment._recurrence": {"Rule": _Tuple},
    "skaction.graphs._features": {"Observer": SimpleNamespace},
    "skaction.graphs._motion": {"Alignments": SimpleNamespace, "TrackPacks": _Tuple},
}
for _name, _classes in _OLD_MODULES.items():
    vars(sys.modules.setdefault(_name, ModuleType(_name))).update(_classes)


def from_format_1(state: State) -> None:
    """Follow a scene that has always been as it is now, and then put its real past in."""
    old, _ = vars(state.pop("_matcher")), state.pop("_joint_labels")
    tracks, observer, aligned = old["tracks"], vars(old["observer"]), old["_alignments"]
    follower = Follower(state["model"], state["fps"], state["up"], state["scale"])
    things = zip(tracks.names, tracks.labels, *vars(tracks)["_held"])
    entities = [Entity(n, label, [at], kind=k, size=s) for n, (k, label), at, s in things]
    if tracks.n_frames:
        follower.extend(entities, 1, tracks.n_frames)
    new = follower.save()
    if order := [tracks.names.index(name) for name in new["names"]]:
        points = "first stepped recent earlier last expected"
        for name, places in zip(points.split(), observer["_places"][:, order]):
            new["memory"][name] = follower.observer.upright(places)
        numbers = "reach still touched untouched jitter age"
        for name, values in zip(numbers.split(), observer["_numbers"][order].T):
            new["memory"][name] = values
        new["memory"]["resting"] = 0.0
        new["lengths"]["weight"] = (sums := vars(tracks)["_sums"])[:, 1]
        new["lengths"]["mean"] = sums[:, 0] / np.maximum(sums[:, 1], 1)
        *_, lengths, starts, lanes = old["references"].packs
        blocks = np.concatenate([start + np.arange(n) for start, n in zip(starts, lengths)])
        blocks = (aligned.shifts[order, None] + blocks) % len(aligned.rows)  # unread between kinds
        new["rows"] = aligned.rows[blocks, lanes.repeat(lengths)]
        new["costs"] = aligned.costs[:, order]
        new["_nearness"] = old["_nearness"][np.ix_(order, order)]
    state.update(_followed=[new], _n_empty=0, _waiting=False, _distance=0.0)
    state.update(dict.fromkeys(["accuracy", "_threshold", "_clock", "_first", "_decision"]))
