import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from skaction import (
    Entity,
    GTFClassifier,
    HoPTransformer,
    NearestPrototypeClassifier,
    NextStep,
    Scene,
)
from skaction.alignment import align
from skaction.datasets import make_scenes, make_streams
from skaction.evaluation import observation_curve
from skaction.plotting import (
    AlignmentDisplay,
    GraphMatchDisplay,
    ObservationCurveDisplay,
    PatternDisplay,
    TimelineDisplay,
)
from skaction.preprocessing import PoseFeatures, RemoveMeanPose, Skeleton
from skaction.streaming import spot


@pytest.fixture(scope="module")
def model(gestures):
    steps = PoseFeatures(skeleton=gestures.skeleton), NearestPrototypeClassifier()
    return make_pipeline(*steps).fit(gestures.data[:32], gestures.target[:32])


@pytest.fixture(scope="module")
def scenes():
    return make_scenes(25)


def heights(band, x):
    points = band.get_paths()[0].vertices
    own = points[points[:, 0] == x, 1]
    return own.min(), own.max()


def test_a_curve_shows_the_mean_of_the_cross_validated_scores(model, gestures):
    data, options = (model, gestures.data, gestures.target), {"groups": gestures.groups, "cv": 2}
    display = ObservationCurveDisplay.from_estimator(*data, ratios=(0.5, 0.1), **options)
    scores = observation_curve(*data, ratios=(0.1, 0.5), **options)
    assert_allclose(display.line_.get_xydata(), np.c_[[0.1, 0.5], scores.mean(axis=1)])


def test_the_band_is_a_deviation_within_the_scores_or_their_range():
    display = ObservationCurveDisplay(ratios=[0.5, 1], scores=[[0, 0.5, 0.5, 1], [0.2, 1, 1, 1]])
    assert_allclose(heights(display.plot().band_, 0.5), 0.5 + np.array([-1, 1]) * 0.125**0.5)
    assert heights(display.band_, 1)[1] == 1
    assert heights(display.plot(spread="range", ms=2, c="red").band_, 0.5) == (0, 1)
    assert display.plot(spread=None).band_ is None


def test_predictions_are_scored_for_each_subject():
    display = ObservationCurveDisplay.from_predictions(
        list("abab"),
        [list("aaba"), list("abab")],
        groups=[7, 7, 9, 9],
        ratios=[0.5, 1],
        score_func=balanced_accuracy_score,
    )
    assert display.scores.tolist() == [[0.5, 0], [1, 1]]
    assert display.ax_.get_ylabel() == "Balanced accuracy"


def test_an_alignment_is_the_one_that_the_model_chose(model, gestures):
    query = gestures.data[41][:30]
    display = AlignmentDisplay.from_estimator(
        model, query, expected=True, display_labels=gestures.target_names
    )
    costs, _ = model[-1].kneighbors(model[:-1].transform([query]))
    assert display.alignment.cost == pytest.approx(costs[0, 0], rel=1e-4)
    assert gestures.target_names[model.predict([query])[0]] in display.ax_.get_xlabel()
    assert_allclose(display.expected.sum(axis=1), 1, atol=1e-6)


def test_the_path_lies_on_the_cheap_cells_with_the_query_going_up():
    query, reference = [3, 4, 5], [0, 1, 3, 4, 5, 9]
    display = AlignmentDisplay.from_recordings(query, reference, metric="obe_dtw")
    x, y = display.line_.get_data()
    assert_array_equal(np.c_[y, x], align(query, reference, metric="obe_dtw").path)
    assert display.image_.get_array()[y, x].tolist() == [0, 0, 0]


def test_a_missing_path_is_said():
    display = AlignmentDisplay.from_recordings([0, 1], np.arange(9), metric="dtw", band=1)
    display.figure_.canvas.draw()
    assert display.ax_.get_title("left") == "No path exists"


def test_a_timeline_puts_each_segment_on_its_row_in_seconds():
    true, found = [("b", 40, 60), ("a", 0, 20)], [("c", 10, 30)]
    display = TimelineDisplay.from_predictions(true, found, fps=10, n_frames=100)
    assert [text.get_text() for text in display.ax_.get_yticklabels()] == ["a", "b", "c"]
    bars = display.true_bars_.get_paths() + display.found_bars_.get_paths()
    boxes = [bar.get_extents() for bar in bars]
    assert_allclose([(b.x0, b.x1, b.y0 + b.y1) for b in boxes], [(0, 2, 0), (4, 6, 2), (1, 3, 4)])
    assert display.ax_.get_xlim() == (0, 10)


