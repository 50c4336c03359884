"""The few directions in which a detector compares frames, and summaries of spans in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import eigh

from skaction._body import Skeleton
from skaction._core import Array, State, kernel
from skaction._features import learn_body, learn_signals, make_describer
from skaction._learn import Linear

N_DIRECTIONS, _PARTS = 48, 8
#: The way that a body faces is its mean over about this many steps.
_FACING_STEPS = 12
_BODY = ("pose", "change", "motion", "speed", "gaps", "gaps change", "bones")
_SIGNALS = ("level", "heading", "energy", "size", "bands")
#: How far what performances of one action disagree on is played down.
_SHRINK = 1.0
#: A class holds still if it moves less than this share of how all frames differ.
_STILL = 0.2


def learn_points(
    skeleton: Skeleton | None,
    clips: Sequence[Array],
    codes: Array,
    stride: int,
    options: dict[str, Any],
) -> tuple[State, Array]:
    """Return what :class:`Points` takes, and whether each class moves. Background has code -1."""
    if skeleton is None:
        learnt = learn_signals(clips, max(stride / 4, 1), stride, 2 * stride)
    else:
        learnt = learn_body(
            skeleton, clips, max(stride / 2, 2), options["mirror"], options["orient"]
        )
        learnt["build"]["steadiness"] = 1 - 1 / _FACING_STEPS
    describer = make_describer(learnt)
    groups = [describer.blocks[name] for name in (_SIGNALS if skeleton is None else _BODY)]
    columns = np.concatenate(groups)
    summaries = [describer.follow(None, *describer.tidy(None, x)[1:], stride)[1] for x in clips]
    tables = [
        [describer.table(each, image)[:, columns] for each in summaries]
        for image in range(describer.n_images)
    ]
    sketches = np.array([[sketch(rows, _PARTS) for rows in own] for own in tables])
    centre = sketches.mean(axis=(0, 1, 2))
    variances = np.split(sketches.var(axis=(0, 1, 2)), np.cumsum(list(map(len, groups)))[:-1])
    scale = np.concatenate([np.full(len(v), (v.sum() + 1e-12) ** -0.5) for v in variances])
    sketches = (sketches - centre) * scale
    # What two performances of one action disagree on is mostly the performer.
    residuals = np.concatenate(
        [
            (own := sketches[:, codes == code]) - own.mean(axis=1, keepdims=True)
            for code in range(codes.max() + 1)
        ],
        axis=1,
    )
    total, within = (
        (rows := each.reshape(-1, len(columns))).T @ rows / len(rows)
        for each in (sketches, residuals)
    )
    within *= _SHRINK * len(columns) / (within.trace() + 0.05 * total.trace() + 1e-12)
    spreads, axes = (
        each[..., ::-1][..., :N_DIRECTIONS] for each in eigh(total, within + np.eye(len(columns)))
    )
    axes = axes / np.sqrt(spreads.sum() + 1e-12)
    moved = np.array([spread(each) for each in sketches[0] @ axes])
    jitter = np.array(
        [np.sqrt(((np.diff(rows, axis=0) * scale @ axes) ** 2).sum() / len(rows)) for rows in tables[0]]
    )
    moving = np.array(
        [
            np.median(moved[own]) > max(_STILL, np.median(jitter[own]) * 0.6)
            for own in codes == np.arange(codes.max() + 1)[:, None]
        ]
    )
    points = {
        "describer": learnt,
        "stride": stride,
        "columns": columns,
        "centre": centre,
        "axes": scale[:, None] * axes,
        "spreads": np.sqrt(np.maximum(spreads, 0) / (spreads.sum() + 1e-12)),
    }
    return points, moving


class Points:
    """Turns frames into a point for every ``stride``-th. Training points have a spread of 1."""

    def __init__(self, learnt: State) -> None:
        self.describer, self.stride = make_describer(learnt["describer"]), learnt["stride"]
        self._project = Linear(learnt["axes"], learnt["centre"], learnt["columns"])

    def step(self, state: Any, frames: Array, n_images: int = 1) -> tuple[Any, list[Array]]:
        """Return the next state, and the new points as they are and then as their mirror images."""
        tidying, following = state or (None, None)
        tidying, *tidy = self.describer.tidy(tidying, frames)
        following, summaries = self.describer.follow(following, tidy[0], tidy[1], self.stride)
        images = range(n_images if len(summaries) else 0)
        return (tidying, following), [
            self._project(self.describer.table(summaries, image)) for image in images
        ]


@kernel
def sketch(frames: Array, length: int) -> Array:
    """Return the mean frame of each of ``length`` equal stretches of time."""
    n = len(frames)
    out = np.zeros((length, frames.shape[1]), frames.dtype)
    for i in range(length):
        start, stop = i * n / length, (i + 1) * n / length
        for t in range(int(start), int(np.ceil(stop))):
            share = (min(stop, t + 1) - max(start, t)) / (stop - start)
            for k in range(frames.shape[1]):
                out[i, k] += share * frames[t, k]
    return out


def spread(points: Array) -> float:
    """Return the root mean square distance of points from their mean."""
    return float(np.sqrt(((points - points.mean(axis=0)) ** 2).sum() / len(points)))
