import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

from skaction import Detection, Entity, NearestPrototypeClassifier, Scene
from skaction._core import from_plain, to_plain
from skaction.datasets import make_scenes
from skaction.evaluation import observation_curve
from skaction.preprocessing import SceneFeatures
from tests.scenes import change_id, generated, glitch, random_scene, rebuild


@given(st.integers(0, 10**6), st.integers(1, 20), st.sampled_from([2, 3]))
def test_the_transform_of_a_head_is_the_head_of_the_transform(seed, n, n_dims):
    scene = random_scene(np.random.default_rng(seed), 7, n_dims=n_dims)
    whole, head = SceneFeatures().fit([scene]).transform([scene, scene.head(n)])
    np.testing.assert_array_equal(head, whole[:n])


@given(st.integers(0, 10**6))
def test_frames_ignore_marks_names_order_and_units(seed):
    scene = random_scene(np.random.default_rng(seed), 6)

    def change(e):
        size = None if e.size is None else 50 * e.size
        return {"name": e.name[::-1], "track": 50 * e.track + 9, "size": size, "active": None}

    other = Scene(rebuild(scene, change).entities[::-1], fps=scene.fps)
    np.testing.assert_allclose(*SceneFeatures().fit_transform([scene, other]), atol=1e-9)


def test_the_object_is_the_one_nearest_a_hand_and_absent_until_seen():
    hand = Entity("h", "left_wrist", [[0, 0], [1, 0], [9, 0]], kind="joint")
    cup = Entity("c", "cup", [[np.nan] * 2, [1, -2], [1, -2]])
    box = Entity("b", "box", [[np.nan] * 2, [9, -4], [9, -4]])
    scene, features = Scene([hand, cup, box], fps=5, scale=2), SceneFeatures(joints=["hand"])
    (frames,) = features.fit_transform([scene])
    body, thing = features.fusion["channels"]
    assert [*body, *thing] == list(range(frames.shape[1]))
    assert np.isnan(frames[0, thing]).all() and not np.isnan(frames[1:]).any()
    assert frames[1:, features.fusion["class_columns"]].tolist() == [[1], [0]]
    np.testing.assert_allclose(frames[1:, [10, 20]], [[0.5, 0.5], [1, 1]])  # height and distance
    np.testing.assert_allclose(frames[:, 9], 0.25 * np.array([0, 1, 9]) / 2)  # travelled
    assert (
        features.transform([rebuild(scene, lambda e: {"label": "mug"} if e is cup else {})])[0][
            1, -1
        ]
        == -1
    )


@pytest.mark.parametrize("objects", [True, False])
def test_it_feeds_the_nearest_prototype(objects):
    data, features = make_scenes(24, n_dims=3), SceneFeatures(objects=objects)
    model = make_pipeline(features, NearestPrototypeClassifier(**features.fusion))
    assert observation_curve(
        model, data.data, data.target, groups=data.groups, ratios=[1]
    ).mean() > (0.8 if objects else 0.7)


@pytest.mark.parametrize("options", [{"joints": "hand"}, {"joints": ["tail"]}, {"objects": "no"}])
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SceneFeatures(**options).fit(make_scenes(1).data)


@pytest.mark.parametrize("objects", [True, False])
def test_every_column_has_a_name_of_its_own(objects):
    X = generated()[1][:1]
    features = SceneFeatures(objects=objects).fit(X)
    names, (recording,) = features.get_feature_names_out().tolist(), features.transform(X)
    assert len(set(names)) == recording.shape[1]
    assert (np.diff(recording[:, names.index("head0_travelled")]) >= 0).all()
    assert not objects or [names.index("object_class")] == features.fusion["class_columns"]


@pytest.mark.parametrize("frame", [0, 30])
def test_one_wild_position_stays_small_and_brief(frame):
    X = generated()[1][:1]
    clean, wild = SceneFeatures().fit(X).transform([X[0], glitch(X[0], frame, 1e9)])
    assert np.abs(wild).max() < 50
    np.testing.assert_allclose(wild[frame + 20 :], clean[frame + 20 :], atol=0.3)


@given(st.integers(0, 10**6), st.sampled_from([2, 3]), st.booleans())
def test_each_live_step_gives_the_row_of_the_transform(seed, n_dims, objects):
    scene = change_id(random_scene(np.random.default_rng(seed), 7, n_dims=n_dims), "e0", 12)
    features, state = SceneFeatures(objects=objects).fit([scene]), None
    for t, expected in enumerate(features.transform([scene])[0]):
        features.step_detections(state, scene.detections(0)[:0])  # which changes no state
        state, row = features.step_detections(state, scene.detections(t))
        np.testing.assert_array_equal(row, expected)


def test_a_live_state_is_plain_data_and_needs_no_kinds():
    scene = generated()[1][0]
    features = SceneFeatures().fit([scene])
    state = features.start()
    for t in range(9):
        state = from_plain(pickle.loads(pickle.dumps(to_plain(state))))
        bare = [item._replace(kind=None) for item in scene.detections(t)]
        state, row = features.step_detections(state, bare)
    assert b"skaction" not in pickle.dumps(to_plain(state))
    np.testing.assert_array_equal(row, features.transform([scene])[0][8])
    with pytest.raises(ValueError, match="'head' was the joint"):
        features.step_detections(state, [Detection("head", "cup", (1, 2))])


def test_a_false_hand_gives_up_its_columns_once_it_is_forgotten():
    time = np.arange(60.0)[:, None]
    head = Entity("head", "head", np.zeros((60, 2)), kind="joint")
    false = Entity("false", "hand", np.where(time < 3, [5, 5], np.nan), kind="joint")
    true = Entity("true", "hand", np.where(time >= 1, time * [0, -0.01], np.nan), kind="joint")
    features = SceneFeatures(joints=["head", "hand"])
    (rows,) = features.fit_transform([Scene([head, false, true], fps=30, scale=1)])
    column = features.get_feature_names_out().tolist().index("hand1_displacement_0")
    assert rows[-1, column] == pytest.approx(0.58)
