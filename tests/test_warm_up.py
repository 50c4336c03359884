"""After ``warm_up``, nothing that a user does needs more code."""

import importlib
import json
import pickle
import pkgutil
import sys
from itertools import product

import numpy as np
from sklearn.pipeline import make_pipeline

import skaction
from skaction import alignment, datasets, evaluation, movement, preprocessing, streaming
from skaction._engine import METRICS
from skaction.graphs import mark_active
from skaction.prototypes import decide
from tests.estimators import ARMS, CASES, answer, fitted, waves
from tests.test_faults import run_python


def forms(recording):
    """Yield a recording in the kinds of array that numba tells apart."""
    fixed = recording.copy()
    fixed.flags.writeable = False
    spaced = np.repeat(recording, 2, axis=0)[::2]
    yield from (recording, fixed, spaced, np.asfortranarray(recording), recording.astype("f4"))


def reloaded(model):
    """Return a copy whose arrays are read-only, as those that joblib maps into a worker are."""
    buffers = []
    data = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(each.raw()) for each in buffers])


def use_alignments():
    rng = np.random.default_rng(0)
    X = [rng.normal(size=(n, 4)) for n in [*rng.integers(5, 9, 70), 200]]
    kinds = {}, {"frame_cost": "cosine"}, {"channels": [[0, 1], [2, 3]], "class_columns": [3]}
    for metric, options in product(METRICS, kinds):
        options = options | {"metric": metric}
        model = skaction.NearestPrototypeClassifier(**options).fit(X[:-1], np.arange(70) % 2)
        for query in forms(X[0]):
            alignment.align(query, query, **options)
            alignment.pairwise_costs([query], [*X[:9], query, X[-1]], **options)
            model.predict([query])
            if "soft" in metric:
                alignment.cost_gradient(query, query, **options)
                alignment.expected_alignment(query, query, **options)
        model.forecast(X[:1])
    for query, options in product(forms(X[0]), kinds):
        alignment.frame_cost_matrix(query, query, **options)
    skaction.NearestPrototypeClassifier(prototypes="medoids").fit(X[:12], np.arange(12) % 2)


def use_saved_estimators():
    for name in CASES:
        answer(name, reloaded(fitted(name)))


def use_classifiers():
    X, y = waves()
    X[3][2:5, 0] = np.nan
    bodies = datasets.make_gestures(24, n_classes=3)
    pairs = [np.concatenate([clip, clip + 1], axis=1) for clip in bodies.data]
    signals = [clip[:, 7, 0] for clip in bodies.data]
    for skeleton, clips, labels in [
        (ARMS, X, y),
        (bodies.skeleton, bodies.data, bodies.target),
        (bodies.skeleton.pair(), pairs, bodies.target),
        (None, signals, bodies.target),
    ]:
        queries = list(forms(clips[0]))
        steps = (
            preprocessing.FillGaps(),
            preprocessing.PoseFeatures(skeleton, orient=skeleton is bodies.skeleton),
        )
        nearest = make_pipeline(*steps, skaction.NearestPrototypeClassifier())
        kernel = skaction.PrototypeKernelClassifier(skeleton)
        for model in nearest, kernel:
            model = reloaded(model.fit(clips, labels))
            evaluation.predict_early(model, queries)
            evaluation.explain(model, queries)
        decide(kernel, queries, accuracy=0.3)
        kernel.score_samples(queries)


def use_patterns():
    X, y = waves()
    for options in {}, {"n_votes": 1, "speeds": (0.5, 1)}:
        patterns = skaction.HoPTransformer(max_length=5, **options)
        model = make_pipeline(preprocessing.RemoveMeanPose(), patterns, skaction.Chi2SVC())
        model.fit(X, y).predict(list(forms(X[0])))
        patterns.find_occurrences(list(forms(X[0])))
    for histograms in forms(np.random.default_rng(0).random((36, 4))):
        skaction.Chi2SVC(kernel="additive").fit(histograms, y).predict(histograms)


def use_streams():
    X, y = waves()
    joined = datasets.make_streams(X, y, n_actions=12, pause=10)
    recording = joined.streams[0][:60]
    for skeleton in ARMS, None:
        detector = skaction.ActionDetector(skeleton).fit(joined.streams, joined.stream_segments)
        detector = reloaded(detector.partial_fit(X[:3], y[:3]))
        detector.predict(list(forms(recording)))
        detector.predict_proba([recording])
        stream = skaction.ActionStream(detector, fps=30)
        for index, frame in enumerate([*recording, None, recording[0]]):
            stream.update(frame, time=index / 25)
        reloaded(stream).finish()
    for name in "nearest", "kernel":
        streaming.spot(fitted(name), recording)


def use_movement():
    bodies = datasets.make_gestures(2)
    for clip in forms(bodies.data[0]):
        movement.find_repetitions(np.concatenate([clip] * 3))
        movement.joint_angles(clip, bodies.skeleton)
        for skeleton in bodies.skeleton, None:
            reloaded(skaction.MovementComparator(skeleton).fit([clip, clip[::2]])).compare(clip)


def use_scenes():
    for n_dims, options in (2, {"metric": "oe_soft_dtw", "costs": "paper"}), (3, {}):
        scenes = datasets.make_scenes(16, n_classes=4, n_dims=n_dims)
        first = scenes.data[0]
        preprocessing.SceneFeatures().fit_transform([mark_active(first)])
        model = reloaded(skaction.GTFClassifier(**options).fit(scenes.data, scenes.target))
        evaluation.predict_early(model, [first])
        model.predict_next_objects([first.head(15)])
        model.explain([first])
        first.to_networkx()
        stream = skaction.SceneStream(model, fps=first.fps)
        for frame in range(20):
            stream.update(first.detections(frame))
        reloaded(stream).update(first.detections(20))


USES = [each for name, each in dict(globals()).items() if name.startswith("use_")]


def kernels():
    """Return every function of the package that numba compiles."""
    for module in pkgutil.walk_packages(skaction.__path__, "skaction."):
        if not any(word in module.name for word in ("torch", "cuda", ".cli", ".io", ".plotting")):
            importlib.import_module(module.name)
    modules = [module for name, module in sys.modules.items() if name.startswith("skaction.")]
    values = [value for module in modules for value in vars(module).values()]
    return {value for value in values if hasattr(value, "py_func")}


def report():
    """Warm up, and print the kernels that it missed and the code that each use needed besides."""

    def code():
        return {f"{each.__name__}{types}" for each in every for types in each.signatures}

    every = kernels()
    skaction.warm_up(verbose=0)
    called = {name for each in every for name in each.py_func.__code__.co_names}
    found = {"unused": [k.__name__ for k in every if not k.signatures and k.__name__ not in called]}
    found["n_compiled"] = len(code())
    for use in USES:
        before = code()
        use()
        found[use.__name__] = sorted(code() - before)
    print(json.dumps(found))


def test_warm_up_reaches_every_kernel_and_no_use_needs_more_code():
    # A new process, since this one holds what other tests have compiled.
    found = json.loads(run_python("from tests.test_warm_up import report; report()"))
    assert found.pop("n_compiled") > 30
    assert not {use: code for use, code in found.items() if code}
