"""Whether explain finds a planted difference, whether it is faithful, and how long it takes.

    python examples/benchmarks/explanations.py DATA_FOLDER [--sets UTD-MHAD ...]

Odd subjects train and even subjects test.
"""

import argparse
import time
from typing import Any

import numpy as np
from measure import print_cells, print_header
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier, PrototypeKernelClassifier
from skaction.datasets import load_nw_ucla, load_utd_mhad, make_gestures
from skaction.evaluation import explain
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton

LOADERS = {
    "UTD-MHAD": load_utd_mhad,
    "Generated": lambda _: make_gestures(320, n_classes=8),
    "NW-UCLA": load_nw_ucla,
}
ARM, LEG = ("elbow", "wrist", "hand"), ("knee", "ankle", "foot")
LIMBS = [[f"{side}_{part}" for part in limb] for limb in (ARM, LEG) for side in ("left", "right")]
METRES, N_HIDDEN, N_CLIPS = 0.3, 4, 80


def make_model(kind: str, skeleton: Skeleton) -> Any:
    if kind == "Kernel":
        return PrototypeKernelClassifier(skeleton)
    return make_pipeline(FillGaps(), PoseFeatures(skeleton), NearestPrototypeClassifier())


def plant(clip: np.ndarray, joints: list[int], half: int, direction: np.ndarray) -> np.ndarray:
    """Swing a limb out and back during one half of a clip."""
    phase = np.clip(2 * np.linspace(0, 1, len(clip)) - half, 0, 1)
    clip = clip.copy()
    clip[:, joints] += np.sin(np.pi * phase)[:, None, None] * np.outer([0.5, 0.9, 1], direction)
    return clip


def planted(kind: str, data: Any, paired: bool) -> list[str]:
    """For each action, train on clips with a difference against the same or others without it."""
    rng, results = np.random.default_rng(0), []
    for action in np.unique(data.target)[:24]:
        joints, half = [data.skeleton.joints.index(j) for j in LIMBS[action % 4]], action // 4 % 2
        direction = rng.normal(size=3)
        direction *= METRES / np.linalg.norm(direction)
        X, odd = data.data[data.target == action], data.groups[data.target == action] % 2 == 1
        clips = [*X[odd]] * (1 + paired)
        y = np.repeat([0, 1], odd.sum()) if paired else rng.permutation(len(clips)) % 2
        train = [plant(x, joints, half, direction) if k else x for x, k in zip(clips, y)]
        model = make_model(kind, data.skeleton).fit(train, y)
        for why in explain(model, [plant(x, joints, half, direction) for x in X[~odd][:16]]):
            evidence = why.evidence if why.label == 1 else -why.evidence
            in_limb = evidence.sum(axis=0).argmax() in joints
            in_time = (2 * evidence.sum(axis=1).argmax() >= len(evidence)) == half
            results.append((why.label == 1, in_limb and in_time))
    right, found = np.array(results).T
    return [f"{100 * each.mean():.0f}" for each in (right, found[right], found)]


def faithful(kind: str, data: Any) -> list[str]:
    """Hide some joints, by holding them where they start about the body, and ask again."""
    odd, rng = data.groups % 2 == 1, np.random.default_rng(0)
    model = make_model(kind, data.skeleton).fit(data.data[odd], data.target[odd])
    root, drops, seconds = data.skeleton.joints.index(data.skeleton.root), [], []
    for clip in rng.choice(data.data[~odd], N_CLIPS, replace=False):
        start = time.perf_counter()
        (why,) = explain(model, [clip])
        seconds.append(time.perf_counter() - start)
        order = np.argsort(-why.evidence.sum(axis=0))
        held = clip[:1] + (clip - clip[:1])[:, [root]]
        moving = np.argsort(-np.linalg.norm(clip - held, axis=2).sum(axis=0))
        choices = order, rng.permutation(order[N_HIDDEN:]), order[::-1], moving
        masks = [np.isin(range(len(order)), joints[:N_HIDDEN])[:, None] for joints in choices]
        asked = [clip, *(np.where(mask, held, clip) for mask in masks)]
        logs = (
            model.predict_logits(asked) if kind == "Kernel" else np.log(model.predict_proba(asked))
        )
        margins = logs[:, why.label] - logs[:, why.against]
        drops.append(margins[0] - margins[1:])
    lost = np.array(drops)
    return [
        *(f"{mean:.2f}" for mean in lost.mean(axis=0)),
        f"{100 * np.mean(lost[:, 0] > lost[:, 1]):.0f}",
        f"{np.median(seconds):.3f} ({max(seconds[1:]):.3f})",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--sets", nargs="+", choices=LOADERS, default=list(LOADERS))
    args = parser.parse_args()
    sets = {name: LOADERS[name](args.folder) for name in args.sets}
    for data in sets.values():
        data.skeleton = Skeleton.named(data.skeleton)
    cases = [(name, kind) for name in sets for kind in ("Kernel", "Nearest")]
    print_header("Set", "Model", "Trained on", "Recognised", "Found in those", "Found in all")
    for name, kind in cases:
        for what, paired in ("the same clips", True), ("other clips", False):
            print_cells(name, kind, what, *planted(kind, sets[name], paired))
    hidden = "First", "Others at random", "Last", "Most moving", "First above random, %"
    print_header("Set", "Model", *hidden, "Seconds: median (most)")
    for name, kind in cases:
        print_cells(name, kind, *faithful(kind, sets[name]))


if __name__ == "__main__":
    main()
