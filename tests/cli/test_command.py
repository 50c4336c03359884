import contextlib
import io
import os
import re
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose

from skaction.cli import _annotated, _app, _examples, _fit, _inputs, _live, _overlay, _results, main
from skaction.evaluation import segment_f1
from skaction.io import read_frames, read_recording, read_segments, write_segments
from tests.cli.takes import FPS, LABELS, gestures, save_table, save_takes
from tests.videos import save_video


class Done(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        status = main([*map(str, arguments)])
    return Done(status, out.getvalue(), err.getvalue())


def succeed(*arguments):
    done = run(*arguments)
    assert done.status == 0, done.err
    return done.out


def score_in(output):
    return float(re.search(r"held-out [\w ]+: ([\d.]+)%", output)[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("command"), gestures()
    save_takes(folder)
    for number, (clip, code, subject) in enumerate(zip(data.data, data.target, data.groups)):
        save_table(folder / f"clips/{'ab'[code]}/{subject}_{number}.csv", clip, data.skeleton)
    for code, name in enumerate("ab"):
        for subject in (1, 2):
            clips = data.data[(data.groups == subject) & (data.target == code)]
            save_table(folder / f"sets/{name}/{subject}.csv", np.concatenate(clips), data.skeleton)
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.fixture(scope="module")
def detector(folder):
    path = folder / "detector.skops"
    output = succeed("fit", folder / "takes", "--segments", folder / "labels.csv", "--out", path)
    assert "Learning from 3 files" in output and score_in(output) > 70
    return path


def test_help_has_examples_and_loads_no_numerical_library():
    for name in ["", *_app.command.commands]:
        assert re.search(r"Examples?:\n +skaction ", succeed(*name.split(), "--help"))
    code = "import sys, skaction.cli; skaction.cli.main(['fit', '-h']); print(*sys.modules)"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], env=env, text=True)


def test_clips_give_a_classifier_that_takes_other_rates_and_column_orders(tmp_path):
    model, pattern = tmp_path / "m.skops", "{label}/{subject}_*.csv"
    output = succeed("fit", "clips", "--pattern", pattern, "--out", model)
    assert "held-out subjects" in output and score_in(output) > 80
    data, names = gestures(), [tmp_path / "a.csv", tmp_path / "b.csv"]
    clips = [data.data[data.target == code][0] for code in (0, 1)]
    for name, clip in zip(names, clips):
        pd.read_csv(save_table(name, clip, data.skeleton, 60)).iloc[:, ::-1].to_csv(
            name, index=False
        )
    succeed("predict", model, *names, "--table", tmp_path / "found.csv")
    assert read_segments(tmp_path / "found.csv", FPS) == {
        str(name): [(name.stem, 0, len(clip))] for name, clip in zip(names, clips)
    }


def test_evaluate_has_a_row_for_each_subject():
    lines = succeed("evaluate", "clips", "--pattern", "{label}/{subject}_*.csv").splitlines()
    assert lines[1].split() == ["observed", "10%", "20%", "40%", "60%", "80%", "100%"]
    table = np.array([re.findall(r"([\d.]+)%", line) for line in lines[2:]], float)
    assert table.shape == (5, 6) and table[0, -1] > 90
    assert_allclose(table[0], table[1:].mean(axis=0), atol=0.1)


@pytest.mark.parametrize(("suffix", "rate"), [(".csv", 30), (".eaf", 30), (".json", 60)])
def test_segments_give_detections_that_read_back(detector, tmp_path, suffix, rate):
    output = succeed("predict", detector, "takes/s4.csv", "--table", tmp_path / f"found{suffix}")
    (found,) = read_segments(tmp_path / f"found{suffix}", rate).values()
    assert segment_f1(read_segments("truth.csv", rate)["s4.csv"], found) > 0.8
    assert f"{found[0][1] / rate:.2f} to {found[0][2] / rate:.2f} s  {found[0][0]}" in output


def test_annotations_match_by_name_and_count_each_files_own_frames(folder, tmp_path):
    spans = {"s1": [("a", 30, 60)], "s2": [("a", 60, 120)]}  # the second has 60 frames a second
    write_segments({"C:\\films\\S1.mp4": spans["s1"], "s2.mp4": spans["s2"]}, tmp_path / "a.json")
    (tmp_path / "elan").mkdir()
    write_segments({"s3.mp4": [(7, 30, 60)]}, tmp_path / "elan/notes.eaf", FPS)
    sources, reading = [tmp_path / "a.json", tmp_path / "elan"], _inputs.Reading()
    found = _annotated.from_segments(folder / "takes", "s{subject}.csv", sources, None, reading)
    assert found.fps == FPS
    assert [item[2:] for item in found.items] == [
        ([("a", 30, 60)], "1"),
        ([("a", 30, 60)], "2"),
        ([("7", 30, 60)], "3"),
    ]


def test_sets_give_a_counter(tmp_path):
    assert "sets/a/1.csv: 4 repetitions" in succeed("count", "sets/a/1.csv")
    output = succeed("fit", "sets", "--repeated", "--out", tmp_path / "m.skops")
    assert "8 x a, 8 x b" in output and score_in(output) > 50
    assert "sets/b/2.csv: 4 x b" in succeed("predict", tmp_path / "m.skops", "sets/b/2.csv")


def test_count_gives_seconds_and_the_angle_that_moves_most(tmp_path):
    output = succeed("count", "sets/a/1.csv", "--angles", "--table", tmp_path / "reps.csv")
    assert len(re.findall(r"repetition  \w+ -?\d+ to -?\d+ degrees", output)) == 4
    table, clip = pd.read_csv(tmp_path / "reps.csv"), read_recording("sets/a/1.csv")
    assert [*table] == ["file", "label", "start", "end", "confidence"]
    assert len(table) == 4 and 0.8 < table.end.max() / clip.times[-1] < 1.05


def test_an_error_about_a_column_names_the_option_that_mends_it(tmp_path):
    time = np.arange(300) / 30
    table = {"time": time, "lift": np.sin(np.pi * time / 2) ** 2, "sled": 3.7 * time}
    pd.DataFrame(table).to_csv(path := tmp_path / "a.csv", index=False)
    assert '--column "sled=" to leave it out' in run("count", path).err
    assert "5 repetitions" in succeed("count", path, "--column", "sled=")


def test_tables_own_labels_are_examples_except_the_background(tmp_path):
    table = pd.DataFrame({"a": np.sin(np.arange(9)), "label": np.repeat([0, 1, 0], 3)})
    table.to_csv(tmp_path / "a.csv", index=False)
    found = _examples.from_folder(tmp_path, "*.csv", _inputs.Reading(background=("0",)))
    assert found.for_detector and found.items[0].truth == [(1, 3, 6)]
    table[["a"]].to_csv(tmp_path / "b.csv", index=False)
    done = run("fit", tmp_path, "--pattern", "*.csv", "--out", tmp_path / "m")
    assert "b.csv has no label column" in done.err


def test_one_file_is_scored_on_its_end():
    spans = [("a", start, start + 5) for start in range(0, 60, 10)]
    *_, (what, (train,), (test,)) = _fit._splits(
        [_examples.Example("a", np.arange(60), spans, None)]
    )
    assert (what, train.truth, len(train.frames)) == ("ends of the same files", spans[:4], 37)
    assert (test.truth, test.frames[0]) == ([("a", 3, 8), ("a", 13, 18)], 37)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit takes --segments labels.csv --out truth.csv", "truth.csv exists.*--overwrite"),
        ("count truth.csv --table truth.csv --overwrite", "also an input"),
        ("count takes/s1.csv --table absent/a.csv", "folder is absent"),
        ("count takes/s1.csv --table a.xlsx", "must end in"),
        ("count takes/s1.csv takes/s2.csv --table a.eaf", "one recording"),
        ("count takes/s1.csv --video a.mp4", "is neither"),
        ("count absent.csv", "absent.csv: No such file"),
        ("count takes/s1.csv --column time", "write OLD=NEW"),
        ("count takes/s1.csv --source vicon", "Check --source"),
        ("count", "Missing argument"),
        ("count untimed.npy --table a.csv", "no frame rate. Pass --fps"),
        ("fit clips --segments labels.csv --out m", "names s1.csv, but the folder has no such"),
        ("fit sets --segments twins.csv --out m", "1.csv may be .*a.1.csv or .*b.1.csv"),
        ("fit takes --segments frames.csv --out m", "Times are in seconds"),
        ("fit takes --segments labels.csv --repeated --out m", "not both"),
        ("fit takes --segments labels.csv --tier hand --out m", "no tier 'hand'"),
        ("fit takes --pattern {label}.csv --out m", "rates are mixed.*Pass --fps to"),
        ("fit takes --out m", "No file in takes matches"),
        ("evaluate absent", "does not exist"),
        ("predict truth.csv takes/s1.csv", "no model"),
        ("predict detector.skops untimed.npy", "untimed.npy"),
        ("predict detector.skops 0 takes/s1.csv", "only input"),
        ("dance", "No such command"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(detector, folder, arguments, message):
    np.save("untimed.npy", np.sin(np.arange(200.0) / 3)[:, None])
    (folder / "twins.csv").write_text("file,label,start,end\n1.csv,a,0,1\n")
    (folder / "frames.csv").write_text("file,label,start,end\ns1.csv,a,20,60\n")
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    done = run(*arguments.split())
    assert done.status in (1, 2)
    assert re.fullmatch(f"Error: .*{message}.*\n", done.err), done.err
    assert before == {path: path.stat().st_mtime_ns for path in folder.iterdir()}


def test_overwrite_replaces_a_file(tmp_path):
    (table := tmp_path / "reps.csv").write_text("old")
    succeed("count", "sets/a/1.csv", "--table", table, "--overwrite")
    assert len(read_segments(table, FPS)["sets/a/1.csv"]) == 4


@pytest.mark.parametrize("foreign", [Done(0, "", ""), re.escape, read_recording])
def test_a_model_with_other_code_in_it_is_not_loaded(tmp_path, foreign):
    skops.io.dump({"format": 1, "steps": [foreign]}, tmp_path / "m.skops")
    assert "could run other code" in run("predict", tmp_path / "m.skops", "takes/s1.csv").err


def green(picture):
    return (picture[..., 1] > 180) & (picture[..., 0] < 130)


def test_video_shows_the_skeleton_and_the_progress_at_the_true_times(tmp_path):
    pytest.importorskip("matplotlib")
    source = save_video(tmp_path / "a.mp4", np.zeros((6, 48, 64, 3), np.uint8), fps=10)
    skeleton = gestures().skeleton
    frames = np.zeros((6, len(skeleton.joints), 3))
    frames[..., 0], frames[..., 1] = 0.5, np.linspace(0.2, 0.8, frames.shape[1])
    frames[1] = np.nan
    layout = _inputs.Layout(frames.shape[1:], skeleton, None, None)
    take = _inputs.Take(str(source), frames, layout, np.arange(6) / 10, 10)
    actions = [_results.Action(LABELS[0], 0.2, 0.6, 1.0)]
    _overlay.annotate(take, actions, tmp_path / "b.mp4")
    pictures, times = zip(*read_frames(tmp_path / "b.mp4"))
    assert_allclose(times, take.times)
    strip = len(pictures[0]) - 540
    bars = [green(picture[:strip]).mean(axis=1).max() for picture in pictures]
    assert_allclose(bars, [0, 0, 0.25, 0.5, 0.75, 1], atol=0.01)
    bones = np.argwhere(green(pictures[0][strip:]))
    assert_allclose([bones.min(axis=0), bones.max(axis=0)], [[108, 270], [432, 270]], atol=3)
    assert not green(pictures[1]).any()
    counts = [_overlay._caption_at(time + 0.1, actions, 0.1).counts for time in times]
    assert counts == ["nothing"] * 5 + ["1 x plié"]


def test_a_camera_is_followed_until_ctrl_c_and_nothing_is_lost(detector, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    take = read_recording("takes/s1.csv")
    (_, _, end), (_, next_start, _), *_ = read_segments("labels.csv", FPS)["s1.csv"]
    poses, shown = iter(take.data), []

    def camera(number):
        yield from ((np.zeros((8, 8, 3), np.uint8), time) for time in take.times[:next_start])
        raise KeyboardInterrupt

    class Estimator(contextlib.nullcontext):
        skeleton = take.skeleton

        def __enter__(self):
            return self

        def __call__(self, image, time):
            return next(poses)

    monkeypatch.setattr(_live, "read_frames", camera)
    monkeypatch.setattr(_live, "PoseEstimator", Estimator)
    window = contextlib.nullcontext(lambda picture: shown.append(picture.shape) or True)
    monkeypatch.setattr(_live, "_window", lambda: window)
    succeed("predict", detector, 0, "--table", tmp_path / "live.csv")
    ((_, _, found_end),) = read_segments(tmp_path / "live.csv", FPS)["camera 0"]
    assert len(shown) == next_start and abs(found_end - end) < 15
