"""All that a detector learns, as plain data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skaction._body import Skeleton
from skaction._core import Array, State, progress
from skaction._learn import (
    N_FOLDS,
    commit_curve,
    find_twins,
    folds_of_groups,
    folds_of_lookalikes,
    picks_by_class,
    spread_picks,
)
from skaction.streaming._decoder import BACKGROUND, Chains
from skaction.streaming._examples import SPAN, Take, rehearse
from skaction.streaming._phases import learn_phases
from skaction.streaming._points import Points, learn_points, sketch, spread
from skaction.streaming._verifier import (
    N_KEPT,
    PARTIAL_STEPS,
    WHOLE_STEPS,
    Sketches,
    all_costs,
    learn_verifier,
    pack,
)

#: The steps in a shortish class's usual span, and the fewest in the shortest class's.
_STEPS, _LEAST_STEPS = 18, 6
#: An action has so many phases, and a step's is told from so many steps later.
_PHASES, _LOOK_AHEAD = 5, 2
#: An action lasts at least this share of its class's usual span.
_SHORTEST = 0.5
#: The default delay, and the absence that an action survives, as a share of the usual action.
_DELAY = 0.25
_PENALTY, _IDLING = 1.5, (-2.5, 0.3)
#: The perceptron's rows in an epoch, for each state and at most, and the steps to draw them from.
_ROWS_A_STATE, _MOST_ROWS, _MOST_COPIES = 400, 24_000, 12
_SAMPLE_SPANS, _MOST_LANDMARKS, _MOST_SPANS, _MOST_BACKGROUND = 320, 768, 2400, 1200
#: The decoder's bounds are off by about this share of a span.
_SLIP = 0.1
#: The shares of a span that stand for an action under way.
_SEEN = (0.2, 0.35, 0.5, 0.7, 1.0)


class Rehearsal(NamedTuple):
    """A take as points, with its spans in steps."""

    points: Array
    spans: Array
    image: int


def learn_detector(
    recordings: Sequence[Array],
    spans: Array,
    groups: Array | None,
    skeleton: Skeleton | None,
    options: dict[str, Any],
    verbose: int,
) -> State:
    """Learn from recordings and their ``SPAN``."""
    rng, codes, lengths = np.random.default_rng(0), spans["code"], spans["end"] - spans["start"]
    usual = np.array([np.median(lengths[codes == code]) for code in range(codes.max() + 1)])
    stride = max(round(min(np.quantile(usual, 0.25) / _STEPS, usual.min() / _LEAST_STEPS)), 1)
    takes = [Take(frames, spans[spans["recording"] == i]) for i, frames in enumerate(recordings)]
    clips = [
        Take(recordings[s["recording"]][s["start"] : s["end"]][: 8 * _STEPS * stride], s)
        for s in spans[picks_by_class(codes, _SAMPLE_SPANS)]
    ]
    sampled = np.array([clip.spans["code"] for clip in clips])
    learnt, moving = learn_points(skeleton, [x for x, _ in clips], sampled, stride, options)
    points = Points(learnt)
    n_images = points.describer.n_images
    n_states = 1 + _PHASES * len(usual)
    n_rows = min(_ROWS_A_STATE * (n_states + 8), _MOST_ROWS)

    rehearsals: list[Rehearsal] = []
    for copy in progress(range(_MOST_COPIES), verbose, "Rehearsing"):
        for frames, own in rehearse(takes, moving, np.median(usual), rng, tempo=copy > 0):
            own["start"], own["end"] = own["start"] // stride, -(-own["end"] // stride)
            images = points.step(None, frames, n_images)[1]
            rehearsals += [Rehearsal(each, own, image) for image, each in enumerate(images)]
        if sum(len(each.points) for each in rehearsals) > 3 * n_rows:
            break

    whole, partial, sided, more = _learn_verifiers(rehearsals, spans, groups, usual / stride, rng)
    labelled = [(each.points, _states(each, sided)) for each in rehearsals]
    states = np.concatenate([own for _, own in labelled])
    odds = (1 + np.sum(states == BACKGROUND)) / np.sum(states > BACKGROUND)
    return {
        "points": learnt,
        "phases": learn_phases(labelled, learnt["spreads"], n_states, n_rows, rng),
        "chains": _chains(usual / stride, odds)._asdict(),
        "look_ahead": _LOOK_AHEAD,
        "usual_lengths": usual,
        "delay": max(round(_DELAY * np.median(usual)), (_LOOK_AHEAD + 1) * stride),
        "moving": moving,
        "sided": sided,
        "whole": whole,
        "partial": partial,
        **more,
    }


def _states(rehearsal: Rehearsal, sided: Array) -> Array:
    """Return the state of the step that each step looks back on, or -1 where there is none."""
    states = np.full(len(rehearsal.points), BACKGROUND)
    for code, start, end, *_ in rehearsal.spans.tolist():
        phases = (np.arange(end - start) + 0.5) * _PHASES // (end - start)
        states[start:end] = -1 if rehearsal.image and sided[code] else 1 + _PHASES * code + phases
    return np.append(np.full(_LOOK_AHEAD, -1), states)[: len(states)]


def _chains(steps: Array, odds: float) -> Chains:
    """Return chains for classes of so many steps, where the background has such prior odds."""
    counts = np.clip((_SHORTEST * steps).astype(int), 1, 6 * _PHASES)
    states = [
        1 + _PHASES * code + ((np.arange(n) + 0.5) * _PHASES // n).astype(int)
        for code, n in enumerate(counts)
    ]
    codes = np.repeat(np.arange(len(steps)), counts)
    idling = float(np.clip(-np.log(odds), *_IDLING))
    return Chains(codes, np.concatenate(states), _PENALTY * np.sqrt(steps), idling)


def _cut(rehearsals: Sequence[Rehearsal], spans: Array, length: int, seen: Any = 1.0) -> Array:
    """Return sketches of the first shares of spans, whose ``recording`` is a rehearsal."""
    ends = spans["start"] + np.ceil(seen * (spans["end"] - spans["start"])).astype(int)
    return np.array(
        [
            sketch(rehearsals[i].points[start:end], length)[:, :N_KEPT]
            for i, start, end in zip(spans["recording"], spans["start"], ends)
        ]
    )


def _slip(spans: Array, rehearsals: Sequence[Rehearsal], rng: Any) -> Array:
    """Return spans with bounds that are as far off as a decoder's."""
    spans, limits = spans.copy(), np.array([len(each.points) for each in rehearsals])
    shifts = rng.normal(0, _SLIP, (2, len(spans))) * (spans["end"] - spans["start"])
    spans["start"] = np.clip(spans["start"] + shifts[0].round(), 0, spans["end"] - 1)
    spans["end"] = np.clip(
        spans["end"] + shifts[1].round(), spans["start"] + 1, limits[spans["recording"]]
    )
    return spans


