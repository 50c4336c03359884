"""All that a detector learns from, and the bounded part of it that ``partial_fit`` starts from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skaction._core import Array, part, progress
from skaction._features import Body
from skaction.detection._annotations import SPAN, usual_lengths
from skaction.detection._embedding import Embedding, Movement
from skaction.detection._examples import (
    JOINED,
    Example,
    Joiner,
    Piece,
    at_another_tempo,
    cut_into_pieces,
    cut_out,
    embed,
    with_shallow_actions,
)

#: Copies are made until there are so many points, within these bounds on their number.
_ENOUGH_POINTS, _COPIES = 100_000, (2, 20)
#: The values that are kept for ``partial_fit``, at a byte each.
_KEPT_VALUES = 12_000_000
#: Less background than this share is only the rounding of spans' bounds.
_NO_BACKGROUND = 0.005


@part("TrainingSet")
@dataclass(frozen=True)
class TrainingSet:
    """Examples in steps, and what is known of the spans that they were made from."""

    examples: list[Example]
    #: The given spans in frames.
    spans: Array
    #: Whether actions follow one another with no background, so that every frame has a label.
    gapless: bool
    #: For each class, whether stillness is no part of it; and what tells that for a new class.
    moving: Array
    movement: Movement

    @classmethod
    def empty(cls, recordings: Sequence[Piece], movement: Movement) -> Self:
        """Return the set to which the first recordings will be added."""
        return cls([], np.empty(0, SPAN), _is_gapless(recordings), np.empty(0, bool), movement)

    @property
    def background_share(self) -> float:
        """The share of the steps that were recorded as background."""
        originals = [each for each in self.examples if each.original]
        recorded = sum(each.background.sum() for each in originals if each.source != JOINED)
        return float(recorded / sum(len(each.background) for each in originals))

    def recode(self, codes: Array) -> Self:
        """Return the set with each class's code replaced by its element of ``codes``."""

        def changed(spans: Array) -> Array:
            spans = spans.copy()
            spans["code"] = codes[spans["code"]]
            return spans

        examples = [example._replace(spans=changed(example.spans)) for example in self.examples]
        moving = np.isin(np.arange(codes.max() + 1), codes[self.moving])
        return replace(self, examples=examples, spans=changed(self.spans), moving=moving)

    def add(
        self,
        recordings: Sequence[Piece],
        groups: Array | None,
        embedding: Embedding,
        rng: np.random.Generator,
        verbose: int,
    ) -> Self:
        """Return the set with examples of more recordings, whose spans are numbered from 0."""
        given = np.concatenate([each.spans for each in recordings])
        frames = [each.frames for each in recordings]
        found = self.movement.find_moving(embedding.describer, embedding.stride, frames, given)
        gapless = self.gapless and _unlabelled_share(recordings) < _NO_BACKGROUND
        pieces = cut_into_pieces(recordings, groups, embedding.stride)
        given["recording"] += self.spans["recording"].max(initial=-1) + 1
        for spans in (given, *(piece.spans for piece in pieces)):
            spans["number"] += len(self.spans)
        spans = np.append(self.spans, given)
        moving = np.zeros(spans["code"].max() + 1, bool)
        if not gapless:  # or else stillness is some action, too
            moving[: len(found)] = found
            moving[self.spans["code"]] = self.moving[self.spans["code"]]
        # Repetitions get shallow as people tire. But a signal's size is often all that tells it
        # from another, as a fall from sitting down.
        scalable = moving & _is_repeated(spans) & isinstance(embedding.describer, Body)
        join = Joiner(pieces, moving, float(np.median(usual_lengths(spans))), rng)
        first = max((example.source for example in self.examples), default=JOINED) + 1

        examples: list[Example] = []
        for copy in progress(range(_COPIES[1]), verbose, "Varying"):
            if copy >= _COPIES[0] and sum(map(_count_points, examples)) > _ENOUGH_POINTS:
                break
            copies = pieces
            if copy:
                copies = [with_shallow_actions(piece, scalable, rng) for piece in pieces]
                copies = [join.with_pauses(piece, scalable) for piece in copies]
            for source, piece in enumerate(copies, first):
                if not piece.trimmed:
                    varied = at_another_tempo(piece, rng) if copy else piece
                    examples.append(embed(varied, embedding, source, original=not copy))
            for joined in join(_clips(copies, moving, rng), vary=copy > 0):
                examples.append(embed(joined, embedding, JOINED, original=not copy))
        if gapless:
            examples = [each._replace(background=each.background & False) for each in examples]
        return type(self)(self.examples + examples, spans, gapless, moving, self.movement)


def _clips(pieces: Sequence[Piece], moving: Array, rng: np.random.Generator) -> list[Piece]:
    """Return the clips to join: all that have no background around them, and a few that have.

    Untrimmed recordings may show no stillness either.
    """
    clips, others = list[Piece](), list[Piece]()
    for piece in pieces:
        if piece.trimmed:
            clips.append(piece)
        for clip in () if piece.trimmed else cut_out(piece):
            if moving[clip.spans["code"][0]]:
                (others if piece.has_background else clips).append(clip)
    return clips + [others[i] for i in rng.permutation(len(others))[: 2 + len(others) // 10]]


def _is_repeated(spans: Array) -> Array:
    """Tell for each class whether most of its spans follow another of it."""
    repeats = (np.diff(spans["code"], prepend=-1) == 0) & (
        np.diff(spans["recording"], prepend=-1) == 0
    )
    return np.bincount(spans["code"], repeats) >= np.bincount(spans["code"]) / 2


def _unlabelled_share(recordings: Sequence[Piece]) -> float:
    labelled = sum((each.spans["end"] - each.spans["start"]).sum() for each in recordings)
    return 1 - labelled / sum(len(each.frames) for each in recordings)


def _is_gapless(recordings: Sequence[Piece]) -> bool:
    """Clips, and recordings of one repeated action, have a label for every frame too.

    They do not show that one of the actions is always under way, as a change of action does.
    """
    changes = any(np.diff(each.spans["code"]).any() for each in recordings)
    return changes and _unlabelled_share(recordings) < _NO_BACKGROUND


def _count_points(example: Example) -> int:
    return example.points.shape[0] * example.points.shape[1]


@part("KeptExamples")
@dataclass(frozen=True)
class KeptExamples:
    """A bounded sample of a training set, whose points are whole multiples of ``units``."""

    rounded: TrainingSet
    units: Array

    @classmethod
    def of(cls, training: TrainingSet) -> Self:
        """Keep originals before copies, and the first examples of each class before its later."""
        seen: Counter[int | None] = Counter()
        ranks = []
        for example in training.examples:
            kinds = example.spans["code"].tolist() or [None]
            ranks.append((not example.original, min(seen[kind] for kind in kinds)))
            seen.update(kinds)
        examples, units, size = [], [], 0
        for index in sorted(range(len(ranks)), key=ranks.__getitem__):
            example = training.examples[index]
            size += example.points.size
            if size <= _KEPT_VALUES or ranks[index] == (False, 0):
                units.append(np.abs(example.points).max(axis=(0, 1)) / 127 + 1e-12)
                examples.append(
                    example._replace(points=np.rint(example.points / units[-1]).astype(np.int8))
                )
        return cls(replace(training, examples=examples), np.array(units, np.float32))

    def restore(self) -> TrainingSet:
        """Return the sample as a training set."""
        pairs = zip(self.rounded.examples, self.units)
        examples = [example._replace(points=example.points * unit) for example, unit in pairs]
        return replace(self.rounded, examples=examples)
