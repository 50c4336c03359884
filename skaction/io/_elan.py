"""ELAN's own files, and the tables that it exports."""

import mimetypes
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np

from skaction._core import Array, Segment
from skaction.io._recording import Columns
from skaction.io._segment_table import below_header, numbers_in
from skaction.io._spans import UNLABELLED, Annotations, Span, file_name, need_rate
from skaction.io._table import Table

#: A tier cannot hold annotations that overlap, so those go on further tiers of this name.
_TIER, _OVERLAP = "actions", re.compile(r" \(overlap \d+\)$")
#: A table's formats of time: how a header ends in any language, a cell, and its ticks in a second.
_TIME_FORMATS = (
    (" - ss.msec", re.compile(r"\d+[.,]\d+"), 1),
    (" - hh:mm:ss.ms", re.compile(r"\d\d:\d\d:\d\d[.,]\d+"), 1),
    (" - msec", re.compile(r"\d+"), 1000),
)
_ANY_TIME = re.compile(r".* - (ss\.msec|hh:mm:ss\.ms|msec|PAL.*|NTSC.*)", re.IGNORECASE)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def read_eaf(path: str, fps: float | None) -> Annotations:
    """Read every tier of an ``.eaf`` file, under the name of its first media file."""
    from pympi import Eaf

    per_ms = need_rate(fps) / 1000
    Path(path).stat()
    try:
        eaf = Eaf(path, suppress_version_warning=True)
    except Exception as error:  # pympi raises a bare Exception
        raise ValueError("it is damaged, or no ELAN file.") from error
    media = eaf.media_descriptors[0] if eaf.media_descriptors else {}
    file = unquote(file_name(media.get("MEDIA_URL", ""))) or Path(path).stem
    origin = int(media.get("TIME_ORIGIN", 0))  # the media's time at which the annotations start

    aligned = {key: item for own, *_ in eaf.tiers.values() for key, item in own.items()}
    parents = {key: item[0] for _, own, *_ in eaf.tiers.values() for key, item in own.items()}
    spans = {}
    for tier, (timed, referring, *_) in eaf.tiers.items():
        labels = {key: item[2] for key, item in timed.items()}
        labels |= {key: item[1] for key, item in referring.items()}
        name = _OVERLAP.sub("", tier)
        for key, label in labels.items():
            slots = aligned.get(_root(key, parents), (None, None))[:2]
            times = [eaf.timeslots.get(slot) for slot in slots]
            # Parts of a subdivided annotation may have no time. That matters only on a chosen tier.
            start, end = (np.nan if ms is None else (ms + origin) * per_ms for ms in times)
            spans[key] = Span(file, label.strip(), start, end, name)
    in_order = [*spans.values()]
    if {span.tier for span in in_order} == {_TIER}:  # as they were written, whatever their tier
        in_order = [spans[key] for key in sorted(spans, key=lambda key: (len(key), key))]
    return Annotations(in_order, [file], [*eaf.tiers], one_tier=True)


def _root(key: str, parents: dict[str, str]) -> str:
    """Return the annotation from which one on a dependent tier takes its time."""
    seen = set()
    while key in parents and key not in seen:
        seen.add(key)
        key = parents[key]
    return key


def eaf_bytes(segments: dict[str, list[Segment]], path: str, fps: float | None) -> bytes:
    """Return one recording's segments as an ``.eaf`` file that is linked to the recording."""
    from pympi import Elan

    if len(segments) != 1:
        raise ValueError(f"An .eaf file holds one recording, not {len(segments)}. Write one each.")
    if fps is None or fps > 1000:
        raise ValueError("An .eaf file counts milliseconds. Pass fps=, of at most 1000.")
    ((file, spans),) = segments.items()
    eaf = Elan.Eaf(author="")
    eaf.remove_tier("default")
    eaf.header["TIME_UNITS"] = "milliseconds"
    # ELAN looks at the address first, and then beside the .eaf file.
    media = Path(file) if Path(file).exists() else Path(path).parent / file
    address, kind = media.absolute().as_posix().lstrip("/"), mimetypes.guess_type(file)[0]
    eaf.add_linked_file(f"file:///{address}", f"./{file_name(file)}", kind or "unknown")
    lanes = _lanes(spans)
    tiers = [_TIER, *(f"{_TIER} (overlap {n + 1})" for n in range(max(lanes, default=0)))]
    for tier in tiers:
        eaf.add_tier(tier)
    for (label, start, end, *_), lane in zip(spans, lanes):
        if _NOT_IN_XML.search(str(label)):
            raise ValueError(f"The label {label!r} has a character that .eaf files cannot hold.")
        times = round(1000 * start / fps), round(1000 * end / fps)
        eaf.add_annotation(tiers[lane], *times, str(label))
    return ElementTree.tostring(Elan.to_adocument(eaf), "UTF-8", xml_declaration=True)


