import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skaction._core._time import interpolate
from skaction.preprocessing import resample


def uneven(seed, n_frames):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_frames, 4, 3)), np.cumsum(rng.uniform(0.001, 0.2, n_frames))


@given(st.integers(0, 999), st.integers(1, 30), st.floats(1, 120))
def test_result_equals_numpy_interpolation(seed, n_frames, fps):
    frames, times = uneven(seed, n_frames)
    result = resample(frames, times=times, fps=fps)
    ticks = times[0] + np.arange(len(result)) / fps
    assert -0.11 < (times[-1] - ticks[-1]) * fps < 0.91
    # A frame just before a tick stands for it.
    lag = (ticks[:, None] - times) * fps
    between = ~((lag > 0) & (lag <= 0.1)).any(axis=1)
    expected = np.interp(ticks, times, frames[:, 2, 1])
    assert_allclose(result[between, 2, 1], expected[between], atol=1e-9)


@given(st.integers(0, 999), st.integers(1, 30), st.floats(1, 120))
def test_frame_by_frame_equals_one_call(seed, n_frames, fps):
    frames, times = uneven(seed, n_frames)
    frames[frames > 1] = np.nan
    live = []
    for end in range(1, n_frames + 1):
        pair = slice(max(0, end - 2), end)
        live.extend(interpolate(frames[pair], times[pair] - times[0], fps, first=len(live)))
    assert_array_equal(live, resample(frames, times=times, fps=fps))


def test_rounded_clock_keeps_every_frame_and_gap():
    frames = np.arange(30.0)[:, None]
    frames[10] = np.nan
    result = resample(frames, times=np.floor(np.arange(30) * 1000 / 30) / 1000, fps=30)
    assert_allclose(result, frames, atol=0.03)


@pytest.mark.parametrize("stride", [1, 2, 16, 100])
def test_dividing_the_rate_keeps_the_frames_on_the_ticks(stride):
    frames, _ = uneven(0, 250)
    assert_allclose(resample(frames, from_fps=30 * stride, fps=30), frames[::stride])


def test_dates_are_taken_as_times():
    times = np.datetime64("2024-01-01T10:00:00") + np.array([0, 500, 1000], "timedelta64[ms]")
    assert_allclose(resample([0, 1, 2], times=times, fps=4).ravel(), [0, 0.5, 1, 1.5, 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either times"),
        ({"times": [0, 1, 2], "from_fps": 1}, "not both"),
        ({"times": [0, 1]}, "3 frames"),
        ({"times": [0, 1, 1]}, "Frame 2"),
        ({"times": [0, np.nan, 1]}, "Frame 1"),
        ({"from_fps": 0}, "from_fps"),
    ],
)
def test_bad_clock_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        resample(np.ones((3, 2)), fps=30, **options)


def test_times_in_nanoseconds_are_refused_before_allocating():
    with pytest.raises(MemoryError, match="in seconds"):
        resample(np.ones((2, 60)), times=[0, 5e9], fps=30)


def test_no_frame_is_invented_across_a_long_gap():
    frames, times = [[0.0], [1.0], [9.0], [10.0]], [0, 0.1, 0.52, 0.62]
    bridged, kept = (resample(frames, times=times, fps=10, max_gap=gap) for gap in (0.5, 0.3))
    np.testing.assert_array_equal(bridged, resample(frames, times=times, fps=10))
    np.testing.assert_allclose(kept.ravel(), [0, 1, np.nan, np.nan, np.nan, 9, 9.8])
