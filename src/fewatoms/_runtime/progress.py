"""Progress on standard error: a bar on a terminal, a line for each stage elsewhere."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def track(
    items: Iterable[Item], total: int | None, description: str, show: bool | None
) -> Iterator[Item]:
    """Yield ``items``. With ``show=None``, progress appears on a terminal or in a notebook only."""
    could_be_seen = sys.stderr is not None and (sys.stderr.isatty() or "IPython" in sys.modules)
    if show is False or (show is None and not could_be_seen):
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        with Progress(console=console, transient=True, redirect_stdout=False) as progress:
            yield from progress.track(items, total, description=description)
        return
    if show:
        print(f"{description}...", file=sys.stderr, flush=True)
    yield from items
