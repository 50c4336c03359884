"""The spans that a detector's verifiers learn from, and hold out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array, State
from skaction._learn import (
    N_FOLDS,
    commit_curve,
    find_exempt,
    folds_of_groups,
    folds_of_lookalikes,
    picks_by_class,
    spread_picks,
)
from skaction.detection._examples import SPAN
from skaction.detection._points import sketch, spread
from skaction.detection._verifier import Caution, Sketches, all_costs, learn_verifier, pack

#: The steps in the sketch of a whole span and of one that is going on, and the directions kept.
_WHOLE_STEPS, _PARTIAL_STEPS, _N_KEPT = 16, 9, 24
_MOST_LANDMARKS, _FEWEST_SPANS, _MOST_SPANS = 768, 200, 2400
#: The decoder's bounds are off by about this share of a span, and a stranger's movement by this.
_SLIP, _GAIN = 0.1, 0.15
#: A made-up action keeps at most this share of a known one's movement.
_KEPT = 0.6
#: The shares of a span that stand for an action under way.
_SEEN = (0.2, 0.35, 0.5, 0.7, 1.0)


class Rehearsal(NamedTuple):
    """A take as points, in one of its mirror images, with its spans in steps."""

    points: Array
    spans: Array
    image: int


def learn_verifiers(
    rehearsals: Sequence[Rehearsal],
    given: Array,
    groups: Array | None,
    steps: Array,
    caution: Caution,
    rng: Any,
) -> State:
    """Learn to judge whole and partial spans, from rehearsals of the ``given`` ones.

    ``steps`` is each class's usual length. Here a span's ``recording`` is a rehearsal.
    """
    spans = np.concatenate([each.spans for each in rehearsals])
    spans["recording"] = np.repeat(range(len(rehearsals)), [len(each.spans) for each in rehearsals])
    images = np.array([each.image for each in rehearsals])[spans["recording"]]
    # Each given span's first rehearsal, as it is and then as each mirror image.
    by_image = [spans[images == image] for image in range(images.max() + 1)]
    firsts = np.array([own[np.unique(own["number"], return_index=True)[1]] for own in by_image])
    codes, picks = given["code"], picks_by_class(given["code"], _MOST_LANDMARKS // len(firsts))
    rows, sided, movements = _compare(rehearsals, firsts, picks)
    if groups is None or len(np.unique(groups := groups[given["recording"]])) < 2:
        groups = folds_of_lookalikes(rows[:, None], codes, picks)
    folds = folds_of_groups(groups)

    landmarks = np.concatenate([firsts[0, picks], *firsts[1:, picks[~sided[codes[picks]]]]])
    spans = np.tile(spans[(images == 0) | ~sided[spans["code"]]], 1 + _FEWEST_SPANS // len(spans))
    spans = _slip(spans[picks_by_class(spans["code"], _MOST_SPANS)], rehearsals, rng)
    idle = _background(rehearsals, steps, len(spans) // 2, rng)

    def sketches(spans: Array, length: int = _WHOLE_STEPS, seen: Any = 1.0) -> Sketches:
        take = spans["recording"] // len(firsts) % N_FOLDS
        own = np.where(spans["number"] < 0, take, folds[spans["number"]])
        return Sketches(_cut(rehearsals, spans, length, seen), spans["code"], own)

    def learn(examples: Sketches, kept: Array, n_idle: int, partial: bool) -> tuple[Any, ...]:
        kept = np.sort(np.append(kept, idle[spread_picks(len(idle), n_idle)]), order="code")
        learnt, *held_out = learn_verifier(
            examples, sketches(kept), movements, np.bincount(codes), caution, partial=partial
        )
        return learnt | {"lengths": kept["end"] - kept["start"]}, *held_out

    examples = _with_strangers(sketches(np.append(spans, idle)), len(steps), rng)
    whole = learn(examples, landmarks, len(idle) // 5, False)[0]

    some = spans[picks_by_class(spans["code"], _MOST_SPANS // len(_SEEN))]
    seen = np.append(np.repeat(_SEEN, len(some)), np.resize(_SEEN, len(idle[::2])))
    examples = sketches(np.append(np.tile(some, len(_SEEN)), idle[::2]), _PARTIAL_STEPS, seen)
    few = landmarks[picks_by_class(landmarks["code"], _MOST_LANDMARKS // 2)]
    partial, *answers = learn(examples, few, len(idle) // 8, True)
    labels, sureness = (each[: len(_SEEN) * len(some)].reshape(len(_SEEN), -1) for each in answers)
    tested = ~np.isnan(sureness[0])
    numbers, right = some["number"][tested], (labels == some["code"])[:, tested]
    frames = np.outer(_SEEN, (given["end"] - given["start"])[numbers])
    curve = commit_curve(sureness[:, tested], right, frames, groups[numbers])
    verifiers = {"whole": whole, "partial": partial, "commit_curve": curve}
    return verifiers | {"sided": sided, "movements": movements}


def _compare(rehearsals: Sequence[Rehearsal], firsts: Array, picks: Array) -> tuple[Array, ...]:
    """Return the spans' similarities to ``picks``; and by class, if it is sided and its spread."""
    plain, codes = _cut(rehearsals, firsts[0], _WHOLE_STEPS), firsts["code"][0, picks]
    bank, moved = pack(plain[picks], partial=False), np.array([spread(x) for x in plain[picks]])
    costs, sided = all_costs(bank, plain), np.zeros(codes.max() + 1, bool)
    rows = np.exp(-costs / (width := max(np.median(costs), 0.5)))
    for mirrored in firsts[1:, picks]:
        changed = np.exp(-all_costs(bank, _cut(rehearsals, mirrored, _WHOLE_STEPS)) / width)
        sided |= find_exempt(rows[picks], changed, np.arange(len(picks)), codes, codes)
    return rows, sided, np.array([np.median(moved[codes == code]) for code in range(len(sided))])


