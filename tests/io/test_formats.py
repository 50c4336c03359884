import json
import pickle

import ezc3d
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from skaction.io import read_recording
from skaction.preprocessing import Skeleton

NAN = np.nan
JOINTS = np.random.default_rng(0).uniform(1, 2, (7, 20, 3))


def bvh(root, middle, rows):
    lines = "\n".join(" ".join(map(str, row)) for row in rows)
    return f"""HIERARCHY
ROOT Hips
{{
  OFFSET 0 0 0
  CHANNELS {len(root)} {" ".join(root)}
  JOINT Left Arm
  {{
    OFFSET 0 2 0
    CHANNELS {len(middle)} {" ".join(middle)}
    JOINT Hand {{
      OFFSET 3 0 1e0
      CHANNELS 0
      End Site
      {{
        OFFSET 1 0 0
      }}
    }}
  }}
  JOINT Leg
  {{
    OFFSET 0 -4 0
    CHANNELS 0
  }}
}}
MOTION
Frames: {len(rows)}
Frame Time: 0.033333
{lines}

"""


ROOT = ["Xposition", "Yposition", "Zposition", "Zrotation", "Xrotation", "Yrotation"]
BVH = bvh(ROOT, ROOT[3:], [[0] * 9, [10, 0, 0, 90, 0, 0, 90, 0, 0]])


def ntu(frames):
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for body, joints in bodies.items():
            lines += [f"{body} 0 1 1 1 1 0 0.02 0.05 2", 25]
            lines += [f"{x} {y} {z} 9 9 9 9 0 0 0 1 {2 * (x != 5)}" for x, y, z in joints]
    return "".join(f"{line}\r\n" for line in lines)


def save_c3d(path, points, labels, unit="mm"):
    content = ezc3d.c3d()
    for name, value in {"RATE": [100], "LABELS": labels, "UNITS": [unit]}.items():
        content["parameters"]["POINT"][name]["value"] = value
    content.add_parameter("POINT", "ANGLES", ["Knee"])
    content["data"]["points"] = points.T
    content.write(str(path))


def body(x, size=100.0, n_joints=25):
    """A person's x, y, confidence."""
    shape = np.random.default_rng(n_joints).uniform(0.1, 1, (n_joints, 2))
    return np.column_stack([shape * size + [x, 0], np.full(n_joints, 0.9)])


def save_openpose(write, frames, key="pose_keypoints_2d"):
    for number, people in frames.items():
        listed = [{"person_id": [-1], key: person.ravel().tolist()} for person in people]
        path = write(json.dumps({"people": listed}), f"video/take1_{number:012}_keypoints.json")
    return path.parent


def test_npy_reads_with_zero_joints_lost(tmp_path):
    saved = JOINTS.astype(np.float32)
    saved[2, 3] = 0
    np.save(tmp_path / "clip.npy", saved)
    clip = read_recording(tmp_path / "clip.npy")
    saved[2, 3] = NAN
    assert_array_equal(clip.data, saved)
    assert (clip.data.dtype, clip.times, clip.fps, clip.skeleton) == (float, None, None, None)


def test_layout_splits_the_confidence_off_an_array(tmp_path):
    keypoints = body(0, n_joints=17)[None]
    keypoints[0, 4, 2] = 0.01
    np.save(tmp_path / "clip.npy", keypoints)
    keypoints[0, 4] = NAN
    clip = read_recording(tmp_path / "clip.npy", skeleton="coco")
    assert_array_equal(clip.data, keypoints[..., :2])


def test_unclear_axes_are_asked_for(tmp_path):
    np.save(tmp_path / "clip.npy", JOINTS.transpose(2, 0, 1))
    with pytest.raises(ValueError, match="time_axis="):
        read_recording(tmp_path / "clip.npy")
    for hint in ({"time_axis": 1}, {"skeleton": "kinect_v1"}):
        assert_array_equal(read_recording(tmp_path / "clip.npy", **hint).data, JOINTS)


class Marker:
    """Unpickling it creates a folder."""

    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return self.folder.mkdir, ()


