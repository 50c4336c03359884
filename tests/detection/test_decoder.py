import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skaction.detection._annotations import list_spans, read_truth
from skaction.detection._decoder import (
    _FLOOR,
    Chains,
    Trellis,
    decode,
    decode_whole,
    last_actions,
    open_actions,
)

TRANSITIONS = np.array([[2.0, 0.1], [0.3, 0.9], [0.7, 1.1]])
CREDITS = np.array([0.5, 0, 0.6, 0.3, 0])
CHAINS = Chains(np.array([0, 0, 1, 1, 1]), np.array([1, 2, 3, 3, 4]), TRANSITIONS, 0.2, CREDITS)


def every_division(costs, t=0, last=2):
    """Yield the cost and actions of every way to divide the steps from ``t`` on."""

    def through(links, t):
        for end in range(t + 1, len(costs) + 1):
            own = costs[t:end, links[0]].sum()
            rest = through(links[1:], end) if len(links) > 1 else [(0, end)]
            yield from ((own + more, stop) for more, stop in rest)

    if t == len(costs):
        yield 0, []
        return
    for rest, actions in every_division(costs, t + 1, last):
        yield costs[t, 0] + CHAINS.idling + rest, actions
    for code, penalty in enumerate(TRANSITIONS[last]):
        for cost, end in through(CHAINS.states[CHAINS.codes == code], t):
            for rest, actions in every_division(costs, end, code):
                yield penalty + cost + rest, [(code, t, end), *actions]


@given(st.integers(0, 999), st.integers(1, 8))
def test_without_haste_the_decoder_finds_the_best_of_all_divisions(seed, n):
    probabilities = np.random.default_rng(seed).dirichlet(np.full(5, 0.4), n)
    best = min(every_division(-np.log(probabilities + _FLOOR)))[1]
    assert decode_whole(probabilities, CHAINS) == best


@given(st.integers(0, 999), st.integers(0, 4), st.integers(1, 59))
def test_final_actions_are_in_order_and_do_not_depend_on_chunks(seed, delay, cut):
    probabilities = np.random.default_rng(seed).dirichlet(np.full(5, 0.2), 60)
    whole, halves = Trellis.start(CHAINS, 20), Trellis.start(CHAINS, 20)
    found, starts = decode(probabilities, CHAINS, whole, delay)
    parts = np.split(probabilities, [cut])
    assert [a for part in parts for a in decode(part, CHAINS, halves, delay)[0]] == found
    bounds = [bound for _, *span in found + last_actions(CHAINS, whole) for bound in span]
    assert bounds == sorted(bounds)
    under_way = open_actions(CHAINS, whole)[1]
    assert starts[-1] == (under_way.start if under_way else -1)


@given(st.integers(0, 999), st.integers(1, 40))
def test_without_background_every_step_is_in_an_action(seed, n):
    probabilities = np.random.default_rng(seed).dirichlet(np.full(5, 0.4), n)
    found = decode_whole(probabilities, CHAINS._replace(idling=np.inf))
    assert [step for _, start, end in found for step in range(start, end)] == list(range(n))


def test_an_action_may_outlast_the_decoders_memory():
    states = np.repeat([0, 1, 2, 0], [3, 500, 500, 10])
    assert decode(np.eye(5)[states], CHAINS, Trellis.start(CHAINS, 8), 2)[0] == [(0, 3, 1003)]


def test_the_order_in_training_decides_between_two_classes_that_look_alike():
    truth = [[("a", 0, 10), ("c", 10, 20)], [("b", 0, 10), ("b", 10, 20)]] * 3
    chains = Chains.learn(list_spans(read_truth(truth, [20] * 6))[1], 1, 1.0, 0.0)
    phases = np.eye(16)[np.arange(5).repeat(2) + np.array([[1], [6], [11]])]
    either = (phases[1] + phases[2]) / 2
    assert [each.code for each in decode_whole(np.r_[phases[0], either], chains)] == [0, 2]
    assert [each.code for each in decode_whole(np.r_[phases[1], either], chains)] == [1, 1]
