"""Compiling every kernel ahead of use, by running each estimator on a little generated data."""

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skaction._core import progress, stop_flag
from skaction._engine import Bank, FrameCost, batch_gradients, make_rule, soft_rule
from skaction.alignment import align, cost_gradient, frame_cost_matrix, pairwise_costs
from skaction.datasets import make_gestures, make_scenes, make_streams
from skaction.detection import ActionDetector
from skaction.evaluation import explain, forecast
from skaction.graphs import GTFClassifier, mark_active
from skaction.movement import MovementComparator, find_repetitions
from skaction.patterns import Chi2SVC, HoPTransformer
from skaction.preprocessing import FillGaps, PoseFeatures, RemoveMeanPose, SceneFeatures
from skaction.prototypes import (
    CalibratedEarlyClassifier,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
)
from skaction.streaming import ActionStream, SceneStream


def warm_up(*, verbose: int = 1) -> None:
    """Compile all of skaction's code now, so that no later call has to wait for that.

    Without this, each estimator compiles what it needs at its first call. The compiled code is
    kept on disk, and later processes on the same kind of processor load it from there. Call this
    once after installing, for example in the build step of a container.

    Parameters
    ----------
    verbose : int, default=1
        Show a progress bar.

    See Also
    --------
    ActionStream : A stream compiles what it needs when it is built or loaded.

    Examples
    --------
    >>> import skaction
    >>> skaction.warm_up(verbose=0)
    """
    gestures = make_gestures(16, n_classes=2, n_subjects=4)
    steps = [_costs, _paths, _features, _nearest, _kernel, _patterns, _detector, _movement, _scenes]
    for step in progress(steps, verbose, "Compiling"):
        step(gestures)


def _variants(gestures: Bunch) -> list[tuple[list[np.ndarray], str | None]]:
    """Return the kinds of input that have code of their own: 3-D, 2-D, and plain signals."""
    lost = [clip.copy() for clip in gestures.data]
    for clip in lost[::4]:
        clip[5:9, 7] = np.nan
    signals = [clip[:, 7] for clip in gestures.data]
    flat = [clip[..., :2] for clip in lost]
    return [(lost, gestures.skeleton), (flat, gestures.skeleton), (signals, None)]


def _costs(gestures: Bunch) -> None:
    # All metrics share their code. References of like length are packed side by side, and have
    # other code than one that is alone; so do channels, float32, and the first pass of `predict`.
    rng = np.random.default_rng(0)
    references = [*rng.normal(size=(48, 4, 2)), rng.normal(size=(400, 2))]
    for channels in None, [[0], [1]]:
        pairwise_costs(references[:1], references, channels=channels)
        frame_cost_matrix(references[0], references[1], channels=channels)
    NearestPrototypeClassifier().fit(references, np.arange(49) % 2).predict(references[:1])
    bank = Bank(references, make_rule("oe_dtw", 0), dtype=np.float32)
    bank.sweep(references[0].astype(np.float32), np.array([0]), np.array([[4]]), stop_flag())


def _paths(gestures: Bunch) -> None:
    pairs = np.random.default_rng(0).normal(size=(2, 8, 4, 2))
    query, reference = pairs[:, 0]
    for channels in None, [[0], [1]]:
        for metric in "dtw", "segmental_dtw":
            align(query, reference, metric=metric, channels=channels)
        pairwise_costs([query], [reference], metric="segmental_dtw", channels=channels)
        cost_gradient(query, reference, channels=channels)
    rule = soft_rule("soft_dtw", 1.0, None, None)
    queries, references = pairs  # for the loss
    batch_gradients(queries, references, np.full((8, 2), 4), rule, FrameCost(), (True, True), 1)


def _features(gestures: Bunch) -> None:
    for X, skeleton in _variants(gestures):
        make_pipeline(FillGaps(), PoseFeatures(skeleton), RemoveMeanPose()).fit_transform(X)


def _nearest(gestures: Bunch) -> None:
    model = make_pipeline(PoseFeatures(gestures.skeleton), NearestPrototypeClassifier())
    explain(model.fit(gestures.data, gestures.target), gestures.data[:1])
    calibrated = CalibratedEarlyClassifier(model, cv=2).fit(gestures.data, gestures.target)
    forecast(calibrated, gestures.data[:1])


def _kernel(gestures: Bunch) -> None:
    for X, skeleton in _variants(gestures):
        model = PrototypeKernelClassifier(skeleton).fit(X, gestures.target)
        forecast(model, X[:2])
        explain(model, X[:1])


def _patterns(gestures: Bunch) -> None:
    model = make_pipeline(HoPTransformer(), Chi2SVC()).fit(gestures.data, gestures.target)
    model[0].find_occurrences(gestures.data[:1])


def _detector(gestures: Bunch) -> None:
    for X, skeleton in _variants(gestures):
        joined = make_streams([np.nan_to_num(x) for x in X], gestures.target, n_actions=8, pause=20)
        detector = ActionDetector(skeleton).fit(joined.streams, joined.stream_segments)
        detector.predict(X[:1])
        ActionStream(detector).extend(X[0])
    model = NearestPrototypeClassifier().fit(gestures.data, gestures.target)
    ActionStream(model).extend(gestures.data[0])


def _movement(gestures: Bunch) -> None:
    first = gestures.data[0]
    find_repetitions(np.concatenate([first] * 4))
    MovementComparator(gestures.skeleton).fit([first]).compare(first)


def _scenes(gestures: Bunch) -> None:
    for n_dims, metric in (2, "oe_dtw"), (3, "oe_soft_dtw"):
        scenes = make_scenes(12, n_classes=2, n_dims=n_dims)
        first = scenes.data[0]
        SceneFeatures().fit_transform([mark_active(first)])
        model = GTFClassifier(metric=metric).fit(scenes.data, scenes.target)
        model.predict_next_objects([first.head(20)])
        stream = SceneStream(model, fps=first.fps)
        for frame in range(3):
            stream.update(first.detections(frame))
