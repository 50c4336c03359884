"""Accuracy, calibration, earliness and speed of PrototypeKernelClassifier, beside its rivals.

    python examples/benchmarks/kernel_classifier.py DATA_FOLDER [--parts accuracy commit ...]

Odd subjects train and even subjects test. The rivals need aeon.
"""

import argparse
import resource
import timeit
from functools import cache
from typing import Any

import numpy as np
from joblib import Memory
from scipy.spatial.transform import Rotation
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier, PrefixClassifier, PrototypeKernelClassifier
from skaction.datasets import load_msr_daily_activity, load_msrc12, load_utd_mhad, load_utkinect
from skaction.evaluation import end_frame_error, forecast, predict_early, truncate
from skaction.preprocessing import PoseFeatures, Skeleton
from skaction.prototypes import decide

LOADERS = {
    "UTD-MHAD": load_utd_mhad,
    "MSR Daily": load_msr_daily_activity,
    "UTKinect": load_utkinect,
    "MSRC-12": load_msrc12,
}
SMALL = list(LOADERS)[:3]
RATIOS = (0.2, 0.4, 0.6, 0.8, 1.0)


@cache
def load(folder: str, name: str) -> tuple[Any, ...]:
    """Return the skeleton, the training clips and labels, and the test clips and labels."""
    data = LOADERS[name](folder)
    odd = data.groups % 2 == 1
    return data.skeleton, data.data[odd], data.target[odd], data.data[~odd], data.target[~odd]


@cache
def fitted(folder: str, name: str, kernel: bool = True) -> Any:
    """Return the kernel classifier, or the nearest-prototype pipeline, with its defaults."""
    skeleton, X, y, *_ = load(folder, name)
    if kernel:
        return PrototypeKernelClassifier(skeleton, n_jobs=1 if name in SMALL else 2).fit(X, y)
    return make_pipeline(PoseFeatures(skeleton), NearestPrototypeClassifier()).fit(X, y)


def rocket(folder: str, name: str, hydra: bool) -> np.ndarray:
    """Return MiniRocket's labels at each ratio, or MultiRocket-Hydra's on whole clips."""
    from aeon.classification.convolution_based import (
        MiniRocketClassifier,
        MultiRocketHydraClassifier,
    )

    skeleton, X, y, queries, _ = load(folder, name)
    ratios = (1.0,) if hydra else RATIOS
    inner = (MultiRocketHydraClassifier if hydra else MiniRocketClassifier)(random_state=0)
    early = PrefixClassifier(inner, ratios=ratios, n_frames=64, channels_first=True)
    model = make_pipeline(PoseFeatures(skeleton), early).fit(X, y)
    return predict_early(model, queries, ratios=ratios)


