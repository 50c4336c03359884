import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skaction._engine._bank import Bank
from skaction._engine._frame_cost import FrameCost
from skaction._engine._metrics import fragment_length, make_rule
from skaction.alignment import align
from tests.alignment.naive import DTW_METRICS, METRICS
from tests.alignment.test_costs import all_steps, gammas, recordings, seeds


@pytest.mark.parametrize("metric", METRICS)
def test_one_pass_gives_each_prefix_its_own_cost_and_span(metric):
    X, Y = recordings(0, 3, 30, shortest=20), recordings(1, 11, 30)
    lengths = np.array([[20, 1, 7], [3, 1, 20], [9, 16, 8]])
    references = Bank(Y, make_rule(metric, 0.5), fragment=fragment_length(metric, None))
    (results,) = references.reduce(X, lengths, lambda results, _: results, spans=True)
    for k, i, j in np.ndindex(results.cost.shape):
        a = align(X[i][: lengths[k, i]], Y[j], metric=metric, gamma=0.5)
        assert [each[k, i, j] for each in results] == [a.cost, a.start, a.end]


def hard_cases(rng, kind):
    """Return queries and references made to tie, nearly tie, or strain 16 bits."""
    shapes = [rng.normal(size=(rng.integers(12, 40), 4)).cumsum(axis=0) for _ in range(20)]
    jitter = {"ties": 0, "near ties": 10.0 ** rng.integers(-12, -4)}.get(kind, 0.3)
    X = [shapes[k] + rng.normal(size=shapes[k].shape) * jitter for k in rng.integers(20, size=140)]
    if kind == "integers":
        X = [np.round(x / 3) for x in X]
    if kind == "outlier":
        X[rng.integers(140)] *= 10.0 ** rng.integers(3, 40)
    if kind == "far query":
        X[0] *= 10.0 ** rng.uniform(0, 2)
    if kind == "far apart":
        X = [x + 1e7 * rng.integers(2) for x in X]
    if kind == "constant":
        X = [np.ones_like(x) for x in X]
    return [x + rng.normal(size=x.shape) * rng.choice([0, 0.3]) for x in X[:4]], X[4:]


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "segmental_dtw"])
@given(
    seeds,
    gammas,
    all_steps,
    st.sampled_from(
        ["plain", "ties", "near ties", "integers", "outlier", "far query", "far apart", "constant"]
    ),
    st.sampled_from([1e-30, 1.0, 1.0, 1e3, 1e25]),
    st.sampled_from(["euclidean", "sqeuclidean", "cosine"]),
    st.sampled_from([None, None, 4]),
    st.integers(1, 3),
)
def test_the_nearest_are_the_exhaustive_ones_ties_included(
    metric, seed, gamma, steps, kind, unit, frame_cost, band, n_neighbors
):
    rng = np.random.default_rng(seed)
    X, Y = ([x * unit for x in each] for each in hard_cases(rng, kind))
    rule = make_rule(
        metric,
        gamma * rng.choice([1, unit]),
        steps if metric in DTW_METRICS else None,
        None if metric.startswith(("obe", "otam")) else band,
    )
    references = Bank(Y, rule, FrameCost(frame_cost))
    lengths = np.array(
        [[rng.integers(1, len(x) + 1) for x in X] for _ in range(rng.integers(1, 4))]
    )
    every = references.costs(X, lengths)
    costs, indices = references.nearest(X, lengths, n_neighbors)
    assert_array_equal(indices, every.argsort(axis=2, kind="stable")[..., :n_neighbors])
    assert_array_equal(costs, np.sort(every, axis=2)[..., :n_neighbors])


def test_a_search_leaves_most_costs_uncomputed():
    X, Y = hard_cases(np.random.default_rng(0), "plain")
    references = Bank(Y, make_rule("oe_dtw", 0))
    (costs,) = references.reduce(X, None, lambda results, _: results.cost, n_neighbors=1)
    assert 0 < np.isfinite(costs).mean() < 0.2
