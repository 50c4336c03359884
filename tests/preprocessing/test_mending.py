from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skaction import PrototypeKernelClassifier
from skaction._body import CUT, FALSE_START, learn_cleaner
from skaction.datasets import make_gestures
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton

DATA = make_gestures(64, n_classes=4)
TRAIN = DATA.groups % 2 == 1
CLIP, HAND, WRIST = DATA.data[~TRAIN][0], 11, 10
TWINS = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15]
FAULTS = {
    "waist up": lambda x, rng: np.where(np.arange(20)[:, None] >= 12, np.nan, x + 0.8),
    "lost": lambda x, rng: np.where(rng.random((len(x), 20, 1)) < 0.2, np.nan, x + 0.8),
    "swapped": lambda x, rng: np.where(rng.random((len(x), 1, 1)) < 0.1, x[:, TWINS], x),
    "jumps": lambda x, rng: x + rng.normal(0, 0.4, x.shape) * (rng.random((len(x), 20, 1)) < 0.02),
    "zeros": lambda x, rng: np.concatenate([0 * x[:1], x[1:]]),
    "wild": lambda x, rng: np.where(rng.random((len(x), 20, 1)) < 0.002, 65535, x),
    "leaps": lambda x, rng: x + 3.0 * (rng.random((len(x), 1, 1)) < 0.05).cumsum(0) % 9,
    "nobody": lambda x, rng: x * (rng.random((len(x), 1, 1)) < 0.9),
    "small": lambda x, rng: x / 2,
    "portrait": lambda x, rng: x * [3.16, 1, 1][: x.shape[2]],
}


@pytest.fixture(scope="module")
def cleaner():
    return learn_cleaner(Skeleton.named("kinect_v1"), DATA.data[TRAIN])


@pytest.fixture(scope="module")
def flat_model():
    X = [x[..., :2] for x in DATA.data[TRAIN]]
    return PrototypeKernelClassifier("kinect_v1").fit(X, DATA.target[TRAIN])


@pytest.mark.parametrize("fault", [name for name in FAULTS if name != "leaps"])
def test_a_cameras_faults_cost_little(flat_model, fault):
    rng = np.random.default_rng(0)
    X = [FAULTS[fault](x[..., :2], rng) for x in DATA.data[~TRAIN]]
    assert flat_model.score(X, DATA.target[~TRAIN]) > 0.9


def test_clean_and_fast_movement_passes_untouched(cleaner):
    fall = CLIP - np.minimum(np.arange(len(CLIP)) * 0.15, 1)[:, None, None] * [0, 1, 0]
    for frames in CLIP, CLIP[::3], fall:
        assert_array_equal(cleaner.step(None, frames)[1], frames)


def test_a_jump_and_a_swap_are_undone(cleaner):
    frames = CLIP.copy()
    frames[12, HAND] += 0.5
    frames[20] = frames[20, TWINS]
    assert_allclose(cleaner.step(None, frames)[1], CLIP, atol=0.08)


def test_a_lost_hand_follows_its_arm():
    walking = CLIP + np.linspace(0, 2, len(CLIP))[:, None, None]
    walking[5:, HAND] = np.nan
    (filled,) = FillGaps().fit(DATA.data[TRAIN]).transform([walking])
    assert np.linalg.norm(filled[:, HAND] - filled[:, WRIST], axis=1).max() < 0.25


@settings(max_examples=20)
@given(st.sampled_from(list(FAULTS)), st.integers(0, 99), st.integers(1, len(CLIP) - 1))
def test_chunks_give_the_bits_of_the_whole(cleaner, fault, seed, cut):
    frames = FAULTS[fault](CLIP, np.random.default_rng(seed))
    state, first, _ = cleaner.step(None, frames[:cut])
    second = cleaner.step(state, frames[cut:])[1]
    assert_array_equal(np.concatenate([first, second]), cleaner.step(None, frames)[1])


def test_a_guessed_depth_is_trusted_less():
    rng, skeleton = np.random.default_rng(0), Skeleton.named("kinect_v1")
    guessed = [x + rng.normal(0, 0.3, x.shape) * [0, 0, 1] for x in DATA.data[TRAIN]]
    assert learn_cleaner(skeleton, DATA.data[TRAIN]).axis_weights.tolist() == [1, 1, 1]
    assert (learn_cleaner(skeleton, guessed).axis_weights < [2, 2, 0.1]).all()


