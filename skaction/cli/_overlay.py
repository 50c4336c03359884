"""Drawing skeleton, label, progress and count on a video's images, and saving them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import click
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from skaction.cli._files import Outputs, replacing
from skaction.cli._inputs import Frames, Take, is_video
from skaction.cli._results import Action, counted
from skaction.io import read_frames
from skaction.preprocessing import Skeleton

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

Picture: TypeAlias = NDArray[np.uint8]
#: The shorter side of the result, in pixels: enough for the text, and quick to encode.
_SIDE = 540
_MARGIN, _TEXT, _BAR = 10, 24, 6
_GREEN = (80, 220, 80)
_TICK = Fraction(1, 90_000)


class Caption(NamedTuple):
    """The action under way, the share of it that is done, and the counts so far."""

    label: str
    progress: float
    counts: str


def check_is_video(name: str, outputs: Outputs) -> None:
    """Refuse ``--video`` for an input that has no images."""
    if outputs.video and not is_video(name):
        raise ValueError(f"--video draws on a video or a camera, but {name} is neither.")


def annotate(take: Take, actions: list[Action], path: Path) -> None:
    """Write a copy of the take's video that shows the actions."""
    frame_seconds = 1 / take.need_rate()
    times = np.asarray(take.times)
    with video_writer(path, take.need_rate()) as write:
        images = read_frames(take.name)
        for image, time in tqdm(images, "Drawing", len(times), leave=False, disable=None):
            pose = take.frames[min(np.searchsorted(times, time - 1e-6), len(times) - 1)]
            caption = _caption_at(time + frame_seconds, actions, frame_seconds)
            write(draw(image, pose, take.layout.skeleton, caption), time)


def _caption_at(now: float, actions: list[Action], frame_seconds: float) -> Caption:
    """Describe the image that is shown until ``now``. An action counts from its last image on."""
    counts = counted(action for action in actions if action.end < now + frame_seconds)
    for label, start, end, _ in actions:
        if start < now - frame_seconds / 2 < end:
            return Caption(str(label), min((now - start) / (end - start), 1), counts)
    return Caption("", 0, counts)


def draw(
    image: Picture, pose: Frames | None, skeleton: Skeleton | None, caption: Caption
) -> Picture:
    """Return the image with the bones, below a strip for the caption."""
    from PIL import Image, ImageDraw

    height, width = (2 * round(side * _SIDE / min(image.shape[:2]) / 2) for side in image.shape[:2])
    strip = 2 * _TEXT + _BAR + 4 * _MARGIN
    picture = Image.new("RGB", (width, strip + height))
    picture.paste(Image.fromarray(image).resize((width, height)), (0, strip))
    pen = ImageDraw.Draw(picture)
    if pose is not None and skeleton is not None:  # coordinates are in units of the shorter side
        bones = _SIDE * skeleton.positions(pose[None])[0, skeleton.tree(), :2] + (0, strip)
        for bone in bones[np.isfinite(bones).all(axis=(1, 2))]:
            pen.line(bone.ravel().tolist(), _GREEN, width=3)
    pen.rectangle((0, 0, width, strip), "black")
    pen.text((_MARGIN, _MARGIN), caption.label, "white", _font())
    top = _TEXT + 2 * _MARGIN
    if caption.progress > 0:
        pen.rectangle((0, top, round(caption.progress * width), top + _BAR), _GREEN)
    pen.text((_MARGIN, top + _BAR + _MARGIN), f"Counted: {caption.counts}", "white", _font())
    return np.asarray(picture)


@cache
def _font() -> "FreeTypeFont":
    """Return Matplotlib's font, which has accents, Greek and Cyrillic."""
    from matplotlib import get_data_path
    from PIL import ImageFont

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), _TEXT)


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[Picture, float], None]]:
    """Give a function that adds a picture at its time in seconds."""
    import av

    with replacing(path) as draft, av.open(str(draft.absolute()), "w") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast"})
        stream.pix_fmt, stream.codec_context.time_base = "yuv420p", _TICK

        def write(picture: Picture, time: float) -> None:
            if not stream.codec_context.is_open:
                stream.height, stream.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = round(time / _TICK), _TICK
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
    click.echo(f"Wrote {path}")
