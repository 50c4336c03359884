from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from skaction.datasets import load_msrc12, make_gestures, make_streams
from skaction.evaluation import segment_f1
from skaction.movement import find_repetitions
from skaction.movement._windows import Scheduler, Windows
from skaction.preprocessing import resample


def repeated(seed, count, rest):
    """Return three noisy signals that rise and fall at an uneven pace, and where they do."""
    rng, parts, spans = np.random.default_rng(seed), [], []
    for _ in range(count):
        parts.append(np.zeros(int(rng.uniform(0, rest))))
        start = sum(map(len, parts))
        parts.append(np.sin(np.linspace(0, np.pi, rng.integers(25, 45))) ** 2)
        spans.append(("a", start, start + len(parts[-1])))
    wave = np.concatenate(parts)[:, None]
    return (wave ** [1, 2, 1] + rng.normal(0, 0.03, (len(wave), 3))) * [1, 1000, -0.01], spans


@pytest.mark.parametrize("rest", [0, 60])
def test_repetitions_are_found_with_or_without_rests(rest):
    recordings, spans = zip(*(repeated(count, count, rest) for count in range(1, 15)))
    found = [[("a", *span) for span in find_repetitions(frames)] for frames in recordings]
    assert segment_f1(spans, found) > 0.97
    assert len(found[0]) == 1


def test_lost_joints_and_frames_and_wild_values_change_no_count():
    data, rng = make_gestures(8, n_classes=1, n_subjects=1), np.random.default_rng(0)
    frames = make_streams(data.data, data.target).streams[0]
    frames[rng.random(frames.shape[:2]) < 0.2] = np.nan
    frames[100:104], frames[:, 3], frames[200], frames[250, 5] = np.nan, np.nan, 0, 65535
    assert len(find_repetitions(frames)) == 8


def test_a_known_count_is_kept_to():
    frames, _ = repeated(0, 6, 20)
    frames[-45:] *= 0.2
    assert [len(find_repetitions(frames, n)) for n in (4, 6)] == [4, 6]
    with pytest.raises(ValueError, match="n is 100"):
        find_repetitions(frames, n=100)


@pytest.mark.parametrize("seed", range(3))
def test_stillness_and_noise_hold_no_repetition(seed):
    noise = np.random.default_rng(seed).normal(size=(300 * 3**seed, 20, 3))
    for frames in noise, noise[:, 0], noise[:, 0, 0], 0 * noise + 1, noise[:1], np.nan * noise:
        assert find_repetitions(frames) == []


def test_real_repetitions_are_counted(data_folder):
    data = load_msrc12(data_folder, untrimmed=True)
    pairs = zip(data.streams[::12], data.stream_segments[::12])
    assert np.mean([abs(len(find_repetitions(x)) - len(true)) <= 1 for x, true in pairs]) > 0.9


def test_a_span_leaves_out_the_rest_after_it():
    frames, spans = repeated(3, 8, 90)
    lengths = [np.diff(each) for each in (find_repetitions(frames), [s[1:] for s in spans])]
    assert np.abs(lengths[0] - lengths[1]).mean() < 6


def test_camera_cuts_tempo_drift_and_set_up_time_lose_no_repetition():
    clip, rng = make_gestures(1, noise=0).data[0], np.random.default_rng(0)
    parts = [clip[0] + np.linspace(2, 0, 90)[:, None, None] * [1, 0, 0]]  # walking in
    for count, speed in enumerate(np.linspace(0.8, 1.3, 12)):
        view = Rotation.from_euler("y", 70 * (count // 4), degrees=True).as_matrix()
        parts.append(resample(clip, from_fps=speed, fps=1) @ view * (1 + count // 4))
    frames = rng.normal(np.concatenate(parts), 0.005)[..., :2]
    assert len(find_repetitions(frames)) == pytest.approx(12, abs=1)


def test_an_idle_column_and_smoothed_jitter_are_no_movement():
    rng, wave = np.random.default_rng(0), np.cos(np.linspace(0, 40 * np.pi, 1200))
    assert len(find_repetitions(np.c_[wave, rng.normal(0, 0.001, 1200)])) == 20
    jitter = gaussian_filter1d(rng.normal(0, 0.01, (600, 20, 3)), 3, axis=0)
    assert find_repetitions(make_gestures(1).data[0][0] + jitter) == []


def test_the_input_is_not_written_to():
    frames = repeated(0, 5, 20)[0]
    frames[50] = np.nan
    table = pd.DataFrame(frames.copy())
    assert len(find_repetitions(table)) == 5
    assert_array_equal(table, frames)


@given(st.integers(0, 999))
def test_the_scheduler_finds_the_best_of_all_sets_of_windows(seed):
    rng, windows = np.random.default_rng(seed), Windows.over(np.arange(20.0)[:, None])
    among = windows.between(0, 3)
    some = among.start + rng.choice(among.stop - among.start, 8, replace=False)
    gains = np.full(len(windows.starts), -1.0)
    gains[some] = rng.normal(0.5, 1, 8)
    slack = windows.lengths / 16
    starts, ends = windows.starts + slack, windows.starts + windows.lengths - slack
    subsets = (list(each) for n in range(5) for each in combinations(some, n))
    best = max(
        gains[own].sum()
        for own in subsets
        if all(ends[a] < starts[b] or ends[b] < starts[a] for a, b in combinations(own, 2))
    )
    assert gains[Scheduler(windows, among).pick(gains[among])].sum() == pytest.approx(best)
