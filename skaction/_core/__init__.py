"""What every package shares: checked input, estimator bases, the saved form, threads and time."""

from skaction._core._base import Estimator, MakesRecordings, RecordingEstimator, atomic_fit
from skaction._core._causal import CausalTransformer, step_through
from skaction._core._fitting import (
    fit_clone,
    inner_estimators,
    list_splits,
    reads_groups,
    take_params,
)
from skaction._core._jit import bare, inline, kernel
from skaction._core._memory import check_memory
from skaction._core._model import FittedModel, flatten_steps, is_causal, make_forecast, takes_nan
from skaction._core._parallel import count_threads, one_blas_thread, progress, run_tasks, stop_flag
from skaction._core._parts import from_plain, part, to_plain
from skaction._core._prefixes import (
    TENTHS,
    check_lengths,
    check_ratios,
    count_frames,
    cut,
    prefix_lengths,
    truncate,
)
from skaction._core._protocols import Assessment, Assessor, Checks, Forecast, ObjectPredictor
from skaction._core._saved import Saved, State, own_arrays, public
from skaction._core._segment import Segment, check_segments, check_spans, matched_f1
from skaction._core._simd import (
    Floats,
    add_distance_term,
    aligned_empty,
    aligned_full,
    as_distance,
    by_precision,
    ceil,
    decay,
    filled,
    fma,
    lane,
    lane_sum,
    lanes,
    lanes_less,
    linear_exp2,
    linear_log2,
    load,
    load_run,
    maximum,
    minimum,
    rint,
    sqrt,
    store,
    where_less,
)
from skaction._core._time import check_times, interpolate, stretch
from skaction._core._typing import Array, RecordingsLike, SplitterLike
from skaction._core._validation import (
    MAX_MAGNITUDE,
    AllowNan,
    RecordingError,
    as_floats,
    as_object_array,
    check_choice,
    check_flag,
    check_groups,
    check_labels,
    check_number,
    check_one_each,
    check_recording,
    check_recordings,
    check_same_columns,
    check_weights,
    frame_columns,
    frame_feature_names,
    is_scene,
    split_recordings,
)