def test_a_timeline_shows_what_spot_finds(model, gestures):
    stream = make_streams(gestures.data[32:36], gestures.target[32:36], pause=10).streams[0]
    display = TimelineDisplay.from_estimator(model, stream)
    assert display.found == spot(model, stream)
    assert len(display.found_bars_.get_paths()) == len(display.found) > 0


def test_a_timeline_draws_the_likely_next_steps_after_the_present():
    steps = [("b", 0.7, 20, (10, 40)), (None, 0.29, 5, (0, 10)), ("c", 0.01, 9, (5, 900))]
    steps = [NextStep(*step) for step in steps]
    display = TimelineDisplay.from_predictions(None, [("a", 0, 50)], next_steps=steps, fps=10)
    assert [text.get_text() for text in display.ax_.get_yticklabels()] == ["a", "b", "(end)"]
    boxes = [bar.get_extents() for bar in display.expected_bars_.get_paths()]
    assert_allclose([(b.x0, b.x1, b.y0 + b.y1) for b in boxes], [(6, 9, 2), (5, 6, 4)])
    assert [text.get_text() for text in display.ax_.texts] == ["70%", "29%"]
    assert 9 < display.ax_.get_xlim()[1] < 11


def test_a_timelines_scores_stay_clear_of_the_class_names():
    weak = [("a long name for a class" * 2, start, start + 2, 0.4, "weak") for start in (0, 998)]
    display = TimelineDisplay.from_predictions(None, [], rejected=weak)
    display.figure_.canvas.draw()
    first, last = (text.get_window_extent() for text in display.ax_.texts)
    assert display.ax_.bbox.x0 - 0.5 <= first.x0 < last.x1 <= display.ax_.bbox.x1 + 0.5


def test_a_timeline_may_be_empty():
    display = TimelineDisplay.from_predictions([], [])
    display.figure_.canvas.draw()
    assert display.labels_ == []


def strip(frames, skeleton="kinect_v1", **options):
    display = PatternDisplay.from_recording(frames, skeleton=skeleton, azimuth=0, **options)
    return np.array([bones.get_segments() for bones in display.bones_])


def test_a_strip_stands_upright_whatever_the_axes_units_and_shape(gestures):
    clip = gestures.data[0]
    upright = strip(clip)
    assert upright.shape == (8, 19, 2, 2)
    for same in (clip * [1, -1, 1], clip[..., [0, 2, 1]], clip[..., :2] * [1, -1]):
        assert_allclose(strip(same), upright, atol=1e-12)
    assert_allclose(strip(1000 * clip.reshape(len(clip), -1)), 1000 * upright, atol=1e-9)
    assert_allclose(np.diff(strip(clip, up="-y")[..., 1]), -np.diff(upright[..., 1]), atol=1e-12)


def test_a_strip_leaves_out_lost_joints_and_draws_virtual_ones():
    frames = np.random.default_rng(0).normal(size=(3, 17, 2))
    frames[1], frames[2, 9] = np.nan, np.nan
    display = PatternDisplay.from_recording(frames, skeleton="coco")
    display.figure_.canvas.draw()
    n_bones = len(Skeleton.named("coco").bones)
    whole = [sum(len(bone) == 2 for bone in bones.get_segments()) for bones in display.bones_]
    assert whole == [n_bones, 0, n_bones - 1]


def test_a_pattern_is_drawn_itself_or_as_the_raw_window_most_like_it(gestures):
    X, options = gestures.data[:8], {"pattern": -1, "skeleton": "kinect_v1"}
    hop = HoPTransformer(max_length=5).fit(X)
    assert PatternDisplay.from_estimator(hop, **options).frames is hop.codebook_[-1]

    miner = make_pipeline(RemoveMeanPose(), HoPTransformer(max_length=5)).fit(X)
    with pytest.raises(ValueError, match=r"After RemoveMeanPose.*Pass the raw recordings"):
        PatternDisplay.from_estimator(miner, **options)
    pattern, lam = miner[-1].codebook_[-1], miner[-1].lam_

    def similarity(place):
        clip, t = place
        window = (clip - clip.mean(axis=0))[t : t + len(pattern)].reshape(pattern.shape)
        return np.exp(-lam * np.linalg.norm(window - pattern, axis=1)).mean()

    clip, t = max(((c, t) for c in X for t in range(len(c) - len(pattern) + 1)), key=similarity)
    drawn = PatternDisplay.from_estimator(miner, X, **options).frames
    assert_array_equal(drawn, clip[t : t + len(pattern)])


