"""A column is judged by its name and by how it behaves."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skaction.io import load_folder, read_recording
from skaction.preprocessing import Skeleton

pytestmark = pytest.mark.filterwarnings("error")
ROWS = np.arange(60)
NOISE = np.random.default_rng(0).uniform(0.3, 1, (8, 60))


@pytest.fixture
def read(tmp_path):
    def save_and_read(columns, /, **options):
        pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
        return read_recording(tmp_path / "a.csv", **options)

    return save_and_read


@pytest.mark.parametrize(
    ("name", "values", "fps"),
    [
        ("seconds_since_start", ROWS / 50, 50),
        ("accel_time_list", ROWS / 50, 50),
        ("epoc (ms)", 1_600_000_000_000 + 20 * ROWS, 50),
        ("epoch", 1_600_000_000 + ROWS / 50, 50),
        ("Zeit (s)", ROWS / 50, 50),
        ("hostTick_us", 20000 * ROWS, 50),
        ("reçu", 1_600_000_000_000 + 20 * ROWS, 50),
        ("Datum", [f"14.02.2020 09:00:{i / 50:06.3f}" for i in ROWS], 50),
        ("PacketNr", (ROWS + 250) % 256, None),
        ("Index", ROWS, None),
        ("countdown", 99 - ROWS, None),
        ("seq", ROWS % 8, None),
        ("packet", ROWS // 4, None),
        ("Zähler", np.delete(np.arange(62), [2, 30]), None),
        ("likelihood", NOISE[7], None),
        ("device_id", 7, None),
    ],
)
@pytest.mark.parametrize("first", [True, False])
def test_counter_or_clock_is_no_feature_whatever_its_name(read, name, values, fps, first):
    others = {"a": NOISE[0], "b": NOISE[1]}
    found = read({name: values} | others if first else others | {name: values})
    assert found.names == ("a", "b")
    assert found.fps == (fps and pytest.approx(fps))


def test_even_first_column_is_the_clock_and_a_second_clock_is_dropped(read):
    assert read({"Zeit": ROWS * 20, "a": NOISE[0]}).fps == 50
    assert read({"time": ROWS / 50, "a": NOISE[0], "horloge": 7 + ROWS * 20}).names == ("a",)


@pytest.mark.parametrize(
    "columns",
    [
        {"hip_x": ROWS + 1, "hip_y": NOISE[0], "force": NOISE[1]},
        {"x": ROWS, "b": NOISE[0]},
        {"distance": ROWS / 2, "speed (m/s)": ROWS / 3, "Weg (mm)": ROWS},
        {"sled": (ROWS / 9) ** 2, "b": NOISE[0], "c": NOISE[1].cumsum()},
        {"contact_time": NOISE[0], "stance_time": NOISE[1][ROWS // 6], "count": NOISE[2].round()},
        {"index": NOISE[0], "middle": NOISE[1]},
        {"index": 500 + ROWS * 3, "middle": NOISE[1]},
        {"index": (900 * NOISE[0]).round(), "thumb": NOISE[1]},
        {"t": 30 + NOISE[0], "min": NOISE[1], "h": NOISE[2]},
        {"a": ROWS},
    ],
)
def test_measurement_is_kept_though_it_rises_or_has_a_clocks_name(read, columns):
    assert_array_equal(read(columns).data, pd.DataFrame(columns))


@pytest.mark.parametrize(
    "columns",
    [
        {"time": ROWS / 50, "a": NOISE[0], "sled": ROWS * 0.37},
        {"sled": (ROWS + NOISE[1]) * 20, "a": NOISE[0]},
    ],
)
def test_ambiguous_column_is_named_and_the_caller_decides(read, columns):
    with pytest.raises(ValueError, match="column 'sled' rises steadily"):
        read(columns)
    assert "sled" in read(columns, columns={"sled": "sled"}).names
    assert read(columns, columns={"sled": None}).names == ("a",)


def pose(style, word, values):
    axes = {"x": 100 * NOISE[0], "y": 100 * NOISE[1], word: values}
    return {style.format(j, axis): v for j in ("nose", "tail") for axis, v in axes.items()}


@pytest.mark.parametrize("style", ["{}_{}", "{1}_{0}"])
@pytest.mark.parametrize("word", ["p", "likelihoods", "probability", "quality"])
def test_further_column_of_each_joint_is_a_confidence_between_0_and_1(read, style, word):
    found = read(pose(style, word, np.r_[0.01, NOISE[2, 1:]]))
    assert found.data.shape == (60, 2, 2)
    assert np.isnan(found.data).any(axis=(1, 2)).nonzero()[0].tolist() == [0]


def test_further_column_that_may_be_a_measurement_is_kept_or_named(read):
    assert read(pose("{}_{}", "p", 1000 * NOISE[2])).data.shape == (60, 6)
    with pytest.raises(ValueError, match="column 'nose_q' stays between 0 and 1"):
        read(pose("{}_{}", "q", NOISE[2]))


def test_score_of_a_whole_body_is_no_feature_and_the_unit_is_read(read):
    found = read({"Hand X (mm)": NOISE[0], "Hand Y (mm)": NOISE[1], "pose_score": NOISE[2]})
    assert (found.data.shape, found.unit) == ((60, 1, 2), "mm")


def test_named_part_of_a_layout_gets_a_skeleton(read):
    joints = [j for j in Skeleton.named("coco").joints if not j.endswith(("eye", "ear"))]
    columns = {f"{j}_{axis}": 1 + k + NOISE[0] for k, j in enumerate(joints) for axis in "yx"}
    found = read(columns | {"shot": "serve"})
    assert found.skeleton == Skeleton.named("coco").subset(joints)
    assert found.data[0, :, 0].astype(int).tolist() == list(range(1, 14))
    assert read(columns | {"force": NOISE[1]}).data.shape == (60, 27)


def test_label_column_gives_segments(read):
    labels = np.repeat(["", "Fall", "fall", "none", "walk", "idle"], 10)
    found = read({"time": ROWS / 50, "a": NOISE[0], "Activity": labels}, background="idle")
    assert (found.segments, found.names) == ([("Fall", 10, 30), ("walk", 40, 50)], ("a",))
    flags = {"a": NOISE[0], "fell": (ROWS // 20 == 1) * 1.0}
    assert read(flags).segments is None
    assert read(flags, columns={"fell": "label"}, background=0).segments == [(1, 20, 40)]


def test_segments_follow_lost_frames_people_and_resampling(tmp_path, read):
    frames = np.delete(ROWS, [0, 15])
    table = {"frame": frames, "person": 1, "a_x": 1, "a_y": 2, "label": frames // 30}
    both = pd.concat([pd.DataFrame(table), pd.DataFrame(table | {"person": 2, "label": 5})])
    assert read(table).segments == read(both, person=1).segments == [(0, 0, 29), (1, 29, 59)]
    read({"time": np.r_[:40, 140:160] / 50, "a": NOISE[0], "label": np.where(ROWS < 20, "", "go")})
    clips = load_folder(tmp_path, "*.csv", fps=25)
    assert clips.segments.tolist() == [[("go", 10, 20), ("go", 70, 80)]]


def test_row_of_units_names_the_clock_and_leaves_the_names(write):
    rows = "".join(f"{20 * i},{NOISE[0, i]},2,3\n" for i in ROWS)
    found = read_recording(write("time,ax,ay,az\nmsec,m/s^2,m/s^2,m/s^2\n" + rows))
    assert (found.fps, found.data.shape) == (50, (60, 1, 3))
    assert read_recording(write("time,a,b,c\nms,-,-,g\n" + rows)).names == ("a", "b", "c (g)")


def test_label_may_hold_a_line_break_and_a_row_of_totals_is_refused(read, write):
    found = read({"time": ROWS / 50, "a": NOISE[0], "label": np.repeat(["sit\ndown", "go"], 30)})
    assert found.segments == [("sit\ndown", 0, 30), ("go", 30, 60)]
    with pytest.raises(ValueError, match="line 4 is a row of totals"):
        read_recording(write("note,a,b\nx,1,2\ny,3,1\nTotal,4,3\n"))
