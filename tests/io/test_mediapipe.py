"""MediaPipe itself, on real videos. These tests run only with ``-m pose``."""

import hashlib
import json
import pickle
import re
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from time import process_time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from skaction import ActionStream, PrototypeKernelClassifier
from skaction.io import PoseEstimator, _mediapipe, load_folder, read_frames, read_recording
from skaction.preprocessing import FillGaps, resample

pytestmark = pytest.mark.pose
EXAMPLE = Path(__file__).parents[2] / "examples/webcam.py"


@pytest.fixture(scope="module", autouse=True)
def closed_port(tmp_path_factory):
    """MediaPipe reports its use to Google: send that to a port of our own, where nobody listens."""
    with socket.socket() as held, pytest.MonkeyPatch.context() as patch:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}"
        for name, value in {"https_proxy": address, "no_proxy": "127.0.0.1"}.items():
            patch.setenv(name, value)
            patch.setenv(name.upper(), value)
        patch.setenv("SKACTION_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(_mediapipe, "_URL", f"{address}/pose.task")
        yield address


@pytest.fixture
def videos(data_folder, monkeypatch):
    monkeypatch.setenv("SKACTION_POSE_MODEL", str(data_folder / "video/pose_landmarker_full.task"))
    return data_folder / "video"


@pytest.fixture
def no_model(tmp_path, monkeypatch):
    monkeypatch.delenv("SKACTION_POSE_MODEL", raising=False)
    monkeypatch.setenv("SKACTION_CACHE", str(tmp_path / "cache"))
    model = tmp_path / "pose.task"
    model.write_bytes(b"PK\5\6" + bytes(18))  # an empty archive
    monkeypatch.setattr(_mediapipe, "_SHA256", hashlib.sha256(model.read_bytes()).hexdigest())
    return model


def test_model_is_fetched_once_and_checked(no_model, tmp_path, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(_mediapipe, "_URL", f"http://127.0.0.1:{server.server_port}/pose.task")
        with monkeypatch.context() as patch, pytest.raises(OSError, match="SHA256"):
            patch.setattr(_mediapipe, "_SHA256", "0" * 64)
            PoseEstimator()
        fetched = _mediapipe.find_model(None)
        server.shutdown()
    assert Path(fetched).read_bytes() == no_model.read_bytes()
    assert _mediapipe.find_model(None) == fetched


def test_without_a_network_the_error_says_what_to_put_where(no_model, closed_port, tmp_path):
    place = tmp_path / "cache/pose.task"
    with pytest.raises(OSError, match=re.escape(f"{closed_port}/pose.task and save it as {place}")):
        PoseEstimator()
    no_model.rename(place)
    assert _mediapipe.find_model(None) == str(place)


def test_model_is_the_parameter_or_else_the_variable(no_model, write, monkeypatch):
    monkeypatch.setenv("SKACTION_POSE_MODEL", str(write("text", "other.task")))
    assert _mediapipe.find_model(no_model) == str(no_model)
    with pytest.raises(ValueError, match=r"other\.task is no \.task file"):
        PoseEstimator()


def test_larger_of_two_people_is_read_and_all_gives_both(videos, film):
    large, small = (
        np.array([image for image, _ in read_frames(videos / f"clips/golf/{n}.avi")][:12])
        for n in (2, 4)
    )
    images, shrunk = np.zeros((12, 240, 340, 3), np.uint8), np.arange(168) * 10 // 7
    images[:, 36:204, :140] = small[:, shrunk][:, :, 60 + shrunk[:140]]
    images[:, :, 140:] = large[:, :, 60:260]
    path = film(images)
    hips = [np.nanmedian(one.data[:, 23, 0]) * 240 for one in read_recording(path, person="all")]
    assert sorted(x > 140 for x in hips) == [False, True]
    assert (read_recording(path).data[:, 23, 0] * 240 > 140).all()


def test_portrait_and_slower_copies_get_the_same_labels(videos, film, flag_turned, tmp_path):
    with pytest.warns(UserWarning, match=r"walk.3\.avi.*nobody"):
        clips = load_folder(videos / "clips", "{label}/{take}.avi", on_error="skip")
    labels, held_out = clips.fields["label"], clips.fields["take"] == "1"
    model = make_pipeline(FillGaps(), PrototypeKernelClassifier(clips.skeleton))
    model.fit(clips.data[~held_out], labels[~held_out])
    # Merely saving a video again can change a label that is a toss-up.
    clear = held_out & (model.predict_proba(clips.data).max(axis=1) > 0.6)
    for name, label in zip(clips.filenames[clear], labels[clear]):
        frames, times = zip(*read_frames(name))
        ticks = np.arange(round(30 * times[-1]) + 1)
        images = np.array(frames)[np.searchsorted(np.round(30 * np.array(times)), ticks)]
        portrait = np.pad(images, [(0, 0), (164, 164), (0, 0), (0, 0)])
        film(images, f"{label}/landscape.mp4")
        film(images[::2], f"{label}/slower.mp4", fps=15)
        flag_turned(film(np.rot90(portrait, axes=(1, 2)), f"{label}/portrait.mp4"))
    copies = load_folder(tmp_path, "{label}/*.mp4", fps=30)
    assert_array_equal(model.predict(copies.data), model.predict(clips.data[clear]).repeat(3))
    assert len(set(model.predict(copies.data))) >= 2
    for landscape, portrait, _ in copies.data.reshape(-1, 3):
        moved = portrait[..., :2] * 320 - [0, 164] - landscape[..., :2] * 240  # in pixels
        assert np.nanmedian(np.abs(moved)) < 3


def test_example_learns_from_videos_and_replays_one_as_the_batch_calls_do(videos, tmp_path):
    for action in ("golf", "pullup"):
        (tmp_path / action).symlink_to(videos / "clips" / action)
    for action in ("boxing", "handwaving"):
        (tmp_path / action).mkdir()
        (tmp_path / action / "1.avi").symlink_to(next(videos.glob(f"kth/*{action}*")))
    saved, log, video = tmp_path / ".detector", tmp_path / ".log", tmp_path / "boxing/1.avi"
    for arguments in (
        ["--videos", tmp_path, "--save", saved],
        ["--load", saved, "--source", video, "--no-window", "--log", log],
    ):
        command = [sys.executable, EXAMPLE, *arguments]
        print(output := subprocess.check_output(command, cwd=tmp_path, text=True), end="")

    detector, live = pickle.loads(saved.read_bytes()), json.loads(log.read_text())
    batch, nobody = read_recording(video), np.full((33, 3), np.nan)
    assert_array_equal([frame["pose"] or nobody for frame in live["frames"]], batch.data)
    assert_array_equal([frame["time"] for frame in live["frames"]], batch.times)
    stream = ActionStream(detector, fps=30)
    labels = [stream.update(pose, time).label for pose, time in zip(batch.data, batch.times)]
    assert [frame["label"] for frame in live["frames"]] == labels
    (segments,) = detector.predict([resample(batch.data, times=batch.times, fps=30)])
    assert live["segments"] == [list(segment[:3]) for segment in segments]
    assert [segment.label for segment in segments].count("boxing") >= 3

    # What PoseEstimator adds to its model is the library's too.
    pose, (image, _) = np.c_[batch.data[0] * 120, np.ones(33)], next(read_frames(video))
    estimator, start = PoseEstimator(lambda image: pose), process_time()
    for time in batch.times:
        estimator(image, time)
    added = 1000 * (process_time() - start) / len(batch.times)
    estimating, streaming = map(float, re.findall(r"\d+\.\d+", output.splitlines()[-1]))
    print(
        f"The library takes {streaming + added:.2f} ms a frame, MediaPipe {estimating - added:.2f}"
    )
