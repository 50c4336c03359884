import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from skaction import PrototypeKernelClassifier
from skaction._body._skeleton import LAYOUTS
from skaction.datasets import make_gestures
from skaction.evaluation import forecast, predict_early, truncate
from skaction.preprocessing import Skeleton

SWAPPED = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15]


@pytest.fixture(scope="module")
def split():
    data = make_gestures(64, n_classes=4)
    train = data.groups % 2 == 1
    return data.data[train], data.target[train], data.data[~train], data.target[~train]


@pytest.fixture(scope="module")
def model(split):
    return PrototypeKernelClassifier("kinect_v1").fit(*split[:2])


def mirrored(X):
    return [clip[:, SWAPPED] * [-1, 1, 1] for clip in X]


def turned(X, degrees):
    return [clip @ Rotation.from_euler("y", degrees, degrees=True).as_matrix() for clip in X]


def test_scikit_learns_checks_run_and_pass():
    exempt = {"check_sample_weight_equivalence_on_dense_data": "Copies fall in other folds."}
    results = check_estimator(
        PrototypeKernelClassifier(), expected_failed_checks=exempt, on_skip=None
    )
    assert sum(result["status"] == "passed" for result in results) >= 50


def test_new_subjects_are_recognised_from_half_a_clip(model, split):
    assert model.score(truncate(split[2], 0.5), split[3]) > 0.95


@settings(max_examples=10)
@given(st.lists(st.integers(1, 35), min_size=3, max_size=12))
def test_one_pass_gives_the_bits_of_each_prefix_alone(model, split, lengths):
    X, lengths = split[2][:3], np.resize(lengths, (len(lengths) // 3, 3))
    together = model.predict_prefixes(X, lengths, method="predict_proba")
    alone = [[model.predict_proba([x[:n]])[0] for x, n in zip(X, row)] for row in lengths]
    assert_array_equal(together, alone)
    assert_array_equal(model.predict_prefixes(X, lengths), together.argmax(axis=2))


def test_threads_change_no_bit(model, split):
    expected = model.predict_proba(split[2])
    assert_array_equal(clone(model).set_params(n_jobs=2).fit(*split[:2]).coef_, model.coef_)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(model.predict_proba, [split[2]] * 2):
            assert_array_equal(result, expected)


@pytest.mark.parametrize("factor", [1e-6, 1000, 1e80])
@pytest.mark.parametrize("skeleton", ["kinect_v1", None])
def test_units_do_not_matter(split, skeleton, factor):
    X, y, queries = split[0][:16], split[1][:16], truncate(split[2][:8], 0.25)
    one, other = (
        PrototypeKernelClassifier(skeleton).fit(X * f, y).predict_proba(queries * f)
        for f in (1, factor)
    )
    assert_allclose(one, other, atol=1e-3)


def test_a_saved_model_answers_alike_even_after_its_parameters_change(split):
    model = PrototypeKernelClassifier("kinect_v1", n_landmarks=8).fit(*split[:2])
    expected = model.predict_proba(split[2][:4])
    model.set_params(mirror=False, skeleton=None, views=[[0]], n_steps=3)
    saved = skops.io.dumps(model)
    trusted = ["skaction.PrototypeKernelClassifier", "skaction.preprocessing.Skeleton"]
    for loaded in pickle.loads(pickle.dumps(model)), skops.io.loads(saved, trusted=trusted):
        assert_array_equal(loaded.predict_proba(split[2][:4]), expected)


def test_left_handed_performers_are_recognised(model, split):
    assert model.score(mirrored(split[2]), split[3]) > 0.9
    plain = clone(model).set_params(mirror=False).fit(*split[:2])
    assert plain.score(mirrored(split[2]), split[3]) < 0.7


def test_a_turned_camera_does_not_matter(model, split):
    assert model.score(turned(split[2], 120), split[3]) > 0.9
    plain = clone(model).set_params(orient=False).fit(*split[:2])
    assert plain.score(turned(split[2], 120), split[3]) < 0.8


def test_the_vertical_axis_is_found_from_the_body(split):
    z_up = [
        [clip[..., [2, 0, 1]] for clip in X] for X in (split[0], turned(mirrored(split[2]), 70))
    ]
    assert (
        PrototypeKernelClassifier("kinect_v1").fit(z_up[0], split[1]).score(z_up[1], split[3]) > 0.9
    )


@pytest.mark.parametrize("change", [mirrored, lambda X: turned(X, 90)])
def test_classes_that_differ_only_in_side_or_direction_are_told_apart(split, change):
    X, y, queries, labels = split
    model = PrototypeKernelClassifier("kinect_v1").fit([*X, *change(X)], [*y, *y + 4])
    assert model.score([*queries, *change(queries)], [*labels, *labels + 4]) > 0.95
    assert len(model.sided_classes_) == (8 if change is mirrored else 0)


def test_only_classes_that_mirror_one_another_are_exempt_from_mirroring(split):
    X, y, queries, labels = split
    model = PrototypeKernelClassifier("kinect_v1").fit([*X, *mirrored(X[y == 0])], [*y, *[9] * 8])
    assert model.sided_classes_.tolist() == [0, 9]
    assert model.score(mirrored(queries), np.where(labels == 0, 9, labels)) > 0.9


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_works(name):
    rng, layout = np.random.default_rng(0), LAYOUTS[name]
    for n_dims in layout.dims:
        pose, *moves = rng.normal(size=(3, len(layout.joints), n_dims))
        ramps = [np.linspace(0, 0.5, n)[:, None, None] for n in range(8, 16)]
        X = [pose + ramp * moves[i % 2] for i, ramp in enumerate(ramps)]
        model = PrototypeKernelClassifier(name).fit(X[:6], [0, 1] * 3)
        assert model.predict(X[6:]).tolist() == [0, 1]


def test_a_users_view_brings_out_columns_that_noise_would_drown():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 20, 200)).cumsum(axis=1)
    X[..., 0] = 0.01 * np.sin(np.linspace(0, 6, 20)) * (2 * y[:, None] - 1)
    plain, viewed = (
        PrototypeKernelClassifier(views=views).fit(X[:30], y[:30]).score(X[30:], y[30:])
        for views in (None, [[0], slice(1, None)])
    )
    assert plain < 0.8
    assert viewed > 0.9


