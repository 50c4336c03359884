"""What a stream needs of a fitted model, and the check of its frames."""

import copy
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np

from skaction._core import (
    Array,
    FittedModel,
    RecordingsLike,
    State,
    as_floats,
    check_recording,
    check_recordings,
    check_same_columns,
    frame_columns,
    is_causal,
    step_through,
)
from skaction._engine import FRAME_OPTIONS, FrameCost
from skaction._learn import Linear, known_mean, sample_frames
from skaction.detection import ActionDetector
from skaction.prototypes import (
    CalibratedEarlyClassifier,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
)

# Learning takes longer than most recordings do, so each live classifier keeps its last detector.
_DETECTORS: WeakKeyDictionary[Any, tuple[Array, str, ActionDetector]] = WeakKeyDictionary()


class Front:
    """Turns a stream's frames into its detector's, as the ``parts`` of :func:`take_apart` say."""

    def __init__(self, parts: State) -> None:
        self._parts, self._vectors = parts, parts["vectors"]
        if self._vectors:
            self._cost = FrameCost(**self._vectors["options"])
            self._project = Linear(
                self._vectors["axes"],
                self._vectors["centre"],
                np.arange(len(self._vectors["centre"])),
                np.float64,
            )

    def __call__(self, state: Any, frames: Array) -> tuple[Any, Array]:
        """Return the next state, and the frames; or refuse them as the model would."""
        if self._parts["steps"]:
            state, frames = step_through(self._parts["steps"], state, frames)
            frames = check_recording(
                frames, name="The transformed input", allow_nan=self._parts["final_nan"]
            )
        return state, self.as_vectors(frames)

    def as_vectors(self, features: Array) -> Array:
        """Return a classifier's features as plain vectors. An absent one counts as its mean."""
        if not self._vectors:
            return features
        rows = _indicate(features.reshape(len(features), -1), self._cost, self._vectors["objects"])
        return self._project(
            np.ascontiguousarray(np.where(np.isnan(rows), self._vectors["centre"], rows))
        )


def _indicate(frames: Array, cost: FrameCost, objects: Sequence[Array]) -> Array:
    """Return prepared frames with their channels weighted, and class codes as indicators."""
    frames, values, classes = cost.prepare(frames), [], []
    for (start, stop, end), weight in zip(cost.fusion.bounds, cost.fusion.weights):
        values.append(weight * frames[:, start:stop])
        classes += list(frames[:, stop:end].T)
    indicators = [column[:, None] == own for column, own in zip(classes, objects)]
    return np.hstack(values + indicators) if values else frames


def _learn_vectors(model: Any) -> State | None:
    if not isinstance(model, NearestPrototypeClassifier):
        return None
    options = {name: model.options_[name] for name in FRAME_OPTIONS}
    cost = FrameCost(**options)
    if not cost.channels and cost.name != "cosine":
        return None
    frames = sample_frames(list(model.prototypes_), 16384)
    prepared = cost.prepare(frames)
    codes = [prepared[:, a:b].T for _, a, b in cost.fusion.bounds]
    objects = [np.unique(column[~np.isnan(column)]) for own in codes for column in own]
    centre = known_mean(_indicate(frames, cost, objects))
    return {"options": options, "objects": objects, "centre": centre, "axes": np.empty((0, 0))}


def take_apart(model: Any, background: RecordingsLike | None) -> tuple[State, ActionDetector]:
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
    for name, step in named:
        if not is_causal(step) or not hasattr(step, "step"):
            raise ValueError(
                f"Step {name!r} ({type(step).__name__}) cannot run frame by frame: it may need "
                "frames that have not arrived yet. Leave it out, or use a causal step such as "
                "PoseFeatures or PerFrame."
            )
    steps, vectors = [step for _, step in named], _learn_vectors(final)
    skeleton, first = getattr(final, "skeleton_", None), [*steps, final][0]
    final_nan = FrameCost(**vectors["options"]).allow_nan if vectors else skeleton is not None
    parts = {
        "steps": copy.deepcopy(steps),
        "vectors": vectors,
        "final_nan": final_nan,
        "allow_nan": steps[0].allow_nan if steps else final_nan,
        "width": first.n_frame_features_,
        "columns": first.frame_columns_,
    }
    if isinstance(final, ActionDetector):
        if background is not None:
            raise ValueError("A detector learns its background in fit: give it there, with [].")
        return parts, final
    idle = []
    if background is not None:
        idle = check_recordings(background, name="background", **_rules(parts))
        found, fitted = frame_columns(background) or [], parts["columns"] or []
        check_same_columns(found, fitted, "background", "the model was fitted on")
    key, known = joblib.hash(idle), _DETECTORS.get(final)
    if known is None or known[0] is not final.classes_ or known[1] != key:  # a fit binds a new one
        front, options = Front(parts), final.options_
        X = [front.as_vectors(x) for x in final.prototypes_] + [front(None, x)[1] for x in idle]
        detector = ActionDetector(
            skeleton, **{k: options[k] for k in ("mirror", "orient") if k in options}
        )
        detector.fit(
            [x.reshape(len(x), -1) for x in X], [*final.prototype_labels_, *[[]] * len(idle)]
        )
        known = _DETECTORS[final] = final.classes_, key, detector
    return parts, known[2]


def check_frames(frames: Any, parts: dict[str, Any], name: str) -> Array:
    """Return checked frames, with all NaN for those of a list that are ``None``."""
    absent: Sequence[bool] = ()
    if isinstance(frames, list | tuple):
        absent = [frame is None for frame in frames]
        seen = next((frame for frame in frames if frame is not None), None)
        if seen is None:
            return np.full((len(frames), parts["width"]), np.nan)
        frames = [seen if frame is None else frame for frame in frames]
        names = getattr(seen, "index", None) if hasattr(seen, "iloc") else None
    else:
        names = getattr(frames, "columns", None)
    if names is not None and parts["columns"] and all(isinstance(each, str) for each in names):
        check_same_columns(list(names), parts["columns"], name, "the model was fitted on")
    array = as_floats(frames, name)
    if array.ndim and not len(array):
        return np.empty((0, parts["width"]))
    if array.ndim and array[0].size != parts["width"]:
        raise ValueError(
            f"{name} has {array[0].size} features per frame, but the model was fitted on "
            f"{parts['width']}. Give update one frame, and extend or spot one recording."
        )
    array = check_recording(array, name=name, **_rules(parts))
    if any(absent):
        array[absent] = np.nan
    return array


def _rules(parts: dict[str, Any]) -> dict[str, Any]:
    return {
        "width": parts["width"],
        "expected_by": "the model was fitted on",
        "allow_nan": parts["allow_nan"],
        "flat": False,
    }
