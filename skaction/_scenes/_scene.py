"""Tracked joints and objects, and the one check of them."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from skaction._body import plain_label
from skaction._core import (
    MAX_MAGNITUDE,
    Array,
    Saved,
    as_floats,
    check_choice,
    check_number,
    public,
)

KINDS = ("object", "joint")


@public("skaction")
class Entity(Saved):
    """A tracked joint or object.

    The arrays are copied, and the copies are read-only.

    Parameters
    ----------
    name : str
        Tells this entity from the others of its scene. It plays no part in a prediction.
    label : str
        What it is, such as ``"cup"``. Joints labelled hand, wrist or head, on either side, play
        those parts.
    track : array-like of shape (n_frames, 2 or 3)
        Positions, with NaN where the entity is hidden.
    kind : {"object", "joint"}, default="object"
    active : array-like of shape (n_frames,), optional
        Whether the object is in use at each frame. Only training scenes need it.
    size : array-like shaped as ``track``, optional
        The sides of its box, with NaN where unknown. One row serves for all frames.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import Entity
    >>> cup = Entity("cup_1", "cup", [[np.nan, np.nan], [4, 2]], active=[False, True])
    >>> cup.visible
    array([False,  True])
    """

    _saved = ("name", "label", "kind", "track", "active", "size")

    def __init__(
        self,
        name: str,
        label: str,
        track: Any,
        *,
        kind: str = "object",
        active: Any = None,
        size: Any = None,
    ) -> None:
        who = f"entity {name!r}"
        if not isinstance(label, str) or not label.strip():
            raise ValueError(f"The label of {who} is {label!r}. Give it a word, such as 'cup'.")
        self.name = str(name) if isinstance(name, str) else name
        self.label = str(label)
        self.kind = check_choice(kind, f"For {who}, kind", KINDS)
        self.track = _check_track(track, f"The track of {who}")
        self.active = None if active is None else _check_active(active, len(self.track), who)
        self.size = None if size is None else _check_size(size, self.track.shape, who)

    @property
    def visible(self) -> Array:
        """Whether the entity is seen at each frame."""
        return ~np.isnan(self.track[:, 0])

    @property
    def part(self) -> str | None:
        """``"hand"`` or ``"head"`` for a joint that plays that part, else ``None``."""
        if self.kind != "joint":
            return None
        return {"hand": "hand", "wrist": "hand", "head": "head"}.get(plain_label(self.label))

    def _between(self, start: int, end: int) -> Self:
        part = object.__new__(type(self))
        for key, value in vars(self).items():
            setattr(part, key, value[start:end] if isinstance(value, np.ndarray) else value)
        return part

    def __repr__(self) -> str:
        return f"Entity({self.name!r}, {self.label!r}, {len(self.track)} frames, {self.kind})"


@public("skaction")
class Scene(Saved):
    """The joints and objects of one activity, tracked over the same frames.

    Parameters
    ----------
    entities : iterable of Entity
    fps : float
        Frames a second.
    up : {"+x", "-x", "+y", "-y", "+z", "-z"}, optional
        The direction against gravity: by default ``"-y"`` in 2-D, as in an image, and ``"+y"`` in
        3-D.
    scale : float, optional
        The unit of length, about a head's size, in the units of the tracks. By default it is
        measured on the head's box or else on the tracks, at each frame from the frames so far.

    Attributes
    ----------
    n_frames, n_dims : int

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import Entity, Scene
    >>> hand = Entity("hand_1", "hand", [[0, 0], [1, 1], [3, 2]], kind="joint")
    >>> cup = Entity("cup_1", "cup", [[np.nan, np.nan], [np.nan, np.nan], [4, 2]])
    >>> scene = Scene([hand, cup], fps=30)
    >>> scene
    Scene(hand_1, cup_1; 3 frames at 30 fps, 2-D)
    >>> scene.head(2)
    Scene(hand_1; 2 frames at 30 fps, 2-D)
    """

    _saved = ("entities", "n_frames", "n_dims", "fps", "up", "scale")

    def __init__(
        self,
        entities: Iterable[Entity],
        *,
        fps: float,
        up: str | None = None,
        scale: float | None = None,
    ) -> None:
        self.entities = tuple(entities)
        self.n_frames, self.n_dims = _check_entities(self.entities)
        self.fps = check_number(fps, "fps", low=0, above=True)
        self.up = check_up(up, self.n_dims)
        self.scale = None if scale is None else check_number(scale, "scale", low=0, above=True)

    def head(self, n: int) -> Self:
        """Return what was known after some frames: entities not yet seen are left out.

        Parameters
        ----------
        n : int

        Returns
        -------
        Scene
        """
        return self.between(0, check_number(n, "n", low=1, integer=True))

    def between(self, start: int, end: int) -> Self:
        """Return the frames ``start <= t < end``, with the entities that are seen in them.

        Parameters
        ----------
        start, end : int

        Returns
        -------
        Scene
        """
        start = check_number(start, "start", low=0, high=self.n_frames - 1, integer=True)
        end = min(check_number(end, "end", low=start + 1, integer=True), self.n_frames)
        parts = (entity._between(start, end) for entity in self.entities)
        scene = copy.copy(self)
        scene.entities = tuple(part for part in parts if part.visible.any())
        scene.n_frames = end - start
        return scene

    def entity(self, name: str) -> Entity:
        """Look up an entity.

        Parameters
        ----------
        name : str

        Returns
        -------
        Entity
        """
        for entity in self.entities:
            if entity.name == name:
                return entity
        raise KeyError(f"{self!r} has no entity named {name!r}.")

    def detections(self, frame: int) -> list["Detection"]:
        """Return what is seen at one frame, as a ``SceneStream`` takes it.

        Parameters
        ----------
        frame : int

        Returns
        -------
        list of Detection
        """
        t = check_number(frame, "frame", low=0, high=self.n_frames - 1, integer=True)
        return [
            Detection(e.name, e.label, e.track[t], e.kind, None if e.size is None else e.size[t])
            for e in self.entities
            if not np.isnan(e.track[t, 0])
        ]

    def to_networkx(
        self,
        *,
        lam: float = 0.8,
        metric: str = "oe_dtw",
        gamma: float | str = "scale",
        synsets: Mapping[str, str] | None = None,
        similarity: Callable[[str, str], float] | None = None,
    ) -> Any:
        """Return the scene as a complete graph. An entity that is never seen has no edges.

        Parameters
        ----------
        lam, metric, gamma, synsets, similarity
            As in :class:`~skaction.GTFClassifier`.

        Returns
        -------
        networkx.Graph
            Nodes are the entities' names, with ``label`` and ``kind``. An edge has ``motion``, the
            mean cost of aligning either track with the other; ``semantic``, one minus the labels'
            similarity; and ``weight = (1 - lam) * motion + lam * semantic``.
        """
        from skaction._scenes._networkx import to_networkx  # imports networkx and NLTK

        return to_networkx(self, lam, metric, gamma, synsets, similarity)

    def __repr__(self) -> str:
        names = ", ".join(str(entity.name) for entity in self.entities) or "nothing seen"
        return f"Scene({names}; {self.n_frames} frames at {self.fps:g} fps, {self.n_dims}-D)"


@public("skaction")
class Detection(NamedTuple):
    """An entity at one frame, as a tracker reports it to a ``SceneStream``.

    The fields are those of :class:`Entity`, for one frame. Without ``kind``, it is a joint if the
    model's training scenes have joints of that label, and otherwise an object.
    """

    name: str
    label: str
    position: Any
    kind: str | None = None
    size: Any = None


def check_up(up: str | None, n_dims: int) -> str:
    """Return the direction against gravity, or its default."""
    if up is None:
        return "-y" if n_dims == 2 else "+y"
    return check_choice(up, "up", [sign + axis for axis in "xyz"[:n_dims] for sign in "+-"])


def check_scenes(X: Any, *, n_dims: int | None = None, fitted: str = "X[0] is") -> list[Scene]:
    """Return ``X`` as a list of scenes that all have ``n_dims`` dimensions, or the first's."""
    if isinstance(X, Scene):
        raise ValueError("X is a single Scene, but it must hold scenes. Pass it as [scene].")
    scenes = list(X) if isinstance(X, Iterable) else [X]
    if not scenes:
        raise ValueError("X holds no scenes: at least one is required.")
    for index, scene in enumerate(scenes):
        if not isinstance(scene, Scene):
            raise ValueError(
                f"X[{index}] is a {type(scene).__name__}, but it must be a skaction.Scene. Wrap "
                "each track in an Entity, and the entities in a Scene."
            )
        n_dims = n_dims or scene.n_dims
        if scene.n_dims != n_dims:
            raise ValueError(
                f"X[{index}] is {scene.n_dims}-D, but {fitted} {n_dims}-D. Give every scene the "
                "same number of dimensions."
            )
    return scenes


