"""Every stretch of a recording, at every length, in a form that is quick to match with a template.

A window is ``N_BINS`` means over equal parts of a stretch. Less its own mean and divided by its own
size, it is a shape: the same for a slow or a shallow repetition, and after the camera has moved.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from skaction._core import Array, bare

N_BINS = 16
#: The shortest window, in frames, and the ratio between one level's length and the next one's.
_SHORTEST, _RATIO = 6.0, 2 ** (1 / 5)
#: A window may hang this many bins over an end of the recording, and over its neighbour.
_OVERHANG, _OVERLAP = 3, 1


@dataclass(frozen=True)
class Windows:
    """Window i holds ``bins[i : i + N_BINS]``. The other arrays have an entry for each window."""

    bins: Array
    #: In frames, with fractions. Levels rise, and each has windows of one length, a bin apart.
    starts: Array
    lengths: Array
    levels: Array
    #: The frames that lie within the recording; 0 for what is no window, where two levels meet.
    covered: Array
    #: The norm about the window's mean.
    sizes: Array

    @classmethod
    def over(cls, points: Array) -> Self:
        """Lay windows over (n_frames, n_axes) points."""
        n_frames = len(points)
        longest = max(1.1 * n_frames, _SHORTEST)
        level_lengths = _SHORTEST * _RATIO ** np.arange(
            np.log(longest / _SHORTEST) // np.log(_RATIO) + 1
        )
        before = points.cumsum(axis=0) - points
        means, firsts = zip(*(_bins(points, before, length / N_BINS) for length in level_lengths))
        bins, n_windows = np.concatenate(means), sum(map(len, means)) - N_BINS + 1
        counts = [len(level) for level in means]
        levels = np.repeat(np.arange(len(means)), counts)[:n_windows]
        starts, lengths = np.concatenate(firsts)[:n_windows], level_lengths[levels]
        covered = np.minimum(starts + lengths, n_frames) - np.maximum(starts, 0)
        covered[np.cumsum(counts)[levels] - np.arange(n_windows) < N_BINS] = 0
        squares = sum(_window_sums(axis**2) - _window_sums(axis) ** 2 / N_BINS for axis in bins.T)
        return cls(bins, starts, lengths, levels, covered, np.sqrt(np.maximum(squares, 1e-10)))

    @cached_property
    def openness(self) -> Array:
        """How far each shape ends from where it starts."""
        return (
            np.linalg.norm(self.bins[N_BINS - 1 :] - self.bins[: 1 - N_BINS], axis=1) / self.sizes
        )

    def between(self, first_level: int, last_level: int) -> slice:
        return slice(*np.searchsorted(self.levels, [first_level, last_level + 1]))

    def spans(self, picks: Array) -> list[tuple[int, int]]:
        """Return the frames of these windows, roughly."""
        starts = np.maximum(self.starts[picks], 0)
        return list(zip(starts.astype(int), (starts + self.covered[picks]).astype(int)))

    def shapes(self, picks: Array) -> Array:
        """Return (len(picks), N_BINS, n_axes) shapes, each of mean 0 and norm 1."""
        bins = self.bins[picks[:, None] + np.arange(N_BINS)]
        return (bins - bins.mean(axis=1, keepdims=True)) / self.sizes[picks, None, None]

    def agreement(self, picks: Array) -> Array:
        """Return how well each of two or more windows agrees with its neighbours, from 0 to 1.

        This is Lin's concordance. Unlike a correlation, it falls where size or level differ.
        """
        steps = np.diff(self.bins[picks[:, None] + np.arange(N_BINS)], axis=0)
        steps -= steps.mean(axis=1).sum(axis=0) / len(picks)  # a steady drift
        squares = self.sizes[picks] ** 2
        pairs = np.maximum(1 - (steps**2).sum(axis=(1, 2)) / (squares[1:] + squares[:-1]), 0)
        return (np.append(pairs[0], pairs) + np.append(pairs, pairs[-1])) / 2

    def correlations(self, templates: Array, among: slice) -> Array:
        """Return (n_templates, n_windows) correlations with shapes of mean 0 and norm 1."""
        flat, products = (
            templates.reshape(len(templates), -1),
            np.empty((len(templates), among.stop - among.start)),
        )
        # Every N_BINS-th window starts where the last one ends: they form a matrix, with no copy.
        for offset in range(N_BINS):
            own, first = products[:, offset::N_BINS], among.start + offset
            own[:] = (
                flat @ self.bins[first : first + own.shape[1] * N_BINS].reshape(-1, flat.shape[1]).T
            )
        return products / self.sizes[among]

    def apart_from(self, picks: Array) -> Array:
        """Tell which windows share little with those picked, which are in order of time."""
        edges = np.column_stack([self.starts[picks], self.starts[picks] + self.lengths[picks]])
        edges = np.maximum.accumulate(edges.ravel())
        taken = np.cumsum(np.diff(edges, prepend=edges[0]) * (np.arange(len(edges)) % 2))
        shared = np.interp(self.starts + self.lengths, edges, taken) - np.interp(
            self.starts, edges, taken
        )
        return shared < self.lengths * _OVERHANG / N_BINS


class Scheduler:
    """Picks, among some windows, those that do not overlap and have the greatest total gain."""

    def __init__(self, windows: Windows, among: slice) -> None:
        starts, lengths = windows.starts[among], windows.lengths[among]
        slack = lengths * _OVERLAP / N_BINS
        ends = starts + lengths - slack
        self.among, self._order = among, np.argsort(ends, kind="stable")
        self._n_earlier = np.searchsorted(ends[self._order], (starts + slack)[self._order])

    def pick(self, gains: Array) -> Array:
        """Return indices into all windows, in order of time."""
        totals, picks = np.zeros(len(gains) + 1), np.empty(len(gains), np.intp)
        count = _schedule(gains, self._order, self._n_earlier, totals, picks)
        return self.among.start + picks[:count][::-1]


@bare
def _schedule(gains: Array, order: Array, n_earlier: Array, totals: Array, picks: Array) -> int:
    """Solve weighted interval scheduling. Write the picks, last first, and return their count."""
    for i in range(len(order)):
        taken = totals[n_earlier[i]] + gains[order[i]]
        totals[i + 1] = taken if taken > totals[i] else totals[i]
    count, i = 0, len(order)
    while i > 0:
        if totals[i] > totals[i - 1]:
            picks[count] = order[i - 1]
            count += 1
            i = n_earlier[i - 1]
        else:
            i -= 1
    return count


def _bins(points: Array, before: Array, width: float) -> tuple[Array, Array]:
    """Return the mean and the start of each bin, given the sum of the points before each frame."""
    edges = width * np.arange(-_OVERHANG, max(len(points) / width, N_BINS) + _OVERHANG + 1)
    frames = np.clip(edges.astype(np.intp), 0, len(points) - 1)  # the ends are held
    sums = before[frames] + (edges - frames)[:, None] * points[frames]
    return np.diff(sums, axis=0) / width, edges[:-1]


def _window_sums(values: Array) -> Array:
    return np.convolve(values, np.ones(N_BINS), "valid")
