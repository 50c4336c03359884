"""MediaPipe's landmarks as sign-language projects save them: flat, and often a file a frame."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._body import LAYOUTS, Skeleton, mask_lost
from skaction._core import Array
from skaction.io._joints import number_frames
from skaction.io._recording import Options, Recording


class _Packing(NamedTuple):
    """A flat frame: the body's values, then perhaps a face that is left out, then the hands'."""

    layout: Skeleton
    #: Of each joint of the body: x, y, z and visibility, or x, y, z, or 0 without a body.
    body_width: int
    n_hands: int


_BODY_JOINTS, _HAND_JOINTS = (len(LAYOUTS[n].joints) for n in ("mediapipe", "mediapipe_hand"))
_HOLISTIC = _Packing(LAYOUTS["mediapipe_holistic"], 4, 2)
#: By a frame's number of values. A face has 468 landmarks, or 478 with the irises.
_PACKINGS = {
    1662: _HOLISTIC,
    1692: _HOLISTIC,
    258: _HOLISTIC,
    225: _Packing(LAYOUTS["mediapipe_holistic"], 3, 2),
    132: _Packing(LAYOUTS["mediapipe"], 4, 0),
    99: _Packing(LAYOUTS["mediapipe"], 3, 0),
    126: _Packing(LAYOUTS["mediapipe_hands"], 0, 2),
    63: _Packing(LAYOUTS["mediapipe_hand"], 0, 1),
}
#: The shapes that a file of one frame may have.
FRAME_SHAPES: set[tuple[int, ...]] = {(n,) for n in (*_PACKINGS, 1629)} | {(1, 258), (1, 1662)}
FRAME_SHAPES |= {(21, 3), (33, 3), (33, 4), (2, 21, 3)}
#: Landmarks are fractions of the image, and MediaPipe guesses some outside it.
_FARTHEST = 10


def is_holistic(frames: Array) -> bool:
    """Tell whether flat frames have the width of MediaPipe Holistic's, and its visibilities."""
    if frames.ndim not in (1, 2) or _PACKINGS.get(frames.shape[-1]) is not _HOLISTIC:
        return False
    if frames.dtype.kind != "f" or not frames.size:
        return False
    visibility = frames[..., 3 : 4 * _BODY_JOINTS : 4]
    return not ((visibility < 0) | (visibility > 1)).any() and not (abs(frames) > _FARTHEST).any()


def unpack(frames: Array, options: Options) -> Recording:
    """Return the body and the hands in frames of MediaPipe's values, which are 0 where lost."""
    frames = frames.reshape(len(frames), -1).astype(np.float64)
    if (packing := _PACKINGS.get(frames.shape[1])) is None:
        raise ValueError(
            f"its frames have {frames.shape[1]} values, but MediaPipe's have one of {[*_PACKINGS]}."
        )
    parts, scores = [], None
    if width := packing.body_width:
        body = frames[:, : _BODY_JOINTS * width].reshape(len(frames), _BODY_JOINTS, width)
        parts.append(body[..., :3])
        # As in a video, MediaPipe's guess at a hidden joint is kept unless the user sets a limit.
        if width == 4 and options.min_confidence is not None:
            scores = np.ones((len(frames), len(packing.layout.joints)))
            scores[:, :_BODY_JOINTS] = body[..., 3]
    if packing.n_hands:
        parts.append(frames[:, -3 * _HAND_JOINTS * packing.n_hands :].reshape(len(frames), -1, 3))
    points = np.concatenate(parts, axis=1)
    points = mask_lost(points, scores, options.least_confidence, origin=options.zero_is_lost)
    layout = options.skeleton or packing.layout
    if layout != packing.layout and set(layout.joints) <= set(packing.layout.joints):
        points = points.take([packing.layout.joints.index(j) for j in layout.joints], axis=1)
    return Recording(points, skeleton=layout, names=layout.joints)


def join_frames(paths: Sequence[str], frames: Sequence[Array], options: Options) -> Recording:
    """Return the recording whose frames are in these numbered files. A missing file is lost."""
    for path, frame in zip(paths, frames):
        if frame.shape != frames[0].shape:
            raise ValueError(
                f"{os.path.basename(path)} has the shape {frame.shape}, but "
                f"{os.path.basename(paths[0])} has {frames[0].shape}. Each must be one frame."
            )
    by_name = dict(zip(map(os.path.basename, paths), frames))
    numbers, names = zip(*number_frames(by_name))
    recording = unpack(np.array([by_name[name] for name in names]), options)
    return recording._replace(numbers=np.array(numbers))
