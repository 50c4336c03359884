import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier, PrototypeKernelClassifier
from skaction._learn import Folds, choose_threshold, commit_curve, summarise_frames
from skaction.datasets import load_utd_mhad, make_gestures
from skaction.evaluation import remaining_interval, truncate
from skaction.preprocessing import FillGaps, RemoveMeanPose
from skaction.prototypes import decide


@pytest.fixture(scope="module")
def fitted():
    data = make_gestures(96, n_classes=4, noise=0.03)
    train = data.groups % 2 == 1
    model = make_pipeline(FillGaps(), PrototypeKernelClassifier("kinect_v1"))
    return model.fit(data.data[train], data.target[train]), data.data[~train], data.target[~train]


def test_the_curve_counts_the_first_sure_answer_or_else_the_last():
    confidence = np.array([[0.8, 0.55], [0.9, 0.6], [0.99, 0.7]])  # three checks of two clips
    right = np.array([[0, 0], [1, 0], [1, 1]], bool)
    curve = commit_curve(confidence, right, np.array([[1, 1], [5, 5], [9, 7]]), np.arange(2))
    at = np.searchsorted(curve["threshold"], [0.1, 0.72, 0.85, 0.995])
    assert curve["accuracy"][at].tolist() == [0, 0.5, 1, 1]
    assert curve["mean_frames"][at].tolist() == [1, 4, 6, 8]


def test_the_bound_holds_for_new_people_who_differ():
    rng, groups, held = np.random.default_rng(0), np.arange(200) // 40, []
    for _ in range(100):
        ours, new = rng.random((2, 200)) < rng.beta(8, 2, (2, 5))[:, groups]
        curve = commit_curve(np.ones((1, 200)), ours[None], np.ones((1, 200)), groups)
        held.append(new.mean() >= curve["lower_bound"][0])
    assert 0.85 <= np.mean(held) < 0.99


def test_easy_training_people_do_not_license_an_unsure_answer():
    curve = commit_curve(
        np.full((1, 500), 0.5), np.ones((1, 500), bool), np.ones((1, 500)), range(500)
    )
    assert 0.9 <= choose_threshold(curve, 0.9) < 0.91


def test_without_groups_a_persons_takes_share_a_fold():
    data = make_gestures(120, n_classes=6, n_subjects=5)
    summaries = summarise_frames([x - x[:, :1] for x in data.data])
    folds = Folds.choose(data.target, None, lambda: summaries).index.reshape(4, 30)
    assert np.mean(folds[1:] == folds[0]) > 0.9
    assert np.bincount(folds.ravel()).max() < 60


def test_the_kernel_classifiers_intervals_nest_and_cover(fitted):
    model, X, _ = fitted
    seen = truncate(X, 0.4)
    left = np.array([len(x) - len(part) for x, part in zip(X, seen)])
    half, most = (remaining_interval(model, seen, coverage=c).T for c in (0.5, 0.95))
    assert ((most[0] >= 0) & (most[0] <= half[0]) & (half[1] <= most[1])).all()
    assert np.mean((most[0] <= left) & (left <= most[1])) > 0.85
    assert np.mean(most[1] - most[0]) < left.mean()


def test_a_model_without_held_out_forecasts_has_no_intervals(fitted):
    path = Path(__file__).parents[1] / "saved" / "format-1" / "kernel.pickle"
    old, _, X, _ = pickle.loads(path.read_bytes())
    with pytest.raises(ValueError, match="older version saved it, fit it again"):
        remaining_interval(old, X)
    with pytest.raises(ValueError, match="coverage must be"):
        remaining_interval(*fitted[:2], coverage=80)


def test_a_higher_wish_waits_longer_and_is_met_on_new_subjects(fitted):
    model, X, y = fitted
    hasty, careful = (decide(model, X, accuracy=wish) for wish in (0.5, 0.9))
    assert hasty.n_frames.mean() < careful.n_frames.mean() < 0.5 * np.mean([len(x) for x in X])
    assert np.mean(careful.label == y) >= max(np.mean(hasty.label == y), 0.9)


def test_a_dear_delay_answers_at_once_and_a_cheap_one_waits(fitted):
    model, X, _ = fitted
    assert (decide(model, X, delay_cost=1).n_frames == 1).all()
    assert decide(model, X, delay_cost=1e-4).n_frames.mean() > 5


def test_a_growing_recording_waits_and_then_keeps_its_answer(fitted):
    model, X, _ = fitted
    commit, label, confidence, (n,) = decide(model, X[:1], accuracy=0.9)
    lengths = np.arange(1, len(X[0]) + 1)
    prefixes = [X[0][:length] for length in lengths]
    live = decide(model, prefixes, accuracy=0.9)
    assert commit[0]
    assert_array_equal(live.commit, lengths >= n)
    assert_array_equal(live.n_frames, np.minimum(lengths, n))
    assert_array_equal(live.confidence[:n], model.predict_proba(prefixes[:n]).max(axis=1))
    assert set(live.label[n - 1 :]) == set(label)
    assert set(live.confidence[n - 1 :]) == set(confidence)


def test_an_accuracy_out_of_reach_warns():
    X = np.random.default_rng(0).normal(size=(30, 8))
    model = PrototypeKernelClassifier().fit(X, np.arange(30) % 3)
    with pytest.warns(UserWarning, match="out of reach"):
        decide(model, X, accuracy=0.99)


def test_what_cannot_be_decided_is_refused(fitted):
    model, X, y = fitted
    for wishes in {}, {"accuracy": 0.9, "delay_cost": 0.1}:
        with pytest.raises(ValueError, match="either accuracy"):
            decide(model, X, **wishes)
    with pytest.raises(ValueError, match="at most 1"):
        decide(model, X, accuracy=90)
    with pytest.raises(TypeError, match="no calibrated confidence"):
        decide(NearestPrototypeClassifier().fit(X, y), X, accuracy=0.9)
    with pytest.raises(ValueError, match="could be held out"):
        decide(PrototypeKernelClassifier().fit(X[:4], y[:4]), X, accuracy=0.9)
    ahead = make_pipeline(RemoveMeanPose(), PrototypeKernelClassifier()).fit(X[:12], y[:12])
    with pytest.raises(ValueError, match="reads later frames"):
        decide(ahead, X, delay_cost=0.1)


def test_repeated_takes_do_not_make_the_rule_hasty(data_folder):
    data = load_utd_mhad(data_folder)  # each person's four takes start in the same pose
    train, test = ((data.groups % 2 == odd) & (data.target < 8) for odd in (1, 0))
    model = PrototypeKernelClassifier(data.skeleton).fit(data.data[train], data.target[train])
    decision = decide(model, data.data[test], accuracy=0.8)
    assert np.mean(decision.label == data.target[test]) > 0.8


def test_a_wish_out_of_reach_does_not_wait_for_next_to_nothing():
    accuracy = np.array([0.6, 0.799, 0.8])
    curve = {"threshold": np.array([0.9, 0.95, np.inf]), "accuracy": accuracy}
    with pytest.warns(UserWarning, match="out of reach"):
        assert choose_threshold(curve | {"lower_bound": accuracy - 0.1}, 0.9) == 0.95
