"""Time SoftDTWLoss, forward and backward, beside other PyTorch soft-DTW losses.

    python examples/benchmarks/torch_loss.py --frames 100 1000 --threads 1
    python examples/benchmarks/torch_loss.py --memory --frames 1000
    python examples/benchmarks/torch_loss.py --device cuda

All compute closed soft-DTW under the squared frame cost, with gradients to both sides, on generated
frames; the row "defaults" is SoftDTWLoss() as it comes, open-ended and Euclidean. Peers that are
not installed are left out (``pip install pysdtw``). Targets on the CPU, for 32 pairs of 64
features: 5× the fastest peer at 100 frames, 3× at 1,000, and no more memory.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import numba
import torch

from skaction.torch import SoftDTWLoss

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def product_form(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    """Squared distances for tslearn, whose own form holds every difference of two frames."""
    return (x * x).sum(2)[:, :, None] + (y * y).sum(2)[:, None] - 2 * x @ y.mT


def make_loss(name: str, device: str) -> Loss:
    """Return a function that gives each pair's cost."""
    if name == "tslearn":
        from tslearn.metrics import SoftDTWLossPyTorch

        return SoftDTWLossPyTorch(gamma=1.0, dist_func=product_form)
    if name == "pysdtw":
        import pysdtw

        pysdtw.sdtw_cuda.MAX_THREADS_PER_BLOCK = 512  # its 1,024 need more registers than there are
        return pysdtw.SoftDTW(gamma=1.0, use_cuda=device == "cuda")
    if name == "defaults":
        return SoftDTWLoss(reduction="none")
    loss = SoftDTWLoss(metric="soft_dtw", frame_cost="sqeuclidean", reduction="none")
    return lambda x, y: loss(x, y) * (x.shape[1] + y.shape[1])


def make_step(name: str, n_frames: int, args: argparse.Namespace) -> Callable[[], float]:
    """Return one forward and backward pass, which gives the summed cost."""
    torch.set_num_threads(args.threads)
    numba.set_num_threads(args.threads)
    torch.manual_seed(0)
    shape = 2, args.pairs, n_frames, args.features
    frames = args.scale * torch.randn(shape, dtype=getattr(torch, args.dtype), device=args.device)
    sides = [side.requires_grad_() for side in frames]
    loss = make_loss(name, args.device)

    def step() -> float:
        total = loss(*sides).sum()
        torch.autograd.grad(total, sides)
        return total.item()  # it waits for the device

    return step


def measure(step: Callable[[], float]) -> tuple[float, float]:
    """Return the cost, and the least milliseconds of three runs or a third of a second's worth."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.3:
        start = time.perf_counter()
        total = step()
        times.append(time.perf_counter() - start)
    return total, 1e3 * min(times)


def added_bytes(name: str, n_frames: int, args: argparse.Namespace) -> int:
    """Return how far one step raises the memory in use. On the CPU, that needs Linux."""

    def status(field: str) -> int:
        with open("/proc/self/status") as lines:
            return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024

    make_step(name, 8, args)()
    step = make_step(name, n_frames, args)
    if args.device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        step()
        return torch.cuda.max_memory_allocated() - before
    with open("/proc/self/clear_refs", "w") as reset_peak:
        reset_peak.write("5")
    before = status("VmRSS")
    step()
    return status("VmHWM") - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--pairs", type=int, default=32)
    parser.add_argument("--features", type=int, default=64)
    parser.add_argument("--scale", type=float, default=1.0, help="small values blur the paths")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--peers", nargs="*", default=["tslearn", "pysdtw"])
    parser.add_argument("--memory", action="store_true", help="measure memory instead of time")
    args = parser.parse_args()
    names = ["skaction", "defaults", *filter(find_spec, args.peers)]
    for n_frames in args.frames:
        print(f"{args.pairs} pairs of {n_frames} frames × {args.features} features")
        results = []
        for name in names:
            if args.memory:  # in a new process, which has no freed memory to reuse
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    results.append(pool.submit(added_bytes, name, n_frames, args).result() / 1e6)
                print(f"  {name:9} {results[-1]:9.1f} MB")
            else:
                make_step(name, 8, args)()
                total, milliseconds = measure(make_step(name, n_frames, args))
                results.append(milliseconds)
                print(f"  {name:9} {results[-1]:9.2f} ms   cost {total:.6g}")
        if peers := results[2:]:
            print(f"  best peer / skaction: {min(peers) / results[0]:.1f}×")


if __name__ == "__main__":
    main()
