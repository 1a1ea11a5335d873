"""Where and how work runs: threads, devices, memory, the cache, files and progress."""

from collections.abc import Callable
from dataclasses import dataclass

Notify = Callable[[str], None]  # is given each notice that a command would print


def silent(message: str) -> None:
    """The default ``Notify``."""


@dataclass(frozen=True)
class Runtime:
    """The options that say where and how loudly something runs, and not what it computes."""

    device: str = "auto"
    scheduler: str | None = None
    progress: bool | None = None
    notify: Notify = silent
