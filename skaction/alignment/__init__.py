"""Costs and paths between recordings: hard and soft DTW, with open or closed ends."""

from skaction.alignment._align import Alignment, align, frame_cost_matrix, pairwise_costs

__all__ = ["Alignment", "align", "frame_cost_matrix", "pairwise_costs"]
