"""What a new kernel classifier compares. A fitted model saves what these defaults gave."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._body import Skeleton
from skaction._core import Array, check_choice, check_number
from skaction._features import Body, Describer, Signals, learn_body, learn_signals
from skaction._learn import picks_by_class, principal_axes, spread_picks
from skaction.prototypes._similarity import Tidy
from skaction.prototypes._terms import MOMENTS, STATISTICS, Term

#: The steps in which a usual recording is aligned: of a body, and of signals, coarsely and finely.
BODY_STEPS, SIGNAL_STEPS, FINE_STEPS = 17, 26, 96
#: The shortest class gets at least this many steps, in terms of its own if need be.
_LEAST_STEPS = 8
#: Classes whose bodies differ in size by less than this logarithm are of one size.
_LEAST_SIZE_GAP = 0.2
_SAMPLE_RECORDINGS, _SAMPLE_STEPS = 96, 12
_ALIGNED, _LIMB_AXES, _MOMENT_AXES, _MOST_POOLED = "oe_dtw", 8, 19, 1024


class Plan(NamedTuple):
    """A term before its axes are learnt."""

    kind: str
    #: Groups of the table's columns, which are brought to equal variance.
    groups: list[Array]
    n_axes: int
    #: Its weight in each of the mixes that ``fit`` chooses among.
    weights: tuple[float, ...]
    mirrors: bool = True
    every: int = 1
    most: int = 2**31


def plan_kernel(
    recordings: Sequence[Array], codes: Array, skeleton: Skeleton | None, options: dict[str, Any]
) -> tuple[Describer, int, list[Plan]]:
    """Return how frames are described, the frames to a step, and the terms worth trying."""
    lengths = np.array([len(frames) for frames in recordings])
    by_class = [np.median(lengths[codes == code]) for code in np.unique(codes)]
    usual, n_steps = max(np.median(lengths), max(by_class) / 3), options["n_steps"]
    if n_steps == "auto":
        n_steps = SIGNAL_STEPS if skeleton is None else BODY_STEPS
    coarse, finest = max(usual / n_steps, 1), max(min(by_class) / _LEAST_STEPS, 1)
    describer: Describer
    if skeleton is None:
        stride = round(max(min(usual / FINE_STEPS, coarse, finest), 1))
        describer = learn_signals(
            recordings, stride, coarse, usual / 4, keep_columns=options["views"] is not None
        )
        plans = _signal_plans(describer, round(coarse / stride), round(usual / FINE_STEPS / stride))
    else:
        stride = round(finest if coarse > 2 * finest else coarse)
        describer = learn_body(
            skeleton,
            recordings,
            max(stride / 2, 2),
            options["mirror"],
            options["orient"],
            codes=codes,
        )
        plans = _body_plans(describer, round(coarse / stride))
        if _size_tells(describer, recordings, codes):
            plans.append(Plan(_ALIGNED, [describer.blocks["scale"]], 1, (0.3,), most=_LEAST_STEPS))
    if options["views"] is not None:
        groups = check_views(options["views"], skeleton, recordings[0][0].size)
        plans = [plan for plan in plans if plan.n_axes != _LIMB_AXES or skeleton is None]
        for group in groups:
            columns = describer.inputs(group)
            weights = (0.2 / len(groups),) * len(plans[0].weights)
            plans.append(Plan("obe_dtw", [columns], 16, weights, every=round(coarse / stride)))
    if coarse > 2 * finest:  # the first steps again, one by one
        every = max(round(finest / stride), 1)
        brief = [plan for plan in plans if plan.kind == _ALIGNED and plan.every > every][:2]
        plans += [plan._replace(every=every, most=2 * _LEAST_STEPS) for plan in brief]
    return describer, stride, plans


def _size_tells(body: Body, recordings: Sequence[Array], codes: Array) -> bool:
    """Tell whether the classes' bodies differ in size far more than those within a class do."""
    picks = picks_by_class(codes, _SAMPLE_RECORDINGS)
    firsts = np.array(
        [body.describe(recordings[i][:4])[-1, body.blocks["scale"][0]] for i in picks]
    )
    usual = np.array([np.median(firsts[codes[picks] == code]) for code in range(codes.max() + 1)])
    within = np.quantile(np.abs(firsts - usual[codes[picks]]), 0.9)
    return len(picks) >= 2 * len(usual) and np.ptp(usual) > max(_LEAST_SIZE_GAP, 5 * within)


