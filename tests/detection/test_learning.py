"""What a detector learns from each kind of labels, and the rules that it cannot do without."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction import ActionDetector, ActionStream
from skaction.datasets import load_utd_mhad, make_gestures, make_routines, make_streams
from skaction.detection._confidence import Confidence, Trials
from skaction.detection._verifier import HeldOutScores
from skaction.evaluation import segment_f1
from skaction.streaming import spot

DATA = make_routines(8, data="signals")
X, SPANS, QUERIES, TRUTH = DATA.data[:4], DATA.segments[:4], DATA.data[4:], DATA.segments[4:]
GESTURES = make_gestures(96, n_classes=4, n_subjects=4)
BUMP, REST = np.sin(np.linspace(0, np.pi, 20)), np.zeros(30)
KEYS = "data", "target"


@pytest.fixture(scope="module")
def detector():
    with warnings.catch_warnings(action="error"):
        return ActionDetector().fit(X, SPANS)


def by_frame(recording, spans):
    labels = np.full(len(recording), None)
    for label, start, end, *_ in spans:
        labels[start:end] = label
    return labels


def performed(person, code, change=np.asarray):
    """Return a person's repetitions of one gesture, and their spans."""
    clips = GESTURES.data[(GESTURES.groups == person) & (GESTURES.target == code)]
    made = make_streams([change(x - x[0, 0]) for x in clips], [code] * 6, n_actions=6, pause=10)
    return made.streams[0], made.stream_segments[0]


@pytest.fixture(scope="module", params=range(4))
def counter(request):
    """It has seen one set of each of two exercises. Its seeds vary, so that no test needs luck."""
    model = ActionDetector("kinect_v1", random_state=request.param)
    return model.fit(*zip(performed(1, 0), performed(1, 1)))


