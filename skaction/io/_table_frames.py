"""From a table, with a row a frame or a row a frame and joint, to a recording."""

import re
from dataclasses import replace

import numpy as np

from skaction._core import Array, check_memory
from skaction.io._clock import estimate_rate, fill_skipped
from skaction.io._columns import Header, read_clock, read_header
from skaction.io._delimited import read_table
from skaction.io._joints import arrange, mark_lost, shape_frames
from skaction.io._people import follow
from skaction.io._recording import Options, Recording
from skaction.io._table import Table

_TELL_APART = (
    "With columns=, name the column that tells the rows apart 'person' or 'joint', or leave the "
    "clock out to take each row as a frame. Keep one recording in a file."
)


def read_delimited(path: str, options: Options) -> Recording:
    """Read a CSV or TSV file."""
    table = read_table(path, options)
    if options.columns is None and not any(table.names):
        table = _name_counter(table)
    return table_recording(table, options)


def table_recording(table: Table, options: Options) -> Recording:
    """Return the recording that a table holds."""
    header = read_header(table.names)
    roles = header.roles
    if "frame" in roles or "time" in roles:
        table = table.without_empty_rows()
    numbers, seconds = read_clock(table, header)
    clock = seconds if numbers is None else numbers
    joint = roles.get("joint", roles.get("id")) if header.joints == ("",) else None
    person = roles.get("person", None if joint == roles.get("id") else roles.get("id"))
    if clock is None:
        if "joint" in roles or ("person" in roles and len(set(table.labels(roles["person"]))) > 1):
            raise ValueError(
                "it has a row for each joint or person, but no frame or time column. Add one, or "
                "name it with columns=."
            )
        return _wide(table, header, options)

    if options.person is None and (clock[1:] > clock[:-1]).all():
        recording = _wide(table, header, options)
    else:
        _, first, frames = np.unique(clock, return_index=True, return_inverse=True)
        ids = None if person is None else table.labels(person)
        rows, detections = first, frames
        if ids is not None:
            keys = frames * len(ids) + np.unique(ids, return_inverse=True)[1]
            _, rows, detections = np.unique(keys, return_index=True, return_inverse=True)
        if joint is None:
            refuse_repeats(detections, table, "frame", _TELL_APART)
            recording, rows = _wide(table, header, options), np.arange(len(frames))
        else:
            recording = _long(table, header, joint, detections, options)
        ids = None if ids is None else ids[rows]
        data = follow(frames[rows], ids, recording.data, len(first), options.person)
        recording = recording._replace(data=data)
        numbers = None if numbers is None else numbers[first]
        if seconds is not None:
            seconds, table = seconds[first], replace(table, lines=np.take(_lines(table), first))
    if seconds is None:
        data, numbers = fill_skipped(recording.data, np.asarray(numbers))
        return recording._replace(data=data, numbers=numbers)
    if not (rising := seconds[1:] > seconds[:-1]).all():
        raise ValueError(
            f"the time does not rise at {table.place(int(np.argmin(rising)) + 1)}. Correct it, "
            f"or go by frame numbers with columns={{{table.names[roles['time']]!r}: None}}."
        )
    return recording._replace(times=seconds, fps=estimate_rate(seconds), numbers=numbers)


def _lines(table: Table) -> Array:
    return np.arange(len(table.numbers)) if table.lines is None else np.asarray(table.lines)


def _wide(table: Table, header: Header, options: Options) -> Recording:
    """Return a frame for each row: of joints where the names say so, else of features."""
    if header.coordinates is not None:
        n_dims = header.coordinates.shape[1]
        order, names, skeleton = arrange(header.joints, n_dims, options.skeleton)
        only_joints = header.joints != ("",) and not _measured(table, header.spare)
        if skeleton or header.confidence is not None or only_joints:
            points = table.values(header.coordinates[order])
            scores = None if header.confidence is None else _scores(table, header.confidence[order])
            return Recording(mark_lost(points, scores, options), skeleton=skeleton, names=names)
    elif header.absent and (header.confidence is not None or len(header.joints) > 4):
        raise ValueError(
            f"it has no column {header.absent!r}, which the other joints have. Add it, or leave "
            "the joint out with columns=."
        )
    columns = _measured(table, header.features.tolist())
    if not columns:
        raise ValueError(f"none of its columns {list(table.names)} holds features.")
    data = table.values(columns)
    if header.coordinates is not None:
        lost = np.isnan(mark_lost(table.values(header.coordinates), None, options))
        data[:, np.searchsorted(columns, header.coordinates)] += np.where(lost, np.nan, 0)
    features = tuple(table.names[column].casefold() for column in columns)
    if options.skeleton is None and all(features):
        return Recording(data, names=features)
    return Recording(shape_frames(data, options), skeleton=options.skeleton)


