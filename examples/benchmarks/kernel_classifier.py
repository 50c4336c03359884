"""The kernel classifier on the test side: rare classes, calibration, sides, ends and growth.

    python examples/benchmarks/kernel_classifier.py DATA_FOLDER [--parts uneven ends ...]

accuracy.py and kernel_speed.py compare it with MiniRocket. The part "commit" needs aeon.
"""

import argparse
import resource
from functools import cache, partial
from time import process_time

import numpy as np
from clip_sets import Split, splits
from field import load_field
from measure import best_time, calibration_error
from rival import RATIOS
from scipy.spatial.transform import Rotation
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier, PrototypeKernelClassifier, datasets
from skaction.evaluation import end_frame_error, forecast, predict_early, truncate
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton
from skaction.prototypes import decide

SMALL = ("UTD-MHAD", "MSR-Daily", "UTKinect")


def load(folder: str, name: str) -> Split:
    return splits(folder, name, test=True)[0]


@cache
def fitted(folder: str, name: str, kind: str = "kernel") -> BaseEstimator:
    """Return the kernel classifier, or the nearest-prototype pipeline, with its defaults."""
    skeleton, X, y, *_ = load(folder, name)
    if kind == "kernel":
        return PrototypeKernelClassifier(skeleton).fit(X, y)
    return make_pipeline(FillGaps(), PoseFeatures(skeleton), NearestPrototypeClassifier()).fit(X, y)


def tennis(folder: str) -> None:
    print("Accuracy on whole strokes of the left-handed player / of the others")
    data, (*_, queries, truth) = load_field(folder, "tennis"), load(folder, "Tennis")
    right, left = fitted(folder, "Tennis").predict(queries) == truth, data.left_handed[data.test]
    show("Tennis", "kernel", [100 * right[left].mean(), 100 * right[~left].mean()])


def uneven(folder: str) -> None:
    print("Recall of a third of UTD-MHAD's classes cut to two clips / of the others")
    skeleton, X, y, _, queries, truth = load(folder, "UTD-MHAD")
    rng, recalls = np.random.default_rng(0), []
    for rare in np.array_split(rng.permutation(y.max() + 1), 3):
        kept = np.flatnonzero(~np.isin(y, rare))
        kept = np.append(kept, [rng.permutation(np.flatnonzero(y == code))[:2] for code in rare])
        right = PrototypeKernelClassifier(skeleton).fit(X[kept], y[kept]).predict(queries) == truth
        recalls.append([right[np.isin(truth, rare)].mean(), right[~np.isin(truth, rare)].mean()])
    show("UTD-MHAD", "kernel", 100 * np.mean(recalls, axis=0))


def teaser(folder: str, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return TEASER's labels, and the frames after which it gave them."""
    from aeon.classification.convolution_based import MiniRocketClassifier
    from aeon.classification.early_classification import TEASER

    skeleton, X, y, _, queries, _ = load(folder, name)
    features = PoseFeatures(skeleton).fit(X)
    # TEASER needs one length. Stretching would tell it the future, so clips hold their last frame.
    times = np.linspace(0, np.quantile([len(x) for x in X], 0.95) - 1, 90).round().astype(int)
    train, test = (
        np.array([x[np.minimum(times, len(x) - 1)].T for x in features.transform(clips)])
        for clips in (X, queries)
    )
    # It also needs graded probabilities, which a ridge classifier does not give.
    logistic = LogisticRegression(tol=1e-3, max_iter=1000)
    inner = MiniRocketClassifier(840, estimator=logistic, random_state=0)
    points = [9, 14, 20, 27, 36, 48, 64, 90]
    model = TEASER(inner, classification_points=points, random_state=0).fit(train, y)
    labels = model.predict(test)[0]
    return labels, times[np.array(points)[model.get_state_info()[:, 0]] - 1] + 1


def show(name: str, what: str, percent: list[float] | np.ndarray) -> None:
    print(f"{name:10} {what:26}", " / ".join(f"{p:.1f}" for p in percent), flush=True)


def calibration(folder: str) -> None:
    for name in SMALL:
        *_, queries, truth = load(folder, name)
        found = predict_early(fitted(folder, name), queries, ratios=RATIOS, method="predict_proba")
        print(f"{name:10} calibration error {calibration_error(found, truth):.3f}")


def commit(folder: str) -> None:
    print("Accuracy / share of the clip seen / their harmonic mean, as TEASER is scored")
    wishes = [{"accuracy": a} for a in (0.6, 0.8, 0.9, 0.95)]
    wishes += [{"delay_cost": c} for c in (0.001, 0.01)]
    for name in SMALL:
        *_, queries, truth = load(folder, name)
        answers = {"TEASER": teaser(folder, name)}
        for wish in wishes:
            decision = decide(fitted(folder, name), queries, **wish)
            answers[str(wish)] = decision.label, decision.n_frames
        for what, (labels, frames) in answers.items():
            right = np.mean(labels == truth)
            seen = np.minimum(frames / [len(x) for x in queries], 1).mean()
            harmonic = 2 * right * (1 - seen) / (right + 1 - seen)
            show(name, what, 100 * np.array([right, seen, harmonic]))


def changes(folder: str) -> None:
    print("Accuracy on whole test clips, mirrored / turned by 45 / by 90 degrees")
    for name in SMALL:
        skeleton, *_, queries, truth = load(folder, name)
        joints = Skeleton.named(skeleton).joints
        other = {"left": "right", "right": "left"}
        twins = [joints.index("_".join(other.get(w, w) for w in j.split("_"))) for j in joints]
        changed = [[x[:, twins] * [-1, 1, 1] for x in queries]]
        for degrees in (45, 90):
            rotation = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
            changed.append([x @ rotation for x in queries])
        for what in ("kernel", "nearest"):
            model = fitted(folder, name, what)
            show(name, what, [100 * model.score(clips, truth) for clips in changed])


def ends(folder: str) -> None:
    print("Error of the predicted end, in percent of the length, at 40 / 60% observed")
    for name in SMALL:
        *_, queries, truth = load(folder, name)
        for what in ("kernel", "nearest"):
            model = fitted(folder, name, what)
            errors = []
            for ratio in (0.4, 0.6):
                cut = truncate(queries, ratio)
                result = forecast(model, cut)
                guessed = result.label, result.remaining_frames + [len(x) for x in cut]
                errors.append(100 * end_frame_error((truth, [len(x) for x in queries]), guessed))
            show(name, what, errors)


def latency(folder: str) -> None:
    *_, queries, _ = load(folder, "UTD-MHAD")
    model = fitted(folder, "UTD-MHAD")
    each = [best_time(partial(model.predict, [x])) for x in queries[::8]]
    print(f"One whole clip: median {1e3 * np.median(each):.1f} ms, most {1e3 * max(each):.1f} ms")


def growth(folder: str) -> None:
    for count in 2_000, 20_000:
        data = datasets.make_gestures(count, n_classes=10)
        model, began = PrototypeKernelClassifier(data.skeleton), process_time()
        model.fit(data.data, data.target)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
        print(f"Fit on {count} clips: {process_time() - began:.1f} s, {peak:.2f} GiB with the data")


if __name__ == "__main__":
    each = tennis, uneven, calibration, latency, commit, changes, ends, growth
    parts = {part.__name__: part for part in each}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for part in args.parts:
        parts[part](args.folder)
