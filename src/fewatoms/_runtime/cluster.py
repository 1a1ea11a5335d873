"""Running jobs here, or on the workers of a Dask scheduler."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from fewatoms.errors import InputError

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")


def spread(
    work: Callable[[Shared, Job], Result],
    shared: Shared,
    jobs: Iterable[Job],
    scheduler: str | None,
) -> Iterator[Result]:
    """``work(shared, job)`` for each job, in order. Only a few jobs are taken ahead."""
    if scheduler is None:
        return (work(shared, job) for job in jobs)
    try:
        from fewatoms._runtime.dask import on_workers
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install it with pip install '.[cluster]' in your clone of "
            "fewatoms."
        ) from error
    return on_workers(work, shared, jobs, scheduler)