def test_a_noisy_depth_is_kept_if_it_tells_the_classes_apart():
    rng, X = np.random.default_rng(0), []
    for k, clip in enumerate(DATA.data[:32]):
        frames = clip[:1].repeat(30, axis=0) + rng.normal(0, [0.005, 0.005, 0.08], (30, 20, 3))
        frames[10:20, 9:12, 2] += 0.3 * (-1) ** k
        X.append(frames)
    spreads = [
        PoseFeatures("kinect_v1", features=["camera"]).fit(X, y).transform(X)[0][:, 2::3].std()
        for y in (None, ["forward", "backward"] * 16)
    ]
    assert spreads[0] < 0.01 < 0.05 < spreads[1]


def lengths(vectors):
    return np.linalg.norm(vectors, axis=-1)


def naive_infer(gaps, frame, before):
    """Return the frame that minimises the quadratic form at the top of ``_gaps.py``."""
    flat, lost = frame.flatten(), np.isnan(frame.ravel())
    if lost.all():
        return (gaps.mean if before is None else before).reshape(frame.shape)
    form, pull = gaps.pose, gaps.pose @ gaps.mean
    if before is not None:
        form, pull = form + gaps.step, pull + gaps.step @ before.ravel()
    right = pull[lost] - form[lost][:, ~lost] @ flat[~lost]
    flat[lost] = np.linalg.solve(form[lost][:, lost], right)
    return flat.reshape(frame.shape)


def naive_is_swapped(frame, reference, swap, unit):
    kept, swapped = (
        np.nansum(lengths(frame - each)[swap != np.arange(len(swap))])
        for each in (reference, reference[swap])
    )
    return swapped < 0.5 * kept and kept - swapped > 0.5 * unit


def naive_has_jumped(body, frame, before, joint, size):
    others = body.links[body.links[:, ::-1] == joint]
    now, then = frame[others] - frame[joint], before[others] - before[joint]
    parting = np.fmin.reduce(lengths(now - then))
    stretch = np.fmax.reduce(abs(lengths(now) - lengths(then)))
    return parting > size * body.jumps[joint] and stretch > 0.12 * parting


def naive_mend(cleaner, frames):
    gaps, body, mended, cuts = cleaner.gaps, cleaner.mending, [], np.zeros(len(frames), int)
    before, expected, seen, size, age, trust = None, None, np.zeros(20, bool), 1.0, 0, 0
    for t, frame in enumerate(frames.copy()):
        offsets = abs(frame - np.nanmedian(frame, axis=0))
        frame[(offsets > max(gaps.reach[0], 12 * np.nanmedian(offsets))).any(axis=1)] = np.nan
        bones = lengths(frame[body.links[:, 0]] - frame[body.links[:, 1]])
        now = np.nansum(bones) / body.lengths[bones >= 0].sum() if sum(bones >= 0) > 2 else np.nan
        anew, nobody = before is None, now == 0
        if not anew and not nobody:
            any_swapped = False
            for swap in body.swaps:
                references = before, expected
                if all(naive_is_swapped(frame, x, swap, body.unit * size) for x in references):
                    any_swapped, frame = True, frame[swap] if trust > 0 else frame
            trust = trust - 1 if any_swapped else min(trust + 1, 12)
            steps, leap = lengths(frame - before), body.leap * size
            leapt = sum(steps > leap) > sum(steps <= leap)
            anew = trust < 0 or (leapt and not seen.any())
            nobody = leapt and not anew
        if now > 0 and not nobody:
            size = now if anew else 0.3 * now + 0.7 * size
        lost = np.isnan(frame).any(axis=1) | nobody
        for joint in np.flatnonzero(seen & (not anew)):
            lost[joint] |= naive_has_jumped(body, frame, before, joint, size)
        seen, before = ~lost, None if anew else before
        frame = naive_infer(gaps, np.where(lost[:, None], np.nan, frame), before)
        if seen.any():
            if anew:
                cuts[t], trust = CUT if age > 3 else FALSE_START, 1
            age += anew or (frame != before).any()
            before, expected = frame, frame if anew else 2 * frame - before
        mended.append(frame)
    return np.array(mended), cuts


