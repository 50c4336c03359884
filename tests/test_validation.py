import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skaction import Entity, NearestPrototypeClassifier, Scene
from skaction._core._validation import as_object_array, check_recordings
from skaction.alignment import align, pairwise_costs

RAGGED = [np.arange(6.0 * n).reshape(n, 6) % 7 for n in (4, 2, 5)]


def read_only(frames):
    frames = frames.copy()
    frames.flags.writeable = False
    return frames


def padded(X):
    from tslearn.utils import to_time_series_dataset

    return to_time_series_dataset(X)


FORMS = {
    "tuple": tuple,
    "object array": as_object_array,
    "series": lambda X: pd.Series(X, index=[7, 3, 5]),
    "nested lists": lambda X: [x.tolist() for x in X],
    "data frames": lambda X: [pd.DataFrame(x, columns=list("abcdef")) for x in X],
    "nullable data frames": lambda X: [pd.DataFrame(x).astype("Int64") for x in X],
    "joints": lambda X: [x.reshape(len(x), 2, 3) for x in X],
    "padded by tslearn": padded,
    "padded joints": lambda X: padded(X).reshape(3, 5, 3, 2),
    "float32": lambda X: [x.astype(np.float32) for x in X],
    "uint8": lambda X: [x.astype(np.uint8) for x in X],
    "big-endian": lambda X: [x.astype(">f8") for x in X],
    "fortran": lambda X: [np.asfortranarray(x) for x in X],
    "read-only": lambda X: [read_only(x) for x in X],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_input_gives_the_ragged_lists_result(form):
    assert_array_equal(pairwise_costs(form(RAGGED), form(RAGGED)), pairwise_costs(RAGGED))


def test_rows_of_a_table_are_univariate_recordings_with_trailing_padding():
    found = check_recordings(np.array([[1, 2, 3], [4, np.nan, np.nan]]))
    assert [x.tolist() for x in found] == [[[1], [2], [3]], [[4]]]


def with_value(value, frame=1):
    bad = RAGGED[1].copy()
    bad[frame] = value
    return [RAGGED[0], bad]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (with_value(np.nan), r"X\[1\] holds NaN at frame 1, feature 0.*FillGaps"),
        (padded(with_value(np.nan, 0)), r"X\[1\] holds NaN at frame 0"),
        (with_value(np.inf), r"X\[1\] holds inf at frame 1.*Rescale"),
        (with_value(1e200), r"X\[1\] holds 1e\+200"),
        ([np.ma.masked_equal(RAGGED[0], 3)], r"X\[0\] holds NaN at frame 0, feature 3"),
        ([pd.DataFrame({"a": [1, pd.NA]}, dtype="Int64")], r"X\[0\] holds NaN at frame 1"),
        ([RAGGED[0], np.empty((0, 6))], r"X\[1\] is empty.*leave it out"),
        (np.full((2, 3, 1), np.nan), r"X\[0\] is empty"),
        ([RAGGED[0], np.ones((3, 5))], r"X\[1\] has 5 features per frame, but X\[0\] has 6"),
        ([RAGGED[0], [["1"] * 6]], r"X\[1\] holds text.*numeric columns"),
        ([pd.DataFrame({"x": [1.0], "who": ["Ann"]})], r"X\[0\] holds something other.*'Ann'"),
        ([[[1, 2], [3]]], r"frames of X\[0\] differ in shape"),
        ([np.ones((2, 2, 2, 2))], r"X\[0\] has shape \(2, 2, 2, 2\)"),
        ([np.ones(2) * 1j], "Complex"),
        (
            [Scene([Entity("a", "cup", np.ones((2, 2)))], fps=30)],
            r"X\[0\] is a scene.*SceneFeatures",
        ),
        ([], "no recordings"),
        ([1.0, 2.0], "Reshape your data"),
        ("clips/", "is a str, but it must be a list"),
    ],
)
def test_bad_input_is_named_with_its_remedy(X, message):
    with pytest.raises(ValueError, match=message):
        check_recordings(X)


@pytest.mark.parametrize("shape", [(4, 6), (4, 2, 3)])
def test_a_recording_outside_a_list_gets_that_advice(shape):
    model = NearestPrototypeClassifier().fit(RAGGED, [0, 1, 0])
    with pytest.raises(ValueError, match="pass the recording in a list"):
        model.predict(np.ones(shape))


def test_data_frame_columns_in_another_order_are_refused():
    xy, yx = (pd.DataFrame(np.eye(2), columns=list(names)) for names in ("xy", "yx"))
    model = NearestPrototypeClassifier().fit([xy, xy], [0, 1])
    for call in (
        lambda: check_recordings([xy, yx]),
        lambda: model.predict([yx]),
        lambda: align(xy, yx),
        lambda: pairwise_costs([xy], [yx]),
    ):
        with pytest.raises(ValueError, match=r"Column 0 of .* is 'y', but .* 'x'"):
            call()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1], "X has 3 recordings, but y has 2"),
        (np.array(["a", None, "b"], dtype=object), r"y\[1\] is None"),
        ([0, 1, np.nan], r"y\[2\] is nan"),
        (["a", "b", np.nan], r"y\[2\] is nan"),
        (pd.Series(["a", None, "b"], dtype="string"), r"y\[1\] is <NA>"),
        ([0.5, 1.5, 2.25], "Unknown label type"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        NearestPrototypeClassifier().fit(RAGGED, y)
