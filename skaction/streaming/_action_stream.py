"""Actions in live input and in untrimmed recordings."""

import contextlib
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import (
    Array,
    FittedModel,
    RecordingsLike,
    Saved,
    Segment,
    check_number,
    check_times,
    progress,
    public,
)
from skaction._learn import choose_threshold
from skaction._scenes import Scene
from skaction.detection import (
    CHUNK,
    NextStep,
    RoutineFollower,
    RoutineForecaster,
    Segmenter,
    check_rules,
    runs,
)
from skaction.streaming._clock import Clock, tick
from skaction.streaming._migrations import stream_from_format_1, stream_from_format_2
from skaction.streaming._scene_reader import Detections, list_frames
from skaction.streaming._source import take_apart


@public("skaction.streaming")
class ActionState(NamedTuple):
    """What an :class:`ActionStream` knows after a frame.

    Attributes
    ----------
    label : label or None
        The action under way, or just over and not yet final. It may still change. With ``None``,
        the next three are 0.
    confidence : float
        The chance that the label is right.
    progress : float
        The share of the action that has been seen.
    remaining_frames : float
        The frames that it is expected to go on for.
    finished : list of Segment
        The segments that have just become final. Each is reported once.
    span : (int, int) or None
        The frames of the action ``label`` so far, half-open.
    commit : bool
        With ``accuracy``, whether to act on ``label``, which then stays for the rest of its action.
    next_steps : list of NextStep
        With a ``routine``, the steps that may follow the one under way or just over, the likeliest
        first. Their times count from this frame.
    missed_steps : list of labels
        With a ``routine``, the steps that should have come by now.

    See Also
    --------
    ActionStream.update : Returns it.

    Examples
    --------
    >>> from skaction.streaming import ActionState
    >>> ActionState(None, 0.0, 0.0, 0.0, []).commit
    False
    """

    label: Any
    confidence: float
    progress: float
    remaining_frames: float
    finished: list[Segment]
    span: tuple[int, int] | None = None
    commit: bool = False
    next_steps: Sequence[NextStep] = ()
    missed_steps: Sequence[Hashable] = ()


