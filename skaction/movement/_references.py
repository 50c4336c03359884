"""Correct repetitions on one time axis, and how far another repetition lies from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, part
from skaction._learn import known_mean, spread_picks
from skaction.alignment import align
from skaction.movement._curves import N_STEPS, Curves

#: People differ in posture more than in movement, so this share of the first pose is taken away.
_POSTURE = 0.6
#: A mirror image is used where its distance is under this share of the plain one's.
_MIRROR_GAIN = 0.9
_BAND, _N_NEIGHBORS = N_STEPS // 4, 5
#: Bones' directions, or standardised signals, vary at least this much among correct repetitions.
_LEAST_SPREAD = 0.05
#: What is added to the distance for each factor of e in duration.
_DURATION_WEIGHT = 0.3
#: The distance is multiplied by this power of how many times smaller than usual the movement is,
#: up to a movement of so many times the usual size.
_SHORTFALL_POWER, _LARGEST, _LEAST_SIZE = 0.7, 2.5, 0.01
#: The share of references that fits the others, and the margin beyond that for one reference.
_INLIERS, _MARGIN = 0.95, 1.0
#: What stands in for a reference's distance to the others where there are none.
_ALONE = 1.0
_MOST_HELD_OUT = 200


class Match(NamedTuple):
    """A repetition that is aligned with the references."""

    #: Which of its mirror images fits, and that image's curves.
    image: int
    curves: Curves
    #: (N_STEPS, N_STEPS). Row i averages the repetition's steps that match the references' step i.
    warp: Array

    def warped(self, steps: Array) -> Array:
        """Bring the repetition's steps to the references' timing."""
        return np.tensordot(self.warp, steps, 1)

    def unwarped(self, steps: Array) -> Array:
        """Bring the references' steps to the repetition's timing."""
        return np.tensordot((self.warp / self.warp.sum(axis=0)).T, steps, 1)


@part("MovementReferences")
@dataclass(frozen=True)
class References:
    """The correct repetitions, each aligned with their mean. Arrays have a row for each."""

    #: (n_items, 1): multiplies a shape, to bring signals to one scale and to weigh bones.
    scale: Array
    #: (N_STEPS, n_items * n_dims): the mean outline, with which every repetition is aligned.
    template: Array
    #: (n, N_STEPS, n_items, n_dims) shapes less some of their posture, and (n,) their sizes.
    shapes: Array
    sizes: Array
    #: (n, N_STEPS, n_parts) angles or signals, (n, n_parts) their ranges, and (n,) the lengths.
    values: Array
    ranges: Array
    n_frames: Array
    #: (N_STEPS, n_nodes, n_dims): the mean poses.
    poses: Array

    @classmethod
    def fit(cls, repetitions: Sequence[Sequence[Curves]], scale: Array) -> Self:
        """Learn from each repetition's mirror images, of which the first is the plain one."""
        outlines = np.array([_outline(images[0].shape * scale) for images in repetitions])
        central = np.linalg.norm(outlines - np.median(outlines, axis=0), axis=(1, 2)).argmin()
        template = outlines[central]
        matches = [_match(images, template, scale) for images in repetitions]
        template = np.mean([m.warped(_outline(m.curves.shape * scale)) for m in matches], axis=0)
        matches = [_match(images, template, scale) for images in repetitions]
        return cls(
            scale,
            template,
            shapes=np.array([_aligned_shape(match, scale) for match in matches]),
            sizes=np.array([_size(match.curves, scale) for match in matches]),
            values=np.array([match.warped(match.curves.values) for match in matches]),
            ranges=np.array([np.ptp(match.curves.values, axis=0) for match in matches]),
            n_frames=np.array([match.curves.n_frames for match in matches]),
            poses=mean_and_spread(np.array([m.warped(m.curves.poses) for m in matches]))[0],
        )

    def match(self, images: Sequence[Curves]) -> Match:
        return _match(images, self.template, self.scale)

    def shares_bones(self, match: Match) -> bool:
        return bool(np.isfinite(match.curves.shape[0] + self._spread).any())

    def distance(self, match: Match) -> float:
        """Return the mean distance to the nearest references."""
        shape, size = _aligned_shape(match, self.scale), _size(match.curves, self.scale)
        return self._distance(shape, size, match.curves.n_frames)

    def limit(self) -> float:
        """Return the distance that a correct repetition seldom passes."""
        count = len(self.shapes)
        held_out = [
            self._distance(self.shapes[k], self.sizes[k], self.n_frames[k], without=k)
            for k in spread_picks(count, _MOST_HELD_OUT)
        ]
        return float(
            np.quantile(np.nan_to_num(held_out, nan=_ALONE), _INLIERS) + _MARGIN / np.sqrt(count)
        )

    @cached_property
    def _spread(self) -> Array:
        """Return how much each coordinate of each item varies among the references."""
        variance = (mean_and_spread(self.shapes)[1] ** 2).mean(axis=0)
        return np.sqrt(variance + _LEAST_SPREAD**2)

    def _distance(self, shape: Array, size: float, n_frames: int, without: int = -1) -> float:
        # The mean over items, and not over their squares, so that one idle arm cannot decide.
        by_item = np.sqrt((((self.shapes - shape) / self._spread) ** 2).mean(axis=(1, 3)))
        distances = mean_and_spread(by_item.T)[0]
        distances += _DURATION_WEIGHT * np.abs(np.log(n_frames / self.n_frames))
        usable = np.isfinite(distances) & (np.arange(len(distances)) != without)
        if not usable.any():
            return np.nan
        # Stillness lies in the middle of all movements, and so is closer to them than it should be.
        shortfall = max(np.median(self.sizes) / size, 1 / _LARGEST)
        nearest = np.sort(distances[usable])[:_N_NEIGHBORS]
        return float(nearest.mean() * shortfall**_SHORTFALL_POWER)


def mean_and_spread(rows: Array) -> tuple[Array, Array]:
    """Return the mean and standard deviation of the known rows, or NaN where none is known."""
    count = np.isfinite(rows).sum(axis=0)
    mean = np.where(count > 0, known_mean(rows), np.nan)
    variance = np.nansum((rows - mean) ** 2, axis=0) / np.maximum(count - 1, 1)
    return mean, np.where(count > 0, np.sqrt(variance), np.nan)


def _match(images: Sequence[Curves], template: Array, scale: Array) -> Match:
    outlines = np.array([_outline(curves.shape * scale) for curves in images])
    distances = np.linalg.norm(outlines - template, axis=(1, 2))
    distances[0] *= _MIRROR_GAIN
    image = int(distances.argmin())
    path = align(template, outlines[image], metric="dtw", band=_BAND).path
    warp = np.zeros((N_STEPS, N_STEPS))
    warp[path[:, 0], path[:, 1]] = 1
    return Match(image, images[image], warp / warp.sum(axis=1, keepdims=True))


def _outline(shape: Array) -> Array:
    """Return the change from the first pose at size 1, so that a shallow repetition aligns too."""
    change = np.nan_to_num(shape - shape[0]).reshape(N_STEPS, -1)
    return change / (np.linalg.norm(change) or 1)


def _aligned_shape(match: Match, scale: Array) -> Array:
    shape = match.curves.shape * scale
    return match.warped(shape - _POSTURE * shape[0])


def _size(curves: Curves, scale: Array) -> float:
    """Return how far the joints or signals move from their mean places, as a root mean square."""
    moving = curves.poses if curves.poses.size else curves.shape * scale
    return float(np.sqrt(known_mean(moving.var(axis=0).sum(axis=1)))) + _LEAST_SIZE
