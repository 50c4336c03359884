"""Activities and next objects from a live tracker."""

import copy
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from skaction._body import plain_label
from skaction._core import FittedModel, Saved, State, check_number, check_times, public, to_plain
from skaction._learn import choose_threshold
from skaction._scenes import Detection, Entity, Tracks, check_detections, check_up
from skaction.graphs import STILL_SECONDS, Follower, GTFClassifier, NextObject, Outlook
from skaction.prototypes import CalibratedEarlyClassifier
from skaction.streaming._clock import Clock, tick
from skaction.streaming._scene_migration import from_format_1, from_format_2

#: An activity ends after so many seconds with nothing in view, or without a move. It ends sooner,
#: after ``STILL_SECONDS``, from this progress on. It lasts at most this many longest references.
_EMPTY_SECONDS, _PAUSE_SECONDS, _DONE, _MOST_LENGTHS = 2.0, 15.0, 0.9, 3.0
#: From this progress on, a successor is begun each second. It is kept if the activity's distance
#: rises by this factor meanwhile, and takes over if its own is this share of that.
_LATE, _RISE, _TAKE_OVER = 0.7, 1.15, 0.6
#: The first object changes once another's chance leads its own by this much.
_LEAD = 0.2


@public("skaction.streaming")
class SceneState(NamedTuple):
    """What a :class:`SceneStream` expects after a frame.

    Attributes
    ----------
    label
        The activity, or ``None`` between activities.
    confidence : float
        The probability of that activity.
    progress, remaining_frames : float
        The share of it that has been seen, and the frames still to come.
    next_objects : list of NextObject
        The objects that are expected to be used, in order.
    commit : bool
        Whether the stream's ``accuracy`` allows acting on ``label``.

    See Also
    --------
    skaction.SceneStream.update : Returns this.

    Examples
    --------
    >>> from skaction.streaming import SceneState
    >>> SceneState("drinking", 0.9, 0.4, 150.0, []).commit
    False
    """

    label: Any
    confidence: float
    progress: float
    remaining_frames: float
    next_objects: list[NextObject]
    commit: bool = False


