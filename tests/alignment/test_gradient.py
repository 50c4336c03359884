import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax

from skaction.alignment import align, cost_gradient, expected_alignment
from tests.alignment import naive

FRAME_COSTS = ["euclidean", "sqeuclidean", "cosine"]
VARIANTS = [
    {"metric": metric, "steps": steps}
    for metric in ("soft_dtw", "oe_soft_dtw", "obe_soft_dtw")
    for steps in ("symmetric", "asymmetric")
] + [
    {"metric": "otam"},
    {"metric": "soft_dtw", "band": 2},
    {"metric": "oe_soft_dtw", "band": 1},
    {"metric": "oe_soft_dtw", "band": 2, "steps": "asymmetric"},
]
each_variant = pytest.mark.parametrize(
    "options", VARIANTS, ids=lambda options: "-".join(map(str, options.values()))
)


def pair(n, m, n_features=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, n_features)), rng.normal(size=(m, n_features))


def finite_differences(f, x, step=1e-6):
    result = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        change = np.zeros(x.shape)
        change[index] = step
        result[index] = (f(x + change) - f(x - change)) / (2 * step)
    return result


def check_gradient(x, y, **options):
    cost, dx, dy = cost_gradient(x, y, **options)
    assert cost == align(x, y, **options).cost
    assert_allclose(dx, finite_differences(lambda x: align(x, y, **options).cost, x), atol=1e-7)
    assert_allclose(dy, finite_differences(lambda y: align(x, y, **options).cost, y), atol=1e-7)


@each_variant
@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
@pytest.mark.parametrize(("n", "m", "gamma"), [(9, 10, 1.0), (11, 10, 0.05), (1, 1, 1.0)])
def test_gradient_matches_finite_differences(options, frame_cost, n, m, gamma):
    check_gradient(*pair(n, m), frame_cost=frame_cost, gamma=gamma, **options)


@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
def test_gradient_of_fused_channels_matches_finite_differences(frame_cost):
    x, y = pair(6, 8, 6)
    x[:, 5], y[:, 5] = np.arange(6) % 2, np.arange(8) % 3
    x[2, 3:] = y[[0, 4], 3:] = np.nan
    options = {
        "channels": [[0, 1, 2], [3, 4, 5], [1, 0, 0]],
        "channel_weights": [1, 0.5, 2],
        "class_columns": [5],
        "frame_cost": frame_cost,
    }
    cost, dx, dy = cost_gradient(x, y, **options)

    def with_features(a, b):
        return align(np.c_[a, x[:, 5]], np.c_[b, y[:, 5]], **options).cost

    a, b = x[:, :5], y[:, :5]
    assert cost == with_features(a, b)
    assert_allclose(dx[:, :5], finite_differences(lambda a: with_features(a, b), a), atol=1e-7)
    assert_allclose(dy[:, :5], finite_differences(lambda b: with_features(a, b), b), atol=1e-7)
    assert not dx[:, 5].any() and not dy[:, 5].any()


@given(
    st.sampled_from(VARIANTS),
    st.integers(1, 5),
    st.integers(1, 5),
    st.sampled_from([0.01, 0.3, 30.0]),
    st.integers(0, 99),
)
def test_expected_alignment_is_the_mean_over_every_path(options, n, m, gamma, seed):
    x, y = pair(n, m, seed=seed)
    D, expected = cdist(x, y), np.zeros((n, m))
    if options["metric"] == "otam":
        expected = finite_differences(lambda D: naive.otam(D, gamma) * m, D)
    elif end := align(x, y, gamma=gamma, **options).end:
        starts = {(0, j) for j in range(m if options["metric"] == "obe_soft_dtw" else 1)}
        moves = naive.MOVES[options.get("steps", "symmetric")]
        paths = naive.paths_to((n - 1, end - 1), starts, moves, options.get("band"))
        totals = np.array([sum(D[cell] for cell in path) for path in paths])
        for path, probability in zip(paths, softmax(-totals / gamma)):
            expected[tuple(np.transpose(path))] += probability
    tolerance = 1e-6 if options["metric"] == "otam" else 1e-11
    assert_allclose(expected_alignment(x, y, gamma=gamma, **options), expected, atol=tolerance)


@pytest.mark.parametrize("gamma", [0.01, 1.0, 100.0])
def test_closed_cost_and_gradient_equal_tslearns(gamma):
    from tslearn.metrics import soft_dtw_alignment

    x, y = pair(150, 190)
    options = {"metric": "soft_dtw", "frame_cost": "sqeuclidean", "gamma": gamma}
    E, raw = soft_dtw_alignment(x, y, gamma=gamma)
    cost, dx, _ = cost_gradient(x, y, **options)
    assert cost * 340 == pytest.approx(raw, rel=1e-12)
    assert_allclose(expected_alignment(x, y, **options), E, atol=1e-8)
    assert_allclose(dx * 340, 2 * (E.sum(axis=1)[:, None] * x - E @ y), atol=1e-7)


@each_variant
def test_small_gamma_gives_the_path(options):
    x, y = pair(40, 41)
    path = np.zeros((40, 41))
    path[tuple(align(x, y, gamma=1e-9, **options).path.T)] = 1
    assert_allclose(expected_alignment(x, y, gamma=1e-9, **options), path, atol=1e-12)


@each_variant
@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e8, 1e99])
def test_gradients_are_finite_for_equal_frames_and_any_scale(options, frame_cost, scale):
    x = np.repeat(pair(5, 1)[0], 2, axis=0) * scale
    for y in x, x[::-1]:
        results = cost_gradient(x, y, gamma=1e-4, frame_cost=frame_cost, **options)
        assert all(np.isfinite(result).all() for result in results)


def test_a_common_offset_leaves_the_gradient_alone():
    x, y = (np.round(side * 1024) / 1024 for side in pair(20, 30))
    assert_array_equal(cost_gradient(x + 2**40, y + 2**40)[1], cost_gradient(x, y)[1])


def test_without_a_path_the_cost_is_inf_and_the_gradient_zero():
    cost, dx, dy = cost_gradient(*pair(2, 9), metric="soft_dtw", steps="asymmetric")
    assert cost == np.inf and not dx.any() and not dy.any()


def test_gradients_have_the_shapes_of_the_recordings():
    x, y = pair(4, 5, 6)
    _, dx, dy = cost_gradient(x.reshape(4, 2, 3), y.tolist())
    assert (dx.shape, dy.shape) == ((4, 2, 3), (5, 6))
    assert_array_equal(dx.reshape(4, 6), cost_gradient(x, y)[1])


@pytest.mark.parametrize("function", [cost_gradient, expected_alignment])
def test_a_hard_cost_is_refused(function):
    with pytest.raises(ValueError, match=r"'oe_dtw' is a hard minimum.*'oe_soft_dtw'"):
        function(*pair(3, 3), metric="oe_dtw")
    with pytest.raises(ValueError, match="gamma=0 gives the hard minimum"):
        function(*pair(3, 3), gamma=0)


def test_a_huge_table_is_refused_unless_a_band_narrows_it():
    x, y = pair(50_000, 50_000, 1)
    with pytest.raises(MemoryError, match="Set band"):
        cost_gradient(x, y)
    assert cost_gradient(x, y, band=3)[0] == align(x, y, band=3).cost
