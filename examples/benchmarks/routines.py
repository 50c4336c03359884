"""Measures RoutineForecaster: the next step, its time and missed steps, from true steps and live.

    python examples/benchmarks/routines.py FOLDER            from the true steps
    python examples/benchmarks/routines.py FOLDER --live     over a detector, on 50 Salads
    python examples/benchmarks/routines.py --speed           on generated runs

With ``--validate``, only the training side of one fold is used, and it is split again.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from field import load_field

from skaction import RoutineForecaster, Segment
from skaction.datasets import load_cad120

Run = list[Segment]
#: The shares of the present step that have passed when the next one's time is asked for.
SHARES = (0.0, 0.25, 0.5, 0.75)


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--runs", type=int, help="train on only so many")
    options = parser.parse_args()
    true_steps(options.folder, options.validate, options.runs)
