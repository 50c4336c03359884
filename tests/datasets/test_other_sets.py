import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from skaction import Segment
from skaction.datasets import (
    load_hapt,
    load_nw_ucla,
    load_penn_action,
    load_sbu,
    load_shrec21,
    load_utd_mhad,
)

CLIP = np.arange(1.0, 1 + 6 * 30 * 3).reshape(6, 30, 3)


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_penn(folder):
    x, y = CLIP[:, :13, :2].astype(np.uint16).transpose(2, 0, 1)
    seen = np.ones((6, 13), np.uint8)
    seen[2, 7] = 0
    for name, action, train in [("0002.MAT", "strumming_guitar", -1), ("0001.mat", "bowl", 1)]:
        labels = {"x": x, "y": y, "visibility": seen, "action": action, "train": train}
        savemat(made(folder / "labels" / name), labels)


def write_nw_ucla(folder):
    for name, start in [("e00_v01", 0), ("e01_v02", 0), ("e00_v03", 0), ("e01_v03", 1)]:
        clip = {"skeletons": CLIP[start:, :20].tolist(), "label": 9}
        (folder / f"a11_s04_{name}.json").write_text(json.dumps(clip))


def write_sbu(folder):
    rows = np.column_stack([np.arange(6), np.tile([0.5, 0.25, 2], (6, 30))])
    np.savetxt(made(folder / "S03S04/05/001/skeleton_pos.txt"), rows, delimiter=",")


def write_shrec21(folder):
    rows = np.pad(CLIP[:, :20], ((0, 0), (0, 0), (0, 4))).reshape(6, -1)
    for part, suffix, labels in [
        ("training_set", "_training", "7;V;5;9;TAP;4;2;ONE;1;2; \n\n"),
        ("test_set", "", "7;OK;2;3;"),
    ]:
        np.savetxt(made(folder / part / "sequences/7.txt"), rows, delimiter=";", newline=";\n")
        (folder / part / f"annotations_revised{suffix}.txt").write_text(labels)


def write_hapt(folder):
    for name in ("exp01_user01", "exp02_user05"):
        np.savetxt(made(folder / f"RawData/acc_{name}.txt"), CLIP[:, 0])
        np.savetxt(folder / f"RawData/gyro_{name}.txt", CLIP[:, 1])
    (folder / "RawData/labels.txt").write_text("2 5 4 4 6\n2 5 1 1 2\n1 1 12 2 2\n")
    (folder / "labels.txt").write_text("of another set")
    made(folder / "Test/subject_id_test.txt").write_text("5\n5\n")


def test_penn_actions_hidden_joints_are_lost(tmp_path):
    write_penn(tmp_path)
    data = load_penn_action(tmp_path)
    expected = CLIP[:, :13, :2].copy()
    expected[2, 7] = np.nan
    assert_array_equal(data.data[0], expected)
    assert data.target_names[data.target].tolist() == ["bowl", "strum_guitar"]
    assert data.is_test.tolist() == [False, True]
    assert data.skeleton.nodes[5:8] == ("left_wrist", "right_wrist", "left_hip")
    assert set(data.skeleton.virtual) == {"pelvis", "neck"}


def test_nw_ucla_leaves_out_test_clips_that_are_training_clips(tmp_path):
    write_nw_ucla(tmp_path)
    data = load_nw_ucla(tmp_path)
    assert (data.views.tolist(), data.is_test.tolist()) == ([1, 2, 3], [False, False, True])
    assert_array_equal(data.data[2], CLIP[1:, :20])
    assert (data.target_names[data.target[0]], data.groups[0]) == ("throw", 4)
    assert load_nw_ucla(tmp_path, drop_duplicate=False).is_test.sum() == 2


def test_sbu_is_in_metres_and_a_pair_keeps_its_fold_in_a_partial_copy(tmp_path):
    write_sbu(tmp_path)
    data = load_sbu(tmp_path)
    assert_allclose(data.data[0], np.tile([0, 0.48, 2.56], (6, 30, 1)))
    assert (data.target_names[data.target[0]], data.groups[0], data.fold[0]) == (
        "shake hands",
        9,
        0,
    )
    assert data.skeleton.joints[14:16] == ("a_right_foot", "b_head")


