import shutil
import warnings
from importlib.resources import files
from pathlib import Path

import pytest

from skaction._scenes import _wordnet
from skaction._scenes._wordnet import dissimilarities
from skaction.graphs import find_synset, label_similarity


@pytest.mark.parametrize(
    ("label", "synset"),
    [
        ("plate", "plate.n.04"),
        ("Plates", "plate.n.04"),
        ("microwave", "microwave.n.02"),
        ("medicine-box", "pillbox.n.02"),
        ("cellphone", "cellular_telephone.n.01"),
        ("Cell Phone", "cellular_telephone.n.01"),
        ("mug", "mug.n.04"),
        ("book", "book.n.02"),
        ("banana", "banana.n.02"),
        ("dog", "dog.n.01"),
        ("knives", "knife.n.01"),
        ("red_cup", "cup.n.01"),
        ("left_hand", "hand.n.01"),
        ("class_3", None),
        ("qwzx", None),
    ],
)
def test_a_label_is_taken_as_a_thing(label, synset):
    assert find_synset(label) == synset


def test_a_joint_is_a_part_of_the_body():
    assert find_synset("RightElbow", kind="joint") == "elbow.n.01"
    assert find_synset("hip_center", kind="joint") == "hip.n.01"


def test_similarity_is_wu_palmer_and_one_for_equal_labels():
    # Both are kinds of container, which is at depth 7.
    assert label_similarity("cup", "box") == pytest.approx(2 * 7 / (8 + 8))
    assert label_similarity("cup", "cup") == label_similarity("cup", "Cups") == 1
    assert label_similarity("plate", "cup") == label_similarity("cup", "plate")


def test_an_unknown_label_matches_only_itself_and_is_reported_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert label_similarity("zorblat", "zorblat") == 1
        assert label_similarity("zorblat", "cup") == 0
    assert ["'zorblat'" in str(warning.message) for warning in caught] == [True]


@pytest.mark.filterwarnings("error")
def test_a_label_can_be_given_a_sense():
    assert label_similarity("thing7", "cup", synsets={"thing7": "cup.n.01"}) == 1


@pytest.mark.parametrize("name", ["cup", "cup.n.99", "cup.v.01", "microwave.n.01", 3])
def test_a_sense_that_the_extract_lacks_is_refused(name):
    with pytest.raises(ValueError, match="synsets maps 'thing'"):
        label_similarity("thing", "cup", synsets={"thing": name})


def test_a_users_similarity_must_be_from_zero_to_one():
    labels = [("object", "a"), ("object", "b")]
    assert dissimilarities(labels, labels, None, lambda *_: 0.25).tolist() == [[0, 0.75], [0.75, 0]]
    with pytest.raises(ValueError, match=r"similarity\('a', 'b'\) must be"):
        dissimilarities(labels, labels, None, lambda *_: 2)


def test_an_install_that_others_can_write_to_is_read(tmp_path, monkeypatch):
    shutil.copytree(Path(_wordnet.__file__).parent / "data", tmp_path / "data")
    for path in tmp_path / "data", tmp_path / "data" / "nouns.zip":
        path.chmod(0o775)
    monkeypatch.setattr(_wordnet, "__file__", str(tmp_path / "_wordnet.py"))
    assert _wordnet._reader.__wrapped__().synsets("spoons", "n")[0].name() == "spoon.n.01"


def test_the_extract_comes_with_its_licence():
    licence = files("skaction._scenes").joinpath("data/WORDNET_LICENSE").read_text()
    assert "WordNet 3.0 Copyright 2006 by Princeton University" in licence
