"""What a stream learns from a model's prototypes, and its judgement of a span."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array
from skaction._engine import FRAME_OPTIONS, FrameCost
from skaction._learn import picks_by_class, remaining_frames
from skaction.prototypes import NearestPrototypeClassifier
from skaction.streaming._proposer import Proposer
from skaction.streaming._space import (
    SKETCH_LENGTH,
    as_vectors,
    class_codes,
    learn_directions,
    motion,
    project,
    sketch,
    spread,
)
from skaction.streaming._verifier import Head, Landmarks, fit_head, learn_thresholds

# The most prototypes that each frame is compared with, that a complete span is, and that the
# verifier learns from. The first two bound the time for a frame.
_MAX_SEARCHED, _MAX_LANDMARKS, _MAX_EXAMPLES = 256, 512, 4096
_MAX_BACKGROUND = 128
# As shares of the median prototype's length: the time over which motion is measured, the motion
# that a segment must earn, and the default delay.
_MOTION_TIME, _PENALTY, _DELAY = 0.15, 0.05, 0.25
# This share of the prototypes' frames counts as still.
_STILL_SHARE = 0.2
# A span that moves less than this share of what its class does is somebody standing still.
_LEAST_SPREAD = 0.3
# Frames in the sketch of an action under way, and in those that it is compared with. Early on it
# covers little of them, so they are finer than other sketches.
_PREFIX_LENGTH, _FINE_LENGTH = 12, 23
# The parts of prototypes that stand for actions under way. The decoder often omits a slow start.
_PREFIXES = (0, 0.2), (0.1, 0.3), (0, 0.35), (0.1, 0.5), (0, 0.7), (0.1, 0.85), (0, 1)
# From this progress on, the head for whole spans is the better judge.
_NEARLY_OVER = 0.8


class Verdict(NamedTuple):
    """A span's best class."""

    code: int
    score: float
    cost: float
    progress: float = 1.0
    remaining_frames: float = 0.0


def learn(model: NearestPrototypeClassifier, background: Sequence[Array]) -> dict[str, Any]:
    """Return the plain state of a :class:`Spotter`; ``background`` is in the model's features."""
    options = {name: model.options_[name] for name in FRAME_OPTIONS}
    frame_cost = FrameCost(**options)
    codes = np.searchsorted(model.classes_, model.prototype_labels_)
    examples = picks_by_class(codes, _MAX_EXAMPLES)
    recordings, codes = model.prototypes_[examples], codes[examples]
    kept, searched = picks_by_class(codes, _MAX_LANDMARKS), picks_by_class(codes, _MAX_SEARCHED)
    objects = class_codes(list(recordings), frame_cost)

    def vectors(frames: Array) -> Array:
        return np.array(as_vectors(frames, frame_cost, objects), order="C")

    typical = float(np.median([len(frames) for frames in recordings]))
    rate = 1 / max(_MOTION_TIME * typical, 1.5)
    centre, directions = _learn_space(
        [vectors(frames) for frames in recordings[kept]], codes[kept], sum(map(len, objects)), rate
    )
    points, idle = (
        [project(vectors(frames), centre, directions) for frames in each]
        for each in (recordings, background)
    )
    prototypes = [points[i] for i in searched]
    search: dict[str, Any] = {
        "prototypes": prototypes,
        "rate": rate,
        "still": float(np.quantile(_motions(prototypes, rate), _STILL_SHARE)),
        "penalty": _PENALTY * typical,
        "delay": max(round(_DELAY * typical), 2),
    }
    negatives = _background_spans(Proposer(**search), idle, round(typical)) if idle else []
    return {
        "options": options,
        "objects": objects,
        "centre": centre,
        "directions": directions,
        "search": search,
        "duration": model.duration,
        "mean_lengths": model.mean_lengths_,
        **_learn_verifier(points, codes, kept, searched, negatives),
    }


