"""A support vector classifier of histograms."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array, csr_array, issparse
from sklearn import config_context
from sklearn.base import ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skaction._core import (
    MAX_MAGNITUDE,
    Array,
    Estimator,
    atomic_fit,
    check_choice,
    check_labels,
    check_memory,
    check_number,
    public,
    run_tasks,
)
from skaction.patterns._chi2 import Chi2Distances, to_sparse


@public("skaction")
class Chi2SVC(ClassifierMixin, Estimator):
    """One-against-one support vector classifier with a χ² kernel, for histograms.

    The distance between two histograms is ``χ² = sum((x - y) ** 2 / (x + y))``. ``X`` is a dense or
    sparse table without negative values; empty bins cost no time.

    Parameters
    ----------
    C : float, default=10.0
        The penalty on training errors.
    kernel : {"exponential", "additive"}, default="exponential"
        ``exp(-gamma * χ²)``, or ``1 - gamma * χ²``. The second gives the classifier of the usual
        additive kernel, ``gamma * sum(4 * x * y / (x + y))``.
    gamma : float or "scale", default="scale"
        ``"scale"`` is one over the mean χ² between two training histograms.
    n_jobs : int, optional
        Threads. The result is the same for any number.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    gamma_ : float
        The value used.
    support_ : ndarray of shape (n_support_vectors,)
        The rows of the training data that the model keeps.
    intercept_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        For the pairs of classes (0, 1), (0, 2), ..., (1, 2), ...; positive favours the second.

    Examples
    --------
    >>> from skaction import Chi2SVC
    >>> histograms = [[0.9, 0.1, 0], [0.8, 0.1, 0.1], [0, 0.2, 0.8], [0.1, 0.1, 0.8]]
    >>> model = Chi2SVC().fit(histograms, ["wave", "wave", "kick", "kick"])
    >>> model.predict([[0.7, 0.3, 0]]).tolist()
    ['wave']
    """

    _saved = (
        "classes_", "gamma_", "support_", "intercept_", "n_features_in_", "feature_names_in_",
        "_kernel", "_dual", "_vectors",
    )  # fmt: skip
    _derived = ("_distances", "_weights")

    def __init__(
        self,
        *,
        C: float = 10.0,
        kernel: str = "exponential",
        gamma: float | str = "scale",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: Any, y: Any) -> Self:
        """Fit a machine for each pair of classes to the histograms ``X``."""
        check_number(self.C, "C", low=0, above=True)
        self._kernel = check_choice(self.kernel, "kernel", ("exponential", "additive"))
        if isinstance(self.gamma, str):
            check_choice(self.gamma, "gamma", ["scale"])
        else:
            check_number(self.gamma, "gamma", low=0, above=True)
        histograms = self._check_histograms(X, reset=True)
        n_samples = histograms.shape[0]
        self.classes_, codes = check_labels(y, n_samples)
        if len(self.classes_) < 2:
            raise ValueError(
                f"y holds one class only, {self.classes_.tolist()[0]!r}, but Chi2SVC needs two."
            )
        what = f"The kernel between {n_samples:,} histograms"
        check_memory(8.0 * n_samples**2, what, "Fit on fewer.")
        distances, gram = Chi2Distances(histograms), np.empty((n_samples, n_samples))
        self._by_rows(lambda rows: distances(histograms[rows], gram[rows]), histograms, distances)
        if isinstance(self.gamma, str):
            self.gamma_ = float(1 / (gram.sum() / (n_samples * (n_samples - 1)) or 1))
        else:
            self.gamma_ = float(self.gamma)

        def fit_pair(pair: tuple[int, int]) -> tuple[Array, Array, float]:
            rows = np.flatnonzero((codes == pair[0]) | (codes == pair[1]))
            machine = SVC(C=self.C, kernel="precomputed", random_state=0)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                kernel = self._to_kernel(gram[np.ix_(rows, rows)])
                machine.fit(kernel, codes[rows])
            return rows[machine.support_], machine.dual_coef_[0], machine.intercept_[0]

        pairs = list(combinations(range(len(self.classes_)), 2))
        options = {"n_jobs": self.n_jobs, "verbose": self.verbose, "description": "Class pairs"}
        rows, coefficients, intercepts = zip(*run_tasks(fit_pair, pairs, **options))  # type: ignore[arg-type]
        self.support_, columns = np.unique(np.concatenate(rows), return_inverse=True)
        self.intercept_ = np.array(intercepts)
        machines = np.repeat(np.arange(len(pairs)), [len(each) for each in rows])
        self._dual = [np.concatenate(coefficients), machines, columns]
        vectors = histograms[self.support_]
        self._vectors = [vectors.data, vectors.indices, vectors.indptr]
        self._derive()
        return self

    def decision_function(self, X: Any) -> Array:
        """Return a score for each class, or one that is positive for the second of two classes.

        With more than two classes the shape is (len(X), n_classes). A score is the number of pairs
        that the class wins, plus less than a third for their margins, as in scikit-learn's ``SVC``.
        """
        check_is_fitted(self)
        histograms = self._check_histograms(X, reset=False)
        n_classes = len(self.classes_)
        firsts, seconds = np.triu_indices(n_classes, 1)

        def decide(rows: slice) -> Array:
            some = histograms[rows]
            distances = self._distances(some, np.empty((some.shape[0], len(self.support_))))
            margins = self._weights @ self._to_kernel(distances).T + self.intercept_[:, None]
            if n_classes == 2:
                return margins[0]
            table = np.zeros((n_classes, n_classes, some.shape[0]))
            table[seconds, firsts], table[firsts, seconds] = margins, -margins
            sums = table.sum(axis=1)
            return ((table > 0).sum(axis=1) + sums / (3 * (np.abs(sums) + 1))).T

        return np.concatenate(self._by_rows(decide, histograms, self._distances))

    def predict(self, X: Any) -> Array:
        """Return the class that wins most pairs; margins break a tie."""
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1]

    def _derive(self) -> None:
        shape = len(self.support_), self.n_features_in_
        self._distances = Chi2Distances(csr_array(tuple(self._vectors), shape=shape))
        coefficients, *places = self._dual
        self._weights = coo_array((coefficients, places), (len(self.intercept_), shape[0])).tocsr()

    def _to_kernel(self, distances: Array) -> Array:
        """Turn χ² distances into kernel values, in place."""
        distances *= -self.gamma_
        if self._kernel == "additive":
            return np.add(distances, 1, out=distances)
        return np.exp(distances, out=distances)

    def _by_rows(
        self, work: Callable[[slice], Array], histograms: csr_array, distances: Chi2Distances
    ) -> list[Array]:
        size = distances.rows_per_task(histograms)
        tasks = [slice(at, at + size) for at in range(0, histograms.shape[0], size)]
        return run_tasks(work, tasks, n_jobs=self.n_jobs, verbose=self.verbose, description="χ²")

    def _check_histograms(self, X: Any, *, reset: bool) -> csr_array:
        table = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        if issparse(table):
            histograms = csr_array(table, copy=True)
            histograms.sum_duplicates()
        else:
            histograms = to_sparse(table)
        values = histograms.data
        for at in np.flatnonzero((values < 0) | (values > MAX_MAGNITUDE))[:1]:
            row = np.searchsorted(histograms.indptr, at, side="right") - 1
            raise ValueError(
                f"{'Negative' if values[at] < 0 else 'Huge'} values in data passed to Chi2SVC: "
                f"X[{row}, {histograms.indices[at]}] is {values[at]:g}, but χ² compares counts "
                "or shares. Pass histograms, such as HoPTransformer's, or use MinMaxScaler first."
            )
        return histograms

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.sparse = True
        return tags
