"""A cheap upper bound on the similarity of a pattern and a window.

Frames are multiplied by λ, so that the similarity is the mean of exp(-d) over frame distances d.
A frame's *sketch* is its first principal components and the length of what they leave out. No two
frames are further apart as sketches than they really are. Since exp(-d) has curvature at most 1,

    similarity <= exp(-D) + (s + t)² / 2,

where D is the distance between the two mean sketches, and s and t are the root mean square
distances of each side's sketches from their mean. That costs less than one frame distance. It only
spares work: no result depends on the components.
"""

import math
from typing import NamedTuple

import numpy as np

from skaction._core import (
    Array,
    Floats,
    bare,
    fma,
    inline,
    lane,
    lane_sum,
    lanes,
    lanes_less,
    load,
    maximum,
)
from skaction._learn import wild_limit

#: Matching runs in float32, on this many windows or features at a time.
LANES = lanes(np.float32)

_SAMPLE_VALUES = 60_000
#: Keeps squares finite in float32.
_LARGEST = 1e15
_WILD_TIMES, _HARMLESS = 10, 100.0


class Space(NamedTuple):
    """How frames become float32 rows and sketches."""

    lam: float
    centre: Array
    #: (n_features, LANES), with orthonormal or zero columns. The last is zero.
    components: Array


def fit_space(frames: Array, lam: float) -> Space:
    """Find the centre and principal components of a sample of ``frames``."""
    width = frames.shape[1]
    sample = frames[:: max(1, len(frames) // max(100, _SAMPLE_VALUES // width))]
    centre = np.median(sample, axis=0)  # a wild value in a mean would use up float32's digits
    if width < LANES:
        return Space(lam, centre, np.eye(width, LANES))
    sample = sample - centre
    sizes = np.abs(sample).max(axis=1)
    sample = sample[sizes <= wild_limit(sizes, _WILD_TIMES)]
    sample /= np.abs(sample).max() or 1
    axes = np.random.default_rng(0).normal(size=(LANES - 1, width))
    for _ in range(3):  # subspace iteration, with einsum because it starts no BLAS threads
        scores = np.einsum("af,tf->at", axes, sample)
        axes = np.linalg.qr(np.einsum("at,tf->fa", scores, sample))[0].T.copy()
    components = np.zeros((width, LANES))
    components[:, :-1] = axes.T
    return Space(lam, centre, components)


def embed(frames: Array, space: Space) -> tuple[Array, Array]:
    """Return scaled rows, shaped (n_frames, n_vectors, LANES) with zero padding, and sketches."""
    n_frames, width = frames.shape
    rows = np.zeros((n_frames, -(-width // LANES) * LANES), dtype=np.float32)
    sketches = np.empty((n_frames, LANES), dtype=np.float32)
    _embed(frames, space.lam, space.centre, space.components.reshape(width, 2, -1), rows, sketches)
    return rows.reshape(n_frames, rows.shape[1] // LANES, LANES), sketches


@bare
def _embed(
    frames: Array, lam: float, centre: Array, halves: Array, rows: Array, sketches: Array
) -> None:
    """The components come in ``halves``, since a vector holds half as many float64."""
    for t in range(len(frames)):
        low = high = load(halves, (0, 0)) * 0.0
        left_out = 0.0
        for feature in range(len(centre)):
            value = min(max(lam * (frames[t, feature] - centre[feature]), -_LARGEST), _LARGEST)
            rows[t, feature] = value
            left_out += value * value
            low = fma(load(halves, (feature, 0)), value, low)
            high = fma(load(halves, (feature, 1)), value, high)
        for axis in range(LANES // 2):
            sketches[t, axis], sketches[t, LANES // 2 + axis] = lane(low, axis), lane(high, axis)
        left_out -= lane_sum(low * low + high * high)
        sketches[t, LANES - 1] = math.sqrt(max(left_out, 0.0))


def summarise(sketches: Array, starts: Array, lengths: Array) -> Array:
    """Return for each window its mean sketch, followed by its spread about that mean."""
    summaries = np.empty((len(starts), LANES + 1), dtype=np.float32)
    _summarise(sketches, starts, lengths, summaries)
    return summaries


@bare
def _summarise(sketches: Array, starts: Array, lengths: Array, summaries: Array) -> None:
    for i in range(len(starts)):
        start, length = starts[i], lengths[i]
        first = load(sketches, start)
        shift = squares = first * 0.0
        for t in range(start + 1, start + length):
            step = load(sketches, t) - first
            shift = shift + step
            squares = fma(step, step, squares)
        shift = shift / length
        for axis in range(LANES):
            summaries[i, axis] = lane(first + shift, axis)
        summaries[i, LANES] = math.sqrt(max(lane_sum(squares / length - shift * shift), 0.0))


def rounding_margin(sketches: Array, width: int, length: int) -> float:
    """Return a bound on float32's error in a similarity to frames that have these sketches.

    It does not cover a few wild frames, which resemble nothing and would leave the bound no use.
    """
    largest = float(np.abs(sketches).max())
    if largest > _HARMLESS:
        largest = min(largest, max(_HARMLESS, wild_limit(np.abs(sketches).max(1), _WILD_TIMES)))
    return 2e-5 + 6e-8 * (width + length) + 4e-6 * largest


@inline
def may_exceed(pack: Array, at: int, summaries: Array, index: int, floor: Floats) -> int:
    """Return the lanes of ``pack[at]`` whose similarity to ``summaries[index]`` may pass ``floor``.

    ``pack[at]`` is a summary in each lane. The result has a bit for each.
    """
    even = odd = floor * 0.0
    for axis in range(0, LANES, 2):
        gap = load(pack, (at, axis)) - summaries[index, axis]
        even = fma(gap, gap, even)
        gap = load(pack, (at, axis + 1)) - summaries[index, axis + 1]
        odd = fma(gap, gap, odd)
    spread = load(pack, (at, LANES)) + summaries[index, LANES]
    needed = fma(spread * spread, -0.5, floor)
    # exp(-D) > u needs D < -log(u), which is at most (1 - u) / sqrt(u).
    slack = maximum(1.0 - needed, 0.0)
    return lanes_less((even + odd) * needed, slack * slack)
