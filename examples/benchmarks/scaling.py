"""Time the estimators and functions on tiny, usual and tenfold input, and on awkward shapes.

Each cell is warm, on one thread: the time of a call, and in brackets its peak memory.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from measure import (
    best_time,
    count_cells,
    fitted,
    make_recordings,
    peak_megabytes,
    print_cells,
    print_header,
)
from sklearn.base import clone
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import skaction
from skaction import alignment, datasets, evaluation, movement, preprocessing, streaming
from skaction.prototypes import decide

Job = tuple[str, Callable[[], object]]
SIZES = (12, 240, 2400)
N_QUERIES = 24


def classifier_jobs(
    name: str, model: object, X: object, y: object, queries: object
) -> Iterator[Job]:
    yield f"{name}: fit", partial(model.fit, X, y)
    yield f"{name}: predict", partial(model.predict, queries)


def jobs(size: int) -> Iterator[Job]:
    """Yield calls on ``size`` recordings, or against that many, in an order that fits first."""
    data, new = datasets.make_gestures(size), datasets.make_gestures(N_QUERIES, random_state=1).data
    X, y, pose = data.data, data.target, preprocessing.PoseFeatures("kinect_v1")
    for step in (
        preprocessing.FillGaps(),
        pose,
        preprocessing.RemoveMeanPose(),
        preprocessing.PerFrame(PCA(10)),
        preprocessing.FrameUnion([("pose", pose), ("raw", "passthrough")]),
    ):
        yield f"`{type(step).__name__}`", partial(step.fit_transform, X)
    yield "`truncate`", partial(evaluation.truncate, X, 0.5)
    yield "`pairwise_costs`", partial(alignment.pairwise_costs, new, X)
    nearest = skaction.NearestPrototypeClassifier()
    yield from classifier_jobs("Nearest prototype", nearest, X, y, new)
    yield "Nearest prototype: `predict_proba`", partial(nearest.predict_proba, new)
    yield "Nearest prototype: 5 `kneighbors`", partial(nearest.kneighbors, new, 5)
    yield "Nearest prototype: `forecast`", partial(evaluation.forecast, nearest, new)
    yield "Nearest prototype: ten ratios", partial(evaluation.predict_early, nearest, new)
    yield "`ActionStream`: fit and learn", lambda: skaction.ActionStream(nearest.fit(X, y))
    yield "`spot`, once learnt", partial(streaming.spot, nearest, np.concatenate(new))
    prefixes = skaction.PrefixClassifier(clone(nearest))
    yield "`PrefixClassifier`: fit", partial(prefixes.fit, X, y)
    kernel = skaction.PrototypeKernelClassifier("kinect_v1")
    yield from classifier_jobs("Prototype kernel", kernel, X, y, new)
    yield "Prototype kernel: `explain`", partial(evaluation.explain, kernel, new[:1])
    yield "Prototype kernel: `decide`", partial(decide, kernel, new, delay_cost=0.005)
    yield "Prototype kernel: `score_samples`", partial(kernel.score_samples, new)
    calibrated = skaction.CalibratedEarlyClassifier(clone(nearest))
    if size <= SIZES[1]:  # each recording is aligned with all the others
        yield "`CalibratedEarlyClassifier`: fit", partial(calibrated.fit, X, y)
    detector, joined = skaction.ActionDetector("kinect_v1"), np.concatenate(X)
    yield "`ActionDetector`: fit", partial(detector.fit, X, y)
    yield "`ActionDetector`: predict, all joined", partial(detector.predict, [joined])
    yield "`find_repetitions`, all joined", partial(movement.find_repetitions, joined)
    yield "`joint_angles`, all joined", partial(movement.joint_angles, joined, "kinect_v1")
    coach = skaction.MovementComparator("kinect_v1")
    yield "`MovementComparator`: fit", partial(coach.fit, X)
    yield "`MovementComparator`: predict", partial(coach.predict, new)
    runs, routine = datasets.make_routines(size).segments, skaction.RoutineForecaster()
    yield "`RoutineForecaster`: fit", partial(routine.fit, runs)
    yield "`RoutineForecaster`: predict", partial(routine.predict, [runs[0][:3]] * N_QUERIES)
    centred, patterns = [x - x.mean(axis=0) for x in X], skaction.HoPTransformer()
    yield "`HoPTransformer`: fit", partial(patterns.fit, centred)
    yield "`HoPTransformer`: transform", partial(patterns.transform, centred[:12] * 2)
    histograms = np.random.default_rng(0).random((size, 500)) + np.eye(500)[y]
    yield from classifier_jobs("`Chi2SVC`", skaction.Chi2SVC(), histograms, y, histograms[[0] * 24])
    scenes, unseen = (
        datasets.make_scenes(size),
        datasets.make_scenes(N_QUERIES, random_state=1).data,
    )
    yield "`SceneFeatures`", partial(preprocessing.SceneFeatures().fit_transform, scenes.data)
    graphs = skaction.GTFClassifier()
    yield from classifier_jobs("`GTFClassifier`", graphs, scenes.data, scenes.target, unseen)
    yield "`GTFClassifier`: next objects", partial(graphs.predict_next_objects, unseen)


def sizes() -> None:
    rows: dict[str, list[str]] = {}
    for _, call in jobs(SIZES[0] * 4):  # compile
        call()
    for size in SIZES:
        for name, call in jobs(size):
            peak = peak_megabytes(call)
            seconds = best_time(call, 1 if size == SIZES[-1] else 2)
            rows.setdefault(name, []).append(f"{1e3 * seconds:,.1f} ms ({peak:,.0f} MB)")
    print_header("Call", *(f"{size:,} recordings" for size in SIZES))
    for name, cells in rows.items():
        print_cells(name, *cells, *[""] * (len(SIZES) - len(cells)))


def shapes() -> None:
    def walks(
        n_queries: int, n_references: int, width: int, **options: object
    ) -> tuple[list, list]:
        return tuple(make_recordings(n, width, n, **options) for n in (n_queries, n_references))

    usual = walks(20, 200, 60)
    uneven = [np.tile(x, (60 if i % 50 == 0 else 1, 1)) for i, x in enumerate(usual[1])]
    cases = {
        "20 queries, 200 prototypes, 60 features": usual,
        "The same in float32": [[x.astype(np.float32) for x in X] for X in usual],
        "The same as DataFrames": [[pd.DataFrame(x).add_prefix("c") for x in X] for X in usual],
        "One prototype in 50 is 60 times as long": (usual[0], uneven),
        "1 feature": walks(20, 200, 1),
        "2,048 features": walks(8, 48, 2048),
        "5 frames": walks(200, 2000, 60, lengths=(5, 5)),
        "5,000 frames": walks(1, 8, 60, lengths=(5000, 5000)),
        "3 prototypes": walks(500, 3, 60),
        "5,000 prototypes": walks(4, 5000, 60),
    }
    print_header("Shape", "`pairwise_costs`, ns a cell", "`predict`, ns a cell")
    for name, (X, Y) in cases.items():
        calls = partial(alignment.pairwise_costs, X, Y), partial(fitted(Y).predict, X)
        print_cells(
            name, *(f"{1e9 * best_time(call, 2) / count_cells(X, Y):.1f}" for call in calls)
        )


def main() -> None:
    parts = {"sizes": sizes, "shapes": shapes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with threadpool_limits(1):
        for part in [parts[only]] if only else parts.values():
            part()


if __name__ == "__main__":
    main()
