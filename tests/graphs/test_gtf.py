import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skaction import Entity, GTFClassifier, Scene
from skaction.datasets import load_cad120, make_scenes
from skaction.evaluation import (
    EarlyAccuracy,
    forecast,
    next_object_accuracy,
    next_object_cuts,
    next_object_time_error,
    next_sequence_accuracy,
    observation_curve,
    predict_next_objects,
    truncate,
)
from skaction.graphs import mark_active
from tests.scenes import change_id, generated, glitch, random_scene, rebuild


def answers(model, X):
    """Return all that the model says of the scenes, except the objects' names."""
    objects = model.predict_next_objects(X)
    numbers = [value for found in objects for item in found for value in np.hstack(item[2:])]
    numbers += [*model.predict_proba(X).ravel(), *model.forecast(X).remaining_frames]
    return [[item.label for item in found] for found in objects], pytest.approx(numbers, abs=1e-9)


def same_answers(model, X, other):
    (labels, numbers), (other_labels, other_numbers) = answers(model, X), answers(model, other)
    return labels == other_labels and numbers == other_numbers.expected


@pytest.mark.parametrize("n_dims", [2, 3])
def test_it_predicts_the_activity_and_objects_of_a_new_subject(n_dims):
    model, X, y = generated(n_dims)
    assert model.score(truncate(X, 0.5), y) > 0.9
    cuts = next_object_cuts(X, horizons=[0.5])
    assert next_object_accuracy(cuts.target, model.predict_next_objects(cuts.data)) > 0.9
    cuts = next_object_cuts(X, ratios=[0.3, 0.6, 1])
    found = model.predict_next_objects(cuts.data)
    assert next_sequence_accuracy(cuts.target, found) > 0.8
    assert next_object_time_error(cuts.target, found, n_frames=cuts.n_frames) < 0.08


def test_next_objects_are_in_the_scene_in_order_and_less_sure_as_they_go():
    model, X, _ = generated()
    X = truncate(X, 0.15)
    found = model.predict_next_objects(X)
    assert max(map(len, found)) == 3
    assert model.predict_next_objects(X, n_objects=1) == [objects[:1] for objects in found]
    for scene, objects in zip(X, found):
        _, _, frames, seconds, confidence, *_ = map(np.array, zip(*objects))
        assert all(scene.entity(item.name).label == item.label for item in objects)
        assert (np.diff([1, *frames]) >= 0).all() and (np.diff([1, *confidence, 0]) <= 1e-12).all()
        np.testing.assert_allclose(seconds * 30, frames)


def test_the_forecast_follows_the_progress():
    model, X, _ = generated()
    for ratio in 0.4, 0.7, 1:
        expected = forecast(model, truncate(X, ratio))
        assert np.abs(expected.progress - ratio).mean() < 0.06
    np.testing.assert_array_equal(expected.label, model.predict(X))
    np.testing.assert_array_equal(expected.confidence, model.predict_proba(X).max(axis=1))


@pytest.mark.parametrize("n_dims", [2, 3])
def test_answers_ignore_marks_names_order_units_and_origin(n_dims):
    model, X, _ = generated(n_dims)
    X = truncate(X[:6], 0.3)
    changes = [
        lambda e: {"active": None},
        lambda e: {"name": e.name[::-1]},
        lambda e: {"track": e.track * 1e3 - 77, "size": None if e.size is None else e.size * 1e3},
    ]
    for change in changes:
        assert same_answers(model, X, [rebuild(scene, change) for scene in X])
    assert same_answers(model, X, [Scene(scene.entities[::-1], fps=30) for scene in X])


def test_answers_follow_the_up_axis():
    model, X, _ = generated(3)
    z_down = [
        rebuild(s, lambda e: {"track": e.track[:, [0, 2, 1]] * (1, 1, -1)}, up="-z") for s in X
    ]
    assert same_answers(model, truncate(X[:3], 0.3), truncate(z_down[:3], 0.3))


def test_a_query_at_another_rate_is_timed_in_its_own_frames():
    model, X, y = generated()
    halve = lambda e: {"track": e.track[::2], "size": e.size[::2], "active": None}  # noqa: E731
    full, half = (
        model.forecast(truncate(scenes, 0.6))
        for scenes in (X, [rebuild(s, halve, fps=15) for s in X])
    )
    np.testing.assert_array_equal(half.label, y)
    np.testing.assert_allclose(half.remaining_frames, full.remaining_frames / 2, rtol=0.15)


