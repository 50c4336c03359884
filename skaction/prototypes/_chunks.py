"""Sharing out the kernel classifier's queries, in bounded memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skaction._core import Array, count_threads, one_blas_thread, run_tasks, stop_flag

_CHUNK_QUERIES, _CHUNK_CUTS, _CHUNK_STEPS = 128, 1024, 16384


@dataclass(frozen=True)
class Chunks:
    """Works on a few queries at a time, in threads. Queries of like length go together."""

    n_jobs: int | None = None
    verbose: int = 0

    def __call__(self, work: Callable[[Array, Array], Array], cuts: Array) -> Array:
        """Return ``work(indices, stop)`` for all the queries, which have these cuts."""
        order, stop = cuts[:, -1].argsort(kind="stable"), stop_flag()
        share = -(-len(cuts) // count_threads(self.n_jobs))
        size = max(1, min(_CHUNK_QUERIES, _CHUNK_CUTS // cuts.shape[1], share))
        chunks = []
        for some in np.split(order, range(size, len(order), size)):
            chunks += np.array_split(some, min(len(some), -(-cuts[some, -1].sum() // _CHUNK_STEPS)))
        with one_blas_thread():
            done = run_tasks(
                lambda some: work(some, stop),
                chunks,
                n_jobs=self.n_jobs,
                verbose=self.verbose,
                description="Comparing",
                stop=stop if cuts.max() > _CHUNK_STEPS // 16 else None,
            )
        out = np.empty((len(cuts), *done[0].shape[1:]), done[0].dtype)
        for chunk in reversed(chunks):
            out[chunk] = done.pop()
        return out
