"""The spans that a detector's verifiers learn from."""

from collections.abc import Sequence

import numpy as np

from skaction._core import Array
from skaction._learn import find_exempt, picks_by_class, spread_picks
from skaction.detection._embedding import sketch, spread
from skaction.detection._examples import Example
from skaction.detection._verifier import HeldOutScores, Sketches, Verifier, all_costs, pack

#: Steps of one mirror image of an example, and their class. The background's code is the last.
STRETCH = np.dtype([(name, np.intp) for name in ("code", "start", "end", "example", "image")])
#: The steps in the sketch of a whole span and of one that is under way, and the directions kept.
_WHOLE_STEPS, _EARLY_STEPS, _N_KEPT = 16, 9, 24
_MOST_LANDMARKS, _MOST_VARIED, _FEWEST_SPANS, _MOST_SPANS = 640, 128, 200, 2000
#: The decoder's bounds are off by about this share of a span, and a stranger's movement by this.
_SLIP, _GAIN = 0.1, 0.15
#: A made-up action keeps at most this share of a known one's movement.
_KEPT = 0.6
#: The shares of a span that stand for an action under way.
_SEEN = (0.15, 0.25, 0.4, 0.6, 0.9)


def find_sided(examples: Sequence[Example], n_classes: int) -> Array:
    """Tell for each class whether it is another's mirror image, and so must not be mirrored."""
    sided, n_images = np.zeros(n_classes, bool), len(examples[0].points)
    if n_images > 1:
        spans = _originals(examples, _MOST_LANDMARKS // n_images)
        plain, codes = _cut(examples, spans, _WHOLE_STEPS).steps, spans["code"]
        costs = all_costs(bank := pack(plain, open_end=False), plain)
        width = max(np.median(costs), 0.5)
        for spans["image"] in range(1, n_images):
            changed = all_costs(bank, _cut(examples, spans, _WHOLE_STEPS).steps)
            rows = np.exp(-costs / width), np.exp(-changed / width)
            sided |= find_exempt(*rows, np.arange(len(spans)), codes, codes)
    return sided


class VerifierLearner:
    """Picks landmarks, spans and background from the examples, for both verifiers."""

    def __init__(
        self, examples: Sequence[Example], sided: Array, counts: Array, rng: np.random.Generator
    ) -> None:
        self._examples, self._counts, self._rng = examples, counts, rng
        n_images = len(examples[0].points)
        originals = _originals(examples, _MOST_LANDMARKS // n_images)
        moved = np.array([spread(x) for x in _cut(examples, originals, _WHOLE_STEPS).steps])
        #: Each class's usual spread of points.
        members = [originals["code"] == code for code in range(len(sided))]
        self.movements = np.array([np.median(moved[own]) for own in members])
        self._landmarks = _with_images(originals, sided, n_images)
        spans = _with_images(_list_spans(examples)[0], sided, n_images)
        spans = np.tile(spans, 1 + _FEWEST_SPANS // len(spans))
        self._spans = self._slip(spans[picks_by_class(spans["code"], _MOST_SPANS)])
        lengths = originals["end"] - originals["start"]
        self._idle = self._background([np.median(lengths[own]) for own in members])

    def learn_whole(self, queries: Sequence[Sketches]) -> tuple[Verifier, HeldOutScores]:
        """Return the verifier of complete spans, and its held-out scores for the queries."""
        spans = np.append(self._spans, self._idle)
        examples = self._with_made_up(_cut(self._examples, spans, _WHOLE_STEPS, skip_pauses=True))
        # Where there is room, varied copies are landmarks too: they are slow, shallow or paused.
        room = min(_MOST_LANDMARKS - len(self._landmarks), _MOST_VARIED)
        varied = self._spans[picks_by_class(self._spans["code"], room)][: max(room, 0)]
        landmarks = np.append(self._landmarks, varied)
        return self._learn(examples, landmarks, len(self._idle) // 5, queries, open_end=False)

    def learn_early(self, queries: Sequence[Sketches]) -> tuple[Verifier, HeldOutScores]:
        """Return the verifier of spans that are under way, and its scores for the queries."""
        some = self._spans[picks_by_class(self._spans["code"], _MOST_SPANS // len(_SEEN))]
        spans = np.append(np.tile(some, len(_SEEN)), self._idle[::2])
        seen = np.append(np.repeat(_SEEN, len(some)), np.resize(_SEEN, len(self._idle[::2])))
        spans["end"] = spans["start"] + np.ceil(seen * (spans["end"] - spans["start"]))
        few = self._landmarks[picks_by_class(self._landmarks["code"], _MOST_LANDMARKS // 2)]
        examples = _cut(self._examples, spans, _EARLY_STEPS)
        return self._learn(examples, few, len(self._idle) // 8, queries, open_end=True)

    def _learn(
        self,
        examples: Sketches,
        landmarks: Array,
        n_idle: int,
        queries: Sequence[Sketches],
        *,
        open_end: bool,
    ) -> tuple[Verifier, HeldOutScores]:
        landmarks = np.append(landmarks, self._idle[spread_picks(len(self._idle), n_idle)])
        return Verifier.learn(
            examples,
            _cut(self._examples, landmarks, _WHOLE_STEPS, skip_pauses=not open_end),
            queries,
            lengths=landmarks["end"] - landmarks["start"],
            movements=self.movements,
            counts=self._counts,
            open_end=open_end,
        )

    def _slip(self, spans: Array) -> Array:
        """Move the spans' bounds as far off as a decoder's are, in place."""
        limits = np.array([len(each.background) for each in self._examples])[spans["example"]]
        shifts = self._rng.normal(0, _SLIP, (2, len(spans))) * (spans["end"] - spans["start"])
        spans["start"] = np.clip(spans["start"] + shifts[0].round(), 0, spans["end"] - 1)
        spans["end"] = np.clip(spans["end"] + shifts[1].round(), spans["start"] + 1, limits)
        return spans

    def _background(self, usual: Sequence[float]) -> Array:
        """Return stretches of the classes' usual lengths that are nearly all background."""
        rng, count, found = self._rng, len(self._spans) // 2, []
        total = sum(len(example.background) for example in self._examples)
        for index, example in enumerate(self._examples):
            n_images, n_steps, _ = example.points.shape
            starts = rng.integers(n_steps, size=1 + 8 * count * n_steps // total)
            lengths = rng.choice(usual, len(starts)) * rng.uniform(0.4, 1.1, len(starts))
            ends = np.minimum(starts + 1 + lengths.astype(int), n_steps)
            idle = np.append(0, example.background.cumsum())
            kept = idle[ends] - idle[starts] >= 0.9 * (ends - starts)
            found += [
                (len(usual), a, b, index, a % n_images) for a, b in zip(starts[kept], ends[kept])
            ]
        # Those that move the most are the likeliest to be taken for an action, so they are half.
        stretches = np.array(found, STRETCH)
        moved = [spread(self._examples[i].points[k, a:b, :_N_KEPT]) for _, a, b, i, k in found]
        liveliest = np.argsort(moved)[::-1][: count // 2]
        return stretches[np.union1d(liveliest, spread_picks(len(found), count // 2)).astype(int)]

    def _with_made_up(self, spans: Sketches) -> Sketches:
        """Vary the size of the movements, and add as background some that nobody performed.

        With many classes, the others already show what each one is not.
        """
        rng, n_classes, (n, _, width) = self._rng, len(self._counts), spans.steps.shape
        moves = spans.steps - spans.steps[:, :1]
        gains = rng.lognormal(0, _GAIN, (n, 1, 1)) * rng.normal(1, _GAIN, (n, 1, width))
        spans.steps[:] += (gains - 1) * moves
        known, size = np.flatnonzero(spans.codes < n_classes), spans.steps.std(axis=(0, 1)) + 1e-6
        picks = rng.choice(known, len(known) // n_classes)
        turned = moves[picks] / size @ rng.normal(0, width**-0.5, (len(picks), width, width)) * size
        kept, new = (
            rng.uniform(0, _KEPT, (len(picks), 1, 1)),
            rng.uniform(0.3, 1, (len(picks), 1, 1)),
        )
        odd = (spans.steps[picks, :1] + kept * moves[picks] + new * turned).astype(np.float32)
        more = odd, np.full(len(picks), n_classes), spans.folds[picks]
        return Sketches(*map(np.concatenate, zip(spans, more)))


def as_query(example: Example, start: int, end: int, code: int, *, early: bool) -> Sketches:
    """Return some steps of an example, of a true class, for a verifier to score."""
    length = _EARLY_STEPS if early else _WHOLE_STEPS
    steps = sketch(example.points[0, start:end, :_N_KEPT], length, skip_pauses=not early)
    return Sketches(steps[None], np.array([code]), np.array([example.fold]))


def _list_spans(examples: Sequence[Example]) -> tuple[Array, Array]:
    """Return all the examples' spans as ``STRETCH``, and the given span that each is a copy of."""
    spans = np.concatenate([example.spans for example in examples])
    stretches = np.zeros(len(spans), STRETCH)
    stretches[["code", "start", "end"]] = spans[["code", "start", "end"]]
    stretches["example"] = np.repeat(range(len(examples)), [len(each.spans) for each in examples])
    return stretches, spans["number"]


def _originals(examples: Sequence[Example], most: int) -> Array:
    """Return the first copy of each of a bounded sample of the given spans."""
    stretches, numbers = _list_spans(examples)
    firsts = stretches[np.unique(numbers, return_index=True)[1]]
    return firsts[picks_by_class(firsts["code"], most)]


def _with_images(spans: Array, sided: Array, n_images: int) -> Array:
    copies = np.tile(spans, n_images)
    copies["image"] = np.arange(n_images).repeat(len(spans))
    return copies[(copies["image"] == 0) | ~sided[copies["code"]]]


def _cut(
    examples: Sequence[Example], spans: Array, length: int, *, skip_pauses: bool = False
) -> Sketches:
    steps = [
        sketch(examples[i].points[image, a:b, :_N_KEPT], length, skip_pauses=skip_pauses)
        for _, a, b, i, image in spans.tolist()
    ]
    folds = np.array([example.fold for example in examples])[spans["example"]]
    return Sketches(np.array(steps), spans["code"], folds)
