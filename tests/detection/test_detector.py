import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from skaction import ActionDetector, ActionStream, Segment
from skaction.datasets import load_hapt, make_gestures, make_streams
from skaction.detection._annotations import read_truth
from skaction.evaluation import segment_f1
from skaction.preprocessing import FillGaps
from skaction.streaming import spot

DATA = make_gestures(96, n_classes=6)
TRAIN, KNOWN = DATA.groups % 2 == 1, DATA.target < 4
TWINS = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15]
BUMP, REST = np.sin(np.linspace(0, np.pi, 20)), np.zeros(30)


def joined(chosen):
    made = make_streams(
        DATA.data[chosen], DATA.target[chosen], groups=DATA.groups[chosen], pause=20
    )
    return made.streams, made.stream_segments


X, TRUTH = joined(~TRAIN & KNOWN)


@pytest.fixture(scope="module")
def detector():
    """Its recordings also hold a fifth gesture, which is not labelled."""
    recordings, spans = joined(TRAIN & (DATA.target < 5))
    spans = [[span for span in own if span.label < 4] for own in spans]
    return ActionDetector("kinect_v1").fit(recordings, spans)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x,
        lambda x: x[:, TWINS] * [-1, 1, 1],
        lambda x: x[..., [2, 1, 0]] * [1, 1, -1] + 3,
        lambda x: np.where(np.random.default_rng(0).random((len(x), 20, 1)) < 0.1, np.nan, x),
    ],
    ids=["plain", "mirrored", "turned", "lost"],
)
def test_untrimmed_recordings_teach_it_a_strangers_actions(detector, change):
    assert detector.score([change(x) for x in X], TRUTH) > 0.93


def test_all_interfaces_agree_also_across_saving(detector):
    frames, stream = X[0].copy(), ActionStream(detector)
    frames[150:153] = frames[300:340] = np.nan
    live = [segment for frame in frames[:200] for segment in stream.update(frame).finished]
    stream = pickle.loads(pickle.dumps(stream))
    live += stream.extend(frames[200:]).finished + stream.finish()
    loaded = pickle.loads(pickle.dumps(detector)).set_params(n_jobs=2, threshold=1)
    assert len(live) > 4
    assert live == spot(detector, frames) == loaded.predict([X[1], frames])[1]


def test_candidates_say_why_nothing_was_found(detector):
    others, spans = joined(~TRAIN & ~KNOWN)
    rejected = [each for own in detector.candidates(others) for each in own if each.reason]
    assert sum(map(len, detector.predict(others))) <= 2
    assert len(rejected) >= sum(map(len, spans)) / 4
    assert np.median([each.score for each in rejected]) < 0.2
    accepted = [each[:3] for each in detector.candidates(X[:1])[0] if each.reason is None]
    assert accepted == [segment[:3] for segment in detector.predict(X[:1])[0]]


def test_confidence_is_low_for_noise(detector):
    noise = np.random.default_rng(0).normal(0, 0.3, (600, 20, 3)) + X[0][0]
    assert max([each.score for each in detector.candidates([noise])[0]], default=0) < 0.3


