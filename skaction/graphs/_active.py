"""Telling from the hands when objects are in use."""

import copy

import numpy as np

from skaction._core import Array, bare, check_number
from skaction._scenes import HAND, OBJECT, Entity, Frames, Scene, Tracks, as_numbers, gap

REACH, MIN_MOVE = 0.4, 0.3
#: The share of a move by which an object must be off its place to count as under way.
_UNDER_WAY = 0.2


def mark_active(scene: Scene, *, reach: float = REACH, min_move: float = MIN_MOVE) -> Scene:
    """Return a copy of a scene in which the objects' ``active`` marks come from the hands.

    An object is active while it moves with a hand at it, and in the pauses between such moves that
    the hand stays for. This looks ahead, so it is for training scenes, or for scoring.

    Parameters
    ----------
    scene : Scene
        It needs a joint labelled hand or wrist. Marks that it has are replaced.
    reach : float, default=0.4
        The widest gap between the boxes of hand and object, in the scene's unit of length. An
        entity without ``size`` has a box of 0.7 units.
    min_move : float, default=0.3
        How far the object must move while the hand is at it, in the same unit.

    Returns
    -------
    Scene
        The same tracks, with marks for every object.

    See Also
    --------
    skaction.GTFClassifier.predict_next_objects : Learns from such marks.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import Entity, Scene
    >>> from skaction.graphs import mark_active
    >>> hand = np.array([[0, 0], [3, 0], [6, 0], [6, 3], [6, 6], [0, 6]])
    >>> cup = np.array([[6, 0], [6, 0], [6, 0], [6, 3], [6, 6], [6, 6]])
    >>> entities = [Entity("h", "hand", hand, kind="joint"), Entity("c", "cup", cup)]
    >>> mark_active(Scene(entities, fps=2, scale=1)).entity("c").active
    array([False, False,  True,  True,  True, False])
    """
    if not isinstance(scene, Scene):
        raise ValueError(f"scene is a {type(scene).__name__}, but it must be a skaction.Scene.")
    reach, min_move = check_number(reach, "reach", low=0), check_number(min_move, "min_move", low=0)
    objects = [k for k, entity in enumerate(scene.entities) if entity.kind == "object"]
    if objects and not any(entity.part == "hand" for entity in scene.entities):
        raise ValueError(
            f"{scene!r} has no hand to tell by. Add an Entity with kind='joint' and the label "
            "'hand' or 'wrist'."
        )
    tracks = Tracks(scene.fps, scene.up, scene.scale, each_name=True)
    _, frames = tracks.follow(scene.entities, scene.n_frames)
    active = handled(frames, reach, min_move)
    marks, entities = dict(zip(frames.names, active.T)), list(scene.entities)
    for k in objects:
        old = entities[k]
        new = marks.get(old.name, np.zeros(scene.n_frames, bool))
        entities[k] = Entity(old.name, old.label, old.track, active=new, size=old.size)
    marked = copy.copy(scene)
    marked.entities = tuple(entities)
    return marked


def handled(frames: Frames, reach: float = REACH, min_move: float = MIN_MOVE) -> Array:
    """Return (n_frames, n_nodes) marks of the objects that a hand is moving."""
    per_unit = float(frames.per_unit[-1])
    contacts, active = np.zeros((2, *frames.sights.shape), bool)
    _find_contacts(frames.sights, frames.nodes, per_unit, reach, contacts)
    places = as_numbers(frames.sights["position"])
    for node in contacts.any(axis=0).nonzero()[0]:
        times = contacts[:, node].nonzero()[0]
        for run in np.split(times, np.flatnonzero(np.diff(times) > 1) + 1):
            path = places[run[0] : run[-1] + 1, node] * per_unit
            gone, to_go = np.linalg.norm([path - path[0], path - path[-1]], axis=2)
            if gone.max() > min_move:
                start = np.flatnonzero(gone > _UNDER_WAY * min_move)[0] - 1
                stop = np.flatnonzero(to_go > _UNDER_WAY * min_move)[-1] + 2
                active[run[0] + start : run[0] + stop, node] = True
    return active


@bare
def _find_contacts(
    sights: Array, nodes: Array, per_unit: float, reach: float, contacts: Array
) -> None:
    """Mark where a hand is at an object. Frames before its ``since`` were a tracker's mistake."""
    for i in range(len(nodes)):
        for j in range(len(nodes)):
            if nodes[i].role == OBJECT and nodes[j].role == HAND:
                for t in range(nodes[i].since, len(sights)):
                    thing, hand = sights[t, i], sights[t, j]
                    if thing.since >= 0 and hand.since >= 0:
                        contacts[t, i] |= gap(thing, hand, per_unit) <= reach
