import struct

import pytest


@pytest.fixture
def write(tmp_path):
    """Save text exactly as given, and return its path."""

    def save(text, name="clip.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def film(tmp_path):
    """Save RGB images as a video, and return its path."""
    cv2 = pytest.importorskip("cv2")

    def save(images, name="clip.mp4", fps=30):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        codec = cv2.VideoWriter_fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
        writer = cv2.VideoWriter(str(path), codec, fps, images[0].shape[1::-1])
        for image in images:
            writer.write(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        writer.release()
        return path

    return save


@pytest.fixture
def flag_turned():
    """Mark an MP4 file, as a phone does, to be turned a quarter clockwise when it is shown."""

    def flag(path):
        content = bytearray(path.read_bytes())
        matrix = content.rindex(b"tkhd") + 44
        content[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
        path.write_bytes(content)
        return path

    return flag
