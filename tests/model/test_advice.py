from dataclasses import replace

import pytest

import fewatoms
from fewatoms.model import assessment


@pytest.mark.parametrize(
    ("network", "accuracy", "low", "advice"),
    [
        ("mobilenet", 0.8, 0.7, "worth trying, though slower: --encoder dinov2-small"),
        ("dinov2-small", 0.8, 0.7, "worth trying, though slower: --encoder dinov2-base"),
        ("dinov2-small", 1.0, 0.7, "too few photos to tell"),
        ("dinov2-small", 0.98, 0.9, "few mistakes left"),
        ("dinov2-base", 0.8, 0.7, "more photos are the next step"),
    ],
)
def test_the_advice_follows_the_encoder_and_the_estimate(
    make_photos, tiny_network, network, accuracy, low, advice
):
    model = fewatoms.train(make_photos(per_class=3), encoder=tiny_network)
    named = replace(model.encoder.network, spec=replace(model.encoder.network.spec, name=network))
    estimate = replace(model.estimate, accuracy=accuracy, interval=(low, 1.0))
    model = replace(
        model,
        encoder=replace(model.encoder, network=named),
        record=replace(model.record, estimate=estimate),
    )
    assert advice in list(assessment(model))[-1]


def test_photos_as_pixels_are_told_of_the_encoder(make_photos):
    model = fewatoms.train(make_photos(per_class=3), encoder="pixels", method="crc")
    assert "--encoder dinov2-small is usually far better" in list(assessment(model))[-1]
