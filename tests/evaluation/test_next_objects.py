import numpy as np
import pytest

from skaction import Entity, Scene
from skaction.evaluation import (
    next_object_accuracy,
    next_object_cuts,
    next_object_time_error,
    next_sequence_accuracy,
)
from skaction.graphs import NextObject


def scene(**marks):
    return Scene(
        [
            Entity(label, label, np.zeros((12, 2)), active=text and [c == "#" for c in text])
            for label, text in marks.items()
        ],
        fps=2,
    )


# Held from the start, the box has no event; the cup's second turn in a row is none either.
SCENE = scene(box="##........##", cup="...#.#......", book=".......#....", apple=None)


def test_cuts_before_events_skip_those_before_the_first_frame():
    cuts = next_object_cuts([SCENE], horizons=[2, 0.5])
    assert [each.n_frames for each in cuts.data] == [2, 3, 6, 6, 9]
    assert cuts.at.tolist() == [0.5, 2, 0.5, 2, 0.5]
    # The right answer is the first event after the cut, whichever event the cut was made for.
    assert [objects[0].label for objects in cuts.target] == ["cup", "cup", "book", "book", "box"]
    assert [item[:4] for item in cuts.target[2]] == [("book", "book", 1, 0.5), ("box", "box", 4, 2)]


def test_cuts_at_ratios_include_those_with_nothing_to_come():
    cuts = next_object_cuts([SCENE, SCENE], ratios=[0.5, 1])
    assert [len(objects) for objects in cuts.target] == [2, 0, 2, 0]
    assert (cuts.scene.tolist(), cuts.n_frames.tolist()) == ([0, 0, 1, 1], [12] * 4)


def test_the_measures_count_labels_order_and_time():
    def objects(frames, *labels):
        return [NextObject("any", label, frames, 0, 1) for label in labels]

    true = [objects(10, "cup", "box"), objects(10, "cup"), objects(10, "cup"), [], []]
    found = [objects(30, "cup"), objects(5, "cup"), objects(99, "box"), [], objects(1, "cup")]
    assert next_object_accuracy(true, found) == 3 / 5
    assert next_sequence_accuracy(true, found) == 2 / 5
    assert next_sequence_accuracy(true, found, by=list("aabbb")) == {"a": 1 / 2, "b": 1 / 3}
    lengths = [100, 50, 9, 9, 9]
    assert next_object_time_error(true, found, n_frames=lengths) == pytest.approx(0.15)
    assert np.isnan(next_object_time_error(true[2:], found[2:], n_frames=lengths[2:]))


def test_by_name_a_twin_is_wrong():
    true, found = ([[NextObject(name, "box", 1, 1, 1)]] for name in ("box_1", "box_2"))
    for measure in next_object_accuracy, next_sequence_accuracy:
        assert (measure(true, found), measure(true, found, match="name")) == (1, 0)
    assert np.isnan(next_object_time_error(true, found, n_frames=[9], match="name"))
    with pytest.raises(ValueError, match="match"):
        next_object_accuracy(true, found, match="id")


def test_bad_input_names_the_cause():
    with pytest.raises(ValueError, match=r"X\[1\] has active marks"):
        next_object_cuts([SCENE, scene(cup=None)])
    with pytest.raises(ValueError, match="only one"):
        next_object_cuts([SCENE], horizons=[1], ratios=[1])
    with pytest.raises(ValueError, match="2 cuts and y_pred has 1"):
        next_object_accuracy([[], []], [[]])
    with pytest.raises(ValueError, match="a list of objects"):
        next_object_accuracy(["cup"], ["cap"])
    with pytest.raises(ValueError, match="by has shape"):
        next_object_accuracy([[]], [[]], by=[1, 2])