@pytest.mark.parametrize("name", ["clip.npy", "clip.npz", "clip.pkl", "renamed.npy", "renamed.npz"])
def test_nothing_is_unpickled(tmp_path, name):
    objects = np.array([Marker(tmp_path / "ran")])
    with open(tmp_path / name, "wb") as file:
        {"clip.npy": np.save, "clip.npz": np.savez}.get(name, lambda f, o: pickle.dump(o, f))(
            file, objects
        )
    with pytest.raises(ValueError, match=name):
        read_recording(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_mat_puts_time_first_and_finds_its_rate(tmp_path):
    savemat(tmp_path / "clip.mat", {"take": {"skel": JOINTS.transpose(1, 2, 0), "fps": 60}})
    clip = read_recording(tmp_path / "clip.mat")
    assert_array_equal(clip.data, JOINTS)
    assert clip.fps == 60


def test_one_of_several_arrays_is_named(tmp_path):
    np.savez(tmp_path / "clip.npz", left=JOINTS, right=-JOINTS, times=np.arange(7) / 25)
    with pytest.raises(ValueError, match=r"left \(7, 20, 3\).*variable="):
        read_recording(tmp_path / "clip.npz")
    clip = read_recording(tmp_path / "clip.npz", variable="right")
    assert_array_equal(clip.data, -JOINTS)
    assert clip.fps == 25


def test_utd_mhad_file_equals_its_loader(data_folder):
    from skaction.datasets import load_utd_mhad

    clip = read_recording(next(data_folder.rglob("a1_s1_t1_skeleton.mat")))
    assert_array_equal(clip.data, load_utd_mhad(data_folder).data[0])


def test_bvh_gives_world_positions_skeleton_and_rate(write):
    clip = read_recording(write(BVH, "clip.BVH"))
    rest = [[0, 0, 0], [0, 2, 0], [3, 2, 1], [0, -4, 0]]
    assert_allclose(clip.data, [rest, [[10, 0, 0], [8, 0, 0], [5, 0, 1], [14, 0, 0]]], atol=1e-12)
    assert clip.skeleton.bones == (("Hips", "Left Arm"), ("Left Arm", "Hand"), ("Hips", "Leg"))
    assert clip.fps == 30
    assert read_recording(write(BVH.replace("0.033333", "0.0333667"), "ntsc.bvh")).fps < 29.971


def naive_transform(offset, channels, values):
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    for channel, value in zip(channels, values):
        axis = "XYZ".index(channel[0])
        if channel.endswith("position"):
            matrix[axis, 3] = value
        else:
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cos, sin = np.cos(np.radians(value)), np.sin(np.radians(value))
            turn = np.eye(3)
            turn[[i, i, j, j], [i, j, i, j]] = cos, -sin, sin, cos
            matrix[:3, :3] = matrix[:3, :3] @ turn
    return matrix


@given(st.permutations(ROOT), st.lists(st.sampled_from(ROOT), unique=True), st.integers(0, 99))
def test_bvh_channels_in_any_order_equal_matrix_products(tmp_path_factory, root, middle, seed):
    rows = np.random.default_rng(seed).uniform(-180, 180, (2, 6 + len(middle)))
    path = tmp_path_factory.getbasetemp() / "any.bvh"
    path.write_text(bvh(root, middle, rows))
    for frame, row in zip(read_recording(path).data, rows):
        arm = naive_transform(0, root, row[:6]) @ naive_transform([0, 2, 0], middle, row[6:])
        assert_allclose(frame[1:3], [arm[:3, 3], (arm @ [3, 0, 1, 1])[:3]], atol=1e-9)


def test_c3d_gives_markers_without_model_outputs(tmp_path):
    points = JOINTS[:, :3].copy()
    points[4, 0] = NAN
    save_c3d(tmp_path / "clip.c3d", points, ["LASI", "Knee", "Top"])
    clip = read_recording(tmp_path / "clip.c3d")
    assert_allclose(clip.data, points[:, [0, 2]], rtol=1e-6)
    assert (clip.fps, clip.names, clip.unit) == (100, ("LASI", "Top"), "mm")


def test_ntu_follows_the_body_that_moves(write):
    still = np.random.default_rng(0).uniform(1, 2, (25, 3))
    moving = still + np.arange(3)[:, None, None] / 10
    moving[2, 3, 0] = 5
    ghost, actor = 72057594037931101, 72057594037931102
    frames = [{ghost: still, actor: moving[0]}, {}, {actor: moving[2], ghost: still}]
    path = write(ntu(frames), "clip.skeleton")
    moving[1] = moving[2, 3] = NAN
    clip = read_recording(path)
    assert_array_equal(clip.data, moving)
    assert (clip.skeleton, clip.fps) == (Skeleton.named("kinect_v2"), 30)
    for person in (0, ghost):
        assert_array_equal(read_recording(path, person=person).data[2], still)


def test_openpose_follows_the_main_person_through_reordering_and_absence(write):
    small = body(900, size=40)
    main = [body(100 + 10 * frame) for frame in range(6)]
    main[1][4] = 0
    frames = {0: [small, main[0]], 1: [main[1], small], 2: [small], 3: [], 5: [small, main[5]]}
    folder = save_openpose(write, frames)
    expected = np.array(main)[..., :2]
    expected[2:5] = expected[1, 4] = NAN
    clip = read_recording(folder)
    assert_array_equal(clip.data, expected)
    assert clip.skeleton == Skeleton.named("openpose_25")
    assert_array_equal(read_recording(folder, person=0).data[[0, 1, 2, 5]], [small[:, :2]] * 4)


def test_people_who_cross_are_not_swapped(write):
    walk = np.arange(0, 200, 10)
    other = body(0, size=70)[::-1]
    frames = {i: [body(x), other + np.array([190 - x, 0, 0])] for i, x in enumerate(walk)}
    folder = save_openpose(write, {i: people[:: 1 - i % 2 * 2] for i, people in frames.items()})
    assert_allclose(read_recording(folder).data[:, 0, 0], body(0)[0, 0] + walk)


def test_older_openpose_has_eighteen_joints(write):
    folder = save_openpose(write, {0: [body(0, n_joints=18)]}, key="pose_keypoints")
    assert read_recording(folder).skeleton == Skeleton.named("openpose_18")


def test_bad_file_in_an_openpose_folder_is_named(write):
    folder = save_openpose(write, {0: [body(0)]})
    write('{"people": [{"pose', "video/take1_000000000001_keypoints.json")
    with pytest.raises(ValueError, match=r"take1_000000000001_keypoints\.json is cut short"):
        read_recording(folder)
    write('{"people": []}', "video/take2_000000000000_keypoints.json")
    with pytest.raises(ValueError, match="frames of one video"):
        read_recording(folder)


def test_coco_annotations_follow_file_names_and_give_their_own_tree(write):
    content = {
        "images": [{"id": i, "file_name": f"{n}.jpg"} for i, n in enumerate([10, 9, 11])],
        "annotations": [
            {"image_id": 0, "category_id": 1, "keypoints": [1, 2, 1, 0, 0, 0, 5, 6, 2]},
            {"image_id": 1, "category_id": 1, "keypoints": [1, 1, 2, 2, 2, 2, 3, 3, 2]},
        ],
        "categories": [{"id": 1, "keypoints": list("abc"), "skeleton": [[1, 2], [2, 3], [3, 1]]}],
    }
    clip = read_recording(write(json.dumps(content), "clip.json"))
    assert_array_equal(clip.data[..., 0], [[1, 2, 3], [1, NAN, 5], [NAN] * 3])
    assert clip.skeleton.bones == (("a", "b"), ("a", "c"))


def test_coco_results_keep_track_ids_and_gaps(write):
    results = [
        {"image_id": f"{n}.jpg", "track_id": track, "keypoints": body(x, size, 17).ravel().tolist()}
        for n in (9, 10, 12)
        for track, x, size in [(4, n, 100), (8, 500, 30)]
    ]
    path = write(json.dumps(results), "clip.json")
    clip = read_recording(path)
    assert_allclose(clip.data[:, 0, 0] - body(0, 100, 17)[0, 0], [9, 10, NAN, 12])
    assert clip.skeleton == Skeleton.named("coco")
    assert_array_equal(read_recording(path, person=8).data[0], body(500, 30, 17)[:, :2])


@pytest.fixture
def samples(tmp_path, write):
    np.save(tmp_path / "a.npy", JOINTS)
    np.savez(tmp_path / "a.npz", JOINTS)
    savemat(tmp_path / "a.mat", {"joints": JOINTS})
    save_c3d(tmp_path / "a.c3d", np.tile(JOINTS, (9, 1, 1)), [f"m{i}" for i in range(20)])
    write(BVH, "a.bvh")
    write(ntu([{1: np.ones((25, 3))}] * 3), "a.skeleton")
    write(json.dumps([{"image_id": 1, "keypoints": [1, 2, 1]}]), "a.json")
    return sorted(tmp_path.glob("a.*"))


def test_truncated_file_of_any_format_is_named(samples):
    for path in samples:
        read_recording(path)
        whole = path.read_bytes()
        for share in (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97):
            path.write_bytes(whole[: int(share * len(whole))])
            with pytest.raises(ValueError, match=f"{path.name} cannot be read as"):
                read_recording(path)


def test_file_of_another_format_is_named(samples):
    for path in samples:
        for suffix in {other.suffix for other in samples} - {path.suffix} | {".csv"}:
            renamed = path.with_name(f"renamed{suffix}")
            renamed.write_bytes(path.read_bytes())
            with pytest.raises(ValueError, match=f"{renamed.name} cannot be read as"):
                read_recording(renamed)


@pytest.mark.parametrize("name", ["absent.csv", "absent.mat", "absent"])
def test_absent_file_is_not_found(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        read_recording(tmp_path / name)