def paused(x):
    return np.insert(x, len(x) // 2, [x[len(x) // 2]] * 50, axis=0)


def test_neither_the_order_of_recordings_nor_the_form_of_labels_matters(detector):
    other = ActionDetector().fit(X[::-1], [by_frame(*each) for each in zip(X, SPANS)][::-1])
    assert other.predict(QUERIES) == detector.predict(QUERIES)
    assert detector.score(QUERIES, TRUTH) > 0.95


def test_probabilities_are_by_frame_with_the_background_last(detector):
    (table,), names = detector.predict_proba(QUERIES[:1]), np.array([*detector.classes_, None])
    assert_allclose(table.sum(axis=1), np.ones(len(QUERIES[0])))
    assert np.mean(names[table.argmax(axis=1)] == by_frame(QUERIES[0], TRUTH[0])) > 0.9


def test_at_a_threshold_of_0_every_candidate_is_a_segment(counter):
    odd = np.concatenate([performed(2, code)[0] for code in range(4)])
    (candidates,) = counter.candidates([odd])
    assert any(each.reason for each in candidates)
    found = spot(counter, odd, threshold=0)
    assert [(*s[:3], s.confidence) for s in found] == [each[:4] for each in candidates]


def test_offline_segments_come_at_the_end_and_equal_predict():
    offline = ActionDetector(delay=np.inf).fit(X[:2], SPANS[:2])
    stream = ActionStream(offline)
    assert stream.extend(QUERIES[0]).finished == []
    assert stream.finish() == offline.predict(QUERIES[:1])[0]
    assert offline.score(QUERIES, TRUTH) > 0.9


def test_where_every_training_frame_has_a_label_so_has_every_answer():
    labels = np.repeat(["up", "down", "flat"] * 3, 20)
    frames = np.tile(np.r_[BUMP, -BUMP, 0 * BUMP], 3)
    query = np.r_[frames[10:], np.random.default_rng(0).normal(size=50), REST]
    (found,) = ActionDetector().fit([frames], [labels]).predict([query])
    assert None not in by_frame(query, found)


def test_ignored_frames_teach_nothing():
    frames = np.tile(np.r_[REST, BUMP], 8)
    few = [[("up", 30, 50), ("up", 80, 100)], []]
    model = ActionDetector(unlabelled="ignore").fit([frames, np.tile(REST, 3)], few)
    assert len(model.predict([frames])[0]) == 8


def test_an_action_that_nobody_labelled_does_not_teach_the_opposite():
    rng = np.random.default_rng(0)
    recordings = [rng.normal(np.tile(np.r_[REST, BUMP], 10), 0.03) for _ in range(6)]
    spans = [[("up", 50 * k + 30, 50 * k + 50) for k in range(10) if (k + i) % 3] for i in range(5)]
    (table,) = ActionDetector().fit(recordings[:5], spans).predict_proba(recordings[5:])
    assert table[40::50, 0].mean() > 0.8


def test_partial_fit_teaches_a_loaded_detector_a_class_from_three_clips():
    known = GESTURES.target < 3
    trained, new = known & (GESTURES.groups < 3), ~known & (GESTURES.groups < 3)
    saved = pickle.dumps(ActionDetector("kinect_v1").fit(*(GESTURES[k][trained] for k in KEYS)))
    model = pickle.loads(saved).partial_fit(GESTURES.data[new][:3], [3] * 3)
    asked = make_streams(*(GESTURES[k][GESTURES.groups == 4] for k in KEYS), pause=20)
    assert model.classes_.tolist() == [0, 1, 2, 3]
    by_class = segment_f1(asked.stream_segments, model.predict(asked.streams), by_class=True)
    assert min(by_class.values()) > 0.85


def test_one_set_teaches_it_to_count_a_stranger_who_stands_otherwise(counter):
    posture = np.random.default_rng(0).normal(0, 0.12, (20, 3))
    assert counter.score(*zip(performed(3, 0, lambda x: x + posture))) > 0.9


def test_a_shallow_repetition_is_counted(counter):
    assert counter.score(*zip(performed(2, 0, lambda x: x[0] + 0.45 * (x - x[0])))) > 0.9


def test_a_repetition_may_pause_midway(counter):
    assert counter.score(*zip(performed(2, 0, paused))) > 0.9


def test_an_action_may_pause_midway():
    X, y, train = GESTURES.data, GESTURES.target, GESTURES.groups < 4
    asked = make_streams([paused(x) for x in X[~train]], y[~train], pause=20)
    model = ActionDetector("kinect_v1").fit(X[train], y[train])
    assert model.score(asked.streams, asked.stream_segments) > 0.85


def test_most_real_actions_that_it_never_saw_raise_no_segment(data_folder):
    data = load_utd_mhad(data_folder)
    known, train = data.target % 3 > 0, data.groups % 2 == 1
    model = ActionDetector(data.skeleton).fit(data.data[known & train], data.target[known & train])
    assert np.mean([len(own) > 0 for own in model.predict(data.data[~known & ~train])]) < 0.5


def test_two_real_clips_a_class_find_other_peoples_actions(data_folder):
    data = load_utd_mhad(data_folder)
    few = np.concatenate([np.flatnonzero(data.target == code)[:2] for code in range(0, 27, 4)])
    others = np.isin(data.target, data.target[few]) & (data.groups > 4)
    asked = make_streams(data.data[others], data.target[others], groups=data.groups[others])
    model = ActionDetector(data.skeleton).fit(data.data[few], data.target[few])
    assert model.score(asked.streams, asked.stream_segments) > 0.9


def test_an_exercise_that_it_never_saw_is_not_counted(counter):
    strangers = [performed(person, code)[0] for person in (2, 3) for code in (2, 3)]
    assert sum(map(len, counter.predict(strangers))) <= 6  # of 24


def test_a_mere_twitch_is_too_still(counter):
    (found,) = counter.candidates([performed(2, 0, lambda x: x[0] + 0.12 * (x - x[0]))[0]])
    assert {each.reason for each in found} == {"too still"}


def test_with_one_unit_columns_of_faint_noise_count_for_little():
    rng = np.random.default_rng(0)

    def with_noise(wave):
        return np.c_[wave, rng.normal(0, 0.01, (len(wave), 60))]

    model = ActionDetector(one_unit=True).fit([with_noise(BUMP), with_noise(-BUMP)], ["up", "down"])
    (found,) = model.predict([with_noise(np.r_[REST, -BUMP, REST, BUMP, REST])])
    assert [each.label for each in found] == ["down", "up"]


def test_held_out_spans_that_are_all_wrong_do_not_silence_the_detector():
    """That happens with two recordings a class, each from another camera angle."""
    shares = np.tile([0.9, 0.1], (200, 1))
    trials = Trials(shares, HeldOutScores(0.6 * shares, 0.6 * shares), np.ones(200, int))
    confidence = Confidence.learn(trials, 1.0, 0.1, trust=0.4, weakest=0.08)
    assert confidence(np.array(0.9), np.array(0.6)) > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_a_held_pose_is_never_too_still(seed):
    rng = np.random.default_rng(seed)
    clips = [rng.normal(level, 0.05, 40) for level in (1, -1) for _ in range(3)]
    model = ActionDetector().fit(clips, ["up"] * 3 + ["down"] * 3)
    (found,) = model.candidates([np.r_[np.ones(60), -np.ones(60)]])
    assert [(each.label, each.reason) for each in found] == [("up", None), ("down", None)]
