"""A run of frames as a strip of skeletons."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skaction._body import Skeleton
from skaction._core import (
    Array,
    FittedModel,
    RecordingsLike,
    check_number,
    check_recording,
    public,
    split_recordings,
)
from skaction.alignment import frame_cost_matrix
from skaction.patterns import HoPTransformer
from skaction.plotting._canvas import Display, literal
from skaction.plotting._poses import draw_pose, frame_strip, lay_flat
from skaction.preprocessing import FillGaps

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public("skaction.plotting")
class PatternDisplay(Display):
    """A pattern, or any run of frames, as skeletons side by side.

    Left limbs are orange and right limbs navy. The pose before each one stands pale behind it.

    Parameters
    ----------
    frames : array-like of shape (n_frames, n_joints, n_dims), or with flat frames
        Joint positions. Lost joints are left out.
    skeleton : Skeleton or str
        The layout of the joints.
    up : {"+x", "-x", "+y", "-y", "+z", "-z"}, optional
        The direction against gravity. By default, the way from the root to the head along y, or
        in 3-D along y or z; for a layout with no head, that of :class:`~skaction.Scene`.
    title : str, optional
        Text above the strip.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        What was drawn on.
    shown_ : ndarray
        The indices of the frames that are drawn.
    bones_ : list of LineCollection
        One for each of them.

    See Also
    --------
    skaction.HoPTransformer : Mine the patterns.

    Examples
    --------
    >>> from skaction.datasets import make_gestures
    >>> from skaction.plotting import PatternDisplay
    >>> clip = make_gestures(1).data[0][:21]
    >>> PatternDisplay.from_recording(clip, skeleton="kinect_v1", n_poses=3).shown_.tolist()
    [0, 10, 20]
    """

    def __init__(
        self,
        *,
        frames: ArrayLike,
        skeleton: Skeleton | str,
        up: str | None = None,
        title: str | None = None,
    ) -> None:
        self.frames = frames
        self.skeleton = skeleton
        self.up = up
        self.title = title

    @classmethod
    def from_recording(
        cls,
        recording: ArrayLike,
        *,
        skeleton: Skeleton | str,
        up: str | None = None,
        title: str | None = None,
        **options: Any,
    ) -> Self:
        """Draw a recording, or a slice of one.

        Parameters
        ----------
        recording, skeleton, up, title
            As in the constructor.
        **options
            Those of :meth:`plot`.

        Returns
        -------
        PatternDisplay
            The display, which has been drawn.
        """
        return cls(frames=recording, skeleton=skeleton, up=up, title=title).plot(**options)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: RecordingsLike | None = None,
        *,
        pattern: int,
        skeleton: Skeleton | str,
        up: str | None = None,
        **options: Any,
    ) -> Self:
        """Draw one pattern of a codebook.

        Parameters
        ----------
        estimator : fitted HoPTransformer, or a pipeline or search that holds one
            The model whose codebook is shown.
        X : recordings, optional
            Draw the window of these raw recordings that is most similar to the pattern. It is
            needed where a step such as ``RemoveMeanPose`` makes patterns other than positions.
        pattern : int
            An index into ``codebook_``.
        skeleton, up
            As in the constructor.
        **options
            Those of :meth:`plot`.

        Returns
        -------
        PatternDisplay
            The display, which has been drawn.
        """
        view = FittedModel(estimator, until=HoPTransformer)
        steps, hop = view.transformers, view.final
        if not isinstance(hop, HoPTransformer):
            raise ValueError("The model holds no HoPTransformer. For a clip, use from_recording.")
        size = len(hop.codebook_)
        index = check_number(pattern, "pattern", low=-size, high=size - 1, integer=True) % size
        frames = hop.codebook_[index]
        title = f"Pattern {index}: {len(frames)} frames, support {hop.support_[index]}"
        if X is not None:
            i, start = _closest_window(frames, view.transform(X), hop.lam_)
            frames = split_recordings(X)[i][start : start + len(frames)]
            title += f",\nas in recording {i} from frame {start}"
        elif changed := [type(step).__name__ for _, step in steps if type(step) is not FillGaps]:
            raise ValueError(
                f"After {changed[0]}, patterns are not joint positions. Pass the raw recordings as "
                "X, to draw the window of them that is most like the pattern."
            )
        return cls.from_recording(frames, skeleton=skeleton, up=up, title=title, **options)

    def plot(self, ax: "Axes | None" = None, *, n_poses: int = 8, azimuth: float = 20) -> Self:
        """Draw the strip.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.
        n_poses : int, default=8
            The most frames to draw. They are evenly spaced, from the first to the last.
        azimuth : float, default=20
            Degrees by which 3-D poses are turned about the vertical.

        Returns
        -------
        self
            This display.
        """
        check_number(n_poses, "n_poses", low=1, integer=True)
        skeleton = Skeleton.named(self.skeleton)
        frames = check_recording(self.frames, name="The recording", allow_nan=True, flat=False)
        count = min(n_poses, len(frames))
        self.shown_ = np.linspace(0, len(frames) - 1, count).round().astype(int)
        poses = lay_flat(frames[self.shown_], skeleton, self.up, azimuth)
        width, height = np.nanmax(poses, axis=(0, 1))
        inches = 5.5 * height / (count * (max(width, 0.4 * height) or 1))
        ax = self._use(ax, 6, float(np.clip(inches, 0.6, 3)) + 1)
        self.bones_ = []
        for k, shift in enumerate(frame_strip(ax, poses, count)):
            if k:
                draw_pose(ax, poses[k - 1] + shift, skeleton, "#E2E2E2", zorder=1)
            self.bones_.append(draw_pose(ax, poses[k] + shift, skeleton)[0])
        ax.set(xlabel="Frame", xticklabels=self.shown_)
        if self.title is not None:
            ax.set_title(self.title, loc="left", fontsize="small", **literal(self.title))
        return self


def _closest_window(pattern: Array, recordings: RecordingsLike, lam: float) -> tuple[int, int]:
    """Return the recording and the start of the window that is most similar to a pattern."""
    best = []
    for i, recording in enumerate(split_recordings(recordings)):
        if (n_windows := len(recording) - len(pattern) + 1) > 0:
            alike = np.exp(-lam * frame_cost_matrix(pattern, recording))
            sums = np.sum([row[t : t + n_windows] for t, row in enumerate(alike)], axis=0)
            best.append((-sums.max(), i, int(sums.argmax())))
    if not best:
        raise ValueError(
            f"No recording in X has the pattern's {len(pattern)} frames. Pass longer recordings."
        )
    return min(best)[1:]
