"""Describers of older formats. The numbers here are what those formats meant, and never change."""

import re

import numpy as np

from skaction._body import (
    Skeleton,
    bone_lengths,
    cleaner_from_format_2,
    cleaner_state_from_format_2,
    find_axes,
    find_limbs,
    rebuild,
    smooth,
    spread_nodes,
)
from skaction._core import Array, State, own_arrays
from skaction._engine import FrameCost, typical_cost
from skaction._features._bodies import Body, BodyCleaning, BodyHistory, Build
from skaction._features._describer import Describer
from skaction._features._signals import Filters, SignalCleaning, SignalHistory, Signals
from skaction._learn import spread_picks

_SMOOTHING, _LAG, _WEIGHT = 0.5, 4, 3.0
_LEFT = re.compile(r"left|^l(?=[_ .-])|(?<=[_ .:-])l$|(?-i:^L(?=[A-Z]))", re.IGNORECASE)


def describer_from_format_2(learnt: State | Describer) -> Describer:
    """Return the describer of a format-2 dict. One that a migration has already built passes."""
    if isinstance(learnt, Describer):
        return learnt
    old = own_arrays(learnt)
    if "skeleton" not in old:
        return Signals(**old | {"filters": Filters(**own_arrays(old["filters"]))})
    cleaner = cleaner_from_format_2(old.pop("tidying"))
    return Body(**old | {"cleaner": cleaner, "build": Build(**own_arrays(old["build"]))})


def states_from_format_2(describer: Describer, old: tuple | None) -> tuple | None:
    """Return the states of ``clean`` and ``follow``, from that pair in format 2."""
    if old is None:
        return None
    cleaning, history = old
    if isinstance(describer, Signals):
        return SignalCleaning(*cleaning), SignalHistory(*history)
    exchanged, cleaner = cleaning
    return BodyCleaning(exchanged, cleaner_state_from_format_2(cleaner)), BodyHistory(*history)


def describer_from_format_1(
    skeleton: Skeleton | None, prototypes: list[Array], mirror: bool, orient: bool
) -> Describer:
    """Return the describer that format 1 rebuilt from flat prototypes and from constants."""
    if skeleton is not None:
        return _body(skeleton, prototypes, mirror, orient)
    ones = np.ones(prototypes[0].shape[1])
    return Signals(
        np.array([[-np.inf * ones, np.inf * ones]] * 2),
        0 * ones,
        ones / typical_cost(prototypes, FrameCost()),
        np.empty((0, 0)),
        Filters(_SMOOTHING, 0.0, _LAG, _WEIGHT, np.empty(0)),
    )


def _body(skeleton: Skeleton, prototypes: list[Array], mirror: bool, orient: bool) -> Body:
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
    across *= orient and n_dims == 3
    unit, n_images = float(np.abs(pose).max()) or 1.0, 1 + (sided and mirror)
    timing = _SMOOTHING, _LAG, _WEIGHT
    keys = spread_nodes(pose, skeleton.nodes.index(skeleton.root), 10)
    return Body(
        skeleton,
        None,
        None,
        Build(tree, lengths, fixed, np.inf, unit, False, *timing, across, up, side, 1.0),
        keys[np.array(np.triu_indices(len(keys), 1)).T],
        find_limbs(skeleton),
        [],
        np.array([nodes, twins][:n_images]),
        np.array([np.ones(n_dims), 1.0 - 2 * (np.arange(n_dims) == side)][:n_images]),
    )
