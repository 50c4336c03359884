import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skaction import Detection, GTFClassifier, NearestPrototypeClassifier, SceneStream
from tests.scenes import change_id, generated, random_scene, rebuild


def batch_state(model, scene):
    return (*(field[0] for field in model.forecast([scene])), *model.predict_next_objects([scene]))


def play(stream, scene, frames=None):
    return [stream.update(scene.detections(t)) for t in frames or range(scene.n_frames)]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["oe_dtw", "obe_soft_dtw"]))
def test_every_state_equals_the_batch_result(seed, metric):
    rng = np.random.default_rng(seed)
    *scenes, query = (random_scene(rng, 7) for _ in range(5))
    model = GTFClassifier(metric=metric, step=0.25).fit(scenes, ["a", "b", "a", "c"])
    states = play(SceneStream(model, fps=10), query)
    assert states == [batch_state(model, query.head(n + 1)) for n in range(query.n_frames)]


def test_it_equals_the_batch_result_through_a_change_of_id():
    model, X, _ = generated()
    scene = change_id(X[0], "bottle_1", 70)
    states = play(SceneStream(model, fps=30), scene)
    for n in 1, 30, 70, 71, 100, scene.n_frames:
        assert states[n - 1] == batch_state(model, scene.head(n))


def test_a_detection_without_a_kind_takes_that_of_its_label():
    model, X, _ = generated(3)
    scene, stream = X[0].head(12), SceneStream(model, fps=30)
    for t in range(12):
        state = stream.update(Detection(*item[:3]) for item in scene.detections(t))
    assert state == batch_state(model, scene)


def test_the_label_is_none_until_something_is_seen_and_after_a_reset():
    model, X, _ = generated()
    stream = SceneStream(model, fps=30)
    first = play(stream, X[0], range(20))
    assert stream.update(None).label is not None
    stream.reset()
    assert play(stream, X[0], range(20)) == first
    stream.reset()
    assert stream.update([]) == stream.update(None) == (None, 0, 0, 0, [])
    assert stream.n_frames == 2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Detection("new", "cup", (1, 2, 3)), "'new' has shape"),
        (Detection("new", "cup", (1, np.inf)), "'new' holds inf"),
        (Detection("new", "cup", ("a", "b")), "'new' holds text"),
        (Detection("new", "cup", (1, 2), size=(1, 2, 3)), "size of entity 'new'"),
        (Detection("new", None, (1, 2)), "label of entity 'new'"),
        (Detection("head", "head", (1, 2)), "2 entities are named 'head'"),
        (Detection("head", "cup", (1, 2)), "'head' was the joint 'head'"),
        (("new", "cup", (1, 2)), "must be a skaction.Detection"),
    ],
)
def test_a_bad_frame_leaves_the_stream_as_it_was(bad, message):
    model, X, _ = generated()
    stream = SceneStream(model, fps=30)
    play(stream, X[0], range(10))
    with pytest.raises(ValueError, match=message):
        stream.update([*X[0].detections(10), bad])
    assert play(stream, X[0], range(10, 20))[-1] == batch_state(model, X[0].head(20))


def test_a_pickled_stream_resumes_and_does_not_grow():
    model, X, _ = generated()
    stream = SceneStream(model, fps=30)
    play(stream, X[0], range(20))
    saved = pickle.dumps(stream)
    rest = range(20, X[0].n_frames)
    assert play(pickle.loads(saved), X[0], rest) == play(stream, X[0], rest)
    assert len(pickle.dumps(stream)) < len(saved) + 100


def test_it_keeps_the_model_as_it_was_and_needs_no_marks():
    _, X, y = generated()
    model = GTFClassifier().fit([rebuild(scene, lambda _: {"active": None}) for scene in X], y)
    stream = SceneStream(model, fps=30)
    model.fit(X[:2], ["other", "labels"])
    state = play(stream, X[2], range(80))[-1]
    assert (state.label, state.next_objects) == (y[2], [])


def test_a_model_that_cannot_stream_is_refused():
    model, X, y = generated()
    with pytest.raises(NotFittedError):
        SceneStream(GTFClassifier(), fps=30)
    with pytest.raises(TypeError, match="ActionStream"):
        SceneStream(NearestPrototypeClassifier().fit([[0, 1]], [0]), fps=30)
    with pytest.raises(ValueError, match="'functiontransformer'"):
        SceneStream(make_pipeline(FunctionTransformer(), GTFClassifier()).fit(X, y), fps=30)
    with pytest.raises(ValueError, match="fps"):
        SceneStream(model, fps=0)
