"""What every reader takes and returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from skaction._body import MIN_CONFIDENCE, Skeleton
from skaction._core import Array

#: All of a table's column names, or new names by old name or position; ``None`` leaves one out.
Columns: TypeAlias = Sequence[str | None] | Mapping[str | int, str | None] | None


@dataclass(frozen=True)
class Options:
    """The checked parameters of :func:`read_recording`."""

    skeleton: Skeleton | None = None
    person: int | str | None = None
    min_confidence: float = MIN_CONFIDENCE
    zero_is_lost: bool = True
    columns: Columns = None
    encoding: str = "utf-8-sig"
    variable: str | None = None
    time_axis: int | None = None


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


def read_text(path: str, options: Options) -> str:
    """Return a file's text, with every line end as ``\\n``."""
    with open(path, encoding=options.encoding) as file:
        return file.read()
