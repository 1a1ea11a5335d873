"""Which of an image's channels, and of a stack's planes, are used."""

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


class Layout(NamedTuple):
    """What an image holds."""

    n_channels: int
    opacity: int | None = None  # the channel that is, counted from 0
    n_planes: int = 1

    @classmethod
    def of_photo(cls, n_channels: int) -> "Layout":
        """Grey or colour, and then any opacity."""
        return cls(n_channels, n_channels - 1 if n_channels in (2, 4) else None)

    @classmethod
    def of_array(cls, depth: int, choice: Choice | None) -> "Layout":
        """An array does not say what its last axis is. A plane alone says that it is a stack."""
        is_stack = choice and choice.plane and not choice.numbers and depth > 4
        return cls(1, n_planes=depth) if is_stack else cls(depth)

    @property
    def measured(self) -> list[int]:
        return [channel for channel in range(self.n_channels) if channel != self.opacity]

    def seen_by(self, choice: Choice) -> "Layout":
        """Many programs save channels as plain pages. Numbers alone say that they are channels."""
        if choice.numbers and not choice.plane and self.n_channels == 1:
            return Layout(self.n_planes)
        return self

    def channels(self, choice: Choice) -> list[int]:
        """Those to read, counted from 0: one for grey or three for colour, then any opacity."""
        chosen = [number - 1 for number in choice.numbers] or self.measured
        if max(chosen) >= self.n_channels:
            raise InputError(
                f"it has no channel {max(chosen) + 1}, which --channels {choice.text} needs, "
                f"but only {self.n_channels}"
            )
        if len(chosen) > 3:
            plane = choice.plane or ("max" if self.n_planes > 1 else None)
            raise InputError(
                f"it has {len(chosen)} channels, and a model takes up to three. Choose them when "
                f"you train, as in --channels {Choice((1, 3, 4), plane).text}"
            )
        if len(chosen) == 2:  # Magenta and green, as microscopists show a pair.
            chosen.append(chosen[0])
        return chosen if choice.numbers or self.opacity is None else [*chosen, self.opacity]

    def planes(self, choice: Choice) -> range:
        """Those to read, counted from 0. A single image stands for whatever plane was chosen."""
        if self.n_planes == 1 or choice.plane in PROJECTIONS:
            return range(self.n_planes)
        if not choice.plane:
            message = (
                f"it is a stack of {self.n_planes} planes. When you train, give --channels "
                f"{choice._replace(plane='max').text} for the brightest value at each pixel, or "
                "mean, middle or plane=1 in place of max"
            )
            if self.n_channels == 1:
                numbers = "1,2" if self.n_planes == 2 else "1,2,3"
                message += f". If the planes are channels, give --channels {numbers}"
            raise InputError(message)
        number = choice.plane if isinstance(choice.plane, int) else self.n_planes // 2 + 1
        if number > self.n_planes:
            raise InputError(
                f"it has no plane {number}, which --channels {choice.text} needs, "
                f"but only {self.n_planes}"
            )
        return range(number - 1, number)


def saved_choice(text: str | None) -> Choice | None:
    """From a format's field. None means that images are read as format 1 read them."""
    return None if text is None else _parsed(text)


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
