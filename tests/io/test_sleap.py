import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skaction.io import read_recording

sleap_io = pytest.importorskip("sleap_io")
SKELETON = sleap_io.Skeleton(["nose", "neck", "tail"], edges=[("neck", "nose"), ("neck", "tail")])


def body(x, size=30):
    return np.array([[x, 10], [x, 10 + size / 2], [x, 10 + size]], dtype=float)


def video(name="cage.mp4"):
    return sleap_io.Video(name, open_backend=False, backend_metadata={"shape": (12, 64, 64, 1)})


def project(tracked=True):
    """Two animals in the frames 3 to 8. The larger one's nose is doubtful in frame 5."""
    tracks, film = [sleap_io.Track(name) for name in ("pup", "dam")], video()
    frames = []
    for frame in range(3, 9):
        animals = [
            sleap_io.PredictedInstance.from_numpy(
                body(x + frame, size),
                skeleton=SKELETON,
                point_scores=np.array([0.05 if frame == 5 else 0.9, 0.9, 0.9]),
                score=0.9,
                track=track if tracked else None,
            )
            for track, x, size in zip(tracks, (200, 0), (10, 30))
        ]
        frames.append(sleap_io.LabeledFrame(film, frame, animals))
    return sleap_io.Labels(frames)


@pytest.mark.parametrize("name", ["a.slp", "untracked.slp", "a.h5", "standard.h5"])
def test_sleaps_files_give_the_videos_frames_and_their_own_skeleton(tmp_path, name):
    path, labels = tmp_path / name, project(tracked="untracked" not in name)
    if name.endswith(".slp"):
        sleap_io.save_slp(labels, str(path), verbose=False)
    else:
        sleap_io.save_analysis_h5(
            labels, str(path), preset="standard" if "st" in name else "matlab"
        )
    found = read_recording(path)
    expected = np.full((12, 3, 2), np.nan)
    expected[3:9] = [body(frame) for frame in range(3, 9)]
    expected[5, 0] = np.nan
    assert_array_equal(found.data, expected)
    assert found.skeleton.bones == (("neck", "nose"), ("neck", "tail"))
    assert read_recording(path, person=0 if "untracked" in name else "pup").data[3, 0, 0] == 203


def test_correction_replaces_its_prediction_and_faults_are_named(tmp_path):
    labels, path = project(), tmp_path / "a.slp"
    frame = labels[0]
    predicted = frame.instances[1]
    frame.instances.append(
        sleap_io.Instance.from_numpy(
            body(2), skeleton=SKELETON, track=predicted.track, from_predicted=predicted
        )
    )
    sleap_io.save_slp(labels, str(path), verbose=False)
    assert_array_equal(read_recording(path, person="dam").data[3], body(2))
    labels.append(sleap_io.LabeledFrame(video("other.mp4"), 0, frame.instances[:1]))
    sleap_io.save_slp(labels, str(path), verbose=False)
    with pytest.raises(ValueError, match=r"a\.slp.*several videos"):
        read_recording(path)
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ValueError, match=r"a\.slp.*cut short"):
        read_recording(path)
