"""What the loaders share: finding a set's files, and the form of the result."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skaction._body import Skeleton
from skaction._core import Array, Segment, as_object_array


def find_files(
    folder: str | os.PathLike[str], pattern: str, what: str
) -> list[tuple[Path, re.Match[str]]]:
    """Return the files anywhere below ``folder`` whose names match, in any letter case."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise FileNotFoundError(f"{root} is not a folder. Pass the folder that holds {what}.")
    name = re.compile(pattern, re.IGNORECASE)
    found = [
        (Path(parent, file), match)
        for parent, _, files in os.walk(root, followlinks=True)
        for file in files
        if (match := name.fullmatch(file))
    ]
    if not found:
        raise FileNotFoundError(
            f"Nothing below {root} is named like {what}. Download the set from its makers and "
            "unpack it there."
        )
    return sorted(found, key=lambda item: item[0])


def find_numbered(
    folder: str | os.PathLike[str], pattern: str, what: str
) -> dict[tuple[int, ...], Path]:
    """Return such files by the numbers that the pattern's groups match, in their order."""
    found = find_files(folder, pattern, what)
    return dict(sorted((tuple(map(int, match.groups())), path) for path, match in found))


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Name the file in whatever a parser raises about it."""
    try:
        yield
    except Exception as error:  # parsers of damaged files raise all kinds
        raise ValueError(f"{path} cannot be read as {expected}: {error!r}") from error


def drop_lost_frames(frames: Array) -> Array:
    """Leave out the (n_joints, n_dims) frames that a Kinect saved as NaN or as all zeros."""
    tracked = np.isfinite(frames).all(axis=(1, 2)) & frames.any(axis=(1, 2))
    if not tracked.any():
        raise ValueError("nobody is tracked in any frame")
    return frames[tracked]


def make_bunch(
    data: Iterable[Any],
    target: Sequence[int],
    groups: Sequence[Any],
    target_names: Sequence[str],
    *,
    skeleton: str | Skeleton | None,
    fps: float,
    **extra: Any,
) -> Bunch:
    """Return a loader's result; ``target`` indexes ``target_names``."""
    return Bunch(
        data=as_object_array(data),
        target=np.asarray(target),
        groups=np.asarray(groups),
        target_names=np.asarray(target_names),
        skeleton=None if skeleton is None else Skeleton.named(skeleton),
        fps=float(fps),
        **extra,
    )


def cut_streams(
    streams: Sequence[Array],
    segments: Sequence[list[Segment]],
    groups: Sequence[Any],
    target_names: Sequence[str],
    *,
    is_test: Sequence[bool] | None = None,
    **fields: Any,
) -> Bunch:
    """Return the result for untrimmed recordings: their segments as clips, and they themselves."""
    owners = np.repeat(np.arange(len(streams)), [len(each) for each in segments])
    spans = [segment for each in segments for segment in each]
    if is_test is not None:
        fields.update(is_test=np.array(is_test)[owners], stream_is_test=np.array(is_test))
    return make_bunch(
        (streams[owner][span.start : span.end].copy() for owner, span in zip(owners, spans)),
        [span.label for span in spans],
        [groups[owner] for owner in owners],
        target_names,
        streams=as_object_array(streams),
        stream_segments=list(segments),
        stream_groups=np.array(groups),
        **fields,
    )
