"""A training scene as a graph, and as examples for the trees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skaction._core import Array, part
from skaction._scenes import (
    NODE,
    OBJECT,
    Frames,
    Label,
    Observer,
    Scene,
    Tracks,
    find_events,
    read_cues,
)
from skaction.graphs._active import handled
from skaction.graphs._hazard import CUE_SECONDS, cue_targets


@part("SceneGraph")
@dataclass(frozen=True)
class Graph:
    """A training scene: a *reference*, with which queries are matched."""

    names: list[str]
    labels: list[Label]
    #: (n_nodes, n_steps, n_features): the tracks that are aligned.
    motion: Array
    #: (n_steps, n_nodes, n_nodes): the mean nearness of two nodes up to each step.
    edges: Array
    #: Whether the scene had ``active`` marks. An event is an object coming into use.
    marked: bool
    event_nodes: Array
    event_seconds: Array
    #: Its length, and how long it is motionless at the start.
    seconds: float
    idle_seconds: float
    fps: float


class Examples(NamedTuple):
    """A row for each object at some frames: its cues, its label, and what became of it."""

    cues: Array
    labels: list[Label]
    targets: Array


def make_graph(scene: Scene, step: float, keep_all: bool) -> tuple[Graph, Examples]:
    """Describe a training scene. Objects that are never used are left out, unless ``keep_all``."""
    cue_frames = np.arange(0, scene.n_frames, max(1, round(CUE_SECONDS * scene.fps)))
    observer = Observer(Tracks(scene.fps, scene.up, scene.scale), step)
    observer, seen = observer.observe(scene.entities, scene.n_frames, 1, cue_frames.tolist())
    frames, memories = seen.frames, seen.memories
    is_object, lasted = frames.nodes["role"] == OBJECT, frames.nodes["status"] == NODE
    marked = any(item.kind == "object" and item.active is not None for item in scene.entities)
    active = is_object & (_marks(scene, frames) if marked else handled(frames))
    events = find_events(active) if marked else np.empty((0, 2), np.intp)
    kept = (lasted & ~is_object) | active.any(axis=0)
    if keep_all or not kept.any() or not (marked or active.any()):  # nothing tells a bystander
        kept |= lasted
    nodes = np.flatnonzero(kept)
    nearness = seen.nearness[:, nodes[:, None], nodes].cumsum(axis=0)
    graph = Graph(
        names=[frames.names[node] for node in nodes],
        labels=[frames.labels[node] for node in nodes],
        motion=seen.motion[nodes],
        edges=nearness / np.arange(1, len(nearness) + 1)[:, None, None],
        marked=marked,
        event_nodes=np.searchsorted(nodes, events[:, 1]),
        event_seconds=events[:, 0] / scene.fps,
        seconds=scene.n_frames / scene.fps,
        idle_seconds=observer.onset,
        fps=scene.fps,
    )
    rows = (memories["role"] == OBJECT) & marked
    cues = read_cues(memories, frames.per_unit[cue_frames], cue_frames / scene.fps)
    targets = cue_targets(events, cue_frames, len(kept), scene.fps)
    labels = [frames.labels[node] for node in rows.nonzero()[1].tolist()]
    return graph, Examples(cues[rows], labels, targets[rows])


def _marks(scene: Scene, frames: Frames) -> Array:
    """Return each node's marks. While it is hidden, they are those of its last entity."""
    none = np.zeros(scene.n_frames, bool)
    marks = np.array([none if item.active is None else item.active for item in scene.entities])
    time, visible = np.arange(scene.n_frames)[:, None], frames.sights["entity"] >= 0
    last = np.maximum.accumulate(np.where(visible, time, visible.argmax(axis=0)), axis=0)
    return marks[np.take_along_axis(frames.sights["entity"], last, axis=0), time]
