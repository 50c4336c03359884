"""Following one person through what trackers do to ids."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skaction.io import read_recording

pytestmark = pytest.mark.filterwarnings("error")
FRAMES = np.arange(100)


def points(x, height):
    return [v for j in range(5) for v in (x + j % 2 * height / 4, 50 + height * j / 4, 2)]


def athlete(who, frame):
    return who, 100 + frame, 300


#: Each frame's (id, x, height), and the frames in which the athlete is not found.
TRACKS = {
    "one stray": (lambda f: [athlete(1 + f // 50, f), *[(9, 600, 80)] * (f == 3)], []),
    "new ids": (lambda f: [athlete(3 + f // 34, f), (2, 600, 200)], []),
    "an id a frame": (lambda f: [athlete(10 + f, f), (2, 600, 200)], []),
    "there and back": (lambda f: [athlete(1 + 3 * (f // 20 % 2), f), (2, 600, 220)], []),
    "exchanged": (lambda f: [athlete(1 + f // 50, f), (2 - f // 50, 700, 200)], []),
    "exchanged in passing": (lambda f: [athlete(1 + f // 50, f), (2 - f // 50, 160, 200)], []),
    "handed on": (lambda f: [athlete(1 + 4 * (f // 50), f), (2 - f // 50, 700, 200)], []),
    "found twice": (
        lambda f: [*[athlete(1, f)] * (f < 52), *[athlete(4, f)] * (f > 49), (2, 600, 200)],
        [],
    ),
    "no id at times": (lambda f: [athlete(None if f % 9 == 4 else 1, f), (2, 600, 200)], []),
    "hidden": (
        lambda f: [*[athlete(1 + 3 * (f > 50), f)] * (not 40 <= f < 60), (2, 600, 170)],
        range(40, 60),
    ),
    "a child passes meanwhile": (
        lambda f: [athlete(1 + 3 * (f > 50), f) if not 40 <= f < 60 else (2, 150, 120)],
        range(40, 60),
    ),
    "a stranger comes after": (
        lambda f: [athlete(1, f) if f < 70 else (3, 900, 300), (2, 600, 100)],
        range(70, 100),
    ),
}


@pytest.mark.parametrize("form", ["json", "table"])
@pytest.mark.parametrize("kind", TRACKS)
def test_athlete_is_followed_through_a_trackers_ids(write, kind, form):
    people, lost = TRACKS[kind]
    rows = [(f, who, points(*body)) for f in range(100) for who, *body in people(f)]
    if form == "json":
        items = [{"image_id": f, "track_id": who, "keypoints": values} for f, who, values in rows]
        path = write(json.dumps(items), "a.json")
    else:
        names = [f"{joint}_{axis}" for joint in "abcde" for axis in ("x", "y", "score")]
        lines = [["frame", "track_id", *names], *([f, who or "", *v] for f, who, v in rows)]
        path = write("\n".join(",".join(map(str, line)) for line in lines))
    expected = np.where(np.isin(FRAMES, lost), np.nan, 100 + FRAMES)
    assert_array_equal(read_recording(path).data[:, 0, 0], expected)


def test_single_points_are_followed_by_their_speed(write):
    rows = [f"{f},{3 + f // 34},{100 + f},5\n" + f"{f},2,600,5\n" * (f > 30) for f in range(100)]
    found = read_recording(write("frame,track_id,x,y\n" + "".join(rows)))
    assert_array_equal(found.data[:, 0], 100 + FRAMES)


def coco(annotations, **kinds):
    categories = [{"id": k, "keypoints": list(names)} for k, names in enumerate(kinds.values())]
    images = [{"id": f, "file_name": f"frame_{f:06}.png"} for f in range(20)]
    return json.dumps({"categories": categories, "images": images, "annotations": annotations})


def test_cvats_track_ids_keep_people_who_cross_apart(write):
    items = [
        {"image_id": f, "category_id": 0, "attributes": {"track_id": k}, "keypoints": points(x, 90)}
        for f in range(20)
        for k, x in enumerate([10 + 8 * f, 162 - 8 * f])
    ]
    everybody = read_recording(write(coco(items, person="abcde"), "a.json"), person="all")
    assert {p.person: p.data[-1, 0, 0] for p in everybody} == {"0": 162, "1": 10}


def test_category_of_an_arena_is_not_the_animal(write):
    items = [
        {"image_id": f, "category_id": k, "keypoints": points(*body)}
        for f in range(20)
        for k, body in enumerate([(5, 900), (10 + f, 30)])
    ]
    found = read_recording(write(coco(items, arena="vwxyz", mouse="abcde"), "a.json"))
    assert (found.names, found.data[-1, 0, 0]) == (tuple("abcde"), 29)


@pytest.mark.parametrize(("owner", "shake"), [("single", 1), ("arena", 0.01)])
def test_landmarks_are_a_prop_and_not_the_animal(write, owner, shake):
    parts = [("mouse", "nose"), ("mouse", "tail"), *((owner, f"corner{n}") for n in range(4))]
    lines = ["scorer" + ",net" * 12, "individuals" + "".join(f",{who}" * 2 for who, _ in parts)]
    lines += ["bodyparts" + "".join(f",{part}" * 2 for _, part in parts), "coords" + ",x,y" * 6]
    for f in range(5):
        lines.append(str(f) + "".join(f",{10 * j + f * (j < 2 or shake)},7" for j in range(6)))
    (mouse,) = read_recording(write("\n".join(lines)), person="all")
    assert (mouse.person, mouse.names[:3]) == ("mouse", ("nose", "tail", f"{owner}:corner0"))
