"""Measure what ActionDetector finds, with defaults.

    python examples/benchmarks/spotting.py DATA_FOLDER [--test] [--parts streams clips ...]

By default it validates within the training side, on which everything is chosen. Sets without an
official split train on odd subjects. Without a folder, gestures are generated.
"""

import argparse
import pickle
import warnings
from collections.abc import Callable, Sequence
from time import process_time

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch
from stream_sets import SETS, VALIDATED, boosted_trees, split

from skaction import (
    ActionDetector,
    ActionStream,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
    Segment,
    datasets,
)
from skaction.evaluation import detection_delay, frame_scores, segment_f1
from skaction.preprocessing import PoseFeatures
from skaction.streaming import spot

Truth = Sequence[Sequence[Segment]]
#: The frames that are followed one by one, at most; and the accuracy asked of commitments.
MOST_FOLLOWED, ACCURACY = 30_000, 0.7


def table(
    columns: Sequence[str], names: Sequence[str], measure: Callable[[str], list[float]]
) -> None:
    """Print a row for each set, and their mean, in Markdown."""
    print("\n| Set | " + " | ".join(columns) + " |\n|" + "---|" * (1 + len(columns)))
    rows = []
    for name in [*names, "Mean"]:
        rows.append(measure(name) if name != "Mean" else np.mean(rows, axis=0))
        print(f"| {name} | " + " | ".join(f"{each:.1f}" for each in rows[-1]) + " |", flush=True)


def streams(options: argparse.Namespace) -> None:
    """The segment F1, live and offline, beside the rival's."""

    def measure(name: str) -> list[float]:
        skeleton, X, y, queries, truth = split(options.folder, name, test=options.test)
        answers, seconds = [], []
        for delay in (None, np.inf):
            began = process_time()
            detector = ActionDetector(skeleton, delay=delay).fit(X, y)
            seconds.append(process_time() - began)
            answers.append(detector.predict(queries))
        answers.append(boosted_trees(options.folder, name, test=options.test))
        by_class = frame_scores(truth, answers[0], by_class=True).values()
        frames = 100 * np.mean([each.f1 for each in by_class])
        return [*(100 * segment_f1(truth, found) for found in answers), frames, *seconds]

    columns = "Live", "Offline", "Boosted trees", "Mean frame F1, live", "Fit, s", "Offline fit, s"
    table(columns, options.sets, measure)


def follow(detector: ActionDetector, recordings: Sequence[np.ndarray], truth: Truth) -> list[float]:
    """Return the figures of ``FOLLOWED``, from a stream's states."""
    every = 1 + sum(map(len, recordings)) // MOST_FOLLOWED
    recordings, truth = recordings[::every], truth[::every]
    labels, waits, sure, right, commits = [], [], [], [], []
    for frames, segments in zip(recordings, truth):
        stream, true = ActionStream(detector, accuracy=ACCURACY), np.full(len(frames), None)
        for label, start, end, *_ in segments:
            true[start:end] = label
        states = [stream.update(frame) for frame in frames]
        labels.append([state.label for state in states])
        for t, state in enumerate(states):
            waits += [t + 1 - segment.end for segment in state.finished]
            if state.label is not None and true[t] is not None:
                sure.append(state.confidence)
                right.append(state.label == true[t])
            before = states[t - 1]
            if state.commit and not (t and before.commit and before.label == state.label):
                commits.append(state.label == true[t])
    named = np.nanmedian(detection_delay(truth, labels, average=False))
    made = len(commits) / sum(map(len, truth))
    return [
        named,
        np.median(waits),
        *(100 * np.mean(each or np.nan) for each in (sure, right, commits, made)),
    ]


FOLLOWED = (
    "Frames until named", "Frames until final", "Mean confidence", "Labels right",
    f"Commitments right at {ACCURACY}", "Commitments to 100 actions",
)  # fmt: skip


def live(options: argparse.Namespace) -> None:
    """What a stream says while actions are under way."""

    def measure(name: str) -> list[float]:
        skeleton, X, y, queries, truth = split(options.folder, name, test=options.test)
        return follow(ActionDetector(skeleton).fit(X, y), queries, truth)

    table(FOLLOWED, options.sets, measure)


def unlabelled(options: argparse.Namespace) -> None:
    """The segment F1 when a fifth of the training spans have no label."""

    def measure(name: str) -> list[float]:
        skeleton, X, y, queries, truth = split(options.folder, name, test=options.test)
        rng = np.random.default_rng(0)
        fewer = [[span for span in own if rng.random() > 0.2] for own in y]
        detectors = [
            ActionDetector(skeleton).fit(X, y),
            ActionDetector(skeleton).fit(X, fewer),
            ActionDetector(skeleton, unlabelled="ignore").fit(X, fewer),
        ]
        return [100 * detector.score(queries, truth) for detector in detectors]

    table(("All labelled", "A fifth unlabelled", 'The same, with "ignore"'), options.sets, measure)


