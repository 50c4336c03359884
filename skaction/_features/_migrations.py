"""Describers of older formats. The numbers here are what those formats meant, and never change."""

import re

import numpy as np

from skaction._body import (
    BodyFrame,
    Proportions,
    Size,
    Skeleton,
    bone_lengths,
    cleaner_from_format_2,
    cleaner_state_from_format_2,
    find_limbs,
    find_twins,
)
from skaction._core import Array, State, own_arrays
from skaction._engine import FrameCost, typical_cost
from skaction._features._bodies import Body, BodyCleaning, BodyHistory, Motion, key_pairs
from skaction._features._describer import Describer
from skaction._features._signals import Filters, SignalCleaning, SignalHistory, Signals
from skaction._learn import Fences, smooth, spread_picks

_SMOOTHING, _LAG, _WEIGHT = 0.5, 4, 3.0
#: A steadiness of 1 stood for the mean of all steps.
_STEADIEST = 1 - 1e-6
_LEFT = re.compile(r"left|^l(?=[_ .-])|(?<=[_ .:-])l$|(?-i:^L(?=[A-Z]))", re.IGNORECASE)


def describer_from_format_2(learnt: State | Describer) -> Describer:
    """Return the describer of a format-2 dict. One that a migration has already built passes."""
    if isinstance(learnt, Describer):
        return learnt
    old = own_arrays(learnt)
    if "skeleton" not in old:
        wild, utmost = (Fences(*bounds) for bounds in old["bounds"])
        filters = Filters(**own_arrays(old["filters"]))
        return Signals(wild, utmost, old["centre"], old["scale"], old["axes"], filters)
    skeleton, build = old["skeleton"], own_arrays(old["build"])
    steadiness = min(build["steadiness"], _STEADIEST) if build["across"].any() else None
    timing = float(build["smoothing"]), build["lag"], build["weight"]
    return Body(
        skeleton,
        old["partners"],
        cleaner_from_format_2(old["tidying"]),
        BodyFrame(build["up"], build["side"], find_twins(skeleton.nodes)[0], build["across"]),
        Proportions(build["tree"], build["lengths"], build["fixed"], build["size_memory"]),
        Motion(*timing, build["unit"], build["scaled"], steadiness),
        *(old[name] for name in ("pairs", "limbs", "hands", "orders", "signs")),
    )


def states_from_format_2(describer: Describer, old: tuple | None) -> tuple | None:
    """Return the states of ``clean`` and ``follow``, from that pair in format 2."""
    if old is None:
        return None
    cleaning, history = old
    if isinstance(describer, Signals):
        return SignalCleaning(*cleaning), SignalHistory(*history)
    assert isinstance(describer, Body)
    (exchanged, cleaner), (n_frames, past, size, (origin, across)) = cleaning, history
    body, seen = past.reshape(len(past), 2, -1, len(origin)).swapaxes(0, 1)
    across = across * (1 - (describer.motion.steadiness or 0))  # it was a sum, and is a mean
    return (
        BodyCleaning(exchanged, cleaner_state_from_format_2(cleaner, describer.cleaner)),
        BodyHistory(n_frames, Size(float(size[0]), int(size[1])), body, seen, origin, across),
    )


def describer_from_format_1(
    skeleton: Skeleton | None, prototypes: list[Array], mirror: bool, orient: bool
) -> Describer:
    """Return the describer that format 1 rebuilt from flat prototypes and from constants."""
    if skeleton is not None:
        return _body(skeleton, prototypes, mirror, orient)
    ones = np.ones(prototypes[0].shape[1])
    unbounded = Fences(-np.inf * ones, np.inf * ones)
    return Signals(
        unbounded,
        unbounded,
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
    proportions, poses = Proportions(tree, lengths, np.full(len(tree), n_dims > 2), np.inf), []
    for frames in (prototypes[i] for i in spread_picks(len(prototypes), 64)):
        body = proportions.rebuild(Size(), skeleton.positions(frames[:: 1 + len(frames) // 8]))[1]
        poses.append(smooth(body, body[:1], _SMOOTHING)[1:])
    pose = np.concatenate(poses).mean(axis=0)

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
    across = np.isin(nodes, twins[inner]) - 1.0 * np.isin(nodes, inner)
    frame = BodyFrame.of_pose(pose, pose + pose[twins], twins, across)
    steadiness = _STEADIEST if frame.has_sides and orient and n_dims == 3 else None
    unit, n_images = float(np.abs(pose).max()) or 1.0, 1 + (frame.has_sides and mirror)
    return Body(
        skeleton,
        None,
        None,
        frame,
        proportions,
        Motion(_SMOOTHING, _LAG, _WEIGHT, unit, False, steadiness),
        key_pairs(skeleton, pose, 10),
        find_limbs(skeleton),
        [],
        np.array([nodes, twins][:n_images]),
        np.array([np.ones(n_dims), 1.0 - 2 * (np.arange(n_dims) == frame.side)][:n_images]),
    )
