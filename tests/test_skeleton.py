import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skaction._body._names import find_twins
from skaction._body._skeleton import LAYOUTS
from skaction.preprocessing import PoseFeatures, Skeleton

LIMBS = (
    "left_shoulder left_elbow left_wrist left_hand right_shoulder right_elbow right_wrist "
    "right_hand left_hip left_knee left_ankle left_foot right_hip right_knee right_ankle right_foot"
)
# As listed by Kinect.h, COCO's person category, OpenPose's output guide and MediaPipe's enums.
MAKERS_ORDER = {
    "kinect_v1": f"hip_center spine shoulder_center head {LIMBS}",
    "utd_mhad": f"head shoulder_center spine hip_center {LIMBS}",
    "kinect_v2": f"""spine_base spine_mid neck head {LIMBS} spine_shoulder left_hand_tip left_thumb
        right_hand_tip right_thumb""",
    "coco": """nose left_eye right_eye left_ear right_ear left_shoulder right_shoulder left_elbow
        right_elbow left_wrist right_wrist left_hip right_hip left_knee right_knee left_ankle
        right_ankle""",
    "openpose_18": """nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow
        left_wrist right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye
        left_eye right_ear left_ear""",
    "openpose_25": """nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow
        left_wrist pelvis right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye
        left_eye right_ear left_ear left_big_toe left_small_toe left_heel right_big_toe
        right_small_toe right_heel""",
    "mediapipe": """nose left_eye_inner left_eye left_eye_outer right_eye_inner right_eye
        right_eye_outer left_ear right_ear mouth_left mouth_right left_shoulder right_shoulder
        left_elbow right_elbow left_wrist right_wrist left_pinky right_pinky left_index right_index
        left_thumb right_thumb left_hip right_hip left_knee right_knee left_ankle right_ankle
        left_heel right_heel left_foot_index right_foot_index""",
    "mediapipe_hand": """wrist thumb_cmc thumb_mcp thumb_ip thumb_tip index_finger_mcp
        index_finger_pip index_finger_dip index_finger_tip middle_finger_mcp middle_finger_pip
        middle_finger_dip middle_finger_tip ring_finger_mcp ring_finger_pip ring_finger_dip
        ring_finger_tip pinky_mcp pinky_pip pinky_dip pinky_tip""",
}
MAKERS_ORDER["mediapipe_hands"] = "".join(
    f" {side}_hand_{joint}"
    for side in ("left", "right")
    for joint in MAKERS_ORDER["mediapipe_hand"].split()
)
MAKERS_ORDER["mediapipe_holistic"] = MAKERS_ORDER["mediapipe"] + MAKERS_ORDER["mediapipe_hands"]


@pytest.mark.parametrize("name", LAYOUTS)
def test_joints_are_in_the_makers_order(name):
    assert list(Skeleton.named(name).joints) == MAKERS_ORDER[name].split()


@pytest.mark.parametrize("name", LAYOUTS)
def test_tree_reaches_each_node_after_its_parent_and_keeps_to_one_side(name):
    skeleton = Skeleton.named(name)
    reached = [skeleton.nodes.index(skeleton.root)]
    for parent, child in skeleton.tree():
        assert parent in reached
        reached.append(child)
        words = {*skeleton.nodes[parent].split("_"), *skeleton.nodes[child].split("_")}
        assert not {"left", "right"} <= words
    assert sorted(reached) == list(range(len(skeleton.nodes)))
    assert pickle.loads(pickle.dumps(skeleton)) == skeleton


def test_virtual_joints_are_midpoints():
    coco = Skeleton.named("coco")
    frames = np.random.default_rng(0).normal(size=(3, 17, 2))
    pelvis = coco.positions(frames.reshape(3, -1))[:, coco.nodes.index("pelvis")]
    assert_array_equal(pelvis, (frames[:, 11] + frames[:, 12]) / 2)


