import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skaction import Entity, Scene
from skaction._scenes import Tracks, as_numbers
from tests.scenes import random_scene, rebuild


def follow(scene, **options):
    tracks = Tracks(scene.fps, "+x", scene.scale, **options)
    return tracks.follow(scene.entities, scene.n_frames)


def positions(frames):
    return as_numbers(frames.sights["position"])


def still(name, label, place, frames=slice(None), n_frames=20, **options):
    track = np.full((n_frames, 2), np.nan)
    track[frames] = place
    return Entity(name, label, track, **options)


def naive_positions(track, least_leap):
    """Return the positions that are believed: a leap needs the next sighting nearer to it."""
    believed, held, said, pace, at, n = [], None, None, 0, 0, 0
    for t, place in enumerate(track):
        if not np.isnan(place[0]) and held is None:
            held, said, at, n = place, place, t, 1
        elif not np.isnan(place[0]):
            jump, stride = np.linalg.norm([place - held, place - said], axis=1)
            moves, said = t - at, place
            if jump <= (least_leap + 3 * pace) * moves or stride < jump:
                jump = stride if n == 1 and 3 * stride < jump else jump
                held, pace, at, n = place, max(0.8 * pace, jump / moves), t, n + 1
        believed.append([np.nan] * 2 if held is None else held)
    return believed


@given(st.integers(0, 10**6))
def test_an_entity_keeps_its_last_believed_position(seed):
    scene = rebuild(random_scene(np.random.default_rng(seed)), scale=1)
    _, frames = follow(scene, each_name=True)
    for name, sights in zip(frames.names, frames.sights.T):
        expected = naive_positions(scene.entity(name).track, 75 / scene.fps**2)
        np.testing.assert_array_equal(as_numbers(sights["position"])[:, :2], expected)
        np.testing.assert_array_equal(sights["entity"] >= 0, scene.entity(name).visible)


@given(st.integers(0, 10**6), st.integers(1, 39))
def test_any_chunks_give_the_same_frames(seed, cut):
    scene = random_scene(np.random.default_rng(seed), 6, 40)
    (whole, frames), tracks = follow(scene), Tracks(scene.fps, "+x", None)
    for part in scene.head(cut), scene.between(cut, 40):
        tracks, last = tracks.follow(part.entities, part.n_frames)
    np.testing.assert_equal(tracks.table["position"], whole.table["position"])
    np.testing.assert_array_equal(last.per_unit, frames.per_unit[cut:])


def test_a_move_that_lasts_is_believed_a_frame_later():
    _, frames = follow(Scene([Entity("a", "cup", [[0, 0]] * 3 + [[9, 0]] * 3)], fps=30, scale=1))
    assert positions(frames)[:, 0, 0].tolist() == [0, 0, 0, 0, 9, 9]


@pytest.mark.parametrize("frame", [0, 1, 50])
def test_the_unit_survives_a_wild_box_and_follows_a_step_back(frame):
    size = np.repeat([2.0, 1.0], [100, 500])[:, None] * [1, 1]
    size[frame] = 1e9
    head = Entity("h", "head", np.zeros((600, 2)), kind="joint", size=size)
    _, frames = follow(Scene([head], fps=10))
    np.testing.assert_allclose(1 / frames.per_unit[[frame + 2, 99, -1]], [2, 2, 1], rtol=0.01)


def test_a_false_track_of_two_frames_is_no_object():
    false = still("b", "box", (9, 0), slice(10, 12))
    assert follow(Scene([still("a", "cup", (0, 0)), false], fps=10, scale=1))[1].names == ["a"]


def test_lost_tracks_do_not_pile_up():
    cups = [still(k, "cup", (9 * k, 0), slice(15 * k, 15 * k + 15), 600) for k in range(40)]
    hand = still("h", "hand", (0, 0), n_frames=600, kind="joint")
    tracks, _ = follow(Scene([hand, *cups], fps=10, scale=1))
    assert tracks.names == ["h", *range(30, 40)]


def test_the_unit_is_the_mean_so_far_of_the_best_measure():
    head = still("h", "head", (0, 0), slice(2, None), 4, kind="joint", size=[[2, 2]] * 3 + [[3, 5]])
    left = still("l", "hand", (-4, 0), n_frames=4, kind="joint")
    right = still("r", "hand", (4, 0), n_frames=4, kind="joint")
    _, frames = follow(Scene([head, left, right], fps=30))
    np.testing.assert_allclose(1 / frames.per_unit, [0.5 * 4, 0.5 * 4, 2, 3])
    _, frames = follow(Scene([head, left, right], fps=30, scale=7))
    np.testing.assert_allclose(1 / frames.per_unit, 7)


def test_a_lone_point_has_no_unit_until_it_moves():
    _, frames = follow(Scene([Entity("a", "cup", [[1, 1], [1, 1], [4, 5]])], fps=30))
    np.testing.assert_allclose(frames.per_unit, [0, 0, 1 / 2.5])


@pytest.mark.parametrize(
    ("second", "names"),
    [
        (still("b", "cup", (1, 0), slice(13, None), 30), ["b"]),
        (still("b", "cup", (9, 0), slice(13, None), 30), ["a", "b"]),  # too far
        (still("b", "cup", (1, 0), slice(22, None), 30), ["b"]),
        (still("b", "cup", (1, 0), slice(11, None), 30), ["a", "b"]),  # both in view
        (still("b", "box", (1, 0), slice(13, None), 30), ["a", "b"]),
        (still("b", "box", (1, 0), slice(13, 15), 30), ["a"]),  # too short to count
    ],
)
def test_a_new_name_continues_only_a_track_that_was_lost_there(second, names):
    first = still("a", "cup", (0, 0), slice(12), 30)
    assert follow(Scene([first, second], fps=10, scale=1))[1].names == names


def test_a_lost_name_that_returns_gets_a_node_again():
    first = still("a", "cup", (0, 0), np.r_[0:12, 20:30], 30)
    second = still("b", "cup", (1, 0), slice(12, None), 30)
    tracks, frames = follow(Scene([first, second], fps=10, scale=1))
    assert tracks.names == ["b", "a"]
    assert positions(frames)[-1, :, 0].tolist() == [1, 0]