def teaser(folder: str, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return TEASER's labels, and the frames after which it gave them."""
    from aeon.classification.convolution_based import MiniRocketClassifier
    from aeon.classification.early_classification import TEASER

    skeleton, X, y, queries, _ = load(folder, name)
    features = PoseFeatures(skeleton).fit(X)
    # TEASER needs one length. Stretching would tell it the future, so clips hold their last frame.
    times = np.linspace(0, np.quantile([len(x) for x in X], 0.95) - 1, 90).round().astype(int)
    train, test = (
        np.array([x[np.minimum(times, len(x) - 1)].T for x in features.transform(clips)])
        for clips in (X, queries)
    )
    # It also needs graded probabilities, which a ridge classifier does not give.
    inner = MiniRocketClassifier(840, estimator=LogisticRegression(tol=1e-3), random_state=0)
    points = [9, 14, 20, 27, 36, 48, 64, 90]
    model = TEASER(inner, classification_points=points, random_state=0).fit(train, y)
    labels = model.predict(test)[0]
    return labels, times[np.array(points)[model.get_state_info()[:, 0]] - 1] + 1


def calibration_error(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Return the expected calibration error of the top label, in ten bins of equal width."""
    confidence = probabilities.max(axis=-1).ravel()
    right = (probabilities.argmax(axis=-1) == truth).ravel()
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(bins)


def show(name: str, what: str, percent: Any, note: str = "") -> None:
    print(f"{name:10} {what:26}", " / ".join(f"{p:.1f}" for p in percent), note, flush=True)


def accuracy(folder: str, memory: Memory) -> None:
    print("Accuracy at", RATIOS)
    errors: dict[str, list[float]] = {}
    for name in SMALL:
        *_, queries, truth = load(folder, name)
        model = fitted(folder, name)
        probabilities = predict_early(model, queries, ratios=RATIOS, method="predict_proba")
        answers = {
            "kernel": probabilities.argmax(axis=2),
            "nearest": predict_early(fitted(folder, name, False), queries, ratios=RATIOS),
            "MiniRocket": memory.cache(rocket)(folder, name, False),
        }
        for what, labels in answers.items():
            percent = 100 * (labels == truth).mean(axis=1)
            errors.setdefault(what, []).append(100 - percent[1:].mean())
            show(name, what, percent)
        hydra = memory.cache(rocket)(folder, name, True)
        show(name, "MultiRocket-Hydra, whole", 100 * (hydra == truth).mean(axis=1))
        print(f"{name:10} calibration error {calibration_error(probabilities, truth):.3f}")
    print("Mean error from 40% up:", {what: f"{np.mean(e):.1f}" for what, e in errors.items()})


def commit(folder: str, memory: Memory) -> None:
    print("Accuracy / share of the clip seen / their harmonic mean, as TEASER is scored")
    wishes = [{"accuracy": a} for a in (0.6, 0.8, 0.9, 0.95)]
    wishes += [{"delay_cost": c} for c in (0.001, 0.01)]
    for name in SMALL:
        *_, queries, truth = load(folder, name)
        answers = {"TEASER": memory.cache(teaser)(folder, name)}
        for wish in wishes:
            decision = decide(fitted(folder, name), queries, **wish)
            answers[str(wish)] = decision.label, decision.n_frames
        for what, (labels, frames) in answers.items():
            right = np.mean(labels == truth)
            seen = np.minimum(frames / [len(x) for x in queries], 1).mean()
            harmonic = 2 * right * (1 - seen) / (right + 1 - seen)
            show(name, what, 100 * np.array([right, seen, harmonic]))


def changes(folder: str, memory: Memory) -> None:
    print("Accuracy on whole test clips, mirrored / turned by 45 / by 90 degrees")
    for name in SMALL:
        skeleton, _, _, queries, truth = load(folder, name)
        joints = Skeleton.named(skeleton).joints
        other = {"left": "right", "right": "left"}
        twins = [joints.index("_".join(other.get(w, w) for w in j.split("_"))) for j in joints]
        changed = [[x[:, twins] * [-1, 1, 1] for x in queries]]
        for degrees in (45, 90):
            rotation = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
            changed.append([x @ rotation for x in queries])
        for what in ("kernel", "nearest"):
            model = fitted(folder, name) if what == "kernel" else fitted(folder, name, False)
            show(name, what, [100 * model.score(clips, truth) for clips in changed])


def ends(folder: str, memory: Memory) -> None:
    print("Error of the predicted end, in percent of the length, at 40 / 60% observed")
    for name in SMALL:
        *_, queries, truth = load(folder, name)
        for what in ("kernel", "nearest"):
            model = fitted(folder, name) if what == "kernel" else fitted(folder, name, False)
            errors = []
            for ratio in (0.4, 0.6):
                cut = truncate(queries, ratio)
                result = forecast(model, cut)
                guessed = result.label, result.remaining_frames + [len(x) for x in cut]
                errors.append(100 * end_frame_error((truth, [len(x) for x in queries]), guessed))
            show(name, what, errors)


def latency(folder: str, memory: Memory) -> None:
    skeleton, X, y, queries, _ = load(folder, "UTD-MHAD")
    model = fitted(folder, "UTD-MHAD")
    each = [
        min(timeit.repeat(lambda x=x: model.predict([x]), number=1, repeat=3)) for x in queries[::8]
    ]
    print(f"One whole clip: median {1e3 * np.median(each):.1f} ms, most {1e3 * max(each):.1f} ms")
    jobs = {
        f"Fit on {len(X)} clips": lambda: PrototypeKernelClassifier(skeleton).fit(X, y),
        f"Predict {len(queries)} clips": lambda: model.predict(queries),
        "The same at ten ratios": lambda: predict_early(model, queries),
    }
    for what, job in jobs.items():
        print(f"{what}, one thread: {timeit.timeit(job, number=1):.1f} s")


def large_fit(folder: str, memory: Memory) -> None:
    skeleton, X, y, *_ = load(folder, "MSRC-12")
    PrototypeKernelClassifier(skeleton).fit(X[::100], y[::100])  # loads the compiled kernels
    seconds = timeit.timeit(lambda: fitted(folder, "MSRC-12"), number=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
    print(f"Fit on {len(X)} MSRC-12 clips: {seconds:.1f} s; peak {peak:.2f} GiB with the data")


def large(folder: str, memory: Memory) -> None:
    *_, queries, truth = load(folder, "MSRC-12")
    model = fitted(folder, "MSRC-12")
    probabilities = predict_early(model, queries, ratios=RATIOS, method="predict_proba")
    note = f"calibration error {calibration_error(probabilities, truth):.3f}"
    show("MSRC-12", "kernel", 100 * (probabilities.argmax(axis=2) == truth).mean(axis=1), note)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (large_fit, latency, accuracy, large, commit, changes, ends)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--cache", help="a folder that keeps the rivals' answers between runs")
    args = parser.parse_args()
    for part in args.parts:
        parts[part](args.folder, Memory(args.cache, verbose=0))
