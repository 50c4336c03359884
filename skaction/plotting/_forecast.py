"""A recording, with the forecast as it changes."""

import os
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from skaction._body import Skeleton
from skaction._core import Array, FittedModel, Forecast, check_number, check_recording, cut, public
from skaction.plotting._canvas import (
    BLUE,
    Display,
    DisplayLabels,
    literal,
    name_of,
    require_matplotlib,
)
from skaction.plotting._poses import draw_pose, frame_strip, lay_flat

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

#: A GIF times its pictures in hundredths of a second, and viewers slow down what is faster.
_MOST_PICTURES, _MOST_A_SECOND = 150, 35


@public("skaction.plotting")
class ForecastDisplay(Display):
    """An animation of a recording beside its label, confidence and remaining time so far.

    Parameters
    ----------
    recording : array-like
        The whole recording.
    lengths : array-like of shape (n_pictures,)
        The frames seen at each picture, evenly spaced.
    forecast : Forecast
        For each of those prefixes.
    skeleton : Skeleton or str, optional
        Without one, the features are drawn over time.
    fps : float, default=30
        Its frames a second.
    up, display_labels
        As in :class:`ExplanationDisplay`.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        What was drawn on.
    texts_ : list of Text
        The label, the confidence and the time left.

    See Also
    --------
    skaction.evaluation.forecast : Compute the label, the confidence and the time left.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.plotting import ForecastDisplay
    >>> model = NearestPrototypeClassifier().fit([[0, 1, 2], [0, -1, -2]], ["up", "down"])
    >>> ForecastDisplay.from_estimator(model, [0, 1]).texts_[0].get_text()
    'up'
    """

    def __init__(
        self,
        *,
        recording: Array,
        lengths: Array,
        forecast: Forecast,
        skeleton: Skeleton | str | None = None,
        fps: float = 30,
        up: str | None = None,
        display_labels: DisplayLabels | None = None,
    ) -> None:
        self.recording = recording
        self.lengths = lengths
        self.forecast = forecast
        self.skeleton = skeleton
        self.fps = fps
        self.up = up
        self.display_labels = display_labels

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        recording: Array,
        *,
        fps: float = 30,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> Self:
        """Forecast on up to 150 of a recording's prefixes, and draw the last.

        Parameters
        ----------
        estimator : fitted model that :func:`~skaction.evaluation.forecast` takes
            The model that forecasts.
        recording, fps, **options
            As in the constructor. ``skeleton`` is by default the model's own.
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        ForecastDisplay
            The display, which has been drawn.
        """
        require_matplotlib()
        view, n = FittedModel(estimator), len(recording)
        step = max(n / _MOST_PICTURES, check_number(fps, "fps", low=0, above=True) / _MOST_A_SECOND)
        lengths = np.arange(n, 0, -int(np.ceil(step)))[::-1]
        steps = [*(step for _, step in view.transformers), view.final]
        own = filter(None, (getattr(step, "skeleton_", None) for step in steps))
        options.setdefault("skeleton", next(own, None))
        found = view.forecast(cut([recording] * len(lengths), lengths))
        return cls(recording=recording, lengths=lengths, forecast=found, fps=fps, **options).plot(
            ax
        )

    def plot(self, ax: "Axes | None" = None, *, picture: int = -1, azimuth: float = 20) -> Self:
        """Draw one picture.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.
        picture : int, default=-1
            An index into ``lengths``.
        azimuth : float, default=20
            Degrees by which 3-D poses are turned about the vertical.

        Returns
        -------
        self
            This display.
        """
        frames = check_recording(self.recording, name="The recording", allow_nan=True, flat=False)
        self._names = [name_of(label, self.display_labels) for label in self.forecast.label]
        if self.skeleton is not None:
            skeleton = Skeleton.named(self.skeleton)
            self._poses = lay_flat(frames, skeleton, self.up, azimuth, centred=False)
        ax = self._use(ax, 4.6, 2.4)
        ax.set(xlim=(0, 1), ylim=(0, 1))
        ax.set_axis_off()
        self._stage = ax.inset_axes((0, 0, 0.48, 1))
        self._stage.set_axis_off()
        if self.skeleton is None:
            rows = frames.reshape(len(frames), -1)
            self._stage.plot(rows[:, np.argsort(-np.ptp(np.nan_to_num(rows), axis=0))[:6]], lw=1)
        else:
            frame_strip(self._stage, self._poses, 1)
        style = {"va": "bottom", "in_layout": False, **literal(*set(self._names))}
        self.texts_ = [ax.text(0.53, y, "", **style) for y in (0.72, 0.52, 0.26)]
        self.texts_[0].set(size="x-large" if max(map(len, self._names)) < 14 else "small")
        ax.barh((0.46, 0.2), 0.45, 0.06, 0.53, color="#DDDDDD")
        self._bars = ax.barh((0.46, 0.2), 0, 0.06, 0.53, color=BLUE)
        self._drawn: list[Artist] = []
        self._show(picture)
        return self

    def animate(self) -> "FuncAnimation":
        """Return the animation, which plays in real time on what ``plot`` drew.

        Returns
        -------
        matplotlib.animation.FuncAnimation
            It can be saved in other formats, or shown in a notebook.
        """
        from matplotlib.animation import FuncAnimation

        step = np.diff(self.lengths, prepend=0)[-1]
        figure = self.figure_.canvas.figure
        return FuncAnimation(figure, self._show, len(self.lengths), interval=1000 * step / self.fps)

    def save(self, path: str | os.PathLike[str], *, dpi: float = 100) -> Self:
        """Write the animation as a GIF.

        Parameters
        ----------
        path : path
            The file to write.
        dpi : float, default=100
            Pixels an inch.

        Returns
        -------
        self
            This display.
        """
        self.animate().save(os.fspath(path), writer="pillow", dpi=dpi)
        return self

    def _show(self, picture: int) -> list["Artist"]:
        _, confidence, progress, remaining = (column[picture] for column in self.forecast)
        left = f"{remaining / self.fps:.1f} s left"
        for text, words in zip(self.texts_, (self._names[picture], f"{confidence:.0%} sure", left)):
            text.set_text(words)
        for bar, share in zip(self._bars, (confidence, progress)):
            bar.set_width(0.45 * share)
        for artist in self._drawn:
            artist.remove()
        now = self.lengths[picture] - 1
        if self.skeleton is None:  # a veil over what is still to come
            end = len(self.recording) - 1
            self._drawn = [self._stage.axvspan(now, end, color="white", alpha=0.85, zorder=3)]
        else:
            skeleton = Skeleton.named(self.skeleton)
            self._drawn = list(draw_pose(self._stage, self._poses[now], skeleton, width=2.6))
        return self._drawn
