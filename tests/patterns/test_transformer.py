import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from skaction import Chi2SVC, HoPTransformer
from skaction.datasets import load_utd_mhad, make_gestures
from skaction.patterns import _encoding, _mining
from skaction.preprocessing import RemoveMeanPose
from tests.patterns import naive

pytestmark = pytest.mark.filterwarnings("ignore:X has recordings shorter")
SEEDS = st.integers(0, 2**32 - 1)
WIDTHS = st.sampled_from([1, 3, 15, 16, 17, 40])


def loops(seed, width, n_recordings=5, longest=18):
    """Noisy pieces of one closed curve, at various speeds, so that windows repeat and overlap."""
    rng = np.random.default_rng(seed)
    axes = rng.normal(size=(2, width)) / np.sqrt(width)
    X = []
    for n_frames in [longest, *rng.integers(1, longest, n_recordings - 1)]:
        angles = rng.uniform(0, 2) + np.arange(n_frames) * rng.choice([0.03, 0.15, 0.15, 0.4])
        noise = rng.normal(0, 0.04 / np.sqrt(width), (n_frames, width))
        X.append(np.c_[np.cos(angles), np.sin(angles)] @ axes + noise)
    return X


def default_model(**options):
    return make_pipeline(RemoveMeanPose(), HoPTransformer(**options), Chi2SVC())


@pytest.fixture(scope="module")
def gestures():
    return make_gestures(96)


@pytest.fixture(scope="module")
def fitted(gestures):
    return HoPTransformer().fit(gestures.data)


@pytest.mark.filterwarnings("ignore:No recording has min_length")
@parametrize_with_checks([HoPTransformer()])
def test_passes_the_estimator_checks(estimator, check):
    check(estimator)


@settings(max_examples=25)
@given(
    SEEDS,
    WIDTHS,
    st.sampled_from([0.8, 0.9]),
    st.integers(1, 3),
    st.sampled_from([None, 0, 2]),
    st.sampled_from([4, 1000]),
)
def test_mining_equals_the_literal_twin(seed, width, epsilon, min_length, phi, max_candidates):
    X = loops(seed, width)
    expected = naive.mine(X, 0.7, epsilon, min_length, 7, 3, phi, max_candidates)
    hop = HoPTransformer(
        lam=0.7,
        epsilon=epsilon,
        min_length=min_length,
        max_length=7,
        min_support=3,
        keep_support=phi,
        max_candidates=max_candidates,
    )
    if not expected:
        with pytest.raises(ValueError, match="No pattern is left"):
            hop.fit(X)
        return
    hop.fit(X)
    assert hop.support_.tolist() == [support for _, support in expected]
    for pattern, (wanted, _) in zip(hop.codebook_, expected):
        assert_allclose(pattern, wanted, atol=1e-12)


@settings(max_examples=25)
@given(
    SEEDS,
    WIDTHS,
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([(1,), (0.6, 1, 1.7)]),
    st.sampled_from([0.3, 1, 20]),
)
def test_encoding_equals_the_literal_twin(seed, width, n_votes, n_levels, speeds, lam):
    X = loops(seed, width)
    options = {"n_votes": n_votes, "n_levels": n_levels, "speeds": speeds}
    hop = HoPTransformer(lam=lam, min_support=3, keep_support=0, normalize=False, **options)
    hop.set_params(max_length=8).fit(X)
    queries = [x + 0.01 for x in X[:2]] + loops(seed + 1, width, 2)
    expected = [naive.encode(x, hop.codebook_, lam, **options) for x in queries]
    assert_array_equal(hop.transform(queries), expected)


def test_the_bound_never_rules_out_a_winner_among_many_patterns(fitted):
    X = [x.reshape(len(x), -1) for x in make_gestures(6, random_state=1).data]
    for x, best in zip(X, fitted.best_patterns(X)):
        table = np.full((len(x), len(fitted.codebook_)), -1.0)
        for i, pattern in enumerate(fitted.codebook_):
            n, cells = len(x) - len(pattern) + 1, np.exp(-fitted.lam_ * cdist(pattern, x))
            table[:n, i] = np.mean([row[j : j + n] for j, row in enumerate(cells)], axis=0)
        assert_array_equal(best, np.where(table.max(axis=1) < 0, -1, table.argmax(axis=1)))


