"""From a table, with a row a frame or a row a frame and joint, to a recording."""

import re
from typing import Any

import numpy as np

from skaction._core import Array, check_memory
from skaction.io._clock import estimate_rate, named_ticks, spelt_seconds, ticks_per_second
from skaction.io._columns import Header, plain_name, read_header
from skaction.io._delimited import read_table
from skaction.io._joints import arrange, in_layout, mark_lost, shape_frames
from skaction.io._people import by_subject
from skaction.io._recording import Options, Recording
from skaction.io._table import Table

_TELL_APART = (
    "With columns=, name the column that tells the rows apart 'person' or 'joint', or leave the "
    "clock out to take each row as a frame. Keep one recording in a file."
)
#: Confidences in words, as Kinect and Azure Kinect give them.
_STATES = {"tracked": 2.0, "inferred": 1, "not_tracked": 0, "nottracked": 0, "true": 1, "false": 0}
_STATES |= {"high": 3, "medium": 2, "low": 1, "none": 0, "": np.nan}


def read_delimited(path: str, options: Options) -> Recording:
    """Read a text file of cells."""
    table = read_table(path, options)
    named = options.columns is not None or any(table.names)
    return table_recording(table if named else _name_counter(table), options)


def table_recording(table: Table, options: Options) -> Recording:
    """Return the recording that a table holds."""
    header = read_header(table.names, bool(table.facts))
    roles = header.roles
    joint = roles.get("joint", roles.get("id") if header.joints == ("",) else None)
    person = roles.get("person", None if joint == roles.get("id") else roles.get("id"))
    if "frame" not in roles and "time" not in roles:
        if "joint" in roles or ("person" in roles and len(set(table.labels(roles["person"]))) > 1):
            raise ValueError("it has rows for joints or people, but no frame or time column.")
        return _wide(table, header, options)

    table = table.without_empty_rows()
    numbers, seconds = read_clock(table, roles)
    clock = np.asarray(seconds if numbers is None else numbers)
    first: Any = slice(None)
    if (options.person is None or person is None) and (clock[1:] > clock[:-1]).all():
        recording = _wide(table, header, options)
    else:
        _, first, frames = np.unique(clock, return_index=True, return_inverse=True)
        ids = None if person is None else table.labels(person)
        rows, bodies = first, frames
        if ids is not None:
            keys = frames * len(ids) + np.unique(ids, return_inverse=True)[1]
            _, rows, bodies = np.unique(keys, return_index=True, return_inverse=True)
        if joint is None or len(header.joints) != 1:
            table.refuse_repeats(bodies, f"frame. {_TELL_APART}")
            recording = _wide(table.take(rows), header, options)
        else:
            recording = _long(table, header, joint, bodies, options)
        if ids is not None:
            recording = recording._replace(frames=frames[rows], ids=ids[rows])
    numbers, fps = None if numbers is None else numbers[first], recording.fps
    if seconds is not None:
        seconds = seconds[first]
        for late in () if numbers is None else np.flatnonzero(seconds[1:] <= seconds[:-1]):
            raise ValueError(
                f"the time does not rise at {table.take(first).place(late + 1)}. Correct it, or go "
                f"by frame numbers with columns={{{table.names[roles['time']]!r}: None}}."
            )
        rate = estimate_rate(seconds) or fps
        fps = fps if fps and rate and abs(rate / fps - 1) < 0.02 else rate  # times may be rounded
    return recording._replace(times=seconds, fps=fps, numbers=numbers)


def read_clock(table: Table, roles: dict[str, int]) -> tuple[Array | None, Array | None]:
    """Return each row's frame number and time in seconds, where the table has them."""
    frames = None
    if (column := roles.get("frame")) is not None:
        image = r"\D+(\d+)(\.\w+)?|(\d+)\.[a-z]+"  # such as frame_0012.jpg
        found = [re.fullmatch(image, cell) for cell in table.text.get(column, ())]
        digits = [float(match[1] or match[3]) for match in found if match]
        frames = np.array(digits) if found and all(found) else table.values(column)
        table.require(frames % 1 == 0, column, "no frame number. Correct it, or remove the row.")
    if (column := roles.get("time")) is None:
        return frames, None
    spelt = spelt_seconds(table, column)
    times = table.values(column) if spelt is None else spelt - np.fmin.reduce(spelt)
    table.require(np.isfinite(times), column, "no time. Correct it, or remove the row.")
    rising = times if (times[1:] > times[:-1]).all() else np.unique(times)
    ticks = 1 if spelt is not None else named_ticks(table.names[column]) or ticks_per_second(rising)
    return (frames, times / ticks) if ticks else (times.round() if frames is None else frames, None)


