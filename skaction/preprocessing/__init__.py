"""Skeleton layouts, and transformers from recordings to recordings."""

from skaction._body import Skeleton
from skaction.preprocessing._compose import FrameUnion, PerFrame
from skaction.preprocessing._gaps import FillGaps
from skaction.preprocessing._keypoints import from_keypoints
from skaction.preprocessing._mean_pose import RemoveMeanPose
from skaction.preprocessing._migrations import (
    step_states_from_format_2 as step_states_from_format_2,
)
from skaction.preprocessing._pose import PoseFeatures
from skaction.preprocessing._resample import resample
from skaction.preprocessing._scene_features import SceneFeatures
from skaction.preprocessing._scene_rows import SceneHistory as SceneHistory

__all__ = [
    "FillGaps",
    "FrameUnion",
    "PerFrame",
    "PoseFeatures",
    "RemoveMeanPose",
    "SceneFeatures",
    "Skeleton",
    "from_keypoints",
    "resample",
]
