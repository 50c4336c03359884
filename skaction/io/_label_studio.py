"""Label Studio's JSON for a video's timeline, whose frames count from 1 and include the last."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, TypeAlias
from urllib.parse import parse_qs, quote, unquote, urlsplit

from skaction._core import Segment
from skaction.io._spans import Annotations, Span, need_rate, short_names

_Json: TypeAlias = dict[str, Any]
#: The names in Label Studio's own template for timelines.
_OBJECT, _CONTROL = "video", "videoLabels"
_LOCAL_FILES = "/data/local-files/"
#: An uploaded file is given a random prefix.
_UPLOAD = re.compile(r"^/data/upload/\d+/([0-9a-f]{8}-)?")


def read_label_studio(text: str, fps: float | None) -> Annotations:
    """Read an export, as JSON or JSON-MIN, or a file of predictions."""
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is no whole JSON ({error}).") from error
    try:
        tasks = content if isinstance(content, list) else [content]
        paths = [_media_path(task.get("data", task)) for task in tasks]
        names = short_names(paths)
        found: dict[str, list[Span]] = {}
        for task, path in zip(tasks, paths):
            if (regions := _regions(task)) is not None:
                file = task.get("data", task).get("skaction_file", names[path])
                found[file] = [*_spans(file, regions, fps)]
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not laid out as Label Studio's tasks ({error!r}).") from error
    return Annotations([span for spans in found.values() for span in spans], [*found])


def _media_path(data: _Json) -> str:
    texts = [value for value in data.values() if isinstance(value, str)]
    files = (text for text in texts if re.search(r"\.[a-zA-Z]\w{1,3}($|\?)", text))
    if not (address := data.get(_OBJECT) or next(files, None)):
        raise ValueError("a task in it names no video. Is it an export of Label Studio?")
    parts = urlsplit(address)
    if parts.path.startswith(_LOCAL_FILES):
        return parse_qs(parts.query)["d"][0]
    return _UPLOAD.sub("", unquote(parts.path))


def _regions(task: _Json) -> list[tuple[str, _Json]] | None:
    """Return each region's control and value, or ``None`` for a task that nobody has labelled."""
    if "data" not in task:  # JSON-MIN
        lists = {name: value for name, value in task.items() if isinstance(value, list)}
        regions = [(name, v) for name in lists for v in lists[name] if isinstance(v, dict)]
        return regions if regions or task.get("annotation_id") else None
    # An export always lists annotations, so a prediction that nobody has checked is never read.
    answers = task["annotations"] if "annotations" in task else task.get("predictions", [])
    if not (answers := [answer for answer in answers if not answer.get("was_cancelled")]):
        return None
    latest = max(reversed(answers), key=lambda answer: answer.get("updated_at") or "")
    return [(item.get("from_name", ""), item.get("value", {})) for item in latest["result"]]


def _spans(file: str, regions: list[tuple[str, _Json]], fps: float | None) -> Iterator[Span]:
    for control, value in regions:
        if "ranges" in value:
            labels = value.get("timelinelabels") or [""]
            extents = [(each["start"] - 1, each["end"]) for each in value["ranges"]]
        elif {"start", "end", "labels"} <= value.keys():  # drawn on the sound's wave, in seconds
            labels, rate = value["labels"] or [""], need_rate(fps)
            extents = [(float(value["start"]) * rate, float(value["end"]) * rate)]
        elif "sequence" in value and not any("ranges" in other for _, other in regions):
            raise ValueError(f"{file} has boxes, but no spans. Label it with TimelineLabels.")
        else:
            continue
        yield from (Span(file, name, *extent, control) for name in labels for extent in extents)


def label_studio_bytes(segments: dict[str, list[Segment]]) -> bytes:
    """Return tasks to import, with the segments as predictions that a person can correct."""
    tasks = []
    for file, spans in segments.items():
        address = file if "://" in file else f"{_LOCAL_FILES}?d={quote(file)}"
        regions = [_region(number, span) for number, span in enumerate(spans)]
        prediction = {"model_version": "skaction", "result": regions}
        data = {_OBJECT: address, "skaction_file": file}
        tasks.append({"data": data, "predictions": [prediction]})
    return json.dumps(tasks, indent=1, ensure_ascii=False).encode()


def _region(number: int, span: Segment) -> _Json:
    extent = {"start": span.start + 1, "end": span.end}
    return {
        "id": f"segment{number}",
        "type": "timelinelabels",
        "from_name": _CONTROL,
        "to_name": _OBJECT,
        "value": {"ranges": [extent], "timelinelabels": [str(span.label)]},
        "score": None if math.isnan(span.confidence) else float(span.confidence),
    }
