"""How often decide commits on input that it should doubt, and what doubt costs on familiar clips.

python examples/benchmarks/doubt.py DATA_FOLDER [--test] [--sets UTD-MHAD ...] [--nearest]

By default it validates within each set's training side. Figures are percentages.
"""

import argparse
import warnings

import numpy as np
from clip_sets import Split, load, splits
from measure import calibration_error, print_cells, print_header
from rival import RATIOS
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from skaction import (
    CalibratedEarlyClassifier,
    NearestPrototypeClassifier,
    PrototypeKernelClassifier,
)
from skaction.evaluation import predict_early
from skaction.preprocessing import FillGaps, PoseFeatures
from skaction.prototypes import decide

#: For each set, another with as many joints.
OTHERS = {"UTD-MHAD": "NW-UCLA", "NW-UCLA": "UTD-MHAD", "MSR-Daily": "UTD-MHAD"}
STILL_FRAMES, JITTER = 60, 0.003


def make_model(split: Split, nearest: bool) -> BaseEstimator:
    if not nearest:
        return PrototypeKernelClassifier(split.skeleton)
    features = FillGaps(), PoseFeatures(split.skeleton)
    return CalibratedEarlyClassifier(make_pipeline(*features, NearestPrototypeClassifier()))


def held(clip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return two seconds of a clip's first pose, with a tracker's jitter."""
    return clip[0] + rng.normal(0, JITTER, (STILL_FRAMES, *clip.shape[1:]))


def unfamiliar(split: Split, other: np.ndarray) -> dict[str, tuple[list[np.ndarray], np.ndarray]]:
    """Return each kind of input, with the labels that would still be right."""
    rng, X, none = np.random.default_rng(0), split.queries, np.full(len(split.truth), -1)
    return {
        "Random numbers": ([rng.normal(size=x.shape) for x in X], none),
        "A wrong vertical": ([x[..., [0, 2, 1]] * [1, -1, 1] for x in X], split.truth),
        "Shuffled joints": ([x[:, rng.permutation(x.shape[1])] for x in X], split.truth),
        "Stillness": ([held(x, rng) for x in X], none),
        "Another set": (list(rng.choice(other, len(X))), none),
    }


def measure(split: Split, other: np.ndarray, nearest: bool) -> dict[str, float]:
    X, truth, figures = split.queries, split.truth, {}
    model = make_model(split, nearest).fit(split.X, split.y)
    for kind, (queries, right) in unfamiliar(split, other).items():
        decision = decide(model, queries, accuracy=0.8)
        figures[f"{kind}: wrong commits"] = np.mean(decision.commit & (decision.label != right))
    decision, rng = decide(model, X, accuracy=0.8), np.random.default_rng(0)
    figures["Familiar clips: right"] = np.mean(decision.label == truth)
    figures["Familiar clips: commits"] = decision.commit.mean()
    figures["Familiar clips: share seen"] = np.mean(decision.n_frames / [len(x) for x in X])
    probabilities = predict_early(model, X, ratios=RATIOS, method="predict_proba")
    codes = np.searchsorted(model.classes_, truth)
    figures["Familiar clips: calibration error"] = calibration_error(probabilities, codes)
    late = decide(model, [np.concatenate([held(x, rng), x]) for x in X], accuracy=0.8)
    figures["After a still start: right"] = np.mean(late.label == truth)
    unknown = []
    for left_out in (model.classes_[k::3] for k in range(3)):
        kept = ~np.isin(split.y, left_out)
        partial = make_model(split, nearest).fit(split.X[kept], split.y[kept])
        unknown.append(decide(partial, X[np.isin(truth, left_out)], accuracy=0.9).commit)
    figures["Classes left out: commits at 0.9"] = np.concatenate(unknown).mean()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--test", action="store_true", help="score the test side")
    parser.add_argument("--sets", nargs="+", choices=OTHERS, default=list(OTHERS)[:2])
    parser.add_argument("--nearest", action="store_true", help="calibrate nearest prototypes")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "accuracy=.* is out of reach")
    columns = []
    for name in args.sets:
        split, other = splits(args.folder, name, test=args.test)[0], load(args.folder, OTHERS[name])
        columns.append(measure(split, other.data, args.nearest))
    print_header("Input", *args.sets)
    for row in columns[0]:
        print_cells(row, *(f"{100 * column[row]:.1f}" for column in columns))


if __name__ == "__main__":
    main()