def test_a_change_of_id_changes_nothing():
    model, X, _ = generated()
    X = truncate(X[:6], 0.7)
    used = [next(e.name for e in s.entities if e.kind == "object") for s in X]
    changed = [change_id(change_id(s, name, 75), "left_hand", 30) for s, name in zip(X, used)]
    assert same_answers(model, X, changed)


def test_a_change_of_id_in_training_changes_nothing():
    data = make_scenes(6)
    changed = [change_id(scene, scene.entities[3].name, 75) for scene in data.data]
    one, other = (GTFClassifier().fit(X, data.target) for X in (data.data, changed))
    X = truncate(generated()[1], 0.2)
    assert one.predict_next_objects(X) == other.predict_next_objects(X)


@pytest.mark.parametrize(("frame", "offset"), [(0, 30), (0, 1e6), (1, 30), (20, 1e6), (-1, 30)])
def test_one_misplaced_frame_changes_no_answer(frame, offset):
    model, X, _ = generated()
    X = truncate(X, 0.3)
    wild = [glitch(scene, frame, offset) for scene in X]
    np.testing.assert_allclose(model.predict_proba(wild), model.predict_proba(X), atol=0.1)


def test_one_misplaced_frame_in_training_does_no_harm():
    data, X = make_scenes(12), generated()[1]
    wild = [glitch(scene, 7 * k, 1e6) for k, scene in enumerate(data.data)]
    one, other = (GTFClassifier().fit(scenes, data.target) for scenes in (data.data, wild))
    np.testing.assert_allclose(other.predict_proba(X), one.predict_proba(X), atol=0.1)


def test_short_false_tracks_change_nothing():
    model, X, _ = generated()
    X = [scene.head(60) for scene in X[:4]]
    tracks = np.full((3, 60, 2), np.nan)
    tracks[0, 20:26], tracks[1, 31:37], tracks[2, 55:] = (9, 9), (30, 9), (600, 9)
    false = [Entity(k, "vase", track) for k, track in enumerate(tracks)]
    assert same_answers(model, X, [Scene([*scene.entities, *false], fps=30) for scene in X])


def test_the_confidence_varies_even_with_two_references():
    data = make_scenes(6)
    model = GTFClassifier().fit(data.data[:2], data.target[:2])
    assert np.ptp(model.predict_proba(data.data[2:]).max(axis=1)) > 0.05


def test_intervals_hold_the_expected_time_and_mostly_the_true_one():
    model, X, _ = generated()
    cuts, covered = next_object_cuts(X, ratios=[0.1, 0.2, 0.3, 0.4]), []
    for true, found in zip(cuts.target, model.predict_next_objects(cuts.data)):
        for wanted, item in zip(true, found):
            least, most = item.frames_interval
            assert 1 <= least <= item.frames_until <= most < 3 * item.frames_until + 60
            assert item.seconds_interval == (least / 30, most / 30)
            covered.append(least <= wanted.frames_until <= most)
    assert np.mean(covered) > 0.75


def test_the_explanation_names_the_twin_that_is_predicted():
    model, X, _ = generated()
    n_checked = 0
    for scene in truncate(X, 0.1):
        first = scene.entity(model.predict_next_objects([scene])[0][0].name)
        twin = Entity("twin", first.label, first.track + np.array([250, 0]), size=first.size)
        scene = Scene([*scene.entities, twin], fps=30)
        (why,), (found,) = model.explain([scene]), model.predict_next_objects([scene])
        if found and found[0].label == first.label and {"twin", first.name} & set(why.pairs):
            assert found[0].name in why.pairs
            n_checked += 1
    assert n_checked > 6


