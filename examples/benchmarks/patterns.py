"""Time the histogram of patterns.

    python examples/benchmarks/patterns.py [DATA_FOLDER] [--only encode,split,scale,grid]

Targets: encoding at least 20 times as fast as equation 1 in SciPy on the same threads; one MSRC-12
split in the paper's setting in under 20 s and 2 GB on two cores; fit time and memory about linear
in the frames. Without a folder that holds MSRC-12 and UTD-MHAD, generated gestures stand in.
"""

import argparse
import tempfile
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, GroupKFold, GroupShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skaction import Chi2SVC, HoPTransformer, datasets
from skaction.preprocessing import RemoveMeanPose

ONE_VOTE = {"n_votes": 1, "n_levels": 1}


def best_time(call: Callable[[], object], repeat: int = 1) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeat))


def traced(call: Callable[[], object]) -> float:
    """Return the most gigabytes that a call holds at once, numba's arrays included."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def scipy_encode(hop: HoPTransformer, X: list[np.ndarray], n_jobs: int) -> np.ndarray:
    """Count votes with one ``cdist`` a pattern for all recordings, summed along diagonals."""
    frames, lengths = np.concatenate(X), [len(each) for each in X]
    room = np.concatenate([np.arange(n, 0, -1) for n in lengths])

    def similarities(pattern: np.ndarray) -> np.ndarray:
        cells, sums = np.exp(-hop.lam_ * cdist(pattern, frames)), np.zeros(len(frames))
        for j, row in enumerate(cells):
            sums[: len(frames) - j] += row[j:]
        return np.where(room >= len(pattern), sums / len(pattern), -1)

    table = np.array(Parallel(n_jobs, prefer="threads")(map(delayed(similarities), hop.codebook_)))
    counts, fits = np.zeros((len(X), len(table))), table.max(axis=0) >= 0
    np.add.at(counts, (np.repeat(range(len(X)), lengths)[fits], table.argmax(axis=0)[fits]), 1)
    return counts


def race(name: str, hop: HoPTransformer, X: list[np.ndarray]) -> None:
    cells = sum(map(len, X)) * sum(map(len, hop.codebook_))
    for n_jobs in (1, 2):
        hop.set_params(n_jobs=n_jobs)
        start = timeit.default_timer()
        expected = scipy_encode(hop, X, n_jobs)
        theirs = timeit.default_timer() - start
        assert np.array_equal(hop.transform(X), expected)
        ours = best_time(partial(hop.transform, X), 3)
        print(
            f"encode {name}, {len(hop.codebook_)} patterns, {n_jobs} thread(s): "
            f"{1e9 * ours / cells:.2f} ns a cell, SciPy {1e9 * theirs / cells:.1f}, "
            f"{theirs / ours:.0f}×"
        )
    print(f"  one recording: {1e3 * best_time(partial(hop.transform, X[:1]), 9):.2f} ms")


def encode(train: np.ndarray, test: np.ndarray, supports: dict[str, int]) -> None:
    clips = [clip.reshape(len(clip), -1) for clip in test[:: len(test) // 100 + 1]]
    counting = {"normalize": False, **ONE_VOTE}
    race("gestures", HoPTransformer(n_jobs=2, **supports, **counting).fit(train), clips)
    noise = list(np.random.default_rng(0).normal(size=(200, 80, 60)))
    race("white noise", HoPTransformer(**counting).fit(noise[:100]), noise[100:])


def one_split(data: Bunch, train: np.ndarray, test: np.ndarray, supports: dict[str, int]) -> None:
    for name, options in {"paper's setting": supports | ONE_VOTE, "defaults": {}}.items():
        hop = HoPTransformer(n_jobs=2, **options)
        model = make_pipeline(RemoveMeanPose(), hop, Chi2SVC(n_jobs=2))

        def work(model: object = model) -> None:
            model.fit(data.data[train], data.target[train]).predict(data.data[test])

        print(
            f"fit and predict, {name}: {best_time(work):.1f} s, {traced(work):.2f} GB", flush=True
        )


def scale(X: np.ndarray, factors: list[float]) -> None:
    """Fit on multiples of a set. Each copy of a clip gets its own size and turn about y."""
    rng = np.random.default_rng(0)

    def varied(clip: np.ndarray) -> np.ndarray:
        angle = rng.normal(0, 0.1)
        cos, sin = np.cos(angle), np.sin(angle)
        return clip @ (rng.uniform(0.9, 1.1) * np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]))

    for factor in factors:
        clips = [varied(X[i]) for i in np.resize(rng.permutation(len(X)), round(factor * len(X)))]
        start = timeit.default_timer()
        gigabytes = traced(partial(HoPTransformer(n_jobs=2).fit, clips))
        seconds, n_frames = timeit.default_timer() - start, sum(map(len, clips))
        print(
            f"fit {factor:g}×, {n_frames:,} frames: {seconds:.1f} s "
            f"({1e6 * seconds / n_frames:.1f} µs a frame), {gigabytes:.2f} GB",
            flush=True,
        )


def grid(data: Bunch) -> None:
    values = {"hoptransformer__lam": [0.25, 0.5, 1], "chi2svc__gamma": [0.1, 0.3, 1, 3]}
    with tempfile.TemporaryDirectory() as folder:
        for memory in (None, folder):
            model = make_pipeline(RemoveMeanPose(), HoPTransformer(), Chi2SVC(), memory=memory)
            search = GridSearchCV(model, values, cv=GroupKFold(2), n_jobs=2, refit=False)
            seconds = best_time(partial(search.fit, data.data, data.target, groups=data.groups))
            scores = search.cv_results_["mean_test_score"]
            print(
                f"grid of 3 × 4 on two folds, {'with' if memory else 'without'} memory=: "
                f"{seconds:.1f} s, scores {scores.min():.3f} to {scores.max():.3f}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--only", default="encode,split,scale,grid")
    parser.add_argument("--factors", nargs="+", type=float, default=[0.1, 1, 10])
    args = parser.parse_args()
    parts = args.only.split(",")
    data = datasets.load_msrc12(args.folder) if args.folder else datasets.make_gestures(96)
    supports = {"min_support": 75, "keep_support": 40} if args.folder else {}
    halves = GroupShuffleSplit(1, train_size=0.5, random_state=0)
    train, test = next(halves.split(data.target, groups=data.groups))
    X = RemoveMeanPose().fit_transform(data.data)
    make_pipeline(HoPTransformer(), Chi2SVC()).fit(X[::10], data.groups[::10])  # compile

    if "encode" in parts:
        encode(X[train], X[test], supports)
    if "split" in parts:
        one_split(data, train, test, supports)
    if "scale" in parts:
        scale(X, args.factors)
    if "grid" in parts:
        grid(datasets.load_utd_mhad(args.folder) if args.folder else data)


if __name__ == "__main__":
    main()
