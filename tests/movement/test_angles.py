import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from skaction.movement import joint_angles
from skaction.preprocessing import Skeleton
from tests.movement.squats import BODY, squat


@given(st.floats(0, 140), st.floats(0, 25), st.floats(0, 360), st.floats(0.01, 1000))
def test_angles_are_those_that_the_body_was_built_with(depth, lean, turn, unit):
    frames = squat(depth, lean=lean) @ Rotation.from_euler("y", turn, True).as_matrix() * unit
    bottom = joint_angles(frames + 3, BODY).iloc[30]
    expected = {"knee": 180 - depth, "hip": 180 - depth / 2 - lean, "shoulder": 20, "elbow": 150}
    for joint, angle in expected.items():
        assert_allclose(bottom[[f"left_{joint}", f"right_{joint}"]], angle, atol=1e-4)
    assert bottom["trunk_lean"] == pytest.approx(lean, abs=1e-4)


@pytest.mark.parametrize("change", [lambda x: x[..., [0, 2, 1]], lambda x: x * [1, -1, 1]])
def test_the_vertical_is_found_from_the_body(change):
    assert_allclose(joint_angles(change(squat(lean=15)), BODY)["trunk_lean"], 15)


def test_an_angle_is_lost_with_its_joint():
    frames = squat()
    frames[5, BODY.joints.index("left_ankle")] = np.nan
    lost = joint_angles(frames, BODY).iloc[5].isna()
    assert lost["left_knee"]
    assert not lost[["right_knee", "left_hip"]].any()


@pytest.mark.parametrize("name", ["kinect_v1", "kinect_v2", "coco", "openpose_25", "mediapipe"])
def test_every_body_layout_has_the_main_angles(name):
    frames = np.random.default_rng(0).random(
        (2, len(Skeleton.named(name).joints), 2 + ("k" in name))
    )
    assert {"left_knee", "right_elbow", "trunk_lean"} <= set(joint_angles(frames, name))


def test_a_layout_without_such_joints_is_refused():
    with pytest.raises(ValueError, match="No angle can be measured"):
        joint_angles(np.ones((2, 21, 3)), "mediapipe_hand")
