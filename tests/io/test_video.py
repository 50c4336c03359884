"""Videos of coloured squares, with a callable that finds them in MediaPipe's place."""

import os
import struct
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skaction.io import PoseEstimator, load_folder, read_frames, read_recording

IMAGE = np.zeros((100, 200, 3), np.uint8)


class Squares:
    """Finds a person of two joints: the centres of a red and a blue square."""

    def __init__(self, cache_key=None):
        self.cache_key, self.n_images = cache_key, 0

    def __call__(self, image):
        self.n_images += 1
        spots = [np.argwhere(image[..., colour] > 128) for colour in (0, 2)]
        return [[*spot.mean(axis=0)[::-1] + 0.5, 1] for spot in spots] if len(spots[0]) else None


def scene(n_frames=6, height=64, width=96):
    images = np.zeros((n_frames, height, width, 3), np.uint8)
    for frame, image in enumerate(images):
        image[8:16, 8 + 2 * frame % 32 :][:, :8, 0] = image[40:48, 24:32, 2] = 255
    return images


TRACK = np.array([[[12 + 2 * frame, 12], [28, 44]] for frame in range(6)]) / 64


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKACTION_CACHE", str(tmp_path / ".cache"))
    return tmp_path / ".cache"


def grow(path, box, content, parents=(b"moov", b"trak", b"mdia", b"minf", b"stbl")):
    """Replace the content of one box of an MP4 file whose index comes last."""
    data = bytearray(path.read_bytes())
    start = data.rindex(box) - 4
    end = start + int.from_bytes(data[start : start + 4])
    data[start + 8 : end] = content(data[start + 8 : end])
    for name in (*parents, box):
        at = data.rindex(name) - 4
        size = int.from_bytes(data[at : at + 4]) + len(data) - path.stat().st_size
        data[at : at + 4] = size.to_bytes(4)
    path.write_bytes(data)


def test_coordinates_do_not_depend_on_the_shape_or_size_of_the_image(film):
    larger = scene().repeat(2, axis=1).repeat(2, axis=2)
    for images in (scene(), scene(height=112, width=64), larger):
        clip = read_recording(film(images, fps=25), model=Squares())
        assert_allclose(clip.data, TRACK, atol=0.01)
        assert_allclose(clip.times, np.arange(6) / 25)
        assert clip.fps == 25


def test_rotation_flag_is_followed(film, flag_turned):
    path = flag_turned(film(np.rot90(scene(), axes=(1, 2))))
    assert_allclose(read_recording(path, model=Squares()).data, TRACK, atol=0.01)


