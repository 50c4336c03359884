import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skaction import Segment
from skaction.evaluation import detection_delay, frame_scores, segment_f1

segments = st.lists(
    st.builds(
        lambda label, start, length: Segment(label, start, start + length),
        st.sampled_from("ab"),
        st.integers(0, 30),
        st.integers(1, 15),
    ),
    min_size=1,
    max_size=6,
)


@given(segments, segments)
def test_frame_scores_count_labelled_frames(true, found):
    a, b = ({(s.label, t) for s in each for t in range(s.start, s.end)} for each in (true, found))
    n = len(a & b)
    expected = n / len(b), n / len(a), 2 * n / (len(a) + len(b)), n / len(a | b)
    assert frame_scores(true, found) == pytest.approx(expected)


@given(segments)
def test_segments_match_themselves_in_any_order_but_only_once(true):
    assert segment_f1(true, true[::-1], iou=1) == 1
    assert segment_f1(true, true * 2) == pytest.approx(2 / 3)


def test_a_match_needs_the_label_and_the_overlap():
    true = [("a", 0, 10)]
    assert segment_f1(true, [("a", 5, 10)]) == 1
    assert segment_f1(true, [("a", 6, 10)]) == segment_f1(true, [("b", 0, 10)]) == 0
    assert segment_f1(true, [("a", 6, 10)], iou=0.4) == 1


def test_recordings_are_pooled_but_not_mixed():
    true = [[(1, 0, 10), (2, 10, 20), (3, 20, 30)], [], [(1, 0, 10)]]
    found = [[(1, 0, 10)], [(2, 10, 20)], []]
    assert segment_f1(true, found) == frame_scores(true, found).f1 == pytest.approx(1 / 3)


def test_nothing_found_is_right_only_where_nothing_happened():
    assert segment_f1([], []) == frame_scores([], []).iou == 1
    assert segment_f1([("a", 0, 1)], []) == frame_scores([], [("a", 0, 1)]).f1 == 0


def test_delay_counts_to_the_first_right_label_within_the_action():
    true, reported = [[(0, 1, 4), (1, 4, 6)], [(0, 0, 2)]], [[0, None, 1, 0, 0, None, 1], [0, 0]]
    np.testing.assert_array_equal(detection_delay(true, reported, average=False), [2, np.nan, 0])
    assert detection_delay(true, reported) == 1
    assert np.isnan(detection_delay([(0, 0, 1)], [None]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: segment_f1([("a", 5, 5)], []), "y_true holds"),
        (lambda: segment_f1([], [0, 1, 1]), "y_pred holds"),
        (lambda: frame_scores([[], []], [[]]), "2 recordings"),
        (lambda: segment_f1([], [], iou=0), "iou"),
        (lambda: detection_delay([("a", 0, 5)], ["a"]), "after each frame"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


TRUTH = [(1, 0, 10), (0, 20, 30), (1, 30, 35)]
TABLE = pd.DataFrame(TRUTH, columns=["label", "start", "end"], index=[5, 6, 7])
FORMS = {
    "generator": lambda: (each for each in TRUTH),
    "zip": lambda: zip(TABLE.label, TABLE.start, TABLE.end),
    "rows": lambda: TABLE.itertuples(index=False),
    "rows with an index": TABLE.itertuples,
    "table": lambda: TABLE[["end", "label", "start"]].assign(file="a"),
    "unsigned array": lambda: np.array(TRUTH, np.uint8),
    "records": lambda: TABLE.to_records(index=False),
    "set": lambda: set(TRUTH),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_iterable_of_segments_scores_as_their_list(form):
    assert segment_f1(form(), TRUTH, iou=1) == frame_scores(TRUTH, form()).f1 == 1
    assert segment_f1(iter([form(), form()]), [TRUTH, []]) == pytest.approx(2 / 3)
    assert segment_f1(form(), iter([(2, 50, 60)])) == 0
    assert detection_delay(form(), iter([0] * 3 + [1] * 32)) == 1.5


def test_reported_labels_may_come_in_series_and_iterators():
    labels = pd.Series(["b", "a"], index=[8, 9])
    assert detection_delay([("a", 0, 2)], labels) == 1
    assert detection_delay([[("a", 0, 2)]] * 2, (iter(labels) for _ in "12")) == 1


@pytest.mark.parametrize(
    "bad",
    [("a", 0, 5), {"a": [("a", 0, 5)]}, "abc", None, [("a", 0.5, 2)], [[("a", 0, 2)], TRUTH[0]]],
)
def test_what_is_no_list_of_segments_is_refused(bad):
    with pytest.raises(ValueError, match="y_pred holds"):
        segment_f1(TRUTH, bad)
