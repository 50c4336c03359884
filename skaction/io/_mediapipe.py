"""MediaPipe's pose model: where it comes from, and how it is run."""

import os
import re
import sys
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from skaction._core import Array
from skaction.io._linking import sizes
from skaction.io._recording import Model

if TYPE_CHECKING:
    from mediapipe.tasks.python.vision import PoseLandmarker

#: The path of MediaPipe's checked model, or the user's callable.
FoundModel: TypeAlias = str | Callable[[Array], object]

#: Later versions send Google reports of their use, and have no setting against it.
_LAST_SILENT = "0.10.33"
_URL = (
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/"
    "float16/1/pose_landmarker_full.task"
)
_SHA256 = "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1"
_NETWORKS = {"pose_detector.tflite", "pose_landmarks_detector.tflite"}
_N_JOINTS = 33
_MOST_PEOPLE = 6
_SEARCH_EVERY_MS = 500
#: Two bodies that lie within this share of their size are one, found twice.
_SAME_BODY = 0.15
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


def find_model(model: Model) -> FoundModel:
    """Return a callable as it is, and otherwise the path of MediaPipe's model."""
    if callable(model):
        return model
    _refuse_reporting_version()
    path = os.path.expanduser(model or os.environ.get("SKACTION_POSE_MODEL") or _fetch_model())
    try:
        with zipfile.ZipFile(path) as bundle:
            if _NETWORKS.issubset(bundle.namelist()):
                return path
    except zipfile.BadZipFile:
        pass
    raise _wrong_model(path)


def _wrong_model(path: str) -> ValueError:
    return ValueError(f"{path} is no .task file of MediaPipe's pose landmarker.")


def _refuse_reporting_version() -> None:
    """Judge by the package's metadata, so that none of a reporting version's code runs."""
    with needs_extra():
        installed = version("mediapipe")
    found, last = ([*map(int, re.findall(r"\d+", text)[:3])] for text in (installed, _LAST_SILENT))
    if found > last:
        raise ImportError(
            f"mediapipe {installed} is not started, because versions after {_LAST_SILENT} report "
            f'their use to Google. Run pip install "mediapipe=={_LAST_SILENT}".'
        )


def _fetch_model() -> str:
    with needs_extra():
        import pooch
    folder, name = cache_folder(), os.path.basename(_URL)

    def download(url: str, output_file: str, registry: object) -> None:
        print(f"Fetching Google's pose model (9 MB), this once, from {url}", file=sys.stderr)
        pooch.HTTPDownloader()(url, output_file, registry)

    try:
        return pooch.retrieve(_URL, f"sha256:{_SHA256}", name, folder, downloader=download)
    except (OSError, ValueError) as error:
        raise OSError(
            f"The pose model cannot be fetched ({error}). Download {_URL} and save it as "
            f"{os.path.join(folder, name)}, or name it in model= or SKACTION_POSE_MODEL."
        ) from error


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
            raise _wrong_model(model) from error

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
        found = task.detect_for_video(picture, self._now)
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
