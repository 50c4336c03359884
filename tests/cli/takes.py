"""Generated gestures, saved as users' tables. ``python takes.py FOLDER`` writes a set of takes."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from skaction.datasets import make_gestures
from skaction.io import write_segments
from skaction.preprocessing import resample

FPS = 30
LABELS = ("plié", "=wave, twice")


def gestures():
    return make_gestures(32, n_classes=2, n_subjects=4)


def save_table(path, frames, skeleton, fps=FPS):
    frames = resample(frames, from_fps=FPS, fps=fps)
    columns = [f"{joint}_{axis}" for joint in skeleton.joints for axis in "xyz"]
    table = pd.DataFrame(frames.reshape(len(frames), -1), columns=columns).round(4)
    table.insert(0, "time", table.index / fps)
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False)
    return path


def save_takes(folder):
    """Write takes/s1.csv to s4.csv, labels.csv for the first three, and truth.csv for the last."""
    data, segments = gestures(), {}
    for subject in range(1, 5):
        pieces, spans = [], []
        for index in np.flatnonzero(data.groups == subject):
            clip = data.data[index]
            pieces.append(clip[:1].repeat(20, axis=0))
            start = sum(map(len, pieces))
            spans.append((LABELS[data.target[index]], start, start + len(clip)))
            pieces.append(clip)
        frames = np.concatenate([*pieces, pieces[-1][-1:].repeat(20, axis=0)])
        fps = 60 if subject in (2, 4) else FPS
        save_table(folder / f"takes/s{subject}.csv", frames, data.skeleton, fps)
        segments[f"s{subject}.csv"] = spans
    write_segments({"s4.csv": segments.pop("s4.csv")}, folder / "truth.csv", FPS)
    write_segments(segments, folder / "labels.csv", FPS)


if __name__ == "__main__":
    save_takes(Path(sys.argv[1]))
