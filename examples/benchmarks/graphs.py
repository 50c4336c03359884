"""GTFClassifier and SceneStream on a real tracker's faults, through a shift, and against the clock.

    python examples/benchmarks/graphs.py [DATA_FOLDER] [--parts faults objects shift doubt ...]

Accuracy is on CAD-120, leaving one subject out. Times are on one thread, against 93 references.
Their targets: a query in under 10 ms and 50 times as fast as the peers, and an update in 1.5 ms.
Without a folder that holds CAD-120, generated scenes stand in for it.
"""

import argparse
import copy
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import dtw
import dtwalign
import numpy as np
from measure import best_time
from scipy.optimize import linear_sum_assignment

from skaction import CalibratedEarlyClassifier, Detection, Entity, GTFClassifier, Scene, SceneStream
from skaction._scenes import Observer, Tracks
from skaction.datasets import load_cad120, make_scenes
from skaction.evaluation import next_object_accuracy, next_object_cuts, truncate
from skaction.graphs import _edit, label_similarity
from skaction.prototypes import decide

#: Each gives the last row of an open-ended table with asymmetric steps.
PEERS = {
    "dtw-python": lambda a, b: dtw.dtw(
        a, b, step_pattern="asymmetric", open_end=True, distance_only=True, keep_internals=True
    ).costMatrix[-1],
    "dtwalign": lambda a, b: dtwalign.dtw(
        a, b, step_pattern="asymmetric", open_end=True, dist_only=True
    ).cumsum_matrix[-1],
}


def peer_distances(model: GTFClassifier, scene: Scene, last_row: Callable[..., Any]) -> np.ndarray:
    """Match pair by pair. The features, the references and NLTK's cached scores come for free."""
    observer = Observer(Tracks(scene.fps, scene.up, scene.scale), model.step_)
    observer, seen = observer.observe(scene.entities, scene.n_frames)
    kept = np.flatnonzero(np.isin(seen.frames.nodes["serial"], observer.memory["serial"]))
    labels, motion = [seen.frames.labels[i] for i in kept], seen.motion[kept]
    edges, distances = seen.nearness.mean(axis=0)[np.ix_(kept, kept)], []
    moved = (observer.memory["reach"] - observer.memory["jitter"]).clip(0) / observer.tracks.unit
    semantic = {
        (one, other): 1 - label_similarity(one[1], other[1], kind=one[0])
        for one in labels
        for other in model._references.labels
        if one[0] == other[0]
    }
    for graph in model._graphs:
        weights, rows = np.full((len(graph.labels), len(labels)), np.inf), {}
        for j, i in np.ndindex(weights.shape):
            if (pair := (labels[i], graph.labels[j])) in semantic:
                row = last_row(motion[i], graph.motion[j]) / len(seen.nearness)
                rows[j, i] = np.where(np.isnan(row), np.inf, row)
                weights[j, i] = (1 - model.lam) * rows[j, i].min() + model.lam * semantic[pair]
        is_joint = np.array([kind == "joint" for kind, _ in graph.labels])
        _, delete, insert = _edit.default_costs(weights, moved, is_joint)
        savings = np.minimum(weights - delete - insert[:, None], 0)
        j, i = np.array([p for p in zip(*linear_sum_assignment(savings)) if savings[p] < 0]).T
        now = sum(rows[pair] for pair in zip(j, i)).argmin()
        differences = np.abs(edges[np.ix_(i, i)] - graph.edges[now][np.ix_(j, j)])
        nodes = (savings[j, i].sum() + delete.sum() + insert.sum()) / len(i)
        distances.append(
            nodes + _edit.EDGE_WEIGHT * differences.sum() / max(len(i) ** 2 - len(i), 1)
        )
    return np.array(distances)


def time_model(name: str, X: Any, y: Any, queries: Any, **options: Any) -> GTFClassifier:
    model = GTFClassifier(**options)
    fit = best_time(partial(model.fit, X, y), 1)
    each = [1e3 * best_time(partial(model.predict, [query])) for query in queries]
    stream, updates = SceneStream(model, fps=30), []
    for query in queries[:3]:
        stream.reset()
        for detections in map(query.detections, range(query.n_frames)):
            updates.append(1e3 * best_time(partial(stream.update, detections), 1))
    print(
        f"{name:34} fit {fit:5.2f} s   query: mean {np.mean(each):6.2f}, worst {max(each):6.2f} ms"
        f"   update: mean {np.mean(updates):5.2f}, 99% {np.percentile(updates, 99):5.2f} ms"
    )
    return model


