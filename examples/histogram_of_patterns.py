"""Measure the histogram of patterns: the paper's table, its sweep of φ, and better settings.

    python examples/histogram_of_patterns.py [DATA_FOLDER] [--only paper,defaults,best,small]

MSRC-12 is split at random into two halves of its subjects. Without a folder that holds the public
sets, generated gestures stand in.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.utils import Bunch

from skaction import Chi2SVC, HoPTransformer, datasets
from skaction.preprocessing import PoseFeatures, RemoveMeanPose, Skeleton

Split = tuple[np.ndarray, np.ndarray]

LIMBS = ("elbow", "hand", "knee", "ankle")
JOINTS = ["head", *(f"{side}_{joint}" for side in ("left", "right") for joint in LIMBS)]


def plain_model(n_jobs: int, **options: object) -> Pipeline:
    hop = HoPTransformer(n_jobs=n_jobs, **options)
    return make_pipeline(RemoveMeanPose(), hop, Chi2SVC(n_jobs=n_jobs))


def two_view_model(n_jobs: int, skeleton: Skeleton) -> Pipeline:
    """One codebook of poses and one of motion, whose χ² distances add up."""
    views = [
        make_pipeline(
            PoseFeatures(skeleton, features=features, joints=JOINTS), HoPTransformer(n_jobs=n_jobs)
        )
        for features in (("positions",), ("motion", "root_motion"))
    ]
    return make_pipeline(make_union(*views), Chi2SVC(n_jobs=n_jobs))


def mirrored(clips: np.ndarray, skeleton: Skeleton) -> list[np.ndarray]:
    """Swap left and right, which suits classes that may be performed with either hand."""
    other = {"left": "right", "right": "left"}
    names = [
        "_".join(other.get(word, word) for word in name.split("_")) for name in skeleton.joints
    ]
    order = [skeleton.joints.index(name) for name in names]
    return [clip[:, order] * (-1, 1, 1) for clip in clips]


def predictions(
    model: Pipeline, data: Bunch, splits: list[Split], *, mirror: bool = False
) -> Iterator[Split]:
    """Fit on each split in turn, and yield its true and predicted labels."""
    for train, test in splits:
        X, y = list(data.data[train]), data.target[train]
        if mirror:
            X, y = X + mirrored(data.data[train], data.skeleton), np.tile(y, 2)
        yield data.target[test], model.fit(X, y).predict(data.data[test])


def report(name: str, results: list[Split], note: str = "") -> None:
    accuracy = [100 * np.mean(true == predicted) for true, predicted in results]
    spread = f"± {np.std(accuracy):.2f}" if len(accuracy) > 1 else ""
    print(f"{name:36} {np.mean(accuracy):6.2f} {spread}  {note}", flush=True)


def paper(data: Bunch, splits: list[Split], n_jobs: int, psi: int, phis: list[int]) -> None:
    """Print accuracy and codebook size for each φ, and the confusion matrix at φ = 40."""
    X, y = RemoveMeanPose().fit_transform(data.data), data.target
    results, sizes = defaultdict(list), defaultdict(list)
    for train, test in splits:
        mined = HoPTransformer(
            min_support=psi, keep_support=0, n_votes=1, n_levels=1, n_jobs=n_jobs
        ).fit(X[train])
        for phi in [psi - 1, *phis]:  # more than ψ - 1 matches: the frequent patterns
            if phi < mined.support_.max():
                hop = mined.prune(phi)
                svc = Chi2SVC(n_jobs=n_jobs).fit(hop.transform(X[train]), y[train])
                results[phi].append((y[test], svc.predict(hop.transform(X[test]))))
                sizes[phi].append(len(hop.codebook_))
    for phi in results:
        name = "paper, frequent patterns only" if phi == psi - 1 else f"paper, φ = {phi}"
        report(name, results[phi], f"{np.mean(sizes[phi]):.0f} patterns")
    if 40 in results:
        confusion = np.mean([confusion_matrix(*each, normalize="true") for each in results[40]], 0)
        for name, row in zip(data.target_names, confusion):
            print(f"{name:14}", *(f"{100 * share:5.1f}" for share in row))


def small(name: str, data: Bunch, n_jobs: int) -> None:
    """Print accuracy where odd subjects train and even ones test."""
    odd = data.groups % 2 == 1
    splits = [(np.flatnonzero(odd), np.flatnonzero(~odd))]
    for setting, model in {
        "one vote, one level": plain_model(n_jobs, n_votes=1, n_levels=1),
        "defaults": plain_model(n_jobs),
        "three speeds": plain_model(n_jobs, speeds=(0.5, 1, 2)),
        "two views": two_view_model(n_jobs, data.skeleton),
    }.items():
        report(f"{name}, {setting}", list(predictions(model, data, splits)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", default="paper,defaults,best,small")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--phis", nargs="+", type=int, default=range(0, 101, 10))
    parser.add_argument("--n-jobs", type=int, default=-1)
    args = parser.parse_args()
    parts, n_jobs = args.only.split(","), args.n_jobs

    if args.folder:
        data = datasets.load_msrc12(args.folder)
        loaders = {
            "UTD-MHAD": datasets.load_utd_mhad,
            "MSR Daily": datasets.load_msr_daily_activity,
        }
    else:
        data = datasets.make_gestures(144)
        loaders = {"generated": lambda _: data}
    halves = GroupShuffleSplit(args.splits if args.folder else 1, train_size=0.5, random_state=0)
    splits = list(halves.split(data.target, groups=data.groups))

    if "paper" in parts:
        paper(data, splits, n_jobs, 75 if args.folder else 10, args.phis)
    if "defaults" in parts:
        report("defaults", list(predictions(plain_model(n_jobs), data, splits)))
    if "best" in parts:
        model = two_view_model(n_jobs, data.skeleton)
        report("two views, mirrored clips", list(predictions(model, data, splits, mirror=True)))
    if "small" in parts:
        for name, load in loaders.items():
            small(name, load(args.folder), n_jobs)


if __name__ == "__main__":
    main()
