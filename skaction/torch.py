"""Soft alignment costs as PyTorch losses."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from skaction._core import MAX_MAGNITUDE, Array, check_choice
from skaction._engine import (
    SYMMETRIC,
    FrameCost,
    Rule,
    batch_gradients,
    load_cuda_gradients,
    soft_rule,
)

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "skaction.torch needs PyTorch, from skaction[torch]. Run: pip install torch", name="torch"
    ) from error

__all__ = ["SoftDTWLoss"]

_Lengths = torch.Tensor | Sequence[int] | Array | None


class SoftDTWLoss(torch.nn.Module):
    """The ``cost`` of :func:`skaction.alignment.align` between pairs of padded recordings.

    Gradients reach both sides, with the matched span held fixed. On the CPU it uses
    ``torch.get_num_threads()`` threads. NVIDIA GPUs have kernels of their own; tensors on any
    other device are aligned on the CPU, and the results are returned to that device.

    Parameters
    ----------
    metric : {"soft_dtw", "oe_soft_dtw", "obe_soft_dtw", "otam"}, default="oe_soft_dtw"
        One of the soft metrics.
    gamma : float, default=1.0
        Smoothing, in the units of the frame cost. It must be above 0.
    reduction : {"mean", "sum", "none"}, default="mean"
        How the pairs' costs are combined.
    frame_cost, steps, band
        As in :func:`skaction.alignment.align`.
    divergence : bool, default=False
        For ``"soft_dtw"``, take from the raw cost half that of each recording against itself,
        before it is divided by the lengths. Equal recordings then cost 0.

    See Also
    --------
    skaction.alignment.cost_gradient : The same for one pair of arrays.

    Examples
    --------
    >>> import torch
    >>> from skaction.torch import SoftDTWLoss
    >>> queries = torch.tensor([[[0.5], [1.5]]], requires_grad=True)
    >>> loss = SoftDTWLoss(gamma=0.01)(queries, torch.tensor([[[0.0], [1.0], [5.0]]]))
    >>> loss.backward()
    >>> loss.item(), queries.grad.flatten()
    (0.25, tensor([0.2500, 0.2500]))
    """

    def __init__(
        self,
        *,
        metric: str = "oe_soft_dtw",
        gamma: float = 1.0,
        reduction: str = "mean",
        frame_cost: str = "euclidean",
        steps: str | None = None,
        band: int | None = None,
        divergence: bool = False,
    ) -> None:
        super().__init__()
        self.metric, self.gamma, self.reduction = metric, gamma, reduction
        self.frame_cost, self.steps, self.band = frame_cost, steps, band
        self.divergence = divergence
        self._check_options()

    def forward(
        self,
        queries: torch.Tensor,
        references: torch.Tensor,
        query_lengths: _Lengths = None,
        reference_lengths: _Lengths = None,
    ) -> torch.Tensor:
        """Return the loss between ``queries[k]`` and ``references[k]``, reduced over k.

        Parameters
        ----------
        queries, references : Tensor of shape (n_pairs, n_frames, n_features)
            Frames may also be (n_joints, n_dims), or single numbers.
        query_lengths, reference_lengths : integers of shape (n_pairs,), optional
            Later frames are padding: they may hold anything, and their gradient is 0.

        Returns
        -------
        Tensor
            On the inputs' device; float64 if either is, else float32. A pair that no path joins
            costs inf and has a gradient of 0.
        """
        # There is nothing for torch.compile to trace. As a decorator, `disable` would import it.
        loss = torch.compiler.disable(self._loss) if torch.compiler.is_compiling() else self._loss
        return loss(queries, references, query_lengths, reference_lengths)

    def _loss(
        self,
        queries: torch.Tensor,
        references: torch.Tensor,
        query_lengths: _Lengths,
        reference_lengths: _Lengths,
    ) -> torch.Tensor:
        rule, cost = self._check_options()  # again, since a schedule may have changed gamma
        x, y = _check_pairs(queries, references)
        n = _check_lengths(query_lengths, x, "query_lengths")
        m = _check_lengths(reference_lengths, y, "reference_lengths")
        losses = _costs(x, y, n, m, rule, cost)
        if self.divergence:
            share = torch.as_tensor(n / (n + m), dtype=x.dtype, device=x.device)
            own = _costs(x, x, n, n, rule, cost), _costs(y, y, m, m, rule, cost)
            losses = losses - torch.lerp(own[1], own[0], share)
        if self.reduction == "none":
            return losses
        return losses.mean() if self.reduction == "mean" else losses.sum()

    def extra_repr(self) -> str:
        """List the options, for ``repr``.

        Returns
        -------
        str
            Each option with its value.
        """
        names = "metric", "gamma", "reduction", "frame_cost", "steps", "band", "divergence"
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)

    def _check_options(self) -> tuple[Rule, FrameCost]:
        rule = soft_rule(self.metric, self.gamma, self.steps, self.band)
        check_choice(self.reduction, "reduction", ("mean", "sum", "none"))
        if self.divergence and (self.metric != "soft_dtw" or rule.moves != SYMMETRIC):
            raise ValueError(
                f"divergence=True needs a cost that treats both sides alike, but metric="
                f"{self.metric!r} with steps={self.steps!r} does not. Use metric='soft_dtw' with "
                "its own steps."
            )
        return rule, FrameCost(self.frame_cost)


def _costs(
    x: torch.Tensor, y: torch.Tensor, n: Array, m: Array, rule: Rule, cost: FrameCost
) -> torch.Tensor:
    wanted = tuple(side.requires_grad and torch.is_grad_enabled() for side in (x, y))
    return _Costs.apply(x, y, np.stack([n, m], axis=1), rule, cost, wanted)


class _Costs(torch.autograd.Function):
    """The gradients are found with the costs, so that no table outlives the forward pass."""

    @staticmethod
    def forward(
        context: Any,
        x: torch.Tensor,
        y: torch.Tensor,
        lengths: Array,
        rule: Rule,
        cost: FrameCost,
        wanted: tuple[bool, bool],
    ) -> torch.Tensor:
        if _has_kernels(x.device):
            costs, gradients = load_cuda_gradients()(x, y, lengths, rule, cost, wanted)
        else:
            queries = _finite_frames(x, lengths[:, 0], "queries")
            references = _finite_frames(y, lengths[:, 1], "references")
            values, arrays = batch_gradients(
                queries, references, lengths, rule, cost, wanted, torch.get_num_threads()
            )
            costs = torch.from_numpy(values).to(x.device)
            gradients = [a if a is None else torch.from_numpy(a).to(x.device) for a in arrays]
        context.save_for_backward(*gradients)
        return costs

    @staticmethod
    def backward(context: Any, *d_costs: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("SoftDTWLoss has no second derivative. Leave create_graph out.")
        scale = d_costs[0].view(-1, 1, 1)
        return *(g if g is None else _times(g, scale) for g in context.saved_tensors), *[None] * 4


def _times(gradient: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    """Multiply without waking torch's CPU threads, which would spin through the next batch."""
    if gradient.is_cpu:
        with np.errstate(all="ignore"):
            return torch.from_numpy(gradient.numpy() * scale.numpy(force=True))
    return gradient * scale


