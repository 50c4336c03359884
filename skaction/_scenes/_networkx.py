"""A scene as the paper's weighted graph."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from skaction._engine import Bank, make_rule
from skaction._scenes._entity import Entity
from skaction._scenes._observer import Observer
from skaction._scenes._options import check_lam, check_metric, choose_gamma, choose_step
from skaction._scenes._tracks import Tracks
from skaction._scenes._wordnet import Similarity, check_semantics, dissimilarities

if TYPE_CHECKING:
    import networkx as nx


def to_networkx(
    entities: Sequence[Entity],
    n_frames: int,
    tracks: Tracks,
    lam: float,
    metric: str,
    gamma: float | str,
    synsets: Mapping[str, str] | None,
    similarity: Similarity | None,
) -> "nx.Graph":
    """Return what :meth:`Scene.to_networkx` describes. ``tracks`` have seen no frame yet."""
    import networkx as nx

    lam, steps = check_lam(lam), check_metric(metric)
    check_semantics(synsets, similarity)
    graph = nx.Graph(fps=tracks.fps, n_frames=n_frames)
    graph.add_nodes_from((e.name, {"label": e.label, "kind": e.kind}) for e in entities)
    observer = Observer(tracks, choose_step("auto", [n_frames], [tracks.fps]))
    _, seen = observer.observe(entities, n_frames)
    names, labels, motion = seen.frames.names, seen.frames.labels, list(seen.motion)
    if motion:
        gamma = choose_gamma(gamma, [seen.motion])
        costs = Bank(motion, make_rule(metric, gamma, steps)).costs(motion)[0]
        semantics = dissimilarities(labels, labels, synsets, similarity)
        for i, j in combinations(range(len(motion)), 2):
            m, s = float(costs[i, j] + costs[j, i]) / 2, float(semantics[i, j])
            graph.add_edge(names[i], names[j], weight=(1 - lam) * m + lam * s, motion=m, semantic=s)
    return graph
