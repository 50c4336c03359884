"""Scenes as recordings with a channel for the body and one for the object at hand."""

from collections.abc import Iterable, Sequence
from statistics import median_low, mode
from typing import ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._body import plain_label
from skaction._core import (
    Array,
    Estimator,
    MakesRecordings,
    State,
    as_object_array,
    atomic_fit,
    check_flag,
    check_number,
    public,
    run_tasks,
)
from skaction._scenes import (
    Detection,
    Entity,
    Scene,
    Tracks,
    check_detections,
    check_scenes,
    check_up,
)
from skaction.preprocessing._scene_rows import COLUMNS, SceneHistory, describe, suits


def _from_format_2(state: State) -> None:
    """Such a transformer does not know how its scenes were filmed, so a stream must say."""
    if "n_dims_" in state:
        joints = {plain_label(joint) for joint in state["joints"]} | {"head", "hand", "wrist"}
        state.update(fps_=None, up_=None, scale_=None, joint_labels_=sorted(joints))


@public("skaction.preprocessing")
class SceneFeatures(MakesRecordings, Estimator):
    """Turn scenes into recordings for ``NearestPrototypeClassifier``, fusing body and object.

    A frame has ten columns for each joint: its position from the first of ``joints``, its
    displacement and its velocity, each with the vertical first, and the distance that it has
    travelled. Then comes the object that is nearest a hand at that frame: the same ten, its
    distance to each joint, and its class. These are NaN until an object is seen.

    Lengths are in the scene's unit, and hidden entities keep their last position. A frame never
    depends on later ones, nor on ``active`` marks, so it can be transformed live.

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
    joint_labels_ : list of str
        A live detection that has one of these labels and no ``kind`` is a joint.
    n_dims_, n_features_out_ : int
        Whether the scenes are 2-D or 3-D, and the columns of a transformed frame.
    fps_, up_, scale_
        The training scenes' usual ``fps``, ``up`` and ``scale``, with which a stream starts.

    See Also
    --------
    skaction.GTFClassifier : Classifies scenes directly, and predicts the next objects.
    skaction.ActionStream : Runs a pipeline that starts with this on live detections.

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
    _saved = ("object_labels_", "joint_labels_", "n_dims_", "fps_", "up_", "scale_")
    _migrations: ClassVar = {2: _from_format_2}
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
    def fusion(self) -> dict[str, list | None]:
        """The ``channels`` and ``class_columns`` for the classifier. They need no ``fit``."""
        body = len(COLUMNS) * len(self.joints)
        if not self.objects:
            return {"channels": [list(range(body))], "class_columns": None}
        last = body + len(COLUMNS) + len(self.joints)
        channels = [list(range(body)), list(range(body, last + 1))]
        return {"channels": channels, "class_columns": [last]}

    @atomic_fit
    def fit(self, X: Sequence[Scene] | Array, y: object = None) -> Self:
        """Learn the entities' labels.

        Parameters
        ----------
        X : scenes
            The training scenes.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        joints = self.joints
        if np.ndim(joints) != 1 or not len(joints) or not all(isinstance(j, str) for j in joints):
            raise ValueError(f"joints must list labels, as ['head', 'hand'], but it is {joints!r}.")
        check_flag(self.objects, "objects")
        scenes = check_scenes(X)
        entities = {(e.kind, e.label): e.part for scene in scenes for e in scene.entities}
        found = {label: part for (kind, label), part in entities.items() if kind == "joint"}
        if not any(
            suits(j, label, part == "hand") for j in joints for label, part in found.items()
        ):
            raise ValueError(
                f"No scene has any of the joints {list(joints)}. Their joints' labels are "
                f"{sorted(found)}: choose among those, or give entities kind='joint'."
            )
        self.object_labels_ = sorted(label for kind, label in entities if kind == "object")
        self.joint_labels_ = sorted({plain_label(label) for label in found})
        self.n_dims_, self.up_ = scenes[0].n_dims, mode(scene.up for scene in scenes)
        self.fps_ = median_low(scene.fps for scene in scenes)
        scales = [scene.scale for scene in scenes if scene.scale]
        self.scale_ = median_low(scales) if len(scales) == len(scenes) else None
        return self

    def transform(self, X: Sequence[Scene] | Array) -> Array:
        """Return a recording for each scene, as a 1-D object array.

        Parameters
        ----------
        X : scenes
            Whole or partial scenes.

        Returns
        -------
        ndarray of recordings
            Each has the shape ``(n_frames, n_features_out_)``.
        """
        check_is_fitted(self)
        scenes = check_scenes(
            X, n_dims=self.n_dims_, fitted="SceneFeatures was fitted on scenes in"
        )
        return as_object_array(run_tasks(self._recording, scenes, n_jobs=self.n_jobs))

    def start(
        self, fps: float | None = None, up: str | None = None, scale: float | None = None
    ) -> SceneHistory:
        """Return the state of a live scene before its first frame.

        Parameters
        ----------
        fps, up, scale : optional
            As in :class:`~skaction.Scene`. By default they are the training scenes'.

        Returns
        -------
        state
            What :meth:`step_detections` takes first.
        """
        check_is_fitted(self)
        if fps is None and self.fps_ is None:
            raise ValueError(
                "This SceneFeatures was saved by an older version, which did not keep the frame "
                "rate of its scenes. Give fps, or fit it again."
            )
        fps = check_number(self.fps_ if fps is None else fps, "fps", low=0, above=True)
        scale = self.scale_ if scale is None else check_number(scale, "scale", low=0, above=True)
        return SceneHistory.start(Tracks(fps, check_up(up or self.up_, self.n_dims_), scale))

    def step_detections(
        self, state: SceneHistory | None, detections: Iterable[Detection] | None
    ) -> tuple[SceneHistory, Array]:
        """Transform one frame of a live scene.

        Parameters
        ----------
        state : state or None
            What :meth:`start` or the last step gave; it is not changed. ``None`` is ``start()``.
        detections : iterable of Detection, or None
            What is in view. An entity that is not listed is hidden.

        Returns
        -------
        state
            What the next step takes. It does not grow with time.
        row : ndarray of shape (n_features_out_,)
            The row that :meth:`transform` gives for this frame.
        """
        state = state or self.start()
        known = state.tracks.known
        entities = check_detections(detections, self.n_dims_, self.joint_labels_, known)
        state, rows = self._describe(state, entities, 1)
        return state, rows[0]

    @property
    def n_features_out_(self) -> int:
        """The columns of a transformed frame."""
        return len(self.get_feature_names_out())

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the name of each column of a transformed recording. Axis 0 is the vertical.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            A name for each column.
        """
        check_is_fitted(self)
        joints = [f"{joint}{k}" for k, joint in enumerate(self.options_["joints"])]
        names = [f"{joint}_{column}" for joint in joints for column in COLUMNS]
        if self.options_["objects"]:
            names += [f"object_{c}" for c in (*COLUMNS, *(f"to_{j}" for j in joints), "class")]
        return np.array(names, object)

    def _recording(self, scene: Scene) -> Array:
        state = SceneHistory.start(Tracks(scene.fps, scene.up, scene.scale))
        return self._describe(state, scene.entities, scene.n_frames)[1]

    def _describe(
        self, state: SceneHistory, entities: Sequence[Entity], n_frames: int
    ) -> tuple[SceneHistory, Array]:
        labels = self.object_labels_ if self.options_["objects"] else None
        return describe(state, entities, n_frames, self.options_["joints"], labels)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True  # hidden entities
        return tags
