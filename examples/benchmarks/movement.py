"""Counting and comparing repetitions on public sets, and the time that both take.

These sets have no training side. Defaults were chosen on one half of each, and the other half is
reported beside it. Without a folder, only the times are printed.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import planted
from field import load_field
from measure import best_time, print_cells, print_header
from sklearn.metrics import roc_auc_score
from sklearn.utils import Bunch

from skaction import ActionDetector, MovementComparator, datasets
from skaction.movement import find_repetitions, joint_angles
from skaction.preprocessing import from_keypoints

HALVES = {"chosen on": 0, "held out": 1}
#: UI-PRMD's exercises in which a knee bends.
LEG_EXERCISES = range(1, 6)
WORKOUTS = {"squat_a": "squat", "squat_b": "squat", "jumping_jack": "jack"}


def counted_sets(folder: str) -> Iterator[tuple[str, list[np.ndarray], np.ndarray]]:
    """Yield each set's name, its recordings and their counts."""
    for name in "barbell", "repcount":
        data = load_field(folder, name)
        some = data["count"] > 0
        yield name, list(data.data[some]), data["count"][some]
    data = load_field(folder, "ui-prmd")
    sets = [
        data.data[(data.labels == exercise) & (data.groups == person) & (data.correct == correct)]
        for exercise in range(1, 11)
        for person in range(1, 11)
        for correct in ((True, False) if (exercise + person) % 2 else (False, True))
    ]
    yield "UI-PRMD, joined", [np.concatenate(own) for own in sets], np.array(list(map(len, sets)))
    data = datasets.load_msrc12(folder, untrimmed=True)
    yield "MSRC-12", list(data.streams), np.array(list(map(len, data.stream_segments)))


def print_counts(name: str, found: np.ndarray, true: np.ndarray) -> None:
    errors = np.abs(found - true)
    near = [f"{np.mean(errors[half::2] <= 1):.1%}" for half in HALVES.values()]
    print_cells(
        name, len(true), *near, f"{np.mean(errors <= 1):.1%}", f"{np.mean(errors / true):.3f}"
    )


def counts(folder: str) -> None:
    print_header("Within one of the count", "Sets", *HALVES, "all", "Mean relative error")
    for name, recordings, true in counted_sets(folder):
        print_counts(name, np.array([len(find_repetitions(x)) for x in recordings]), true)


def detector_counts(folder: str) -> None:
    """Count each RepCount video with a detector that saw two other videos of each exercise."""
    data = load_field(folder, "repcount")
    kept = (data["count"] > 0) & (data.labels != "others")
    X, labels, true = data.data[kept], data.labels[kept], data["count"][kept]
    cuts = [[(y, *span) for span in find_repetitions(x)] for x, y in zip(X, labels)]
    place = np.array([np.sum(labels[:k] == y) for k, y in enumerate(labels)])
    print_header("A detector, within one", "Sets", *HALVES, "all", "Mean relative error")
    for pair in range(2):
        train = place // 2 == pair
        model = ActionDetector("mediapipe").fit(X[train], [cuts[k] for k in np.flatnonzero(train)])
        found = zip(model.predict(X[~train]), labels[~train])
        counted = np.array([sum(s.label == y for s in own) for own, y in found])
        print_counts(f"from videos {2 * pair + 1} and {2 * pair + 2}", counted, true[~train])


def workouts(folder: str) -> None:
    videos = {path.stem: np.load(path) for path in sorted(Path(folder).rglob("workouts/*.npz"))}
    print_header("Workout video", "Coordinates", "`find_repetitions`", "A detector from the others")
    for space in "fractions", "pixels", "world":
        X = {}
        for name, video in videos.items():
            X[name] = from_keypoints(video["world" if space == "world" else "image"])
            X[name] *= video["image_size"][[0, 1, 0]] if space == "pixels" else 1
        cuts = {k: [(y, *span) for span in find_repetitions(X[k])] for k, y in WORKOUTS.items()}
        for name in (*WORKOUTS, "walk"):
            others = [k for k in WORKOUTS if k != name]
            model = ActionDetector("mediapipe").fit(
                [X[k] for k in others], [cuts[k] for k in others]
            )
            labels, found = np.unique(
                [s.label for s in model.predict([X[name]])[0]], return_counts=True
            )
            detected = ", ".join(f"{n} {label}" for label, n in zip(labels, found)) or "none"
            print_cells(name, space, len(cuts[name]) if name in cuts else "", detected)


def exercises(folder: str) -> Iterator[tuple[int, Bunch]]:
    data = load_field(folder, "ui-prmd")
    for exercise in range(1, 11):
        own = {
            k: data[k][data.labels == exercise] for k in ("data", "groups", "correct", "repetition")
        }
        yield exercise, Bunch(**own, skeleton=data.skeleton)