def test_a_commitment_is_right_and_stays(detector):
    stream = ActionStream(detector, accuracy=0.8)
    states = [stream.update(frame) for frame in X[0]]
    assert ActionStream(detector, accuracy=0.8).extend(X[0][:240])[:4] == states[239][:4]
    for label, start, end, *_ in TRUTH[0]:
        late = states[start + 3 * (end - start) // 4 : end - 5]
        assert {(state.label, state.commit) for state in late} == {(label, True)}
    assert not any(state.commit for state in states if state.label is None)
    assert not ActionStream(detector).extend(X[0][:240]).commit


def test_two_clips_of_a_class_are_enough():
    few = np.flatnonzero(KNOWN & (DATA.groups == 1))
    assert ActionDetector("kinect_v1").fit(DATA.data[few], DATA.target[few]).score(X, TRUTH) > 0.85


def test_a_hop_and_a_held_pose_are_found():
    def perform(subject, rng):
        clip = DATA.data[(DATA.groups == subject) & (DATA.target == 0)][0]
        rest, pose = clip[:1].repeat(30, axis=0), clip[len(clip) // 3]
        hop = rest + np.sin(np.linspace(0, np.pi, 30))[:, None, None] * [0, 0.4, 0]
        n = rng.integers(60, 200)
        frames = np.concatenate([rest, hop, rest, [pose] * n, rest])
        return frames + rng.normal(0, 0.01, frames.shape), [("hop", 30, 60), ("hold", 90, 90 + n)]

    rng = np.random.default_rng(0)
    recordings, spans = zip(*(perform(subject, rng) for subject in range(1, 9)))
    detector = ActionDetector("kinect_v1").fit(recordings[:6], spans[:6])
    assert detector.score(recordings[6:], spans[6:]) == 1


def test_an_activity_may_go_on_far_longer_than_in_training():
    def walk(n, rng):
        steps = np.r_[np.zeros(100), np.sin(np.arange(n)), np.zeros(100)]
        return steps + rng.normal(0, 0.05, len(steps)), [("walk", 100, 100 + n)]

    rng = np.random.default_rng(0)
    detector = ActionDetector().fit(*zip(*(walk(n, rng) for n in (90, 120, 150, 200))))
    assert detector.score(*zip(walk(20_000, rng))) == 1


def test_it_ends_a_pipeline_and_is_searched_by_group():
    recording, spans = np.r_[REST, BUMP, REST, -BUMP, REST], [("up", 30, 50), ("down", 80, 100)]
    recordings = [recording, BUMP, np.r_[REST, np.nan, REST]] * 2
    model, grid = (
        make_pipeline(FillGaps(), ActionDetector()),
        {"actiondetector__threshold": [1, 0.5]},
    )
    search = GridSearchCV(model, grid, cv=GroupKFold(2), error_score="raise")
    search.fit(recordings, [spans, "up", []] * 2, groups=[0, 0, 0, 1, 1, 1])
    assert search.best_params_ == {"actiondetector__threshold": 0.5}
    assert segment_f1(spans, spot(search, recording)) == 1
    assert not is_classifier(search)


def test_the_later_start_wins_where_spans_overlap():
    found = read_truth([[("b", 5, 8), ("a", 0, 20)], "c"], [20, 3])
    assert found == [[Segment("a", 0, 5), Segment("b", 5, 8)], [Segment("c", 0, 3)]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "must list"),
        ({"a.mp4": []}, "must list"),
        (["up", "up"], "1 recordings, but segments describes 2"),
        ([[]], "no action"),
        ([[("up", 5, 21)]], r"X\[0\] has 20 frames"),
        ([[("up", 0.5, 1.5)]], r"segments\[0\] holds"),
        ([("up", 0, 5)], "in a list"),
    ],
)
def test_bad_segments_are_named_and_leave_it_unfitted(y, message):
    detector = ActionDetector()
    with pytest.raises(ValueError, match=message):
        detector.fit([BUMP], y)
    assert not hasattr(detector, "classes_")


def test_a_missing_label_is_named_by_its_recording():
    with pytest.raises(ValueError, match=r"y\[1\] is None"):
        ActionDetector().fit([BUMP, BUMP], [[("up", 0, 5), ("up", 9, 15)], None])


@pytest.mark.parametrize("X", [[[1.0]], [[1.0, 1.0], [2.0, 2.0]], [REST, BUMP[:3]]])
def test_the_smallest_training_sets_fit(X):
    detector = clone(ActionDetector()).fit(X, range(len(X)))
    assert {s.label for own in detector.predict(X) for s in own} <= set(range(len(X)))


def test_a_real_wearables_activities_are_found(data_folder):
    data = load_hapt(data_folder)
    train, test = (np.flatnonzero(data.stream_is_test == each)[::2] for each in (False, True))
    detector = ActionDetector().fit(data.streams[train], [data.stream_segments[i] for i in train])
    assert detector.score(data.streams[test], [data.stream_segments[i] for i in test]) > 0.85
