import copy
import pickle
from itertools import pairwise

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skaction import ActionStream, NearestPrototypeClassifier, PrototypeKernelClassifier
from skaction.datasets import load_utd_mhad, load_utkinect, make_gestures, make_streams
from skaction.evaluation import segment_f1
from skaction.preprocessing import FillGaps, PoseFeatures, RemoveMeanPose, resample
from skaction.streaming import spot

DATA = make_gestures(144, n_classes=9)
NAMES = DATA.target_names[DATA.target]
TRAIN, KNOWN = DATA.groups % 2 == 1, DATA.target < 6
X, Y = DATA.data[TRAIN & KNOWN], NAMES[TRAIN & KNOWN]
JOINED = make_streams(DATA.data[~TRAIN & KNOWN], NAMES[~TRAIN & KNOWN], n_actions=6, pause=25)
RECORDING, TRUTH = JOINED.streams[0], JOINED.stream_segments[0]
BUMP, REST = np.sin(np.linspace(0, np.pi, 20)), np.zeros(30)


def pipeline(*first, skeleton="kinect_v1", **options):
    return make_pipeline(*first, PoseFeatures(skeleton), NearestPrototypeClassifier(**options))


def labels(segments):
    return [segment.label for segment in segments]


def follow(stream, frames):
    return [stream.update(frame) for frame in frames]


@pytest.fixture(scope="module")
def model():
    return pipeline().fit(X, Y)


@pytest.fixture(scope="module")
def kernel_model():
    return PrototypeKernelClassifier("kinect_v1").fit(X, Y)


@pytest.fixture(scope="module", params=["model", "kernel_model"])
def either(request):
    """A model, and its state after each frame of the recording."""
    model = request.getfixturevalue(request.param)
    return model, follow(ActionStream(model), RECORDING)


def test_finds_the_actions_of_unseen_subjects(either):
    found = [spot(either[0], recording) for recording in JOINED.streams]
    assert segment_f1(JOINED.stream_segments, found) > 0.95
    assert all(a.start < a.end <= b.start for each in found for a, b in pairwise(each))


def test_reports_the_action_under_way_and_its_end(either):
    for label, start, end, *_ in TRUTH:
        early, late = (either[1][start + int(ratio * (end - start))] for ratio in (0.45, 0.75))
        assert early.label == late.label == label
        assert 0.2 < early.progress < late.progress <= 1
        assert 0 < early.confidence <= 1
        assert early.remaining_frames == pytest.approx(0.55 * (end - start), rel=0.5)


def test_spot_gives_the_segments_of_the_stream(either):
    stream = ActionStream(either[0])
    live = [segment for state in follow(stream, RECORDING) for segment in state.finished]
    assert live + stream.finish() == spot(either[0], RECORDING)
    assert stream.finish() == []


@settings(max_examples=10)
@given(cuts=st.sets(st.integers(1, len(RECORDING) - 1), min_size=1, max_size=12))
def test_no_report_depends_on_chunks_or_later_frames(either, cuts):
    model, states = either
    stream = ActionStream(model)
    for start, stop in pairwise([0, *sorted(cuts)]):
        finished = [segment for state in states[start:stop] for segment in state.finished]
        assert stream.extend(RECORDING[start:stop]) == states[stop - 1]._replace(finished=finished)


def through_joblib(stream, path):
    joblib.dump(stream, path)
    return joblib.load(path, mmap_mode="r")


def through_skops(stream, path):
    skops.io.dump(stream, path)
    trusted = skops.io.get_untrusted_types(file=path)
    assert not [name for name in trusted if "._" in name]
    return skops.io.load(path, trusted=trusted)


@pytest.mark.parametrize(
    "restore",
    [
        lambda s, _: pickle.loads(pickle.dumps(s)),
        lambda s, _: copy.copy(s),
        through_joblib,
        through_skops,
    ],
)
def test_a_stream_saved_midway_carries_on(either, restore, tmp_path):
    stream, cut = ActionStream(either[0]), TRUTH[4].start + 33
    stream.extend(RECORDING[:cut])
    resumed = restore(stream, tmp_path / "stream")
    assert follow(resumed, RECORDING[cut:]) == either[1][cut:]
    assert follow(stream, RECORDING[cut:]) == either[1][cut:]


