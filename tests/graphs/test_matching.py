"""The kernels of graph matching against slow twins."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor

from skaction import Entity, GTFClassifier, Scene
from skaction._scenes import Observer, Tracks, as_numbers, read_cues
from skaction._scenes._cues import CUES
from skaction._scenes._tracks import HAND, HEAD, OBJECT
from skaction.alignment import align, pairwise_costs
from skaction.graphs import label_similarity
from skaction.graphs._hazard import cue_targets
from skaction.graphs._timelines import list_timelines
from skaction.graphs._trees import grow_forest
from tests.scenes import random_scene

SEEDS = st.integers(0, 10**6)
STEP = 0.2  # every second frame


def observe(scene, memory_frames=()):
    observer = Observer(Tracks(scene.fps, scene.up, scene.scale), STEP)
    return observer.observe(scene.entities, scene.n_frames, 1, memory_frames)[1]


def naive_motion(frames, fps, i):
    """Return node i's features at every second frame."""
    position = as_numbers(frames.sights["position"])
    roles, rows, up = frames.nodes["role"], [], (1, 0, 0)
    first, trailing, reach, before, limits = None, None, 0, None, np.array([8, 12, 8, 4])
    for t, per_unit in enumerate(frames.per_unit):
        here = position[t, i]
        if np.isnan(here).any():
            rows += [[0] * 10] * (t % 2 == 0)
            continue
        if frames.sights["since"][t, i] == t:
            first, trailing, before, reach = here, here, here, 0
        trailing = trailing + (1 - np.exp(-1 / (0.25 * fps))) * (here - trailing)
        reach = max(reach, np.linalg.norm(trailing - first))
        if t % 2:
            continue
        seen = ~np.isnan(position[t, :, 0])
        near = np.exp(-np.linalg.norm(position[t] - here, axis=1) * per_unit)
        others = seen & (np.arange(len(roles)) != i)
        twins = (roles == OBJECT) & [label == frames.labels[i] for label in frames.labels]
        anchors = seen & ((roles == HEAD) if (seen & (roles == HEAD)).any() else (roles != OBJECT))
        lengths = [
            (here - first) @ up,
            1.5 * (here - before) @ up,
            np.linalg.norm(here - before),
            0.5 * (here - position[t, anchors].mean(axis=0)) @ up,
        ]
        rows.append(
            [
                *np.multiply(lengths, per_unit).clip(-limits, limits),
                1 - np.exp(-reach * per_unit),
                roles[i] != OBJECT or frames.sights["entity"][t, i] >= 0,
                *(near[others & (roles == role)].max(initial=0) for role in (HAND, HEAD, OBJECT)),
                2 * near[others & twins].max(initial=0),
            ]
        )
        before = here
    return rows


@given(SEEDS, st.sampled_from([2, 3]))
def test_motion_features_equal_their_definition(seed, n_dims):
    seen = observe(random_scene(np.random.default_rng(seed), 5, 12, n_dims))
    for i, motion in enumerate(seen.motion):
        expected = naive_motion(seen.frames, 10, i)
        np.testing.assert_allclose(motion, expected, atol=1e-12)


def test_a_trackers_jitter_is_no_displacement():
    noise = np.random.default_rng(0).normal(0, 0.1, (20, 200, 2))
    entities = [Entity(str(k), "cup", track) for k, track in enumerate(noise)]
    entities.append(Entity("moved", "vase", noise[0] + np.linspace((0, 0), (2, 0), 200)))
    scene = Scene(entities, fps=30, scale=1)
    *still, moved = GTFClassifier().fit([scene], [0])._match(scene).matcher.displacement
    assert np.mean(still) < 0.02 and moved > 1.4


def test_cues_tell_an_approach_a_touch_and_a_move():
    x = np.r_[np.linspace(-5, 0, 11), np.linspace(0, 4, 9)]
    entities = [
        Entity("hand", "hand", np.c_[x, 0 * x], kind="joint"),
        Entity("cup", "cup", np.c_[np.maximum(x, 0), 0 * x]),
    ]
    seen = observe(Scene(entities, fps=10, scale=1), [0, 4, 19])
    cues = read_cues(seen.memories, np.ones(3), np.zeros(3))[:, 1]
    start, nearing, carried = cues / (1 - np.abs(cues))
    names = "gap", "apart", "closing", "speed", "moved_last", "touched"
    gap, apart, closing, speed, was_last_moved, touched = map(CUES.names.index, names)
    np.testing.assert_allclose([start[gap], start[apart], nearing[apart]], [4.3, 5, 3])
    assert start[closing] == nearing[speed] == nearing[touched] == nearing[was_last_moved] == 0
    assert nearing[closing] > 1 and carried[speed] > 1 and carried[was_last_moved] == 1
    assert carried[touched] == pytest.approx(1.1)  # since frame 9