def _long(
    table: Table, header: Header, joint: int, detections: Array, options: Options
) -> Recording:
    """Return a frame for each detection, from rows that each hold one joint of one."""
    assert header.coordinates is not None
    cells = table.labels(joint).tolist()
    labels: dict[str, int] = {}
    codes = {cell: labels.setdefault(cell.casefold(), len(labels)) for cell in dict.fromkeys(cells)}
    joints = np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
    refuse_repeats(detections * len(labels) + joints, table, "joint of a frame", _TELL_APART)
    values = table.values(header.coordinates[0])
    shape = (int(detections.max()) + 1, len(labels))
    check_memory(32.0 * shape[0] * shape[1], "Its frames", "Check which column names the joint.")
    points, scores = np.full((*shape, values.shape[1]), np.nan), None
    points[detections, joints] = values
    if header.confidence is not None:
        scores = np.zeros(shape)
        scores[detections, joints] = _scores(table, header.confidence)[:, 0]
    labels.pop("", None)  # the rows of frames in which nobody was found
    stem = "" if joint in table.text else f"{table.names[joint].casefold()}_"
    found = tuple(stem + label for label in labels)
    order, names, skeleton = arrange(found, values.shape[1], options.skeleton)
    taken = np.take(list(labels.values()), order)
    points = mark_lost(points[:, taken], None if scores is None else scores[:, taken], options)
    return Recording(points, skeleton=skeleton, names=names)


def _scores(table: Table, columns: Array) -> Array:
    """Return each joint's confidence, infinite for a joint that has none."""
    scores = table.values(np.where(columns < 0, columns.max(), columns))
    if re.search(r"(?<![a-z])[vc](?![a-z])", table.names[columns.max()].lower()):
        for row, joint in np.argwhere((scores < 0) | (scores > 2)):  # COCO's flags reach 2
            raise ValueError(
                f"{table.place(row, columns[joint])} is named as a confidence, but holds "
                f"{scores[row, joint]:g}. Rename it with columns=."
            )
    scores[:, columns < 0] = np.inf
    return scores


def _measured(table: Table, columns: list[int]) -> list[int]:
    """Leave out columns of words. Misspelt numbers stay, so that they are reported."""
    return [
        column
        for column in columns
        if column not in table.text or any(re.match(r"\W*\d", cell) for cell in table.text[column])
    ]


def refuse_repeats(keys: Array, table: Table, what: str, remedy: str) -> None:
    """Name two rows that have the same key."""
    order = np.argsort(keys, kind="stable")
    (repeats,) = np.nonzero(keys[order[1:]] == keys[order[:-1]])
    if len(repeats):
        earlier, later = order[repeats[0] : repeats[0] + 2]
        raise ValueError(
            f"{table.place(earlier)} and {table.place(later)} hold the same {what}. {remedy}"
        )


def _name_counter(table: Table) -> Table:
    """In a table without a header, name a first column that counts, and refuse other clocks."""
    values = table.numbers[~np.isnan(table.numbers).all(axis=1)]
    steps = values[1:] - values[:-1]
    if len(steps) < 2:
        return table
    rising = np.asarray((steps >= 0).all(axis=0)) & (values[-1] > values[0])
    counts = bool((steps[:, 0] == 1).all() and values[0, 0] % 1 == 0)
    if rising.all() and not (counts and len(rising) > 1 and (steps[:, 1:] != 1).all()):
        return table
    for column in [0, 1, len(rising) - 1][int(counts) : len(rising)]:
        if not rising[column]:
            continue
        # A person who walks has many rising columns, of fractions and with uneven steps.
        step = steps[:, column]
        even = step.max() < 1.1 * step.min()
        whole = len(step) > 3 and not (values[:, column] % 1).any()
        if even or whole or (len(step) > 7 and rising.sum() < 3):
            raise ValueError(
                f"it has no header, and column {column} rises as a clock does "
                f"({', '.join(f'{value:.12g}' for value in values[:3, column])}, ...). Add a "
                f"header, or pass columns={{{column}: 'time'}} or {{{column}: 'frame'}}; "
                "columns={} takes every column as a feature."
            )
    return table.rename({0: "frame"}) if counts else table
