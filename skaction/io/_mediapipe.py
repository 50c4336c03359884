"""Running MediaPipe's pose model on a video's images."""

import os
import re
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from skaction._core import Array
from skaction.io._linking import sizes
from skaction.io._pose_model import needs_extra, wrong_model

if TYPE_CHECKING:
    from mediapipe.tasks.python.vision import PoseLandmarker

_N_JOINTS = 33
_MOST_PEOPLE = 6
_SEARCH_EVERY_MS = 500
#: Two bodies that lie within this share of their size are one, found twice.
_SAME_BODY = 0.15
#: MediaPipe logs a harmless warning about the first person that a process finds.
_FOUND_SOMEBODY = threading.Event()
_STDERR = threading.RLock()
_LOG_LINE = re.compile(
    rb"^([IW]\d{4} [\d:. ]+\w+\.cc:\d+\]|INFO: Created TensorFlow|WARNING: All log messages).*\n",
    re.MULTILINE,
)


class Bodies(NamedTuple):
    """Everybody in one image."""

    #: (n_people, n_joints, 3 or 4): each joint's place in the image, and its confidence.
    keypoints: Array
    #: (n_people, n_joints, 3), in metres from the middle of the hips. Empty for other models.
    world: Array


class Landmarker:
    """Finds x, y, z in pixels and the visibility of everybody in a video's next image.

    MediaPipe follows a single person faster than several, loses them less often, and smooths
    their joints. So it searches for several only now and then, and for as long as it finds them.
    """

    def __init__(self, model: str) -> None:
        with needs_extra():
            import mediapipe
        self._mediapipe = mediapipe
        self._one, self._several = self._start_task(model, 1), self._start_task(model, _MOST_PEOPLE)
        # At exit, the tasks' own way of closing fails.
        self.close = weakref.finalize(self, _close, self._one, self._several)
        self._start, self._now = np.inf, -1
        self._searched = self._crowded = -_SEARCH_EVERY_MS

    def _start_task(self, model: str, n_people: int) -> "PoseLandmarker":
        tasks = self._mediapipe.tasks
        base, mode = tasks.BaseOptions(model), tasks.vision.RunningMode.VIDEO
        options = tasks.vision.PoseLandmarkerOptions(base, mode, n_people)
        try:
            with _without_log_lines(), needs_extra():  # its library is loaded only now
                return tasks.vision.PoseLandmarker.create_from_options(options)
        except (ValueError, RuntimeError) as error:
            raise wrong_model(model) from error

    def __call__(self, image: Array, time: float) -> Bodies:
        self._start = min(self._start, time)
        self._now = max(round(1000 * (time - self._start)), self._now + 1)
        crowded = self._now < self._crowded + _SEARCH_EVERY_MS
        if crowded or self._now >= self._searched + _SEARCH_EVERY_MS:
            self._searched, bodies = self._now, _each_once(self._find(self._several, image))
            if len(bodies.keypoints) > 1:
                self._crowded, crowded = self._now, True
            if crowded and len(bodies.keypoints):
                return bodies
        return self._find(self._one, image)

    def _find(self, task: "PoseLandmarker", image: Array) -> Bodies:
        picture = self._mediapipe.Image(self._mediapipe.ImageFormat.SRGB, image)
        with nullcontext() if _FOUND_SOMEBODY.is_set() else _without_log_lines():
            found = task.detect_for_video(picture, self._now)
        if found.pose_landmarks:
            _FOUND_SOMEBODY.set()
        seen = [(p.x, p.y, p.z, p.visibility) for person in found.pose_landmarks for p in person]
        world = [(p.x, p.y, p.z) for person in found.pose_world_landmarks for p in person]
        height, width = image.shape[:2]
        to_pixels = (width, height, width, 1)  # z is scaled as x is
        keypoints = np.reshape(seen, (-1, _N_JOINTS, 4)) * to_pixels
        return Bodies(keypoints, np.reshape(world, (-1, _N_JOINTS, 3)))


def _each_once(bodies: Bodies) -> Bodies:
    points = bodies.keypoints[..., :2]
    apart = np.linalg.norm(points[:, None] - points, axis=-1).mean(axis=-1)
    new = ~np.tril(apart < _SAME_BODY * sizes(points), -1).any(axis=1)
    return Bodies(bodies.keypoints[new], bodies.world[new])


def _close(*tasks: "PoseLandmarker") -> None:
    for task in tasks:
        task.close()


@contextmanager
def _without_log_lines() -> Iterator[None]:
    """Drop what MediaPipe logs during one call, for which it has no setting.

    Whatever else the process writes to stderr meanwhile is passed on when the call ends.
    """
    with _STDERR, tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.write(_LOG_LINE.sub(b"", held.read()))
