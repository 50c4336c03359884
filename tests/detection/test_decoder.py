import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skaction.detection._decoder import Chains, decode, new_trellis, open_actions
from skaction.detection._phases import _average, _softmax
from skaction.detection._points import sketch

CHAINS = Chains(np.array([0, 0, 1, 1, 1]), np.array([1, 2, 3, 3, 4]), np.array([0.7, 1.1]), 0.2)


def every_division(costs, t=0):
    """Yield the cost and actions of every way to divide the steps from ``t`` on."""

    def through(links, t):
        for end in range(t + 1, len(costs) + 1):
            own = costs[t:end, links[0]].sum()
            rest = through(links[1:], end) if len(links) > 1 else [(0, end)]
            yield from ((own + more, stop) for more, stop in rest)

    if t == len(costs):
        yield 0, []
        return
    for rest, actions in every_division(costs, t + 1):
        yield costs[t, 0] + CHAINS.idling + rest, actions
    for code, penalty in enumerate(CHAINS.penalties):
        for cost, end in through(CHAINS.states[CHAINS.codes == code], t):
            for rest, actions in every_division(costs, end):
                yield penalty + cost + rest, [(code, t, end), *actions]


@given(st.integers(0, 999), st.integers(1, 8))
def test_without_haste_the_decoder_finds_the_best_of_all_divisions(seed, n):
    probabilities = np.random.default_rng(seed).dirichlet(np.full(5, 0.4), n) + 1e-3
    trellis = new_trellis(CHAINS, 50)
    assert decode(probabilities, CHAINS, trellis, 40) == []
    assert open_actions(trellis, n) == min(every_division(-np.log(probabilities)))[1]


@given(st.integers(0, 999), st.integers(0, 4), st.integers(1, 59))
def test_final_actions_are_in_order_and_do_not_depend_on_chunks(seed, delay, cut):
    probabilities = np.random.default_rng(seed).dirichlet(np.full(5, 0.2), 60) + 1e-3
    whole, halves = new_trellis(CHAINS, 20), new_trellis(CHAINS, 20)
    found = decode(probabilities, CHAINS, whole, delay)
    parts = np.split(probabilities, [cut])
    assert [a for part in parts for a in decode(part, CHAINS, halves, delay)] == found
    bounds = [bound for _, *span in found + open_actions(whole, 60) for bound in span]
    assert bounds == sorted(bounds)


def test_an_action_may_outlast_the_decoders_memory():
    states = np.repeat([0, 1, 2, 0], [3, 500, 500, 10])
    found = decode(np.eye(5)[states] + 1e-3, CHAINS, new_trellis(CHAINS, 8), 2)
    assert found == [(0, 3, 1003)]


@given(st.integers(0, 99), st.integers(1, 30), st.integers(1, 9))
def test_a_sketch_is_the_mean_of_equal_stretches(seed, n, length):
    frames = np.random.default_rng(seed).normal(size=(n, 2))
    expected = frames.repeat(length, axis=0).reshape(length, n, 2).mean(axis=1)
    assert_allclose(sketch(frames, length), expected, atol=1e-9)


def test_the_perceptrons_inputs_are_a_cascade_of_averages():
    points = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
    rates, means, energies, rows = np.float32([0.5, 0.2]), np.zeros((2, 3)), np.zeros((2, 3)), []
    for point in points:
        row = [point]
        for level, rate in enumerate(rates):
            gap = (means[0] if level else point) - means[level]
            means[level] += rate * gap
            energies[level] += rate * (np.abs(point - means[0]) - energies[level])
            row += [gap, 2 * energies[level, :2]]
        rows.append(np.concatenate(row))
    assert_allclose(_average(points, rates, 2, np.zeros((2, 2, 3), np.float32)), rows, atol=1e-5)
    odds = np.exp(points)
    assert_allclose(_softmax(points), odds / odds.sum(axis=1, keepdims=True) + 1e-3, rtol=1e-5)
