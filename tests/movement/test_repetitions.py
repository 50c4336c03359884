import numpy as np
import pytest

from skaction.datasets import load_msrc12, make_gestures, make_streams
from skaction.evaluation import segment_f1
from skaction.movement import find_repetitions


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