@public("skaction")
class SceneStream(Saved):
    """Follow one activity after another, live, from a tracker's detections.

    The label, confidence and progress equal the model's ``forecast`` on the ``n_frames`` since the
    activity began. The first next object is steadied: it changes once another clearly leads. An
    activity ends when the view empties, the scene comes to rest, or a new one fits much better.

    Parameters
    ----------
    model : fitted GTFClassifier, alone or in a search or a CalibratedEarlyClassifier
        The stream keeps it as it is now. If it was fitted without ``active`` marks,
        ``next_objects`` stays empty.
    fps, up, scale
        As in :class:`~skaction.Scene`.
    accuracy : float, optional
        Commit as :func:`~skaction.prototypes.decide` does, which needs a calibrated model. The
        label and confidence then stay as they were at the commitment, until the activity ends.

    See Also
    --------
    GTFClassifier : The model.
    ActionStream : Finds the steps within an activity, over ``SceneFeatures``.

    Examples
    --------
    >>> from skaction import Detection, GTFClassifier, SceneStream
    >>> from skaction.datasets import make_scenes
    >>> scenes = make_scenes(37)
    >>> gtf = GTFClassifier().fit(scenes.data[:36], scenes.target_names[scenes.target[:36]])
    >>> live = SceneStream(gtf, fps=30)
    >>> for t in range(20):
    ...     state = live.update(scenes.data[36].detections(t))
    >>> str(state.label), state.next_objects[0].label
    ('drinking', 'bottle')
    """

    _saved = (
        "model", "fps", "up", "scale", "accuracy", "_threshold", "_clock", "_n_empty", "_waiting",
        "_distance", "_first", "_decision",
    )  # fmt: skip
    _derived = ("_gtf", "_followers", "_joint_labels")
    _migrations: ClassVar = {1: from_format_1, 2: from_format_2}

    def __init__(
        self,
        model: Any,
        *,
        fps: float,
        up: str | None = None,
        scale: float | None = None,
        accuracy: float | None = None,
    ) -> None:
        self.model, gtf = copy.copy(_last_step(FittedModel(model))), _find_gtf(model)
        self.fps = check_number(fps, "fps", low=0, above=True)
        self.up = check_up(up, gtf.n_dims_)
        self.scale = None if scale is None else check_number(scale, "scale", low=0, above=True)
        self.accuracy, self._threshold = accuracy, None
        if accuracy is not None:
            curve = FittedModel(self.model).calibrated().commit_curve_
            self._threshold = float(choose_threshold(curve, accuracy, None))
        self._derive()
        self.reset()

    @property
    def n_frames(self) -> int:
        """The frames since the activity began."""
        return 0 if self._waiting else self._followers[0].n_frames

    def reset(self) -> None:
        """Start the next activity with the next frame, whose time may be any."""
        self._clock: Clock | None = None
        self._n_empty = 0
        self._begin()

    def update(
        self, detections: Iterable[Detection] | None, time: float | None = None
    ) -> SceneState:
        """Take one frame's detections. A bad one raises an error and leaves the stream as it was.

        Parameters
        ----------
        detections : iterable of Detection, or None
            An entity that is not listed is hidden.
        time : float, optional
            In seconds, for frames that do not come at ``fps``. A frame then stands for all those
            that were due since the last. In a gap of over a second, nothing is in view.

        Returns
        -------
        SceneState
            Its frames are counted at ``fps``.
        """
        known = self._followers[0].observer.tracks.known
        entities = check_detections(detections, self._gtf.n_dims_, self._joint_labels, known)
        clock, n_missed, n_due = self._clock, 0, 1
        if time is not None:
            (time,) = check_times([time], 1, clock.last_time if clock else -np.inf).tolist()
            clock, ticks = tick(clock, np.zeros(1), False, time, self.fps)
            n_missed, n_due = ticks.n_missed, len(ticks.frames)
        elif clock:
            raise ValueError("Earlier frames had a time, so this one needs one too.")
        for follower in self._followers:  # first, since a user's similarity may fail
            follower.compare((entity.kind, entity.label) for entity in entities)
        self._clock = clock
        self._take([], n_missed)
        self._take(entities, n_due)
        return self._answer(n_missed + n_due)

    def _begin(self, follower: Follower | None = None, *, waiting: bool = False) -> None:
        """Start an activity. While ``waiting``, its follower only looks out for a move."""
        #: The activity's follower, and then any successor's, with the distance when that began.
        self._followers, self._distance = [follower or self._new_follower()], 0.0
        self._waiting = waiting
        #: The first object's serial number or -1 for none, and the committed class and confidence.
        self._first: int | None = None
        self._decision: tuple[int, float] | None = None

    def _new_follower(self) -> Follower:
        return Follower(self._gtf, Tracks(self.fps, self.up, self.scale))

    def _take(self, entities: list[Entity], n: int) -> None:
        if not n:
            return
        self._n_empty = 0 if entities else self._n_empty + n
        if self._n_empty > _EMPTY_SECONDS * self.fps:
            self._begin()
            return
        for follower in self._followers:
            follower.extend(entities, 1, n)
        if self._waiting:
            has_moved = self._followers[0].still_seconds < np.inf
            if has_moved or self._followers[0].seconds > _PAUSE_SECONDS:
                self._begin(waiting=not has_moved)

    def _answer(self, n_new: int) -> SceneState:
        """Return the state after ``n_new`` more frames, unless they have ended the activity."""
        n = self.n_frames
        if not n or not (outlook := self._followers[0].outlook()).found:
            return SceneState(None, 0.0, 0.0, 0.0, [])
        code, confidence, progress, remaining = outlook.forecast
        if n // self.fps > (n - n_new) // self.fps and self._has_ended(outlook, progress):
            return self._answer(0)
        if isinstance(self.model, CalibratedEarlyClassifier) and not self._decision:
            fit = {"distance": outlook.distance, "movement": outlook.matcher.movement}
            confidence = float(self.model.calibrate(outlook.probabilities, n, **fit).max())
            if self._may_commit(confidence, n_new):
                self._decision = code, confidence
        code, confidence = self._decision or (code, confidence)
        objects = outlook.next_objects(self._steady_first(outlook))
        label, commit = self._gtf.classes_[code], self._decision is not None
        return SceneState(label, confidence, progress, remaining, objects, commit)

    def _may_commit(self, confidence: float, n_new: int) -> bool:
        """Tell whether one of ``decide``'s checks fell in the new frames, and is passed."""
        if self._threshold is None or confidence < self._threshold:
            return False
        n, calibration = self.n_frames, self.model.calibration_
        before, after = calibration.checks.searchsorted([n - n_new, n], "right")
        return bool(after > before and calibration.stillness.has_moved(self._followers[0].movement))

    def _has_ended(self, outlook: Outlook, progress: float) -> bool:
        """Look for the activity's end, as is done once a second, and if so begin the next."""
        current, *successor = self._followers
        has_worsened = bool(successor) and outlook.distance > _RISE * self._distance
        rest = min(current.still_seconds, current.seconds)
        if rest > (STILL_SECONDS if progress >= _DONE else _PAUSE_SECONDS):
            self._begin(waiting=True)
        elif current.seconds > _MOST_LENGTHS * current.references.seconds.max():
            self._begin()
        elif has_worsened and successor[0].outlook().distance < _TAKE_OVER * outlook.distance:
            self._begin(successor[0])
        elif not has_worsened:
            self._followers[1:] = [self._new_follower()] if progress >= _LATE else []
            self._distance = outlook.distance
        return self._followers[0] is not current

    def _steady_first(self, outlook: Outlook) -> int:
        """Return the index into the outlook's merits of the object to name first."""
        merits, serials = outlook.merits, [*outlook.matcher.serials.tolist(), -1]
        first = int((merits + _LEAD * (np.array(serials) == self._first)).argmax())
        self._first = serials[first]
        return first

    def __getstate__(self) -> State:
        state = super().__getstate__()
        state["attributes"]["_followed"] = to_plain([each.save() for each in self._followers])
        return state

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state | {"derive": True})  # format 1 derived nothing

    def _derive(self) -> None:
        self._gtf, saved = _find_gtf(self.model), vars(self).pop("_followed", ())
        self._followers = [Follower(self._gtf, query) for query in saved]
        labels = self._new_follower().references.labels
        self._joint_labels = {plain_label(label) for kind, label in labels if kind == "joint"}
        self._new_follower().warm_up(self._gtf.n_dims_)


def _last_step(view: FittedModel) -> Any:
    for name, _ in view.transformers:
        raise ValueError(
            f"The step {name!r} transforms whole scenes, so it cannot run frame by frame. Pass "
            "the fitted GTFClassifier alone, and transform the detections."
        )
    return view.final


def _find_gtf(model: Any) -> GTFClassifier:
    final = _last_step(FittedModel(model).look_inside(CalibratedEarlyClassifier))
    if not isinstance(final, GTFClassifier):
        raise TypeError(
            f"SceneStream needs a GTFClassifier, but the model is a {type(final).__name__}. "
            "For recordings, use ActionStream."
        )
    return final
