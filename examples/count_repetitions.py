"""From MediaPipe tables of continuous repetitions to a live count, with no cuts by hand.

The folder holds one set of an exercise a file, as ``<exercise>/<person>_<take>.csv``, at any frame
rates. Without a folder, the example writes one of generated people.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from skaction import ActionDetector, ActionStream
from skaction.datasets import make_gestures
from skaction.io import load_folder
from skaction.preprocessing import Skeleton, resample
from skaction.streaming import find_repetitions

FPS = 30


def main(folder: Path | str) -> None:
    sets = load_folder(folder, "{label}/{subject}_*.csv", fps=FPS)
    X, y, live = sets.data, sets.target_names[sets.target], sets.groups == sets.groups[-1]
    cuts = [
        [(label, *span) for span in find_repetitions(x)] for x, label in zip(X[~live], y[~live])
    ]
    print(f"Learning from {sum(map(len, cuts))} repetitions in {len(cuts)} sets")
    detector = ActionDetector(sets.skeleton).fit(X[~live], cuts, groups=sets.groups[~live])

    # The last person's sets stand in for a camera that drops a third of its frames.
    for frames, label in zip(X[live], y[live]):
        stream, counts = ActionStream(detector, fps=FPS), Counter()
        for t in np.flatnonzero(np.random.default_rng(0).random(len(frames)) > 1 / 3):
            counts.update(s.label for s in stream.update(frames[t], time=t / FPS).finished)
        counts.update(segment.label for segment in stream.finish())
        print(f"{sets.groups[-1]} does {label}: counted {dict(counts)}")


def write_tables(folder: Path) -> None:
    """Save sets of five generated gestures as MediaPipe's landmarks, at several frame rates."""
    gestures, rng = make_gestures(60, n_classes=3, n_subjects=4), np.random.default_rng(0)
    landmarks, joints = Skeleton.named("mediapipe").joints, list(gestures.skeleton.joints)
    stand_ins = {"pinky": "hand", "index": "hand", "thumb": "hand", "heel": "ankle"}

    def nearest_joint(landmark: str) -> int:
        side, _, part = landmark.removesuffix("_index" if "foot" in landmark else "").partition("_")
        name = f"{side}_{stand_ins.get(part, part)}"
        return joints.index(name if name in joints else "head")

    sources = [nearest_joint(landmark) for landmark in landmarks]
    offsets = rng.normal(0, 0.02, (len(landmarks), 3))
    columns = [f"{name}_{axis}" for name in landmarks for axis in ("x", "y", "z", "visibility")]
    for person, label in sorted(set(zip(gestures.groups, gestures.target))):
        clips = gestures.data[(gestures.groups == person) & (gestures.target == label)]
        clip = np.concatenate([each - each[0, 0] for each in clips])
        fps = (15, 24, 30, 60)[person % 4]
        points = resample(clip[:, sources] + offsets, from_fps=gestures.fps, fps=fps) * [1, -1, 1]
        visibility = np.where(rng.random(points.shape[:2]) < 0.02, 0.05, 0.95)
        visibility[0] = 0.95
        table = pd.DataFrame(
            np.dstack([points, visibility]).reshape(len(points), -1), columns=columns
        )
        table.insert(0, "timestamp_ms", np.arange(len(table)) * 1000 / fps)
        path = folder / f"exercise {'ABC'[label]}" / f"person{person}_1.csv"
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
