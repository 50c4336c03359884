import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from skaction import Chi2SVC
from skaction.patterns._chi2 import Chi2Distances, to_sparse
from tests.patterns import naive


def histograms(n_classes, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % n_classes
    shares = np.random.default_rng(0).dirichlet(np.ones(12), n_classes)
    return np.array([rng.multinomial(10, shares[label]) for label in y]) / 10, y


@parametrize_with_checks(
    [Chi2SVC(), Chi2SVC(kernel="additive")],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "As in SVC, a weight is no repeat."
        for kind in ("dense", "sparse")
    },
)
def test_passes_the_estimator_checks(estimator, check, monkeypatch):
    def blobs_from_zero(*args, **kwargs):
        X, y = make_blobs(*args, **kwargs)
        return X - X.min(), y

    # These two give negative values even to an estimator whose tags say that it takes none.
    if "check_class_weight_classifiers" in repr(check) or "decision_proba" in repr(check):
        monkeypatch.setattr("sklearn.utils.estimator_checks.make_blobs", blobs_from_zero)
    check(estimator)


@given(arrays(float, (5, 4), elements=st.just(0.0) | st.floats(0, 100)))
def test_distances_equal_the_literal_twin(X):
    distances = Chi2Distances(to_sparse(X[:3]))(to_sparse(X), np.empty((5, 3)))
    assert_allclose(distances, naive.chi2(X, X[:3]), atol=1e-9)
    assert not np.diag(distances).round(300).any()


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("kernel", ["exponential", "additive"])
@pytest.mark.parametrize("gamma", [0.2, 3.0])
def test_decisions_equal_an_svc_on_the_literal_kernel(n_classes, kernel, gamma):
    (X, y), (queries, _) = histograms(n_classes), histograms(n_classes, seed=1)

    def gram(A):
        if kernel == "exponential":
            return np.exp(-gamma * naive.chi2(A, X))
        return gamma * (4 * A[:, None] * X / np.maximum(A[:, None] + X, 1e-300)).sum(axis=2)

    expected = SVC(C=10, kernel="precomputed", break_ties=True).fit(gram(X), y)
    model = Chi2SVC(kernel=kernel, gamma=gamma).fit(X, y)
    wanted = expected.decision_function(gram(queries))
    assert_allclose(model.decision_function(queries), wanted, atol=0.02)
    assert_array_equal(model.predict(queries), expected.predict(gram(queries)))


@pytest.mark.parametrize("kernel", ["exponential", "additive"])
def test_the_default_gamma_follows_the_units(kernel):
    X, y = histograms(3)
    shares, counts = (Chi2SVC(kernel=kernel).fit(X * unit, y) for unit in (1, 1024))
    assert 1 / shares.gamma_ == pytest.approx(naive.chi2(X, X).sum() / (60 * 59))
    assert_allclose(counts.decision_function(X * 1024), shares.decision_function(X))


def test_read_only_sparse_and_threaded_use_give_the_same_scores():
    X, y = histograms(4)
    X.flags.writeable = False
    many = np.tile(X, (5, 1))
    expected = Chi2SVC().fit(X, y).decision_function(many)
    model = Chi2SVC(n_jobs=3).fit(csc_array(X), y)
    assert_array_equal(model.decision_function(csc_array(many)), expected)


def test_empty_histograms_get_finite_scores():
    model = Chi2SVC().fit(np.zeros((6, 3)), [0, 1, 2] * 2)
    assert np.isfinite(model.decision_function([[0, 0, 0], [1, 0, 0]])).all()


def test_a_negative_value_is_named():
    X, y = histograms(2)
    model = Chi2SVC().fit(X, y)
    X[7, 3] = -0.5
    for call in model.predict, lambda X: model.fit(X, y):
        with pytest.raises(ValueError, match=r"Negative.*X\[7, 3\] is -0.5"):
            call(X)


def test_a_kernel_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="40,000 histograms"):
        Chi2SVC().fit(np.ones((40_000, 1)), np.arange(40_000) % 2)


@pytest.mark.parametrize(
    ("name", "value"), [("C", 0), ("gamma", -1), ("gamma", "auto"), ("kernel", "rbf")]
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        Chi2SVC(**{name: value}).fit(*histograms(2))


@pytest.mark.parametrize("n_classes", [2, 3, 12])
@pytest.mark.parametrize("options", [{}, {"C": 1e-9}, {"kernel": "additive", "gamma": 1e3}])
def test_probabilities_are_finite_sum_to_one_and_name_the_prediction(n_classes, options):
    X, y = histograms(n_classes)
    queries = np.vstack(
        [np.random.default_rng(1).dirichlet(np.ones(12), 300), 0 * X[0], 1e9 * X[0]]
    )
    model = Chi2SVC(**options).fit(X, y.astype(str))
    probabilities = model.predict_proba(queries)
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(queries))


def test_confidence_is_higher_for_right_answers_than_for_wrong_ones():
    (X, y), (queries, _) = histograms(12), histograms(12, seed=1)
    probabilities = Chi2SVC().fit(X, y).predict_proba(queries)
    right, confidence = probabilities.argmax(axis=1) == y, probabilities.max(axis=1)
    assert confidence[right].mean() > confidence[~right].mean() + 0.1


def test_a_model_of_the_first_format_gives_probabilities():
    path = Path(__file__).parents[1] / "saved/format-1/chi2.pickle"
    model, _, X, scores = pickle.loads(path.read_bytes())
    assert_array_equal(model.predict_proba(X).argmax(axis=1), np.argmax(scores, axis=1))
    assert clone(model).class_weight is None


def test_weights_are_those_of_an_svc_and_zero_leaves_a_histogram_out():
    (X, y), (queries, _) = histograms(3), histograms(3, seed=1)
    weights, options = np.arange(60) % 4, {"C": 0.3, "class_weight": {0: 5}}
    kept = np.flatnonzero(weights)
    model = Chi2SVC(gamma=0.5, **options).fit(X, y, sample_weight=weights)
    expected = SVC(kernel=lambda A, B: np.exp(-0.5 * naive.chi2(A, B)), **options)
    expected.fit(X[kept], y[kept], sample_weight=weights[kept])
    assert_allclose(
        model.decision_function(queries), expected.decision_function(queries), atol=0.02
    )
    assert_array_equal(model.support_, np.sort(kept[expected.support_]))


@pytest.mark.parametrize("value", [65535, 1e30])
def test_a_wild_count_leaves_gamma_and_the_other_answers_alone(value):
    (X, y), (queries, _) = histograms(3), histograms(3, seed=1)
    clean = Chi2SVC().fit(np.delete(X, 7, axis=0), np.delete(y, 7))
    X[7, 3] = value
    model = Chi2SVC().fit(X, y)
    assert model.gamma_ == pytest.approx(clean.gamma_)
    assert np.mean(model.predict(queries) == clean.predict(queries)) > 0.95
