"""Reading one of the user's files, and bringing it to a model's layout and rate."""

import mimetypes
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from skaction.io import read_recording
from skaction.preprocessing import Skeleton

Frames: TypeAlias = NDArray[np.float64]
_Item = TypeVar("_Item")


class Reading(NamedTuple):
    """The options that say how to read files."""

    fps: float | None = None
    skeleton: Skeleton | str | None = None
    person: str | None = None
    skip_unreadable: bool = False
    source: str | None = None
    columns: dict[str | int, str | None] | None = None
    background: tuple[str, ...] = ()


class Layout(NamedTuple):
    """What a frame holds. Only ``shape`` is always known."""

    shape: tuple[int, ...]
    skeleton: Skeleton | None
    names: tuple[str, ...] | None
    unit: str | None


class Take(NamedTuple):
    """One file's frames. ``times`` are seconds from the first."""

    name: str
    frames: Frames
    layout: Layout
    times: Frames | None
    fps: float | None

    def need_rate(self) -> float:
        """Return the rate, for work in seconds."""
        if self.fps is None:
            raise ValueError(f"{self.name} states no frame rate. Pass --fps.")
        return self.fps

    def in_layout(self, wanted: Layout, whose: str) -> "Take":
        """Return the take with its columns in that layout's order, or say how the two differ."""
        frames, own = self.frames, self.layout
        if own.names and wanted.names and own.names != wanted.names:
            if absent := [name for name in wanted.names if name not in own.names]:
                raise ValueError(f"{self.name} lacks {absent[:5]}, which {whose} has.")
            frames = frames[:, [*map(own.names.index, wanted.names)]]
        if frames.shape[1:] == (np.prod(wanted.shape),):
            frames = frames.reshape(len(frames), *wanted.shape)
        if (shape := frames.shape[1:]) != wanted.shape:
            raise ValueError(f"{self.name} has frames of shape {shape}, {whose} {wanted.shape}.")
        if own.unit and wanted.unit and own.unit != wanted.unit:
            raise ValueError(f"{self.name} is in {own.unit}, but {whose} is in {wanted.unit}.")
        return self._replace(frames=frames, layout=wanted)


def read_take(name: str, reading: Reading, fps: float | None = None, space: str = "image") -> Take:
    """Read a file's own frames, or even ones at ``fps``. ``--fps`` is for a file with no rate."""
    if reading.person == "all":
        raise ValueError("--person takes one person's id.")
    found = read_recording(
        name,
        reading.source,
        fps=fps,
        from_fps=reading.fps,
        skeleton=reading.skeleton,
        person=reading.person,
        columns=reading.columns,
        space=space,
    )
    layout = Layout(found.data.shape[1:], found.skeleton, found.names, found.unit)
    times = None if found.times is None else found.times - found.times[0]
    return Take(name, found.data, layout, times, found.fps)


def is_video(name: str | Path) -> bool:
    """Tell a video by its suffix."""
    kind = mimetypes.guess_type(Path(name).name, strict=False)[0] or ""
    unlisted = (".mkv", ".m4v", ".wmv", ".3gp", ".mts", ".m2ts")  # on some systems
    return kind.startswith("video/") or Path(name).suffix.lower() in unlisted


def with_progress(items: Collection[_Item], what: str) -> Iterator[_Item]:
    """Yield the items, with a bar if they take long and a person is watching."""
    return iter(tqdm(items, what, delay=1, leave=False, disable=None))
