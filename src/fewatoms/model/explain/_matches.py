"""The part of each training photo that is most like the hottest part of the query."""

from dataclasses import replace
from itertools import chain, zip_longest

from fewatoms._arrays import Floats, unit_rows
from fewatoms._runtime.threads import parallel_map
from fewatoms.data import PhotoFormat
from fewatoms.encoders import Encoder
from fewatoms.model.explain._explanation import Box, Example, HeatMap, Support
from fewatoms.model.explain._grid import SIDE, best_box, box_means, cell_patches, cells_of, in_boxes
from fewatoms.model.explain._training_images import for_pictures

_BUDGET, _FEWEST = 12, 2  # in views by the default encoder, and in photos


def with_matches(
    leaders: list[Support], encoder: Encoder, patches: Floats, heat: HeatMap
) -> list[Support]:
    """These classes, with a ``match`` on as many of their heaviest photos as there is time for."""
    if heat.hottest is None or not isinstance(encoder.format, PhotoFormat):
        return leaders
    form = for_pictures(encoder.format)
    cells = cells_of(heat.hottest)
    wanted, weights = unit_rows(patches[cells]), heat.values.ravel()[cells].clip(min=0)

    def find(example: Example) -> Box:
        own = cell_patches(encoder, form.read(example.picture))
        assert own is not None
        cosines = (unit_rows(own) @ wanted.T).reshape(SIDE, SIDE, -1)
        # Every hot patch should find its like in the box. The mean centres the box on them.
        return best_box((in_boxes(cosines).max(axis=-1) + box_means(cosines)) @ weights)

    in_turn = chain.from_iterable(zip_longest(*map(_photos, leaders)))
    shown = [each for each in in_turn if each and each.picture is not None]
    shown = shown[: max(round(_BUDGET / encoder.view_cost), _FEWEST)]
    boxes = dict(zip(map(id, shown), parallel_map(find, shown), strict=True))

    def matched(examples: list[Example]) -> list[Example]:
        return [replace(each, match=boxes.get(id(each))) for each in examples]

    return [
        replace(
            leader,
            examples=matched(leader.examples),
            atoms=[replace(atom, nearest=matched(atom.nearest)) for atom in leader.atoms],
        )
        for leader in leaders
    ]


def _photos(leader: Support) -> list[Example]:
    return leader.examples or [each for atom in leader.atoms for each in atom.nearest]
