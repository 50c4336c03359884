"""Accuracy by observation ratio."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score

from skaction._core import TENTHS, RecordingsLike, check_choice, check_ratios, public
from skaction.evaluation import observation_curve
from skaction.plotting._canvas import MARKERS, Display, add_legend, literal, require_matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The curves that are drawn, and whether users named them. Each on an axes gets its own marks.
_CURVES: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()
_DASHES = ("-", "--", ":", "-.")


@public("skaction.plotting")
class ObservationCurveDisplay(Display):
    """A score against the share of each recording that has been seen, with its spread.

    Parameters
    ----------
    ratios : sequence of float
        The shares of each recording that were observed.
    scores : array-like of shape (n_ratios, n_splits) or (n_ratios,)
        As :func:`~skaction.evaluation.observation_curve` returns them.
    name : str, optional
        The curve's entry in the legend.
    score_name : str, default="Accuracy"
        The title of the vertical axis.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        What was drawn on.
    line_ : Line2D
        The mean over splits.
    band_ : PolyCollection or None
        The spread, if it is drawn.

    See Also
    --------
    skaction.evaluation.observation_curve : Compute the scores.

    Examples
    --------
    >>> from skaction.plotting import ObservationCurveDisplay
    >>> display = ObservationCurveDisplay(ratios=[0.5, 1], scores=[[0.5, 1], [1, 1]]).plot()
    >>> display.line_.get_ydata().tolist()
    [0.75, 1.0]
    """

    def __init__(
        self,
        *,
        ratios: Sequence[float],
        scores: ArrayLike,
        name: str | None = None,
        score_name: str = "Accuracy",
    ) -> None:
        self.ratios = ratios
        self.scores = scores
        self.name = name
        self.score_name = score_name

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: RecordingsLike,
        y: ArrayLike,
        *,
        ratios: Sequence[float] = TENTHS,
        score_func: Callable[..., float] | None = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> Self:
        """Cross-validate a classifier, which need not be fitted, and draw the spread over splits.

        Parameters
        ----------
        estimator, X, y, ratios, score_func
            As in :func:`~skaction.evaluation.observation_curve`.
        name : str, optional
            The curve's entry in the legend.
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.
        **options
            Its other options: ``groups``, ``cv``, ``params``, ``n_jobs`` and ``verbose``.

        Returns
        -------
        ObservationCurveDisplay
            The display, which has been drawn.
        """
        require_matplotlib()
        scores = observation_curve(estimator, X, y, ratios=ratios, score_func=score_func, **options)
        return cls(ratios=ratios, scores=scores, name=name, score_name=_named(score_func)).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        ratios: Sequence[float] = TENTHS,
        score_func: Callable[..., float] | None = None,
        name: str | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Score labels that were predicted at each ratio.

        Parameters
        ----------
        y_true : array-like of shape (n_recordings,)
            The true labels.
        y_pred : array-like of shape (n_ratios, n_recordings)
            As ``cross_val_predict_early`` and ``predict_early`` return them.
        groups : array-like of shape (n_recordings,), optional
            The subjects. Each is then scored alone, and the spread is over them.
        ratios : sequence of float, default=tenths
            The shares of each recording that were observed.
        score_func : callable, optional
            A measure ``f(y_true, y_pred)``; accuracy by default.
        name : str, optional
            The curve's entry in the legend.
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        ObservationCurveDisplay
            The display, which has been drawn.
        """
        y_true, y_pred = np.ravel(y_true), np.asarray(y_pred)
        groups = np.zeros(len(y_true)) if groups is None else np.ravel(groups)
        if y_pred.shape != (shape := (len(check_ratios(ratios)), len(y_true))):
            raise ValueError(
                f"y_pred has shape {y_pred.shape}, but {shape[0]} ratios and {shape[1]} true "
                f"labels call for {shape}. Give the ratios that it was predicted at."
            )
        if len(groups) != len(y_true):
            raise ValueError(
                f"groups has {len(groups)} values, but y_true {len(y_true)}. Give one for each."
            )
        members = [groups == group for group in np.unique(groups)]
        score = score_func or accuracy_score
        scores = np.array([[score(y_true[own], row[own]) for own in members] for row in y_pred])
        return cls(ratios=ratios, scores=scores, name=name, score_name=_named(score_func)).plot(ax)

    def plot(
        self, ax: "Axes | None" = None, *, spread: str | None = "std", **line_options: Any
    ) -> Self:
        """Draw the curve. Several can share one ``ax``, each with its own marker and dashes.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.
        spread : {"std", "range", None}, default="std"
            The band: one standard deviation about the mean, but no further than the splits' scores
            reach; all of their range; or none.
        **line_options
            Passed to ``ax.plot``.

        Returns
        -------
        self
            This display.
        """
        check_choice(spread, "spread", ("std", "range", None))
        ratios, scores = check_ratios(self.ratios), np.asarray(self.scores, dtype=float)
        if scores.ndim not in (1, 2) or len(scores) != len(ratios) or not scores.size:
            raise ValueError(
                f"scores has shape {scores.shape}, but it needs a row for each of the "
                f"{len(ratios)} ratios."
            )
        ratios, scores = np.sort(ratios), scores.reshape(len(ratios), -1)[ratios.argsort()]
        mean, low, high = scores.mean(axis=1), scores.min(axis=1), scores.max(axis=1)
        if spread == "std":
            low, high = np.clip(mean + np.outer([-1, 1], scores.std(axis=1)), low, high)

        ax = self._use(ax, 5, 3.6)
        from matplotlib.cbook import normalize_kwargs
        from matplotlib.lines import Line2D
        from matplotlib.ticker import PercentFormatter

        k = sum(line in _CURVES for line in ax.get_lines())
        style: dict[str, Any] = {"marker": MARKERS[k % len(MARKERS)], "linestyle": _DASHES[k % 4]}
        style |= {
            "markersize": 4,
            "markerfacecolor": "white" if k % 2 else None,
            "label": self.name,
        }
        style |= normalize_kwargs(line_options, Line2D)
        (self.line_,) = ax.plot(ratios, mean, **style)
        self.band_ = None
        if spread and scores.shape[1] > 1:
            colour = self.line_.get_color()
            self.band_ = ax.fill_between(ratios, low, high, color=colour, alpha=0.18, linewidth=0)
        ax.set(xlabel="Share of the recording observed", xlim=(0, 1.02))
        ax.set_ylabel(self.score_name, **literal(self.score_name))
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if self.score_name == "Accuracy" and not (scores > 1).any():
            ax.set_ylim(0, 1.02)
            ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.grid(alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)
        _CURVES[self.line_] = style["label"] is not None
        if _CURVES[self.line_]:  # the axes' other labelled artists follow, as usual
            lines = [line for line in ax.get_lines() if _CURVES.get(line)]
            named = [*lines, *(x for x in ax.get_legend_handles_labels()[0] if x not in lines)]
            add_legend(ax, named, [str(each.get_label()) for each in named])
        return self


def _named(score_func: Callable[..., float] | None) -> str:
    """Return an axis title for a measure: ``f1_score`` is "F1"."""
    name = getattr(score_func or accuracy_score, "__name__", "")
    name = name if name.isidentifier() else "score"
    return name.removesuffix("_score").replace("_", " ").strip().capitalize()