@pytest.mark.parametrize(("gap", "query"), [(1e-9, 0.5), (1.0, 1e6)])
def test_votes_are_right_beyond_the_precision_and_range_of_float32(gap, query):
    codebook = [np.zeros((3, 1)), np.full((3, 1), gap)]
    votes = _encoding.Encoder(codebook, 1.0, [1]).votes([np.full((3, 1), query)], 1, None)
    assert votes.ravel().tolist() == [1, -1, -1]


@settings(max_examples=10)
@given(SEEDS, WIDTHS)
def test_occurrences_are_all_windows_more_similar_than_epsilon(seed, width):
    X, speeds = loops(seed, width), (1, 1.5)
    hop = HoPTransformer(lam=0.7, min_support=3, speeds=speeds).fit(X)
    forms = naive.forms(hop.codebook_, speeds)
    for x, found in zip(X, hop.find_occurrences(X)):
        expected = {
            (index, t, t + length): 1 - score
            for t in range(len(x))
            for score, index, length in naive.scores(x, t, forms, 0.7)
            if score > 0.9
        }
        assert {segment[:3]: segment.cost for segment in found} == pytest.approx(expected)


def plant(motifs, rng):
    """Return 40 recordings of noise with one of the motifs in each, and where it starts."""
    X, starts = [rng.normal(size=(50, 6)) for _ in range(40)], rng.integers(0, 30, 40)
    for i, start in enumerate(starts):
        motif = motifs[i % len(motifs)]
        X[i][start : start + len(motif)] = motif + rng.normal(0, 0.02, motif.shape)
    return X, starts


def test_planted_motifs_are_recovered_whole_and_located():
    rng = np.random.default_rng(0)
    motifs = [rng.normal(size=(7, 6)), rng.normal(size=(12, 6))]
    X, starts = plant(motifs, rng)
    hop = HoPTransformer(lam=1, min_support=15, keep_support=None).fit(X)
    assert hop.support_.tolist() == [20, 20]
    for pattern, motif in zip(hop.codebook_, motifs):
        assert_allclose(pattern, motif, atol=0.03)
    found = [[segment[:2] for segment in each] for each in hop.find_occurrences(X)]
    assert found == [[(i % 2, start)] for i, start in enumerate(starts)]


def test_a_slow_motif_grows_by_joining_itself():
    motif = 2 + np.linspace(0, 0.15, 12)[:, None] * np.ones(6)
    X, _ = plant([motif], np.random.default_rng(0))
    hop = HoPTransformer(lam=0.5, min_support=30).fit(X)
    lengths = [len(p) for p in hop.codebook_ if np.median(np.abs(p - motif.mean())) < 0.1]
    assert max(lengths) >= 12


def test_speeds_find_a_motif_that_is_performed_more_slowly():
    rng = np.random.default_rng(0)
    motif = rng.normal(size=(7, 6))
    X, _ = plant([motif], rng)
    slow = [_encoding.stretch(motif, 14)]
    hop = HoPTransformer(lam=1, min_support=30, keep_support=None)
    assert hop.fit(X).find_occurrences(slow) == [[]]
    hop.set_params(speeds=(0.5, 1)).fit(X)
    assert [segment[:3] for segment in hop.find_occurrences(slow)[0]] == [(0, 0, 14)]


def test_the_pyramid_tells_the_order_of_two_poses():
    a, b = np.zeros((10, 2)), np.ones((10, 2))
    X = [np.vstack([a, b]), np.vstack([b, a])]
    hop = HoPTransformer(min_length=1, max_length=1, n_levels=2).set_output(transform="pandas")
    table = hop.fit_transform(X)
    assert table["pattern0"].tolist() == [0.25, 0.25]
    assert sorted(table["pattern0_part1of2"]) == [0, 0.25]
    assert_allclose(table.sum(axis=1), 1)


