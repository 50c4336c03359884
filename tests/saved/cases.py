"""What the saved fixtures hold: how each object and its input are made, and what is asked of it.

A fixture keeps the object, the input and the answers, so only the questions must stay as they are.
"""

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skaction import (
    ActionDetector,
    ActionStream,
    CalibratedEarlyClassifier,
    GTFClassifier,
    MovementComparator,
    NearestPrototypeClassifier,
    PrefixClassifier,
    PrototypeKernelClassifier,
    RoutineForecaster,
    SceneStream,
)
from skaction.datasets import make_gestures, make_routines, make_scenes, make_streams
from skaction.evaluation import forecast, predict_early, truncate
from skaction.preprocessing import FillGaps, PoseFeatures, SceneFeatures
from skaction.prototypes import decide

RATIOS = (0.05, 0.15, 0.3, 0.6, 1.0)
TWINS = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15]


def gestures(n_dims=3):
    """Return training clips, their labels, and a stranger's clips, in whole centimetres."""
    data = make_gestures(24, n_classes=4, n_subjects=6, noise=0.005)
    X = [np.round(100 * clip[..., :n_dims]) for clip in data.data]
    return X[:20], data.target_names[data.target[:20]], X[20:]


def kernel(skeleton="kinect_v1", n_dims=3, **options):
    X, y, queries = gestures(n_dims)
    mirrored = [clip[:, TWINS] * [-1, 1, 1][:n_dims] for clip in queries[:2]]
    return PrototypeKernelClassifier(skeleton, **options).fit(X, y), queries + mirrored


def fitted_on_gestures(estimator, n_dims=3, lose=False):
    X, y, queries = gestures(n_dims)
    if lose:
        queries[0][:9, 7] = queries[1][20:30, 8:12] = np.nan
    return clone(estimator).fit(X, y), queries


def gtf():
    data = make_scenes(14)
    return GTFClassifier().fit(data.data[:12], data.target[:12]), data.data[12:]


def ask_classifier(model, X):
    answers = {"proba": predict_early(model, X, ratios=RATIOS, method="predict_proba")}
    if hasattr(model, "forecast"):
        answers["remaining"] = forecast(model, truncate(X, 0.4)).remaining_frames
    return answers


def ask_kernel(model, X):
    return ask_classifier(model, X) | {"commit": decide(model, X, delay_cost=0.005).n_frames}


def ask_transformer(model, X):
    return {"frames": np.concatenate(model.transform(X[:2]))[::5]}


def action_stream(kind):
    X, y, queries = gestures()
    model = PrototypeKernelClassifier("kinect_v1")
    if kind == "nearest":
        model = make_pipeline(FillGaps(), PoseFeatures("kinect_v1"), NearestPrototypeClassifier())
    stream = ActionStream(model.fit(X, y), fps=30)
    frames = np.round(make_streams(queries * 2, range(8), pause=15).streams[0])
    stream.extend(frames[:110], np.arange(110) / 30)
    return stream, frames[110:]


def true_labels():
    """Return the right answer at each frame that ``action_stream`` leaves to come."""
    names = [f"gesture {code % 4}" for code in range(8)]
    made = make_streams(gestures()[2] * 2, names, pause=15)
    labels = np.full(len(made.streams[0]), None)
    for label, start, end, *_ in made.stream_segments[0]:
        labels[start:end] = label
    return labels[110:]


def detector(skeleton):
    X, y, queries = gestures()
    frames = np.round(make_streams(queries, range(4), pause=15).streams[0])
    return ActionDetector(skeleton).fit(X[:8], y[:8]), [frames]


def ask_detector(model, X):
    return {"candidates": [each[1:4] for each in model.candidates(X)[0]]}


def signals_detector(count=1, **options):
    data = make_routines(4, data="signals")
    return ActionDetector(**options).fit(data.data[:count], data.segments[:count]), [data.data[3]]


def ask_segments(model, X):
    return {"segments": [segment[:3] for segment in model.predict(X)[0]]}


