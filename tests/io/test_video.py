"""Videos of coloured squares, with a callable that finds them in MediaPipe's place."""

import os
import stat
import sys
import threading
import zipfile
from fractions import Fraction
from importlib.metadata import PackageNotFoundError

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skaction.io import (
    PoseEstimator,
    _mediapipe,
    _pose,
    _pose_model,
    load_folder,
    read_frames,
    read_recording,
)
from tests.videos import QUARTER_TURN, save_video, set_display_matrix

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


@pytest.fixture
def film(tmp_path):
    return lambda images, name="clip.mp4", **options: save_video(tmp_path / name, images, **options)


def test_coordinates_do_not_depend_on_the_shape_or_size_of_the_image(film):
    larger = scene().repeat(2, axis=1).repeat(2, axis=2)
    for images in (scene(), scene(height=112, width=64), larger):
        clip = read_recording(film(images, fps=25), model=Squares())
        assert_allclose(clip.data, TRACK, atol=0.01)
        assert_allclose(clip.times, np.arange(6) / 25)
        assert clip.fps == 25


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_turn_and_mirror_is_shown_as_flagged(film, turns, mirrored):
    stored = np.rot90(scene()[:, :, :: -1 if mirrored else 1], turns, axes=(1, 2))
    matrix = np.linalg.matrix_power(QUARTER_TURN, turns) @ np.diag([-1 if mirrored else 1, 1])
    path = set_display_matrix(film(stored), matrix)
    assert_allclose(read_recording(path, model=Squares()).data, TRACK, atol=0.01)


@pytest.mark.parametrize("turns", [0, 1])
def test_pixels_are_made_square(film, turns):
    path = film(np.rot90(scene(), turns, axes=(1, 2))[:, :, ::2], pixel_aspect=Fraction(2))
    set_display_matrix(path, np.linalg.matrix_power(QUARTER_TURN, turns))
    assert_allclose(read_recording(path, model=Squares()).data, TRACK, atol=0.02)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("reordered.avi", {"codec": "libx264"}),
        ("interlaced.mp4", {"codec": "libx264", "options": {"flags": "+ildct+ilme"}}),
        ("av1.mp4", {"codec": "libsvtav1"}),
        ("late picture.mkv", {"ticks": range(30, 46), "sound": 1.5}),
        ("long sound.mkv", {"sound": 3}),
        ("long sound.avi", {"sound": 3}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.webm", {"codec": "libvpx"}),
        ("a.mpg", {"codec": "mpeg2video"}),
        ("a.mts", {"codec": "libx264"}),
    ],
)
def test_sound_videos_give_every_frame_at_its_time(film, name, options):
    clip = read_recording(film(scene(16), name, **options), model=Squares())
    assert_allclose(64 * clip.data[:, 0, 0], 12 + 2 * np.arange(16), atol=1)
    assert_allclose(clip.times, np.arange(16) / 30, atol=0.001)


def test_joined_camcorder_files_go_on_in_time(film):
    path = film(scene(40), "a.mts", codec="libx264")
    path.write_bytes(path.read_bytes() * 2)
    assert_allclose([time for _, time in read_frames(path)], np.arange(80) / 30, atol=0.001)
    path.write_bytes(path.read_bytes()[:-1001])
    with pytest.raises(ValueError, match="cut short"):
        list(read_frames(path))


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.avi", "mjpeg"), ("a.mkv", "mpeg4"), ("a.mp4", "libx264"), ("a.wmv", "wmv2")],
)
def test_a_video_that_is_cut_anywhere_is_refused(film, name, codec):
    path = film(scene(150), name, codec=codec)
    whole = path.read_bytes()
    for share in np.linspace(0.05, 0.75, 15):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(ValueError, match=f"{name} cannot be read"):
            list(read_frames(path))


def test_uneven_frames_keep_their_true_times(film, tmp_path):
    path = film(scene(), fps=20, ticks=[0, 1, 2, 5, 6, 7])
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
    path, model = film(scene(), "a.avi", codec="mjpeg"), Squares("v1")
    first = read_recording(path, model=model)
    assert_array_equal(read_recording(path, model=model).data, first.data)
    assert model.n_images == 6
    before = path.stat()
    film(scene()[::-1], "a.avi", codec="mjpeg")  # as large, and given its old date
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


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
def test_only_their_owner_can_read_cached_poses(film, cache):
    (cache / "poses").mkdir(parents=True, mode=0o755)
    read_recording(film(scene()), model=Squares("v1"))
    found = [cache / "poses", *cache.glob("poses/*")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in found] == [0o700, 0o600]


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
    holed = film(scene(90), "wave/hole.avi", codec="mjpeg")
    data = holed.read_bytes()
    holed.write_bytes(data[:-9000] + bytes(2000) + data[-7000:])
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


