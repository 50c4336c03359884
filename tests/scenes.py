"""Scenes for the tests of graphs, fusion and streams."""

from functools import cache

import numpy as np

from skaction import Entity, GTFClassifier, Scene
from skaction.datasets import make_scenes

LABELS = [("joint", "hand"), ("joint", "head"), ("object", "cup"), ("object", "book")]


@cache
def generated(n_dims=2):
    """Return a model fitted on three subjects, with the fourth's scenes and labels."""
    data = make_scenes(48, n_dims=n_dims)
    y, train = data.target_names[data.target], data.groups < 4
    return GTFClassifier().fit(data.data[train], y[train]), data.data[~train], y[~train]


def rebuild(scene, change=lambda entity: {}, *, keep=lambda entity: True, **options):
    """Return a scene whose entities have the fields that ``change`` gives."""
    entities = [Entity(**{**vars(e), **change(e)}) for e in scene.entities if keep(e)]
    return Scene(entities, **{"fps": scene.fps, "up": scene.up, "scale": scene.scale, **options})


def random_scene(rng, n_entities=4, n_frames=20, n_dims=2, labels=LABELS):
    """Return entities that wander, hide and appear late. The first is a hand, always seen."""
    entities = []
    for k in range(n_entities):
        kind, label = labels[rng.integers(len(labels)) if k else 0]
        track = rng.normal(0, 2, n_dims) + rng.normal(0, 0.3, (n_frames, n_dims)).cumsum(axis=0)
        if k:
            track[rng.uniform(size=n_frames) < 0.2] = np.nan
            track[: rng.choice([0, n_frames // 2])] = np.nan
        size = rng.uniform(0.5, 1.5, track.shape) if rng.uniform() < 0.5 else None
        active = np.arange(n_frames) >= rng.integers(n_frames) if kind == "object" else None
        entities.append(Entity(f"e{k}", label, track, kind=kind, active=active, size=size))
    return Scene(entities, fps=10)


def change_id(scene, name, frame):
    """Return the scene as a tracker gives it that renames one entity at a frame."""
    old, late = scene.entity(name), np.arange(scene.n_frames) >= frame
    halves = [
        {
            "name": f"{name}_{k}",
            "track": np.where(own[:, None], old.track, np.nan),
            "active": None if old.active is None else old.active & own,
        }
        for k, own in enumerate([~late, late])
    ]
    others = [entity for entity in scene.entities if entity is not old]
    return Scene([*others, *(Entity(**{**vars(old), **half}) for half in halves)], fps=scene.fps)


def glitch(scene, frame, offset):
    """Return the scene with every object out of place in one frame."""
    shift = offset * (np.arange(scene.n_frames) == frame % scene.n_frames)[:, None]
    return rebuild(scene, lambda e: {"track": e.track + shift * (e.kind == "object")})
