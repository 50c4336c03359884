"""Scenes as recordings with a channel for the body and one for the object at hand."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._body import plain_label
from skaction._core import (
    Array,
    Estimator,
    MakesRecordings,
    as_object_array,
    atomic_fit,
    check_flag,
    public,
    run_tasks,
)
from skaction._scenes import HAND, OBJECT, Scene, Tracks, check_scenes, nearest_objects

#: Velocity is the displacement over this time.
_LAG_SECONDS = 0.2
#: Weights against displacement: of positions and distances, velocity, and the distance travelled.
_PLACE, _VELOCITY, _TRAVELLED = 0.5, 12.0, 0.25
#: Of the vertical and the level axes, which turn with the camera's bearing.
_AXES = np.array([1.0, 0.4, 0.4])
_COLUMNS = [f"{name}_{k}" for name in ("position", "displacement", "velocity") for k in range(3)]
_COLUMNS += ["travelled"]
#: The most units between two entities: a wild first position is found out only later.
_PER_ENTITY, _FAR = len(_COLUMNS), 30.0


@public("skaction.preprocessing")
class SceneFeatures(MakesRecordings, Estimator):
    """Turn scenes into recordings for ``NearestPrototypeClassifier``, fusing body and object.

    A frame has ten columns for each joint: its position from the first of ``joints``, its
    displacement and its velocity, each with the vertical first, and the distance that it has
    travelled. Then comes the object that is nearest a hand at that frame: the same ten, its
    distance to each joint, and its class. These are NaN until an object is seen.

    Lengths are in the scene's unit, and hidden entities keep their last position. A frame never
    depends on later ones, nor on ``active`` marks.

    Parameters
    ----------
    joints : sequence of str, default=("head", "hand", "hand")
        Labels of the joints to use. A label without a side matches either side, and a wrist can
        stand in for a hand. Of joints that share a label, the one that has travelled furthest so
        far comes first. A joint that has not been seen has zeros.
    objects : bool, default=True
        With ``False``, frames hold only the body.
    n_jobs : int, optional
        Threads, each taking a scene at a time.

    Attributes
    ----------
    object_labels_ : list of str
        The class column indexes these, and is -1 for any other label.
    n_dims_ : int

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.datasets import make_scenes
    >>> from skaction.preprocessing import SceneFeatures
    >>> scenes, features = make_scenes(18), SceneFeatures()
    >>> model = make_pipeline(features, NearestPrototypeClassifier(**features.fusion))
    >>> model.fit(scenes.data[:12], scenes.target[:12]).predict(scenes.data[13:])
    array([1, 2, 3, 4, 5])
    """

    _fixed = ("joints", "objects")
    _saved = ("object_labels_", "n_dims_")
    causal = True

    def __init__(
        self,
        *,
        joints: Sequence[str] = ("head", "hand", "hand"),
        objects: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.joints = joints
        self.objects = objects
        self.n_jobs = n_jobs

    @property
    def fusion(self) -> dict[str, Any]:
        """The ``channels`` and ``class_columns`` for the classifier. They need no ``fit``."""
        body = _PER_ENTITY * len(self.joints)
        if not self.objects:
            return {"channels": [list(range(body))], "class_columns": None}
        last = body + _PER_ENTITY + len(self.joints)
        channels = [list(range(body)), list(range(body, last + 1))]
        return {"channels": channels, "class_columns": [last]}

    @atomic_fit
    def fit(self, X: Sequence[Scene] | Array, y: Any = None) -> Self:
        """Learn the objects' labels.

        Parameters
        ----------
        X : scenes
        y : ignored

        Returns
        -------
        self
        """
        joints = self.joints
        if np.ndim(joints) != 1 or not len(joints) or not all(isinstance(j, str) for j in joints):
            raise ValueError(f"joints must list labels, as ['head', 'hand'], but it is {joints!r}.")
        check_flag(self.objects, "objects")
        scenes = check_scenes(X)
        entities = {(e.kind, e.label): e.part for scene in scenes for e in scene.entities}
        found = {label: part for (kind, label), part in entities.items() if kind == "joint"}
        if not any(
            _suits(j, label, part == "hand") for j in joints for label, part in found.items()
        ):
            raise ValueError(
                f"No scene has any of the joints {list(joints)}. Their joints' labels are "
                f"{sorted(found)}: choose among those, or give entities kind='joint'."
            )
        self.object_labels_ = sorted(label for kind, label in entities if kind == "object")
        self.n_dims_ = scenes[0].n_dims
        return self

    def transform(self, X: Sequence[Scene] | Array) -> Array:
        """Return a recording for each scene, as a 1-D object array.

        Parameters
        ----------
        X : scenes

        Returns
        -------
        ndarray of recordings
        """
        check_is_fitted(self)
        scenes = check_scenes(
            X, n_dims=self.n_dims_, fitted="SceneFeatures was fitted on scenes in"
        )
        return as_object_array(run_tasks(self._recording, scenes, n_jobs=self.n_jobs))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column of a transformed recording. Axis 0 is the vertical.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        joints = [f"{joint}{k}" for k, joint in enumerate(self.options_["joints"])]
        names = [f"{joint}_{column}" for joint in joints for column in _COLUMNS]
        if self.options_["objects"]:
            names += [f"object_{c}" for c in (*_COLUMNS, *(f"to_{j}" for j in joints), "class")]
        return np.array(names, object)

    def _recording(self, scene: Scene) -> Array:
        tracks = Tracks(scene.fps, scene.up, scene.scale)
        frames = tracks.follow(scene.entities, scene.n_frames)
        # With a last node that is never seen: index -1 is "none".
        position = np.full((scene.n_frames, len(tracks.names) + 1, 3), np.nan)
        since = np.full(position.shape[:2], -1)
        position[:, :-1], since[:, :-1] = frames.sights["position"], frames.sights["since"]
        time, per_unit = np.arange(scene.n_frames)[:, None], frames.per_unit[:, None, None]
        moves = _moves(position, since, scene.fps) * per_unit

        appears, roles = (since >= 0).argmax(axis=0), frames.nodes["role"]
        chosen = self._choose_joints(tracks, roles, appears, moves[..., -1])
        if self.options_["objects"]:
            chosen = np.column_stack([chosen, nearest_objects(frames)])
        places = position[time, chosen]
        places = np.clip((places - places[:, :1]) * per_unit, -_FAR, _FAR)
        each = np.nan_to_num(np.dstack([_PLACE * _AXES * places, moves[time, chosen]]))
        recording = each.reshape(scene.n_frames, -1)
        if not self.options_["objects"]:
            return recording
        offsets = position[time, chosen[:, :-1]] - position[time, chosen[:, -1:]]
        apart = _PLACE * np.nan_to_num(np.linalg.norm(offsets * per_unit, axis=2)).clip(max=_FAR)
        codes = {label: code for code, label in enumerate(self.object_labels_)}
        classes = np.array([*(codes.get(label, -1) for _, label in tracks.labels), -1])
        recording = np.column_stack([recording, apart, classes[chosen[:, -1]]])
        recording[chosen[:, -1] < 0, _PER_ENTITY * len(self.options_["joints"]) :] = np.nan
        return recording

    def _choose_joints(
        self, tracks: Tracks, roles: Array, appears: Array, travelled: Array
    ) -> Array:
        """Return the node that is each of ``joints`` at each frame, or -1."""
        chosen = np.full((len(travelled), len(self.options_["joints"])), -1)
        for wanted in set(self.options_["joints"]):
            slots = [k for k, joint in enumerate(self.options_["joints"]) if joint == wanted]
            ranked = sorted(
                (appears[node], plain_label(label) != plain_label(wanted), node)
                for node, ((_, label), role) in enumerate(zip(tracks.labels, roles))
                if role != OBJECT and _suits(wanted, label, role == HAND)
            )
            nodes = np.array([node for *_, node in ranked[: len(slots)]], np.intp)
            order = (-travelled[:, nodes]).argsort(axis=1, kind="stable")  # unseen ones last
            chosen[:, slots[: len(nodes)]] = nodes[order]
        return chosen

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True  # hidden entities
        return tags


def _suits(wanted: str, label: str, is_hand: bool) -> bool:
    return wanted in (label, plain_label(label)) or (wanted == "hand" and is_hand)


def _moves(position: Array, since: Array, fps: float) -> Array:
    """Return each node's displacement, velocity and distance travelled; NaN where it is none."""
    time, nodes = np.arange(len(position))[:, None], np.arange(position.shape[1])
    lag = max(1, round(_LAG_SECONDS * fps))
    displacement = position - position[since, nodes]
    velocity = position - position[np.maximum(time - lag, since), nodes]
    # Summed over the lag, not frame by frame, where a tracker's jitter would add up.
    speed = np.linalg.norm(velocity, axis=2, keepdims=True)
    travelled = np.where(np.isnan(speed), np.nan, np.nancumsum(speed, axis=0) / lag)
    return np.dstack([_AXES * displacement, _VELOCITY * _AXES * velocity, _TRAVELLED * travelled])
