"""The histogram of patterns, as a transformer."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    RecordingEstimator,
    RecordingsLike,
    Segment,
    atomic_fit,
    check_choice,
    check_flag,
    check_number,
    count_threads,
    frame_feature_names,
    public,
)
from skaction._learn import wild_limit
from skaction.patterns._encoding import Encoder, join_recordings
from skaction.patterns._mining import Mined, Miner

_LAM_TIMES_RADIUS = 0.29
#: λ leaves out frames this many times farther from the mean than nearly all others.
_WILD_TIMES = 10
#: The paper's ψ of 75 goes with about 260,000 windows.
_FREQUENT_SHARE = 75 / 260_000
_LEAST_FREQUENT = 5
_AUTO_PATTERNS = 1500
_WINDOWS_PER_AUTO_PATTERN = 10


@public("skaction")
class HoPTransformer(TransformerMixin, RecordingEstimator):
    """Describe each recording by a histogram of the short movements that training data repeats.

    ``fit`` mines a codebook of patterns, which are runs of frames, with an apriori algorithm. The
    similarity of a pattern and a window is the mean over their frames of ``exp(-lam * distance)``.
    In ``transform``, a frame votes for the patterns most similar to the window that starts there.

    The paper's setting for MSRC-12 is ``min_support=75, keep_support=40, n_votes=1, n_levels=1``.

    Parameters
    ----------
    lam : float or "scale", default="scale"
        How fast similarity falls with distance. Higher values give finer patterns. ``"scale"`` is
        0.29 over the median distance of a training frame from the mean frame, without wild
        frames.
    epsilon : float, default=0.9
        The similarity, between 0 and 1, above which two runs of frames match.
    min_length, max_length : int, default=3 and 30
        The lengths of patterns, in frames. If no recording has ``min_length`` frames, the longest
        one's length is used, with a warning.
    min_support : float or "auto", default="auto"
        ψ, the matches that make a pattern frequent. Only frequent patterns grow. ``"auto"`` is 75
        for every 260,000 training windows, and at least 5.
    keep_support : float, "auto" or None, default="auto"
        φ: the codebook holds the patterns with more matches than this, frequent or not. ``None``
        keeps the frequent ones. ``"auto"`` keeps the best supported: one for every 10 training
        windows, and 1,500 at most.
    normalize : bool, default=True
        Make each histogram sum to 1, instead of counting votes.
    n_votes : int or "auto", default="auto"
        How many patterns each frame votes for. ``"auto"`` is a quarter of the square root of the
        number of patterns.
    n_levels : int, default=2
        Levels of the temporal pyramid: the whole recording, its halves, its quarters and so on.
    speeds : sequence of float, default=(1.0,)
        Speeds at which patterns are matched after mining. At speed 2 a pattern takes half as many
        frames, but two at least. Each distinct length competes for votes on its pattern's behalf.
    max_candidates : int, default=20000
        The most candidates of one length. It keeps the time of ``fit`` linear in the frames.
    random_state : int, RandomState or None, default=0
        Decides the order in which windows are merged.
    n_jobs : int, optional
        Threads. The result is the same for any number.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    codebook_ : list of ndarray of shape (length, n_features)
        The patterns, from the shortest to the longest, and then from the best supported.
    support_ : ndarray of shape (n_patterns,)
        How many of the training windows that a pattern was averaged from match it.
    lam_, min_support_, n_votes_ : number
        The values used.

    See Also
    --------
    Chi2SVC : The classifier that suits these histograms.
    skaction.preprocessing.RemoveMeanPose : The paper's step before mining.
    skaction.plotting.PatternDisplay : Draw a pattern.

    References
    ----------
    "HoP: Histogram of Patterns for Human Action Representation", Lecture Notes in Computer Science
    10484. https://doi.org/10.1007/978-3-319-68560-1_41

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import HoPTransformer
    >>> rng = np.random.default_rng(0)
    >>> motif = np.array([[9.0], [-9.0], [5.0], [-5.0], [20.0]])
    >>> X = [np.vstack([rng.normal(0, 50, (n, 1)), motif]) for n in range(1, 11)]
    >>> hop = HoPTransformer(lam=5, min_support=10, keep_support=None).fit(X)
    >>> hop.codebook_[0].ravel(), hop.support_.tolist()
    (array([ 9., -9.,  5., -5., 20.]), [10])
    >>> [(found.start, found.end) for found in hop.find_occurrences(X)[2]]
    [(3, 8)]
    """

    _saved = (
        "codebook_", "support_", "lam_", "min_support_", "keep_support_", "n_votes_", "_speeds",
        "_epsilon", "_n_levels",
    )  # fmt: skip
    _derived = ("_encoder",)
    _fixed = ("normalize", "n_votes")

    def __init__(
        self,
        *,
        lam: float | str = "scale",
        epsilon: float = 0.9,
        min_length: int = 3,
        max_length: int = 30,
        min_support: float | str = "auto",
        keep_support: float | str | None = "auto",
        normalize: bool = True,
        n_votes: int | str = "auto",
        n_levels: int = 2,
        speeds: Sequence[float] = (1.0,),
        max_candidates: int = 20_000,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.lam = lam
        self.epsilon = epsilon
        self.min_length = min_length
        self.max_length = max_length
        self.min_support = min_support
        self.keep_support = keep_support
        self.normalize = normalize
        self.n_votes = n_votes
        self.n_levels = n_levels
        self.speeds = speeds
        self.max_candidates = max_candidates
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: RecordingsLike, y: object = None) -> Self:
        """Mine the codebook.

        Parameters
        ----------
        X : recordings
            The recordings, of any lengths.
        y : ignored
            Not used. It is there so that pipelines can pass it.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._check_parameters()
        frames, lengths = join_recordings(self._check_fit_input(X))
        longest = int(lengths.max())
        if longest < self.min_length:
            warnings.warn(
                f"No recording has min_length={self.min_length} frames, so patterns have the "
                f"{longest} of the longest. Lower min_length, or pass longer recordings.",
                stacklevel=3,
            )
        pattern_lengths = range(min(self.min_length, longest), min(self.max_length, longest) + 1)
        n_windows = int(np.maximum(lengths - pattern_lengths[0] + 1, 0).sum())
        self.lam_ = _scale_lam(frames) if isinstance(self.lam, str) else float(self.lam)
        self.min_support_ = (
            max(_LEAST_FREQUENT, round(_FREQUENT_SHARE * n_windows))
            if isinstance(self.min_support, str)
            else self.min_support
        )
        miner = Miner(
            frames,
            lengths,
            lam=self.lam_,
            epsilon=float(self.epsilon),
            max_candidates=self.max_candidates,
            n_jobs=self.n_jobs,
        )
        rng = check_random_state(self.random_state)
        found = miner.mine(pattern_lengths, self.min_support_, rng, self.verbose)
        self._speeds = np.ravel(self.speeds).astype(float).tolist()
        self._epsilon, self._n_levels = float(self.epsilon), int(self.n_levels)
        return self._adopt(*self._choose(found, n_windows))

    def prune(self, keep_support: float) -> Self:
        """Return a fitted copy with fewer patterns.

        Mining does not depend on ``keep_support``, so one fit with a low value serves a sweep.

        Parameters
        ----------
        keep_support : float
            Patterns with more matches than this stay.

        Returns
        -------
        HoPTransformer
            A copy that keeps only those patterns.
        """
        check_is_fitted(self)
        kept = self.support_ > check_number(keep_support, "keep_support", low=0)
        if not kept.any():
            raise ValueError(
                f"No pattern has more than keep_support={keep_support} matches: the best has "
                f"{self.support_.max()}. Lower it."
            )
        pruned = type(self)()  # copy.copy would pack the whole codebook again
        pruned.__dict__.update(vars(self), keep_support=keep_support)
        return pruned._adopt(list(compress(self.codebook_, kept)), self.support_[kept])

    def transform(self, X: RecordingsLike) -> Array:
        """Return a histogram for each recording.

        Parameters
        ----------
        X : recordings
            The recordings, of any lengths.

        Returns
        -------
        ndarray of shape (len(X), n_cells * n_patterns)
            The patterns of the whole recording, then those of its first half, and so on. A
            recording that is shorter than every pattern gives zeros, with a warning.
        """
        recordings = self._check_input(X)
        shortest = self._encoder.shortest
        if any(len(frames) < shortest for frames in recordings):
            warnings.warn(
                f"X has recordings shorter than every pattern ({shortest} frames). Their "
                "histograms are empty, and their labels are guesses. Fit with a lower min_length.",
                stacklevel=3,
            )
        counts = self._encoder.count(
            recordings, self.n_votes_, self._n_levels, self.n_jobs, self.verbose
        )
        if self.options_["normalize"]:
            counts /= np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return counts

    def find_occurrences(self, X: RecordingsLike) -> list[list[Segment]]:
        """Find all windows that are more similar than ``epsilon`` to a pattern.

        Parameters
        ----------
        X : recordings
            The recordings, of any lengths.

        Returns
        -------
        list of list of Segment
            For each recording, by ``start``; they may overlap. ``label`` indexes ``codebook_``, and
            ``cost`` is one minus the similarity.
        """
        recordings = self._check_input(X)
        return [self._encoder.matches(each, self._epsilon, self.n_jobs) for each in recordings]

    def best_patterns(self, X: RecordingsLike) -> list[Array]:
        """Find the pattern most similar to the window at each frame.

        Parameters
        ----------
        X : recordings
            The recordings, of any lengths.

        Returns
        -------
        list of ndarray of shape (n_frames,)
            Indices into ``codebook_``, or -1 at the last frames, where no pattern fits.
        """
        recordings = self._check_input(X)
        ends = np.cumsum([len(frames) for frames in recordings])
        return np.split(self._encoder.votes(recordings, 1, self.n_jobs)[:, 0], ends[:-1])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the columns, such as ``pattern7`` and ``pattern7_part1of2``.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked.

        Returns
        -------
        ndarray of str
            A name for each column of ``transform``'s result.
        """
        frame_feature_names(self, input_features)
        cells = [""] + [
            f"_part{cell + 1}of{2**level}"
            for level in range(1, self._n_levels)
            for cell in range(2**level)
        ]
        indices = range(len(self.codebook_))
        return np.array([f"pattern{i}{cell}" for cell in cells for i in indices], dtype=object)

    def _adopt(self, codebook: list[Array], support: Array) -> Self:
        self.codebook_, self.support_ = codebook, support
        n_votes = self.options_["n_votes"]
        self.n_votes_ = (
            max(1, round(len(codebook) ** 0.5 / 4))
            if isinstance(n_votes, str)
            else min(int(n_votes), len(codebook) * len(self._speeds))
        )
        self._derive()
        return self

    def _derive(self) -> None:
        self._encoder = Encoder(self.codebook_, self.lam_, self._speeds)

    def _check_parameters(self) -> None:
        for name, word, limits in [
            ("lam", "scale", {"low": 0, "above": True}),
            ("min_support", "auto", {"low": 1}),
            ("keep_support", "auto", {"low": 0}),
            ("n_votes", "auto", {"low": 1, "integer": True}),
        ]:
            value = getattr(self, name)
            if isinstance(value, str):
                check_choice(value, name, [word])
            elif value is not None or name != "keep_support":
                check_number(value, name, **limits)  # type: ignore[arg-type]
        if check_number(self.epsilon, "epsilon", low=0, high=1, above=True) == 1:
            raise ValueError("epsilon must be below 1, since no similarity exceeds 1.")
        check_number(self.min_length, "min_length", low=1, integer=True)
        check_number(self.max_length, "max_length", low=self.min_length, integer=True)
        check_number(self.n_levels, "n_levels", low=1, high=10, integer=True)
        check_number(self.max_candidates, "max_candidates", low=1, integer=True)
        check_flag(self.normalize, "normalize")
        if not np.size(self.speeds):
            raise ValueError("speeds is empty. Give at least one speed, such as (1.0,).")
        for speed in np.ravel(self.speeds).tolist():
            check_number(speed, "Each of speeds", low=0.05)
        count_threads(self.n_jobs)

    def _choose(self, found: Iterable[Mined], n_windows: int) -> tuple[list[Array], Array]:
        """Return the patterns that enter the codebook, and their support."""
        auto_size = min(
            _AUTO_PATTERNS, max(_LEAST_FREQUENT, n_windows // _WINDOWS_PER_AUTO_PATTERN)
        )
        if isinstance(self.keep_support, str):
            least = np.inf
        else:
            least = self.min_support_ if self.keep_support is None else self.keep_support // 1 + 1
        entries: list[tuple[int, Array]] = []
        for patterns, support in found:
            best = np.argsort(-support, kind="stable")[: max(auto_size, np.sum(support >= least))]
            entries += zip(support[best].tolist(), patterns[best])
        entries.sort(key=lambda entry: -entry[0])
        chosen = [entry for entry in entries if entry[0] >= least]
        limit = "min_support" if self.keep_support is None else "keep_support"
        if not chosen and isinstance(getattr(self, limit), str):
            chosen = entries[:auto_size]
        if not chosen:
            raise ValueError(
                f"No pattern is left for the codebook with {limit}={getattr(self, limit)!r}: the "
                f"best has {entries[0][0] if entries else 0} matches. Lower {limit}, lam or "
                "epsilon, or use keep_support='auto'."
            )
        chosen.sort(key=lambda entry: len(entry[1]))
        return [pattern.copy() for _, pattern in chosen], np.array([count for count, _ in chosen])


def _scale_lam(frames: Array) -> float:
    """Return the λ at which a typical frame has a fixed similarity to the mean frame."""
    centre = frames.mean(axis=0)
    blocks = np.array_split(frames, frames.size // 2**16 + 1)
    radii = np.concatenate([np.linalg.norm(block - centre, axis=1) for block in blocks])
    wild = radii > wild_limit(radii, _WILD_TIMES)
    if wild.any() and np.ptp(tame := frames[~wild], axis=0).any():
        return _scale_lam(tame)
    # Where most frames are the mean frame, those that differ from it by more than rounding decide.
    radii = radii[radii > max(1e-9 * radii.max(), 1e-11 * np.linalg.norm(centre))]
    return _LAM_TIMES_RADIUS / float(np.median(radii)) if len(radii) else 1.0
