"""One search for a detector's actions, which batches and live streams share."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from skaction._core import Array, State
from skaction.detection._decoder import Trellis, decode, new_trellis, open_actions
from skaction.detection._spotter import Spotter, Verdict

#: Frames to a kernel call, so that Ctrl-C is seen.
CHUNK = 256
#: A repetition follows the last one within this many times its own length.
_REPEAT_GAP = 1.5
#: A label that is not final needs only this share of the threshold.
_PROVISIONAL = 0.9
_SAVED = (
    "n_frames", "_first", "_states", "_trace", "_last_frame", "_n_missed", "_previous", "_found",
    "_committed",
)  # fmt: skip

#: A causal step before the detector: from a state and frames to the next state and frames.
Prepare: TypeAlias = Callable[[Any, Array], tuple[Any, Array]]


class Rules(NamedTuple):
    """When a span counts."""

    threshold: float
    delay: int
    #: The confidence at which to commit to the action under way.
    commit_at: float = np.inf
    #: Added to the cost of each step in the background.
    eagerness: float = 0.0


class Found(NamedTuple):
    """A span's frames, and its verdict."""

    start: int
    end: int
    verdict: Verdict


class Search:
    """Follows frames at the detector's rate. In those that are all NaN, nobody is in view.

    Nothing that it says depends on how the frames are batched.
    """

    _states: tuple[Any, Any, Any]
    _last_frame: Array | None
    _trace: Array
    #: The step of the last look at what is under way, what that found, and if it is going on.
    _judged: tuple[int, Found | None, bool]
    #: The class and end of the last segment; and the middle frame and class of a commitment.
    _previous: tuple[int, int]
    _committed: tuple[int, int]

    def __init__(
        self,
        spotter: Spotter,
        rules: Rules,
        prepare: Prepare | None = None,
        saved: State | None = None,
    ) -> None:
        self._spotter, self._rules, self._prepare = spotter, rules, prepare
        self._chains = spotter.chains._replace(idling=spotter.chains.idling + rules.eagerness)
        self._ahead = spotter.learnt["look_ahead"]
        self._delay = max(-(-rules.delay // spotter.stride) - self._ahead, 0)
        self.n_frames = 0
        self._found: list[tuple] = []
        self._start()
        if saved:  # copies: these change in place, and what was loaded may be read-only or shared
            vars(self).update({name: copy.copy(saved[name]) for name in _SAVED})
            self._trellis = Trellis(*map(np.array, saved["trellis"]))
            self._trace = np.array(self._trace)

    def state(self) -> State:
        """Return what ``saved`` takes, as plain data."""
        return {name: vars(self)[name] for name in _SAVED} | {"trellis": tuple(self._trellis)}

    def feed(self, frames: Array) -> None:
        """Take some checked frames."""
        if not len(frames):
            return
        absent = np.asarray(np.isnan(frames.reshape(len(frames), -1)).all(axis=1))
        changes = (np.flatnonzero(absent[1:] != absent[:-1]) + 1).tolist()
        for start, stop in zip([0, *changes], [*changes, len(frames)]):
            if absent[start]:
                self.miss(stop - start)
            else:
                self._advance(frames[start:stop])
                self._n_missed = 0

    def miss(self, count: int) -> None:
        """Hold the last frame through a short absence, and end the search in a longer one."""
        if count and self._last_frame is not None:
            held = min(count, self._spotter.learnt["delay"] - self._n_missed)
            self._n_missed += held
            self._advance(np.repeat(self._last_frame, held, axis=0))
            count -= held
        if count:
            self.close()
            self._first = self.n_frames = self.n_frames + count

    def close(self) -> None:
        """Make the complete spans that are still open final, and start anew."""
        if self._last_frame is not None:
            now, held = self.n_frames, self._ahead * self._spotter.stride
            self._n_missed += held
            self._advance(np.repeat(self._last_frame, held, axis=0))
            for _, start, end in open_actions(self._trellis, self._trellis.now[0]):
                self._settle(start, end)
            seen, self.n_frames = self.n_frames - self._n_missed, now
            self._found = [(0, a, min(b, seen), *c) for _, a, b, *c in self._found if a < seen]
        self._start()

    def report(self) -> list[Found]:
        """Return the spans that have become final since the last call, rejected ones too."""
        due = [each for each in self._found if each[0] <= self.n_frames]
        self._found = self._found[len(due) :]
        return [Found(start, end, Verdict(*verdict)) for _, start, end, *verdict in due]

    def under_way(self) -> tuple[Found | None, bool]:
        """Return the leading action or else the last that is not final, and if it is committed."""
        now = self._trellis.now.item()
        if self._judged[0] != now:
            self._judged = now, *self._judge_open(now)
        _, found, ongoing = self._judged
        if found is None or self._n_missed:
            return None, False
        start, end, verdict = found
        if ongoing:
            left = max(verdict.remaining_frames - (self.n_frames - end), 0.0)
            end, verdict = self.n_frames, verdict._replace(remaining_frames=left)
        if committed := self._committed[0] > start:
            verdict = verdict._replace(code=self._committed[1])
        return Found(start, min(end, self.n_frames), verdict), committed

    def _start(self) -> None:
        spotter, self._first = self._spotter, self.n_frames
        memory = 2 * spotter.longest + self._delay
        self._trellis = new_trellis(self._chains, memory)
        self._trace = np.zeros((memory + spotter.longest + 2 * CHUNK, spotter.width), np.float32)
        self._states, self._last_frame, self._n_missed = (None, None, None), None, 0
        self._previous = self._committed = (-1, -1)
        self._judged = (-1, None, False)

    def _advance(self, frames: Array) -> None:
        spotter, commits = self._spotter, self._rules.commit_at < np.inf
        size = spotter.stride if commits else CHUNK
        for first in range(0, len(frames), size):
            (before, describing, phasing), chunk = self._states, frames[first : first + size]
            before, inputs = self._prepare(before, chunk) if self._prepare else (None, chunk)
            # Nothing has changed so far, and nothing after this can refuse a frame.
            describing, points = spotter.points.step(describing, inputs)
            step = -((self._first - self.n_frames) // spotter.stride)
            self.n_frames, self._last_frame = self.n_frames + len(chunk), chunk[-1:].copy()
            if points:
                phasing, probabilities = spotter.phases.step(phasing, points[0])
                self._decode(step, points[0], probabilities)
            self._states = before, describing, phasing
            if points and commits:
                self._check_commit()

    def _decode(self, step: int, points: Array, probabilities: Array) -> None:
        """Take the points from some step on, and the probabilities of the steps before them."""
        trace, width = self._trace, points.shape[1]
        steps = np.arange(step, step + len(points))
        by_class = probabilities[:, 1:].reshape(len(points), self._spotter.n_classes, -1)
        trace[steps % len(trace), :width], trace[steps % len(trace), width:] = points, 0
        trace[(steps - self._ahead) % len(trace), width:] = by_class.sum(axis=2)
        known = probabilities[max(self._ahead - step, 0) :]
        for _, start, end in decode(known, self._chains, self._trellis, self._delay):
            self._settle(start, end)

    def _settle(self, start: int, end: int) -> None:
        first, stop, verdict = self._judge(start, end, self._rules.threshold)
        if verdict.reason is None:
            self._previous = verdict.code, end
        self._found.append((stop + self._rules.delay, first, stop, *verdict))

    def _judge(self, start: int, end: int, threshold: float, *, whole: bool = True) -> Found:
        spotter, (code, last) = self._spotter, self._previous
        trace = self._trace[np.arange(max(start, end - spotter.longest), end) % len(self._trace)]
        repeats = code if start - last < _REPEAT_GAP * (end - start) else -1
        first, stop = (self._first + step * spotter.stride for step in (start, end))
        if whole:
            return Found(first, stop, spotter.judge(trace, threshold, repeats))
        stop -= spotter.stride - 1
        return Found(first, stop, spotter.foresee(trace, stop - first, threshold, repeats))

    def _judge_open(self, now: int) -> tuple[Found | None, bool]:
        """Judge the leading action, or failing that the one before; and tell if it is going on."""
        trellis, threshold = self._trellis, _PROVISIONAL * self._rules.threshold
        if (leader := trellis.leader.item()) >= 0:
            since = trellis.origins.item(leader)
            found = self._judge(since, now + self._ahead, threshold, whole=False)
            named = (
                found.verdict.reason is None and now - since > self._spotter.learnt["unnamed_steps"]
            )
            if named or self._committed[0] > found.start:
                return found, True
        for _, start, end in open_actions(trellis, now if leader < 0 else since)[-1:]:
            if (found := self._judge(start, end, threshold)).verdict.reason is None:
                return found, False
        return None, False

    def _check_commit(self) -> None:
        """Commit to a sure label, for as long as the leading span starts before this middle."""
        found, committed = self.under_way()
        if found and not committed and found.verdict.confidence >= self._rules.commit_at:
            self._committed = (found.start + found.end + 1) // 2, found.verdict.code
