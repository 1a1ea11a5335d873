from dataclasses import replace

import pytest

import fewatoms
from fewatoms.model import assessment


@pytest.mark.parametrize(
    ("effort", "accuracy", "low", "n_groups", "advice"),
    [
        ("normal", 0.8, 0.7, 30, "train with --effort best"),
        ("normal", 0.8, 0.5, 9, "add photos, above all"),
        ("best", 0.8, 0.7, 30, "add photos, above all"),
        ("normal", 1.0, 0.7, 9, "too few to show"),
        ("normal", 0.98, 0.9, 90, "few mistakes left"),
    ],
)
def test_the_advice_is_one_step(make_photos, tiny_network, effort, accuracy, low, n_groups, advice):
    model = fewatoms.train(make_photos(per_class=3), encoder=tiny_network)
    estimate = replace(model.estimate, accuracy=accuracy, interval=(low, 1.0), n_groups=n_groups)
    model = replace(model, record=replace(model.record, estimate=estimate, effort=effort))
    assert advice in list(assessment(model))[-1]


def test_photos_as_pixels_are_told_of_the_encoder(make_photos):
    model = fewatoms.train(make_photos(per_class=3), encoder="pixels", method="crc")
    assert "--encoder dinov2-small is usually far better" in list(assessment(model))[-1]
