"""Time skaction beside the fastest peer that does the same work, and print a Markdown table.

All peers race on a sample of each job. The winner and skaction are then timed on the whole of it:
the same float64 input, one thread, warm, best of three. "Limit" is the time of the float64 matrix
product that the job's frame costs would need, over skaction's time.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import budgets
import numpy as np
import peers
from measure import (
    Recordings,
    best_time,
    count_cells,
    fitted,
    make_recordings,
    print_cells,
    print_header,
)
from numba.core.errors import NumbaTypeSafetyWarning
from peers import Peer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from skaction import NearestPrototypeClassifier
from skaction.alignment import align, pairwise_costs
from skaction.datasets import load_utd_mhad
from skaction.evaluation import EarlyAccuracy, predict_early, truncate
from skaction.preprocessing import PoseFeatures

warnings.simplefilter("ignore", NumbaTypeSafetyWarning)  # from compiling a peer

RATIOS = np.arange(1, 11) / 10


def product_time(width: int) -> float:
    """Return BLAS's seconds a cell, at the best of a few shapes."""
    times = []
    for n, m in (80, 256), (80, 2560), (512, 512):
        a, b, out = np.ones((n, width)), np.ones((width, m)), np.empty((n, m))
        times.append(best_time(lambda a=a, b=b, out=out: np.matmul(a, b, out=out), 9) / (n * m))
    return min(times)


