"""Rules of the kernel classifier, each with the wrong answer that it prevents."""

import numpy as np
import pytest

from skaction import PrototypeKernelClassifier
from skaction._learn import LandmarkRidge
from skaction.datasets import make_gestures
from skaction.evaluation import truncate

BUMP = np.sin(np.linspace(0, np.pi, 40))
TWINS = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 16, 17, 18, 19, 12, 13, 14, 15]


def bumps(count, seed):
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    return [rng.normal(np.c_[BUMP * (1 - 2 * label), BUMP], 0.1) for label in y], y


@pytest.fixture(scope="module")
def signals_model():
    return PrototypeKernelClassifier().fit(*bumps(24, 0))


def test_the_newest_frame_of_a_short_prefix_counts():
    data = make_gestures(16, n_classes=2)
    model = PrototypeKernelClassifier(data.skeleton, n_steps=8).fit(data.data, data.target)
    prefix = data.data[0][: 2 * model.stride_]
    other = np.concatenate([prefix[:-1], prefix[-1:] * [1, 1.02, 1]])
    assert np.ptp(model.predict_proba([prefix, other])[:, 0]) > 1e-6


def test_a_query_at_double_speed_is_nearly_as_sure_as_at_its_own():
    data = make_gestures(120, n_classes=10, n_subjects=6, style=0.6)
    train = data.groups < 5
    model = PrototypeKernelClassifier(data.skeleton).fit(data.data[train], data.target[train])
    queries, rows = data.data[~train], (range(40), data.target[~train])
    own, fast = (
        model.predict_proba(truncate([x[::step] for x in queries], 0.4))[rows] for step in (1, 2)
    )
    assert fast.mean() > 0.75 * own.mean()  # A quarter of it, with no second try.


def test_a_value_that_is_wild_for_one_frame_is_ignored(signals_model):
    (clean, *_), _ = bumps(1, 1)
    spoilt = clean.copy()
    spoilt[5, 1] = 65535
    assert np.ptp(signals_model.predict_proba([clean, spoilt])[:, 0]) < 0.01


@pytest.mark.filterwarnings("error")
def test_values_that_stay_wild_give_doubt_and_no_overflow(signals_model):
    (spoilt, *_), _ = bumps(1, 1)
    spoilt[5:, 1] = 1e90
    assert signals_model.predict_proba([spoilt]).max() < 0.6


def test_an_impact_of_one_frame_is_kept_where_it_marks_a_rare_class():
    def make(seed):
        X, y = np.random.default_rng(seed).normal(size=(60, 40, 2)), np.arange(60) < 4
        X[y, 20, 0] = 40
        return list(X), y

    X, y = make(1)
    assert PrototypeKernelClassifier().fit(*make(0)).predict(X)[y].all()


def test_a_class_of_few_recordings_is_not_undersold():
    rng, codes = np.random.default_rng(0), np.repeat([0, 1], [40, 2])
    points = rng.normal(np.c_[codes, codes], 0.5)

    def rows(queries):
        return np.exp(-np.linalg.norm(queries[:, None] - points, axis=2))

    def recall(counts):
        folds = np.arange(42) % 5
        options = {"counts": counts, "folds": folds, "landmark_folds": folds, "alpha": 0.1}
        ridge, _ = LandmarkRidge.fit(rows(points), codes, np.ones(42), **options)
        return ridge(rows(queries)).argmax(axis=1).mean()

    queries = rng.normal(1, 0.5, (200, 2))
    assert recall(np.array([40, 2])) > recall(np.array([40, 40])) + 0.2


def test_classes_that_a_mirror_only_makes_alike_are_still_mirrored():
    """As with a forehand and a backhand: a left-hander must not have the two exchanged."""
    data = make_gestures(48, n_classes=2, noise=0.003)
    base, extra = data.data[data.target == 0], data.data[1] - data.data[1][0]

    def mirrored(clips):
        return [x[:, TWINS] * [-1, 1, 1] for x in clips]

    others = [x + 0.2 * extra[np.linspace(0, len(extra) - 1, len(x), dtype=int)] for x in base]
    X, y = [*base[:18], *mirrored(others[:18])], [0] * 18 + [1] * 18
    model = PrototypeKernelClassifier(data.skeleton).fit(X, y)
    assert model.score([*mirrored(base[18:]), *others[18:]], [0] * 6 + [1] * 6) > 0.9
