"""What a new kernel classifier compares. A fitted model saves what these defaults gave."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from skaction._body import Skeleton
from skaction._core import Array, check_choice, check_number, count_frames
from skaction._features import Body, Describer, Signals, learn_body, learn_signals
from skaction._learn import picks_by_class, principal_axes, spread_picks
from skaction.prototypes._features import Clip
from skaction.prototypes._terms import Alignment, Moments, Statistics, Term

#: The steps in which a usual recording is aligned: of a body, and of signals, coarsely and finely.
BODY_STEPS, SIGNAL_STEPS, FINE_STEPS = 17, 26, 96
#: Classes whose bodies differ in size by less than this logarithm are of one size. Where they
#: differ by more, the size in so many first steps is compared.
_LEAST_SIZE_GAP, _SIZE_STEPS = 0.2, 8
_SAMPLE_RECORDINGS, _SAMPLE_STEPS = 96, 12
_ALIGNED_AXES, _LIMB_AXES, _MOST_POOLED = 16, 7, 1024


class Options(NamedTuple):
    """The classifier's parameters that shape its terms."""

    views: object
    mirror: bool
    orient: bool
    n_steps: int | str


@dataclass(frozen=True)
class TermPlan:
    """A term before its axes are learnt."""

    method: Alignment | Statistics | Moments
    #: Groups of the table's columns, which are brought to equal variance.
    groups: list[Array]
    #: The principal axes to keep, or 0 for the columns themselves.
    n_axes: int
    #: Its weight in each of the mixes that ``fit`` chooses among.
    weights: tuple[float, ...]
    mirrors: bool = True


class Plan(NamedTuple):
    """How frames are described, the frames in a step, and the terms worth trying."""

    describer: Describer
    stride: int
    terms: list[TermPlan]


def plan_kernel(
    recordings: Sequence[Array], codes: Array, skeleton: Skeleton | None, options: Options
) -> Plan:
    """Plan a kernel for the recordings' layout and lengths."""
    usual = np.median(count_frames(recordings))
    n_steps = SIGNAL_STEPS if skeleton is None else BODY_STEPS
    coarse = max(usual / (n_steps if isinstance(options.n_steps, str) else options.n_steps), 1)
    describer: Describer
    if skeleton is None:
        stride = round(max(min(usual / FINE_STEPS, coarse), 1))
        keep_columns = options.views is not None
        describer = learn_signals(
            recordings, stride, coarse, usual / 4, codes=codes, keep_columns=keep_columns
        )
        every = round(coarse / stride)
        terms = _signal_terms(describer, every, round(usual / FINE_STEPS / stride))
    else:
        stride, every = round(coarse), 1
        lag = max(stride / 2, 2)
        describer = learn_body(
            skeleton, recordings, lag, options.mirror, options.orient, codes=codes
        )
        terms = _body_terms(describer)
        if _size_tells(describer, recordings, codes):
            size = [describer.blocks["scale"]]
            terms.append(TermPlan(Alignment(most=_SIZE_STEPS), size, 1, (0.3,), mirrors=False))
    if options.views is not None:
        groups = check_views(options.views, skeleton, recordings[0][0].size)
        for group in groups:
            columns, weights = describer.inputs(group), (0.2 / len(groups),) * len(terms[0].weights)
            terms.append(TermPlan(Alignment("obe_dtw", every), [columns], _ALIGNED_AXES, weights))
    return Plan(describer, stride, terms)


def _size_tells(body: Body, recordings: Sequence[Array], codes: Array) -> bool:
    """Tell whether the classes' bodies differ in size far more than those within a class do."""
    picks = picks_by_class(codes, _SAMPLE_RECORDINGS)
    sizes = np.array([body.describe(recordings[i][:4])[-1, body.blocks["scale"][0]] for i in picks])
    usual = np.array([np.median(sizes[codes[picks] == code]) for code in range(codes.max() + 1)])
    within = np.quantile(np.abs(sizes - usual[codes[picks]]), 0.9)
    return len(picks) >= 2 * len(usual) and np.ptp(usual) > max(_LEAST_SIZE_GAP, 5 * within)


