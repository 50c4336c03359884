"""What every reader takes and returns."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from skaction._body import MIN_CONFIDENCE, Skeleton
from skaction._core import Array, check_number

Path: TypeAlias = str | os.PathLike[str]
#: All of a table's column names, or new names by old name or position; ``None`` leaves one out.
Columns: TypeAlias = Sequence[str | None] | Mapping[str | int, str | None] | None
#: The labels that mean no action.
Background: TypeAlias = str | int | Sequence[str | int] | None
#: MediaPipe's model file, or a callable from an image to keypoints.
Model: TypeAlias = Path | Callable[[Array], object] | None


@dataclass
class Options:
    """The checked parameters of :func:`read_recording`."""

    skeleton: Any = None
    person: int | str | None = None
    min_confidence: float | None = None
    zero_is_lost: bool = True
    columns: Columns = None
    encoding: str = "utf-8-sig"
    variable: str | None = None
    time_axis: int | None = None
    model: Model = None
    space: str = "image"
    cache: bool = True
    verbose: int | None = None
    source: str | None = None
    background: Background = None

    def __post_init__(self) -> None:
        self.skeleton = None if self.skeleton is None else Skeleton.named(self.skeleton)
        least = MIN_CONFIDENCE if self.min_confidence is None else self.min_confidence
        self.least_confidence = check_number(least, "min_confidence", low=0)
        if self.time_axis is not None:
            check_number(self.time_axis, "time_axis", low=-3, high=2, integer=True)
        #: Set on Ctrl-C, so that other threads leave their videos.
        self.stop: Array | None = None


class Recording(NamedTuple):
    """A file's frames, and what it says about them."""

    data: Array
    times: Array | None = None
    fps: float | None = None
    skeleton: Skeleton | None = None
    #: Of the joints, or of the features where frames are flat.
    names: tuple[str, ...] | None = None
    unit: str | None = None
    #: The file's own number for each frame.
    numbers: Array | None = None
    #: Until a person is chosen, a row of ``data`` may be one person in one frame. These are then
    #: each row's frame, and whom it shows if the file says.
    frames: Array | None = None
    ids: Array | None = None
    #: Whether ``numbers`` count a video's frames from 0, so that missing first ones are lost.
    from_zero: bool = False
    #: Each row's action as text, where the file has a column for it.
    labels: Array | None = None


def read_text(path: str, options: Options) -> str:
    """Return a file's text, with every line end as ``\\n``."""
    with open(path, "rb", buffering=0) as file:  # text mode takes a tenth of a clip's whole time
        text = file.read().decode(options.encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
