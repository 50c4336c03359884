"""A run of frames as a strip of skeletons."""

from typing import Any, Self

import numpy as np

from skaction._body import Skeleton
from skaction._core import (
    Array,
    FittedModel,
    check_number,
    check_recording,
    public,
    split_recordings,
)
from skaction._scenes import check_up
from skaction.alignment import frame_cost_matrix
from skaction.patterns import HoPTransformer
from skaction.plotting._canvas import BLUE, GREY, RED, Display, literal
from skaction.preprocessing import FillGaps


@public("skaction.plotting")
class PatternDisplay(Display):
    """A pattern, or any run of frames, as skeletons side by side.

    Left limbs are red and right limbs blue. The pose before each one stands pale behind it.

    Parameters
    ----------
    frames : array-like of shape (n_frames, n_joints, n_dims), or with flat frames
        Joint positions. Lost joints are left out.
    skeleton : Skeleton or str
    up : {"+x", "-x", "+y", "-y", "+z", "-z"}, optional
        The direction against gravity. By default, the way from the root to the head along y, or
        in 3-D along y or z; for a layout with no head, that of :class:`~skaction.Scene`.
    title : str, optional

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    shown_ : ndarray
        The indices of the frames that are drawn.
    bones_ : list of LineCollection
        One for each of them.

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
        frames: Any,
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
        recording: Any,
        *,
        skeleton: Skeleton | str,
        up: str | None = None,
        title: str | None = None,
        **options: Any,
    ) -> Self:
        """Draw a recording, or a slice of one. ``options`` are those of :meth:`plot`."""
        return cls(frames=recording, skeleton=skeleton, up=up, title=title).plot(**options)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any = None,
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
        X : recordings, optional
            Draw the window of these raw recordings that is most similar to the pattern. It is
            needed where a step such as ``RemoveMeanPose`` makes patterns other than positions.
        pattern : int
            An index into ``codebook_``.
        skeleton, up
            As in the constructor.
        **options
            Those of :meth:`plot`.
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
            title += f", as in recording {i} from frame {start}"
        elif changed := [type(step).__name__ for _, step in steps if type(step) is not FillGaps]:
            raise ValueError(
                f"After {changed[0]}, patterns are not joint positions. Pass the raw recordings as "
                "X, to draw the window of them that is most like the pattern."
            )
        return cls.from_recording(frames, skeleton=skeleton, up=up, title=title, **options)

    def plot(self, ax: Any = None, *, n_poses: int = 8, azimuth: float = 20) -> Self:
        """Draw the strip.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        n_poses : int, default=8
            The most frames to draw. They are evenly spaced, from the first to the last.
        azimuth : float, default=20
            Degrees by which 3-D poses are turned about the vertical.
        """
        check_number(n_poses, "n_poses", low=1, integer=True)
        skeleton = Skeleton.named(self.skeleton)
        frames = check_recording(self.frames, name="The recording", allow_nan=True, flat=False)
        skeleton.count_dims(frames, "The recording")
        count = min(n_poses, len(frames))
        self.shown_ = np.linspace(0, len(frames) - 1, count).round().astype(int)
        poses = skeleton.positions(frames[self.shown_])
        if np.isnan(poses).any(axis=2).all():
            raise ValueError("No joint is seen in the frames to draw. Choose other frames.")
        up = _guess_up(poses, skeleton) if self.up is None else check_up(self.up, poses.shape[2])
        poses = _project(poses, up, check_number(azimuth, "azimuth"))
        width, height = np.nanmax(poses, axis=(0, 1))
        pitch = max(1.1 * width, 0.45 * height) or 1.0
        height = height or pitch

        ax = self._use(ax, 9, float(np.clip(8.8 * height / (pitch * count), 0.8, 3)) + 1)
        from matplotlib.collections import LineCollection

        tree, head = skeleton.tree(), _head(skeleton)
        colours = np.array([_colour(name) for name in skeleton.nodes])
        style: dict[str, Any] = {"linewidth": 2.2, "capstyle": "round"}
        self.bones_ = []
        for k, pose in enumerate(poses):
            shift = (k * pitch - width / 2, 0)
            if k:
                before = list((poses[k - 1] + shift)[tree])
                ax.add_collection(LineCollection(before, color=GREY, alpha=0.2, **style))
            bones = LineCollection(list((pose + shift)[tree]), colors=colours[tree[:, 1]], **style)
            self.bones_.append(ax.add_collection(bones))
            sizes = np.where(np.arange(len(pose)) == head, 90, 10)
            ax.scatter(*(pose + shift).T, s=sizes, c=colours, linewidth=0, zorder=3)
        ax.set(xlim=(-pitch / 2, (count - 0.5) * pitch), ylim=(-0.05 * height, 1.08 * height))
        ax.set(aspect="equal", xlabel="Frame", yticks=[])
        ax.set_xticks(pitch * np.arange(count), map(str, self.shown_))
        ax.spines[["top", "right", "left"]].set_visible(False)
        if self.title is not None:
            ax.set_title(self.title, loc="left", fontsize="medium", **literal(self.title))
        return self


def _closest_window(pattern: Array, recordings: Any, lam: float) -> tuple[int, int]:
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


def _head(skeleton: Skeleton) -> int | None:
    names = [name.lower() for name in skeleton.nodes]
    return next((names.index(name) for name in ("head", "nose") if name in names), None)


def _colour(joint: str) -> str:
    return RED if "left" in joint.lower() else BLUE if "right" in joint.lower() else "#555555"


def _guess_up(poses: Array, skeleton: Skeleton) -> str:
    """Return the way to the head. It is never x, so that a person who lies down is drawn so."""
    if (head := _head(skeleton)) is not None:
        rise = np.nansum(poses[:, head] - poses[:, skeleton.nodes.index(skeleton.root)], axis=0)
        axis = 1 + np.abs(rise[1:]).argmax()
        if rise[axis]:
            return ("+" if rise[axis] > 0 else "-") + "xyz"[axis]
    return check_up(None, poses.shape[2])


def _project(poses: Array, up: str, azimuth: float) -> Array:
    """Return points on the page, from a corner at 0, with each pose centred sideways."""
    axis = "xyz".index(up[1])
    ground = np.delete(poses, axis, axis=2)
    turn = np.radians(azimuth)
    across = ground @ [np.cos(turn), np.sin(turn)] if ground.shape[2] == 2 else ground[..., 0]
    # The median joint is in the trunk, so that a limb that reaches out does not move the rest.
    across = across - np.ma.median(np.ma.masked_invalid(across), axis=1).filled(0)[:, None]
    points = np.stack([across, poses[..., axis] * (1 if up[0] == "+" else -1)], axis=2)
    return points - np.nanmin(points, axis=(0, 1))
