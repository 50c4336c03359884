"""Loggers' stamps: every sample stays, in the file's order, at the true rate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skaction.io import load_folder, read_recording

pytestmark = pytest.mark.filterwarnings("error")
ROWS = np.arange(400)
JITTER = np.random.default_rng(0).uniform(0, 1, 400)


def log(name, stamps):
    """A sensor's table, whose ax is the row's number."""
    return f"{name},ax,ay,az\n" + "".join(f"{t},{i},1,9.8\n" for i, t in enumerate(stamps))


def arrive(every):
    """The milliseconds at which a radio that wakes every so many delivers samples of 50 Hz."""
    wake = np.ceil((ROWS * 20 + 1) / every) * every
    return wake + (ROWS - np.searchsorted(wake, wake)) * 0.25


def of_day(milliseconds):
    return [
        f"{t // 3600000 % 24:02}:{t // 60000 % 60:02}:{t % 60000 / 1000:06.3f}"
        for t in milliseconds
    ]


def changed(stamps, changes):
    return [changes.get(row, stamp) for row, stamp in enumerate(stamps)]


OVER_MIDNIGHT = of_day(86_398_000 + ROWS * 20)
AT_50_HZ = {
    "bursts": ("time_ms", ROWS // 4 * 80 + ROWS % 4),
    "bursts without a unit": ("timestamp", ROWS // 4 * 80 + ROWS % 4),
    "bursts of two": ("time_ms", ROWS // 2 * 40 + ROWS % 2),
    "slow bursts": ("time_ms", ROWS // 3 * 60 + ROWS % 3 * 7.5),
    "bursts that jitter": ("time_ms", ROWS // 5 * 100 + ROWS % 5 + 30 * JITTER[ROWS // 5]),
    "a burst a second": ("timestamp", 1_700_000_000_000 + ROWS // 50 * 1000 + ROWS % 50),
    **{f"a radio every {ms} ms": ("time_ms", arrive(ms)) for ms in (30, 45, 75, 200)},
    "a stall": ("time_ms", np.maximum(ROWS // 4 * 80, 4400 * (ROWS >= 200)) + ROWS % 4 * 0),
    "three under a stamp": ("time_ms", ROWS // 3 * 60),
    "whole seconds": ("time", 1_700_000_000 + (ROWS + 17) // 50),
    "whole seconds from 0": ("time", (ROWS + 17) // 50),
    "one repeat": ("time_ms", changed(ROWS * 20, {100: 1980})),
    "two swapped": ("time_ms", changed(ROWS * 20, {100: 2020, 101: 2000})),
    "one zero": ("time_ms", changed(9000 + ROWS * 20, {100: 0})),
    "one far ahead": ("time_ms", changed(ROWS * 20, {100: 10**9})),
    "restarts": ("Time (s)", ROWS % 150 / 50),
    "wraps at 16 bits": ("millis", (60000 + ROWS * 20) % 2**16),
    "wraps at 32 bits": ("timestamp", (ROWS - 50) * 20000 % 2**32),
    "wraps in bursts": ("time_ms", (62000 + ROWS // 4 * 80 + ROWS % 4) % 2**16),
    "midnight": ("time", OVER_MIDNIGHT),
    "minutes": ("Time (min)", ROWS / 3000),
    "hours": ("time [h]", ROWS / 180_000),
    "msec": ("Time [msec]", ROWS * 20),
    "camel case": ("timeMs", ROWS * 20),
    "month first": ("Timestamp", [f"2/14/2020 {t}" for t in of_day(ROWS * 20)]),
    "colon before ms": ("time", [f"2020-02-14 {t.replace('.', ':')}" for t in of_day(ROWS * 20)]),
    "dots": ("timestamp", [f"2020-09-13T{t.replace(':', '.')}" for t in of_day(ROWS * 20)]),
    **{
        f"midnight before {second}": (
            "time",
            [f"{second if t < '12' else first} {t}" for t in OVER_MIDNIGHT],
        )
        for first, second in [("01/02/2024", "02/02/2024"), ("01/02/2024", "01/03/2024")]
    },
    "day first": ("time", [f"{1 + (t < '12')}.02.2024 {t}" for t in OVER_MIDNIGHT]),
    "noon": ("time", [f"{t} {'AM' if t < '12' else 'PM'}" for t in of_day(43_196_000 + ROWS * 20)]),
    "a spreadsheet's days": ("Timestamp", 45_335.5 + ROWS / 50 / 86_400),
}


@pytest.mark.parametrize("clock", AT_50_HZ)
def test_every_sample_stays_in_order_at_the_true_rate(tmp_path, write, clock):
    found = read_recording(write(log(*AT_50_HZ[clock])))
    assert_array_equal(found.data[:, 0, 0], ROWS)
    assert found.fps == pytest.approx(50, rel=0.01)
    assert_allclose(np.diff(found.times), 0.02, rtol=0.05)
    assert_array_equal(load_folder(tmp_path, "*.csv").data[0][:, 0, 0], ROWS)


def test_date_in_a_column_of_its_own_may_change_at_midnight(write):
    stamps = [f"{1 + (t < '12')}/02/2024,{t}" for t in OVER_MIDNIGHT]
    assert_allclose(np.diff(read_recording(write(log("Date,Time", stamps))).times), 0.02)


def test_lost_bursts_stay_gaps_and_do_not_lower_the_rate(write):
    kept = ROWS[~np.isin(ROWS // 4, [10, 31, 32, 70])]
    found = read_recording(write(log("time_ms", kept // 4 * 80 + kept % 4)))
    assert found.fps == 50
    assert_allclose(found.times, kept / 50)


@pytest.mark.parametrize(
    ("fps", "kept"), [(30, JITTER > 0.3), (30, ROWS % 90 < 30), (200, ROWS % 200 < 60)]
)
def test_dropped_frames_and_pauses_are_no_bursts(write, fps, kept):
    times = np.r_[ROWS[kept], 400 + ROWS[kept]] / fps
    found = read_recording(write(log("time", times)))
    assert found.fps == fps
    assert_array_equal(found.times, times)


@pytest.mark.parametrize(
    ("fps", "times"),
    [(75, (ROWS / 75).round(2)), (50, ROWS * 64 // 50 / 64), (50, (ROWS + 0.9 * JITTER) / 50)],
)
def test_rounding_and_jitter_do_not_raise_the_rate(write, fps, times):
    assert read_recording(write(log("time", times))).fps == pytest.approx(fps, rel=0.01)


def test_unix_time_shows_its_unit_at_any_rate(write):
    assert read_recording(write(log("timestamp", 1_700_000_000_000 + ROWS))).fps == 1000


def test_steadiest_of_several_clocks_is_used(write):
    rows = "".join(f"{1_700_000_000 + i // 50},{i * 20},{np.sin(i)}\n" for i in ROWS)
    found = read_recording(write("time,device_time_ms,a\n" + rows))
    assert_array_equal(found.times, ROWS / 50)


def test_arrays_have_such_clocks_too(tmp_path):
    np.savez(tmp_path / "a.npz", data=np.c_[ROWS, ROWS], times=ROWS % 200 // 4 * 0.08)
    assert read_recording(tmp_path / "a.npz").fps == pytest.approx(50)


def test_newest_first_is_turned_and_shuffled_times_are_refused(write):
    assert read_recording(write(log("time", ROWS[::-1] / 50))).data[0, 0, 0] == 399
    with pytest.raises(ValueError, match=r"column 'time' falls at line 3"):
        read_recording(write(log("time", JITTER)))


def test_counter_that_wraps_keeps_the_order_and_one_that_restarts_is_named(write):
    for counter in (ROWS % 256, (ROWS - 9) % 2**16):
        assert_array_equal(read_recording(write(log("sample", counter))).data[:, 0, 0], ROWS)
    with pytest.raises(ValueError, match="column 'sample' falls at line 102"):
        read_recording(write(log("sample", np.r_[500:600, :100])))


def test_clock_of_a_row_a_joint_may_restart_too(write):
    rows = [f"{i % 20 / 25},{joint},{i + 1},2\n" for i in range(40) for joint in ("a", "b")]
    found = read_recording(write("time,joint,x,y\n" + "".join(rows)))
    assert (found.data[:, 1, 0].tolist(), found.fps) == (list(range(1, 41)), 25)
    by_joint = read_recording(write("time,joint,x,y\n" + "".join(rows[:40:2] + rows[1:40:2])))
    assert_array_equal(by_joint.data, found.data[:20])


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("time,x,y", lambda i: f"{i // 2 / 30},{i % 2 * 300 + i},5", "hold the same frame"),
        ("time,kind,a,b", lambda i: f"{i / 90},{'pq'[i % 2]},{i % 2 * 9},1", "turns.*'kind'"),
        ("time,sensor_id,a,b", lambda i: f"{i // 2 / 9},{i % 2},{i % 2 * 9},1", "'sensor_id'"),
        ("time,trial,a,b", lambda i: f"{i % 20 / 30},{i // 20},1,2", "line 22, where 'trial'"),
    ],
)
def test_rows_of_several_things_are_not_taken_for_samples(write, header, row, message):
    with pytest.raises(ValueError, match=message):
        read_recording(write("\n".join([header, *map(row, range(40))])))


@pytest.mark.parametrize("fps", [10, 25, 50])
def test_frames_across_a_long_gap_are_lost_and_not_invented(tmp_path, write, fps):
    times = np.r_[:25, 37:50, 100:125] / 25
    write("time,hand_x,hand_y\n" + "".join(f"{t},{t + 1},2\n" for t in times))
    x = load_folder(tmp_path, "*.csv", fps=fps).data[0][:, 0, 0]
    ticks, alone = np.arange(len(x)) / fps, read_recording(next(tmp_path.iterdir()), fps=fps)
    assert_array_equal(alone.data[:, 0, 0], x)
    assert_array_equal(alone.times, ticks)
    in_gap = (ticks > 1.96 + 0.5 / fps) & (ticks < 4 - 0.5 / fps)
    assert_array_equal(np.isnan(x), in_gap)
    assert_allclose(x[~in_gap], 1 + ticks[~in_gap], atol=0.5 / fps)


def test_file_with_no_rate_has_the_one_that_is_given(write):
    path = write("a,b\n0,5\n2,1\n0,5\n")
    assert read_recording(path, from_fps=10).times.tolist() == [0, 0.1, 0.2]
    assert read_recording(path, fps=20).data[:, 0].tolist() == [0, 2, 0]
    assert read_recording(path, fps=20, from_fps=10).data[:, 0].tolist() == [0, 1, 2, 1, 0]


def test_only_a_videos_count_from_zero_is_padded(write):
    rows = "".join(f"{frame},{frame},20,0.9\n" for frame in (4, 6, 8))
    sleap = "track,frame_idx,nose.x,nose.y,nose.score\n" + "t," + rows[:-1].replace("\n", "\nt,")
    deeplabcut = "scorer,n,n,n\nbodyparts,nose,nose,nose\ncoords,x,y,likelihood\n" + rows
    for text in (sleap, deeplabcut):
        x = read_recording(write(text)).data[:, 0, 0]
        assert_array_equal(x, [np.nan] * 4 + [4, np.nan, 6, np.nan, 8])
    plain = write("frame,nose_x,nose_y,nose_score\n" + rows)
    assert read_recording(plain).data[:, 0, 0].tolist() == [4, 6, 8]
    assert len(read_recording(plain, "sleap").data) == 9
    frame = '{"people": [{"pose_keypoints_2d": [1, 2, 0.9]}]}'
    assert len(read_recording(write(frame, "v/v_000000000007_keypoints.json").parent).data) == 8
    alphapose = '[{"image_id": "7.jpg", "idx": 1, "box": [], "keypoints": [1, 2, 0.9]}]'
    assert len(read_recording(write(alphapose, "a.json")).data) == 8
