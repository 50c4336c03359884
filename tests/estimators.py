"""One small fitted example of everything that users can save, for tests that concern them all."""

import numpy as np
from sklearn.base import clone

from skaction import (
    CalibratedEarlyClassifier,
    Chi2SVC,
    GTFClassifier,
    HoPTransformer,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
    RoutineForecaster,
)
from skaction.datasets import make_routines, make_scenes
from skaction.preprocessing import (
    FillGaps,
    FrameUnion,
    PoseFeatures,
    RemoveMeanPose,
    SceneFeatures,
    Skeleton,
)

ARMS = Skeleton(
    ["left_hand", "neck", "right_hand"], [("neck", "left_hand"), ("neck", "right_hand")], "neck"
)


def waves():
    """Return 36 short recordings of ``ARMS`` in three classes."""
    rng, y = np.random.default_rng(0), np.arange(36) % 3
    X = []
    for label in y:
        phase = np.linspace(0, np.pi, rng.integers(12, 18))
        frames = np.tile([[-1.0, 0], [0, 0], [1, 0]], (len(phase), 1, 1))
        frames[:, 0, 1], frames[:, 2, 1] = np.sin(phase * (label + 1)), label * np.sin(phase)
        X.append(frames + rng.normal(scale=0.05, size=frames.shape))
    return X, y


def histograms():
    y = np.arange(18) % 3
    return np.random.default_rng(0).random((18, 3)) + np.eye(3)[y], y


def scenes():
    data = make_scenes(8)
    return data.data, data.target


def routines():
    data = make_routines(8)
    return data.segments, data.groups


#: name: (estimator, its data, the method whose answer is compared)
CASES = {
    "nearest": (NearestPrototypeClassifier(), waves, "predict_proba"),
    "kernel": (PrototypeKernelClassifier(ARMS, n_landmarks=9), waves, "predict_proba"),
    "calibrated": (CalibratedEarlyClassifier(NearestPrototypeClassifier()), waves, "predict_proba"),
    "patterns": (HoPTransformer(max_length=5), waves, "transform"),
    "chi2": (Chi2SVC(), histograms, "decision_function"),
    "graphs": (GTFClassifier(), scenes, "predict_proba"),
    "routine": (RoutineForecaster(), routines, "predict_proba"),
    "scene_features": (SceneFeatures(), scenes, "transform"),
    "pose": (PoseFeatures(ARMS), waves, "transform"),
    "gaps": (FillGaps(), waves, "transform"),
    "mean_pose": (RemoveMeanPose(), waves, "transform"),
    "union": (FrameUnion([("a", PoseFeatures(ARMS)), ("b", "passthrough")]), waves, "transform"),
}


def fitted(name):
    estimator, data, _ = CASES[name]
    return clone(estimator).fit(*data())


def answer(name, model):
    """Return the model's answer about its first three recordings, as one flat array."""
    _, data, method = CASES[name]
    return np.concatenate([np.ravel(row) for row in getattr(model, method)(data()[0][:3])])
