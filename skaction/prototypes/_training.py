"""Fitting the kernel classifier: features, terms, ridge heads and then calibration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, check_memory, prefix_lengths
from skaction._learn import (
    MOST_FORECASTS,
    N_FOLDS,
    PROGRESS,
    Answers,
    Calibration,
    Folds,
    Sharpness,
    frames_until,
    picks_by_class,
    progress_curve,
    spread_picks,
    spread_shares,
)
from skaction.prototypes._chunks import Chunks
from skaction.prototypes._features import Clip, Features, Query
from skaction.prototypes._heads import Examples, Heads, fit_heads
from skaction.prototypes._plans import Plan
from skaction.prototypes._predictor import Predictor
from skaction.prototypes._tuning import Labelled, learn_kernel

#: Each head's length is this many times the last one's, unless that needs more heads than this.
_HEAD_GROWTH, _MOST_HEADS = 1.3, 13
#: Copies of training recordings are up to this many times as fast or slow, start up to this share
#: late, and weigh this much.
_TEMPO, _LATE, _COPY_WEIGHT, _MOST_COPIES = 2.2, 0.15, 0.5, 288
_MOST_ALIGNED = 192
#: What turns scores into logits where nothing can be held out.
_UNTESTED_SHARPNESS = 5.0


class TrainingSet(NamedTuple):
    """Checked recordings. ``weights`` count within a class, and ``offsets`` between classes."""

    recordings: Sequence[Array]
    codes: Array
    groups: Array | None
    weights: Array
    offsets: Array

    @classmethod
    def weighted(
        cls, recordings: Sequence[Array], codes: Array, groups: Array | None, weights: Array
    ) -> tuple["TrainingSet", Array]:
        """Return the set without its weightless recordings, and the indices of the others.

        A class's mean weight shifts its logits. The regression takes the weights within it.
        """
        priors = np.bincount(codes, weights) / np.maximum(np.bincount(codes, weights > 0), 1)
        weights = np.divide(weights, priors[codes], np.ones(len(codes)), where=priors[codes] > 0)
        kept, offsets = np.flatnonzero(weights), np.log(priors / priors.max() + 1e-30)
        groups = None if groups is None else groups[kept]
        return cls([recordings[i] for i in kept], codes[kept], groups, weights[kept], offsets), kept


class Trained(NamedTuple):
    """What ``fit`` learns."""

    predictor: Predictor
    calibration: Calibration
    progress: Array
    #: The recordings that are landmarks.
    landmarks: Array


def train(
    given: TrainingSet, plan: Plan, n_landmarks: int, alpha: float, chunks: Chunks
) -> Trained:
    """Learn all the parts of a kernel classifier."""
    codes, n = given.codes, len(given.codes)
    features, queries = Features.learn(plan.describer, plan.stride, given.recordings, codes)
    labelled = Labelled([query.action() for query in queries], codes, given.groups)
    grid = _grid(features.count_steps(labelled.clips))
    picks, n_aligned = _choose_landmarks(codes, n_landmarks)
    _check_size(n, len(picks), len(given.offsets), len(grid))
    landmarks = learn_kernel(features, plan, grid, labelled.take(picks), n_aligned, alpha)

    originals, factors, copies = _make_copies(labelled.clips, codes)
    clips = [*labelled.clips, *copies]
    cuts, at = landmarks.kernel.training_cuts(features.count_steps(clips))
    rows = landmarks.compare(clips, cuts, at, chunks)
    weights = np.append(given.weights, _COPY_WEIGHT * given.weights[originals])
    folds, sources = labelled.folds(rows[:n]), np.append(np.arange(n), originals)
    slowness = np.append(np.zeros(n), np.log(factors))
    examples = Examples(codes[sources], weights, folds.index[sources], slowness, n, picks)
    heads = fit_heads(rows, examples, alpha, chunks)

    predictor = Predictor(landmarks, codes[picks], heads.ridges, heads.gauges)
    tested, answers = heads.tested, _held_out(predictor, heads, queries)
    if not landmarks.kernel.is_mostly_aligned:  # only then does the nearest landmark add anything
        answers = answers._replace(hints=0 * answers.hints)
    sharpness = np.full(len(grid), _UNTESTED_SHARPNESS)
    calibration = Calibration.fit(
        predictor.head_lengths,
        answers,
        codes[tested],
        folds.people[tested],
        stillness=features.stillness,
        offsets=given.offsets,
        untested=Sharpness(sharpness, sharpness),
        absolute_scores=True,
    )
    named = calibration.probabilities(answers).argmax(axis=2)
    curve = _progress_curve(predictor, labelled.clips, tested, named, folds, picks, chunks)
    return Trained(predictor, calibration, curve, picks)


def _choose_landmarks(codes: Array, most: int) -> tuple[Array, int]:
    """Return the landmarks, and how many of them, from the first, are aligned with."""
    picks = picks_by_class(codes, most)
    aligned = picks[picks_by_class(codes[picks], _MOST_ALIGNED)]
    return np.append(aligned, np.setdiff1d(picks, aligned)), len(aligned)


def _grid(steps: Array) -> Array:
    """Return the steps that each head is for."""
    usual = np.quantile(steps, 0.95)
    n_heads = min(int(np.log(usual) / np.log(_HEAD_GROWTH)) + 1, _MOST_HEADS)
    return np.union1d(np.geomspace(1, usual, n_heads).round().astype(np.intp), steps.max())


def _check_size(n_recordings: int, n_landmarks: int, n_classes: int, n_heads: int) -> None:
    # For each head: the kernel's rows, held-out scores and coefficients. Then one head's sums.
    n_columns = n_landmarks + 4 * n_classes
    check_memory(
        8.0 * n_columns * (n_heads * n_recordings + N_FOLDS * n_columns),
        f"A kernel of {n_recordings:,} recordings by {n_landmarks:,} landmarks in "
        f"{n_classes:,} classes",
        "Lower n_landmarks, or fit on fewer recordings.",
    )


def _make_copies(clips: Sequence[Clip], codes: Array) -> tuple[Array, Array, list[Clip]]:
    """Return some clips' indices, factors to slow them by, and such copies with later starts."""
    picks = picks_by_class(codes, _MOST_COPIES)
    picks = picks[codes[picks].argsort(kind="stable")]
    shares = spread_shares(len(picks) + 1)[1:]
    factors = _TEMPO ** (np.sign(2 * shares - 1) * np.sqrt(np.abs(2 * shares - 1)))
    delays = _LATE * (np.arange(len(picks)) * np.sqrt(2) % 1)
    return (
        picks,
        factors,
        [
            clips[i].between(int(delay * len(clips[i].frames))).slowed(factor)
            for i, delay, factor in zip(picks, delays, factors)
        ],
    )