def test_shrec21_drops_backward_spans_and_ends_others_with_the_stream(tmp_path):
    write_shrec21(tmp_path)
    data = load_shrec21(tmp_path)
    assert data.stream_segments == [[Segment(0, 0, 2), Segment(9, 4, 6)], [Segment(4, 1, 3)]]
    assert_array_equal(data.data[1], CLIP[4:, :20])
    assert (data.is_test.tolist(), data.stream_is_test.tolist()) == ([0, 0, 1], [0, 1])


def test_hapt_joins_its_two_sensors(tmp_path):
    write_hapt(tmp_path)
    data = load_hapt(tmp_path)
    assert data.stream_segments == [[Segment(11, 1, 2)], [Segment(0, 0, 2), Segment(3, 3, 6)]]
    assert_array_equal(data.data[2], CLIP[3:, :2].reshape(3, 6))
    assert (data.groups.tolist(), data.is_test.tolist()) == ([1, 5, 5], [False, True, True])
    np.savetxt(tmp_path / "RawData/gyro_exp02_user05.txt", CLIP[:5, 1])
    with pytest.raises(ValueError, match=r"gyro_exp02_user05.* differ in length"):
        load_hapt(tmp_path)


def test_utd_mhad_has_a_wearable(tmp_path):
    savemat(tmp_path / "a2_s3_t1_inertial.mat", {"d_iner": CLIP[:, :6, 0]})
    data = load_utd_mhad(tmp_path, sensor="inertial")
    assert_array_equal(data.data[0], CLIP[:, :6, 0])
    assert (data.target[0], data.groups[0], data.skeleton, data.fps) == (1, 3, None, 50)
    with pytest.raises(ValueError, match="sensor='depth' is unknown"):
        load_utd_mhad(tmp_path, sensor="depth")


@pytest.mark.parametrize(
    ("load", "write", "name"),
    [
        (load_penn_action, write_penn, "0001.mat"),
        (load_nw_ucla, write_nw_ucla, "a11_s04_e00_v01.json"),
        (load_sbu, write_sbu, "skeleton_pos.txt"),
        (load_shrec21, write_shrec21, "7.txt"),
        (load_shrec21, write_shrec21, "annotations_revised.txt"),
        (load_hapt, write_hapt, "gyro_exp01_user01.txt"),
    ],
)
def test_a_missing_set_and_a_damaged_file_are_named(tmp_path, load, write, name):
    with pytest.raises(FileNotFoundError, match="Download the set"):
        load(tmp_path)
    write(tmp_path)
    next(tmp_path.rglob(name)).write_text("3 20\n40\n0.1 0.2")
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("load", "n_clips", "n_tested", "n_streams"),
    [
        (load_penn_action, 2326, 1068, 0),
        (load_nw_ucla, 1484 - 95, 464 - 95, 0),
        (load_shrec21, 676, 269, 180),
        (load_hapt, 1214, 365, 61),
    ],
)
def test_the_real_sets_are_whole(data_folder, load, n_clips, n_tested, n_streams):
    data = load(data_folder)
    found = len(data.data), data.is_test.sum(), len(data.get("streams", ()))
    assert found == (n_clips, n_tested, n_streams)
    assert np.unique(data.target).tolist() == list(range(len(data.target_names)))


def test_the_real_sbu_stands_upright_in_the_makers_folds(data_folder):
    data = load_sbu(data_folder)
    folds = [np.unique(data.groups[data.fold == k]).tolist() for k in range(4)]
    assert folds == [[1, 9, 15, 19], [5, 7, 10, 16], [2, 3, 20, 21], [4, 6, 8, 11]]
    frames = np.concatenate(data.data)
    assert len(data.data) == 282
    assert 1.2 < np.median(frames[:, 0, 1] - frames[:, 11, 1]) < 1.9
