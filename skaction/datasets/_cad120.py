"""CAD-120, as the boxes and states that Zhuo and others labelled."""

import csv
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skaction._core import Array, Segment, as_object_array
from skaction._scenes import Entity, Scene
from skaction.datasets._folder import find_files, make_bunch, reading

_FPS = 30
#: An object is in use during the frames that end with its opening or closing.
_OPENING_FRAMES = 15


def load_cad120(folder: str | os.PathLike[str]) -> Bunch:
    """Load CAD-120 (Koppula, Gupta and Saxena, 2013) as 2-D scenes.

    The set has 124 videos of 10 activities by 4 subjects, and is scored leaving one subject out.
    The boxes of head, hands and objects, and their states, were labelled by Zhuo, Cheng, Zhang,
    Wong and Kankanhalli (2019). An object is active while a hand holds it, and in the 15 frames
    that end with its opening or closing.

    Parameters
    ----------
    folder : path
        Holds the unpacked ``annotations.zip`` of github.com/visiontao/evar, with a file like
        ``0510175411.json`` for each video, at any depth. The makers' sub-activities are read from
        ``activityWithUsers.csv``, if it is there too.

    Returns
    -------
    Bunch
        ``data`` (scenes, in pixels), ``target``, ``groups`` (subjects), ``target_names``,
        ``skeleton`` (``None``), ``fps``, ``video_ids``, and ``segments``: each scene's
        sub-activities as a list of ``Segment``, or ``None`` without their file.

    See Also
    --------
    make_scenes : Generated scenes, which need no download.
    skaction.GTFClassifier : Learns from scenes.

    Examples
    --------
    >>> from skaction.datasets import load_cad120
    >>> cad = load_cad120("cad120")  # doctest: +SKIP
    >>> len(cad.data), len(cad.target_names)  # doctest: +SKIP
    (124, 10)
    """
    found = find_files(folder, r"(\d{10})\.json", "0510175411.json")
    videos = {match[1]: path for path, match in found}
    scenes, activities, subjects = zip(*map(_read_video, videos.values()))
    names, target = np.unique(activities, return_inverse=True)
    return make_bunch(
        scenes,
        target.tolist(),
        subjects,
        names.tolist(),
        skeleton=None,
        fps=_FPS,
        video_ids=np.array(list(videos)),
        segments=_read_segments(folder, dict(zip(map(int, videos), scenes))),
    )


def _read_video(path: Path) -> tuple[Scene, str, int]:
    with reading(path, "a CAD-120 video's boxes and states"):
        video = json.loads(path.read_bytes())
        active = _read_active(video)
        entities = []
        for item in video["locations"]:
            name, boxes = item["obj_id"], np.array(item["loc_list"], dtype=float)
            boxes[~boxes.any(axis=1)] = np.nan
            label = name.rpartition("_")[0]
            is_joint = label in ("head", "hand")
            entity = Entity(
                name,
                label,
                boxes[:, :2] + boxes[:, 2:] / 2,
                kind="joint" if is_joint else "object",
                active=None if is_joint else active[name],
                size=np.abs(boxes[:, 2:]),
            )
            entities.append(entity)
        subject = int(video["person_id"].lower().removeprefix("subject"))
        return Scene(entities, fps=_FPS), video["video_label"].replace("_", " "), subject


def _read_active(video: dict[str, Any]) -> dict[str, Array]:
    active = {item["obj_id"]: np.zeros(len(item["loc_list"]), bool) for item in video["locations"]}
    for relation in video["relations"]:
        holder, held = relation["obj_ids"]
        if holder.startswith("hand"):
            active[held] |= np.array(relation["rel_list"]) == "holding"
    for attribute in video["attributes"]:
        states = np.array(attribute["attr_list"])
        for end in np.flatnonzero(states[1:] != states[:-1]) + 2:
            active[attribute["obj_id"]][max(end - _OPENING_FRAMES, 0) : end] = True
    return active


def _read_segments(folder: str | os.PathLike[str], scenes: dict[int, Scene]) -> Array | None:
    try:
        path, _ = find_files(folder, r"activityWithUsers\.csv", "activityWithUsers.csv")[0]
    except FileNotFoundError:
        return None
    segments = defaultdict(list)
    with reading(path, "rows of subject, video, activity, id, sub-activity, first and last frame"):
        rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
        for _, video, _, _, label, first, last in filter(None, rows):
            segments[int(video)].append(Segment(label, int(first) - 1, int(last)))
    return as_object_array(
        sorted(segments[video], key=lambda segment: segment.start) for video in scenes
    )
