"""The estimator that compares a repetition with correct ones."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._body import Skeleton, find_twins
from skaction._core import (
    Array,
    RecordingEstimator,
    RecordingsLike,
    atomic_fit,
    check_flag,
    check_number,
    check_recording,
    check_same_columns,
    frame_columns,
    public,
    stretch,
)
from skaction._learn import known_mean
from skaction.movement._curves import N_SAME_SIDE, Curves, body_poses, mirror_images
from skaction.movement._deviations import Norms
from skaction.movement._references import Match, References, mean_and_spread


@public("skaction.movement")
class MovementTrace(NamedTuple):
    """A repetition beside the references, frame by frame: see :meth:`MovementComparator.trace`.

    Attributes
    ----------
    values : DataFrame of shape (n_frames, n_parts)
        The repetition's angles in degrees, or its signals, smoothed. The index is in seconds.
    reference, low, high : DataFrame of shape (n_frames, n_parts)
        The references' mean at the matching moment, and two standard deviations below and above.
    poses, reference_poses : ndarray of shape (n_frames, n_nodes, n_dims) or None
        The joints and the references' mean joints, at one size. x runs across the body, y up and z
        from front to back. ``None`` without a skeleton.
    skeleton : Skeleton or None
        The layout of those poses.

    See Also
    --------
    skaction.plotting.ComparisonDisplay : Draw it.

    Examples
    --------
    >>> from skaction import MovementComparator
    >>> MovementComparator().fit([[0, 1, 2, 1, 0]]).trace([0, 1, 1, 0]).reference.shape
    (4, 1)
    """

    values: pd.DataFrame
    reference: pd.DataFrame
    low: pd.DataFrame
    high: pd.DataFrame
    poses: Array | None
    reference_poses: Array | None
    skeleton: Skeleton | None


@public("skaction")
class MovementComparator(OutlierMixin, RecordingEstimator):
    """Learn from correct repetitions of one exercise, and say how another repetition differs.

    A repetition is aligned in time with the references. With a skeleton it is described by the
    directions of its bones and by :func:`~skaction.movement.joint_angles`, so the person's build,
    distance and side do not matter. In 3-D, nor does the way they face. The results are no clinical
    measurements.

    Parameters
    ----------
    skeleton : Skeleton or str, optional
        The layout of the joints, which may then be lost, as NaN. Without it, each column is a
        signal in its own unit.
    fps : float, default=30
        The frame rate of all recordings, for durations in seconds.
    up : {"+x", "-x", "+y", "-y", "+z", "-z"}, optional
        The direction against gravity, as in :func:`~skaction.movement.joint_angles`.
    mirror : bool, default=True
        Whether the exercise may be done with either side of the body.

    Attributes
    ----------
    parts_ : list of str or int
        The angles that are compared; for signals, the columns' names or numbers.
    offset_ : float
        The score below which ``predict`` gives -1. It comes from each reference's score against the
        others, with a margin that is wider where there are few.
    references_ : References
        The aligned references.
    norms_ : Norms
        Their mean ranges, positions and duration, with the tolerances that ``compare`` uses.

    See Also
    --------
    skaction.movement.find_repetitions : Cut a set into repetitions.
    skaction.plotting.ComparisonDisplay : Draw a comparison.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import MovementComparator
    >>> lift = 40 * np.sin(np.linspace(0, np.pi, 61)) ** 2
    >>> coach = MovementComparator(fps=30).fit([lift])
    >>> coach.predict([0.97 * lift, 0.5 * lift])
    array([ 1, -1])
    >>> coach.compare(0.5 * lift).round().loc[0, ["measure", "value", "reference"]].tolist()
    ['range', np.float64(20.0), np.float64(40.0)]
    """

    _fixed = ("skeleton", "fps", "up", "mirror")
    _saved = ("parts_", "offset_", "references_", "norms_")

    def __init__(
        self,
        skeleton: Skeleton | str | None = None,
        *,
        fps: float = 30,
        up: str | None = None,
        mirror: bool = True,
    ) -> None:
        self.skeleton = skeleton
        self.fps = fps
        self.up = up
        self.mirror = mirror

    @atomic_fit
    def fit(self, X: RecordingsLike, y: object = None) -> Self:
        """Learn the references.

        Parameters
        ----------
        X : recordings
            Correct repetitions, one a recording. One is enough. To judge new people, give
            repetitions by several.
        y : None
            Ignored.

        Returns
        -------
        MovementComparator
            The fitted estimator.
        """
        check_number(self.fps, "fps", low=0, above=True)
        check_flag(self.mirror, "mirror")
        skeleton = self._layout()
        recordings = self._check_fit_input(X, allow_nan=skeleton is not None, flat=False)
        if skeleton is not None:
            skeleton.check_recordings(recordings)
        repetitions = [self._describe(x, f"X[{k}]") for k, x in enumerate(recordings)]
        self.parts_ = list(repetitions[0][0].parts)
        if skeleton is None:
            scale, angles = _signal_scale(recordings), None
        else:
            scale, angles = _bone_weights(repetitions, skeleton), list(map(str, self.parts_))
        self.references_ = References.fit(repetitions, scale[:, None])
        self.norms_ = Norms.fit(self.references_, angles)
        self.offset_ = -self.references_.limit()
        return self

    def score_samples(self, X: RecordingsLike) -> Array:
        """Score how much each repetition is like the references.

        Parameters
        ----------
        X : recordings
            Repetitions, one a recording.

        Returns
        -------
        ndarray of shape (n_repetitions,)
            Minus the mean distance to the five nearest references, in units of their spread. Higher
            is more alike, and 0 is the most.
        """
        check_is_fitted(self)
        recordings = self._check_input(X, allow_nan=self._layout() is not None, flat=False)
        matches = (self._match(x, f"X[{k}]") for k, x in enumerate(recordings))
        return -np.array([self.references_.distance(match) for match in matches])

    def decision_function(self, X: RecordingsLike) -> Array:
        """Score each repetition so that a negative one is unlike the references.

        Parameters
        ----------
        X : recordings
            Repetitions, one a recording.

        Returns
        -------
        ndarray of shape (n_repetitions,)
            ``score_samples(X) - offset_``.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: RecordingsLike) -> Array:
        """Tell whether each repetition, as a whole, is like the references.

        Parameters
        ----------
        X : recordings
            Repetitions, one a recording.

        Returns
        -------
        ndarray of shape (n_repetitions,)
            1 where it is, and -1 where it is not.
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def compare(self, repetition: ArrayLike) -> pd.DataFrame:
        """List how one repetition differs from the references.

        Parameters
        ----------
        repetition : array-like of shape (n_frames, n_joints, n_dims) or (n_frames, n_features)
            One repetition.

        Returns
        -------
        DataFrame
            The largest deviation first. An angle whose joints are mostly lost has no rows.

            - ``part``: an angle's name, a signal's column, or ``"duration"``. Left and right are
              those of this repetition.
            - ``measure``: ``"range"`` is the greatest value less the least. ``"position"`` is the
              value where it is farthest off, beyond what its range explains. ``"seconds"`` is the
              duration.
            - ``value``, ``reference``: this repetition's, and the references' mean.
            - ``frame``: where in the repetition it shows most; the last frame for the duration.
            - ``unusual``: whether it is beyond the references' own spread.
            - ``deviation``: its size. Above 1 is unusual.
        """
        match = self._match_one(repetition)
        return pd.DataFrame(
            self.norms_.compare(match, self._own_parts(match), self.options_["fps"])
        )

    def trace(self, repetition: ArrayLike) -> MovementTrace:
        """Give one repetition's angles and poses with those of the references, frame by frame.

        Parameters
        ----------
        repetition : array-like of shape (n_frames, n_joints, n_dims) or (n_frames, n_features)
            One repetition.

        Returns
        -------
        MovementTrace
            The references are brought to this repetition's timing and side.
        """
        match, skeleton = self._match_one(repetition), self._layout()
        n_frames = match.curves.n_frames
        seconds = pd.Index(np.arange(n_frames) / self.options_["fps"], name="seconds")

        def table(steps: Array) -> pd.DataFrame:
            return pd.DataFrame(stretch(steps, n_frames), seconds, self._own_parts(match))[
                self.parts_
            ]

        mean, spread = map(match.unwarped, mean_and_spread(self.references_.values))
        curves = match.curves.values, mean, mean - 2 * spread, mean + 2 * spread
        values, reference, low, high = map(table, curves)
        if skeleton is None:
            return MovementTrace(values, reference, low, high, None, None, None)
        poses, reference_poses = (  # each mirror image is its own inverse
            stretch(mirror_images(steps, skeleton)[match.image], n_frames)
            for steps in (match.curves.poses, match.unwarped(self.references_.poses))
        )
        low, high = low.clip(lower=0), high.clip(upper=180)
        return MovementTrace(values, reference, low, high, poses, reference_poses, skeleton)

    def _layout(self) -> Skeleton | None:
        skeleton = self.options_["skeleton"]
        return None if skeleton is None else Skeleton.named(skeleton)

    def _describe(self, frames: Array, name: str) -> list[Curves]:
        """Return a repetition's curves, followed by those of its mirror images."""
        skeleton = self._layout()
        if skeleton is None:
            return [Curves.of_signals(frames, self.frame_columns_)]
        skeleton.count_dims(frames, name)
        images = mirror_images(body_poses(frames, skeleton, self.options_["up"]), skeleton)
        images = images[: None if self.options_["mirror"] else N_SAME_SIDE]
        described = [Curves.of_poses(poses, skeleton, len(frames)) for poses in images]
        if np.isnan(described[0].shape).all():
            raise ValueError(f"No bone of {name} is seen in half of its frames. Leave it out.")
        return described

    def _match(self, frames: Array, name: str) -> Match:
        match = self.references_.match(self._describe(frames, name))
        if not self.references_.shares_bones(match):
            raise ValueError(f"{name} shows none of the bones that the references show.")
        return match

    def _match_one(self, repetition: ArrayLike) -> Match:
        check_is_fitted(self)
        name, fitted = "repetition", f"{type(self).__name__} was fitted on"
        frames = check_recording(
            repetition,
            name=name,
            width=self.n_frame_features_,
            expected_by=fitted,
            allow_nan=self._layout() is not None,
            flat=False,
        )
        if self.frame_columns_:
            check_same_columns(frame_columns([repetition]) or [], self.frame_columns_, name, fitted)
        return self._match(frames, name)

    def _own_parts(self, match: Match) -> list[str | int]:
        """Return what the matched image's parts are called in the repetition as it was given."""
        if match.image < N_SAME_SIDE:
            return self.parts_
        return [self.parts_[twin] for twin in find_twins(list(map(str, self.parts_)))[0]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.skeleton is not None
        return tags


def _signal_scale(recordings: list[Array]) -> Array:
    """Return what brings each column to a deviation of 1; a constant one goes by the largest."""
    rows = np.concatenate([frames.reshape(len(frames), -1) for frames in recordings])
    spread = rows.std(axis=0)
    moves = spread > 1e-9 * np.abs(rows).max(axis=0)
    return 1 / np.where(moves, spread, spread[moves].max(initial=0) or 1)


def _bone_weights(repetitions: list[list[Curves]], skeleton: Skeleton) -> Array:
    """Return weights that grow with length: the direction of a very short bone is mostly noise."""
    poses = np.concatenate([images[0].poses for images in repetitions])
    lengths = known_mean(np.linalg.norm(np.diff(poses[:, skeleton.tree()], axis=2), axis=(2, 3)))
    return np.sqrt(lengths / lengths.mean())
