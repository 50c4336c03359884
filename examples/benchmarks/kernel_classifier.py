"""Accuracy and speed of PrototypeKernelClassifier on every set of clips, beside its rivals.

    python examples/benchmarks/kernel_classifier.py DATA_FOLDER [--parts rivals ends ...]

Sets without a split of their own train on odd subjects. The rivals need aeon. Run it on one thread.
"""

import argparse
import resource
import timeit
from functools import cache, partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skaction import (
    NearestPrototypeClassifier,
    PrefixClassifier,
    PrototypeKernelClassifier,
    datasets,
)
from skaction.evaluation import end_frame_error, forecast, predict_early, truncate
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton, from_keypoints
from skaction.prototypes import decide

RATIOS, TENTHS = (0.2, 0.4, 0.6, 1.0), np.arange(1, 11) / 10


def load_uea(folder: str, name: str) -> Bunch:
    from aeon.datasets import load_from_ts_file

    (a, y), (b, z) = (
        load_from_ts_file(str(next(Path(folder).rglob(f"{name}_{part}.ts"))))
        for part in ("TRAIN", "TEST")
    )
    X, is_test = np.concatenate([a, b]).transpose(0, 2, 1), np.arange(len(y) + len(z)) >= len(y)
    return Bunch(data=X, target=np.append(y, z), is_test=is_test, skeleton=None)


def load_jhmdb(folder: str) -> Bunch:
    saved = np.load(next(Path(folder).rglob("jhmdb.npz")))
    X = np.split(from_keypoints(saved["image"]), saved["lengths"].cumsum()[:-1])
    X = np.fromiter(X, object)
    return Bunch(data=X, target=saved["labels"], fold=saved["fold"], skeleton="mediapipe")


LOADERS = {
    "UTD-MHAD": datasets.load_utd_mhad,
    "MSR-Daily": datasets.load_msr_daily_activity,
    "UTKinect": datasets.load_utkinect,
    "MSRC-12": datasets.load_msrc12,
    "NW-UCLA": datasets.load_nw_ucla,
    "Penn": datasets.load_penn_action,
    "JHMDB": load_jhmdb,
    "SBU": datasets.load_sbu,
    "Wearable": partial(datasets.load_utd_mhad, sensor="inertial"),
    "NATOPS": partial(load_uea, name="NATOPS"),
    "Handwriting": partial(load_uea, name="Handwriting"),
}
SMALL = list(LOADERS)[:3]


@cache
def splits(folder: str, name: str) -> list[tuple[Any, ...]]:
    """Return, for each split: the skeleton, training clips and labels, and test clips and labels."""
    data = LOADERS[name](folder)
    if "fold" in data:
        tests = [data.fold == fold for fold in np.unique(data.fold)]
    else:
        tests = [data.is_test if "is_test" in data else data.groups % 2 == 0]
    X, y = data.data, data.target
    return [(data.skeleton, X[~test], y[~test], X[test], y[test]) for test in tests]


def load(folder: str, name: str) -> tuple[Any, ...]:
    return splits(folder, name)[0]


def make_model(kind: str, skeleton: Any) -> Any:
    first = [] if skeleton is None else [FillGaps(), PoseFeatures(skeleton)]
    if kind == "kernel":
        return PrototypeKernelClassifier(skeleton)
    if kind == "nearest":
        return make_pipeline(*first, NearestPrototypeClassifier())
    from aeon.classification import convolution_based as aeon

    inner, ratios = aeon.MiniRocketClassifier(random_state=0), RATIOS
    if kind == "Hydra":
        inner, ratios = aeon.MultiRocketHydraClassifier(random_state=0), (1.0,)
    early = PrefixClassifier(inner, ratios=ratios, n_frames=48, channels_first=True)
    return make_pipeline(*first, early)


@cache
def fitted(folder: str, name: str, kernel: bool = True) -> Any:
    """Return the kernel classifier, or the nearest-prototype pipeline, with its defaults."""
    skeleton, X, y, *_ = load(folder, name)
    return make_model("kernel" if kernel else "nearest", skeleton).fit(X, y)


def rivals(folder: str, sets: list[str], kinds: list[str]) -> None:
    print("Accuracy at", RATIOS, "and seconds of fit, of ten ratios and of predict")
    for name in sets:
        for kind in kinds:
            scores, seconds = [], np.zeros(3)
            for skeleton, X, y, queries, truth in splits(folder, name):
                model = make_model(kind, skeleton)
                if not scores:  # loads what is compiled
                    few = np.unique(y, return_index=True)[1].repeat(2)
                    predict_early(clone(model).fit(X[few], y[few]), X[:2], ratios=[0.5, 1])
                times = [process_time()]
                model.fit(X, y)
                times.append(process_time())
                labels = predict_early(model, queries, ratios=[1] if kind == "Hydra" else TENTHS)
                times.append(process_time())
                model.predict(queries)
                seconds += np.diff([*times, process_time()])
                scores.append((labels == truth).mean(axis=1))
            shown = np.mean(scores, axis=0)[[0] if kind == "Hydra" else [1, 3, 5, 9]]
            show(name, kind, 100 * shown, f"  {seconds.round(2)}")


def uneven(folder: str) -> None:
    print("Recall of a third of UTD-MHAD's classes cut to two clips / of the others")
    skeleton, X, y, queries, truth = load(folder, "UTD-MHAD")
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


def ends(folder: str) -> None:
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


def latency(folder: str) -> None:
    skeleton, X, y, queries, _ = load(folder, "UTD-MHAD")
    model = fitted(folder, "UTD-MHAD")
    each = [
        min(timeit.repeat(lambda x=x: model.predict([x]), number=1, repeat=3)) for x in queries[::8]
    ]
    print(f"One whole clip: median {1e3 * np.median(each):.1f} ms, most {1e3 * max(each):.1f} ms")


def growth(folder: str) -> None:
    for count in 2_000, 20_000:
        data = datasets.make_gestures(count, n_classes=10)
        model, began = PrototypeKernelClassifier(data.skeleton), process_time()
        model.fit(data.data, data.target)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
        print(f"Fit on {count} clips: {process_time() - began:.1f} s, {peak:.2f} GiB with the data")


if __name__ == "__main__":
    others = (uneven, calibration, latency, commit, changes, ends, growth)
    parts = {"rivals": rivals} | {part.__name__: part for part in others}
    kinds = ["kernel", "nearest", "MiniRocket", "Hydra"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--parts", nargs="+", choices=parts, default=["rivals"])
    parser.add_argument("--sets", nargs="+", choices=LOADERS, default=list(LOADERS))
    parser.add_argument("--models", nargs="+", choices=kinds, default=kinds)
    args = parser.parse_args()
    for part in args.parts:
        parts[part](args.folder, *[args.sets, args.models] * (part == "rivals"))
