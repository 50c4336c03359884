"""The images of a video or a camera, and their times."""

import os
from collections import defaultdict
from collections.abc import Generator, Iterator
from fractions import Fraction
from time import monotonic
from typing import TYPE_CHECKING, cast

import numpy as np
from tqdm.auto import tqdm

from skaction._core import Array
from skaction.io._faults import naming
from skaction.io._pose_model import needs_extra
from skaction.io._recording import Path

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.container import InputContainer

#: A whole file may end so many seconds before the length that it states.
_SLACK = 0.25
#: These containers store only the order of decoding; their times of showing are guesses.
_DECODING_TIMES_ONLY = ("avi", "asf")
#: A clock that falls by more seconds than this has started again, as in joined recordings.
_RESTART = 1
#: The id of a WMV file's properties, and where its size stands after that id.
_WMV_PROPERTIES, _WMV_FILE_SIZE = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"), slice(24, 32)
#: A camcorder's file is a whole number of packets, of one of these sizes.
_TRANSPORT_PACKETS = (188, 192, 204)


def read_frames(source: Path | int) -> Generator[tuple[Array, float], None, None]:
    """Yield the images of a video or a camera, as a player shows them.

    Parameters
    ----------
    source : path or int
        A video, or a camera's number from 0.

    Yields
    ------
    image : uint8 array of shape (height, width, 3)
        In RGB order, turned or mirrored as the file says, and with square pixels.
    time : float
        The seconds since the first image.

    Raises
    ------
    ValueError
        If the video is damaged or cut short. The images before the damage are yielded first.

    See Also
    --------
    PoseEstimator : Finds the joints in these images.
    read_recording : Reads the joints of a whole video.

    Examples
    --------
    >>> from skaction.io import read_frames
    >>> for image, time in read_frames("squat.mp4"):  # doctest: +SKIP
    ...     print(time, image.shape)
    """
    if isinstance(source, int):
        yield from _camera_images(source)
    else:
        with naming(path := os.path.expanduser(source), "a video"):
            yield from video_images(path, verbose=0)


def _camera_images(number: int) -> Iterator[tuple[Array, float]]:
    with needs_extra():
        import cv2
    camera, start = cv2.VideoCapture(number), None
    try:
        while (image := camera.read()[1]) is not None:
            now = monotonic()
            start = now if start is None else start
            yield cv2.cvtColor(image, cv2.COLOR_BGR2RGB), now - start
    finally:
        camera.release()
    if start is None:
        raise ValueError(
            f"Camera {number} gives no image. It is absent, or another program has it."
        )


def video_images(path: str, verbose: int | None) -> Iterator[tuple[Array, float]]:
    """Yield a file's images and times, and raise ``ValueError`` where it is damaged."""
    with needs_extra():
        import av
    open(path, "rb").close()  # for Python's own error, where the file is absent or locked
    try:
        # FFmpeg would take a relative name with a colon for an address.
        container = av.open(os.path.abspath(path), metadata_errors="ignore")
    except av.FFmpegError as error:
        raise ValueError("it is damaged, cut short or in another format.") from error
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise ValueError("it holds no picture in a known format.")
        if _lacks_bytes(path, container.format.name):
            raise ValueError("it is cut short.")
        stream.thread_type = "AUTO"
        clock = _Clock(stream)
        frames, converter = _decode(container, stream), av.video.reformatter.VideoReformatter()
        pixel_aspect, matrix = stream.sample_aspect_ratio or 1, None
        total, delay = stream.frames or None, 0 if verbose else 2
        try:
            for frame in tqdm(
                frames, total=total, unit="frame", leave=False, delay=delay, disable=verbose == 0
            ):
                matrix = _display_matrix(frame) if matrix is None else matrix
                width = round(frame.width * pixel_aspect)
                image = converter.reformat(frame, width, frame.height, "rgb24").to_ndarray()
                yield _as_displayed(image, matrix), clock.time_of(frame)
        except (av.FFmpegError, EOFError) as error:
            seconds = float(clock.time or 0)
            raise ValueError(f"it is damaged or cut short after {seconds:.1f} seconds.") from error
        if clock.time is None:
            raise ValueError("it gives no image. It is damaged or in another format.")


