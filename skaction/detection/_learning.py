"""All that a detector learns, as plain data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skaction._body import Skeleton
from skaction._core import Array, State, progress
from skaction._learn import picks_by_class
from skaction.detection._decoder import BACKGROUND, Chains
from skaction.detection._examples import Take, is_scarce, rehearse
from skaction.detection._phases import learn_phases
from skaction.detection._points import Points, learn_points
from skaction.detection._trials import Rehearsal, learn_verifiers
from skaction.detection._verifier import Caution

#: The steps in a shortish class's usual span, and the fewest in the shortest class's.
_STEPS, _LEAST_STEPS = 18, 6
#: An action has so many phases, and a step's is told from so many steps later.
_PHASES, _LOOK_AHEAD = 5, 2
#: An action lasts at least this share of its class's usual span.
_SHORTEST = 0.5
#: The default delay, and the absence that an action survives, as a share of the usual action.
_DELAY = 0.25
#: Entering a class costs this times the root of its steps. A step of background costs its prior log
#: odds, within bounds; and more where scarce recordings leave the verifier the better judge.
_PENALTY, _IDLING, _SCARCE_IDLING = 1.5, (-2.5, 0.3), 2.0
#: The perceptron's rows in an epoch, for each state and at most, and the steps to draw them from.
_ROWS_A_STATE, _MOST_ROWS, _MOST_COPIES = 400, 24_000, 12
_SAMPLE_SPANS = 320
#: Held-out spans of scarce recordings are the same performer's, and promise too much. Trimmed clips
#: show nothing of what else people do, so left-out classes stand for it; though less for signals,
#: in which a stranger looks odder than in a body that has been brought to one build.
_SCARCE, _UNTRIMMED = Caution((0.3, 0.36), 0.3), Caution((0.3, 0.54), 0.2)
_TRIMMED_BODIES, _TRIMMED_SIGNALS = Caution((0.3, 0.56), 0.9), Caution((0.3, 0.42), 0.5)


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
    by_recording = np.split(spans, spans["recording"].searchsorted(range(1, len(recordings))))
    takes = list(map(Take, recordings, by_recording))
    some = spans[picks_by_class(codes, _SAMPLE_SPANS)]
    clips = [recordings[s["recording"]][s["start"] : s["end"]][: 8 * _STEPS * stride] for s in some]
    learnt, moving = learn_points(skeleton, clips, some, stride, options)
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

    scarce = is_scarce(spans)
    caution = _SCARCE if scarce else _UNTRIMMED
    if not scarce and lengths.sum() == sum(map(len, recordings)):
        caution = _TRIMMED_SIGNALS if skeleton is None else _TRIMMED_BODIES
    verifiers = learn_verifiers(rehearsals, spans, groups, usual / stride, caution, rng)
    labelled = [(each.points, _states(each, verifiers["sided"])) for each in rehearsals]
    states = np.concatenate([own for _, own in labelled])
    odds = (1 + np.sum(states == BACKGROUND)) / np.sum(states > BACKGROUND)
    idling = float(np.clip(-np.log(odds), *_IDLING)) + _SCARCE_IDLING * scarce
    return {
        "points": learnt,
        "phases": learn_phases(labelled, learnt["spreads"], n_states, n_rows, rng),
        "chains": _chains(usual / stride, idling)._asdict(),
        "look_ahead": _LOOK_AHEAD,
        "unnamed_steps": 0,
        "usual_lengths": usual,
        "delay": max(round(_DELAY * np.median(usual)), (_LOOK_AHEAD + 1) * stride),
        "moving": moving,
        **verifiers,
    }


def _phases(code: int, n: int) -> Array:
    """Return the states of a class, spread evenly over so many steps."""
    return 1 + _PHASES * code + ((np.arange(n) + 0.5) * _PHASES // n).astype(int)


def _states(rehearsal: Rehearsal, sided: Array) -> Array:
    """Return the state of the step that each step looks back on, or -1 where there is none."""
    states = np.full(len(rehearsal.points), BACKGROUND)
    for code, start, end, *_ in rehearsal.spans.tolist():
        states[start:end] = -1 if rehearsal.image and sided[code] else _phases(code, end - start)
    return np.append(np.full(_LOOK_AHEAD, -1), states)[: len(states)]


def _chains(steps: Array, idling: float) -> Chains:
    """Return chains for classes that usually take so many steps."""
    counts = np.clip((_SHORTEST * steps).astype(int), 1, 6 * _PHASES)
    states = [_phases(code, n) for code, n in enumerate(counts)]
    codes = np.repeat(np.arange(len(steps)), counts)
    return Chains(codes, np.concatenate(states), _PENALTY * np.sqrt(steps), idling)
