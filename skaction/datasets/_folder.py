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
from skaction._core import Array, as_object_array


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
