import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skaction import (
    Chi2SVC,
    GTFClassifier,
    HoPTransformer,
    NearestPrototypeClassifier,
    PrefixClassifier,
)
from skaction.datasets import make_scenes
from skaction.evaluation import (
    cross_val_predict_early,
    end_frame_error,
    forecast,
    observation_curve,
    predict_early,
    truncate,
)
from skaction.preprocessing import (
    FillGaps,
    FrameUnion,
    PerFrame,
    PoseFeatures,
    RemoveMeanPose,
    SceneFeatures,
)

RATIOS = (1.0, 0.01, 0.3, 0.3, 0.15)


def last_frames(X):
    return np.array([frames[-1].ravel() for frames in X])


MODELS = {
    "causal": make_pipeline(
        FillGaps(), PoseFeatures("kinect_v1"), PerFrame(PCA(9)), NearestPrototypeClassifier()
    ),
    "needs the future": make_pipeline(RemoveMeanPose(), NearestPrototypeClassifier()),
    "needs it inside a union": make_pipeline(
        FrameUnion([("a", make_pipeline(RemoveMeanPose()))]), NearestPrototypeClassifier()
    ),
    "closed, with votes": NearestPrototypeClassifier(metric="dtw", n_neighbors=3),
    "not ours": make_pipeline(
        FunctionTransformer(last_frames), LogisticRegression(C=0.1, max_iter=999)
    ),
}


@pytest.mark.parametrize(
    ("n_frames", "ratio", "kept"), [(10, 0.3, 3), (100, 0.07, 7), (10, 0.31, 4), (5, 1e-12, 1)]
)
def test_a_ratio_keeps_the_ceiling_without_rounding_faults(n_frames, ratio, kept):
    assert len(truncate([np.zeros((n_frames, 2))], ratio)[0]) == kept


def test_padding_does_not_count_towards_a_ratio():
    assert truncate(np.array([[1, 2, np.nan, np.nan]]), 0.5)[0].tolist() == [1]


@pytest.mark.parametrize("ratio", [0, 40, -0.1, np.nan, "half", [0.2, 0.4]])
def test_a_ratio_outside_zero_to_one_is_refused(ratio):
    with pytest.raises(ValueError, match="observation ratio must be"):
        truncate([[1, 2]], ratio)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_results_equal_cutting_the_raw_input_and_predicting(gestures, model):
    X, y, groups = gestures.data, gestures.target, gestures.groups
    options = {"groups": groups, "cv": GroupKFold(2), "ratios": RATIOS}
    labels = cross_val_predict_early(model, X, y, **options)
    probabilities = cross_val_predict_early(model, X, y, method="predict_proba", **options)
    scores = observation_curve(model, X, y, **options)
    for split, (train, test) in enumerate(GroupKFold(2).split(X, y, groups)):
        fitted = clone(model).fit(X[train], y[train])
        for k, ratio in enumerate(RATIOS):
            prefixes = truncate(X[test], ratio)
            assert_array_equal(labels[k, test], fitted.predict(prefixes))
            assert_allclose(probabilities[k, test], fitted.predict_proba(prefixes), atol=1e-9)
            assert scores[k, split] == fitted.score(prefixes, y[test])


def test_a_causal_pipeline_is_asked_once_for_all_ratios(gestures, monkeypatch):
    model = clone(MODELS["causal"]).fit(gestures.data, gestures.target)
    monkeypatch.delattr(NearestPrototypeClassifier, "predict")
    assert_array_equal(predict_early(model, gestures.data)[-1], gestures.target)


def test_frames_after_the_last_cut_are_never_read(gestures):
    model = make_pipeline(PoseFeatures(), NearestPrototypeClassifier())
    model.fit(gestures.data, gestures.target)
    spoilt = gestures.data[0].copy()
    spoilt[-5:] = np.nan
    assert predict_early(model, [spoilt], ratios=[0.5]) == [[0]]


