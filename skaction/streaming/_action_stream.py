"""Actions in live input and in untrimmed recordings."""

from typing import Any, NamedTuple

import numpy as np

from skaction._core import (
    Array,
    RecordingsLike,
    Saved,
    Segment,
    check_number,
    check_times,
    progress,
    public,
    step_through,
)
from skaction.streaming._clock import tick
from skaction.streaming._decoder import Trellis, new_trellis, open_spans
from skaction.streaming._proposer import CHUNK
from skaction.streaming._source import check_features, check_frames, take_apart
from skaction.streaming._spotter import Spotter, Verdict

_MAX_DELAY = 100_000
#: A classifier that labels the spans itself is asked about the action under way this often.
_ASK_EVERY = 5
#: A repetition follows the last one within this many times its own length.
_REPEAT_GAP = 1.5
#: A label that is not final needs only this share of the threshold.
_PROVISIONAL = 0.85


@public("skaction.streaming")
class ActionState(NamedTuple):
    """What an :class:`ActionStream` knows after a frame.

    Attributes
    ----------
    label : label or None
        The action under way, or just over and not yet final. It may still change. With ``None``,
        the next three are 0.
    confidence : float
        From 0 to 1.
    progress : float
        The share of the action that has been seen.
    remaining_frames : float
    finished : list of Segment
        The segments that have just become final. Each is reported once.
    span : (int, int) or None
        The frames of the action ``label`` so far, half-open.
    """

    label: Any
    confidence: float
    progress: float
    remaining_frames: float
    finished: list[Segment]
    span: tuple[int, int] | None = None


