"""What a detector has learnt, and its judgement of a span."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._core import Array, part
from skaction._learn import remaining_frames
from skaction.detection._confidence import Confidence
from skaction.detection._decoder import BACKGROUND, Chains, decode_whole
from skaction.detection._embedding import Embedding, sketch, spread
from skaction.detection._scorer import PhaseScorer, by_class
from skaction.detection._verifier import Opinion, Verifier

#: Of a span, so many times the longest class's usual length is judged.
_MOST_JUDGED = 3
#: Confidence falls, by this power, where a span moves less than this share of what its class does.
_LEAST_MOVEMENT, _STEEPNESS = 0.3, 6
#: The same share for a span under way, and the steps over which its jitter is first averaged out.
_LEAST_MOVEMENT_SO_FAR, _STEPS_AVERAGED = 0.4, 3
UNLIKE, BACKGROUND_LIKE, STILL = "unlike the examples", "like the background", "too still"


@part("Judgement")
class Judgement(NamedTuple):
    """A span's frames, its likeliest class, and how far to trust that."""

    start: int
    end: int
    code: int
    confidence: float
    #: The cost of aligning it with the nearest example of the class.
    cost: float
    #: What speaks against it most, should its confidence be too low.
    doubt: str
    remaining_frames: float = 0.0


@part("Labeller")
@dataclass(frozen=True)
class Labeller:
    """What turns points into segments: a scorer, and what was chosen on its held-out answers."""

    scorer: PhaseScorer
    chains: Chains
    confidence: Confidence
    #: The default least confidence of a segment.
    threshold: float
    #: Training draws rare states more often than they occur. These factors undo that.
    priors: Array

    def class_probabilities(self, probabilities: Array) -> Array:
        """Return each class's probability and last the background's, from the scorer's states'."""
        weighted = probabilities * self.priors
        chances = np.c_[by_class(weighted), weighted[:, BACKGROUND]].astype(float)
        return chances / chances.sum(axis=1, keepdims=True)


@part("DetectorModel")
@dataclass(frozen=True)
class DetectorModel:
    """The parts of a fitted detector. It never changes, so streams can share it."""

    embedding: Embedding
    live: Labeller
    #: Reads the future too. It is learnt only with ``delay=np.inf``.
    two_sided: Labeller | None
    verifier: Verifier
    #: The same two for an action under way.
    early_verifier: Verifier
    early_confidence: Confidence
    #: Each class's usual spread of points; or 0 for a held pose or a steady activity.
    movements: Array
    #: In frames: each class's usual length; and the default delay, which is also the longest
    #: absence that an action survives.
    usual_lengths: Array
    patience: int

    @property
    def offline(self) -> Labeller:
        """The best labeller of whole recordings."""
        return self.two_sided or self.live

    @cached_property
    def longest(self) -> int:
        """The most steps of a span that are judged: its last ones."""
        return most_judged(self.usual_lengths, self.embedding.stride)

    def warm_up(self) -> None:
        """Compile or load each kernel, and pack the parts, by running them on made-up frames."""
        frames = np.random.default_rng(0).random((3, self.embedding.n_features))
        if self.embedding.describer.takes_nan:
            frames[-1, : frames.shape[1] // 2] = np.nan
        history, points = self.embedding.step(None, frames[:2])
        self.embedding.step(history, frames[2:])
        probabilities = self.live.scorer.step(None, points)[1]
        decode_whole(probabilities, self.live.chains)
        self.judge(self.live, (0, 1), points, by_class(probabilities))
        self.foresee((0, 1), points, by_class(probabilities))

    def judge(
        self, labeller: Labeller, bounds: tuple[int, int], points: Array, shares: Array
    ) -> Judgement:
        """Judge a complete span, from its steps' points and their probabilities of each class."""
        judgement = _ask(self.verifier, labeller.confidence, bounds, points, shares)[0]
        moved = spread(sketch(points, self.verifier.landmarks.shape[1]))
        return _doubt_stillness(judgement, moved, _LEAST_MOVEMENT * self.movements[judgement.code])

    def foresee(self, bounds: tuple[int, int], points: Array, shares: Array) -> Judgement:
        """Judge a span that is under way, and tell how long it will go on."""
        verifier, seen = self.early_verifier, bounds[1] - bounds[0]
        judgement, opinion = _ask(verifier, self.early_confidence, bounds, points, shares)
        code = judgement.code
        own = np.flatnonzero(verifier.codes == code)
        lengths = verifier.lengths[own] * self.embedding.stride
        ends = opinion.matches.end[0][:, own] * lengths / verifier.landmarks.shape[1]
        remaining = remaining_frames(
            np.array([seen]),
            opinion.matches.cost[0][:, own] / verifier.usual[code],
            (np.zeros(1), ends),
            lengths,
            self.usual_lengths[[code]],
        )
        moved = spread(sketch(points, max(len(points) // _STEPS_AVERAGED, 2)))
        judgement = judgement._replace(remaining_frames=remaining.item())
        return _doubt_stillness(judgement, moved, _LEAST_MOVEMENT_SO_FAR * self.movements[code])


def most_judged(usual_lengths: Array, stride: int) -> int:
    """Return the most steps of a span that are judged."""
    return _MOST_JUDGED * int(usual_lengths.max() / stride + 1)


def _ask(
    verifier: Verifier,
    confidence: Confidence,
    bounds: tuple[int, int],
    points: Array,
    shares: Array,
) -> tuple[Judgement, Opinion]:
    _, n_steps, width = verifier.landmarks.shape
    opinion = verifier(sketch(points[:, :width], n_steps, skip_pauses=not verifier.open_end))
    codes, chances = confidence.judge(shares.mean(axis=0, keepdims=True), opinion.scores[None])
    code, doubt = codes.item(), BACKGROUND_LIKE if opinion.is_background else UNLIKE
    return Judgement(*bounds, code, chances.item(), opinion.least.item(code), doubt), opinion


def _doubt_stillness(span: Judgement, moved: float, least: float) -> Judgement:
    if moved >= least:
        return span
    factor = float(moved / least) ** _STEEPNESS
    return span._replace(confidence=span.confidence * factor, doubt=STILL)
