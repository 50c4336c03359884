"""Telling from the hands when objects are in use."""

import copy

import numpy as np

from skaction._core import Array, check_number, kernel
from skaction._scenes import HAND, OBJECT, Entity, Frames, Scene, Tracks, distance, gap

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
    active = handled(tracks.follow(scene.entities, scene.n_frames), scene.fps, reach, min_move)
    marks, entities = dict(zip(tracks.names, active.T)), list(scene.entities)
    for k in objects:
        old = entities[k]
        new = marks.get(old.name, np.zeros(scene.n_frames, bool))
        entities[k] = Entity(old.name, old.label, old.track, active=new, size=old.size)
    marked = copy.copy(scene)
    marked.entities = tuple(entities)
    return marked


def handled(frames: Frames, fps: float, reach: float = REACH, min_move: float = MIN_MOVE) -> Array:
    """Return (n_frames, n_nodes) marks of the objects that a hand is moving."""
    return _handled(frames, reach, min_move, max(1, round(fps / 4)))


@kernel
def _handled(frames: Frames, reach: float, min_move: float, patience: int) -> Array:
    """Mark each run of contact, which lasts through ``patience`` frames without any."""
    n_frames, per_unit = len(frames.per_unit), frames.per_unit[-1]
    active = np.zeros(frames.sights.shape, np.bool_)
    for i, node in enumerate(frames.nodes):
        if node.role != OBJECT:
            continue
        track, first, last = frames.sights[:, i], -1, -1
        for t in range(n_frames):
            if track[t].since == t:  # what came before was a tracker's mistake
                first = -1
            for j, other in enumerate(frames.sights[t]):
                both = frames.nodes[j].role == HAND and min(track[t].since, other.since) >= 0
                if both and gap(track[t], other, per_unit) <= reach:
                    first, last = t if first < 0 else first, t
            if first >= 0 and (t - last >= patience or t == n_frames - 1):
                start, stop, farthest = last, first, 0.0
                for u in range(first, last + 1):
                    left = distance(track[u].position, track[first].position) * per_unit
                    farthest = max(farthest, left)
                    if left > _UNDER_WAY * min_move:
                        start = min(start, u - 1)
                    to_go = distance(track[u].position, track[last].position) * per_unit
                    if to_go > _UNDER_WAY * min_move:
                        stop = u + 2
                if farthest > min_move:
                    active[start:stop, i] = True
                first = -1
    return active
