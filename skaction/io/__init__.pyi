from ._folder import load_folder as load_folder
from ._read import read_recording as read_recording
from ._scene import read_scene as read_scene
