"""Draw each display of skaction.plotting from generated data.

python examples/plots.py FOLDER      writes PNG files and a GIF into FOLDER (default: plots)
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from skaction import GTFClassifier, HoPTransformer, NearestPrototypeClassifier
from skaction.datasets import make_gestures, make_scenes, make_streams
from skaction.evaluation import truncate
from skaction.plotting import (
    AlignmentDisplay,
    ForecastDisplay,
    GraphMatchDisplay,
    ObservationCurveDisplay,
    PatternDisplay,
    TimelineDisplay,
)
from skaction.preprocessing import PoseFeatures, RemoveMeanPose


def draw_gestures() -> Iterator[tuple[str, Any]]:
    data = make_gestures(192, n_classes=8, noise=0.015)
    X, y, names = data.data, data.target, data.target_names
    model = make_pipeline(PoseFeatures(skeleton=data.skeleton), NearestPrototypeClassifier())

    _, ax = plt.subplots(figsize=(5, 3.6), layout="constrained")
    for name, metric in [("Open end (oe_soft_dtw)", "oe_soft_dtw"), ("Closed end (dtw)", "dtw")]:
        model.set_params(nearestprototypeclassifier__metric=metric)
        curve = ObservationCurveDisplay.from_estimator(
            model, X, y, groups=data.groups, name=name, ax=ax
        )
    yield "observation-curve", curve

    train = data.groups <= 4
    model.set_params(nearestprototypeclassifier__metric="oe_soft_dtw").fit(X[train], y[train])
    yield "forecast", ForecastDisplay.from_estimator(model, X[~train][2], display_labels=names)

    query = truncate(X[~train], 0.6)[0]
    alignment = AlignmentDisplay.from_estimator(model, query, expected=True, display_labels=names)
    yield "alignment", alignment

    joined = make_streams(X[~train], y[~train], n_actions=16, pause=25)
    timeline = TimelineDisplay.from_estimator(
        model, joined.streams[0], joined.stream_segments[0], fps=data.fps, display_labels=names
    )
    yield "timeline", timeline

    miner = make_pipeline(RemoveMeanPose(), HoPTransformer()).fit(X[train])
    liveliest = np.argmax([np.ptp(pattern, axis=0).sum() for pattern in miner[-1].codebook_])
    strip = PatternDisplay.from_estimator(
        miner, X[train], pattern=liveliest, skeleton=data.skeleton
    )
    yield "pattern", strip


def draw_scenes() -> Iterator[tuple[str, Any]]:
    data = make_scenes(73)
    X, y, query = data.data[:72], data.target[:72], data.data[72].head(20)
    model = GTFClassifier().fit(X, y)
    match = GraphMatchDisplay.from_estimator(model, query, X, display_labels=data.target_names)
    yield "graph-match", match


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", default="plots", type=Path, help="where to write")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for pictures in (draw_gestures(), draw_scenes()):
        for name, display in pictures:
            if isinstance(display, ForecastDisplay):
                display.save(path := folder / f"{name}.gif")
            else:
                display.figure_.savefig(path := folder / f"{name}.png", dpi=110)
            plt.close(display.figure_)
            print(path)


if __name__ == "__main__":
    main()