def test_reset_starts_again(model):
    stream = ActionStream(model)
    first = stream.extend(RECORDING[:200])
    stream.reset()
    assert first.finished
    assert stream.extend(RECORDING[:200]) == first


@pytest.mark.parametrize("noise", [0, 0.01, 0.03])
@pytest.mark.parametrize("frame", [0, 25])
def test_a_minute_of_holding_any_pose_raises_nothing(model, noise, frame):
    still = RECORDING[frame] + np.random.default_rng(0).normal(0, noise, (1800, 20, 3))
    stream = ActionStream(model)
    states = [stream.extend(chunk) for chunk in np.split(still, 60)]
    guesses = [state.confidence for state in states if state.label is not None]
    assert len(guesses) <= (6 if noise else 0)
    assert max(guesses, default=0) < 0.4
    assert not any(state.finished for state in states)
    assert stream.finish() == []


def test_an_action_is_named_before_its_confidence_reaches_the_threshold(model):
    states = follow(ActionStream(model, threshold=0.9), RECORDING)
    firsts = [next(s for s in states[start:end] if s.label == y) for y, start, end, *_ in TRUTH]
    assert np.median([state.confidence for state in firsts]) < 0.6


def test_unknown_actions_are_rejected_unless_the_threshold_is_lowered(model):
    unknown = np.concatenate(DATA.data[~TRAIN & ~KNOWN])
    assert len(spot(model, unknown)) <= 4
    assert len(spot(model, unknown, threshold=0)) >= 12


def test_background_rejects_a_lookalike():
    up, plateau = BUMP, np.minimum(1.5 * BUMP, 1)
    model = NearestPrototypeClassifier().fit([up, 1.05 * up, -up, -1.05 * up], list("uudd"))
    recording = np.r_[REST, plateau, REST, up, REST]
    assert labels(spot(model, recording)) == ["u", "u"]
    found = spot(model, recording, background=[np.r_[REST, plateau, REST]])
    assert [(segment.label, segment.start > 60) for segment in found] == [("u", True)]


@pytest.mark.parametrize("n_recordings", [1, 8])
def test_one_class_is_enough_to_count_repetitions(n_recordings):
    model = pipeline().fit(X[Y[0] == Y][:n_recordings], [Y[0]] * n_recordings)
    clips = DATA.data[(DATA.groups == 1) & (Y[0] == NAMES)]
    other = DATA.data[(DATA.groups == 1) & (Y[0] != NAMES)][:3]
    assert len(spot(model, np.concatenate([*clips, *other, *clips]))) == 2 * len(clips)


@pytest.mark.parametrize("delay", [11, 40])
def test_a_segment_is_final_after_the_delay(model, delay):
    frames = np.concatenate([RECORDING[: TRUTH[0].end], [RECORDING[TRUTH[0].end - 1]] * 60])
    states = follow(ActionStream(model, delay=delay), frames)
    assert [t + 1 - s.end for t, state in enumerate(states) for s in state.finished] == [delay]


@pytest.mark.parametrize("factor", [1e-6, 1000])
def test_units_do_not_matter(model, factor):
    found = spot(pipeline().fit(X * factor, Y), RECORDING * factor)
    usual = spot(model, RECORDING)
    assert labels(found) == labels(usual)
    # Training magnifies the rounding, which can move a bound by a step.
    assert np.abs(np.subtract([s[1:3] for s in found], [s[1:3] for s in usual])).max() <= 6


def test_neither_costs_nor_memory_drift():
    model = NearestPrototypeClassifier().fit([BUMP, -BUMP], ["up", "down"])
    stream, cycle = ActionStream(model), np.r_[REST, BUMP, REST, -BUMP]
    found = stream.extend(np.tile(cycle, 10)).finished
    size = len(pickle.dumps(stream))
    found += stream.extend(np.tile(cycle, 1000)).finished
    assert len(found) == 2019
    assert len({(s.label, s.start % 100, s.end % 100, round(s.cost, 5)) for s in found[1:]}) == 2
    assert len(pickle.dumps(stream)) <= size + 16


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (np.full((20, 3), np.inf), "inf"),
        (np.ones((19, 3)), "57 features.*fitted on 60"),
        (np.ones((5, 20, 3)), "update one frame"),
        (np.ones((30, 2)), "joints"),
        ("frame", "text"),
    ],
)
def test_a_bad_frame_leaves_the_stream_as_it_was(model, frame, message):
    stream, clean = ActionStream(model), ActionStream(model)
    assert stream.extend(RECORDING[:30]) == clean.extend(RECORDING[:30])
    with pytest.raises(ValueError, match=message):
        stream.update(frame)
    assert stream.extend(RECORDING[30:]) == clean.extend(RECORDING[30:])


