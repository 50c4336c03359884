import numpy as np
import pytest

from skaction.datasets import make_gestures, make_streams, make_triplets

DATA = make_gestures(24, n_classes=4, n_subjects=2)


def assert_spans_hold_their_clips(joined):
    for stream, segments, indices in zip(joined.streams, joined.stream_segments, joined.indices):
        assert segments[-1].end == len(stream)
        for segment, index in zip(segments, indices, strict=True):
            np.testing.assert_array_equal(stream[segment.start : segment.end], DATA.data[index])
            assert segment.label == DATA.target[index]


def test_each_clip_is_the_middle_of_one_triplet_of_three_classes():
    triplets = make_triplets(DATA.data, DATA.target)
    assert_spans_hold_their_clips(triplets)
    assert sorted(each[1] for each in triplets.indices) == list(range(24))
    assert all(len(set(DATA.target[each])) == 3 for each in triplets.indices)
    assert triplets.target.tolist() == [each[1].label for each in triplets.stream_segments]


def test_outer_classes_and_the_count_can_be_fixed():
    triplets = make_triplets(DATA.data, DATA.target, outer=(3, 0), n_triplets=30)
    assert len(triplets.streams) == 30
    assert {tuple(DATA.target[each]) for each in triplets.indices} == {(3, 1, 0), (3, 2, 0)}


def test_streams_use_each_clip_once_and_keep_subjects_apart():
    joined = make_streams(DATA.data, DATA.target, groups=DATA.groups, n_actions=5, pause=7)
    assert_spans_hold_their_clips(joined)
    assert sorted(np.concatenate(joined.indices)) == list(range(24))
    assert max(map(len, joined.indices)) <= 5
    assert [set(DATA.groups[i]) for i in joined.indices] == [{g} for g in joined.stream_groups]
    assert {each[1].start - each[0].end for each in joined.stream_segments} == {7}


@pytest.mark.parametrize("make", [make_streams, make_triplets])
def test_the_seed_decides_the_order(make):
    a, b, c = (
        np.concatenate(make(DATA.data, DATA.target, random_state=s).indices) for s in (1, 1, 2)
    )
    assert a.tolist() == b.tolist() != c.tolist()


def test_impossible_triplets_are_refused():
    with pytest.raises(ValueError, match="three classes"):
        make_triplets(DATA.data, DATA.target % 2)
    for outer in (0, 0), (0, 9), (0, 1, 2):
        with pytest.raises(ValueError, match="two different labels"):
            make_triplets(DATA.data, DATA.target, outer=outer)