def test_results_do_not_depend_on_threads_or_on_how_work_is_cut(gestures, fitted, monkeypatch):
    expected = fitted.transform(gestures.data)
    monkeypatch.setattr(_mining, "TASK_STEPS", 5_000_000)
    monkeypatch.setattr(_encoding, "TASK_STEPS", 5_000_000)
    monkeypatch.setattr(_encoding, "_BATCH_FRAMES", 500)
    other = HoPTransformer(n_jobs=3).fit(gestures.data)
    assert_array_equal(np.vstack(other.codebook_), np.vstack(fitted.codebook_))
    assert_array_equal(other.transform(gestures.data), expected)
    with ThreadPoolExecutor(3) as pool:
        rows = list(pool.map(lambda x: fitted.transform([x])[0], gestures.data))
    assert_array_equal(rows, expected)


@pytest.mark.parametrize("unit", [1e3, 1e-30, 1e90])
def test_units_do_not_matter(gestures, fitted, unit):
    scaled = gestures.data * unit
    assert_array_equal(HoPTransformer().fit_transform(scaled), fitted.transform(gestures.data))


def test_pruning_equals_a_fit_with_that_keep_support():
    X = loops(0, 3, 30)
    whole, expected = (HoPTransformer(keep_support=phi).fit(X) for phi in (0, 6))
    assert_array_equal(whole.prune(6).transform(X), expected.transform(X))
    assert len(whole.codebook_) > len(expected.codebook_)
    with pytest.raises(ValueError, match="No pattern has more"):
        whole.prune(10**6)


def test_a_saved_pipeline_predicts_the_same(gestures):
    model = default_model().fit(gestures.data, gestures.target)
    saved = skops.io.dumps(model)
    trusted = skops.io.get_untrusted_types(data=saved)
    assert all(name.startswith("skaction.") and "._" not in name for name in trusted)
    for loaded in pickle.loads(pickle.dumps(model)), skops.io.loads(saved, trusted=trusted):
        assert_array_equal(
            loaded.decision_function(gestures.data), model.decision_function(gestures.data)
        )


def test_defaults_learn_from_twenty_recordings(gestures):
    model = default_model().fit(gestures.data[:20], gestures.target[:20])
    assert 20 < len(model[1].codebook_) < 200
    assert model.score(gestures.data[24:], gestures.target[24:]) > 0.9


def test_a_grid_search_on_ragged_lists_gives_different_scores():
    noisy = make_gestures(72, n_classes=12, n_subjects=3, noise=0.15)
    grid = {"hoptransformer__lam": [0.01, 0.3], "chi2svc__gamma": [1e-3, 1, 1e3]}
    search = GridSearchCV(default_model(), grid, cv=GroupKFold(3), error_score="raise")
    search.fit(list(noisy.data), noisy.target, groups=noisy.groups)
    scores = search.cv_results_["mean_test_score"].reshape(3, 2)
    assert np.ptp(scores, axis=0).any()
    assert np.ptp(scores, axis=1).any()


def test_a_recording_shorter_than_every_pattern_gives_zeros(gestures, fitted):
    short, whole = fitted.transform([gestures.data[0][:2], gestures.data[0]])
    assert not short.any()
    assert whole.sum() == pytest.approx(1)


def test_training_recordings_shorter_than_min_length_give_shorter_patterns():
    with pytest.warns(UserWarning, match="min_length=3"):
        hop = HoPTransformer().fit([np.zeros((2, 4)), np.ones((1, 4))])
    assert [pattern.shape for pattern in hop.codebook_] == [(2, 4)]


@pytest.mark.parametrize("value", [0.0, 0.1, 1 / 3, 1234.567])
@pytest.mark.parametrize("keep_support", ["auto", None])
def test_static_recordings_give_one_pose(value, keep_support):
    X = [np.full((n, 20), value) for n in (40, 50, 60)]
    hop = HoPTransformer(keep_support=keep_support, n_levels=1).fit(X)
    assert [len(pattern) for pattern in hop.codebook_] == [3, 30]
    assert_allclose(np.vstack(hop.codebook_), value)
    assert_allclose(hop.transform(X).sum(axis=1), 1)