def time_peers(model: GTFClassifier, queries: Any) -> None:
    ours = sum(best_time(partial(model.predict, [query])) for query in queries) / len(queries)
    for name, last_row in PEERS.items():
        same = [peer_distances(model, query, last_row) for query in queries]
        np.testing.assert_allclose(same, model.distances(queries), rtol=1e-5)
        jobs = [partial(peer_distances, model, query, last_row) for query in queries]
        theirs = sum(map(best_time, jobs)) / len(queries)
        print(f"  {name:11} {1e3 * theirs:6.0f} ms against {1e3 * ours:.2f}: {theirs / ours:.0f}×")


def without_legs(scene: Scene) -> Scene:
    dropped = ("foot", "ankle", "spine")
    return Scene([entity for entity in scene.entities if entity.label not in dropped], fps=30)


def speed(data: Any) -> None:
    X, y, queries = data.data[31:], data.target[31:], data.data[:31]
    SceneStream(GTFClassifier().fit(X[:3], y[:3]), fps=30).update(queries[0].detections(0))  # warm
    time_peers(time_model("93 references", X, y, queries), queries[1::5])
    time_model("93 references, soft", X, y, queries, metric="oe_soft_dtw")
    time_model("6 references", X[::16], y[::16], queries)
    time_model("1,000 references", np.resize(X, 1000), np.resize(y, 1000), queries[::11])
    crowded = make_scenes(95, n_dims=3, n_bystanders=28)
    X = [without_legs(scene) for scene in crowded.data]
    time_model("93 with 15 joints and 30 objects", X[2:], crowded.target[2:], X[:2])


def folds(data: Any) -> Iterator[tuple[GTFClassifier, Any, Any]]:
    """Yield a model without each subject, and that subject's scenes and labels."""
    for subject in np.unique(data.groups):
        test = data.groups == subject
        model = GTFClassifier().fit(data.data[~test], data.target[~test])
        yield model, data.data[test], data.target[test]


def displace(scene: Scene, frame: int, move: Callable[[Any], Any]) -> Scene:
    """Move every object in one frame."""
    entities = []
    for entity in scene.entities:
        track = entity.track.copy()
        if entity.kind == "object":
            track[frame] = move(track[frame])
        entities.append(Entity(**{**vars(entity), "track": track}))
    return Scene(entities, fps=scene.fps)


