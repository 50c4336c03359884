"""Accuracy by observation ratio, forecasts, explanations, and measures for other answers."""

from skaction._core import Forecast, truncate
from skaction.evaluation._cluster import use_dask
from skaction.evaluation._early import (
    EarlyAccuracy,
    cross_val_predict_early,
    observation_curve,
    predict_early,
)
from skaction.evaluation._explain import Evidence, explain
from skaction.evaluation._forecast import end_frame_error, forecast, remaining_interval
from skaction.evaluation._next_objects import (
    next_object_accuracy,
    next_object_cuts,
    next_object_time_error,
    next_sequence_accuracy,
    predict_next_objects,
)
from skaction.evaluation._segments import FrameScores, detection_delay, frame_scores, segment_f1

__all__ = [
    "EarlyAccuracy",
    "Evidence",
    "Forecast",
    "FrameScores",
    "cross_val_predict_early",
    "detection_delay",
    "end_frame_error",
    "explain",
    "forecast",
    "frame_scores",
    "next_object_accuracy",
    "next_object_cuts",
    "next_object_time_error",
    "next_sequence_accuracy",
    "observation_curve",
    "predict_early",
    "predict_next_objects",
    "remaining_interval",
    "segment_f1",
    "truncate",
    "use_dask",
]
