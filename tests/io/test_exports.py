"""Files as real programs write them. All their numbers and names are made up."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skaction.io import load_folder, read_recording, read_scene
from skaction.preprocessing import PoseFeatures, Skeleton, from_keypoints

pytestmark = pytest.mark.filterwarnings("error")
FILES = Path(__file__).with_name("files")
NAN = np.nan
MARKERS = [[[10 + t, 5, 7], [20 + t, 5, 7]] for t in range(3)]
WALK = [[[0.1, 0.9, 0.2], [0.1, 0.5, 0.2]], [[0.2, 0.9, 0.2], [0.1, 0.5, 0.2]]]
VICON = [[[1.5, 2, 3], [4, 5, 6]], [[2.5, 2, 3], [4, 5, 6]]]
HEAD = [[[0.1, 0.2, 1]], [[0.3, 0.4, 1]], [[0.3, 0.4, 1]]]
READINGS = {
    "sensor_logger.csv": ([[0.1, 0.2, 9.7], [0.2, 0.3, 9.8], [0.3, 0.1, 9.6]], "x y z", 100, None),
    "gyro_at_rest.csv": ([[[0.1, 0.2, 9.8], [g, 0, 0]] for g in (0, 0.1, 0)], "a g", 100, None),
    "quaternion.csv": (HEAD, "head", None, None),
    "kinect_states.csv": ([*HEAD[:2], [[NAN] * 3]], "head", None, None),
    "sleap_no_score.csv": (
        [[[x, 20], [x + 20, 40]] for x in (10, 11, 12)],
        "nose tail",
        None,
        None,
    ),
    "vicon_nexus.csv": (VICON, "HIP KNEE", 100, "mm"),
    "motive.csv": (WALK, "Hip Knee", 100, "m"),
    "walk.trc": ([WALK[0], [[0.2, 0.9, 0.2], [0.2, 0.5, 0.2]]], "Hip Knee", 50, "m"),
    "deeplabcut_two.csv": ([[[1, 2]], [[2, 2]]], "nose", None, None),
    "long_prefixed.csv": (
        [[[0.1, 0.2], [0.3, 0.4]], [[0.1, 0.3], [0.3, 0.5]]],
        "landmark_id_0 landmark_id_1",
        None,
        None,
    ),
    "long_quaternion.csv": (
        [[[0.1, 0.2, 1], [0.3, 0.4, 1]], [[0.1, 0.3, 1], [0.3, 0.5, 1]]],
        "head neck",
        None,
        None,
    ),
}


@pytest.mark.parametrize("resaved", [False, True])
@pytest.mark.parametrize("name", READINGS)
def test_table_reads_as_written_and_as_a_spreadsheet_saves_it_again(write, name, resaved):
    text = (FILES / name).read_text()
    if resaved:
        text = "\ufeff" + text.replace("\t", ";").replace(",", ";").replace("\n", "\r\n")
        text = text.replace("0.", "0,").replace("9.", "9,").replace(".5", ",5")
    clip, (data, names, fps, unit) = read_recording(write(text, name)), READINGS[name]
    assert_array_equal(clip.data, data)
    assert (clip.names, clip.fps, clip.unit) == (tuple(names.split()), fps, unit)


def test_vicon_trajectories_are_found_among_other_sections_and_without_velocities(write):
    clip = read_recording(
        write(
            "Devices\n1000\n,,Plate - Force,,\nFrame,Sub Frame,Fx,Fy,Fz\n,,N,N,N\n1,0,1,2,3\n\n"
            "Trajectories\n100\n,,Ann:HIP,,,,,,Ann:KNEE,,,*7,,\n"
            "Frame,Sub Frame,X,Y,Z,X',Y',Z',X,Y,Z,X,Y,Z\n"
            ",,mm,mm,mm,mm/s,mm/s,mm/s,mm,mm,mm,mm,mm,mm\n"
            "1,0,1.5,2,3,9,9,9,4,5,6,8,8,8\n2,0,2.5,2,3,9,9,9\n3,0,,,,,,,4,5,6\n\n"
            "Joints\n100\n,,Ann:Hip,,\nFrame,Sub Frame,RX,RY,RZ\n,,deg,deg,deg\n1,0,1,2,3\n"
        )
    )
    assert_array_equal(clip.data, [VICON[0], [VICON[1][0], [NAN] * 3], [[NAN] * 3, [4, 5, 6]]])
    assert (clip.names, clip.fps) == (("HIP", "KNEE"), 100)


def motive(space, *things):
    columns = [
        (kind, name, quantity, axis)
        for kind, name in things
        for quantity, axes in [("Rotation", "XYZW" * ("Marker" not in kind)), ("Position", "XYZ")]
        for axis in axes
    ]
    rows = [",".join(cells) for cells in zip(*columns)]
    return (
        f"Format Version,1.23,Export Frame Rate,120.0,Length Units,Millimeters,Coordinate Space,"
        f"{space}\n\n,Type,{rows[0]}\n,Name,{rows[1]}\n,,{rows[2]}\n"
        f"Frame,Time (Seconds),{rows[3]}\n"
        f"0,0,{','.join(str(column + 1) for column in range(len(columns)))}\n"
    )


def test_motive_gives_bones_or_else_markers_or_else_rigid_bodies(write):
    box = [("Rigid Body", "Box"), ("Rigid Body Marker", "Box:Marker1"), ("Marker", "Box:Marker1")]
    body = [("Bone", "Ann:Shin"), ("Bone Marker", "Ann:Shin"), ("Marker", "Ann:Shin")]
    for text, name, first in [
        (motive("Global", *body, *box), "Shin", 5),
        (motive("Local", *body, *box), "Shin", 11),
        (motive("Global", *box, ("Marker", "Unlabeled 7")), "Box", 5),
    ]:
        clip = read_recording(write(text))
        assert (clip.names, clip.unit, clip.fps) == ((name,), "mm", 120)
        assert clip.data.tolist() == [[[first, first + 1, first + 2]]]
    with pytest.raises(ValueError, match="world coordinates"):
        read_recording(write(motive("Local", body[0])))


def test_stated_rate_holds_where_times_are_rounded_but_not_where_they_disagree(write):
    text = (FILES / "walk.trc").read_text()
    assert read_recording(write(text.replace("50\t", "50.5\t"), "a.trc")).fps == 50.5
    assert read_recording(write(text.replace("50\t", "30\t"), "a.trc")).fps == 50


def test_export_with_a_broken_header_is_not_read_as_features(write):
    text = (FILES / "walk.trc").read_text().replace("Hip\t\t\tKnee\t\t", "Hip\tKnee")
    with pytest.raises(ValueError, match=r"a\.trc cannot be read"):
        read_recording(write(text, "a.trc"))


def test_table_shorter_than_its_header_states_is_refused(write):
    trc = (FILES / "walk.trc").read_text().replace("50\t2\t2", "50\t300\t2")
    motive = (FILES / "motive.csv").read_text().replace(",Len", ",Total Exported Frames,300,Len")
    for text in (trc, motive):
        with pytest.raises(ValueError, match=r"it has 2 frames, but its .*Frames is 300"):
            read_recording(write(text))


@pytest.mark.parametrize(
    ("notes", "stamps", "fps"),
    [
        ("DeviceTag:,1\nOutputRate:,60Hz\n\n", (2**32 + 16667 * np.arange(-9, 31)) % 2**32, 60),
        ("// Firmware Version: 1.8.2\n", 5000 + 100 * np.arange(40), 100),
        ("// Start Time: Unknown\n// Update Rate: 75.0Hz\n", [""] * 40, 75),
    ],
)
def test_xsens_gives_its_rate_and_only_its_measurements(write, notes, stamps, fps):
    rows = "".join(f"{(i - 5) % 2**16},{t},{i},0.2,9.8,0\n" for i, t in enumerate(stamps))
    header = "PacketCounter,SampleTimeFine,Acc_X,Acc_Y,Acc_Z,Status\n"
    clip = read_recording(write(notes + header + rows))
    assert (clip.data.tolist(), clip.fps) == ([[[i, 0.2, 9.8]] for i in range(40)], fps)


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("Timestamp,{}\n", lambda i: f"2/14/2020 09:00:0{i // 30}.{i % 30 * 100 // 3:03},"),
        ("Timestamp,{}\n", lambda i: "2/14/2020 9:00,"),
        ("{}\n", lambda i: ""),
        ("", lambda i: ""),
    ],
)
def test_actigraph_gives_its_rate_with_or_without_dates(write, header, stamp):
    notes = "---- Data File Created By ActiGraph GT3X+ date format M/d/yyyy at 30 Hz ----\n"
    notes += "Start Time 09:00:00\nEpoch Period (hh:mm:ss) 00:00:00\n--------\n"
    header = header.format("Accelerometer X,Accelerometer Y,Accelerometer Z")
    clip = read_recording(
        write(notes + header + "".join(f"{stamp(i)}{i},0,1\n" for i in range(60)))
    )
    assert (clip.data.tolist(), clip.fps) == ([[[i, 0, 1]] for i in range(60)], 30)


def test_named_source_decides_whatever_the_suffix_and_is_checked(write):
    path = write((FILES / "vicon_nexus.csv").read_text(), "trial.dat")
    assert_array_equal(read_recording(path, "vicon").data, VICON)
    assert_array_equal(load_folder(path.parent, "*.dat", source="vicon").data[0], VICON)
    for source, message in [(None, "source="), ("trc", "header that trc"), ("Vicon", "Choose")]:
        with pytest.raises(ValueError, match=message):
            read_recording(path, source=source)


def test_deeplabcuts_hdf5_is_refused_for_its_csv(write):
    with pytest.raises(ValueError, match=r"pickles.*CSV export"):
        read_recording(write("\x89HDF df_with_missing", "a.h5", "latin-1"))


def test_error_of_programming_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr("skaction.io._table_frames.mark_lost", lambda: None)
    with pytest.raises(TypeError, match="positional arguments"):
        read_recording(FILES / "motive.csv")


def test_individuals_of_deeplabcut_are_people():
    path = FILES / "deeplabcut_two.csv"
    assert read_recording(path, person="b").data.tolist() == [[[30, 40]], [[31, 40]]]
    everyone = {found.person: found.data[0, 0, 0] for found in read_recording(path, person="all")}
    assert everyone == {"a": 1, "b": 30}


@pytest.mark.parametrize(
    "names",
    [
        "x,y,z",
        "wx,wy,wz",
        "gyr_x,gyr_y,gyr_z",
        "Linear Acceleration x (m/s^2),Linear Acceleration y (m/s^2),Linear Acceleration z (m/s^2)",
        "KneeAngleX,KneeAngleY,KneeAngleZ",
    ],
)
def test_zero_is_a_true_value_of_what_is_no_position(write, names):
    clip = read_recording(write(f"{names}\n0,0,0\n0.5,1,-1\n"))
    assert clip.data.ravel().tolist() == [0, 0, 0, 0.5, 1, -1]


def test_zero_is_still_lost_for_positions_beside_other_vectors(write):
    clip = read_recording(write("hand_x,hand_y,hand_vel_x,hand_vel_y\n0,0,0,0\n1,2,0,0\n"))
    assert_array_equal(clip.data, [[NAN, NAN, 0, 0], [1, 2, 0, 0]])
    assert np.isnan(read_recording(write("x,y,z\n0,0,0\n-1,1,2\n")).data[0]).all()


def test_no_further_clock_is_a_feature(write):
    names = "time_ms,device_timestamp,time_since_start,Elapsed (s),contact_time"
    clip = read_recording(write(f"{names}\n0,7000,0,0,0.3\n20,7020,20,0.02,0.2\n"))
    assert (clip.names, clip.fps) == (("contact_time",), 50)


def test_keypoints_in_memory_need_no_score_either():
    assert from_keypoints([[1, 2, NAN]]).tolist() == [[1, 2]]


def c3d(labels, first=1, rate=100.0, analog=(0, 1, 100.0), extra=(), pad=True, n_frames=3):
    """Frames in which marker j is at (10 (j + 1) + t, 5, 7)."""
    n_channels, per_frame, analog_rate = analog

    def record(name, group, body):
        size = struct.pack("<h", len(body) + 3)
        return struct.pack("<bb", len(name), group) + name.encode() + size + body + b"\0"

    def parameter(group, name, value):
        if isinstance(value, list):
            width = max(map(len, value))
            text = "".join(item.ljust(width) for item in value).encode()
            return record(name, group, struct.pack("<bBBB", -1, 2, width, len(value)) + text)
        if isinstance(value, tuple):
            return record(name, group, struct.pack("<bBBHH", 2, 1, 2, *value))
        form, size = ("<bBf", 4) if isinstance(value, float) else ("<bBH", 2)
        return record(name, group, struct.pack(form, size, 0, value))

    last = min(first + n_frames - 1, 65535)
    point = {"USED": len(labels), "SCALE": -1.0, "RATE": rate, "DATA_START": 4}
    point |= {"FRAMES": min(n_frames, 65535), "LABELS": labels, "UNITS": ["mm"]}
    point |= {name: value for group, name, value in extra if group == 1}
    listed = [(1, *item) for item in point.items()]
    listed += [(2, "USED", n_channels), (2, "RATE", analog_rate), *(e for e in extra if e[0] > 1)]
    names = ["POINT", "ANALOG", "PROCESSING", "TRIAL"]
    groups = [record(name, -i, b"") for i, name in enumerate(names, 1)]
    block = b"".join([bytes([1, 80, 2, 84]), *groups, *(parameter(*item) for item in listed)])
    counts = len(labels), n_channels * per_frame, first, last
    head = struct.pack("<BBHHHHHfHHf", 2, 80, *counts, 0, -1.0, 4, per_frame, rate)
    frames = np.zeros((n_frames, 4 * len(labels) + n_channels * per_frame), "<f4")
    frames[:, : 4 * len(labels)] = [v for j in range(len(labels)) for v in (10 * (j + 1), 5, 7, 0)]
    frames[:, : 4 * len(labels) : 4] += np.arange(n_frames)[:, None]
    padding = bytes(-frames.nbytes % 512 * pad)
    return head.ljust(512, b"\0") + block.ljust(1024, b"\0") + frames.tobytes() + padding


EMG = [(2, "LABELS", ["EMG"]), (2, "GEN_SCALE", 1.0), (2, "SCALE", 1.0), (2, "OFFSET", 0)]


@pytest.mark.parametrize(
    "quirk",
    [
        {"first": 0},
        {"first": 0, "pad": False},
        {"extra": [(1, "FRAMES", 3.0)]},
        {"extra": [(3, "Bodymass", 70.0), (3, "BodyMass", 70.0)]},
        {"rate": 59.94, "analog": (1, 18, 1078.92), "extra": EMG},
    ],
)
def test_c3d_reads_with_the_quirks_of_vicon(tmp_path, quirk):
    (tmp_path / "a.c3d").write_bytes(c3d(["HIP", "KNEE"], **quirk))
    clip = read_recording(tmp_path / "a.c3d")
    assert (clip.data.tolist(), clip.fps) == (MARKERS, quirk.get("rate", 100))


@pytest.mark.parametrize(
    "stated",
    [
        [(4, "ACTUAL_START_FIELD", (1, 0)), (4, "ACTUAL_END_FIELD", (65601 - 65536, 1))],
        [(1, "LONG_FRAMES", 65601.0)],
        [(1, "FRAMES", 65601.0)],
    ],
)
def test_long_c3d_has_the_length_that_its_parameters_state(tmp_path, stated):
    whole = c3d(["HIP"], extra=stated, n_frames=65601)
    (tmp_path / "a.c3d").write_bytes(whole)
    assert_array_equal(read_recording(tmp_path / "a.c3d").data[:, 0, 0], 10 + np.arange(65601))
    (tmp_path / "a.c3d").write_bytes(whole[:-512])
    with pytest.raises(ValueError, match=r"of 65601\. It may be cut short"):
        read_recording(tmp_path / "a.c3d")


def test_c3d_of_angles_holds_no_markers(tmp_path):
    (tmp_path / "a.c3d").write_bytes(c3d(["KneeAngles"], extra=[(1, "ANGLES", ["KneeAngles"])]))
    with pytest.raises(ValueError, match="it holds no markers"):
        read_recording(tmp_path / "a.c3d")


@pytest.mark.parametrize("first", [0, 1])
def test_c3d_that_is_cut_anywhere_is_refused(tmp_path, first):
    whole = c3d(["HIP", "KNEE"], first=first, pad=False)
    for size in range(1, len(whole) - 4, 7):
        (tmp_path / "a.c3d").write_bytes(whole[:size])
        with pytest.raises(ValueError, match="cut short"):
            read_recording(tmp_path / "a.c3d")


def test_subjects_and_unlabelled_markers_do_not_tell_files_apart(tmp_path):
    for name, labels in enumerate(
        [["Ann:HIP", "Ann:KNEE"], ["Bo:HIP", "Bo:KNEE"], ["HIP", "KNEE", "*2"]]
    ):
        (tmp_path / f"{name}.c3d").write_bytes(c3d(labels))
    clips = load_folder(tmp_path, "{subject}.c3d")
    assert (clips.names, [data.tolist() for data in clips.data]) == (("HIP", "KNEE"), [MARKERS] * 3)


def test_subjects_of_one_file_are_people_and_a_prop_goes_with_each(tmp_path):
    labels = ["Ann:HIP", "Ann:KNEE", "Bat:TIP", "Bo:KNEE", "Bo:HIP", "A:Marker1", "B:Marker1"]
    (tmp_path / "a.c3d").write_bytes(c3d(labels))
    clips = load_folder(tmp_path, "*.c3d", person="all")
    assert clips.names == ("HIP", "KNEE", "Bat:TIP", "A:Marker1", "B:Marker1")
    assert (clips.people.tolist(), len(clips.filenames)) == (["Ann", "Bo"], 2)
    assert [data[0, :3, 0].tolist() for data in clips.data] == [[10, 20, 30], [50, 40, 30]]


def test_bvh_root_is_the_body_and_not_the_floor():
    clip = read_recording(FILES / "still_root.bvh")
    assert (clip.skeleton.root, clip.names) == ("Hips", ("Hips", "Top"))
    assert_array_equal(clip.data, [[[x, 90, 0], [x, 140, 0]] for x in (0, 100, 200)])
    assert (
        PoseFeatures(clip.skeleton, features=("root_motion",)).fit_transform([clip.data])[0].any()
    )


@pytest.mark.parametrize(
    ("name", "warning", "hips"),
    [("tpose_first.bvh", "rest pose", [0, 300, 301]), ("extra_frame.bvh", "but has 3", [0, 1, 2])],
)
def test_odd_bvh_is_read_as_it_is_with_a_warning(name, warning, hips):
    with pytest.warns(UserWarning, match=f"{name}.*{warning}"):
        assert read_recording(FILES / name).data[:, 0, 0].tolist() == hips


@pytest.mark.parametrize("name", ["body25b", "empty_person"])
def test_body_25b_is_told_from_body_25(write, name):
    clip = read_recording(FILES / name)
    joints = dict(zip(clip.skeleton.joints, clip.data[1].tolist()))
    assert clip.data.shape == (2, 25, 2)
    assert [joints[j] for j in ("neck", "left_hip", "right_hip")] == [[50, 22], [57, 75], [43, 75]]
    usual = Skeleton.named("openpose_25")
    joints |= {"neck": [50, 30], "pelvis": [50, 75]}
    for layout in (usual, clip.skeleton):
        for lowest in (200, 72):  # whole, and from the waist up
            values = [v for j in layout.joints for v in (*joints[j], float(joints[j][1] < lowest))]
            path = write(json.dumps({"people": [{"pose_keypoints_2d": values}]}), "frame.json")
            assert read_recording(path).skeleton == layout


def test_mmpose_gives_its_frames_and_its_own_layout(write):
    clip = read_recording(FILES / "mmpose.json")
    assert_array_equal(clip.data, [[[10 + t, 20 + j] for j in range(17)] for t in (1, 2)])
    assert clip.skeleton == Skeleton.named("coco")
    person = {"keypoints": [[1, 2, 3], [4, 5, 6]], "keypoint_scores": [0.9, 0.1]}
    frames = [{"frame_id": 0, "instances": []}, {"frame_id": 1, "instances": [person]}]
    meta = {"keypoint_id2name": {"0": "root", "1": "head"}, "skeleton_links": [[0, 1]]}
    for content in (frames, {"meta_info": meta, "instance_info": frames}):
        clip = read_recording(write(json.dumps(content), "a.json"))
        assert_array_equal(clip.data, [[[NAN] * 3] * 2, [[1, 2, 3], [NAN] * 3]])
    assert clip.skeleton.bones == (("root", "head"),)


def test_ultralytics_reads_as_an_image_as_a_list_of_images_and_as_a_folder(write):
    image = json.loads((FILES / "ultralytics.json").read_text())
    pose, nobody = [[10, 20 + j] for j in range(17)], [[NAN] * 2] * 17
    assert_array_equal(read_recording(FILES / "ultralytics.json").data, [pose])
    for number, content in enumerate([image, [], image]):
        folder = write(json.dumps(content), f"video/{number}.json").parent
    for path in (folder, write(json.dumps([image, [], image]), "a.json")):
        assert_array_equal(read_recording(path).data, [pose, nobody, pose])
    with pytest.raises(ValueError, match="several frames"):
        read_recording(write(json.dumps([image[0] | {"track_id": 1}] * 2), "a.json"))


def test_yolo_labels_are_not_taken_for_mot():
    with pytest.raises(ValueError, match="YOLO's labels hold one frame"):
        read_scene(FILES / "yolo_label.txt", fps=30)


def test_name_beside_a_class_number_is_the_label():
    assert [e.label for e in read_scene(FILES / "yolov5_pandas.csv", fps=30).entities] == ["cup"]


def test_score_of_zero_is_no_flag_of_ground_truth():
    (entity,) = read_scene(FILES / "boxmot_integer_scores.txt", fps=30).entities
    assert_allclose(entity.track, [[25, 40], [26, 40], [27, 40]])
