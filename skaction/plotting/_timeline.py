"""Found and true segments along a recording."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from skaction._core import Segment, check_number, check_segments, public
from skaction.plotting._canvas import BLUE, GREY, Display, literal, name_of, require_matplotlib
from skaction.streaming import spot


@public("skaction.plotting")
class TimelineDisplay(Display):
    """The actions found in an untrimmed recording, on the true ones, with a row for each class.

    Parameters
    ----------
    found : list of Segment
        A plain ``(label, start, end)`` tuple works too.
    true : list of Segment, optional
    n_frames : int, optional
        The recording's length; by default, the end of the last segment.
    fps : float, optional
        With it, the axis counts seconds.
    display_labels : sequence or dict, optional
        The classes' names, looked up by label, such as a loader's ``target_names``.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    labels_ : list
        The class of each row, from the top, in order of first appearance.
    found_bars_, true_bars_ : PolyCollection
        A bar for each segment, in order of their starts.

    Examples
    --------
    >>> from skaction.plotting import TimelineDisplay
    >>> TimelineDisplay.from_predictions([("wave", 0, 10)], [("clap", 2, 11)]).labels_
    ['wave', 'clap']
    """

    def __init__(
        self,
        *,
        found: Any,
        true: Any = None,
        n_frames: int | None = None,
        fps: float | None = None,
        display_labels: Sequence[Any] | Mapping[Any, Any] | None = None,
    ) -> None:
        self.found = found
        self.true = true
        self.n_frames = n_frames
        self.fps = fps
        self.display_labels = display_labels

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        recording: Any,
        y_true: Any = None,
        *,
        fps: float | None = None,
        display_labels: Sequence[Any] | Mapping[Any, Any] | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Find the actions in a recording with :func:`~skaction.streaming.spot`.

        Parameters
        ----------
        estimator : fitted NearestPrototypeClassifier, or a pipeline or search that ends in one
        recording : array-like
        y_true : list of Segment, optional
        fps, display_labels
            As in the constructor.
        ax : matplotlib Axes, optional
        **options
            Those of ``spot``.
        """
        require_matplotlib()
        found = spot(estimator, recording, **options)
        return cls.from_predictions(
            y_true, found, n_frames=len(recording), fps=fps, display_labels=display_labels, ax=ax
        )

    @classmethod
    def from_predictions(cls, y_true: Any, y_pred: Any, *, ax: Any = None, **options: Any) -> Self:
        """Draw segments that are already found.

        Parameters
        ----------
        y_true : list of Segment, or None
        y_pred : list of Segment
        ax : matplotlib Axes, optional
        **options
            ``n_frames``, ``fps`` and ``display_labels``, as in the constructor.
        """
        return cls(found=y_pred, true=y_true, **options).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw true segments as wide pale bars, and found ones as narrow dark bars on them."""
        true = [] if self.true is None else _one_recording(self.true, "y_true")
        found = _one_recording(self.found, "y_pred")
        length = max((segment.end for segment in true + found), default=1)
        if self.n_frames is not None:
            length = check_number(self.n_frames, "n_frames", low=length, integer=True)
        rate = 1 if self.fps is None else check_number(self.fps, "fps", low=0, above=True)
        self.labels_ = list(dict.fromkeys(segment.label for segment in true + found))
        rows = {label: row for row, label in enumerate(self.labels_)}
        names = [name_of(label, self.display_labels) for label in self.labels_]

        ax = self._use(ax, 8, min(1.1 + 0.3 * max(len(rows), 2), 40))
        from matplotlib.collections import PolyCollection

        def bars(segments: list[Segment], half: float, **style: Any) -> Any:
            corners = [
                [
                    (frame / rate, rows[label] + side)
                    for frame, side in [(start, -half), (end, -half), (end, half), (start, half)]
                ]
                for label, start, end, _ in segments
            ]
            return ax.add_collection(PolyCollection(corners, linewidth=0.6, zorder=2, **style))

        # Outlines keep repeats of one action apart, and very short segments in sight.
        self.true_bars_ = bars(true, 0.4, facecolor="#DDDDDD", edgecolor=GREY, label="True")
        self.found_bars_ = bars(found, 0.19, facecolor=BLUE, edgecolor="#00304D", label="Found")
        ax.set_yticks(range(len(rows)), names, **literal(*names))
        ax.set(xlim=(0, length / rate), ylim=(max(len(rows), 1) - 0.4, -0.6))
        ax.set_xlabel("Frame" if self.fps is None else "Time (s)")
        ax.tick_params(axis="y", length=0)
        ax.grid(axis="y", alpha=0.25)
        ax.spines[["top", "right", "left"]].set_visible(False)
        if self.true is not None:
            ax.legend(
                handles=[self.true_bars_, self.found_bars_],
                loc="lower right",
                bbox_to_anchor=(1, 1),
                borderaxespad=0,
                ncols=2,
                frameon=False,
            )
        return self


def _one_recording(segments: Any, name: str) -> list[Segment]:
    recordings = check_segments(segments, name)
    if len(recordings) > 1:
        raise ValueError(
            f"{name} describes {len(recordings)} recordings, but a timeline shows one. Draw each "
            "on its own axes."
        )
    return recordings[0]
