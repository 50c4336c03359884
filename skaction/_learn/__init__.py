"""Small pieces of learning that several estimators share."""

from skaction._learn._duration import DURATIONS, remaining_frames
from skaction._learn._sampling import picks_by_class, sample_frames, spread_picks
from skaction._learn._wild import wild_limit
