"""Threads, progress bars and interruption for kernels that release the GIL."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib
import numpy as np

from skaction._typing import Array
from skaction._validation import check_number

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def count_threads(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as scikit-learn does: ``None`` is one, -1 all cores, -2 all but one."""
    if n_jobs is None:
        return 1
    if check_number(n_jobs, "n_jobs", integer=True) == 0:
        raise ValueError("n_jobs must not be 0. Use None for one thread, or -1 for all cores.")
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def progress(
    items: Iterable[_Task], verbose: int, description: str, total: int | None = None
) -> Iterable[_Task]:
    """Iterate with a progress bar if ``verbose``."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    return tqdm(items, total=total, desc=description)


def run_tasks(
    work: Callable[[_Task], _Result],
    tasks: Sequence[_Task],
    *,
    n_jobs: int | None = None,
    verbose: int = 0,
    description: str = "",
    stop: Array | None = None,
) -> list[_Result]:
    """Return ``work(task)`` for each task, in order.

    Python sees Ctrl-C only between kernel calls, so a task should take a fraction of a second.
    Where one cannot, pass ``stop``, a flag from :func:`stop_flag` that the kernel polls: the tasks
    then leave the calling thread free to set it.
    """
    n_threads = min(count_threads(n_jobs), len(tasks))
    if n_threads <= 1 and stop is None:
        return [work(task) for task in progress(tasks, verbose, description)]
    # A pool for each call: one that outlived it would not survive a fork.
    with ThreadPoolExecutor(max(n_threads, 1)) as pool:
        try:
            return list(progress(pool.map(work, tasks), verbose, description, len(tasks)))
        except BaseException:
            if stop is not None:
                stop[0] = True
            pool.shutdown(cancel_futures=True)
            raise


def stop_flag() -> Array:
    """Return a flag that a kernel reads as ``stop[0]``."""
    return np.zeros(1, dtype=np.bool_)
