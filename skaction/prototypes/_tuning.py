"""What the kernel classifier learns about its kernel: its mix of terms, scales and exemptions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skaction._core import Array, stop_flag
from skaction._learn import Folds, Sharpness, find_exempt, picks_by_class, spread_picks
from skaction.prototypes._chunks import Chunks
from skaction.prototypes._features import Clip, Features
from skaction.prototypes._heads import Examples, Heads, fit_heads
from skaction.prototypes._plans import Plan, learn_terms
from skaction.prototypes._similarity import Kernel, Landmarks
from skaction.prototypes._terms import Moments

_TRIAL_RECORDINGS, _SAMPLE_MEMBERS, _SAMPLE_QUERIES = 160, 3, 24
#: A later mix costs more time, so it must lower the held-out log loss by this share and this much.
_BETTER_SHARE, _BETTER = 0.03, 0.02
#: Two classes cannot be told apart if mirroring makes this much more of them pass for each other.
_CONFUSED = 0.2


class Labelled(NamedTuple):
    """Clips with their classes and, if known, their subjects."""

    clips: Sequence[Clip]
    codes: Array
    groups: Array | None

    def take(self, indices: Array) -> "Labelled":
        """Return some of them."""
        groups = None if self.groups is None else self.groups[indices]
        return Labelled([self.clips[i] for i in indices], self.codes[indices], groups)

    def folds(self, rows: Array) -> Folds:
        """Choose folds, given the clips' (n_clips, n_heads, n_landmarks) similarities."""
        some = rows[:, :: 1 + rows.shape[1] // 6]
        return Folds.choose(self.codes, self.groups, lambda: some - some.mean(2, keepdims=True))


def learn_kernel(
    features: Features, plan: Plan, grid: Array, landmarks: Labelled, n_aligned: int, alpha: float
) -> Landmarks:
    """Return the landmarks under the planned kernel that suits them best."""
    terms, count = learn_terms(plan, landmarks.clips), len(landmarks.codes)
    mixes = np.array([term.weights for term in plan.terms]).T
    mixes = mixes / mixes.sum(axis=1, keepdims=True)
    kernel = Kernel(terms, grid, np.ones(count, bool), count)
    mix = _choose_mix(features, kernel, mixes, landmarks, alpha)
    terms = [replace(term, weight=float(w)) for term, w in zip(terms, mixes[mix]) if w]
    # The later mixes rest on alignment, and need it with every landmark.
    kernel = replace(kernel, terms=terms, n_aligned=count if mix else n_aligned)
    ready = Landmarks(features, kernel, landmarks.clips)
    sample = landmarks.take(spread_picks(count, _SAMPLE_QUERIES)).clips
    scales = _scales(
        kernel, ready.costs(sample, *kernel.training_cuts(features.count_steps(sample)))
    )
    ready.kernel = replace(kernel, terms=[replace(t, scales=s) for t, s in zip(terms, scales)])
    ready.kernel = replace(ready.kernel, mirrored=~_find_sided(ready, landmarks, alpha))
    return ready


def _scales(kernel: Kernel, costs: Array) -> Array:
    """Return each term's scale at each head."""
    costs = costs[:, :: 1 + costs.shape[1] // 32, :, :: 1 + costs.shape[3] // 64]
    # The mean steps in where most recordings are alike, and the floor where all are.
    medians = np.maximum(np.median(costs, axis=(1, 3)), costs.mean(axis=(1, 3)) / 4)
    medians[[isinstance(term.method, Moments) for term in kernel.terms]] *= 2  # these are squares
    return np.maximum(medians, 1e-3).astype(np.float64)


def _choose_mix(
    features: Features, kernel: Kernel, mixes: Array, landmarks: Labelled, alpha: float
) -> int:
    """Return the mix that does best on held-out recordings of a sample, half seen and whole."""
    picks = picks_by_class(landmarks.codes, _TRIAL_RECORDINGS)
    if len(mixes) == 1 or len(picks) > _TRIAL_RECORDINGS:
        return 0
    sample = landmarks.take(picks)
    steps = features.count_steps(sample.clips)
    kernel = replace(kernel, grid=np.unique([-(-int(np.median(steps)) // 2), steps.max()]))
    cuts, heads = kernel.training_cuts(steps)
    costs = Landmarks(features, kernel, sample.clips).costs(sample.clips, cuts, heads)
    terms = np.exp(-costs / _scales(kernel, costs)[:, None, :, None].astype(np.float32))
    by_mix = np.tensordot(mixes, terms, 1)
    folds, losses = sample.folds(by_mix[0]), []
    for rows in by_mix:
        *_, tested, scores, hints = _try_out(rows, sample.codes, folds, alpha)
        if not len(tested):
            return 0
        losses.append(Sharpness.fit(scores, hints, sample.codes[tested], cuts[tested])[1])
    best = int(np.argmin(losses))
    return best if losses[best] < losses[0] * (1 - _BETTER_SHARE) - _BETTER else 0


def _try_out(rows: Array, codes: Array, folds: Folds, alpha: float) -> Heads:
    """Fit heads on a sample in which every recording is a landmark."""
    n = len(codes)
    examples = Examples(codes, np.ones(n), folds.index, np.zeros(n), n, np.arange(n))
    return fit_heads(rows, examples, alpha, Chunks())


def _find_sided(ready: Landmarks, landmarks: Labelled, alpha: float) -> Array:
    """Tell for each landmark whether mirror images would confuse its class with another.

    Classes that mirroring makes alike are suspects. They are cleared if held-out recordings can
    still be told apart, as a forehand can from a left-hander's backhand.
    """
    codes = landmarks.codes
    if ready.features.describer.n_images == 1:
        return np.zeros(len(codes), bool)
    picks = picks_by_class(codes, _SAMPLE_MEMBERS * (codes.max() + 1))
    plain, *images = _whole_by_image(ready, landmarks.take(picks).clips)[:, :, 0]
    suspect = np.any([find_exempt(plain, x, picks, codes[picks], codes) for x in images], axis=0)
    if not suspect.any():
        return suspect[codes]
    members = np.flatnonzero(suspect[codes])
    members = members[picks_by_class(codes[members], max(_TRIAL_RECORDINGS, 8 * suspect.sum()))]
    sample = landmarks.take(members)
    sample = sample._replace(codes=np.unique(sample.codes, return_inverse=True)[1])
    each = _whole_by_image(ready, sample.clips)[..., members]
    folds, confusions = sample.folds(each.mean(axis=0)), []
    for rows in each[0], each.mean(axis=0):
        *_, tested, scores, _ = _try_out(rows, sample.codes, folds, alpha)
        counts = np.zeros((suspect.sum(), suspect.sum()))
        np.add.at(counts, (sample.codes[tested], scores[:, 0].argmax(axis=1)), 1)
        if not counts.any(axis=1).all():  # with nothing to hold out, nothing is cleared
            return suspect[codes]
        confusions.append(counts / counts.sum(axis=1, keepdims=True))
    rise = confusions[1] - confusions[0]
    np.fill_diagonal(rise, 0)
    suspect[suspect] = ((rise + rise.T) / 2 > _CONFUSED).any(axis=1)
    return suspect[codes]


def _whole_by_image(ready: Landmarks, clips: Sequence[Clip]) -> Array:
    cuts, heads = ready.kernel.training_cuts(ready.features.count_steps(clips))
    return ready.by_image(clips, cuts[:, -1:], heads[:, -1:], stop_flag())
