"""Threads, forks, read-only installs, interrupts and memory caps."""

import multiprocessing
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from tests.estimators import CASES, answer, fitted

ROOT = Path(__file__).parents[1]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and rlimits")


def run_python(code, *arguments, cwd=ROOT, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", CASES)
def test_eight_threads_share_one_new_model(name):
    model = fitted(name).set_params(n_jobs=2)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: answer(name, model), range(32)))
    assert_array_equal(answers, [answer(name, fitted(name))] * 32)


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["nearest", "kernel", "patterns", "chi2", "graphs"])
def test_a_process_can_fork_after_predicting(name):
    model = fitted(name).set_params(n_jobs=2)
    expected = answer(name, model)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(answer(name, model), expected), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize("name", CASES)
def test_a_fit_interrupted_at_its_very_end_changes_nothing(name):
    estimator, data, _ = CASES[name]
    X, y = data()

    def interrupt(frame, event, _):
        if event == "return" and frame.f_code is type(estimator).fit.__wrapped__.__code__:
            raise KeyboardInterrupt

    new, old = clone(estimator), fitted(name)
    for model in new, old:
        sys.setprofile(interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.fit(X[:6], y[:6])
        sys.setprofile(None)
    assert vars(new).keys() == vars(clone(estimator)).keys()
    assert_array_equal(answer(name, old), answer(name, fitted(name)))


@linux_only
def test_it_works_where_neither_the_package_nor_the_home_folder_can_be_written(tmp_path):
    # A file in the place of each cache folder stops root too, whom permissions would not.
    shutil.copytree(ROOT / "skaction", tmp_path / "skaction", ignore=lambda *_: ["__pycache__"])
    for package in tmp_path.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    before = set(tmp_path.rglob("*"))
    code = """
        from skaction import NearestPrototypeClassifier
        from skaction.graphs import label_similarity
        print(NearestPrototypeClassifier().fit([[0], [5]], [0, 1]).predict([[4]]))
        print(label_similarity("cup", "mug") > 0.5)
    """
    assert run_python(code, cwd=tmp_path, env={"HOME": str(home)}).split() == ["[1]", "True"]
    assert set(tmp_path.rglob("*")) == before


LONG_CALLS = {
    "many queries": "model.predict(X * 3000)",
    "threads": "model.set_params(n_jobs=2).predict_proba(X * 3000)",
    "one huge pair": "pairwise_costs([huge], [huge])",
    "one huge path": "align(huge, huge, band=500, frame_cost='sqeuclidean')",
    "segmental": "align(huge[:50_000], huge[:50_000], metric='segmental_dtw')",
}


@linux_only
@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
def test_ctrl_c_stops_a_long_call_and_leaves_the_model_usable(call):
    code = """
        import os, signal, sys, threading, time
        import numpy as np
        from skaction import NearestPrototypeClassifier
        from skaction.alignment import align, pairwise_costs

        rng = np.random.default_rng(0)
        X, huge = list(rng.normal(size=(40, 400, 3))), rng.normal(size=(500_000, 3))
        model = NearestPrototypeClassifier().fit(X, np.arange(40) % 4)
        before = model.predict(X[:4]), model.predict_proba(X[:4])
        for metric in "dtw", "segmental_dtw":  # compile
            align(X[0], X[1], metric=metric), pairwise_costs(X[:1], metric=metric)

        def interrupt():
            global sent
            while time.process_time() < started + 1:
                time.sleep(0.01)
            sent = time.process_time()
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        started = time.process_time()
        threading.Thread(target=interrupt).start()
        try:
            eval(compile(sys.argv[1], "<call>", "eval"))
        except KeyboardInterrupt:
            stopped = time.process_time()
            time.sleep(0.3)
            print(stopped - sent, time.process_time() - stopped)
        assert (model.predict(X[:4]) == before[0]).all()
        assert (model.predict_proba(X[:4]) == before[1]).all()
    """
    work_after_the_signal, work_left_running = run_python(code, call).split()
    assert float(work_after_the_signal) < 2  # processor seconds, over two threads
    assert float(work_left_running) < 0.1


@linux_only
def test_under_a_memory_cap_costs_work_and_a_path_is_refused_with_the_remedy():
    code = """
        import resource
        import numpy as np
        from skaction.alignment import align, pairwise_costs

        x = np.random.default_rng(0).normal(size=(20_000, 3))
        pairwise_costs([x[:2000]], metric="dtw"), align(x[:9], x[:9])  # compile
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
        print(pairwise_costs([x], metric="dtw"))
        try:
            align(x, x)
        except MemoryError as error:
            print(error)
    """
    cost, message = run_python(code).splitlines()
    assert cost == "[[0.]]"
    assert "needs 3.0 GiB, more than this process may have. Set band" in message
