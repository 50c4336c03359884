import copy
import pickle
import pickletools
from itertools import pairwise

import joblib
import numpy as np
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skaction import (
    CalibratedEarlyClassifier,
    Detection,
    GTFClassifier,
    NearestPrototypeClassifier,
    SceneStream,
)
from skaction.datasets import make_scenes
from skaction.prototypes import decide
from tests.scenes import change_id, generated, random_scene, rebuild


def batch_state(model, scene):
    return (*(field[0] for field in model.forecast([scene])), *model.predict_next_objects([scene]))


def play(stream, scene, frames=None):
    return [stream.update(scene.detections(t)) for t in frames or range(scene.n_frames)]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["oe_dtw", "obe_soft_dtw"]))
def test_every_forecast_equals_the_batch_result(seed, metric):
    rng = np.random.default_rng(seed)
    *scenes, query = (random_scene(rng, 7) for _ in range(5))
    model = GTFClassifier(metric=metric, step=0.25).fit(scenes, ["a", "b", "a", "c"])
    states = play(SceneStream(model, fps=10), query)
    expected = [batch_state(model, query.head(n + 1)) for n in range(query.n_frames)]
    assert [state[:4] for state in states] == [state[:4] for state in expected]
    assert states[0] == (*expected[0], False)


def test_it_equals_the_batch_result_through_a_change_of_id():
    model, X, _ = generated()
    scene = change_id(X[0], "bottle_1", 70)
    states = play(SceneStream(model, fps=30), scene)
    for n in 1, 30, 70, 71, 100, scene.n_frames:
        assert states[n - 1][:4] == batch_state(model, scene.head(n))[:4]


def test_a_detection_without_a_kind_takes_that_of_its_label():
    model, X, _ = generated(3)
    scene, stream = X[0].head(12), SceneStream(model, fps=30)
    for t in range(12):
        state = stream.update(Detection(*item[:3]) for item in scene.detections(t))
    assert state == play(SceneStream(model, fps=30), scene)[-1]


def test_the_label_is_none_until_something_is_seen_and_after_a_reset():
    model, X, _ = generated()
    stream = SceneStream(model, fps=30)
    first = play(stream, X[0], range(20))
    assert stream.update(None).label is not None
    stream.reset()
    assert play(stream, X[0], range(20)) == first
    stream.reset()
    assert stream.update([]) == stream.update(None) == (None, 0, 0, 0, [], False)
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
    expected = play(SceneStream(model, fps=30), X[0], range(20))[10:]
    assert play(stream, X[0], range(10, 20)) == expected


def test_a_saved_stream_is_plain_and_resumes(tmp_path):
    data = make_scenes(7)
    scene, stream = data.data[6], SceneStream(GTFClassifier().fit(data.data[:6], range(6)), fps=30)
    cut = scene.n_frames - 20
    for t in range(cut):
        stream.update(scene.detections(t), t / 45)
    saved, plain = pickle.dumps(stream, 3), skops.io.dumps(stream)
    names = {arg for op, arg, _ in pickletools.genops(saved) if op.name == "GLOBAL"}
    assert {name.split()[0] for name in names if "skaction" in name} == {"skaction"}
    joblib.dump(stream, tmp_path / "stream")
    first, *others = (
        [each.update(scene.detections(t), t / 45) for t in range(cut, scene.n_frames)]
        for each in [
            copy.copy(stream),
            pickle.loads(saved),
            joblib.load(tmp_path / "stream", mmap_mode="r"),
            skops.io.loads(plain, trusted=skops.io.get_untrusted_types(data=plain)),
            stream,
        ]
    )
    assert others == [first] * 4


def test_a_stream_saved_between_two_activities_resumes():
    model, X, _ = generated()
    stream = SceneStream(model, fps=30)
    play(stream, X[0])
    assert play(copy.copy(stream), X[1]) == play(stream, X[1])


def test_after_an_empty_view_the_next_activity_starts_afresh():
    model, X, _ = generated()
    stream = SceneStream(model, fps=30)
    play(stream, X[0], range(90))
    labels = [stream.update(None).label for _ in range(90)]
    assert labels[30] is not None and labels[-1] is None and stream.n_frames == 0
    assert play(stream, X[1], range(70))[-1][:4] == batch_state(model, X[1].head(70))[:4]


