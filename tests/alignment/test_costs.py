import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skaction.alignment import align, frame_cost_matrix, pairwise_costs
from tests.alignment import naive
from tests.alignment.naive import DTW_METRICS, METRICS

seeds = st.integers(0, 2**32 - 1)
all_steps = st.sampled_from([None, "symmetric", "asymmetric"])
gammas = st.sampled_from([0.0, 1e-4, 0.1, 1.0, 10.0])


def recordings(seed, count, longest, width=3, shortest=1):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(n, width)) for n in rng.integers(shortest, longest + 1, count)]


def assert_close(found, expected):
    assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("metric", DTW_METRICS)
@given(
    seeds,
    gammas,
    all_steps,
    st.sampled_from([None, 0, 1, 2]),
    st.sampled_from(["euclidean", "sqeuclidean", "cosine"]),
    st.sampled_from([0, 1e6]),
)
def test_align_equals_full_path_enumeration(metric, seed, gamma, steps, band, frame_cost, offset):
    x, y = (each + offset * (frame_cost != "cosine") for each in recordings(seed, 2, 5))
    options = {"gamma": gamma, "steps": steps, "band": None if "obe" in metric else band}
    D = cdist(x, y, frame_cost)
    cost, raw, path = naive.dtw(D, metric, table=naive.enumerated_table, **options)
    found = align(x, y, metric=metric, frame_cost=frame_cost, **options)
    assert_close([found.cost, found.raw_cost], [cost, raw])
    assert list(map(tuple, found.path)) == path
    assert (found.start, found.end) == ((path[0][1], path[-1][1] + 1) if path else (0, 0))


@pytest.mark.parametrize("metric", DTW_METRICS)
@settings(max_examples=12)
@given(seeds, gammas, all_steps, st.sampled_from([None, 3, 11]), st.booleans())
def test_align_equals_the_recurrence_on_longer_pairs(metric, seed, gamma, steps, band, itself):
    x, y = recordings(seed, 2, 30, width=9, shortest=9)
    y = x if itself else y
    options = {"gamma": gamma, "steps": steps, "band": None if "obe" in metric else band}
    cost, raw, path = naive.dtw(cdist(x, y), metric, **options)
    found = align(x, y, metric=metric, **options)
    assert_close([found.cost, found.raw_cost], [cost, raw])
    assert list(map(tuple, found.path)) == path


@given(seeds, gammas)
def test_otam_equals_full_path_enumeration(seed, gamma):
    x, y = recordings(seed, 2, 5)
    assert_close(align(x, y, metric="otam", gamma=gamma).cost, naive.otam(cdist(x, y), gamma))


@given(seeds)
def test_a_hard_otam_path_uses_each_reference_frame_once_and_sums_to_the_cost(seed):
    x, y = recordings(seed, 2, 20)
    found = align(x, y, metric="otam", gamma=0)
    assert_array_equal(found.path[:, 1], np.arange(len(y)))
    assert_close(cdist(x, y)[tuple(found.path.T)].sum(), found.raw_cost)


@given(seeds, st.integers(0, 5), st.sampled_from([None, 1, 4, 50]))
def test_segmental_dtw_equals_a_search_of_every_fragment(seed, radius, min_length):
    x, y = recordings(seed, 2, 24)
    found = align(x, y, metric="segmental_dtw", band=radius, min_length=min_length)
    assert_close(found.cost, naive.segmental(cdist(x, y), radius, min_length))
    assert_close(cdist(x, y)[tuple(found.path.T)].mean(), found.cost)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=15)
@given(seeds, gammas, all_steps, st.sampled_from([None, 0, 6]), st.integers(1, 20))
def test_pairwise_costs_are_bit_for_bit_those_of_align(metric, seed, gamma, steps, band, count):
    X, Y = recordings(seed, 3, 30), recordings(seed + 1, count, 30)
    options = {
        "metric": metric,
        "gamma": gamma,
        "steps": steps if metric in DTW_METRICS else None,
        "band": None if metric.startswith(("obe", "otam")) else band,
    }
    expected = [[align(x, y, **options).cost for y in Y] for x in X]
    assert_array_equal(pairwise_costs(X, Y, **options), expected)


@pytest.mark.parametrize("metric", ["oe_dtw", "obe_dtw"])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_hard_open_costs_equal_dtwalign(metric, offset):
    from dtwalign import dtw_from_distance_matrix

    X = [x + offset for x in recordings(0, 4, 40, shortest=5)]
    options = {"step_pattern": "asymmetric", "open_end": True, "open_begin": metric == "obe_dtw"}
    expected = [
        [dtw_from_distance_matrix(cdist(x, y), **options).normalized_distance for y in X] for x in X
    ]
    assert_close(pairwise_costs(X, metric=metric), expected)


@pytest.mark.parametrize("gamma", [1e-4, 0.1, 1.0])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_closed_costs_equal_tslearn(gamma, offset):
    from tslearn.metrics import SoftDTW, dtw

    X = [x + offset for x in [*recordings(1, 3, 120, shortest=60), np.ones((1, 3))]]
    for x in X:
        for y in X:
            soft = align(x, y, metric="soft_dtw", gamma=gamma)
            assert_close(soft.raw_cost, SoftDTW(cdist(x, y), gamma=gamma).compute())
            hard = align(x, y, metric="dtw", frame_cost="sqeuclidean")
            assert_close(hard.raw_cost, dtw(x, y) ** 2)


