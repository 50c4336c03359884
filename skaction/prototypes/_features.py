"""The kernel classifier's features: from a recording to a table with a row for each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from skaction._body import CUT, FALSE_START
from skaction._core import Array, part, stretch
from skaction._features import Describer
from skaction._learn import Linear, MovementMeter, Stillness


class Clip(NamedTuple):
    """A recording as ``Describer.clean`` leaves it."""

    frames: Array
    cuts: Array

    def between(self, start: int, stop: int | None = None) -> "Clip":
        """Return some of its frames."""
        return Clip(self.frames[start:stop], self.cuts[start:stop])

    def slowed(self, factor: float) -> "Clip":
        """Return the frames stretched to so many times their number."""
        count = max(round(factor * len(self.frames)), 1)
        moved = -(-np.flatnonzero(self.cuts) * count // len(self.frames))
        cuts = np.zeros(count, self.cuts.dtype)
        cuts[np.minimum(moved, count - 1)] = CUT
        return Clip(stretch(self.frames, count), cuts)


class Query(NamedTuple):
    """A clean recording, with what is known after each of its frames."""

    clip: Clip
    movement: Array
    #: How many of the frames so far count: a false or a long still start does not.
    elapsed: Array

    def action(self) -> Clip:
        """Return the frames that count in the whole recording."""
        return self.clip.between(len(self.elapsed) - self.elapsed[-1])


class Tables(NamedTuple):
    """The tables of some clips end to end, and the steps after which to compare each."""

    rows: Array
    offsets: Array
    #: (n_clips, n_cuts), each row ascending.
    cuts: Array

    def take(self, project: Linear, counts: Array, every: int = 1) -> tuple[Array, Array]:
        """Return so many of every so many steps of each clip, projected, and their offsets."""
        starts = counts.cumsum() - counts
        picks = np.repeat(self.offsets - every * starts, counts) + every * np.arange(counts.sum())
        return project(self.rows, picks), starts


@part("KernelFeatures")
@dataclass(frozen=True, eq=False)
class Features:
    """Cleans a recording, finds its action's start, and describes every ``stride``-th frame."""

    describer: Describer
    stride: int
    movement: MovementMeter
    stillness: Stillness

    @classmethod
    def learn(
        cls, describer: Describer, stride: int, recordings: Sequence[Array], codes: Array
    ) -> tuple[Self, list[Query]]:
        """Return the features, and the recordings as :meth:`prepare` gives them."""
        clips = [Clip(*describer.clean(None, frames)[1:]) for frames in recordings]
        movement = MovementMeter.learn([clip.frames for clip in clips], standardise=False)
        runs = [_movement_by_start(movement, clip) for clip in clips]
        self = cls(describer, stride, movement, Stillness.learn([own[-1] for own in runs], codes))
        return self, [self._query(clip, own) for clip, own in zip(clips, runs)]

    def prepare(self, frames: Array) -> Query:
        """Clean a recording, and follow its movement."""
        clip = Clip(*self.describer.clean(None, frames)[1:])
        return self._query(clip, _movement_by_start(self.movement, clip))

    def steps(self, n_frames: Array) -> Array:
        """Return the steps in so many frames."""
        return -(-n_frames // self.stride)

    def count_steps(self, clips: Sequence[Clip]) -> Array:
        """Return the steps in each clip."""
        return self.steps(np.array([len(clip.frames) for clip in clips]))

    def tables(self, clips: Sequence[Clip], cuts: Array, n_images: int = 1) -> list[Tables]:
        """Describe clips up to their last cuts: as they are, and then as their mirror images."""
        n_steps = cuts[:, -1]
        reached = ((n_steps - 1) * self.stride + 1).tolist()
        each = (
            self.describer.follow(None, frames[:n], breaks[:n], self.stride)[1]
            for (frames, breaks), n in zip(clips, reached)
        )
        summaries, offsets = np.concatenate(list(each)), n_steps.cumsum() - n_steps
        return [Tables(self.describer.table(summaries, k), offsets, cuts) for k in range(n_images)]

    def _query(self, clip: Clip, runs: list[Array]) -> Query:
        elapsed = [self.stillness.elapsed(movement) for movement in runs]
        return Query(clip, np.concatenate(runs), np.concatenate(elapsed))


def _movement_by_start(movement: MovementMeter, clip: Clip) -> list[Array]:
    """Return the movement from the first frame, and anew from each frame after a false start."""
    starts = [0, *(1 + (clip.cuts[1:] == FALSE_START).nonzero()[0]).tolist(), len(clip.cuts)]
    runs = (clip.frames[start:stop] for start, stop in pairwise(starts))
    return [movement(frames) / _size(frames[0]) for frames in runs]


def _size(frame: Array) -> float:
    """Return the spread of a body's joints. Signals are standardised, and have a size of 1."""
    if frame.ndim == 1:
        return 1.0
    offsets = frame - frame[0]
    return float(np.vdot(offsets, offsets) / len(frame)) ** 0.5 or 1.0