def _background(rehearsals: Sequence[Rehearsal], steps: Array, count: int, rng: Any) -> Array:
    """Return spans of the classes' usual lengths that hold next to no action."""
    found, total = [], sum(len(each.points) for each in rehearsals)
    for index, (points, spans, _) in enumerate(rehearsals):
        busy = np.zeros(len(points) + 1)
        for start, end in spans[["start", "end"]].tolist():
            busy[start + 1 : end + 1] = 1
        busy, n = busy.cumsum(), 1 + 8 * count * len(points) // total
        starts = rng.integers(len(points), size=n)
        ends = np.minimum(starts + 1 + (rng.choice(steps, n) * rng.uniform(0.4, 1.1, n)), len(points))
        for start, end in zip(starts, ends.astype(int)):
            if busy[end] - busy[start] <= 0.1 * (end - start):
                found.append((len(steps), start, end, index, -1))
    return np.array(found, SPAN)[spread_picks(len(found), count)]


def _learn_verifiers(
    rehearsals: Sequence[Rehearsal], given: Array, groups: Array | None, steps: Array, rng: Any
) -> tuple[State, State, Array, State]:
    """Return the verifiers of whole and partial spans, the classes that mirroring changes, and more."""
    spans = np.concatenate([each.spans for each in rehearsals])
    spans["recording"] = np.repeat(range(len(rehearsals)), [len(each.spans) for each in rehearsals])
    images = np.array([each.image for each in rehearsals])[spans["recording"]]
    # Each given span's first rehearsal, as it is and then as each mirror image.
    firsts = np.array(
        [
            (own := spans[images == image])[np.unique(own["number"], return_index=True)[1]]
            for image in range(images.max() + 1)
        ]
    )
    codes, picks = given["code"], picks_by_class(given["code"], _MOST_LANDMARKS // len(firsts))
    plain = _cut(rehearsals, firsts[0, picks], WHOLE_STEPS)
    movements = np.array([spread(each) for each in plain])
    movements = np.array([np.median(movements[codes[picks] == c]) for c in range(len(steps))])
    bank = pack(plain, partial=False)
    costs = all_costs(bank, _cut(rehearsals, firsts[0], WHOLE_STEPS))
    width, sided = max(np.median(costs), 0.5), np.zeros(len(steps), bool)
    rows, own = np.exp(-costs / width), np.arange(len(picks))
    for mirrored in firsts[1:, picks]:
        changed = np.exp(-all_costs(bank, _cut(rehearsals, mirrored, WHOLE_STEPS)) / width)
        sided |= find_twins(rows[picks], changed, own, codes[picks], codes[picks])
    if groups is None or len(np.unique(groups := groups[given["recording"]])) < 2:
        groups = folds = folds_of_lookalikes(rows[:, None], codes, picks)
    else:
        folds = folds_of_groups(groups)

    landmarks = np.concatenate([firsts[0, picks], *firsts[1:, picks[~sided[codes[picks]]]]])
    spans = spans[(images == 0) | ~sided[spans["code"]]]
    spans = np.concatenate([spans] * (1 + 200 // len(spans)))
    spans = _slip(spans[picks_by_class(spans["code"], _MOST_SPANS)], rehearsals, rng)
    idle = _background(rehearsals, steps, min(len(spans) // 2, _MOST_BACKGROUND), rng)

    def sketches(spans: Array, length: int, seen: Any = 1.0) -> Sketches:
        own = np.where(spans["number"] < 0, spans["recording"] // len(firsts), folds[spans["number"]])
        return Sketches(_cut(rehearsals, spans, length, seen), spans["code"], own % N_FOLDS)

    def learn(examples: Sketches, kept: Array, n_idle: int, partial: bool) -> tuple[Any, ...]:
        kept = np.sort(np.concatenate([kept, idle[spread_picks(len(idle), n_idle)]]), order="code")
        learnt, *held_out = learn_verifier(
            examples, sketches(kept, WHOLE_STEPS), movements, np.bincount(codes), partial=partial
        )
        return learnt | {"lengths": kept["end"] - kept["start"]}, *held_out

    whole, *_ = learn(sketches(np.append(spans, idle), WHOLE_STEPS), landmarks, len(idle) // 5, False)
    some = spans[picks_by_class(spans["code"], _MOST_SPANS // len(_SEEN))]
    idle_seen = np.resize(_SEEN, len(idle[::2]))
    examples = sketches(
        np.append(np.tile(some, len(_SEEN)), idle[::2]),
        PARTIAL_STEPS,
        np.append(np.repeat(_SEEN, len(some)), idle_seen),
    )
    few = landmarks[picks_by_class(landmarks["code"], _MOST_LANDMARKS // 2)]
    partial, *answers = learn(examples, few, len(idle) // 16, True)
    labels, confidence = (each[: len(_SEEN) * len(some)].reshape(len(_SEEN), -1) for each in answers)
    tested = ~np.isnan(confidence[0])
    some, labels, confidence = some[tested], labels[:, tested], confidence[:, tested]
    seen = np.outer(_SEEN, (given["end"] - given["start"])[some["number"]])
    curve = commit_curve(confidence, labels == some["code"], seen, groups[some["number"]])
    return whole, partial, sided, {"movements": movements, "commit_curve": curve}
