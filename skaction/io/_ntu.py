"""The ``.skeleton`` files of NTU RGB+D."""

import numpy as np

from skaction._body import LAYOUTS
from skaction.io._faults import parsing
from skaction.io._joints import mark_lost
from skaction.io._recording import Options, Recording, read_text

_SKELETON = LAYOUTS["kinect_v2"]
_N_JOINTS = len(_SKELETON.joints)
_FPS = 30.0


def read_ntu(path: str, options: Options) -> Recording:
    """Read the bodies' camera-space positions.

    After the count of frames, each frame has its count of bodies. A body is a line that starts
    with its id, the count of joints, and a line a joint: x, y, z, eight values and its state.
    """
    lines = [line for line in read_text(path, options).split("\n") if line.strip()]
    n_frames = _count(lines, 0, "the file")
    frames, bodies, joints = [], [], []
    cursor = 1
    for frame in range(n_frames):
        n_bodies = _count(lines, cursor, f"frame {frame} of {n_frames}")
        cursor += 1
        for _ in range(n_bodies):
            if _count(lines, cursor + 1, f"a body of frame {frame}") != _N_JOINTS:
                raise ValueError(f"a body of frame {frame} does not have {_N_JOINTS} joints.")
            frames.append(frame)
            bodies.append(lines[cursor].split()[0])
            joints += lines[cursor + 2 : cursor + 2 + _N_JOINTS]
            cursor += 2 + _N_JOINTS
    if not joints:
        raise ValueError("nobody is tracked in any frame.")
    if cursor != len(lines) or len(joints[-1].split()) < 12:
        raise ValueError(f"it does not end with its {n_frames} frames. It may be cut short.")
    with parsing():
        values = np.loadtxt(joints, usecols=(0, 1, 2, 11)).reshape(-1, _N_JOINTS, 4)
    points = mark_lost(values[..., :3], values[..., 3], options)
    order = {body: index for index, body in enumerate(dict.fromkeys(bodies))}
    ids = np.array(bodies if str(options.person) in order else [order[body] for body in bodies])
    recording = Recording(points, None, _FPS, _SKELETON, _SKELETON.joints, "m")
    return recording._replace(numbers=np.arange(n_frames), frames=np.array(frames), ids=ids)


def _count(lines: list[str], index: int, what: str) -> int:
    if index >= len(lines) or not lines[index].strip().isdigit():
        raise ValueError(f"it has no count where {what} should start. It may be cut short.")
    return int(lines[index])