def test_a_graph_match_shows_each_pair_and_next_object(scenes):
    X, query = scenes.data[:24], scenes.data[24].head(20)
    gtf = GTFClassifier().fit(X, scenes.target[:24])
    display = GraphMatchDisplay.from_estimator(gtf, query, X, display_labels=scenes.target_names)
    (match,), (objects,) = gtf.explain([query]), gtf.predict_next_objects([query])
    assert {a: b for a, b in display.rows_ if a and b} == match.pairs
    assert {a for a, _ in display.rows_ if a} == {entity.name for entity in query.entities}
    places = {text.get_text(): text.get_position() for text in display.ax_.texts}
    assert scenes.target_names[match.label] in places
    assert display.rows_[places["1"][1]][0] == objects[0].name
    with pytest.raises(ValueError, match="not what the model was fitted on"):
        GraphMatchDisplay.from_estimator(gtf, query, X[:20])


def test_a_model_without_active_marks_shows_no_next_objects(scenes):
    X = [
        Scene([Entity(e.name, e.label, e.track, kind=e.kind) for e in scene.entities], fps=30)
        for scene in scenes.data[:3]
    ]
    display = GraphMatchDisplay.from_estimator(GTFClassifier().fit(X, [0, 1, 2]), X[1], X)
    assert (display.explanation.reference, display.next_objects) == (1, [])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: ObservationCurveDisplay(ratios=[1], scores=[1, 1]).plot(), "row for each"),
        (lambda: ObservationCurveDisplay.from_predictions([0], [[0]]), "Give the ratios"),
        (lambda: TimelineDisplay.from_predictions(None, [("a", 5, 2)]), "start < end"),
        (lambda: TimelineDisplay.from_predictions(None, [[("a", 0, 2)]] * 2), "shows one"),
        (lambda: TimelineDisplay(found=[("a", 0, 2)], display_labels=["x"]).plot(), "no index"),
        (lambda: PatternDisplay.from_recording(np.ones((2, 7)), skeleton="coco"), "17 joints"),
        (lambda: PatternDisplay(frames=np.full((2, 34), np.nan), skeleton="coco").plot(), "seen"),
        (lambda: PatternDisplay.from_estimator(None, pattern=0, skeleton="coco"), "no HoP"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(draw, message):
    import matplotlib.pyplot as plt

    with pytest.raises(ValueError, match=message):
        draw()
    assert not plt.get_fignums()


def test_without_matplotlib_the_extra_is_named_before_any_work(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib", None)
        with pytest.raises(ImportError, match=r'pip install "skaction\[plot\]"'):
            ObservationCurveDisplay.from_estimator(None, None, None)
        with pytest.raises(ImportError, match=r"skaction\[plot\]"):
            TimelineDisplay.from_predictions([], [])


def test_rejected_candidates_show_their_span_score_and_reason():
    candidates = [
        ("a", 0, 20, 0.9, None),
        ("b", 40, 60, 0.41, "too weak"),
        ("b", 42, 62, 0.2, "too short"),
        ("a", 40, 60, 0.3, "too weak"),
        ("a", 500, 900, 0.1, "too weak"),
    ]
    ax = TimelineDisplay.from_predictions(None, [("a", 0, 20)], rejected=candidates, fps=10).ax_
    assert [text.get_text() for text in ax.texts] == ["0.41", "0.30", "0.10"]
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["Found", "Rejected: too weak", "Rejected: too short"]
    assert [line.get_xydata().round().tolist() for line in ax.lines] == [
        [[5, 1], [5, 0], [70, 0]],
        [[5, 1]],
    ]
    assert ax.lines[0].get_marker() != ax.lines[1].get_marker()
    assert ax.get_xlim() == (0, 90)


@pytest.mark.parametrize("layout", ["constrained", "tight", None])
def test_in_a_papers_column_curves_differ_without_colour_and_the_legend_covers_nothing(layout):
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(3.5, 2.6), layout=layout)
    for name in "Open end (oe_soft_dtw)", "Closed end (dtw)", "Patterns", "Graphs":
        ObservationCurveDisplay(ratios=[0.1, 1], scores=[0.2, 0.9], name=name).plot(ax)
    figure.canvas.draw()
    assert len({line.get_marker() for line in ax.lines}) == 4
    assert len({line.get_linestyle() for line in ax.lines}) == 4
    box = ax.get_legend().get_window_extent()
    assert min(box.x0, box.y0, figure.bbox.x1 - box.x1) >= 0
    assert box.y1 <= ax.xaxis.label.get_window_extent().y0
