"""When the next step starts: the rest of the present step, and then a pause.

A step's log length is a ridge regression on its neighbours and on the run's pace so far. Its spread
comes from the errors on held-out runs, cut off below at the time that has already passed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.special import log_ndtr, ndtr, ndtri_exp

from skaction._core import Array, part
from skaction.detection._routine_history import Step

#: Only so many of the latest steps speak for the pace.
N_PACE_STEPS = 24
#: A step is done for the first time, the second, or a later one.
_N_TURNS = 3
#: The ridge's penalty, and the spread that the paces get beside its indicators of 0 or 1.
_PENALTY, _PACE_SIZE = 8.0, 0.6
#: A step's spread starts from that of all steps, as if so many had been seen. Pauses are taken
#: from a narrower group once it has so many.
_SPREAD_PRIOR = _LEAST_PAUSES = 5
_LEAST_SPREAD = 0.01
#: The standard normal scores at which the errors' quantiles are kept. Beyond, they go on linearly.
_SCORES, _FAR_SCORE = np.linspace(-1.6, 1.6, 7), 1000.0
_N_SAMPLES = 55
_SHARES = (np.arange(_N_SAMPLES) + 0.5) / _N_SAMPLES
_LOG_SHARES_ABOVE = np.log1p(-_SHARES)
#: A Fibonacci lattice: it pairs the quantiles of lengths and pauses as if they were independent.
_SHUFFLE = np.arange(_N_SAMPLES) * 34 % _N_SAMPLES
#: The first rows of ``Timing.pauses``.
_NO_PAUSE, _ALL_PAUSES = range(2)


class _Setting(NamedTuple):
    """What is known of a step's length when it starts."""

    code: int
    previous: int
    turn: int
    #: The excess over the usual log length: of the steps so far, this one last time, and the last.
    paces: tuple[float, float, float]


def _describe(steps: Sequence[Step], usual: Sequence[float] | Array) -> _Setting:
    """Describe the last of the steps, without reading its end."""
    *before, present = steps[-N_PACE_STEPS:]
    edge = len(usual) - 1
    known = [step for step in before if step.code != edge]
    excess = [math.log(step.end - step.start) - usual[step.code] for step in known]
    same = [value for step, value in zip(known, excess) if step.code == present.code]
    paces = sum(excess) / (len(excess) + 3), same[-1] if same else 0.0, excess[-1] if known else 0.0
    previous = known[-1].code if known else edge
    return _Setting(present.code, previous, min(len(same), _N_TURNS - 1), paces)


@part("StepTiming")
@dataclass(frozen=True)
class Timing:
    """The lengths of steps, and the pauses between them. The edge's row serves unknown steps."""

    #: Each step's mean log length, and what is added to it by the step before, the step after, the
    #: turn and the paces.
    usual: Array
    by_previous: Array
    by_next: Array
    by_turn: Array
    by_pace: Array
    spreads: Array
    #: The quantiles of the errors, in spreads, at these normal scores.
    errors: Array
    scores: Array
    #: Rows of quantiles of pauses, and the row for each step and next step.
    pauses: Array
    pause_rows: Array
    #: The quantiles of the frame at which a run's first step starts.
    first_starts: Array

    @classmethod
    def fit(cls, runs: Sequence[Sequence[Step]], n_steps: int, folds: Array) -> Self:
        """Learn from runs whose steps do not overlap. ``folds`` has an entry for each step."""
        width = n_steps + 1
        codes, starts, ends = np.array([step for run in runs for step in run]).T
        last = np.cumsum([len(run) for run in runs]) - 1
        following, pauses = np.roll(codes, -1), np.maximum(np.roll(starts, -1) - ends, 0)
        following[last] = n_steps
        logs, counts = np.log(ends - starts), np.bincount(codes, minlength=width)
        means = np.bincount(codes, logs, width) / np.maximum(counts, 1)
        usual = np.where(counts > 0, means, logs.mean())
        settings = [
            _describe(run[max(stop - N_PACE_STEPS, 0) : stop], usual.tolist())
            for run in runs
            for stop in range(1, len(run) + 1)
        ]
        _, previous, turns, paces = map(np.array, zip(*settings))
        # The penalty must not depend on how steady the lengths are.
        pace_scale = _PACE_SIZE / max(paces.std(), _LEAST_SPREAD)
        blocks = [
            _indicators(codes * width + previous, width * width),
            _indicators(codes * width + following, width * width),
            _indicators(codes * _N_TURNS + turns, width * _N_TURNS),
            sparse.csr_matrix(pace_scale * paces),
        ]
        weights, errors = _fit_ridge(sparse.hstack(blocks, "csr"), logs, codes, folds)
        *effects, by_pace = np.split(weights, np.cumsum([b.shape[1] for b in blocks[:-1]]))
        by_previous, by_next, by_turn = (each.reshape(width, -1) for each in effects)

        typical = np.abs(errors).mean()
        spreads = np.bincount(codes, np.abs(errors), width) + _SPREAD_PRIOR * typical
        spreads /= counts + _SPREAD_PRIOR
        spreads[counts == 0] = max(typical, np.abs(logs - logs.mean()).mean())
        spreads = np.maximum(spreads, _LEAST_SPREAD)
        inner = following != n_steps
        return cls(
            usual,
            by_previous,
            by_next,
            by_turn,
            pace_scale * by_pace,
            spreads,
            *_error_quantiles(errors / spreads[codes]),
            *_pause_quantiles(codes[inner], following[inner], pauses[inner], width),
            _quantiles(np.array([run[0].start for run in runs])),
        )

    @property
    def usual_pause(self) -> float:
        """The median of all pauses, in frames."""
        return self.pauses.item(_ALL_PAUSES, _N_SAMPLES // 2)

    def waits_during(self, steps: Sequence[Step], now: int) -> Array:
        """Return sorted samples of the frames until each next step, during the last step."""
        code, previous, turn, paces = _describe(steps, self.usual)
        own = self.usual[code] + self.by_previous[code, previous] + self.by_turn[code, turn]
        expected = own + (self.by_pace * paces).sum() + self.by_next[code, :, None]
        elapsed, spread = now - steps[-1].start, self.spreads[code]
        # It ends at the present frame or later: only that tail of the errors is left.
        least_error = (math.log(max(elapsed - 0.5, 0.5)) - expected) / spread
        log_tail = log_ndtr(-np.interp(least_error, self.errors, self.scores))
        errors = np.interp(-ndtri_exp(log_tail + _LOG_SHARES_ABOVE), self.scores, self.errors)
        rest = np.maximum(np.exp(expected + spread * errors) - elapsed, 0)
        return np.sort(rest + self.pauses[self.pause_rows[code]][:, _SHUFFLE])

    def waits_after(self, code: int | None, waited: int) -> Array:
        """Return the same after a step has ended, or with ``None`` before the first."""
        if code is None:
            pauses = np.tile(self.first_starts, (len(self.usual), 1))
        else:
            pauses = self.pauses[self.pause_rows[code]]
        passed = (pauses < waited).sum(axis=1, keepdims=True)
        picks = np.minimum(passed + (_N_SAMPLES - passed) * _SHARES, _N_SAMPLES - 1).astype(int)
        rest = np.take_along_axis(pauses, picks, axis=1) - waited
        # Past the longest pause that was seen, it is due now, and may be as late again as it is.
        waits = np.where(rest < 0, -rest * np.maximum(_SHARES - 0.5, 0) / 0.4, rest)
        waits[-1] = 0  # a run ends with its last step
        return waits


def _indicators(columns: Array, width: int) -> sparse.csr_matrix:
    rows = np.arange(len(columns))
    return sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (len(rows), width))


