"""The kernel classifier's evidence: what its margin loses when a part moves as the rival's does."""

from collections.abc import Callable

import numpy as np

from skaction._body import BodyFrame, Skeleton, find_limbs
from skaction._core import Array, RecordingsLike
from skaction.alignment import align
from skaction.preprocessing import FillGaps
from skaction.prototypes import PrototypeKernelClassifier

_N_WINDOWS, _MOST_PARTS = 8, 12
#: Longer prototypes are aligned on every k-th frame.
_MOST_FRAMES = 256


def occlude(
    model: PrototypeKernelClassifier, query: Array, pair: Array, own: Array, rivals: Array
) -> tuple[Array, float, Array]:
    """Return the evidence, the margin between a ``pair`` of classes, and the path to ``own[0]``."""
    skeleton, n = model.skeleton_, len(query)
    n_joints = query.shape[1] if skeleton is None else len(skeleton.joints)
    recordings: RecordingsLike = [query, own[0], *rivals]
    if any(np.isnan(each).any() for each in recordings):
        recordings = FillGaps().fit([*own, *rivals]).transform(recordings)
    whole, mine, *others = (each.reshape(len(each), n_joints, -1) for each in recordings)
    spread = np.concatenate([mine, *others]).std(axis=0)
    unit = np.where(spread > 0, spread, 1) if skeleton is None else 1
    images: list[Callable[[Array], Array]] = [np.asarray, *_mirrors(model, pair, mine)]
    matches = [_match(whole / unit, image(mine) / unit, skeleton) for image in images]
    best = int(np.argmin([cost for cost, _, _ in matches]))
    moves = np.mean(
        [_match(whole / unit, images[best](x) / unit, skeleton)[2] for x in others], axis=0
    )
    query = query.reshape(whole.shape)

    count = min(_N_WINDOWS, n)
    windows = [np.interp(np.linspace(0, count - 1, n), range(count), row) for row in np.eye(count)]
    masks = [np.outer(window, part) for part in _parts(skeleton, n_joints) for window in windows]
    changed = (query + mask[..., None] * moves * unit for mask in masks)
    # A changed copy may be unfamiliar, and doubt about that speaks for neither class.
    margin, *margins = model.predict_logits([query, *changed])[:, pair] @ [1, -1]
    sizes = np.linalg.norm(moves * ~np.isnan(query), axis=2)
    shares = (mask * sizes / ((mask * sizes).sum() or 1) for mask in masks)
    evidence = sum((share * (margin - m) for share, m in zip(shares, margins)), 0 * sizes)
    return evidence, float(margin), matches[best][1]


def _mirrors(
    model: PrototypeKernelClassifier, pair: Array, frames: Array
) -> list[Callable[[Array], Array]]:
    """Return the way to mirror a body, if a left-handed performer of these classes would match."""
    skeleton, sided = model.skeleton_, np.isin(model.classes_[pair], model.sided_classes_).any()
    if skeleton is None or sided or model.features_.describer.n_images == 1:
        return []
    frame = BodyFrame.learn(skeleton, skeleton.positions(frames))
    return [frame.mirror] if frame.has_sides else []


def _parts(skeleton: Skeleton | None, n_joints: int) -> list[Array]:
    """Return masks of each limb and of the other joints, or of runs of features."""
    joints = np.arange(n_joints)
    if skeleton is None or not (limbs := find_limbs(skeleton)):
        return [np.isin(joints, run) for run in np.array_split(joints, min(n_joints, _MOST_PARTS))]
    parts = [np.isin(joints, limb) for limb in limbs]
    return [*parts, ~np.any(parts, axis=0)]


def _match(query: Array, prototype: Array, skeleton: Skeleton | None) -> tuple[float, Array, Array]:
    """Return the cost, the path, and the moves that take the query's joints to the prototype's."""
    if skeleton is not None:
        query, prototype = (x - np.median(x, axis=1, keepdims=True) for x in (query, prototype))
        first, other = query[0], prototype[0]
        if query.shape[2] == 3:  # turn it to face the same way
            u, _, v = np.linalg.svd(other.T @ first)
            prototype = prototype @ (u * [1, 1, np.linalg.det(u @ v)]) @ v
        prototype = prototype * np.linalg.norm(first) / (np.linalg.norm(other) or 1)
    k = 1 + len(prototype) // _MOST_FRAMES
    found = align(query[::k], prototype[::k], metric="oe_dtw")
    path = (k * found.path[:, 1]).repeat(k)[: len(query)]
    return found.cost, path, prototype[path] - query
