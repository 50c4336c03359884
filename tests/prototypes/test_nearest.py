import pickle
import tracemalloc

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from skaction import NearestPrototypeClassifier
from skaction.alignment import pairwise_costs
from skaction.evaluation import EarlyAccuracy, forecast, truncate
from skaction.preprocessing import FillGaps, PoseFeatures
from tests.alignment.naive import METRICS
from tests.alignment.test_costs import recordings


def pipeline(**options):
    return make_pipeline(PoseFeatures(skeleton="kinect_v1"), NearestPrototypeClassifier(**options))


def test_scikit_learns_checks_run_and_pass():
    results = check_estimator(NearestPrototypeClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) >= 50


@pytest.mark.parametrize("metric", METRICS)
def test_the_answer_is_the_least_of_pairwise_costs_at_lengths_never_fitted(metric):
    X, y = recordings(0, 40, 20, shortest=8), np.arange(40) % 5
    queries = [np.zeros((1, 3)), *recordings(1, 10, 45)]
    model = NearestPrototypeClassifier(metric=metric).fit(X, y)
    options = {"gamma": model.gamma_, "steps": model.steps_, "min_length": model.min_length_}
    costs = pairwise_costs(queries, X, metric=metric, **options)
    assert_array_equal(model.predict(queries), y[costs.argmin(axis=1)])
    assert_array_equal(model.kneighbors(queries, 3)[0], np.sort(costs)[:, :3])
    assert_array_equal(model.forecast(queries).label, model.predict(queries))


@pytest.mark.parametrize(
    ("metric", "steps"), [("obe_dtw", "asymmetric"), ("oe_soft_dtw", "asymmetric"), ("dtw", None)]
)
def test_auto_steps_are_asymmetric_for_open_ends(metric, steps):
    assert NearestPrototypeClassifier(metric=metric).fit([[1, 2]], [0]).steps_ == steps


@pytest.mark.parametrize("n_neighbors", [1, 2, 5])
@pytest.mark.parametrize("kind", ["random", "tied", "constant", "huge"])
def test_probabilities_sum_to_one_and_their_argmax_is_predict(n_neighbors, kind):
    change = {
        "random": np.array,
        "tied": np.sign,
        "constant": np.ones_like,
        "huge": lambda x: x * 1e80,
    }
    X = [change[kind](x) for x in recordings(2, 60, 4, width=1)]
    model = NearestPrototypeClassifier(n_neighbors=n_neighbors).fit(X[:30], 3 - np.arange(30) % 4)
    probabilities = model.predict_proba(X[30:])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() >= 0
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X[30:]))
    assert np.isfinite(model.forecast(X[30:])[1:]).all()


def test_one_neighbour_gives_graded_probabilities():
    model = NearestPrototypeClassifier().fit([[0.0], [1.0]], ["a", "b"])
    near, nearer = model.predict_proba([[0.49], [0.4]])[:, 0]
    assert 0.5 < near < nearer < 1


def test_neighbours_vote_and_the_nearest_class_wins_a_tie():
    X, y = [[0.0], [1.0], [1.1]], ["z", "a", "a"]
    answers = [NearestPrototypeClassifier(n_neighbors=k).fit(X, y).predict([[0]]) for k in (2, 3)]
    assert np.ravel(answers).tolist() == ["z", "a"]


def test_soft_costs_below_zero_are_kept_and_ranked():
    model = NearestPrototypeClassifier(metric="soft_dtw", gamma=5).fit(
        [np.full(9, 0.5), np.zeros(9)], ["far", "same"]
    )
    costs, indices = model.kneighbors([np.zeros(9)], 2)
    assert costs[0, 0] < costs[0, 1] < 0
    assert indices.tolist() == [[1, 0]]
    assert model.predict_proba([np.zeros(9)])[0, 1] > 0.5


@pytest.mark.parametrize("method", ["predict", "predict_proba", "forecast"])
def test_a_query_with_no_path_is_an_error_and_not_class_zero(method):
    model = NearestPrototypeClassifier(metric="dtw", band=1).fit([np.zeros(9), np.ones(9)], [0, 1])
    with pytest.raises(ValueError, match=r"No path joins X\[40\].*Widen the band"):
        getattr(model, method)([np.ones(9)] * 40 + [np.ones(3)])


def test_prototypes_with_no_path_do_not_vote():
    X, y = [np.zeros(9), np.zeros(9), np.ones(3)], [0, 0, 1]
    model = NearestPrototypeClassifier(metric="dtw", band=1, n_neighbors=3).fit(X, y)
    assert model.predict([np.ones(3)]) == [1]
    assert model.predict_proba([np.ones(3)]).tolist() == [[0, 1]]