def _check_entities(entities: tuple[Entity, ...]) -> tuple[int, int]:
    if not entities:
        raise ValueError("A scene needs at least one entity, but entities is empty.")
    for index, entity in enumerate(entities):
        if not isinstance(entity, Entity):
            raise ValueError(
                f"entities[{index}] is a {type(entity).__name__}, but it must be a skaction.Entity."
            )
    name, count = Counter(entity.name for entity in entities).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} entities are named {name!r}. Give each a name of its own.")
    first = entities[0]
    n_frames, n_dims = first.track.shape
    for entity in entities:
        if entity.track.shape[1] != n_dims:
            raise ValueError(
                f"Entity {entity.name!r} is {entity.track.shape[1]}-D, but {first.name!r} is "
                f"{n_dims}-D. Give every track of a scene the same number of dimensions."
            )
        if len(entity.track) != n_frames:
            raise ValueError(
                f"Entity {entity.name!r} has {len(entity.track)} frames, but {first.name!r} has "
                f"{n_frames}. Give every track the same length, with NaN where it is hidden."
            )
    return n_frames, n_dims


def _check_track(values: Any, name: str) -> Array:
    """Return a read-only copy, in which a frame that lacks a coordinate lacks them all."""
    track = np.array(as_floats(values, name), order="C")
    if track.ndim != 2 or not len(track) or track.shape[1] not in (2, 3):
        raise ValueError(
            f"{name} has shape {track.shape}, but it must be (n_frames, 2) or (n_frames, 3), with "
            "at least one frame. Of a box, give the centre as the track and the sides as size."
        )
    if not np.abs(track).max() <= MAX_MAGNITUDE:
        for frame, axis in np.argwhere(np.abs(track) > MAX_MAGNITUDE):
            raise ValueError(
                f"{name} holds {track[frame, axis]} at frame {frame}. Use NaN where it is hidden."
            )
        track[np.isnan(track).any(axis=1)] = np.nan
    track.flags.writeable = False
    return track


def _check_size(values: Any, shape: tuple[int, ...], who: str) -> Array:
    name = f"The size of {who}"
    size = as_floats(values, name)
    if size.shape not in (shape, shape[1:]):
        raise ValueError(f"{name} has shape {size.shape}, but it must be {shape}, as its track.")
    if (size < 0).any():
        raise ValueError(f"{name} is negative. Give the box's sides, or NaN where unknown.")
    return _check_track(size + np.zeros(shape), name)


def _check_active(values: Any, n_frames: int, who: str) -> Array:
    marks = np.asarray(values)
    if marks.shape != (n_frames,):
        raise ValueError(
            f"The active marks of {who} have shape {marks.shape}, but its track has {n_frames} "
            "frames. Give one mark a frame."
        )
    if marks.dtype != bool and not np.isin(marks, (0, 1)).all():
        raise ValueError(f"The active marks of {who} must each be True or False.")
    active = marks.astype(bool)
    active.flags.writeable = False
    return active