def test_a_mug_stands_in_for_a_cup():
    model, X, y = generated()
    scene = rebuild(X[y == "drinking"][0], lambda e: {"label": "mug"} if e.name == "cup_1" else {})
    (why,) = model.explain([scene])
    assert (why.label, why.pairs["cup_1"]) == ("drinking", "cup_1")
    assert model.predict_next_objects([scene.head(scene.n_frames // 2 - 15)])[0][0].label == "mug"


def test_labels_decide_where_motion_cannot_even_without_marks():
    def scene(label):
        hand = Entity("hand", "hand", np.linspace((0, 0), (1, 1), 9), kind="joint")
        return Scene([hand, Entity("thing", label, np.ones((9, 2)))], fps=30)

    X, y = [scene("cup"), scene("book")], ["drink", "read"]
    assert GTFClassifier().fit(X, y).predict([scene("mug"), scene("magazine")]).tolist() == y
    own = GTFClassifier(similarity=lambda a, b: float({a, b} == {"mug", "book"})).fit(X, y)
    assert own.predict([scene("mug")]).tolist() == ["read"]
    mapped = GTFClassifier(synsets={"mug": "book.n.02"}).fit(X, y)
    assert mapped.predict([scene("mug")]).tolist() == ["read"]


def test_the_explanation_is_the_nearest_references_matching():
    model, X, _ = generated()
    X = truncate(X, 0.6)
    for scene, why, row, label in zip(X, model.explain(X), model.distances(X), model.predict(X)):
        assert (why.reference, why.distance, why.label) == (row.argmin(), row.min(), label)
        assert why.cost == pytest.approx(why.distance * len(why.pairs))
        assert sorted([*why.pairs, *why.deleted]) == sorted(e.name for e in scene.entities)
        assert why.pairs["head"] == "head" and why.weights.keys() == why.pairs.keys()
    assert model.explain(X[-1:], reference=7)[0].distance == row[7]
    (itself,) = model.explain([make_scenes(48).data[5].head(101)])
    assert (itself.reference, itself.reference_frame) == (5, 100)


@given(st.integers(0, 10**6), st.sampled_from(["default", "paper"]))
def test_prefixes_equal_predictions_on_heads(seed, costs):
    rng = np.random.default_rng(seed)
    scenes = [rebuild(random_scene(rng, 5), lambda _: {"active": None}) for _ in range(6)]
    model = GTFClassifier(costs=costs, metric="oe_soft_dtw", step=0.27).fit(
        scenes[:4], [0, 1, 2, 0]
    )
    lengths = rng.integers(1, 21, (4, 2))
    for method in "predict", "predict_proba":
        expected = [getattr(model, method)(list(map(Scene.head, scenes[4:], n))) for n in lengths]
        found = model.predict_prefixes(scenes[4:], lengths, method=method)
        np.testing.assert_array_equal(found, expected)


def test_several_lams_at_once_equal_a_fit_for_each():
    data = make_scenes(18)
    train, X, lams = (data.data[:12], data.target[:12]), truncate(data.data[12:], 0.2), [0, 0.5, 1]
    expected = [GTFClassifier(lam=lam).fit(*train).predict_proba(X) for lam in lams]
    found = GTFClassifier().fit(*train).predict_lams(X, lams, method="predict_proba")
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(found.sum(axis=2), 1)
    assert np.ptp(found, axis=0).max() > 0.1


@pytest.mark.parametrize(
    "keep",
    [
        lambda e: e.kind == "joint",
        lambda e: e.kind == "object",
        lambda e: e.label != "head",
        lambda e: e.name == "right_hand",
    ],
)
def test_scenes_that_lack_objects_joints_or_a_head_work(keep):
    model, X, y = generated()
    X = [rebuild(scene, keep=keep) for scene in X]
    assert GTFClassifier().fit(X, y).score(X, y) == 1
    X += [scene.head(1) for scene in X if scene.head(1).entities]
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    for scene, objects in zip(X, model.predict_next_objects(X)):
        assert all(scene.entity(item.name).kind == "object" for item in objects)


def test_scenes_of_one_frame_can_be_fitted():
    _, X, y = generated()
    X = [scene.head(1) for scene in X]
    model = GTFClassifier().fit(X, y)
    assert model.forecast(X).progress.tolist() == [1] * len(X)
    assert model.predict_next_objects(X) == [[]] * len(X)


def test_a_query_that_nothing_can_match_is_refused_by_index():
    cup = Scene([Entity("a", "cup", [[np.nan, np.nan], [0, 0]])], fps=30)
    hand = Scene([Entity("a", "hand", [[0, 0]], kind="joint")], fps=30)
    model = GTFClassifier().fit([hand], [0])
    assert model.distances([cup]).tolist() == [[np.inf]]
    with pytest.raises(ValueError, match=r"X\[1\].*joints match only joints"):
        model.predict([hand, cup])
    with pytest.raises(ValueError, match=r"X\[0\].*none is seen"):
        model.predict([cup.head(1)])
    with pytest.raises(ValueError, match=r"No entity of X\[1\]"):
        model.fit([hand, cup.head(1)], [0, 1])
    assert model.classes_.tolist() == [0]


def test_a_graph_too_large_for_memory_is_refused():
    crowd = Scene([Entity(str(k), "cup", [[k, 0]] * 400) for k in range(1000)], fps=1, scale=1)
    with pytest.raises(MemoryError, match="1,000 entities"):
        GTFClassifier(step=1).fit([crowd], [0])


def test_errors_name_the_cause():
    model, X, y = generated()
    with pytest.raises(ValueError, match=r"X\[0\] is 3-D, but GTFClassifier was fitted on .* 2-D"):
        model.predict(generated(3)[1])
    bare = GTFClassifier().fit([rebuild(scene, lambda _: {"active": None}) for scene in X], y)
    with pytest.raises(ValueError, match="active marks"):
        bare.predict_next_objects(X)
    for method in "predict", "predict_next_objects", "forecast", "explain", "distances":
        with pytest.raises(NotFittedError):
            getattr(GTFClassifier(), method)(X)


@pytest.mark.parametrize(
    "options",
    [
        {"lam": 1.5},
        {"metric": "otam"},
        {"gamma": -1},
        {"gamma": "auto"},
        {"costs": "exact"},
        {"step": 0},
        {"synsets": {"cup": "cup"}},
        {"synsets": ["cup.n.01"]},
        {"similarity": "wup"},
        {"n_jobs": 0},
    ],
)
def test_a_bad_parameter_is_named_in_fit(options):
    _, X, y = generated()
    with pytest.raises(ValueError, match=next(iter(options))):
        GTFClassifier(**options).fit(X[:2], y[:2])


def test_a_saved_or_shared_model_gives_the_same_answers():
    import skops.io

    model, X, _ = generated()
    X, saved = truncate(X, 0.3), pickle.dumps(model)
    expected = model.predict_next_objects(X)
    assert b"skaction.graphs" not in saved
    for loaded in (
        pickle.loads(saved).set_params(n_jobs=2),
        skops.io.loads(skops.io.dumps(model), trusted=["skaction.GTFClassifier"]),
    ):
        assert loaded.predict_next_objects(X) == expected
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(model.predict_next_objects, [X] * 3)) == [expected] * 3
    assert pickle.dumps(model) == saved


def test_it_works_in_a_search_over_a_pipeline_with_a_scene_transformer():
    data = make_scenes(24, n_classes=3)
    X = [rebuild(scene, lambda _: {"active": None}) for scene in data.data]
    mark = FunctionTransformer(lambda scenes: [mark_active(scene) for scene in scenes])
    model = make_pipeline(mark, GTFClassifier())
    grid, scoring = {"gtfclassifier__lam": [0, 0.8]}, EarlyAccuracy(ratios=(0.5, 1))
    search = GridSearchCV(model, grid, scoring=scoring, cv=GroupKFold(2), error_score="raise")
    assert search.fit(X, data.target, groups=data.groups).best_score_ > 0.9
    assert predict_next_objects(search, [X[0].head(30)])[0][0].label == "bottle"
    assert forecast(search, X[:1]).label.tolist() == [0]
    options = {"groups": data.groups, "cv": 2, "ratios": [0.1, 0.5]}
    np.testing.assert_array_equal(
        observation_curve(clone(model), X, data.target, **options),
        observation_curve(GTFClassifier(), list(map(mark_active, X)), data.target, **options),
    )


def test_cad120_is_predicted_early(data_folder):
    cad = load_cad120(data_folder)
    ratios = [0.1, 0.3, 0.5, 1]
    scores = observation_curve(
        GTFClassifier(), cad.data, cad.target, groups=cad.groups, ratios=ratios
    )
    assert (scores.mean(axis=1) >= [0.78, 0.89, 0.90, 0.93]).all()
