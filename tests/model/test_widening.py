import shutil
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import fewatoms
from fewatoms import InputError
from fewatoms.model._sources import training_names


@pytest.fixture
def grey(stripes):
    return stripes([6, 6], (10, 12))


@pytest.fixture
def red(stripes):
    """The first grey class's stripes, in colour."""
    images, labels = stripes([6, 6], (10, 12), seed=1)
    return (images[labels == 0, ..., None] * [1, 0.3, 0.3]).astype(np.uint8), np.full(6, 2)


def write(folder, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{label}/{number:02}.png")
    return folder


def assert_alike(model, other, queries):
    assert vars(model.encoder) == vars(other.encoder)
    assert sorted(model.record.samples.fingerprints) == sorted(other.record.samples.fingerprints)
    scores = [m.head.scores(m.encoder.load(queries).samples) for m in (model, other)]
    assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize("method", ["kcrc", "src", "crc"])
@pytest.mark.parametrize("kind", ["colour", "black", "dim"])
def test_adding_a_new_kind_equals_training_on_everything(grey, red, tmp_path, method, kind):
    dim = grey[0][grey[1] == 0] // 4
    new = {"colour": red[0], "black": 0 * dim, "dim": dim}[kind]
    model = fewatoms.train(old := write(tmp_path / "old", *grey), method=method)
    shutil.rmtree(old)
    model = model.add(write(tmp_path / "new", new, red[1]))
    everything = write(write(tmp_path / "all", *grey), new, red[1])
    whole, queries = fewatoms.train(everything, method=method), [*grey[0], *new]
    assert_alike(model, whole, queries)
    assert {each.label for each in model.predict(new)} == {"2"}
    assert_alike(model.add(everything), whole, queries)  # The old images are still known.


@pytest.mark.parametrize("options", [{"contrast": True}, {"image_size": 7}])
def test_images_that_the_model_lacks_come_from_their_files(grey, red, tmp_path, options):
    old, new = write(tmp_path / "old", *grey), write(tmp_path / "new", *red)
    model = fewatoms.train(old, method="src", embed_thumbnails=True, **options).add(new)
    everything = write(write(tmp_path / "all", *grey), *red)
    whole = fewatoms.train(everything, method="src", **options)
    assert_alike(model, whole, [*grey[0], *red[0]])
    assert (
        training_names(model.record.samples).tolist()
        == training_names(whole.record.samples).tolist()
    )
    with pytest.raises(InputError, match="used for training"):
        model.evaluate(old)


def test_without_the_old_images_it_refuses_until_they_are_given(grey, red):
    model = fewatoms.train(*grey, method="src", contrast=True)
    with pytest.raises(InputError, match=r"has colour images.*fewatoms train"):
        model.add(*red)
    with pytest.raises(InputError, match=r"images of 2 are blank.*fewatoms train"):
        model.add(0 * grey[0][:6], red[1])
    assert model.add([*grey[0], *red[0]], np.append(grey[1], red[1])).format.channels == 3


def test_a_model_told_to_ignore_colour_goes_on_doing_so(grey, red, tmp_path):
    fewatoms.train(*grey, method="kcrc", grey=True).save(tmp_path / "m")
    assert fewatoms.load(tmp_path / "m").add(*red).format.channels == 1


def test_grey_stored_as_colour_widens_nothing_but_can_be_widened(grey, red):
    as_colour = grey[0][..., None].repeat(3, axis=3)
    model = fewatoms.train(as_colour[:8], grey[1][:8], method="kcrc").add(as_colour, grey[1])
    assert model.format.channels == 1
    assert model.add(*red).format.channels == 3


def test_a_format_1_model_of_grey_files_is_widened(grey, red):
    model = fewatoms.train(*grey, method="src")
    older = replace(model, encoder=replace(model.encoder, ignores_colour=None))
    assert older.add(*red).format.channels == 3
