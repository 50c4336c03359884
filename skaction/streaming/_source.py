"""What a stream needs of a fitted model, and the check of its frames."""

import copy
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import joblib
import numpy as np
from sklearn.pipeline import make_pipeline

from skaction._core import (
    AllowNan,
    Array,
    FittedModel,
    RecordingsLike,
    as_floats,
    check_recording,
    check_recordings,
    check_same_columns,
    frame_columns,
    is_causal,
    step_through,
)
from skaction._engine import FrameCost
from skaction.preprocessing import PoseFeatures
from skaction.prototypes import NearestPrototypeClassifier, PrototypeKernelClassifier
from skaction.streaming._spotter import Spotter, learn

# Learning takes longer than most recordings do, so each live classifier keeps its last spotter.
_SPOTTERS: WeakKeyDictionary[Any, tuple[Array, str, Spotter]] = WeakKeyDictionary()


def take_apart(model: Any, background: RecordingsLike | None) -> tuple[dict[str, Any], Spotter]:
    """Return copies of a model's parts, which a later ``fit`` cannot change, and its spotter.

    The ``outer`` transformers come first. A ``labeller``, if any, takes their output, as do the
    ``inner`` transformers, which give the prototypes' features.
    """
    view = FittedModel(model)
    outer, final = view.transformers, view.final
    inner, nearest = [], final
    if isinstance(final, PrototypeKernelClassifier):
        steps = make_pipeline(PoseFeatures(final.skeleton_), NearestPrototypeClassifier())
        *inner, (_, nearest) = steps.fit(final.prototypes_, final.prototype_labels_).steps
    if not isinstance(nearest, NearestPrototypeClassifier):
        raise TypeError(
            f"A stream needs prototypes, but the model ends in {type(final).__name__}. End it in "
            "NearestPrototypeClassifier or PrototypeKernelClassifier."
        )
    for name, step in outer + inner:
        if not is_causal(step) or not hasattr(step, "step"):
            raise ValueError(
                f"Step {name!r} ({type(step).__name__}) cannot run frame by frame: it may need "
                "frames that have not arrived yet. Leave it out, or use a causal step such as "
                "PoseFeatures or PerFrame."
            )
    chain = [step for _, step in outer + inner]
    first, channels = outer[0][1] if outer else final, FrameCost.of(nearest.options_).allow_nan
    parts = {
        "outer": copy.deepcopy(chain[: len(outer)]),
        "inner": copy.deepcopy(chain[len(outer) :]),
        "labeller": None if final is nearest else copy.copy(final),
        "classes": nearest.classes_,
        "channels": channels,
        "allow_nan": chain[0].allow_nan if chain else channels,
        "width": first.n_frame_features_,
        "columns": first.frame_columns_,
    }
    recordings = []
    if background is not None:
        recordings = check_recordings(background, name="background", **_rules(parts))
        found, fitted = frame_columns(background) or [], parts["columns"] or []
        check_same_columns(found, fitted, "background", "the model was fitted on")
    key = joblib.hash([recordings, nearest.get_params()])
    fitted = final.classes_  # each fit binds a new array
    known = _SPOTTERS.get(final)
    if known is None or known[0] is not fitted or known[1] != key:
        features = [check_features(step_through(chain, None, x)[1], channels) for x in recordings]
        known = _SPOTTERS[final] = fitted, key, Spotter(learn(nearest, features))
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


def check_features(features: Array, channels: AllowNan) -> Array:
    """Return the transformers' output as rows, or refuse it as the classifier would."""
    return check_recording(features, name="The transformed input", allow_nan=channels)


def _rules(parts: dict[str, Any]) -> dict[str, Any]:
    return {
        "width": parts["width"],
        "expected_by": "the model was fitted on",
        "allow_nan": parts["allow_nan"],
        "flat": False,
    }
