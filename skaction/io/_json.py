"""The JSON of OpenPose, and COCO keypoints."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_tree

from skaction._body import LAYOUTS, Skeleton
from skaction.io._clock import fill_skipped
from skaction.io._joints import arrange, mark_lost, natural_key
from skaction.io._people import follow
from skaction.io._recording import Options, Recording, read_text

_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)\D*")
_OPENPOSE = {18: LAYOUTS["openpose_18"], 25: LAYOUTS["openpose_25"]}
#: A frame, the person's id or ``None``, and x, y, confidence for each joint.
_Detection = tuple[int, Any, Sequence[float]]


def read_json(path: str, options: Options) -> Recording:
    """Read COCO annotations or results, or a single frame of OpenPose."""
    content = json.loads(read_text(path, options))
    if isinstance(content, dict) and "people" in content:
        return _assemble(_people(content, 0), 1, _OPENPOSE, options)
    if isinstance(content, list):
        content = {"annotations": content}
    found = content.get("annotations") if isinstance(content, dict) else None
    if not found or not any(isinstance(item, dict) and "keypoints" in item for item in found):
        raise ValueError("it has neither OpenPose's 'people' nor COCO's 'keypoints'.")
    return _read_coco(content, options)


def read_openpose_folder(path: str, options: Options) -> Recording:
    """Read the files that ``--write_json`` saves, one a frame."""
    names = [n for n in os.listdir(path) if n.lower().endswith(".json") and not n.startswith(".")]
    if not names:
        raise ValueError("it has no JSON files. Use load_folder for a folder of recordings.")
    numbered = _number(names)
    detections = []
    for frame, (_, name) in enumerate(numbered):
        try:
            detections += _people(json.loads(read_text(os.path.join(path, name), options)), frame)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{name} is cut short, or is not OpenPose's: {error!r}") from error
    recording = _assemble(detections, len(names), _OPENPOSE, options)
    numbers = np.array([number for number, _ in numbered])
    return recording._replace(data=fill_skipped(recording.data, numbers)[0])


def _number(names: Sequence[str]) -> list[tuple[int, str]]:
    """Sort the names of one video's frames by their numbers."""
    matches = {name: _LAST_NUMBER.fullmatch(name) for name in names}
    videos = {match and match[1]: name for name, match in matches.items()}
    numbered = {int(match[2]): name for name, match in matches.items() if match}
    if len(videos) > 1 or len(numbered) < len(names):
        raise ValueError(
            f"{sorted(videos.values())[:3]} are not the numbered frames of one video. Keep each "
            "video apart."
        )
    return sorted(numbered.items())


def _people(content: dict[str, Any], frame: int) -> list[_Detection]:
    return [
        (
            frame,
            np.ravel(person.get("person_id", -1))[0],
            person["pose_keypoints" if "pose_keypoints" in person else "pose_keypoints_2d"],
        )
        for person in content["people"]
    ]


def _read_coco(content: dict[str, Any], options: Options) -> Recording:
    annotations = [item for item in content["annotations"] if item.get("keypoints")]
    numbers = None
    if images := content.get("images"):
        if len({image.get("video_id", image.get("vid_id")) for image in images}) > 1:
            raise ValueError("its images come from several videos. Keep each video apart.")
        order = [image["id"] for image in sorted(images, key=_image_order)]
    else:  # results name only the images in which somebody was found
        by_name = {
            str(item["image_id"]).removesuffix(".0"): item["image_id"] for item in annotations
        }
        numbered = _number(list(by_name))
        numbers = np.array([number for number, _ in numbered])
        order = [by_name[name] for _, name in numbered]
    frames = {image: frame for frame, image in enumerate(order)}
    if unknown := [item["image_id"] for item in annotations if item["image_id"] not in frames]:
        raise ValueError(f"an annotation is of image {unknown[0]!r}, which it does not list.")
    detections = [
        (frames[item["image_id"]], item.get("track_id", item.get("idx")), item["keypoints"])
        for item in annotations
    ]
    used = {item.get("category_id") for item in annotations}
    categories = [c for c in content.get("categories", ()) if c.get("id") in used | {None}]
    category = next((c for c in categories if c.get("keypoints")), None)
    recording = _assemble(
        detections, len(order), {} if category else {17: LAYOUTS["coco"]}, options
    )
    data = recording.data if numbers is None else fill_skipped(recording.data, numbers)[0]
    if category is None:
        return recording._replace(data=data)
    if len(category["keypoints"]) != data.shape[1]:
        raise ValueError(
            f"it names {len(category['keypoints'])} keypoints, but a person has {data.shape[1]}."
        )
    joints, names, skeleton = arrange(tuple(category["keypoints"]), 2, options.skeleton)
    skeleton = skeleton or _tree(category["keypoints"], category.get("skeleton"), names)
    return Recording(data[:, joints], skeleton=skeleton, names=names)


def _image_order(image: dict[str, Any]) -> tuple[Any, ...]:
    name = natural_key(str(image.get("file_name", "")))
    return image.get("frame_id", 0), name, natural_key(str(image["id"]))


def _tree(listed: list[str], edges: Any, joints: tuple[str, ...]) -> Skeleton | None:
    """Return a tree of a category's edges, which count from 1, if they join all its keypoints."""
    ends = np.array(edges or [], dtype=np.int32).reshape(-1, 2) - 1
    if not len(ends) or ends.min() < 0 or ends.max() >= len(listed):
        return None
    root = int(np.bincount(ends.ravel()).argmax())
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(listed),) * 2)
    parents, children = breadth_first_tree(graph, root, directed=False).nonzero()
    bones = [(listed[parent], listed[child]) for parent, child in zip(parents, children)]
    return (
        Skeleton(joints, bones, listed[root], dims=(2,)) if len(bones) + 1 == len(listed) else None
    )


def _assemble(
    detections: list[_Detection], n_frames: int, layouts: dict[int, Skeleton], options: Options
) -> Recording:
    detections = [detection for detection in detections if len(detection[2])]
    if not detections:
        raise ValueError("nobody is found in any frame.")
    frames, people, keypoints = zip(*detections)
    lengths = sorted({len(values) for values in keypoints})
    if len(lengths) > 1 or lengths[0] % 3:
        raise ValueError(
            f"its people have {' or '.join(map(str, lengths))} values, but each needs x, y and a "
            "confidence for the same joints."
        )
    values = np.array(keypoints, dtype=np.float64).reshape(len(frames), -1, 3)
    points = mark_lost(values[..., :2], values[..., 2], options)
    # Without a tracker, ids are absent, -1, or the same for everybody.
    tracked = all(isinstance(person, int | np.integer | str) and person != -1 for person in people)
    ids = np.array(people) if tracked and len(set(zip(frames, people))) == len(frames) else None
    data = follow(np.array(frames), ids, points, n_frames, options.person)
    skeleton = options.skeleton or layouts.get(data.shape[1])
    return Recording(data, skeleton=skeleton, names=skeleton.joints if skeleton else None)
