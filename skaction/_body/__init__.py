"""Bodies: the names and layouts of joints, their geometry, and the mending of their tracks."""

from skaction._body._anatomy import find_axes, find_limbs, spread_nodes, swap_sides, turn
from skaction._body._confidence import MIN_CONFIDENCE, mask_lost
from skaction._body._geometry import bend, bone_lengths, ratio, rebuild, running_sum, smooth
from skaction._body._names import find_twins, name_key, plain_label, split_side
from skaction._body._skeleton import LAYOUTS, Skeleton, make_layout
