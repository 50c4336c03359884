"""C3D motion capture files."""

import os
import re
import shutil
import struct
import tempfile
from typing import TYPE_CHECKING

import numpy as np

from skaction.io._faults import parsing
from skaction.io._joints import mark_lost
from skaction.io._people import by_subject
from skaction.io._recording import Options, Recording

if TYPE_CHECKING:
    from ezc3d.ezc3d import Group, c3d

_BLOCK = 512
#: Of the first block: the key, the first and the last frame, and the block where frames start.
_HEADER = struct.Struct("<xB4xHH6xH")
_KEY = 0x50
#: The header's last frame stops here. Parameters then state the true length, in one of three ways.
_MOST_FRAMES = 0xFFFF
#: The parameter FRAMES as one float: its name, the way to the next, type, rank, value, description.
_FLOAT_FRAMES = re.compile(rb"[\x06\xfa].FRAMES..(?P<type>\x04)\x00(?P<value>....)(.)", re.DOTALL)
#: Gait models store these results among the points, though they are no positions.
_DERIVED = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read_c3d(path: str, options: Options) -> Recording:
    """Read the marker positions of a C3D file."""
    # ezc3d crashes on a file that ends among its parameters, and overlooks lost last frames.
    with open(path, "rb") as file:
        key, first, last, start = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
        if key != _KEY or os.path.getsize(path) <= _BLOCK * max(start - 1, 1):
            raise ValueError("it does not start as a C3D file does, or is cut short.")
        file.seek(0)
        float_frames = _FLOAT_FRAMES.search(file.read(_BLOCK * max(start - 1, 1)))
    content = _load(path, float_frames)
    points = content.get_points()[:3].T  # NaN where a marker was not seen
    n_frames = last - first + 1
    if last == _MOST_FRAMES:
        stated = float_frames and struct.unpack("<f", float_frames["value"])[0]
        n_frames = max(int(stated or _long_length(content) or len(points)), n_frames)
        points = points[:n_frames]  # ezc3d reads on into the padding of the last block
    if len(points) < n_frames:
        raise ValueError(f"it has {len(points)} frames of {n_frames}. It may be cut short.")

    group = content.parameters().group("POINT")
    derived = [label for name in _DERIVED for label in _strings(group, name)]
    labels = [label.strip(" \0") for label in content.pointNames()][: points.shape[1]]
    labels += [f"marker_{index}" for index in range(len(labels), points.shape[1])]
    markers = [index for index, label in enumerate(labels) if label not in derived]
    if not len(points) or not markers:
        raise ValueError("it holds no markers.")
    recording = Recording(
        mark_lost(points[:, markers], None, options),
        fps=round(content.header().frameRate(), 3) or None,
        names=tuple(labels[index] for index in markers),
        unit="".join(_strings(group, "UNITS")[:1]).lower() or None,
    )
    return by_subject(recording)


def _load(path: str, float_frames: re.Match[bytes] | None) -> "c3d":
    """Parse a file. ezc3d refuses FRAMES as a float, so it gets a copy with an integer there."""
    from ezc3d import ezc3d

    if float_frames is None:
        with parsing(RuntimeError):
            return ezc3d.c3d(path)
    count = min(int(struct.unpack("<f", float_frames["value"])[0]), _MOST_FRAMES)
    with tempfile.TemporaryDirectory() as folder:
        with open(copy := shutil.copyfile(path, f"{folder}/copy.c3d"), "r+b") as file:
            file.seek(float_frames.start("type"))
            # The two bytes that are saved go to the description, so that nothing moves.
            file.write(struct.pack("<bBHB2s", 2, 0, count, float_frames[0][-1] + 2, b"  "))
        return _load(copy, None)


def _long_length(content: "c3d") -> int | None:
    """Return the length that POINT:LONG_FRAMES or the TRIAL group states."""
    parameters = content.parameters()
    if (point := parameters.group("POINT")).isParameter("LONG_FRAMES"):
        return int(point.parameter("LONG_FRAMES").valuesConvertedAsDouble()[0])
    fields = ("ACTUAL_START_FIELD", "ACTUAL_END_FIELD")
    if not parameters.isGroup("TRIAL") or not all(
        map(parameters.group("TRIAL").isParameter, fields)
    ):
        return None
    words = [parameters.group("TRIAL").parameter(name).valuesConvertedAsDouble() for name in fields]
    first, last = (np.mod(each, 1 << 16) @ [1, 1 << 16][: len(each)] for each in words)
    return int(last - first + 1)


def _strings(group: "Group", name: str) -> list[str]:
    if not group.isParameter(name) or (parameter := group.parameter(name)).type() != -1:
        return []
    return [text.strip(" \0") for text in parameter.valuesAsString() if text.strip(" \0")]
