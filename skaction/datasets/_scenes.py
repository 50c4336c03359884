"""Generated scenes of a person who handles objects at a table."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state

from skaction._body import Skeleton
from skaction._core import Array, check_number
from skaction._scenes import Entity, Scene
from skaction.datasets._folder import make_bunch
from skaction.datasets._gestures import REST_OFFSETS

#: Each activity is a list of the objects that are picked up, with where each is taken.
ACTIVITIES = {
    "drinking": [("bottle", "over cup"), ("cup", "mouth")],
    "eating": [("plate", "near"), ("apple", "mouth")],
    "reading": [("book", "chest")],
    "cleaning": [("cloth", "wipe"), ("plate", "shelf")],
    "stacking": [("box", "shelf"), ("bowl", "shelf"), ("cup", "shelf")],
    "phoning": [("phone", "mouth"), ("book", "near")],
}
#: Objects of the other activities stand by too, so that the labels alone do not tell.
_BYSTANDERS = sorted({label for script in ACTIVITIES.values() for label, _ in script} | {"clock"})
# Metres, y up, from the hip centre. A path that ends in None brings the object back.
_PATHS: dict[str, list[Any]] = {
    "mouth": [(0, 0.6, -0.12), (0, 0.62, -0.1), None],
    "chest": [(0, 0.35, -0.3), (0.03, 0.37, -0.3), (0, 0.35, -0.3), None],
    "near": [(0, 0.08, -0.25), (0, 0, -0.2)],
    "wipe": [(0.2, 0, -0.3), (-0.2, 0, -0.3), (0.2, 0, -0.3), None],
    "shelf": [(0.45, 0.7, -0.3)],
}
_REST = np.array([0.25, 0.15, -0.1])
_FPS, _PIXELS_PER_METRE = 30, 300


def make_scenes(
    n_samples: int = 96,
    *,
    n_classes: int = 6,
    n_subjects: int = 4,
    n_bystanders: int = 2,
    n_dims: int = 2,
    noise: float = 0.003,
    random_state: int | np.random.RandomState | None = 0,
) -> Bunch:
    """Generate scenes in which a hand uses objects in turn, among others that it leaves alone.

    The activities are drinking, eating, reading, cleaning, stacking and phoning. Each subject has
    a build, a pace and a favoured hand. Objects are sometimes hidden in use, and bystanders
    sometimes appear late. All objects have ``active`` marks.

    Parameters
    ----------
    n_samples : int, default=96
        Scenes, shared evenly among classes and subjects.
    n_classes : int, default=6
        At most 6.
    n_subjects : int, default=4
        The number of people who perform them.
    n_bystanders : int, default=2
        Objects in each scene that are never used.
    n_dims : {2, 3}, default=2
        2 gives boxes of the head, hands and objects, in pixels with y down. 3 gives the 20 joints
        of a Kinect skeleton and the objects' centres, in metres with y up.
    noise : float, default=0.003
        Standard deviation of each coordinate's jitter, in metres.
    random_state : int, RandomState or None, default=0
        The seed. The same one gives the same result.

    Returns
    -------
    Bunch
        ``data`` (scenes), ``target``, ``groups`` (subjects, from 1), ``target_names``, ``skeleton``
        (``None`` in 2-D) and ``fps``.

    See Also
    --------
    make_gestures : Generated clips of a skeleton.
    load_cad120 : Real scenes in the same form.

    Examples
    --------
    >>> from skaction.datasets import make_scenes
    >>> [entity.label for entity in make_scenes(1, n_bystanders=0).data[0].entities]
    ['head', 'hand', 'hand', 'bottle', 'cup']
    """
    check_number(n_samples, "n_samples", low=1, integer=True)
    check_number(n_classes, "n_classes", low=1, high=len(ACTIVITIES), integer=True)
    check_number(n_subjects, "n_subjects", low=1, integer=True)
    check_number(n_bystanders, "n_bystanders", low=0, integer=True)
    check_number(n_dims, "n_dims", low=2, high=3, integer=True)
    check_number(noise, "noise", low=0)
    rng = check_random_state(random_state)
    names = list(ACTIVITIES)[:n_classes]
    builds, paces = rng.uniform(0.85, 1.15, (2, n_subjects))
    target = np.arange(n_samples) % n_classes
    subjects = np.arange(n_samples) // n_classes % n_subjects
    scenes = []
    for label, subject in zip(target, subjects):
        script = ACTIVITIES[names[label]]
        labels = [name for name, _ in script] + rng.choice(_BYSTANDERS, n_bystanders).tolist()
        hand, objects, active = _perform(script, len(labels), paces[subject], rng)
        joints, side = _body(hand), -1 if subject % 4 == 3 else 1
        if side < 0:  # left-handed, so the limbs change places
            joints = joints[:, np.r_[0:4, 8:12, 4:8, 16:20, 12:16]]
        points = np.hstack([joints, objects]) * (side, 1, 1) * builds[subject]
        points += rng.normal((0, 0, 2.5), 0.1) + rng.normal(0, noise, points.shape)
        scenes.append(_film(points, labels, active, n_dims, builds[subject]))
    skeleton = "kinect_v1" if n_dims == 3 else None
    return make_bunch(
        scenes, target.tolist(), (subjects + 1).tolist(), names, skeleton=skeleton, fps=_FPS
    )


def _perform(
    script: list[tuple[str, str]], n_objects: int, pace: float, rng: np.random.RandomState
) -> tuple[Array, Array, Array]:
    """Return the working hand's track, the objects' tracks, and their marks."""
    slots = rng.permutation(n_objects) / max(n_objects - 1, 1)
    places = np.c_[slots - 0.45, np.zeros(n_objects), rng.uniform(-0.5, -0.35, n_objects)]
    hand, held = [_REST], [-1]

    def move(goal: Any, seconds: float, holding: int = -1) -> None:
        n = round(seconds * _FPS * pace * rng.uniform(0.85, 1.15))
        ease = (1 - np.cos(np.linspace(0, np.pi, n + 1)[1:, None])) / 2
        hand.extend(hand[-1] + ease * (goal - hand[-1]))
        held.extend([holding] * n)

    move(_REST, 0.6)
    for k, (_, where) in enumerate(script):
        move(places[k], 1.0)
        path = _PATHS.get(where) or [
            places[k + 1] + (0, 0.2, 0),
            places[k + 1] + (0, 0.15, 0),
            None,
        ]
        for goal in path:
            move(places[k] if goal is None else goal + rng.normal(0, 0.025, 3), 0.7, k)
    move(_REST, 0.8)
    track, active = np.array(hand), np.array(held)[:, None] == np.arange(n_objects)
    carried = np.diff(track, axis=0, prepend=track[:1])[:, None] * active[..., None]
    objects = places + carried.cumsum(axis=0)
    for k in np.flatnonzero(rng.uniform(size=n_objects) < 0.25):
        start = active[:, k].argmax() + 10 * active[:, k].any()
        objects[start : start + rng.randint(4, 12), k] = np.nan
    return track, objects, active


def _body(hand: Array) -> Array:
    """Return a ``kinect_v1`` body whose right hand follows a track, and which leans after it."""
    rest = np.zeros_like(REST_OFFSETS)
    for parent, child in Skeleton.named("kinect_v1").tree():
        rest[child] = rest[parent] + REST_OFFSETS[child]
    lean = 0.15 * (hand - _REST) * (1, 0, 1)
    joints = rest + lean[:, None] * np.maximum(rest[:, 1:2], 0)
    for shoulder, end in ((4, _REST * (-1, 1, 1)), (8, hand)):
        arm = end - joints[:, shoulder]
        for bone, (share, sag) in enumerate([(0.45, 0.12), (0.87, 0.02), (1, 0)], start=1):
            joints[:, shoulder + bone] = joints[:, shoulder] + share * arm - (0, sag, 0)
    return joints


def _film(points: Array, labels: list[str], active: Array, n_dims: int, build: float) -> Scene:
    """Return the scene that a tracker gives for the joints' and then the objects' positions."""
    joints = Skeleton.named("kinect_v1").joints
    if n_dims == 2:  # from the front and a little above
        height = points[..., 1] + 0.3 * (points[..., 2] - 2.5)
        points = np.stack([points[..., 0], -height], axis=-1) * _PIXELS_PER_METRE + (320, 300)

    def box(side: float) -> Array | None:
        return np.full(2, side * _PIXELS_PER_METRE) if n_dims == 2 else None

    entities = []
    for k, name in enumerate(joints):
        label = name.removeprefix("left_").removeprefix("right_")
        if n_dims == 3 or label in ("head", "hand"):
            size = box(build * (0.22 if label == "head" else 0.1))
            entities.append(Entity(name, label, points[:, k], kind="joint", size=size))
    for k, label in enumerate(labels):
        name, track = f"{label}_{labels[: k + 1].count(label)}", points[:, len(joints) + k]
        entities.append(Entity(name, label, track, active=active[:, k], size=box(0.12)))
    return Scene(entities, fps=_FPS)
