"""An image as users really save it equals its clean twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from fewatoms import InputError
from fewatoms.data import ImageFormat, load_training_images


@pytest.fixture
def picture(rng):
    return np.kron(rng.integers(0, 256, (3, 4, 3)), np.ones((16, 16, 1))).astype(np.uint8)


def load(*samples, form=None):
    images, failures = (form or ImageFormat(12, 16, 3, None)).load(samples)
    assert not failures
    return images


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, picture, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(picture).save(path := tmp_path / f"turned.{suffix}", exif=exif)
    with Image.open(path) as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    assert_array_equal(load(path), load(upright))
    assert load_training_images([path], None)[0].shape == upright.shape


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGB", "a.bmp"), ("RGBA", "a.png"), ("P", "a.gif"), ("CMYK", "a.tif"), ("RGB", "a.ppm")],
)
def test_modes_and_formats_under_a_wrong_extension(tmp_path, picture, mode, name):
    image = Image.fromarray(picture)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name)
    assert_allclose(load((tmp_path / name).rename(tmp_path / "b.jpg")), load(picture), atol=1e-6)


def test_transparency_is_laid_on_white(picture):
    hidden = np.dstack([picture, np.where(picture[..., 0] > 128, 0, 255)]).astype(np.uint8)
    flattened = np.where(hidden[..., 3:] == 0, 255, picture).astype(np.uint8)
    for image in load(Image.fromarray(hidden), hidden, hidden / 255):
        assert_allclose(image, load(flattened)[0], atol=1e-6)


def test_wide_types_equal_their_8_bit_twin(tmp_path, picture):
    grey = picture[..., 0]
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "16.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "16.pgm")
    Image.fromarray(grey.astype(np.float32) / 255).save(tmp_path / "float.tif")
    for twin in load(*tmp_path.iterdir(), grey / 255, grey.astype(float), grey.astype(int)):
        assert_allclose(twin, load(grey)[0], atol=1e-6)


def test_the_intensity_range_comes_from_the_training_set_not_the_image(rng):
    twelve_bit = rng.integers(0, 4000, (5, 8, 8)).astype(np.uint16)
    form, images = load_training_images(twelve_bit, None)
    assert_allclose(images[..., 0], twelve_bit / 4095, atol=1e-6)
    assert load(twelve_bit[0] // 40, form=form).max() < 0.03


def test_grey_stored_as_colour_is_grey(picture):
    grey = picture[None, ..., 0]
    form, images = load_training_images(np.stack([grey] * 3, axis=3), 16)
    assert form.channels == 1
    assert_array_equal(images, load_training_images(grey, 16)[1])


@pytest.mark.parametrize(
    ("shape", "size", "expected"),
    [
        ((48, 42), None, (48, 42)),
        ((300, 1200), None, (16, 64)),
        ((8, 8), 32, (32, 32)),
        ((8, 8), (5, 9), (5, 9)),
    ],
)
def test_working_size(shape, size, expected):
    assert load_training_images(np.zeros((1, *shape), np.uint8), size)[0].shape[:2] == expected


def test_every_unreadable_file_is_named_at_once(tmp_path, picture):
    Image.fromarray(picture).save(good := tmp_path / "good.jpg")
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:-200])
    (tmp_path / "empty.png").touch()
    (tmp_path / "page.jpg").write_text("<html>")
    with pytest.raises(
        InputError, match=r"(?s)3 of.*cut.jpg: .*[Tt]runcated.*empty.png.*page.jpg: not"
    ):
        load_training_images(sorted(tmp_path.iterdir()), None)
