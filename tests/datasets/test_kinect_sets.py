import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier, Segment
from skaction.datasets import load_msr_daily_activity, load_utd_mhad, load_utkinect, make_gestures
from skaction.evaluation import observation_curve
from skaction.preprocessing import PoseFeatures

CLIP = np.arange(1.0, 1 + 4 * 20 * 3).reshape(4, 20, 3)


def write_original(path, people_by_frame):
    lines = [f"{len(people_by_frame)} 20"]
    for people in people_by_frame:
        lines.append(str(40 * len(people)))
        for joint in np.reshape(people, (-1, 3)):
            lines += ["{} {} {} 1".format(*joint), "0.5 0.5 9000 0"]
    path.write_text("\r\n".join(lines))


def write_rows(path, clip):
    frames, joints = np.indices(clip.shape[:2]).reshape(2, -1) + 1
    np.savetxt(path, np.column_stack([frames, joints, clip.reshape(-1, 3)]))


def test_utd_mhad_is_found_at_any_depth_in_any_case(tmp_path):
    (tmp_path / "deep").mkdir()
    savemat(tmp_path / "deep/A12_S3_T1_Skeleton.MAT", {"d_skel": CLIP.transpose(1, 2, 0)})
    data = load_utd_mhad(tmp_path)
    assert_array_equal(data.data[0], CLIP)
    assert (data.target_names[data.target[0]], data.groups[0]) == ("bowling", 3)
    assert data.skeleton.joints[0] == "head"


def test_msr_daily_keeps_the_first_person_and_the_makers_format(tmp_path):
    write_original(tmp_path / "a01_s02_e01_skeleton.txt", [[CLIP[0]], [], [CLIP[1], CLIP[3]]])
    write_rows(tmp_path / "a01_s02_e01_skeleton_proj.txt", CLIP)
    write_rows(tmp_path / "a02_s02_e01_skeleton_proj.txt", np.array([CLIP[0], CLIP[1] * np.nan]))
    data = load_msr_daily_activity(tmp_path)
    assert [clip.tolist() for clip in data.data] == [CLIP[:2].tolist(), CLIP[:1].tolist()]


def test_msr_dailys_duplicate_cannot_cross_a_split(tmp_path):
    for subject in ("09", "10"):
        write_rows(tmp_path / f"a03_s{subject}_e02_skeleton_proj.txt", CLIP)
    assert load_msr_daily_activity(tmp_path).groups.tolist() == [9, 9]
    assert load_msr_daily_activity(tmp_path, drop_duplicate=True).groups.tolist() == [9]


def test_utkinect_spans_are_frame_numbers_in_any_order(tmp_path):
    rows = np.column_stack([[10, 14, 14, 20], CLIP.reshape(4, -1)])
    np.savetxt(tmp_path / "joints_s07_e02.txt", rows)
    labels = "s07_e02\npush: 19 20 \ncarry:  NaN NaN\n\npull: 12 14\n"
    (tmp_path / "ACTIONLABEL.TXT").write_text(labels)
    data = load_utkinect(tmp_path)
    assert data.stream_segments == [[Segment(7, 1, 3), Segment(6, 3, 4)]]
    assert_array_equal(data.data[0], CLIP[1:3])
    assert data.groups.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("load", "name"),
    [
        (load_utd_mhad, "a1_s1_t1_skeleton.mat"),
        (load_msr_daily_activity, "a01_s01_e01_skeleton.txt"),
        (load_msr_daily_activity, "a01_s01_e01_skeleton_proj.txt"),
    ],
)
def test_a_missing_set_and_a_damaged_file_are_named(tmp_path, load, name):
    with pytest.raises(FileNotFoundError, match="Download the set"):
        load(tmp_path)
    (tmp_path / name).write_text("3 20\n40\n0.1 0.2")
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        load(tmp_path)


def test_generated_gestures_are_seeded_and_balanced():
    one, same, other = (make_gestures(48, random_state=seed) for seed in (3, 3, 4))
    assert_array_equal(one.data[5], same.data[5])
    assert not np.array_equal(one.data[5], other.data[5])
    assert len(set(zip(one.target, one.groups))) == 48


@pytest.mark.parametrize(
    ("load", "n_clips", "least"),
    [
        (load_utd_mhad, 861, [53, 86, 95, 94]),
        (load_msr_daily_activity, 320, [33, 46, 50, 56]),
        (load_utkinect, 199, [80, 84, 82, 86]),
    ],
)
def test_the_default_pipeline_is_accurate_on_new_subjects(data_folder, load, n_clips, least):
    data = load(data_folder)
    assert len(data.data) == n_clips
    model = make_pipeline(PoseFeatures(skeleton=data.skeleton), NearestPrototypeClassifier())
    odd = data.groups % 2 == 1
    scores = observation_curve(
        model, data.data, data.target, cv=[(odd, ~odd)], ratios=(0.2, 0.4, 0.6, 1)
    )
    assert (100 * scores[:, 0] >= least).all(), scores
