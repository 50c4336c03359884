import io
import pickle
from itertools import pairwise

import numpy as np
import pytest
import skops.io
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skaction import (
    ActionDetector,
    ActionStream,
    Detection,
    NearestPrototypeClassifier,
    RoutineForecaster,
)
from skaction.datasets import make_routines, make_scenes
from skaction.preprocessing import SceneFeatures
from skaction.streaming import spot

pytestmark = pytest.mark.filterwarnings("error")
DATA = make_routines(24, data="signals")
FRAMES, STEPS = DATA.data[20], DATA.segments[20]
FIRST, SECOND, THIRD, FOURTH = STEPS[:4]
SCENES = make_routines(7, data="scenes")
SCENE = SCENES.data[6]


@pytest.fixture(scope="module")
def routine():
    return RoutineForecaster().fit(DATA.segments[:20])


@pytest.fixture(scope="module")
def detector():
    return ActionDetector().fit(DATA.data[:8], DATA.segments[:8])


@pytest.fixture(scope="module")
def watcher():
    model = make_pipeline(SceneFeatures(), ActionDetector())
    return model.fit(SCENES.data[:6], SCENES.segments[:6])


@pytest.fixture
def stream(detector, routine):
    return ActionStream(detector, routine=routine)


def late_in(step):
    return step.end - (step.end - step.start) // 4


def alarms(stream, frames):
    """Return all steps that are missed at some time."""
    states = (stream.extend(frames[k : k + 8]) for k in range(0, len(frames), 8))
    return {label for state in states for label in state.missed_steps}


def test_a_stream_forecasts_as_the_true_steps_would(stream, routine):
    assert stream.extend(FRAMES[:0]).next_steps == routine.next_steps([])
    for k, (step, following) in enumerate(pairwise(STEPS), start=1):
        is_long = following.start - step.end > 12  # a shorter pause is noticed too late
        for now in [late_in(step), following.start - 1][: 1 + is_long]:
            live = stream.extend(FRAMES[stream.n_frames : now]).next_steps
            true = {each.label: each for each in routine.next_steps(STEPS[:k], now)}
            assert live[0].probability == pytest.approx(true[live[0].label].probability, abs=0.2)
            assert live[0].frames_until == pytest.approx(true[live[0].label].frames_until, abs=12)
            assert sum(each.probability for each in live) == pytest.approx(1)
    assert stream.extend(FRAMES[stream.n_frames :]).next_steps[0].label is None


def test_a_step_that_is_cut_out_is_missed_until_it_is_done(stream):
    (milk,) = [step for step in STEPS if step.label == "pour milk"]
    assert alarms(stream, np.delete(FRAMES, slice(milk.start, milk.end), axis=0)) == {"pour milk"}
    assert stream.extend(FRAMES[milk.start : milk.end]).missed_steps == []


def test_the_last_step_alone_shows_that_the_one_before_was_missed(stream):
    stir = STEPS[-2]
    assert alarms(stream, np.delete(FRAMES, slice(stir.start, stir.end), axis=0)) == {"stir"}


