"""A scene's graph beside the one that it matches."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Self

from sklearn.base import BaseEstimator

from skaction._core import FittedModel, public
from skaction._scenes import Scene, check_scenes
from skaction.graphs import Explanation, GTFClassifier, NextObject
from skaction.plotting._canvas import BLUE, GREY, ORANGE, Display, DisplayLabels, literal, name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from networkx import Graph

_EDGES_PER_NODE = 3
_BULGE = 0.15  # of the longest edge, where the graphs stand 1 apart


@public("skaction.plotting")
class GraphMatchDisplay(Display):
    """A scene's graph, the training scene's that it matches, and the objects expected next.

    Squares are joints and circles objects; hollow ones are unmatched. A line across joins a matched
    pair and gives its weight W. Arcs join each node to the three of its own scene that are most
    like it, and are thicker where the weight is lower.

    Parameters
    ----------
    query, reference : networkx.Graph
        As :meth:`skaction.Scene.to_networkx` returns them.
    explanation : Explanation
        The match between the two, from :meth:`skaction.GTFClassifier.explain`.
    next_objects : sequence of NextObject, default=()
        The objects that are expected, in order of use.
    display_labels : sequence or dict, optional
        The classes' names, looked up by label, such as a loader's ``target_names``.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
    rows_ : list of tuple
        From the top, the names of the query's and the reference's node, or ``None`` for no node.

    See Also
    --------
    skaction.GTFClassifier.explain : The match as numbers.
    ExplanationDisplay : The joints and moments behind an answer about a recording.

    Examples
    --------
    >>> from skaction import GTFClassifier
    >>> from skaction.datasets import make_scenes
    >>> from skaction.plotting import GraphMatchDisplay
    >>> scenes = make_scenes(37)
    >>> X, query = scenes.data[:36], scenes.data[36].head(20)
    >>> gtf = GTFClassifier().fit(X, scenes.target[:36])
    >>> [item.label for item in GraphMatchDisplay.from_estimator(gtf, query, X).next_objects]
    ['bottle', 'cup']
    """

    def __init__(
        self,
        *,
        query: "Graph",
        reference: "Graph",
        explanation: Explanation,
        next_objects: Sequence[NextObject] = (),
        display_labels: DisplayLabels | None = None,
    ) -> None:
        self.query = query
        self.reference = reference
        self.explanation = explanation
        self.next_objects = next_objects
        self.display_labels = display_labels

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        scene: Scene,
        X_train: Sequence[Scene],
        *,
        reference: int | None = None,
        display_labels: DisplayLabels | None = None,
        ax: "Axes | None" = None,
    ) -> Self:
        """Match a whole or partial scene.

        Parameters
        ----------
        estimator : fitted GTFClassifier, or a pipeline or search that ends in one
            The model whose match is shown.
        scene : Scene
            The scene so far.
        X_train : scenes
            Those that the model was fitted on, in the same order: it does not keep their tracks.
        reference : int, optional
            The index of the one to show; by default, the one that gives the prediction.
        display_labels : sequence or dict, optional
            The classes' names, looked up by label.
        ax : matplotlib Axes, optional
            Where to draw; by default, on a new figure.

        Returns
        -------
        GraphMatchDisplay
            The display, drawn.
        """
        view = FittedModel(estimator)
        model = view.final
        if not isinstance(model, GTFClassifier):
            raise ValueError(
                f"The model ends in {type(model).__name__}, but this needs a GTFClassifier."
            )
        query = check_scenes(view.transform([scene]))
        scenes = check_scenes(view.transform(X_train))
        (explanation,) = model.explain(query, reference=reference)
        names = {*explanation.pairs.values(), *explanation.inserted}
        if len(scenes) != model.distances(query).shape[1] or not names <= {
            entity.name for entity in scenes[explanation.reference].entities
        }:
            raise ValueError(
                "X_train is not what the model was fitted on. Pass those scenes, in the same order."
            )
        marked = any(
            entity.kind == "object" and entity.active is not None
            for each in scenes
            for entity in each.entities
        )
        as_fitted = model.get_params() | model.options_
        options = {key: as_fitted[key] for key in ("lam", "metric", "synsets", "similarity")}
        return cls(
            query=query[0].to_networkx(**options),
            reference=scenes[explanation.reference].to_networkx(**options),
            explanation=explanation,
            next_objects=model.predict_next_objects(query)[0] if marked else [],
            display_labels=display_labels,
        ).plot(ax)

    def plot(self, ax: "Axes | None" = None) -> Self:
        """Draw the query on the left and the reference on the right, a matched pair a row.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default, on a new figure.

        Returns
        -------
        self
            The display, drawn.
        """
        match = self.explanation
        activity = name_of(match.label, self.display_labels)
        self.rows_: list[tuple[Hashable, Hashable]] = sorted(
            match.pairs.items(), key=lambda pair: self.query.nodes[pair[0]]["kind"] != "joint"
        )
        self.rows_ += [(name, None) for name in match.deleted]
        self.rows_ += [(None, name) for name in match.inserted]

        ax = self._use(ax, 5, min(0.6 + 0.34 * len(self.rows_), 40))
        for row, (ours, theirs) in enumerate(self.rows_):
            if ours is not None and theirs is not None:
                ax.plot([0, 1], [row, row], color=GREY, linewidth=0.8, linestyle=":", zorder=1)
                self._write(0.5, row, f"{match.weights[str(ours)]:.3f}", "center", "x-small", GREY)
        self._draw_graph(self.query, 0)
        self._draw_graph(self.reference, 1)
        self._mark_next_objects()
        seen = self.query.graph["n_frames"] / self.query.graph["fps"]
        reached = (match.reference_frame + 1) / self.reference.graph["n_frames"]
        heads = [
            ("Scene so far", f"{seen:.1f} s observed"),
            (activity, f"training scene {match.reference}, {reached:.0%} through"),
        ]
        for x, align, (title, note) in zip((-_BULGE, 1 + _BULGE), ("left", "right"), heads):
            self._write(x, -1.4, title, align, "medium")
            self._write(x, -0.8, note, align, "x-small", GREY)
        ax.set(xlim=(-_BULGE - 0.03, 1 + _BULGE + 0.03), ylim=(len(self.rows_) - 0.4, -1.75))
        ax.set_axis_off()
        return self

    def _draw_graph(self, graph: "Graph", side: int) -> None:
        from matplotlib.patches import Arc

        rows = {pair[side]: row for row, pair in enumerate(self.rows_) if pair[side] is not None}
        edges: dict[tuple[int, int], float] = {}
        for name, row in rows.items():
            own = sorted((e["weight"], rows[to]) for to, e in graph[name].items() if to in rows)
            edges |= {(min(row, to), max(row, to)): w for w, to in own[:_EDGES_PER_NODE]}
        low, high = min(edges.values(), default=0), max(edges.values(), default=0)
        for (top, bottom), weight in edges.items():
            alike = (high - weight) / (high - low) if high > low else 0.5
            width = 2 * _BULGE * ((bottom - top) / len(self.rows_)) ** 0.8
            centre, turn = (side, (top + bottom) / 2), 180 * side
            arc = Arc(centre, width, bottom - top, theta1=90 - turn, theta2=270 - turn)
            arc.set(color=BLUE, linewidth=0.6 + 1.4 * alike, alpha=0.25 + 0.45 * alike)
            self.ax_.add_patch(arc)
        for name, row in rows.items():
            matched = None not in self.rows_[row]
            self.ax_.plot(
                side,
                row,
                marker="s" if graph.nodes[name]["kind"] == "joint" else "o",
                markersize=8,
                color=BLUE if matched else GREY,
                markerfacecolor=BLUE if matched else "white",
            )
            label = graph.nodes[name]["label"]
            words = str(name) if label.lower() in str(name).lower() else f"{label} ({name})"
            x, align = (0.955, "right") if side else (0.045, "left")
            self._write(x, row, words, align, "small", None if matched else GREY)

    def _mark_next_objects(self) -> None:
        rows = {name: row for row, (name, _) in enumerate(self.rows_)}
        uses: dict[int, list[tuple[int, NextObject]]] = {}
        for turn, item in enumerate(self.next_objects, 1):
            uses.setdefault(rows[item.name], []).append((turn, item))
        for row, own in uses.items():
            self.ax_.plot(0, row, marker="o", markersize=12, color=ORANGE)
            self.ax_.text(0, row, str(own[0][0]), ha="center", va="center_baseline", size="small")
            note = ", ".join(
                f"{'next' if turn == 1 else 'then'} in {item.seconds_until:.1f} s "
                f"({item.confidence:.0%})"
                for turn, item in own
            )
            self.ax_.text(0.045, row + 0.46, note, va="center", size="x-small", color="#7A4700")

    def _write(
        self, x: float, y: float, words: str, align: str, size: str, colour: str | None = None
    ) -> None:
        """Write on a patch of the background, which hides the line behind."""
        patch = {"facecolor": self.figure_.get_facecolor(), "linewidth": 0, "pad": 1}
        self.ax_.text(
            x,
            y,
            words,
            size=size,
            color=colour,
            ha=align,
            va="center",
            bbox=patch,
            **literal(words),
        )
