"""The rows of ``SceneFeatures``, as a step from a state and a chunk of frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skaction._body import plain_label
from skaction._core import Array, bare, inline, part
from skaction._scenes import (
    HAND,
    OBJECT,
    POINT,
    Entity,
    Frames,
    Row,
    Tracks,
    as_numbers,
    carry_rows,
    distance,
    gap,
    record,
    remoteness,
)

#: Velocity is the displacement over this time.
_LAG_SECONDS = 0.2
#: Weights against displacement: of positions and distances, velocity, and the distance travelled.
_PLACE, _VELOCITY, _TRAVELLED = 0.5, 12.0, 0.25
#: The weight of the level axes, which turn with the camera's bearing, against the vertical.
_LEVEL = 0.4
#: The most units between two entities: a wild first position is found out only later.
_FAR = 30.0

#: The columns of a joint or of the object.
_ENTITY = record(points="position displacement velocity", numbers="travelled")
COLUMNS = [f"{name}_{k}" for name in ("position", "displacement", "velocity") for k in range(3)]
COLUMNS += ["travelled"]
#: A node's first position, its position a lag ago, and the length of its path.
_PAST = record(points="first lagged", numbers="travelled", counts="serial")


@part("SceneHistory")
@dataclass(frozen=True)
class SceneHistory:
    """What ``SceneFeatures`` keeps of the frames so far. It does not grow with time."""

    tracks: Tracks
    #: For each node: a row of ``_PAST``, and its positions over the last lag, as a ring.
    past: Array
    trails: Array

    @classmethod
    def start(cls, tracks: Tracks) -> "SceneHistory":
        lag = max(1, round(_LAG_SECONDS * tracks.fps))
        return cls(tracks, np.zeros(0, _PAST), np.zeros((0, lag), POINT))


def describe(
    history: SceneHistory,
    entities: Sequence[Entity],
    n_frames: int,
    joints: Sequence[str],
    object_labels: Sequence[str] | None,
) -> tuple[SceneHistory, Array]:
    """Return the history after more frames, and their rows. Without labels, there is no object."""
    tracks, frames = history.tracks.follow(entities, n_frames)
    serials = history.past["serial"], frames.nodes["serial"]
    past, trails = carry_rows(history.past, *serials), carry_rows(history.trails, *serials)
    past["serial"] = frames.nodes["serial"]
    chosen = np.full((n_frames, len(joints) + (object_labels is not None)), -1)
    own, apart = np.zeros(chosen.shape, _ENTITY), np.zeros((n_frames, len(joints)))
    now, roles = history.tracks.n_frames, frames.nodes["role"].copy()
    if object_labels is not None:
        _nearest_objects(frames.sights, frames.per_unit, roles, chosen)
    slots = _list_candidates(frames, joints)
    _describe(frames.sights, frames.per_unit, now, *slots, past, trails, chosen, own, apart)
    rows = as_numbers(own).reshape(n_frames, -1)
    if object_labels is not None:
        codes = {label: code for code, label in enumerate(object_labels)}
        classes = np.array([*(codes.get(label, -1) for _, label in frames.labels), -1])
        rows = np.concatenate([rows, apart, classes[chosen[:, -1:]]], axis=1)
        rows[chosen[:, -1] < 0, len(COLUMNS) * len(joints) :] = np.nan
    return SceneHistory(tracks, past, trails), rows


def suits(wanted: str, label: str, is_hand: bool) -> bool:
    """Tell whether a joint can stand for one of ``joints``."""
    return wanted in (label, plain_label(label)) or (wanted == "hand" and is_hand)


def _list_candidates(frames: Frames, joints: Sequence[str]) -> tuple[Array, Array, Array]:
    """Return for each of ``joints`` the nodes that suit it, the best first and then -1.

    Also return how many of ``joints`` have its label, and how many of those come before it.
    """
    candidates, roles = np.full((len(joints), len(frames.nodes)), -1), frames.nodes["role"].tolist()
    for slot, wanted in enumerate(joints):
        ranked = sorted(
            (plain_label(label) != plain_label(wanted), node)
            for node, ((_, label), role) in enumerate(zip(frames.labels, roles))
            if role != OBJECT and suits(wanted, label, role == HAND)
        )
        candidates[slot, : len(ranked)] = [node for _, node in ranked]
    labels = list(joints)
    counts = [labels.count(wanted) for wanted in labels]
    ranks = [labels[:slot].count(wanted) for slot, wanted in enumerate(labels)]
    return candidates, np.array(counts), np.array(ranks)


@bare
def _nearest_objects(sights: Array, per_unit: Array, roles: Array, chosen: Array) -> None:
    """Put in the last column the object nearest a hand; without hands, the first seen."""
    for t in range(len(sights)):
        least = math.inf
        for i in range(len(roles)):
            thing = sights[t, i]
            if roles[i] != OBJECT or thing.since < 0:
                continue
            if chosen[t, -1] < 0:
                chosen[t, -1] = i
            for j in range(len(roles)):
                if roles[j] == HAND and sights[t, j].since >= 0:
                    apart = distance(thing.position, sights[t, j].position) * per_unit[t]
                    remote = remoteness(gap(thing, sights[t, j], per_unit[t]), apart)
                    if remote < least:
                        chosen[t, -1], least = i, remote


@bare
def _describe(
    sights: Array,
    per_units: Array,
    n_before: int,
    candidates: Array,
    counts: Array,
    ranks: Array,
    past: Array,
    trails: Array,
    chosen: Array,
    out: Array,
    apart: Array,
) -> None:
    n_joints, lag, pool = len(counts), trails.shape[1], candidates.shape[1]
    for t in range(len(sights)):
        now, per_unit = n_before + t, per_units[t]
        for i in range(len(past)):
            own, here = past[i], sights[t, i].position
            if sights[t, i].since == now:
                own.first, own.travelled = here, 0.0
                for k in range(lag):
                    trails[i, k] = here
            if sights[t, i].since >= 0:
                own.lagged = trails[i, now % lag]
                trails[i, now % lag] = here
                # Over the lag, not frame by frame, where a tracker's jitter would add up.
                own.travelled += distance(here, own.lagged) / lag
        for slot in range(n_joints):
            # The first nodes in view share the slots of a label, by how far they have travelled.
            stop = n_found = 0
            while stop < pool and candidates[slot, stop] >= 0 and n_found < counts[slot]:
                n_found += sights[t, candidates[slot, stop]].since >= 0
                stop += 1
            for a in range(stop):
                node, n_ahead = candidates[slot, a], 0
                for b in range(stop):
                    other = candidates[slot, b]
                    lead = past[other].travelled - past[node].travelled
                    n_ahead += sights[t, other].since >= 0 and (lead > 0 or (lead == 0 and b < a))
                if sights[t, node].since >= 0 and n_ahead == ranks[slot]:
                    chosen[t, slot] = node
        for slot in range(chosen.shape[1]):
            node, anchor, thing = chosen[t, slot], chosen[t, 0], chosen[t, -1]
            if node < 0:
                continue
            row, own, here = out[t, slot], past[node], sights[t, node].position
            if anchor >= 0:
                _offset(row.position, here, sights[t, anchor].position, per_unit, _FAR, _PLACE)
            _offset(row.displacement, here, own.first, per_unit, math.inf, 1.0)
            _offset(row.velocity, here, own.lagged, per_unit, math.inf, _VELOCITY)
            row.travelled = _TRAVELLED * own.travelled * per_unit
            if slot < n_joints and thing >= 0:
                away = distance(here, sights[t, thing].position) * per_unit
                apart[t, slot] = _PLACE * min(away, _FAR)


@inline
def _offset(out: Row, to: Row, start: Row, per_unit: float, most: float, weight: float) -> None:
    """Write the weighted offset between two points, which is at most ``most`` along each axis."""
    out.up = weight * min(max((to.up - start.up) * per_unit, -most), most)
    out.across = _LEVEL * weight * min(max((to.across - start.across) * per_unit, -most), most)
    out.depth = _LEVEL * weight * min(max((to.depth - start.depth) * per_unit, -most), most)