def test_no_columns_unit_matters_and_fast_signals_are_told_apart():
    rng, y, t = np.random.default_rng(0), np.arange(40) % 2, np.arange(300)
    X = rng.normal(size=(40, 300, 3)) * [1000, 1, 1e-4]
    X[..., 2] += 6e-4 * np.sin(t * (0.6 + 0.4 * y[:, None]) + rng.uniform(0, 7, (40, 1)))
    assert PrototypeKernelClassifier().fit(X[:20], y[:20]).score(X[20:], y[20:]) > 0.8


def test_classes_of_two_clips_or_few_frames_are_recognised(split):
    X, y, queries, labels = split
    kept = np.append(np.flatnonzero(y != 3), np.flatnonzero(y == 3)[:2])
    model = PrototypeKernelClassifier("kinect_v1").fit(X[kept], y[kept])
    assert model.score(queries[labels == 3], labels[labels == 3]) > 0.8

    def uneven(clips, codes):
        return [x[::4] if code < 2 else x.repeat(5, axis=0) for x, code in zip(clips, codes)]

    assert model.fit(uneven(X, y), y).score(uneven(queries, labels), labels) > 0.9


def test_tempo_counts_only_where_it_tells_classes_apart(model, split):
    X, y, queries, labels = split
    assert model.score([x[::2] for x in queries], labels) > 0.9
    paced = clone(model).fit([*X, *(x[::2] for x in X[y == 0])], [*y, *[9] * 8])
    own = queries[labels == 0]
    assert paced.score([*own, *(x[::2] for x in own)], [0] * 8 + [9] * 8) > 0.9


@pytest.mark.parametrize("n_dims", [2, 3])
def test_size_counts_where_it_tells_classes_apart(split, n_dims):
    def both(clips):
        return [x[..., :n_dims] * size for size in (1, 0.5) for x in clips]

    model = PrototypeKernelClassifier("kinect_v1").fit(both(split[0]), [*split[1], *split[1] + 4])
    assert model.score(both(split[2]), [*split[3], *split[3] + 4]) > 0.9


def test_which_of_two_people_comes_first_does_not_matter(split):
    def pairs(clips, order):
        return [np.hstack([x, 0 * x + x[0] + np.eye(3)[0]][::order]) for x in clips]

    model = PrototypeKernelClassifier(Skeleton.named("kinect_v1").pair())
    model.fit(pairs(split[0], 1), split[1])
    assert model.score(pairs(split[2], 1), split[3]) > 0.9
    assert_allclose(*(model.predict_proba(pairs(split[2], order)) for order in (1, -1)))


def test_fingers_are_not_drowned_by_the_body_and_a_hand_may_be_absent():
    rng, y = np.random.default_rng(0), np.arange(48) % 3
    pose, signs = rng.normal(0, 0.4, (75, 3)), rng.normal(0, 0.015, (3, 21, 3))
    pose[33:54], pose[54:] = (pose[k] + rng.normal(0, 0.04, (21, 3)) for k in (15, 16))
    X = []
    for label in y:
        ramp = np.linspace(0, 1, rng.integers(20, 30))[:, None, None]
        body = ramp * rng.normal(0, 0.08, (33, 3))
        frames = pose + np.hstack(
            [body, body[:, [15] * 21], body[:, [16] * 21] + ramp * signs[label]]
        )
        frames[:, 33:54] *= np.nan if rng.random() < 0.5 else 1
        X.append(frames + rng.normal(0, 0.002, frames.shape))
    model = PrototypeKernelClassifier("mediapipe_holistic").fit(X[:30], y[:30])
    assert model.score(X[30:], y[30:]) > 0.9


