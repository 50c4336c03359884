"""From a folder of MediaPipe tables to a confusion matrix at 40% observed and a live count.

The folder holds one repetition a file, as ``<exercise>/<person>_<take>.csv``, at any frame rates.
Without a folder, the example writes one of generated people.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from skaction import ActionStream, NearestPrototypeClassifier
from skaction.datasets import make_gestures, make_streams
from skaction.evaluation import cross_val_predict_early
from skaction.io import load_folder
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton, resample

FPS = 30


def main(folder: Path | str) -> None:
    clips = load_folder(folder, "{label}/{subject}_*.csv", fps=FPS)
    X, y, people = clips.data, clips.target_names[clips.target], clips.groups
    model = make_pipeline(FillGaps(), PoseFeatures(clips.skeleton), NearestPrototypeClassifier())

    early = cross_val_predict_early(model, X, y, groups=people, ratios=[0.4])[0]
    print(f"Unseen people, 40% observed: {np.mean(early == y):.0%} right")
    print(pd.crosstab(y, early, rownames=["true"], colnames=["predicted"]))

    # The last person's clips, joined, stand in for a camera that drops a third of its frames.
    live = people == people[-1]
    workout = make_streams(X[live], y[live], n_actions=live.sum(), pause=FPS // 2).streams[0]
    arrived = np.flatnonzero(np.random.default_rng(0).random(len(workout)) > 1 / 3)

    stream, counts = ActionStream(model.fit(X[~live], y[~live]), fps=FPS), Counter()
    print(f"\nLive, with {people[-1]}:")
    for frame, seconds in zip(workout[arrived], arrived / FPS):
        for segment in stream.update(frame, time=seconds).finished:
            counts[segment.label] += 1
            print(f"{seconds:6.1f} s  {segment.label}: {counts[segment.label]}")
    counts.update(segment.label for segment in stream.finish())
    print("Counted:  ", dict(sorted(counts.items())))
    print("Performed:", dict(sorted(Counter(y[live].tolist()).items())))


def write_tables(folder: Path) -> None:
    """Save generated gestures as MediaPipe's 33 landmarks, filmed at 15 to 60 frames a second."""
    gestures, rng = make_gestures(72, n_classes=4, n_subjects=6), np.random.default_rng(0)
    landmarks, joints = Skeleton.named("mediapipe").joints, list(gestures.skeleton.joints)
    stand_ins = {"pinky": "hand", "index": "hand", "thumb": "hand", "heel": "ankle"}

    def nearest_joint(landmark: str) -> int:
        side, _, part = landmark.removesuffix("_index" if "foot" in landmark else "").partition("_")
        name = f"{side}_{stand_ins.get(part, part)}"
        return joints.index(name if name in joints else "head")

    sources = [nearest_joint(landmark) for landmark in landmarks]
    offsets = rng.normal(0, 0.02, (len(landmarks), 3))
    columns = [f"{name}_{axis}" for name in landmarks for axis in ("x", "y", "z", "visibility")]
    for take, (clip, label, person) in enumerate(
        zip(gestures.data, gestures.target, gestures.groups)
    ):
        fps = (15, 24, 30, 60)[person % 4]
        points = resample(clip[:, sources] + offsets, from_fps=gestures.fps, fps=fps) * [1, -1, 1]
        visibility = np.where(rng.random(points.shape[:2]) < 0.02, 0.05, 0.95)
        visibility[0] = 0.95
        table = pd.DataFrame(
            np.dstack([points, visibility]).reshape(len(points), -1), columns=columns
        )
        table.insert(0, "timestamp_ms", np.arange(len(table)) * 1000 / fps)
        path = folder / f"exercise {'ABCD'[label]}" / f"person{person}_{take}.csv"
        path.parent.mkdir(exist_ok=True)
        table.round(4).to_csv(path, index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    if given := parser.parse_args().folder:
        main(given)
    else:
        with tempfile.TemporaryDirectory() as generated:
            write_tables(Path(generated))
            main(generated)