@cache
def _has_kernels(device: torch.device) -> bool:
    """Tell whether the Triton kernels serve a device. PyTorch's CUDA builds for Linux bring it."""
    if device.type != "cuda" or torch.version.hip or not find_spec("triton"):
        return False
    return torch.__version__ >= "2.10" and torch.cuda.get_device_capability(device) >= (8, 0)


def _check_pairs(
    queries: torch.Tensor, references: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return both sides as (n_pairs, n_frames, n_features), of one dtype."""
    for name, side in ("queries", queries), ("references", references):
        if not isinstance(side, torch.Tensor):
            raise TypeError(
                f"{name} is a {type(side).__name__}, but it must be a tensor. Join recordings with "
                "torch.nn.utils.rnn.pad_sequence(..., batch_first=True), and pass their lengths."
            )
        if side.is_complex():
            raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
        if not 2 <= side.ndim <= 4 or not side.numel():
            raise ValueError(
                f"{name} has shape {tuple(side.shape)}, but it must be (n_pairs, n_frames, "
                "n_features) or (n_pairs, n_frames, n_joints, n_dims), with at least one of each."
            )
    if len(queries) != len(references):
        raise ValueError(
            f"The batches differ: there are {len(queries)} queries, but {len(references)} "
            "references. Give one reference a query, with pairs on the first axis."
        )
    if queries.device != references.device:
        raise ValueError(
            f"queries are on {queries.device}, but references are on {references.device}. Move "
            "both to one device."
        )
    dtype = torch.float64 if torch.float64 in (queries.dtype, references.dtype) else torch.float32
    x, y = (
        (side if side.ndim == 3 else side.reshape(*side.shape[:2], -1)).to(dtype)
        for side in (queries, references)
    )
    if x.shape[2] != y.shape[2]:
        raise ValueError(
            f"references have {y.shape[2]} features per frame, but queries have {x.shape[2]}. "
            "Give both the same features, on the last axis."
        )
    return x, y


def _check_lengths(lengths: _Lengths, side: torch.Tensor, name: str) -> Array:
    n_pairs, n_frames = side.shape[:2]
    if lengths is None:
        return np.full(n_pairs, n_frames, np.intp)
    found = np.asarray(lengths.tolist() if isinstance(lengths, torch.Tensor) else lengths)
    if found.shape != (n_pairs,) or found.dtype.kind not in "iu":
        raise ValueError(
            f"{name} has shape {found.shape} and dtype {found.dtype}, but the batch has {n_pairs} "
            "pairs. Give one integer length a pair."
        )
    if found.min() < 1 or found.max() > n_frames:
        index = np.argmax((found < 1) | (found > n_frames))
        raise ValueError(
            f"{name}[{index}] is {found[index]}, but a length must be from 1 to the tensor's "
            f"{n_frames} frames. Count the frames before the padding, and leave empty "
            "recordings out."
        )
    return found.astype(np.intp)


def _finite_frames(side: torch.Tensor, lengths: Array, name: str) -> Array:
    """Return a side as an array whose padding is harmless, or say which frame is not finite."""

    def in_range(frames: Array) -> bool:
        return -MAX_MAGNITUDE <= float(frames.min()) <= float(frames.max()) <= MAX_MAGNITUDE

    frames = side.numpy(force=True)
    if not in_range(frames):
        frames = frames.copy()
        frames[np.arange(frames.shape[1]) >= lengths[:, None]] = 0
        if not in_range(frames):
            pair, frame, k = np.argwhere(~(np.abs(frames, dtype=float) <= MAX_MAGNITUDE))[0]
            raise ValueError(
                f"{name}[{pair}] holds {frames[pair, frame, k]} at frame {frame}, feature {k}, but "
                f"values must be within ±{MAX_MAGNITUDE:g}. If it is padding, pass the lengths; if "
                "it is a lost joint, use FillGaps; if a network gave it, training has diverged."
            )
    return frames