@pytest.mark.parametrize("prototypes", ["medoids", "barycenters"])
def test_reduced_prototypes_find_each_mode_of_a_class(prototypes):
    levels = [0, 1, 2, 20, 21, 22, 50]
    X = [np.full(5, level) for level in levels]
    model = NearestPrototypeClassifier(prototypes=prototypes, n_prototypes=2)
    model.fit(X, ["a"] * 6 + ["b"])
    assert model.prototype_labels_.tolist() == ["a", "a", "b"]
    assert_allclose([frames.mean() for frames in model.prototypes_], [1, 21, 50])


def test_a_barycentre_is_an_average_and_not_a_member():
    model = NearestPrototypeClassifier(prototypes="barycenters", n_prototypes=1)
    model.fit([np.full(4, level) for level in (0, 1, 5)], [0, 0, 0])
    assert_allclose(model.prototypes_[0], 2)


@pytest.mark.parametrize("options", [{}, {"prototypes": "medoids"}, {"frame_cost": "sqeuclidean"}])
def test_millimetres_give_what_metres_give(gestures, options):
    X, y = gestures.data, gestures.target
    metres, millimetres = (
        forecast(pipeline(**options).fit(X[:32] * unit, y[:32]), truncate(X[32:] * unit, 0.3))
        for unit in (1, 1000)
    )
    assert_allclose(metres, millimetres)


def test_the_object_channel_separates_actions_that_the_body_does_not():
    def clip(kind):
        frames = np.column_stack([np.arange(6.0), np.arange(6.0) + kind / 9, np.full(6, kind)])
        frames[:2, 1:] = np.nan
        return frames

    model = NearestPrototypeClassifier(channels=[[0], [1, 2]], class_columns=[2])
    model.fit([clip(0), clip(1)], ["cup", "book"])
    assert model.predict([clip(1), clip(0)]).tolist() == ["book", "cup"]


