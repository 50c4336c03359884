"""Scenes from trackers' tables."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from skaction._body import MIN_CONFIDENCE
from skaction._core import Array, check_choice, check_memory, check_number
from skaction._scenes import Entity, Scene
from skaction.io._exports import read_export
from skaction.io._faults import naming
from skaction.io._recording import Columns, Options, Path
from skaction.io._table import Table
from skaction.io._tracks import Settings, Track, read_tracks

if TYPE_CHECKING:
    from pandas import DataFrame


def read_scene(
    *tables: "Path | DataFrame",
    fps: float,
    labels: Mapping[int, str] | Mapping[str, str] | None = None,
    classes: Mapping[int, str] | Sequence[str] | None = None,
    anchor: str | None = None,
    up: str | None = None,
    scale: float | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    columns: Columns = None,
    encoding: str = "utf-8-sig",
) -> Scene:
    """Join trackers' tables of one video into a scene.

    A table is MOT's, or one of joints that :func:`read_recording` reads, or has a row a frame and
    entity: ``frame`` or ``time``, ``id`` or ``name``, a position or a box, and perhaps ``label``,
    ``kind`` and ``active``. An entity is hidden in the frames that do not list it.

    Parameters
    ----------
    *tables : path or DataFrame
        The tables. They share one clock and one unit of length.
    fps : float
        The video's frame rate.
    labels : dict, optional
        What each id is, such as ``{1: "hand", 2: "cup"}``.
    classes : dict or list, optional
        The word for each class number; a list counts from 0. For MOT, a ``labels.txt`` beside the
        file is used otherwise.
    anchor : {"corner", "center"}, optional
        Whether ``x, y`` beside a width and height is a box's top left corner or its centre.
    up : str, optional
        The direction that points up, as for :class:`~skaction.Scene`.
    scale : float, optional
        The unit of length, as for :class:`~skaction.Scene`.
    min_confidence : float, default=0.2
        A row or a joint below it is hidden.
    columns : list or dict, optional
        New names for columns, as for :func:`read_recording`.
    encoding : str, default="utf-8-sig"
        The encoding of the files.

    Returns
    -------
    Scene
        An entity for each joint and each tracked object.

    See Also
    --------
    read_recording : Read one person's joints, or a sensor's values.
    skaction.graphs.mark_active : Derive the objects in use from the hands.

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
        Options(min_confidence=min_confidence, columns=columns, encoding=encoding),
    )
    tracks, starts, reach = [], [], {}
    for index, source in enumerate(tables):
        is_path = isinstance(source, str | os.PathLike)
        if not is_path and not hasattr(source, "columns"):
            raise TypeError(f"Table {index} is a {type(source).__name__}, not a path or DataFrame.")
        name = os.path.expanduser(source) if is_path else f"Table {index}"
        with naming(name, "a tracker's table"):
            table = read_export(name, settings.options) if is_path else Table.from_frame(source)
            table = table if is_path else table.rename(columns).parse()
            found, start = read_tracks(table.without_empty_rows(), name, settings)
        tracks += found
        starts.append(start)
        reach[name] = max(float(np.abs(np.nan_to_num(track.position)).max()) for track in found)
    small, large = min(reach, key=reach.__getitem__), max(reach, key=reach.__getitem__)
    if 0 < 50 * reach[small] < reach[large]:  # MediaPipe's fractions beside a tracker's pixels
        raise ValueError(
            f"Positions reach {reach[small]:.3g} in {small}, but {reach[large]:.3g} in {large}. "
            "Bring the tables to one unit, such as pixels."
        )
    return Scene([*_entities(tracks, min(starts))], fps=fps, up=up, scale=scale)


def _entities(tracks: list[Track], start: int) -> Iterator[Entity]:
    n_frames = max(int(track.frames.max()) for track in tracks) + 1 - start
    what = f"A scene of {len(tracks)} entities over {n_frames} frames"
    check_memory(100.0 * n_frames * len(tracks), what, "Check that the tables share one clock.")

    def spread(values: Array | None, frames: Array, fill: float) -> Array | None:
        if values is None:
            return None
        whole = np.full((n_frames, *values.shape[1:]), fill)
        whole[frames - start] = values
        return whole

    seen: Counter[str] = Counter()
    for name, label, kind, frames, position, size, active in tracks:
        seen[name] += 1  # two trackers may use the same id
        name = name if seen[name] == 1 else f"{name}_{seen[name]}"
        track, size = spread(position, frames, np.nan), spread(size, frames, np.nan)
        assert track is not None
        yield Entity(name, label, track, kind=kind, size=size, active=spread(active, frames, False))
