"""Models of older formats. The numbers here are what those formats meant, and never change."""

import re

import numpy as np

from skaction._body import (
    Skeleton,
    bone_lengths,
    find_axes,
    find_limbs,
    rebuild,
    smooth,
    spread_nodes,
)
from skaction._core import Array, State
from skaction._engine import FrameCost, typical_cost
from skaction._features import Build, Filters, make_describer
from skaction._learn import PROGRESS, spread_picks
from skaction.prototypes._recipes import check_views
from skaction.prototypes._terms import MOMENTS, STATISTICS, Term

_SMOOTHING, _LAG, _WEIGHT = 0.5, 4, 3.0
_LEFT = re.compile(r"left|^l(?=[_ .-])|(?<=[_ .:-])l$|(?-i:^L(?=[A-Z]))", re.IGNORECASE)


def nearest_with_options(state: State) -> None:
    """Format 1 nested the options of the frame cost."""
    if old := state.pop("_options", None):
        state["options_"] = {"metric": old["metric"], "band": old["band"], **old["frames"]}


def kernel_with_recipe(state: State) -> None:
    """Format 1 rebuilt its views from the prototypes and from constants. Write those down."""
    state["class_weight"] = None
    if "_learnt" not in state:
        return
    old, options, skeleton = state.pop("_learnt"), state.pop("_options"), state["skeleton_"]
    prototypes = list(state["prototypes_"])
    learnt = _signals(prototypes) if skeleton is None else _body(skeleton, prototypes, options)
    describer = make_describer(learnt)
    if skeleton is None:
        whole, parts = [["value"], ["change"], ["size"]], []
        pooled = seen = ["value", "change"]
    else:
        whole = [["pose"], ["motion"], ["speed"], ["gaps", "gaps change"]]
        names = [(f"limb {k}", f"limb {k} change") for k in range(len(learnt["limbs"]))]
        parts = [describer.columns(*each) for each in names]
        pooled = ["pose", "motion", "travel", "bones", "bones change"]
        seen = ["seen pose", "seen motion"]
    if options["groups"] is not None:
        groups = check_views(options["groups"], skeleton, prototypes[0].shape[1])
        parts = [describer.inputs(group) for group in groups]
    views = [("oe_dtw", describer.columns(*each)) for each in whole]
    views += [("obe_dtw", columns) for columns in parts]
    views += [(STATISTICS, describer.columns(*pooled)), (MOMENTS, views[0][1])]
    views += [("oe_dtw", describer.columns(*seen))]
    axes = [*old["axes"][2:-1], *old["axes"][:2], old["axes"][-1]]
    terms = [
        Term(*view, own[0], own[1], float(weight), scales, view is not views[-1])._asdict()
        for view, own, weight, scales in zip(
            views, axes, old["weights"], old["medians"], strict=True
        )
    ]
    mirror = {"landmarks": old["mirrored"], "greatest": True}
    shape = state["coef_"].shape
    tempo = {
        "tempo_coef": np.zeros(shape[:2]),
        "usual_tempo": np.zeros((shape[0], 2)),
        "retiming": 1.0,
    }
    curve = state["commit_curve_"]
    state.update(
        _recipe={"describer": learnt, "terms": terms, "mirror": mirror, "early_steps": 10, **tempo},
        options_={"views": options["groups"], "n_steps": state["n_steps"]}
        | {name: options[name] for name in ("mirror", "orient")},
        votes_=np.zeros(len(state["coef_"])),
        prototype_indices_=None,
        paced_classes_=state["classes_"],
        commit_curve_=curve | {"lower_bound": curve["accuracy"]},
        progress_curve_=np.empty((len(PROGRESS), 0)),
    )


def _signals(prototypes: list[Array]) -> State:
    ones = np.ones(prototypes[0].shape[1])
    return {
        "bounds": np.array([[-np.inf * ones, np.inf * ones]] * 2),
        "centre": 0 * ones,
        "scale": ones / typical_cost(prototypes, FrameCost()),
        "axes": np.empty((0, 0)),
        "filters": Filters(_SMOOTHING, 0.0, _LAG, _WEIGHT, np.empty(0))._asdict(),
    }


def _body(skeleton: Skeleton, prototypes: list[Array], options: State) -> State:
    tree, nodes = skeleton.tree(), np.arange(len(skeleton.nodes))
    spaced = np.concatenate([frames[:: 1 + len(frames) // 16] for frames in prototypes])
    lengths = np.median(bone_lengths(np.array(skeleton.positions(spaced)), tree), axis=0)
    n_dims = spaced.shape[1] // len(skeleton.joints)
    fixed, poses = np.full(len(tree), n_dims > 2), []
    for frames in (prototypes[i] for i in spread_picks(len(prototypes), 64)):
        joints = np.array(skeleton.positions(frames[:: 1 + len(frames) // 8]))
        rows = rebuild(joints, tree, lengths, fixed, np.inf, np.zeros(2))[0].reshape(
            len(joints), -1
        )
        poses.append(smooth(rows, rows[:1], _SMOOTHING)[1:])
    pose = np.concatenate(poses).mean(axis=0).reshape(-1, n_dims)

    index, twins, lefts = (
        {name.lower(): k for k, name in enumerate(skeleton.nodes)},
        nodes.copy(),
        [],
    )
    for node, name in enumerate(skeleton.nodes):
        other = _LEFT.sub(lambda match: "right" if len(match[0]) > 1 else "r", name)
        if other != name and other.lower() in index:
            twins[node], twins[index[other.lower()]] = index[other.lower()], node
            lefts.append(node)
    inner = np.array([k for j, k in tree if k in lefts and twins[j] == j], np.intp)
    sided = len(inner) > 0 and n_dims > 1
    up, side = find_axes(pose, twins, inner) if sided else (1, 0)
    across = np.isin(nodes, twins[inner]) - 1.0 * np.isin(nodes, inner)
    across *= options["orient"] and n_dims == 3
    unit, n_images = float(np.abs(pose).max()) or 1.0, 1 + (sided and options["mirror"])
    timing = _SMOOTHING, _LAG, _WEIGHT
    keys = spread_nodes(pose, skeleton.nodes.index(skeleton.root), 10)
    return {
        "skeleton": skeleton,
        "partners": None,
        "tidying": None,
        "build": Build(
            tree, lengths, fixed, np.inf, unit, False, *timing, across, up, side, 1.0
        )._asdict(),
        "pairs": keys[np.array(np.triu_indices(len(keys), 1)).T],
        "limbs": find_limbs(skeleton),
        "hands": [],
        "orders": np.array([nodes, twins][:n_images]),
        "signs": np.array([np.ones(n_dims), 1.0 - 2 * (np.arange(n_dims) == side)][:n_images]),
    }
