"""Inputs, timers and table rows that the benchmarks share."""

import timeit
import tracemalloc
from collections.abc import Callable

import numpy as np

from skaction import NearestPrototypeClassifier

Recordings = list[np.ndarray]


def make_recordings(
    count: int, width: int, seed: int, noise: bool = False, lengths: tuple[int, int] = (50, 110)
) -> Recordings:
    """Return random walks, or white noise, on which no candidate can be abandoned early."""
    rng = np.random.default_rng(seed)
    steps = [rng.normal(size=(n, width)) for n in rng.integers(*lengths, count, endpoint=True)]
    return steps if noise else [each.cumsum(axis=0) for each in steps]


def count_cells(X: Recordings, Y: Recordings) -> int:
    return sum(map(len, X)) * sum(map(len, Y))


def fitted(Y: Recordings, **options: object) -> NearestPrototypeClassifier:
    return NearestPrototypeClassifier(**options).fit(Y, np.arange(len(Y)) % 10)


def best_time(call: Callable[[], object], repeat: int = 3) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeat))


def peak_megabytes(call: Callable[[], object]) -> float:
    """Return the most memory that Python, NumPy and numba hold for the call at one time."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def calibration_error(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """Return the expected calibration error of the top label, in ten bins of equal width."""
    confidence = probabilities.max(axis=-1).ravel()
    right = (probabilities.argmax(axis=-1) == truth).ravel()
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(bins)


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_cells(*cells)
    print("|---" * len(cells) + "|")
