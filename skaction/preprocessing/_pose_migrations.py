"""``PoseFeatures`` of older formats."""

import numpy as np

from skaction._body import (
    BodyFrame,
    Proportions,
    Skeleton,
    cleaner_from_format_2,
    find_twins,
    has_depth,
    split_side,
)
from skaction._core import State


def unmended_pose(state: State) -> None:
    """Format 1 mended nothing, and took a body's size from all frames so far."""
    if "skeleton_" in state:
        state["_tidying"], state["_size_memory"] = None, np.inf
    state["mend"] = True


def pose_with_parts(state: State) -> None:
    """Format 2 kept its cleaner as dicts, and built the rest from its options."""
    if "skeleton_" not in state:
        return
    skeleton, memory = state["skeleton_"], state.pop("_size_memory")
    options = state.get("options_", state)  # format 1 kept them only as parameters
    state["_cleaner"] = cleaner_from_format_2(state.pop("_tidying"))
    if skeleton is not None:
        rescale, lengths = options["rescale"], np.array(state["bone_lengths_"])
        solid = rescale == "auto" and has_depth(state["_cleaner"], state["n_dims_"])
        fixed = (solid or rescale == "bones") & (lengths > 0)
        state["_proportions"] = Proportions(
            skeleton.tree(), lengths, fixed, memory if rescale else 0.0
        )
        state["_frame"] = _frame_of_hips(skeleton) if options["orient"] else None


def _frame_of_hips(skeleton: Skeleton) -> BodyFrame:
    """Format 2 turned bodies about y, by their hips or else their shoulders."""
    twins, lefts = find_twins(skeleton.nodes)
    by_name = {split_side(skeleton.nodes[left], initial=True)[1]: left for left in lefts}
    left = next(by_name[name] for name in ("hip", "upleg", "shoulder") if name in by_name)
    across = np.zeros(len(twins))
    across[[left, twins[left]]] = -1, 1
    return BodyFrame(1, 0, twins, across)
