"""What is learnt from untrimmed recordings."""

from skaction.detection._detector import ActionDetector as ActionDetector
from skaction.detection._detector import Candidate as Candidate
from skaction.detection._detector import check_rules as check_rules
from skaction.detection._migrations import segmenter_from_format_2 as segmenter_from_format_2
from skaction.detection._routine import RoutineForecaster as RoutineForecaster
from skaction.detection._routine_follower import RoutineFollower as RoutineFollower
from skaction.detection._routine_model import NextStep as NextStep
from skaction.detection._segmenter import CHUNK as CHUNK
from skaction.detection._segmenter import Segmenter as Segmenter
from skaction.detection._segmenter import runs as runs

__all__ = ["ActionDetector", "Candidate", "NextStep", "RoutineForecaster"]
