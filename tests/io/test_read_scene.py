import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skaction.io import read_scene

NAN = np.nan
LONG = """frame,name,label,x,y,active
10,lh,left_hand,1.5,2,0
10,c,cup,5,6,0
11,lh,left_hand,2.5,2,0
12,c,cup,5,7,1
"""


@pytest.mark.parametrize("form", ["clean", "spreadsheet", "frame"])
def test_long_table_gives_tracks_kinds_and_marks(write, form):
    saved = "\ufeffKitchen\r\n\r\n" + LONG.replace(",", ";").replace(".", ",") + ";;;;;\n"
    source = write(saved.replace("frame", "Frame") if form == "spreadsheet" else LONG)
    if form == "frame":
        source = pd.read_csv(source).astype({"active": bool}).set_index("frame")
    hand, cup = read_scene(source, fps=30).entities
    assert (hand.name, hand.part, cup.label, cup.kind) == ("lh", "hand", "cup", "object")
    assert_array_equal(hand.track, [[1.5, 2], [2.5, 2], [NAN, NAN]])
    assert_array_equal(cup.track, [[5, 6], [NAN, NAN], [5, 7]])
    assert cup.active.tolist() == [False, False, True]


def test_mot_counts_from_one_and_joins_a_table_that_counts_from_zero(write):
    mot = write("2,3,10,20,4,6,-1,-1,-1,-1\n3,3,12,20,4,6,0.9,-1,-1,-1\n", "tracks.txt")
    joints = pd.DataFrame({"frame": [0, 1], "head_x": 1, "head_y": 2, "wrist_x": 8, "wrist_y": 9})
    scene = read_scene(joints, mot, fps=25, labels={3: "cup"})
    assert [entity.part for entity in scene.entities] == ["head", "hand", None]
    assert_array_equal(scene.entity("cup_3").track, [[NAN, NAN], [12, 23], [14, 23]])
    assert_array_equal(scene.entity("cup_3").size[1], [4, 6])


def test_mot_ground_truth_has_classes_and_ignored_boxes(write):
    path = write("1,1,0,0,2,2,1,2,1.0\n1,2,5,5,2,2,1,1,0.5\n1,3,5,5,2,2,0,1,1\n", "gt.txt")
    assert [e.name for e in read_scene(path, fps=30, classes={1: "a", 2: "b"}).entities] == [
        "b_1",
        "a_2",
    ]
    write("hand\nbowl\n", "labels.txt")
    entities = read_scene(path, fps=30).entities
    assert [(e.label, e.kind) for e in entities] == [("bowl", "object"), ("hand", "joint")]


@pytest.mark.parametrize(
    ("box", "anchor"),
    [
        ({"x1": 10, "y1": 20, "x2": 14, "y2": 26}, None),
        ({"xmin": 10, "ymin": 20, "xmax": 14, "ymax": 26}, None),
        ({"left": 10, "top": 20, "width": 4, "height": 6}, None),
        ({"x_center": 12, "y_center": 23, "w": 4, "h": 6}, None),
        ({"x": 10, "y": 20, "w": 4, "h": 6}, "corner"),
        ({"x": 12, "y": 23, "w": 4, "h": 6}, "center"),
    ],
)
def test_every_form_of_box_gives_its_centre(box, anchor):
    table = pd.DataFrame({"frame": [0], "track_id": 1, "class": 41, "name": "cup", **box})
    cup = read_scene(table, fps=30, anchor=anchor).entity("cup_1")
    assert (cup.track.tolist(), cup.size.tolist()) == ([[12, 23]], [[4, 6]])


def test_times_flickering_labels_doubtful_rows_and_shared_ids():
    first = pd.DataFrame(
        {"time": [1, 1.1, 1.3], "id": 1, "label": ["bowl", "cup", "cup"], "conf": [1, 0.01, 1]}
    ).assign(x=1, y=2, z=3)
    scene = read_scene(first, first, fps=10)
    assert [entity.name for entity in scene.entities] == ["cup_1", "cup_1_2"]
    assert scene.entities[0].visible.tolist() == [True, False, False, True]


def test_ids_that_count_within_a_class_are_kept_apart():
    table = pd.DataFrame({"frame": 0, "id": 1, "label": ["cup", "bowl"], "x": [1, 2], "y": 0})
    assert [entity.name for entity in read_scene(table, fps=30).entities] == ["cup_1", "bowl_1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,-1,0,0,2,2,0.9,-1,-1,-1\n", "Run a tracker"),
        ("1,2,3\n", "not MOT's"),
        ("id,x,y\n1,2,3\n", "no frame or time"),
        ("frame,x,y\n1,2,3\n", "no id"),
        ("frame,id,u,w\n1,2,3,4\n", "no position"),
        ("frame,id,x,y,w,h\n1,2,3,4,5,6\n", "anchor="),
        (LONG + "12,c,cup,1,1,0\n", "line 5 and line 6 hold the same frame of c"),
        (LONG.replace(",1\n", ",maybe\n"), "'maybe'"),
        (LONG.replace("1.5", "?"), "line 2, column 'x'"),
        (LONG[:-4], "cut short"),
    ],
)
def test_fault_is_named_with_its_table(write, text, message):
    with pytest.raises(ValueError, match=f"clip.csv.*{message}"):
        read_scene(write(text), fps=30)


def test_fractions_of_the_image_are_not_mixed_with_pixels():
    hands = pd.DataFrame({"frame": [0], "name": "hand", "x": 0.4, "y": 0.6})
    with pytest.raises(ValueError, match="one unit"):
        read_scene(hands, hands.assign(name="cup", x=320), fps=30)
