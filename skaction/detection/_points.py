"""The few directions in which a detector compares frames, and summaries of spans in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

from skaction._body import Skeleton
from skaction._core import Array, State, kernel
from skaction._features import Describer, describer_from_format_2, learn_body, learn_signals
from skaction._learn import Linear
from skaction.detection._examples import is_scarce

N_DIRECTIONS, _PARTS = 48, 8
#: The way that a body faces is its mean over about this many steps.
_FACING_STEPS = 12
_BODY = ("motion", "pose", "change", "speed", "gaps", "gaps change", "bones")
_SIGNALS = ("level", "heading", "energy", "size", "bands")
#: A class holds still if it moves less than these shares of how all frames differ, and of a step.
_STILL, _JITTER = 0.2, 0.6
#: Scarce recordings cannot show which postures are the performer's own. Then motion alone describes
#: a body, if the classes' motions differ by this share of their size.
_DISTINCT = 0.6


def learn_points(
    skeleton: Skeleton | None,
    clips: Sequence[Array],
    spans: Array,
    stride: int,
    options: dict[str, Any],
) -> tuple[State, Array]:
    """Return what :class:`Points` takes, and whether each class moves, from the spans' clips."""
    describer: Describer
    if skeleton is None:
        describer = learn_signals(clips, max(stride / 4, 1), stride, 2 * stride)
    else:
        lag = max(stride / 2, 2)
        describer = learn_body(
            skeleton, clips, lag, options["mirror"], options["orient"], facing_steps=_FACING_STEPS
        )
    hands = [name for name in describer.blocks if name.startswith("hand")]
    groups = [
        describer.blocks[name] for name in (_SIGNALS if skeleton is None else [*_BODY, *hands])
    ]
    columns, members = np.concatenate(groups), spans["code"] == np.unique(spans["code"])[:, None]
    summaries = [describer.follow(None, *describer.clean(None, x)[1:], stride)[1] for x in clips]
    tables = [
        [describer.table(each, image)[:, columns] for each in summaries]
        for image in range(describer.n_images)
    ]
    sketches = np.array([[sketch(rows, _PARTS) for rows in own] for own in tables])
    centre, spreads = sketches.mean(axis=(0, 1, 2)), sketches.var(axis=(0, 1, 2))
    spreads = np.split(spreads, np.cumsum(list(map(len, groups)))[:-1])
    scale = np.concatenate(
        [np.full(len(v), (len(groups) * v.sum() + 1e-9) ** -0.5) for v in spreads]
    )
    sketches = (sketches - centre) * scale

    # Of signals, only the levels count: the other columns jitter even in a smooth movement.
    judged = np.isin(columns, columns if skeleton else groups[0])
    judged = judged * np.sqrt(1 if skeleton else len(groups))
    moved = np.array([spread(each) for each in sketches[0] * judged])
    steps = [np.linalg.norm(np.diff(x, axis=0) * scale * judged) / len(x) ** 0.5 for x in tables[0]]
    moving = np.array(
        [
            np.median(moved[own]) > max(_STILL, _JITTER * np.median(np.array(steps)[own]))
            for own in members
        ]
    )
    kept = slice(None)
    if skeleton is not None and is_scarce(spans) and moving.all() and not hands:
        motions = np.array([sketches[0, own, :, : len(groups[0])].mean(axis=0) for own in members])
        motions = motions.reshape(len(members), -1)
        sizes = np.linalg.norm(motions, axis=1)
        near = squareform(pdist(motions)) < _DISTINCT * np.minimum.outer(sizes, sizes)
        kept = slice(len(groups[0]) if near.sum() <= len(members) else None)
    spreads, axes = _directions(sketches[..., kept], members)
    points = {
        "describer": describer,
        "stride": stride,
        "columns": columns[kept],
        "spreads": spreads,
    }
    return points | {"centre": centre[kept], "axes": scale[kept, None] * axes}, moving


def _directions(sketches: Array, members: Array) -> tuple[Array, Array]:
    """Return the spreads and directions in which sketches vary most, and least within a class.

    What two performances of one action disagree on is mostly the performer.
    """
    classes, width = [sketches[:, own] for own in members], sketches.shape[-1]
    residuals = np.concatenate([own - own.mean(axis=1, keepdims=True) for own in classes], axis=1)
    total, within = (
        rows.T @ rows / len(rows) for rows in (x.reshape(-1, width) for x in (sketches, residuals))
    )
    within *= width / (within.trace() + 0.05 * total.trace() + 1e-12)
    variances, axes = eigh(total, within + np.eye(width))
    variances = np.maximum(variances[::-1][:N_DIRECTIONS], 1e-12)
    unit = np.sqrt(variances.sum())
    return np.sqrt(variances) / unit, axes[:, ::-1][:, :N_DIRECTIONS] / unit


def with_describer(learnt: State) -> State:
    """Return what a detector of format 2 had learnt, with its describer as a part."""
    points = learnt["points"]
    return learnt | {"points": points | {"describer": describer_from_format_2(points["describer"])}}


class Points:
    """Turns frames into a point for every ``stride``-th. Training points have a spread of 1."""

    def __init__(self, learnt: State) -> None:
        self.describer, self.stride = learnt["describer"], learnt["stride"]
        self._project = Linear(learnt["axes"], learnt["centre"], learnt["columns"])

    def step(self, state: Any, frames: Array, n_images: int = 1) -> tuple[Any, list[Array]]:
        """Return the next state, and the new points as they are and then as their mirror images."""
        tidying, following = state or (None, None)
        tidying, *tidy = self.describer.clean(tidying, frames)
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
