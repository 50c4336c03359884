"""The kernel between prefixes of a recording and a fixed set of landmark recordings."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from skaction._core import Array, stop_flag
from skaction._engine import (
    EVERYTHING,
    NO_SPANS,
    FrameCost,
    Queries,
    Results,
    distances,
    make_rule,
    pack,
    sweep,
)
from skaction._learn import spread_picks
from skaction.prototypes._pooling import product, running_log_moments, running_statistics
from skaction.prototypes._views import Description, Views

_FUSION = FrameCost().fusion
#: Shares of the kernel: the aligned views, the statistics, the moments, and the camera's view.
_ALIGNED, _STATISTICS, _MOMENTS, _SEEN = 0.4, 0.26, 0.19, 0.15
#: The views of parts together count as this many views of the whole.
_PARTS_WEIGHT = 2.5
#: Principal axes kept: by the aligned views together, by each at least, and by the moments.
_ALL_COMPONENTS, _LEAST_COMPONENTS, _MOMENT_COMPONENTS = 128, 16, 20
#: Statistics do best on the columns themselves, so only very wide frames are projected.
_MAX_POOLED, _WIDE_COMPONENTS = 640, 256
_SAMPLE_RECORDINGS, _SAMPLE_FRAMES, _SAMPLE_QUERIES, _SAMPLE_MEMBERS = 128, 24, 32, 5
_LEAST_GAP = 0.05
# In units of the training data's spread. Squares of anything larger could overflow a float32.
_FAR = 1e6


class _Encoded(NamedTuple):
    """One image of a recording: frames to align, and the two kinds of statistics at each cut."""

    aligned: list[Array]
    pooled: list[Array]


class PrefixKernel:
    """A weighted mean of ``exp(-cost / median cost)`` over the views. Threads can share it.

    A prefix is compared with the statistics of the landmarks' prefixes at the nearest length in
    ``grid``, whose index is its *head*. Lengths count the views' steps. ``learnt`` is that
    attribute of an earlier kernel of the same landmarks.
    """

    def __init__(
        self,
        views: Views,
        landmarks: Sequence[Array],
        codes: Array,
        grid: Array,
        learnt: dict[str, Any] | None = None,
    ) -> None:
        self.views, self.grid, self.size = views, grid, len(landmarks)
        self._between = np.sqrt(grid[1:] * grid[:-1])
        self.learnt = learnt or self._learn_projections(landmarks)
        cuts = self.training_cuts(landmarks)
        encoded = [self._encode(frames, row, False)[0] for frames, row in zip(landmarks, cuts)]
        aligned = list(zip(*(each.aligned for each in encoded)))
        self.poses = aligned[0]
        # A limb need not set off when the rest of the body does, so its start is open too.
        example = views.describe(landmarks[0][:1], False)[1][0]
        self.metrics = (
            ["oe_dtw"] * len(example.whole) + ["obe_dtw"] * len(example.parts) + ["oe_dtw"]
        )
        self._packs = [pack(view, dtype=np.float32) for view in aligned]
        self._tables = []
        for kind in range(2):
            by_head = []
            for head in range(len(grid)):
                rows = np.array([each.pooled[kind][head] for each in encoded], dtype=np.float64)
                centre, spread = rows.mean(axis=0), rows.std(axis=0)
                scale = 1 / (spread + 0.1 * spread.mean() + 1e-3) if kind == 0 else 1.0
                table = pack([(rows - centre) * scale], dtype=np.float32, wide=False).blocks
                by_head.append((centre, scale, table))
            self._tables.append(by_head)
        if learnt is None:
            sample = [landmarks[i] for i in spread_picks(self.size, _SAMPLE_QUERIES)]
            self.learnt["medians"] = self._median_costs(sample)
            self.learnt["mirrored"] = ~self._find_sided(landmarks, codes)[codes]

    def training_cuts(self, recordings: Sequence[Array]) -> Array:
        """Return the steps of each recording that each head learns from, a row a recording."""
        return np.minimum(self.grid, self.steps(np.array([len(x) for x in recordings]))[:, None])

    def steps(self, n_frames: Array) -> Array:
        """Return the steps in so many frames."""
        return -(-n_frames // self.views.stride)

    def heads(self, steps: Array) -> Array:
        """Return the head for each count of steps."""
        return np.searchsorted(self._between, steps)

    def pose(self, frames: Array) -> Array:
        """Return a recording as ``poses`` holds the landmarks."""
        return self._encode(frames, np.ones(1, np.intp), False)[0].aligned[0]

    def __call__(self, queries: Sequence[Array], cuts: Array, heads: Array, stop: Array) -> Array:
        """Return (n_queries, n_cuts, n_landmarks) similarities; each row of ``cuts`` ascends."""
        (plain, *mirrored), seen = self._similarities(queries, cuts, heads, stop)
        for image in mirrored:
            plain = np.maximum(plain, image * self.learnt["mirrored"])
        return plain + seen

    def _similarities(
        self, queries: Sequence[Array], cuts: Array, heads: Array, stop: Array
    ) -> tuple[list[Array], Array]:
        """Return the summed terms of the body for each image, and the term of the camera's view."""
        rates = (-1 / self.learnt["medians"][:, heads, None]).astype(np.float32)
        weights = self.learnt["weights"].astype(np.float32)
        bodies = []
        for image in self._images(queries, cuts):
            costs = self._costs(image, cuts, heads, stop)
            terms = (w * np.exp(rate * cost) for w, rate, cost in zip(weights, rates, costs))
            bodies.append(reduce(np.add, islice(terms, len(weights) - 1)))
            if len(bodies) == 1:
                seen = next(terms)
        return bodies, seen

    def _images(self, queries: Sequence[Array], cuts: Array) -> list[Sequence[_Encoded]]:
        reached = (cuts[:, -1] - 1) * self.views.stride + 1
        return list(
            zip(*(self._encode(x[:n], row, True) for x, n, row in zip(queries, reached, cuts)))
        )

    def _costs(
        self, image: Sequence[_Encoded], cuts: Array, heads: Array, stop: Array
    ) -> Iterator[Array]:
        """Yield the costs of each term in turn; the camera's view comes last."""
        for view in range(len(self._packs) - 1):
            yield self._align(image, view, cuts, stop)
        for kind in range(2):
            gaps = self._compare(np.array([each.pooled[kind] for each in image]), kind, heads)
            yield gaps if kind == 0 else gaps * gaps
        yield self._align(image, -1, cuts, stop)

    def _align(self, image: Sequence[_Encoded], view: int, cuts: Array, stop: Array) -> Array:
        frames = np.concatenate([each.aligned[view] for each in image])
        batch = Queries(frames, cuts[:, -1].cumsum() - cuts[:, -1], np.ascontiguousarray(cuts))
        results = Results(np.full((*cuts.shape, self.size), np.inf), NO_SPANS, NO_SPANS)
        packs, rule = self._packs[view], make_rule(self.metrics[view], 0)
        sweep(batch, packs, np.arange(len(packs.members)), rule, _FUSION, EVERYTHING, results, stop)
        return results.cost.astype(np.float32)

    def _compare(self, statistics: Array, kind: int, heads: Array) -> Array:
        gaps = np.empty((*heads.shape, self.size), np.float32)
        for head in np.unique(heads):
            centre, scale, table = self._tables[kind][head]
            rows = ((statistics[heads == head] - centre) * scale).astype(np.float32, order="C")
            out = np.empty((len(rows), len(table), table.shape[2]), np.float32)
            distances(rows, (0, len(rows)), table, (0, len(table)), (0, rows.shape[1]), True, out)
            gaps[heads == head] = out.reshape(len(rows), -1)[:, : self.size]
        return gaps

    def _encode(self, frames: Array, cuts: Array, mirrored: bool) -> list[_Encoded]:
        seen, descriptions = self.views.describe(frames, mirrored)
        cuts = np.ascontiguousarray(cuts)
        encoded = []
        for description in descriptions:
            pooled, moments, *aligned = (
                _project(rows, *axes)
                for rows, axes in zip(_inputs(seen, description), self.learnt["axes"])
            )
            statistics = [running_statistics(pooled, cuts), running_log_moments(moments, cuts)]
            encoded.append(
                _Encoded(*([a.astype(np.float32) for a in part] for part in (aligned, statistics)))
            )
        return encoded

    def _learn_projections(self, recordings: Sequence[Array]) -> dict[str, Any]:
        samples = []
        for index in spread_picks(len(recordings), _SAMPLE_RECORDINGS):
            seen, descriptions = self.views.describe(recordings[index], True)
            steps = spread_picks(len(seen), _SAMPLE_FRAMES)
            for description in descriptions:
                samples.append([rows[steps] for rows in _inputs(seen, description)])
        pooled, moments, *aligned = (np.concatenate(rows) for rows in zip(*samples))
        count = max(_LEAST_COMPONENTS, _ALL_COMPONENTS // len(aligned))
        axes = [(pooled.mean(axis=0), np.empty((0, 0))), _find_axes(moments, _MOMENT_COMPONENTS)]
        if pooled.shape[1] > _MAX_POOLED:
            axes[0] = _find_axes(pooled, _WIDE_COMPONENTS)
        axes += [_find_axes(rows, count) for rows in aligned]
        n_whole = len(description.whole)
        # A limb that hardly moves in training says little. A user's groups may differ in units.
        parts = np.array([rows.var(axis=0).mean() + 1e-12 for rows in aligned[n_whole:-1]])
        parts = parts if self.views.groups is None else np.ones_like(parts)
        weights = np.concatenate([np.ones(n_whole), _PARTS_WEIGHT * parts / parts.sum()])
        weights = np.append(_ALIGNED * weights / weights.sum(), [_STATISTICS, _MOMENTS, _SEEN])
        return {"axes": axes, "weights": weights}

    def _median_costs(self, sample: Sequence[Array]) -> Array:
        """Return the scale of each term at each head."""
        cuts = self.training_cuts(sample)
        heads = np.broadcast_to(np.arange(len(self.grid)), cuts.shape)
        costs = self._costs(self._images(sample, cuts)[0], cuts, heads, stop_flag())
        # The mean steps in where most recordings are alike, and the floor where all are.
        medians = np.array(
            [np.maximum(np.median(c, axis=(0, 2)), c.mean(axis=(0, 2)) / 4) for c in costs]
        )
        medians[-2] *= 2  # a Gaussian of squared distances
        return np.maximum(medians, 1e-3).astype(np.float64)

    def _find_sided(self, landmarks: Sequence[Array], codes: Array) -> Array:
        """Tell for each class whether its mirror image resembles another class, or the reverse.

        It does if mirroring closes half of the gap between the two. Such a class must not match
        mirror images.
        """
        counts = np.bincount(codes)
        twins = np.zeros((len(counts), len(counts)), bool)
        for code in range(len(counts) if self.views.mirrors else 0):
            picks = np.flatnonzero(codes == code)[spread_picks(counts[code], _SAMPLE_MEMBERS)]
            sample = [landmarks[i] for i in picks]
            cuts = self.training_cuts(sample)[:, -1:]
            images, _ = self._similarities(sample, cuts, np.full_like(cuts, -1), stop_flag())
            plain, mirrored = (np.bincount(codes, k.mean(axis=(0, 1))) / counts for k in images)
            own = plain[code]
            if counts[code] > 1:  # leave out each recording's match with itself
                own = (own * counts[code] - (1 - _SEEN)) / (counts[code] - 1)
            twins[code] = mirrored - plain > np.maximum(own - plain, _LEAST_GAP) / 2
        np.fill_diagonal(twins, False)
        return (twins | twins.T).sum(axis=1) > 0


def _inputs(seen: Array, description: Description) -> list[Array]:
    return [description.pooled, description.whole[0], *description.whole, *description.parts, seen]


def _find_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """Return the centre and leading axes, halfway whitened and with a mean variance of 1."""
    centre = rows.mean(axis=0)
    _, spreads, axes = randomized_svd(rows - centre, min(count, *rows.shape), random_state=0)
    variances = spreads**2 / len(rows)
    variances += 1e-3 * variances[0] + 1e-8
    scales = variances**-0.25 / np.sqrt(np.mean(np.sqrt(variances)))
    return centre, np.ascontiguousarray(axes.T * scales)


def _project(rows: Array, centre: Array, axes: Array) -> Array:
    """Return centred rows along ``axes``, or along their own columns where those are empty."""
    rows = np.subtract(rows, centre, order="C")
    return np.clip(product(rows, axes) if len(axes) else rows, -_FAR, _FAR)