@public("skaction")
class ActionStream(Saved):
    """Find a model's actions in frames as they arrive.

    Stillness and actions of no known class give no segment. Time and memory for a frame do not grow
    as the stream goes on, and a stream can be pickled at any point.

    Parameters
    ----------
    model : fitted classifier, pipeline or search
        It ends in :class:`NearestPrototypeClassifier` or :class:`PrototypeKernelClassifier`, and
        its other steps are causal. Fitting it again does not change the stream.
    background : recordings, optional
        Recordings in which no known action occurs. Spans that resemble them are rejected.
    threshold : float, optional
        The least score of a segment, from 0 to 1. Lower it to miss fewer actions, and raise it for
        fewer false ones. By default it is learnt from the prototypes.
    delay : int, optional
        Frames from a segment's end until it is final; by default, a quarter of the median
        prototype. It waits longer only while a longer action that includes it is in the lead.
    fps : float, optional
        The frame rate of the model's training data. Frames that come with times are brought to it,
        and all results count frames at that rate.

    Attributes
    ----------
    threshold_ : float
    delay_ : int
    n_frames : int
        Frames so far.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import ActionStream, NearestPrototypeClassifier
    >>> bump = np.sin(np.linspace(0, np.pi, 20))
    >>> model = NearestPrototypeClassifier().fit([bump, -bump], ["up", "down"])
    >>> stream = ActionStream(model)
    >>> stream.extend(np.zeros(30)).label is None
    True
    >>> [stream.update(frame) for frame in -bump[:8]][-1].label
    'down'
    >>> [segment.label for segment in stream.extend(np.r_[-bump[8:], np.zeros(30)]).finished]
    ['down']
    """

    _derived = ("_spotter", "_trellis", "_room", "_verdicts")
    _states: tuple[Any, Any]
    _last_frame: Array | None
    #: The class and end of the last segment.
    _previous: tuple[int, int] | None
    #: What the labeller last said, under the class that the stream then had in mind.
    _answer: dict[int, tuple[int, float]]

    def __init__(
        self,
        model: Any,
        *,
        background: RecordingsLike | None = None,
        threshold: float | None = None,
        delay: int | None = None,
        fps: float | None = None,
    ) -> None:
        if threshold is not None:
            threshold = check_number(threshold, "threshold", low=0, high=1)
        if delay is not None:
            delay = check_number(delay, "delay", low=0, high=_MAX_DELAY, integer=True)
        self.fps = None if fps is None else check_number(fps, "fps", low=0, above=True)
        self._parts, self._spotter = take_apart(model, background)
        self._learnt = self._spotter.learnt
        first, repeated = self._learnt["thresholds"].tolist()
        self.threshold_ = first if threshold is None else threshold
        self._leniency = repeated / first
        self.delay_ = self._spotter.proposer.delay if delay is None else delay
        self._memory = self._spotter.proposer.memory(self.delay_)
        self._room = self._spotter.proposer.new_room()
        self.reset()

    def update(self, frame: Any, time: float | None = None) -> ActionState:
        """Take the next frame.

        Parameters
        ----------
        frame : array-like of shape (n_features,) or (n_joints, n_dims), or None
            ``None`` means that nobody is in view. An action survives that for a quarter of the
            median prototype. A frame that is refused leaves the stream as it was.
        time : float, optional
            Seconds on any rising clock. It needs ``fps``.
        """
        return self._take([frame], None if time is None else [time], "The frame")

    def extend(self, frames: Any, times: Any = None) -> ActionState:
        """Take many frames at once, as ``update`` would, but faster.

        Returns the state after the last of them, with all the segments that became final.
        """
        return self._take(frames, times, "frames")

    def finish(self) -> list[Segment]:
        """Make the complete segments that are still open final, and return them.

        Later frames start a new search, and are counted on from ``n_frames``.
        """
        self._close()
        return self._report()

    def reset(self) -> None:
        """Forget all frames, and count from 0 again."""
        self.n_frames = 0
        self._clock: tuple | None = None
        self._finished: list[Segment] = []
        self._start_search()

    def _take(self, frames: Any, times: Any, name: str) -> ActionState:
        frames = check_frames(frames, self._parts, name)
        if times is not None and self.fps is None:
            raise ValueError("Times need the model's frame rate. Use ActionStream(model, fps=...).")
        if self.n_frames and (times is None) != (self._clock is None):
            raise ValueError("Give a time with every frame of a stream, or with none.")
        if times is None:
            self._feed(frames)
        else:
            last = self._clock[1] if self._clock else -np.inf
            for frame, time in zip(frames, check_times(times, len(frames), last).tolist()):
                clock, missed, due = tick(self._clock, frame, time, self.fps or 0.0)
                self._miss(missed)
                self._feed(due)
                self._clock = clock
        verdict, span = self._under_way()
        if verdict is None or self._n_missed:
            return ActionState(None, 0.0, 0.0, 0.0, self._report())
        code, score = self._answer.get(verdict.code, verdict[:2])
        label = self._parts["classes"].item(code)
        return ActionState(
            label, score, verdict.progress, verdict.remaining_frames, self._report(), span
        )

    def _feed(self, frames: Array) -> None:
        """Take frames at the model's rate; in those that are all NaN, nobody is in view."""
        if not len(frames):
            return
        absent = np.asarray(np.isnan(frames.reshape(len(frames), -1)).all(axis=1))
        changes = (np.flatnonzero(absent[1:] != absent[:-1]) + 1).tolist()
        for start, stop in zip([0, *changes], [*changes, len(frames)]):
            if absent[start]:
                self._miss(stop - start)
            else:
                self._advance(frames[start:stop])
                self._n_missed = 0

    def _miss(self, count: int) -> None:
        """Hold the last frame through a short absence, and end the search in a longer one."""
        if count and self._last_frame is not None:
            held = min(count, self._spotter.proposer.delay - self._n_missed)
            self._advance(np.repeat(self._last_frame, held, axis=0))
            self._n_missed += held
            count -= held
        if count:
            self._close(count)

    def _advance(self, frames: Array) -> None:
        """Decode frames, stopping where the labeller is last due to be asked."""
        due = len(frames) - (self.n_frames + len(frames)) % _ASK_EVERY
        if self._parts["labeller"] is None or due <= 0:
            self._decode(frames)
            return
        self._decode(frames[:due])
        verdict, span = self._under_way()
        self._answer = {} if verdict is None else {verdict.code: self._ask(*span)}
        self._decode(frames[due:])

    def _decode(self, frames: Array) -> None:
        parts, spotter = self._parts, self._spotter
        for first in range(0, len(frames), CHUNK):
            chunk = frames[first : first + CHUNK]
            outer, inputs = step_through(parts["outer"], self._states[0], chunk)
            inner, features = step_through(parts["inner"], self._states[1], inputs)
            points = spotter.embed(check_features(features, parts["channels"]))
            # Nothing has changed so far, and nothing after this can refuse a frame.
            self._states, self._last_frame = (outer, inner), chunk[-1:].copy()
            if not self._history:
                self._average = points[0].astype(float)
            self._remember("points", points)
            if parts["labeller"] is not None:
                self._remember("inputs", inputs)
            self.n_frames += len(chunk)
            search = self._trellis, self._average, self.delay_, self._room
            for span in spotter.proposer.advance(points, *search):
                self._settle(*span)

    def _remember(self, what: str, frames: Array) -> None:
        if what not in self._history:
            shape = self._memory + CHUNK, *frames.shape[1:]
            self._history[what] = np.zeros(shape, frames.dtype)
        ring = self._history[what]
        places = np.arange(self.n_frames, self.n_frames + len(frames)) % len(ring)
        ring[places] = frames.reshape(-1, *ring.shape[1:])

    def _recall(self, what: str, start: int, end: int) -> Array:
        ring = self._history[what]
        return ring[np.arange(start, end) % len(ring)]

    def _under_way(self) -> tuple[Verdict | None, tuple[int, int]]:
        """Judge the leading path, or failing that the last span that is not yet final."""
        since, now = self._trellis.since.item(), self.n_frames
        if since < now:
            # A label changes fast at first, and seldom later: then a few frames share a verdict.
            settled = self._spotter.proposer.delay
            step = max(settled // 4, 1) if now - since > 1.5 * settled else 1
            start, stop = since + -since % step, now - now % step
            if verdict := self._provisional(start, stop, whole=False):
                remaining = max(verdict.remaining_frames - (now - stop), 0.0)
                share = (now - since) / (now - since + remaining)
                return verdict._replace(progress=share, remaining_frames=remaining), (since, now)
        for span in open_spans(self._trellis, since)[-1:]:
            return self._provisional(*span, whole=True), span
        return None, (now, now)

    def _provisional(self, start: int, end: int, *, whole: bool) -> Verdict | None:
        """Judge a span that is not final, unless it was the last of its kind to be judged."""
        key = start, end, self._previous
        if self._verdicts.get(whole, [None])[0] != key:
            judge = self._spotter.judge if whole else self._spotter.foresee
            thresholds = _PROVISIONAL * self._thresholds(start, end)
            self._verdicts[whole] = key, judge(self._recall("points", start, end), thresholds)
        return self._verdicts[whole][1]

    def _thresholds(self, start: int, end: int) -> Array:
        """Return each class's least score: an action that was just seen is likely to recur."""
        thresholds = np.full(len(self._parts["classes"]), self.threshold_)
        if self._previous and start - self._previous[1] < _REPEAT_GAP * (end - start):
            thresholds[self._previous[0]] *= self._leniency
        return thresholds

    def _settle(self, start: int, end: int) -> None:
        points = self._recall("points", start, end)
        verdict = self._spotter.judge(points, self._thresholds(start, end))
        if verdict is not None:
            self._previous = verdict.code, end
            code = verdict.code if self._parts["labeller"] is None else self._ask(start, end)[0]
            label = self._parts["classes"].item(code)
            self._finished.append(Segment(label, start, end, verdict.cost))

    def _ask(self, start: int, end: int) -> tuple[int, float]:
        """Return the labeller's class for a span, and its probability."""
        span = self._recall("inputs", start, end)
        probabilities = self._parts["labeller"].predict_proba([span])[0]
        return int(probabilities.argmax()), float(probabilities.max())

    def _close(self, skip: int = 0) -> None:
        """Settle the open spans, and start a new search ``skip`` frames on."""
        last_seen = self.n_frames - self._n_missed
        for start, end in open_spans(self._trellis, self.n_frames):
            if start < last_seen:
                self._settle(start, min(end, last_seen))
        self.n_frames += skip
        self._start_search()

    def _report(self) -> list[Segment]:
        finished, self._finished = self._finished, []
        return finished

    def _start_search(self) -> None:
        self._trellis = new_trellis(self._spotter.proposer.lanes, self._memory, self.n_frames)
        self._search = tuple(self._trellis)
        self._states = (None, None)
        self._history: dict[str, Array] = {}
        self._average = np.empty(0)
        self._last_frame = None
        self._n_missed = 0
        self._verdicts: dict[bool, tuple[tuple, Verdict | None]] = {}
        self._previous = None
        self._answer = {}

    def _derive(self) -> None:
        self._spotter, self._verdicts = Spotter(self._learnt), {}
        self._room = self._spotter.proposer.new_room()
        # Copies: these change in place, and what was loaded may be read-only or shared.
        self._trellis = Trellis(*map(np.array, self._search))
        self._search = tuple(self._trellis)
        self._history = {what: np.array(ring) for what, ring in self._history.items()}
        self._average, self._finished = np.array(self._average), list(self._finished)


def spot(
    model: Any,
    recording: Any,
    *,
    background: RecordingsLike | None = None,
    threshold: float | None = None,
    delay: int | None = None,
    verbose: int = 0,
) -> list[Segment]:
    """Return the actions in an untrimmed recording: the segments that a stream would report.

    Parameters
    ----------
    model, background, threshold, delay
        As in :class:`ActionStream`. What is learnt from them is kept for the next call.
    recording : array-like of shape (n_frames, n_features) or (n_frames, n_joints, n_dims)
        At the frame rate of the model's training data. In a list of frames, ``None`` means that
        nobody is in view.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    list of Segment
        In order, and without overlap.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.streaming import spot
    >>> bump, rest = np.sin(np.linspace(0, np.pi, 20)), np.zeros(30)
    >>> model = NearestPrototypeClassifier().fit([bump, -bump], ["up", "down"])
    >>> [segment.label for segment in spot(model, np.r_[rest, -bump, rest, bump])]
    ['down', 'up']
    """
    stream = ActionStream(model, background=background, threshold=threshold, delay=delay)
    frames = check_frames(recording, stream._parts, "recording")
    if not len(frames):
        raise ValueError("recording is empty. Give at least one frame.")
    for first in progress(range(0, len(frames), 8 * CHUNK), verbose, "Spotting"):
        stream._feed(frames[first : first + 8 * CHUNK])
    return stream.finish()
