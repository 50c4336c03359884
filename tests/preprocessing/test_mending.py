import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skaction import PrototypeKernelClassifier
from skaction._body import learn_cleaner
from skaction.datasets import make_gestures
from skaction.preprocessing import FillGaps, Skeleton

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


@pytest.mark.parametrize("fault", FAULTS)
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