def test_a_bad_frame_among_many_refuses_them_all(model):
    stream, frames = ActionStream(model), RECORDING.copy()
    frames[400, 2, 1] = np.inf
    with pytest.raises(ValueError, match="frame 400"):
        stream.extend(frames)
    assert stream.n_frames == 0


def test_the_stream_recovers_from_a_wild_frame():
    model = NearestPrototypeClassifier().fit([BUMP, -BUMP], ["up", "down"])
    found = spot(model, np.r_[REST, 1e90, REST, REST, REST, BUMP, REST])
    assert [(segment.label, segment.start > 100) for segment in found] == [("up", True)]


def test_without_a_skeleton_a_lost_value_is_refused():
    model = NearestPrototypeClassifier().fit([np.c_[BUMP, BUMP], -np.c_[BUMP, BUMP]], [0, 1])
    with pytest.raises(ValueError, match=r"NaN.*FillGaps"):
        ActionStream(model).update([0, np.nan])


def test_lost_joints_go_through_fill_gaps():
    model, frames = pipeline(FillGaps()).fit(X, Y), RECORDING.copy()
    frames[np.random.default_rng(0).random(frames.shape[:2]) < 0.1] = np.nan
    filled = model[0].transform([frames])[0]
    assert spot(model, frames) == spot(model, filled)
    assert labels(spot(model, frames)) == labels(TRUTH)


def test_an_action_survives_a_short_absence_and_ends_at_a_long_one(model):
    clip = list(RECORDING[: TRUTH[0].end])
    frames = [None] * 3 + clip[:25] + [None] * 2 + clip[27:] + [None] * 100 + clip
    stream = ActionStream(model)
    states = follow(stream, frames)
    assert all(state.label is None for state, frame in zip(states, frames) if frame is None)
    (first,) = [segment for state in states for segment in state.finished]
    (second,) = stream.finish()
    assert first.label == second.label == TRUTH[0].label
    assert first.start < 28 < 30 < first.end <= 3 + len(clip) < 103 + len(clip) <= second.start
    assert spot(model, frames) == [first, second]


def test_uneven_times_give_the_segments_of_the_resampled_recording(model):
    kept = np.flatnonzero(np.random.default_rng(0).random(len(RECORDING)) < 0.6)
    frames, times = RECORDING[kept], 1024 + kept / 31
    stream = ActionStream(model, fps=30)
    found = [s for pair in zip(frames, times) for s in stream.update(*pair).finished]
    steady = resample(frames, fps=30, times=times)
    assert stream.n_frames == len(steady)
    assert found + stream.finish() == spot(model, steady)
    assert labels(spot(model, steady)) == labels(TRUTH)
    stream.reset()
    assert stream.extend(frames, times=times).finished == found


def test_a_long_gap_in_time_is_an_absence(model):
    clip, stream = RECORDING[: TRUTH[0].end], ActionStream(model, fps=30)
    times = np.arange(len(clip)) / 30
    found = stream.extend([*clip, *clip], times=[*times, *(times + 1e7)]).finished + stream.finish()
    assert [s[:3] for s in found[1:]] == [(s.label, s.start + 3e8, s.end + 3e8) for s in found[:1]]
    assert labels(found) == [TRUTH[0].label] * 2


def test_bad_times_are_refused(model):
    with pytest.raises(ValueError, match="fps="):
        ActionStream(model).update(RECORDING[0], time=0)
    stream = ActionStream(model, fps=30)
    stream.update(RECORDING[0], time=5)
    for time, message in (5, "finite and rise"), (np.nan, "finite"), (None, "every frame"):
        with pytest.raises(ValueError, match=message):
            stream.update(RECORDING[1], time=time)
    assert stream.n_frames == 1
    with pytest.warns(UserWarning, match="in seconds"):
        stream.update(RECORDING[1], time=38)


