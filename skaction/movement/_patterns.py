"""The search for a shape that a recording repeats.

Windows of the recording serve as first templates. A template is laid over the recording wherever it
fits, at 0.6 to 1.7 times its length, and rests are what is left between. The windows that it covers
are averaged into a better template. The pattern wins whose windows are most and agree best.
"""

from dataclasses import dataclass

import numpy as np

from skaction._core import Array
from skaction.movement._windows import N_BINS, Scheduler, Windows

#: A repetition's level is within this many of its template's. At the farthest, its correlation
#: counts this much less.
_REACH, _TEMPO_COST = 4, 0.1
#: A window is a repetition from this correlation with a first template, and then from this share of
#: the usual correlation.
_FIRST_FIT, FIT = 0.35, 0.55
#: A window fits less if it is under this share of the usual size, or over its inverse.
_SMALL = 0.3
#: A window's worth grows as these powers of its length, size and agreement with its neighbours. The
#: first is below 1, so that two repetitions are worth more than one window that holds both.
_LENGTH_POWER, _SIZE_POWER, _AGREEMENT_POWER = 0.7, 0.15, 0.3
#: Less agreement or fit than this counts as this much.
_LEAST_LIKENESS = 0.1
#: The fit that a repetition is granted if there is no other.
_LONE_FIT = 0.5
#: First templates at a level, and those of them that are improved.
_N_SEEDS, _N_KEPT = 12, 2
#: A window of this openness is no seed at all.
_OPEN = 0.7
#: Times the way from a shape's start to its end, this is most of its drift.
_DRIFT = np.linspace(-0.4, 0.4, N_BINS)[:, None]


@dataclass(frozen=True)
class Pattern:
    """Two or more windows of one shape."""

    picks: Array
    #: Their mean shape, made to end where it starts; their usual size; and the level searched.
    template: Array
    size: float
    level: int
    #: The usual correlation of one with the mean of the others, and how well neighbours agree.
    fit: float
    agreement: float
    worth: float


class Matcher:
    """Finds patterns of about one level's length, among the windows that are ``free``."""

    def __init__(self, windows: Windows, level: int, free: Array | None = None) -> None:
        self._windows, self._level = windows, level
        self._among = among = windows.between(level - _REACH, level + _REACH)
        self._scheduler = Scheduler(windows, among)
        self._weights = np.maximum(windows.covered[among], 0) ** _LENGTH_POWER
        if free is not None:
            self._weights *= free[among]
        stretched = ((windows.levels[among] - level) / _REACH) ** 2
        self._plausible = np.maximum(1 - _TEMPO_COST * stretched - windows.openness[among] ** 2, 0)

    def search(self) -> Pattern | None:
        """Return the best pattern, if any shape occurs twice."""
        windows, seeds = self._windows, self._seeds()
        found = self.match(_close(windows.shapes(seeds)), windows.sizes[seeds], _FIRST_FIT)
        kept = sorted(found, key=_worth, reverse=True)[:_N_KEPT]
        templates = np.array([pattern.template for pattern in kept])
        sizes, fits = np.reshape([(pattern.size, pattern.fit) for pattern in kept], (-1, 2)).T
        return max(self.match(templates, sizes, FIT * fits), key=_worth, default=None)

    def match(
        self, templates: Array, sizes: Array | float, least_fits: Array | float
    ) -> list[Pattern]:
        """Lay each template over the recording, and return the patterns that come of it."""
        if not len(templates):
            return []
        found = []
        sizes, least_fits = (np.broadcast_to(each, len(templates)) for each in (sizes, least_fits))
        correlations = self._windows.correlations(templates, self._among)
        for fits, size, least in zip(correlations, sizes, least_fits):
            ratios = self._windows.sizes[self._among] / size
            fits = fits * self._plausible * np.minimum(np.minimum(ratios, 1 / ratios) / _SMALL, 1)
            picks = self._scheduler.pick((fits - least) * self._weights)
            if len(picks) > 1:
                found.append(self._judge(picks))
        return found

    def _seeds(self) -> Array:
        """Return the largest closed window of each of some stretches of the recording."""
        windows, own = self._windows, np.arange(self._among.start, self._among.stop)
        own = own[(windows.levels[own] == self._level) & (self._weights > 0)]
        if not len(own):
            return own
        merit = windows.sizes[own] * np.maximum(1 - windows.openness[own] / _OPEN, 0.01) ** 2
        # Stretches stay short: the largest window of a long one is a tracker's fault.
        width = np.clip(len(own) // _N_SEEDS + 1, N_BINS // 2, 2 * N_BINS)
        stretches = np.pad(merit, (0, -len(own) % width)).reshape(-1, width)
        best = stretches.argmax(axis=1) + width * np.arange(len(stretches))
        if len(best) > _N_SEEDS:
            total = merit[best].cumsum()
            shares = (np.arange(_N_SEEDS) + 0.5) / _N_SEEDS
            best = best[np.unique(np.searchsorted(total, shares * total[-1]))]
        return own[best]

    def _judge(self, picks: Array) -> Pattern:
        windows, middle = self._windows, len(picks) // 2
        shapes = windows.shapes(picks)
        total = shapes.sum(axis=0, keepdims=True)
        template = _close(total)
        fit = np.sort(_cosines(shapes, total - shapes) * _cosines(template, total))[middle]
        size, agreement = np.sort(windows.sizes[picks])[middle], windows.agreement(picks)
        worths = np.maximum(agreement, _LEAST_LIKENESS) ** _AGREEMENT_POWER
        worths *= windows.lengths[picks] ** _LENGTH_POWER
        worths *= np.minimum(windows.sizes[picks], size) ** _SIZE_POWER
        worth = max(fit, _LEAST_LIKENESS) * worths.sum()
        return Pattern(picks, template[0], size, self._level, fit, agreement.mean(), worth)


def find_patterns(windows: Windows, free: Array | None = None) -> list[Pattern]:
    """Return the best pattern of every other level, the best first."""
    levels = range(1, windows.levels[-1] - 1, 2)
    found = (Matcher(windows, level, free).search() for level in levels)
    return sorted(filter(None, found), key=_worth, reverse=True)


def worth_alone(points: Array) -> float:
    """Return the worth of one repetition that has no other to agree with."""
    size = np.sqrt(N_BINS * points.var(axis=0).sum())
    return float(_LONE_FIT * len(points) ** _LENGTH_POWER * size**_SIZE_POWER)


def _worth(pattern: Pattern) -> float:
    return pattern.worth


def _close(shapes: Array) -> Array:
    """Return shapes of norm 1 without most of their drift: a repetition ends where it starts."""
    closed = shapes - _DRIFT * (shapes[:, -1:] - shapes[:, :1])
    return closed / (np.sqrt(_dots(closed, closed))[:, None, None] + 1e-12)


def _cosines(one: Array, other: Array) -> Array:
    """Return the cosines of shapes of norm 1 with others."""
    return _dots(one, other) / np.sqrt(_dots(other, other) + 1e-24)


def _dots(one: Array, other: Array) -> Array:
    return np.einsum("ijk,ijk->i", one, other)
