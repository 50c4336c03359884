"""Costs and gradients of padded batches on an NVIDIA GPU. It needs PyTorch and Triton."""

import math
from typing import Any

import torch

from skaction._core import Array, check_memory
from skaction._engine._backward import NEGLIGIBLE
from skaction._engine._cuda_kernels import frame_costs, pull, sweep
from skaction._engine._frame_cost import FrameCost
from skaction._engine._recurrence import Rule

_ROWS = 128
_TILE, _TILE_WARPS = 64, 4
_FRAMES, _FEATURES, _PULL_WARPS = 16, 64, 2
# Cells whose tables are held at once: 3 GiB in float32.
_CHUNK_CELLS = 2**28


def cuda_gradients(
    x: torch.Tensor,
    y: torch.Tensor,
    lengths: Array,
    rule: Rule,
    cost: FrameCost,
    wanted: tuple[bool, bool],
) -> tuple[torch.Tensor, list[torch.Tensor | None]]:
    """Do as ``batch_gradients`` does. A pair with a frame that is not finite gives NaN."""
    size = x.shape[1] * y.shape[1]
    check_memory(
        (8.0 + x.element_size()) * size,
        f"The soft alignment of recordings of {x.shape[1]:,} and {y.shape[1]:,} frames",
        "Lower the frame rate, cut the recordings, or use a band on the CPU.",
    )
    sides = [side.contiguous() for side in (x, y)]
    if cost.name == "cosine":
        sides, inverse_norms = map(list, zip(*map(_embed, sides)))
    costs = x.new_empty(len(x))
    gradients = [torch.empty_like(side) if want else None for side, want in zip(sides, wanted)]
    padded = bool((lengths < (x.shape[1], y.shape[1])).any())
    own = torch.from_numpy(lengths).int().to(x.device, non_blocking=True) if padded else None
    tensors, step = (*sides, own, costs, *gradients), max(1, _CHUNK_CELLS // size)
    with torch.cuda.device(x.device):
        for first in range(0, len(x), step):
            chunk: list[Any] = [
                t if t is None or step >= len(x) else t[first : first + step] for t in tensors
            ]
            _launch(rule, cost.fusion.root, *chunk)
    if cost.name == "cosine":
        gradients = [
            gradient if gradient is None else _chain(side, inverse, gradient)
            for side, inverse, gradient in zip(sides, inverse_norms, gradients)
        ]
    return costs, gradients


def _launch(
    rule: Rule,
    root: bool,
    x: torch.Tensor,
    y: torch.Tensor,
    lengths: torch.Tensor | None,
    costs: torch.Tensor,
    *gradients: torch.Tensor | None,
) -> None:
    (n_pairs, n, n_features), m = x.shape, y.shape[1]
    cells, states = x.new_empty(n_pairs * n * m), x.new_empty(n_pairs * n * m, dtype=torch.float64)
    ends = states.new_empty(3 * n_pairs)
    tiles = n_pairs * math.ceil(n / _TILE) * math.ceil(m / _TILE)
    unroll, product = math.gcd(n_features, 4), x.dtype == torch.float32 and n_features >= 16
    frame_costs[tiles,](
        x, y, lengths, cells, n, m, n_features, root, product, _TILE, unroll, num_warps=_TILE_WARPS
    )
    wanted = any(gradient is not None for gradient in gradients)
    n_strips = n_pairs * math.ceil(n / _ROWS)
    counters = x.new_zeros(1 + 2 * n_strips, dtype=torch.int32)
    corridor = counters.new_empty(2 * n_pairs * n)
    sweep[n_strips * (1 + wanted),](
        cells, states, lengths, costs, ends, corridor, counters, n_pairs, n, m,
        min(rule.band, n + m), rule.rate, NEGLIGIBLE[x.element_size()], root, rule.moves,
        rule.open_start, rule.open_end, rule.divisor, _ROWS, num_warps=_ROWS // 32, num_stages=1,
    )  # fmt: skip
    if wanted:
        grid = n_pairs * math.ceil(max(n, m) / _FRAMES), math.ceil(n_features / _FEATURES)
        pull[grid](
            x, y, lengths, cells, ends, corridor, *gradients, n, m, n_features, _FRAMES, _FEATURES,
            num_warps=_PULL_WARPS,
        )  # fmt: skip


def _embed(frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return ``FrameCost``'s embedding for the cosine cost, and 1 over each frame's norm, or 0."""
    norms = torch.linalg.vector_norm(frames, dim=2, keepdim=True)
    inverse = norms.reciprocal().nan_to_num_(0.0, 0.0)
    return torch.cat([frames * inverse, norms == 0], dim=2).mul_(math.sqrt(0.5)), inverse


def _chain(embedded: torch.Tensor, inverse: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    """Do as ``chain_cosine`` does. Padding that is not finite keeps its gradient of 0."""
    direction, gradient = embedded[..., :-1].nan_to_num(), gradient[..., :-1]
    along = (direction * gradient).sum(dim=2, keepdim=True)
    return (gradient - 2 * along * direction) * (inverse * math.sqrt(0.5))
