"""Time each estimator's first fit and predict with an empty cache, beside MiniRocket's.

Each runs in a new process, on 48 generated gestures or scenes. Imports are not timed. The time is
the processor's, which is that on the clock unless the machine is busy.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
from measure import print_cells, print_header
from sklearn.pipeline import make_pipeline

import skaction
from skaction.datasets import make_gestures, make_scenes
from skaction.preprocessing import PoseFeatures, RemoveMeanPose

PEER, WARM_UP = "MiniRocket", "warm_up"
ESTIMATORS = {
    "Kernel classifier": lambda: skaction.PrototypeKernelClassifier("kinect_v1"),
    "Nearest prototype": lambda: skaction.NearestPrototypeClassifier(),
    "`PoseFeatures` and nearest": lambda: make_pipeline(
        PoseFeatures("kinect_v1"), skaction.NearestPrototypeClassifier()
    ),
    "Detector": lambda: skaction.ActionDetector("kinect_v1"),
    "HoP": lambda: make_pipeline(RemoveMeanPose(), skaction.HoPTransformer(), skaction.Chi2SVC()),
    "GTF": lambda: skaction.GTFClassifier(),
}
AT_MOST = 0.4


def prepare(name: str) -> Callable[[], object]:
    """Import what is needed, and return the call to time."""
    if name == WARM_UP:
        warm_up = skaction.warm_up
        return lambda: warm_up(verbose=0)
    data = make_scenes(48) if name == "GTF" else make_gestures(48)
    X = data.data
    if name == PEER:
        from aeon.classification.convolution_based import MiniRocketClassifier

        shortest = min(map(len, X))
        X = np.array([clip[:shortest].reshape(shortest, -1).T for clip in X])
        model = MiniRocketClassifier()
    else:
        model = ESTIMATORS[name]()
    return lambda: model.fit(X, data.target).predict(X)


def seconds_in_new_process(name: str, cache: str) -> float:
    command = [sys.executable, __file__, "--child", name]
    return float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*ESTIMATORS, WARM_UP]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--later", action="store_true", help="also time a second process")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        call, start = prepare(arguments.child), time.process_time()
        call()
        print(time.process_time() - start)
        return
    later = ["In a later process"] * arguments.later
    print_header("Estimator", "First call", "Share of MiniRocket's", *later)
    firsts = {}
    for name in PEER, *arguments.only:
        with tempfile.TemporaryDirectory() as cache:
            firsts[name] = seconds_in_new_process(name, cache)
            again = [f"{seconds_in_new_process(name, cache):.2f} s" for _ in later]
        share = firsts[name] / firsts[PEER]
        remark = " (short)" if name in ESTIMATORS and share > AT_MOST else ""
        print_cells(name, f"{firsts[name]:.1f} s", f"{share:.2f}{remark}", *again)


if __name__ == "__main__":
    main()