def additions(options: argparse.Namespace) -> None:
    """The segment F1 when the last class is taught from three clips, with and without a refit."""

    def measure(name: str) -> list[float]:
        skeleton, X, y, queries, truth = split(options.folder, name, test=options.test)
        new = max(span.label for own in y for span in own)
        clips = [x[s.start : s.end] for x, own in zip(X, y) for s in own if s.label == new]
        clips = [clips[i] for i in np.linspace(0, len(clips) - 1, 3).astype(int)]
        rest = [without(x, own, new) for x, own in zip(X, y)]
        X, y = (list(each) for each in zip(*rest))
        refitted = ActionDetector(skeleton).fit(X + clips, y + [new] * 3)
        saved = pickle.dumps(ActionDetector(skeleton).fit(X, y))
        added = pickle.loads(saved).partial_fit(clips, [new] * 3)
        found = [each.predict(queries) for each in (refitted, added)]
        own = [100 * segment_f1(truth, each, by_class=True)[new] for each in found]
        return [
            *(100 * segment_f1(truth, each) for each in found),
            *own,
            len(pickle.dumps(added)) / 1e6,
        ]

    columns = "Refit", "partial_fit", "New class, refit", "New class, partial_fit", "Saved, MB"
    table(columns, [name for name in options.sets if name != "Falls"], measure)


def without(
    frames: np.ndarray, spans: Sequence[Segment], label: object
) -> tuple[np.ndarray, list[Segment]]:
    """Cut a class's spans out of a recording."""
    kept = np.ones(len(frames), bool)
    for span in spans:
        kept[span.start : span.end] &= span.label != label
    at = np.append(0, kept.cumsum()).tolist()
    others = [Segment(s.label, at[s.start], at[s.end]) for s in spans if at[s.start] < at[s.end]]
    return frames[kept], others


def joined(
    data: Bunch, chosen: np.ndarray, change: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> tuple[np.ndarray, Truth]:
    clips = [change(x) for x in data.data[chosen]]
    made = datasets.make_streams(clips, data.target[chosen], groups=data.groups[chosen])
    return made.streams, made.stream_segments


def load_clips(options: argparse.Namespace) -> tuple[Bunch, np.ndarray, np.ndarray]:
    """Return UTD-MHAD, and which clips train and which are joined into streams."""
    data = datasets.load_utd_mhad(options.folder)
    odd = data.groups % 2 == 1
    return (data, odd, ~odd) if options.test else (data, odd & (data.groups != 3), data.groups == 3)


def clips(options: argparse.Namespace) -> None:
    """A detector that has seen only trimmed clips."""
    (data, train, asked), rng = load_clips(options), np.random.default_rng(0)
    X, y, (recordings, truth) = data.data[train], data.target[train], joined(data, asked)
    model = ActionDetector(data.skeleton).fit(X, y)
    found = model.predict(recordings)
    print(
        f"\nFrom trimmed clips: segment F1 {segment_f1(truth, found):.1%}", describe(truth, found)
    )
    still = [x[0] + rng.normal(0, 0.01, (1800, *x.shape[1:])) for x in recordings[:10]]
    print(f"  segments in {len(still)} still minutes: {sum(map(len, model.predict(still)))}")
    raised = []
    for unknown in np.array_split(rng.permutation(np.unique(y)), 3):
        known = ~np.isin(y, unknown)
        found = ActionDetector(data.skeleton).fit(X[known], y[known]).predict(recordings)
        raised += [
            any(a.start <= (b.start + b.end) / 2 < a.end for b in own)
            for true, own in zip(truth, found)
            for a in true
            if a.label in unknown
        ]
    print(f"  clips of left-out classes that raise a segment: {np.mean(raised):.1%}")


def describe(truth: Truth, found: Truth) -> str:
    n_true, n_found = sum(map(len, truth)), sum(map(len, found))
    hits = segment_f1(truth, found) * (n_true + n_found) / 2
    return (
        f"(found {hits / n_true:.1%}, false detections an action {(n_found - hits) / n_true:.3f})"
    )


def few(options: argparse.Namespace) -> None:
    """Five classes, from one, two or three clips of each."""
    (data, train, asked), rng = load_clips(options), np.random.default_rng(0)
    X, y = data.data[train], data.target[train]
    for count in (1, 2, 3):
        truth, found = [], []
        for _ in range(20):
            five = rng.choice(np.unique(y), 5, replace=False)
            some = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:count] for c in five])
            recordings, true = joined(data, asked & np.isin(data.target, five))
            truth += true
            found += ActionDetector(data.skeleton).fit(X[some], y[some]).predict(recordings)
        print(f"From {count} clips a class, of five classes", describe(truth, found), flush=True)


def classifiers(options: argparse.Namespace) -> None:
    """Streams that make their detector from a classifier."""
    data, train, asked = load_clips(options)
    X, y, truth = data.data[train], data.target[train], joined(data, asked)[1]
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
        found = [spot(classifier, frames) for frames in joined(data, asked, change)[0]]
        print(f"Through {name}: {segment_f1(truth, found):.1%}")


def main() -> None:
    parts = streams, live, unlabelled, additions, clips, few, classifiers
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds the public data sets")
    parser.add_argument("--test", action="store_true", help="measure on the test side")
    parser.add_argument("--sets", nargs="+", choices=SETS)
    parser.add_argument("--parts", nargs="+", choices=by_name, default=["streams"])
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "accuracy=.* is out of reach")
    options.sets = options.sets or (SETS if options.test else VALIDATED)
    if not options.folder:
        data = datasets.make_gestures(24, n_classes=3)
        train = data.groups % 2 == 1
        model = ActionDetector(data.skeleton).fit(data.data[train], data.target[train])
        table(FOLLOWED, ["Generated"], lambda _: follow(model, *joined(data, ~train)))
    for name in options.parts if options.folder else ():
        by_name[name](options)


if __name__ == "__main__":
    main()
