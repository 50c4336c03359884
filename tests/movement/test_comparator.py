import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from sklearn.base import is_outlier_detector
from sklearn.utils.estimator_checks import check_estimator

from skaction import MovementComparator
from tests.movement.squats import BODY, correct_squats, squat

LIFT = 40 * np.sin(np.linspace(0, np.pi, 61)) ** 2


@pytest.fixture(scope="module", params=[1, 8])
def coach(request):
    return MovementComparator(BODY).fit(correct_squats(request.param))


def test_a_correct_repetition_by_another_build_is_not_unusual(coach):
    repetition = squat(build=1.15, seed=99)
    assert coach.predict([repetition]).tolist() == [1]
    assert not coach.compare(repetition).unusual.any()


@pytest.mark.parametrize(
    ("fault", "parts", "measure", "value"),
    [
        ({"depth": 45}, {"left_knee", "right_knee"}, "range", 45),
        ({"right_depth": 0}, {"right_knee"}, "range", 0),
        ({"n_frames": 30}, {"duration"}, "seconds", 1),
        ({"lean": 20}, {"trunk_lean"}, "position", 20),
    ],
)
def test_the_first_row_names_a_fault_in_degrees_or_seconds(coach, fault, parts, measure, value):
    repetition = squat(**fault, seed=99)
    first = coach.compare(repetition).iloc[0]
    assert (first.part in parts, first.measure, first.unusual) == (True, measure, True)
    assert first.value == pytest.approx(value, abs=0.05 if measure == "seconds" else 3)
    worse, better = coach.score_samples([repetition, squat(seed=99)])
    assert worse < better


def test_too_little_depth_shows_at_the_bottom(coach):
    assert coach.compare(squat(45)).frame[0] == pytest.approx(30, abs=4)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: 1000 * x + 5,
        lambda x: x @ Rotation.from_euler("y", 70, True).as_matrix(),
        lambda x: x[..., [0, 2, 1]] * [1, -1, 1],
    ],
    ids=["units", "turned", "z up"],
)
def test_the_camera_does_not_matter(coach, change):
    repetition = squat(70, seed=99)
    assert_allclose(*coach.score_samples([repetition, change(repetition)]), rtol=1e-2)


def test_either_side_may_work_unless_mirror_is_off():
    left, right = squat(right_depth=0, seed=1), squat(0, right_depth=90, seed=2)
    assert MovementComparator(BODY).fit([left]).predict([right]).tolist() == [1]
    assert MovementComparator(BODY, mirror=False).fit([left]).predict([right]).tolist() == [-1]
    shallow = MovementComparator(BODY).fit([left]).compare(squat(0, right_depth=40))
    assert shallow.part[0] == "right_knee"


def test_lost_joints_leave_out_only_their_own_angles(coach):
    repetition = squat(seed=99)
    repetition[:, BODY.joints.index("left_wrist")] = repetition[20:23] = np.nan
    table = coach.compare(repetition)
    assert "left_elbow" not in set(table.part)
    assert "right_elbow" in set(table.part)
    assert not table.unusual.any()
    with pytest.raises(ValueError, match=r"No bone of X\[0\]"):
        coach.predict([np.nan * repetition])


def test_signals_are_named_by_their_columns_in_any_units():
    def table(grip):
        return pd.DataFrame({"lift": 1000 * LIFT, "grip": grip * LIFT / 1000})

    coach = MovementComparator(fps=60).fit([table(1), table(1.05)])
    first = coach.compare(table(0.4)).iloc[0]
    assert (first.part, first.measure, first.unusual) == ("grip", "range", True)
    with pytest.raises(ValueError, match="same columns"):
        coach.compare(table(1).iloc[:, ::-1])


def test_the_trace_follows_the_repetitions_timing(coach):
    late = np.concatenate([squat()[:1].repeat(12, axis=0), squat()])
    trace = pickle.loads(pickle.dumps(coach)).trace(late)
    assert trace.values.index[-1] == pytest.approx(72 / 30)
    assert_allclose(trace.reference["left_knee"], trace.values["left_knee"], atol=12)


def test_scikit_learns_checks_run_and_pass():
    assert is_outlier_detector(MovementComparator())
    not_for_novelty = "It learns from correct repetitions alone, so it need not reject any of them."
    expected = dict.fromkeys(
        ["check_outliers_train", "check_outliers_fit_predict"], not_for_novelty
    )
    check_estimator(MovementComparator(), expected_failed_checks=expected)
