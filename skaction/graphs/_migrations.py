"""The parts of a graph classifier, and of a live query, from what formats 1 and 2 saved."""

import numpy as np

from skaction._core import Array, State, own_arrays
from skaction._engine import LiveState
from skaction._learn import Forest
from skaction._scenes import Observer, observer_from_format_1, observer_from_format_2
from skaction.graphs._graph import Graph
from skaction.graphs._matcher import Query
from skaction.graphs._weights import EvidenceWeights

_WEIGHTS_OF_FORMAT_1 = {
    "doubt": 0.0, "vote_softness": 0.25, "history_power": 0.0, "soon_power": 1.4,
    "object_power": 1.0, "label_power": 0.0, "fresh_power": 1.2, "unvoted_soon": 0.0,
    "none_odds": 0.033, "none_power": 1.0, "class_softness": 0.1, "unvoted_doubt": 0.0,
}  # fmt: skip
#: An old graph is idle until this column of its motion, ``has_moved``, passes this value.
_HAS_MOVED, _MOVED = 4, 0.2


def classifier_from_format_1(state: State) -> None:
    if "_graphs" in state:
        options = {name: state[name] for name in ("gamma", "step", "synsets", "similarity")}
        costs = "paper" if state.pop("_paper") else "default"
        state["options_"] = options | {"metric": state.pop("_metric")[0], "costs": costs}
        state["_recipe"] = _WEIGHTS_OF_FORMAT_1


def classifier_from_format_2(state: State) -> None:
    if "_graphs" in state:
        recipe, trees = state.pop("_recipe"), state.pop("_trees")
        state["options_"] = state["options_"] | {"lam": state["lam"]}
        state["_weights"] = EvidenceWeights(**{key: recipe[key] for key in _WEIGHTS_OF_FORMAT_1})
        state["_graphs"] = [_graph(graph, state["step_"]) for graph in state["_graphs"]]
        state["_forest"] = None if trees is None else _forest(**trees)


def _graph(old: State, step: float) -> Graph:
    moved = np.flatnonzero((old["motion"][..., _HAS_MOVED] > _MOVED).any(axis=0))
    idle_seconds = float(moved[0] * step if len(moved) else old["seconds"])
    labels = [tuple(label) for label in old["labels"]]
    fields = own_arrays(old)
    fields.update(labels=labels, idle_seconds=idle_seconds)
    return Graph(**fields)


def _forest(
    roots: Array, children: Array, feature: Array, threshold: Array, value: Array
) -> Forest:
    """Old trees counted children from their own root, and had a value at every node."""
    is_leaf = children[:, 0] < 0
    children = children + roots.repeat(np.diff(roots, append=len(children)))[:, None]
    children[is_leaf] = np.arange(is_leaf.sum())[:, None]
    return Forest(
        np.array(roots, np.int32),
        np.where(is_leaf, -1, feature).astype(np.int32),
        np.array(threshold, float),
        np.array(children, np.int32, order="C"),
        np.array(value[is_leaf], np.float32, order="C"),
    )


def query_from_format_1(old: object, start: Observer, paper: bool) -> Query:
    """Return the query that an old matcher held. Its parts were objects of private classes."""
    parts = vars(old)
    observer = observer_from_format_1(vars(parts["tracks"]), vars(parts["observer"]), start)
    aligned, n_nodes = parts["_alignments"], len(observer.memory)
    *_, lengths, starts, lanes = parts["references"].packs
    blocks = np.concatenate([first + np.arange(n) for first, n in zip(starts, lengths)])
    rows, costs = np.empty((0, len(blocks))), np.empty((len(lengths), 0))
    if n_nodes:
        blocks = (aligned.shifts[:, None] + blocks) % len(aligned.rows)  # unread between kinds
        rows, costs = aligned.rows[blocks, lanes.repeat(lengths)], aligned.costs
    groups = np.array(
        [kind == "joint" and not paper for kind, _ in observer.tracks.labels], np.intp
    )
    alignments = LiveState(observer.n_steps, groups, costs, rows)
    return Query(observer, np.array(parts["_nearness"]).reshape(n_nodes, n_nodes), alignments)


def query_from_format_2(saved: State, start: Observer) -> Query:
    """Return the query that an old matcher's plain state describes."""
    alignments = LiveState(saved["n_rows"], saved["groups"], saved["costs"], saved["rows"])
    return Query(observer_from_format_2(saved, start), np.array(saved["_nearness"]), alignments)
