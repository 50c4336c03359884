import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skaction.io import read_recording
from skaction.preprocessing import Skeleton

NAN = np.nan
HEADER = "frame,time,nose_x,nose_y,wrist_x,wrist_y\n"
ROWS = "0,0.0,0.5,1.25,1234.5,-2.5\n1,0.04,0.75,,1234.75,-2.25\n2,0.08,0.25,1.5,0,0\n"
CLEAN = HEADER + ROWS
FRAMES = [[[0.5, 1.25], [1234.5, -2.5]], [[NAN, NAN], [1234.75, -2.25]], [[0.25, 1.5], [NAN, NAN]]]

SAVED_AS = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "# " + CLEAN.replace(",,", ",nan,").replace(",", "  "),
    "spaced commas": CLEAN.replace(",", ", "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "title": "Session 3, left camera\nfps,25\n\n" + CLEAN,
    "padded title": "Session 3,,,,,\n,,,,,\n" + CLEAN,
    "upper case": CLEAN.upper(),
    "words and units": "Frame,Time (s),Nose X (px),Nose Y (px),Wrist X [mm],Wrist Y [mm]\n" + ROWS,
    "axis first": "frame,t,x_nose,y_nose,x_wrist,y_wrist\n" + ROWS,
    "units row": HEADER + "#,s,px,px,px,px\n" + ROWS,
    "no units": HEADER + "-,-,-,-,-,-\n" + ROWS,
    "date above": "2024-03-01\n" + CLEAN,
    "joints above axes": ",,nose,,wrist,\nframe,time,x,y,x,y\n" + ROWS,
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "separator after rows": HEADER + ROWS.replace("\n", ",\n"),
    "separator after all": CLEAN.replace("\n", ",\n"),
    "notes": HEADER.replace("\n", ",notes\n") + ROWS.replace("\n", ',"fine; sharp, too"\n'),
    "n/a": CLEAN.replace(",,", ",N/A,"),
    "shuffled": HEADER + "\n".join(ROWS.split()[::-1]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_table_reads_as_the_clean_one(write, form):
    clip = read_recording(write(SAVED_AS[form]))
    assert_array_equal(clip.data, FRAMES)
    assert_array_equal(clip.times, [0, 0.04, 0.08])
    assert (clip.fps, clip.names, clip.skeleton) == (25, ("nose", "wrist"), None)


@given(
    st.integers(0, 999),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
    st.booleans(),
    st.sampled_from(["", "NaN", "NA"]),
)
def test_whatever_pandas_writes_reads_back(tmp_path_factory, seed, marks, index, missing):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(2, 9), rng.integers(2, 6))) * 10.0 ** rng.integers(-9, 9)
    values[:, 1:][rng.random(values[:, 1:].shape) < 0.2] = NAN
    table = pd.DataFrame(values)
    path = tmp_path_factory.getbasetemp() / "pandas.csv"
    (table.add_prefix("f") if seed % 2 else table).to_csv(
        path, sep=marks[0], decimal=marks[1], index=index, na_rep=missing
    )
    assert_array_equal(read_recording(path, columns={}).data, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows of numbers"),
        ("<html><body>Not found</body></html>", "no rows of numbers"),
        (CLEAN[:-5], "line 4 has 4 cells.*cut short"),
        (CLEAN + "3,0.12,1,2,3,4,5\n", "line 5 has 7 cells"),
        (CLEAN.replace("0.75", "#DIV/0!"), "line 3, column 'nose_x', holds '#DIV/0!'"),
        (CLEAN.replace("0.5", "about 0.5"), "line 2, column 'nose_x'"),
        ("a;b\n1 234,5;1\n1 235,5;2\n", "line 2, column 'a'"),
        ("a;b\n1.234,5;1\n1.235,5;2\n", "line 2, column 'a'"),
        ("a;b\n1,5;1\n1.5;2\n", "decimal mark is unclear"),
        ('a,b\n"1,234",1\n"1,250",2\n', "decimals or thousands"),
        ("height\n1,5\n1,75\n", "decimal comma"),
        ("a,b,a\n1,2,3\n", "two columns are named 'a'"),
        (CLEAN.replace("0.04", ""), "line 3, column 'time'.*no time"),
        ("time,a\n5,1\n5,2\n", "line 2 and line 3 hold the same frame"),
        (CLEAN + ROWS, "line 2 and line 5 hold the same frame"),
        ("time,a\n0,1\n700,2\n", "unknown unit"),
        ("a_x,a_y,a_z,a_conf,b_x,b_y,b_conf\n1,2,3,1,1,2,1\n", "no column 'b_z'"),
        ("joint,x,y\nnose,1,2\nwrist,3,4\n", "no frame or time column"),
        ("time,a\n0,\n0.1,\n", "every value is lost"),
        ("7,0.5\n7,0.25\n9,0.5\n12,0.1\n13,0.5\n", "no header, and column 0 rises"),
        ("x,y,v\n1,2,0.1\n3,4,12\n", "column 'v', is named as a confidence"),
        (ROWS, "no header, and column 1 rises"),
        ("0.0,5,1\n0.1,3,2\n0.2,4,1\n", "no header, and column 0 rises"),
        ("".join(f"{i // 3},{i % 3},0.5,0.7\n" for i in range(9)), "no header, and column 0"),
    ],
)
def test_fault_is_named_with_its_file(write, text, message):
    with pytest.raises(ValueError, match=f"clip.csv.*{message}"):
        read_recording(write(text))


