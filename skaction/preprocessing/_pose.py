"""Features of a skeleton's pose and motion."""

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skaction._body import (
    FOLLOWS,
    SIZE_MEMORY,
    BodyFrame,
    Cleaner,
    CleanerState,
    Proportions,
    Size,
    Skeleton,
    bend,
    clean,
    has_depth,
    learn_cleaner,
    name_key,
    running_sum,
    runs_between,
)
from skaction._core import (
    Array,
    CausalTransformer,
    RecordingsLike,
    atomic_fit,
    check_choice,
    check_flag,
    check_number,
    part,
    public,
)
from skaction._learn import sample_frames, smooth
from skaction.preprocessing._pose_migrations import pose_with_parts, unmended_pose

FEATURES = ("positions", "motion", "root_motion", "camera", "angles", "travelled")
_WITHOUT_LAYOUT = ("positions", "motion", "camera")
_LEGS = re.compile(r"knee|ankle|foot|heel|toe|leg|thigh|shin|(left|right)hip")
_LENGTH_SAMPLE = 1024


@part("PoseState")
class PoseState(NamedTuple):
    """What :class:`PoseFeatures` keeps from one chunk to the next."""

    cleaner: CleanerState | None = None
    size: Size = Size()
    #: The last smoothed frames, flat; ``None`` at the start and after a cut.
    past: Array | None = None
    travelled: Array | float = 0.0


