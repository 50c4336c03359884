"""Training a scorer of phases, together with the answers that it gives on held-out examples.

One perceptron is trained without each fold, and one on everything. Their mean is the scorer.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, progress
from skaction._learn import spread_picks
from skaction.detection._decoder import (
    BACKGROUND,
    N_PHASES,
    Action,
    Chains,
    decode_whole,
    phases_of,
)
from skaction.detection._examples import JOINED, NO_FOLD, Example
from skaction.detection._perceptron import BATCH, Perceptron, Trainer
from skaction.detection._scorer import Context, PhaseScorer, by_class

#: The state of a step that teaches nothing.
UNKNOWN = -1
#: Live, a step's state is told so many steps later.
_LOOK_AHEAD = 2
_HIDDEN = 128
#: Rows are drawn in so many rounds; so many an original step, within bounds; and seen so often.
_ROUNDS, _ROWS_A_STEP, _ROWS, _EPOCHS = 3, 16, (6000, 48_000), 2.5
_FEWEST_BATCHES = 100
#: How far each round varies an example: its size, and its place on each direction.
_GAIN, _OFFSET = 0.15, 0.4
#: By this chance, up to so many steps of other examples are put before and after it.
_SURROUNDED, _SURROUNDING = 0.5, 40
#: The most held-out steps that are scored.
_MOST_HELD_OUT = 40_000
#: After this share of the training, the background is searched for actions that nobody labelled.
#: One is plain if it is likelier than this share of the labelled ones that were found, and likely.
_SEARCH_AT, _PLAIN_RANK, _LIKELY = 0.4, 0.25, 0.5


class HeldOut(NamedTuple):
    """An original example, and its steps' probabilities by the perceptron that has not seen it."""

    example: Example
    probabilities: Array


class ScorerResult(NamedTuple):
    """A scorer, and what its training found out."""

    scorer: PhaseScorer
    #: For each state, how much more often it occurs than it was drawn.
    priors: Array
    held_out: list[HeldOut]
    #: The examples, in which plain but unlabelled actions are no longer background.
    examples: list[Example]


