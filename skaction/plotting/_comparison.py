"""A repetition against the correct ones."""

from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skaction._core import check_number, public
from skaction.movement import MovementComparator, MovementTrace
from skaction.plotting._canvas import GREY, NAVY, RED, Display, divide, literal
from skaction.plotting._poses import draw_pose, frame_strip, lay_flat

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BAND, _INCHES_A_PART = "#D9D9D9", 1.0


@public("skaction.plotting")
class ComparisonDisplay(Display):
    """A repetition's angles against the references' band, and both poses at the worst moment.

    The angles that differ most come first, and an unusual one is red. The band reaches two standard
    deviations to either side of the references' mean. Signals are drawn in the same way, without
    poses.

    Parameters
    ----------
    trace : MovementTrace
        What :meth:`~skaction.MovementComparator.trace` gives for the repetition.
    table : DataFrame
        What :meth:`~skaction.MovementComparator.compare` gives for it.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The axes are those of the part that differs most.
    axes_ : list of matplotlib Axes
        One for each part that is drawn.
    pose_ax_ : matplotlib Axes or None
        The axes of the poses.
    frame_ : int
        The worst moment, which is marked.

    See Also
    --------
    skaction.MovementComparator : Learns the references.

    Examples
    --------
    >>> from skaction import MovementComparator
    >>> from skaction.plotting import ComparisonDisplay
    >>> coach = MovementComparator().fit([[0, 1, 2, 3, 4, 3, 2, 1, 0]])
    >>> ComparisonDisplay.from_estimator(coach, [0, 1, 1, 2, 2, 2, 1, 1, 0]).frame_
    4
    """

    def __init__(self, *, trace: MovementTrace, table: pd.DataFrame) -> None:
        self.trace = trace
        self.table = table

    @classmethod
    def from_estimator(
        cls,
        estimator: MovementComparator,
        repetition: ArrayLike,
        *,
        ax: "Axes | None" = None,
        n_parts: int | None = 4,
        azimuth: float = 60,
    ) -> Self:
        """Compare a repetition with the references, and draw that.

        Parameters
        ----------
        estimator : fitted MovementComparator
            It holds the references.
        repetition : array-like
            One repetition.
        ax, n_parts, azimuth
            As in :meth:`plot`.

        Returns
        -------
        ComparisonDisplay
            The display, which has been drawn.
        """
        display = cls(trace=estimator.trace(repetition), table=estimator.compare(repetition))
        return display.plot(ax, n_parts=n_parts, azimuth=azimuth)

    def plot(
        self, ax: "Axes | None" = None, *, n_parts: int | None = 4, azimuth: float = 60
    ) -> Self:
        """Draw the angles and the poses.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            A subplot, which is divided among them.
        n_parts : int or None, default=4
            The most angles or signals to draw. ``None`` draws all.
        azimuth : float, default=60
            Degrees by which 3-D poses are turned about the vertical. At 0 they face the viewer.

        Returns
        -------
        self
            This display.
        """
        if n_parts is not None:
            check_number(n_parts, "n_parts", low=1, integer=True)
        rows = self.table[self.table["measure"] != "seconds"].drop_duplicates("part")[:n_parts]
        if rows.empty:
            raise ValueError("The repetition shows no angle to draw. Check its lost joints.")
        has_poses, self.frame_ = self.trace.skeleton is not None, int(rows["frame"].iloc[0])

        ax = self._use(ax, 7 if has_poses else 5, max(3, 0.6 + _INCHES_A_PART * len(rows)))
        grid = divide(ax, len(rows), 1 + has_poses)
        ax.set_subplotspec(grid[0, 0])
        below = [self.figure_.add_subplot(grid[k, 0], sharex=ax) for k in range(1, len(rows))]
        self.axes_ = [ax, *below]
        for own, part, unusual in zip(self.axes_, rows["part"], rows["unusual"]):
            self._draw_part(own, part, RED if unusual else NAVY)
        self.axes_[-1].tick_params(labelbottom=True)
        self.axes_[-1].set_xlabel("Time (s)")
        self.pose_ax_ = self.figure_.add_subplot(grid[:, 1]) if has_poses else None
        if self.pose_ax_ is not None:
            self._draw_poses(self.pose_ax_, azimuth)
        return self

    def _draw_part(self, ax: "Axes", part: str | int, colour: str) -> None:
        trace, seconds = self.trace, self.trace.values.index
        ax.fill_between(seconds, trace.low[part], trace.high[part], color=_BAND, linewidth=0)
        ax.plot(seconds, trace.reference[part], color=GREY, linestyle="--", linewidth=1)
        ax.plot(seconds, trace.values[part], color=colour)
        ax.axvline(seconds[self.frame_], color="black", linewidth=0.6, linestyle=":")
        name = str(part) if trace.skeleton is None else f"{part} (degrees)"
        ax.set_title(name, loc="left", size="small", pad=2, **literal(name))
        ax.tick_params(labelbottom=False, labelsize="small")
        ax.margins(x=0)

    def _draw_poses(self, ax: "Axes", azimuth: float) -> None:
        trace, skeleton = self.trace, self.trace.skeleton
        assert skeleton is not None and trace.poses is not None
        assert trace.reference_poses is not None
        both = np.array([trace.poses[self.frame_], trace.reference_poses[self.frame_]])
        poses = lay_flat(both[:, : len(skeleton.joints)], skeleton, "+y", azimuth)
        poses[..., 1] -= np.fmin.reduce(poses[..., 1], axis=1, keepdims=True)  # onto one floor
        shifts = frame_strip(ax, poses, 2)
        draw_pose(ax, poses[0] + shifts[0], skeleton)
        draw_pose(ax, poses[1] + shifts[1], skeleton, "#B0B0B0")
        ax.set_xticks(ax.get_xticks(), ["this one", "references"], size="small")
        ax.set_title(f"At {trace.values.index[self.frame_]:.1f} s", size="small", pad=2)
        ax.tick_params(length=0)