def test_closed_estimator_raises():
    with PoseEstimator(lambda image: None) as estimator:
        assert estimator(IMAGE) is None
    estimator.close()
    for call in (estimator, estimator.keypoints):
        with pytest.raises(ValueError, match="closed"):
            call(IMAGE)


def bundle(path, *names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, b"x")
    return path


@pytest.fixture
def task(tmp_path, monkeypatch):
    """A model file that passes for MediaPipe's, which need not be installed."""
    monkeypatch.setattr(_pose_model, "version", lambda name: "0.10.33")
    monkeypatch.setattr("skaction.io._video.version", lambda name: "0.10.33")
    return bundle(tmp_path / "pose.task", *_pose_model._NETWORKS)


@pytest.mark.parametrize("installed", ["0.10.35", "0.10.100", "0.11.0rc1", "1.0.0"])
def test_a_version_that_reports_is_refused_before_it_is_imported(
    installed, task, film, monkeypatch
):
    monkeypatch.setattr(_pose_model, "version", lambda name: installed)
    monkeypatch.setitem(sys.modules, "mediapipe", None)  # importing it gives another message
    path = film(scene(), "videos/a.mp4")
    for start in (
        lambda: PoseEstimator(task),
        lambda: read_recording(path, model=task),
        lambda: load_folder(path.parent, "*.mp4", model=task, on_error="skip"),
    ):
        with pytest.raises(ImportError, match=f"{installed} is not started.*report their use"):
            start()


def test_the_bundle_of_another_task_is_a_wrong_value(task):
    with pytest.raises(ValueError, match=r"pose\.task is no \.task file of MediaPipe's pose"):
        PoseEstimator(bundle(task, "hand_detector.tflite"))


def test_only_mediapipes_lines_are_dropped_from_stderr(capfd):
    with _mediapipe._without_log_lines():
        os.write(2, b"W0000 00:00:1798913696.468366    9854 manager.cc:114] Disabling support\n")
        os.write(2, b"INFO: from another thread\n")
    os.write(2, b"afterwards\n")
    assert capfd.readouterr().err == "INFO: from another thread\nafterwards\n"


def test_world_space_gives_the_person_who_is_largest_in_the_image(task, film, monkeypatch):
    body = np.c_[np.linspace(1, 2, 33), np.linspace(1, 3, 33), np.ones((33, 2))]
    small, large = body * [5, 5, 1, 1] + [70, 0, 0, 0], body * [15, 15, 1, 1]
    tall, short = 2 * body[:, :3], body[:, :3]

    class TwoPeople:
        def __init__(self, model):
            self.order = 1

        def __call__(self, image, time):
            self.order *= -1
            seen, world = np.array([large, small]), np.array([short, tall])
            return _mediapipe.Bodies(seen[:: self.order], world[:: self.order])

        def close(self):
            pass

    monkeypatch.setattr(_pose, "Landmarker", TwoPeople)
    path, options = film(scene(4)), {"model": task, "space": "world"}
    clip = read_recording(path, **options)
    assert clip.unit == "m"
    assert_array_equal(clip.data, [short] * 4)
    assert_array_equal(read_recording(path, person=0, **options).data, [tall] * 4)
    everyone = read_recording(path, person="all", **options)
    assert_array_equal([one.data for one in everyone], [[tall] * 4, [short] * 4])
    estimator = PoseEstimator(**options)
    assert_array_equal([estimator(*frame) for frame in read_frames(path)], clip.data)


def test_world_space_needs_mediapipe():
    with pytest.raises(ValueError, match="needs MediaPipe"):
        PoseEstimator(Squares(), space="world")


def test_without_the_extra_the_error_names_it(write, tmp_path, monkeypatch):
    def absent(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(_pose_model, "version", absent)
    for name in ("av", "cv2", "mediapipe", "pooch"):
        monkeypatch.setitem(sys.modules, name, None)
    path = write("not even opened", "a.mp4")
    for read in (
        lambda: read_recording(path),
        lambda: read_recording(path, model=Squares()),
        lambda: load_folder(tmp_path, "*.mp4", on_error="skip"),
        lambda: next(read_frames(0)),
        PoseEstimator,
    ):
        with pytest.raises(ImportError, match=r'pip install ".\[pose\]"'):
            read()