def fastest(field: dict[str, Peer], X: Recordings, Y: Recordings) -> str:
    times = {}
    for name, peer in field.items():
        peer(X[:1], Y[:2])()  # compile
        times[name] = best_time(peer(X[:1], Y[: max(8, len(Y) // 3)]), 2)
    return min(times, key=times.__getitem__)


def print_row(
    work: str, X: Recordings, cells: float, ours: float, peer: str, theirs: float, target: float
) -> None:
    package, _, remark = peer.partition(" ")
    width = X[0].shape[1]
    print_cells(
        work,
        width,
        f"{ours / cells * 1e9:.2f}",
        f"{package} {version(package)} {remark}".strip(),
        f"{theirs / cells * 1e9:.1f}",
        f"{theirs / ours:.1f}×" + ("" if theirs / ours >= target else " (short)"),
        f"{target}×",
        f"{product_time(width) * cells / ours:.0%}",
    )


def compare(
    jobs: dict[str, Callable[[], object]],
    field: dict[str, Peer],
    X: Recordings,
    Y: Recordings,
    target: float,
    ratios: tuple[float, ...] | np.ndarray = (1.0,),
) -> None:
    name = fastest(field, X, Y)
    theirs = sum(best_time(field[name](list(truncate(X, ratio)), Y)) for ratio in ratios)
    for work, job in jobs.items():
        job()
        print_row(work, X, count_cells(X, Y), best_time(job), name, theirs, target)


def costs(width: int, n_queries: int) -> None:
    X, Y = make_recordings(n_queries, width, 0), make_recordings(200, width, 1)
    for metrics, field, target in (
        (("oe_soft_dtw", "obe_soft_dtw"), peers.SOFT, 10),
        (("oe_dtw", "dtw"), peers.HARD, 3 if width == 3 else 8),
    ):
        jobs = {
            f"`pairwise_costs`, `{m}`": lambda m=m: pairwise_costs(X, Y, metric=m) for m in metrics
        }
        compare(jobs, field, X, Y, target)


def predict(width: int, n_queries: int) -> None:
    for noise in False, True:
        X, Y = make_recordings(n_queries, width, 0, noise), make_recordings(200, width, 1, noise)
        for metrics, field, target in (
            (("oe_dtw", "dtw"), peers.HARD_NEAREST, 5 if width == 3 else 20),
            (("oe_soft_dtw", "soft_dtw"), peers.SOFT, 15 if width == 3 else 20),
        ):
            jobs = {
                f"`predict`, `{m}`{', noise' * noise}": partial(fitted(Y, metric=m).predict, X)
                for m in metrics
            }
            compare(jobs, field, X, Y, target)


def ratios(width: int, n_queries: int) -> None:
    X, Y = make_recordings(n_queries // 2, width, 0), make_recordings(200, width, 1)
    jobs = {"Ten ratios, `oe_soft_dtw`": partial(predict_early, fitted(Y), X)}
    compare(jobs, peers.SOFT, X, Y, 15 if width == 3 else 50, RATIOS)


def paths(width: int, n_queries: int) -> None:
    X, Y = make_recordings(4, width, 0), make_recordings(4 * n_queries, width, 1)
    for metric, field in ("dtw", peers.HARD_PATH), ("oe_soft_dtw", peers.SOFT_PATH):
        job = peers.each_pair(partial(align, metric=metric))(X, Y)
        compare({f"`align`, `{metric}`": job}, field, X, Y, 1 if width == 3 else 2)


def wide(n_queries: int) -> None:
    X, Y = make_recordings(n_queries, 2048, 0), make_recordings(16, 2048, 1)
    for metric, field in ("oe_dtw", peers.HARD), ("dtw", peers.HARD), ("oe_soft_dtw", peers.SOFT):
        job = partial(pairwise_costs, X, Y, metric=metric)
        compare({f"`pairwise_costs`, `{metric}`": job}, field, X, Y, 8)


def search(folder: str) -> None:
    """Four folds, five gammas and ten ratios on all of UTD-MHAD; the peer's time is a sample's."""
    data = load_utd_mhad(folder)
    features = PoseFeatures(skeleton=data.skeleton)
    gammas = [0.001, 0.01, 0.1, 1, 10]
    grid = GridSearchCV(
        make_pipeline(features, NearestPrototypeClassifier()),
        {"nearestprototypeclassifier__gamma": gammas},
        scoring=EarlyAccuracy(),
        cv=GroupKFold(4),
    )
    X = features.fit_transform(data.data)
    fitted(list(X[:99])).predict(X[:1])  # compile
    ours = best_time(lambda: grid.fit(data.data, data.target, groups=data.groups), 1)
    cells = peer_cells = 0
    for train, test in GroupKFold(4).split(X, groups=data.groups):
        cells += len(gammas) * count_cells(X[test], X[train])
        peer_cells += len(gammas) * sum(count_cells(truncate(X[test], r), X[train]) for r in RATIOS)
    sample = [truncate(X[[80 * k]], ratio)[0] for k, ratio in enumerate(RATIOS)], list(X[::8])
    name = fastest(peers.SOFT, *sample)
    theirs = best_time(peers.SOFT[name](*sample)) / count_cells(*sample) * peer_cells
    work = f"Grid search on UTD-MHAD: {ours:.0f} s against {theirs / 60:.0f} min"
    print_row(work, list(X), cells, ours, f"{name} (sampled)", theirs, 100)


def main() -> None:
    by_width = {part.__name__: part for part in (costs, predict, ratios, paths)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds UTD-MHAD, for the grid search")
    parser.add_argument("--only", nargs="+", choices=[*by_width, "wide", "search", "budgets"])
    parser.add_argument("--queries", type=int, default=12)
    arguments = parser.parse_args()
    wanted = arguments.only or [*by_width, "wide", "search", "budgets"]
    print_header(
        "Work", "Features", "ns a cell", "Fastest peer", "Its ns", "Ratio", "Target", "Limit"
    )
    with threadpool_limits(1):
        for name in filter(by_width.__contains__, wanted):
            for width in 3, 60:
                by_width[name](width, arguments.queries)
        if "wide" in wanted:
            wide(arguments.queries)
        if "search" in wanted and arguments.folder:
            search(arguments.folder)
    if "budgets" in wanted:
        budgets.main()


if __name__ == "__main__":
    main()
