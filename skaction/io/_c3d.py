"""C3D motion capture files."""

import warnings
from typing import Any

import numpy as np

from skaction.io._joints import mark_lost
from skaction.io._recording import Options, Recording

_KEY = b"\x50"
#: Gait models store these results among the points, though they are no positions.
_DERIVED = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read_c3d(path: str, options: Options) -> Recording:
    """Read the marker positions of a C3D file."""
    import c3d

    with open(path, "rb") as file, warnings.catch_warnings():
        # It warns of absent analog channels and of a file's early end, which is checked below.
        warnings.filterwarnings("ignore", module="c3d")
        if file.read(2)[1:] != _KEY:
            raise ValueError("it does not start as a C3D file does.")
        reader = c3d.Reader(file)
        frames = [points for _, points, _ in reader.read_frames(analog_transform=False)]
    if len(frames) < reader.frame_count:
        raise ValueError(
            f"it declares {reader.frame_count} frames, but has {len(frames)}. It may be cut short."
        )
    if not frames or not reader.point_used:
        raise ValueError("it holds no markers.")
    points = np.array(frames, dtype=np.float64)
    points[points[..., 3] < 0] = np.nan  # a negative residual marks a marker that was not seen
    labels = _strings(reader, "LABELS") + _strings(reader, "LABELS2")
    labels += [f"marker_{index}" for index in range(len(labels), points.shape[1])]
    derived = {label for kind in _DERIVED for label in _strings(reader, kind) if label}
    markers = [index for index in range(points.shape[1]) if labels[index] not in derived]
    return Recording(
        mark_lost(points[:, markers, :3], None, options),
        fps=round(float(reader.point_rate), 3) or None,
        names=tuple(labels[index] for index in markers),
        unit=next(iter(_strings(reader, "UNITS")), "").lower() or None,
    )


def _strings(reader: Any, name: str) -> list[str]:
    parameter = reader.get(f"POINT:{name}")
    if parameter is None or not parameter.bytes:
        return []
    return [str(text).strip(" \0") for text in np.ravel(parameter.string_array)]
