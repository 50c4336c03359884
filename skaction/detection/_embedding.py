"""The few directions in which a detector compares frames, and summaries of spans in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

from skaction._body import Skeleton
from skaction._core import Array, bare, part
from skaction._features import Describer, learn_body, learn_signals
from skaction._learn import Linear, picks_by_class, principal_axes
from skaction.detection._annotations import recordings_per_class, usual_lengths

N_DIRECTIONS = 48
#: The steps in a shortish class's usual span, and the fewest in the shortest class's.
_STEPS, _LEAST_STEPS = 16, 6
#: The directions are learnt from so many spans, each cut to so many steps and averaged in parts.
_SAMPLE_SPANS, _SAMPLE_STEPS, _PARTS = 320, 144, 8
#: A wider table is first cut to its principal axes.
_MOST_COLUMNS, _N_PRINCIPAL = 768, 192
#: The way that a body faces is its mean over about this many steps.
_FACING_STEPS = 12
_BODY = ("motion", "pose", "change", "speed", "gaps", "gaps change", "bones")
_SIGNALS = ("level", "heading", "energy", "size", "bands")
#: So few recordings a class cannot show which postures are the performer's own. Then motion alone
#: describes a body, if the classes' motions differ by this share of their size.
_FEW_RECORDINGS, _DISTINCT = 3, 0.6
#: A class holds still if it moves less than these shares of how all frames differ, and of a step.
_STILL, _JITTER = 0.16, 0.5
#: Below this share of a span's mean speed, a step begins to count as a pause.
_PAUSE_SPEED = 0.5

#: What the describer remembers of the frames so far: for cleaning them, and for following them.
History = tuple[object, object]


@part("Embedding")
@dataclass(frozen=True)
class Embedding:
    """Turns frames into a point for every ``stride``-th, a *step*. Points have a spread of 1."""

    describer: Describer
    #: The values in a frame.
    n_features: int
    stride: int
    #: A point is ``(table[:, columns] - centre) @ axes``.
    columns: Array
    centre: Array
    axes: Array
    #: Each direction's spread in training.
    spreads: Array

    @classmethod
    def learn(
        cls,
        recordings: Sequence[Array],
        spans: Array,
        skeleton: Skeleton | None,
        *,
        mirror: bool,
        orient: bool,
        one_unit: bool,
    ) -> tuple[Self, "Movement"]:
        """Learn the directions in which the classes differ, and how to tell which classes move."""
        usual = usual_lengths(spans)
        stride = max(round(min(np.quantile(usual, 0.25) / _STEPS, usual.min() / _LEAST_STEPS)), 1)
        clips, codes = _sample_clips(recordings, spans, stride)
        describer: Describer
        names: tuple[str, ...]
        if skeleton is None:
            times, names = (max(stride / 4, 1), stride, 2 * stride), _SIGNALS
            describer = learn_signals(clips, *times, codes=codes, one_unit=one_unit)
        else:
            lag = max(stride / 2, 2)
            describer = learn_body(
                skeleton, clips, lag, mirror, orient, codes=codes, facing_steps=_FACING_STEPS
            )
            names = (*_BODY, *(name for name in describer.blocks if name.startswith("hand")))
        columns, blocks = describer.columns(*names), [describer.blocks[name] for name in names]
        sketches = _sketch_images(describer, clips, stride, columns)

        # Each block of columns counts alike.
        centre, variances = sketches.mean(axis=(0, 1, 2)), sketches.var(axis=(0, 1, 2))
        widths = [len(block) for block in blocks]
        totals = np.add.reduceat(variances, np.cumsum([0, *widths[:-1]]))
        scale = np.repeat((len(blocks) * totals + 1e-9) ** -0.5, widths)
        sketches = (sketches - centre) * scale
        # Of signals, only the levels show movement: the other columns jitter even in a smooth one.
        judged = len(columns) if skeleton else widths[0]
        movement = Movement(
            columns[:judged], scale[:judged] * (1 if skeleton else len(blocks)) ** 0.5
        )

        kept = slice(None)
        if (
            names == _BODY
            and recordings_per_class(spans) <= _FEW_RECORDINGS
            and movement.find_moving(describer, stride, recordings, spans).all()
            and _are_distinct(sketches[0, ..., : widths[0]], codes)
        ):
            kept = slice(widths[0])
        spreads, axes = _directions(sketches[..., kept], codes)
        axes = scale[kept, None] * axes
        return cls(
            describer, clips[0].shape[1], stride, columns[kept], centre[kept], axes, spreads
        ), movement

    def step(self, history: History | None, frames: Array) -> tuple[History, Array]:
        """Return the next state, and the new points."""
        history, summaries = self._summarise(history, frames)
        if not len(summaries):
            return history, np.empty((0, len(self.spreads)), np.float32)
        return history, self._project(self.describer.table(summaries))

    def images(self, frames: Array) -> Array:
        """Return a whole recording's points as they are, and then as each mirror image's."""
        summaries, images = self._summarise(None, frames)[1], range(self.describer.n_images)
        return np.array([self._project(self.describer.table(summaries, image)) for image in images])

    def _summarise(self, history: History | None, frames: Array) -> tuple[History, Array]:
        cleaning, following = history or (None, None)
        cleaning, frames, cuts = self.describer.clean(cleaning, frames)
        following, summaries = self.describer.follow(following, frames, cuts, self.stride)
        return (cleaning, following), summaries

    @cached_property
    def _project(self) -> Linear:
        return Linear(self.axes, self.centre, self.columns)


@part("Movement")
@dataclass(frozen=True)
class Movement:
    """Tells the classes that move from those that are a held pose or a steady activity."""

    #: Columns of the describer's table, and the factors that give them a spread of 1 in all.
    columns: Array
    scale: Array

    def find_moving(
        self, describer: Describer, stride: int, recordings: Sequence[Array], spans: Array
    ) -> Array:
        """Return whether each class moves. One without a span does not."""
        clips, codes = _sample_clips(recordings, spans, stride)
        tables = [describer.describe(clip, stride)[:, self.columns] * self.scale for clip in clips]
        moved = np.array([spread(sketch(table, _PARTS)) for table in tables])
        steps = np.array([np.linalg.norm(np.diff(x, axis=0)) / len(x) ** 0.5 for x in tables])
        moving = np.zeros(codes.max(initial=0) + 1, bool)
        for code in np.unique(codes):
            least = max(_STILL, _JITTER * np.median(steps[codes == code]))
            moving[code] = np.median(moved[codes == code]) > least
        return moving


def _sample_clips(
    recordings: Sequence[Array], spans: Array, stride: int
) -> tuple[list[Array], Array]:
    """Return the frames and classes of a bounded sample of the spans."""
    some = spans[picks_by_class(spans["code"], _SAMPLE_SPANS)] if len(spans) else spans
    bounds = some[["recording", "start", "end"]].tolist()
    return [recordings[i][a:b][: _SAMPLE_STEPS * stride] for i, a, b in bounds], some["code"]


def _sketch_images(describer: Describer, clips: list[Array], stride: int, columns: Array) -> Array:
    """Return (n_images, n_clips, n_parts, n_columns) sketches of the describer's tables."""
    sketches = np.empty((describer.n_images, len(clips), _PARTS, len(columns)))
    for index, clip in enumerate(clips):
        summaries = describer.follow(None, *describer.clean(None, clip)[1:], stride)[1]
        for image in range(describer.n_images):
            sketches[image, index] = sketch(describer.table(summaries, image)[:, columns], _PARTS)
    return sketches


