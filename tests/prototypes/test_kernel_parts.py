import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import Ridge

from skaction import PrototypeKernelClassifier
from skaction._body._anatomy import find_limbs, swap_sides
from skaction._features import learn_body, learn_signals
from skaction._learn import Folds, Linear, MovementMeter, Sharpness, fit_ridge
from skaction.alignment import pairwise_costs
from skaction.datasets import load_msr_daily_activity, load_utkinect, make_gestures
from skaction.evaluation import predict_early
from skaction.preprocessing import Skeleton
from skaction.prototypes._lattice import Lattice
from skaction.prototypes._pooling import running_log_moments, running_statistics


@given(st.integers(0, 99), st.integers(1, 5), st.lists(st.integers(1, 12), min_size=1, max_size=4))
def test_running_statistics_are_those_of_each_prefix(seed, width, cuts):
    frames = np.random.default_rng(seed).normal(size=(12, width)).astype(np.float32)
    both = frames, np.zeros(1, np.intp), np.sort(cuts)[None]
    for n, statistics, upper in zip(
        both[2][0], running_statistics(*both)[0], running_log_moments(*both)[0]
    ):
        x = frames[:n].astype(float)
        expected = np.hstack([x.mean(0), x.std(0) ** 0.5, x.min(0), x.max(0)])
        assert_allclose(statistics, expected, atol=1e-3)
        x = np.column_stack([x, np.ones(n)])
        values, vectors = np.linalg.eigh(x.T @ x / n + 0.01 * np.eye(width + 1))
        log = vectors * np.log(values) @ vectors.T
        assert_allclose(upper, log[np.triu_indices(width + 1)], atol=0.02)


@given(st.integers(0, 99), st.integers(1, 9), st.integers(1, 40))
def test_a_linear_map_is_a_product_whose_bits_do_not_depend_on_the_batch(seed, n, width):
    rng = np.random.default_rng(seed)
    rows, matrix, centre = rng.normal(size=(n, 7)), rng.normal(size=(3, width)), rng.normal(size=3)
    linear = Linear(matrix, centre, [6, 0, 2])
    assert_allclose(linear(rows), (rows[:, [6, 0, 2]] - centre) @ matrix, atol=1e-4)
    assert (linear(rows[-1:]) == linear(rows)[-1]).all()


def test_an_aligned_term_is_the_open_ended_cost_between_projected_tables():
    data = make_gestures(12, n_classes=2)
    model = PrototypeKernelClassifier("kinect_v1").fit(data.data[1:], data.target[1:])
    features, term = model.features_, model.kernel_.terms[0]
    clips = [features.prepare(x).action() for x in (data.data[0], *model.prototypes_)]
    tables = (features.tables([clip], features.count_steps([clip])[:, None])[0] for clip in clips)
    first, *others = ((each.rows[:, term.columns] - term.centre) @ term.axes for each in tables)
    found = model._predictor.landmarks.costs(clips[:1], np.array([[5]]), np.array([[3]]))[0, 0, 0]
    assert_allclose(found, pairwise_costs([first[:5]], others, metric="oe_dtw")[0], rtol=1e-3)


@given(st.integers(0, 99), st.integers(2, 30), st.integers(1, 200))
def test_lattice_distances_are_euclidean_with_the_same_bits_in_any_batch(seed, n, width):
    points, rows = np.random.default_rng(seed).normal(5, 1, (2, n + 8, width)).astype(np.float32)
    lattice = Lattice(points, standardise=False)
    found = lattice.squared_distances(rows)
    assert_allclose(np.sqrt(found) * lattice.unit, cdist(rows, points), atol=8 * lattice.unit)
    assert (lattice.squared_distances(rows[-1:]) == found[-1]).all()


@given(st.integers(0, 99), st.integers(1, 20), st.integers(2, 6))
def test_movement_is_the_greatest_product_of_two_displacements_so_far(seed, n, window):
    rng = np.random.default_rng(seed)
    frames, weights = rng.normal(size=(n, 3)).cumsum(axis=0), rng.random(3)
    frames[rng.random((n, 3)) < 0.1] = np.nan
    products = np.zeros(n)
    for t in range(2, n):
        first = max(t - window, 0)
        both = (frames[t] - frames[first + 1]) * (frames[t - 1] - frames[first])
        products[t] = np.nansum(
            weights * (both - np.diff(frames[t - 2 : t + 1], 2, axis=0)[0] ** 2 / 6)
        )
    expected = [np.sqrt(products[: t + 1].max()) for t in range(n)]
    assert_allclose(MovementMeter(window, weights)(frames), expected)


def test_a_bodys_table_holds_what_its_blocks_are_named():
    clips, skeleton = make_gestures(6).data, Skeleton.named("kinect_v1")
    body = learn_body(skeleton, clips, 2, mirror=True, orient=False)
    table, mirrored = (body.describe(clips[0], 2, image) for image in (0, 1))
    pose, motion = (table[:, body.blocks[k]].reshape(-1, 20, 3) for k in ("pose", "motion"))
    (i, j), (child, parent) = body.pairs.T, skeleton.tree().T
    bones = pose[:, child] - pose[:, parent]
    for name, expected in [
        ("speed", np.linalg.norm(motion, axis=2) ** 0.5),
        ("gaps", np.linalg.norm(pose[:, i] - pose[:, j], axis=2)),
        ("bones", 0.5 * bones / np.linalg.norm(bones, axis=2, keepdims=True)),
    ]:
        assert_allclose(table[:, body.blocks[name]].ravel(), expected.ravel(), atol=1e-4)
    flipped = pose[:, swap_sides(skeleton)[0]] * [-1, 1, 1]
    assert_allclose(mirrored[:, body.blocks["pose"]].ravel(), flipped.ravel())


