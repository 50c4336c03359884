"""Named angles of a body, found by the names of its joints."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skaction._body import LAYOUTS, Skeleton, split_side
from skaction._core import Array, check_recording
from skaction._scenes import check_up

SIDES = ("left", "right")
#: What layouts call each joint, the surest name first. Animation rigs name it after the bone that
#: starts there.
_SYNONYMS = {
    "shoulder": ("upperarm", "arm", "shoulder"),
    "elbow": ("elbow", "forearm", "lowerarm"),
    "wrist": ("wrist", "hand"),
    "hip": ("hip", "upleg", "upperleg", "thigh"),
    "knee": ("knee", "lowerleg", "shin", "leg"),
    "ankle": ("ankle", "foot"),
    "toe": ("footindex", "bigtoe", "toebase", "toes", "toe", "foot"),
}
#: A body that keeps within this angle of the z axis stands along it.
_UPRIGHT = np.radians(30)
#: An arm's rotation shows only while its elbow and shoulder are below this many degrees.
_BENT = 140.0


def joint_angles(
    recording: ArrayLike, skeleton: Skeleton | str, *, up: str | None = None
) -> pd.DataFrame:
    """Measure a body's angles in each frame, in degrees.

    Each angle lies between two lines, so it runs from 0 to 180 and has no sign. The trunk is the
    line from the middle of the hips to the middle of the shoulders.

    ==================  ==========================  ==========================
    Column              Between                     Standing, with arms down
    ==================  ==========================  ==========================
    ``left_knee``       thigh and shin              180
    ``left_hip``        trunk and thigh             180
    ``left_ankle``      shin and ankle-to-toe       a little over 90
    ``left_shoulder``   trunk and upper arm         0; it is 180 overhead
    ``left_elbow``      upper arm and forearm       180
    ``trunk_lean``      trunk and the vertical      0
    ==================  ==========================  ==========================

    The right side has the same columns. In 3-D, ``left_arm_rotation`` is how far the forearm is
    turned about the upper arm: 0 outward, 90 forward. It is NaN while the arm is straight.
    All are estimates from a tracker, and no clinical measurements.

    Parameters
    ----------
    recording : array-like of shape (n_frames, n_joints, n_dims) or (n_frames, n_features)
        Joints, with one unit on all axes. Read a video with ``space="world"``: angles in an image
        depend on where the camera stands.
    skeleton : Skeleton or str
        The layout. Joints are found by name, however it is spelt: ``left_knee``, ``KneeLeft``,
        ``LKnee``, or an animation rig's ``LeftLeg``.
    up : {"+x", "-x", "+y", "-y", "+z", "-z"}, optional
        The direction against gravity, for ``trunk_lean``. It is ``"-y"`` for MediaPipe. For other
        layouts it is along y, or along z if the body stands along z, and points from the feet to
        the shoulders. Give it for a person who lies down.

    Returns
    -------
    DataFrame of shape (n_frames, n_angles)
        The angles whose joints the layout has. An angle is NaN where one of its joints is lost.

    See Also
    --------
    MovementComparator : Compare these angles with those of correct repetitions.

    Examples
    --------
    >>> from skaction.movement import joint_angles
    >>> from skaction.preprocessing import Skeleton
    >>> leg = Skeleton.named("coco").subset(["left_hip", "left_knee", "left_ankle"])
    >>> joint_angles([[[0, 0], [0, 1], [0, 2]], [[1, 1], [0, 1], [0, 2]]], leg)
       left_knee
    0      180.0
    1       90.0
    """
    skeleton = Skeleton.named(skeleton)
    frames = check_recording(recording, name="recording", allow_nan=True, flat=False)
    skeleton.count_dims(frames, "recording")
    poses = skeleton.positions(frames)
    angles = named_angles(poses, skeleton, find_up(poses, skeleton, up))
    if not angles:
        raise ValueError(
            f"No angle can be measured from the joints {skeleton.joints}. An angle needs joints "
            "with names such as left_hip, left_knee and left_ankle."
        )
    return pd.DataFrame(
        angles, index=recording.index if isinstance(recording, pd.DataFrame) else None
    )


def named_angles(poses: Array, skeleton: Skeleton, up: Array) -> dict[str, Array]:
    """Return the angles that the layout has, from (n_frames, n_nodes, n_dims) positions."""
    joints, angles = find_joints(skeleton), {}
    trunk = _line(poses, joints, "hip", "shoulder")
    # An angle's joint, and the joints at the ends of its two lines; None stands for the trunk.
    for middle, inner, outer in (
        ("knee", "hip", "ankle"),
        ("hip", None, "knee"),
        ("ankle", "knee", "toe"),
        ("shoulder", None, "elbow"),
        ("elbow", "shoulder", "wrist"),
    ):
        for side in SIDES:
            own = {name: poses[:, node] for (s, name), node in joints.items() if s == side}
            if middle not in own or outer not in own:
                continue
            if inner in own:
                inward = own[inner] - own[middle]
            elif inner is None and trunk is not None:
                inward = trunk if middle == "hip" else -trunk
            else:
                continue
            angles[f"{side}_{middle}"] = angle_between(inward, own[outer] - own[middle])
    if trunk is not None:
        angles["trunk_lean"] = angle_between(trunk, up)
    arms = [f"{side}_{joint}" for side in SIDES for joint in ("shoulder", "elbow")]
    if trunk is not None and poses.shape[2] == 3 and set(arms) <= set(angles):
        for side, other in zip(SIDES, SIDES[::-1]):
            shoulder, elbow, wrist = (
                poses[:, joints[side, j]] for j in ("shoulder", "elbow", "wrist")
            )
            outward = shoulder - poses[:, joints[other, "shoulder"]]
            turn = _rotation(elbow - shoulder, wrist - elbow, -trunk, outward)
            straightest = np.maximum(angles[f"{side}_elbow"], angles[f"{side}_shoulder"])
            angles[f"{side}_arm_rotation"] = np.where(straightest < _BENT, turn, np.nan)
    return angles


def _rotation(arm: Array, forearm: Array, down: Array, outward: Array) -> Array:
    """Return how far the forearm is turned about the upper arm, from pointing outward."""

    def reflect(vectors: Array, normal: Array, share: float) -> Array:
        normal = directions(normal)
        return vectors - share * normal * (vectors * normal).sum(axis=1, keepdims=True)

    # Across the upper arm, this reflection equals the shortest swing from hanging down to the arm.
    swung = reflect(reflect(outward, down, 1), directions(arm) + directions(down), 2)
    return angle_between(reflect(forearm, arm, 1), swung)


def angles_along_bones(poses: Array, skeleton: Skeleton) -> dict[str, Array]:
    """Return the angle at each joint that lies between exactly two bones, as a finger's do."""
    tree, angles = skeleton.tree(), {}
    for parent, joint in tree:
        children = tree[tree[:, 0] == joint, 1]
        if len(children) == 1:
            lines = (poses[:, end] - poses[:, joint] for end in (parent, children[0]))
            angles[skeleton.nodes[joint]] = angle_between(*lines)
    return angles


