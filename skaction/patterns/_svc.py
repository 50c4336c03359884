"""A support vector classifier of histograms."""

from collections.abc import Callable
from itertools import combinations
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse, sparray
from scipy.special import logsumexp, softmax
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
    check_weights,
    public,
    run_tasks,
)
from skaction._learn import wild_limit
from skaction.patterns._chi2 import Chi2Distances, to_sparse

#: The log odds between two classes for each unit of their machine's margin.
_ODDS_A_MARGIN = 8.0
#: γ leaves out histograms this many times farther from the central one than nearly all others.
_WILD_TIMES = 10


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
        ``"scale"`` is one over the mean χ² between two training histograms, without wild ones.
    class_weight : dict or "balanced", optional
        Multiplies ``C`` for each class, as in scikit-learn's ``SVC``.
    n_jobs : int, optional
        Threads. The result is the same for any number.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    gamma_ : float
        The value used.
    support_ : ndarray of shape (n_support_vectors,)
        The rows of the training data that the model keeps.
    intercept_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        For the pairs of classes (0, 1), (0, 2), ..., (1, 2), ...; positive favours the second.

    See Also
    --------
    HoPTransformer : Turn recordings into histograms.
    sklearn.svm.SVC : The machine that is fitted for each pair of classes.

    References
    ----------
    "HoP: Histogram of Patterns for Human Action Representation", Lecture Notes in Computer Science
    10484. https://doi.org/10.1007/978-3-319-68560-1_41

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
        "_kernel", "_dual", "_vectors", "_odds",
    )  # fmt: skip
    _derived = ("_distances", "_weights")
    _migrations: ClassVar = {1: lambda state: state.update(class_weight=None, _odds=8.0)}

    def __init__(
        self,
        *,
        C: float = 10.0,
        kernel: str = "exponential",
        gamma: float | str = "scale",
        class_weight: dict | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(
        self, X: ArrayLike | sparray, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit a machine for each pair of classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_bins)
            The histograms, without negative values.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies ``C`` for each histogram. One that weighs 0 is left out.

        Returns
        -------
        self
            The fitted classifier.
        """
        check_number(self.C, "C", low=0, above=True)
        self._kernel = check_choice(self.kernel, "kernel", ("exponential", "additive"))
        if isinstance(self.gamma, str):
            check_choice(self.gamma, "gamma", ["scale"])
        else:
            check_number(self.gamma, "gamma", low=0, above=True)
        histograms = self._check_histograms(X, reset=True)
        classes, codes = check_labels(y, histograms.shape[0])
        weights = check_weights(sample_weight, self.class_weight, classes, codes)
        kept = np.flatnonzero(weights)
        if (n_samples := len(kept)) < len(weights):
            histograms, codes, weights = histograms[kept], codes[kept], weights[kept]
        self.classes_, codes = np.unique(classes[codes], return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(
                f"y holds one class only, {self.classes_.tolist()[0]!r}, but Chi2SVC needs two."
            )
        what = f"The kernel between {n_samples:,} histograms"
        check_memory(8.0 * n_samples**2, what, "Fit on fewer.")
        distances, gram = Chi2Distances(histograms), np.empty((n_samples, n_samples))
        self._by_rows(lambda rows: distances(histograms[rows], gram[rows]), histograms, distances)
        self.gamma_ = _scale_gamma(gram) if isinstance(self.gamma, str) else float(self.gamma)
        self._odds = _ODDS_A_MARGIN
        weighted = (weights != 1).any()

        def fit_pair(pair: tuple[int, int]) -> tuple[Array, Array, float]:
            rows = np.flatnonzero((codes == pair[0]) | (codes == pair[1]))
            machine = SVC(C=self.C, kernel="precomputed", random_state=0)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                kernel = self._to_kernel(gram[np.ix_(rows, rows)])
                machine.fit(kernel, codes[rows], weights[rows] if weighted else None)
            return rows[machine.support_], machine.dual_coef_[0], machine.intercept_[0]

        pairs = list(combinations(range(len(self.classes_)), 2))
        options = {"n_jobs": self.n_jobs, "verbose": self.verbose, "description": "Class pairs"}
        rows, coefficients, intercepts = zip(*run_tasks(fit_pair, pairs, **options))  # type: ignore[arg-type]
        support, columns = np.unique(np.concatenate(rows), return_inverse=True)
        self.support_, self.intercept_ = kept[support], np.array(intercepts)
        machines = np.repeat(np.arange(len(pairs)), [len(each) for each in rows])
        self._dual = [np.concatenate(coefficients), machines, columns]
        vectors = histograms[support]
        self._vectors = [vectors.data, vectors.indices, vectors.indptr]
        self._derive()
        return self

    def decision_function(self, X: ArrayLike | sparray) -> Array:
        """Score each class, as scikit-learn's ``SVC`` does.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_bins)
            The histograms, without negative values.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            The number of pairs that the class wins, plus less than a third for their margins. For
            two classes it is the margin, which is positive for the second.
        """
        return self._from_margins(X, lambda m: m[:, 1, 0] if m.shape[1] == 2 else _count_wins(m))

    def predict(self, X: ArrayLike | sparray) -> Array:
        """Return the class that wins most pairs; margins break a tie.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_bins)
            The histograms, without negative values.

        Returns
        -------
        ndarray of shape (n_samples,)
            A label for each histogram.
        """
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1]

    def predict_proba(self, X: ArrayLike | sparray) -> Array:
        """Return probabilities, the highest of which is that of ``predict``'s class.

        They come from the pairs' margins on a fixed scale, and are not calibrated on your data.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_bins)
            The histograms, without negative values.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """

        def couple(margins: Array) -> Array:
            # If i's odds against j are p_i / p_j, then 1 / p_i is the sum of the odds against i.
            logs = -logsumexp(-self._odds * margins, axis=2)
            logs -= logs.max(axis=1, keepdims=True)
            wins = _count_wins(margins) if margins.shape[1] > 2 else margins.sum(axis=2)
            logs[np.arange(len(logs)), wins.argmax(axis=1)] = 1e-6  # where the pairs disagree
            return softmax(logs, axis=1)

        return self._from_margins(X, couple)

    def _from_margins(self, X: ArrayLike | sparray, summarise: Callable[[Array], Array]) -> Array:
        """Summarise tables that hold, at [sample, i, j], the margin of class i over class j."""
        check_is_fitted(self)
        histograms = self._check_histograms(X, reset=False)
        n_classes = len(self.classes_)
        firsts, seconds = np.triu_indices(n_classes, 1)

        def decide(rows: slice) -> Array:
            some = histograms[rows]
            distances = self._distances(some, np.empty((some.shape[0], len(self.support_))))
            margins = self._weights @ self._to_kernel(distances).T + self.intercept_[:, None]
            table = np.zeros((n_classes, n_classes, some.shape[0]))
            table[seconds, firsts], table[firsts, seconds] = margins, -margins
            return summarise(table.transpose(2, 0, 1))

        return np.concatenate(self._by_rows(decide, histograms, self._distances))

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

    def _check_histograms(self, X: ArrayLike | sparray, *, reset: bool) -> csr_array:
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


def _count_wins(margins: Array) -> Array:
    sums = margins.sum(axis=2)
    return (margins > 0).sum(axis=2) + sums / (3 * (np.abs(sums) + 1))


def _scale_gamma(distances: Array) -> float:
    """Return one over the mean distance between two histograms that are not wild."""
    sums = distances.sum(axis=1)
    from_centre = distances[sums.argmin()]
    tame = from_centre <= wild_limit(from_centre, _WILD_TIMES)
    total = sums.sum() if tame.all() else distances.sum(where=tame & tame[:, None])
    return float(tame.sum() * (tame.sum() - 1) / total) if total else 1.0
