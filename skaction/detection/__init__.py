"""What is learnt from untrimmed recordings."""

from skaction.detection._detector import ActionDetector as ActionDetector
from skaction.detection._detector import as_segments as as_segments
from skaction.detection._detector import choose_rules as choose_rules
from skaction.detection._points import sketch as sketch
from skaction.detection._points import with_describer as with_describer
from skaction.detection._routine import NextStep as NextStep
from skaction.detection._routine import RoutineForecaster as RoutineForecaster
from skaction.detection._search import CHUNK as CHUNK
from skaction.detection._search import Rules as Rules
from skaction.detection._search import Search as Search
from skaction.detection._spotter import Candidate as Candidate
from skaction.detection._spotter import Spotter as Spotter

__all__ = ["ActionDetector", "Candidate", "NextStep", "RoutineForecaster"]