FAULTS = {
    "false step": lambda frames: [*frames, *FRAMES[STEPS[-2].start : STEPS[-2].end]],
    "false step out of turn": lambda frames: [*FRAMES[THIRD.start : THIRD.end], *frames],
    "split": lambda frames: [*frames[:40], *FRAMES[:10], *frames[40:]],
    "taken for a pause": lambda frames: list(np.resize(FRAMES[:10], frames.shape)),
    "out of view": lambda frames: [None] * len(frames),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_fault_neither_derails_the_forecast_nor_raises_an_alarm(stream, routine, fault):
    spoilt = FAULTS[fault](FRAMES[SECOND.start : SECOND.end])
    frames = [*FRAMES[: SECOND.start], *spoilt, *FRAMES[SECOND.end : late_in(THIRD)]]
    assert alarms(stream, frames) == set()
    assert stream.extend([]).next_steps[0].label == routine.predict([STEPS[:3]])[0]
    assert alarms(stream, FRAMES[late_in(THIRD) :]) == set()


def test_a_doubtful_detector_raises_no_alarm_for_a_step_of_which_it_saw_a_trace(routine):
    follower = ActionStream(
        ActionDetector().fit(DATA.data[:1], DATA.segments[:1]), routine=routine
    )._segmenter.follower
    labels = [routine.classes_[code] for code in follower.codes]

    def missed(trace):
        own, found = follower.anew(), set()
        for step in (step for step in DATA.segments[0] if step.label != "pour milk"):
            for phase in np.arange(5).repeat(4):
                answer = np.zeros((len(labels), 5))
                answer[labels.index(step.label), phase] = 0.7
                answer[labels.index("pour milk")] += trace / 5 * (step.label == "pour cereal")
                row = np.append(1 - answer.sum(), answer)
                own.hear(own.frame + len(own.waiting) * own.stride, row[None])
                found.update(own.missed)
        return found

    assert (missed(0), missed(0.2)) == ({"pour milk"}, set())


@pytest.mark.parametrize("rest", [np.resize(FRAMES[:10], (20_000, 6)), [None] * 20_000])
def test_a_long_rest_does_not_move_the_routine_on(stream, rest):
    assert stream.extend(rest).next_steps[0].label == "fetch bowl"
    stream.extend(FRAMES[: SECOND.end + 4])
    likeliest = stream.extend(rest).next_steps[0]
    assert likeliest.label == THIRD.label
    assert likeliest.probability > 0.8


def test_one_run_follows_another_and_the_state_does_not_grow(stream):
    assert alarms(stream, np.tile(FRAMES, (4, 1))) == set()
    size = len(pickle.dumps(stream))
    stream.extend(np.tile(FRAMES, (4, 1)))
    assert len(pickle.dumps(stream)) < size + 5000
    assert stream.extend(FRAMES[: late_in(SECOND)]).next_steps[0].label == THIRD.label


def test_batches_rules_and_a_reset_change_nothing(stream, detector, routine):
    frames = [*FRAMES[:150], *[None] * 60, *FRAMES[210:330]]
    expected = [stream.update(frame) for frame in frames][-1].next_steps
    stream.reset()
    other = ActionStream(detector, routine=routine, threshold=1, delay=np.inf)
    assert stream.extend(frames).next_steps == other.extend(frames).next_steps == expected


@pytest.mark.parametrize("cut", [0, 101, 102])
def test_a_stream_is_saved_at_any_frame(stream, cut):
    stream.extend(FRAMES[:cut])
    loaded = pickle.loads(pickle.dumps(stream))
    assert all(loaded.update(frame) == stream.update(frame) for frame in FRAMES[cut:220])


def test_steps_that_the_detector_lacks_are_never_missed_and_its_other_classes_are_no_steps(routine):
    spans = [
        [("wipe" if label == "pour milk" else label, start, end) for label, start, end, *_ in run]
        for run in DATA.segments[:4]
    ]
    stream = ActionStream(ActionDetector().fit(DATA.data[:4], spans), routine=routine)
    assert alarms(stream, FRAMES) == set()
    assert stream.extend([]).next_steps[0].label is None


def test_a_wrong_routine_is_refused(detector):
    with pytest.raises(ValueError, match="share no label"):
        ActionStream(detector, routine=RoutineForecaster().fit([[(1, 0, 5)]]))
    with pytest.raises(NotFittedError):
        ActionStream(detector, routine=RoutineForecaster())
    with pytest.raises(TypeError, match="is no RoutineForecaster"):
        ActionStream(detector, routine=detector)
    with pytest.raises(ValueError, match="starts with SceneFeatures"):
        ActionStream(detector, up="+y")


def test_detections_give_what_the_whole_scene_gives(watcher, routine):
    stream = ActionStream(watcher, routine=routine)
    states = [stream.update(SCENE.detections(t)) for t in range(SCENE.n_frames)]
    found = [segment for state in states for segment in state.finished] + stream.finish()
    assert found == spot(watcher, SCENE) == watcher.predict([SCENE])[0]
    steps = SCENES.segments[6]
    assert [each.label for each in found] == [each.label for each in steps]
    assert states[late_in(steps[1])].next_steps[0].label == steps[2].label
    stream.reset()
    assert stream.extend(SCENE).next_steps == states[-1].next_steps


def test_a_stream_of_detections_is_saved_as_plain_data(watcher, routine):
    stream = ActionStream(watcher, routine=routine)
    stream.extend(SCENE.head(100))
    saved = skops.io.dumps(stream)
    types = skops.io.get_untrusted_types(data=saved)
    assert set(types) == {"skaction.ActionStream", "skaction.preprocessing.SceneFeatures"}
    loaded = skops.io.load(io.BytesIO(saved), trusted=types)
    for t in range(100, 130):
        assert loaded.update(SCENE.detections(t)) == stream.update(SCENE.detections(t))


def test_detections_may_come_unevenly_or_late(watcher):
    times = np.flatnonzero(np.arange(SCENE.n_frames) % 7 != 3)
    stream = ActionStream(watcher)
    found = stream.extend([SCENE.detections(t) for t in times], times / 30).finished
    labels = [each.label for each in SCENES.segments[6]]
    assert [each.label for each in found + stream.finish()] == labels
    assert stream.n_frames == times[-1] + 1
    no_object = [None, [], [each for each in SCENE.detections(0) if each.label == "hand"]]
    late = no_object + [SCENE.detections(t) for t in range(200)]
    assert spot(watcher, late)[0].label == labels[0]


@pytest.mark.parametrize("frame", [np.zeros(44), 3, Detection("a", "cup", (0, 0)), [("a", 1)]])
def test_what_is_no_list_of_detections_is_refused(watcher, frame):
    stream = ActionStream(watcher)
    with pytest.raises(ValueError, match="Detection"):
        stream.update(frame)
    assert stream.n_frames == 0


def test_a_classifier_of_scenes_streams_too():
    data, features = make_scenes(13), SceneFeatures()
    model = make_pipeline(features, NearestPrototypeClassifier(**features.fusion))
    model.fit(data.data[:12], data.target[:12])
    assert data.target[0] in [each.label for each in spot(model, data.data[0], threshold=0)]