@settings(max_examples=25)
@given(st.lists(st.sampled_from(list(FAULTS)), min_size=1, max_size=3), st.integers(0, 99))
def test_mending_equals_its_slow_twin(cleaner, faults, seed):
    frames, rng = CLIP, np.random.default_rng(seed)
    for fault in faults:
        frames = FAULTS[fault](frames, rng)
    _, mended, cuts = replace(cleaner, camera=None).step(None, frames)
    expected, expected_cuts = naive_mend(cleaner, frames)
    assert_allclose(mended, expected, atol=1e-6)
    assert_array_equal(cuts, expected_cuts)


def test_a_wild_joint_is_lost_even_from_the_first_frame_on(cleaner):
    frames = CLIP.copy()
    frames[:3, HAND] = 65535
    assert_allclose(cleaner.step(None, frames)[1], CLIP, atol=0.2)


def test_a_body_in_other_units_is_not_wild(cleaner):
    assert_array_equal(cleaner.step(None, 1000 * CLIP)[1], 1000 * CLIP)


def test_sides_that_were_swapped_at_the_start_are_soon_believed(cleaner):
    frames = np.concatenate([CLIP[:1, TWINS], CLIP[1:]])
    assert_array_equal(cleaner.step(None, frames)[1][3:], CLIP[3:])


def test_sides_that_stay_swapped_are_believed_however_long_they_were_right(cleaner):
    frames = CLIP[:1].repeat(130, axis=0)
    frames[100:] = frames[100:, TWINS]
    assert_array_equal(cleaner.step(None, frames)[1][-10:], frames[-10:])


@pytest.mark.parametrize("n_frames", [10, 14, 60])
def test_a_real_turn_seen_flat_is_no_swap(n_frames):
    rng, skeleton = np.random.default_rng(0), Skeleton.named("kinect_v1")
    angles = np.pi * (1 - np.cos(np.linspace(0, np.pi, n_frames)))[:, None] / 2
    X = []
    for clip in DATA.data[:24]:
        x, y, z = (clip[0] - clip[0, 0]).T
        turn = np.stack([x * np.cos(angles) + z * np.sin(angles), y + 0 * angles], axis=2)
        X.append(turn + rng.normal(0, 0.003, turn.shape))
    cleaner = learn_cleaner(skeleton, X)
    for frames in X:
        assert_array_equal(cleaner.step(None, frames)[1], frames)


def test_one_leap_is_a_glitch_and_one_that_stays_is_a_cut(cleaner):
    frames = CLIP.copy()
    frames[10] += 2
    frames[20:] += 2
    _, mended, cuts = cleaner.step(None, frames)
    assert_array_equal(mended[10], CLIP[9])
    assert_array_equal(mended[21:], frames[21:])
    assert cuts.nonzero()[0].tolist() == [0, 21]
    assert cuts[21] == CUT


def test_a_cut_in_the_first_frames_is_a_false_start(cleaner):
    assert cleaner.step(None, np.concatenate([CLIP[:1] + 2, CLIP[1:]]))[2][2] == FALSE_START


def test_a_punch_turns_a_bone_and_is_no_jump():
    whole = Skeleton.named("kinect_v1")
    kept = [index for index, name in enumerate(whole.joints) if "hand" not in name]
    skeleton = whole.subset([whole.joints[index] for index in kept])
    cleaner = learn_cleaner(skeleton, [x[:, kept] for x in DATA.data[TRAIN]])
    wrist, elbow = (skeleton.joints.index(f"right_{name}") for name in ("wrist", "elbow"))
    frames = CLIP[:1, kept].repeat(8, axis=0)
    frames[4:, wrist] = 2 * frames[0, elbow] - frames[0, wrist]
    assert_array_equal(cleaner.step(None, frames)[1], frames)


def test_frames_that_are_far_apart_in_training_too_hold_no_leaps():
    X = [x[::8] + np.arange(len(x[::8]))[:, None, None] * [1.0, 0, 0] for x in DATA.data[TRAIN]]
    cleaner = learn_cleaner(Skeleton.named("kinect_v1"), X)
    assert_array_equal(cleaner.step(None, X[0])[1], X[0])
