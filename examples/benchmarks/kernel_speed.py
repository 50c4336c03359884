"""The kernel classifier's speed beside a lean MiniRocket's, on one thread.

    python examples/benchmarks/kernel_speed.py DATA_FOLDER [--sets NW-UCLA ...] [--repeat 3]

To measure with AVX2 on a processor that has AVX-512, set NUMBA_CPU_NAME=haswell,
NUMBA_CPU_FEATURES="" and OPENBLAS_CORETYPE=Haswell.
"""

import argparse
import warnings
from time import process_time

import numpy as np
from clip_sets import LOADERS, Split, splits
from measure import print_cells, print_header
from rival import lean_minirocket
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

from skaction import PrototypeKernelClassifier
from skaction.evaluation import predict_early

SETS = ["UTD-MHAD", "NW-UCLA", "Penn", "JHMDB", "Wearable"]


def seconds(model: BaseEstimator, split: Split, repeat: int) -> np.ndarray:
    """Return the least processor time of fit, of the test clips at ten ratios, and of predict."""
    few = np.unique(split.y, return_index=True)[1].repeat(2)
    predict_early(clone(model).fit(split.X[few], split.y[few]), split.X[:2])  # compiles
    rounds = []
    for _ in range(repeat):
        times = [process_time()]
        model.fit(split.X, split.y)
        times.append(process_time())
        predict_early(model, split.queries)
        times.append(process_time())
        model.predict(split.queries)
        rounds.append(np.diff([*times, process_time()]))
    return np.min(rounds, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the public data sets, at any depth")
    parser.add_argument("--sets", nargs="+", choices=LOADERS, default=SETS)
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    warnings.filterwarnings("ignore", module="aeon")
    jobs = "`fit`", "Ten ratios", "`predict`"
    print_header(
        "Set",
        *(f"{job}, s" for job in jobs),
        *(f"MiniRocket: {job}, s" for job in jobs),
        "`fit` and ten ratios, times as fast",
        "`predict`, times as fast",
    )
    for name in args.sets:
        split = splits(args.folder, name, test=True)[0]
        models = PrototypeKernelClassifier(split.skeleton), lean_minirocket(split.skeleton)
        with threadpool_limits(1):
            ours, theirs = (seconds(model, split, args.repeat) for model in models)
        ratios = theirs[:2].sum() / ours[:2].sum(), theirs[2] / ours[2]
        print_cells(name, *(f"{figure:.2f}" for figure in (*ours, *theirs, *ratios)))


if __name__ == "__main__":
    main()
