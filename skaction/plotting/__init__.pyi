from ._alignment import AlignmentDisplay as AlignmentDisplay
from ._comparison import ComparisonDisplay as ComparisonDisplay
from ._curve import ObservationCurveDisplay as ObservationCurveDisplay
from ._explanation import ExplanationDisplay as ExplanationDisplay
from ._forecast import ForecastDisplay as ForecastDisplay
from ._graphs import GraphMatchDisplay as GraphMatchDisplay
from ._pattern import PatternDisplay as PatternDisplay
from ._timeline import TimelineDisplay as TimelineDisplay
