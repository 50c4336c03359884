"""Small pieces of learning that several estimators share."""

from skaction._learn._calibration import Answers, Calibration, frames_until
from skaction._learn._classes import ByClass
from skaction._learn._commits import (
    THRESHOLDS,
    choose_threshold,
    commit_curve,
    first_or_last,
    lower_bound,
)
from skaction._learn._duration import DURATIONS, remaining_by_length, remaining_frames
from skaction._learn._exemptions import find_exempt
from skaction._learn._familiarity import Familiarity
from skaction._learn._folds import N_FOLDS, Folds, summarise_frames
from skaction._learn._forest import Forest
from skaction._learn._gaps import (
    Gaps,
    Solver,
    drop_wild,
    fill,
    fill_each,
    holding,
    infer,
    learn_gaps,
)
from skaction._learn._intervals import MOST_FORECASTS, PROGRESS, frames_left, progress_curve
from skaction._learn._projection import Linear, principal_axes
from skaction._learn._ridge import LandmarkRidge, fit_ridge
from skaction._learn._robust import Fences, known_mean, quantiles, tame, wild_limit
from skaction._learn._sampling import picks_by_class, sample_frames, spread_picks, spread_shares
from skaction._learn._sharpness import Sharpness
from skaction._learn._smoothing import blend, smooth
from skaction._learn._stillness import MovementMeter, Stillness
