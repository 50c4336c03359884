"""One pass of a detector over frames, which batches and live streams share."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, Segment, part
from skaction.detection._decoder import (
    NOW,
    SETTLED,
    Action,
    Trellis,
    decode,
    decode_whole,
    last_actions,
    open_actions,
)
from skaction.detection._embedding import History
from skaction.detection._model import DetectorModel, Judgement
from skaction.detection._routine_follower import RoutineFollower
from skaction.detection._scorer import by_class

#: Frames to a kernel call, so that Ctrl-C is seen.
CHUNK = 256
#: An action under way needs the share of the threshold that it has shown of itself, within these.
_PROVISIONAL = (0.25, 0.9)


@part("Commitment")
class Commitment(NamedTuple):
    """A class that is kept for as long as the leading span starts before some frame."""

    code: int
    until: int


@part("Sighting")
@dataclass
class Sighting:
    """What is remembered of the frames since somebody came into view. It is changed in place."""

    first_frame: int
    trellis: Trellis
    #: Rings by step: its point, and its probability of each class.
    points: Array
    shares: Array
    #: The states of the embedding and of the scorer.
    history: History | None = None
    past: Array | None = None
    #: The last frame that was seen, and for how many frames it has been held since.
    last_frame: Array | None = None
    n_held: int = 0
    commitment: Commitment | None = None
    #: With no bound on the delay, all the points.
    waiting: list[Array] = field(default_factory=list)


@part("Segmenter")
@dataclass
class Segmenter:
    """Follows frames at the detector's rate. In those that are all NaN, nobody is in view.

    Nothing that it says depends on how the frames are batched.
    """

    model: DetectorModel
    classes: Array
    threshold: float
    #: In frames, or inf.
    delay: float
    #: The confidence at which to commit to the action under way.
    commit_at: float = np.inf
    n_frames: int = 0
    sighting: Sighting | None = None
    #: Spans that will not change: those that are final, and those whose delay has yet to pass.
    final: list[Judgement] = field(default_factory=list)
    pending: list[Judgement] = field(default_factory=list)
    #: If it is a list, it gets runs of steps: their first frame, and their class probabilities.
    record: list[tuple[int, Array]] | None = None
    #: It hears each step's probabilities.
    follower: RoutineFollower | None = None

    def __post_init__(self) -> None:
        self._stride, self._ahead = self.model.embedding.stride, self.model.live.scorer.look_ahead
        self._waits = self.delay == np.inf
        self._delay = delay_in_steps(
            self.model.patience if self._waits else self.delay, self._stride, self._ahead
        )
        # The step of the last look at what is open, and what that found.
        self._looked: tuple[int, list[Judgement], Judgement | None] | None = None

    def anew(self) -> Self:
        """Return a pass with the same settings that has seen no frame."""
        settings = self.model, self.classes, self.threshold, self.delay, self.commit_at
        return type(self)(*settings, follower=self.follower and self.follower.anew())

    @property
    def stride(self) -> int:
        """The frames in a step."""
        return self._stride

    def feed(self, frames: Array) -> None:
        """Take some checked frames."""
        if not len(frames):
            return
        absent = np.asarray(np.isnan(frames.reshape(len(frames), -1)).all(axis=1))
        for start, stop in runs(absent):
            if absent[start]:
                self.miss(stop - start)
            else:
                self.sighting = self.sighting or self._begin()
                self._advance(self.sighting, frames[start:stop])
                self.sighting.n_held = 0

    def miss(self, count: int) -> None:
        """Hold the last frame through a short absence, and end the search in a longer one."""
        if count and self.sighting:
            held = min(count, self.model.patience - self.sighting.n_held)
            self._hold(self.sighting, held)
            count -= held
        if count:
            self.close()
            self.n_frames += count

    def close(self) -> None:
        """Make the complete spans that are still open final. Later frames start a new search."""
        if (sighting := self.sighting) is None:
            return
        now, seen = self.n_frames, self.n_frames - sighting.n_held
        self._hold(sighting, self._ahead * self._stride)
        if self._waits:
            self._decode_whole(sighting)
        else:
            actions = last_actions(self.model.live.chains, sighting.trellis)
            self.pending += self._judge_all(sighting, actions, sighting.trellis.clock.item(SETTLED))
        self.final += [
            each._replace(end=min(each.end, seen)) for each in self.pending if each.start < seen
        ]
        self.n_frames, self.pending, self.sighting, self._looked = now, [], None, None

    def report(self) -> list[Judgement]:
        """Return the spans that have become final since the last call, doubtful ones too."""
        self._release()
        found, self.final = self.final, []
        return found

    def as_segments(self, spans: list[Judgement]) -> list[Segment]:
        """Return the spans that reach the threshold."""
        return [self._as_segment(each) for each in spans if each.confidence >= self.threshold]

    def under_way(self) -> tuple[Judgement | None, bool]:
        """Return the leading action or else the last that is not final, and if it is committed."""
        if (sighting := self.sighting) is None or sighting.n_held:
            return None, False
        complete, leading = self._look(sighting)
        if leading and (self._is_named(leading) or _is_committed(sighting, leading)):
            left = max(leading.remaining_frames - (self.n_frames - leading.end), 0.0)
            current = leading._replace(end=self.n_frames, remaining_frames=left)
        elif complete and complete[-1].confidence >= self.threshold:
            current = complete[-1]._replace(end=min(complete[-1].end, self.n_frames))
        else:
            return None, False
        if sighting.commitment and _is_committed(sighting, current):
            return current._replace(code=sighting.commitment.code), True
        return current, False

    def _as_segment(self, span: Judgement) -> Segment:
        return Segment(
            self.classes.item(span.code), span.start, span.end, span.cost, span.confidence
        )

    def _is_named(self, leading: Judgement) -> bool:
        seen = (leading.end - leading.start) / self.model.usual_lengths[leading.code]
        least, most = _PROVISIONAL
        return bool(leading.confidence >= self.threshold * min(max(seen, least), most))

    def _begin(self) -> Sighting:
        model, memory = self.model, 2 * self.model.longest + self._delay
        size = memory + model.longest + 2 * CHUNK
        return Sighting(
            self.n_frames,
            Trellis.start(model.live.chains, memory),
            np.zeros((size, len(model.embedding.spreads)), np.float32),
            np.zeros((size, len(self.classes)), np.float32),
        )

    def _hold(self, sighting: Sighting, count: int) -> None:
        assert sighting.last_frame is not None
        sighting.n_held += count
        self._advance(sighting, sighting.last_frame.repeat(count, axis=0))

    def _advance(self, sighting: Sighting, frames: Array) -> None:
        commits = self.commit_at < np.inf
        size = self._stride if commits else CHUNK
        for first in range(0, len(frames), size):
            chunk = frames[first : first + size]
            sighting.history, points = self.model.embedding.step(sighting.history, chunk)
            step = -((sighting.first_frame - self.n_frames) // self._stride)
            self.n_frames, sighting.last_frame = self.n_frames + len(chunk), chunk[-1:].copy()
            if len(points):
                self._decode(sighting, step, points)
                if commits and not sighting.n_held:
                    self._check_commit(sighting)

    def _decode(self, sighting: Sighting, step: int, points: Array) -> None:
        """Take the points from some step on."""
        labeller, size = self.model.live, len(sighting.points)
        sighting.past, probabilities = labeller.scorer.step(sighting.past, points)
        steps = np.arange(step, step + len(points))
        sighting.points[steps % size] = points
        sighting.shares[(steps - self._ahead) % size] = by_class(probabilities)
        known = probabilities[max(self._ahead - step, 0) :]
        settled = sighting.trellis.clock.item(SETTLED)
        actions, _ = decode(known, labeller.chains, sighting.trellis, self._delay)
        first = self._frame(sighting, max(step - self._ahead, 0))
        if self.follower:
            self.follower.hear(first, known)
        if self._waits:  # the live decoder only names what is under way
            sighting.waiting.append(points)
            return
        self.pending += self._judge_all(sighting, actions, settled)
        if self.record is not None:
            self.record.append((first, labeller.class_probabilities(known)))

    def _decode_whole(self, sighting: Sighting) -> None:
        labeller, points = self.model.offline, np.concatenate(sighting.waiting)
        points = points[: len(points) - self._ahead]
        probabilities = labeller.scorer.score(points)
        shares = by_class(probabilities)
        for _, start, end in decode_whole(probabilities, labeller.chains):
            bounds = self._frame(sighting, start), self._frame(sighting, end)
            judged = slice(max(start, end - self.model.longest), end)
            self.pending.append(self.model.judge(labeller, bounds, points[judged], shares[judged]))
        if self.record is not None:
            self.record.append((sighting.first_frame, labeller.class_probabilities(probabilities)))

    def _release(self) -> None:
        while self.pending and self.pending[0].end + self.delay <= self.n_frames:
            self.final.append(self.pending.pop(0))

    def _frame(self, sighting: Sighting, step: int) -> int:
        return sighting.first_frame + step * self._stride

    def _judge_all(
        self, sighting: Sighting, actions: list[Action], settled: int
    ) -> list[Judgement]:
        """Judge the complete actions that follow some step."""
        labeller, judgements = self.model.live, []
        for _, start, end in actions:
            steps = np.arange(max(start, end - self.model.longest), end) % len(sighting.points)
            # The best path may have changed since the last final action, and must leave no gap.
            first = settled if labeller.chains.idling == np.inf else start
            bounds, settled = (self._frame(sighting, first), self._frame(sighting, end)), end
            evidence = sighting.points[steps], sighting.shares[steps]
            judgements.append(self.model.judge(labeller, bounds, *evidence))
        return judgements

    def _look(self, sighting: Sighting) -> tuple[list[Judgement], Judgement | None]:
        """Judge the action under way, and the complete ones before it unless that one is named."""
        now, settled = sighting.trellis.clock.item(NOW), sighting.trellis.clock.item(SETTLED)
        if self._looked is None or self._looked[0] != now:
            complete, leader = open_actions(self.model.live.chains, sighting.trellis)
            leading = leader and self._foresee(sighting, leader)
            if leading and self._is_named(leading):
                complete = []
            self._looked = now, self._judge_all(sighting, complete, settled), leading
        return self._looked[1:]

    def _foresee(self, sighting: Sighting, action: Action) -> Judgement:
        seen = action.end + self._ahead
        steps = np.arange(max(action.start, action.end - self.model.longest), seen) % len(
            sighting.points
        )
        bounds = self._frame(sighting, action.start), self._frame(sighting, seen - 1) + 1
        scored = steps[: len(steps) - self._ahead]
        return self.model.foresee(bounds, sighting.points[steps], sighting.shares[scored])

    def _check_commit(self, sighting: Sighting) -> None:
        leading = self._look(sighting)[1]
        if (
            leading
            and leading.confidence >= self.commit_at
            and not _is_committed(sighting, leading)
        ):
            sighting.commitment = Commitment(leading.code, (leading.start + leading.end + 1) // 2)


def _is_committed(sighting: Sighting, span: Judgement) -> bool:
    return sighting.commitment is not None and span.start < sighting.commitment.until


def delay_in_steps(delay: float, stride: int, look_ahead: int) -> int:
    """Return the steps that the decoder may wait, of a finite delay in frames."""
    return max(-(-int(delay) // stride) - look_ahead, 0)


def runs(flags: Array) -> list[tuple[int, int]]:
    """Return the bounds of each run of equal flags."""
    changes = (np.flatnonzero(flags[1:] != flags[:-1]) + 1).tolist()
    return list(pairwise([0, *changes, len(flags)])) if len(flags) else []
