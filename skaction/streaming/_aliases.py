"""Names that other packages define, and that the manual also imports from here."""

from skaction.detection import ActionDetector as ActionDetector
from skaction.detection import Candidate as Candidate
from skaction.movement import find_repetitions as find_repetitions
