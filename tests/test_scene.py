import pickle

import numpy as np
import pytest

from skaction import Entity, Scene
from skaction._scenes._scene import check_scenes

TRACK = np.arange(10.0).reshape(5, 2)


def late_cup():
    track = TRACK.copy()
    track[:3] = np.nan
    return Entity("cup_1", "cup", track, active=[0, 0, 0, 0, 1], size=(2, 3))


def test_head_keeps_only_what_was_known():
    scene = Scene([Entity("h", "hand", TRACK, kind="joint"), late_cup()], fps=25, up="+x", scale=2)
    assert [entity.name for entity in scene.head(3).entities] == ["h"]
    head = scene.head(4)
    cup = head.entity("cup_1")
    assert (head.n_frames, head.fps, head.up, head.scale) == (4, 25, "+x", 2)
    assert cup.track.shape == cup.size.shape == (4, 2)
    assert not cup.active.any()
    assert scene.head(99).n_frames == scene.n_frames == 5


def test_head_before_anything_is_seen_is_an_empty_scene():
    head = Scene([late_cup()], fps=30).head(2)
    assert (head.entities, head.n_frames, head.n_dims) == ((), 2, 2)


def test_up_follows_the_number_of_dimensions():
    assert Scene([late_cup()], fps=30).up == "-y"
    assert Scene([Entity("a", "cup", np.zeros((1, 3)))], fps=30).up == "+y"


def test_an_entity_owns_its_track_and_a_lost_coordinate_hides_the_frame():
    track = TRACK.copy()
    track[1, 1] = np.nan
    entity = Entity("a", "cup", track)
    assert track[1, 0] == 2
    track[0] = 99
    assert entity.track[0].tolist() == [0, 1]
    assert entity.visible.tolist() == [True, False, True, True, True]


@pytest.mark.parametrize(
    ("label", "part"),
    [
        ("hand", "hand"),
        ("left_wrist", "hand"),
        ("HandRight", "hand"),
        ("RWrist", "hand"),
        ("Head", "head"),
        ("left_hand_tip", None),
        ("elbow", None),
    ],
)
def test_joints_play_their_part_on_either_side(label, part):
    assert Entity("a", label, TRACK, kind="joint").part == part
    assert Entity("a", label, TRACK).part is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": np.zeros((5, 4))}, "shape"),
        ({"track": np.zeros((0, 2))}, "at least one frame"),
        ({"track": [[0, np.inf]]}, "inf at frame 0"),
        ({"track": [["a", "b"]]}, "text"),
        ({"label": 3}, "Give it a word"),
        ({"kind": "tool"}, "kind"),
        ({"active": [True]}, "one mark a frame"),
        ({"active": [0, 1, np.nan, 0, 0]}, "True or False"),
        ({"size": np.ones((4, 2))}, "as its track"),
        ({"size": -np.ones((5, 2))}, "negative"),
    ],
)
def test_a_bad_entity_is_named(options, message):
    with pytest.raises(ValueError, match=f"'mug_7'.*{message}"):
        Entity(**{"name": "mug_7", "label": "mug", "track": TRACK, **options})


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (Entity("cup_1", "cup", TRACK), {}, "2 entities are named 'cup_1'"),
        (Entity("b", "box", TRACK[:4]), {}, "'b' has 4 frames, but 'cup_1' has 5"),
        (Entity("b", "box", np.zeros((5, 3))), {}, "'b' is 3-D, but 'cup_1' is 2-D"),
        (TRACK, {}, r"entities\[1\] is a ndarray"),
        (Entity("b", "box", TRACK), {"fps": 0}, "fps"),
        (Entity("b", "box", TRACK), {"up": "+z"}, "up"),
        (Entity("b", "box", TRACK), {"scale": -1}, "scale"),
    ],
)
def test_a_bad_scene_names_the_cause(other, options, message):
    with pytest.raises(ValueError, match=message):
        Scene([late_cup(), other], **{"fps": 30, **options})


def test_a_bad_list_of_scenes_names_the_cause():
    flat, deep = Scene([late_cup()], fps=30), Scene([Entity("a", "cup", np.ones((1, 3)))], fps=30)
    for X, message in [
        (flat, r"\[scene\]"),
        ([], "no scenes"),
        ([flat, TRACK], r"X\[1\] is a ndarray"),
        ([flat, deep], r"X\[1\] is 3-D"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_scenes(X)


def test_a_scene_is_saved_under_its_public_name():
    saved = pickle.dumps(Scene([late_cup()], fps=30))
    assert b"_scene" not in saved
    np.testing.assert_array_equal(pickle.loads(saved).entities[0].track, late_cup().track)