def test_fit_builds_no_square_matrix():
    X = list(np.random.default_rng(0).normal(size=(8000, 3, 1)))
    NearestPrototypeClassifier().fit(X[:4], [0, 1, 0, 1])
    tracemalloc.start()
    NearestPrototypeClassifier().fit(X, np.arange(8000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 / 4


def test_changing_the_training_data_afterwards_changes_nothing():
    X = [np.zeros((3, 1)), np.ones((3, 1))]
    model = NearestPrototypeClassifier().fit(X, [0, 1])
    X[0] += 9
    assert model.predict([[0.0]]) == [0]


def test_a_failed_fit_leaves_the_model_as_it_was():
    model = NearestPrototypeClassifier()
    with pytest.raises(ValueError, match="y has 1"):
        model.fit([[0], [1]], [0])
    with pytest.raises(NotFittedError):
        model.predict([[0]])
    model.fit([[0], [1]], ["a", "b"])
    with pytest.raises(ValueError, match="y has 1"):
        model.fit([np.ones((2, 5))] * 2, [0])
    assert model.predict([[1]]) == ["b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "euclid"}, "metric='euclid' is unknown"),
        ({"gamma": -0.1}, "gamma must be .* at least 0"),
        ({"gamma": "auto"}, "Choose from 'scale'"),
        ({"n_neighbors": 3}, "only 2 prototypes"),
        ({"prototypes": "mean"}, "prototypes='mean' is unknown"),
        ({"n_jobs": 0}, "n_jobs must not be 0"),
    ],
)
def test_bad_parameters_are_refused_in_fit(options, message):
    with pytest.raises(ValueError, match=message):
        NearestPrototypeClassifier(**options).fit([[0], [1]], [0, 1])


def test_a_query_of_the_wrong_width_is_named():
    model = NearestPrototypeClassifier().fit([np.ones((3, 60))], [0])
    with pytest.raises(ValueError, match=r"X\[1\] has 57 features per frame, but .* fitted on 60"):
        model.predict([np.ones((3, 60)), np.ones((3, 57))])


@pytest.mark.parametrize("routing", [False, True])
def test_a_grid_search_over_gamma_is_the_same_in_two_processes(gestures, routing):
    def search(n_jobs):
        return GridSearchCV(
            pipeline(),
            {"nearestprototypeclassifier__gamma": [0.01, 1e3]},
            scoring=EarlyAccuracy(ratios=(0.2, 0.5, 1.0)),
            cv=GroupKFold(4),
            n_jobs=n_jobs,
            error_score="raise",
        ).fit(list(gestures.data), gestures.target, groups=gestures.groups)

    with sklearn.config_context(enable_metadata_routing=routing):
        one, two = search(None), search(2)
    scores = one.cv_results_["mean_test_score"]
    assert_array_equal(scores, two.cv_results_["mean_test_score"])
    assert scores[0] > scores[1]
    assert_array_equal(forecast(two, gestures.data).label, gestures.target)


def test_threads_clones_and_pickles_give_the_same_answers(gestures):
    X, y = list(gestures.data), gestures.target
    model = pipeline().fit(X[:32], y[:32])
    threaded = clone(model).set_params(nearestprototypeclassifier__n_jobs=2).fit(X[:32], y[:32])
    for other in threaded, pickle.loads(pickle.dumps(model)):
        assert_array_equal(other.predict_proba(X[32:]), model.predict_proba(X[32:]))
        assert_array_equal(other.predict(X[32:]), model.predict(X[32:]))
    assert cross_val_score(model, X, y, groups=gestures.groups, cv=GroupKFold(4)).min() > 0.9


def test_verbose_shows_progress(capsys):
    model = NearestPrototypeClassifier(prototypes="medoids", verbose=1).fit([[0], [1]], [0, 1])
    model.predict([[0]])
    shown = capsys.readouterr().err
    assert "Choosing prototypes" in shown
    assert "Aligning" in shown


def test_a_recording_that_starts_or_is_cut_with_nobody_in_view_gets_an_answer(gestures):
    model = make_pipeline(FillGaps(), pipeline()).fit(gestures.data, gestures.target)
    late, cut = gestures.data[1].copy(), gestures.data[2].copy()
    late[:5] = cut[-5:] = np.nan
    assert model.predict([late, cut]).tolist() == [1, 2]
    assert np.isfinite(model.predict_proba([late[:3]])).all()


@pytest.mark.parametrize(
    ("duration", "remaining"), [("nearest", 12), ("class_mean", 17), ("pace", 8 * 5 / 15)]
)
def test_each_duration_rule_follows_its_definition(duration, remaining):
    model = NearestPrototypeClassifier(metric="oe_dtw", duration=duration)
    model.fit([np.arange(20), np.arange(30) + 100], [0, 0])
    found = model.forecast([np.arange(0, 16, 2)])
    assert_allclose(found.remaining_frames, remaining)
    assert_allclose(found.progress, 8 / (8 + remaining))


def test_the_blended_duration_beats_the_class_mean_late_in_the_action(gestures):
    X, y, train = gestures.data, gestures.target, gestures.groups < 4
    seen = truncate(X[~train], 0.8)
    left = [len(whole) - len(part) for whole, part in zip(X[~train], seen)]
    blend, class_mean = (
        np.abs(forecast(pipeline(duration=rule).fit(X[train], y[train]), seen)[3] - left).mean()
        for rule in ("blend", "class_mean")
    )
    assert blend < class_mean


@pytest.mark.parametrize(
    "options", [{}, {"metric": "obe_dtw", "n_neighbors": 3}, {"frame_cost": "sqeuclidean"}]
)
def test_screened_probabilities_are_the_exhaustive_ones_in_any_batch(options, monkeypatch):
    X, y = recordings(3, 160, 20, shortest=8), np.arange(160) % 8
    queries = recordings(4, 40, 20, shortest=8)
    queries[0] = np.vstack([queries[0], np.full((1, 3), 1e4)])  # beyond 16 bits, after the cut
    model = NearestPrototypeClassifier(**options).fit(X, y)
    found, guess = model.predict_proba(queries), model.forecast(queries)
    assert_array_equal(found, [model.predict_proba([x])[0] for x in queries])
    lengths = np.array([[5] * 40, [len(x) for x in queries]])
    early = model.predict_proba([x[:5] for x in queries])
    assert_array_equal(
        model.predict_prefixes(queries, lengths, method="predict_proba"), [early, found]
    )
    monkeypatch.setattr("skaction._engine._bank.can_screen", lambda *_: False)
    assert_allclose(found, model.predict_proba(queries), rtol=1e-3, atol=1e-4)
    assert_allclose(guess.remaining_frames, model.forecast(queries).remaining_frames, atol=1)


@pytest.mark.filterwarnings("error")
def test_one_recording_of_each_of_many_classes_raises_no_warning():
    X = [np.full((3, 1), float(k)) for k in range(30)]
    assert NearestPrototypeClassifier().fit(X, range(30)).predict(X[7:8]) == 7
