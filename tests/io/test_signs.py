"""MediaPipe's landmarks as sign-language projects save them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skaction.io import load_folder, read_recording
from skaction.preprocessing import Skeleton

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
BODY, HANDS = RNG.uniform(0.01, 1, (12, 33, 4)), RNG.uniform(0.01, 1, (12, 2, 21, 3))
HANDS[3, 0] = 0
SEEN_HANDS = np.where(HANDS == 0, np.nan, HANDS).reshape(12, 42, 3)
SEEN = np.concatenate([BODY[..., :3], SEEN_HANDS], axis=1)
TAKES = ["hello/0", "hello/1", "thanks/0"]


def flat(face=468):
    return np.c_[BODY.reshape(12, -1), np.full((12, 3 * face), 0.5), HANDS.reshape(12, -1)]


def save(folder, frames, name="{take}/{frame}.npy"):
    for take in TAKES:
        for number, frame in enumerate(frames):
            (path := folder / name.format(take=take, frame=number)).parent.mkdir(0o777, True, True)
            np.save(path, frame)


@pytest.mark.parametrize(
    ("face", "name", "pattern"),
    [
        (468, "{take}/{frame}.npy", "{label}/{subject}/*.npy"),
        (478, "{take}/frame_{frame}.npy", "{label}/{subject}/{frame}.npy"),
        (0, "{take}/{frame}.npy", "{label}/{subject}"),
        (0, "{take}_{frame}.npy", "{label}/{subject}_*.npy"),
    ],
)
def test_files_of_single_frames_are_joined_into_takes(tmp_path, face, name, pattern):
    save(tmp_path, flat(face), name)
    signs = load_folder(tmp_path, pattern)
    assert_array_equal(np.stack(signs.data), [SEEN] * 3)
    assert (signs.target.tolist(), signs.groups.tolist()) == ([0, 0, 1], [0, 1, 0])
    assert signs.filenames.tolist() == [str(tmp_path / take) for take in TAKES]
    assert signs.skeleton == Skeleton.named("mediapipe_holistic")


def test_missing_file_is_a_lost_frame_and_the_hands_can_be_had_alone(tmp_path):
    save(tmp_path, flat())
    (tmp_path / "hello/0/5.npy").unlink()
    take = read_recording(tmp_path / "hello/0", skeleton="mediapipe_hands").data
    assert np.isnan(take[5]).all()
    assert_array_equal(take[6:], SEEN_HANDS[6:])


def test_files_that_may_be_frames_or_recordings_need_a_source(tmp_path):
    save(tmp_path, HANDS.reshape(12, -1))
    with pytest.raises(ValueError, match="single frame of MediaPipe"):
        load_folder(tmp_path, "{label}/*/*.npy")
    signs = load_folder(tmp_path, "{label}/*/*.npy", source="mediapipe")
    assert_array_equal(np.stack(signs.data), [SEEN_HANDS] * 3)
    assert len(load_folder(tmp_path, "{label}/*/*.npy", source="numpy").data) == 36


def test_whole_take_in_one_file_has_the_layout_too(tmp_path):
    np.save(path := tmp_path / "take.npy", flat(0))
    assert_array_equal(read_recording(path).data, SEEN)
    assert_array_equal(read_recording(path, "numpy").data, flat(0))
    doubtful = np.isnan(read_recording(path, min_confidence=0.5).data[:, :33, 0])
    assert_array_equal(doubtful, BODY[..., 3] < 0.5)
    np.save(path, flat(0) - 0.5)
    assert read_recording(path).data.shape == (12, 258)


def test_two_hands_on_an_axis_of_their_own(tmp_path):
    np.save(tmp_path / "take.npy", HANDS)
    found = read_recording(tmp_path / "take.npy")
    assert_array_equal(found.data, SEEN_HANDS)
    assert found.skeleton == Skeleton.named("mediapipe_hands")
