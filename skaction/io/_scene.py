"""Scenes from trackers' tables."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skaction._body import MIN_CONFIDENCE
from skaction._core import Array, check_choice, check_memory, check_number
from skaction._scenes import Entity, Scene
from skaction.io._delimited import read_table
from skaction.io._read import check_options, explain
from skaction.io._recording import Columns
from skaction.io._table import Table
from skaction.io._tracks import Settings, Track, read_tracks


def read_scene(
    *tables: Any,
    fps: float,
    labels: Mapping[Any, str] | None = None,
    classes: Mapping[int, str] | Sequence[str] | None = None,
    anchor: str | None = None,
    up: str | None = None,
    scale: float | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    columns: Columns = None,
    encoding: str = "utf-8-sig",
) -> Scene:
    """Join trackers' tables of one video into a scene.

    A table is one of:

    - MOT: no header, and ``frame, id, left, top, width, height, ...`` with frames from 1.
    - A row a frame and entity, with the columns ``frame`` or ``time``, ``id`` or ``name``, and a
      position (``x, y`` and perhaps ``z``) or a box (``x1, y1, x2, y2``, or ``left, top`` or
      ``cx, cy`` with ``width, height``). ``label``, ``kind`` and ``active`` are optional.
    - A table of joints that :func:`read_recording` reads.

    An entity is hidden in the frames that do not list it. Without ``kind``, a part of the body is
    a joint, and anything else an object.

    Parameters
    ----------
    *tables : path or DataFrame
    fps : float
        The video's frame rate.
    labels : dict, optional
        What each id is, such as ``{1: "hand", 2: "cup"}``.
    classes : dict or list, optional
        The word for each class number; a list counts from 0. For MOT, a ``labels.txt`` beside the
        file is used otherwise.
    anchor : {"corner", "center"}, optional
        Whether ``x, y`` beside a width and height is a box's top left corner or its centre.
    up, scale : optional
        As for :class:`~skaction.Scene`.
    min_confidence, columns, encoding : optional
        As for :func:`read_recording`.

    Returns
    -------
    Scene

    Examples
    --------
    >>> import pandas as pd
    >>> from skaction.io import read_scene
    >>> hands = pd.DataFrame({"frame": [0, 1, 2], "name": "left_hand", "x": [1, 2, 3], "y": 5})
    >>> cups = pd.DataFrame({"frame": [1, 2], "id": 7, "label": "cup", "x": 4, "y": 5})
    >>> read_scene(hands, cups, fps=30)
    Scene(left_hand, cup_7; 3 frames at 30 fps, 2-D)
    """
    if not tables:
        raise ValueError("read_scene needs at least one table: a path or a DataFrame.")
    numbered = classes if isinstance(classes, Mapping) else dict(enumerate(classes or ()))
    settings = Settings(
        check_number(fps, "fps", low=0, above=True),
        {str(key): label for key, label in (labels or {}).items()},
        {str(key): label for key, label in numbered.items()},
        check_choice(anchor, "anchor", (None, "corner", "center")),
        check_options(min_confidence=min_confidence, columns=columns, encoding=encoding),
    )
    found: list[tuple[str, list[Track]]] = []
    starts = []
    for index, source in enumerate(tables):
        is_path = isinstance(source, str | os.PathLike)
        if not is_path and not hasattr(source, "columns"):
            raise TypeError(f"Table {index} is a {type(source).__name__}, not a path or DataFrame.")
        name = os.path.expanduser(source) if is_path else f"Table {index}"
        try:
            if is_path:
                table = read_table(name, settings.options)
            else:
                table = Table.from_frame(source).rename(columns)
            tracks, start = read_tracks(table.without_empty_rows(), name, settings)
        except (ValueError, OSError) as error:
            raise explain(error, name, "a tracker's table") from error
        found.append((name, tracks))
        starts.append(start)
    _check_units(found)
    tracks = [track for _, group in found for track in group]
    return Scene(_entities(tracks, min(starts)), fps=fps, up=up, scale=scale)


def _check_units(found: list[tuple[str, list[Track]]]) -> None:
    """Refuse fractions of the image, as MediaPipe gives them, beside a tracker's pixels."""
    reach = {
        name: max(float(np.abs(np.nan_to_num(track.position)).max()) for track in tracks)
        for name, tracks in found
    }
    small, large = min(reach, key=reach.__getitem__), max(reach, key=reach.__getitem__)
    if 0 < 50 * reach[small] < reach[large]:
        raise ValueError(
            f"Positions reach {reach[small]:.3g} in {small}, but {reach[large]:.3g} in {large}. "
            "Bring the tables to one unit, such as pixels."
        )


def _entities(tracks: list[Track], start: int) -> list[Entity]:
    n_frames = max(int(track.frames.max()) for track in tracks) + 1 - start
    check_memory(
        100.0 * n_frames * len(tracks),
        f"A scene of {len(tracks)} entities over {n_frames} frames",
        "Check that the tables share one clock.",
    )

    def spread(values: Array | None, frames: Array, fill: Any) -> Array | None:
        if values is None:
            return None
        whole = np.full((n_frames, *values.shape[1:]), fill)
        whole[frames - start] = values
        return whole

    seen: Counter[str] = Counter()
    entities = []
    for track in tracks:
        seen[track.name] += 1  # two trackers may use the same id
        entities.append(
            Entity(
                track.name if seen[track.name] == 1 else f"{track.name}_{seen[track.name]}",
                track.label,
                spread(track.position, track.frames, np.nan),
                kind=track.kind,
                size=spread(track.size, track.frames, np.nan),
                active=spread(track.active, track.frames, False),
            )
        )
    return entities
