from ._early import EarlyAccuracy as EarlyAccuracy
from ._early import cross_val_predict_early as cross_val_predict_early
from ._early import observation_curve as observation_curve
from ._forecast import end_frame_error as end_frame_error
from ._forecast import forecast as forecast
from ._truncate import truncate as truncate
from ._early import predict_early as predict_early
