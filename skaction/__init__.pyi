from ._core import Segment as Segment
from ._scenes import Detection as Detection
from ._scenes import Entity as Entity
from ._scenes import Scene as Scene
from ._warm_up import warm_up as warm_up
from .detection import ActionDetector as ActionDetector
from .detection import NextStep as NextStep
from .detection import RoutineForecaster as RoutineForecaster
from .graphs import GTFClassifier as GTFClassifier
from .movement import MovementComparator as MovementComparator
from .patterns import Chi2SVC as Chi2SVC
from .patterns import HoPTransformer as HoPTransformer
from .prototypes import CalibratedEarlyClassifier as CalibratedEarlyClassifier
from .prototypes import NearestPrototypeClassifier as NearestPrototypeClassifier
from .prototypes import PrefixClassifier as PrefixClassifier
from .prototypes import PrototypeKernelClassifier as PrototypeKernelClassifier
from .streaming import ActionStream as ActionStream
from .streaming import SceneStream as SceneStream

__version__: str
