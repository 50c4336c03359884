"""The classifier that learns from the costs to all its prototypes."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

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
    check_weights,
    count_frames,
    count_threads,
    make_forecast,
    one_blas_thread,
    prefix_lengths,
    public,
    run_tasks,
    stop_flag,
)
from skaction._learn import (
    MOST_FORECASTS,
    N_FOLDS,
    PROGRESS,
    ByClass,
    Linear,
    commit_curve,
    find_exempt,
    picks_by_class,
    progress_curve,
    remaining_frames,
    spread_picks,
)
from skaction.prototypes._heads import Heads, Training, fit_heads, nearest
from skaction.prototypes._migrations import kernel_with_describer, kernel_with_recipe
from skaction.prototypes._recipes import plan_kernel
from skaction.prototypes._similarity import Mirror, PrefixKernel, Tidy
from skaction.prototypes._terms import Aligned, Term
from skaction.prototypes._training import (
    at_other_tempos,
    choose_folds,
    choose_mix,
    find_mirrored,
    make_kernel,
)

#: Each head's length is this many times the last one's, unless that needs more heads than this.
_HEAD_GROWTH, _MOST_HEADS = 1.3, 14
_EARLY_STEPS = 7
_COPY_WEIGHT, _RETIMING = 0.5, 1.75
_CHUNK_QUERIES, _CHUNK_CUTS, _CHUNK_STEPS = 32, 512, 4096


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
        The layout of the joints, which may then be lost, jump or swap sides. Without one, a frame
        is any features, in any units.
    views : sequence of groups, optional
        Parts that are also aligned on their own, each a list of joint names or of columns of a
        flat frame. By default, the limbs in the skeleton's tree.
    mirror : bool, default=True
        Let a mirror image match, so that left-handed performers are recognised. It needs joints
        named left and right. Classes that mirror one another are found, and exempt.
    orient : bool, default=True
        Let a 3-D body match whichever way it faces. It needs the same names.
    n_landmarks : int, default=1024
        The most training recordings to keep as prototypes, though each class keeps one. The heads
        learn from all recordings. Time grows in proportion.
    n_steps : int or "auto", default="auto"
        The steps in which a usual recording is aligned. Time grows with its square. ``"auto"`` is
        17 for a body; for other features it is 26, or 96 where held-out recordings gain by that.
    alpha : float, default=0.003
        The strength of the ridge penalty, relative to the kernel's spread.
    class_weight : dict or "balanced", optional
        Multiplies each class's odds. Rare classes are allowed for without it.
    n_jobs : int, optional
        Threads. ``None`` is one, and -1 all cores.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    prototypes_ : ndarray of recordings, each (n_frames, n_features)
        The landmarks, as they were given.
    prototype_labels_, prototype_indices_ : ndarray of shape (n_prototypes,)
        Their classes, and their places in the training ``X``.
    sided_classes_, paced_classes_ : ndarray
        The classes that another differs from in side, or in tempo, which then counts for them.
    stride_ : int
        The frames in a step.
    head_lengths_ : ndarray of shape (n_heads,)
        The frames that each head was trained on.
    coef_ : ndarray of shape (n_heads, n_prototypes, n_classes)
    intercept_ : ndarray of shape (n_heads, n_classes)
    votes_ : ndarray of shape (n_heads,)
        The logits are ``similarities @ coef_ + intercept_``, plus ``votes_`` times the logarithm of
        the greatest similarity to each class.
    commit_curve_ : dict of ndarray
        For each confidence ``threshold``, the ``accuracy``, its ``lower_bound`` and the
        ``mean_frames`` of committing at it on held-out training recordings.

    References
    ----------
    V. Arsigny, P. Fillard, X. Pennec and N. Ayache, "Log-Euclidean metrics for fast and simple
    calculus on diffusion tensors", Magnetic Resonance in Medicine, 2006.

    Examples
    --------
    >>> from skaction import PrototypeKernelClassifier
    >>> from skaction.datasets import make_gestures
    >>> data = make_gestures(48, n_classes=3)
    >>> model = PrototypeKernelClassifier("kinect_v1").fit(data.data[3:], data.target[3:])
    >>> model.predict([clip[:30] for clip in data.data[:3]]).tolist()
    [0, 1, 2]
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    _fixed = ("views", "mirror", "orient", "n_steps")
    _saved = (
        "classes_", "skeleton_", "mean_lengths_", "stride_", "head_lengths_", "prototypes_",
        "prototype_labels_", "prototype_indices_", "sided_classes_", "paced_classes_", "coef_",
        "intercept_", "votes_", "commit_curve_", "progress_curve_", "_recipe",
    )  # fmt: skip
    _derived = ("_kernel", "_mirror", "_codes", "_by_class", "_heads")
    _migrations: ClassVar = {1: kernel_with_recipe, 2: kernel_with_describer}
    _recipe: dict[str, Any]
    prototype_indices_: Array
    intercept_: Array

    def __init__(
        self,
        skeleton: Skeleton | str | None = None,
        *,
        views: Sequence[Any] | None = None,
        mirror: bool = True,
        orient: bool = True,
        n_landmarks: int = 1024,
        n_steps: int | str = "auto",
        alpha: float = 0.003,
        class_weight: Any = None,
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
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: RecordingsLike, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn from whole recordings and their labels.

        Parameters
        ----------
        X : recordings
            With a skeleton, they may have lost joints.
        y : array-like of shape (len(X),)
        groups : array-like of shape (len(X),), optional
            The subjects, whom calibration holds out whole. Without them, it holds out clusters of
            similar recordings.
        sample_weight : array-like of shape (len(X),), optional
            A recording of weight 0 is left out, unless its whole class is.

        Returns
        -------
        self
        """
        self._check_parameters()
        self.skeleton_ = None if self.skeleton is None else Skeleton.named(self.skeleton)
        recordings = self._check_fit_input(X, allow_nan=self.skeleton is not None, flat=False)
        self.classes_, codes = check_labels(y, len(recordings))
        weights = check_weights(sample_weight, self.class_weight, self.classes_, codes)
        if groups is not None:
            check_one_each(groups, "groups", len(recordings))
        if self.skeleton_ is not None:
            self.skeleton_.check_recordings(recordings)
        self._check_longest(recordings)
        # A class's mean weight shifts its logits. The regression takes the weights within it.
        priors = np.bincount(codes, weights) / np.maximum(np.bincount(codes, weights > 0), 1)
        weights = np.divide(weights, priors[codes], np.ones(len(codes)), where=priors[codes] > 0)
        kept = np.flatnonzero(weights)
        groups = None if groups is None else np.asarray(groups)[kept]
        # The work is shared out in tasks, so that the result does not depend on n_jobs.
        with one_blas_thread():
            self._fit([recordings[i] for i in kept], codes[kept], weights[kept], groups)
        self.prototype_indices_ = kept[self.prototype_indices_]
        self.intercept_ = self.intercept_ + np.log(priors / priors.max() + 1e-30)
        return self

    def predict(self, X: RecordingsLike) -> Array:
        """Name the action in each recording.

        Parameters
        ----------
        X : partial or whole recordings

        Returns
        -------
        ndarray of shape (len(X),)
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: RecordingsLike) -> Array:
        """Give calibrated probabilities, whose argmax is ``predict``.

        Parameters
        ----------
        X : partial or whole recordings

        Returns
        -------
        ndarray of shape (len(X), n_classes)
        """
        queries = self._check_queries(X)
        return softmax(self._logits(queries, count_frames(queries)[None])[0], axis=1)

    def predict_prefixes(
        self, X: RecordingsLike, lengths: Array, *, method: str = "predict"
    ) -> Array:
        """Answer for several prefixes of each recording; one pass serves all but short ones.

        Parameters
        ----------
        X : recordings
        lengths : array-like of shape (n_prefixes, len(X))
        method : {"predict", "predict_proba"}, default="predict"

        Returns
        -------
        ndarray
            At [k, i], what ``method`` gives for the first ``lengths[k, i]`` frames of ``X[i]``.
        """
        check_choice(method, "method", ("predict", "predict_proba"))
        queries = self._check_queries(X)
        probabilities = softmax(self._logits(queries, check_lengths(lengths, queries)), axis=2)
        return self.classes_[probabilities.argmax(axis=2)] if method == "predict" else probabilities

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Say which action each recording is, and how much of it is left.

        Parameters
        ----------
        X : partial recordings

        Returns
        -------
        Forecast
        """
        queries = self._check_queries(X)
        observed = count_frames(queries)[None]
        probabilities = softmax(self._logits(queries, observed)[0], axis=1)
        remaining = self._remaining(
            self._tidy(queries), observed.T, probabilities.argmax(axis=1)[:, None]
        )
        return make_forecast(self.classes_, probabilities, queries, remaining[:, 0])

    def similarities(self, X: RecordingsLike) -> tuple[Array, Array]:
        """Compare each recording with the prototypes.

        Parameters
        ----------
        X : partial or whole recordings

        Returns
        -------
        rows : ndarray of shape (len(X), n_prototypes)
            From 0 to 1.
        heads : ndarray of shape (len(X),)
            The index into ``coef_`` for each recording's length.
        """
        tidy = [each.since_start() for each in self._tidy(self._check_queries(X))]
        cuts = self._kernel.steps(count_frames(each.frames for each in tidy))[:, None]
        heads = self._kernel.heads(cuts)
        return self._reduce(tidy, cuts, heads, lambda rows, _: rows)[:, 0], heads[:, 0]

    def _fit(self, recordings: list[Array], codes: Array, weights: Array, groups: Any) -> None:
        lengths = count_frames(recordings)
        self.mean_lengths_ = np.bincount(codes, lengths) / np.bincount(codes)
        describer, self.stride_, plans = plan_kernel(
            recordings, codes, self.skeleton_, self.options_
        )
        steps = -(-lengths // self.stride_)
        usual = np.quantile(steps, 0.95)
        n_heads = min(int(np.log(usual) / np.log(_HEAD_GROWTH)) + 1, _MOST_HEADS)
        grid = np.union1d(np.geomspace(1, usual, n_heads).round().astype(np.intp), steps.max())
        self.head_lengths_ = (grid - 1) * self.stride_ + 1
        self.prototype_indices_ = landmarks = picks_by_class(codes, self.n_landmarks)
        # For each head: the kernel's rows, held-out scores and coefficients. Then one head's sums.
        n_columns = len(landmarks) + 4 * len(self.classes_)
        check_memory(
            8.0 * n_columns * (len(grid) * len(codes) + N_FOLDS * n_columns),
            f"A kernel of {len(codes):,} recordings by {len(landmarks):,} landmarks in "
            f"{len(self.classes_):,} classes",
            "Lower n_landmarks, or fit on fewer recordings.",
        )
        self.prototypes_ = as_object_array(
            recordings[i].reshape(lengths[i], -1).copy() for i in landmarks
        )
        self._codes, self.prototype_labels_ = codes[landmarks], self.classes_[codes[landmarks]]

        tidy = [Tidy.of(describer, frames).since_start() for frames in recordings]
        some = [tidy[i] for i in landmarks]
        mix = choose_mix(describer, self.stride_, plans, tidy, codes, groups, self.alpha)
        self._kernel = make_kernel(describer, self.stride_, grid, plans, some, mix)
        self._mirror = find_mirrored(self._kernel, some, self._codes)
        self.sided_classes_ = np.unique(self.prototype_labels_[~self._mirror.landmarks])
        self._recipe = {
            "describer": describer,
            "terms": [term._asdict() for term in self._kernel.terms],
            "mirror": self._mirror._asdict(),
            "early_steps": _EARLY_STEPS,
            "retiming": _RETIMING,
        }
        self._fit_heads(tidy, codes, weights, groups)

    def _fit_heads(self, tidy: list[Tidy], codes: Array, weights: Array, groups: Any) -> None:
        landmarks, n = self.prototype_indices_, len(tidy)
        originals, slowing, copies = at_other_tempos(tidy, codes)
        cuts, heads = self._kernel.training_cuts(tidy + copies)
        rows = self._reduce(tidy + copies, cuts, heads, lambda rows, _: rows)
        own = np.full(n, -1)
        own[landmarks] = np.arange(len(landmarks))
        whole = rows[originals, -1], rows[n:, -1]
        paced = find_exempt(*whole, own[originals], codes[originals], self._codes)
        self.paced_classes_ = self.classes_[paced]
        folds = choose_folds(rows[:n], codes, landmarks, groups)
        each = np.append(np.arange(n), originals)
        weights = np.append(weights, _COPY_WEIGHT * (weights * ~paced[codes])[originals])
        slowing, vote = np.append(np.zeros(n), slowing), self.skeleton_ is None
        training = Training(codes[each], weights, folds[each], landmarks, slowing, vote)
        fitted = fit_heads(
            rows, training, cuts[:n], self.alpha, n_jobs=self.n_jobs, verbose=self.verbose
        )
        self.coef_, self.intercept_, self.votes_ = fitted[:3]
        self._recipe |= {"tempo_coef": fitted.tempo_coef, "usual_tempo": fitted.usual_tempo}
        self._derive_heads()
        self._calibrate(fitted, tidy, training, folds if groups is None else groups)

    def _calibrate(
        self, fitted: Heads, tidy: list[Tidy], training: Training, groups: Array
    ) -> None:
        """Learn from the held-out answers when to commit, and how far off a forecast can be."""
        tested, logits = fitted.tested, fitted.held_out
        lengths = count_frames(tidy[i].frames for i in tested)
        self.commit_curve_ = commit_curve(
            softmax(logits, axis=2).max(axis=2).T,
            training.codes[tested] == logits.argmax(axis=2).T,
            np.minimum(self.head_lengths_[:, None], lengths),
            groups[tested],
        )
        self.progress_curve_ = np.empty((len(PROGRESS), 0))
        if len(some := spread_picks(len(tested), MOST_FORECASTS)):
            sample, folds = [tidy[i] for i in tested[some]], training.folds
            observed = prefix_lengths([each.frames for each in sample], PROGRESS).T
            heads = self._kernel.heads(self._kernel.steps(observed))
            barred = folds[tested[some], None] == folds[training.landmarks]
            codes = logits[some[:, None], heads].argmax(axis=2)
            remaining = self._remaining(sample, observed, codes, barred)
            self.progress_curve_ = progress_curve(observed.T, remaining.T, lengths[some])

    def _logits(self, queries: list[Array], lengths: Array) -> Array:
        """Return (n_prefixes, n_queries, n_classes) logits."""
        tidy = self._tidy(queries)
        scores = self._scores(tidy, lengths)
        # A prefix of unusual tempo is tried again nearer the usual one. The surer answer counts.
        logits, odd = scores[..., :-1], np.nonzero(scores[..., -1])
        factors = self._recipe["retiming"] ** -scores[..., -1][odd]
        if len(factors):
            again = [
                tidy[i].until(n).since_start().slowed(f)
                for i, n, f in zip(odd[1], lengths[odd], factors)
            ]
            counts = count_frames(each.frames for each in again)
            other = self._scores(again, counts[None])[0, :, :-1]
            surer = softmax(other, axis=1).max(axis=1) > softmax(logits[odd], axis=1).max(axis=1)
            logits[odd] = np.where(surer[:, None], other, logits[odd])
        return logits

    def _scores(self, tidy: list[Tidy], lengths: Array) -> Array:
        """Return each prefix's logits, followed by 1 if it is unusually slow or -1 if fast."""
        firsts = np.array([each.starts(own) for each, own in zip(tidy, lengths.T)]).T
        # Early on, the newest frames say the most. So a short prefix drops its first frames until
        # its last frame is a step. The prefixes of a query that start alike share one pass.
        early = self._kernel.steps(lengths - firsts) <= self._recipe["early_steps"]
        firsts += (lengths - firsts - 1) % self.stride_ * early
        steps = self._kernel.steps(lengths - firsts).ravel()
        keys = (firsts * len(tidy) + np.arange(len(tidy))).ravel()
        order = np.lexsort((steps, keys))
        _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
        out = np.empty((lengths.size, len(self.classes_) + 1))
        for count in np.unique(counts):
            own = order[starts[counts == count, None] + np.arange(count)]
            passes = [divmod(key, len(tidy)) for key in keys[own[:, 0]].tolist()]
            heads = self._kernel.heads(steps[own])
            out[own] = self._reduce(
                [tidy[i].since(first) for first, i in passes], steps[own], heads, self._score
            )
        return out.reshape(*lengths.shape, -1)

    def _score(self, rows: Array, heads: Array) -> Array:
        scores = np.empty((*heads.shape, len(self.classes_) + 1))
        for head in np.unique(heads):
            scores[heads == head] = self._heads[head](rows[heads == head])
        votes = self.votes_[heads, None] * nearest(rows, self._by_class)
        scores[..., :-1] += self.intercept_[heads] + votes
        tempo, usual = scores[..., -1], self._recipe["usual_tempo"][heads]
        scores[..., -1] = 1.0 * (tempo > usual[..., 1]) - (tempo < usual[..., 0])
        return scores

    def _reduce(
        self,
        queries: list[Tidy],
        cuts: Array,
        heads: Array,
        summarise: Callable[[Array, Array], Array],
    ) -> Array:
        """Return ``summarise(kernel rows, heads)``, worked out for a few queries at a time."""
        stop = stop_flag()

        def work(some: Array) -> Array:
            rows = self._kernel(
                [queries[i] for i in some], cuts[some], heads[some], self._mirror, stop
            )
            return summarise(rows, heads[some])

        return self._in_chunks(work, cuts, stop)

    def _in_chunks(self, work: Callable[[Array], Array], cuts: Array, stop: Array) -> Array:
        """Return ``work(indices)`` for all queries. Those of like length go together."""
        order = cuts[:, -1].argsort(kind="stable")
        share = -(-len(cuts) // count_threads(self.n_jobs))
        size = max(1, min(_CHUNK_QUERIES, _CHUNK_CUTS // cuts.shape[1], share))
        chunks = [
            part
            for chunk in np.split(order, range(size, len(order), size))
            for part in np.array_split(
                chunk, min(len(chunk), -(-cuts[chunk, -1].sum() // _CHUNK_STEPS))
            )
        ]
        done = run_tasks(
            work,
            chunks,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description="Comparing",
            stop=stop if cuts.max() > _CHUNK_STEPS // 4 else None,
        )
        out = np.empty((len(cuts), *done[0].shape[1:]), done[0].dtype)
        for chunk in reversed(chunks):
            out[chunk] = done.pop()
        return out

    def _remaining(
        self, queries: list[Tidy], observed: Array, codes: Array, barred: Array | None = None
    ) -> Array:
        """Return the frames left after each prefix, from where it matches landmarks of its class.

        ``observed`` and ``codes`` are (n_queries, n_prefixes).
        """
        kernel, lengths, stop = self._kernel, count_frames(self.prototypes_), stop_flag()
        term, aligned, cuts = kernel.terms[0], kernel.comparers[0], kernel.steps(observed)
        assert isinstance(aligned, Aligned)
        # Each class's landmarks come first in its row.
        members = np.argsort(self._codes != np.arange(len(self.classes_))[:, None], kind="stable")
        members = members[:, : np.bincount(self._codes).max()]

        def work(some: Array) -> Array:
            (rows,) = kernel.rows([queries[i] for i in some], cuts[some])
            match = aligned.bank.sweep(*aligned.queries(rows), stop, spans=True)
            own = members[codes[some]]
            costs, ends = (
                np.take_along_axis(each, own, axis=2) for each in (match.cost, match.end)
            )
            costs = costs.astype(np.float64) / term.scales[-1]
            if barred is not None:
                costs += 1e3 * barred[some[:, None, None], own]
            costs[self._codes[own] != codes[some, :, None]] = np.inf
            ends = np.minimum(ends * term.every * self.stride_, lengths[own])
            costs, ends, own = (each.reshape(-1, own.shape[2]) for each in (costs, ends, own))
            means = self.mean_lengths_[codes[some].ravel()]
            left = remaining_frames(
                observed[some].ravel(), costs, (0 * ends, ends), lengths[own], means
            )
            return left.reshape(len(some), -1)

        return self._in_chunks(work, cuts, stop)

    def _tidy(self, recordings: Sequence[Array]) -> list[Tidy]:
        return [Tidy.of(self._kernel.describer, frames) for frames in recordings]

    def _derive(self) -> None:
        describer = self._recipe["describer"]
        landmarks = [Tidy.of(describer, frames).since_start() for frames in self.prototypes_]
        grid = (self.head_lengths_ - 1) // self.stride_ + 1
        terms = [Term(**term) for term in self._recipe["terms"]]
        self._kernel = PrefixKernel(describer, self.stride_, grid, terms, landmarks)
        self._mirror = Mirror(**self._recipe["mirror"])
        self._codes = np.searchsorted(self.classes_, self.prototype_labels_)
        self._derive_heads()

    def _derive_heads(self) -> None:
        self._by_class = ByClass(self._codes)
        self._heads = [
            Linear(coef, dtype=np.float64)
            for coef in np.dstack([self.coef_, self._recipe["tempo_coef"]])
        ]

    def _check_queries(self, X: RecordingsLike) -> list[Array]:
        check_is_fitted(self)
        queries = self._check_input(X, allow_nan=self._kernel.describer.takes_nan, flat=False)
        self._check_longest(queries)
        return queries

    def _check_longest(self, recordings: list[Array]) -> None:
        index = max(range(len(recordings)), key=lambda i: len(recordings[i]))
        check_memory(
            recordings[index].nbytes * (10 + 40 / getattr(self, "stride_", np.inf)),
            f"Describing the {len(recordings[index]):,} frames of X[{index}]",
            "Cut it into single actions, or use skaction.streaming.spot.",
        )

    def _check_parameters(self) -> None:
        check_number(self.n_landmarks, "n_landmarks", low=1, integer=True)
        if not (isinstance(self.n_steps, str) and check_choice(self.n_steps, "n_steps", ["auto"])):
            check_number(self.n_steps, "n_steps", low=1, integer=True)
        check_number(self.alpha, "alpha", low=0, above=True)
        check_flag(self.mirror, "mirror")
        check_flag(self.orient, "orient")
        count_threads(self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.skeleton is not None
        return tags
