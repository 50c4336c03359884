"""Reads the benchmark sets that are kept as plain arrays, one ``.npz`` a set.

``frames`` holds the recordings end to end, and ``lengths`` splits it. Spans are the rows of
``span_recording``, ``span_label``, ``span_start`` and ``span_end``. ``bones`` index ``joints``.
"""

from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from skaction.preprocessing import Skeleton

SPAN_COLUMNS = ("span_recording", "span_label", "span_start", "span_end")


def load_field(folder: str | Path, name: str) -> Bunch:
    """Return a set's arrays by name, and ``data``, ``segments`` and ``skeleton`` (or ``None``)."""
    saved = Bunch(**np.load(next(Path(folder).rglob(f"{name}.npz"))))
    saved.update(data=None, segments=None, skeleton=None)
    if "frames" in saved:
        recordings = np.split(saved.pop("frames").astype(float), saved.lengths.cumsum()[:-1])
        saved.data = np.fromiter(recordings, object)
    if "span_label" in saved:
        saved.segments = [[] for _ in (saved.groups if saved.data is None else saved.data)]
        for recording, *span in zip(*(saved[column].tolist() for column in SPAN_COLUMNS)):
            saved.segments[recording].append(tuple(span))
    if "bones" in saved:
        bones = saved.joints[saved.bones].tolist()
        saved.skeleton = Skeleton(saved.joints.tolist(), bones, root=bones[0][0])
        if saved.data[0].shape[1] == 2 * len(saved.joints):
            saved.skeleton = saved.skeleton.pair()
    return saved