@pytest.mark.parametrize(
    ("name", "shape"), [("coco", (17, 3)), ("openpose_25", (75,)), ("mediapipe", (33, 4))]
)
def test_confidence_never_passes_for_a_coordinate(name, shape):
    with pytest.raises(ValueError, match="from_keypoints"):
        Skeleton.named(name).count_dims(np.ones((2, *shape)))


@pytest.mark.parametrize(
    ("joints", "bones", "message"),
    [
        ("aab", ["ab"], "used twice"),
        ("ab", ["ac"], "not among the joints"),
        ("abc", ["ab"], "No bones join"),
        ("abc", ["ab", "bc", "ca"], "loop"),
    ],
)
def test_faulty_layout_is_refused(joints, bones, message):
    with pytest.raises(ValueError, match=message):
        Skeleton(list(joints), bones, "a")


def test_unknown_name_lists_the_choices():
    with pytest.raises(ValueError, match="kinect_v2"):
        Skeleton.named("kinect")


def test_a_holistic_hand_hangs_from_its_own_wrist_and_mirrors_the_other():
    holistic = Skeleton.named("mediapipe_holistic")
    assert {(f"{s}_wrist", f"{s}_hand_wrist") for s in ("left", "right")} <= set(holistic.bones)
    assert find_twins(holistic.joints)[0][33:].tolist() == [*range(54, 75), *range(33, 54)]


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_pair_is_two_bodies_about_their_midpoint(name):
    one = Skeleton.named(name)
    pair, n = one.pair(), len(one.joints)
    frames = np.random.default_rng(0).normal(size=(3, 2 * n, 2))
    at = dict(zip(pair.nodes, pair.positions(frames).swapaxes(0, 1)))
    for person, half in (("a_", frames[:, :n]), ("b_", frames[:, n:])):
        assert_array_equal(np.stack([at[person + x] for x in one.nodes], 1), one.positions(half))
    assert np.allclose(at[pair.root], (at[f"a_{one.root}"] + at[f"b_{one.root}"]) / 2)
    twins = find_twins(one.joints)[0]
    assert_array_equal(find_twins(pair.joints)[0], np.r_[twins, twins + n])
    assert (pair.dims, repr(pair)) == (one.dims, f"Skeleton.named({name!r}).pair()")


def test_two_hands_may_stand_on_an_axis_of_their_own():
    hands = np.random.default_rng(0).normal(size=(4, 6, 2, 21, 3))
    features = PoseFeatures("mediapipe_hands").fit(hands)
    joined = features.transform(hands.reshape(4, 6, 42, 3))
    assert_array_equal(np.stack(features.transform(list(hands))), np.stack(joined))


def test_movenets_joints_keep_cocos_bones_and_midpoints():
    coco = Skeleton.named("coco")
    part = coco.subset([j for j in coco.joints if not j.endswith(("eye", "ear"))])
    assert (len(part.joints), part.root, part.virtual) == (13, "pelvis", coco.virtual)
    assert set(part.bones) < set(coco.bones)


def test_left_out_trunk_becomes_the_midpoints_of_hips_and_shoulders():
    part = Skeleton.named("kinect_v1").subset(["head", *LIMBS.split()])
    assert part.virtual["hip_center"] == ("left_hip", "right_hip")
    assert {("hip_center", "shoulder_center"), ("shoulder_center", "head")} < set(part.bones)


def test_two_limbs_without_a_trunk_hang_from_their_midpoint():
    hands = Skeleton.named("mediapipe_hands")
    part = Skeleton.named("mediapipe_holistic").subset(hands.joints)
    assert (set(part.bones), part.virtual) == (set(hands.bones), hands.virtual)
    with pytest.raises(ValueError, match="must be some of the joints"):
        hands.subset(["nose"])


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_joints_of_a_layout_form_a_tree(name):
    rng, layout = np.random.default_rng(0), LAYOUTS[name]
    for count in rng.integers(1, len(layout.joints), 20):
        joints = tuple(rng.permutation(layout.joints)[:count].tolist())
        part = layout.subset(joints)
        assert part.joints == joints
        assert len(part.tree()) == len(part.nodes) - 1
