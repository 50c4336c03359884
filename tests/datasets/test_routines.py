import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skaction.datasets import make_routines


def test_a_seed_gives_the_same_spans_whatever_the_data():
    spans, signals, scenes = (make_routines(3, data=d) for d in ("segments", "signals", "scenes"))
    assert list(spans.data) == list(signals.segments) == list(scenes.segments)
    assert list(spans.data) != list(make_routines(3, random_state=1).data)
    assert [len(each) for each in signals.data] == [scene.n_frames for scene in scenes.data]
    assert_array_equal(signals.data[2], make_routines(3, data="signals").data[2])


def test_the_order_is_partly_free():
    orders = [[step.label for step in run] for run in make_routines().segments]
    assert {order[1] for order in orders} == {"pour cereal", "cut banana"}
    assert {"add honey" in order for order in orders} == {True, False}
    assert all(order.index("pour cereal") < order.index("pour milk") for order in orders)


def test_an_object_is_in_use_during_its_step():
    data = make_routines(1, data="scenes", omit=["stir"])
    _, start, end, *_ = data.segments[0][0]
    used = np.flatnonzero(data.data[0].entity("bowl_1").active)
    assert start < used[0] < used[-1] < end
    assert not data.data[0].entity("spoon_1").active.any()


@pytest.mark.parametrize("options", [{"omit": "stir"}, {"omit": ["nap"]}, {"data": "video"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_routines(**options)
