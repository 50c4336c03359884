"""Frames of any features, such as a wearable's: their levels, and their changes at many speeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._core import Array, bare, part
from skaction._features._describer import Describer, keep_of
from skaction._learn import Fences, Linear, blend, principal_axes, sample_frames

_SAMPLE, _LEAST_PIECES = 2048, 8
#: Wider frames are cut to their principal axes.
MAX_SIGNALS = 64
# A value is wild this many times the usual range outside it. For one frame it is ignored, and
# after that it counts up to the second bound.
_WILD, _UTMOST = 2.0, 10.0
_LEAST_LENGTH = 0.05
#: The table's blocks, which the bands and bends follow.
_BLOCKS = ("value", "change", "size", "level", "heading", "energy", "shift")
_VALUE, _CHANGE, _SIZE, _LEVEL, _HEADING, _ENERGY, _SHIFT, _N_BLOCKS = range(len(_BLOCKS) + 1)
#: The rows of a history, which a ring of recent values and then the cascade follow.
_FIRST, _LAST, _PAST_LEVEL, _PAST_ENERGY, _N_KEPT = range(5)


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
    codes: Array,
    keep_columns: bool = False,
    one_unit: bool = False,
) -> "Signals":
    """Learn how to describe recordings of the classes ``codes``; the three times are in frames.

    Each column is brought to a spread of 1; or with ``one_unit``, all of them together.
    """
    flat = [frames.reshape(len(frames), -1) for frames in recordings]
    usual, sample = _usual_range(flat, codes), sample_frames(flat, _SAMPLE)
    wild = usual.widened(_WILD)
    sample = np.where(wild.clip(sample) == sample, sample, usual.high)
    spread = sample.std(axis=0)
    # A column that never varies has no unit to go by, and nothing to tell.
    scale = 1 / np.where(spread > 1e-9 * np.abs(sample).max(axis=0), spread, np.inf)
    if one_unit and spread.any():
        scale = (scale > 0) / np.sqrt(np.mean(spread**2))
    centre, axes = sample.mean(axis=0), np.empty((0, 0))
    if len(scale) > MAX_SIGNALS and not keep_columns:
        axes = principal_axes((sample - centre) * scale, MAX_SIGNALS, whiten=0.25)[1]
    times = fine * 2.0 ** np.arange(max(np.log2(slow / fine), 1) + 2)
    filters = Filters(
        keep_of(fine), keep_of(coarse), max(round(coarse), 1), 1.0, keep_of(2 * times)
    )
    return Signals(wild, usual.widened(_UTMOST), centre, scale, axes, filters)


def _usual_range(recordings: list[Array], codes: Array) -> Fences:
    """Return the range that nine in ten recordings stay within, and half of those of each class.

    It is of the recordings' extremes, so that brief peaks count and a few glitches do not.
    """
    n_pieces = -(-_LEAST_PIECES // len(recordings))
    pieces = [np.array_split(x, min(len(x), n_pieces)) for x in recordings]
    extremes = [np.array([[-x.min(axis=0), x.max(axis=0)] for x in own]) for own in pieces]
    ranked = np.sort(np.concatenate(extremes), axis=0)
    spare = -(-len(ranked) // 10) * (len(ranked) > 2)
    reach, whole = ranked[-1 - spare], np.array([own.max(axis=0) for own in extremes])
    # What most of a class's recordings show, such as an impact, is its mark however rare it is.
    for code in np.flatnonzero(np.bincount(codes) > 1):
        reach = np.maximum(reach, np.quantile(whole[codes == code], 0.5, axis=0, method="lower"))
    return Fences(-reach[0], reach[1])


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

    wild: Fences
    utmost: Fences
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

    @cached_property
    def _bounds(self) -> Array:
        return np.array([self.wild.low, self.wild.high, self.utmost.low, self.utmost.high])

    def _widths(self) -> dict[str, int]:
        width = self._project.width if self._project else len(self.centre)
        return dict.fromkeys(_BLOCKS, width) | dict.fromkeys(
            ("bands", "bends"), self.n_bands * width
        )

    def inputs(self, columns: list[int]) -> Array:
        return np.concatenate([self.blocks[name][columns] for name in ("value", "change")])

    def clean(
        self, state: SignalCleaning | None, frames: Array
    ) -> tuple[SignalCleaning, Array, Array]:
        rows = np.array(frames.reshape(len(frames), -1), order="C")
        last = np.zeros((2, rows.shape[1])) if state is None else np.array(state)
        _standardise(rows, self._bounds, self.centre, self.scale, last)
        rows = self._project(rows) if self._project else rows
        return SignalCleaning(*last), rows, np.zeros(len(rows), np.int8)

    def follow(
        self, state: SignalHistory | None, frames: Array, cuts: Array, stride: int
    ) -> tuple[SignalHistory, Array]:
        size = _N_KEPT + self.filters.lag + 1 + len(self.filters.cascade)
        count, past = state or (0, frames[:1].repeat(size, axis=0))
        past = np.array(past)
        if not count:
            past[_PAST_ENERGY] = 0.0
        n_steps = len(range(-count % stride, len(frames), stride))
        out = np.empty((n_steps, _N_BLOCKS + 2 * self.n_bands, frames.shape[1]))
        _filter(np.require(frames, requirements=["C", "W"]), self.filters, past, count, stride, out)
        return SignalHistory(count + len(frames), past), out.reshape(
            n_steps, np.prod(out.shape[1:])
        )


@bare
def _standardise(rows: Array, bounds: Array, centre: Array, scale: Array, state: Array) -> None:
    """Standardise rows in place; ``state`` is the last row, and which of its values were wild."""
    low, high, least, greatest = bounds[0], bounds[1], bounds[2], bounds[3]
    last, was_wild = state[0], state[1]
    for t in range(len(rows)):
        for k in range(len(last)):
            value = rows[t, k]
            wild = value < low[k] or value > high[k]
            if was_wild[k] or not wild:
                last[k] = (min(max(value, least[k]), greatest[k]) - centre[k]) * scale[k]
            rows[t, k], was_wild[k] = last[k], wild


@bare
def _filter(
    frames: Array, filters: Filters, past: Array, count: int, stride: int, out: Array
) -> None:
    width, size, step = frames.shape[1], filters.lag + 1, 0
    level, energy, previous = past[_PAST_LEVEL], past[_PAST_ENERGY], past[_LAST]
    first_stage, n_bands = _N_KEPT + size, (out.shape[1] - _N_BLOCKS) // 2
    for t in range(count, count + len(frames)):
        value, before = past[_N_KEPT + t % size], past[_N_KEPT + (t + size - 1) % size]
        for k in range(width):
            new = frames[t - count, k]
            value[k] = blend(new, before[k], filters.smoothing)
            level[k] = blend(new, level[k], filters.coarse)
            energy[k] = blend(abs(new - previous[k]), energy[k], filters.coarse)
            previous[k] = new
        faster = value
        for stage in range(len(filters.cascade)):
            slower = past[first_stage + stage]
            for k in range(width):
                slower[k] = blend(faster[k], slower[k], filters.cascade[stage])
            faster = slower
        if t % stride:
            continue
        row, lagged, squares = out[step], past[_N_KEPT + (t + 1) % size], 0.0
        for k in range(width):
            change = filters.weight * (value[k] - lagged[k])
            squares += change * change
            row[_VALUE, k], row[_CHANGE, k], row[_SIZE, k] = value[k], change, np.sqrt(abs(change))
            row[_LEVEL, k], row[_ENERGY, k] = level[k], np.sqrt(energy[k])
            row[_SHIFT, k] = level[k] - past[_FIRST, k]
        # The root keeps fast movement from drowning the direction of slow movement.
        root = 1 / np.sqrt(np.sqrt(squares) + _LEAST_LENGTH)
        for k in range(width):
            row[_HEADING, k] = row[_CHANGE, k] * root
        faster = value
        for stage in range(n_bands):
            slower, next_slower = past[first_stage + stage], past[first_stage + stage + 1]
            for k in range(width):
                band = faster[k] - slower[k]
                row[_N_BLOCKS + stage, k] = band
                row[_N_BLOCKS + n_bands + stage, k] = 2 * band - slower[k] + next_slower[k]
            faster = slower
        step += 1
