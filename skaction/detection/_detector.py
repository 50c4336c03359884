"""The estimator that finds actions in untrimmed recordings."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._body import Skeleton
from skaction._core import (
    Array,
    RecordingEstimator,
    RecordingsLike,
    Segment,
    State,
    atomic_fit,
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
from skaction.detection._examples import list_spans, read_truth
from skaction.detection._learning import learn_detector
from skaction.detection._points import with_describer
from skaction.detection._search import Found, Rules, Search
from skaction.detection._spotter import IDLE, Candidate, Spotter

_MAX_DELAY, _MAX_CLASSES = 100_000, 1000
#: With this much more cost on each step of background, a second search finds the near misses.
_EAGERNESS = 3.0


def choose_rules(threshold: Any, delay: Any, usual: tuple[float, int]) -> tuple[float, int]:
    """Return a checked threshold and delay, or the usual ones for ``None``."""
    return (
        usual[0] if threshold is None else check_number(threshold, "threshold", low=0, high=1),
        usual[1]
        if delay is None
        else check_number(delay, "delay", low=0, high=_MAX_DELAY, integer=True),
    )


def as_segments(found: list[Found], classes: Array) -> list[Segment]:
    """Return the spans that were accepted."""
    accepted = (each for each in found if each.verdict.reason is None)
    return [Segment(classes.item(v.code), a, b, v.cost, v.confidence) for a, b, v in accepted]


def _with_describer(state: State) -> None:
    if "learnt_" in state:
        state["learnt_"] = with_describer(state["learnt_"])


@public("skaction")
class ActionDetector(RecordingEstimator):
    """Find actions, activities and held poses in untrimmed recordings, from the frames so far.

    A small perceptron tells which phase of which action each moment is in, a decoder joins phases
    into spans, and a verifier that aligns each span with the examples names or rejects it.

    Parameters
    ----------
    skeleton : Skeleton or str, optional
        The layout of the joints, which may then be lost. Without one, a frame is any features.
    threshold : float, optional
        The least confidence of a segment; by default 0.5. Lower it to miss fewer actions, and raise
        it for fewer false ones.
    delay : int, optional
        Frames from a segment's end until it is final; by default, a quarter of the usual action.
        It waits longer while it is unsure that the action has ended.
    mirror, orient : bool, default=True
        As in :class:`PrototypeKernelClassifier`.
    n_jobs : int, optional
        Threads, among which ``predict`` shares the recordings. ``None`` is one, and -1 all cores.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    threshold_ : float
    delay_ : int
    sided_classes_ : ndarray
        The classes that are exempt from ``mirror``.
    commit_curve_ : dict of ndarray
        What committing at each confidence achieved on held-out spans.
    learnt_ : dict
        Everything else, as plain data.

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
    _fixed = ("mirror", "orient")
    _saved = (
        "classes_", "skeleton_", "threshold_", "delay_", "sided_classes_", "commit_curve_",
        "learnt_",
    )  # fmt: skip
    _derived = ("_spotter",)
    _migrations: ClassVar = {2: _with_describer}

    def __init__(
        self,
        skeleton: Skeleton | str | None = None,
        *,
        threshold: float | None = None,
        delay: int | None = None,
        mirror: bool = True,
        orient: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.skeleton = skeleton
        self.threshold = threshold
        self.delay = delay
        self.mirror = mirror
        self.orient = orient
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: RecordingsLike, y: Any, groups: Any = None) -> Self:
        """Learn from untrimmed recordings, trimmed clips, or both.

        Parameters
        ----------
        X : recordings
        y : list of length len(X)
            For each recording, its ``(label, start, end)`` spans, whose other frames are
            background; or ``[]`` for background alone; or a trimmed clip's label. Where spans
            overlap, the later start wins.
        groups : array-like of shape (len(X),), optional
            The subjects, whom calibration holds out whole. Without them, it holds out clusters of
            similar spans.

        Returns
        -------
        self
        """
        choose_rules(self.threshold, self.delay, (0, 0))
        check_flag(self.mirror, "mirror")
        check_flag(self.orient, "orient")
        count_threads(self.n_jobs)
        self.skeleton_ = None if self.skeleton is None else Skeleton.named(self.skeleton)
        recordings = self._check_fit_input(X, allow_nan=self.skeleton is not None, flat=False)
        if self.skeleton_ is not None:
            self.skeleton_.check_recordings(recordings)
        self.classes_, spans = list_spans(read_truth(y, count_frames(recordings).tolist()))
        check_number(len(self.classes_), "The number of classes", low=1, high=_MAX_CLASSES)
        if groups is not None:
            check_one_each(groups := np.asarray(groups), "groups", len(recordings))
        flat = [frames.reshape(len(frames), -1) for frames in recordings]
        with one_blas_thread():
            self.learnt_: State = learn_detector(
                flat, spans, groups, self.skeleton_, self.options_, self.verbose
            )
        usual = 0.5, self.learnt_["delay"]
        self.threshold_, self.delay_ = choose_rules(self.threshold, self.delay, usual)
        self.sided_classes_ = self.classes_[self.learnt_["sided"]]
        self.commit_curve_ = self.learnt_["commit_curve"]
        self._derive()
        return self

    def predict(self, X: RecordingsLike) -> list[list[Segment]]:
        """Find the actions in each recording, as a stream would.

        Parameters
        ----------
        X : recordings

        Returns
        -------
        list of lists of Segment
            In order, and without overlap.
        """
        return [as_segments(found, self.classes_) for found in self._search(X)]

    def candidates(self, X: RecordingsLike) -> list[list[Candidate]]:
        """List the spans that were considered, with the reason for each that was rejected.

        Parameters
        ----------
        X : recordings

        Returns
        -------
        list of lists of Candidate
        """
        listed = []
        for found, eager in zip(self._search(X), self._search(X, _EAGERNESS)):
            ends, starts = np.array([f.end for f in found]), [*(f.start for f in found), np.inf]
            found += [
                Found(start, end, verdict._replace(reason=verdict.reason or IDLE))
                for start, end, verdict in eager
                if end <= starts[ends.searchsorted(start, "right")]
            ]
            label = self.classes_.item
            listed.append(
                [
                    Candidate(label(v.code), a, b, v.confidence, v.reason)
                    for a, b, v in sorted(found)
                ]
            )
        return listed

    def score(self, X: RecordingsLike, y: Any) -> float:
        """Return the segment F1, at an IoU of 0.5.

        Parameters
        ----------
        X : recordings
        y : list of length len(X)
            As in ``fit``.

        Returns
        -------
        float
        """
        found = self.predict(X)
        truth = read_truth(y, count_frames(split_recordings(X)).tolist())
        return matched_f1(list(zip(truth, found)), 0.5)

    def _search(self, X: RecordingsLike, eagerness: float = 0.0) -> list[list[Found]]:
        check_is_fitted(self)

        def work(frames: Array) -> list[Found]:
            search = Search(self._spotter, Rules(self.threshold_, self.delay_, np.inf, eagerness))
            search.feed(frames)
            search.close()
            return search.report()

        recordings = self._check_input(X, allow_nan=self.skeleton_ is not None, flat=False)
        run: State = {"n_jobs": self.n_jobs, "verbose": self.verbose, "description": "Spotting"}
        return run_tasks(work, recordings, **run)

    def _derive(self) -> None:
        self._spotter = Spotter(self.learnt_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.skeleton is not None
        tags.target_tags.required = True
        return tags
