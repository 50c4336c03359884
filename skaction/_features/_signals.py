"""Frames of any features, such as a wearable's: their levels, and their changes at many speeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._core import Array, kernel, part
from skaction._features._describer import Describer, keep_of
from skaction._learn import Linear, principal_axes, sample_frames

_SAMPLE = 2048
#: Wider frames are cut to their principal axes.
MAX_SIGNALS = 64
# A value is wild this many times the usual range outside it. For one frame it is ignored, and
# after that it counts up to the second bound.
_WILD, _UTMOST = 2.0, 10.0
_LEAST_LENGTH = 0.05


@part("Filters")
class Filters(NamedTuple):
    """How signals are smoothed and compared with their past."""

    #: The weight of the past in the fine value, and in the coarse level and the energy.
    smoothing: float
    coarse: float
    #: The change is over this many frames, times this weight.
    lag: int
    weight: float
    #: The weight of the past in each of a cascade of ever slower averages.
    cascade: Array


def learn_signals(
    recordings: Sequence[Array],
    fine: float,
    coarse: float,
    slow: float,
    *,
    keep_columns: bool = False,
) -> "Signals":
    """Learn how to describe such recordings; the three times are in frames."""
    flat = [frames.reshape(len(frames), -1) for frames in recordings]
    # Of each recording's extremes, so that brief peaks count and a few glitches do not.
    pieces = [piece for x in flat for piece in np.array_split(x, min(len(x), -(-8 // len(flat))))]
    spare = -(-len(pieces) // 10) * (len(pieces) > 2)
    low = np.sort([piece.min(axis=0) for piece in pieces], axis=0)[spare]
    high = np.sort([piece.max(axis=0) for piece in pieces], axis=0)[-1 - spare]
    span = np.where(high > low, high - low, np.inf)
    sample = sample_frames(flat, _SAMPLE)
    sample = np.where(np.abs(sample - (low + high) / 2) > (_WILD + 0.5) * span, high, sample)
    spread = sample.std(axis=0)
    # A column that never varies has no unit to go by, and nothing to tell.
    scale = 1 / np.where(spread > 1e-9 * np.abs(sample).max(axis=0), spread, np.inf)
    centre, axes = sample.mean(axis=0), np.empty((0, 0))
    if len(scale) > MAX_SIGNALS and not keep_columns:
        axes = principal_axes((sample - centre) * scale, MAX_SIGNALS, whiten=0.25)[1]
    times = fine * 2.0 ** np.arange(max(np.log2(slow / fine), 1) + 2)
    filters = Filters(
        keep_of(fine), keep_of(coarse), max(round(coarse), 1), 1.0, keep_of(2 * times)
    )
    bounds = np.array([[low - k * span, high + k * span] for k in (_WILD, _UTMOST)])
    return Signals(bounds, centre, scale, axes, filters)


@part("SignalCleaning")
class SignalCleaning(NamedTuple):
    """The last standardised row, and which of its values were wild."""

    last: Array
    wild: Array


@part("SignalHistory")
class SignalHistory(NamedTuple):
    """The frames so far, and the filters' rows."""

    n_frames: int
    past: Array


