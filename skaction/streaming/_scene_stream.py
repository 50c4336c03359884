"""Activities and next objects from a live tracker."""

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple

from skaction._body import plain_label
from skaction._core import FittedModel, Saved, as_floats, check_number, public
from skaction._scenes import Detection, Entity, Scene, check_lam, check_up
from skaction.graphs import GTFClassifier, NextObject


@public("skaction.streaming")
class SceneState(NamedTuple):
    """What a :class:`SceneStream` expects. ``label`` is ``None`` until it has seen anything."""

    label: Any
    confidence: float
    progress: float
    remaining_frames: float
    next_objects: list[NextObject]


@public("skaction")
class SceneStream(Saved):
    """Follow one activity live, from a tracker's detections.

    After n updates, the state equals the model's ``forecast`` and ``predict_next_objects`` on
    ``scene.head(n)``. The time that an update takes, and the memory held, do not grow with n.

    Parameters
    ----------
    model : fitted GTFClassifier, or a search over one
        The stream keeps it as it is now. If it was fitted without ``active`` marks,
        ``next_objects`` stays empty.
    fps, up, scale
        As in :class:`~skaction.Scene`. Call :meth:`update` once for each frame.

    Examples
    --------
    >>> from skaction import Detection, GTFClassifier, SceneStream
    >>> from skaction.datasets import make_scenes
    >>> scenes = make_scenes(37)
    >>> gtf = GTFClassifier().fit(scenes.data[:36], scenes.target_names[scenes.target[:36]])
    >>> live = SceneStream(gtf, fps=30)
    >>> for t in range(20):
    ...     state = live.update(scenes.data[36].detections(t))
    >>> str(state.label), state.next_objects[0].label
    ('drinking', 'bottle')
    """

    def __init__(
        self, model: Any, *, fps: float, up: str | None = None, scale: float | None = None
    ) -> None:
        view = FittedModel(model)
        transformers, final = view.transformers, view.final
        if not isinstance(final, GTFClassifier):
            raise TypeError(
                f"SceneStream needs a GTFClassifier, but the model is a {type(final).__name__}. "
                "For recordings, use ActionStream."
            )
        if transformers:
            raise ValueError(
                f"The step {transformers[0][0]!r} transforms whole scenes, so it cannot run frame "
                "by frame. Pass the fitted GTFClassifier alone, and transform the detections."
            )
        check_lam(final.lam)
        self.model = copy.copy(final)
        self.fps = check_number(fps, "fps", low=0, above=True)
        self.up = check_up(up, final.n_dims_)
        self.scale = None if scale is None else check_number(scale, "scale", low=0, above=True)
        labels = final._references.labels
        self._joint_labels = {plain_label(label) for kind, label in labels if kind == "joint"}
        self.reset()

    @property
    def n_frames(self) -> int:
        """The frames since the activity began."""
        return self._matcher.tracks.n_frames

    def reset(self) -> None:
        """Start the next activity."""
        self._matcher = self.model._start(self.fps, self.up, self.scale)

    def update(self, detections: Iterable[Detection] | None) -> SceneState:
        """Take one frame's detections. An entity that is not listed is hidden.

        A bad detection raises an error and leaves the stream as it was.
        """
        model, matcher = self.model, self._matcher
        if isinstance(detections, Detection):
            raise ValueError("update takes all of a frame's detections. Pass [detection].")
        entities = [self._entity(item) for item in (() if detections is None else detections)]
        if entities:
            Scene(entities, fps=self.fps)  # refuses a name that is used twice
        matcher.extend(entities, 1, model._compare)
        matching = matcher.match(model.lam)
        if not matching.found:
            return SceneState(None, 0.0, 0.0, 0.0, [])
        code, *numbers = model._forecast(matcher, matching)
        return SceneState._make(
            (model.classes_[code], *numbers, model._next_objects(matcher, matching))
        )

    def _entity(self, detection: Detection) -> Entity:
        """Return a checked detection as an entity of one frame."""
        if not isinstance(detection, Detection):
            raise ValueError(
                f"A detection is a {type(detection).__name__}, but it must be a "
                "skaction.Detection(name, label, position)."
            )
        name, label, position, kind, size = detection
        position = as_floats(position, f"The position of {name!r}")
        if position.shape != (self.model.n_dims_,):
            raise ValueError(
                f"The position of {name!r} has shape {position.shape}, but the model was fitted on "
                f"{self.model.n_dims_}-D scenes. Of a box, give the centre, and the sides as size."
            )
        if kind is None:
            kind = "joint" if plain_label(str(label)) in self._joint_labels else "object"
        entity = Entity(name, label, position[None], kind=kind, size=size)
        tracks = self._matcher.tracks
        if name in tracks.names and (was := tracks.labels[tracks.names.index(name)]) != (
            kind,
            label,
        ):
            raise ValueError(
                f"{name!r} was the {was[0]} {was[1]!r}, but is now the {kind} {label!r}. Keep a "
                "track's first label, or give another thing another name."
            )
        return entity