def test_other_encoding_is_named_and_can_be_given(write):
    path = write(CLEAN, encoding="utf-16")
    with pytest.raises(ValueError, match="encoding="):
        read_recording(path)
    assert_array_equal(read_recording(path, encoding="utf-16").data, FRAMES)


def test_table_without_header_keeps_its_first_row_but_not_its_counter(write):
    expected = [[0.5, 2], [0.25, 1], [0.75, 3]]
    assert_array_equal(read_recording(write("0.5,2\n0.25,1\n0.75,3\n")).data, expected)
    assert_array_equal(read_recording(write("1,0.5,2\n2,0.25,1\n3,0.75,3\n")).data, expected)


def test_columns_name_rename_and_drop(write):
    assert_array_equal(read_recording(write(ROWS), columns=HEADER.split(",")).data, FRAMES)
    clip = read_recording(write("Zeit,a,b\n0,1,2\n20,3,4\n"), columns={"zeit": "time_ms", 2: None})
    assert (clip.data.tolist(), clip.fps) == ([[1], [3]], 50)


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("timestamp", "0 33 66 100"),
        ("Time (ms)", "0 33 66 100"),
        ("timestamp", "1700000000.000 1700000000.033 1700000000.067 1700000000.100"),
        ("time", "0 33333 66667 100000"),
        ("timestamp_ns", "0 33333333 66666667 100000000"),
        ("time", "00:00:59.950 00:00:59.983 00:01:00.017 00:01:00.050"),
        ("datetime", " ".join(f"2024-03-01T10:00:00.{ms:03}Z" for ms in (0, 33, 67, 100))),
    ],
)
def test_clock_gives_the_rate_and_is_no_feature(write, name, stamps):
    clip = read_recording(write(f"{name},a,b\n" + "".join(f"{t},1,2\n" for t in stamps.split())))
    assert clip.fps == 30
    assert_allclose(clip.times - clip.times[0], np.arange(4) / 30, atol=1e-3)
    assert_array_equal(clip.data, [[1, 2]] * 4)


def test_skipped_frame_numbers_are_lost_frames_but_a_stride_is_not(write):
    clip = read_recording(write("frame,a\n10,1\n12,2\n16,3\n"))
    assert_array_equal(clip.data.ravel(), [1, 2, NAN, 3])


def test_labels_are_no_features_but_other_measurements_are_kept(write):
    clip = read_recording(write("label,subject,hand_x,hand_y,force\n3,7,1,2,0\n3,7,0,0,5\n"))
    assert_array_equal(clip.data, [[1, 2, 0], [NAN, NAN, 5]])
    assert clip.names == ("hand_x", "hand_y", "force")


def test_index_is_a_row_number_only_in_the_first_column(write):
    assert read_recording(write("index,hand,foot\n0,1,2\n")).names == ("hand", "foot")
    assert read_recording(write("thumb,index\n1,2\n")).names == ("thumb", "index")


def test_joint_that_the_data_is_centred_on_is_not_lost(write):
    text = "hip_x,hip_y,hand_x,hand_y\n0,0,-1,2\n0,0,0,0\n0,0,1,2\n"
    expected = [[[0, 0], [-1, 2]], [[NAN, NAN]] * 2, [[0, 0], [1, 2]]]
    assert_array_equal(read_recording(write(text)).data, expected)
    assert np.isnan(read_recording(write(text.replace("-", ""))).data[:, 0]).all()
    assert not np.isnan(read_recording(write(text), zero_is_lost=False).data).any()


@pytest.fixture
def landmarks():
    values = np.random.default_rng(0).uniform(0.5, 1, (4, 33, 4))
    values[1, 15, 3] = 0.05
    expected = values[..., :3].copy()
    expected[1, 15] = NAN
    return values, expected


