"""What to tell the user about a model's quality."""

from collections.abc import Iterator

from fewatoms.encoders.pretrained import DEFAULT_ENCODER, LARGER_ENCODER
from fewatoms.model._model import Model
from fewatoms.model._reader import PhotoReader

_GOOD_ENOUGH, _SURELY_GOOD = 0.95, 0.85
_SMALLER_ENCODERS = {"mobilenet": DEFAULT_ENCODER, DEFAULT_ENCODER: LARGER_ENCODER}


def assessment(model: Model) -> Iterator[str]:
    """The estimate in words, and whether another encoder is worth trying."""
    yield from model.estimate.lines()
    if caveat := model.calibration.caveat:
        yield caveat
    reader, accuracy = model.reader, model.estimate.accuracy
    if not isinstance(reader, PhotoReader):
        if reader.reads_photos:
            yield f"On photos, --encoder {DEFAULT_ENCODER} is usually far better than pixels."
    elif accuracy is not None and (larger := _SMALLER_ENCODERS.get(reader.pretrained.spec.name)):
        if accuracy < _GOOD_ENOUGH:
            yield f"A larger encoder is worth trying, though slower: --encoder {larger}."
        elif model.estimate.interval[0] < _SURELY_GOOD:
            yield "There are too few photos to tell whether a larger encoder would help."
        else:
            yield "A larger encoder has few mistakes left to fix."
    elif reader.pretrained.spec.name == LARGER_ENCODER:
        yield "This is already the larger encoder, so more photos are the next step."
