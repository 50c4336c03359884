"""Reading and writing the actions of untrimmed recordings, in whichever format."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import TypeVar

from skaction._core import Segment, check_number, check_spans
from skaction.io._boris import read_boris
from skaction.io._delimited import read_cells, read_table
from skaction.io._elan import eaf_bytes, read_eaf, read_elan_table
from skaction.io._faults import naming
from skaction.io._label_studio import label_studio_bytes, read_label_studio
from skaction.io._recording import Columns, Options, Path, read_text
from skaction.io._segment_table import read_plain_table, table_bytes
from skaction.io._spans import UNLABELLED, Annotations, Span, Tiers, in_tiers

_File = TypeVar("_File", bound=Path)
_INTEGER = re.compile(r"-?\d+")


def read_segments(
    path: Path,
    fps: float | None = None,
    tier: Tiers = None,
    *,
    columns: Columns = None,
    encoding: str = "utf-8-sig",
) -> dict[str, list[tuple[str | int, int, int]]]:
    """Read when each action starts and ends, for ``ActionDetector.fit``.

    Parameters
    ----------
    path : path
        A table of ``file, label, start, end``, ELAN's ``.eaf``, a table that ELAN or BORIS has
        exported, or Label Studio's ``.json``.
    fps : float, optional
        The recordings' frame rate. It is needed where the file holds times. Without it, a plain
        table holds frames, which count from 0, and ``end`` is the first after the action.
    tier : str or list of str, optional
        What to read: ELAN's tier, BORIS's subject, or Label Studio's control. An ELAN file with
        annotations on several tiers needs it.
    columns : list or dict, optional
        For tables: all column names, or new names by old name or position. ``None`` leaves a
        column out.
    encoding : str, default="utf-8-sig"
        Of a table or a JSON file.

    Returns
    -------
    dict
        Each recording's list of ``(label, start, end)`` in frames, by its file's name. Where no
        recording is named, the key is the name of ``path`` without its suffix. Labels are integers
        if all are whole numbers, and ``"action"`` if there are none.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the file and the cause.

    See Also
    --------
    write_segments : Writes the same mapping.
    skaction.ActionDetector : Learns from segments.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skaction.io import read_segments
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cuts.csv")
    ...     _ = path.write_text("file,label,start,end\\ngym.mp4,squat,1.5,4\\nrest.mp4,,,")
    ...     read_segments(path, fps=30)
    {'gym.mp4': [('squat', 45, 120)], 'rest.mp4': []}
    """
    fps, name = _check_rate(fps), os.path.expanduser(path)
    with naming(name, "segments"):
        annotations = _read(name, fps, Options(columns=columns, encoding=encoding))
        spans = in_tiers(annotations, tier)
        if not any(span.label for span in spans):
            spans = [span._replace(label=UNLABELLED) for span in spans]
        for span in spans:
            _check_span(span, fps)
    files = [*annotations.files, *(span.file for span in annotations.spans)]
    found: dict[str, list[tuple[str | int, int, int]]] = {file: [] for file in files}
    numbered = all(_INTEGER.fullmatch(span.label) and not span.literal for span in spans)
    for span in spans:
        start = round(span.start)
        end = max(round(span.end), start + 1)  # a point event, or a brief action, keeps one frame
        found[span.file].append((int(span.label) if numbered else span.label, start, end))
    return found


def _check_rate(fps: float | None) -> float | None:
    return None if fps is None else check_number(fps, "fps", low=0, above=True)


def _read(path: str, fps: float | None, options: Options) -> Annotations:
    name, suffix = PurePath(path).stem, PurePath(path).suffix.lower()
    if suffix == ".eaf":
        return read_eaf(path, fps)
    if suffix == ".json":
        return read_label_studio(read_text(path, options), fps)
    cells = read_cells(path, options)
    return (
        read_boris(cells, name, fps, options.columns)
        or read_elan_table(cells, name, fps, options.columns)
        or read_plain_table(read_table(path, options, as_text=True), name, fps)
    )


def _check_span(span: Span, fps: float | None) -> None:
    if not math.isfinite(span.start + span.end):
        raise ValueError(f"{span.label!r} in {span.file} has no time of its own.")
    when = f"frame {span.start:g}" if fps is None else f"{span.start / fps:g} s"
    if not 0 <= span.start <= span.end:
        raise ValueError(f"{span.label!r} at {when} of {span.file} is no span of the recording.")
    if not span.label:
        raise ValueError(f"the span at {when} of {span.file} has no label. Give one, or remove it.")


def write_segments(
    segments: Mapping[_File, Iterable[Sequence[object]]], path: Path, fps: float | None = None
) -> None:
    """Write segments for a spreadsheet, ELAN or Label Studio, where a person can correct them.

    Parameters
    ----------
    segments : dict
        For each recording's file, a list of ``(label, start, end)`` in frames, or of the
        :class:`~skaction.Segment` that a detector predicts.
    path : path
        Its suffix gives the format: ``.csv``, ELAN's ``.eaf``, which holds one recording, or Label
        Studio's ``.json``. An existing file is replaced.
    fps : float, optional
        The recordings' frame rate. With it a table holds seconds, and without it frames. An
        ``.eaf`` needs it. Label Studio always counts frames.

    See Also
    --------
    read_segments : Reads each of these formats back.

    Examples
    --------
    >>> import tempfile
    >>> from skaction.io import read_segments, write_segments
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_segments({"gym.mp4": [("squat", 45, 120)]}, f"{folder}/gym.eaf", fps=30)
    ...     read_segments(f"{folder}/gym.eaf", fps=30)
    {'gym.mp4': [('squat', 45, 120)]}
    """
    fps, name = _check_rate(fps), os.path.expanduser(path)
    if not isinstance(segments, Mapping):
        raise ValueError("segments must be a dict, from each recording's file to its segments.")
    given = {os.fsdecode(file): [*spans] for file, spans in segments.items()}
    checked = {file: [_checked(span, file) for span in spans] for file, spans in given.items()}
    suffix = PurePath(name).suffix.lower()
    if suffix == ".csv":
        lengths = {len(span) for spans in given.values() for span in spans}
        content = table_bytes(checked, fps, scored=lengths != {3})
    elif suffix == ".eaf":
        content = eaf_bytes(checked, name, fps)
    elif suffix == ".json":
        content = label_studio_bytes(checked)
    else:
        raise ValueError(f"{name} must end in .csv, .eaf (ELAN) or .json (Label Studio).")
    with open(name, "wb") as file:
        file.write(content)


def _checked(span: object, file: str) -> Segment:
    (segment,) = check_spans([span], f"segments[{file!r}]")
    if segment.label is None or not str(segment.label).strip():
        raise ValueError(f"segments[{file!r}] holds {span!r}, which has no label.")
    return segment
