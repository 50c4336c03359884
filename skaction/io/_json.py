"""Keypoints in JSON, as OpenPose, COCO, AlphaPose, mmpose and Ultralytics write them."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_tree

from skaction._body import Skeleton
from skaction.io._joints import by_count, in_layout, mark_lost, natural_key
from skaction.io._recording import Options, Recording, read_text

_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)\D*")
_FRAME_KEYS = ("image_id", "frame_id", "frame")
_KEYPOINT_KEYS = ("keypoints", "pose_keypoints_2d", "pose_keypoints")
#: The people in each frame, by its number.
_Frames = dict[int, list[dict[str, Any]]]


def read_json(path: str, options: Options) -> Recording:
    """Read the results for a video or for one image, or COCO's annotations."""
    content = json.loads(read_text(path, options))
    names: list[str] = []
    edges: Any = None
    if isinstance(content, dict):
        meta = content.get("meta_info") or {}
        names, edges = [*meta.get("keypoint_id2name", {}).values()], meta.get("skeleton_links")
        used = {item.get("category_id") for item in content.get("annotations", ())} | {None}
        for kind in reversed(content.get("categories", ())):
            if kind.get("id") in used and kind.get("keypoints"):
                names, edges = kind["keypoints"], np.subtract(kind.get("skeleton") or [], 1)
    recording = _assemble(_frames(content), options)
    if not names:
        return by_count(recording, options)
    if len(names) != recording.data.shape[1]:
        raise ValueError(f"it names {len(names)} keypoints, but has {recording.data.shape[1]}.")
    recording = in_layout(recording._replace(names=tuple(names)), options)
    return recording._replace(skeleton=recording.skeleton or _tree(names, edges, recording))


def read_json_folder(path: str, options: Options) -> Recording:
    """Read a file a frame, as OpenPose's ``--write_json`` saves them."""
    names = [n for n in os.listdir(path) if n.lower().endswith(".json") and not n.startswith(".")]
    if not names:
        raise ValueError("it has no JSON files. Use load_folder for a folder of recordings.")
    frames = {}
    for number, name in _number(names):
        try:
            (frames[number],) = _frames(json.loads(read_text(f"{path}/{name}", options))).values()
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{name} is cut short, or is not one frame: {error!r}.") from error
    return by_count(_assemble(frames, options), options)


def _frames(content: Any) -> _Frames:
    items, images = content, None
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
    people: dict[Any, list[dict[str, Any]]] = {image["id"]: [] for image in images or ()}
    for item in items:
        people.setdefault(item[key], []).extend(item.get("instances", (item,)))
    if not images and all(type(image) is int for image in people):
        return dict(sorted(people.items()))
    if not images:  # results name only the images in which somebody was found
        named = {str(image).removesuffix(".0"): found for image, found in people.items()}
        return {number: named[name] for number, name in _number(named)}
    if len(people) > len({image["id"] for image in images}):
        raise ValueError(f"an annotation is of image {[*people][-1]!r}, which it does not list.")
    if len({image.get("video_id", image.get("vid_id")) for image in images}) > 1:
        raise ValueError("its images come from several videos. Keep each video apart.")
    order = ("frame_id", "file_name", "id")
    images = sorted(images, key=lambda image: [natural_key(str(image.get(k))) for k in order])
    return dict(enumerate(people[image["id"]] for image in images))


def _number(names: Iterable[str]) -> list[tuple[int, str]]:
    """Sort the names of one video's frames by their numbers."""
    matches = {name: _LAST_NUMBER.fullmatch(name) for name in names}
    videos = {match and match[1]: name for name, match in matches.items()}
    numbered = {int(match[2]): name for name, match in matches.items() if match}
    if len(videos) > 1 or len(numbered) < len(matches):
        odd = sorted(videos.values())[:3]
        raise ValueError(f"{odd} are not the numbered frames of one video. Keep each video apart.")
    return sorted(numbered.items())


def _keypoints(person: dict[str, Any]) -> Any:
    """Return each joint's coordinates and confidence, flat or as rows; empty for nobody."""
    found = next(filter(None, map(person.get, _KEYPOINT_KEYS)), ())
    if isinstance(found, dict):
        return np.c_[found["x"], found["y"], found.get("visible", np.ones(len(found["x"])))]
    if found and isinstance(found[0], list):
        return np.c_[found, np.ravel(person["keypoint_scores"])]
    return found


def _assemble(frames: _Frames, options: Options) -> Recording:
    found = [
        (frame, person.get("track_id", person.get("idx", person.get("person_id"))), values)
        for frame, people in enumerate(frames.values())
        for person in people
        if len(values := _keypoints(person))
    ]
    if not found:
        raise ValueError("nobody is found in any frame: it holds no keypoints.")
    indices, people, keypoints = zip(*found)
    if len({*map(len, keypoints)}) > 1 or (np.ndim(keypoints[0]) == 1 and len(keypoints[0]) % 3):
        raise ValueError("its people do not all have x, y and a confidence for the same joints.")
    values = np.array(keypoints, dtype=np.float64)
    values = values.reshape(len(found), -1, 3) if values.ndim == 2 else values
    points = mark_lost(values[..., :-1], values[..., -1], options)
    # Without a tracker, ids are absent, -1, or the same for everybody.
    ids = [person[0] if isinstance(person, list) else person for person in people]
    tracked = all(isinstance(person, int | str) and person != -1 for person in ids)
    tracked = tracked and len({*zip(indices, ids)}) == len(found)
    recording = Recording(points, numbers=np.array([*frames]), frames=np.array(indices))
    return recording._replace(ids=np.array(ids)) if tracked else recording


def _tree(listed: list[str], edges: Any, recording: Recording) -> Skeleton | None:
    """Return a tree of a file's own edges, if they join all its keypoints."""
    ends = np.array(() if edges is None else edges, dtype=np.int32).reshape(-1, 2)
    if not len(ends) or ends.min() < 0 or ends.max() >= len(listed):
        return None
    root = int(np.bincount(ends.ravel()).argmax())
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(listed),) * 2)
    parents, children = breadth_first_tree(graph, root, directed=False).nonzero()
    bones = [(listed[parent], listed[child]) for parent, child in zip(parents, children)]
    if len(bones) + 1 < len(listed):
        return None
    return Skeleton(recording.names or (), bones, listed[root], dims=recording.data.shape[2:])
