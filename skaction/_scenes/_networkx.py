"""A scene as the paper's weighted graph."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import networkx as nx

from skaction._engine import Bank, make_rule
from skaction._scenes._observer import Observer
from skaction._scenes._options import check_lam, check_metric, choose_gamma, choose_step
from skaction._scenes._scene import Scene
from skaction._scenes._wordnet import Similarity, check_semantics, dissimilarities


def to_networkx(
    scene: Scene,
    lam: float,
    metric: str,
    gamma: float | str,
    synsets: Mapping[str, str] | None,
    similarity: Similarity | None,
) -> Any:
    """Return what :meth:`Scene.to_networkx` describes."""
    lam, steps = check_lam(lam), check_metric(metric)
    check_semantics(synsets, similarity)
    graph = nx.Graph(fps=scene.fps, n_frames=scene.n_frames)
    graph.add_nodes_from((e.name, {"label": e.label, "kind": e.kind}) for e in scene.entities)
    tracks = Observer(scene.fps, scene.up, scene.scale, choose_step("auto", [scene]), True)
    motion = tracks.observe(scene.entities, scene.n_frames).motion
    if len(motion):
        gamma = choose_gamma(gamma, [motion])
        costs = Bank(list(motion), make_rule(metric, gamma, steps)).costs(list(motion))[0]
        semantics = dissimilarities(tracks.labels, tracks.labels, synsets, similarity)
        for i, j in combinations(range(len(motion)), 2):
            m, s = float(costs[i, j] + costs[j, i]) / 2, float(semantics[i, j])
            weight = (1 - lam) * m + lam * s
            graph.add_edge(tracks.names[i], tracks.names[j], weight=weight, motion=m, semantic=s)
    return graph
