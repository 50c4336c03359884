"""Groups and weights reach every part of a model that takes them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skaction import PrefixClassifier
from skaction._core._fitting import fit_clone
from skaction.evaluation import observation_curve

pytestmark = pytest.mark.filterwarnings("error")
#: Each recording holds its own index, and so tells its subject.
X = np.repeat(np.arange(24.0)[:, None], 4, axis=1)
Y, SUBJECTS = np.arange(24) // 2 % 2, np.arange(24) // 4
HOLD_OUT = [(np.arange(8, 24), np.arange(8))]
CALLS = []


def indices(X):
    return np.array([int(np.ravel(frames)[0]) for frames in X])


class Plain(ClassifierMixin, BaseEstimator):
    def __init__(self, a=0):
        self.a = a

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), indices(X)
        return self

    def predict_proba(self, X):
        CALLS.append(("tested", self.seen_, indices(X)))
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


class Taker(Plain):
    def fit(self, X, y, groups=None, sample_weight=None):
        CALLS.append(("fitted", indices(X), groups, sample_weight))
        return super().fit(X, y)


def calls(kind):
    found = [call[1:] for call in CALLS if call[0] == kind]
    assert found
    return found


def search(model, cv=2):
    return GridSearchCV(model, {}, cv=cv, error_score="raise")


def piped(model):
    return make_pipeline(FunctionTransformer(), model)


def vote(model):
    return VotingClassifier([("a", model), ("b", "drop"), ("c", model)], voting="soft")


WRAPPERS = {
    "bare": lambda m, cv: m,
    "pipeline": lambda m, cv: piped(piped(m)),
    "vote": lambda m, cv: vote(piped(m)),
    "search": search,
    "search of a pipeline": lambda m, cv: search(piped(m), cv),
    "search in a pipeline": lambda m, cv: piped(search(m, cv)),
    "vote of searches": lambda m, cv: vote(search(m, cv)),
    "search of a search": lambda m, cv: search(search(m, cv), cv),
    "calibration": lambda m, cv: CalibratedClassifierCV(m, cv=cv),
}
SPLITTING = [name for name in WRAPPERS if name not in ("bare", "pipeline", "vote")]


@pytest.fixture(autouse=True, params=[False, True], ids=["no routing", "routing"])
def routing(request):
    CALLS.clear()
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_fit_that_takes_groups_gets_its_own_recordings(name):
    observation_curve(WRAPPERS[name](Taker(), 2), X, Y, groups=SUBJECTS, cv=HOLD_OUT, ratios=[1])
    for rows, groups, _ in calls("fitted"):
        assert_array_equal(groups, SUBJECTS[rows])


@pytest.mark.parametrize("name", SPLITTING)
def test_a_nested_splitter_keeps_subjects_apart(name):
    model = WRAPPERS[name](Plain(), GroupKFold(2))
    observation_curve(model, X, Y, groups=SUBJECTS, cv=HOLD_OUT, ratios=[1])
    assert not any(np.isin(SUBJECTS[a], SUBJECTS[b]).any() for a, b in calls("tested"))


@pytest.mark.parametrize(
    ("name", "cv"),
    [(name, KFold(2, shuffle=True, random_state=0)) for name in SPLITTING]
    + [("search", None), ("search", GroupKFold(2))],
)
def test_prefixes_of_a_recording_stay_on_one_side(name, cv):
    PrefixClassifier(WRAPPERS[name](Plain(), cv)).fit(X, Y)
    assert not any(np.isin(a, b).any() for a, b in calls("tested"))


def test_a_list_of_splits_counts_recordings_and_a_number_goes_by_subject():
    PrefixClassifier(search(Plain(), [([0, 1], [5])]), ratios=(0.5, 1)).fit(X, Y)
    assert [(a.tolist(), b.tolist()) for a, b in calls("tested")] == [([0, 1, 0, 1], [5, 5])]
    PrefixClassifier(search(Plain(), 4)).fit(X, Y, groups=np.arange(24) % 5)
    assert not any(np.isin(a % 5, b % 5).any() for a, b in calls("tested")[1:])


@pytest.mark.parametrize("name", [name for name in WRAPPERS if name != "search of a pipeline"])
def test_each_prefix_has_its_recordings_weight(name):
    model = PrefixClassifier(WRAPPERS[name](Taker(), 2))
    model.fit(X, Y, groups=SUBJECTS, sample_weight=np.arange(1, 25))
    for rows, groups, weights in calls("fitted"):
        assert_array_equal(weights, rows + 1)
        assert_array_equal(groups, SUBJECTS[rows])


def test_without_subjects_each_recording_is_a_group():
    PrefixClassifier(piped(Taker())).fit(X, Y)
    assert_array_equal(*calls("fitted")[0][:2])


def test_weights_that_nothing_takes_are_refused():
    with pytest.raises(ValueError, match="Pipeline takes no sample_weight"):
        fit_clone(piped(Plain()), X, Y, sample_weight=np.ones(24))


def test_a_part_that_declines_groups_gets_none():
    with config_context(enable_metadata_routing=True):
        fit_clone(piped(Taker().set_fit_request(groups=False)), X, Y, groups=SUBJECTS)
    assert calls("fitted")[0][1] is None


def test_groups_go_along_with_other_params(routing):
    taker, key = Taker(), "taker__sample_weight"
    if routing:
        taker, key = taker.set_fit_request(sample_weight="weights"), "weights"
    params = {key: np.arange(24), "groups": SUBJECTS}
    observation_curve(search(piped(taker), GroupKFold(2)), X, Y, cv=2, params=params)
    for rows, groups, weights in calls("fitted"):
        assert_array_equal([groups, weights], [SUBJECTS[rows], rows])


def test_an_outer_search_by_group_needs_no_request():
    search(PrefixClassifier(Plain()), GroupKFold(2)).fit(X, Y, groups=SUBJECTS)
    assert len(calls("tested")) == 2