def learn_scorer(
    examples: list[Example],
    context: Context,
    spreads: Array,
    sided: Array,
    chains: Chains,
    rng: np.random.Generator,
    verbose: int,
) -> ScorerResult:
    """Train on the examples and their mirror images, except those of ``sided`` classes."""
    look_ahead, n_states = _LOOK_AHEAD * (not context.two_sided), 1 + N_PHASES * len(sided)
    states = _all_states(examples, sided, look_ahead)
    # A long activity, or the background, must not drown a brief gesture or a rare one.
    sizes = np.bincount(states[states != UNKNOWN], minlength=n_states)
    draws = np.sqrt(np.maximum(sizes, np.median(sizes) / 2))
    chances = np.where(states != UNKNOWN, (draws / np.maximum(sizes, 1))[states], 0)
    n_steps = sum(len(example.background) for example in examples if example.original)
    n_rows = int(np.clip(_ROWS_A_STEP * n_steps, *_ROWS))
    rounds = [
        np.sort(rng.choice(len(states), n_rows // _ROUNDS, p=chances / chances.sum()))
        for _ in range(_ROUNDS)
    ]
    rows = np.concatenate([_describe(examples, context, spreads, picks, rng) for picks in rounds])
    picks = np.concatenate(rounds)
    n_points = [each.points[..., 0].size for each in examples]
    owners = np.repeat([each.fold for each in examples], n_points)[picks]

    n_batches = max(int(_EPOCHS * len(rows) / BATCH), _FEWEST_BATCHES)
    folds = sorted({NO_FOLD, *np.unique(owners).tolist()})
    trainers = {fold: Trainer((rows.shape[1], _HIDDEN, n_states), n_batches, rng) for fold in folds}

    def train(until: float) -> list[HeldOut]:
        outputs = states[picks]
        for fold, trainer in progress(list(trainers.items()), verbose, "Training"):
            usable = (outputs != UNKNOWN) & ((owners != fold) | (fold == NO_FOLD))
            trainer.train(rows, outputs, np.flatnonzero(usable), until)
        scorers = {f: PhaseScorer(context, t.perceptron, look_ahead) for f, t in trainers.items()}
        return [
            HeldOut(each, scorers[each.fold].score(each.points[0]))
            for each in _held_out(examples, folds)
        ]

    if any(map(_may_hide_actions, examples)):
        examples = _without_plain_actions(examples, train(_SEARCH_AT), chains)
        states = _all_states(examples, sided, look_ahead)
    held_out = train(1.0)
    perceptron = Perceptron.average([trainer.perceptron for trainer in trainers.values()])
    return ScorerResult(
        PhaseScorer(context, perceptron, look_ahead),
        sizes / np.maximum(draws, 1),
        held_out,
        examples,
    )


def _all_states(examples: Sequence[Example], sided: Array, look_ahead: int) -> Array:
    """Return, for each step of each image of each example, the state ``look_ahead`` earlier."""
    runs = []
    for example in examples:
        n_images, n_steps, _ = example.points.shape
        states = np.full((n_images, look_ahead + n_steps), UNKNOWN)
        own = states[:, look_ahead:]
        own[:, example.background] = BACKGROUND
        for code, start, end, *_ in example.spans.tolist():
            own[: 1 if sided[code] else n_images, start:end] = phases_of(code, end - start)
        # An example too short to look ahead in still teaches what it is.
        runs.append((states if n_steps > look_ahead else own)[:, :n_steps].ravel())
    return np.concatenate(runs)


def _describe(
    examples: Sequence[Example],
    context: Context,
    spreads: Array,
    picks: Array,
    rng: np.random.Generator,
) -> Array:
    """Return the rows at ascending ``picks``, with each image as if by another performer."""
    images = [points for example in examples for points in example.points]
    firsts = np.cumsum([0, *map(len, images[:-1])])
    gains = rng.normal(1, _GAIN, (len(images), len(spreads))) * rng.lognormal(
        0, _GAIN, (len(images), 1)
    )
    offsets = rng.normal(0, _OFFSET, gains.shape) * spreads
    gains, offsets = gains.astype(np.float32), offsets.astype(np.float32)
    rows = []
    for index, own in enumerate(np.split(picks, picks.searchsorted(firsts[1:]))):
        if len(own):
            # What came before an example, and after it, must not tell what is in it.
            before, after = (images[k] for k in rng.integers(len(images), size=2))
            count = _SURROUNDING * (rng.random() < _SURROUNDED)
            before, after = before[len(before) - min(count, len(before)) :], after[:count]
            points = np.concatenate([before, images[index], after]) * gains[index] + offsets[index]
            rows.append(context.describe(points, own - firsts[index] + len(before)))
    return np.concatenate(rows)


def _held_out(examples: Sequence[Example], folds: list[int]) -> list[Example]:
    """Return a bounded sample of the original examples that some perceptron has not seen."""
    unseen = [
        each for each in examples if each.original and each.fold != NO_FOLD and each.fold in folds
    ]
    n_steps = sum(len(each.background) for each in unseen)
    count = -(-len(unseen) * _MOST_HELD_OUT // max(n_steps, 1))
    return [unseen[i] for i in spread_picks(len(unseen), count)]


def true_code(example: Example, start: int, end: int, n_classes: int) -> int:
    """Return the class of most of some steps; ``n_classes`` for background, or ``UNKNOWN``."""
    spans = example.spans
    overlaps = np.maximum(np.minimum(spans["end"], end) - np.maximum(spans["start"], start), 0)
    idle = np.count_nonzero(example.background[start:end])
    votes = np.append(
        np.bincount(spans["code"], overlaps, n_classes), [idle, end - start - idle - overlaps.sum()]
    )
    return code if (code := int(votes.argmax())) <= n_classes else UNKNOWN


def _may_hide_actions(example: Example) -> bool:
    """A recording without spans was given as background, often because it looks like an action."""
    return example.source != JOINED and len(example.spans) > 0 and bool(example.background.any())


def _without_plain_actions(
    examples: list[Example], held_out: list[HeldOut], chains: Chains
) -> list[Example]:
    """Let no copy of a stretch teach the background if held-out answers plainly name a class."""
    n_classes = chains.transitions.shape[1]
    labelled: list[list[float]] = [[] for _ in range(n_classes)]
    unlabelled: list[tuple[Example, Action, float]] = []
    for example, probabilities in held_out:
        shares = by_class(probabilities)
        for action in decode_whole(probabilities, chains):
            share = shares[action.start : action.end, action.code].mean()
            if true_code(example, action.start, action.end, n_classes) == action.code:
                labelled[action.code].append(share)
            elif _may_hide_actions(example) and example.background[slice(*action[1:])].mean() > 0.8:
                unlabelled.append((example, action, share))
    least = [
        max(float(np.quantile(own, _PLAIN_RANK)), _LIKELY) if own else np.inf for own in labelled
    ]
    stretches: dict[int, list[Array]] = {}
    for example, (code, start, end), share in unlabelled:
        if share >= least[code]:
            stretches.setdefault(example.source, []).append(
                np.array([start, end]) / len(example.background)
            )
    changed = []
    for example in examples:
        background = example.background.copy()
        for shares in stretches.get(example.source, ()):
            background[slice(*np.rint(shares * len(background)).astype(int))] = False
        changed.append(example._replace(background=background))
    return changed
