"""The typical frame cost of a set of recordings, which makes defaults independent of units."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array
from skaction._engine._frame_cost import FrameCost
from skaction._engine._matrix import cost_matrix
from skaction._learn import sample_frames

#: ``gamma="scale"`` is this share of the typical frame cost.
GAMMA_SHARE = 0.05
_N_FRAMES = 256


def typical_cost(recordings: Sequence[Array], frame_cost: FrameCost) -> float:
    """Return the median cost between differing frames, from a fixed, even sample of them."""
    frames = np.ascontiguousarray(frame_cost.prepare(sample_frames(recordings, _N_FRAMES)))
    costs = cost_matrix(frames, frames, frame_cost.fusion)
    costs = costs[(costs > 0) & (costs < np.inf)]
    if len(costs):
        return float(np.median(costs))
    # Nearly constant recordings: the few frames that differ set the scale.
    spread = max(
        np.nanmax(np.abs(frame_cost.prepare(x) - frames[0]), initial=0) for x in recordings
    )
    return float(spread if frame_cost.fusion.root else spread**2) or 1.0
