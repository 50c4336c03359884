"""Recognising a layout by its joints' names, and finding lost joints."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_tree

from skaction._body import LAYOUTS, Skeleton, mask_lost, name_key
from skaction._core import Array
from skaction.io._recording import Options, Recording

_NUMBERED = re.compile(r"(\D*)(\d+)")
#: A frame's file: what all of one video share, and its number.
LAST_NUMBER = re.compile(r"(.*?)([0-9]+)\D*")
#: Fewer named joints than these are not taken for a part of a layout.
_FEWEST_JOINTS = 3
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


class Arrangement(NamedTuple):
    """The joints to take, in order, with their names and their layout if it is known."""

    order: Array
    names: tuple[str, ...]
    layout: Skeleton | None = None
    #: Whether that is a whole layout, and not some of one's joints.
    whole: bool = False


def natural_key(name: str) -> list[str | int]:
    """Sort ``take2`` before ``take10``."""
    parts: list = re.split(r"([0-9]+)", name)
    parts[1::2] = map(int, parts[1::2])
    return parts


def number_frames(names: Iterable[str]) -> list[tuple[int, str]]:
    """Sort the names of one video's frames by their numbers."""
    matches = {name: LAST_NUMBER.fullmatch(name) for name in names}
    videos = {match and match[1]: name for name, match in matches.items()}
    numbered = {int(match[2]): name for name, match in matches.items() if match}
    if len(videos) > 1 or len(numbered) < len(matches):
        odd = sorted(videos.values())[:3]
        raise ValueError(f"{odd} are not the numbered frames of one video. Keep each video apart.")
    return sorted(numbered.items())


@lru_cache(maxsize=64)
def arrange(names: tuple[str, ...], n_dims: int, wanted: Skeleton | None) -> Arrangement:
    """Recognise joints by their names: as a layout, as numbered, or as a part of a layout."""
    position = {name_key(name): index for index, name in enumerate(names)}
    layouts = [wanted] if wanted else [s for s in LAYOUTS.values() if n_dims in s.dims]
    found = {layout: [_find(joint, position) for joint in layout.joints] for layout in layouts}
    whole = [s for s in layouts if min(found[s]) >= 0 and (wanted or len(s.joints) == len(names))]
    if whole:  # two layouts can share their names: the file's own order decides
        layout = min(whole, key=lambda each: found[each] != sorted(found[each]))
        return Arrangement(np.array(found[layout]), layout.joints, layout, whole=True)

    stems = {match and match[1] for match in map(_NUMBERED.fullmatch, names)}
    if len(stems) == 1 and None not in stems:
        return _arrange_numbered(names, str(stems.pop()), wanted)
    if wanted:
        absent = [joint for joint, index in zip(wanted.joints, found[wanted]) if index < 0]
        raise ValueError(
            f"it has no joints named {absent[:5]}, which {wanted!r} needs; it has "
            f"{list(names[:5])}. Rename its columns with columns=, or pass another skeleton."
        )
    order = np.arange(len(names))
    for layout in sorted(layouts, key=lambda each: len(each.joints)):
        joints = {index: joint for joint, index in zip(layout.joints, found[layout]) if index >= 0}
        if len(joints) == len(names) >= _FEWEST_JOINTS:
            part = layout.subset([joints[index] for index in range(len(names))])
            return Arrangement(order, part.joints, part)
    return Arrangement(order, names)


def _arrange_numbered(names: tuple[str, ...], stem: str, wanted: Skeleton | None) -> Arrangement:
    order = sorted(range(len(names)), key=lambda index: natural_key(names[index]))
    # Only MediaPipe has 33 joints; other counts are shared by several layouts.
    hand = len(names) == _HAND_JOINTS and re.search("landmark|lm|hand", stem)
    usual = "mediapipe_hand" if hand else "mediapipe" if len(names) == 33 else ""
    if layout := wanted or LAYOUTS.get(usual):
        return Arrangement(np.array(order), layout.joints, layout, whole=True)
    return Arrangement(np.array(order), tuple(names[index] for index in order))


def in_layout(recording: Recording, options: Options) -> Recording:
    """Put named joints in the order of their layout."""
    order, names, layout, _ = arrange(recording.names, recording.data.shape[2], options.skeleton)
    return recording._replace(data=recording.data.take(order, axis=1), skeleton=layout, names=names)


def in_own_layout(recording: Recording, edges: Array, options: Options) -> Recording:
    """Give named joints a known whole layout, or else a tree of the file's own ``edges``."""
    names, n_dims = recording.names or (), recording.data.shape[2]
    arranged, ends = arrange(names, n_dims, options.skeleton), edges.astype(np.int32).reshape(-1, 2)
    if arranged.whole or not len(ends) or ends.min() < 0 or ends.max() >= len(names):
        return in_layout(recording, options)
    root = int(np.bincount(ends.ravel()).argmax())
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(names),) * 2)
    parents, children = breadth_first_tree(graph, root, directed=False).nonzero()
    if len(children) + 1 < len(names):
        return in_layout(recording, options)
    bones = [(names[parent], names[child]) for parent, child in zip(parents, children)]
    joints = [names[index] for index in arranged.order]
    tree = Skeleton(joints, bones, names[root], dims=(n_dims,))
    data = recording.data.take(arranged.order, axis=1)
    return recording._replace(data=data, skeleton=tree, names=tree.joints)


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
