from ._folder import load_folder as load_folder
from ._images import read_frames as read_frames
from ._pose import PoseEstimator as PoseEstimator
from ._read import read_recording as read_recording
from ._scene import read_scene as read_scene
from ._segments import read_segments as read_segments
from ._segments import write_segments as write_segments
