"""The typical frame cost of a set of recordings, which makes defaults independent of units."""

from collections.abc import Sequence

import numpy as np

from skaction._typing import Array
from skaction.alignment._frame_cost import FrameCost
from skaction.alignment._table import cost_matrix

#: ``gamma="scale"`` is this share of the typical frame cost.
GAMMA_SHARE = 0.05
_N_FRAMES = 256


def typical_cost(recordings: Sequence[Array], frame_cost: FrameCost) -> float:
    """Return the median cost between differing frames, from a fixed, even sample of them."""
    ends = np.cumsum([len(recording) for recording in recordings])
    # Steps of the golden ratio spread evenly, and cannot keep time with recordings of one length.
    picks = np.unique((np.arange(_N_FRAMES) * 0.6180339887498949 % 1 * ends[-1]).astype(int))
    owners = np.searchsorted(ends, picks, side="right")
    frames = np.array([recordings[i][pick - ends[i]] for i, pick in zip(owners, picks)])
    frames = np.ascontiguousarray(frame_cost.prepare(frames))
    costs = cost_matrix(frames, frames, frame_cost.fusion)
    costs = costs[(costs > 0) & (costs < np.inf)]
    if len(costs):
        return float(np.median(costs))
    # Nearly constant recordings: the few frames that differ set the scale.
    spread = max(
        np.nanmax(np.abs(frame_cost.prepare(x) - frames[0]), initial=0) for x in recordings
    )
    return float(spread if frame_cost.fusion.root else spread**2) or 1.0
