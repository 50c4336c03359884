"""Measure the nearest-prototype classifier, with odd subjects training and even ones testing.

Prints accuracy by observation ratio, the error of each rule for an action's end, the eight metrics
side by side, and a cross-subject search over gamma. Without a folder it runs on generated gestures.
"""

import argparse

import numpy as np
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch

from skaction import NearestPrototypeClassifier, datasets
from skaction.evaluation import EarlyAccuracy, end_frame_error, forecast, predict_early, truncate
from skaction.preprocessing import PoseFeatures

RATIOS = (0.2, 0.4, 0.6, 0.8, 1.0)
METRICS = (
    "dtw", "soft_dtw", "oe_dtw", "oe_soft_dtw", "obe_dtw", "obe_soft_dtw", "segmental_dtw", "otam"
)  # fmt: skip


def make_model(data: Bunch, **options: object) -> Pipeline:
    return make_pipeline(
        PoseFeatures(skeleton=data.skeleton), NearestPrototypeClassifier(**options)
    )


def fit(data: Bunch, **options: object) -> tuple[Pipeline, np.ndarray, np.ndarray]:
    """Return a model fitted on the odd subjects, and the even subjects' clips and labels."""
    odd = data.groups % 2 == 1
    model = make_model(data, **options).fit(data.data[odd], data.target[odd])
    return model, data.data[~odd], data.target[~odd]


def print_accuracy(name: str, data: Bunch, **options: object) -> None:
    model, X, y = fit(data, **options)
    accuracy = (predict_early(model, X, ratios=RATIOS) == y).mean(axis=1)
    print(f"  {name:34}", *(f"{100 * value:5.1f}" for value in accuracy), flush=True)


def defaults(data: Bunch) -> None:
    print_accuracy("defaults", data)
    for prototypes in ("medoids", "barycenters"):
        print_accuracy(f"3 {prototypes} a class", data, prototypes=prototypes)


def metrics(data: Bunch) -> None:
    for metric in METRICS:
        print_accuracy(metric, data, metric=metric, steps=None)
    for metric in ("oe_soft_dtw", "obe_soft_dtw"):
        print_accuracy(f"{metric}, asymmetric", data, metric=metric)


def durations(data: Bunch) -> None:
    print("  end-frame error: all clips (those labelled rightly)")
    for duration in ("blend", "class_mean", "nearest", "pace"):
        model, X, y = fit(data, duration=duration)
        cells = []
        for ratio in RATIOS[:-1]:
            seen = truncate(X, ratio)
            f = forecast(model, seen)
            ends = np.array([len(frames) for frames in seen]) + f.remaining_frames
            errors = end_frame_error((y, list(map(len, X))), (f.label, ends), average=False)
            cells.append(f"{errors.mean():.3f} ({errors[f.label == y].mean():.3f})")
        print(f"  {duration:12}", *cells, flush=True)


def search(data: Bunch) -> None:
    gammas = [0.001, 0.01, 0.1, 1, 10]
    grid = {"nearestprototypeclassifier__gamma": gammas}
    found = GridSearchCV(make_model(data), grid, scoring=EarlyAccuracy(), cv=GroupKFold(4))
    found.fit(data.data, data.target, groups=data.groups)
    for gamma, score in zip(gammas, found.cv_results_["mean_test_score"]):
        print(f"  gamma {gamma:<6} mean accuracy over ten ratios {100 * score:.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (defaults, durations, metrics, search)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds UTD-MHAD, MSR Daily Activity and UTKinect")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    if arguments.folder:
        sets = {
            "UTD-MHAD": datasets.load_utd_mhad(arguments.folder),
            "MSR Daily": datasets.load_msr_daily_activity(arguments.folder),
            "UTKinect": datasets.load_utkinect(arguments.folder),
        }
    else:
        sets = {"Generated gestures": datasets.make_gestures(48)}
    for name, data in sets.items():
        print(f"{name}, at", *(f"{ratio:.0%}" for ratio in RATIOS), "observed")
        for part in [parts[arguments.only]] if arguments.only else parts.values():
            part(data)


if __name__ == "__main__":
    main()
