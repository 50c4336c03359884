"""The files that the command writes: checked before the work, and never left half written."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

_TABLES, _VIDEOS = (".csv", ".eaf", ".json"), (".mp4", ".mov", ".mkv")


class Outputs(NamedTuple):
    """Where results go, besides the screen."""

    table: Path | None
    video: Path | None

    def checked(self, inputs: Sequence[str], overwrite: bool, *others: Path) -> Self:
        """Refuse now what could not be written after the work."""
        for path, suffixes in ((self.table, _TABLES), (self.video, _VIDEOS)):
            if path is None:
                continue
            if path.suffix.lower() not in suffixes:
                raise ValueError(f"{path} must end in one of {', '.join(suffixes)}.")
            if len(inputs) > 1 and path.suffix.lower() in (".eaf", *_VIDEOS):
                raise ValueError(f"{path} holds one recording. Give one input at a time.")
            check_new(path, overwrite, [*map(Path, inputs), *others])
        return self


def check_new(path: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    """Raise unless the path can be written without losing anything that the user wants."""
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"{path} cannot be written: its folder is absent or read-only.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise ValueError(f"{path} is also an input. Choose another name for the result.")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists. Choose another name, or pass --overwrite.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft's path, and move the draft into place only if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=".skaction-", dir=path.parent) as folder:
        yield (draft := Path(folder, path.name))
        draft.replace(path)