def _cut(rehearsals: Sequence[Rehearsal], spans: Array, length: int, seen: Any = 1.0) -> Array:
    """Return sketches of the first shares of spans."""
    ends = spans["start"] + np.ceil(seen * (spans["end"] - spans["start"])).astype(int)
    each = zip(spans["recording"], spans["start"], ends)
    return np.array([sketch(rehearsals[i].points[a:b], length)[:, :_N_KEPT] for i, a, b in each])


def _slip(spans: Array, rehearsals: Sequence[Rehearsal], rng: Any) -> Array:
    """Move the spans' bounds as far off as a decoder's are, in place."""
    limits = np.array([len(each.points) for each in rehearsals])[spans["recording"]]
    shifts = (rng.normal(0, _SLIP, (2, len(spans))) * (spans["end"] - spans["start"])).round()
    spans["start"] = np.clip(spans["start"] + shifts[0], 0, spans["end"] - 1)
    spans["end"] = np.clip(spans["end"] + shifts[1], spans["start"] + 1, limits)
    return spans


def _background(rehearsals: Sequence[Rehearsal], steps: Array, count: int, rng: Any) -> Array:
    """Return spans of the classes' usual lengths that hold next to no action."""
    found, total = [], sum(len(each.points) for each in rehearsals)
    for index, (points, spans, _) in enumerate(rehearsals):
        busy = np.zeros(len(points) + 1)
        for start, end in spans[["start", "end"]].tolist():
            busy[start + 1 : end + 1] = 1
        busy, starts = (
            busy.cumsum(),
            rng.integers(len(points), size=1 + 8 * count * len(points) // total),
        )
        lengths = rng.choice(steps, len(starts)) * rng.uniform(0.4, 1.1, len(starts))
        for start, end in zip(starts, np.minimum(starts + 1 + lengths.astype(int), len(points))):
            if busy[end] - busy[start] <= 0.1 * (end - start):
                found.append((len(steps), start, end, index, -1))
    return np.array(found, SPAN)[spread_picks(len(found), count)]


def _with_strangers(spans: Sketches, n_classes: int, rng: Any) -> Sketches:
    """Vary the size of the movements, and add as background some that nobody performed.

    With many classes, the others already show what each one is not.
    """
    moves, (n, _, width) = spans.steps - spans.steps[:, :1], spans.steps.shape
    gains = rng.lognormal(0, _GAIN, (n, 1, 1)) * rng.normal(1, _GAIN, (n, 1, width))
    spans.steps[:] += (gains - 1) * moves
    known, size = np.flatnonzero(spans.codes < n_classes), spans.steps.std(axis=(0, 1)) + 1e-6
    picks = rng.choice(known, len(known) // n_classes)
    turned = moves[picks] / size @ rng.normal(0, width**-0.5, (len(picks), width, width)) * size
    kept, new = (rng.uniform(*bounds, (len(picks), 1, 1)) for bounds in ((0, _KEPT), (0.3, 1)))
    odd = (spans.steps[picks, :1] + kept * moves[picks] + new * turned).astype(np.float32)
    more = odd, np.full(len(picks), n_classes), spans.folds[picks]
    return Sketches(*map(np.concatenate, zip(spans, more)))
