"""From a pose estimator's output to a recording."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from skaction._body import MIN_CONFIDENCE, mask_lost
from skaction._core import Array, check_number

_Frames = ArrayLike | Sequence[ArrayLike | None]


def from_keypoints(
    keypoints: _Frames, *, confidence: _Frames | None = None, min_confidence: float = MIN_CONFIDENCE
) -> Array:
    """Split the confidence off a pose estimator's keypoints, and make doubtful joints NaN.

    Parameters
    ----------
    keypoints : array-like of shape (n_frames, n_joints, 3 or 4)
        ``x, y, confidence`` or ``x, y, z, confidence`` for each joint. One frame of shape
        (n_joints, 3 or 4) works too. In a list of frames, ``None`` means that nobody was found.
    confidence : array-like of shape (n_frames, n_joints), optional
        For estimators that give it apart. ``keypoints`` then holds only coordinates.
    min_confidence : float, default=0.2
        Joints below it are lost. So are joints with no confidence at all, and those at the
        origin, which is where estimators put a joint that they did not find.

    Returns
    -------
    ndarray of shape (n_frames, n_joints, 2 or 3)
        Coordinates only. :class:`FillGaps` fills the lost joints.

    See Also
    --------
    PoseFeatures : Mend and describe the joints.
    skaction.io.read_recording : Read a pose estimator's files.

    Examples
    --------
    >>> from skaction.preprocessing import from_keypoints
    >>> from_keypoints([[[320, 90, 0.9], [300, 150, 0.02]]])
    array([[[320.,  90.],
            [ nan,  nan]]])
    """
    min_confidence = check_number(min_confidence, "min_confidence", low=0)
    points = _stack(keypoints, "keypoints")
    widths = (3, 4) if confidence is None else (2, 3)
    if points.ndim not in (2, 3) or points.shape[-1] not in widths:
        raise ValueError(
            f"keypoints has shape {points.shape}, but it must be (n_frames, n_joints, "
            f"{widths[0]} or {widths[1]}). Reshape flat frames, and pick one person of several."
        )
    if confidence is None:
        points, scores = points[..., :-1], points[..., -1]
        if (scores < 0).any():
            raise ValueError(
                f"The last column of keypoints holds {np.nanmin(scores):g}, which is no "
                "confidence. If it is a coordinate, pass the confidences as confidence=."
            )
    else:
        scores = _stack(confidence, "confidence")
        if scores.shape != points.shape[:-1]:
            raise ValueError(
                f"confidence has shape {scores.shape}, but keypoints has {points.shape}. Give one "
                "confidence a joint."
            )
    return mask_lost(points, scores, min_confidence, origin=True)


def _stack(frames: _Frames, name: str) -> Array:
    """Return an array of floats, with NaN for the frames of a list that are None or empty."""
    try:
        if isinstance(frames, list | tuple):
            found = [frame is not None and np.size(frame) > 0 for frame in frames]
            if any(found):
                nobody = np.full(np.shape(frames[found.index(True)]), np.nan)
                frames = [frame if seen else nobody for frame, seen in zip(frames, found)]
        return np.asarray(frames, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must hold numbers, with the same joints in every frame ({error})"
        ) from error
