"""The classifier that learns from the costs to all its prototypes."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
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
    check_groups,
    check_labels,
    check_memory,
    check_number,
    check_weights,
    count_frames,
    count_threads,
    make_forecast,
    one_blas_thread,
    public,
)
from skaction._learn import Answers, LandmarkRidge
from skaction.prototypes._chunks import Chunks
from skaction.prototypes._early import EarlyAnswers
from skaction.prototypes._features import Features, Query
from skaction.prototypes._heads import TempoGauge
from skaction.prototypes._migrations import kernel_of_parts, kernel_with_recipe
from skaction.prototypes._plans import Options, plan_kernel
from skaction.prototypes._predictor import Predictor
from skaction.prototypes._similarity import Kernel, Landmarks
from skaction.prototypes._training import TrainingSet, train


@public("skaction")
class PrototypeKernelClassifier(EarlyAnswers[Query], ClassifierMixin, RecordingEstimator):
    """Label a partial recording by what its costs to all prototypes say together.

    This is the most accurate classifier here. It takes raw joints, and derives its own features. A
    prefix is compared with each prototype in several ways, by open-ended alignment and by running
    statistics. Ridge regression, trained on prefixes of the same length, turns these similarities
    into scores, which are calibrated on held-out training recordings.

    Parameters
    ----------
    skeleton : Skeleton or str, optional
        The layout of the joints, which may then be lost, jump or swap sides. Without one, a frame
        is any features, in any units.
    views : sequence of groups, optional
        Parts that are also aligned on their own, each a list of joint names or of columns of a
        flat frame.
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
        The labels, sorted.
    prototypes_ : ndarray of recordings, each (n_frames, n_features)
        The landmarks, as they were given.
    prototype_labels_, prototype_indices_ : ndarray of shape (n_prototypes,)
        Their classes, and their places in the training ``X``.
    sided_classes_ : ndarray
        The classes that another differs from in side, which then counts for them.
    features_, kernel_, heads_, calibration_ : fitted parts
        How frames are described, how they are compared, the ridge regression for each length, and
        how its scores become probabilities.
    tempo_gauges_ : list of fitted parts
        For each length, what tells a query so fast or slow that it is tried again at another tempo.
    stride_ : int
        The frames in a step.
    head_lengths_ : ndarray of shape (n_heads,)
        The frames that each head was trained on.
    coef_ : ndarray of shape (n_heads, n_prototypes, n_classes)
        Before any doubt, the logits are ``similarities @ coef_ + intercept_``, plus ``votes_``
        times the logarithm of the greatest similarity to each class.
    intercept_ : ndarray of shape (n_heads, n_classes)
        See ``coef_``.
    votes_ : ndarray of shape (n_heads,)
        See ``coef_``.
    commit_curve_ : dict of ndarray
        For each confidence ``threshold``, the ``accuracy``, its ``lower_bound`` and the
        ``mean_frames`` of committing at it on held-out training recordings.

    See Also
    --------
    NearestPrototypeClassifier : Goes by the least cost alone, and fits at once.
    ActionDetector : Finds actions in untrimmed recordings.
    skaction.prototypes.decide : Says when the confidence is enough to act on.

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
    _saved = (
        "classes_", "skeleton_", "prototypes_", "prototype_labels_", "prototype_indices_",
        "features_", "kernel_", "heads_", "tempo_gauges_",
    )  # fmt: skip
    _derived = ("_predictor",)
    _migrations: ClassVar = {1: kernel_with_recipe, 2: kernel_of_parts}
    features_: Features
    kernel_: Kernel
    heads_: list[LandmarkRidge]
    tempo_gauges_: list[TempoGauge]

    def __init__(
        self,
        skeleton: Skeleton | str | None = None,
        *,
        views: Sequence[Sequence[str | int] | slice] | None = None,
        mirror: bool = True,
        orient: bool = True,
        n_landmarks: int = 1024,
        n_steps: int | str = "auto",
        alpha: float = 0.003,
        class_weight: dict[object, float] | str | None = None,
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
    def fit(
        self,
        X: RecordingsLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from whole recordings and their labels.

        Parameters
        ----------
        X : recordings
            With a skeleton, they may have lost joints.
        y : array-like of shape (len(X),)
            The label of each recording.
        groups : array-like of shape (len(X),), optional
            The subjects, whom calibration holds out whole. Without them, it holds out clusters of
            similar recordings.
        sample_weight : array-like of shape (len(X),), optional
            A recording of weight 0 is left out, unless its whole class is.

        Returns
        -------
        self
            The fitted classifier.
        """
        self._check_parameters()
        self.skeleton_ = None if self.skeleton is None else Skeleton.named(self.skeleton)
        recordings = self._check_fit_input(X, allow_nan=self.skeleton is not None, flat=False)
        self.classes_, codes = check_labels(y, len(recordings))
        weights = check_weights(sample_weight, self.class_weight, self.classes_, codes)
        people = check_groups(groups, len(recordings))
        if self.skeleton_ is not None:
            self.skeleton_.check_recordings(recordings)
        self._check_longest(recordings, stride=np.inf)
        given, kept = TrainingSet.weighted(recordings, codes, people, weights)
        options = Options(self.views, self.mirror, self.orient, self.n_steps)
        # The work is shared out in tasks, so that the result does not depend on n_jobs.
        with one_blas_thread():
            plan = plan_kernel(given.recordings, given.codes, self.skeleton_, options)
            trained = train(given, plan, self.n_landmarks, self.alpha, self._chunks)
        self._predictor = predictor = trained.predictor
        self.features_, self.kernel_ = predictor.features, predictor.landmarks.kernel
        self.heads_, self.calibration_ = predictor.heads, trained.calibration
        self.progress_curve_, self.tempo_gauges_ = trained.progress, predictor.gauges
        self.prototype_indices_ = kept[trained.landmarks]
        self.prototype_labels_ = self.classes_[predictor.codes]
        landmarks = (recordings[i] for i in self.prototype_indices_)
        self.prototypes_ = as_object_array(x.reshape(len(x), -1).copy() for x in landmarks)
        return self

    def forecast(self, X: RecordingsLike) -> Forecast:
        """Say which action each recording is, and how much of it is left.

        Parameters
        ----------
        X : recordings
            What has been seen so far.

        Returns
        -------
        Forecast
            Arrays ``label``, ``confidence``, ``progress`` and ``remaining_frames``.
        """
        queries = self._prepare(X)
        answers = self._answer_whole(queries)
        probabilities = self.calibration_.probabilities(answers)[0]
        clips = [query.action() for query in queries]
        observed, named = count_frames(clip.frames for clip in clips), probabilities.argmax(axis=1)
        left = self._predictor.remaining(clips, observed[:, None], named[:, None], self._chunks)
        return make_forecast(self.classes_, probabilities, answers.n_frames[0], left[:, 0])

    def similarities(self, X: RecordingsLike) -> tuple[Array, Array]:
        """Compare each recording with the prototypes.

        Parameters
        ----------
        X : recordings
            Partial or whole.

        Returns
        -------
        rows : ndarray of shape (len(X), n_prototypes)
            From 0 to 1.
        heads : ndarray of shape (len(X),)
            The index into ``coef_`` for each recording's length.
        """
        clips = [query.action() for query in self._prepare(X)]
        return self._predictor.similarities(clips, self._chunks)

    @property
    def stride_(self) -> int:
        """The frames in a step."""
        return self.features_.stride

    @property
    def sided_classes_(self) -> Array:
        """The classes that are exempt from mirroring."""
        return np.unique(self.prototype_labels_[~self.kernel_.mirrored])

    @property
    def coef_(self) -> Array:
        """The weight of each prototype in each class's logit, by head."""
        factors = self.calibration_.sharpness.factors
        return np.array([factor * head.coef for factor, head in zip(factors, self.heads_)])

    @property
    def intercept_(self) -> Array:
        """The constant in each class's logit, by head."""
        intercepts = np.array([head.intercept for head in self.heads_])
        return self.calibration_.sharpness.factors[:, None] * intercepts + self.calibration_.offsets

    @property
    def votes_(self) -> Array:
        """The weight of each class's nearest prototype, by head."""
        return self.calibration_.sharpness.hint_factors

    @property
    def _chunks(self) -> Chunks:
        return Chunks(self.n_jobs, self.verbose)

    def _prepare(self, X: RecordingsLike) -> list[Query]:
        check_is_fitted(self)
        recordings = self._check_input(X, allow_nan=self.features_.describer.takes_nan, flat=False)
        if self.skeleton_ is not None:
            for index, frames in enumerate(recordings):
                self.skeleton_.count_dims(frames, f"X[{index}]")
        self._check_longest(recordings, self.stride_)
        return [self.features_.prepare(frames) for frames in recordings]

    def _elapsed(self, queries: list[Query]) -> list[Array]:
        return [query.elapsed for query in queries]

    def _answer(self, queries: list[Query], lengths: Array) -> Answers:
        return self._predictor.answer(queries, lengths, self._chunks)

    def _derive(self) -> None:
        clips = [self.features_.prepare(frames).action() for frames in self.prototypes_]
        codes = np.searchsorted(self.classes_, self.prototype_labels_)
        landmarks = Landmarks(self.features_, self.kernel_, clips)
        self._predictor = Predictor(landmarks, codes, self.heads_, self.tempo_gauges_)

    def _check_longest(self, recordings: list[Array], stride: float) -> None:
        index = count_frames(recordings).argmax()
        check_memory(
            recordings[index].nbytes * (10 + 40 / stride),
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