class Spotter:
    """The packed form of what :func:`learn` returns. It never changes, so streams can share it."""

    def __init__(self, learnt: dict[str, Any]) -> None:
        self.learnt = learnt
        self.proposer = Proposer(**learnt["search"])
        self._frame_cost = FrameCost(**learnt["options"])
        many, few = learnt["landmarks"]
        self._many, self._few = Landmarks(many, partial=False), Landmarks(few, partial=True)
        self._whole, self._partial = Head(*learnt["whole"]), Head(*learnt["partial"])
        self._members = [
            np.flatnonzero(self._partial.codes == code) for code in range(len(learnt["spreads"]))
        ]

    def embed(self, features: Array) -> Array:
        """Return a model's features as the points that are compared."""
        vectors = as_vectors(features, self._frame_cost, self.learnt["objects"])
        return project(
            np.array(vectors, order="C"), self.learnt["centre"], self.learnt["directions"]
        )

    def judge(self, points: Array, thresholds: Array) -> Verdict | None:
        """Return the class of a complete span, or ``None`` for stillness or an unknown action.

        ``thresholds`` holds the least score of each class.
        """
        summary = sketch(points, SKETCH_LENGTH)
        costs = self._many.match(summary[None]).cost[0]
        code, score, cost = (each.item() for each in self._whole.best(costs))
        if score < thresholds[code] or not self._moves(summary, code, 1.0):
            return None
        return Verdict(code, score, cost)

    def foresee(self, points: Array, thresholds: Array) -> Verdict | None:
        """Judge a span that is still going on, more leniently the less of it has been seen."""
        summary, n = sketch(points, _PREFIX_LENGTH), len(points)
        match = self._few.match(summary[None])
        code, score, cost = (each.item() for each in self._partial.best(match.cost[0]))
        members = self._members[code]
        costs, lengths = match.cost[0][:, members], self.proposer.lanes.length[members]
        ends = match.end[0][:, members] * lengths / _FINE_LENGTH
        remaining = remaining_frames(
            np.array([n]),
            costs / self._partial.width,
            (np.zeros(1), ends),
            lengths,
            self.learnt["mean_lengths"][[code]],
            self.learnt["duration"],
        ).item()
        progress = n / (n + remaining)
        if progress >= _NEARLY_OVER and (verdict := self.judge(points, thresholds)):
            return verdict._replace(progress=progress, remaining_frames=remaining)
        if score < thresholds[code] * progress or not self._moves(summary, code, progress):
            return None
        return Verdict(code, score, cost, progress, remaining)

    def _moves(self, summary: Array, code: int, progress: float) -> bool:
        return spread(summary) >= _LEAST_SPREAD * self.learnt["spreads"][code] * progress


def _motions(recordings: Sequence[Array], rate: float) -> Array:
    return np.concatenate([motion(each, each[0].astype(float), rate) for each in recordings])


def _learn_space(
    prototypes: list[Array], codes: Array, n_indicators: int, rate: float
) -> tuple[Array, Array]:
    """Return the centre, and directions scaled so that the prototypes' mean motion is 1."""
    seen = sum(np.count_nonzero(~np.isnan(each), axis=0) for each in prototypes)
    centre = sum(np.nansum(each, axis=0) for each in prototypes) / np.maximum(seen, 1)
    sketches = np.array(
        [sketch(np.nan_to_num(each - centre), SKETCH_LENGTH) for each in prototypes]
    )
    # Indicators of class codes have no units, so the features before them must lose theirs.
    n_features = len(centre) - n_indicators
    scales = np.ones(len(centre))
    scales[:n_features] /= spread(np.concatenate(sketches)[:, :n_features].copy()) or 1.0
    directions = scales[:, None] * learn_directions(sketches * scales, codes)
    unit = _motions([project(each, centre, directions) for each in prototypes], rate).mean()
    if not unit > 0:
        raise ValueError(
            "No prototype changes from frame to frame, but a stream finds actions by their "
            "movement. Fit the model on recordings of whole movements."
        )
    return centre, directions / unit


def _background_spans(proposer: Proposer, background: list[Array], typical: int) -> list[Array]:
    """Return the spans that the decoder would propose, and evenly spaced ones."""
    proposed, spaced = [], []
    for points in background:
        proposed += [points[start:end] for start, end in proposer.propose(points)]
        starts = range(0, max(len(points) - typical, 0) + 1, max(typical // 2, 1))
        spaced += [points[start : start + typical] for start in starts]
    return [
        span for spans in (proposed, spaced) for span in spans[:: 1 + len(spans) // _MAX_BACKGROUND]
    ]


def _learn_verifier(
    points: list[Array], codes: Array, kept: Array, searched: Array, background: list[Array]
) -> dict[str, Any]:
    """Learn a head for whole spans on the ``kept`` prototypes, and one for prefixes on fewer."""
    sketches = np.array([sketch(each, SKETCH_LENGTH) for each in points + background])
    moved = np.array([spread(each) for each in sketches[: len(points)]])
    spreads = np.array([np.median(moved[codes == code]) for code in range(codes.max() + 1)])
    idle = np.arange(len(points), len(sketches))
    codes = np.r_[codes, np.full(len(idle), -1)]
    many, few = np.r_[kept, idle], np.r_[searched, idle]
    whole = Landmarks(sketches[many], partial=False).costs(sketches), codes, codes[many], spreads
    prefixes = [
        points[i][int(start * len(points[i])) : math.ceil(stop * len(points[i]))]
        for start, stop in _PREFIXES
        for i in kept
    ]
    short = np.array([sketch(each, _PREFIX_LENGTH) for each in prefixes + background])
    fine = np.array(
        [sketch(each, _FINE_LENGTH) for each in [points[i] for i in searched] + background]
    )
    costs = Landmarks(fine, partial=True).costs(short)
    prefix_codes = codes[np.r_[np.tile(kept, len(_PREFIXES)), idle]]
    return {
        "landmarks": (sketches[many], fine),
        "spreads": spreads,
        "whole": tuple(fit_head(*whole)),
        "partial": tuple(fit_head(costs, prefix_codes, codes[few], spreads)),
        "thresholds": learn_thresholds(*whole),
    }