@public("skaction")
class ActionStream(Saved):
    """Find a model's actions in frames as they arrive.

    Stillness and actions of no known class give no segment. With a finite delay, time and memory
    for a frame do not grow as the stream goes on. A stream can be pickled at any point. It compiles
    what it needs when it is built or loaded, so that no frame waits for that.

    Parameters
    ----------
    model : fitted ActionDetector or prototype classifier, or a pipeline or search that ends in one
        Its other steps are causal. From a classifier's prototypes, a detector is learnt once.
        Fitting the model again does not change the stream. If the pipeline starts with
        :class:`~skaction.preprocessing.SceneFeatures`, a frame is a list of :class:`Detection`.
    routine : fitted RoutineForecaster, optional
        With it, each state has the next and the missed steps. It needs the model's labels and frame
        rate. It reads the detector's probabilities, so ``threshold`` and ``delay`` do not matter.
    background : recordings, optional
        For a classifier, recordings in which no known action occurs.
    threshold : float, optional
        The least confidence of a segment, in place of the :class:`ActionDetector`'s.
    delay : int or np.inf, optional
        Frames from a segment's end until it is final, in place of the detector's. With ``np.inf``,
        segments come from ``finish``.
    accuracy : float, optional
        Set ``commit`` at the confidence from which this share of commitments were right on held-out
        recordings. One on the background counts as wrong.
    fps : float, optional
        The frame rate of the model's training data. Frames that come with times are brought to it,
        and all results count frames at that rate. With ``SceneFeatures``, it is the rate of the
        detections, and by default that of the training scenes.
    up, scale : optional
        With ``SceneFeatures``, as in :class:`Scene`. By default they are the training scenes'.

    Attributes
    ----------
    threshold_ : float
        The threshold in use.
    delay_ : int or np.inf
        The delay in use.

    See Also
    --------
    ActionDetector : Learns from untrimmed recordings.
    skaction.streaming.spot : The same for one whole recording.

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

    _saved = (
        "fps", "threshold_", "delay_", "_reader", "_source", "_step_states", "_segmenter", "_clock",
    )  # fmt: skip
    _migrations: ClassVar = {1: stream_from_format_1, 2: stream_from_format_2}
    _step_states: Sequence[object] | None

    def __init__(
        self,
        model: object,
        *,
        routine: RoutineForecaster | None = None,
        background: RecordingsLike | None = None,
        threshold: float | None = None,
        delay: float | None = None,
        accuracy: float | None = None,
        fps: float | None = None,
        up: str | None = None,
        scale: float | None = None,
    ) -> None:
        check_rules(threshold, delay)
        self.fps = None if fps is None else check_number(fps, "fps", low=0, above=True)
        self._reader, self._source, detector = take_apart(model, background)
        if self._reader:
            self._reader = self._reader.filmed(self.fps, up, scale)
            self.fps = self.fps or self._reader.features.fps_
        elif up is not None or scale is not None:
            raise ValueError("up and scale are for a pipeline that starts with SceneFeatures.")
        self.threshold_ = detector.threshold_ if threshold is None else float(threshold)
        self.delay_ = detector.delay_ if delay is None else delay
        commit_at = (
            np.inf if accuracy is None else choose_threshold(detector.commit_curve_, accuracy)
        )
        self._segmenter = Segmenter(
            detector.model_, detector.classes_, self.threshold_, self.delay_, float(commit_at)
        )
        if routine is not None:
            fitted = FittedModel(routine).final_as(RoutineForecaster, "is no RoutineForecaster.")
            self._segmenter.follower = RoutineFollower.start(
                fitted.routine_, detector.classes_.tolist(), self._segmenter.stride
            )
        self.reset()
        self._warm_up()

    @property
    def n_frames(self) -> int:
        """The frames so far."""
        return self._segmenter.n_frames

    def update(self, frame: ArrayLike | Detections, time: float | None = None) -> ActionState:
        """Take the next frame.

        Parameters
        ----------
        frame : array-like of shape (n_features,) or (n_joints, n_dims), list of Detection, or None
            ``None`` means that nobody is in view. An action survives that for a quarter of the
            usual action. A frame that is refused leaves the stream as it was.
        time : float, optional
            Seconds on any rising clock. It needs ``fps``.

        Returns
        -------
        ActionState
            What is known after this frame.
        """
        return self._take([frame], None if time is None else [time], "The frame")

    def extend(self, frames: object, times: ArrayLike | None = None) -> ActionState:
        """Take many frames at once, as ``update`` would, but faster.

        Parameters
        ----------
        frames : array-like of frames
            Each as in ``update``. With ``SceneFeatures``, it may also be a :class:`Scene`.
        times : array-like of shape (len(frames),), optional
            Each frame's time in seconds.

        Returns
        -------
        ActionState
            After the last of them, with all the segments that became final.
        """
        return self._take(frames, times, "frames")

    def finish(self) -> list[Segment]:
        """Make the complete segments that are still open final. Later frames start a new search.

        Returns
        -------
        list of Segment
            Those that no update has reported.
        """
        self._segmenter.close()
        self._step_states = None
        return self._segmenter.as_segments(self._segmenter.report())

    def reset(self) -> None:
        """Forget all frames, and count from 0 again."""
        self._clock: Clock | None = None
        self._step_states = None
        self._segmenter = self._segmenter.anew()
        self._reader = self._reader and self._reader.anew()

    def _take(self, given: object, times: ArrayLike | None, name: str) -> ActionState:
        if times is not None and self.fps is None:
            raise ValueError("Times need the model's frame rate. Use ActionStream(model, fps=...).")
        if self.n_frames and (times is None) != (self._clock is None):
            raise ValueError("Give a time with every frame of a stream, or with none.")
        if self._reader:
            self._take_detections(list_frames(given, name), times)
            return self._state()
        frames, absent = self._source.check(given, name)
        if times is None:
            self._feed(frames, absent)
        else:
            for frame, unseen, time in zip(
                frames, absent.tolist(), self._check(times, len(frames))
            ):
                clock, due = tick(self._clock, frame, unseen, time, self.fps or 0.0)
                self._miss(due.n_missed)
                self._feed(due.frames, due.absent)
                self._clock = clock
        return self._state()

    def _take_detections(self, frames: Sequence[Detections], times: ArrayLike | None) -> None:
        """With times, a frame stands for all those that were due since the last."""
        assert self._reader is not None
        if times is None:
            reader, rows, absent = self._reader.read(frames)
            self._feed(rows, absent)
            self._reader = reader
            return
        for frame, time in zip(frames, self._check(times, len(frames))):
            clock, due = tick(self._clock, np.zeros(1), False, time, self.fps or 0.0)
            reader, rows, absent = self._reader.read([frame] * len(due.frames))
            self._miss(due.n_missed)
            self._feed(rows, absent)
            self._reader, self._clock = reader, clock

    def _check(self, times: ArrayLike, count: int) -> list[float]:
        return check_times(times, count, self._clock.last_time if self._clock else -np.inf).tolist()

    def _feed(self, frames: Array, absent: Array) -> None:
        """Take frames at the model's rate. Transformers get lost values, as in ``predict``."""
        for start, stop in runs(absent):
            if absent[start]:
                self._miss(stop - start)
            else:
                self._step_states, features = self._source.step(
                    self._step_states, frames[start:stop]
                )
                self._segmenter.feed(features)

    def _miss(self, count: int) -> None:
        self._segmenter.miss(count)
        if count and self._segmenter.sighting is None:
            self._step_states = None

    def _state(self) -> ActionState:
        segmenter = self._segmenter
        (current, commit), finished = (
            segmenter.under_way(),
            segmenter.as_segments(segmenter.report()),
        )
        follower = segmenter.follower
        steps = (follower.next_steps(self.n_frames), follower.missed[:]) if follower else ([], [])
        if current is None:
            return ActionState(None, 0.0, 0.0, 0.0, finished, None, False, *steps)
        seen, left = current.end - current.start, current.remaining_frames
        label, span = segmenter.classes.item(current.code), (current.start, current.end)
        return ActionState(
            label, current.confidence, seen / (seen + left), left, finished, span, commit, *steps
        )

    def _warm_up(self) -> None:
        """Run each kernel once on made-up frames, some with lost values."""
        frames = np.random.default_rng(0).random((3, self._source.width))
        if self._source.allow_nan is True:
            frames[-1, : self._source.width // 2] = np.nan
        # A user's transformer may refuse such frames.
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            states = None
            for frame in frames:
                states, _ = self._source.step(states, frame[None])
        self._segmenter.model.warm_up()
        if self._reader:
            self._reader.warm_up()
        if self._segmenter.follower:
            self._segmenter.follower.next_steps(self.n_frames)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._warm_up()


def spot(
    model: object,
    recording: object,
    *,
    background: RecordingsLike | None = None,
    threshold: float | None = None,
    delay: float | None = None,
    verbose: int = 0,
) -> list[Segment]:
    """Return the actions in an untrimmed recording: the segments that a stream would report.

    Parameters
    ----------
    model : fitted ActionDetector or prototype classifier, or a pipeline or search that ends in one
        As in :class:`ActionStream`. What is learnt from a classifier is kept for the next call.
    recording : array-like of shape (n_frames, n_features) or (n_frames, n_joints, n_dims), or Scene
        At the frame rate of the model's training data. In a list of frames, ``None`` means that
        nobody is in view.
    background : recordings, optional
        For a classifier, recordings in which no known action occurs.
    threshold : float, optional
        The least confidence of a segment, in place of the detector's.
    delay : int or np.inf, optional
        Frames from a segment's end until it is final, in place of the detector's.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    list of Segment
        In order, and without overlap.

    See Also
    --------
    skaction.ActionStream : The same, a frame at a time.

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
    if stream._reader is None:
        frames, absent = stream._source.check(recording, "recording")
    elif isinstance(recording, Scene):
        frames, absent = stream._reader.read_whole(recording)
    else:
        _, frames, absent = stream._reader.read(list_frames(recording, "recording"))
    if not len(frames):
        raise ValueError("recording is empty. Give at least one frame.")
    for first in progress(range(0, len(frames), 8 * CHUNK), verbose, "Spotting"):
        stream._feed(frames[first : first + 8 * CHUNK], absent[first : first + 8 * CHUNK])
    return stream.finish()
