"""The poses in a video, kept on disk for the next time."""

import hashlib
import os
import tempfile
import warnings
import zipfile
from contextlib import closing
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from skaction._core import Array
from skaction.io._clock import estimate_rate
from skaction.io._images import video_images
from skaction.io._joints import by_count
from skaction.io._people import choose
from skaction.io._pose import BodyFinder, check_space, to_points
from skaction.io._pose_model import FoundModel, cache_folder, find_model
from skaction.io._recording import Options, Recording

VIDEOS = ("mp4", "mov", "m4v", "3gp", "avi", "mkv", "webm", "wmv", "mpg", "mpeg", "mts", "m2ts")
#: Raise it when the same video and model come to give other keypoints.
_CACHE_FORMAT = 2


class _Poses(NamedTuple):
    """Everybody in a video. Except in ``times``, a row is one person in one frame."""

    times: Array
    frames: Array
    keypoints: Array
    world: Array


def read_video(path: str, options: Options) -> Recording:
    """Read everybody's pose in each of a video's frames."""
    model = find_model(options.model)
    check_space(options.space, model)
    saved = _cache_file(path, model) if options.cache else None
    if (poses := _load(saved) if saved else None) is None:
        poses = _estimate(path, model, options)
        if saved:
            _save(saved, poses)
    if not len(poses.frames):
        raise ValueError("nobody is found in any frame.")
    points, times = to_points(poses.keypoints, model, options), poses.times
    recording = Recording(points, times, estimate_rate(times), frames=poses.frames)
    recording = by_count(recording, options)
    return _in_world(recording, poses, options) if options.space == "world" else recording


def _in_world(recording: Recording, poses: _Poses, options: Options) -> Recording:
    """Choose people in the image, since in the world each stands at the origin, and swap spaces."""
    points, owners = recording.data, np.full(len(poses.frames), "", object)
    for who, track in choose(recording, options.person).items():
        same = np.isclose(track.data[poses.frames], points, rtol=0, atol=0, equal_nan=True)
        owners[same.all(axis=(1, 2))] = who or "0"
    rows, world = owners != "", np.where(np.isnan(points), np.nan, poses.world)
    frames, ids = poses.frames[rows], owners[rows].astype(str)
    return recording._replace(data=world[rows], frames=frames, ids=ids, unit="m")


def _estimate(path: str, model: FoundModel, options: Options) -> _Poses:
    times, counts = [], []
    keypoints: list[Array] = []
    world: list[Array] = []
    with closing(BodyFinder(model)) as finder:
        for image, time in video_images(path, options.verbose):
            if options.stop is not None and options.stop[0]:
                raise KeyboardInterrupt
            try:
                bodies = finder(image, time)
            except Exception as error:
                raise ValueError(f"the model fails at {time:.2f} seconds: {error!r}.") from error
            times.append(time)
            counts.append(len(bodies.keypoints))
            keypoints.extend(bodies.keypoints)
            world.extend(bodies.world)
    frames = np.arange(len(times)).repeat(counts)
    return _Poses(np.array(times), frames, np.array(keypoints), np.array(world))


def _cache_file(path: str, model: FoundModel) -> str | None:
    """Return where the poses are kept, under a name that changes with video and model."""
    key = getattr(model, "cache_key", None) if callable(model) else version("mediapipe")
    stats = {os.path.realpath(name): os.stat(name) for name in (path, model) if not callable(name)}
    state = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()]
    digest = hashlib.sha256(repr((_CACHE_FORMAT, key, state)).encode()).hexdigest()
    return None if key is None else os.path.join(cache_folder(), "poses", f"{digest}.npz")


def _load(path: str) -> _Poses | None:
    try:
        with open(path, "rb") as file:
            return _Poses(**np.load(file))
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):  # absent or damaged
        return None


def _save(path: str, poses: _Poses) -> None:
    """Keep poses so that only their owner can read them: they show how a person moves."""
    folder = os.path.dirname(path)
    try:
        os.makedirs(folder, exist_ok=True)
        os.chmod(folder, 0o700)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:  # its mode is 0o600
            np.savez(file, **poses._asdict())
        os.replace(file.name, path)
    except OSError as error:
        warnings.warn(f"Poses are not kept ({error}). Set SKACTION_CACHE.", stacklevel=5)
