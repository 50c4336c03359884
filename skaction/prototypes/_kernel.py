"""The classifier that learns from the costs to all its prototypes."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from threadpoolctl import threadpool_limits

from skaction._body import Skeleton
from skaction._core import (
    Array,
    Forecast,
    RecordingEstimator,
    RecordingsLike,
    as_object_array,
    atomic_fit,
    check_choice,
    check_flag,
    check_labels,
    check_lengths,
    check_memory,
    check_number,
    check_one_each,
    count_frames,
    count_threads,
    public,
    run_tasks,
    stop_flag,
)
from skaction._engine import Bank, Results, make_rule
from skaction._learn import picks_by_class, remaining_frames
from skaction.prototypes._commit import commit_curve
from skaction.prototypes._heads import N_FOLDS, fit_head, fit_sharpness, folds_of_lookalikes

from skaction.prototypes._similarity import PrefixKernel


_N_HEADS, _EARLY_STEPS = 20, 10
_CHUNK_QUERIES, _CHUNK_CUTS, _CHUNK_STEPS = 16, 512, 4096


@public("skaction")
class PrototypeKernelClassifier(ClassifierMixin, RecordingEstimator):
    """Label a partial recording by what its costs to all prototypes say together.

    This is the most accurate classifier here. It takes raw joints, and derives its own features. A
    prefix is compared with each prototype in several views, by open-ended alignment and by running
    statistics. Ridge regression, trained on prefixes of the same length, turns these similarities
    into scores, which are calibrated on held-out training recordings.

    Parameters
    ----------
    skeleton : Skeleton or str, optional
        The layout of the joints, as in :class:`~skaction.preprocessing.PoseFeatures`. Without one,
        a frame is any features.
    views : sequence of groups, optional
        Parts that are also aligned on their own, each a list of joint names or of columns of a
        flat frame. By default, the limbs in the skeleton's tree.
    mirror : bool, default=True
        Let a mirror image match, so that left-handed performers are recognised. It needs joints
        named left and right. Classes that mirror one another are found, and exempt.
    orient : bool, default=True
        Let a 3-D body match whichever way it faces. It needs the same names.
    n_landmarks : int, default=512
        The most training recordings to keep as prototypes, though each class keeps one. The heads
        learn from all recordings. Time grows in proportion.
    n_steps : int, default=24
        Every k-th frame is compared, with k such that the median training recording has about this
        many. Time grows with its square.
    alpha : float, default=0.003
        The strength of the ridge penalty, relative to the kernel's spread.
    n_jobs : int, optional
        Threads. ``None`` is one, and -1 all cores.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    prototypes_ : ndarray of recordings, each (n_frames, n_features)
        The landmarks, as they were given.
    prototype_labels_ : ndarray of shape (n_prototypes,)
    sided_classes_ : ndarray
        The classes that are exempt from ``mirror``.
    stride_ : int
        The k of ``n_steps``.
    head_lengths_ : ndarray of shape (n_heads,)
        The frames that each head was trained on.
    coef_ : ndarray of shape (n_heads, n_prototypes, n_classes)
    intercept_ : ndarray of shape (n_heads, n_classes)
        With ``coef_``, they give the logits.
    commit_curve_ : dict of ndarray
        For each confidence ``threshold``, the ``accuracy`` and ``mean_frames`` of committing at it
        on held-out training recordings. :func:`~skaction.prototypes.decide` reads it.

    Examples
    --------
    >>> from skaction import PrototypeKernelClassifier
    >>> from skaction.datasets import make_gestures
    >>> data = make_gestures(48, n_classes=3)
    >>> model = PrototypeKernelClassifier("kinect_v1").fit(data.data[3:], data.target[3:])
    >>> model.predict([clip[:30] for clip in data.data[:3]]).tolist()
    [0, 1, 2]
    """

    _saved = (
        "classes_", "skeleton_", "mean_lengths_", "stride_", "head_lengths_", "prototypes_",
        "prototype_labels_", "sided_classes_", "coef_", "intercept_", "commit_curve_", "_options",
        "_learnt",
    )  # fmt: skip
    _derived = ("_kernel",)

    def __init__(
        self,
        skeleton: Skeleton | str | None = None,
        *,
        views: Sequence[Any] | None = None,
        mirror: bool = True,
        orient: bool = True,
        n_landmarks: int = 512,
        n_steps: int = 24,
        alpha: float = 0.003,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.skeleton = skeleton
        self.views = views
        self.mirror = mirror
        self.orient = orient
        self.n_landmarks = n_landmarks
        self.n_steps = n_steps
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: RecordingsLike, y: Any, groups: Any = None) -> Self:
        """Learn from whole recordings and their labels.

        Calibration holds out whole ``groups``, such as subjects, where they are given, and
        otherwise clusters of similar recordings.
        """
        self._check_parameters()
        recordings = self._check_fit_input(X, flat=False)
        self.classes_, codes = check_labels(y, len(recordings))
        if groups is not None:
            check_one_each(groups, "groups", len(recordings))
        self.skeleton_ = None if self.skeleton is None else Skeleton.named(self.skeleton)
        if self.skeleton_ is not None:
            for index, frames in enumerate(recordings):
                self.skeleton_.count_dims(frames, f"X[{index}]")
        lengths = count_frames(recordings)
        self.mean_lengths_ = np.bincount(codes, lengths) / np.bincount(codes)
        self.stride_ = max(1, round(np.median(lengths) / self.n_steps))
        steps = -(-lengths // self.stride_)
        grid = np.geomspace(1, np.quantile(steps, 0.95), _N_HEADS).round()
        grid = np.unique(np.append(grid, steps.max())).astype(np.intp)
        self.head_lengths_ = (grid - 1) * self.stride_ + 1

        landmarks = picks_by_class(codes, self.n_landmarks)
        # For each head: the kernel's rows, held-out scores and coefficients. Then one head's sums.
        n_columns = len(landmarks) + 4 * len(self.classes_)
        check_memory(
            8.0 * n_columns * (len(grid) * len(codes) + N_FOLDS * n_columns),
            f"A kernel of {len(codes):,} recordings by {len(landmarks):,} landmarks in "
            f"{len(self.classes_):,} classes",
            "Lower n_landmarks, or fit on fewer recordings.",
        )
        self._check_longest(recordings)
        self.prototypes_ = as_object_array(
            recordings[i].reshape(lengths[i], -1).copy() for i in landmarks
        )
        self.prototype_labels_ = self.classes_[codes[landmarks]]
        self._options: dict[str, Any] = {
            "groups": self.views,
            "mirror": self.mirror,
            "orient": self.orient,
        }
        self._learnt: dict[str, Any] | None = None
        # The work is shared out in tasks, so that the result does not depend on n_jobs.
        with threadpool_limits(1, "blas"):
            self._derive()
            self._learnt = self._kernel.learnt
            self._fit_heads(recordings, codes, landmarks, groups)
        self.sided_classes_ = np.unique(self.prototype_labels_[~self._learnt["mirrored"]])
        return self

    def predict(self, X: RecordingsLike) -> Array:
        """Return the label of each partial or whole recording."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: RecordingsLike) -> Array:
        """Return calibrated probabilities; their argmax is ``predict``."""
        queries = self._check_queries(X)
        return self._probabilities(queries, count_frames(queries)[None])[0]

    def predict_prefixes(
        self, X: RecordingsLike, lengths: Array, *, method: str = "predict"
    ) -> Array:
        """Return, at [k, i], what ``method`` gives for the first ``lengths[k, i]`` of ``X[i]``.

        ``method`` is ``"predict"`` or ``"predict_proba"``. One pass serves all but short prefixes.
        """
        check_choice(method, "method", ("predict", "predict_proba"))
        queries = self._check_queries(X)
        probabilities = self._probabilities(queries, check_lengths(lengths, queries))
        return self.classes_[probabilities.argmax(axis=2)] if method == "predict" else probabilities

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Return each partial recording's label, confidence, progress and remaining frames."""
        queries = self._check_queries(X)
        observed = count_frames(queries)
        probabilities = self._probabilities(queries, observed[None])[0]
        codes, remaining = probabilities.argmax(axis=1), np.empty(len(queries))
        for code in np.unique(codes):
            chosen = np.flatnonzero(codes == code)
            remaining[chosen] = self._remaining([queries[i] for i in chosen], code)
        progress = observed / (observed + remaining)
        return Forecast(self.classes_[codes], probabilities.max(axis=1), progress, remaining)

    def _fit_heads(
        self, recordings: list[Array], codes: Array, landmarks: Array, groups: Any
    ) -> None:
        cuts = self._kernel.training_cuts(recordings)
        heads = np.broadcast_to(np.arange(cuts.shape[1]), cuts.shape)
        rows = np.concatenate(self._reduce(recordings, cuts, heads, lambda rows, _: rows))
        if groups is not None and len(np.unique(groups)) > 1:
            folds = np.unique(groups, return_inverse=True)[1] % N_FOLDS
        else:
            folds = folds_of_lookalikes(rows, codes, landmarks)
        targets = (codes[:, None] == np.arange(len(self.classes_))).astype(np.float64)
        fitted = run_tasks(
            lambda head: fit_head(rows[:, head], targets, landmarks, folds, self.alpha),
            range(cuts.shape[1]),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description="Fitting heads",
        )
        coef, intercept, held_out = map(np.array, zip(*fitted))
        # A recording whose whole class is in its fold says nothing about confidence.
        counts = np.zeros((len(self.classes_), N_FOLDS))
        np.add.at(counts, (codes[landmarks], folds[landmarks]), 1)
        known = counts[codes, folds] < counts.sum(axis=1)[codes]
        scores, cuts = held_out.swapaxes(0, 1)[known], cuts[known]
        sharpness = fit_sharpness(scores, codes[known], cuts)[:, None]
        self.coef_, self.intercept_ = sharpness[..., None] * coef, sharpness * intercept
        self.commit_curve_ = commit_curve(
            softmax(sharpness * scores, axis=2).swapaxes(0, 1),
            codes[known],
            np.minimum(self.head_lengths_[:, None], count_frames(recordings)[known]),
        )

    def _probabilities(self, queries: list[Array], lengths: Array) -> Array:
        """Return (n_prefixes, n_queries, n_classes) probabilities."""
        out = np.empty((*lengths.shape, len(self.classes_)))
        # Early on, the newest frames say the most. So a short prefix drops its first frames until
        # its last frame is a step, and is run on its own. The others share one pass.
        dropped = (lengths - 1) % self.stride_ * (self._kernel.steps(lengths) <= _EARLY_STEPS)
        alone = dropped > 0
        if alone.any():
            keys = np.column_stack([alone.nonzero()[1], dropped[alone], lengths[alone]])
            keys, inverse = np.unique(keys, axis=0, return_inverse=True)
            prefixes = [queries[i][first:stop] for i, first, stop in keys]
            out[alone] = self._one_pass(prefixes, count_frames(prefixes)[None])[0, inverse.ravel()]
        if len(rest := np.flatnonzero(~alone.all(axis=0))):
            shared = self._one_pass(
                [queries[i] for i in rest], np.where(alone, 1, lengths)[:, rest]
            )
            out[~alone] = shared[~alone[:, rest]]
        return out

    def _one_pass(self, queries: list[Array], lengths: Array) -> Array:
        order = lengths.argsort(axis=0)
        cuts = self._kernel.steps(np.take_along_axis(lengths, order, axis=0).T)
        heads = self._kernel.heads(cuts)

        def score(rows: Array, chunk: slice) -> Array:
            logits = self.intercept_[heads[chunk]]
            for head in np.unique(heads[chunk]):
                chosen = heads[chunk] == head
                logits[chosen] += product(rows[chosen].astype(np.float64), self.coef_[head])
            return softmax(logits, axis=2)

        ordered = np.concatenate(self._reduce(queries, cuts, heads, score))
        return ordered[np.arange(len(queries)), order.argsort(axis=0)]

    def _reduce(
        self,
        queries: list[Array],
        cuts: Array,
        heads: Array,
        summarise: Callable[[Array, slice], Array],
    ) -> list[Array]:
        """Return ``summarise(kernel rows, chunk)`` for each chunk of the queries."""
        share = -(-len(queries) // count_threads(self.n_jobs))
        most = min(_CHUNK_QUERIES, _CHUNK_CUTS // cuts.shape[1], _CHUNK_STEPS // cuts.max())
        size = max(1, min(most, share))
        stop = stop_flag()
        return run_tasks(
            lambda c: summarise(self._kernel(queries[c], cuts[c], heads[c], stop), c),
            [slice(first, first + size) for first in range(0, len(queries), size)],
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description="Comparing",
            stop=stop,
        )

    def _remaining(self, queries: list[Array], code: int) -> Array:
        """Return the frames left in queries of one class, from where their poses match its own."""
        members = np.flatnonzero(self.prototype_labels_ == self.classes_[code])
        poses = [self._kernel.poses[i].astype(np.float64) for i in members]
        observed, lengths = count_frames(queries), count_frames(self.prototypes_[members])

        def summarise(results: Results, chunk: slice) -> Array:
            costs = results.cost[0] / self._kernel.learnt["medians"][0, -1]
            spans = results.start[0], np.minimum(results.end[0] * self.stride_, lengths)
            return remaining_frames(
                observed[chunk], costs, spans, lengths, self.mean_lengths_[code]
            )

        queries = [self._kernel.pose(frames).astype(np.float64) for frames in queries]
        references = Bank(poses, make_rule("oe_dtw", 0))
        return np.concatenate(references.reduce(queries, None, summarise, spans=True))

    def _derive(self) -> None:
        landmarks = list(self.prototypes_)
        views = Views(landmarks, self.stride_, self.skeleton_, **self._options)
        grid = (self.head_lengths_ - 1) // self.stride_ + 1
        codes = np.searchsorted(self.classes_, self.prototype_labels_)
        self._kernel = PrefixKernel(views, landmarks, codes, grid, self._learnt)

    def _check_queries(self, X: RecordingsLike) -> list[Array]:
        queries = self._check_input(X, flat=False)
        self._check_longest(queries)
        return queries

    def _check_longest(self, recordings: list[Array]) -> None:
        index = max(range(len(recordings)), key=lambda i: len(recordings[i]))
        check_memory(
            recordings[index].nbytes * (10 + 40 / self.stride_),
            f"Describing the {len(recordings[index]):,} frames of X[{index}]",
            "Cut it into single actions, or use skaction.streaming.spot.",
        )

    def _check_parameters(self) -> None:
        check_number(self.n_landmarks, "n_landmarks", low=1, integer=True)
        check_number(self.n_steps, "n_steps", low=1, integer=True)
        check_number(self.alpha, "alpha", low=0, above=True)
        check_flag(self.mirror, "mirror")
        check_flag(self.orient, "orient")
        count_threads(self.n_jobs)
