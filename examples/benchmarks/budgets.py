"""The targets of speed.py that need no peer: threads, latency, memory and start-up."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from measure import best_time, fitted, make_recordings, peak_megabytes, print_cells, print_header
from sklearn.model_selection import GridSearchCV

from skaction import NearestPrototypeClassifier
from skaction.alignment import pairwise_costs

TIMED = (
    "import time, sklearn.svm, numba; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
)
FIRST_CALL = (
    "import numpy as np, skaction; X = list(np.random.rand(100, 30, 5)); "
    "skaction.NearestPrototypeClassifier().fit(X, np.arange(100) % 3).predict(X[:2])"
)


def report(what: str, value: float, unit: str, least: float = 0, most: float = np.inf) -> None:
    target = f"at least {least:g}{unit}" if least else f"at most {most:g}{unit}"
    print_cells(what, f"{value:.3g}{unit}" + " (short)" * (not least <= value <= most), target)


def threads() -> None:
    X, Y = make_recordings(128, 60, 0), make_recordings(200, 60, 1)
    search = partial(GridSearchCV, NearestPrototypeClassifier(), {"gamma": [0.1, 1]}, cv=4)
    jobs = {
        "`pairwise_costs`": lambda n: partial(pairwise_costs, X, Y, n_jobs=n),
        "`predict`": lambda n: partial(fitted(Y, n_jobs=n).predict, X * 2),
        "`GridSearchCV`, in processes": lambda n: partial(
            search(n_jobs=n, refit=False).fit, (X + Y) * 2, np.arange(656) % 4
        ),
    }
    for name, job in jobs.items():
        report(f"Two cores over one: {name}", best_time(job(1)) / best_time(job(2)), "×", least=1.7)


def latency() -> None:
    for width in 3, 60:
        X, model = make_recordings(64, width, 0), fitted(make_recordings(200, width, 1))
        alone = best_time(lambda X=X, model=model: [model.predict([x]) for x in X])
        share = alone / best_time(partial(model.predict, X))
        report(f"One query over its share of a batch, {width} features", share, "×", most=2)


def memory() -> None:
    X, Y = make_recordings(5000, 3, 0), make_recordings(5000, 3, 1)
    model = fitted(Y, metric="oe_dtw", n_jobs=2)
    peak = peak_megabytes(partial(model.predict, X))
    report("`predict`, 5,000 queries and prototypes, 3 features", peak, " MB", most=500)
    pair = make_recordings(2, 60, 0, lengths=(20_000, 20_000))
    pairwise_costs([pair[0][:9]])  # compile
    peak = peak_megabytes(partial(pairwise_costs, pair[:1], pair[1:]))
    report("The cost of two recordings of 20,000 frames, 60 features", peak, " MB", most=100)


def start_up() -> None:
    with tempfile.TemporaryDirectory() as cache:

        def seconds(code: str) -> float:
            command = [sys.executable, "-c", TIMED.format(code)]
            return float(
                subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            )

        report("The first fit and predict ever, compiling", seconds(FIRST_CALL), " s", most=20)
        later = min(seconds(FIRST_CALL) for _ in range(3))
        report("The same in a later process, import included", later, " s", most=1)
        for code in "import skaction", "from skaction import *":
            least = min(seconds(code) for _ in range(3))
            report(f"`{code}`, after `sklearn.svm` and numba", least, " s", most=0.3)


def main() -> None:
    print_header("Budget", "Measured", "Target")
    for part in threads, latency, memory, start_up:
        part()


if __name__ == "__main__":
    main()
