"""Measures RoutineForecaster: the next step, its time and missed steps, from true steps and live.

    python examples/benchmarks/routines.py FOLDER            from the true steps
    python examples/benchmarks/routines.py FOLDER --live     over a detector
    python examples/benchmarks/routines.py                   times, on generated runs

With ``--validate``, only the training side of one fold is used, and it is split again.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from field import load_field
from measure import best_time, print_cells, print_header
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from stream_sets import split

from skaction import ActionDetector, ActionStream, RoutineForecaster, Scene, Segment
from skaction.datasets import load_cad120, make_routines
from skaction.preprocessing import SceneFeatures

Run = list[Segment]
#: The shares of the present step that have passed when the next one's time is asked for.
SHARES = (0.0, 0.25, 0.5, 0.75)
#: A stream is asked for its missed steps every so many frames.
CHECKED_EVERY = 10


def load_runs(folder: str, name: str) -> tuple[list[Run], np.ndarray]:
    """Return a set's runs, and the fold of each."""
    data = load_cad120(folder) if name == "cad120" else load_field(folder, name)
    return [[Segment(*span) for span in run] for run in data.segments], data.get(
        "fold", data.groups
    )


def splits(folds: np.ndarray, validate: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    usable = folds != folds.max() if validate else np.ones(len(folds), bool)
    for fold in np.unique(folds[usable]):
        yield np.flatnonzero(usable & (folds != fold)), np.flatnonzero(folds == fold)


def measure_true_steps(train: Sequence[Run], test: Sequence[Run], found: dict[str, list]) -> None:
    """Add an entry to ``found`` for each step, moment, run or omission of ``test``."""
    routine = RoutineForecaster().fit(train)
    successors, lengths = defaultdict(Counter), defaultdict(list)
    for before, step in (pair for run in train for pair in pairwise(run)):
        successors[before.label][step.label] += 1
        lengths[before.label].append(step.start - before.start)
    for run in test:
        for k, (before, step) in enumerate(pairwise(run), start=1):
            likeliest = routine.next_steps(run[:k])[0]
            found["Next step"].append(likeliest.label == step.label)
            found["Its mean probability"].append(likeliest.probability)
            commonest = [label for label, _ in successors[before.label].most_common(1)]
            found["Commonest successor"].append(commonest == [step.label])
            for share in SHARES:
                now = before.start + max(1, int(share * (before.end - before.start)))
                steps = {each.label: each for each in routine.next_steps(run[:k], now)}
                own, true = steps.get(step.label, steps[None]), step.start - now
                by_median = before.start + np.median(lengths[before.label] or [0]) - now
                found["error"].append(abs(own.frames_until - true))
                found["median's error"].append(abs(max(by_median, 0) - true))
                found["Intervals cover"].append(own.interval[0] <= true <= own.interval[1])
        alarms = [routine.missed_steps(run[:k]) for k in range(len(run))]
        alarms.append(routine.missed_steps(run, finished=True))
        found["Correct runs with an alarm"].append(any(alarms))
        for label in {step.label for step in run}:
            rest = [step for step in run if step.label != label]
            found["Omissions caught"].append(label in routine.missed_steps(rest, finished=True))
            found["Caught before the end"].append(label in routine.missed_steps(rest))


def print_table(columns: dict[str, dict[str, float]]) -> None:
    print("| In percent |", " | ".join(columns), "|\n|" + "---|" * (len(columns) + 1))
    for row in next(iter(columns.values())):
        print(f"| {row} |", " | ".join(f"{100 * own[row]:.1f}" for own in columns.values()), "|")


def true_steps(folder: str, validate: bool, n_runs: int | None) -> None:
    columns = {}
    for name in "salad-steps", "cad120", "gtea":
        (runs, folds), found = load_runs(folder, name), defaultdict(list)
        for train, test in splits(folds, validate):
            train = np.sort(np.random.default_rng(0).permutation(train)[:n_runs])
            measure_true_steps([runs[k] for k in train], [runs[k] for k in test], found)
        means = {row: np.mean(values) for row, values in found.items()}
        means["Error of the time, of the median's"] = means.pop("error") / means.pop(
            "median's error"
        )
        columns[name] = means
    print_table(columns)


def follow(stream: ActionStream, frames: Sequence[object], cuts: Sequence[int]) -> tuple[list, set]:
    """Return the likeliest next step at each cut, and all steps that are missed at some time."""
    stream.reset()
    named, missed = [], set()
    for end in sorted({*cuts, *range(CHECKED_EVERY, len(frames), CHECKED_EVERY), len(frames)}):
        state = stream.extend(frames[stream.n_frames : end])
        missed.update(state.missed_steps)
        named += [state.next_steps[0].label] * cuts.count(end)
    return named, missed


def measure_live(
    model: BaseEstimator, runs: Sequence[Run], X: Sequence, truth: Sequence[Run], found: dict
) -> None:
    routine = RoutineForecaster().fit(runs)
    stream = ActionStream(model, routine=routine)
    for index, (recording, run) in enumerate(zip(X, truth)):
        frames = recording
        if isinstance(recording, Scene):
            frames = [recording.detections(t) for t in range(recording.n_frames)]
        cuts = [step.end - (step.end - step.start) // 4 for step in run[:-1]]
        named, missed = follow(stream, frames, cuts)
        found["Next step"] += [label == step.label for label, step in zip(named, run[1:])]
        found["From the true steps"] += [
            routine.predict([run[:k]])[0] == run[k].label for k in range(1, len(run))
        ]
        found["Correct runs with an alarm"].append(bool(missed))
        for label in sorted({step.label for step in run})[index % 3 :: 3]:  # a third, for speed
            kept = np.ones(len(frames), bool)
            for step in run:
                kept[step.start : step.end] &= step.label != label
            missed = follow(stream, [frames[t] for t in np.flatnonzero(kept)], [])[1]
            found["Omissions caught"].append(label in missed)


def live(folder: str, validate: bool) -> None:
    columns = defaultdict(lambda: defaultdict(list))
    for name in ("Salads",) if validate else ("Salads", "GTEA"):
        _, X, y, queries, truth = split(folder, name, test=not validate)
        measure_live(ActionDetector().fit(X, y), y, queries, truth, columns[name])
    scenes, (runs, folds) = load_cad120(folder).data, load_runs(folder, "cad120")
    train, test = list(splits(folds, validate))[-1]
    y, truth = ([runs[k] for k in side] for side in (train, test))
    model = make_pipeline(SceneFeatures(), ActionDetector()).fit(scenes[train], y)
    measure_live(model, y, scenes[test], truth, columns["CAD-120, one person"])
    print_table({name: {k: np.mean(v) for k, v in own.items()} for name, own in columns.items()})


def speed() -> None:
    print_header("Call", "Milliseconds")
    for count in 100, 10_000:
        fit = partial(RoutineForecaster().fit, make_routines(count).segments)
        print_cells(f"`fit`, {count:,} runs", f"{1e3 * best_time(fit, 1):.0f}")
    data = make_routines(24, data="signals")
    routine = RoutineForecaster().fit(data.segments[:20])
    ask = partial(routine.next_steps, data.segments[20][:3])
    print_cells("`next_steps`", f"{1e3 * best_time(ask):.2f}")
    detector = ActionDetector().fit(data.data[:4], data.segments[:4])
    for name, own in {"without a routine": None, "with it": routine}.items():
        stream, frames = ActionStream(detector, routine=own), np.concatenate(data.data[20:])
        times = [1e3 * best_time(partial(stream.update, frame), 1) for frame in frames]
        print_cells(f"`update` {name}, median", f"{np.median(times):.2f}")
        print_cells(f"`update` {name}, 99th percentile", f"{np.percentile(times, 99):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--live", action="store_true")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--runs", type=int, help="train on only so many")
    options = parser.parse_args()
    if options.folder is None:
        speed()
    elif options.live:
        live(options.folder, options.validate)
    else:
        true_steps(options.folder, options.validate, options.runs)
