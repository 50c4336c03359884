from ._angles import joint_angles as joint_angles
from ._comparator import MovementComparator as MovementComparator
from ._comparator import MovementTrace as MovementTrace
from ._repetitions import find_repetitions as find_repetitions
