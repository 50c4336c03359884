"""C3D motion capture files."""

import os
import struct
from typing import Any

from skaction.io._joints import mark_lost
from skaction.io._people import by_subject
from skaction.io._recording import Options, Recording

_BLOCK = 512
#: Of the first block: the key, the first and the last frame, and the block where frames start.
_HEADER = struct.Struct("<xB4xHH6xH")
_KEY = 0x50
#: Gait models store these results among the points, though they are no positions.
_DERIVED = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read_c3d(path: str, options: Options) -> Recording:
    """Read the marker positions of a C3D file."""
    from ezc3d import ezc3d

    # ezc3d crashes on a file that ends among its parameters, and overlooks lost last frames.
    with open(path, "rb") as file:
        key, first, last, start = _HEADER.unpack(file.read(_HEADER.size))
    if key != _KEY or os.path.getsize(path) <= _BLOCK * max(start - 1, 1):
        raise ValueError("it does not start as a C3D file does, or is cut short.")
    content = ezc3d.c3d(path)
    if (n_frames := content.data().nbFrames()) < last - first + 1:
        raise ValueError(f"it has {n_frames} frames of {last - first + 1}. It may be cut short.")
    group = content.parameters().group("POINT")
    derived, units = (
        [text for name in names if group.isParameter(name) for text in _strings(group, name)]
        for names in (_DERIVED, ["UNITS"])
    )
    points = content.get_points()[:3].T  # NaN where a marker was not seen
    labels = [label.strip(" \0") for label in content.pointNames()][: points.shape[1]]
    labels += [f"marker_{index}" for index in range(len(labels), points.shape[1])]
    markers = [index for index, label in enumerate(labels) if label not in derived]
    if not n_frames or not markers:
        raise ValueError("it holds no markers.")
    points, names = mark_lost(points[:, markers], None, options), [labels[i] for i in markers]
    fps, unit = round(content.header().frameRate(), 3) or None, "".join(units[:1]).lower() or None
    return by_subject(Recording(points, fps=fps, names=tuple(names), unit=unit))


def _strings(group: Any, name: str) -> list[str]:
    parameter = group.parameter(name)
    found = parameter.valuesAsString() if parameter.type() == -1 else ()
    return [text.strip(" \0") for text in found if text.strip(" \0")]
