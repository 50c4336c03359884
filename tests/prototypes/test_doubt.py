"""Confidence falls, and decide waits, on input that is unlike the training recordings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.pipeline import make_pipeline

from skaction import (
    CalibratedEarlyClassifier,
    HoPTransformer,
    NearestPrototypeClassifier,
    PrefixClassifier,
    PrototypeKernelClassifier,
)
from skaction._learn import Answers, Familiarity
from skaction.datasets import make_gestures
from skaction.evaluation import forecast, remaining_interval, truncate
from skaction.preprocessing import FillGaps, PoseFeatures
from skaction.prototypes import decide

pytestmark = pytest.mark.filterwarnings("ignore:accuracy=.* is out of reach")
NEAREST = make_pipeline(PoseFeatures("kinect_v1"), NearestPrototypeClassifier())
MODELS = {
    "kernel": lambda: PrototypeKernelClassifier("kinect_v1"),
    "nearest": lambda: CalibratedEarlyClassifier(NEAREST),
}


def held(clip, rng, jitter=0.003):
    return clip[0] + rng.normal(0, jitter, (60, *clip.shape[1:]))


UNFAMILIAR = {
    "noise": lambda x, rng: rng.normal(size=x.shape),
    "wrong vertical": lambda x, rng: x[..., [0, 2, 1]] * [1, -1, 1],
    "shuffled joints": lambda x, rng: x[:, rng.permutation(20)],
    "stillness": held,
    "a shaky tracker's stillness": lambda x, rng: held(x, rng, 0.02),
}


@pytest.fixture(scope="module")
def split():
    data = make_gestures(96, n_classes=4)
    # One class moves more than the rest, so that nonsense resembles it.
    X = np.array(
        [x[0] + (x - x[0]) * (0.4 + 0.6 * (y == 0)) for x, y in zip(data.data, data.target)], object
    )
    train = data.groups <= 6
    return X[train], data.target[train], X[~train], data.target[~train]


@pytest.fixture(scope="module", params=MODELS)
def model(request, split):
    return MODELS[request.param]().fit(*split[:2])


@pytest.mark.parametrize("kind", UNFAMILIAR)
def test_unfamiliar_input_is_doubted_and_waited_on(model, split, kind):
    rng = np.random.default_rng(0)
    queries = [UNFAMILIAR[kind](x, rng) for x in split[2][:12]]
    assert not decide(model, queries, accuracy=0.8).commit.any()
    assert model.score_samples(queries).mean() < 0.05
    assert forecast(model, queries).confidence.mean() < 0.5


def test_new_people_are_not_doubted(model, split):
    *_, X, y = split
    familiarity, decision = model.score_samples(X), decide(model, X, accuracy=0.8)
    assert ((familiarity >= 0) & (familiarity <= 1)).all()
    assert familiarity.mean() > 0.1
    assert np.median(forecast(model, X).confidence) > 0.9
    assert np.mean(decision.commit & (decision.label == y)) > 0.85


def test_doubt_does_not_change_the_class_that_is_named(split):
    rng, (X, y, queries, _) = np.random.default_rng(0), split
    odd = [change(x, rng) for change in UNFAMILIAR.values() for x in queries[:3]][:9]
    model = CalibratedEarlyClassifier(NEAREST).fit(X, y)
    assert_array_equal(model.predict(odd), model.estimator_.predict(odd))


def test_a_still_start_changes_neither_the_answer_nor_the_time_left(split):
    rng, (X, y, queries, truth) = np.random.default_rng(0), split
    model = PrototypeKernelClassifier("kinect_v1").fit(X, y)
    late = [np.concatenate([held(x, rng), x]) for x in queries]
    decision = decide(model, late, accuracy=0.8)
    assert (decision.n_frames > 60).all()
    assert np.mean(decision.label == truth) > 0.9
    half = truncate(queries, 0.5)
    late_half = [x[: 60 + len(part)] for x, part in zip(late, half)]
    assert model.score(late_half, truth) > 0.9
    left, late_left = (forecast(model, each).remaining_frames for each in (half, late_half))
    assert np.median(np.abs(left - late_left)) < 4
    intervals = remaining_interval(model, half), remaining_interval(model, late_half)
    assert np.median(np.abs(np.diff(intervals, axis=0))) < 6


def test_a_held_pose_is_not_doubted_where_training_holds_poses():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X = rng.normal(size=(3, 1, 6))[y] + rng.normal(0, 0.1, (60, 1, 6))
    X = list(X + rng.normal(0, 0.02, (60, 30, 6)))
    model = PrototypeKernelClassifier().fit(X[:45], y[:45])
    decision = decide(model, X[45:], accuracy=0.8)
    assert decision.commit.mean() > 0.8
    assert_array_equal(decision.label, y[45:])


@pytest.mark.parametrize(
    "options",
    [{"class_weight": {0: 30}}, {"class_weight": {1: 0.01}}, {"alpha": 10.0}, {"n_landmarks": 4}],
)
def test_the_promise_holds_under_parameters_that_move_the_scores(options):
    data = make_gestures(128, n_classes=4, noise=0.03)
    train = data.groups % 2 == 1
    model = PrototypeKernelClassifier("kinect_v1", **options)
    model.fit(data.data[train], data.target[train], groups=data.groups[train])
    decision = decide(model, data.data[~train], accuracy=0.8)
    assert np.mean(decision.label == data.target[~train]) >= 0.8


def test_familiarity_is_the_share_of_held_out_prefixes_that_fit_no_better():
    distances, named = np.arange(1.0, 11.0)[:, None], np.zeros((10, 1), int)
    familiarity = Familiarity.learn(distances, named, 1)
    queries, zeros = np.array([0.5, 3.0, 7.5, 99.0]), np.zeros(4, int)
    assert_allclose(familiarity.share_worse(queries, zeros, zeros), [1, 0.8, 0.3, 0])
    trust = familiarity.trust(queries, zeros, zeros)
    assert trust[0] > trust[2] > 0.95 > 1e-6 > trust[3]


def test_a_class_that_leads_clearly_with_an_unusually_low_score_is_not_committed_to(split):
    calibration = PrototypeKernelClassifier("kinect_v1").fit(*split[:2]).calibration_
    scores = np.array([[[1, 0, 0, 0], [0.3, -0.7, -0.7, -0.7]]])
    lengths = np.full((1, 2), calibration.checks[-1])
    answers = Answers(scores, 0 * scores, 0 * scores, np.ones((1, 2)), lengths, lengths)
    _, probabilities, ((usual, low),) = calibration.at_checks(answers)
    assert probabilities.max(axis=2).min() > 0.9
    assert low < 0.5 < 0.9 < usual


def test_logits_are_the_probabilities_before_doubt(split):
    model = PrototypeKernelClassifier("kinect_v1").fit(*split[:2])
    X = [split[0][0], np.random.default_rng(0).normal(size=split[0][0].shape)]
    (sure, fooled), (familiar, noise) = softmax(model.predict_logits(X), 1), model.predict_proba(X)
    np.testing.assert_allclose(sure, familiar, atol=0.02)
    assert noise.argmax() == fooled.argmax()
    assert np.ptp(noise) < np.ptp(fooled) / 10


def test_only_a_classifier_that_can_assess_its_answers_has_score_samples():
    assert hasattr(CalibratedEarlyClassifier(NEAREST), "score_samples")
    other = PrefixClassifier(NearestPrototypeClassifier())
    assert not hasattr(CalibratedEarlyClassifier(other), "score_samples")


@pytest.mark.parametrize(
    "estimator",
    [
        PrototypeKernelClassifier(n_landmarks=4),
        PrototypeKernelClassifier("kinect_v1", n_landmarks=4),
        NearestPrototypeClassifier(),
        CalibratedEarlyClassifier(NearestPrototypeClassifier()),
        FillGaps(),
        HoPTransformer(),
    ],
)
def test_exchanged_joints_and_axes_are_refused_by_every_method(split, estimator):
    X, y = split[0][:8], split[1][:8]
    estimator, exchanged = estimator.fit(X, y), [X[0], X[1].transpose(0, 2, 1)]
    methods = "predict", "predict_proba", "forecast", "score_samples", "transform"
    for method in filter(None, (getattr(estimator, name, None) for name in methods)):
        with pytest.raises(ValueError, match=r"X\[1\] has frames of shape \(3, 20\)"):
            method(exchanged)
    with pytest.raises(ValueError, match=r"X\[1\] has frames of shape \(3, 20\)"):
        estimator.fit(exchanged, [0, 1])