@pytest.mark.parametrize(("epsilon", "size"), [(1e-9, 2), (1 - 1e-9, 57)])
@pytest.mark.parametrize("keep_support", ["auto", None])
def test_merging_everything_or_nothing_leaves_a_small_codebook(epsilon, size, keep_support):
    X = np.random.default_rng(0).normal(size=(15, 40, 5))
    hop = HoPTransformer(epsilon=epsilon, keep_support=keep_support).fit(X)
    assert len(hop.codebook_) == size
    assert_allclose(hop.transform(X).sum(axis=1), 1)


def test_joins_that_would_explode_are_refused():
    X = np.random.default_rng(0).normal(size=(100, 50, 40))
    with pytest.raises(MemoryError, match="Raise min_support"):
        HoPTransformer(min_length=1, min_support=1).fit(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lam", 0),
        ("lam", "auto"),
        ("epsilon", 1),
        ("min_length", 0),
        ("max_length", 2),
        ("min_support", None),
        ("keep_support", -1),
        ("keep_support", 10**6),
        ("normalize", "l1"),
        ("n_votes", 1.5),
        ("n_levels", 0),
        ("speeds", ()),
        ("speeds", (1, 0)),
        ("max_candidates", 0),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named_and_the_model_stays_unfitted(name, value):
    hop = HoPTransformer(**{name: value})
    with pytest.raises(ValueError, match=name):
        hop.fit(loops(0, 3))
    assert not hasattr(hop, "lam_")


def test_verbose_shows_progress(capsys):
    HoPTransformer(verbose=1).fit_transform(loops(0, 3))
    shown = capsys.readouterr().err
    assert all(stage in shown for stage in ("Merging windows", "Growing patterns", "Encoding"))


def test_defaults_recognise_utd_mhad(data_folder):
    utd = load_utd_mhad(data_folder)
    train = utd.groups % 2 == 1
    model = default_model().fit(utd.data[train], utd.target[train])
    assert model.score(utd.data[~train], utd.target[~train]) > 0.88


def test_recordings_too_short_to_vote_are_warned_of(gestures, fitted):
    with pytest.warns(UserWarning, match=r"shorter than every pattern \(3 frames\).*min_length"):
        fitted.transform([gestures.data[0], gestures.data[0][:2]])


def test_parameters_set_after_a_fit_change_nothing(gestures):
    X = gestures.data[:4]
    hop = HoPTransformer(max_length=5).fit(X)
    expected, pruned = hop.transform(X), hop.prune(3).transform(X)
    hop.set_params(normalize=False, n_votes=1, n_levels=3, lam=9, speeds=(2,), epsilon=0.1)
    assert_array_equal(hop.transform(X), expected)
    assert_array_equal(hop.prune(3).transform(X), pruned)


@pytest.mark.parametrize("values", [[65535], [1e30], [-1e99, 1e12, 1e3]])
@pytest.mark.parametrize("first", ["passthrough", RemoveMeanPose()])
def test_wild_values_ruin_neither_training_nor_a_query(gestures, first, values):
    X, y = [frames - frames[:, :1] for frames in gestures.data], gestures.target
    model = make_pipeline(first, HoPTransformer(max_length=8), Chi2SVC())
    clean = clone(model).fit(X[:32], y[:32])
    for index, value in [*enumerate(values), *((k, values[0]) for k in range(32, 48))]:
        X[index][index % 3 * 10, 5, 0] = value
    model.fit(X[:32], y[:32])
    assert model[1].lam_ == pytest.approx(clean[1].lam_, rel=0.01)
    assert model.score(X[32:], y[32:]) == 1
    assert model[1]._encoder._packed.margin < 1e-3  # or the bound would rule nothing out


def test_lam_of_rare_movements_among_stillness_follows_the_units():
    X = np.zeros((4, 200, 1))
    X[:, 50] = 1
    metres, millimetres = (HoPTransformer(max_length=4).fit(X * unit).lam_ for unit in (1, 1000))
    assert metres == pytest.approx(1000 * millimetres)
