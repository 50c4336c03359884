import numpy as np
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from skaction._core import from_plain, to_plain
from skaction._learn import Forest

ROWS, QUERIES = np.random.default_rng(0).normal(size=(2, 80, 5))


def test_a_forest_gives_the_probabilities_of_scikit_learns_classifier():
    model = ExtraTreesClassifier(7, min_samples_leaf=3, random_state=0).fit(ROWS, ROWS.argmax(1))
    forest = from_plain(to_plain(Forest.from_trees(model.estimators_)))
    assert_allclose(forest.predict(QUERIES), model.predict_proba(QUERIES), atol=1e-6)


def test_a_forest_gives_the_outputs_of_scikit_learns_regressor():
    model = ExtraTreesRegressor(3, random_state=0).fit(ROWS, ROWS[:, :2] ** 2)
    found = Forest.from_trees(model.estimators_).predict(QUERIES)
    assert_allclose(found, model.predict(QUERIES), atol=1e-5)
