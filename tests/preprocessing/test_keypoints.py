import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skaction.preprocessing import from_keypoints

NAN = np.nan


def test_doubtful_and_unfound_joints_become_nan():
    keypoints = np.array([[[1, 2, 0.9], [3, 4, 0.05], [0, 0, 0.9], [0, 5, 0.2], [NAN, 1, 1]]])
    original = keypoints.copy()
    expected = [[[1, 2], [NAN, NAN], [NAN, NAN], [0, 5], [NAN, NAN]]]
    assert_array_equal(from_keypoints(keypoints), expected)
    assert_array_equal(keypoints, original)


def test_zero_confidence_is_lost_at_any_threshold():
    result = from_keypoints([[1, 2, 3, 0], [4, 5, 6, 0.01]], min_confidence=0)
    assert_array_equal(result, [[NAN] * 3, [4, 5, 6]])


def test_confidence_may_come_apart():
    result = from_keypoints([[[1, 2, -3], [4, 5, 6]]], confidence=[[0.9, 0.4]], min_confidence=0.5)
    assert_array_equal(result, [[[1, 2, -3], [NAN] * 3]])


def test_frames_with_nobody_are_lost_frames():
    result = from_keypoints([None, [[1, 2, 1]], []])
    assert_array_equal(result, [[[NAN, NAN]], [[1, 2]], [[NAN, NAN]]])


@pytest.mark.parametrize(
    ("keypoints", "options", "message"),
    [
        (np.ones((5, 51)), {}, "Reshape flat frames"),
        (np.ones((5, 17, 2)), {}, "3 or 4"),
        (np.ones((5, 2, 17, 3)), {}, "one person"),
        (-np.ones((5, 17, 3)), {}, "no confidence"),
        (np.ones((5, 17, 2)), {"confidence": np.ones(5)}, "one confidence a joint"),
        ([np.ones((17, 3)), np.ones((16, 3))], {}, "same joints"),
    ],
)
def test_other_shapes_are_refused(keypoints, options, message):
    with pytest.raises(ValueError, match=message):
        from_keypoints(keypoints, **options)
