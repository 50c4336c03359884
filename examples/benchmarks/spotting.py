"""Measure what ActionDetector and find_repetitions find, with defaults.

    python examples/benchmarks/spotting.py DATA_FOLDER [--parts streams clips counts workouts]

Sets without an official split train on odd subjects. Without a folder, gestures are generated.
"""

import argparse
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skaction import (
    ActionDetector,
    ActionStream,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
    datasets,
)
from skaction.evaluation import detection_delay, segment_f1
from skaction.preprocessing import PoseFeatures, from_keypoints
from skaction.streaming import find_repetitions, spot

N_FOLLOWED = 8


def overlap(a: Any, b: Any) -> int:
    return min(a.end, b.end) - max(a.start, b.start)


def pick(items: list[Any], chosen: np.ndarray) -> list[Any]:
    return [items[i] for i in np.flatnonzero(chosen)]


def follow(model: Any, recordings: Any, truth: list[Any]) -> None:
    """Print the frames until an action is named and until it is final, and its confidence."""
    labels, waits, sure, right = [], [], [], []
    for frames, segments in zip(recordings[:N_FOLLOWED], truth):
        stream = ActionStream(model)
        states = [stream.update(frame) for frame in frames]
        labels.append([state.label for state in states])
        waits += [t + 1 - s.end for t, state in enumerate(states) for s in state.finished]
        for label, start, end, *_ in segments:
            named = [state for state in states[start:end] if state.label is not None]
            sure += [state.confidence for state in named]
            right += [state.label == label for state in named]
    named = np.nanmedian(detection_delay(truth[:N_FOLLOWED], labels, average=False))
    print(
        f"  median frames until named {named:.0f}, from the end until final {np.median(waits):.0f}"
    )
    print(f"  during actions: mean confidence {np.mean(sure):.1%}, right {np.mean(right):.1%}")


def streams(folder: str) -> None:
    for name, data in [
        ("SHREC'21", datasets.load_shrec21(folder)),
        ("HAPT", datasets.load_hapt(folder)),
        ("UTKinect", datasets.load_utkinect(folder)),
        ("MSRC-12", datasets.load_msrc12(folder, untrimmed=True)),
    ]:
        test, began = data.get("stream_is_test", data.stream_groups % 2 == 0), process_time()
        model = ActionDetector(data.skeleton)
        model.fit(data.streams[~test], pick(data.stream_segments, ~test))
        seconds, truth = process_time() - began, pick(data.stream_segments, test)
        found = model.predict(data.streams[test])
        print(f"{name}: segment F1 {segment_f1(truth, found):.1%}, fit {seconds:.1f} s")
        # The contest's measures: a detection covers half of a gesture of its label.
        n_true, n_found = sum(map(len, truth)), sum(map(len, found))
        hits = sum(
            any(a.label == b.label and 2 * overlap(a, b) >= a.end - a.start for b in own)
            for true, own in zip(truth, found)
            for a in true
        )
        print(f"  detected {hits / n_true:.1%}, false a gesture {(n_found - hits) / n_true:.3f}")
        follow(model, data.streams[test], truth)


def joined(data: Bunch, chosen: np.ndarray, change: Any = lambda x: x) -> tuple[Any, list[Any]]:
    clips = [change(x) for x in data.data[chosen]]
    made = datasets.make_streams(clips, data.target[chosen], groups=data.groups[chosen])
    return made.streams, made.stream_segments


