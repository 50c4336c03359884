import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skaction import Entity, NearestPrototypeClassifier, PrefixClassifier, Scene
from skaction._core._validation import as_object_array, check_recordings, check_weights
from skaction.alignment import align, pairwise_costs
from skaction.evaluation import observation_curve, predict_early, truncate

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
        ([1, "1", "b"], r"y\[0\] is 1 and y\[1\] is '1'"),
        (pd.Series(["a", "b", 2]), r"y\[2\] is 2, but labels must be all text"),
        ([0.5, 1.5, 2.25], "Unknown label type"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        NearestPrototypeClassifier().fit(RAGGED, y)


NOISE = np.random.default_rng(0).normal(size=(6, 30, 600))
AEON = {
    "smooth channels": NOISE[:, :24, :51].cumsum(axis=2) + 100 * NOISE[:1, :24, :1],
    "channels that move together": (NOISE[:, :1, :90] + NOISE[:, :9, :90] / 2).cumsum(axis=2),
    "three rough channels": NOISE[:, :3, :100],
    "one channel": NOISE[:, :1, :50],
}
TIME_FIRST = {
    "short clips of wide features": NOISE[:, :6] + NOISE[:, -1:],
    "single frames": NOISE[:, :1] + NOISE[:1, -1:],
    "slowly changing spectra": NOISE[:, :1, :64].cumsum(axis=2) + NOISE[:, :9, :64].cumsum(1) / 9,
    "noise of a skeleton's shape": NOISE[..., :60],
    "still": np.zeros((6, 2, 60)),
    **{f"{name}, transposed": X.transpose(0, 2, 1) for name, X in AEON.items()},
}
USES = {
    "truncate": lambda X: truncate(X, 0.5),
    "fit": lambda X: PrefixClassifier(NearestPrototypeClassifier()).fit(X, [0, 1] * 3),
    "curve": lambda X: observation_curve(NearestPrototypeClassifier(), X, [0, 1] * 3, cv=2),
    "predict": lambda X: predict_early(NearestPrototypeClassifier().fit([X[0]], [0]), X),
}


@pytest.mark.parametrize("X", AEON.values(), ids=AEON)
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_time_on_the_last_axis_is_pointed_out_once(X, use):
    with pytest.warns(UserWarning, match=r"aeon, pass X.transpose\(0, 2, 1\)") as caught:
        use(X)
    assert len(caught) == 1


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_ragged_channels_first_input_is_refused(use):
    with pytest.raises(ValueError, match=r"X\[1\] has 21 features.*x.T for x in X"):
        use([np.ones((3, n)) for n in range(20, 26)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", TIME_FIRST.values(), ids=TIME_FIRST)
def test_time_first_arrays_pass_quietly(X):
    assert len(truncate(X, 1)[0]) == X.shape[1]


def test_balanced_classes_weigh_the_same_after_sample_weights():
    classes, codes = np.array(["a", "b"]), np.array([0, 0, 0, 1])
    assert check_weights([1, 1, 4, 2], "balanced", classes, codes) * 3 == pytest.approx(
        [2, 2, 8, 12]
    )
    assert check_weights(2, {"b": 3}, classes, codes).tolist() == [2, 2, 2, 6]


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "message"),
    [
        ([1, 1], None, r"shape \(2,\), but X has 3"),
        ([1, -1, 1], None, r"X\[1\] weighs -1"),
        ([1, np.nan, 1], "balanced", r"X\[1\] weighs nan"),
        ([1, -1, 1], {1: -1}, r"X\[1\] weighs -1"),
        (None, {1: np.inf}, r"X\[1\] weighs inf"),
        (0, None, "All weights are zero"),
        (None, "even", "class_weight='even' is unknown"),
        (None, [1, 2], "class_weight"),
        (None, {"1": 2}, "not in class_weight"),
    ],
)
def test_bad_weights_are_named(sample_weight, class_weight, message):
    with pytest.raises(ValueError, match=message):
        check_weights(sample_weight, class_weight, np.array([0, 1]), np.array([0, 1, 0]))