def _lanes(spans: list[Segment]) -> list[int]:
    """Give each span the first lane in which it overlaps no other."""
    lanes, free_from = [0] * len(spans), dict[int, int]()
    for index in sorted(range(len(spans)), key=lambda index: spans[index].start):
        free = (lane for lane, frame in free_from.items() if frame <= spans[index].start)
        lanes[index] = next(free, len(free_from))
        free_from[lanes[index]] = spans[index].end
    return lanes


def read_elan_table(
    cells: Table, name: str, fps: float | None, columns: Columns
) -> Annotations | None:
    """Read ELAN's tab-delimited export, or return ``None`` for any other table."""
    table = below_header(cells, lambda row: sum(map(bool, map(_ANY_TIME.fullmatch, row))) > 1)
    if table is None and columns is None:
        table = _with_usual_header(cells)
    if table is None:
        return None
    table = table.rename(columns)
    start, end = (seconds * need_rate(fps) for seconds in _begin_and_end(table))
    others = {n: table.text[i] for i, n in enumerate(table.names) if not _ANY_TIME.fullmatch(n)}
    known = ("tier", "participant", "annotation", "label", "file", "file path")
    by_role = {n.casefold(): others.pop(n) for n in [*others] if n.casefold() in known}
    paths = by_role.get("file", by_role.get("file path", np.full(len(start), name)))
    files = [*map(file_name, paths.tolist())]
    labels = by_role.get("annotation", by_role.get("label"))
    if labels is None and others:  # a column for each tier
        columns_of_spans = (
            map(Span, files, texts.tolist(), start, end, [tier] * len(files))
            for tier, texts in others.items()
        )
        spans = [span for column in columns_of_spans for span in column if span.label]
    else:
        labels = np.full(len(files), UNLABELLED) if labels is None else labels
        tiers = [_OVERLAP.sub("", tier) for tier in by_role.get("tier", [""] * len(files))]
        spans = [*map(Span, files, labels.tolist(), start, end, tiers)]
    return Annotations(spans, files or [name], [*others], one_tier=True)


def _begin_and_end(table: Table) -> tuple[Array, Array]:
    for ending, _, ticks in _TIME_FORMATS:
        found = [column for column, name in enumerate(table.names) if name.lower().endswith(ending)]
        if len(found) > 1:
            begin, end = (numbers_in(table, column) / ticks for column in found[:2])
            table.require(end >= begin, found[1], "before the begin. Export begin and end times.")
            return begin, end
    raise ValueError("it has no begin and end in ss.msec, hh:mm:ss.ms or msec. Export it with one.")


def _with_usual_header(cells: Table) -> Table | None:
    """Name the columns of the plain export: tier, participant, times, annotation, and files."""
    if cells.separator not in ("\t", ",", ";") or len(cells.text) < 4:
        return None
    cells = cells.take(~np.char.startswith(cells.text[0], "#"))  # lines about the media
    columns = [cells.text[column].tolist() for column in range(len(cells.names))]
    names = [""] * len(columns)
    last = len(columns) - 1
    while last > 3 and all(cell.endswith(".eaf") for cell in columns[last]):
        names[last], last = "File", last - 1
    for column in range(1, last):
        for ending, pattern, _ in _TIME_FORMATS:
            if columns[column] and all(map(pattern.fullmatch, columns[column])):
                names[column] = f"Time {column}{ending}"
    n_times = sum(name.startswith("Time") for name in names)
    if n_times < 2 or not all(names[2:last]) or _is_plain_table(columns[: last + 1]):
        return None
    names[0], names[1], names[last] = "Tier", names[1] or "Participant", "Annotation"
    return cells.rename(names)


def _is_plain_table(columns: list[list[str]]) -> bool:
    """Tell a table that starts with a file, or ends with a time, from ELAN's tier and label."""
    starts_with_file = any(re.search(r"\.[a-zA-Z]\w{1,3}$", cell) for cell in columns[0])
    time = r"[\d:.,]+" if len(columns) == 4 else r"\d+[:.,][\d:.,]+"  # else 3 may be a label
    return starts_with_file or all(re.fullmatch(time, cell) for cell in columns[-1])
