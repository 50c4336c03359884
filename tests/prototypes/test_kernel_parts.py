import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import Ridge

from skaction import PrototypeKernelClassifier
from skaction._body._anatomy import find_limbs, swap_sides
from skaction._core._parallel import stop_flag
from skaction._learn._calibration import fit_sharpness, folds_of_lookalikes
from skaction.alignment import pairwise_costs
from skaction.datasets import load_utkinect, make_gestures
from skaction.evaluation import predict_early
from skaction.preprocessing import Skeleton
from skaction.prototypes._heads import fit_head
from skaction.prototypes._pooling import running_log_moments, running_statistics


@given(st.integers(0, 99), st.integers(1, 5), st.lists(st.integers(1, 12), min_size=1, max_size=4))
def test_running_statistics_are_those_of_each_prefix(seed, width, cuts):
    frames, cuts = np.random.default_rng(seed).normal(size=(12, width)), np.sort(cuts)
    results = zip(cuts, running_statistics(frames, cuts), running_log_moments(frames, cuts))
    for n, statistics, upper in results:
        x = frames[:n]
        assert_allclose(statistics, np.hstack([x.mean(0), x.std(0) ** 0.5, x.min(0), x.max(0)]))
        log = np.zeros((width + 1, width + 1))
        log[np.triu_indices(width + 1)] = upper
        values, vectors = np.linalg.eigh(log, "U")
        x = np.column_stack([x, np.ones(n)])
        moments = x.T @ x / n + 0.01 * np.eye(width + 1)
        assert_allclose(vectors * np.exp(values) @ vectors.T, moments, atol=1e-9)
    assert_allclose(product(frames, frames.T.copy()), frames @ frames.T)


def test_the_kernel_is_the_weighted_mean_of_its_terms_for_the_better_image():
    data, head = make_gestures(20, n_classes=2), 6
    kernel = PrototypeKernelClassifier("kinect_v1").fit(data.data[1:], data.target[1:])._kernel
    cut = kernel.grid[[head]]
    landmarks = [kernel._encode(x, cut, False)[0] for x in data.data[1:]]
    statistics, moments = (np.array([z.pooled[kind][0] for z in landmarks]) for kind in (0, 1))
    spread = statistics.std(axis=0)
    terms = []
    for image in kernel._encode(data.data[0], cut, True):
        *aligned, seen = (
            pairwise_costs([x[: cut[0]]], [z.aligned[v] for z in landmarks], metric=metric)[0]
            for v, (x, metric) in enumerate(zip(image.aligned, kernel.metrics))
        )
        gaps = (statistics - image.pooled[0]) / (spread + 0.1 * spread.mean() + 1e-3)
        pooled = np.linalg.norm(gaps, axis=1), ((moments - image.pooled[1]) ** 2).sum(axis=1)
        costs = np.array([*aligned, *pooled, seen]) / kernel.learnt["medians"][:, [head]]
        terms.append(kernel.learnt["weights"][:, None] * np.exp(-costs))
    expected = np.maximum(terms[0][:-1].sum(axis=0), terms[1][:-1].sum(axis=0)) + terms[0][-1]
    found = kernel([data.data[0]], cut[None], np.array([[head]]), stop_flag())
    assert_allclose(found[0, 0], expected, rtol=1e-4)


def test_a_head_is_ridge_regression_and_its_held_out_scores_never_saw_their_fold():
    rng = np.random.default_rng(0)
    rows, targets = rng.random((30, 10)), np.eye(3)[np.arange(30) % 3]
    landmarks, folds = np.arange(0, 30, 3), np.arange(30) % 4

    def ridge(train, columns):
        x = rows[:, columns] - rows[:, columns].mean(axis=1, keepdims=True)
        return Ridge(0.1 * x[train].var(axis=0).sum()).fit(x[train], targets[train]).predict(x)

    coef, intercept, held_out = fit_head(rows, targets, landmarks, folds, 0.1)
    assert_allclose(rows @ coef + intercept, ridge(folds >= 0, landmarks >= 0), atol=1e-8)
    expected = ridge(folds != 1, folds[landmarks] != 1)[folds == 1]
    assert_allclose(held_out[folds == 1], expected, atol=1e-8)


def test_calibration_finds_the_factors_that_labels_were_drawn_with():
    rng, cuts = np.random.default_rng(0), np.tile([1, 4], (4000, 1))
    scores = rng.normal(scale=0.2, size=(4000, 3))
    codes = (softmax(8 * scores, axis=1).cumsum(axis=1) < rng.random((4000, 1))).sum(axis=1)
    factors = fit_sharpness(np.stack([2 * scores, scores], axis=1), codes, cuts)
    assert_allclose(factors, [4, 8], rtol=0.1)


def test_takes_by_one_person_share_a_fold():
    rng, people = np.random.default_rng(0), np.arange(30) % 10
    points = rng.normal(size=(10, 20))[people] + rng.normal(scale=0.1, size=(30, 20))
    rows = np.exp(-np.linalg.norm(points[:, None] - points[:20], axis=2) / 6)
    folds = folds_of_lookalikes(rows[:, None], np.zeros(30, int), np.arange(20))
    assert (folds == folds[people]).all()
    assert len(set(folds)) == 5


def test_a_style_that_half_of_a_class_shares_is_not_held_out_at_once():
    rng, seated = np.random.default_rng(0), np.arange(10) % 2
    points = rng.normal(size=(10, 50)) + 5 * seated[:, None]
    rows = np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 50)
    folds = folds_of_lookalikes(rows[:, None], np.zeros(10, int), np.arange(10))
    assert len(set(folds[seated == 1])) >= 3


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