def test_a_camera_may_reuse_its_buffer(model):
    stream, buffer, found = ActionStream(model, fps=30), np.empty((20, 3)), []
    for t in range(0, len(RECORDING), 2):
        buffer[:] = RECORDING[t]
        found += stream.update(buffer, time=t / 30).finished
    assert found + stream.finish() == spot(model, resample(RECORDING[::2], from_fps=15, fps=30))


def test_flat_frames_and_tables_work_but_not_with_other_columns():
    def table(frames):
        return pd.DataFrame(frames.reshape(len(frames), -1)).add_prefix("c")

    model, frames = pipeline().fit([table(x) for x in X], Y), table(RECORDING)
    assert spot(model, frames) == spot(model, RECORDING)
    assert ActionStream(model).update(frames.iloc[0]).label is None
    with pytest.raises(ValueError, match="same columns"):
        ActionStream(model).update(frames.iloc[0, ::-1])


@pytest.mark.parametrize("options", [{"frame_cost": "cosine"}, {"prototypes": "medoids"}])
def test_searches_and_other_options_work(options):
    search = GridSearchCV(pipeline(**options), {"posefeatures__smoothing": [0.5]}, cv=2).fit(X, Y)
    assert labels(spot(search, RECORDING)) == labels(TRUTH)


def test_object_classes_and_absent_channels_tell_actions_apart():
    def clip(code):
        return np.c_[1000 * BUMP, 500 * BUMP + 0 * code, np.full(20, code)]

    model = NearestPrototypeClassifier(channels=[[0], [1, 2]], class_columns=[2])
    model.fit([clip(1), clip(2), clip(np.nan)], ["cup", "phone", "nothing"])
    rest = np.tile([0, np.nan, np.nan], (30, 1))
    recording = np.vstack([rest, clip(2), rest, clip(np.nan), rest, clip(1), rest])
    assert labels(spot(model, recording, background=[rest])) == ["phone", "nothing", "cup"]


def test_wide_features_work():
    mix = np.random.default_rng(0).normal(size=(60, 300))
    features = PoseFeatures("kinect_v1", features=["positions"]).fit(X)
    model = NearestPrototypeClassifier().fit([x @ mix for x in features.transform(X)], Y)
    assert labels(spot(model, features.transform([RECORDING])[0] @ mix)) == labels(TRUTH)


def test_a_new_fit_reaches_new_streams_only():
    model = pipeline().fit(X, Y)
    stream = ActionStream(model)
    model.fit(X * 1000, np.roll(Y, 1))
    assert labels(stream.extend(RECORDING).finished + stream.finish()) == labels(TRUTH)
    renamed = dict(zip(Y, np.roll(Y, 1)))
    assert labels(spot(model, RECORDING * 1000)) == [renamed[label] for label in labels(TRUTH)]


def test_models_that_cannot_stream_are_refused_by_name():
    with pytest.raises(ValueError, match=r"'removemeanpose' \(RemoveMeanPose\)"):
        ActionStream(pipeline(RemoveMeanPose()).fit(X, Y))
    with pytest.raises(TypeError, match="ends in SVC"):
        ActionStream(SVC().fit([[0], [1]], [0, 1]))
    with pytest.raises(NotFittedError):
        ActionStream(pipeline())


@pytest.mark.parametrize(
    "options", [{"threshold": 2}, {"delay": -1}, {"delay": 1.5}, {"fps": 0}, {"background": [[1]]}]
)
def test_bad_options_are_named(model, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ActionStream(model, **options)


def test_real_streams_reach_their_floors(data_folder):
    for load, floor in (load_utd_mhad, 0.85), (load_utkinect, 0.45):
        data = load(data_folder)
        odd = data.groups % 2 == 1
        model = pipeline(skeleton=data.skeleton).fit(data.data[odd], data.target[odd])
        if "streams" not in data:
            data = make_streams(data.data, data.target, groups=data.groups)
        even = np.flatnonzero(data.stream_groups % 2 == 0)
        found = [spot(model, data.streams[i]) for i in even]
        assert segment_f1([data.stream_segments[i] for i in even], found) >= floor
