import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skaction import Entity, Scene
from skaction._scenes._tracks import Tracks
from tests.scenes import random_scene


def follow(scene, **options):
    tracks = Tracks(scene.n_dims, scene.fps, scene.scale, **options)
    return tracks, tracks.extend(scene.entities, scene.n_frames)


def still(name, label, place, frames=slice(None), n_frames=20, **options):
    track = np.full((n_frames, 2), np.nan)
    track[frames] = place
    return Entity(name, label, track, **options)


@given(st.integers(0, 10**6))
def test_a_hidden_entity_keeps_its_last_position(seed):
    scene = random_scene(np.random.default_rng(seed))
    tracks, frames = follow(scene, rejoin=False)
    for node, name in enumerate(tracks.names):
        entity, last = scene.entity(name), [np.nan, np.nan]
        for t in range(scene.n_frames):
            last = entity.track[t] if entity.visible[t] else last
            np.testing.assert_array_equal(frames.position[t, node], last)
            assert (frames.entity[t, node] >= 0) == entity.visible[t]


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
        (still("b", "cup", (1, 0), slice(6, None)), ["b"]),
        (still("b", "cup", (9, 0), slice(6, None)), ["a", "b"]),  # too far
        (still("b", "cup", (1, 0), slice(15, None)), ["a", "b"]),  # too late
        (still("b", "cup", (1, 0), slice(4, None)), ["a", "b"]),  # both in view
        (still("b", "box", (1, 0), slice(6, None)), ["a", "b"]),
    ],
)
def test_a_new_name_continues_only_a_track_that_was_just_lost_there(second, names):
    tracks, _ = follow(Scene([still("a", "cup", (0, 0), slice(5)), second], fps=10, scale=1))
    assert tracks.names == names


def test_a_lost_name_that_returns_gets_a_node_again():
    first = still("a", "cup", (0, 0), np.r_[0:5, 10:20])
    tracks, frames = follow(
        Scene([first, still("b", "cup", (1, 0), slice(5, None))], fps=10, scale=1)
    )
    assert tracks.names == ["b", "a"]
    assert frames.position[-1].tolist() == [[1, 0], [0, 0]]
