"""Bodies: the names and layouts of joints, their geometry, and the mending of their tracks."""

from skaction._body._anatomy import (
    find_axes,
    find_hands,
    find_limbs,
    spread_nodes,
    swap_sides,
    usual_lengths,
)
from skaction._body._cleaning import Cleaner, CleanerState, clean, learn_cleaner
from skaction._body._confidence import MIN_CONFIDENCE, mask_lost
from skaction._body._geometry import (
    CUT,
    FALSE_START,
    FOLLOWS,
    SIZE_MEMORY,
    bend,
    bone_lengths,
    distance,
    face_forward,
    facing,
    rebuild,
    running_sum,
    runs_between,
    smooth,
)
from skaction._body._migrations import cleaner_from_format_2, cleaner_state_from_format_2
from skaction._body._names import find_partners, find_twins, name_key, plain_label, split_side
from skaction._body._skeleton import LAYOUTS, Skeleton, make_layout