def add_false_tracks(scene: Scene, rng: np.random.Generator) -> Scene:
    """Add a cup that wanders for one to six frames, about twice a second."""
    entities = list(scene.entities)
    for start in rng.integers(scene.n_frames, size=1 + scene.n_frames // 15):
        track = np.full((scene.n_frames, 2), np.nan)
        part = track[start : start + rng.integers(1, 7)]
        part[:] = rng.normal(rng.uniform(0, 480, 2), 5, part.shape)
        entities.append(Entity(f"false_{len(entities)}", "cup", track))
    return Scene(entities, fps=scene.fps)


def change_ids(scene: Scene, rng: np.random.Generator) -> Scene:
    """Rename every entity about once a second."""
    entities = []
    for entity in scene.entities:
        ids = (rng.uniform(size=scene.n_frames) < 1 / 30).cumsum()
        for k in np.unique(ids):
            track = np.where(ids[:, None] == k, entity.track, np.nan)
            entities.append(
                Entity(**{**vars(entity), "name": f"{entity.name}_{k}", "track": track})
            )
    return Scene(entities, fps=scene.fps)


def faults(data: Any) -> None:
    rng = np.random.default_rng(0)
    kinds: dict[str, Callable[[Scene], Scene]] = {
        "clean": lambda scene: scene,
        "short false tracks": partial(add_false_tracks, rng=rng),
        "changing ids": partial(change_ids, rng=rng),
    }
    moves = {"30 pixels off": lambda point: point + 30, "at the origin": lambda point: point * 0}
    for name, move in moves.items():
        for frame in 0, 1, 2, 5, 12, 24, -2, -1:
            kinds[f"objects {name} in frame {frame}"] = partial(displace, frame=frame, move=move)
    tests = [(model, truncate(X, 0.3), y) for model, X, y in folds(data)]
    for name, fault in kinds.items():
        right = np.concatenate([model.predict([*map(fault, X)]) == y for model, X, y in tests])
        print(f"Activity at 30%, {name:36}{100 * right.mean():.1f}")


def objects(data: Any) -> None:
    true, found, spans = [], [], []
    for model, X, _ in folds(data):
        cuts = next_object_cuts(X)
        true, found = [*true, *cuts.target], found + model.predict_next_objects(cuts.data)
        cuts = next_object_cuts(X, ratios=np.arange(1, 9) / 10)
        for ratio, wanted, given in zip(
            cuts.at, cuts.target, model.predict_next_objects(cuts.data)
        ):
            for one, other in zip(wanted, given):
                if one.label != other.label:
                    break
                spans.append((ratio, one.seconds_until, *other.seconds_interval))
    for match in "label", "name":
        print(f"Next object by {match}: {100 * next_object_accuracy(true, found, match=match):.1f}")
    ratios, seconds, least, most = np.array(spans).T
    covered = (least <= seconds) & (seconds <= most)
    for name, rows in {**{r: ratios == r for r in np.unique(ratios)}, "all": ratios > 0}.items():
        width = np.median((most - least)[rows])
        share = f"{100 * covered[rows].mean():.1f}% of {rows.sum()}"
        print(f"Intervals at {name}: cover {share}, median width {width:.1f} s")


def play(stream: SceneStream, scene: Scene) -> list[Any]:
    return [stream.update(scene.detections(t)) for t in range(scene.n_frames)]


def shift(data: Any) -> None:
    rng, n_changes, n_events = np.random.default_rng(0), 0, 0
    shares: dict[str, list[bool]] = {}
    for model, X, y in folds(data):
        for scene, label in zip(X, y):
            stream = SceneStream(model, fps=scene.fps)
            first = [[item.name for item in s.next_objects[:1]] for s in play(stream, scene)]
            n_changes += sum(one != other for one, other in pairwise(first))
            n_events += len(next_object_cuts([scene], ratios=[1e-6]).target[0])
            facts = {"Activities that are ended too soon": stream.n_frames < scene.n_frames}
            k = rng.choice(np.flatnonzero(y != label))
            for name, seconds, held in (
                ("3 s with nothing in view", 3, None),
                ("20 s of stillness", 20, scene.detections(scene.n_frames - 1)),
                ("no pause", 0, None),
            ):
                live = copy.copy(stream)
                for _ in range(round(seconds * scene.fps)):
                    live.update(held)
                state = play(live, X[k].head(X[k].n_frames // 2))[-1]
                facts[f"Next activity right halfway, after {name}"] = state.label == y[k]
            stream.reset()
            play(stream, part := scene.head(round(rng.uniform(0.1, 0.9) * scene.n_frames)))
            for _ in range(round(10 * scene.fps)):
                state = stream.update(part.detections(part.n_frames - 1))
            facts["Scenes that list an object, frozen for 10 s"] = bool(state.next_objects)
            for name, fact in facts.items():
                shares.setdefault(name, []).append(fact)
    print(f"Changes of the first object for each event: {n_changes / n_events:.1f}")
    for name, each in shares.items():
        print(f"{name}: {100 * np.mean(each):.1f}")


def doubt(data: Any) -> None:
    """Leave out each third of the activities in turn, each with another subject."""
    commits, confidence = [], []
    for third, subject in enumerate(np.unique(data.groups)[:3]):
        unknown = data.target % 3 == third
        train = ~unknown & (data.groups != subject)
        model = CalibratedEarlyClassifier(GTFClassifier())
        model.fit(data.data[train], data.target[train], groups=data.groups[train])
        with warnings.catch_warnings(action="ignore"):  # that 0.9 is out of reach
            commits += decide(model, data.data[unknown], accuracy=0.9).commit.tolist()
        confidence += model.predict_proba(data.data[unknown]).max(axis=1).tolist()
    print(f"Activities left out: commits at 0.9 on {100 * np.mean(commits):.1f}")
    print(f"Their median confidence when whole: {np.median(confidence):.2f}")


def hour(data: Any) -> None:
    """Time an hour of activities with no pause, new ids each second, and false tracks."""
    (model, X, _), rng, times = next(folds(data)), np.random.default_rng(0), []
    stream = SceneStream(model, fps=30)
    while len(times) < 3600 * 30:
        scene = add_false_tracks(X[rng.integers(len(X))], rng)
        for t in range(scene.n_frames):
            own = [
                Detection(f"{d.name}_{d.label}_{len(times) // 30}", *d[1:])
                for d in scene.detections(t)
            ]
            times.append(1e3 * best_time(partial(stream.update, own), 1))
    for k, part in enumerate(np.array_split(times[1:], 6)):
        worst = np.percentile(part, 99)
        print(f"Minutes {10 * k} to {10 * k + 10}: mean {part.mean():.2f}, 99% {worst:.2f} ms")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (faults, objects, shift, doubt, hour, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    scenes = load_cad120(arguments.folder) if arguments.folder else make_scenes(124)
    for name in arguments.parts:
        parts[name](scenes)
