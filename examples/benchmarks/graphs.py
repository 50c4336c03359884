"""Time GTFClassifier and SceneStream on one thread, beside a matching put together from peers.

Targets, against 93 references: a query in under 10 ms and at least 50 times as fast as the peers,
and a stream at 300 frames a second.

    python examples/benchmarks/graphs.py [DATA_FOLDER]

Without a folder that holds CAD-120, generated scenes stand in for it.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import dtw
import dtwalign
import numpy as np
from scipy.optimize import linear_sum_assignment

from skaction import GTFClassifier, Scene, SceneStream
from skaction._scenes._observer import Observer
from skaction._scenes._tracks import Tracks
from skaction.datasets import load_cad120, make_scenes
from skaction.graphs import _edit, label_similarity

#: Each gives the last row of an open-ended table with asymmetric steps.
PEERS = {
    "dtw-python": lambda a, b: dtw.dtw(
        a, b, step_pattern="asymmetric", open_end=True, distance_only=True, keep_internals=True
    ).costMatrix[-1],
    "dtwalign": lambda a, b: dtwalign.dtw(
        a, b, step_pattern="asymmetric", open_end=True, dist_only=True
    ).cumsum_matrix[-1],
}


def best_time(work: Callable[[], Any], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_distances(model: GTFClassifier, scene: Scene, last_row: Callable[..., Any]) -> np.ndarray:
    """Match pair by pair. The features, the references and NLTK's cached scores come for free."""
    observer = Observer(Tracks(scene.n_dims, scene.fps, scene.scale), scene.up, model.step_)
    seen = observer.extend(scene.entities, scene.n_frames, np.empty(0, np.intp))
    labels, edges, distances = observer.tracks.labels, seen.nearness.mean(axis=0), []
    semantic = {
        (one, other): 1 - label_similarity(one[1], other[1], kind=one[0])
        for one in labels
        for other in model._references.labels
        if one[0] == other[0]
    }
    for graph in model._graphs:
        weights, rows = np.full((len(graph["labels"]), len(labels)), np.inf), {}
        for j, i in np.ndindex(weights.shape):
            if (pair := (labels[i], graph["labels"][j])) in semantic:
                row = last_row(seen.motion[i], graph["motion"][j]) / len(seen.nearness)
                rows[j, i] = np.where(np.isnan(row), np.inf, row)
                weights[j, i] = (1 - model.lam) * rows[j, i].min() + model.lam * semantic[pair]
        is_joint = np.array([kind == "joint" for kind, _ in graph["labels"]])
        _, delete, insert = _edit.default_costs(weights, observer.displacement, is_joint)
        savings = np.minimum(weights - delete - insert[:, None], 0)
        j, i = np.array([p for p in zip(*linear_sum_assignment(savings)) if savings[p] < 0]).T
        now = sum(rows[pair] for pair in zip(j, i)).argmin()
        differences = np.abs(edges[np.ix_(i, i)] - graph["edges"][now][np.ix_(j, j)])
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
        same = peer_distances(model, queries[0], last_row)
        np.testing.assert_allclose(same, model.distances(queries[:1])[0], rtol=1e-5)
        jobs = [partial(peer_distances, model, query, last_row) for query in queries]
        theirs = sum(map(best_time, jobs)) / len(queries)
        print(f"  {name:11} {1e3 * theirs:6.0f} ms against {1e3 * ours:.2f}: {theirs / ours:.0f}×")


def without_legs(scene: Scene) -> Scene:
    dropped = ("foot", "ankle", "spine")
    return Scene([entity for entity in scene.entities if entity.label not in dropped], fps=30)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    folder = parser.parse_args().folder
    data = load_cad120(folder) if folder else make_scenes(124)
    X, y, queries = data.data[31:], data.target[31:], data.data[:31]
    SceneStream(GTFClassifier().fit(X[:3], y[:3]), fps=30).update(queries[0].detections(0))  # warm
    time_peers(time_model("93 references", X, y, queries), queries[1::5])
    time_model("93 references, soft", X, y, queries, metric="oe_soft_dtw")
    time_model("6 references", X[::16], y[::16], queries)
    time_model("1,000 references", np.resize(X, 1000), np.resize(y, 1000), queries[::11])
    crowded = make_scenes(95, n_dims=3, n_bystanders=28)
    X = [without_legs(scene) for scene in crowded.data]
    time_model("93 with 15 joints and 30 objects", X[2:], crowded.target[2:], X[:2])
