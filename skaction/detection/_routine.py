"""The next step of a routine, its time, and the steps that were missed."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from numbers import Real
from typing import Self, TypeAlias

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    Estimator,
    Segment,
    as_object_array,
    atomic_fit,
    check_flag,
    check_number,
    check_spans,
    count_threads,
    public,
)
from skaction._learn import N_FOLDS
from skaction.detection._routine_history import Histories, History, Step, walk
from skaction.detection._routine_model import NextStep, Routine
from skaction.detection._routine_order import Order
from skaction.detection._routine_rules import StepRules
from skaction.detection._routine_timing import Timing

#: The spans of one run, each ``(label, start, end)`` or a ``Segment``.
Run: TypeAlias = Iterable[Sequence[object]]
_MOST_LABELS = 500
#: The order and times are learnt from a sample of at most so many steps, and steps times labels.
_MOST_STEPS, _MOST_CELLS = 30_000, 1_000_000


@public("skaction")
class RoutineForecaster(Estimator):
    """Tell which step of a routine comes next, when it starts, and which steps were missed.

    It learns from the spans of whole runs, as :class:`ActionDetector` does, and needs no frames.
    The order may be partly free, steps may repeat or be optional, and the runs may follow several
    recipes. Five runs are enough to start. To follow a routine live, give it to
    :class:`ActionStream`.

    Parameters
    ----------
    coverage : float, default=0.8
        The share of starts that the intervals should hold.
    tolerance : float, default=0.01
        A step still counts as needed if at most this share of the training runs go without it.
        Raise it if your training runs hold mistakes.
    n_jobs : int, optional
        Threads for ``fit``.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the trees.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the steps, sorted.

    See Also
    --------
    ActionDetector : Finds the steps in a recording.
    ActionStream : Gives the next and the missed steps live.
    skaction.datasets.make_routines : Generates runs of a kitchen routine.

    Examples
    --------
    >>> from skaction import RoutineForecaster
    >>> from skaction.datasets import make_routines
    >>> routine = RoutineForecaster().fit(make_routines(20).segments)
    >>> so_far = [("fetch bowl", 20, 70), ("cut banana", 80, 120)]
    >>> routine.next_steps(so_far)[0].label
    'add banana'
    >>> routine.missed_steps([("fetch bowl", 20, 70), ("add banana", 80, 120)])
    ['cut banana']
    """

    _saved = ("classes_", "routine_")

    def __init__(
        self,
        *,
        coverage: float = 0.8,
        tolerance: float = 0.01,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.coverage = coverage
        self.tolerance = tolerance
        self.n_jobs = n_jobs
        self.random_state = random_state

    @atomic_fit
    def fit(self, X: Iterable[Run], y: object = None) -> Self:
        """Learn the order of the steps, their lengths, and which of them are needed.

        Parameters
        ----------
        X : list of runs
            A run is a list of ``(label, start, end)`` or of :class:`Segment`, in frames, from the
            routine's start to its end. Steps are taken in order of their starts. Empty runs are
            left out.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted forecaster.
        """
        coverage = check_number(self.coverage, "coverage", low=0, high=1, above=True)
        tolerance = check_number(self.tolerance, "tolerance", low=0, high=0.5)
        rng, n_threads = check_random_state(self.random_state), count_threads(self.n_jobs)
        spans = [run for run in _check_runs(X) if run]
        self.classes_ = _find_classes(spans)
        labels = self.classes_.tolist()
        codes = {label: code for code, label in enumerate(labels)}
        runs = [_as_steps(spans[index], codes) for index in rng.permutation(len(spans))]
        rules = StepRules.fit([[s.code for s in run] for run in runs], len(labels), tolerance)

        limit = min(_MOST_STEPS, _MOST_CELLS // len(labels))
        sample, seen, following = [], list[History](), []
        for run in runs:
            if (room := limit - len(seen)) > 0:
                sample.append(run[:room])
                order = [step.code for step in run]
                seen += islice(walk(order, len(labels)), room)
                following += [*order, len(labels)][:room]
        lengths = np.array([len(run) for run in sample])
        folds, seed = _folds(lengths + 1)[: len(seen)], rng.randint(2**31 - 1)
        self.routine_ = Routine(
            labels,
            Order.fit(Histories.stack(seen), np.array(following), folds, seed, n_threads),
            Timing.fit(sample, len(labels), _folds(lengths)),
            rules,
            coverage,
        )
        return self

    def predict_proba(self, X: Iterable[Run]) -> Array:
        """Return the probability of each next step.

        Parameters
        ----------
        X : list of runs
            The steps so far of each. The last may still be under way.

        Returns
        -------
        ndarray of shape (len(X), n_classes + 1)
            In the order of ``classes_``, with the end of the routine last.
        """
        runs = self._check_steps(X)
        return self.routine_.order.probabilities([self.routine_.history(run) for run in runs])

    def predict(self, X: Iterable[Run]) -> Array:
        """Return the likeliest next step of each run.

        Parameters
        ----------
        X : list of runs
            The steps so far of each. The last may still be under way.

        Returns
        -------
        ndarray of shape (len(X),)
            Labels, and ``None`` where the routine is likeliest to end.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return as_object_array([*self.routine_.labels, None])[likeliest]

    def next_steps(self, so_far: Run, now: int | None = None) -> list[NextStep]:
        """Return every step that may come next, with its probability and its time.

        Parameters
        ----------
        so_far : list of (label, start, end)
            The steps of one run so far. It may be empty. Labels that ``fit`` did not see say
            nothing about the order.
        now : int, optional
            The present frame; by default, the end of the last step. A step that reaches ``now`` is
            taken to be still under way, and one that ends before it to be over.

        Returns
        -------
        list of NextStep
            The likeliest first. Their probabilities sum to 1.
        """
        steps = self._check_so_far(so_far)
        if now is None:
            now = steps[-1].end if steps else 0
        now = check_number(now, "now", low=0, integer=True)
        if steps:
            code, start, end = steps[-1]
            if start > now:
                raise ValueError(
                    f"now is {now}, but so_far holds a step that starts at {start}. Give only the "
                    "steps that have started."
                )
            steps[-1] = Step(code, start, min(end, now))
        (chances,) = self.routine_.order.probabilities([self.routine_.history(steps)])
        return self.routine_.outlook(chances, steps, now).next_steps()

    def missed_steps(self, so_far: Run, finished: bool = False) -> list[Hashable]:
        """Return the steps that should have come by now, and have not.

        A step is missed if the training runs, at least five of them, always did it before a step
        that has now been seen. It is no longer missed once it is done.

        Parameters
        ----------
        so_far : list of (label, start, end)
            The steps of one run so far.
        finished : bool, default=False
            Whether the run is over. Then steps that such a run always has are missed too.

        Returns
        -------
        list of labels
            In the order of ``classes_``.
        """
        check_flag(finished, "finished")
        steps, labels = self._check_so_far(so_far), self.routine_.labels
        known = (step.code for step in steps if step.code < len(labels))
        return [
            labels[code] for code in np.flatnonzero(self.routine_.rules.missed(known, finished))
        ]

    def score(self, X: Iterable[Run], y: object = None) -> float:
        """Return the share of steps that ``predict`` names from the steps before them.

        Parameters
        ----------
        X : list of runs
            Whole runs. The first step of each is not counted.
        y : None
            Ignored.

        Returns
        -------
        float
            From 0 to 1.
        """
        runs, n_steps = self._check_steps(X), len(self.classes_)
        right = []
        for run in (run for run in runs if len(run) > 1):
            codes = np.array([step.code for step in run])
            seen = list(walk(codes.tolist(), n_steps))[1:-1]
            named = self.routine_.order.probabilities(seen).argmax(axis=1)
            right.append((named == codes[1:]) & (named != n_steps))
        if not right:
            raise ValueError("No run in X has two steps, so there is no next step to score.")
        return float(np.concatenate(right).mean())

    def _check_steps(self, X: Iterable[Run]) -> list[list[Step]]:
        check_is_fitted(self)
        return [_as_steps(run, self.routine_.codes) for run in _check_runs(X)]

    def _check_so_far(self, so_far: Run) -> list[Step]:
        check_is_fitted(self)
        return _as_steps(_check_run(so_far, "so_far"), self.routine_.codes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _check_runs(X: Iterable[Run]) -> list[list[Segment]]:
    if isinstance(X, str | Mapping) or hasattr(X, "columns") or not np.iterable(X):
        raise ValueError(
            f"X must be a list of runs, each a list of (label, start, end), but it is a "
            f"{type(X).__name__}. Put one run in a list; of a dict, give its values."
        )
    runs = [_check_run(run, f"X[{index}]") for index, run in enumerate(X)]
    if not runs:
        raise ValueError("X is empty. Give at least one run; a run with no step so far is [[]].")
    return runs


def _check_run(run: Run, name: str) -> list[Segment]:
    spans = check_spans(run, name)
    for span in spans:
        label = span.label
        if not isinstance(label, str) and not (isinstance(label, Real) and math.isfinite(label)):
            raise ValueError(
                f"{name} holds {span[:3]!r}, but a step's label must be text or a finite number. "
                "Leave out spans that are no step."
            )
    return spans


def _find_classes(runs: Sequence[Sequence[Segment]]) -> Array:
    labels = list(dict.fromkeys(span.label for run in runs for span in run))
    if not labels:
        raise ValueError("No run in X has a step. Give runs as lists of (label, start, end).")
    if len(labels) > _MOST_LABELS:
        raise ValueError(
            f"X has {len(labels)} different labels, but a routine may have at most {_MOST_LABELS}. "
            "Give a step the same label in every run."
        )
    if len(kinds := {isinstance(label, str): label for label in labels}) > 1:
        raise ValueError(
            f"X has the labels {kinds[True]!r} and {kinds[False]!r}, but labels must be all text "
            "or all numbers."
        )
    return np.unique(labels)


def _as_steps(spans: Sequence[Segment], codes: Mapping[Hashable, int]) -> list[Step]:
    """Number a run's spans. Where two overlap, the first ends as the second starts."""
    limits = [span.start for span in spans[1:]] + [span.end for span in spans[-1:]]
    return [
        Step(codes.get(label, len(codes)), start, max(min(end, limit), start + 1))
        for (label, start, end, *_), limit in zip(spans, limits)
    ]


def _folds(lengths: Array) -> Array:
    """Return a fold for each row of runs of these lengths. A lone run is cut into stretches."""
    if len(lengths) == 1:
        return np.arange(lengths[0]) * N_FOLDS // lengths[0]
    return np.repeat(np.arange(len(lengths)) % N_FOLDS, lengths)
