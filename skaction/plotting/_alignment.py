"""An alignment on its cost matrix."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skaction._core import Array, FittedModel, public
from skaction._engine import FRAME_OPTIONS
from skaction.alignment import Alignment, align, expected_alignment, frame_cost_matrix
from skaction.plotting._canvas import (
    RED,
    Display,
    DisplayLabels,
    literal,
    name_of,
    require_matplotlib,
)
from skaction.prototypes import NearestPrototypeClassifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap


@public("skaction.plotting")
class AlignmentDisplay(Display):
    """The path between a query and a reference, on the costs between their frames.

    The reference is paler outside the matched span.

    Parameters
    ----------
    cost_matrix : array-like of shape (len(query), len(reference))
        The frame costs, as :func:`~skaction.alignment.frame_cost_matrix` gives them.
    alignment : Alignment
        What :func:`~skaction.alignment.align` returned.
    expected : array-like shaped as ``cost_matrix``, optional
        A soft metric's probability of each cell, drawn as a cloud around the path.
    reference_name : str, default="Reference"
        The title of the reference's axis.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        What was drawn on.
    image_ : AxesImage
        The frame costs.
    line_ : Line2D
        The path.

    See Also
    --------
    skaction.alignment.align : Compute the path.
    ExplanationDisplay : Which joints and frames speak for an answer.

    Examples
    --------
    >>> from skaction.plotting import AlignmentDisplay
    >>> display = AlignmentDisplay.from_recordings([0, 1], [0, 1, 2], metric="oe_dtw")
    >>> display.alignment.end
    2
    """

    def __init__(
        self,
        *,
        cost_matrix: ArrayLike,
        alignment: Alignment,
        expected: Array | None = None,
        reference_name: str = "Reference",
    ) -> None:
        self.cost_matrix = cost_matrix
        self.alignment = alignment
        self.expected = expected
        self.reference_name = reference_name

    @classmethod
    def from_recordings(
        cls,
        query: ArrayLike,
        reference: ArrayLike,
        *,
        expected: bool = False,
        reference_name: str = "Reference",
        ax: "Axes | None" = None,
        **options: Any,
    ) -> Self:
        """Align two recordings.

        Parameters
        ----------
        query, reference : array-like
            The two recordings.
        expected : bool, default=False
            Also draw :func:`~skaction.alignment.expected_alignment`. It needs a soft metric.
        reference_name : str, default="Reference"
            The title of the reference's axis.
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.
        **options
            Those of :func:`~skaction.alignment.align`.

        Returns
        -------
        AlignmentDisplay
            The display, which has been drawn.
        """
        require_matplotlib()
        options = {key: value for key, value in options.items() if value is not None}
        alignment = align(query, reference, **options)
        frame_options = {key: options[key] for key in FRAME_OPTIONS if key in options}
        return cls(
            cost_matrix=frame_cost_matrix(query, reference, **frame_options),
            alignment=alignment,
            expected=expected_alignment(query, reference, **options) if expected else None,
            reference_name=reference_name,
        ).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        recording: ArrayLike,
        *,
        expected: bool = False,
        display_labels: DisplayLabels | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Align a whole or partial recording with its nearest prototype, as the model does.

        Parameters
        ----------
        estimator : fitted NearestPrototypeClassifier, or a pipeline or search that ends in one
            The model whose features and options are used.
        recording : array-like
            The query.
        expected : bool, default=False
            As in :meth:`from_recordings`.
        display_labels : sequence or dict, optional
            The classes' names, looked up by label, such as a loader's ``target_names``.
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        AlignmentDisplay
            The display, which has been drawn.
        """
        view = FittedModel(estimator)
        model = view.final
        if not isinstance(model, NearestPrototypeClassifier):
            raise ValueError(
                f"The model ends in {type(model).__name__}, but this needs a "
                "NearestPrototypeClassifier. For any two recordings, use from_recordings."
            )
        (query,) = view.transform([recording])
        nearest = model.kneighbors([query], 1)[1][0, 0]
        name = name_of(model.prototype_labels_[nearest], display_labels)
        return cls.from_recordings(
            query,
            model.prototypes_[nearest],
            expected=expected,
            reference_name=("Nearest prototype:\n" if len(name) > 10 else "Nearest prototype: ")
            + name,
            ax=ax,
            gamma=model.gamma_,
            steps=model.steps_,
            min_length=model.min_length_,
            **model.options_,
        )

    def plot(
        self, ax: "Axes | None" = None, *, cmap: "str | Colormap" = "Blues_r", colorbar: bool = True
    ) -> Self:
        """Draw the matrix, with the query's frames going up.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.
        cmap : str or Colormap, default="Blues_r"
            The colours of the frame costs.
        colorbar : bool, default=True
            Whether to draw their scale.

        Returns
        -------
        self
            This display.
        """
        costs, (cost, _, start, end, path) = np.asarray(self.cost_matrix), self.alignment
        n, m = costs.shape
        ax = self._use(ax, 5, float(np.clip(3.8 * n / m + 0.8, 2.4, 4.6)))
        from matplotlib.colors import LinearSegmentedColormap
        from matplotlib.patheffects import withStroke
        from matplotlib.ticker import MaxNLocator

        cells: dict[str, Any] = {"origin": "lower", "aspect": "auto"}
        self.image_ = ax.imshow(costs, cmap=cmap, **cells)
        if self.expected is not None:
            cloud = LinearSegmentedColormap.from_list("cloud", ["#FFC20A00", "#FFC20AFF"])
            # The root lets the unlikely cells show.
            ax.imshow(np.sqrt(self.expected), cmap=cloud, vmin=0, vmax=1, **cells)
        halo = [withStroke(linewidth=3.5 if self.expected is None else 2.4, foreground="white")]
        (self.line_,) = ax.plot(
            *path.T[::-1],
            color=RED,
            marker="o",
            markersize=4,
            markevery=[0, -1][: len(path)],
            path_effects=halo,
        )
        title = "No path exists"
        if len(path):
            title = f"Cost {cost:.3g}, over frames {start}–{end - 1} of {m}"
            for first, last in [(0, start), (end, m)]:
                if last > first:
                    ax.axvspan(first - 0.5, last - 0.5, color="white", alpha=0.4, linewidth=0)
        ax.set(xlim=(-0.5, m - 0.5), ylim=(-0.5, n - 0.5), ylabel="Query (frame)")
        ax.set_title(title, loc="left", fontsize="small")
        ax.set_xlabel(f"{self.reference_name} (frame)", **literal(self.reference_name))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        if colorbar:
            self.figure_.colorbar(self.image_, ax=ax, label="Frame cost", pad=0.02)
        return self
