"""Found, true and expected segments along a recording."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import Array, FittedModel, Segment, check_number, check_segments, public
from skaction._scenes import Scene
from skaction.detection import ActionDetector, Candidate, NextStep, RoutineForecaster
from skaction.plotting._canvas import (
    BLUE,
    GREY,
    MARKERS,
    NAVY,
    ORANGE,
    RED,
    Display,
    DisplayLabels,
    add_legend,
    literal,
    name_of,
    require_matplotlib,
    spaced,
)
from skaction.streaming import ActionStream, spot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PolyCollection
    from matplotlib.lines import Line2D

Spans: TypeAlias = Iterable[Sequence[object]]
_SCORE_INCHES = 0.33
#: Less likely next steps are not drawn.
_LEAST_PROBABILITY = 0.05
#: After the last expected step, the axis goes on by this share, to hold its probability.
_MARGIN = 0.1


@public("skaction.plotting")
class TimelineDisplay(Display):
    """The actions found in an untrimmed recording, on the true ones, with a row for each class.

    It can also show the steps of a routine that are expected after the present.

    Parameters
    ----------
    found : list of Segment
        The actions that were found. A plain ``(label, start, end)`` tuple works too.
    true : list of Segment, optional
        The actions that really occurred.
    rejected : list of Candidate, optional
        Each has a ``label``, ``start``, ``end``, ``score`` and ``reason``. It is drawn as a line
        with its reason's marker, under its score; of scores that would collide, the highest is
        written. Those whose ``reason`` is ``None`` were accepted, and are left out.
    next_steps : list of NextStep, optional
        From a routine or a stream's state. Each with a probability of at least 5% is drawn as the
        interval in which it may start, with a mark at the median and its probability beside it.
    now : int, optional
        The frame from which ``next_steps`` count; by default, the end of the last found segment.
    n_frames : int, optional
        The recording's length; by default, the end of the last segment.
    fps : float, optional
        With it, the axis counts seconds.
    display_labels : sequence or dict, optional
        The classes' names, looked up by label, such as a loader's ``target_names``.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        What was drawn on.
    labels_ : list
        The class of each row, from the top, in order of first appearance. ``None`` is a routine's
        end.
    found_bars_, true_bars_ : PolyCollection
        A bar for each segment, in order of their starts.
    expected_bars_ : PolyCollection
        A bar for each next step that is drawn.

    See Also
    --------
    skaction.streaming.spot : Finds the segments.
    skaction.RoutineForecaster : Gives the next steps.

    Examples
    --------
    >>> from skaction.plotting import TimelineDisplay
    >>> TimelineDisplay.from_predictions([("wave", 0, 10)], [("clap", 2, 11)]).labels_
    ['wave', 'clap']
    """

    def __init__(
        self,
        *,
        found: Spans,
        true: Spans | None = None,
        rejected: Spans | None = None,
        next_steps: Iterable[NextStep] | None = None,
        now: int | None = None,
        n_frames: int | None = None,
        fps: float | None = None,
        display_labels: DisplayLabels | None = None,
    ) -> None:
        self.found = found
        self.true = true
        self.rejected = rejected
        self.next_steps = next_steps
        self.now = now
        self.n_frames = n_frames
        self.fps = fps
        self.display_labels = display_labels

    @classmethod
    def from_estimator(
        cls,
        estimator: object,
        recording: Sequence[ArrayLike | None] | Array | Scene,
        y_true: Spans | None = None,
        *,
        routine: RoutineForecaster | None = None,
        fps: float | None = None,
        display_labels: DisplayLabels | None = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> Self:
        """Find the actions in a recording with :func:`~skaction.streaming.spot`.

        Parameters
        ----------
        estimator : fitted model, as ``spot`` takes it
            The rejected candidates of an :class:`~skaction.ActionDetector` are drawn too.
        recording : array-like or Scene
            One untrimmed recording.
        y_true : list of Segment, optional
            The actions that really occurred.
        routine : fitted RoutineForecaster, optional
            With it, the steps that a stream expects after the recording are drawn too.
        fps : float, optional
            With it, the axis counts seconds.
        display_labels : sequence or dict, optional
            The classes' names, looked up by label.
        ax : matplotlib Axes, optional
            Where to draw; by default, in a new figure.
        **options
            Those of ``spot``.

        Returns
        -------
        TimelineDisplay
            The display, drawn.
        """
        require_matplotlib()
        found, view, rejected = spot(estimator, recording, **options), FittedModel(estimator), None
        if isinstance(view.final, ActionDetector) and not options:
            (rejected,) = view.final.candidates(view.transform([recording]))
        now = recording.n_frames if isinstance(recording, Scene) else len(recording)
        next_steps = None
        if routine is not None:
            options.pop("verbose", None)
            stream = ActionStream(estimator, routine=routine, **options)
            next_steps = stream.extend(recording).next_steps
        display = cls(
            found=found,
            true=y_true,
            rejected=rejected,
            next_steps=next_steps,
            now=now,
            n_frames=None if routine else now,
            fps=fps,
            display_labels=display_labels,
        )
        return display.plot(ax)

    @classmethod
    def from_predictions(
        cls, y_true: Spans | None, y_pred: Spans, *, ax: "Axes | None" = None, **options: Any
    ) -> Self:
        """Draw segments that are already found.

        Parameters
        ----------
        y_true : list of Segment, or None
            The actions that really occurred.
        y_pred : list of Segment
            The actions that were found, or a routine's steps so far.
        ax : matplotlib Axes, optional
            Where to draw; by default, in a new figure.
        **options
            ``rejected``, ``next_steps``, ``now``, ``n_frames``, ``fps`` and ``display_labels``, as
            in the constructor.

        Returns
        -------
        TimelineDisplay
            The display, drawn.
        """
        return cls(found=y_pred, true=y_true, **options).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw true segments as wide pale bars, and found ones as narrow dark bars on them.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default, in a new figure.

        Returns
        -------
        self
            The display, drawn.
        """
        true = [] if self.true is None else _one_recording(self.true, "y_true")
        found = _one_recording(self.found, "y_pred")
        given = map(Candidate._make, () if self.rejected is None else self.rejected)
        rejected = [each for each in given if each.reason is not None]
        every = true + found + _one_recording([each[:3] for each in rejected], "rejected")
        length = max((segment.end for segment in every), default=1)
        if self.n_frames is not None:
            length = check_number(self.n_frames, "n_frames", low=length, integer=True)
        now = max((segment.end for segment in found), default=0) if self.now is None else self.now
        check_number(now, "now", low=0, integer=True)
        expected = [
            each for each in self.next_steps or () if each.probability >= _LEAST_PROBABILITY
        ]
        latest = max(((1 + _MARGIN) * (now + each.interval[1]) for each in expected), default=0)
        rate = 1 if self.fps is None else check_number(self.fps, "fps", low=0, above=True)
        self.labels_ = list(dict.fromkeys([s.label for s in every] + [s.label for s in expected]))
        rows = {label: row for row, label in enumerate(self.labels_)}
        names = ["(end)" if each is None else name_of(each, self.display_labels) for each in rows]

        height = 1.2 + (0.42 if rejected else 0.3) * max(len(rows), 2)
        axes: Axes = self._use(ax, 7, min(height, 40))
        axes.set_yticks(range(len(rows)), names, size="small", **literal(*names))
        axes.set(xlim=(0, max(length, latest) / rate), ylim=(max(len(rows), 1) - 0.4, -0.6))
        axes.set_xlabel("Frame" if self.fps is None else "Time (s)")
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", alpha=0.25)
        axes.spines[["top", "right", "left"]].set_visible(False)

        sheet = _Sheet(axes, rows, rate)
        # Outlines keep repeats of one action apart, and very short segments in sight.
        self.true_bars_ = sheet.bars([each[:3] for each in true], 0.4, "#DDDDDD", GREY, "True")
        self.found_bars_ = sheet.bars([each[:3] for each in found], 0.19, BLUE, NAVY, "Found")
        self.expected_bars_ = sheet.expected(expected, now)
        others = [*sheet.rejected(rejected), *([self.expected_bars_] if expected else [])]
        if self.true is not None or others:
            handles = [*([] if self.true is None else [self.true_bars_]), self.found_bars_, *others]
            add_legend(axes, handles, [str(handle.get_label()) for handle in handles])
        return self


