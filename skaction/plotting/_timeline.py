"""Found and true segments along a recording."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, Self

import numpy as np

from skaction._core import FittedModel, Segment, check_number, check_segments, public
from skaction.plotting._canvas import (
    BLUE,
    GREY,
    MARKERS,
    NAVY,
    RED,
    Display,
    add_legend,
    literal,
    name_of,
    require_matplotlib,
    spaced,
)
from skaction.streaming import ActionDetector, spot

_SCORE_INCHES = 0.33


@public("skaction.plotting")
class TimelineDisplay(Display):
    """The actions found in an untrimmed recording, on the true ones, with a row for each class.

    Parameters
    ----------
    found : list of Segment
        A plain ``(label, start, end)`` tuple works too.
    true : list of Segment, optional
    rejected : list of Candidate, optional
        Each has a ``label``, ``start``, ``end``, ``score`` and ``reason``. It is drawn as a line
        with its reason's marker, under its score; of scores that would collide, the highest is
        written. Those whose ``reason`` is ``None`` were accepted, and are left out.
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
        rejected: Any = None,
        n_frames: int | None = None,
        fps: float | None = None,
        display_labels: Sequence[Any] | Mapping[Any, Any] | None = None,
    ) -> None:
        self.found = found
        self.true = true
        self.rejected = rejected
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
        estimator : fitted model, as ``spot`` takes it
            The rejected candidates of an :class:`~skaction.ActionDetector` are drawn too.
        recording : array-like
        y_true : list of Segment, optional
        fps, display_labels
            As in the constructor.
        ax : matplotlib Axes, optional
        **options
            Those of ``spot``.

        Returns
        -------
        TimelineDisplay
        """
        require_matplotlib()
        found, view, rejected = spot(estimator, recording, **options), FittedModel(estimator), None
        if isinstance(view.final, ActionDetector) and not options:
            (rejected,) = view.final.candidates(view.transform([recording]))
        shown = {"n_frames": len(recording), "fps": fps, "display_labels": display_labels}
        return cls.from_predictions(y_true, found, rejected=rejected, ax=ax, **shown)

    @classmethod
    def from_predictions(cls, y_true: Any, y_pred: Any, *, ax: Any = None, **options: Any) -> Self:
        """Draw segments that are already found.

        Parameters
        ----------
        y_true : list of Segment, or None
        y_pred : list of Segment
        ax : matplotlib Axes, optional
        **options
            ``rejected``, ``n_frames``, ``fps`` and ``display_labels``, as in the constructor.

        Returns
        -------
        TimelineDisplay
        """
        return cls(found=y_pred, true=y_true, **options).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw true segments as wide pale bars, and found ones as narrow dark bars on them.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        self
        """
        true = [] if self.true is None else _one_recording(self.true, "y_true")
        found = _one_recording(self.found, "y_pred")
        given = () if self.rejected is None else self.rejected
        rejected = [tuple(each) for each in given if each[4] is not None]
        every = true + found + _one_recording([each[:3] for each in rejected], "rejected")
        length = max((segment.end for segment in every), default=1)
        if self.n_frames is not None:
            length = check_number(self.n_frames, "n_frames", low=length, integer=True)
        rate = 1 if self.fps is None else check_number(self.fps, "fps", low=0, above=True)
        self.labels_ = list(dict.fromkeys(segment.label for segment in every))
        rows = {label: row for row, label in enumerate(self.labels_)}
        names = [name_of(label, self.display_labels) for label in self.labels_]

        ax = self._use(ax, 7, min(1.2 + (0.42 if rejected else 0.3) * max(len(rows), 2), 40))
        from matplotlib.collections import PolyCollection

        def bars(segments: list[Segment], half: float, **style: Any) -> Any:
            corners = [
                [
                    (frame / rate, rows[label] + side)
                    for frame, side in [(start, -half), (end, -half), (end, half), (start, half)]
                ]
                for label, start, end, *_ in segments
            ]
            return ax.add_collection(PolyCollection(corners, linewidth=0.6, zorder=2, **style))

        # Outlines keep repeats of one action apart, and very short segments in sight.
        self.true_bars_ = bars(true, 0.4, facecolor="#DDDDDD", edgecolor=GREY, label="True")
        self.found_bars_ = bars(found, 0.19, facecolor=BLUE, edgecolor=NAVY, label="Found")
        ax.set_yticks(range(len(rows)), names, size="small", **literal(*names))
        ax.set(xlim=(0, length / rate), ylim=(max(len(rows), 1) - 0.4, -0.6))
        ax.set_xlabel("Frame" if self.fps is None else "Time (s)")
        ax.tick_params(axis="y", length=0)
        ax.grid(axis="y", alpha=0.25)
        ax.spines[["top", "right", "left"]].set_visible(False)
        handles = [] if self.true is None else [self.true_bars_, self.found_bars_]
        if rejected:
            marks = [(rows[label], a / rate, b / rate, *rest) for label, a, b, *rest in rejected]
            handles = [*(handles or [self.found_bars_]), *_draw_rejected(ax, marks)]
        if handles:
            add_legend(ax, handles, [handle.get_label() for handle in handles])
        return self


def _draw_rejected(ax: Any, marks: list[tuple[Any, ...]]) -> list[Any]:
    """Draw each (row, start, end, score, reason), and return a line of markers for each reason."""
    rows, starts, ends, scores, reasons = (np.array(column) for column in zip(*marks))
    middles, span = (starts + ends) / 2, ax.get_xlim()[1]
    ax.hlines(rows + 0.27, starts, ends, color=RED, linewidth=1.2, zorder=3)
    room = _SCORE_INCHES * ax.figure.dpi / ax.bbox.width
    for k in spaced(scores, room, middles / span + rows * (1 + room)):
        place = {"ha": "center", "va": "bottom", "size": "x-small"}
        ax.text(middles[k], rows[k] + 0.14, f"{scores[k]:.2f}", **place)
    style = {
        "color": RED,
        "markerfacecolor": "white",
        "markersize": 4.5,
        "linestyle": "",
        "zorder": 4,
    }
    return [
        ax.plot(
            middles[own], rows[own] + 0.27, marker=marker, label=f"Rejected: {reason}", **style
        )[0]
        for reason, marker in zip(dict.fromkeys(reasons.tolist()), cycle(MARKERS))
        for own in [reasons == reason]
    ]


def _one_recording(segments: Any, name: str) -> list[Segment]:
    recordings = check_segments(segments, name)
    if len(recordings) > 1:
        raise ValueError(
            f"{name} describes {len(recordings)} recordings, but a timeline shows one. Draw each "
            "on its own axes."
        )
    return recordings[0]
