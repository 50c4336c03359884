from ._action_stream import ActionState as ActionState
from ._action_stream import ActionStream as ActionStream
from ._action_stream import spot as spot
from ._aliases import ActionDetector as ActionDetector
from ._aliases import Candidate as Candidate
from ._aliases import find_repetitions as find_repetitions
from ._scene_stream import SceneState as SceneState
from ._scene_stream import SceneStream as SceneStream
