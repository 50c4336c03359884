"""Training any classifier on the beginnings of recordings."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import RidgeClassifierCV
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils.metaestimators import available_if

from skaction._core import (
    Array,
    RecordingsLike,
    as_object_array,
    atomic_fit,
    check_flag,
    check_number,
    cut,
    fit_clone,
    inner_estimators,
    is_scene,
    list_splits,
    prefix_lengths,
    public,
    reads_groups,
    run_tasks,
    stretch,
    take_params,
)
from skaction.prototypes._wrapper import Wrapper


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


@public("skaction")
class PrefixClassifier(Wrapper):
    """Train a classifier of recordings on their prefixes, so that it can answer early.

    Prefixes are cut inside ``fit``, so cross-validation never puts parts of one recording on both
    sides of a split. Nor does a search or calibration within ``estimator``: its ``cv`` splits the
    recordings, by subject where it is a number and ``fit`` has ``groups``; their prefixes follow.

    Parameters
    ----------
    estimator : classifier or pipeline of recordings or scenes
        What is trained on the prefixes.
    ratios : sequence of float, default=(0.2, 0.4, 0.6, 0.8, 1.0)
        Each training recording is cut at each of these observation ratios.
    n_frames : int, optional
        For classifiers that need equal lengths, such as most of aeon's and tslearn's: stretch each
        prefix and each query to this many frames, after cutting, and pass one array of shape
        (n_recordings, n_frames, n_features).
    channels_first : bool, default=False
        Pass each recording as (n_features, n_frames), as aeon and sktime take them.
    n_jobs : int, optional
        Threads that lay the recordings out. The classifier has its own.

    Attributes
    ----------
    estimator_ : the fitted clone
    classes_ : ndarray of shape (n_classes,)

    See Also
    --------
    CalibratedEarlyClassifier : Gives any classifier a confidence that holds on prefixes.
    skaction.evaluation.truncate : Cuts recordings in the same way.

    References
    ----------
    V. Manousaki and A. Argyros, "Segregational Soft Dynamic Time Warping and Its Application to
    Action Prediction", 2022, for observation ratios.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier, PrefixClassifier
    >>> model = PrefixClassifier(NearestPrototypeClassifier(metric="dtw"), ratios=(0.5, 1))
    >>> model.fit([[0, 1, 8, 9], [0, -1, 1, 1]], ["up", "dip"]).predict([[0, 1]]).tolist()
    ['up']
    """

    _fixed = ("n_frames", "channels_first")

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        ratios: Sequence[float] = (0.2, 0.4, 0.6, 0.8, 1.0),
        n_frames: int | None = None,
        channels_first: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.ratios = ratios
        self.n_frames = n_frames
        self.channels_first = channels_first
        self.n_jobs = n_jobs

    @atomic_fit
    def fit(
        self, X: RecordingsLike, y: ArrayLike, groups: ArrayLike | None = None, **fit_params: object
    ) -> Self:
        """Fit a clone of the classifier on every prefix of every recording.

        Parameters
        ----------
        X : recordings or scenes
            Each is one whole action.
        y : array-like of shape (len(X),)
            The label of each.
        groups : array-like of shape (len(X),), optional
            The subjects, for the parts of ``estimator`` that take groups. Without them, each
            recording's prefixes are a group.
        **fit_params
            For the classifier's ``fit``. Of a value with one entry a recording, such as
            ``sample_weight``, each prefix gets its recording's.

        Returns
        -------
        self
            The fitted classifier.
        """
        check_flag(self.channels_first, "channels_first")
        if self.n_frames is not None:
            check_number(self.n_frames, "n_frames", low=1, integer=True)
        items, codes = self._check_training(X, y, groups)
        lengths = prefix_lengths(items, self.ratios)
        # Longest first, so that an error about the inner X[i] is about the caller's X[i] too.
        lengths = lengths[np.argsort(-lengths.sum(axis=1), kind="stable")]
        prefixes = [prefix for row in lengths for prefix in cut(items, row)]
        owners, y = np.tile(np.arange(len(items)), len(lengths)), self.classes_[codes]
        params = take_params(fit_params, len(items), owners)
        self.estimator_ = fit_clone(
            _split_by_recording(clone(self.estimator), y, groups, owners),
            self._lay_out(prefixes),
            y[owners],
            groups=owners if groups is None else np.asarray(groups)[owners],
            sample_weight=params.pop("sample_weight", None),
            params=params,
        )
        return self

    def predict(self, X: RecordingsLike) -> Array:
        """Return the label of each partial or whole recording.

        Parameters
        ----------
        X : recordings or scenes
            Partial or whole.

        Returns
        -------
        ndarray of shape (len(X),)
            The labels.
        """
        return self._ask("predict", X)

    @_inner_has("predict_proba")
    def predict_proba(self, X: RecordingsLike) -> Array:
        """Return the classifier's probabilities.

        Parameters
        ----------
        X : recordings or scenes
            Partial or whole.

        Returns
        -------
        ndarray of shape (len(X), n_classes)
            In the order of ``classes_``.
        """
        return self._ask("predict_proba", X)

    @_inner_has("decision_function")
    def decision_function(self, X: RecordingsLike) -> Array:
        """Return the classifier's scores.

        Parameters
        ----------
        X : recordings or scenes
            Partial or whole.

        Returns
        -------
        ndarray of shape (len(X), n_classes), or (len(X),) for two classes
            A higher score is a likelier class.
        """
        return self._ask("decision_function", X)

    def _ask(self, method: str, X: RecordingsLike) -> Array:
        items = self._check_queries(X)
        return getattr(self.estimator_, method)(self._lay_out(items))

    def _lay_out(self, items: list[Any]) -> Any:
        if self.options_["n_frames"] is None and not self.options_["channels_first"]:
            return as_object_array(items)
        if is_scene(items[0]):
            raise ValueError("n_frames and channels_first are for recordings, but X holds scenes.")
        items = run_tasks(self._reshape, items, n_jobs=self.n_jobs)
        return items if self.options_["n_frames"] is None else np.array(items)

    def _reshape(self, frames: Array) -> Array:
        rows = frames.reshape(len(frames), -1)
        if self.options_["n_frames"] is not None:
            rows = stretch(rows, self.options_["n_frames"])
        return np.ascontiguousarray(rows.T) if self.options_["channels_first"] else rows


def _split_by_recording(
    model: BaseEstimator, y: Array, groups: ArrayLike | None, owners: Array | None
) -> Any:
    """Change each ``cv`` within an unfitted model, so that a recording's prefixes stay together.

    ``owners`` gives each prefix's recording, or is None for a part that is fitted on an outer
    ``cv``'s folds: that one can only go by the groups which it is given.
    """
    cv = model.get_params(deep=False).get("cv", "prefit")
    in_closed_form = cv is None and isinstance(model, RidgeClassifierCV)  # it has no folds
    if not isinstance(cv, str) and not in_closed_form:
        if owners is not None:
            its_groups = np.arange(len(y)) if groups is None and reads_groups(cv) else groups
            splits = list_splits(cv, y, its_groups)
            model.cv = [tuple(np.flatnonzero(np.isin(owners, x)) for x in each) for each in splits]
        elif not reads_groups(cv):
            model.cv = StratifiedGroupKFold(check_cv(cv).get_n_splits(y, y))
        owners = None
    for _, part in inner_estimators(model):
        _split_by_recording(part, y, groups, owners)
    return model