def test_joint_names_and_their_columns_give_the_same_view(split):
    by_name, by_column = (
        PrototypeKernelClassifier("kinect_v1", views=[group], n_landmarks=8).fit(*split[:2]).coef_
        for group in (["head"], [9, 10, 11])
    )
    assert_array_equal(by_name, by_column)


def test_a_class_of_one_recording_and_queries_of_any_length_work(split):
    X, y, queries, labels = split
    kept = (y != 3) | (np.arange(len(y)) == 3)
    model = PrototypeKernelClassifier("kinect_v1").fit(X[kept], y[kept])
    assert model.predict(X[y == 3][:2]).tolist() == [3, 3]
    odd = [queries[0][:1], queries[0] * 1e60, np.zeros((5, 20, 3)), queries[0].repeat(5, axis=0)]
    assert_allclose(model.predict_proba(odd).sum(axis=1), 1)
    assert model.predict(odd[-1:]) == labels[0]


@pytest.mark.parametrize(
    ("X", "y"), [([[1.0]], [0]), ([[0, 1, 2], [0, -1]], [0, 1]), (np.ones((4, 5)), [0, 1, 1, 1])]
)
def test_the_smallest_training_sets_give_their_likeliest_labels(X, y):
    expected = [1] * 4 if len(y) == 4 else y
    assert PrototypeKernelClassifier().fit(X, y).predict(X).tolist() == expected


def test_landmarks_are_bounded_and_cover_every_class(split):
    model = PrototypeKernelClassifier("kinect_v1", n_landmarks=10).fit(*split[:2])
    assert sorted(np.bincount(model.prototype_labels_)) == [2, 2, 3, 3]
    assert model.score(*split[2:]) > 0.9
    assert len(model.set_params(n_landmarks=1).fit(*split[:2]).prototypes_) == 4


def test_landmarks_come_from_all_subjects_even_where_they_take_turns():
    subjects = np.arange(64) % 4
    model = PrototypeKernelClassifier(n_landmarks=16).fit(subjects[:, None], np.zeros(64))
    assert {frames.item() for frames in model.prototypes_} == {0, 1, 2, 3}


def test_wide_features_work():
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    X = rng.normal(size=(12, 6, 600)) + rng.normal(size=(2, 1, 600))[y]
    assert PrototypeKernelClassifier().fit(X[:8], y[:8]).score(X[8:], y[8:]) == 1


def test_the_forecast_finds_the_end(model, split):
    cut = truncate(split[2], 0.5)
    result = forecast(model, cut)
    assert_array_equal(result.label, model.predict(cut))
    assert_array_equal(result.confidence, model.predict_proba(cut).max(axis=1))
    assert np.abs(result.progress - 0.5).mean() < 0.06


def test_confidence_is_low_while_nothing_has_happened(model, split):
    start, end = predict_early(model, split[2], ratios=[0.02, 1], method="predict_proba").max(
        axis=2
    )
    assert start.mean() < 0.6
    assert end.mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skeleton": "coco"}, r"X\[0\] has frames of shape"),
        ({"views": "arms"}, "must list groups"),
        ({"views": [0, 1]}, r"views\[0\] is 0"),
        ({"views": [[60]]}, r"A column of views\[0\] must be .* at most 59"),
        ({"skeleton": "kinect_v1", "views": [["tail"]]}, "'tail' is unknown"),
        ({"mirror": "no"}, "mirror must be True or False"),
        ({"n_landmarks": 0}, "n_landmarks must be"),
        ({"alpha": 0}, "alpha must be"),
    ],
)
def test_bad_options_are_named_and_leave_the_model_unfitted(split, options, message):
    model = PrototypeKernelClassifier(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(*split[:2])
    assert not hasattr(model, "classes_")


def test_requests_too_large_for_memory_are_refused():
    with pytest.raises(MemoryError, match=r"frames of X\[1\]"):
        PrototypeKernelClassifier().fit([[0, 1]], [0]).predict(
            [[0], np.broadcast_to(0.0, 22_000_000)]
        )
    with pytest.raises(MemoryError, match="Lower n_landmarks"):
        PrototypeKernelClassifier(n_landmarks=20_000).fit(np.ones((20_000, 2)), [0, 1] * 10_000)