def find_joints(skeleton: Skeleton) -> dict[tuple[str, str], int]:
    """Return the nodes that are known by name, as ``{("left", "knee"): index}``."""
    nodes = {split_side(name, initial=True): index for index, name in enumerate(skeleton.nodes)}
    found = {}
    for side in SIDES:
        for joint, names in _SYNONYMS.items():
            if known := [name for name in names if (side, name) in nodes]:
                found[side, joint] = nodes.pop((side, known[0]))
    return found


def find_up(poses: Array, skeleton: Skeleton, up: str | None) -> Array:
    """Return the unit vector against gravity: the one that is named, or else the likely one."""
    n_dims, mediapipe = poses.shape[2], LAYOUTS["mediapipe"].joints
    if up is None and skeleton.joints[: len(mediapipe)] == mediapipe:
        up = "-y"
    if up is None:
        joints = find_joints(skeleton)
        lines = (_line(poses, joints, *ends) for ends in (("hip", "shoulder"), ("ankle", "hip")))
        rise = sum(
            (np.nansum(line, axis=0) for line in lines if line is not None), np.zeros(n_dims)
        )
        along_z = n_dims == 3 and abs(rise[2]) > np.cos(_UPRIGHT) * np.linalg.norm(rise)
        axis = 2 if along_z else 1
        if rise[axis]:
            return np.eye(n_dims)[axis] * np.sign(rise[axis])
    sign, name = tuple(check_up(up, n_dims))
    return np.eye(n_dims)["xyz".index(name)] * (1 if sign == "+" else -1)


def angle_between(one: Array, other: Array) -> Array:
    """Return degrees between vectors on the last axis, or NaN where either has no length."""
    one, other = directions(one), directions(other)
    apart, together = (np.linalg.norm(each, axis=-1) for each in (one - other, one + other))
    return np.degrees(2 * np.arctan2(apart, together))


def directions(vectors: Array) -> Array:
    """Return the vectors on the last axis at length 1, or NaN where they have no length."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, np.nan)


def _line(poses: Array, joints: dict[tuple[str, str], int], start: str, end: str) -> Array | None:
    """Return the vector from one joint to another, as the mean of the sides that have both."""
    lines = [
        poses[:, joints[side, end]] - poses[:, joints[side, start]]
        for side in SIDES
        if (side, start) in joints and (side, end) in joints
    ]
    return np.mean(lines, axis=0) if lines else None
