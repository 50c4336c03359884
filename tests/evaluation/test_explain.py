import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skaction import (
    CalibratedEarlyClassifier,
    NearestPrototypeClassifier,
    PrefixClassifier,
    PrototypeKernelClassifier,
)
from skaction._engine import METRICS
from skaction.datasets import make_gestures
from skaction.evaluation import explain
from skaction.preprocessing import FillGaps, PerFrame, PoseFeatures
from tests.estimators import ARMS, waves

RIGHT_ARM, LEFT_ARM = [9, 10, 11], [5, 6, 7]
TWINS = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15]
CLIPS = make_gestures(24, n_classes=1).data
KINDS = pytest.mark.parametrize("kind", ["kernel", "nearest"])


def plant(clip):
    """Swing the right arm forward in the second half."""
    swing = np.sin(np.pi * np.clip(np.linspace(-1, 1, len(clip)), 0, 1))
    clip = clip.copy()
    clip[:, RIGHT_ARM, 2] -= np.outer(swing, [0.2, 0.35, 0.4])
    return clip


@cache
def planted(kind):
    steps = [PoseFeatures("kinect_v1"), NearestPrototypeClassifier()]
    steps = [PrototypeKernelClassifier("kinect_v1")] if kind == "kernel" else steps
    X = [*CLIPS[:12], *map(plant, CLIPS[:12])]
    return make_pipeline(FillGaps(), *steps).fit(X, ["plain"] * 12 + ["swing"] * 12)


def peak(why):
    return why.evidence.sum(axis=0).argmax(), why.evidence.sum(axis=1).argmax() / len(why.path)


@KINDS
def test_a_planted_difference_is_found_in_joint_and_time(kind):
    X = [plant(clip) for clip in CLIPS[12:18]]
    for clip, why in zip(X, explain(planted(kind), X), strict=True):
        assert (why.label, why.against, why.evidence.shape) == ("swing", "plain", (len(clip), 20))
        joint, moment = peak(why)
        assert joint in RIGHT_ARM
        assert moment > 0.5
        assert why.opposing.max() < 12 <= why.supporting.min()
        assert (np.diff(why.path) >= 0).all()


@KINDS
def test_undoing_the_first_joints_costs_more_margin_than_undoing_all_others(kind):
    model, clip = planted(kind), plant(CLIPS[13])
    (why,) = explain(model, [clip])
    first = np.isin(range(20), np.argsort(-why.evidence.sum(axis=0))[:3])[:, None]
    other = CLIPS[why.opposing[0]]
    other = other[np.linspace(0, len(other) - 1, len(clip)).astype(int)]
    other = other - other[:, :1] + clip[:, :1]
    swapped = model.predict_proba([np.where(mask, other, clip) for mask in (first, ~first)])
    assert swapped[0, 1] < 0.5 < swapped[1, 1]


def test_a_left_handed_turned_performer_is_explained_by_the_left_arm():
    clip = (plant(CLIPS[13])[:, TWINS] * [-1, 1, 1]) @ [[0, 0, 1], [0, 1, 0], [-1, 0, 0]]
    (why,) = explain(planted("kernel"), [clip])
    assert (why.label, peak(why)[0] in LEFT_ARM) == ("swing", True)
    assert_array_equal(why.matched.ravel(), plant(CLIPS[why.supporting[0] - 12]).ravel())


def test_lost_joints_have_no_evidence_and_one_frame_is_enough():
    X, y = waves()
    X = [
        np.where([[True], [False], [False]], np.nan, x) if k % 5 == 0 else x
        for k, x in enumerate(X)
    ]
    model = PrototypeKernelClassifier(ARMS).fit(X, y)
    lost, short = explain(model, [X[5], X[1][:1]])
    assert not lost.evidence[:, 0].any()
    assert lost.evidence[:, 2].sum() > 0
    assert np.isfinite(short.evidence).all()
    first, second = np.sort(model.predict_logits([X[5]])[0])[:-3:-1]
    assert lost.margin == pytest.approx(first - second)


