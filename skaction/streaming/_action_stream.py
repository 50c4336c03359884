"""Actions in live input and in untrimmed recordings."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from skaction._core import (
    RecordingsLike,
    Saved,
    Segment,
    check_number,
    check_times,
    progress,
    public,
    to_plain,
)
from skaction._learn import choose_threshold
from skaction.detection import CHUNK, Rules, Search, Spotter, as_segments, choose_rules
from skaction.streaming._clock import tick
from skaction.streaming._migrations import stream_with_describer, stream_with_detector
from skaction.streaming._source import Front, check_frames, take_apart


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
    finished : list of Segment
        The segments that have just become final. Each is reported once.
    span : (int, int) or None
        The frames of the action ``label`` so far, half-open.
    commit : bool
        With ``accuracy``, whether to act on ``label``, which then stays for the rest of its action.
    """

    label: Any
    confidence: float
    progress: float
    remaining_frames: float
    finished: list[Segment]
    span: tuple[int, int] | None = None
    commit: bool = False


@public("skaction")
class ActionStream(Saved):
    """Find a model's actions in frames as they arrive.

    Stillness and actions of no known class give no segment. Time and memory for a frame do not grow
    as the stream goes on, and a stream can be pickled at any point.

    Parameters
    ----------
    model : fitted ActionDetector or prototype classifier, or a pipeline or search that ends in one
        Its other steps are causal. From a classifier's prototypes, a detector is learnt once.
        Fitting the model again does not change the stream.
    background : recordings, optional
        For a classifier, recordings in which no known action occurs.
    threshold, delay : optional
        In place of those of the :class:`ActionDetector`.
    accuracy : float, optional
        Set ``commit`` at the confidence from which this share of held-out spans were named right,
        as :func:`~skaction.prototypes.decide` does.
    fps : float, optional
        The frame rate of the model's training data. Frames that come with times are brought to it,
        and all results count frames at that rate.

    Attributes
    ----------
    threshold_ : float
    delay_ : int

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
        "fps", "threshold_", "delay_", "_commit_at", "_parts", "_classes", "_learnt", "_clock",
        "_state",
    )  # fmt: skip
    _derived = ("_spotter", "_search")
    _migrations: ClassVar = {1: stream_with_detector, 2: stream_with_describer}

    def __init__(
        self,
        model: Any,
        *,
        background: RecordingsLike | None = None,
        threshold: float | None = None,
        delay: int | None = None,
        accuracy: float | None = None,
        fps: float | None = None,
    ) -> None:
        choose_rules(threshold, delay, (0, 0))
        self.fps = None if fps is None else check_number(fps, "fps", low=0, above=True)
        self._parts, detector = take_apart(model, background)
        self._classes, self._learnt = detector.classes_, detector.learnt_
        usual = detector.threshold_, detector.delay_
        self.threshold_, self.delay_ = choose_rules(threshold, delay, usual)
        self._commit_at = np.inf
        if accuracy is not None:
            self._commit_at = float(choose_threshold(detector.commit_curve_, accuracy))
        self._spotter = detector._spotter
        self.reset()

    @property
    def n_frames(self) -> int:
        """The frames so far."""
        return self._search.n_frames

    def update(self, frame: Any, time: float | None = None) -> ActionState:
        """Take the next frame.

        Parameters
        ----------
        frame : array-like of shape (n_features,) or (n_joints, n_dims), or None
            ``None`` means that nobody is in view. An action survives that for a quarter of the
            usual action. A frame that is refused leaves the stream as it was.
        time : float, optional
            Seconds on any rising clock. It needs ``fps``.

        Returns
        -------
        ActionState
        """
        return self._take([frame], None if time is None else [time], "The frame")

    def extend(self, frames: Any, times: Any = None) -> ActionState:
        """Take many frames at once, as ``update`` would, but faster.

        Parameters
        ----------
        frames : array-like of frames
        times : array-like of shape (len(frames),), optional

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
        """
        self._search.close()
        return as_segments(self._search.report(), self._classes)

    def reset(self) -> None:
        """Forget all frames, and count from 0 again."""
        self._clock: tuple | None = None
        self._resume(None)

    def _take(self, frames: Any, times: Any, name: str) -> ActionState:
        frames, search = check_frames(frames, self._parts, name), self._search
        if times is not None and self.fps is None:
            raise ValueError("Times need the model's frame rate. Use ActionStream(model, fps=...).")
        if self.n_frames and (times is None) != (self._clock is None):
            raise ValueError("Give a time with every frame of a stream, or with none.")
        if times is None:
            search.feed(frames)
        else:
            last = self._clock[1] if self._clock else -np.inf
            for frame, time in zip(frames, check_times(times, len(frames), last).tolist()):
                clock, missed, due = tick(self._clock, frame, time, self.fps or 0.0)
                search.miss(missed)
                search.feed(due)
                self._clock = clock
        (found, commit), finished = search.under_way(), as_segments(search.report(), self._classes)
        if found is None:
            return ActionState(None, 0.0, 0.0, 0.0, finished)
        start, end, (code, confidence, _, _, left) = found
        share = (end - start) / (end - start + left)
        label = self._classes.item(code)
        return ActionState(label, confidence, share, left, finished, (start, end), commit)

    def _resume(self, state: dict[str, Any] | None) -> None:
        rules = Rules(self.threshold_, self.delay_, self._commit_at)
        self._search = Search(self._spotter, rules, Front(self._parts), state)

    def _derive(self) -> None:
        self._spotter = Spotter(self._learnt)
        self._resume(vars(self).pop("_state"))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state["attributes"]["_state"] = to_plain(self._search.state())
        return state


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
        As in :class:`ActionStream`. What is learnt from a classifier is kept for the next call.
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
        stream._search.feed(frames[first : first + 8 * CHUNK])
    return stream.finish()
