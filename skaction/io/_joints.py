"""Recognising a layout by its joints' names, and finding lost joints."""

import re
from functools import lru_cache

import numpy as np

from skaction._body import LAYOUTS, Skeleton, mask_lost, name_key
from skaction._core import Array
from skaction.io._recording import Options, Recording

_NUMBERED = re.compile(r"(\D*)(\d+)")
_HAND_JOINTS = len(LAYOUTS["mediapipe_hand"].joints)
_COCO, _BODY_25 = LAYOUTS["coco"], LAYOUTS["openpose_25"]
_BODY_25B = Skeleton(
    (*_COCO.joints, "neck", "head_top", *_BODY_25.joints[19:]),
    (*_BODY_25.bones, ("neck", "head_top")),
    "pelvis",
    virtual={"pelvis": _COCO.virtual["pelvis"]},
    dims=(2,),
)
_COUNTED = (_COCO, _BODY_25, LAYOUTS["openpose_18"], LAYOUTS["mediapipe"])
_BY_COUNT = {(len(layout.joints), n_dims): layout for layout in _COUNTED for n_dims in layout.dims}


def natural_key(name: str) -> list[str | int]:
    """Sort ``take2`` before ``take10``."""
    parts: list = re.split(r"([0-9]+)", name)
    parts[1::2] = map(int, parts[1::2])
    return parts


@lru_cache(maxsize=64)
def arrange(
    names: tuple[str, ...], n_dims: int, wanted: Skeleton | None
) -> tuple[Array, tuple[str, ...], Skeleton | None]:
    """Return the joints to take, in order, with their names and their layout if it is known."""
    position = {name_key(name): index for index, name in enumerate(names)}
    layouts = [wanted] if wanted else [s for s in LAYOUTS.values() if len(s.joints) == len(names)]
    matches = []
    for layout in layouts:
        found = [_find(joint, position) for joint in layout.joints]
        if min(found) >= 0 and (wanted or n_dims in layout.dims):
            matches.append((np.array(found), layout.joints, layout))
    if matches:  # two layouts can share their names: the file's own order decides
        return min(matches, key=lambda match: (np.diff(match[0]) < 0).any())

    numbered = [_NUMBERED.fullmatch(name) for name in names]
    stems = {match and match[1] for match in numbered}
    if len(stems) > 1 or None in stems:
        if wanted:
            absent = [joint for joint in wanted.joints if _find(joint, position) < 0]
            raise ValueError(
                f"it has no joints named {absent[:5]}, which {wanted!r} needs; it has "
                f"{list(names[:5])}. Rename its columns with columns=, or pass another skeleton."
            )
        return np.arange(len(names)), names, None
    order = sorted(range(len(names)), key=lambda index: natural_key(names[index]))
    # Only MediaPipe has 33 joints; other counts are shared by several layouts.
    hand = len(names) == _HAND_JOINTS and re.search("landmark|lm|hand", str(stems.pop()))
    usual = "mediapipe_hand" if hand else "mediapipe" if len(names) == 33 else ""
    guess = wanted or LAYOUTS.get(usual)
    return np.array(order), guess.joints if guess else tuple(names[index] for index in order), guess


def in_layout(recording: Recording, options: Options) -> Recording:
    """Put named joints in the order of their layout."""
    order, names, layout = arrange(recording.names, recording.data.shape[2], options.skeleton)
    return recording._replace(data=recording.data.take(order, axis=1), skeleton=layout, names=names)


def by_count(recording: Recording, options: Options) -> Recording:
    """Give unnamed joints the layout that pose estimators mean by so many."""
    points = recording.data
    layout = _BY_COUNT.get(points.shape[1:])
    if layout is _BODY_25:  # in the wrong one of the two, the bones are too long
        sample = points[:: len(points) // 30 + 1]
        ends = (each.positions(sample)[:, each.tree()] for each in (_BODY_25, _BODY_25B))
        bones = (np.linalg.norm(np.diff(pairs, axis=2), axis=-1) for pairs in ends)
        usual, other = (np.nansum(found) / max((found >= 0).sum(), 1) for found in bones)
        layout = _BODY_25B if 0 < other < 0.8 * usual else layout
    layout = options.skeleton or layout
    return recording._replace(skeleton=layout, names=layout.joints) if layout else recording


def mark_lost(points: Array, scores: Array | None, options: Options) -> Array:
    """Return (n, n_joints, n_dims) points with NaN for the joints that were not found."""
    suspect = not np.abs(points).min() > 0
    if not suspect and (scores is None or scores.min() > options.least_confidence):
        return np.ascontiguousarray(points)
    if scores is not None:
        # MediaPipe leaves the visibility of hands and faces at 0.
        unscored = ~(scores > 0).any(axis=0)
        if unscored.sum() >= _HAND_JOINTS:
            scores = np.where(unscored, np.inf, scores)
    origin = suspect and options.zero_is_lost
    marked = mask_lost(points, scores, options.least_confidence, origin=origin)
    if origin and (points < 0).any():
        # One joint that stays at zero, with others on its negative side, is the frames' centre.
        (still,) = np.nonzero(~(np.abs(points) > 0).any(axis=(0, 2)) & (points == 0).any((0, 2)))
        if len(still) == 1 and (scores is None or (scores[:, still] > 0).any()):
            marked[~np.isnan(marked).all(axis=(1, 2)), still[0]] = 0
    return marked


def shape_frames(data: Array, options: Options) -> Array:
    """Shape unnamed values as the user's skeleton says, and mark lost joints."""
    scores, skeleton = None, options.skeleton
    if skeleton is not None:
        n_joints = len(skeleton.joints)
        if data.ndim == 2 and data.shape[1] % n_joints == 0:
            data = data.reshape(len(data), n_joints, -1)
        if data.shape[1:] == (n_joints, max(skeleton.dims) + 1):
            data, scores = data[..., :-1], data[..., -1]
            if (scores < 0).any():
                raise ValueError(f"a joint's last value is no confidence, as {skeleton!r} needs.")
    return mark_lost(data, scores, options) if data.ndim == 3 and data.shape[2] > 1 else data


def _find(joint: str, position: dict[str, int]) -> int:
    key = name_key(joint)
    short = re.sub(r"^(l)eft|^(r)ight", r"\1\2", key).replace("pelvis", "midhip")  # OpenPose's
    return position.get(key, position.get(short, -1))