def _decode(container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
    """Yield the frames, and raise ``EOFError`` where some are broken or missing."""
    # A camcorder's or a broadcast's stream is whole even if it was started or joined at any point.
    open_ended = container.format.name in ("mpegts", "mpeg")
    started, ends = not open_ended, defaultdict[int, float](float)
    for packet in container.demux():  # of all streams, since the stated length covers the sound
        if packet.is_corrupt and not open_ended:
            raise EOFError
        if not packet.size:  # a decoder would take it for the end
            continue
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            end = float((stamp + (packet.duration or 0)) * packet.time_base)
            ends[packet.stream.index] = max(ends[packet.stream.index], end)
        if packet.stream.index == stream.index:
            # What comes before the first key frame refers to pictures that were never recorded.
            started = started or packet.is_keyframe
            yield from _whole(stream.decode(packet) if started else [])
    yield from _whole(stream.decode(None))
    if _ends_early(stream, ends):
        raise EOFError


def _whole(frames: list["VideoFrame"]) -> list["VideoFrame"]:
    if any(frame.is_corrupt for frame in frames):
        raise EOFError
    return frames


def _lacks_bytes(path: str, container: str) -> bool:
    """Judge by its size a file whose length in seconds FFmpeg only estimates."""
    size = os.path.getsize(path)
    if container == "asf":
        with open(path, "rb") as file:
            _, _, properties = file.read(1 << 16).partition(_WMV_PROPERTIES)
        return size < int.from_bytes(properties[_WMV_FILE_SIZE], "little")
    return container == "mpegts" and all(size % packet for packet in _TRANSPORT_PACKETS)


def _frame_seconds(stream: "VideoStream") -> Fraction:
    return 1 / Fraction(stream.guessed_rate or 25)


def _ends_early(stream: "VideoStream", ends: dict[int, float]) -> bool:
    """Compare the seconds at which the streams ended with the length that the file states."""
    tick, frame = stream.time_base or 0, _frame_seconds(stream)
    if stream.container.format.name == "avi":  # its count is exact, and its duration is not
        return ends[stream.index] + 2 * frame < stream.frames * tick
    container = cast("InputContainer", stream.container)
    stated = (stream.duration or 0) * tick or (container.duration or 0) / 1e6
    return max(ends.values(), default=0) + frame + _SLACK < stated


class _Clock:
    """Gives rising times from 0 to frames whose stamps may be absent, repeat or start again."""

    def __init__(self, stream: "VideoStream") -> None:
        self._tick, self._step = stream.time_base, _frame_seconds(stream)
        self._by_decoding = stream.container.format.name in _DECODING_TIMES_ONLY
        self._origin: Fraction | None = None
        self.time: Fraction | None = None

    def time_of(self, frame: "VideoFrame") -> float:
        ticks = frame.dts if self._by_decoding else frame.pts
        time = Fraction(0) if self.time is None else self.time + self._step
        if ticks is not None and self._tick:
            stamp = ticks * self._tick
            if self._origin is None or stamp - self._origin < time - self._step - _RESTART:
                self._origin = stamp - time
            if self.time is not None and stamp - self._origin > self.time:
                time = stamp - self._origin
        self.time = time
        return float(time)


def _display_matrix(frame: "VideoFrame") -> Array:
    """Return the 2 x 2 matrix that takes a stored pixel's row vector (x, y) to the screen."""
    stated = frame.side_data.get("DISPLAYMATRIX")
    if stated is None:
        return np.eye(2)
    return np.frombuffer(bytes(stated), np.int32).reshape(3, 3)[:2, :2]


def _as_displayed(image: Array, matrix: Array) -> Array:
    """Apply the quarter turns and mirrors that lie nearest to the matrix."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        image, matrix = image.swapaxes(0, 1), matrix[::-1]
    step_x, step_y = np.where(matrix.diagonal() < 0, -1, 1)
    return np.ascontiguousarray(image[::step_y, ::step_x])
