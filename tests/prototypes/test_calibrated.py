import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from skaction import (
    CalibratedEarlyClassifier,
    Chi2SVC,
    Entity,
    GTFClassifier,
    HoPTransformer,
    NearestPrototypeClassifier,
    Scene,
)
from skaction.datasets import make_scenes
from skaction.evaluation import forecast, predict_early, remaining_interval, truncate
from skaction.preprocessing import RemoveMeanPose
from skaction.prototypes import decide
from tests.estimators import waves

pytestmark = pytest.mark.filterwarnings("ignore:X has recordings shorter")
PAIR = [("a", NearestPrototypeClassifier()), ("b", NearestPrototypeClassifier(metric="oe_dtw"))]
INNER = {
    "nearest": NearestPrototypeClassifier(),
    "scores only": make_pipeline(RemoveMeanPose(), HoPTransformer(max_length=4), Chi2SVC()),
    "labels only": VotingClassifier(PAIR),
    "soft vote": VotingClassifier(PAIR, voting="soft"),
    "search": GridSearchCV(NearestPrototypeClassifier(), {"n_neighbors": [1, 2]}, cv=2),
}


def drifts(n, seed):
    """Return noisy ramps up or down, whose class shows only with time."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    return [(rng.normal(size=rng.integers(20, 41)) + k - 0.5).cumsum() for k in y], y


class Spy(ClassifierMixin, BaseEstimator):
    """Each recording holds its subject, who must not be asked about after being trained on."""

    def fit(self, X, y, groups=None):
        assert_array_equal(groups, [x[0, 0] for x in X])
        self.classes_, self.groups_ = np.unique(y), groups
        return self

    def predict(self, X):
        return np.array([int(x[0, 0] in self.groups_) for x in X])


def test_scikit_learns_checks_run_and_pass():
    results = check_estimator(CalibratedEarlyClassifier(NearestPrototypeClassifier()), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 50


@pytest.mark.parametrize("name", INNER)
def test_any_classifier_keeps_its_labels_and_gains_early_answers(name):
    X, codes = waves()
    y = np.array(["b", "c", "a"])[codes]
    model = CalibratedEarlyClassifier(INNER[name], 2).fit(X[6:], y[6:])
    seen = truncate(X[:6], 0.6)
    assert_array_equal(model.predict(seen), model.estimator_.predict(seen))
    one_pass = predict_early(model, X[:6], ratios=(1, 0.6), method="predict_proba")
    assert_allclose(one_pass[1], model.predict_proba(seen))
    assert_array_equal(decide(model, X[:6], delay_cost=1e-4).label, y[:6])
    assert forecast(model, seen).remaining_frames.mean() == pytest.approx(5.5, abs=3)
    assert (np.diff(remaining_interval(model, seen)) > 0).all()
    assert not hasattr(model, "predict_next_objects")


def test_confidence_and_intervals_hold_early_and_late():
    model = CalibratedEarlyClassifier(NearestPrototypeClassifier()).fit(*drifts(300, 0))
    X, y = drifts(600, 1)
    for seen in truncate(X, 0.1), truncate(X, 0.6):
        found = model.predict_proba(seen)
        assert found.max(axis=1).mean() == pytest.approx(model.score(seen, y), abs=0.06)
        assert log_loss(y, found) < log_loss(y, model.estimator_.predict_proba(seen))
        fewest, most = remaining_interval(model, seen, coverage=0.7).T
        left = np.array([len(x) - len(part) for x, part in zip(X, seen)])
        assert 0.65 < np.mean((fewest <= left) & (left <= most)) < 0.85  # whole frames widen it


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [None, 2, GroupKFold(3)])
def test_subjects_are_held_out_whole_and_reach_the_classifier(cv, routing):
    groups, y = np.arange(24) // 4, (np.arange(24) % 4 == 0).astype(int)
    with config_context(enable_metadata_routing=routing):
        model = CalibratedEarlyClassifier(Spy(), cv, n_jobs=2)
        model.fit([[g, g, g] for g in groups], y, groups=groups)
    assert set(model.commit_curve_["accuracy"]) == {0.75}


def test_without_groups_copies_are_held_out_together():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(40, 9)), 3, axis=0) + rng.normal(scale=0.01, size=(120, 9))
    model = CalibratedEarlyClassifier(NearestPrototypeClassifier()).fit(X, np.arange(120) // 60)
    assert model.commit_curve_["accuracy"].max() < 0.7


def test_a_recording_that_many_splits_test_counts_once():
    cv = ShuffleSplit(20, test_size=0.5, random_state=0)
    model = CalibratedEarlyClassifier(NearestPrototypeClassifier(), cv).fit(*waves())
    assert model.progress_curve_.shape[1] == 36


def test_with_nothing_to_hold_out_probabilities_stay_and_nothing_is_promised():
    model = CalibratedEarlyClassifier(NearestPrototypeClassifier()).fit([[0.0], [1.0]], [0, 1])
    assert_allclose(model.predict_proba([[0.49]]), model.estimator_.predict_proba([[0.49]]))
    with pytest.raises(ValueError, match="could be held out"):
        decide(model, [[0.49]], accuracy=0.6)


def test_a_frozen_classifier_must_know_the_same_classes():
    X, y = waves()
    frozen = FrozenEstimator(NearestPrototypeClassifier().fit(X[:18], y[:18]))
    assert CalibratedEarlyClassifier(frozen).fit(X[18:], y[18:]).score(X, y) == 1
    with pytest.raises(ValueError, match="recordings of each of its classes"):
        CalibratedEarlyClassifier(frozen).fit(X[18:20], y[18:20])


def test_scenes_may_start_empty_and_keep_their_next_objects():
    data = make_scenes(13)
    late = [
        Entity(e.name, e.label, np.vstack([e.track[:9] * np.nan, e.track[9:]]), kind=e.kind)
        for e in data.data[0].entities
    ]
    X = [Scene(late, fps=data.fps), *data.data[1:]]
    model = CalibratedEarlyClassifier(GTFClassifier(), 2).fit(X[:12], data.target[:12])
    query = [X[12].head(20)]
    assert model.predict_next_objects(query) == model.estimator_.predict_next_objects(query) != [[]]
    assert np.ptp(model.predict_prefixes(X[:1], np.array([[9]]), method="predict_proba")) == 0
