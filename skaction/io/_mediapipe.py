"""MediaPipe's pose model: where it comes from, and how it is run."""

import os
import threading
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np

from skaction._core import Array
from skaction.io._people import sizes

_URL = (
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/"
    "float16/1/pose_landmarker_full.task"
)
_SHA256 = "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1"
_MOST_PEOPLE = 6
_SEARCH_EVERY_MS = 500
#: Two bodies that lie within this share of their size are one, found twice.
_SAME_BODY = 0.15
_STDERR = threading.RLock()


@contextmanager
def needs_extra() -> Iterator[None]:
    """Say what to install, where a package or one of its system libraries is absent."""
    try:
        yield
    except (ImportError, OSError) as error:
        raise ImportError(
            f'Videos need the extra "pose" ({error}). In a clone, run pip install ".[pose]" for '
            "skaction[pose]. Linux also needs: apt-get install libegl1 libgl1 libgles2 libglib2.0-0"
        ) from error


def cache_folder() -> str:
    """Return the folder for the model and for the poses found in videos."""
    if folder := os.environ.get("SKACTION_CACHE"):
        return os.path.expanduser(folder)
    with needs_extra():
        import pooch
    return str(pooch.os_cache("skaction"))


def find_model(model: Any) -> Any:
    """Return a callable as it is, and otherwise the path of MediaPipe's model."""
    if callable(model):
        return model
    with needs_extra():
        import pooch

        version("mediapipe")
    if not (model := model or os.environ.get("SKACTION_POSE_MODEL")):
        folder, name = cache_folder(), os.path.basename(_URL)
        try:
            model = pooch.retrieve(_URL, f"sha256:{_SHA256}", name, folder)
        except (OSError, ValueError) as error:
            raise OSError(
                f"The pose model cannot be fetched ({error}). Download {_URL} and save it as "
                f"{os.path.join(folder, name)}, or name it in model= or SKACTION_POSE_MODEL."
            ) from error
    with open(path := os.path.expanduser(model), "rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is no .task file of MediaPipe's pose landmarker.")
    return path


class Landmarker:
    """Finds x, y, z in pixels and the visibility of everybody in a video's next image.

    MediaPipe follows a single person faster than several, loses them less often, and smooths
    their joints. So it searches for several only now and then, and for as long as it finds them.
    """

    def __init__(self, model: str) -> None:
        with needs_extra(), _quiet():
            import mediapipe

            self._mediapipe, vision = mediapipe, mediapipe.tasks.vision
            base, mode = mediapipe.tasks.BaseOptions(model), vision.RunningMode.VIDEO
            settings = (vision.PoseLandmarkerOptions(base, mode, n) for n in (1, _MOST_PEOPLE))
            self._tasks = [*map(vision.PoseLandmarker.create_from_options, settings)]
        self.close = weakref.finalize(self, _close, self._tasks)  # at exit, their own way fails
        self._start, self._now = np.inf, -1
        self._searched = self._crowded = -_SEARCH_EVERY_MS

    def __call__(self, image: Array, time: float) -> Array:
        self._start, (one, several) = min(self._start, time), self._tasks
        self._now = max(round(1000 * (time - self._start)), self._now + 1)
        if not self._crowded + _SEARCH_EVERY_MS <= self._now < self._searched + _SEARCH_EVERY_MS:
            self._searched, found = self._now, self._find(several, image)
            apart = np.linalg.norm(found[:, None, :, :2] - found[..., :2], axis=-1).mean(axis=-1)
            found = found[~np.tril(apart < _SAME_BODY * sizes(found[..., :2]), -1).any(axis=1)]
            self._crowded = self._now if len(found) > 1 else self._crowded
            if len(found) and self._now < self._crowded + _SEARCH_EVERY_MS:
                return found
        return self._find(one, image)

    def _find(self, task: Any, image: Array) -> Array:
        picture = self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, image)
        people = task.detect_for_video(picture, self._now).pose_landmarks
        found = [(p.x, p.y, p.z, p.visibility) for person in people for p in person]
        height, width = image.shape[:2]
        return np.reshape(found, (-1, 33, 4)) * (width, height, width, 1)  # z is scaled as x is


def _close(tasks: list[Any]) -> None:
    with _quiet():
        for task in tasks:
            task.close()


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the hundred lines that MediaPipe logs for each video: it has no setting for that."""
    with _STDERR, open(os.devnull, "w") as nowhere, os.fdopen(os.dup(2)) as saved:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved.fileno(), 2)
