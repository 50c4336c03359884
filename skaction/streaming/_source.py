"""What a stream needs of a fitted model: a detector, and what comes before it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import joblib
import numpy as np

from skaction._core import (
    AllowNan,
    Array,
    CausalTransformer,
    FittedModel,
    RecordingsLike,
    as_floats,
    check_recording,
    check_recordings,
    check_same_columns,
    frame_columns,
    is_causal,
    part,
    step_through,
)
from skaction._engine import FRAME_OPTIONS, FrameCost
from skaction._learn import Linear, known_mean, sample_frames
from skaction.detection import ActionDetector
from skaction.preprocessing import SceneFeatures
from skaction.prototypes import (
    CalibratedEarlyClassifier,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
)
from skaction.streaming._scene_reader import SceneReader

_FITTED_ON = "the model was fitted on"


class _Made(NamedTuple):
    """A detector, with the classifier's ``classes_`` and the hash of the background behind it."""

    classes: Array
    background: str
    detector: ActionDetector


# Learning takes longer than most recordings do, so each live classifier keeps its last detector.
_DETECTORS: WeakKeyDictionary[object, _Made] = WeakKeyDictionary()


@part("FrameVectors")
@dataclass(frozen=True)
class FrameVectors:
    """Turns frames with channels and object classes into plain vectors."""

    #: The parameters of the classifier's ``FrameCost``.
    options: dict[str, Any]
    #: The codes that each class column has.
    objects: list[Array]
    #: An absent value counts as its mean. Empty axes change nothing.
    centre: Array
    axes: Array

    @classmethod
    def learn(cls, model: NearestPrototypeClassifier) -> Self | None:
        """Return ``None`` if the classifier's frames are plain vectors already."""
        options = {name: model.options_[name] for name in FRAME_OPTIONS}
        cost = FrameCost(**options)
        if not cost.channels and cost.name != "cosine":
            return None
        frames = sample_frames(list(model.prototypes_), 16384)
        prepared = cost.prepare(frames)
        codes = [prepared[:, a:b].T for _, a, b in cost.fusion.bounds]
        objects = [np.unique(column[~np.isnan(column)]) for own in codes for column in own]
        return cls(options, objects, known_mean(_indicate(frames, cost, objects)), np.empty((0, 0)))

    @cached_property
    def cost(self) -> FrameCost:
        """How the classifier compares frames."""
        return FrameCost(**self.options)

    @cached_property
    def _project(self) -> Linear:
        return Linear(self.axes, self.centre, np.arange(len(self.centre)), np.float64)

    def __call__(self, frames: Array) -> Array:
        rows = _indicate(frames.reshape(len(frames), -1), self.cost, self.objects)
        return self._project(np.ascontiguousarray(np.where(np.isnan(rows), self.centre, rows)))


def _indicate(frames: Array, cost: FrameCost, objects: Sequence[Array]) -> Array:
    """Return prepared frames with their channels weighted, and class codes as indicators."""
    frames, values, classes = cost.prepare(frames), [], []
    for (start, stop, end), weight in zip(cost.fusion.bounds, cost.fusion.weights):
        values.append(weight * frames[:, start:stop])
        classes += list(frames[:, stop:end].T)
    indicators = [column[:, None] == own for column, own in zip(classes, objects)]
    return np.hstack(values + indicators) if values else frames


@part("FrameSource")
@dataclass(frozen=True)
class Source:
    """Checks a stream's frames, and turns them into its detector's."""

    #: The model's transformers, and then what a classifier's frames need.
    steps: list[CausalTransformer]
    vectors: FrameVectors | None
    #: Where the stream's frames may hold NaN, and where the transformed ones may.
    allow_nan: AllowNan
    final_nan: AllowNan
    #: The features of a frame, and their names if the model was fitted on tables.
    width: int
    columns: list[str] | None

    def check(self, frames: object, name: str) -> tuple[Array, Array]:
        """Return a checked copy of frames, and which are ``None``. Those become all NaN."""
        absent = None
        if isinstance(frames, list | tuple):
            absent = np.array([frame is None for frame in frames], bool)
            seen = next((frame for frame in frames if frame is not None), None)
            if seen is None:
                return np.full((len(frames), self.width), np.nan), absent
            frames = [seen if frame is None else frame for frame in frames]
            names = getattr(seen, "index", None) if hasattr(seen, "iloc") else None
        else:
            names = getattr(frames, "columns", None)
        if names is not None and self.columns and all(isinstance(each, str) for each in names):
            check_same_columns(list(names), self.columns, name, _FITTED_ON)
        array = as_floats(frames, name)
        if array.ndim and not len(array):
            return np.empty((0, self.width)), np.empty(0, bool)
        if array.ndim and array[0].size != self.width:
            raise ValueError(
                f"{name} has {array[0].size} features per frame, but {_FITTED_ON} {self.width}. "
                "Give update one frame, and extend or spot one recording."
            )
        # Kernels are compiled for frames that are writable and in C order.
        array = np.array(
            check_recording(array, name=name, allow_nan=self.allow_nan, flat=False), order="C"
        )
        if absent is None:
            return array, np.zeros(len(array), bool)
        array[absent] = np.nan
        return array, absent

    def step(
        self, states: Sequence[object] | None, frames: Array
    ) -> tuple[Sequence[object] | None, Array]:
        """Return the next states, and the frames; or refuse them as the model would."""
        if self.steps:
            states, frames = step_through(self.steps, states, frames)
            frames = check_recording(
                frames, name="The transformed input", allow_nan=self.final_nan, flat=False
            )
        return states, self.vectors(frames) if self.vectors else frames


