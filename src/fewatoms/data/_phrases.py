"""Pieces of the sentences that say how a data set was read."""

import re
from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Iterable[str], limit: int = 8) -> str:
    """The first few in quotes, and how many more there are."""
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + more


def argument(text: object) -> str:
    """As it is typed on a command line. Every shell takes double quotes."""
    return str(text) if re.fullmatch(r"[\w=./\\:+-]+", str(text)) else f'"{text}"'


def column_option(role: str, name: object) -> str:
    return f"--column {argument(f'{role}={name}')}"