@pytest.mark.parametrize("n_still", [0, 200])
def test_a_new_activity_is_noticed_and_equals_the_batch_since_it_began(n_still):
    model, X, y = generated()
    stream = SceneStream(model, fps=30)
    play(stream, X[0])
    assert stream.n_frames == X[0].n_frames
    for _ in range(n_still):
        state = stream.update(X[0].detections(X[0].n_frames - 1))
    assert not n_still or state.label is None
    state, n = play(stream, X[1])[-1], X[1].n_frames
    assert state.label == y[1] != y[0]
    if stream.n_frames <= n:
        assert state[:4] == batch_state(model, X[1].between(n - stream.n_frames, n))[:4]
    assert abs(stream.n_frames - n) <= 45


def test_a_frozen_scene_lists_no_object_until_it_moves_again():
    model, X, y = generated()
    stream = SceneStream(model, fps=30)
    assert play(stream, X[0], range(30))[-1].next_objects
    assert not play(stream, X[0], [29] * 150)[-1].next_objects
    assert any(state.next_objects for state in play(stream, X[0], range(30, 60)))
    assert play(stream, X[0], range(60, X[0].n_frames))[-1].label == y[0]


def test_the_first_object_is_steadier_than_the_batch_result():
    def changes(lists):
        return sum([a.name for a in x[:1]] != [b.name for b in y[:1]] for x, y in pairwise(lists))

    rng = np.random.default_rng(0)
    *scenes, query = (random_scene(rng, 7, 60) for _ in range(9))
    model = GTFClassifier().fit(scenes, [0, 1] * 4)
    live = [state.next_objects for state in play(SceneStream(model, fps=10), query)]
    assert changes(live) < changes(model.predict_next_objects([*map(query.head, range(1, 61))]))


def test_endless_motion_with_new_ids_keeps_the_stream_small():
    model, X, _ = generated()
    stream, most_frames, most_tracks = SceneStream(model, fps=5), 0, 0
    for t in range(400):
        seen = X[0].detections(6 * t % 60)
        stream.update([item._replace(name=(item.name, t // 3)) for item in seen])
        most_frames = max(most_frames, stream.n_frames)
        most_tracks = max(most_tracks, len(stream._followers[0].observer.tracks.known))
    assert most_frames < 200 and most_tracks < 20


def test_times_bring_any_rate_to_the_streams():
    model, X, y = generated()
    expected = play(SceneStream(model, fps=30), X[0], range(121))[-1]
    for frames in np.arange(121), np.arange(0, 121, 3), np.arange(241) / 2:
        stream = SceneStream(model, fps=30)
        for t in frames:
            state = stream.update(X[0].detections(int(t)), time=100 + t / 30)
        assert (stream.n_frames, state.label) == (121, y[0])
        assert state.progress == pytest.approx(expected.progress, abs=0.03)
    for time, message in (50, "rise"), (None, "needs one too"):
        with pytest.raises(ValueError, match=message):
            stream.update([], time)
    stream.update(X[1].detections(0), time=1e7)  # nothing was in view meanwhile
    assert stream.n_frames == 1


def test_it_commits_as_decide_does_and_anew_for_each_activity():
    data = make_scenes(50, n_subjects=4)
    model = CalibratedEarlyClassifier(GTFClassifier(), cv=2)
    model.fit(data.data[:48], data.target[:48], groups=data.groups[:48])
    stream, scene = SceneStream(model, fps=30, accuracy=0.8), data.data[48]
    states = play(stream, scene, range(100))[::3]
    expected = decide(model, [scene.head(n) for n in range(1, 101, 3)], accuracy=0.8)
    assert [state.commit for state in states] == expected.commit.tolist()
    assert [state.label for state in states] == expected.label.tolist()
    np.testing.assert_allclose([state.confidence for state in states], expected.confidence)
    assert states[-1].commit and not states[0].commit
    assert pickle.loads(pickle.dumps(stream)).update(None).commit
    stream.reset()
    assert not stream.update(scene.detections(0)).commit
    with pytest.raises(TypeError, match="CalibratedEarlyClassifier"):
        SceneStream(model.estimator_, fps=30, accuracy=0.8)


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


def test_a_motionless_scene_gets_no_confidence_no_progress_and_no_commitment():
    data = make_scenes(24)
    model = CalibratedEarlyClassifier(GTFClassifier()).fit(data.data, data.target)
    frozen, chance = data.data[0].detections(0), 1 / len(model.classes_)
    for stream in SceneStream(model.estimator_, fps=30), SceneStream(model, fps=30, accuracy=0.5):
        states = [stream.update(frozen) for _ in range(300)]
        assert states[-1].confidence < chance + 0.05
        assert states[-1].progress < 0.1
        assert not any(state.commit for state in states)
