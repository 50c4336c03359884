from ._action_stream import ActionState as ActionState
from ._action_stream import ActionStream as ActionStream
from ._action_stream import spot as spot
from ._scene_stream import SceneState as SceneState
from ._scene_stream import SceneStream as SceneStream