@public("skaction.preprocessing")
class PoseFeatures(CausalTransformer):
    """Describe each frame by the body's pose and recent motion, whoever and wherever it is.

    Features at a frame use only the frames up to it, and are in the units of the input.

    Parameters
    ----------
    skeleton : Skeleton or str, optional
        The layout of the joints: ``"kinect_v1"``, ``"kinect_v2"``, ``"utd_mhad"``, ``"coco"``,
        ``"openpose_25"``, ``"mediapipe"``, ``"mediapipe_hand"``, or your own. Without one, any
        features are smoothed as they are, and only their positions and motion are offered.
    features : sequence of str, default=("positions", "motion")
        The blocks of columns, in order:

        - ``"positions"``: the joints relative to the root, after ``rescale`` and ``orient``;
        - ``"motion"``: their change over ``motion_lag`` frames, times ``motion_weight``;
        - ``"root_motion"``: the same for the root's place before the camera;
        - ``"camera"``: the joints as recorded;
        - ``"angles"``: the bend at each joint in radians, times the mean bone length;
        - ``"travelled"``: the length of each joint's path so far, in the camera's frame.
    joints : "upper_body" or sequence of str, optional
        The joints to describe; all by default. ``"upper_body"`` leaves out the legs, by name.
    rescale : {"auto", "bones", "body", None}, default="auto"
        ``"bones"`` gives every bone its training length, and ``"body"`` scales the whole body by
        its recent mean size. ``"auto"`` is the first in 3-D, and the second in 2-D, where a bone
        that looks short is pointing at the camera.
    orient : bool, default=False
        Turn 3-D joints about the vertical, so that hips and shoulders always face one way. The
        vertical is the axis along which the training bodies stand.
    smoothing : float, default=0.5
        The weight of the past in exponential smoothing; 0 is none.
    motion_lag : int, default=4
        The number of frames over which motion is measured. The default suits 15 to 30 a second.
    motion_weight : float, default=3.0
        How much motion counts beside the positions.
    mend : bool, default=True
        With a skeleton, mend lost, jumping and side-swapped joints, undo a camera that is tilted or
        of another image shape than in training, and shrink an axis that is only guessed.
    n_jobs : int, optional
        Accepted as by every estimator; the work is too light for threads.

    Attributes
    ----------
    skeleton_ : Skeleton or None
        The layout in use.
    bone_lengths_ : ndarray of shape (n_bones,) or None
        Median training lengths, in the order of ``skeleton_.tree()``.

    See Also
    --------
    Skeleton : Describe a layout of joints.
    FillGaps : Infer lost values without a skeleton.
    skaction.PrototypeKernelClassifier : Takes raw joints, and needs no such step.

    Examples
    --------
    >>> from skaction.datasets import make_gestures
    >>> from skaction.preprocessing import PoseFeatures
    >>> features = PoseFeatures(skeleton="kinect_v1").fit(make_gestures(6).data)
    >>> features.get_feature_names_out()[[33, -1]].tolist()
    ['positions_right_hand_x', 'motion_right_foot_z']
    """

    _fixed = ("features", "joints", "rescale", "orient", "smoothing", "motion_lag", "motion_weight")
    bone_lengths_: Array | None
    _saved = ("skeleton_", "bone_lengths_", "n_dims_", "_cleaner", "_proportions", "_frame")
    _migrations: ClassVar = {1: unmended_pose, 2: pose_with_parts}
    _derived = ("_chosen", "_triples")
    _cleaner: Cleaner | None
    _frame: BodyFrame | None

    def __init__(
        self,
        skeleton: Skeleton | str | None = None,
        *,
        features: Sequence[str] = ("positions", "motion"),
        joints: str | Sequence[str] | None = None,
        rescale: str | None = "auto",
        orient: bool = False,
        smoothing: float = 0.5,
        motion_lag: int = 4,
        motion_weight: float = 3.0,
        mend: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.skeleton = skeleton
        self.features = features
        self.joints = joints
        self.rescale = rescale
        self.orient = orient
        self.smoothing = smoothing
        self.motion_lag = motion_lag
        self.motion_weight = motion_weight
        self.mend = mend
        self.n_jobs = n_jobs

    @property
    def allow_nan(self) -> bool:
        if hasattr(self, "skeleton_"):
            return self._cleaner is not None
        return self.skeleton is not None and bool(self.mend)

    @atomic_fit
    def fit(self, X: RecordingsLike, y: Iterable[object] | None = None) -> Self:
        """Learn the bone lengths that all bodies are brought to, and what a fault looks like.

        Parameters
        ----------
        X : list of array-like
            Recordings, each (n_frames, n_features) or (n_frames, n_joints, n_dims).
        y : array-like of shape (len(X),), optional
            The classes. With them, a noisy axis is kept whole if it tells the classes apart.

        Returns
        -------
        self
            The transformer itself.
        """
        self._check_parameters()
        recordings = self._check_fit_input(X, allow_nan=self.allow_nan, flat=False)
        skeleton = None if self.skeleton is None else Skeleton.named(self.skeleton)
        self.skeleton_, self.bone_lengths_, self._cleaner = skeleton, None, None
        if skeleton is not None:
            self.n_dims_ = skeleton.check_recordings(recordings)
            self._fit_body(skeleton, recordings, y)
            self._derive()
        return self

    def _fit_body(
        self, skeleton: Skeleton, recordings: Sequence[Array], y: Iterable[object] | None
    ) -> None:
        sample = sample_frames([x.reshape(len(x), -1) for x in recordings], _LENGTH_SAMPLE)
        nodes = skeleton.positions(sample)
        if self.mend:
            self._cleaner = learn_cleaner(skeleton, recordings, _classes(y, len(recordings)))
            nodes = nodes * self._cleaner.axis_weights
        solid = self.rescale == "auto" and has_depth(self._cleaner, self.n_dims_)
        self._proportions = Proportions.learn(
            skeleton,
            nodes,
            fixed=solid or self.rescale == "bones",
            memory=SIZE_MEMORY if self.rescale else 0.0,
        )
        self.bone_lengths_ = self._proportions.lengths
        self._frame = BodyFrame.learn(skeleton, nodes) if self.orient else None
        if self._frame and not (self.n_dims_ == 3 and self._frame.has_sides):
            raise ValueError(
                "orient=True needs 3-D joints with sides, such as left_hip and right_hip. Rename "
                "them, or leave orient out."
            )

    def step(self, state: PoseState | None, frames: Array) -> tuple[PoseState, Array]:
        """Describe a chunk of frames.

        Parameters
        ----------
        state : tuple or None
            What the last call returned, or ``None`` at the start of a recording.
        frames : ndarray
            The next frames.

        Returns
        -------
        state : tuple
            What mending and smoothing remember.
        frames : ndarray of shape (n_frames, n_features_out)
            The features.
        """
        state = state or PoseState()
        if self.skeleton_ is None:
            return self._describe(state, frames.reshape(len(frames), 1, -1, 1))
        self.skeleton_.count_dims(frames, "A recording")
        joints = frames.reshape(len(frames), -1, self.n_dims_)
        cleaning, joints, cuts = clean(self._cleaner, state.cleaner, joints)
        nodes, described = self.skeleton_.positions(joints), []
        in_camera = not {"positions", "motion", "angles"}.issuperset(self.options_["features"])
        for start, stop in runs_between(cuts):
            if cuts[start] != FOLLOWS:
                state = PoseState(travelled=state.travelled)
            size, body, _ = self._proportions.rebuild(state.size, nodes[start:stop])
            if self._frame:
                self._frame.face_forward(body)
            tracks = np.stack([body, nodes[start:stop]], axis=1) if in_camera else body[:, None]
            state, rows = self._describe(PoseState(cleaning, size, *state[2:]), tracks)
            described.append(rows)
        return state, np.concatenate(described) if described[1:] else rows

    def _describe(self, state: PoseState, tracks: Array) -> tuple[PoseState, Array]:
        """Describe the joints about the root and, second, before the camera."""
        n, lag, travelled = len(tracks), self.options_["motion_lag"], state.travelled
        rows = tracks.reshape(n, -1)
        past = rows[:1].repeat(lag, 0) if state.past is None else state.past
        rows = smooth(rows, past, self.options_["smoothing"])
        tracks = rows.reshape(lag + n, *tracks.shape[1:])
        body, camera = tracks[:, 0], tracks[:, -1]
        chosen = slice(None) if self.skeleton_ is None else self._chosen

        blocks = []
        for feature in self.options_["features"]:
            if feature in ("positions", "camera"):
                block = (body if feature == "positions" else camera)[lag:, chosen]
            elif feature == "motion":
                block = self.options_["motion_weight"] * (body[lag:, chosen] - body[:-lag, chosen])
            elif feature == "root_motion":
                root = camera[:, self._proportions.tree[0, 0]]
                block = self.options_["motion_weight"] * (root[lag:] - root[:-lag])
            elif feature == "angles":
                block = bend(body[lag:], self._triples) * np.asarray(self.bone_lengths_).mean()
            else:
                moved = np.linalg.norm(np.diff(camera[lag - 1 :, chosen], axis=0), axis=2)
                block = running_sum(moved, travelled)
                travelled = block[-1]
            blocks.append(block.reshape(n, -1))
        state = PoseState(state.cleaner, state.size, rows[-lag:].copy(), travelled)
        return state, np.concatenate(blocks, axis=1)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the name of each column of a transformed recording.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            One name for each column.
        """
        check_is_fitted(self)
        if self.skeleton_ is None:
            columns = self.frame_columns_ or range(self.n_frame_features_)
            return np.array(
                [f"{f}_{column}" for f in self.options_["features"] for column in columns], object
            )
        nodes, axes = np.array(self.skeleton_.nodes), "xyz"[: self.n_dims_]
        parts = {
            "root_motion": list(axes),
            "angles": [f"{middle}_{last}" for _, middle, last in nodes[self._triples]],
            "travelled": list(nodes[self._chosen]),
        }
        coordinates = [f"{joint}_{axis}" for joint in nodes[self._chosen] for axis in axes]
        return np.array(
            [
                f"{f}_{name}"
                for f in self.options_["features"]
                for name in parts.get(f, coordinates)
            ],
            object,
        )

    def _check_parameters(self) -> None:
        if isinstance(self.features, str) or len(set(self.features)) < max(len(self.features), 1):
            raise ValueError(f"features is {self.features!r}, but must list some of {FEATURES}.")
        for feature in self.features:
            check_choice(feature, "features", FEATURES)
        check_choice(self.rescale, "rescale", ("auto", "bones", "body", None))
        if check_number(self.smoothing, "smoothing", low=0, high=1) == 1:
            raise ValueError("smoothing=1 would keep the first frame for ever. Use less.")
        check_number(self.motion_lag, "motion_lag", low=1, integer=True)
        check_number(self.motion_weight, "motion_weight", low=0)
        check_flag(self.mend, "mend")
        needs_layout = [feature for feature in self.features if feature not in _WITHOUT_LAYOUT]
        needs_layout += ["joints"] * (self.joints is not None) + ["orient"] * bool(self.orient)
        if needs_layout and self.skeleton is None:
            raise ValueError(f"{needs_layout} need a layout of joints. Pass skeleton=.")

    def _derive(self) -> None:
        skeleton = self.skeleton_
        assert skeleton is not None
        nodes = skeleton.nodes
        names = self.options_["joints"]
        if names is None:
            names = skeleton.joints
        elif isinstance(names, str):
            check_choice(names, "joints", ["upper_body"])
            names = [name for name in skeleton.joints if not _LEGS.search(name_key(name))]
        if not len(names):
            raise ValueError("joints selects no joint. Name at least one.")
        chosen = [nodes.index(check_choice(name, "joints", nodes)) for name in names]
        in_order = chosen == list(range(len(chosen)))
        self._chosen: slice | Array = slice(len(chosen)) if in_order else np.array(chosen)
        parents = {child: parent for parent, child in self._proportions.tree}
        triples = [
            (parents[j], j, k) for j, k in self._proportions.tree if j in parents and k in chosen
        ]
        self._triples = np.array(triples, dtype=np.intp).reshape(-1, 3)


def _classes(y: Iterable[object] | None, count: int) -> Array | None:
    """Return the recordings' classes, unless ``y`` is something else, such as segments."""
    labels = [] if y is None else list(y)
    if len(labels) != count or not all(map(np.isscalar, labels)):
        return None
    return np.unique(list(map(str, labels)), return_inverse=True)[1]