def print_by_exercise(rows: dict[str, list[tuple[int, float]]], title: str) -> None:
    """Print each row's mean over the odd exercises, the even ones and all."""
    print_header(title, *HALVES, "all")
    for name, pairs in rows.items():
        exercise, values = np.array(pairs, float).T
        halves = [values[(exercise - 1) % 2 == half].mean() for half in HALVES.values()]
        print_cells(name, *(f"{mean:.3f}" for mean in (*halves, values.mean())))


def faulty(folder: str) -> None:
    rows = defaultdict(list)
    for exercise, own in exercises(folder):
        scores, coach = np.zeros(len(own.data)), MovementComparator(own.skeleton)
        for person in np.unique(own.groups):
            theirs = own.groups == person
            scores[theirs] = coach.fit(own.data[own.correct & ~theirs]).score_samples(
                own.data[theirs]
            )
            for count in 5, 1:
                train = theirs & own.correct & (own.repetition <= count)
                test = theirs & ~train
                margins = coach.fit(own.data[train]).decision_function(own.data[test])
                correct = own.correct[test]
                for name, value in (
                    ("AUC", roc_auc_score(correct, margins)),
                    ("Correct ones passed", np.mean(margins[correct] >= 0)),
                    ("Faulty ones caught", np.mean(margins[~correct] < 0)),
                ):
                    rows[f"{name}, from {count} of their own"].append((exercise, value))
        rows["AUC, from other people"].append((exercise, roc_auc_score(own.correct, scores)))
    print_by_exercise(rows, "UI-PRMD, faulty against correct")


def plant(
    frames: np.ndarray, own: Bunch, exercise: int
) -> Iterator[tuple[str, np.ndarray, list[str], str]]:
    """Yield each fault's name, the faulty repetition, and the parts and measure that it is in."""
    shallow = planted.half_depth(frames)
    before, after = (joint_angles(x, own.skeleton).agg(np.ptp).fillna(0) for x in (frames, shallow))
    lost = before - after
    yield "Half the depth", shallow, list(lost.index[lost >= lost.max() / 2]), "range"
    yield "Twice as fast", planted.twice_as_fast(frames), ["duration"], "seconds"
    for way in "forward", "backward", "sideways":
        leaning = planted.lean(frames, own.skeleton, way)
        yield f"A lean, {way}", leaning, ["trunk_lean"], "position"
    if exercise in LEG_EXERCISES:
        side = "left" if before.left_knee > before.right_knee else "right"
        yield (
            "A frozen knee",
            planted.frozen_knee(frames, own.skeleton, side),
            [f"{side}_knee"],
            "range",
        )


def faults(folder: str) -> None:
    """Plant faults in new people's repetitions, given ten references by five people."""
    rows = defaultdict(list)
    for exercise, own in exercises(folder):
        for side in range(2):
            train = own.correct & (own.groups % 2 == side) & np.isin(own.repetition, (3, 7))
            coach = MovementComparator(own.skeleton).fit(own.data[train])
            for k in np.flatnonzero(own.correct & (own.groups % 2 != side)):
                frames = own.data[k]
                whole, half = coach.decision_function([frames, planted.half_depth(frames)])
                results = {
                    "Correct, with an unusual row": coach.compare(frames).unusual.any(),
                    "Correct, and predicted -1": whole < 0,
                    "Half the depth scores worse": half < whole,
                }
                some = plant(frames, own, exercise) if own.repetition[k] % 3 == 2 else ()
                for name, faulty_frames, parts, measure in some:
                    first = coach.compare(faulty_frames).iloc[0]
                    results[f"{name}: first row"] = first.part in parts and first.measure == measure
                    results[f"{name}: unusual"] = first.unusual
                for name, value in results.items():
                    rows[name].append((exercise, value))
    print_by_exercise(rows, "Share of new people's repetitions")


def times() -> None:
    data = datasets.make_gestures(40, n_classes=1, n_subjects=1)
    joints = np.resize(np.arange(data.data[0].shape[1]), 33)
    minute = np.resize(np.concatenate(data.data)[:, joints], (1800, 33, 3))
    coach = MovementComparator(data.skeleton).fit(data.data[:10])
    print_header("Call", "Milliseconds")
    for name, call in {
        "`find_repetitions`, a minute of 33 joints": partial(find_repetitions, minute),
        "`find_repetitions`, ten minutes": partial(find_repetitions, np.tile(minute, (10, 1, 1))),
        "`MovementComparator.fit`, ten references": partial(coach.fit, data.data[:10]),
        "`MovementComparator.compare`": partial(coach.compare, data.data[10]),
    }.items():
        print_cells(name, f"{1000 * best_time(call):.0f}")


def main() -> None:
    parts = {part.__name__: part for part in (counts, detector_counts, workouts, faulty, faults)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds the public data sets")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    if arguments.folder:
        for name in arguments.parts:
            parts[name](arguments.folder)
    else:
        times()


if __name__ == "__main__":
    main()
