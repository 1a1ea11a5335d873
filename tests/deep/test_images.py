"""What all three deep methods must do with images."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone

from fewatoms import DSDL, DSRC, InputError, SupervisedDSRC


@pytest.fixture(params=[DSRC, SupervisedDSRC, DSDL])
def estimator(request):
    brief = {
        DSRC: {"pretrain_epochs": 25, "joint_epochs": 2, "detail_share": 0},
        SupervisedDSRC: {"epochs": 25},
        DSDL: {"pretrain_epochs": 5, "joint_epochs": 30},
    }
    return request.param(image_size=16, device="cpu", **brief[request.param])


@pytest.mark.parametrize("shape", [(13, 13), (45, 31, 3), (12, 70, 1)])
def test_any_shape_with_unequal_classes(estimator, stripes, shape):
    images, labels = stripes([30, 3, 9], shape)
    estimator.set_params(image_size=23).fit(images, labels)
    assert estimator.score(*stripes([10, 10, 10], shape, seed=1)) > 0.9
    height, width, _ = estimator.format_.shape
    assert height / width == pytest.approx(shape[0] / shape[1], rel=0.1)


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (3, 2)])
def test_tiny_working_sizes(estimator, size, rng):
    labels = np.arange(20) % 2
    images = np.eye(3)[labels][:, None, None] * rng.uniform(0.5, 1, (20, 5, 5, 1))
    assert estimator.set_params(image_size=size).fit(images, labels).score(images, labels) == 1


def test_more_classes_than_a_batch_holds(estimator, rng):
    patterns = rng.uniform(0, 255, (120, 4, 4))
    images = np.clip(np.tile(patterns, (3, 1, 1)) + rng.normal(0, 4, (360, 4, 4)), 0, 255)
    labels = np.arange(360) % 120
    assert estimator.fit(images[:240], labels[:240]).score(images[240:], labels[240:]) > 0.9


def test_classes_that_differ_in_colour_alone(estimator, stripes):
    images, _ = stripes([20, 20], (16, 16, 1))
    labels = np.arange(40) % 2
    tints = np.array([[1, 0.5, 0.5], [0.5, 0.755, 0.5]])  # Equally bright.
    images = (images * tints[labels][:, None, None]).astype(np.uint8)
    assert estimator.fit(images[:20], labels[:20]).score(images[20:], labels[20:]) > 0.9


def test_a_seed_repeats_exactly_and_leaves_global_state_alone(estimator, stripes):
    images, labels = stripes([8, 8], (16, 16, 3))
    state = torch.get_rng_state()
    first, again = (clone(estimator).fit(images, labels) for _ in range(2))
    other = clone(estimator).set_params(random_state=1).fit(images, labels)
    assert torch.equal(torch.get_rng_state(), state)
    assert first.loss_history_ == again.loss_history_ != other.loss_history_
    assert_array_equal(first.class_scores(images), again.class_scores(images))


def test_a_result_depends_on_neither_the_batch_nor_the_images_form(estimator, stripes):
    images, labels = stripes([8, 8], (16, 16))
    expected = estimator.fit(images, labels).class_scores(images)[:3]
    forms = [Image.fromarray(images[0]), images[1] / 255, np.stack([images[2]] * 3, axis=2)]
    assert_allclose(estimator.class_scores(forms), expected, atol=1e-4)
    assert_allclose(
        pickle.loads(pickle.dumps(estimator)).class_scores(images[:1]), expected[:1], atol=1e-4
    )


def test_the_loss_falls_and_progress_is_shown(estimator, stripes, capsys):
    estimator.set_params(verbose=True).fit(*stripes([12] * 4, (16, 16)))
    stage, losses = next(iter(estimator.loss_history_.items()))
    assert losses[-1] < losses[0]
    printed = capsys.readouterr()
    assert stage in printed.err
    assert not printed.out


def test_refusals_name_the_cause(estimator, stripes):
    images, labels = stripes([4, 4], (16, 16))
    with pytest.raises(InputError, match="no device 'tpu'"):
        clone(estimator).set_params(device="tpu").fit(images, labels)
    with pytest.raises(InputError, match="fitted on images"):
        estimator.fit(images, labels).predict(images.reshape(8, -1))
    with pytest.raises(InputError, match=r"pass \[image\]"):
        estimator.predict(np.zeros((16, 16, 3)))
    spoiled = images.astype(float)
    spoiled[5, 2, 2] = np.nan
    with pytest.raises(InputError, match="sample 5: holds NaN"):
        estimator.fit(spoiled, labels)


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_trains_on_an_accelerator(estimator, stripes, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"no {device} device")
    estimator.set_params(device=device).fit(*stripes([15, 15], (16, 16, 3)))
    queries, truth = stripes([10, 10], (16, 16, 3), seed=1)
    assert np.mean(getattr(estimator, "transduce", estimator.predict)(queries) == truth) > 0.9


def test_a_list_of_three_grey_images_is_not_taken_for_one_colour_image(stripes):
    images, labels = stripes([4, 4], (12, 12, 3))
    fitted = SupervisedDSRC(epochs=1, image_size=12).fit(images, labels)
    assert len(fitted.predict(list(images[:3, ..., 0]))) == 3
