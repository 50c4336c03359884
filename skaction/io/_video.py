"""Videos: their images and true times, and the poses in them, kept on disk."""

import hashlib
import os
import warnings
from collections.abc import Iterator
from contextlib import closing
from importlib.metadata import version
from time import monotonic
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from skaction._core import Array
from skaction.io._clock import estimate_rate
from skaction.io._joints import by_count
from skaction.io._mediapipe import cache_folder, needs_extra
from skaction.io._pose import PoseEstimator, to_points
from skaction.io._recording import Options, Path, Recording, naming

VIDEOS = ("mp4", "mov", "m4v", "3gp", "avi", "mkv", "webm", "wmv", "mpg", "mpeg", "mts", "m2ts")
#: Raise it when the same video and model come to give other keypoints.
_CACHE_FORMAT = 1


def read_frames(source: Path | int) -> Iterator[tuple[Array, float]]:
    """Yield the images of a video or a camera, upright and with square pixels.

    Parameters
    ----------
    source : path or int
        A video, or a camera's number from 0.

    Yields
    ------
    image, time : uint8 array of shape (height, width, 3), float
        The image in RGB order, and the seconds since the first, as stated or as they passed.
    """
    source = source if isinstance(source, int) else os.path.expanduser(source)
    with naming(source if isinstance(source, str) else f"Camera {source}", "a video"):
        yield from _decode(source, 0)


def _decode(source: str | int, verbose: int | None) -> Iterator[tuple[Array, float]]:
    with needs_extra():
        import cv2
    camera = isinstance(source, int)
    boxed = isinstance(source, str) and _has_whole_boxes(source)
    video = cv2.VideoCapture(source, cv2.CAP_ANY if camera else cv2.CAP_FFMPEG)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    count, rate = max(video.get(cv2.CAP_PROP_FRAME_COUNT), 0), max(video.get(cv2.CAP_PROP_FPS), 1)
    pixel = video.get(cv2.CAP_PROP_SAR_NUM), video.get(cv2.CAP_PROP_SAR_DEN)
    ratio = pixel[0] / pixel[1] if min(pixel) > 0 else 1
    stretch = (1, ratio) if video.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90 else (ratio, 1)
    start, time, delay = None, -1 / rate, 0 if verbose else 2
    bar = tqdm(total=int(count), unit="frame", leave=False, delay=delay, disable=verbose == 0)
    try:
        while (image := video.read()[1]) is not None:
            stamp = monotonic() if camera else video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            start = stamp if start is None else start
            time = stamp - start if stamp - start > time else time + 1 / rate  # some have no stamp
            image = image if ratio == 1 else cv2.resize(image, None, None, *stretch)
            yield cv2.cvtColor(image, cv2.COLOR_BGR2RGB), time
            bar.update()
        if start is None:
            raise ValueError("it gives no image. It is damaged, absent or in another format.")
        # The stated length includes the sound's, and in an MP4 file the frames that were trimmed.
        early = not boxed and time + 1 / rate < 0.95 * count / rate - 0.25
        if not camera and (early or any(video.grab() for _ in range(1000))):
            raise ValueError(f"it is damaged or cut short after {time:.1f} seconds.")
    finally:
        bar.close()
        video.release()


def _has_whole_boxes(path: str) -> bool:
    """Tell whether a file is a row of boxes, as MP4 and MOV are, and refuse one that is cut."""
    with open(path, "rb") as file:
        end, length, boxed = 0, os.path.getsize(path), file.read(8)[4:] == b"ftyp"
        while boxed and file.seek(end) == end and (head := file.read(16))[4:8].isalpha():
            size = int.from_bytes(head[:4])  # 0 is up to the end, and 1 says that a longer follows
            end += (int.from_bytes(head[8:]) if size == 1 else size) or length - end
    if end > length:
        raise ValueError("it is cut short.")
    return boxed


def read_video(path: str, options: Options) -> Recording:
    """Read everybody's pose in each of a video's frames."""
    saved = _cache_file(path, options.model) if options.cache else ""
    try:
        with open(saved, "rb") as file:
            times, frames, keypoints = np.load(file).values()
    except Exception:  # absent or damaged
        times, frames, keypoints = _estimate(path, options)
        try:
            if saved:
                os.makedirs(os.path.dirname(saved), exist_ok=True)
                np.savez(saved, times, frames, keypoints)
        except OSError as error:
            warnings.warn(f"Poses are not kept ({error}). Set SKACTION_CACHE.", stacklevel=4)
    if not len(frames):
        raise ValueError("nobody is found in any frame.")
    points = to_points(keypoints, options.model, options)
    return by_count(Recording(points, times, estimate_rate(times), frames=frames), options)


def _estimate(path: str, options: Options) -> tuple[Array, Array, Array]:
    times, found = [], []
    with closing(PoseEstimator(options.model)) as estimator:
        for image, time in _decode(path, options.verbose):
            if options.stop is not None and options.stop[0]:
                raise KeyboardInterrupt
            times.append(time)
            try:
                found.append(estimator.keypoints(image, time))
            except Exception as error:
                raise ValueError(f"the model fails at {time:.2f} seconds: {error!r}.") from error
    frames = np.arange(len(times)).repeat([len(people) for people in found])
    return np.array(times), frames, np.array([body for people in found for body in people])


def _cache_file(path: str, model: Any) -> str:
    """Return where the keypoints are kept, under a name that changes with video and model."""
    key = getattr(model, "cache_key", None) if callable(model) else version("mediapipe")
    stats = {os.path.realpath(name): os.stat(name) for name in (path, model) if not callable(name)}
    state = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()]
    digest = hashlib.sha256(repr((_CACHE_FORMAT, key, state)).encode()).hexdigest()
    return "" if key is None else os.path.join(cache_folder(), "poses", f"{digest}.npz")
