import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax

from skaction.detection import _scorer
from skaction.detection._embedding import sketch
from skaction.detection._perceptron import Perceptron, gradients
from skaction.detection._scorer import Context, PhaseScorer

RNG = np.random.default_rng(0)


def weights(n_inputs=4, dtype=np.float32):
    return [RNG.normal(size=shape).astype(dtype) for shape in [(n_inputs, 6), 6, (6, 3), 3]]


def log_probabilities(arrays, rows):
    return log_softmax(np.maximum(rows @ arrays[0] + arrays[1], 0) @ arrays[2] + arrays[3], axis=1)


@given(st.integers(0, 99), st.integers(1, 30), st.integers(1, 9))
def test_a_sketch_is_the_mean_of_equal_stretches(seed, n, length):
    frames = np.random.default_rng(seed).normal(size=(n, 2))
    expected = frames.repeat(length, axis=0).reshape(length, n, 2).mean(axis=1)
    assert_allclose(sketch(frames, length), expected, atol=1e-5)


def test_a_sketch_can_skip_a_pause():
    ramp = np.linspace(0, 1, 40)[:, None]
    paused = np.insert(ramp, 20, [ramp[20]] * 60, axis=0)
    assert_allclose(sketch(paused, 8, skip_pauses=True), sketch(ramp, 8), atol=0.03)
    assert_allclose(sketch(0 * ramp + 1, 8, skip_pauses=True), 1, atol=1e-5)


def test_the_context_is_a_cascade_of_averages_in_each_direction_of_time():
    def slowly(points):
        means, energies, rows = points[[0, 0]], np.zeros((2, 3)), []
        for point in points:
            row = []
            for level, rate in enumerate([0.5, 0.2]):
                gap = (means[0] if level else point) - means[level]
                means[level] += rate * gap
                energies[level] += rate * (np.abs(point - means[0]) - energies[level])
                row += [gap, 0.7 * np.log1p(2 * energies[level, :2] / 0.1) - 1]
            rows.append(np.concatenate(row))
        return np.array(rows)

    points, picks = RNG.normal(size=(12, 3)), np.array([0, 3, 3, 11])
    context = Context(np.ones(3), np.float32([0.5, 0.2]), 3, 2, two_sided=True, faint=0.1)
    expected = np.c_[points, slowly(points), slowly(points[::-1])[::-1]]
    assert_allclose(context.describe(points, picks), expected[picks], atol=1e-5)


def test_a_long_recording_scores_alike_in_blocks(monkeypatch):
    context, points = Context.learn(np.ones(1), two_sided=True), RNG.normal(size=(900, 1))
    scorer = PhaseScorer(context, Perceptron(*weights(17)), 0)
    whole = scorer.score(points)
    monkeypatch.setattr(_scorer, "_BLOCK", 300)
    assert_allclose(scorer.score(points), whole, atol=1e-3)


def test_averaged_perceptrons_have_their_mean_log_odds_in_any_batch():
    members, rows = [weights(), weights()], RNG.normal(size=(9, 4)).astype(np.float32)
    mean = Perceptron.average([Perceptron(*each) for each in members])
    expected = softmax(np.mean([log_probabilities(each, rows) for each in members], axis=0), axis=1)
    assert_allclose(mean(rows), expected, atol=1e-5)
    assert_array_equal(mean(rows), np.concatenate([mean(row[None]) for row in rows]))


def test_gradients_agree_with_finite_differences():
    arrays, rows, outputs = weights(dtype=float), RNG.normal(size=(5, 4)), [0, 1, 2, 0, 1]
    for array, slopes in zip(arrays, gradients(arrays, rows, outputs), strict=True):
        change, losses = 1e-6 * RNG.normal(size=array.shape), []
        for _ in range(2):
            losses.append(-log_probabilities(arrays, rows)[range(5), outputs].mean())
            array += change
        assert_allclose(losses[1] - losses[0], np.sum(slopes * change), rtol=1e-3)