class _Sheet(NamedTuple):
    """Axes with a row for each label, on which ``rate`` frames make a unit."""

    ax: "Axes"
    rows: Mapping[Hashable, int]
    rate: float

    def bars(
        self,
        spans: Sequence[tuple[Hashable, float, float]],
        half_height: float,
        face: str,
        edge: str,
        name: str,
    ) -> "PolyCollection":
        from matplotlib.collections import PolyCollection

        corners = [
            [
                (frame / self.rate, self.rows[label] + side * half_height)
                for frame, side in [(start, -1), (end, -1), (end, 1), (start, 1)]
            ]
            for label, start, end in spans
        ]
        bars = PolyCollection(
            corners, linewidth=0.6, zorder=2, facecolor=face, edgecolor=edge, label=name
        )
        self.ax.add_collection(bars)
        return bars

    def expected(self, steps: Sequence[NextStep], now: int) -> "PolyCollection":
        """Draw the present as a line, and after it when each step may start."""
        spans = [(each.label, now + each.interval[0], now + each.interval[1]) for each in steps]
        if steps:
            self.ax.axvline(now / self.rate, color=GREY, linestyle="--", linewidth=1)
            medians = [(now + each.frames_until) / self.rate for each in steps]
            rows = [self.rows[each.label] for each in steps]
            self.ax.plot(medians, rows, "d", color=NAVY, markersize=4, zorder=3)
        for step, (label, _, latest) in zip(steps, spans):
            self.ax.annotate(
                f"{step.probability:.0%}",
                (latest / self.rate, self.rows[label]),
                xytext=(5, 0),
                textcoords="offset points",
                va="center",
                size="small",
            )
        return self.bars(spans, 0.19, ORANGE, RED, "Expected start")

    def rejected(self, candidates: Sequence[Candidate]) -> list["Line2D"]:
        """Draw each under its score, and return a line of markers for each reason."""
        if not candidates:
            return []
        ax, rows = self.ax, np.array([self.rows[each.label] for each in candidates])
        starts, ends = np.array([(each.start, each.end) for each in candidates]).T / self.rate
        scores = np.array([each.score for each in candidates])
        reasons = np.array([each.reason for each in candidates])
        middles, span = (starts + ends) / 2, ax.get_xlim()[1]
        ax.hlines(rows + 0.27, starts, ends, color=RED, linewidth=1.2, zorder=3)
        # A score stays inside the axes, clear of the class names, however wide those turn out.
        room = _SCORE_INCHES * ax.figure.dpi / ax.bbox.width
        places = np.clip(middles / span, room / 2, 1 - room / 2)
        for k in spaced(scores, room, places + rows * (1 + room)):
            side = "left" if places[k] < room else "right" if places[k] > 1 - room else "center"
            x = places[k] + {"left": -room / 2, "center": 0, "right": room / 2}[side]
            ax.text(
                x * span, rows[k] + 0.14, f"{scores[k]:.2f}", ha=side, va="bottom", size="x-small"
            )
        lines = []
        for reason, marker in zip(dict.fromkeys(reasons.tolist()), cycle(MARKERS)):
            own = reasons == reason
            lines += ax.plot(
                middles[own],
                rows[own] + 0.27,
                marker,
                color=RED,
                markerfacecolor="white",
                markersize=4.5,
                zorder=4,
                label=f"Rejected: {reason}",
            )
        return lines


def _one_recording(segments: Spans, name: str) -> list[Segment]:
    recordings = check_segments(segments, name)
    if len(recordings) > 1:
        raise ValueError(
            f"{name} describes {len(recordings)} recordings, but a timeline shows one. Draw each "
            "on its own axes."
        )
    return recordings[0]