@pytest.mark.parametrize("metric", METRICS)
def test_one_frame_recordings_have_finite_costs(metric):
    X = [np.ones((1, 3)), *recordings(2, 2, 20, shortest=10)]
    assert np.isfinite(pairwise_costs(X, metric=metric)).all()


@pytest.mark.parametrize("options", [{"band": 2}, {"steps": "asymmetric"}])
def test_a_pair_with_no_path_costs_inf(options):
    found = align(np.zeros(2), np.zeros(9), metric="soft_dtw", **options)
    assert found.cost == np.inf
    assert found.path.shape == (0, 2)


@pytest.mark.parametrize("size", [1e6, 1e30, 1e99])
@pytest.mark.parametrize("gamma", [1e-4, 1e-80, 1e-300])
def test_large_values_and_tiny_gamma_give_the_hard_cost(size, gamma):
    x, y = (each * size for each in recordings(3, 2, 30, shortest=20))
    soft = align(x, y, metric="soft_dtw", gamma=gamma, frame_cost="sqeuclidean")
    assert_close(soft.raw_cost, align(x, y, metric="dtw", frame_cost="sqeuclidean").raw_cost)


@pytest.mark.parametrize("steps", ["symmetric", "asymmetric"])
@pytest.mark.parametrize("ends", ["", "oe_", "obe_"])
def test_the_soft_raw_cost_tends_to_the_hard_one(ends, steps):
    x, y = recordings(4, 2, 30, shortest=20)
    hard = align(x, y, metric=f"{ends}dtw", steps=steps).raw_cost
    gaps = [
        hard - align(x, y, metric=f"{ends}soft_dtw", steps=steps, gamma=gamma).raw_cost
        for gamma in (1, 0.1, 1e-6)
    ]
    assert gaps[0] > gaps[1] > 0
    assert abs(gaps[2]) < 1e-5


def test_ties_go_to_the_earliest_end_and_the_diagonal():
    still = np.zeros(4)
    assert align(still, still, metric="oe_dtw").end == 1
    assert align(still, still, metric="dtw").path.tolist() == [[k, k] for k in range(4)]


@given(seeds, st.sampled_from(["euclidean", "sqeuclidean", "cosine"]))
def test_fused_channels_equal_the_weighted_sum_of_those_present(seed, frame_cost):
    rng = np.random.default_rng(seed)
    channels, weights = [[4, 0], [1, 2, 5], [3, 6]], [1.0, 0.5, 2.0]
    X = recordings(seed, 10, 12, width=7, shortest=6)
    for x in X:
        x[:, 5] = rng.integers(2, size=len(x))
        x[np.ix_(rng.random(len(x)) < 0.3, channels[1])] = np.nan
        x[np.ix_(rng.random(len(x)) < 0.3, channels[2])] = np.nan
    options = {
        "frame_cost": frame_cost,
        "channels": channels,
        "channel_weights": weights,
        "class_columns": [5],
    }
    D = naive.fused(X[0], X[1], channels, weights, [5], frame_cost=frame_cost)
    assert_close(frame_cost_matrix(X[0], X[1], **options), D)
    assert_close(pairwise_costs(X[:1], X, **options)[0, 1], naive.dtw(D, "oe_soft_dtw")[0])


def test_a_partly_lost_channel_is_refused():
    with pytest.raises(ValueError, match=r"query holds NaN at frame 0, feature 1.*FillGaps"):
        align([[0, np.nan, 1]], [[0, 0, 0]], channels=[[0], [1, 2]])


def test_zero_frames_have_a_cosine_cost():
    found = frame_cost_matrix([[0, 0], [1, 0]], [[0, 0], [0, 2]], frame_cost="cosine")
    assert_close(found, [[0, 1], [1, 1]])


@pytest.mark.parametrize("n_queries", [1, 40])
def test_threads_give_the_same_bits(n_queries):
    X, Y = recordings(5, n_queries, 90, 20, 80), recordings(6, 70, 90, 20, 60)
    assert_array_equal(pairwise_costs(X, Y, n_jobs=2), pairwise_costs(X, Y))


def test_a_banded_path_between_long_recordings_fits_in_memory():
    x = np.sin(np.arange(200_000) / 50)
    assert align(x, x, metric="dtw", band=3).path.shape == (200_000, 2)


def test_a_path_that_cannot_fit_is_refused_with_its_size_and_the_remedy():
    with pytest.raises(MemoryError, match=r"1,000,000 frames needs 7,450.6 GiB.*band"):
        align(np.zeros(10**6), np.zeros(10**6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "dwt"}, "metric='dwt' is unknown. Choose from 'dtw'"),
        ({"gamma": -1}, "gamma must be a finite number, at least 0, but it is -1"),
        ({"gamma": np.nan}, "gamma must be"),
        ({"steps": "both"}, "steps='both' is unknown"),
        ({"frame_cost": "l1"}, "frame_cost='l1' is unknown"),
        ({"band": 0.1}, "band must be an integer"),
        ({"metric": "obe_dtw", "band": 3}, "open start"),
        ({"metric": "otam", "steps": "symmetric"}, "own step pattern"),
        ({"channels": [[0], [7]]}, "column 7, but a frame has 2 features"),
        ({"channels": [0, 1]}, r"channels\[0\] is 0, but it must list columns"),
        ({"channels": [[0], [1]], "channel_weights": [1]}, "one weight a channel"),
        ({"channel_weights": [1]}, "need channels"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        pairwise_costs([np.zeros((3, 2))], **options)
