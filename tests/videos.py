"""Writing small videos, with the flags that cameras set."""

import struct
from fractions import Fraction

import numpy as np
import pytest

#: The display matrix of a phone held upright: a quarter turn clockwise.
QUARTER_TURN = np.array([[0, 1], [-1, 0]])


def save_video(
    path, images, *, fps=30, codec="mpeg4", options=None, ticks=None, pixel_aspect=None, sound=0
):
    """Save RGB images, shown at ``ticks`` of 1 / fps, beside so many seconds of silence."""
    av = pytest.importorskip("av")
    path.parent.mkdir(parents=True, exist_ok=True)
    index_first = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", container_options=index_first) as container:
        stream = container.add_stream(codec, rate=fps, options=options)
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt, stream.bit_rate = "yuvj420p" if codec == "mjpeg" else "yuv420p", 2_000_000
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if sound:
            track = container.add_stream("pcm_s16le", rate=8000, layout="mono")
            for start in range(0, int(8000 * sound), 800):
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), layout="mono")
                silence.sample_rate, silence.pts = 8000, start
                container.mux(track.encode(silence))
        for tick, image in zip(ticks or range(len(images)), images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = tick, Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def set_display_matrix(path, matrix):
    """Write into an MP4 file's track header how a player should turn and mirror it."""
    content = bytearray(path.read_bytes())
    (a, b), (c, d) = np.asarray(matrix) << 16
    at = content.index(b"tkhd") + 44
    content[at : at + 20] = struct.pack(">5i", a, b, 0, c, d)
    path.write_bytes(content)
    return path
