"""Jobs on Dask's workers. The scheduler runs a lost worker's jobs again."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from fewatoms._version import __version__
from fewatoms.errors import InputError

_CONNECT_SECONDS, _WORKER_SECONDS = 15, 120
_JOBS_A_THREAD = 4
_PREFIX = "fewatoms-"


class _Holder(WorkerPlugin):
    """The scheduler hands a plugin once to each worker, and to each that joins later."""

    def __init__(self, shared: object) -> None:
        self.shared, self.version = shared, __version__


def on_workers(
    work: Callable[[Any, Any], Any], shared: object, jobs: Iterable[Any], address: str
) -> Iterator[Any]:
    with _connect(address) as client:
        name = _PREFIX + client.id
        try:
            for orphan in client.run_on_scheduler(_orphans):
                client.unregister_worker_plugin(orphan)
            client.register_plugin(_Holder(shared), name=name)
            running: deque[Future[Any]] = deque()
            for job in jobs:
                running.append(client.submit(_run, work, name, _Sealed(job), pure=False))
                while len(running) > _JOBS_A_THREAD * max(sum(client.nthreads().values()), 1):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except (KilledWorker, CancelledError, ImportError, OSError) as error:
            raise InputError(
                f"The cluster at {address} failed: {error}. Its scheduler and workers must be "
                f"running, with fewatoms {__version__} and enough memory."
            ) from error
        finally:
            with suppress(Exception):  # The scheduler may be gone.
                client.unregister_worker_plugin(name)


def _orphans(dask_scheduler: Any) -> list[str]:
    """The plugins of runs that were killed before they could take them back."""
    ours = (name for name in dask_scheduler.worker_plugins if name.startswith(_PREFIX))
    return [name for name in ours if name.removeprefix(_PREFIX) not in dask_scheduler.clients]


def _connect(address: str) -> Client:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with "
            "'dask scheduler', and give the address that it prints."
        ) from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(f"No worker has joined. Start some: dask worker {address}") from error
    return client


class _Sealed:
    """Dask would search a job's lists and tuples for tasks of its own."""

    def __init__(self, job: object) -> None:
        self.job = job


def _run(work: Callable[[Any, Any], Any], name: str, sealed: _Sealed) -> Any:
    holder: Any = get_worker().plugins[name]
    if holder.version != __version__:
        raise InputError(f"A worker has fewatoms {__version__}. Install {holder.version} there.")
    return work(holder.shared, sealed.job)