def _held_out(predictor: Predictor, heads: Heads, queries: Sequence[Query]) -> Answers:
    """Return the held-out answers at each check. One that has ended keeps its last answer."""
    checks, tested = predictor.head_lengths, [queries[i] for i in heads.tested]
    elapsed = np.array([query.elapsed[-1] for query in tested], np.intp)[:, None]
    at = np.minimum(np.arange(len(checks)), checks[:-1].searchsorted(elapsed))
    n_frames, movement = np.zeros(at.shape, np.intp), np.zeros(at.shape)
    for row, query in enumerate(tested):
        n_frames[row] = np.minimum(frames_until(query.elapsed, checks), len(query.elapsed))
        movement[row] = query.movement[n_frames[row] - 1]
    scores, near = (
        np.take_along_axis(x, at[..., None], 1) for x in (heads.scores, heads.closeness)
    )
    return Answers(scores, near, -near, movement, n_frames, checks[at])


def _progress_curve(
    predictor: Predictor,
    clips: Sequence[Clip],
    tested: Array,
    named: Array,
    folds: Folds,
    landmarks: Array,
    chunks: Chunks,
) -> Array:
    """Learn from held-out recordings, and the classes ``named``, how far off a forecast can be."""
    if not len(some := spread_picks(len(tested), MOST_FORECASTS)):
        return np.empty((len(PROGRESS), 0))
    sample = [clips[i] for i in tested[some]]
    observed = prefix_lengths([clip.frames for clip in sample], PROGRESS).T
    heads = predictor.landmarks.kernel.heads(predictor.features.steps(observed))
    barred = folds.index[tested[some], None] == folds.index[landmarks]
    left = predictor.remaining(sample, observed, named[some[:, None], heads], chunks, barred)
    return progress_curve(observed.T, left.T, observed[:, -1])
