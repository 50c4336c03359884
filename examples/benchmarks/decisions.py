"""What decide and remaining_interval deliver for people whom the model has not seen.

    python examples/benchmarks/decisions.py DATA_FOLDER [--sets UTD-MHAD ...] [--splits 10]

The kernel classifier is fitted on random halves of the subjects, and the calibrated graph
classifier on all of CAD-120's subjects but one.
"""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from measure import print_cells, print_header

from skaction import CalibratedEarlyClassifier, GTFClassifier, PrototypeKernelClassifier
from skaction.datasets import load_cad120, load_msrc12, load_utd_mhad
from skaction.evaluation import remaining_interval, truncate
from skaction.prototypes import decide

LOADERS = {"UTD-MHAD": load_utd_mhad, "MSRC-12": load_msrc12, "CAD-120": load_cad120}
WISHES, RATIOS, MOST_INTERVALS = (0.8, 0.9, 0.95), (0.1, 0.2, 0.4, 0.6, 0.8, 0.9), 500


def lengths(X: Any) -> np.ndarray:
    return np.array([getattr(item, "n_frames", None) or len(item) for item in X])


def training_sets(name: str, groups: np.ndarray, n_splits: int) -> Iterator[np.ndarray]:
    subjects, rng = np.unique(groups), np.random.default_rng(2024)
    if name == "CAD-120":
        return (groups != subject for subject in subjects)
    halves = (rng.permutation(subjects)[: len(subjects) // 2] for _ in range(n_splits))
    return (np.isin(groups, half) for half in halves)


def commits(model: Any, X: Any, y: np.ndarray, wish: float) -> list[float]:
    """Return the accuracy, the share seen, and whether the wish was called out of reach."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        decision = decide(model, X, accuracy=wish)
    warned = any("out of reach" in str(each.message) for each in caught)
    return [
        100 * np.mean(decision.label == y),
        100 * np.mean(decision.n_frames / lengths(X)),
        warned,
    ]


def intervals(model: Any, X: Any, ranges: np.ndarray, ratio: float) -> list[float]:
    """Return coverage and width, of the model's intervals and of the named class's lengths."""
    seen = truncate(X, ratio)
    left = (lengths(X) - lengths(seen))[:, None]
    by_class = np.maximum(ranges[model.predict(seen)] - lengths(seen)[:, None], 0)
    return [
        figure
        for each in (remaining_interval(model, seen, coverage=0.8), by_class)
        for figure in (
            100 * np.mean((each[:, :1] <= left) & (left <= each[:, 1:])),
            np.diff(each).mean(),
        )
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--sets", nargs="+", choices=LOADERS, default=list(LOADERS))
    parser.add_argument("--splits", type=int, default=10)
    args = parser.parse_args()
    for name in args.sets:
        data = LOADERS[name](args.folder)
        model: Any = CalibratedEarlyClassifier(GTFClassifier())
        if name != "CAD-120":
            model = PrototypeKernelClassifier(data.skeleton)
        for given in True, False:
            answers, spans = [], []
            for train in training_sets(name, data.groups, args.splits):
                X, y, queries = data.data[train], data.target[train], data.data[~train]
                model.fit(X, y, groups=data.groups[train] if given else None)
                answers.append([commits(model, queries, data.target[~train], w) for w in WISHES])
                ranges = np.array(
                    [np.quantile(lengths(X[y == k]), (0.1, 0.9)) for k in np.unique(y)]
                )
                some = queries[:: 1 + len(queries) // MOST_INTERVALS]
                spans.append([intervals(model, some, ranges, ratio) for ratio in RATIOS])
            title = f"{name}, {'with' if given else 'without'} groups"
            print_header(title, "Accuracy", "Worst split", "Seen", "Splits that warn")
            for wish, (right, seen, warned) in zip(WISHES, np.transpose(answers, (1, 2, 0))):
                cells = (f"{each:.1f}" for each in (right.mean(), right.min(), seen.mean()))
                print_cells(wish, *cells, f"{warned.sum():.0f} of {len(warned)}")
            print_header("Observed", "Coverage", "Width", "Class's range: coverage", "Width")
            for ratio, row in zip(RATIOS, np.mean(spans, axis=0)):
                print_cells(ratio, *(f"{each:.0f}" for each in row))


if __name__ == "__main__":
    main()
