"""The kernel classifier's accuracy on every set of clips, beside a lean MiniRocket's.

    python examples/benchmarks/accuracy.py DATA_FOLDER [--test] [--sets UTD-MHAD Penn ...]

By default it validates within each set's training side: choose defaults on that. The rival needs
aeon, and its answers are kept on disk for the next run.
"""

import argparse
import warnings

import numpy as np
from clip_sets import LOADERS, TEST_ONLY, Split
from measure import print_cells, print_header
from rival import RATIOS, right_answers, rivals_answers

from skaction import PrototypeKernelClassifier


def kernel_classifier(split: Split) -> PrototypeKernelClassifier:
    return PrototypeKernelClassifier(split.skeleton)


def behind(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Tell at each ratio whether the paired 95% interval of the difference lies below 0."""
    gains = ours.astype(float) - theirs
    return gains.mean(axis=1) + 1.96 * gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1]) < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--test", action="store_true", help="score the test side")
    parser.add_argument("--sets", nargs="+", choices=LOADERS)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="aeon")
    names = args.sets or [name for name in LOADERS if args.test or name not in TEST_ONLY]
    shares = [f"{ratio:.0%}" for ratio in RATIOS]
    print_header("Set", *shares, *(f"MiniRocket, {share}" for share in shares), "Behind at")
    rows = []
    for name in names:
        ours = right_answers(kernel_classifier, args.folder, name, args.test)
        theirs = rivals_answers(args.folder, name, args.test)
        rows.append(100 * np.vstack([ours, theirs]).mean(axis=1))
        worse = ", ".join(np.compress(behind(ours, theirs), shares))
        print_cells(name, *(f"{percent:.1f}" for percent in rows[-1]), worse)
    print_cells("Mean error", *(f"{100 - mean:.1f}" for mean in np.mean(rows, axis=0)), "")


if __name__ == "__main__":
    main()