def _are_distinct(sketches: Array, codes: Array) -> bool:
    means = np.array([sketches[codes == code].mean(axis=0).ravel() for code in np.unique(codes)])
    sizes = np.linalg.norm(means, axis=1)
    near = squareform(pdist(means)) < _DISTINCT * np.minimum.outer(sizes, sizes)
    return bool(near.sum() <= len(means))


def _directions(sketches: Array, codes: Array) -> tuple[Array, Array]:
    """Return the spreads and directions in which sketches vary most, and least within a class.

    What two performances of one action disagree on is mostly the performer.
    """
    width, basis = sketches.shape[-1], None
    if width > _MOST_COLUMNS:
        basis = principal_axes(sketches.reshape(-1, width), _N_PRINCIPAL, whiten=0)[1]
        basis /= np.linalg.norm(basis, axis=0)
        sketches = sketches @ basis
    classes = [sketches[:, codes == code] for code in np.unique(codes)]
    residuals = np.concatenate([own - own.mean(axis=1, keepdims=True) for own in classes], axis=1)
    total, within = (_covariance(each) for each in (sketches, residuals))
    within *= width / (within.trace() + 0.05 * total.trace() + 1e-12)
    variances, axes = eigh(total, within + np.eye(len(within)))
    variances = np.maximum(variances[::-1][:N_DIRECTIONS], 1e-12)
    unit = np.sqrt(variances.sum())
    axes = axes[:, ::-1][:, :N_DIRECTIONS] / unit
    axes = axes if basis is None else basis @ axes
    # An axis's sign is arbitrary, and rounding must not decide it.
    return np.sqrt(variances) / unit, axes * np.where(np.cos(np.arange(width)) @ axes < 0, -1, 1)


def _covariance(centred: Array) -> Array:
    rows = centred.reshape(-1, centred.shape[-1])
    return rows.T @ rows / len(rows)


def sketch(points: Array, length: int, *, skip_pauses: bool = False) -> Array:
    """Return the mean point of each of ``length`` equal stretches of time.

    With ``skip_pauses``, time nearly stops where the points hardly move.
    """
    times = np.arange(len(points) + 1.0)
    if skip_pauses and len(points) > 2:
        speeds = np.linalg.norm(np.gradient(points, axis=0), axis=1) + 1e-9
        times[1:] = np.minimum(speeds / (_PAUSE_SPEED * speeds.mean()), 1).cumsum()
    out = np.zeros((length, points.shape[1]), np.float32)
    _sketch(np.ascontiguousarray(points, np.float32), times, out)
    return out


@bare
def _sketch(points: Array, times: Array, out: Array) -> None:
    """Point ``t`` lasts from ``times[t]`` to ``times[t + 1]``."""
    size = times[len(points)] / len(out)
    for t in range(len(points)):
        start, stop = times[t] / size, times[t + 1] / size
        for i in range(int(start), min(int(stop) + 1, len(out))):
            share = min(stop, i + 1.0) - max(start, float(i))
            for k in range(points.shape[1]):
                out[i, k] += share * points[t, k]


def spread(points: Array) -> float:
    """Return the root mean square distance of points from their mean."""
    return float(np.sqrt(((points - points.mean(axis=0)) ** 2).sum() / len(points)))
