import numpy as np
import pytest

from skaction import Entity, Scene
from skaction.graphs import mark_active
from tests.scenes import generated, rebuild


@pytest.mark.parametrize("n_dims", [2, 3])
def test_marks_agree_with_those_of_the_generator(n_dims):
    agreed = either = 0
    for scene in generated(n_dims)[1]:
        marked = mark_active(rebuild(scene, lambda _: {"active": None}))
        for true, found in zip(scene.entities, marked.entities):
            if true.kind == "object":
                assert true.active.any() == found.active.any()
                agreed += (true.active & found.active).sum()
                either += (true.active | found.active).sum()
    assert agreed / either > 0.8


def test_an_object_that_moves_far_from_the_hands_is_not_active():
    hand = Entity("hand", "hand", np.zeros((9, 2)), kind="joint")
    ball = Entity("ball", "ball", np.c_[np.arange(9), np.full(9, 5)])
    scene = Scene([hand, ball], fps=4, scale=1)
    assert not mark_active(scene).entity("ball").active.any()
    assert mark_active(scene, reach=20).entity("ball").active.all()
    assert ball.active is None


def test_marking_needs_a_hand():
    with pytest.raises(ValueError, match="no hand"):
        mark_active(Scene([Entity("cup", "cup", np.zeros((3, 2)))], fps=30))
