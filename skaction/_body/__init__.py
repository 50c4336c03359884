"""Bodies: the names and layouts of joints, their geometry, and the mending of their tracks."""

from skaction._body._anatomy import find_hands, find_limbs, spread_nodes
from skaction._body._cleaning import Cleaner, CleanerState, clean, has_depth, learn_cleaner
from skaction._body._confidence import MIN_CONFIDENCE, mask_lost
from skaction._body._frame import BodyFrame
from skaction._body._geometry import (
    CUT,
    FALSE_START,
    FOLLOWS,
    bend,
    bone_lengths,
    distance,
    running_sum,
    runs_between,
)
from skaction._body._migrations import cleaner_from_format_2, cleaner_state_from_format_2
from skaction._body._names import find_partners, find_twins, name_key, plain_label, split_side
from skaction._body._proportions import SIZE_MEMORY, Proportions, Size
from skaction._body._skeleton import LAYOUTS, Skeleton, make_layout