@part("Signals")
@dataclass(frozen=True, eq=False)
class Signals(Describer[SignalCleaning, SignalHistory]):
    """Describes frames without a layout. No column's unit or offset matters."""

    bounds: Array
    centre: Array
    scale: Array
    #: The principal axes of wide frames, or else empty.
    axes: Array
    filters: Filters

    @property
    def n_bands(self) -> int:
        """The number of speeds at which changes are described."""
        return max(len(self.filters.cascade) - 1, 0)

    @cached_property
    def _project(self) -> Linear | None:
        return Linear(self.axes, dtype=np.float64) if self.axes.size else None

    def _widths(self) -> dict[str, int]:
        width = self._project.width if self._project else len(self.centre)
        names = ("value", "change", "size", "level", "heading", "energy", "shift")
        return dict.fromkeys(names, width) | dict.fromkeys(("bands", "bends"), self.n_bands * width)

    def inputs(self, columns: list[int]) -> Array:
        return np.concatenate([self.blocks[name][columns] for name in ("value", "change")])

    def clean(
        self, state: SignalCleaning | None, frames: Array
    ) -> tuple[SignalCleaning, Array, Array]:
        rows = np.array(frames.reshape(len(frames), -1), order="C")
        last = np.zeros((2, rows.shape[1])) if state is None else np.array(state)
        _standardise(rows, self.bounds, self.centre, self.scale, last)
        rows = self._project(rows) if self._project else rows
        return SignalCleaning(*last), rows, np.zeros(len(rows), np.int8)

    def follow(
        self, state: SignalHistory | None, frames: Array, cuts: Array, stride: int
    ) -> tuple[SignalHistory, Array]:
        size = _N_KEPT + self.filters.lag + 1 + len(self.filters.cascade)
        count, past = state or (0, frames[:1].repeat(size, axis=0))
        past = np.array(past)
        summaries = _filter(frames, self.filters, past, count, stride)
        return SignalHistory(count + len(frames), past), summaries


@kernel
def _standardise(rows: Array, bounds: Array, centre: Array, scale: Array, last: Array) -> None:
    """Standardise rows in place; ``last`` holds the last row, and which of its values were wild."""
    for row in rows:
        for k in range(len(row)):
            wild = not bounds[0, 0, k] <= row[k] <= bounds[0, 1, k]
            if last[1, k] or not wild:
                value = min(max(row[k], bounds[1, 0, k]), bounds[1, 1, k])
                last[0, k] = (value - centre[k]) * scale[k]
            row[k], last[1, k] = last[0, k], wild


# The rows of a state, which are followed by a ring of recent values and then by the cascade.
_FIRST, _LAST, _LEVEL, _ENERGY, _N_KEPT = range(5)


@kernel
def _filter(frames: Array, filters: Filters, past: Array, count: int, stride: int) -> Array:
    width, size, n_bands = frames.shape[1], filters.lag + 1, max(len(filters.cascade) - 1, 0)
    ring, slow = past[_N_KEPT : _N_KEPT + size], past[_N_KEPT + size :]
    out = np.empty((len(range(-count % stride, len(frames), stride)), 7 + 2 * n_bands, width))
    if not count:
        past[_ENERGY] = 0.0
    step = 0
    for t in range(count, count + len(frames)):
        now, last, lagged = t % size, (t + size - 1) % size, (t + 1) % size
        for k in range(width):
            new = frames[t - count, k]
            ring[now, k] = new + filters.smoothing * (ring[last, k] - new)
            past[_LEVEL, k] = new + filters.coarse * (past[_LEVEL, k] - new)
            jump, past[_LAST, k] = abs(new - past[_LAST, k]), new
            past[_ENERGY, k] = jump + filters.coarse * (past[_ENERGY, k] - jump)
        for level, keep in enumerate(filters.cascade):
            for k in range(width):
                new = slow[level - 1, k] if level else ring[now, k]
                slow[level, k] = new + keep * (slow[level, k] - new)
        if t % stride:
            continue
        squares = 0.0
        for k in range(width):
            change = filters.weight * (ring[now, k] - ring[lagged, k])
            squares += change**2
            out[step, 0, k], out[step, 1, k] = ring[now, k], change
            out[step, 2, k], out[step, 3, k] = np.sqrt(abs(change)), past[_LEVEL, k]
            out[step, 5, k] = np.sqrt(past[_ENERGY, k])
            out[step, 6, k] = past[_LEVEL, k] - past[_FIRST, k]
        # The root keeps fast movement from drowning the direction of slow movement.
        root = 1 / np.sqrt(np.sqrt(squares) + _LEAST_LENGTH)
        for k in range(width):
            out[step, 4, k] = out[step, 1, k] * root
        for level in range(n_bands):
            for k in range(width):
                band = (slow[level - 1, k] if level else ring[now, k]) - slow[level, k]
                out[step, 7 + level, k] = band
                out[step, 7 + n_bands + level, k] = 2 * band - slow[level, k] + slow[level + 1, k]
        step += 1
    return out.reshape(len(out), out.shape[1] * width)
