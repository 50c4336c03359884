import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

from skaction import GTFClassifier, NearestPrototypeClassifier, PrefixClassifier
from skaction.datasets import make_gestures, make_scenes
from skaction.evaluation import observation_curve
from skaction.preprocessing import FillGaps


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_, self.y_ = X, y
        return self

    def predict(self, X):
        return X


def test_scikit_learns_checks_run_and_pass():
    results = check_estimator(PrefixClassifier(NearestPrototypeClassifier()), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 50


def test_every_prefix_is_trained_on_with_its_label():
    model = PrefixClassifier(Spy(), ratios=(0.5, 1)).fit([[1, 2, 3, 4], [5, 6, 7]], ["a", "b"])
    seen = [(x.ravel().tolist(), y) for x, y in zip(model.estimator_.X_, model.estimator_.y_)]
    assert sorted(seen) == [([1, 2], "a"), ([1, 2, 3, 4], "a"), ([5, 6], "b"), ([5, 6, 7], "b")]


def test_prefixes_are_stretched_after_the_cut_and_laid_out_for_aeon():
    X = [np.array([[0, 10], [2, 30], [99, 99], [99, 99]]), np.ones((1, 2))]
    model = PrefixClassifier(Spy(), ratios=[0.5], n_frames=3, channels_first=True).fit(X, [0, 1])
    assert_allclose(model.estimator_.X_, [[[0, 1, 2], [10, 20, 30]], np.ones((2, 3))])
    assert_allclose(model.predict([X[0][:2]]), model.estimator_.X_[:1])


def test_it_offers_only_the_methods_of_its_classifier():
    assert not hasattr(PrefixClassifier(Spy()), "predict_proba")
    assert hasattr(PrefixClassifier(NearestPrototypeClassifier()), "predict_proba")


def test_a_closed_metric_answers_early_once_trained_on_prefixes():
    data = make_gestures(48, n_classes=4)
    X = [clip - clip[:, :1] for clip in data.data]
    closed = NearestPrototypeClassifier(metric="dtw")
    plain, early = (
        observation_curve(model, X, data.target, groups=data.groups, cv=2, ratios=[0.25]).mean()
        for model in (closed, PrefixClassifier(closed, ratios=(0.25, 1)))
    )
    assert early > plain + 0.1


def test_lost_joints_are_left_to_the_classifier_whose_errors_keep_the_callers_index():
    X, y = [[0, 1, 2, 3], [0, -1, -2, np.nan], [0, 2]], [0, 1, 0]
    with pytest.raises(ValueError, match=r"X\[1\] holds NaN"):
        PrefixClassifier(NearestPrototypeClassifier()).fit(X, y)
    filled = PrefixClassifier(make_pipeline(FillGaps(), NearestPrototypeClassifier())).fit(X, y)
    assert_array_equal(filled.predict(X), y)


def test_scenes_are_cut_too():
    data = make_scenes(8)
    model = PrefixClassifier(GTFClassifier(), ratios=(0.5, 1)).fit(data.data, data.target)
    assert_array_equal(model.predict(data.data), data.target)
    with pytest.raises(ValueError, match="holds scenes"):
        model.set_params(n_frames=8).fit(data.data, data.target)


def test_a_search_inside_learns_nothing_from_random_labels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 10, 3)), rng.permutation(40) % 2
    search = GridSearchCV(NearestPrototypeClassifier(), {"n_neighbors": [1, 3]})
    assert PrefixClassifier(search).fit(X, y).estimator_.best_score_ < 0.7
    assert search.cv is None


def test_a_refit_on_scenes_forgets_the_recordings():
    data = make_scenes(4)
    model = PrefixClassifier(Spy()).fit([[1, 2], [3, 4]], [0, 1]).fit(data.data, data.target)
    assert model.set_params(n_frames=3, channels_first=True).predict(data.data)[0] is data.data[0]
    assert not hasattr(model, "n_features_in_")


def test_it_takes_nan_where_its_pipeline_does():
    nearest = NearestPrototypeClassifier()
    assert not get_tags(PrefixClassifier(nearest)).input_tags.allow_nan
    assert get_tags(PrefixClassifier(make_pipeline(FillGaps(), nearest))).input_tags.allow_nan