@pytest.mark.parametrize("cv", [None, 2])
def test_groups_alone_keep_subjects_apart(cv):
    subjects = np.tile(np.arange(4), 6)
    scores = observation_curve(
        NearestPrototypeClassifier(),
        subjects[:, None],
        subjects,
        groups=subjects,
        cv=cv,
        ratios=[1],
    )
    assert scores.tolist() == [[0] * (cv or 4)]


def test_params_are_split_and_another_measure_is_used(gestures):
    X, y = gestures.data, gestures.target
    scores = observation_curve(
        MODELS["not ours"],
        X,
        y,
        cv=2,
        ratios=[0.5],
        params={"logisticregression__sample_weight": np.where(y == 0, 1e3, 1e-6)},
        score_func=lambda y_true, y_pred: f1_score(y_true == 0, y_pred == 0),
    )
    assert_allclose(scores, 0.4)  # everything is called class 0, which is a quarter of the clips


def test_two_processes_give_the_same_curve(gestures):
    arguments = MODELS["causal"], gestures.data, gestures.target
    assert_array_equal(observation_curve(*arguments, n_jobs=2), observation_curve(*arguments))


def test_an_error_gives_the_index_in_the_whole_data(gestures):
    X = list(gestures.data)
    X[41] = X[41] * np.nan
    with pytest.raises(ValueError, match=r"X\[41\] holds NaN"):
        observation_curve(NearestPrototypeClassifier(), X, gestures.target, groups=gestures.groups)


def test_predictions_need_splits_that_test_each_recording_once(gestures):
    with pytest.raises(ValueError, match="exactly once"):
        cross_val_predict_early(MODELS["causal"], gestures.data, gestures.target, cv=ShuffleSplit())


def test_the_end_frame_error_is_one_for_a_wrong_label():
    errors = end_frame_error(([1, 1, 2], [50, 50, 50]), ([1, 1, 1], [40, 75, 50]), average=False)
    assert errors.tolist() == [0.2, 0.5, 1.0]


def test_a_classifier_with_no_forecast_is_named(gestures):
    model = clone(MODELS["not ours"]).fit(gestures.data, gestures.target)
    with pytest.raises(TypeError, match="LogisticRegression cannot tell"):
        forecast(model, gestures.data)


def test_unsigned_ends_do_not_wrap_around():
    assert end_frame_error((["a"], np.uint16([50])), (["a"], np.uint16([40]))) == 0.2


@pytest.mark.parametrize("cv", [[([*range(40)], [41])], [([*range(4, 48)], [0])]])
def test_an_error_gives_the_whole_index_whichever_side_has_the_recording(gestures, cv):
    X = list(gestures.data)
    X[41] = X[41] * np.nan
    with pytest.raises(ValueError, match=r"^X\[41\] holds NaN"):
        observation_curve(NearestPrototypeClassifier(), X, gestures.target, cv=cv)


@pytest.mark.parametrize("message", ["X[999] is a name of mine", "X[1] is mine too"])
def test_an_estimators_own_error_is_left_as_it_is(gestures, message):
    def fail(X):
        raise ValueError(message)

    model = make_pipeline(FunctionTransformer(fail), LogisticRegression())
    with pytest.raises(ValueError) as caught:
        observation_curve(model, gestures.data, gestures.target)
    assert str(caught.value) == message


class Abstains:
    def predict(self, X):
        return np.full(len(X), -1)


@pytest.mark.parametrize(
    ("base", "arguments"),
    [
        (NearestPrototypeClassifier, ()),
        (Pipeline, ([("a", NearestPrototypeClassifier())],)),
        (GridSearchCV, (NearestPrototypeClassifier(), {})),
        (VotingClassifier, ([("a", NearestPrototypeClassifier())],)),
    ],
)
def test_a_subclass_is_asked_through_its_own_predict(gestures, base, arguments):
    model = type("Own", (Abstains, base), {})(*arguments)
    model.voting = "soft" if base is VotingClassifier else None
    model.fit(gestures.data[:20], gestures.target[:20])
    assert (predict_early(model, gestures.data[:3]) == -1).all()
    assert (predict_early(Pipeline([("own", model)]), gestures.data[:3]) == -1).all()


