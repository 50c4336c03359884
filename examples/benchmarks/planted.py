"""Faults that are planted in a real, correct repetition of (n_frames, n_joints, 3) joints, y up."""

import numpy as np
from scipy.spatial.transform import Rotation

from skaction.preprocessing import Skeleton


def half_depth(frames: np.ndarray) -> np.ndarray:
    return frames[0] + (frames - frames[0]) / 2


def twice_as_fast(frames: np.ndarray) -> np.ndarray:
    return frames[::2]


def frozen_knee(frames: np.ndarray, skeleton: Skeleton, side: str) -> np.ndarray:
    """Turn the shin and the foot so that the knee keeps its first angle."""
    hip, knee, ankle = (skeleton.joints.index(f"{side}_{j}") for j in ("hip", "knee", "ankle"))
    thigh, shin = frames[:, knee] - frames[:, hip], frames[:, ankle] - frames[:, knee]
    normal = np.cross(thigh, shin)
    size = np.linalg.norm(normal, axis=1, keepdims=True)
    bend = np.arctan2(size, (thigh * shin).sum(axis=1, keepdims=True))
    return _turn(frames, _below(skeleton, ankle), knee, normal / (size + 1e-12) * (bend[0] - bend))


def lean(frames: np.ndarray, skeleton: Skeleton, way: str) -> np.ndarray:
    """Tilt everything above the waist by 20 degrees throughout, forward, backward or sideways."""
    left, right, spine = map(skeleton.joints.index, ("left_hip", "right_hip", "spine"))
    toes, ankle = map(skeleton.joints.index, ("left_toes", "left_ankle"))
    across = (frames[0, left] - frames[0, right]) * [1, 0, 1]
    ahead = np.cross(across, [0, 1, 0])
    ahead *= np.sign(ahead @ (frames[0, toes] - frames[0, ankle]))
    axis = np.cross([0, 1, 0], {"forward": ahead, "backward": -ahead, "sideways": across}[way])
    turns = np.tile(np.radians(20) * axis / np.linalg.norm(axis), (len(frames), 1))
    return _turn(frames, _below(skeleton, spine), skeleton.joints.index(skeleton.root), turns)


def _below(skeleton: Skeleton, joint: int) -> list[int]:
    joints = [joint]
    for parent, child in skeleton.tree():
        if parent in joints:
            joints.append(child)
    return joints


def _turn(frames: np.ndarray, joints: list[int], pivot: int, turns: np.ndarray) -> np.ndarray:
    turned, centre = frames.copy(), frames[:, [pivot]]
    matrices = Rotation.from_rotvec(turns).as_matrix()
    turned[:, joints] = centre + (frames[:, joints] - centre) @ matrices.swapaxes(1, 2)
    return turned
