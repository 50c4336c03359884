"""The alignment engine: banks of recordings, pairs, gradients, and the vectors they run on."""

from skaction._engine._bank import Bank, least_costs
from skaction._engine._batch import batch_gradients, load_cuda_gradients, soft_rule
from skaction._engine._frame_cost import FRAME_OPTIONS, Columns, FrameCost
from skaction._engine._live import LiveBank, LiveQueries, LiveState
from skaction._engine._matrix import cost_matrix
from skaction._engine._metrics import METRICS, fragment_length, get_metric, make_rule
from skaction._engine._pair import pair_gradients, pair_masses, pair_path
from skaction._engine._recurrence import SYMMETRIC, Rule
from skaction._engine._scale import GAMMA_SHARE, typical_cost
from skaction._engine._sweep import Results
