"""Users' words reach the picture as they were typed."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from skaction import NearestPrototypeClassifier
from skaction.graphs import Explanation
from skaction.plotting import (
    AlignmentDisplay,
    ExplanationDisplay,
    ForecastDisplay,
    GraphMatchDisplay,
    ObservationCurveDisplay,
    PatternDisplay,
    TimelineDisplay,
)
from tests.plotting.test_explanations import made_up

# matplotlib's default font lacks の, and another that comes with it has it.
WORDS = r"_pay $5 or $\frac{ & 10% café прыжок άλμα の"


def curve(words):
    return ObservationCurveDisplay(ratios=[1], scores=[1], name=words, score_name=words).plot()


def alignment(words):
    model = NearestPrototypeClassifier().fit([[0, 1, 2], [5, 5]], [words, "other"])
    return AlignmentDisplay.from_estimator(model, [0, 1])


def timeline(words):
    return TimelineDisplay.from_predictions([(words, 0, 5)], [(words + "2", 1, 4)])


def pattern(words):
    return PatternDisplay.from_recording([range(34)], skeleton="coco", title=words)


def graphs(words):
    import networkx as nx

    graph = nx.Graph(fps=30, n_frames=30)
    graph.add_node(words, label=words, kind="object")
    match = Explanation(0, words, 0.0, 0.0, {words: words}, {words: 0.0}, [], [], 0)
    return GraphMatchDisplay(query=graph, reference=graph, explanation=match).plot()


def explanation(words):
    table = pd.DataFrame(np.zeros((40, 8)), columns=[*"abcdefg", words])
    return ExplanationDisplay.from_evidence(made_up(table, None, label=words), table)


def animation(words):
    model = NearestPrototypeClassifier().fit([[0, 1, 2], [5, 5]], [words, "other"])
    return ForecastDisplay.from_estimator(model, [0, 1])


def reasons(words):
    return TimelineDisplay.from_predictions(None, [], rejected=[("a", 0, 5, 0.5, words)])


def written(figure):
    """Return each run of text in the figure's SVG. Mathtext would come in pieces."""
    from matplotlib import rc_context

    file = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    nodes = ElementTree.fromstring(file.getvalue()).findall(".//{*}text")
    return [node.text or "" for node in nodes]


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize(
    ("draw", "count"),
    [
        (curve, 2),
        (alignment, 1),
        (timeline, 2),
        (pattern, 1),
        (graphs, 3),
        (explanation, 3),
        (animation, 1),
        (reasons, 1),
    ],
)
def test_labels_are_drawn_as_typed_with_a_glyph_for_each_letter(draw, count):
    figure = draw(WORDS).figure_
    figure.canvas.draw()
    assert sum(WORDS in text for text in written(figure)) == count


def test_a_letter_that_no_font_has_is_warned_of():
    with pytest.warns(UserWarning, match="Glyph"):
        timeline("\U0010fffd").figure_.canvas.draw()


def test_a_shared_legend_keeps_earlier_curves_and_the_users_own_lines():
    ax = curve("_first $a$").ax_
    ax.axhline(0.1, label="chance")
    ax.axhline(0.2, label="_hidden")
    ObservationCurveDisplay(ratios=[1], scores=[1]).plot(ax)
    ObservationCurveDisplay(ratios=[1], scores=[1], name="_second").plot(ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == ["_first $a$", "_second", "chance"]
    assert set(names) <= set(written(ax.figure))