def _body_plans(body: Body, every: int) -> list[Plan]:
    def plan(kind: str, names: str, n_axes: int, weight: float, **more: Any) -> Plan:
        groups = [body.columns(*each.split("+")) for each in names.split(", ")]
        return Plan(kind, groups, n_axes, (weight,), every=every, **more)

    n_limbs, hands = len(body.limbs), range(len(body.hands))
    return [
        plan(_ALIGNED, "pose, motion", 24, 0.1),
        plan(_ALIGNED, "speed, gaps, gaps change", 24, 0.1),
        *(
            plan(_ALIGNED, f"limb {k}+limb {k} change", _LIMB_AXES, 0.2 / n_limbs)
            for k in range(n_limbs)
        ),
        # Fingers move too little to show in the terms of the whole body.
        *(plan(_ALIGNED, f"hand {k}, hand {k} change", 16, 0.3) for k in hands),
        *(plan(STATISTICS, f"hand {k}", 0, 0.2) for k in hands),
        plan(_ALIGNED, "seen pose, seen motion", 24, 0.1, mirrors=False),
        plan(STATISTICS, "pose+motion+travel+bones+gaps+speed", 0, 0.26),
        plan(MOMENTS, "pose", 23, 0.14),
        plan(MOMENTS, "motion, speed, bones", 23, 0.1),
    ]


def _signal_plans(signals: Signals, coarse: int, fine: int) -> list[Plan]:
    """The mixes are: all kinds of term, mostly fine alignment, and that alone."""
    blocks, fine = signals.blocks, max(min(fine, coarse), 1)
    moving = [blocks["level"], blocks["heading"], blocks["energy"]]
    each_band = np.split(signals.columns("value", "bands", "bends"), 1 + 2 * signals.n_bands)
    return [
        Plan(_ALIGNED, moving, 16, (0.35, 0.2, 0), every=coarse),
        Plan(_ALIGNED, [blocks["shift"]], 8, (0.2, 0, 0), every=coarse),
        Plan(_ALIGNED, [blocks["value"]], 16, (0, 0.6, 1), every=fine),
        Plan(STATISTICS, each_band, 0, (0.25, 0.1, 0)),
        Plan(MOMENTS, each_band, _MOMENT_AXES, (0.2, 0.1, 0)),
    ]


def learn_terms(describer: Describer, plans: Sequence[Plan], some: Sequence[Tidy]) -> list[Term]:
    """Return the terms with their axes, but as yet no scales."""
    sample = [some[i] for i in spread_picks(len(some), _SAMPLE_RECORDINGS)]
    count = _SAMPLE_STEPS * _SAMPLE_RECORDINGS // len(sample)
    summaries = np.concatenate(
        [describer.follow(None, x, cuts, -(-len(x) // count))[1] for x, cuts in sample]
    )
    table = np.concatenate([describer.table(summaries, k) for k in range(describer.n_images)])
    variances, terms = table.var(axis=0), []
    for plan in plans:
        columns, axes = np.concatenate(plan.groups), np.empty((0, 0))
        scales = [np.full(len(g), (variances[g].sum() + 1e-12) ** -0.5) for g in plan.groups]
        scale, centre = np.concatenate(scales), table[:, columns].mean(axis=0)
        if n_axes := plan.n_axes or (len(columns) > _MOST_POOLED) * _MOST_POOLED // 2:
            axes = scale[:, None] * principal_axes(table[:, columns] * scale, n_axes)[1]
        shape = plan.mirrors, plan.every, plan.most
        terms.append(Term(plan.kind, columns, centre, axes, 1.0, np.empty(0), *shape))
    return terms


def check_views(views: Any, skeleton: Skeleton | None, width: int) -> list[list[int]]:
    """Return the columns of a flat frame in each of the user's groups."""
    if isinstance(views, str) or not np.iterable(views):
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
