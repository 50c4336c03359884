"""Threads, progress bars and interruption for kernels that release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from skaction._core._typing import Array
from skaction._core._validation import check_number

_MOST_THREADS = 4096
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
    watching = stop is not None and threading.current_thread() is threading.main_thread()
    if n_threads <= 1 and not watching:
        return [work(task) for task in progress(tasks, verbose, description)]
    waiting = deque(enumerate(tasks))
    ticks, lock = iter(progress(range(len(tasks)), verbose, description)), threading.Lock()
    results: list[Any] = [None] * len(tasks)
    errors: dict[int, Exception] = {}

    def drain() -> None:
        while not errors:
            with lock:
                if next(ticks, None) is None or not waiting:
                    return
                index, task = waiting.popleft()
            try:
                results[index] = work(task)
            except Exception as error:
                errors[index] = error

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(n_threads - (not watching))]
    try:
        if not watching:
            drain()
        for helper in helpers:
            if watching or not helper.cancel():
                helper.result()
    except BaseException:
        with lock:
            waiting.clear()
        if stop is not None:
            stop[0] = True
        wait(helpers)
        raise
    if errors:
        raise errors[min(errors)]
    return results


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return a process's own threads, which start as needed: that takes as long as a small task."""
    return ThreadPoolExecutor(_MOST_THREADS)


def stop_flag() -> Array:
    """Return a flag that a kernel reads as ``stop[0]``."""
    return np.zeros(1, dtype=np.bool_)


def one_blas_thread() -> Any:
    """Return a context in which matrix products take one thread, and so round in one way."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()  # finding them takes milliseconds