@pytest.mark.parametrize(
    "metric", ["oe_dtw", "oe_soft_dtw", "obe_dtw", "obe_soft_dtw", "dtw", "soft_dtw"]
)
def test_weights_are_alignment_costs_and_wu_palmer(metric):
    rng = np.random.default_rng(0)
    scenes = [random_scene(rng, 4, n_frames) for n_frames in (41, 1, 2, 9, 20, 33, 60)]
    model = GTFClassifier(lam=0.3, metric=metric, gamma=0.2, step=STEP).fit(scenes[1:], [0, 1] * 3)
    seen = observe(scenes[0])
    expected = []
    for graph in model._graphs:
        steps = "asymmetric" if metric.startswith("o") else None
        motion = pairwise_costs(seen.motion, graph.motion, metric=metric, gamma=0.2, steps=steps)
        for (kind, label), costs in zip(graph.labels, motion.T):
            expected.append(
                [
                    0.7 * cost + 0.3 * (1 - label_similarity(label, own, kind=kind))
                    if own_kind == kind
                    else np.inf
                    for (own_kind, own), cost in zip(seen.frames.labels, costs)
                ]
            )
    np.testing.assert_allclose(
        model._match(scenes[0]).matching.weights, expected, rtol=1e-9 if "soft" in metric else 1e-5
    )


def matchings(n_query, n_reference):
    for size in range(min(n_query, n_reference) + 1):
        for ones in combinations(range(n_query), size):
            for others in permutations(range(n_reference), size):
                yield list(zip(ones, others))


@given(SEEDS, st.integers(1, 4), st.integers(1, 4))
def test_the_default_cost_is_its_paths_and_never_below_the_exact_one(seed, n_query, n_reference):
    rng = np.random.default_rng(seed)
    query, reference = random_scene(rng, n_query, 12), random_scene(rng, n_reference, 16)
    model = GTFClassifier(step=STEP).fit([reference], [0])
    (graph,), seen, outlook = model._graphs, observe(query), model._match(query)
    assume(seen.frames.names == outlook.matcher.names)  # none was forgotten
    found, delete = outlook.matching, np.minimum(3 * outlook.matcher.displacement, 1)
    insert = [1 if kind == "joint" else 0.3 for kind, _ in graph.labels]

    def nodes(pairs):
        kept = sum(found.weights[j, i] - delete[i] - insert[j] for i, j in pairs)
        return kept + sum(delete) + sum(insert)

    def ends(i, j):
        track = graph.motion[j]
        cut = (track[: m + 1] for m in range(len(track)))
        return [align(seen.motion[i], part, metric="dtw", steps="asymmetric").cost for part in cut]

    table = {(i, j): ends(i, j) for i in range(len(delete)) for j in range(len(insert))}

    def whole(pairs):
        if len(pairs) < 2:
            return nodes(pairs)
        now = np.sum([table[pair] for pair in pairs], axis=0).argmin()
        differences = [
            abs(seen.nearness[:, i, k].mean() - graph.edges[now, j, m])
            for (i, j), (k, m) in combinations(pairs, 2)
        ]
        return nodes(pairs) + 0.1 * len(pairs) * np.mean(differences)

    every = list(matchings(len(delete), len(insert)))
    chosen = [(i, j) for j, i in enumerate(found.partner) if i >= 0]
    assert nodes(chosen) == pytest.approx(min(nodes(pairs) for pairs in every if pairs))
    assert found.cost[0] == pytest.approx(whole(chosen))
    assert found.cost[0] >= min(map(whole, every)) - 1e-12
    assert found.distance[0] == pytest.approx(found.cost[0] / len(chosen))