def test_the_signals_table_holds_exponential_averages():
    x = np.random.default_rng(0).normal(size=(60, 2)).cumsum(axis=0)
    signals = learn_signals([x], 3, 9, 12, codes=np.zeros(1, int))
    table, z = (
        signals.describe(x),
        pd.DataFrame((x - signals.centre) * signals.scale),
    )
    value = z.ewm(span=3, adjust=False).mean()
    assert_allclose(table[:, signals.blocks["value"]], value)
    assert_allclose(table[:, signals.blocks["level"]], z.ewm(span=9, adjust=False).mean())
    assert_allclose(table[9:, signals.blocks["change"]], value.diff(9)[9:], atol=1e-12)


def test_a_head_is_ridge_regression_and_its_held_out_scores_never_saw_their_fold():
    rng = np.random.default_rng(0)
    rows, targets = rng.random((30, 10)), np.eye(3)[np.arange(30) % 3]
    landmarks, folds = np.arange(0, 30, 3), np.arange(30) % 4

    def ridge(train, columns):
        x = rows[:, columns] - rows[:, columns].mean(axis=1, keepdims=True)
        return Ridge(0.1 * x[train].var(axis=0).sum()).fit(x[train], targets[train]).predict(x)

    coef, intercept, held_out = fit_ridge(rows, targets, np.ones(30), folds, folds[landmarks], 0.1)
    assert_allclose(rows @ coef + intercept, ridge(folds >= 0, landmarks >= 0), atol=1e-8)
    expected = ridge(folds != 1, folds[landmarks] != 1)[folds == 1]
    assert_allclose(held_out[folds == 1], expected, atol=1e-8)


def test_calibration_finds_the_factors_that_labels_were_drawn_with():
    rng, cuts = np.random.default_rng(0), np.tile([1, 4], (4000, 1))
    scores = rng.normal(scale=0.2, size=(4000, 3))
    codes = (softmax(8 * scores, axis=1).cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    by_check = np.stack([2 * scores, scores], axis=1)
    factors = Sharpness.fit(by_check, 0 * by_check, codes, cuts)[0].factors
    assert_allclose(factors, [4, 8], rtol=0.1)


@pytest.mark.parametrize("count", range(2, 8))
def test_few_unlike_recordings_fill_as_many_folds_as_they_can(count):
    rows = np.random.default_rng(0).normal(size=(count, 20, 1))
    assert len(Folds.choose(np.zeros(count, int), None, lambda: rows).splits()) == min(count, 5)


def test_takes_by_one_person_share_a_fold():
    rng, people = np.random.default_rng(0), np.arange(30) % 10
    points = rng.normal(size=(10, 20))[people] + rng.normal(scale=0.1, size=(30, 20))
    rows = np.exp(-np.linalg.norm(points[:, None] - points[:20], axis=2) / 6)
    folds = Folds.choose(np.zeros(30, int), None, lambda: rows[:, None]).index
    assert (folds == folds[people]).all()
    assert len(set(folds)) == 5


@pytest.mark.parametrize(
    ("name", "bases"),
    [
        ("kinect_v2", "left_hip right_hip left_shoulder right_shoulder"),
        ("coco", "left_hip right_hip nose left_shoulder right_shoulder"),
        (
            "mediapipe_hand",
            "thumb_cmc index_finger_mcp middle_finger_mcp ring_finger_mcp pinky_mcp",
        ),
    ],
)
def test_limbs_come_from_the_tree(name, bases):
    skeleton = Skeleton.named(name)
    assert {skeleton.nodes[limb[0]] for limb in find_limbs(skeleton)} == set(bases.split())


@pytest.mark.parametrize(
    "pair",
    [
        ("LeftArm", "RightArm"),
        ("arm_left", "arm_right"),
        ("l_arm", "r_arm"),
        ("LArm", "RArm"),
        ("arm.L", "arm.R"),
        ("HipLeft", "HipRight"),
        ("HipL", "HipR"),
        ("lhip", "rhip"),
        ("LASI", "RASI"),
    ],
)
def test_sides_are_found_however_they_are_spelt(pair):
    joints = ["root", *pair, "lip", "rip"]
    twins, lefts = swap_sides(Skeleton(joints, [("root", name) for name in joints[1:]], "root"))
    assert (twins.tolist(), lefts.tolist()) == ([0, 2, 1, 3, 4], [1])


def test_real_actions_of_new_people_are_recognised_with_honest_confidence(data_folder):
    data = load_utkinect(data_folder)
    odd = data.groups % 2 == 1
    model = PrototypeKernelClassifier(data.skeleton).fit(data.data[odd], data.target[odd])
    ratios = (0.4, 0.6, 1)
    probabilities = predict_early(model, data.data[~odd], ratios=ratios, method="predict_proba")
    right = probabilities.argmax(axis=2) == data.target[~odd]
    assert (right.mean(axis=1) >= [0.86, 0.89, 0.91]).all()
    assert abs(probabilities.max(axis=2).mean() - right.mean()) < 0.05


def test_a_style_that_half_of_each_class_shares_is_not_held_out_at_once(data_folder):
    """Its people did each activity once seated and once standing."""
    data = load_msr_daily_activity(data_folder)
    odd = data.groups % 2 == 1
    model = PrototypeKernelClassifier(data.skeleton).fit(data.data[odd], data.target[odd])
    sure = model.predict_proba(data.data[~odd]).max(axis=1).mean()
    assert sure == pytest.approx(model.score(data.data[~odd], data.target[~odd]), abs=0.1)
