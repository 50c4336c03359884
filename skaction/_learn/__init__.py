"""Small pieces of learning that several estimators share."""

from skaction._learn._duration import DURATIONS, remaining_frames
from skaction._learn._gaps import Gaps, drop_wild, fill, holding, infer, learn_gaps, new_solver
from skaction._learn._robust import median_of, quantiles
from skaction._learn._sampling import picks_by_class, sample_frames, spread_picks
