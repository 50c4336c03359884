"""Keypoints in JSON, as OpenPose, COCO, CVAT, AlphaPose, mmpose and Ultralytics write them."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from skaction._core import Array
from skaction.io._faults import parsing
from skaction.io._joints import by_count, in_own_layout, mark_lost, natural_key, number_frames
from skaction.io._recording import Options, Recording, read_text

OPENPOSE_FRAME = re.compile(r"_[0-9]{12}_keypoints\.json$")
_FRAME_KEYS = ("image_id", "frame_id", "frame")
_KEYPOINT_KEYS = ("keypoints", "pose_keypoints_2d", "pose_keypoints")
#: What walking through JSON raises where an entry is of another type than the format has there.
_WRONG_TYPE = (TypeError, AttributeError, IndexError)
_Entry = dict[str, Any]
#: The people in each frame, by its number.
_Frames = dict[int, list[_Entry]]
#: One person in one frame: the frame's index, the person's id, and the keypoints.
_Row = tuple[int, str, Sequence[float] | Array]


def read_json(path: str, options: Options) -> Recording:
    """Read the results for a video or an image, COCO's annotations, or a file for each frame."""
    try:
        return _read_folder(path, options) if os.path.isdir(path) else _read_file(path, options)
    except KeyError as error:
        raise ValueError(f"an entry lacks {error}.") from error


def _load(path: str, options: Options) -> Any:
    text = read_text(path, options)
    with parsing(RecursionError):
        return json.loads(text)


def _read_file(path: str, options: Options) -> Recording:
    content = _load(path, options)
    try:
        names, edges = _keep_one_kind(content) if isinstance(content, dict) else ([], np.empty(0))
        rows = _list_people(frames := _frames(content))
    except _WRONG_TYPE as error:
        raise ValueError(
            f"an entry is not as COCO, mmpose or the like write it ({error})."
        ) from error
    recording = _assemble(frames, rows, options)
    if options.source == "alphapose" or _is_alphapose_video(content):
        recording = recording._replace(from_zero=True)
    if not names:
        return by_count(recording, options)
    if len(names) != recording.data.shape[1]:
        raise ValueError(f"it names {len(names)} keypoints, but has {recording.data.shape[1]}.")
    return in_own_layout(recording._replace(names=tuple(names)), edges, options)


def _read_folder(path: str, options: Options) -> Recording:
    """Read a file a frame, as OpenPose's ``--write_json`` saves them."""
    names = [n for n in os.listdir(path) if n.lower().endswith(".json") and not n.startswith(".")]
    if not names:
        raise ValueError("it has no JSON files. Use load_folder for a folder of recordings.")
    frames, rows = {}, []
    for index, (number, name) in enumerate(number_frames(names)):
        try:
            (frames[number],) = _frames(_load(f"{path}/{name}", options)).values()
            rows += _list_people({number: frames[number]}, first=index)
        except ValueError as error:
            raise ValueError(f"{name} is cut short, or is not one frame: {error}") from error
        except (KeyError, *_WRONG_TYPE) as error:
            raise ValueError(f"{name} does not hold one frame's keypoints ({error!r}).") from error
    from_zero = options.source == "openpose" or OPENPOSE_FRAME.search(names[0]) is not None
    return by_count(_assemble(frames, rows, options)._replace(from_zero=from_zero), options)


def _is_alphapose_video(content: object) -> bool:
    """Tell AlphaPose's results for a video, whose frames it names 0.jpg, 1.jpg and so on."""
    first = content[0] if isinstance(content, list) and content else None
    if not isinstance(first, dict) or "idx" not in first or "box" not in first:
        return False
    return re.fullmatch(r"(0|[1-9][0-9]{0,5})\.jpg", str(first.get("image_id"))) is not None


def _keep_one_kind(content: _Entry) -> tuple[list[str], Array]:
    """Return the names of the keypoints that a file states, and the pairs that bones join.

    Of several categories with different keypoints, such as an animal and its arena, only the
    annotations of the one that moves most stay in ``content``.
    """
    used = {item.get("category_id") for item in content.get("annotations", ())} | {None}
    kinds = [k for k in content.get("categories", ()) if k.get("id") in used and k.get("keypoints")]
    if not kinds:
        meta = content.get("meta_info") or {}
        names = list(meta.get("keypoint_id2name", {}).values())
        return names, np.array(meta.get("skeleton_links") or [])
    if any(kind["keypoints"] != kinds[0]["keypoints"] for kind in kinds):

        def annotations(names: list[str]) -> list[_Entry]:
            ids = {kind.get("id") for kind in kinds if kind["keypoints"] == names}
            return [item for item in content["annotations"] if item.get("category_id") in ids]

        def movement(kind: _Entry) -> float:
            values = [v for item in annotations(kind["keypoints"]) if len(v := _keypoints(item))]
            return float(np.ma.masked_equal(values, 0).std(axis=0).mean()) if values else -1

        kinds = [max(kinds, key=movement)]
        content["annotations"] = annotations(kinds[0]["keypoints"])
    return kinds[0]["keypoints"], np.subtract(kinds[0].get("skeleton") or [], 1)


