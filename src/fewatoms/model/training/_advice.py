"""What to tell the user about a model's quality."""

from collections.abc import Iterator

from fewatoms._runtime.device import INSTALL_TORCH, has_torch
from fewatoms.encoders.pretrained import DEFAULT_ENCODER, LARGER_ENCODER
from fewatoms.model._fitted import FittedModel

_GOOD_ENOUGH, _SURELY_GOOD = 0.95, 0.85
_NEXT_LARGER = {"mobilenet": DEFAULT_ENCODER, DEFAULT_ENCODER: LARGER_ENCODER}


def assessment(model: FittedModel) -> Iterator[str]:
    """The estimate in words, and what else is worth trying."""
    yield from model.estimate.lines()
    if caveat := model.calibration.caveat:
        yield caveat
    if advice := _advice(model):
        yield advice


def _advice(model: FittedModel) -> str | None:
    network, accuracy = model.encoder.network_name, model.estimate.accuracy
    if network == LARGER_ENCODER:
        return "This is already the larger encoder, so more photos are the next step."
    if network is None and model.encoder.reads_photos:
        return f"On photos, --encoder {DEFAULT_ENCODER} is usually far better than pixels."
    if accuracy is None:
        return None
    if network in _NEXT_LARGER:
        if accuracy < _GOOD_ENOUGH:
            larger = _NEXT_LARGER[network]
            return f"A larger encoder is worth trying, though slower: --encoder {larger}."
        if model.estimate.interval[0] < _SURELY_GOOD:
            return "There are too few photos to tell whether a larger encoder would help."
        return "A larger encoder has few mistakes left to fix."
    if model.encoder.working_format and accuracy < _GOOD_ENOUGH and not has_torch():
        return (
            "On small images, the method dsrc-supervised is usually better. With the extra "
            f"'torch', train tries it too. {INSTALL_TORCH}"
        )
    return None