@pytest.mark.parametrize(
    "options",
    [{"frame_cost": cost} for cost in ("euclidean", "sqeuclidean", "cosine")]
    + [{"channels": [[0, 1], [5]], "channel_weights": [1, 3]}],
)
def test_with_one_prototype_a_class_the_evidence_sums_to_the_margin(options):
    X, y = waves()
    model = NearestPrototypeClassifier(metric="oe_dtw", **options).fit(X[:3], y[:3])
    for why in explain(model, X[3:9]):
        assert why.evidence.sum() == pytest.approx(why.margin)
        assert why.evidence[:, 2:5].any() == ("channels" not in options)


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_has_a_path_for_each_frame(metric):
    X, y = waves()
    model = NearestPrototypeClassifier(metric=metric, prototypes="medoids").fit(X[1:], y[1:])
    (why,) = explain(model, X[:1])
    assert_array_equal(why.matched.ravel(), X[1:][why.supporting[0]].ravel())
    assert why.matched[why.path].shape == why.evidence.shape == (len(X[0]), 6)


@pytest.mark.parametrize(
    ("steps", "width"),
    [
        ([PoseFeatures(ARMS, features=("travelled", "root_motion", "angles", "camera"))], 3),
        ([PoseFeatures(ARMS), PerFrame(StandardScaler())], 3),
        ([PoseFeatures(ARMS), PerFrame(PCA(4))], 4),
        ([PoseFeatures()], 6),
    ],
)
def test_evidence_is_by_the_inputs_joints_where_columns_can_be_traced(steps, width):
    X, y = waves()
    (why,) = explain(
        make_pipeline(*steps, NearestPrototypeClassifier()).fit(X, y), X[2:3], against=0
    )
    assert (why.evidence.shape[1], why.matched) == (width, None)
    assert why.skeleton == (ARMS if width == 3 else None)
    assert width == 4 or peak(why)[0] in {3: (0, 2), 6: (1, 5)}[width]


@pytest.mark.parametrize("inner", [NearestPrototypeClassifier(), PrototypeKernelClassifier()])
def test_wrappers_batches_and_units_change_nothing(inner):
    X, y = waves()
    found = explain(GridSearchCV(inner, {}, cv=2).fit(X, y), X[:3], against=[1, 1, 1])
    assert [(why.label, why.against == why.label) for why in found] == [(k, False) for k in y[:3]]
    larger = [1024 * x for x in X]
    wrapped = CalibratedEarlyClassifier(inner, 2).fit(larger, y)
    (why,) = explain(wrapped, larger[2:3], against=1)
    assert_allclose(why.evidence / why.margin, found[2].evidence / found[2].margin, atol=1e-3)


@pytest.mark.parametrize("name", ["kernel", "nearest"])
def test_models_of_the_first_format_are_explained(name):
    path = Path(__file__).parents[1] / "saved" / "format-1" / f"{name}.pickle"
    model, _, X, _ = pickle.loads(path.read_bytes())
    (why,) = explain(model, X[:1])
    assert set(model.prototype_labels_[why.supporting]) == {why.label}


def test_what_cannot_be_explained_is_refused():
    X, y = waves()
    model = NearestPrototypeClassifier().fit(X, y)
    with pytest.raises(ValueError, match=r"against is 7 for X\[1\]"):
        explain(model, X[:2], against=[0, 7])
    with pytest.raises(ValueError, match="against has 1 values"):
        explain(model, X[:2], against=[0])
    with pytest.raises(ValueError, match="knows one class"):
        explain(NearestPrototypeClassifier().fit(X, 0 * y), X)
    with pytest.raises(TypeError, match="PrefixClassifier cannot be explained"):
        explain(PrefixClassifier(model).fit(X, y), X)