def _fit_ridge(
    design: sparse.csr_matrix, logs: Array, codes: Array, folds: Array
) -> tuple[Array, Array]:
    """Return the weights for what each step's mean leaves, and each row's error when held out."""
    used = np.unique(design.indices)
    rows = design[:, used]

    def solve(kept: Array) -> tuple[Array, Array]:
        counts = np.bincount(codes[kept], minlength=codes.max() + 1)
        means = np.bincount(codes[kept], logs[kept], len(counts)) / np.maximum(counts, 1)
        excess = logs - np.where(counts > 0, means, logs[kept].mean())[codes]
        found = lsqr(rows[kept], excess[kept], damp=_PENALTY**0.5)[0]
        return found, excess - rows @ found

    weights, errors = np.zeros(design.shape[1]), np.zeros(len(logs))
    weights[used], _ = solve(np.arange(len(logs)))
    for fold in np.unique(folds) if len(set(folds)) > 1 else ():
        errors[folds == fold] = solve(np.flatnonzero(folds != fold))[1][folds == fold]
    return weights, errors


def _error_quantiles(errors: Array) -> tuple[Array, Array]:
    """Return rising quantiles, with a far one on either side, and their normal scores."""
    inner = np.quantile(errors, ndtr(_SCORES), method="weibull") + 0.01 * _SCORES
    far = _FAR_SCORE * (inner[-1] - inner[0]) / (_SCORES[-1] - _SCORES[0])
    scores = np.r_[_SCORES[0] - _FAR_SCORE, _SCORES, _SCORES[-1] + _FAR_SCORE]
    return np.r_[inner[0] - far, inner, inner[-1] + far], scores


def _quantiles(frames: Array) -> Array:
    return np.quantile(frames, _SHARES, method="weibull") if len(frames) else np.zeros(_N_SAMPLES)


def _pause_quantiles(
    codes: Array, following: Array, pauses: Array, width: int
) -> tuple[Array, Array]:
    """Return the quantiles of all pauses, of each step's and each pair's; and which one to use."""
    quantiles = [np.zeros(_N_SAMPLES), _quantiles(pauses)]
    rows = np.full((width, width), _ALL_PAUSES, np.int32)
    for groups, table in (codes, rows), (codes * width + following, rows.reshape(-1)):
        for group in np.flatnonzero(np.bincount(groups) >= _LEAST_PAUSES):
            table[group] = len(quantiles)
            quantiles.append(_quantiles(pauses[groups == group]))
    rows[:, -1] = _NO_PAUSE  # a run ends with its last step
    return np.array(quantiles), rows
