import copy
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skaction.alignment import align, cost_gradient
from tests.alignment.test_gradient import FRAME_COSTS, VARIANTS, each_variant

torch = pytest.importorskip("torch")

from skaction.torch import SoftDTWLoss  # noqa: E402

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
each_dtype = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return request.param


def batch(n_pairs, n, m, n_features=3, dtype=torch.float64, device="cpu", seed=0):
    rng = np.random.default_rng(seed)
    sides = [rng.normal(size=(n_pairs, size, n_features)) for size in (n, m)]
    return [torch.tensor(side, dtype=dtype, device=device) for side in sides]


def ragged(n_pairs, n, m, seed=0):
    rng = np.random.default_rng(seed)
    return [np.r_[size, rng.integers((size + 1) // 2, size + 1, n_pairs - 1)] for size in (n, m)]


def run(x, y, *lengths, **options):
    """Return each pair's cost and both gradients."""
    x, y = x.detach().requires_grad_(), y.detach().requires_grad_()
    costs = SoftDTWLoss(reduction="none", **options)(x, y, *lengths)
    results = costs.detach(), *torch.autograd.grad(costs.sum(), (x, y))
    assert all(result.device == x.device for result in results)
    return [result.cpu().numpy() for result in results]


def check_against_single_pairs(x, y, n, m, **options):
    costs, dx, dy = run(x, y, n, m, **options)
    tolerance = 1e-9 if x.dtype == torch.float64 else 2e-4
    for k, (a, b) in enumerate(zip(x.cpu().numpy(), y.cpu().numpy())):
        a, b = a[: n[k]], b[: m[k]]
        cost = align(a, b, **options).cost
        assert costs[k] == pytest.approx(cost, rel=tolerance / 100, abs=tolerance / 100)
        for found, wanted in zip((dx[k], dy[k]), cost_gradient(a, b, **options)[1:]):
            atol = tolerance * (np.abs(wanted).max() + 1e-3)
            assert_allclose(found[: len(wanted)], wanted, rtol=0, atol=atol, equal_nan=False)
            assert not found[len(wanted) :].any()


@each_variant
@each_dtype
@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
def test_padded_batches_equal_single_pairs_whatever_the_padding(options, frame_cost, dtype, device):
    x, y = batch(19, 21, 23, 11, dtype, device)
    n, m = ragged(19, 21, 23)
    n[1] = m[2] = n[3] = m[3] = 1
    for k in range(19):
        x[k, n[k] :] = y[k, m[k] :] = [np.nan, np.inf, -1e30][k % 3]
    check_against_single_pairs(x, y, n, m, frame_cost=frame_cost, gamma=0.5, **options)


@given(
    st.sampled_from(VARIANTS),
    st.integers(1, 12),
    st.integers(1, 40),
    st.integers(1, 40),
    st.sampled_from([1e-4, 0.1, 100.0]),
)
def test_any_shape_equals_single_pairs(options, n_pairs, n, m, gamma):
    lengths = ragged(n_pairs, n, m)
    check_against_single_pairs(*batch(n_pairs, n, m), *lengths, gamma=gamma, **options)


@needs_cuda
@each_variant
@each_dtype
@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
@pytest.mark.parametrize("shape", [(1100, 1101, 70), (2500, 1300, 5), (300, 4200, 2)], ids=str)
def test_long_recordings_on_cuda_equal_single_pairs(options, frame_cost, dtype, shape):
    x, y = batch(2, *shape, dtype, "cuda")
    check_against_single_pairs(x, y, *ragged(2, *shape[:2]), frame_cost=frame_cost, **options)


@needs_cuda
@pytest.mark.parametrize("metric", ["obe_soft_dtw", "otam"])
def test_more_strips_than_a_gpu_holds_give_the_cpus_result_every_time(metric, monkeypatch):
    x, y = batch(700, 520, 150)
    lengths = ragged(700, 520, 150)
    found = run(x.cuda(), y.cuda(), *lengths, metric=metric)
    for ours, wanted in zip(found, run(x, y, *lengths, metric=metric)):
        assert_allclose(ours, wanted, atol=1e-10)
    for n_cells in 10**5, 10**6, 10**7, 10**8:
        monkeypatch.setattr("skaction._engine._cuda._CHUNK_CELLS", n_cells)
        assert all(map(np.array_equal, found, run(x.cuda(), y.cuda(), *lengths, metric=metric)))


@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
def test_float32_is_accurate_for_near_frames_far_from_zero(frame_cost, device):
    steps, noise = batch(2, 200, 200, 40, torch.float32, device)
    x = 20 + steps.cumsum(dim=1)
    x[1] = steps[1]
    lengths = [200, 200]
    check_against_single_pairs(x, x + 0.05 * noise, lengths, lengths, frame_cost=frame_cost)


@needs_cuda
def test_a_device_without_kernels_gets_its_results_back(monkeypatch):
    monkeypatch.setattr("skaction.torch._has_kernels", lambda device: False)
    check_against_single_pairs(*batch(5, 9, 12, device="cuda"), *ragged(5, 9, 12))


@needs_cuda
@each_variant
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_on_cuda_a_bad_frame_makes_its_own_pair_nan(options, side, value):
    sides = batch(2, 9, 9, device="cuda")
    sides[side][1, 4, 1] = value
    for result in run(*sides, **options):
        assert np.isfinite(result[0]).all() and np.isnan(result[1]).any()


@each_variant
@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
def test_gradcheck_passes(options, frame_cost, device):
    x, y = (side.requires_grad_() for side in batch(3, 5, 5, 2, device=device))
    loss = SoftDTWLoss(reduction="none", frame_cost=frame_cost, **options)
    assert torch.autograd.gradcheck(lambda x, y: loss(x, y, [5, 4, 5], [5, 5, 4]), (x, y))


@pytest.mark.parametrize("divergence", [False, True])
def test_closed_loss_and_gradients_equal_tslearns(divergence, device):
    from tslearn.metrics import SoftDTWLossPyTorch

    x, y = (side.requires_grad_() for side in batch(4, 20, 27))
    peer = SoftDTWLossPyTorch(gamma=0.7)
    raw = peer(x, y) - divergence * (peer(x, x) + peer(y, y)) / 2
    options = {"metric": "soft_dtw", "frame_cost": "sqeuclidean", "divergence": divergence}
    found = run(x.to(device), y.to(device), gamma=0.7, **options)
    for ours, theirs in zip(found, (raw.detach(), *torch.autograd.grad(raw.sum(), (x, y)))):
        assert_allclose(ours * 47, theirs, atol=1e-9)


def test_divergence_is_zero_for_equal_recordings_and_positive_for_others(device):
    x, y = batch(6, 8, 10, device=device)
    n, m = ragged(6, 8, 10)
    options = {"metric": "soft_dtw", "divergence": True, "gamma": 10.0}
    for result in run(x, x, n, n, **options):
        assert_allclose(result, 0, atol=1e-12)
    assert (run(x, y, n, m, **options)[0] > 0).all()


@each_variant
@each_dtype
@pytest.mark.parametrize("frame_cost", FRAME_COSTS)
def test_gradients_are_finite_for_equal_frames_and_large_values(options, frame_cost, dtype, device):
    x = batch(4, 4, 1, dtype=dtype, device=device)[0].repeat_interleave(2, dim=1)
    x *= torch.tensor([0, 1, 1e6, 1e15], device=device).view(-1, 1, 1)
    for y in x, x.flip(1), x[:, :1]:
        size = [y.shape[1]] * 4
        results = run(x, y, size, size, gamma=1e-4, frame_cost=frame_cost, **options)
        assert all(np.isfinite(result).all() for result in results)


def test_reductions_combine_the_pairs_costs_and_gradients(device):
    x, y = batch(5, 6, 7, device=device)
    costs, dx, _ = run(x, y)
    for reduction, over in ("sum", 1), ("mean", 5):
        loss = SoftDTWLoss(reduction=reduction)(x.requires_grad_(), y)
        assert loss.item() == pytest.approx(costs.sum() / over)
        assert_allclose(torch.autograd.grad(3 * loss, x)[0].cpu(), 3 * dx / over)
    assert_allclose(SoftDTWLoss(reduction="none")(x.detach(), y).cpu(), costs)


def test_only_the_references_may_need_a_gradient(device):
    x, y = batch(5, 6, 7, device=device)
    SoftDTWLoss(reduction="sum")(x, y.requires_grad_()).backward()
    assert_allclose(y.grad.cpu(), run(x, y)[2])


def test_strides_and_frame_shapes_change_nothing(device):
    x, y = batch(5, 12, 7, 6, device=device)
    x, y = x.permute(2, 1, 0).contiguous().permute(2, 1, 0)[:, ::2], y[:1].expand(5, -1, -1)
    wanted = run(x.contiguous(), y.contiguous())
    for sides in (x, y), (x.unflatten(2, (2, 3)), y):
        for found, expected in zip(run(*sides), wanted):
            assert_allclose(found.reshape(expected.shape), expected)
    assert_allclose(run(x[..., 0], y[..., 0])[0], run(x[..., :1], y[..., :1])[0])


def test_half_precision_is_aligned_in_float32(device):
    x, y = batch(2, 5, 6, dtype=torch.bfloat16, device=device)
    with torch.autocast(device, dtype=torch.bfloat16):
        loss = SoftDTWLoss()(x.requires_grad_(), y)
    loss.backward()
    assert (loss.dtype, x.grad.dtype) == (torch.float32, torch.bfloat16)
    assert loss.item() == pytest.approx(SoftDTWLoss()(x.double(), y).item(), rel=1e-5)


def test_threads_do_not_change_the_result(monkeypatch):
    x, y = batch(20, 120, 130, 16)
    results = []
    for n_threads in 1, 3:
        monkeypatch.setattr(torch, "get_num_threads", lambda n=n_threads: n)
        results.append(run(x, y, *ragged(20, 120, 130)))
    assert all(map(np.array_equal, *results))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_gets_the_same_result(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    sides = batch(16, 150, 150)
    wanted = SoftDTWLoss()(*sides)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int(SoftDTWLoss()(*sides) != wanted)), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_compiled_function_can_call_the_loss(device):
    x, y = batch(3, 5, 6, device=device)
    loss = SoftDTWLoss(reduction="sum")
    torch.compile(lambda x: loss(x + 1, y), backend="eager")(x.requires_grad_()).backward()
    assert_allclose(x.grad.cpu(), run(x + 1, y)[1])


def test_copies_keep_the_options_and_gamma_can_be_changed():
    x, y = batch(1, 5, 6)
    loss = copy.deepcopy(pickle.loads(pickle.dumps(SoftDTWLoss(metric="otam"))))
    loss.gamma = 0.1
    assert loss(x, y).item() == align(x[0], y[0], metric="otam", gamma=0.1).cost


def test_a_second_derivative_is_refused():
    x, y = batch(1, 3, 3)
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(SoftDTWLoss()(x.requires_grad_(), y), x, create_graph=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "dtw"}, "'dtw' is a hard minimum"),
        ({"metric": "segmental_dtw"}, "hard minimum"),
        ({"gamma": 0}, "hard minimum"),
        ({"reduction": "max"}, "reduction='max' is unknown"),
        ({"divergence": True}, "Use metric='soft_dtw'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SoftDTWLoss(**options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"query_lengths": torch.tensor([4, 0])}, r"query_lengths\[1\] is 0"),
        ({"reference_lengths": [6, 5]}, r"reference_lengths\[0\] is 6.*5 frames"),
        ({"query_lengths": [4]}, "batch has 2 pairs"),
        ({"query_lengths": [4.0, 2.5]}, "one integer length"),
        ({"references": torch.ones(3, 5, 3)}, "2 queries, but 3 references"),
        ({"references": torch.ones(2, 5, 4)}, "4 features per frame, but queries have 3"),
        ({"references": torch.ones(2, 0, 3)}, r"references has shape \(2, 0, 3\)"),
        ({"references": torch.ones(2, 5, 3, device="meta")}, "one device"),
        ({"queries": torch.full((2, 4, 3), np.nan)}, r"queries\[0\] holds nan.*pass the lengths"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        SoftDTWLoss()(**dict(zip(("queries", "references"), batch(2, 4, 5))) | change)


def test_torch_is_optional_and_its_absence_is_explained():
    code = (
        "import sys, skaction.alignment; assert 'torch' not in sys.modules;"
        "sys.modules['torch'] = None; import skaction.torch"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Run: pip install torch" in result.stderr