def committed_stream():
    model, (frames,) = signals_detector(3)
    stream = ActionStream(model, accuracy=0.5, fps=30)
    stream.extend(frames[:150], np.arange(150) / 30)
    return stream, frames[150:]


def routine_stream():
    data = make_routines(7, data="scenes")
    model = make_pipeline(SceneFeatures(), ActionDetector()).fit(data.data[:1], data.segments[:1])
    stream = ActionStream(model, routine=RoutineForecaster().fit(data.segments[:6]))
    stream.extend(data.data[6].head(100))
    return stream, [data.data[6].detections(t) for t in range(100, 250)]


def follow_routine(stream, frames):
    states = [stream.update(detections) for detections in frames]
    return {
        "labels": [state.label for state in states],
        "next steps": [state.next_steps[0].label for state in states],
    }


def routine():
    runs = make_routines(9).segments
    return RoutineForecaster().fit(runs[:8]), [runs[8][:k] for k in range(5)]


def ask_routine(model, X):
    waits = [model.next_steps(run)[0].frames_until for run in X]
    return {"proba": model.predict_proba(X), "waits": waits}


def comparator():
    X, _, queries = gestures()
    return MovementComparator("kinect_v1").fit(X[::4]), queries


def ask_comparator(model, X):
    return {"margins": model.decision_function(X), "rows": model.compare(X[1]).deviation.tolist()}


def follow_actions(stream, frames):
    first = stream.n_frames
    states = [stream.update(frame, (first + t) / 30) for t, frame in enumerate(frames)]
    segments = [segment for state in states for segment in state.finished] + stream.finish()
    return {"labels": [state.label for state in states], "segments": [s[:3] for s in segments]}


def scene_stream():
    model, (scene, _) = gtf()
    stream = SceneStream(model, fps=scene.fps)
    for t in range(25):
        stream.update(scene.detections(t))
    return stream, [scene.detections(t) for t in range(25, scene.n_frames)]


def follow_scene(stream, frames):
    states = [stream.update(detections) for detections in frames]
    return {
        "labels": [state.label for state in states],
        "first_objects": [[item.label for item in state.next_objects[:1]] for state in states],
        "progress": [state.progress for state in states],
    }


#: name: (makes the object and its input, asks it)
MODELS = {
    "kernel_body": (kernel, ask_kernel),
    "kernel_2d": (lambda: kernel(n_dims=2, n_steps=10, views=[["left_hand", "head"]]), ask_kernel),
    "kernel_plain": (lambda: kernel(None, views=[range(6), range(30, 36)]), ask_kernel),
    "nearest_medoids": (
        lambda: fitted_on_gestures(NearestPrototypeClassifier(prototypes="medoids", n_neighbors=2)),
        ask_classifier,
    ),
    "prefix": (
        lambda: fitted_on_gestures(PrefixClassifier(NearestPrototypeClassifier(), ratios=(0.5,))),
        ask_classifier,
    ),
    "gaps_lost": (lambda: fitted_on_gestures(FillGaps(), lose=True), ask_transformer),
    "pose_2d": (lambda: fitted_on_gestures(PoseFeatures("kinect_v1"), 2), ask_transformer),
    "pose_turned": (
        lambda: fitted_on_gestures(
            PoseFeatures("kinect_v1", features=("motion", "angles", "travelled"), orient=True)
        ),
        ask_transformer,
    ),
    "gtf": (gtf, ask_classifier),
    "detector": (lambda: detector("kinect_v1"), ask_detector),
    "detector_signals": (lambda: signals_detector(delay=np.inf), ask_segments),
    "routine": (routine, ask_routine),
    "comparator": (comparator, ask_comparator),
    "calibrated": (
        lambda: fitted_on_gestures(CalibratedEarlyClassifier(NearestPrototypeClassifier())),
        ask_kernel,
    ),
}
STREAMS = {
    "stream_nearest": (lambda: action_stream("nearest"), follow_actions),
    "stream_kernel": (lambda: action_stream("kernel"), follow_actions),
    "stream_committed": (committed_stream, follow_actions),
    "stream_routine": (routine_stream, follow_routine),
    "scene_stream": (scene_stream, follow_scene),
}
