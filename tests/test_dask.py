"""Searches and curves on a real cluster of two worker processes."""

import os
import sys
import time
from pathlib import Path
from uuid import uuid4

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier
from skaction.evaluation import EarlyAccuracy, cross_val_predict_early, observation_curve, use_dask

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

# Workers start, and restart, as copies of one process that has done the imports.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
PRELOADED = ["distributed", "pytest", "skaction.evaluation", "skaction.prototypes"]
RATIOS = (0.2, 0.5, 1.0)
GRID = {"nearestprototypeclassifier__gamma": [0.01, 3.0]}


class Witness(BaseEstimator):
    """Notes the process of each fit in a folder. With ``fatal``, the third kills its worker."""

    def __init__(self, folder=None, fatal=False):
        self.folder = folder
        self.fatal = fatal

    def fit(self, X, y=None):
        if self.folder:
            distributed.get_worker()  # raises anywhere else
            folder = Path(self.folder)
            (folder / f"{uuid4().hex}.{os.getpid()}").touch()
            if self.fatal and len(list(folder.iterdir())) >= 3:
                try:
                    (folder / "killed").touch(exist_ok=False)
                except FileExistsError:
                    return self
                psutil.Process().kill()
            # Stand in for a long fit, until the idle worker has taken a share of the tasks.
            for _ in range(150):
                time.sleep(0.2)
                if len(processes(folder)) > 1:
                    break
        return self

    def transform(self, X):
        return X


class Counted(np.ndarray):
    """A recording that counts how often it leaves this process, and arrives as a plain array."""

    sent = 0

    def __reduce_ex__(self, protocol):
        Counted.sent += 1
        return np.asarray(self).__reduce_ex__(protocol)


@pytest.fixture(scope="module")
def cluster_client():
    import dask

    settings = {
        "distributed.worker.multiprocessing-method": START_METHOD,
        # A busy machine must not pass for a lost worker.
        "distributed.comm.timeouts.connect": "300s",
        "distributed.scheduler.worker-ttl": None,
        "distributed.deploy.lost-worker-timeout": "1h",  # or a slow restart is given up
    }
    with dask.config.set(settings):
        distributed.utils.get_mp_context().set_forkserver_preload(PRELOADED)
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # Without a dashboard, the scheduler still serves its health page.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(cluster_client):
    cluster_client.wait_for_workers(2, timeout=300)
    Counted.sent = 0
    return cluster_client


def make_data(n):
    """Noisy ramps, on which scores differ by split, ratio and gamma."""
    rng = np.random.default_rng(0)
    y = np.arange(n) % 3
    X = [rng.normal(np.linspace(0, label, rng.integers(8, 16)))[:, None] for label in y]
    X[0] = X[0].view(Counted)
    return X, y, np.arange(n) // 3 % 6


def make_model(folder=None, fatal=False):
    return make_pipeline(Witness(folder and str(folder), fatal), NearestPrototypeClassifier())


def search(model, X, y, groups):
    found = GridSearchCV(
        model,
        GRID,
        scoring=EarlyAccuracy(RATIOS),
        cv=GroupKFold(3),
        refit=False,
        error_score="raise",
    ).fit(X, y, groups=groups)
    return np.array([found.cv_results_[f"split{k}_test_score"] for k in range(3)])


def curve(model, X, y, groups, **options):
    return observation_curve(model, X, y, groups=groups, cv=6, ratios=RATIOS, **options)


def processes(folder):
    return {path.suffix for path in folder.glob("*.*")}


@pytest.mark.parametrize("n", [36, 300])
@pytest.mark.parametrize("container", [list, lambda X: np.fromiter(X, dtype=object)])
def test_a_search_sends_its_data_once_and_equals_the_local_one(client, n, container):
    X, y, groups = make_data(n)
    X = container(X)
    local = search(make_model(), X, y, groups)
    with use_dask(client, X):
        assert_array_equal(search(make_model(), X, y, groups), local)
    assert Counted.sent == 1
    assert len(np.unique(local)) > 1


def test_a_search_also_runs_on_the_plain_backend(client, tmp_path):
    data = make_data(36)
    with joblib.parallel_config(backend="dask"):
        scores = search(make_model(tmp_path), *data)
    assert_array_equal(scores, search(make_model(), *data))


@pytest.mark.parametrize("verbose", [0, 1])
def test_a_curve_sends_its_data_once_and_equals_the_local_one(client, tmp_path, verbose, capsys):
    data = make_data(36)
    with joblib.parallel_config(backend="dask"):
        scores = curve(make_model(tmp_path), *data, verbose=verbose)
    assert ("6/6" in capsys.readouterr().err) == bool(verbose)
    assert Counted.sent == 1
    assert len(processes(tmp_path)) == 2
    assert_array_equal(scores, curve(make_model(), *data))


def test_a_search_inside_cross_validation_gives_the_local_probabilities(client):
    X, y, groups = make_data(36)
    model = GridSearchCV(make_model(), GRID, cv=2, scoring=EarlyAccuracy(RATIOS))
    options = {"groups": groups, "cv": 2, "ratios": RATIOS, "method": "predict_proba"}
    with use_dask(client):
        remote = cross_val_predict_early(model, X, y, **options)
    assert_array_equal(remote, cross_val_predict_early(model, X, y, **options))


def test_a_workers_error_names_the_recording_in_the_whole_data(client):
    X, y, groups = make_data(36)
    X[31][2] = np.nan
    with use_dask(client), pytest.raises(ValueError, match=r"X\[31\] holds NaN"):
        curve(make_model(), X, y, groups)


def test_a_search_survives_a_killed_worker(client, tmp_path):
    X, y, groups = make_data(300)  # so that joblib would scatter the labels and indices too
    with use_dask(client, X):
        scores = search(make_model(tmp_path, fatal=True), X, y, groups)
    assert (tmp_path / "killed").exists()
    assert Counted.sent == 1
    assert_array_equal(scores, search(make_model(), X, y, groups))


def test_a_curve_survives_a_killed_worker(client, tmp_path):
    data = make_data(300)
    with joblib.parallel_config(backend="dask"):
        scores = curve(make_model(tmp_path, fatal=True), *data)
    assert (tmp_path / "killed").exists()
    assert Counted.sent == 1
    assert_array_equal(scores, curve(make_model(), *data))


def test_a_cluster_of_one_thread_gives_the_same_curve(client):
    client.cluster.scale(1)
    while len(client.nthreads()) > 1:
        time.sleep(0.05)
    data = make_data(36)
    with use_dask(client):
        scores = curve(make_model(), *data)
    client.cluster.scale(2)
    assert_array_equal(scores, curve(make_model(), *data))


def test_use_dask_names_a_missing_client():
    with pytest.raises(TypeError, match=r"distributed\.Client"), use_dask([[0.0, 1.0]]):
        pass
