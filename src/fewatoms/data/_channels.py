"""The user's choice among an image's channels, and among the planes of a stack."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fewatoms.errors import InputError

ChannelsOption = str | int | Sequence[int | str] | None
PROJECTIONS = ("max", "mean")


class Choice(NamedTuple):
    """What ``--channels`` says. Channels and planes count from 1."""

    numbers: tuple[int, ...] = ()  # none means all
    plane: int | str | None = None  # of a stack: a number, "middle", or one of PROJECTIONS
    opacity: bool = False  # whether the last of an array's 2 or 4 channels is opacity

    @property
    def text(self) -> str:
        """As the option is written, and as a model saves it."""
        words = [str(number) for number in self.numbers]
        if self.plane:
            words.append(f"plane={self.plane}" if isinstance(self.plane, int) else self.plane)
        return ",".join([*words, "opacity"] if self.opacity else words)

    def in_words(self) -> list[str]:
        phrases = []
        if self.numbers:
            noun = "channel" if len(self.numbers) == 1 else "channels"
            phrases.append(f"{noun} {','.join(map(str, self.numbers))}")
        if isinstance(self.plane, int):
            phrases.append(f"plane {self.plane} of a stack")
        elif self.plane:
            phrases.append(f"the {self.plane} of a stack")
        if self.opacity:
            phrases.append("the last channel as opacity")
        return phrases


def parse_choice(option: ChannelsOption) -> Choice:
    """From the option's text, or from a number or a sequence of numbers and words."""
    if option is None:
        return Choice()
    return _parsed(",".join(map(str, np.ravel(np.array(option, object)))))


@lru_cache(maxsize=64)
def _parsed(text: str) -> Choice:
    words = text.lower().replace(",", " ").split()
    numbers = [int(word) for word in words if re.fullmatch(r"[1-9][0-9]{0,5}", word)]
    planes: list[int | str] = [word for word in words if word in (*PROJECTIONS, "middle")]
    planes += [int(word[6:]) for word in words if re.fullmatch(r"plane=[1-9][0-9]{0,5}", word)]
    opacity = "opacity" in words
    is_understood = len(numbers) + len(planes) + opacity == len(words)
    are_numbers_usable = len(set(numbers)) == len(numbers) <= 3 and not (numbers and opacity)
    if not (is_understood and are_numbers_usable and len(planes) <= 1):
        raise InputError(
            f"--channels cannot be {text!r}. Give up to three different channels, counted from 1, "
            "as in 1,3,4, or else the word opacity. For a stack, add one of max, mean, middle or "
            "plane=5, as in 1,3,max."
        )
    return Choice(tuple(numbers), planes[0] if planes else None, opacity)
