import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array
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


@parametrize_with_checks([Chi2SVC(), Chi2SVC(kernel="additive")])
def test_passes_the_estimator_checks(estimator, check):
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
