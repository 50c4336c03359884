import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skaction.io import load_folder

pytestmark = pytest.mark.filterwarnings("error")
PATTERN = "{label}/{subject}_*.csv"


def clip(fps=30, frames=None):
    """One second of a hand that moves at one unit a second."""
    times = np.array(range(fps + 1) if frames is None else frames) / fps
    return "time,hand_x,hand_y\n" + "".join(f"{t:.6f},{t + 1:.6f},2\n" for t in times)


def test_labels_and_subjects_come_from_paths(tmp_path, write):
    names = ["a10/ann_take_1.csv", "a2/bo_1.CSV", "salue\u0301 $/ann_1.csv"]
    paths = [str(write(clip(), name)) for name in names]
    clips = load_folder(tmp_path, PATTERN)
    assert clips.target_names.tolist() == ["a2", "a10", "salué $"]
    assert clips.target.tolist() == [1, 0, 2]
    assert clips.groups.tolist() == ["ann", "bo", "ann"]
    assert clips.filenames.tolist() == paths
    assert (clips.data.shape, clips.data[0].shape, clips.fps) == ((3,), (31, 1, 2), 30)


def test_any_depth_other_fields_and_no_subject(tmp_path, write):
    write(clip(), "day 1/left/wave (2).csv")
    write(clip(), "bow (1).csv")
    clips = load_folder(tmp_path, "**/{label} ({take:d}).csv")
    assert (clips.groups, clips.fields["take"].tolist()) == (None, ["1", "2"])


def test_name_that_splits_in_two_ways_is_refused(tmp_path, write):
    write(clip(), "sit_down_07.csv")
    with pytest.raises(ValueError, match=r"sit_down_07\.csv matches .* Narrow a field"):
        load_folder(tmp_path, "{label}_{subject}.csv")
    clips = load_folder(tmp_path, "{label}_{subject:d}.csv")
    assert (clips.target_names.tolist(), clips.groups.tolist()) == (["sit_down"], [7])


def test_mixed_rates_raise_unless_a_rate_is_given(tmp_path, write):
    for fps in (24, 30, 60):
        write(clip(fps), f"wave/s{fps}_1.csv")
    with pytest.raises(ValueError, match=r"s24_1\.csv has 24 fps.*s60_1\.csv has 60.*fps="):
        load_folder(tmp_path, PATTERN)
    clips = load_folder(tmp_path, PATTERN, fps=20)
    assert clips.fps == 20
    for data in clips.data:
        assert_allclose(data[:, 0, 0], 1 + np.arange(21) / 20, atol=1e-5)


def test_dropped_frames_do_not_shorten_a_recording(tmp_path, write):
    write(clip(frames=[0, 1, 2, 3, 7, 8, 9]), "wave/a_1.csv")
    assert_allclose(load_folder(tmp_path, PATTERN).data[0][:, 0, 0], 1 + np.arange(10) / 30, 1e-5)


def test_file_without_a_rate_among_others_needs_one(tmp_path, write):
    write("hand_x,hand_y\n1,2\n3,2\n", "wave/a_1.csv")
    assert load_folder(tmp_path, PATTERN).fps is None
    assert load_folder(tmp_path, PATTERN, fps=15).fps == 15
    write(clip(), "wave/b_1.csv")
    with pytest.raises(ValueError, match=r"a_1\.csv states no frame rate.*from_fps="):
        load_folder(tmp_path, PATTERN, fps=30)
    clips = load_folder(tmp_path, PATTERN, fps=30, from_fps=15)
    assert_array_equal(clips.data[0][:, 0, 0], [1, 2, 3])


def test_file_that_does_not_match_is_reported(tmp_path, write):
    write(clip(), "wave/a_1.csv")
    quiet = [write("", "wave/a_1.mp4"), write("", "wave/._a_1.csv")]
    load_folder(tmp_path, PATTERN)
    strays = [write(clip(), "wave/b-1.csv"), write(clip(), "wave/old/b_1.csv")]
    with pytest.warns(UserWarning, match=r"(?s)2 files do not match.*b-1\.csv.*b_1\.csv"):
        clips = load_folder(tmp_path, PATTERN)
    assert clips.skipped == sorted(map(str, quiet + strays))
    with pytest.raises(FileNotFoundError, match=r"(?s)No file .* It holds:.*a_1\.csv"):
        load_folder(tmp_path, "{label}.csv")


def test_every_unreadable_file_is_named_at_once(tmp_path, write):
    write(clip(), "wave/a_1.csv")
    bad = [write(clip()[:-6], "wave/b_1.csv"), write("", "wave/c_1.csv"), tmp_path / "wave/d_1.csv"]
    bad[2].symlink_to(tmp_path / "gone")
    report = r"(?s)3 of 4 files.*b_1\.csv.*cut short.*c_1\.csv.*empty.*d_1\.csv"
    with pytest.raises(ValueError, match=report):
        load_folder(tmp_path, PATTERN)
    with pytest.warns(UserWarning, match=report):
        clips = load_folder(tmp_path, PATTERN, on_error="skip")
    assert (clips.groups.tolist(), clips.skipped) == (["a"], list(map(str, bad)))


def test_linked_folders_are_read_once_each(tmp_path, write):
    linked = write(clip(), "elsewhere/a_1.csv").parent
    (tmp_path / "set").mkdir()
    (tmp_path / "set/wave").symlink_to(linked)
    (linked / "back").symlink_to(tmp_path / "set")
    assert len(load_folder(tmp_path / "set", "**/" + PATTERN).data) == 1


def test_columns_are_matched_by_name_across_files(tmp_path, write):
    write("p,q,r\n1,2,3\n", "wave/a_1.csv")
    write("Q;R;P\n2;3;1\n", "wave/b_1.csv")
    write("1,2,3\n", "wave/c_1.csv")
    assert [data.tolist() for data in load_folder(tmp_path, PATTERN).data] == [[[1, 2, 3]]] * 3
    write("p,q,w\n1,2,3\n", "wave/d_1.csv")
    with pytest.raises(ValueError, match=r"d_1\.csv and .*a_1\.csv has \['r'\]"):
        load_folder(tmp_path, PATTERN)
    write("1,2\n", "wave/d_1.csv")
    with pytest.raises(ValueError, match=r"d_1\.csv has frames of shape \(2,\)"):
        load_folder(tmp_path, PATTERN)


def test_folder_of_openpose_frames_is_one_recording(tmp_path, write):
    frame = json.dumps({"people": [{"pose_keypoints_2d": [1, 2, 0.9] * 25}]})
    for number in range(3):
        write(frame, f"wave/a_1/video_{number:012}_keypoints.json")
    assert load_folder(tmp_path, "{label}/{subject}_*").data[0].shape == (3, 25, 2)
    with pytest.raises(ValueError, match="single frame of OpenPose"):
        load_folder(tmp_path, "{label}/{subject}_*/*.json")


def test_progress_shows_for_many_files_or_on_request(tmp_path, capsys):
    np.save(tmp_path / "0.npy", np.ones(2))
    load_folder(tmp_path, "*.npy")
    assert not capsys.readouterr().err
    load_folder(tmp_path, "*.npy", verbose=1)
    assert "1/1" in capsys.readouterr().err
    for number in range(1, 1000):
        np.save(tmp_path / f"{number}.npy", np.ones(2))
    load_folder(tmp_path, "*.npy")
    assert "1000/1000" in capsys.readouterr().err
    load_folder(tmp_path, "*.npy", verbose=0)
    assert not capsys.readouterr().err