@settings(max_examples=15)
@given(SEEDS, st.integers(1, 4), st.integers(1, 4))
def test_the_papers_cost_equals_the_exact_one_of_networkx(seed, n_query, n_reference):
    rng = np.random.default_rng(seed)
    query, reference = random_scene(rng, n_query), random_scene(rng, n_reference)
    model = GTFClassifier(costs="paper").fit([reference], [0])
    outlook = model._match(query)
    matcher, found = outlook.matcher, outlook.matching
    graphs = []
    for scene, names in (query, matcher.names), (reference, model._graphs[0].names):
        graphs.append(scene.to_networkx().subgraph(names).copy())
        nx.set_node_attributes(graphs[-1], {name: k for k, name in enumerate(names)}, "k")
    exact = nx.graph_edit_distance(
        *graphs,
        node_subst_cost=lambda a, b: 1 / (1 / 0.8 + np.exp(-0.1 * found.weights[b["k"], a["k"]])),
        node_del_cost=lambda _: 0.4,
        node_ins_cost=lambda _: 0.4,
        edge_subst_cost=lambda a, b: (
            1 / (1 / 0.6 + np.exp(100 - 0.05 * (a["weight"] + b["weight"])))
        ),
        edge_del_cost=lambda _: 0.3,
        edge_ins_cost=lambda _: 0.3,
    )
    assert found.cost[0] == pytest.approx(exact, rel=1e-12)


def test_the_trees_fit_their_rows_and_generalise_as_scikit_learns():
    rng = np.random.default_rng(1)
    rows, weights = rng.normal(size=(900, 6)), rng.uniform(0.5, 2, 600)
    targets = np.c_[rows[:, 0] > rows[:, 1], np.sin(rows[:, 2])] + rng.normal(0, 0.1, (900, 2))
    ours = grow_forest(rows[:600], targets[:600], weights, 100, 3)
    theirs = ExtraTreesRegressor(100, max_features=3, random_state=0)
    theirs.fit(rows[:600], targets[:600], weights)
    np.testing.assert_allclose(ours.predict(rows[:600]), targets[:600], atol=1e-5)
    errors = [np.std(each.predict(rows[600:]) - targets[600:]) for each in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], rel=0.05)


def test_cue_targets_grow_towards_the_next_event_and_mark_the_last():
    soon, last = cue_targets(np.array([[3, 1], [5, 0]]), np.arange(7), 2, fps=0.5).T
    wait = np.array([[np.inf] * 3 + [2, 1] + [np.inf] * 2, [3, 2, 1] + [np.inf] * 4])
    np.testing.assert_allclose(soon, np.exp(-wait))
    assert last.tolist() == [[0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0, 0]]


@given(SEEDS)
def test_timelines_group_a_references_steps_by_the_events_still_ahead(seed):
    rng = np.random.default_rng(seed)
    partner, nodes = rng.integers(-1, 3, 4), rng.integers(-1, 4, 5)
    seconds, times, ends = np.sort(rng.uniform(0, 9, 5)), np.arange(10.0), rng.uniform(0, 0.2, 10)
    events = [(partner[n], at) for n, at in zip(nodes, seconds) if n >= 0 and partner[n] >= 0]
    chances = np.exp(-ends / 0.05) / np.exp(-ends / 0.05).sum()
    n_past = np.array([sum(at < now for _, at in events) for now in times])
    own = np.append(partner, -1)[nodes]
    found = list_timelines(np.ones(1), own[None], seconds[None], ends, np.array([[0, 10]]), times)
    for k, weight, previous, ahead, waits in zip(np.unique(n_past), *found, strict=True):
        now = np.average(times, weights=chances * (n_past == k))
        assert weight == pytest.approx(chances[n_past == k].sum())
        assert previous == (events[k - 1][0] if k else -1)
        assert ahead[ahead >= 0].tolist() == [node for node, _ in events[k:]]
        np.testing.assert_allclose(waits[ahead >= 0], [at - now for _, at in events[k:]])


def test_a_scenes_graph_is_complete_and_weighted():
    scene = random_scene(np.random.default_rng(3), 5, labels=[("object", "cup"), ("object", "box")])
    graph = scene.to_networkx(lam=0.25)
    assert dict(graph.nodes(data="label")) == {e.name: e.label for e in scene.entities}
    assert graph.number_of_edges() == 10
    for one, other, edge in graph.edges(data=True):
        same = graph.nodes[one]["label"] == graph.nodes[other]["label"]
        assert edge["semantic"] == (0 if same else 0.125) and edge["motion"] > 0
        assert edge["weight"] == pytest.approx(0.75 * edge["motion"] + 0.25 * edge["semantic"])