def take_apart(
    model: object, background: RecordingsLike | None
) -> tuple[SceneReader | None, Source, ActionDetector]:
    """Return copies of what comes before a model's last step, and a detector for that step."""
    view = FittedModel(model).look_inside(CalibratedEarlyClassifier)
    named, final = view.transformers, view.final
    if not isinstance(
        final, ActionDetector | NearestPrototypeClassifier | PrototypeKernelClassifier
    ):
        raise TypeError(
            f"A stream needs a detector or prototypes, but the model ends in {type(final).__name__}"
            ". End it in ActionDetector, NearestPrototypeClassifier or PrototypeKernelClassifier."
        )
    features = named[0][1] if named and isinstance(named[0][1], SceneFeatures) else None
    if features is not None:
        named, background = (
            named[1:],
            None if background is None else features.transform(background),
        )
    for name, step in named:
        if not is_causal(step) or not hasattr(step, "step"):
            raise ValueError(
                f"Step {name!r} ({type(step).__name__}) cannot run frame by frame: it may need "
                "frames that have not arrived yet. Leave it out, or use a causal step such as "
                "PoseFeatures or PerFrame."
            )
    steps = [step for _, step in named]
    vectors = FrameVectors.learn(final) if isinstance(final, NearestPrototypeClassifier) else None
    final_nan = vectors.cost.allow_nan if vectors else getattr(final, "skeleton_", None) is not None
    first, allow_nan = [*steps, final][0], steps[0].allow_nan if steps else final_nan
    source = Source(
        copy.deepcopy(steps),
        vectors,
        allow_nan,
        final_nan,
        first.n_frame_features_,
        first.frame_columns_,
    )
    reader = None if features is None else SceneReader(copy.deepcopy(features), bool(allow_nan))
    if not isinstance(final, ActionDetector):
        return reader, source, _make_detector(final, source, background)
    if background is not None:
        raise ValueError("A detector learns its background in fit: give it there, with [].")
    return reader, source, final


def _make_detector(
    classifier: NearestPrototypeClassifier | PrototypeKernelClassifier,
    source: Source,
    background: RecordingsLike | None,
) -> ActionDetector:
    idle = []
    if background is not None:
        idle = check_recordings(
            background,
            name="background",
            width=source.width,
            expected_by=_FITTED_ON,
            allow_nan=source.allow_nan,
            flat=False,
        )
        found = frame_columns(background) or []
        check_same_columns(found, source.columns or [], "background", _FITTED_ON)
    key, made = joblib.hash(idle), _DETECTORS.get(classifier)
    if (
        made and made.classes is classifier.classes_ and made.background == key
    ):  # a fit binds new ones
        return made.detector
    X = [source.vectors(x) if source.vectors else x for x in classifier.prototypes_]
    X += [source.step(None, x)[1] for x in idle]
    options = {k: classifier.options_[k] for k in ("mirror", "orient") if k in classifier.options_}
    # Nearest prototypes add up plain columns as they are, so those have one unit already.
    one_unit = isinstance(classifier, NearestPrototypeClassifier) and not source.vectors
    detector = ActionDetector(getattr(classifier, "skeleton_", None), one_unit=one_unit, **options)
    detector.fit(
        [x.reshape(len(x), -1) for x in X], [*classifier.prototype_labels_, *[[]] * len(idle)]
    )
    _DETECTORS[classifier] = _Made(classifier.classes_, key, detector)
    return detector