def _wide(table: Table, header: Header, options: Options) -> Recording:
    """Return a frame for each row: of joints where the names say so, else of features."""
    coordinates, bare = header.coordinates, header.joints == ("",)
    if coordinates is not None:
        points, scores = table.values(coordinates), _scores(table, header)
        # A bare x, y, z is a position only if z stays positive, as a depth or a height does.
        signed = bare and scores is None and (points[points.any(axis=-1), 2:] <= 0).any()
        points = points if header.sensor or signed else mark_lost(points, scores, options)
        if table.facts:
            markers = tuple(table.names[column][:-2] for column in coordinates[:, 0])
            return in_layout(by_subject(Recording(points, names=markers, **table.facts)), options)
        order, names, layout = arrange(header.joints, points.shape[2], options.skeleton)
        if layout or scores is not None or not (bare or _measured(table, header.spare)):
            return Recording(points.take(order, axis=1), skeleton=layout, names=names)
    elif table.facts:
        raise ValueError("its header does not give each marker's axes. Export it again.")
    elif header.absent and (header.confidence is not None or len(header.joints) > 4):
        raise ValueError(
            f"it has no column {header.absent[0]!r}, which the other joints have. Add it, or "
            "leave the joint out with columns=."
        )
    if not len(columns := np.array(_measured(table, header.features))):
        raise ValueError(f"none of its columns {list(table.names)} holds features.")
    data = table.values(columns)
    if coordinates is not None:
        places = np.searchsorted(columns, np.sort(coordinates) if bare else coordinates)
        data[:, places], columns[places] = points, coordinates
    features = tuple(table.names[column].casefold() for column in columns)
    if options.skeleton is None and all(features):
        return Recording(data, names=features)
    return Recording(shape_frames(data, options))


def _long(table: Table, header: Header, joint: int, bodies: Array, options: Options) -> Recording:
    """Return a frame for each body, from rows that each hold one joint of one."""
    cells = table.labels(joint).tolist()
    labels: dict[str, int] = {}
    codes = {cell: labels.setdefault(cell.casefold(), len(labels)) for cell in dict.fromkeys(cells)}
    joints = np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells))
    table.refuse_repeats(bodies * len(labels) + joints, f"joint of a frame. {_TELL_APART}")
    values, given = table.values(header.coordinates)[:, 0], _scores(table, header)
    shape = (int(bodies.max()) + 1, len(labels))
    check_memory(32.0 * shape[0] * shape[1], "Its frames", "Check which column names the joint.")
    points, scores = np.full((*shape, values.shape[1]), np.nan), np.zeros(shape)
    points[bodies, joints], scores[bodies, joints] = values, 1 if given is None else given[:, 0]
    labels.pop("", None)  # the rows of frames in which nobody was found
    stem = "" if joint in table.text else f"{plain_name(table.names[joint])}_"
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


def _measured(table: Table, columns: list[int]) -> list[int]:
    """Leave out columns of words. Misspelt numbers stay, so that they are reported."""
    text = table.text
    return [c for c in columns if c not in text or any(re.match(r"\W*\d", x) for x in text[c])]


def _name_counter(table: Table) -> Table:
    """In a table without a header, name a first column that counts, and refuse other clocks."""
    values = table.numbers[~np.isnan(table.numbers).all(axis=1)]
    if len(steps := values[1:] - values[:-1]) < 2:
        return table
    rising = np.asarray((steps >= 0).all(axis=0)) & (values[-1] > values[0])
    counts = bool((steps[:, 0] == 1).all() and values[0, 0] % 1 == 0)
    if rising.all() and not (counts and len(rising) > 1 and (steps[:, 1:] != 1).all()):
        return table
    for column in [0, 1, len(rising) - 1][int(counts) : len(rising)]:
        # A person who walks has many rising columns, of fractions and with uneven steps.
        even = steps[:, column].max() < 1.1 * steps[:, column].min()
        whole = len(steps) > 3 and not (values[:, column] % 1).any()
        if rising[column] and (even or whole or (len(steps) > 7 and rising.sum() < 3)):
            raise ValueError(
                f"it has no header, and column {column} rises as a clock does "
                f"({', '.join(f'{value:.12g}' for value in values[:3, column])}, ...). Add a "
                f"header, or pass columns={{{column}: 'time'}} or {{{column}: 'frame'}}; "
                "columns={} takes every column as a feature."
            )
    return table.rename({0: "frame"}) if counts else table
