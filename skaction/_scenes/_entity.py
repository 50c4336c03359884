"""A tracked joint or object, over many frames or at one, and the one check of it."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from skaction._body import plain_label
from skaction._core import MAX_MAGNITUDE, Array, Saved, as_floats, check_choice, public

KINDS = ("object", "joint")
#: What an entity is: its kind and its label.
Label: TypeAlias = tuple[str, str]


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
        Whether it is a thing or a part of the body.
    active : array-like of shape (n_frames,), optional
        Whether the object is in use at each frame. Only training scenes need it.
    size : array-like shaped as ``track``, optional
        The sides of its box, with NaN where unknown. One row serves for all frames.

    See Also
    --------
    Scene : The entities of one activity.
    Detection : An entity at one frame, for streams.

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
        track: ArrayLike,
        *,
        kind: str = "object",
        active: ArrayLike | None = None,
        size: ArrayLike | None = None,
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
class Detection(NamedTuple):
    """An entity at one frame, as a tracker reports it to a stream.

    Attributes
    ----------
    name, label : str
        As in :class:`Entity`.
    position : array-like of shape (2,) or (3,)
        Where it is; of a box, the centre.
    kind : {"object", "joint"}, optional
        By default a joint if the training scenes have joints of that label, otherwise an object.
    size : array-like shaped as ``position``, optional
        The sides of its box.

    See Also
    --------
    Scene.detections : The detections of one frame of a scene.
    SceneStream : Follows activities from detections.

    Examples
    --------
    >>> from skaction import Detection
    >>> Detection("cup_1", "cup", (400, 330), size=(40, 50)).label
    'cup'
    """

    name: str
    label: str
    position: ArrayLike
    kind: str | None = None
    size: ArrayLike | None = None


def check_detections(
    detections: Iterable[Detection] | None,
    n_dims: int,
    joint_labels: Collection[str],
    known: Mapping[str, Label],
) -> list[Entity]:
    """Return those of a frame's detections that are in view, as entities of one frame.

    ``joint_labels`` are the plain labels that mean a joint. ``known`` is what each name has been.
    """
    if isinstance(detections, Detection):
        raise ValueError("A stream takes all of a frame's detections. Pass [detection].")
    entities = []
    for detection in () if detections is None else detections:
        entity = _as_entity(detection, n_dims, joint_labels)
        was = known.get(entity.name)
        if was not in (None, (entity.kind, entity.label)):
            raise ValueError(
                f"{entity.name!r} was the {was[0]} {was[1]!r}, but is now the {entity.kind} "
                f"{entity.label!r}. Keep a track's first label, or give another thing another name."
            )
        entities.append(entity)
    if entities:
        check_entities(entities)
    return [entity for entity in entities if not math.isnan(entity.track[0, 0])]


def _as_entity(detection: Detection, n_dims: int, joint_labels: Collection[str]) -> Entity:
    if not isinstance(detection, Detection):
        raise ValueError(
            f"A detection is a {type(detection).__name__}, but it must be a "
            "skaction.Detection(name, label, position)."
        )
    name, label, position, kind, size = detection
    position = as_floats(position, f"The position of {name!r}")
    if position.shape != (n_dims,):
        raise ValueError(
            f"The position of {name!r} has shape {position.shape}, but the model was fitted on "
            f"{n_dims}-D scenes. Of a box, give the centre, and the sides as size."
        )
    if kind is None:
        kind = "joint" if plain_label(str(label)) in joint_labels else "object"
    return Entity(name, label, position[None], kind=kind, size=size)


def check_entities(entities: Sequence[Entity]) -> tuple[int, int]:
    """Return the numbers of frames and dimensions of entities that can share a scene."""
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


def _check_track(values: ArrayLike, name: str) -> Array:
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


def _check_size(values: ArrayLike, shape: tuple[int, ...], who: str) -> Array:
    name = f"The size of {who}"
    size = as_floats(values, name)
    if size.shape not in (shape, shape[1:]):
        raise ValueError(f"{name} has shape {size.shape}, but it must be {shape}, as its track.")
    if (size < 0).any():
        raise ValueError(f"{name} is negative. Give the box's sides, or NaN where unknown.")
    return _check_track(size + np.zeros(shape), name)


def _check_active(values: ArrayLike, n_frames: int, who: str) -> Array:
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
