"""What every reader takes and returns, and how its faults are told."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from skaction._body import MIN_CONFIDENCE, Skeleton
from skaction._core import Array, check_number

Path: TypeAlias = str | os.PathLike[str]
#: All of a table's column names, or new names by old name or position; ``None`` leaves one out.
Columns: TypeAlias = Sequence[str | None] | Mapping[str | int, str | None] | None
#: MediaPipe's model file, or a callable from an image to keypoints.
Model: TypeAlias = Path | Callable[[Array], Any] | None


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


def read_text(path: str, options: Options) -> str:
    """Return a file's text, with every line end as ``\\n``."""
    with open(path, "rb", buffering=0) as file:  # text mode takes a tenth of a clip's whole time
        text = file.read().decode(options.encoding)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def naming(source: str, what: str) -> Iterator[None]:
    """Name the source in whatever goes wrong, and say in plain words what is wrong with it."""
    try:
        yield
    except Exception as error:  # the parsers of damaged files raise all kinds
        if isinstance(error, ImportError) or (isinstance(error, OSError) and error.filename):
            raise
        cause = str(error)
        if os.path.isfile(source) and not os.path.getsize(source):
            cause = "it is empty."
        elif isinstance(error, UnicodeError):
            cause = f"it is not text in this encoding ({error}). Save as UTF-8, or pass encoding=."
        elif "allow_pickle" in cause:
            cause = "it holds pickled objects, which can run code. Save an array of numbers."
        elif isinstance(error, KeyError):
            cause = f"an entry lacks {cause}."
        elif isinstance(error, json.JSONDecodeError) or not cause.endswith((".", "=")):
            cause = f"{cause or type(error).__name__}. It may be cut short, or in another format."
        kind = MemoryError if isinstance(error, MemoryError) else ValueError
        raise kind(f"{source} cannot be read as {what}: {cause}") from error
