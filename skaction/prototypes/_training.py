"""What the kernel classifier learns about its kernel: its mix of terms, scales and exemptions."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array, stop_flag
from skaction._features import Describer
from skaction._learn import (
    find_exempt,
    folds_of_groups,
    folds_of_lookalikes,
    picks_by_class,
    spread_picks,
    spread_shares,
)
from skaction.prototypes._heads import Training, fit_heads
from skaction.prototypes._recipes import Plan, learn_terms
from skaction.prototypes._similarity import Mirror, PrefixKernel, Tidy
from skaction.prototypes._terms import MOMENTS

_TRIAL_RECORDINGS, _SAMPLE_MEMBERS, _SAMPLE_QUERIES = 160, 3, 24
#: A later mix costs more time, so it must lower the held-out log loss by this share and this much.
_BETTER_SHARE, _BETTER = 0.03, 0.02
#: Copies of training recordings are up to this many times as fast or slow.
_TEMPO, _MOST_COPIES = 2.2, 288


def make_kernel(
    describer: Describer,
    stride: int,
    grid: Array,
    plans: Sequence[Plan],
    landmarks: Sequence[Tidy],
    mix: int,
) -> PrefixKernel:
    """Return the kernel of one mix of the planned terms."""
    plans = [plan for plan in plans if plan.weights[mix]]
    total = sum(plan.weights[mix] for plan in plans)
    kernel = PrefixKernel(
        describer, stride, grid, learn_terms(describer, plans, landmarks), landmarks
    )
    sample = [landmarks[i] for i in spread_picks(len(landmarks), _SAMPLE_QUERIES)]
    scales = _scales(kernel, kernel.costs(sample, *kernel.training_cuts(sample)))
    kernel.terms = [
        term._replace(weight=plan.weights[mix] / total, scales=own)
        for term, plan, own in zip(kernel.terms, plans, scales)
    ]
    return kernel


def _scales(kernel: PrefixKernel, costs: Array) -> Array:
    """Return each term's scale at each head."""
    costs = costs[:, :: 1 + costs.shape[1] // 32, :, :: 1 + costs.shape[3] // 64]
    # The mean steps in where most recordings are alike, and the floor where all are.
    medians = np.maximum(np.median(costs, axis=(1, 3)), costs.mean(axis=(1, 3)) / 4)
    medians[[term.kind == MOMENTS for term in kernel.terms]] *= 2  # a Gaussian of squares
    return np.maximum(medians, 1e-3).astype(np.float64)


def choose_mix(
    describer: Describer,
    stride: int,
    plans: Sequence[Plan],
    recordings: Sequence[Tidy],
    codes: Array,
    groups: Array | None,
    alpha: float,
) -> int:
    """Return the mix that does best on held-out recordings of a sample, half seen and whole."""
    weights = np.array([plan.weights for plan in plans])
    picks = picks_by_class(codes, _TRIAL_RECORDINGS)
    if weights.shape[1] == 1 or len(picks) > _TRIAL_RECORDINGS:
        return 0
    sample, codes, each = [recordings[i] for i in picks], codes[picks], np.arange(len(picks))
    steps = -(-np.array([len(frames) for frames, _ in sample]) // stride)
    grid = np.unique([-(-int(np.median(steps)) // 2), steps.max()])
    kernel = PrefixKernel(describer, stride, grid, learn_terms(describer, plans, sample), sample)
    cuts, heads = kernel.training_cuts(sample)
    costs = kernel.costs(sample, cuts, heads)
    terms = np.exp(-costs / _scales(kernel, costs)[:, None, :, None].astype(np.float32))
    mixes = np.tensordot((weights / weights.sum(axis=0)).T, terms, 1)
    folds = choose_folds(mixes[0], codes, each, None if groups is None else groups[picks])
    training = Training(codes, np.ones(len(codes)), folds, each, np.zeros(len(codes)))
    losses = [fit_heads(rows, training, cuts, alpha).loss for rows in mixes]
    best = int(np.argmin(losses))
    return best if losses[best] < losses[0] * (1 - _BETTER_SHARE) - _BETTER else 0


def choose_folds(rows: Array, codes: Array, landmarks: Array, groups: Array | None) -> Array:
    """Return folds by subject, or else by what looks like one."""
    if groups is not None and len(np.unique(groups)) > 1:
        return folds_of_groups(groups)
    return folds_of_lookalikes(rows, codes, landmarks)


def find_mirrored(kernel: PrefixKernel, landmarks: Sequence[Tidy], codes: Array) -> Mirror:
    """Let mirror images match the classes that mirroring makes like no other, nor another like."""
    if kernel.describer.n_images == 1:
        return Mirror(np.ones(len(codes), bool))
    picks = picks_by_class(codes, _SAMPLE_MEMBERS * (codes.max() + 1))
    sample = [landmarks[i] for i in picks]
    cuts, heads = (each[:, -1:] for each in kernel.training_cuts(sample))
    plain, *mirrored = (
        kernel.total(rows, heads, stop_flag(), mirrors=True)[:, 0]
        for rows in kernel.rows(sample, cuts, kernel.describer.n_images)
    )
    sided = [find_exempt(plain, image, picks, codes[picks], codes) for image in mirrored]
    return Mirror(~np.any(sided, axis=0)[codes])


def at_other_tempos(recordings: Sequence[Tidy], codes: Array) -> tuple[Array, Array, list[Tidy]]:
    """Return the indices of some recordings, the logarithm of a factor, and each slowed by it."""
    picks = picks_by_class(codes, _MOST_COPIES)
    picks = picks[codes[picks].argsort(kind="stable")]
    powers = 2 * spread_shares(len(picks) + 1)[1:] - 1
    factors = _TEMPO ** (np.sign(powers) * np.sqrt(np.abs(powers)))
    return picks, np.log(factors), [recordings[i].slowed(f) for i, f in zip(picks, factors)]
