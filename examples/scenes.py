"""Graph matching on CAD-120, leaving one subject out, beside simple baselines and fusion.

    python examples/scenes.py [DATA_FOLDER] [--parts activity objects lam fusion msr]

Without a folder, it runs on a few generated scenes.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skaction import Entity, GTFClassifier, NearestPrototypeClassifier, Scene
from skaction.datasets import load_cad120, load_msr_daily_activity, make_gestures, make_scenes
from skaction.evaluation import (
    EarlyAccuracy,
    next_object_accuracy,
    next_object_cuts,
    next_object_time_error,
    next_sequence_accuracy,
    observation_curve,
    truncate,
)
from skaction.graphs import NextObject, mark_active
from skaction.preprocessing import SceneFeatures

RATIOS = (0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
UPPER_BODY = ("hip_center", "head", "shoulder", "elbow", "hand")


def show(name: str, values: Iterable[float], scale: float = 100, digits: int = 1) -> None:
    print(f"{name:34}", *(f"{scale * value:6.{digits}f}" for value in values), flush=True)


def splits(data: Bunch) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return LeaveOneGroupOut().split(data.data, groups=data.groups)


def curve(model: Any, data: Bunch) -> np.ndarray:
    return observation_curve(model, data.data, data.target, cv=list(splits(data)), ratios=RATIOS)


def fused(objects: bool) -> Any:
    features = SceneFeatures(objects=objects)
    return make_pipeline(features, NearestPrototypeClassifier(**features.fusion))


def nearest_label_list(data: Bunch, ratio: float) -> float:
    """Return the accuracy of the training scene that has the most similar labels in view."""
    whole, seen = (
        [Counter(entity.label for entity in scene.entities) for scene in scenes]
        for scenes in (data.data, truncate(data.data, ratio))
    )
    right = []
    for train, test in splits(data):
        for i in test:
            overlap = [(seen[i] & whole[j]).total() / (seen[i] | whole[j]).total() for j in train]
            right.append(data.target[train[np.argmax(overlap)]] == data.target[i])
    return float(np.mean(right))


def jitter(scene: Scene, rng: np.random.Generator) -> Scene:
    entities = [
        Entity(**{**vars(entity), "track": rng.normal(entity.track, 3)})
        for entity in scene.entities
    ]
    return Scene(entities, fps=scene.fps)


def activity(data: Bunch) -> None:
    show("Activity, % observed", RATIOS)
    scores = curve(GTFClassifier(), data)
    show("GTF", scores.mean(axis=1))
    for subject, column in zip(np.unique(data.groups), scores.T):
        show(f"  subject {subject}", column)
    show("GTF, soft alignment", curve(GTFClassifier(metric="oe_soft_dtw"), data).mean(axis=1))
    show("GTF, the paper's costs", curve(GTFClassifier(costs="paper"), data).mean(axis=1))
    rng = np.random.default_rng(0)
    noisy = Bunch(**{**data, "data": [jitter(scene, rng) for scene in data.data]})
    show("GTF, 3 pixels of jitter", curve(GTFClassifier(), noisy).mean(axis=1))
    marked = Bunch(**{**data, "data": [mark_active(scene) for scene in data.data]})
    show("GTF, marks from mark_active", curve(GTFClassifier(), marked).mean(axis=1))
    show("Nearest list of labels", [nearest_label_list(data, ratio) for ratio in RATIOS])


def nearest_to_a_hand(scene: Scene) -> list[str]:
    last = {entity: entity.track[entity.visible][-1] for entity in scene.entities}
    pairs = [
        (np.linalg.norm(last[hand] - last[thing]), thing.label)
        for hand in last
        for thing in last
        if hand.part == "hand" and thing.kind == "object"
    ]
    return [min(pairs)[1]] if pairs else []


def chance(scene: Scene, label: str) -> float:
    """Return the chance that an object drawn at random has the label."""
    return float(np.mean([e.label == label for e in scene.entities if e.kind == "object"] or [0]))


def objects(data: Bunch) -> None:
    before = next_object_cuts(data.data)
    tenths = next_object_cuts(data.data, ratios=np.arange(1, 10) / 10)
    for cuts in before, tenths:
        cuts.found, cuts.usual = np.empty((2, len(cuts.data)), object)
    for train, _ in splits(data):
        model = GTFClassifier().fit(data.data[train], data.target[train])
        for cuts in before, tenths:
            known = np.isin(cuts.scene, train)
            wait = np.median([true[0].frames_until for true in cuts.target[known] if true])
            for k, found in zip(
                np.flatnonzero(~known), model.predict_next_objects(cuts.data[~known])
            ):
                cuts.found[k] = found
                cuts.usual[k] = [NextObject._replace(item, frames_until=wait) for item in found]

    def row(name: str, cuts: Bunch, measure: Any, found: Any, where: Any = slice(None)) -> None:
        is_time = measure is next_object_time_error
        options = {"n_frames": cuts.n_frames[where]} if is_time else {}
        pair = cuts.target[where], found[where]
        by = measure(*pair, by=cuts.at[where], **options)
        scores = [by[key] for key in sorted(by, reverse=cuts is before)]
        show(name, [*scores, measure(*pair, **options)], *((1, 3) if is_time else ()))

    def by_subject(cuts: Bunch, measure: Any) -> None:
        for subject in np.unique(data.groups):
            row(
                f"  subject {subject}",
                cuts,
                measure,
                cuts.found,
                data.groups[cuts.scene] == subject,
            )

    horizons = np.unique(before.at)[::-1]
    show("Next object, s ahead; then all", horizons, 1, 2)
    row("GTF", before, next_object_accuracy, before.found)
    by_subject(before, next_object_accuracy)
    row("GTF, by identity", before, partial(next_object_accuracy, match="name"), before.found)
    row("Nearest to a hand", before, next_object_accuracy, [*map(nearest_to_a_hand, before.data)])
    drawn = np.array([chance(s, true[0].label) for s, true in zip(before.data, before.target)])
    show("Random", [*(drawn[before.at == at].mean() for at in horizons), drawn.mean()])
    unseen = [
        all(e.label != true[0].label for e in scene.entities)
        for scene, true in zip(before.data, before.target)
    ]
    show("Cuts with its label not yet seen", [np.mean(unseen)])
    show("Cuts with no object given", [np.mean([not found for found in before.found])])
    row("Time error", before, next_object_time_error, before.found)
    show("Whole sequence, % seen; then all", np.unique(tenths.at))
    row("GTF", tenths, next_sequence_accuracy, tenths.found)
    by_subject(tenths, next_sequence_accuracy)
    given = tenths.found.astype(bool)
    right = next_object_accuracy(tenths.target[given], tenths.found[given])
    confidence = np.mean([found[0].confidence for found in tenths.found[given]])
    show("First object: confidence, right", [confidence, right])
    row("Always none", tenths, next_sequence_accuracy, [[]] * len(tenths.data))
    row("Time error", tenths, next_object_time_error, tenths.found)
    row("Time error of the median wait", tenths, next_object_time_error, tenths.usual)


def lam(data: Bunch) -> None:
    lams = np.linspace(0, 1, 11 if len(data.data) > 100 else 3)
    start = time.perf_counter()
    options = {"scoring": EarlyAccuracy(RATIOS), "cv": LeaveOneGroupOut(), "refit": False}
    search = GridSearchCV(GTFClassifier(), {"lam": lams}, **options)
    search.fit(data.data, data.target, groups=data.groups)
    middle, scores = time.perf_counter(), []
    for train, test in splits(data):
        model = GTFClassifier().fit(data.data[train], data.target[train])
        lengths = [[scene.n_frames for scene in truncate(data.data[test], r)] for r in RATIOS]
        scores.append(
            model.predict_lams(data.data[test], lams, lengths=lengths) == data.target[test]
        )
    show("Mean over the ratios, by lam", lams, 1)
    show(f"GridSearchCV, {middle - start:.1f} s", search.cv_results_["mean_test_score"])
    show(f"predict_lams, {time.perf_counter() - middle:.1f} s", np.dstack(scores).mean(axis=(1, 2)))


def fusion(data: Bunch) -> None:
    show("Fused nearest prototype, % seen", RATIOS)
    show("Activities", curve(fused(True), data).mean(axis=1))
    if data.get("segments") is not None:
        pieces = [
            (scene.between(segment.start, segment.end), segment.label, subject)
            for scene, segments, subject in zip(data.data, data.segments, data.groups)
            for segment in segments
        ]
        parts = Bunch(**dict(zip(("data", "target", "groups"), zip(*pieces))))
        show("Sub-activities", curve(fused(True), parts).mean(axis=1))
        show("Sub-activities, body alone", curve(fused(False), parts).mean(axis=1))


def msr(clips: Bunch) -> None:
    joints = [
        (k, name) for k, name in enumerate(clips.skeleton.joints) if name.endswith(UPPER_BODY)
    ]
    scenes = [
        Scene([Entity(name, name, clip[:, k], kind="joint") for k, name in joints], fps=clips.fps)
        for clip in clips.data
    ]
    odd = clips.groups % 2 == 1
    cv = [(np.flatnonzero(odd), np.flatnonzero(~odd))]
    show("3-D joints alone, % observed", RATIOS)
    show(
        "GTF", observation_curve(GTFClassifier(), scenes, clips.target, cv=cv, ratios=RATIOS)[:, 0]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (activity, objects, lam, fusion, msr)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="holds CAD-120 and MSR Daily Activity 3D")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    folder = arguments.folder
    scenes = load_cad120(folder) if folder else make_scenes(24, n_subjects=2)
    for name in arguments.parts:
        if name == "msr":
            msr(load_msr_daily_activity(folder) if folder else make_gestures(24))
        else:
            parts[name](scenes)
        print()
