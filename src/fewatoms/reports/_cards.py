"""An explanation as rows of captioned pictures, which the figure and the web pages both draw."""

from pathlib import PurePosixPath
from typing import NamedTuple

from fewatoms._arrays import Array
from fewatoms.model import Example, Support

N_SCORES = 5


class Card(NamedTuple):
    picture: Array | None
    title: str
    name: str = ""  # of a training image


def cards(support: Support) -> tuple[list[Card], list[Card]]:
    """The images or atoms, and then the reconstruction."""
    evidence = [_card(example, "weight") for example in support.examples]
    for number, atom in enumerate(support.atoms, 1):
        title = f"atom {number}: {atom.weight:+.2f}"
        if atom.picture is not None or not atom.nearest:
            evidence.append(Card(atom.picture, title))
            evidence += [_card(example, "cosine") for example in atom.nearest[:1]]
        else:
            first, *others = (_card(example, "cosine") for example in atom.nearest)
            evidence += [
                first._replace(title=title),
                *(o._replace(title="also near it") for o in others),
            ]
    if support.reconstruction is None:
        return evidence, []
    return evidence, [Card(support.reconstruction, "rebuilt"), Card(support.leftover, "left over")]


def _card(example: Example, measure: str) -> Card:
    return Card(
        example.picture, f"{measure} {example.weight:+.2f}", PurePosixPath(example.name).name
    )
