import json
import pickle

import numpy as np
import pytest

from skaction.datasets import load_cad120, make_scenes
from skaction.evaluation import next_object_cuts


def test_generated_scenes_are_seeded_and_balanced():
    data = make_scenes(24)
    assert pickle.dumps(data.data) == pickle.dumps(make_scenes(24).data)
    assert pickle.dumps(data.data) != pickle.dumps(make_scenes(24, random_state=1).data)
    assert len(set(zip(data.target, data.groups))) == 24


def test_generated_3d_scenes_have_a_whole_skeleton_and_bystanders():
    data = make_scenes(1, n_dims=3, n_bystanders=5)
    (scene,) = data.data
    assert tuple(e.name for e in scene.entities if e.kind == "joint") == data.skeleton.joints
    assert [e.active.any() for e in scene.entities if e.kind == "object"] == [True] * 2 + [
        False
    ] * 5
    assert (scene.entity("head").track[:, 1] > scene.entity("left_foot").track[:, 1] + 1).all()


def write_video(folder):
    boxes = {
        "hand_1": [[0, 0, 0, 0]] + [[10, 20, 4, 6]] * 29,
        "medicine-box_1": [[1, 1, 2, 2]] * 30,
    }
    video = {
        "person_id": "Subject3",
        "video_label": "taking_medicine",
        "locations": [{"obj_id": name, "loc_list": rows} for name, rows in boxes.items()],
        "relations": [
            {"obj_ids": list(boxes), "rel_list": ["holding"] * 2 + ["not_holding"] * 28},
        ],
        "attributes": [{"obj_id": "medicine-box_1", "attr_list": ["closed"] * 20 + ["open"] * 10}],
    }
    (folder / "deep").mkdir()
    (folder / "deep/0123456789.JSON").write_text(json.dumps(video))


def test_cad120_boxes_states_and_segments_are_read(tmp_path):
    write_video(tmp_path)
    assert load_cad120(tmp_path).segments is None
    (tmp_path / "activityWithUsers.csv").write_text(
        '"3","123456789","x","1","reaching","1","24"\n\n'
    )
    cad = load_cad120(tmp_path)
    hand, box = cad.data[0].entities
    assert (hand.kind, box.kind, box.label) == ("joint", "object", "medicine-box")
    assert not hand.visible[0] and hand.track[1].tolist() == [12, 23]
    assert np.flatnonzero(box.active).tolist() == [0, 1, *range(6, 21)]
    assert (cad.groups.tolist(), cad.target_names.tolist()) == ([3], ["taking medicine"])
    assert [segment[:3] for segment in cad.segments[0]] == [("reaching", 0, 24)]


def test_a_damaged_cad120_file_is_named(tmp_path):
    (tmp_path / "0123456789.json").write_text("{")
    with pytest.raises(ValueError, match=r"0123456789\.json cannot be read"):
        load_cad120(tmp_path)


def test_cad120_is_whole(data_folder):
    cad = load_cad120(data_folder)
    assert (len(cad.data), len(cad.target_names), set(cad.groups)) == (124, 10, {1, 3, 4, 5})
    assert len(next_object_cuts(cad.data, horizons=[0]).data) == 274
    assert sum(map(len, cad.segments)) == 1191
