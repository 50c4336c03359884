"""What a detector has learnt, ready for use, and its judgement of a span."""

from typing import Any, NamedTuple

import numpy as np

from skaction._core import Array, State, own_arrays, public
from skaction._learn import remaining_frames
from skaction.detection._decoder import Chains
from skaction.detection._phases import Phases
from skaction.detection._points import Points, sketch, spread
from skaction.detection._verifier import Opinion, Verifier

STILL, UNLIKE, IDLE = "too still", "unlike the examples", "like the background"
#: The weight of the phases' probabilities in naming a span, beside the verifier's scores.
_HINT = 0.4
#: A span that moves less than this share of what its class does is somebody standing still. One
#: that is under way must show more, as it is shorter and averages out less noise.
_LEAST_MOVEMENT = {"whole": 0.3, "partial": 0.37}
#: An action under way needs this share less confidence, if its phases are beyond doubt.
_TRUST = 0.8
#: The score of an action that repeats the last one counts so many times.
_REPEATED = 1.5
#: Of a span, so many times the longest class's usual length is judged.
_MOST_JUDGED = 3


@public("skaction.streaming")
class Candidate(NamedTuple):
    """A span that a detector considered.

    Attributes
    ----------
    label
        The likeliest action.
    start, end : int
        Its frames, half-open.
    score : float
        The confidence, which must reach the detector's ``threshold_``.
    reason : str or None
        Why it was rejected: ``"unlike the examples"``, ``"like the background"`` or
        ``"too still"``. It is ``None`` for a segment.
    """

    label: Any
    start: int
    end: int
    score: float
    reason: str | None


class Verdict(NamedTuple):
    """A span's likeliest class; ``reason`` is as in :class:`Candidate`."""

    code: int
    confidence: float
    cost: float
    reason: str | None
    remaining_frames: float = 0.0


class Spotter:
    """The packed form of what a detector learns. It never changes, so streams can share it.

    A span is given as its *trace*: for each step, its point and then each class's probability.
    """

    def __init__(self, learnt: State) -> None:
        self.learnt, self.chains = learnt, Chains(**own_arrays(learnt["chains"]))
        self.points, self.phases = Points(learnt["points"]), Phases(learnt["phases"])
        self._verifiers = {kind: Verifier(learnt[kind]) for kind in ("whole", "partial")}
        self.stride, self.n_classes = self.points.stride, len(learnt["moving"])
        self.longest = _MOST_JUDGED * int(learnt["usual_lengths"].max() / self.stride + 1)
        self.width = len(learnt["points"]["spreads"]) + self.n_classes
        codes = learnt["partial"]["codes"]
        self._members = [np.flatnonzero(codes == code) for code in range(self.n_classes)]

    def judge(self, trace: Array, threshold: float, repeats: int) -> Verdict:
        """Judge a complete span; ``repeats`` is the class of a segment just before it, or -1."""
        return self._ask("whole", trace, threshold, repeats)[0]

    def foresee(self, trace: Array, n_frames: int, threshold: float, repeats: int) -> Verdict:
        """Judge a span that has gone on for so many frames."""
        verdict, opinion = self._ask("partial", trace, threshold, repeats)
        learnt, own = self.learnt["partial"], self._members[verdict.code]
        lengths = learnt["lengths"][own] * self.stride
        ends = opinion.matches.end[0][:, own] * lengths / learnt["landmarks"].shape[1]
        remaining = remaining_frames(
            np.array([n_frames]),
            opinion.matches.cost[0][:, own] / learnt["usual"][verdict.code],
            (np.zeros(1), ends),
            lengths,
            self.learnt["usual_lengths"][[verdict.code]],
        )
        return verdict._replace(remaining_frames=remaining.item())

    def _ask(
        self, kind: str, trace: Array, threshold: float, repeats: int
    ) -> tuple[Verdict, Opinion]:
        verifier = self._verifiers[kind]
        summary = sketch(trace, verifier.learnt["n_steps"])
        points = np.ascontiguousarray(summary[:, : verifier.learnt["landmarks"].shape[2]])
        opinion = verifier(points)
        hints = summary[:, -self.n_classes :].sum(axis=0) * (_HINT / len(summary))
        code = int((opinion.scores + hints).argmax())
        repeated = code == repeats and self.n_classes > 1
        confidence = verifier.confidence(opinion.scores[code] * _REPEATED**repeated)
        if kind == "partial":
            threshold *= 1 - _TRUST * hints[code] / _HINT
        reason = None if confidence >= threshold else IDLE if opinion.is_background else UNLIKE
        least = _LEAST_MOVEMENT[kind] * self.learnt["movements"][code]
        if self.learnt["moving"][code] and spread(points) < least:
            reason, confidence = STILL, 0.0
        return Verdict(code, confidence, float(opinion.least[code]), reason), opinion