def _frames(content: object) -> _Frames:
    items: Any = content
    images = None
    if isinstance(content, dict):
        key = next(filter(content.__contains__, ("people", "annotations", "instance_info")), None)
        items, images = content.get(key), content.get("images")
    if not isinstance(items, list) or not all(isinstance(item, dict | list) for item in items):
        raise ValueError("it holds no keypoints of OpenPose, COCO, mmpose or Ultralytics.")
    if items and isinstance(items[0], list):
        return dict(enumerate(items))
    key = next((key for key in _FRAME_KEYS if items and key in items[0]), None)
    if key is None:
        ids = [item["track_id"] for item in items if item.get("track_id", -1) != -1]
        if len(set(ids)) < len(ids):
            raise ValueError("it joins several frames. Keep each in a list or a file of its own.")
        return {0: items}
    people: dict[Any, list[_Entry]] = {image["id"]: [] for image in images or ()}
    for item in items:
        people.setdefault(item[key], []).extend(item.get("instances", (item,)))
    if not images and all(type(image) is int for image in people):
        return dict(sorted(people.items()))
    if not images:  # results name only the images in which somebody was found
        named = {str(image).removesuffix(".0"): found for image, found in people.items()}
        return {number: named[name] for number, name in number_frames(named)}
    if len(people) > len({image["id"] for image in images}):
        raise ValueError(f"an annotation is of image {[*people][-1]!r}, which it does not list.")
    if len({image.get("video_id", image.get("vid_id")) for image in images}) > 1:
        raise ValueError("its images come from several videos. Keep each video apart.")
    order = ("frame_id", "file_name", "id")
    images = sorted(images, key=lambda image: [natural_key(str(image.get(k))) for k in order])
    return dict(enumerate(people[image["id"]] for image in images))


def _keypoints(person: _Entry) -> Sequence[float] | Array:
    """Return each joint's coordinates and confidence, flat or as rows; empty for nobody."""
    found = next(filter(None, map(person.get, _KEYPOINT_KEYS)), ())
    if isinstance(found, dict):
        return np.c_[found["x"], found["y"], found.get("visible", np.ones(len(found["x"])))]
    if found and isinstance(found[0], list):
        return np.c_[found, np.ravel(person["keypoint_scores"])]
    return found


def _list_people(frames: _Frames, first: int = 0) -> list[_Row]:
    """Return everybody who has keypoints. The frames' indices count from ``first``."""
    return [
        (frame, _track_id(person), values)
        for frame, people in enumerate(frames.values(), first)
        for person in people
        if len(values := _keypoints(person))
    ]


def _track_id(person: _Entry) -> str:
    """Return the id that a tracker or an annotator gave, or ``""``."""
    found = person.get("track_id", person.get("idx", person.get("person_id")))
    if found is None and isinstance(attributes := person.get("attributes"), dict):
        found = attributes.get("track_id")  # CVAT's
    if found is None:
        return ""
    found = found[0] if isinstance(found, list) and found else found
    found = int(found) if isinstance(found, float) and found.is_integer() else found
    return str(found) if isinstance(found, int | str) and found != -1 else ""


def _assemble(frames: _Frames, rows: list[_Row], options: Options) -> Recording:
    if not rows:
        raise ValueError("nobody is found in any frame: it holds no keypoints.")
    indices, ids, keypoints = zip(*rows)
    if len({*map(len, keypoints)}) > 1 or (np.ndim(keypoints[0]) == 1 and len(keypoints[0]) % 3):
        raise ValueError("its people do not all have x, y and a confidence for the same joints.")
    with parsing(TypeError):
        values = np.array(keypoints, dtype=np.float64)
    values = values.reshape(len(rows), -1, 3) if values.ndim == 2 else values
    points = mark_lost(values[..., :-1], values[..., -1], options)
    recording = Recording(points, numbers=np.array([*frames]), frames=np.array(indices))
    # Without a tracker, ids are absent or the same for everybody.
    named = [pair for pair in zip(indices, ids) if pair[1]] if any(ids) else []
    return recording._replace(ids=np.array(ids)) if 0 < len(named) == len({*named}) else recording
