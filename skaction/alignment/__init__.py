"""Costs, paths and gradients between recordings: hard and soft DTW, with open or closed ends."""

from skaction.alignment._align import Alignment, align, frame_cost_matrix, pairwise_costs
from skaction.alignment._gradient import cost_gradient, expected_alignment

__all__ = [
    "Alignment",
    "align",
    "cost_gradient",
    "expected_alignment",
    "frame_cost_matrix",
    "pairwise_costs",
]
