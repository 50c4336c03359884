"""The estimator that finds actions in untrimmed recordings."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skaction._body import Skeleton
from skaction._core import (
    Array,
    RecordingEstimator,
    RecordingsLike,
    Segment,
    atomic_fit,
    check_choice,
    check_flag,
    check_number,
    check_one_each,
    count_frames,
    count_threads,
    matched_f1,
    one_blas_thread,
    public,
    run_tasks,
    split_recordings,
)
from skaction.detection._annotations import list_spans, read_truth
from skaction.detection._embedding import Embedding
from skaction.detection._examples import Piece, in_fixed_order
from skaction.detection._learning import learn_model
from skaction.detection._migrations import detector_from_format_2
from skaction.detection._segmenter import Segmenter
from skaction.detection._training_set import KeptExamples, TrainingSet

_MAX_DELAY, _MAX_CLASSES = 100_000, 1000


def check_rules(threshold: object, delay: object) -> None:
    """Refuse a threshold or a delay that is out of range. ``None`` stands for the default."""
    if threshold is not None:
        check_number(threshold, "threshold", low=0, high=1)
    if delay is not None and not (isinstance(delay, float) and delay == np.inf):
        check_number(delay, "delay (unless it is np.inf)", low=0, high=_MAX_DELAY, integer=True)


@public("skaction.streaming")
class Candidate(NamedTuple):
    """A span that a detector considered.

    Attributes
    ----------
    label : object
        The likeliest action.
    start, end : int
        Its frames, half-open.
    score : float
        The confidence, which must reach the detector's ``threshold_``.
    reason : str or None
        Why the confidence is too low: ``"unlike the examples"``, ``"like the background"`` or
        ``"too still"``. It is ``None`` for a segment.

    See Also
    --------
    ActionDetector.candidates : Lists them.

    Examples
    --------
    >>> from skaction.streaming import Candidate
    >>> Candidate("wave", 30, 50, 0.2, "unlike the examples").reason
    'unlike the examples'
    """

    label: Any
    start: int
    end: int
    score: float
    reason: str | None


@public("skaction")
class ActionDetector(RecordingEstimator):
    """Find actions, activities and held poses in untrimmed recordings.

    A small neural network tells which phase of which action each moment is in. A decoder joins the
    phases into spans, and each span gets a confidence, for which it is also aligned with examples.

    Parameters
    ----------
    skeleton : Skeleton or str, optional
        The layout of the joints, which may then be lost. Without one, a frame is any features.
    threshold : float, optional
        The least confidence of a segment. Lower it to miss fewer actions, and raise it for fewer
        false ones. At 0, every candidate is a segment. The default is 0.5 after trimmed
        clips, and falls to 0.3 the more background there was. It is 0 if actions follow one
        another with no background at all.
    delay : int or np.inf, optional
        Frames from a segment's end until it is final; by default, a quarter of the usual action.
        It waits longer while it is unsure that the action has ended. ``np.inf`` waits for the whole
        recording, and gives the best answer offline.
    unlabelled : {"background", "ignore"}, default="background"
        What the frames outside a recording's spans are. With ``"ignore"`` they teach nothing, and
        only a recording with no spans is background.
    mirror : bool, default=True
        With a skeleton, also learn each action's mirror image, unless that is another class.
    orient : bool, default=True
        With a skeleton in 3-D, ignore which way the body faces.
    one_unit : bool, default=False
        Without a skeleton, whether all columns have one unit, as those of ``PoseFeatures`` do. A
        column that varies little then counts for little. By default, each is standardised.
    n_jobs : int, optional
        Threads, among which ``predict`` shares the recordings. ``None`` is one, and -1 all cores.
    random_state : int, RandomState or None, default=0
        Seeds the varied copies of the recordings, and the network's training.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    threshold_ : float
        The threshold in use.
    delay_ : int or np.inf
        The delay in use.
    sided_classes_ : ndarray
        The classes that are exempt from ``mirror``.
    commit_curve_ : dict of ndarray
        What committing at each confidence achieved on held-out recordings.
    model_ : object
        The fitted parts, such as ``model_.embedding``, ``model_.live.scorer`` and
        ``model_.verifier``. They may change from one version to the next.

    See Also
    --------
    ActionStream : Runs a detector on frames as they arrive.
    PrototypeKernelClassifier : Names a clip that holds one action.

    References
    ----------
    A. Viterbi, "Error bounds for convolutional codes and an asymptotically optimum decoding
    algorithm", IEEE Transactions on Information Theory, 1967.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import ActionDetector
    >>> bump, rest = np.sin(np.linspace(0, np.pi, 20)), np.zeros(30)
    >>> spans = [("up", 30, 50), ("down", 80, 100)]
    >>> detector = ActionDetector().fit([np.r_[rest, bump, rest, -bump, rest]], [spans])
    >>> [segment.label for segment in detector.predict([np.r_[rest, -bump, rest, rest]])[0]]
    ['down']
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__partial_fit: ClassVar = {"groups": True}
    _fixed = ("mirror", "orient")
    _saved = (
        "classes_", "skeleton_", "threshold_", "delay_", "sided_classes_", "commit_curve_",
        "model_", "_kept",
    )  # fmt: skip
    _migrations: ClassVar = {2: detector_from_format_2}

    def __init__(
        self,
        skeleton: Skeleton | str | None = None,
        *,
        threshold: float | None = None,
        delay: float | None = None,
        unlabelled: str = "background",
        mirror: bool = True,
        orient: bool = True,
        one_unit: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: int = 0,
    ) -> None:
        self.skeleton = skeleton
        self.threshold = threshold
        self.delay = delay
        self.unlabelled = unlabelled
        self.mirror = mirror
        self.orient = orient
        self.one_unit = one_unit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: RecordingsLike, y: object, groups: ArrayLike | None = None) -> Self:
        """Learn from untrimmed recordings, trimmed clips, or both.

        Parameters
        ----------
        X : recordings
            The training recordings, in any order.
        y : list of length len(X)
            For each recording, its ``(label, start, end)`` spans; or a label for each frame, with
            ``None`` for background; or ``[]`` for background alone; or a trimmed clip's label.
            Where spans overlap, the later start wins.
        groups : array-like of shape (len(X),), optional
            The subjects, whom calibration holds out whole. Without them, it holds out clusters of
            similar recordings, or stretches of time of a single one.

        Returns
        -------
        self
            The fitted detector.
        """
        rng = self._check_parameters()
        self.skeleton_ = None if self.skeleton is None else Skeleton.named(self.skeleton)
        recordings = self._check_fit_input(X, allow_nan=self.skeleton is not None, flat=False)
        if self.skeleton_ is not None:
            self.skeleton_.check_recordings(recordings)
        classes, pieces, people = self._read(recordings, y, groups, None)
        frames = [each.frames for each in pieces]
        spans = np.concatenate([each.spans for each in pieces])
        options = {"mirror": self.mirror, "orient": self.orient, "one_unit": self.one_unit}
        with one_blas_thread():
            embedding, movement = Embedding.learn(frames, spans, self.skeleton_, **options)
            training = TrainingSet.empty(pieces, movement).add(
                pieces, people, embedding, rng, self.verbose
            )
            return self._learn(classes, training, embedding, rng)

    def partial_fit(self, X: RecordingsLike, y: object, groups: ArrayLike | None = None) -> Self:
        """Add examples or classes, without the earlier training data.

        The detector keeps a compact sample of what it has learnt from, and trains on that and the
        new recordings together. So this takes about as long as ``fit``. A detector that is not
        fitted yet is simply fitted.

        Parameters
        ----------
        X : recordings
            The new recordings, with the features of the first ones.
        y : list of length len(X)
            As in ``fit``. Labels may be new.
        groups : array-like of shape (len(X),), optional
            As in ``fit``.

        Returns
        -------
        self
            The detector. Streams that were made from it before do not change.
        """
        if not hasattr(self, "model_"):
            return self.fit(X, y, groups)
        if not hasattr(self, "_kept"):
            raise ValueError(
                "This detector was saved in format 2, which keeps none of its examples, so "
                "partial_fit cannot add to it. Fit it again on all the recordings."
            )
        rng = self._check_parameters()
        classes, pieces, people = self._read(self._check_recordings(X), y, groups, self.classes_)
        training, embedding = (
            self._kept.restore().recode(classes.searchsorted(self.classes_)),
            self.model_.embedding,
        )
        with one_blas_thread():
            training = training.add(pieces, people, embedding, rng, self.verbose)
            return self._learn(classes, training, embedding, rng)

    def predict(self, X: RecordingsLike) -> list[list[Segment]]:
        """Find the actions in each recording, as a stream would.

        Parameters
        ----------
        X : recordings
            Untrimmed recordings.

        Returns
        -------
        list of lists of Segment
            In order, and without overlap.
        """
        return [each.as_segments(each.report()) for each in self._segment(X)]

    def predict_proba(self, X: RecordingsLike) -> list[Array]:
        """Return each frame's probability of each class.

        These are the network's answers, before they are joined into segments. A frame's answer
        reads a few later frames, and with ``delay=np.inf`` the whole recording.

        Parameters
        ----------
        X : recordings
            Untrimmed recordings.

        Returns
        -------
        list of ndarray of shape (n_frames, n_classes + 1)
            The columns are those of ``classes_``, and last the background. A frame in which nobody
            is in view is background.
        """
        tables = []
        for segmenter in self._segment(X, record=True):
            table = np.zeros((segmenter.n_frames, len(self.classes_) + 1))
            table[:, -1] = 1
            for first, steps in segmenter.record or ():
                rows = steps.repeat(self.model_.embedding.stride, axis=0)[: len(table) - first]
                table[first : first + len(rows)] = rows
            tables.append(table)
        return tables

    def candidates(self, X: RecordingsLike) -> list[list[Candidate]]:
        """List the spans that were considered, with the reason for each that was rejected.

        Parameters
        ----------
        X : recordings
            Untrimmed recordings.

        Returns
        -------
        list of lists of Candidate
            In order. They are the segments that ``threshold=0`` would give.
        """
        listed: list[list[Candidate]] = []
        for segmenter in self._segment(X):
            listed.append([])
            for start, end, code, confidence, _, doubt, _ in segmenter.report():
                reason = None if confidence >= self.threshold_ else doubt
                listed[-1].append(
                    Candidate(self.classes_.item(code), start, end, confidence, reason)
                )
        return listed

    def score(self, X: RecordingsLike, y: object) -> float:
        """Return the segment F1, at an IoU of 0.5.

        Parameters
        ----------
        X : recordings
            Untrimmed recordings.
        y : list of length len(X)
            As in ``fit``.

        Returns
        -------
        float
            From 0 to 1.
        """
        found = self.predict(X)
        truth = read_truth(y, count_frames(split_recordings(X)).tolist())
        return matched_f1(list(zip(truth, found)), 0.5)

    def _check_parameters(self) -> np.random.Generator:
        check_rules(self.threshold, self.delay)
        check_choice(self.unlabelled, "unlabelled", ("background", "ignore"))
        for name in "mirror", "orient", "one_unit":
            check_flag(getattr(self, name), name)
        count_threads(self.n_jobs)
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _check_recordings(self, X: RecordingsLike) -> list[Array]:
        recordings = self._check_input(X, allow_nan=self.skeleton_ is not None, flat=False)
        for index, frames in enumerate(recordings if self.skeleton_ else ()):
            self.skeleton_.count_dims(frames, f"X[{index}]")  # type: ignore[union-attr]
        return recordings

    def _read(
        self, recordings: Sequence[Array], y: object, groups: ArrayLike | None, known: Array | None
    ) -> tuple[Array, list[Piece], Array | None]:
        """Return the classes, the recordings with their spans, and their subjects."""
        classes, spans = list_spans(read_truth(y, count_frames(recordings).tolist()), known)
        check_number(len(classes), "The number of classes", low=1, high=_MAX_CLASSES)
        if groups is not None:
            check_one_each(groups := np.asarray(groups), "groups", len(recordings))
        pieces, order = in_fixed_order(recordings, spans, ignore=self.unlabelled == "ignore")
        return classes, pieces, None if groups is None else groups[order]

    def _learn(
        self, classes: Array, training: TrainingSet, embedding: Embedding, rng: np.random.Generator
    ) -> Self:
        offline = self.delay == np.inf
        model, sided, curve = learn_model(
            training, embedding, rng, offline=offline, verbose=self.verbose
        )
        kept = KeptExamples.of(training)
        # Nothing below can fail, so an interrupted partial_fit leaves the detector as it was.
        self.classes_, self.model_, self._kept = classes, model, kept
        self.sided_classes_, self.commit_curve_ = classes[sided], curve
        self.threshold_ = (
            model.offline.threshold if self.threshold is None else float(self.threshold)
        )
        self.delay_ = model.patience if self.delay is None else self.delay
        return self

    def _segment(self, X: RecordingsLike, *, record: bool = False) -> list[Segmenter]:
        check_is_fitted(self)

        def work(frames: Array) -> Segmenter:
            segmenter = Segmenter(
                self.model_,
                self.classes_,
                self.threshold_,
                self.delay_,
                record=[] if record else None,
            )
            segmenter.feed(frames)
            segmenter.close()
            return segmenter

        recordings = self._check_recordings(X)
        return run_tasks(
            work, recordings, n_jobs=self.n_jobs, verbose=self.verbose, description="Spotting"
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.skeleton is not None
        tags.target_tags.required = True
        return tags
