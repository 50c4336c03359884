"""SLEAP's ``.slp`` and analysis ``.h5`` files."""

import os
from typing import TYPE_CHECKING

import numpy as np

from skaction.io._faults import parsing
from skaction.io._joints import in_own_layout, mark_lost
from skaction.io._recording import Options, Recording

if TYPE_CHECKING:
    from sleap_io import Labels

#: How far into an HDF5 file to look for the names by which pandas marks its own.
_HEAD = 1 << 16
_PICKLED = (
    "pandas wrote it, as it does for DeepLabCut, and keeps the names of the columns as pickles, "
    "which can run code. Read DeepLabCut's CSV export instead (save_as_csv=True, or "
    "deeplabcut.analyze_videos_converth5_to_csv)."
)


def read_sleap(path: str, options: Options) -> Recording:
    """Read every animal in each frame of one video. Corrections by hand replace predictions."""
    with open(path, "rb") as file:
        head = file.read(_HEAD)
    if b"df_with_missing" in head or b"pandas_type" in head or options.source == "deeplabcut":
        raise ValueError(_PICKLED)
    labels, n_frames = _load(os.path.abspath(path))  # sleap-io would fetch a path that is a URL
    if len({id(frame.video) for frame in labels.labeled_frames}) > 1:
        raise ValueError("it holds several videos. Export an analysis file for each from SLEAP.")
    found = [
        (frame.frame_idx, animal)
        for frame in sorted(labels.labeled_frames, key=lambda frame: frame.frame_idx)
        for animal in (*frame.user_instances, *frame.unused_predictions)
    ]
    if not found:
        raise ValueError("nobody is found in any frame.")
    skeleton = found[0][1].skeleton
    if any(animal.skeleton.node_names != skeleton.node_names for _, animal in found):
        raise ValueError("its animals have different skeletons. Export each kind apart.")

    points = np.array([animal.numpy() for _, animal in found], dtype=np.float64)
    scores = np.full(points.shape[:2], np.nan)
    for row, (_, animal) in enumerate(found):
        if "score" in animal.points.dtype.names and animal.points["score"].any():
            scores[row] = animal.points["score"]
    recording = Recording(
        mark_lost(points, scores, options),
        names=tuple(skeleton.node_names),
        numbers=np.arange(max(n_frames, found[-1][0] + 1)),
        frames=np.array([frame for frame, _ in found], dtype=np.intp),
        ids=np.array([animal.track.name if animal.track else "" for _, animal in found]),
    )
    return in_own_layout(recording, np.array(skeleton.edge_inds), options)


def _load(path: str) -> tuple["Labels", int]:
    """Return a file's content without opening its video, and the video's length or 0."""
    try:
        import h5py
        import sleap_io
    except ImportError as error:
        raise ImportError(
            f'SLEAP\'s files need the extra "sleap" ({error}). In a clone, run pip install '
            '".[sleap]" for skaction[sleap]. Its CSV export needs no extra.'
        ) from error
    with parsing(), h5py.File(path) as file:
        occupancy = file["track_occupancy"].size if "track_occupancy" in file else None
        is_project = "frames" in file
    if occupancy is not None:
        with parsing(KeyError):
            labels = sleap_io.load_analysis_h5(path, video=sleap_io.Video("", open_backend=False))
        return labels, occupancy // max(len(labels.tracks), 1)
    if not is_project:
        raise ValueError("it is not SLEAP's. From DeepLabCut, read the CSV export.")
    with parsing(KeyError):
        labels = sleap_io.load_slp(path, open_videos=False)
    video = labels.labeled_frames[0].video.backend_metadata if labels.labeled_frames else {}
    return labels, (video.get("shape") or [0])[0]
