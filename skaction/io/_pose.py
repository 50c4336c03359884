"""Poses from images, as they arrive."""

from collections.abc import Callable
from time import monotonic
from typing import Self

import numpy as np

from skaction._body import LAYOUTS, Skeleton, mask_lost
from skaction._core import Array, check_choice, check_number
from skaction.io._joints import by_count
from skaction.io._linking import link, sizes, with_centres
from skaction.io._mediapipe import Bodies, Landmarker
from skaction.io._people import RIVAL
from skaction.io._pose_model import FoundModel, find_model
from skaction.io._recording import Model, Options, Recording

#: Somebody's prominence halves in so many seconds.
_HALF_LIFE = 2.0


class PoseEstimator:
    """Turn a camera's images into frames, as :func:`read_recording` does with a video's.

    Of several people, it follows who has lately been largest. Use a new one for each camera or
    video, and close it afterwards, or use it in a ``with`` block. No image leaves the computer.

    Parameters
    ----------
    model : path or callable, optional
        MediaPipe's ``.task`` file: by default ``SKACTION_POSE_MODEL``, or else Google's, fetched
        once. Or a callable from an RGB image to each joint's ``x, y[, z], confidence`` in pixels,
        of shape (n_joints, 3 or 4) or (n_people, n_joints, 3 or 4); ``None`` for nobody.
    skeleton : str or Skeleton, optional
        The layout of a callable's joints. By default it follows from their number.
    min_confidence : float, optional
        A joint below it is lost. It is 0.2 for a callable; MediaPipe's guesses are all kept.
    space : {"image", "world"}, default="image"
        ``"image"`` gives units of the image's shorter side, from its top left corner. ``"world"``
        gives MediaPipe's estimate in metres, from the middle of the hips, which angles need.

    Attributes
    ----------
    skeleton : Skeleton or None
        The layout, once it is known.

    See Also
    --------
    read_frames : Gives the images of a camera or a video.
    read_recording : Reads the joints of a whole video.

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
        space: str = "image",
    ) -> None:
        self._model = find_model(model)
        self._options = Options(skeleton=skeleton, min_confidence=min_confidence)
        self._in_world = check_space(space, self._model) == "world"
        self._finder = BodyFinder(self._model)
        usual = None if callable(self._model) else LAYOUTS["mediapipe"]
        self.skeleton: Skeleton | None = self._options.skeleton or usual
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
        before, found = self._finder.time, self._finder(image, time)
        bodies = to_points(found.keypoints, self._model, self._options)
        shown = np.where(np.isnan(bodies), np.nan, found.world) if self._in_world else bodies
        seen = ~np.isnan(bodies).all(axis=(1, 2))
        if not seen.any():
            return None
        bodies, shown = bodies[seen], shown[seen]
        self.skeleton = self.skeleton or by_count(Recording(bodies), self._options).skeleton
        ids = link(self._latest, with_centres(bodies)).tolist()
        fading = 0.5 ** ((self._finder.time - before) / _HALF_LIFE)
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
        return shown[ids.index(self._followed)]

    def keypoints(self, image: Array, time: float | None = None) -> Array:
        """Take the next image, and return everybody in it.

        Parameters
        ----------
        image : uint8 array of shape (height, width, 3)
            In RGB order.
        time : float, optional
            Seconds on any rising clock; by default, now.

        Returns
        -------
        ndarray of shape (n_people, n_joints, n_dims + 1)
            Each joint's coordinates, and then its confidence.
        """
        found = self._finder(image, time)
        if self._in_world:
            return np.concatenate([found.world, found.keypoints[..., -1:]], axis=-1)
        return found.keypoints

    def close(self) -> None:
        """Free the model. An image after that raises ``ValueError``."""
        self._finder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class BodyFinder:
    """Runs either kind of model on one video's images, and checks what goes in and comes out."""

    def __init__(self, model: FoundModel) -> None:
        self._model: Callable[[Array], object] | Landmarker | None
        self._model = model if callable(model) else Landmarker(model)
        self.time = -np.inf

    def __call__(self, image: Array, time: float | None) -> Bodies:
        """Return everybody, with keypoints in units of the image's shorter side."""
        if self._model is None:
            raise ValueError("This PoseEstimator is closed. Make a new one.")
        image = np.ascontiguousarray(image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ValueError(f"The image is {image.dtype} {image.shape}, not RGB of uint8.")
        self.time = check_number(monotonic() if time is None else time, "time", low=self.time)
        if isinstance(self._model, Landmarker):
            bodies = self._model(image, self.time)
        else:
            bodies = Bodies(_checked_keypoints(self._model(image)), world=np.empty(0))
        bodies.keypoints[..., :-1] /= min(image.shape[:2])
        return bodies

    def close(self) -> None:
        if isinstance(self._model, Landmarker):
            self._model.close()
        self._model = None


def _checked_keypoints(given: object) -> Array:
    found = np.array(() if given is None else given, dtype=np.float64, ndmin=3)
    if not found.size:
        return np.empty((0, 1, 3))
    fractions = 0 < np.abs(found[..., :2]).max() <= 2
    if found.shape[2:] not in ((3,), (4,)) or (found[..., -1] < 0).any() or fractions:
        raise ValueError(f"The model gave {found[0, 0]}, not x, y[, z] in pixels and a score.")
    return found


def check_space(space: str, model: FoundModel) -> str:
    """Return the space, if the model can give it."""
    check_choice(space, "space", ("image", "world"))
    if space == "world" and callable(model):
        raise ValueError('space="world" needs MediaPipe\'s model, since a callable gives pixels.')
    return space


def to_points(keypoints: Array, model: FoundModel, options: Options) -> Array:
    """Return the coordinates. MediaPipe's guess at a hidden joint is better than its last place."""
    scores = keypoints[..., -1] if callable(model) or options.min_confidence is not None else None
    points, least = keypoints[..., :-1], options.least_confidence
    return mask_lost(points, scores, least, origin=options.zero_is_lost)
