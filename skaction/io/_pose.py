"""Poses from images, as they arrive."""

from time import monotonic

import numpy as np

from skaction._body import LAYOUTS, Skeleton, mask_lost
from skaction._core import Array, check_number
from skaction.io._joints import by_count
from skaction.io._mediapipe import Landmarker, find_model
from skaction.io._people import RIVAL, link, sizes, with_centres
from skaction.io._recording import Model, Options, Recording

#: Somebody's prominence halves in so many seconds.
_HALF_LIFE = 2.0


class PoseEstimator:
    """Turn a camera's images into frames, as :func:`read_recording` does with a video's.

    Coordinates are in units of the image's shorter side, from its top left corner. Of several
    people, it follows who has lately been largest. Use a new one for each camera or video.

    Parameters
    ----------
    model : path or callable, optional
        MediaPipe's ``.task`` file: by default ``SKACTION_POSE_MODEL``, or else Google's, fetched
        once. Or a callable from an RGB image to each joint's ``x, y[, z], confidence`` in pixels,
        of shape (n_joints, 3 or 4) or (n_people, n_joints, 3 or 4); ``None`` for nobody.
    skeleton, min_confidence : optional
        As for :func:`read_recording`. The attribute ``skeleton`` is the layout, once it is known.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction.io import PoseEstimator
    >>> estimator = PoseEstimator(lambda image: [[320, 120, 0.9], [330, 300, 0.1]])
    >>> estimator(np.zeros((480, 640, 3), np.uint8), time=0.0).round(2).tolist()
    [[0.67, 0.25], [nan, nan]]
    """

    def __init__(
        self,
        model: Model = None,
        *,
        skeleton: str | Skeleton | None = None,
        min_confidence: float | None = None,
    ) -> None:
        self._model, self._options = find_model(model), Options(skeleton, None, min_confidence)
        self._landmarker = None if callable(self._model) else Landmarker(self._model)
        self.skeleton = self._options.skeleton or (self._landmarker and LAYOUTS["mediapipe"])
        self._time = -np.inf
        self._latest: list[Array] = []
        self._prominence: dict[int, float] = {}
        self._followed, self._others = 0, set[int]()

    def __call__(self, image: Array, time: float | None = None) -> Array | None:
        """Take the next image.

        Parameters
        ----------
        image : uint8 array of shape (height, width, 3)
            In RGB order, as :func:`read_frames` gives it. OpenCV's is ``image[..., ::-1]``.
        time : float, optional
            Seconds on any rising clock; by default, now.

        Returns
        -------
        ndarray of shape (n_joints, n_dims) or None
            The frame, for ``ActionStream.update``; ``None`` if the person is not in view.
        """
        before = self._time
        bodies = to_points(self.keypoints(image, time), self._model, self._options)
        if not len(bodies := bodies[~np.isnan(bodies).all(axis=(1, 2))]):
            return None
        self.skeleton = self.skeleton or by_count(Recording(bodies), self._options).skeleton
        ids = link(self._latest, with_centres(bodies)).tolist()
        fading = 0.5 ** ((self._time - before) / _HALF_LIFE)
        self._prominence = {who: fading * value for who, value in self._prominence.items()}
        for who, size in zip(ids, sizes(bodies)):
            self._prominence[who] = self._prominence.get(who, 0) + size
        best = max(ids, key=self._prominence.__getitem__)
        moved = self._followed not in ids and best not in self._others  # as after a cut
        if moved or self._prominence[self._followed] < RIVAL * self._prominence[best]:
            self._followed, self._others = best, set()
        if self._followed not in ids:
            return None
        self._others.update(ids)
        return bodies[ids.index(self._followed)]

    def keypoints(self, image: Array, time: float | None = None) -> Array:
        """Take the next image, and return everybody's (n_people, n_joints, 3 or 4) keypoints.

        Parameters
        ----------
        image : ndarray of shape (height, width, 3)
        time : float, optional

        Returns
        -------
        ndarray
        """
        image = np.ascontiguousarray(image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ValueError(f"The image is {image.dtype} {image.shape}, not RGB of uint8.")
        time = monotonic() if time is None else time
        self._time = check_number(time, "time", low=self._time)
        found = self._landmarker(image, self._time) if self._landmarker else self._model(image)
        found = np.array(() if found is None else found, dtype=np.float64, ndmin=3)
        if not found.size:
            return np.empty((0, 1, 3))
        fractions = 0 < np.abs(found[..., :2]).max() <= 2
        if found.shape[2:] not in ((3,), (4,)) or (found[..., -1] < 0).any() or fractions:
            raise ValueError(f"The model gave {found[0, 0]}, not x, y[, z] in pixels and a score.")
        found[..., :-1] /= min(image.shape[:2])
        return found

    def close(self) -> None:
        """Free the model."""
        if self._landmarker:
            self._landmarker.close()


def to_points(keypoints: Array, model: Model, options: Options) -> Array:
    """Return the coordinates. MediaPipe's guess at a hidden joint is better than its last place."""
    scores = keypoints[..., -1] if callable(model) or options.min_confidence is not None else None
    points, least = keypoints[..., :-1], options.least_confidence
    return mask_lost(points, scores, least, origin=options.zero_is_lost)
