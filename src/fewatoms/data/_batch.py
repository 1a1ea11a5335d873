"""Reading many samples, and going on past those that fail."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from fewatoms._arrays import Array
from fewatoms._runtime.progress import track
from fewatoms._runtime.threads import blocks, parallel_map
from fewatoms.data._dataset import Dataset
from fewatoms.errors import InputError

Samples = Sequence[Any] | Array
Failures = dict[int, str]
Result = TypeVar("Result")


class UnreadableSamples(InputError):
    """Every sample that could not be read, so that one run finds them all."""

    def __init__(self, failures: Failures, name_of: Callable[[int], object]) -> None:
        self.failures = failures
        self.lines = [f"  {name_of(index)}: {cause}" for index, cause in failures.items()]
        heading = f"Cannot read {len(failures)} of the inputs. Mend or remove:"
        super().__init__("\n".join([heading, *self.lines]))

    def __reduce__(self) -> tuple[Any, ...]:
        # The constructor takes a function, so the copy is made without calling it.
        return InputError.__new__, (type(self), *self.args), self.__dict__


def require_all(samples: Samples, failures: Failures) -> None:
    def name_of(index: int) -> object:
        sample = samples[index]
        return f"sample {index}" if isinstance(sample, np.ndarray | Image.Image | bytes) else sample

    if failures:
        raise UnreadableSamples(failures, name_of)


def read_each(
    read: Callable[[int], Result],
    count: int,
    stage: str | None = None,
    progress: bool | None = False,
    after_chunk: Callable[[], None] = lambda: None,
) -> tuple[dict[int, Result], Failures]:
    """``read`` on every index. Work long enough to be named as a ``stage`` runs on threads."""
    results: dict[int, Result] = {}
    failures: Failures = {}

    def attempt(index: int) -> None:
        try:
            results[index] = read(index)
        except InputError as error:
            failures[index] = str(error)

    chunks = blocks(count, 64)
    for chunk in track(chunks, len(chunks), stage or "", progress if stage else False):
        indices = range(chunk.start, chunk.stop)
        parallel_map(attempt, indices) if stage else list(map(attempt, indices))
        after_chunk()
    return results, dict(sorted(failures.items()))


def reading_past(
    dataset: Dataset, read: Callable[[Dataset], Result], skip: bool, notify: Callable[[str], None]
) -> Result:
    """``read(dataset)``. With ``skip``, any unreadable samples are named, and it reads the rest."""
    try:
        return read(dataset)
    except UnreadableSamples as error:
        if len(error.failures) == len(dataset):
            raise
        if not skip:
            error.args = (f"{error}\nOr give --skip-unreadable, to go on without them.",)
            raise
        readable = dataset.without(error.failures)
        notify("\n".join([f"Skipping {len(error.failures)} that cannot be read:", *error.lines]))
    if lost := sorted(set(dataset.require_labels()) - set(readable.require_labels())):
        notify(f"No sample is left of: {', '.join(lost)}.")
    return read(readable)