@pytest.mark.parametrize(
    "style", ["{name}_{axis}", "{NAME}.{axis}", "{axis}{number}", "landmark_{index}_{axis}"]
)
def test_mediapipe_table_in_any_column_order(tmp_path, landmarks, style):
    values, expected = landmarks
    columns = [
        style.format(name=name, NAME=name.upper(), index=index, number=index + 1, axis=axis)
        for index, name in enumerate(Skeleton.named("mediapipe").joints)
        for axis in ("x", "y", "z", "v" if "number" in style else "visibility")
    ]
    table = pd.DataFrame(values.reshape(4, -1), columns=columns).assign(label="wave", angle=3)
    table.sample(frac=1, axis=1, random_state=0).to_csv(tmp_path / "pose.csv")
    clip = read_recording(tmp_path / "pose.csv")
    assert_array_equal(clip.data, expected)
    assert clip.skeleton == Skeleton.named("mediapipe")


@pytest.mark.parametrize("named", [True, False])
def test_row_a_frame_and_joint_reads_as_row_a_frame(tmp_path, landmarks, named):
    values, expected = landmarks
    joints = Skeleton.named("mediapipe").joints if named else range(33)
    table = pd.DataFrame(values.reshape(-1, 4), columns=["x", "y", "z", "visibility"])
    table = table.assign(landmark=[*joints] * 4, frame=table.index // 33)
    table = table.assign(time=table.frame / 20).drop(2 * 33 + 7)
    expected[2, 7] = NAN
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "long.tsv", sep="\t", index=False)
    clip = read_recording(tmp_path / "long.tsv")
    assert_array_equal(clip.data, expected)
    assert (clip.skeleton, clip.fps) == (Skeleton.named("mediapipe"), 20)


def test_long_table_may_start_with_nobody_and_mix_letter_case(write):
    clip = read_recording(write("frame,joint,x,y\n0,head,,\n1,,,\n2,Head,1,2\n2,hand,3,4\n"))
    assert_array_equal(clip.data, [[[NAN] * 2] * 2] * 2 + [[[1, 2], [3, 4]]])


def test_skeleton_shapes_a_table_without_header(tmp_path, landmarks):
    values, expected = landmarks
    np.savetxt(tmp_path / "pose.txt", values.reshape(4, -1))
    assert_array_equal(read_recording(tmp_path / "pose.txt", skeleton="mediapipe").data, expected)
    with pytest.raises(ValueError, match=r"pose\.txt.*17 joints"):
        read_recording(tmp_path / "pose.txt", skeleton="coco")


def test_hands_are_kept_though_mediapipe_leaves_their_visibility_at_zero(write):
    names = ",".join(f"lm{i}_{axis}" for i in range(21) for axis in ("x", "y", "z", "vis"))
    clip = read_recording(write(f"{names}\n{','.join(['0.5,0.25,-0.1,0'] * 21)}\n"))
    assert_array_equal(clip.data, [[[0.5, 0.25, -0.1]] * 21])
    assert clip.skeleton == Skeleton.named("mediapipe_hand")


def test_kinect_names_are_recognised_with_the_side_last(write):
    joints = Skeleton.named("kinect_v2").joints
    names = [re.sub(r"(left|right)_(.*)", r"\2_\1", j).title().replace("_", "") for j in joints]
    header = ",".join(name + axis for name in names for axis in "XYZ")
    clip = read_recording(write(f"{header}\n{','.join(['1.5'] * 75)}\n"))
    assert clip.skeleton == Skeleton.named("kinect_v2")


def test_person_column_is_followed(write):
    path = write(
        "frame,person,a_x,a_y,b_x,b_y\n0,7,1,1,2,2\n0,9,10,10,30,30\n1,9,11,10,31,30\n2,7,1,2,2,3\n"
    )
    assert_array_equal(read_recording(path).data[:, 0, 0], [10, 11, NAN])
    assert_array_equal(read_recording(path, person=7).data[:, 0, 1], [1, NAN, 2])
    with pytest.raises(ValueError, match=r"no person 3\. Choose from: 7, 9"):
        read_recording(path, person=3)


def test_msr_daily_rows_equal_its_loader(data_folder):
    from skaction.datasets import load_msr_daily_activity

    path = next(data_folder.rglob("a01_s01_e01_skeleton_proj.txt"))
    clip = read_recording(path, columns=["frame", "joint", "x", "y", "z"], skeleton="kinect_v1")
    assert_allclose(clip.data, load_msr_daily_activity(data_folder).data[0], atol=1e-3)