def clips(data: Bunch) -> None:
    train, rng = data.groups % 2 == 1, np.random.default_rng(0)
    X, y, (recordings, truth) = data.data[train], data.target[train], joined(data, ~train)
    model = ActionDetector(data.skeleton).fit(X, y)
    print(f"From trimmed clips: segment F1 {model.score(recordings, truth):.1%}")
    follow(model, recordings, truth)
    still = [x[0] + rng.normal(0, 0.01, (1800, *x.shape[1:])) for x in recordings[:10]]
    print(f"  segments in {len(still)} still minutes: {sum(map(len, model.predict(still)))}")

    names = data.skeleton.joints
    other = [
        n.replace("left", "right") if "left" in n else n.replace("right", "left") for n in names
    ]
    twins, turn = [names.index(n) for n in other], Rotation.from_euler("y", 45, True).as_matrix()
    nearest = make_pipeline(PoseFeatures(data.skeleton), NearestPrototypeClassifier()).fit(X, y)
    kernel = PrototypeKernelClassifier(data.skeleton).fit(X, y)
    for name, classifier, change in [
        ("nearest prototype", nearest, lambda x: x),
        ("kernel classifier", kernel, lambda x: x),
        ("kernel classifier, mirrored", kernel, lambda x: x[:, twins] * [-1, 1, 1]),
        ("kernel classifier, turned 45 degrees", kernel, lambda x: x @ turn),
    ]:
        found = [spot(classifier, frames) for frames in joined(data, ~train, change)[0]]
        print(f"  through {name}: {segment_f1(truth, found):.1%}")

    raised, classes = [], np.unique(y)
    for unknown in np.array_split(rng.permutation(classes), 3):
        known = ~np.isin(y, unknown)
        found = ActionDetector(data.skeleton).fit(X[known], y[known]).predict(recordings)
        raised += [
            any(a.start <= (b.start + b.end) / 2 < a.end for b in own)
            for true, own in zip(truth, found)
            for a in true
            if a.label in unknown
        ]
    print(f"  clips of left-out classes that raise a segment: {np.mean(raised):.1%}")
    for count in (1, 2, 3):
        hits = []
        for _ in range(12):
            five = rng.choice(classes, 5, replace=False)
            few = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:count] for c in five])
            tried, true = joined(data, ~train & np.isin(data.target, five))
            found = ActionDetector(data.skeleton).fit(X[few], y[few]).predict(tried)
            hits += [
                any(segment_f1([a], [b]) for b in own)
                for each, own in zip(true, found)
                for a in each
            ]
        print(f"  found from {count} clips a class, of five classes: {np.mean(hits):.1%}")


def counts(folder: str) -> None:
    data = datasets.load_msrc12(folder, untrimmed=True)
    labels, test = [own[0].label for own in data.stream_segments], data.stream_groups % 2 == 0
    truth = np.array([len(own) for own in data.stream_segments])
    cuts = [[(y, *span) for span in find_repetitions(x)] for x, y in zip(data.streams, labels)]
    near = np.abs([len(own) for own in cuts] - truth) <= 1
    print(
        f"find_repetitions within one: {near.mean():.1%} of MSRC-12, {near[test].mean():.1%} even"
    )
    model = ActionDetector(data.skeleton).fit(data.streams[~test], pick(cuts, ~test))
    found = model.predict(data.streams[test])
    counted = [sum(s.label == y for s in own) for own, y in zip(found, pick(labels, test))]
    print(f"  a detector trained on its cuts: {np.mean(np.abs(counted - truth[test]) <= 1):.1%}")


def workouts(folder: str) -> None:
    videos = {path.stem: np.load(path) for path in sorted(Path(folder).rglob("workouts/*.npz"))}
    for square in (False, True):
        X = {}
        for name, video in videos.items():
            size = video["image_size"][[0, 1, 0]] / video["image_size"].min()
            X[name] = from_keypoints(video["image"]) * size**square
        labels = {"squat_a": "squat", "squat_b": "squat", "jumping_jack": "jack"}
        cuts = {k: [(y, *span) for span in find_repetitions(X[k])] for k, y in labels.items()}
        print("Workouts, in square pixels" if square else "Workouts, in fractions of the image")
        for name in "squat_a", "squat_b", "walk":
            others = [k for k in X if k != name]
            model = ActionDetector("mediapipe")
            model.fit([X[k] for k in others], [cuts.get(k, []) for k in others])
            print(f"  {name} left out:", *(s.label for s in model.predict([X[name]])[0]))


def main() -> None:
    parts = {
        "streams": streams,
        "clips": lambda folder: clips(datasets.load_utd_mhad(folder)),
        "counts": counts,
        "workouts": workouts,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds the public data sets")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    if not arguments.folder:
        data = datasets.make_gestures(24, n_classes=3)
        train = data.groups % 2 == 1
        model = ActionDetector(data.skeleton).fit(data.data[train], data.target[train])
        follow(model, *joined(data, ~train))
    for part in arguments.parts if arguments.folder else ():
        parts[part](arguments.folder)


if __name__ == "__main__":
    main()