@pytest.mark.parametrize("column", ["entities", "head", "n_frames", "detections"])
def test_no_column_name_makes_a_table_a_scene(column):
    X = [pd.DataFrame({column: np.arange(6.0) * (-1) ** k}) for k in range(4)]
    assert len(truncate(X, 0.5)[0]) == 3
    for model in NearestPrototypeClassifier(), PrefixClassifier(NearestPrototypeClassifier()):
        assert observation_curve(model, X, [0, 1, 0, 1], cv=2, ratios=[0.5]).min() == 1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_come_early_too_and_a_class_unseen_in_a_split_scores_lowest(gestures, n_classes):
    X, y, model = gestures.data, gestures.target % n_classes, MODELS["not ours"]
    rest, options = np.flatnonzero(y < 2), {"ratios": [0.5], "method": "decision_function"}
    cv = [(rest[:12], np.arange(24, 48)), (np.arange(24, 48), np.arange(24))]
    scores = cross_val_predict_early(model, X, y, cv=cv, **options)[0]
    fitted = clone(model).fit(X[24:], y[24:])
    assert_allclose(scores[:24], fitted.decision_function(truncate(X[:24], 0.5)))
    labels = cross_val_predict_early(model, X, y, cv=cv, ratios=[0.5])[0]
    assert_array_equal(scores.argmax(axis=1) if n_classes > 2 else scores > 0, labels)


@pytest.fixture(scope="module")
def vote(gestures):
    members = [
        ("patterns", make_pipeline(RemoveMeanPose(), HoPTransformer(max_length=5), Chi2SVC())),
        ("none", "drop"),
        ("nearest", MODELS["causal"]),
    ]
    model = VotingClassifier(members, voting="soft", weights=[1, 9, 2])
    return model.fit(gestures.data[:32], gestures.target_names[3 - gestures.target[:32]])


def test_a_soft_vote_answers_early_as_on_cut_input(gestures, vote):
    X, ratios = gestures.data[32:], (0.6, 0.1)
    for method in "predict", "predict_proba":
        expected = [getattr(vote, method)(truncate(X, ratio)) for ratio in ratios]
        found = predict_early(vote, X, ratios=ratios, method=method)
        (assert_array_equal if method == "predict" else assert_allclose)(found, expected)
    options = {"groups": gestures.groups, "cv": 2, "ratios": [1]}
    assert observation_curve(vote, gestures.data, gestures.target, **options).min() > 0.9


def test_a_soft_vote_forecasts_with_the_members_that_can(gestures, vote):
    X = truncate(gestures.data[32:], 0.5)
    found, own = forecast(vote, X), forecast(vote.named_estimators_["nearest"], X)
    assert_array_equal(found.label, vote.predict(X))
    assert_allclose(found.confidence, vote.predict_proba(X).max(axis=1))
    assert_allclose([found.remaining_frames, found.progress], [own.remaining_frames, own.progress])
    unable = clone(vote).set_params(nearest="drop").fit(X, gestures.target[32:])
    with pytest.raises(TypeError, match="No member of the VotingClassifier can tell"):
        forecast(unable, X)


def test_a_vote_of_graphs_and_prototypes_forecasts_scenes():
    data = make_scenes(12)
    tracks = make_pipeline(SceneFeatures(), NearestPrototypeClassifier())
    model = VotingClassifier([("graphs", GTFClassifier()), ("tracks", tracks)], voting="soft")
    X = truncate(data.data, 0.5)
    found = forecast(model.fit(data.data, data.target), X)
    each = [forecast(member, X).remaining_frames for member in model.estimators_]
    assert_array_equal(found.label, predict_early(model, data.data, ratios=[0.5])[0])
    assert_allclose(found.remaining_frames, np.mean(each, axis=0))
