"""MediaPipe itself, on real videos. These tests run only with ``-m pose``."""

import hashlib
import re
import socket
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from skaction import PrototypeKernelClassifier
from skaction.io import PoseEstimator, _pose_model, load_folder, read_frames, read_recording
from skaction.preprocessing import FillGaps
from tests.videos import QUARTER_TURN, save_video, set_display_matrix

pytestmark = pytest.mark.pose


@pytest.fixture
def videos(data_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("SKACTION_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("SKACTION_POSE_MODEL", str(data_folder / "video/pose_landmarker_full.task"))
    return data_folder / "video"


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def no_model(tmp_path, closed_port, monkeypatch):
    """A stand-in for the model, which is looked for only on this computer."""
    monkeypatch.delenv("SKACTION_POSE_MODEL", raising=False)
    monkeypatch.setenv("SKACTION_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(_pose_model, "_URL", f"{closed_port}/pose.task")
    with zipfile.ZipFile(model := tmp_path / "pose.task", "w") as bundle:
        for name in _pose_model._NETWORKS:
            bundle.writestr(name, b"x")
    monkeypatch.setattr(_pose_model, "_SHA256", hashlib.sha256(model.read_bytes()).hexdigest())
    return model


def test_download_is_announced_checked_and_done_once(no_model, tmp_path, monkeypatch, capsys):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/pose.task"
        monkeypatch.setattr(_pose_model, "_URL", url)
        with monkeypatch.context() as patch, pytest.raises(OSError, match="SHA256"):
            patch.setattr(_pose_model, "_SHA256", "0" * 64)
            PoseEstimator()
        fetched = _pose_model.find_model(None)
        server.shutdown()
    assert re.search(f"pose model.*{url}", capsys.readouterr().err)
    assert Path(fetched).read_bytes() == no_model.read_bytes()
    assert _pose_model.find_model(None) == fetched
    assert not capsys.readouterr().err


def test_download_that_fails_says_what_to_put_where(no_model, closed_port, tmp_path):
    place = tmp_path / "cache/pose.task"
    with pytest.raises(OSError, match=re.escape(f"{closed_port}/pose.task and save it as {place}")):
        PoseEstimator()
    no_model.rename(place)
    assert _pose_model.find_model(None) == str(place)


def test_model_is_the_parameter_or_else_the_variable(no_model, write, monkeypatch):
    monkeypatch.setenv("SKACTION_POSE_MODEL", str(write("text", "other.task")))
    assert _pose_model.find_model(no_model) == str(no_model)
    with pytest.raises(ValueError, match=r"other\.task is no \.task file"):
        PoseEstimator()
    with pytest.raises(ValueError, match=r"pose\.task is no \.task file"):
        PoseEstimator(no_model)  # the right names, but no networks


def test_live_frames_are_those_of_the_file_and_the_world_is_in_metres(videos, capfd):
    path = videos / "clips/golf/2.avi"
    for space in ("image", "world"):
        with PoseEstimator(space=space) as estimator:
            live = np.array([estimator(image, time) for image, time in read_frames(path)])
        assert_array_equal(live, read_recording(path, space=space).data)
    hips, ankles = live[:, [23, 24]], live[:, [27, 28]]
    assert np.abs(hips.mean(axis=1)).max() < 0.02
    assert 0.5 < np.median(np.linalg.norm(hips - ankles, axis=-1)) < 1
    assert ".cc:" not in capfd.readouterr().err


def test_larger_of_two_people_is_read_and_all_gives_both(videos, tmp_path):
    large, small = (
        np.array([image for image, _ in read_frames(videos / f"clips/golf/{n}.avi")][:12])
        for n in (2, 4)
    )
    images, shrunk = np.zeros((12, 240, 340, 3), np.uint8), np.arange(168) * 10 // 7
    images[:, 36:204, :140] = small[:, shrunk][:, :, 60 + shrunk[:140]]
    images[:, :, 140:] = large[:, :, 60:260]
    path = save_video(tmp_path / "two.mp4", images)
    hips = [np.nanmedian(one.data[:, 23, 0]) * 240 for one in read_recording(path, person="all")]
    assert sorted(x > 140 for x in hips) == [False, True]
    assert (read_recording(path).data[:, 23, 0] * 240 > 140).all()


def test_portrait_and_slower_copies_get_the_same_labels(videos, tmp_path):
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
        save_video(tmp_path / label / "landscape.mp4", images)
        save_video(tmp_path / label / "slower.mp4", images[::2], fps=15)
        turned = save_video(tmp_path / label / "portrait.mp4", np.rot90(portrait, axes=(1, 2)))
        set_display_matrix(turned, QUARTER_TURN)
    copies = load_folder(tmp_path, "{label}/*.mp4", fps=30)
    assert_array_equal(model.predict(copies.data), model.predict(clips.data[clear]).repeat(3))
    assert len(set(model.predict(copies.data))) >= 2
    for landscape, portrait, _ in copies.data.reshape(-1, 3):
        moved = portrait[..., :2] * 320 - [0, 164] - landscape[..., :2] * 240  # in pixels
        assert np.nanmedian(np.abs(moved)) < 3
