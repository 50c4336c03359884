"""Tasks on joblib's backends, and data that reaches a Dask cluster once and stays there."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from joblib import parallel_config
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from skaction._core import progress

if TYPE_CHECKING:
    from distributed import Client, Future

_Answer = TypeVar("_Answer")


@contextmanager
def use_dask(client: "Client", *data: object) -> Iterator[None]:
    """Run searches and cross-validation on a Dask cluster, so that they survive a lost worker.

    This selects joblib's Dask backend. Left to itself, that backend puts arguments on a worker and
    loses them with it. Here the scheduler keeps them.

    Parameters
    ----------
    client : distributed.Client
        The client of the cluster.
    *data
        The very objects, such as ``X``, that ``fit`` will be given. Each is sent once. joblib
        would send a list, or an array of up to 125 recordings, with every task.

    Returns
    -------
    context manager
        Inside it, work with ``n_jobs`` goes to the cluster.

    See Also
    --------
    observation_curve : Cross-validation that can run on the cluster.

    Examples
    --------
    >>> from distributed import Client  # doctest: +SKIP
    >>> from skaction.evaluation import use_dask
    >>> with use_dask(Client("tcp://scheduler:8786"), X):  # doctest: +SKIP
    ...     search.fit(X, y, groups=subjects)
    """
    if not hasattr(client, "scatter"):
        raise TypeError(
            f"client is a {type(client).__name__}, but it must be a distributed.Client. Write "
            "use_dask(Client(cluster), X)."
        )
    with parallel_config(backend="dask", client=_KeepingClient(client), scatter=data):
        yield


def map_shared(
    work: Callable[..., _Answer],
    shared: tuple[object, ...],
    tasks: Sequence[tuple[object, ...]],
    n_jobs: int | None,
    verbose: int,
    description: str,
) -> list[_Answer]:
    """Return ``work(*task, *shared)`` for each task, in order, on joblib's current backend."""
    backend, _ = get_active_backend()
    on_dask = hasattr(getattr(backend, "client", None), "scatter")
    common = _keep(backend.client, shared) if on_dask else shared
    # A task stays one tuple, since joblib would scatter its arrays and lose them with a worker.
    calls = (delayed(_call)(work, task, common, on_dask) for task in tasks)
    form = "generator" if verbose and backend.supports_return_generator else "list"
    answers = Parallel(n_jobs=n_jobs, return_as=form)(calls)
    return list(progress(answers, verbose, description, len(tasks)))


def _call(
    work: Callable[..., _Answer], task: tuple[object, ...], shared: Any, on_dask: bool
) -> _Answer:
    if not on_dask:
        return work(*task, *shared)
    if hasattr(shared, "result"):  # with one thread in the cluster, joblib runs the tasks here
        shared = shared.result()
    # An inner search stays on this worker. It would send its part of the data out again.
    with parallel_config(backend="sequential"):
        return work(*task, *shared)


def _keep(client: "Client", data: object) -> "Future":
    """Return a future of ``data`` that, unlike scattered data, the scheduler can make again."""
    import cloudpickle
    import dask

    payload = cloudpickle.dumps(data)
    # Dask warns of a large graph in case its data is repeated. This one holds it once.
    limit = {"distributed.admin.large-graph-warning-threshold": 2 * len(payload) + 10**7}
    with dask.config.set(limit):
        return client.submit(pickle.loads, payload, pure=False)


class _KeepingClient:
    """A Dask client on which joblib's calls of ``scatter`` go to :func:`_keep`."""

    def __init__(self, client: "Client") -> None:
        self._client = client

    def __getattr__(self, name: str) -> object:
        return getattr(self._client, name)

    def scatter(self, data: Any, *, asynchronous: bool = False, **_: object) -> object:
        """Keep a list of objects now, or one argument of a task from within the event loop."""

        async def later() -> "Future":
            return _keep(self._client, data)

        return later() if asynchronous else [_keep(self._client, each) for each in data]
