import numpy as np
import pytest
from numpy.testing import assert_allclose

from skaction import MovementComparator
from skaction.plotting import ComparisonDisplay
from skaction.plotting._canvas import NAVY, RED
from tests.movement.squats import BODY, correct_squats, squat


def test_the_worst_angle_comes_first_and_the_poses_are_those_of_its_moment():
    coach = MovementComparator(BODY).fit(correct_squats())
    display = ComparisonDisplay.from_estimator(coach, squat(right_depth=30), n_parts=None)
    display.figure_.canvas.draw()
    assert display.ax_.get_title("left") == "right_knee (degrees)"
    assert display.frame_ == pytest.approx(30, abs=3)
    reference, own, _ = display.ax_.lines
    assert_allclose([min(reference.get_ydata()), min(own.get_ydata())], [90, 150], atol=4)
    assert (own.get_color(), display.axes_[-1].lines[1].get_color()) == (RED, NAVY)
    assert display.pose_ax_.get_title() == f"At {display.frame_ / 30:.1f} s"


def test_signals_are_drawn_without_poses():
    lifts = np.sin(np.linspace(0, np.pi, 30))[:, None] * [1, 1]
    display = ComparisonDisplay.from_estimator(MovementComparator().fit([lifts]), lifts * [1, 0.3])
    assert [ax.get_title("left") for ax in display.axes_] == ["1", "0"]
    assert display.pose_ax_ is None