@pytest.mark.parametrize("turned", [False, True])
def test_pixels_are_made_square(film, flag_turned, turned):
    path = film((np.rot90(scene(), axes=(1, 2)) if turned else scene())[:, :, ::2].copy())
    wide = struct.pack(">I4sII", 16, b"pasp", 2, 1)
    grow(
        path,
        b"mp4v",
        lambda old: old + wide,
        (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"),
    )
    clip = read_recording(flag_turned(path) if turned else path, model=Squares())
    assert_allclose(clip.data, TRACK, atol=0.02)


def test_uneven_frames_keep_their_true_times(film, tmp_path):
    path = film(scene(), fps=10)

    def uneven(old):
        step = int.from_bytes(old[12:16])
        return struct.pack(">8I", 0, 3, 2, step // 2, 1, 3 * step // 2, 3, step // 2)

    grow(path, b"stts", uneven)
    assert_allclose(read_recording(path, model=Squares()).times, [0, 0.05, 0.1, 0.25, 0.3, 0.35])
    clips = load_folder(tmp_path, "*.mp4", model=Squares())
    assert clips.fps == 20
    assert_allclose(64 * clips.data[0][:, 0, 0], [12, 14, 16, 16.7, 17.3, 18, 20, 22], atol=0.5)


def test_live_frames_are_those_of_the_file(film):
    images = scene()
    images[2] = 0
    path, estimator = film(images), PoseEstimator(Squares())
    live = [estimator(image, time) for image, time in read_frames(path)]
    data = read_recording(path, model=Squares()).data
    assert live.pop(2) is None and np.isnan(data[2]).all()
    assert_array_equal(live, np.delete(data, 2, axis=0))


def playing(frames):
    """A model that gives these people, as (x, size), in one image after another."""
    script = iter(frames)
    return lambda image: [[[x, 10, 1], [x, 10 + size, 1]] for x, size in next(script)]


def test_people_are_chosen_as_in_other_files_and_live(film):
    small, large = (80, 20), (20, 40)
    frames = [[small, large], [large, small], [small], [large, small]]
    path = film(scene(4))
    main = read_recording(path, model=playing(frames)).data[:, 0, 0]
    assert_array_equal(64 * main, [20, 20, np.nan, 20])
    everyone = read_recording(path, model=playing(frames), person="all")
    assert [(one.person, 64 * one.data[0, 0, 0]) for one in everyone] == [("0", 80), ("1", 20)]
    estimator = PoseEstimator(playing(frames))
    live = [estimator(image, time) for image, time in read_frames(path)]
    assert_array_equal([np.nan if pose is None else pose[0, 0] for pose in live], main)


def test_a_passer_by_does_not_cost_the_frames_after_a_cut(film):
    frames = [[(10, 20), (50, 8)], [(10, 20)], [(10, 20)], [(90, 20)]]
    path = film(scene(4))
    assert_array_equal(
        64 * read_recording(path, model=playing(frames)).data[:, 0, 0], [10, 10, 10, 90]
    )
    estimator = PoseEstimator(playing(frames))
    assert [64 * estimator(*frame)[0, 0] for frame in read_frames(path)] == [10, 10, 10, 90]


def test_live_follows_who_stays_within_seconds_of_the_other_leaving():
    estimator = PoseEstimator(playing([[(20, 40), (180, 30)]] * 300 + [[(180, 30)]] * 30))
    poses = [estimator(IMAGE, frame / 10) for frame in range(330)]
    assert (poses[299][0, 0], poses[300], poses[-1][0, 0]) == (0.2, None, 1.8)


def test_second_load_is_from_disk_until_the_video_or_the_model_changes(film, cache):
    path, model = film(scene(), "a.avi"), Squares("v1")
    first = read_recording(path, model=model)
    assert_array_equal(read_recording(path, model=model).data, first.data)
    assert model.n_images == 6
    before = path.stat()
    film(scene()[::-1], "a.avi")  # as large, and given its old date
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_array_equal(read_recording(path, model=model).data, first.data[::-1])
    for saved in cache.glob("poses/*"):
        saved.write_bytes(saved.read_bytes()[:100])
    for other, options in [
        (Squares("v1"), {}),
        (Squares("v2"), {}),
        (Squares("v2"), {"cache": False}),
    ]:
        read_recording(path, model=other, **options)
        assert other.n_images == 6


def test_callable_without_a_key_is_not_cached_and_a_cache_may_fail(film, cache):
    path = film(scene())
    read_recording(path, model=Squares())
    assert not cache.exists()
    cache.write_text("a file")
    with pytest.warns(UserWarning, match="SKACTION_CACHE"):
        assert len(read_recording(path, model=Squares("v1")).data) == 6


def test_damaged_videos_are_named_and_the_rest_are_kept(film, tmp_path):
    film(scene(), "wave/good.avi")
    for name in ("cut.avi", "cut.mkv", "cut.mp4"):
        path = film(scene(90), f"wave/{name}")
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    holed = film(scene(90), "wave/hole.avi")
    data = holed.read_bytes()
    start = data.index(b"\xff\xd8", len(data) - 5000)
    holed.write_bytes(data[:start] + bytes(200) + data[start + 200 :])
    (tmp_path / "wave/text.mov").write_text("<html>Not found</html>")
    film(0 * scene(), "wave/wall.mp4")
    report = r"(?s)6 of 7 .*cut\.avi.*cut\.mkv.*cut\.mp4.*hole\.avi.*text\.mov.*wall\.mp4.*nobody"
    with pytest.raises(ValueError, match=report):
        load_folder(tmp_path, "{label}/*", model=Squares("v1"))
    model = Squares("v1")
    with pytest.warns(UserWarning, match=report):
        assert len(load_folder(tmp_path, "{label}/*", model=model, on_error="skip").data) == 1
    load_folder(tmp_path, "{label}/good.avi", model=(model := Squares("v1")))
    assert model.n_images == 0


def test_videos_are_read_at_the_same_time_and_with_progress(film, tmp_path, capsys):
    for name in "ab":
        film(scene(), f"{name}.mp4")
    meeting = threading.Barrier(2, timeout=20)

    def model(image):
        meeting.wait()
        return Squares()(image)

    clips = load_folder(tmp_path, "{label}.mp4", model=model, n_jobs=2, verbose=1)
    assert_allclose(np.stack(clips.data), [TRACK, TRACK], atol=0.01)
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keypoints", "image", "message"),
    [
        ([[0.5, 0.4, 1]], IMAGE, "in pixels"),
        ([[50, 40]], IMAGE, "a score"),
        ([[50, 40, -3]], IMAGE, "a score"),
        (None, IMAGE / 255, "uint8"),
        (None, None, "uint8"),
    ],
)
def test_bad_keypoints_and_images_are_refused(keypoints, image, message):
    with pytest.raises(ValueError, match=message):
        PoseEstimator(lambda image: keypoints)(image, 0)


def test_time_must_not_fall():
    estimator = PoseEstimator(lambda image: None)
    estimator(IMAGE, 5)
    with pytest.raises(ValueError, match="time must be"):
        estimator(IMAGE, 4)


def test_without_the_extra_the_error_names_it(write, tmp_path, monkeypatch):
    for name in ("cv2", "mediapipe", "pooch"):
        monkeypatch.setitem(sys.modules, name, None)
    path = write("not even opened", "a.mp4")
    for read in (
        lambda: read_recording(path),
        lambda: read_recording(path, model=Squares()),
        lambda: load_folder(tmp_path, "*.mp4", on_error="skip"),
        PoseEstimator,
    ):
        with pytest.raises(ImportError, match=r'pip install ".\[pose\]"'):
            read()
