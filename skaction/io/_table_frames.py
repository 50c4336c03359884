"""From a table, with a row a frame or a row a frame and joint, to a recording."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from skaction._core import Array, check_memory
from skaction.io._behaviour import judge_columns, name_counter
from skaction.io._columns import Header, plain_name
from skaction.io._exports import read_export
from skaction.io._joints import arrange, in_layout, mark_lost, shape_frames
from skaction.io._mixed_rows import refuse_interleaved
from skaction.io._people import by_subject
from skaction.io._recording import Options, Recording
from skaction.io._table import TELL_APART, Table
from skaction.io._table_clock import (
    Clock,
    group_frames,
    group_rows,
    order_frames,
    read_clock,
    rises,
    time_frames,
)

#: Confidences in words, as Kinect and Azure Kinect give them.
_STATES = {"tracked": 2.0, "inferred": 1, "not_tracked": 0, "nottracked": 0, "true": 1, "false": 0}
_STATES |= {"high": 3, "medium": 2, "low": 1, "none": 0, "": np.nan}


def read_delimited(path: str, options: Options) -> Recording:
    """Read a text file of cells."""
    table = read_export(path, options)
    named = options.columns is not None or any(table.names)
    return table_recording(table if named else name_counter(table), options)


def table_recording(table: Table, options: Options) -> Recording:
    """Return the recording that a table holds."""
    header, clock = judge_columns(table), Clock(None)
    if header.frame is not None or header.clocks:
        table = table.without_empty_rows()
        clock = read_clock(table, header)
    if _has_several_rows_a_frame(table, header, clock, options):
        recording, clock = _read_groups(table, header, clock, options)
    else:
        if header.others or table.text:
            refuse_interleaved(table, header)
        table, clock = order_frames(table, header, clock)
        recording = _read_frames(table, header, options)
    numbers, times, fps = time_frames(clock, table.fps)
    return recording._replace(
        times=times,
        fps=fps,
        unit=table.unit or header.unit,
        numbers=numbers,
        from_zero=table.from_zero,
        labels=_labels(table, header) if recording.labels is None else recording.labels,
    )


def _has_several_rows_a_frame(table: Table, header: Header, clock: Clock, options: Options) -> bool:
    """Tell whether the rows are to be told apart by their joint or their person."""
    if header.joint is None and header.person is None:
        return False
    joints, people = table.varies(header.joint), table.varies(header.person)
    if (values := clock.stamps if clock.numbers is None else clock.numbers) is None:
        if not header.vague_ids and (header.joint is not None or people):
            raise ValueError("it has rows for joints or people, but no frame or time column.")
        return False
    if header.person is not None and options.person is not None:
        return True
    if rises(values):  # but a bystander may stand in for the person in some frames
        tracked = people and len(header.joints) > 1 and not header.sensor
        return not header.vague_ids and (joints or tracked)
    if header.vague_ids and np.ptp(values):
        ids = table.codes(header.person if header.joint is None else header.joint)
        if ids.max() + 1 == len(ids):
            return False  # a database's id of each row
    return joints or people or (header.person is not None and table.labels(header.person)[0] == "")


def _read_groups(
    table: Table, header: Header, clock: Clock, options: Options
) -> tuple[Recording, Clock]:
    """Return a row for each person in each frame, and the clock of the frames."""
    long = header.joint is not None and len(header.joints) == 1
    people = table.codes(header.person)
    timed_joint = header.joint if long and clock.numbers is None else None
    clock, frames = group_frames(table, clock, people * len(people) + table.codes(timed_joint))
    ids = None if header.person is None else table.labels(header.person)
    if ids is not None and not long:  # each row without an id is somebody else
        people = np.where(ids == "", len(ids) + np.arange(len(ids)), people)
    keys = frames * (people.max() + 1) + people
    rows, bodies = group_rows(keys)
    if long:
        recording = _read_joints(table, header, bodies, options)
    else:
        table.refuse_repeats(bodies, TELL_APART)
        recording = _read_frames(table.take(rows), header, options)
    labels = _labels(table, header)
    recording = recording._replace(labels=None if labels is None else labels[rows])
    if ids is not None:
        recording = recording._replace(frames=frames[rows], ids=ids[rows])
    return recording, clock


def _read_frames(table: Table, header: Header, options: Options) -> Recording:
    """Return a frame for each row: of joints where the names say so, else of features."""
    coordinates, bare = header.coordinates, header.joints == ("",)
    if coordinates is not None:
        points, scores = table.values(coordinates), _scores(table, header)
        # A bare x, y, z is a position only if z stays positive, as a depth or a height does.
        signed = bare and scores is None and (points[points.any(axis=-1), 2:] <= 0).any()
        points = points if header.sensor or signed else mark_lost(points, scores, options)
        if table.markers:
            markers = tuple(table.names[column][:-2] for column in coordinates[:, 0])
            return in_layout(by_subject(Recording(points, names=markers)), options)
        order, names, layout, whole = arrange(header.joints, points.shape[2], options.skeleton)
        if whole or scores is not None or not (bare or _measured(table, header.spare)):
            return Recording(points.take(order, axis=1), skeleton=layout, names=names)
    elif table.markers:
        raise ValueError("its header does not give each marker's axes. Export it again.")
    elif header.absent and (header.confidence is not None or len(header.joints) > 4):
        raise ValueError(
            f"it has no column {header.absent[0]!r}, which the other joints have. Add it, or "
            "leave the joint out with columns=."
        )
    if not len(columns := np.array(_measured(table, header.features), np.intp)):
        raise ValueError(f"none of its columns {list(table.names)} holds features.")
    data = table.values(columns)
    if coordinates is not None:
        places = np.searchsorted(columns, np.sort(coordinates) if bare else coordinates)
        data[:, places], columns[places] = points, coordinates
    features = _feature_names(table.names, tuple(columns.tolist()))
    if options.skeleton is None and all(features):
        return Recording(data, names=features)
    return Recording(shape_frames(data, options))


@lru_cache(maxsize=64)
def _feature_names(names: tuple[str, ...], columns: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(names[column].casefold() for column in columns)


def _read_joints(table: Table, header: Header, bodies: Array, options: Options) -> Recording:
    """Return a frame for each body, from rows that each hold one joint of one."""
    assert header.joint is not None and header.coordinates is not None
    cells = table.labels(header.joint).tolist()
    labels: dict[str, int] = {}
    codes = {cell: labels.setdefault(cell.casefold(), len(labels)) for cell in dict.fromkeys(cells)}
    joints = np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
    table.refuse_repeats(bodies * len(labels) + joints, f"joint of a {TELL_APART}")
    values, given = table.values(header.coordinates)[:, 0], _scores(table, header)
    shape = (int(bodies.max()) + 1, len(labels))
    check_memory(32.0 * shape[0] * shape[1], "Its frames", "Check which column names the joint.")
    points, scores = np.full((*shape, values.shape[1]), np.nan), np.zeros(shape)
    points[bodies, joints], scores[bodies, joints] = values, 1 if given is None else given[:, 0]
    labels.pop("", None)  # the rows of frames in which nobody was found
    stem = "" if header.joint in table.text else f"{plain_name(table.names[header.joint])}_"
    named = list(labels.values())
    points = mark_lost(points[:, named], None if given is None else scores[:, named], options)
    return in_layout(Recording(points, names=tuple(stem + label for label in labels)), options)


def _scores(table: Table, header: Header) -> Array | None:
    """Return each joint's confidence, NaN for a joint that has none."""
    if (columns := header.confidence) is None:
        return None
    for column in table.text.keys() & columns.tolist():
        words, codes = np.unique(table.text[column], return_inverse=True)
        if set(plain := [*map(plain_name, words)]) <= _STATES.keys():
            table.numbers[:, column] = np.take([_STATES[word] for word in plain], codes)
            del table.text[column]
    scores = table.values(np.where(columns < 0, columns.max(), columns))
    scores[:, columns < 0] = np.nan
    if re.search(r"(?<![a-z])[vc](?![a-z])", table.names[columns.max()].lower()):
        for row, joint in np.argwhere((scores < 0) | (scores > 2)):  # COCO's flags reach 2
            cell = f"{table.place(row)}, column {table.names[columns[joint]]!r},"
            raise ValueError(f"{cell} is named as a confidence, but is none. Rename it: columns=.")
    return scores


def _labels(table: Table, header: Header) -> Array | None:
    """Return each row's action. A column of words says more than one of numbers."""
    if not header.labels:
        return None
    return table.labels(min(header.labels, key=lambda column: column not in table.text))


def _measured(table: Table, columns: Sequence[int]) -> Sequence[int]:
    """Leave out columns of words. Misspelt numbers stay, so that they are reported."""
    if not (text := table.text):
        return columns
    return [c for c in columns if c not in text or any(re.match(r"\W*\d", x) for x in text[c])]