def _body_terms(body: Body) -> list[TermPlan]:
    def each(*names: str) -> list[Array]:
        return [body.blocks[name] for name in names]

    aligned, pooled = Alignment(), ("pose", "motion", "travel", "bones", "gaps", "speed")
    terms = [
        TermPlan(aligned, each("speed", "gaps", "gaps change"), _ALIGNED_AXES, (0.2,)),
        TermPlan(aligned, each("seen pose", "seen motion"), _ALIGNED_AXES, (0.12,)),
        TermPlan(Statistics(), [body.columns(*pooled)], 0, (0.26,)),
        TermPlan(Moments(), each("pose"), 23, (0.14,)),
        TermPlan(Moments(), each("motion", "speed", "bones"), 23, (0.1,)),
    ]
    if limbs := [body.columns(f"limb {k}", f"limb {k} change") for k in range(len(body.limbs))]:
        terms.append(TermPlan(Moments(len(limbs)), limbs, _LIMB_AXES, (0.15,)))
    # Fingers move too little to show in the terms of the whole body.
    for k in range(len(body.hands)):
        terms.append(TermPlan(Statistics(), each(f"hand {k}"), 0, (0.2,)))
        terms.append(TermPlan(Moments(), each(f"hand {k}"), 23, (0.3,)))
    return terms


def _signal_terms(signals: Signals, coarse: int, fine: int) -> list[TermPlan]:
    """The mixes are: all kinds of term, mostly fine alignment, and that alone."""
    blocks, fine = signals.blocks, max(min(fine, coarse), 1)
    moving = [blocks["level"], blocks["heading"], blocks["energy"]]
    each_band = np.split(signals.columns("value", "bands", "bends"), 1 + 2 * signals.n_bands)
    return [
        TermPlan(Alignment(every=coarse), moving, _ALIGNED_AXES, (0.3, 0.2, 0)),
        TermPlan(Alignment(every=coarse), [blocks["level"]], _ALIGNED_AXES, (0.25, 0, 0)),
        TermPlan(Alignment(every=fine), [blocks["value"]], _ALIGNED_AXES, (0, 0.6, 1)),
        TermPlan(Statistics(), each_band, 0, (0.25, 0.1, 0)),
        TermPlan(Moments(), each_band, 19, (0.2, 0.1, 0)),
        TermPlan(Moments(), [blocks["heading"], blocks["energy"]], 15, (0.2, 0.1, 0)),
    ]


def learn_terms(plan: Plan, clips: Sequence[Clip]) -> list[Term]:
    """Return the planned terms with their axes, but as yet no weights or scales."""
    describer, sample = (
        plan.describer,
        [clips[i] for i in spread_picks(len(clips), _SAMPLE_RECORDINGS)],
    )
    count = _SAMPLE_STEPS * _SAMPLE_RECORDINGS // len(sample)
    summaries = np.concatenate(
        [describer.follow(None, x, cuts, -(-len(x) // count))[1] for x, cuts in sample]
    )
    table = np.concatenate([describer.table(summaries, k) for k in range(describer.n_images)])
    terms = []
    for own in plan.terms:
        columns = np.concatenate(own.groups)
        centre, axes = table[:, columns].mean(axis=0), _learn_axes(own, table)
        terms.append(Term(own.method, columns, centre, axes, 1.0, np.empty(0), own.mirrors))
    return terms


def _learn_axes(plan: TermPlan, table: Array) -> Array:
    if isinstance(plan.method, Moments) and plan.method.n_groups > 1:
        alone = (replace(plan, method=Moments(), groups=[group]) for group in plan.groups)
        each = [_learn_axes(own, table) for own in alone]
        return block_diag(*(np.pad(x, ((0, 0), (0, plan.n_axes - x.shape[1]))) for x in each))
    columns = np.concatenate(plan.groups)
    if not plan.n_axes and len(columns) <= _MOST_POOLED:
        return np.empty((0, 0))
    spreads = [np.sqrt(table[:, group].var(axis=0).sum() + 1e-12) for group in plan.groups]
    scale = 1 / np.repeat(spreads, [len(group) for group in plan.groups])
    axes = principal_axes(table[:, columns] * scale, plan.n_axes or _MOST_POOLED // 2)[1]
    return scale[:, None] * axes


def check_views(views: object, skeleton: Skeleton | None, width: int) -> list[list[int]]:
    """Return the columns of a flat frame in each of the user's groups."""
    if isinstance(views, str) or not isinstance(views, Iterable):
        raise ValueError(f"views is {views!r}, but it must list groups of columns or joints.")
    checked = []
    for index, group in enumerate(views):
        name = f"views[{index}]"
        columns: list[int] = []
        if isinstance(group, slice):
            group = range(width)[group]
        if np.ndim(group) != 1 or not len(group):
            raise ValueError(f"{name} is {group!r}, but it must list columns or joints.")
        for item in group:
            if isinstance(item, str) and skeleton is not None:
                node = skeleton.nodes.index(check_choice(item, name, skeleton.nodes))
                n_dims = width // len(skeleton.joints)
                columns += range(n_dims * node, n_dims * (node + 1))
            else:
                what = f"A column of {name}"
                columns.append(check_number(item, what, low=0, high=width - 1, integer=True))
        checked.append(columns)
    return checked
