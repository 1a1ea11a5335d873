"""An image as users really save it equals its clean twin."""

import subprocess
import sys
import tracemalloc

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

import fewatoms
from fewatoms import InputError
from fewatoms.data import ImageFormat, capture_time, load_training_images


@pytest.fixture
def picture(rng):
    return np.kron(rng.integers(0, 256, (3, 4, 3)), np.ones((16, 16, 1))).astype(np.uint8)


def load(*samples, form=None):
    images, failures = (form or ImageFormat(12, 16, 3, None, "")).load(samples)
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
    form, images, _ = load_training_images(twelve_bit, None)
    assert_allclose(images[..., 0], twelve_bit / 4095, atol=1e-6)
    assert load(twelve_bit[0] // 40, form=form).max() < 0.03


def test_grey_stored_as_colour_is_grey(picture):
    grey = picture[None, ..., 0]
    form, images, _ = load_training_images(np.stack([grey] * 3, axis=3), 16)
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
        fewatoms.train(sorted(tmp_path.iterdir()), list("aabb"))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_phone_formats_equal_their_upright_twin(tmp_path, picture, kind, orientation):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name, form in (("phone.JPG", kind), ("twin.png", "PNG")):
        Image.fromarray(picture).save(tmp_path / name, form, exif=exif.tobytes(), quality=100)
    phone, twin = load(tmp_path / "phone.JPG", tmp_path / "twin.png")
    assert np.abs(phone - twin).mean() < 0.01


def test_heic_without_the_extra_says_what_to_install(tmp_path, picture):
    pillow_heif.from_pillow(Image.fromarray(picture)).save(tmp_path / "a.heic")
    program = (
        "import sys; sys.modules['pillow_heif'] = None; from fewatoms.data import ImageFormat;"
        "print(ImageFormat(4, 4, 3, None).load(['a.heic'])[1])"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert "pip install pillow-heif" in output


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_malformed_exif_never_costs_a_photo(tmp_path, picture, rng, suffix):
    exif = Image.Exif()
    exif[0x010F] = "A camera"
    exif.get_ifd(0x8769)[0x9003] = "2020:01:01 00:00:00"
    Image.fromarray(picture).save(clean := tmp_path / f"clean.{suffix}")
    for _ in range(60):
        damaged = bytearray(exif.tobytes())
        for place in rng.integers(6, len(damaged), 3):
            damaged[place] = rng.integers(256)
        path = tmp_path / f"damaged.{suffix}"
        Image.fromarray(picture).save(path, exif=bytes(damaged[: rng.integers(8, 120)]))
        assert_array_equal(load(path), load(clean))
        assert isinstance(capture_time(path), int)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGB", "png"), ("RGB", "tif"), ("RGB", "webp"), ("RGBA", "png"), ("P", "png")],
)
def test_a_profile_that_swaps_red_and_blue_is_honoured(tmp_path, picture, mode, suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    image = Image.fromarray(picture[..., ::-1])
    image = image.quantize() if mode == "P" else image.convert(mode)
    for content, twin in ((swapped, picture), (profile, picture[..., ::-1])):
        image.save(path := tmp_path / f"a.{suffix}", icc_profile=content, lossless=True)
        assert_allclose(load(path), load(twin), atol=1.5 / 255)
    image.save(path, icc_profile=swapped[:200], lossless=True)
    assert_allclose(load(path), load(twin), atol=1e-6)


def test_a_linear_grey_profile_follows_the_srgb_curve(tmp_path):
    profile = imagecodecs.cms_profile("gray", gamma=1.0)
    Image.new("L", (8, 8), 55).save(tmp_path / "a.png", icc_profile=profile)
    assert_allclose(load(tmp_path / "a.png"), 1.055 * (55 / 255) ** (1 / 2.4) - 0.055, atol=0.005)


WIDE_WRITERS = {
    "png": lambda path, values: path.write_bytes(imagecodecs.png_encode(values)),
    "tiff": lambda path, values: tifffile.imwrite(path, values, compression="lzw"),
    "planar tiff": lambda path, values: tifffile.imwrite(
        path, np.moveaxis(values, 2, 0), photometric="rgb", planarconfig="separate"
    ),
    "turned tiff": lambda path, values: tifffile.imwrite(
        path, np.rot90(values), extratags=[(274, "H", 1, 6)]
    ),
}


@pytest.mark.parametrize("opaque", [False, True])
@pytest.mark.parametrize("kind", WIDE_WRITERS)
def test_12_bit_colour_keeps_all_its_bits(tmp_path, rng, kind, opaque):
    values = rng.integers(0, 4096, (8, 12, 3)).astype(np.uint16)
    stored = np.dstack([values, np.full((8, 12), 65535, np.uint16)]) if opaque else values
    WIDE_WRITERS[kind](tmp_path / "a.img", stored)
    assert_allclose(
        load_training_images([tmp_path / "a.img"], None)[1][0], values / 4095, atol=1e-6
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_colour_tiff_equals_its_twin(tmp_path, picture, dtype):
    tifffile.imwrite(tmp_path / "a.tif", (picture / 255).astype(dtype), photometric="rgb")
    assert_allclose(load(tmp_path / "a.tif"), load(picture), atol=1e-6)


@pytest.mark.parametrize("suffix", ["png", "pgm", "tif"])
def test_a_dark_16_bit_file_stays_dark(tmp_path, suffix):
    Image.fromarray(np.full((8, 8), 257, np.uint16)).save(tmp_path / f"dark.{suffix}")
    assert_allclose(load(tmp_path / f"dark.{suffix}"), 1 / 255, atol=1e-6)


@pytest.mark.parametrize("white", [1, 255])
def test_floats_of_either_convention_suit_a_model_of_the_other(picture, white):
    form, [expected], _ = load_training_images(picture[None] / 255 * white, None)
    for image in load(picture / 255, picture.astype(float), picture, form=form):
        assert_allclose(image, expected, atol=1e-6)


@pytest.mark.parametrize(("mode", "suffix"), [("RGB", "jpg"), ("RGBA", "tif")])
def test_50_megapixels_take_little_memory(tmp_path, picture, mode, suffix):
    large = Image.fromarray(picture).convert(mode).resize((8192, 6144), Image.Resampling.NEAREST)
    large.save(path := tmp_path / f"large.{suffix}")
    tracemalloc.start()
    found = load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert_allclose(found, load(picture), atol=0.02)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 30000 30000 255 ")
    assert "268 megapixels" in ImageFormat(4, 4, 1, None).load([tmp_path / "huge.pgm"])[1][0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "ppm", "avif"])
def test_a_truncated_file_is_never_read_in_part(tmp_path, picture, suffix):
    Image.fromarray(picture).save(path := tmp_path / f"a.{suffix}")
    whole = path.read_bytes()
    for share in (0.02, 0.3, 0.6):
        path.write_bytes(whole[: int(share * len(whole))])
        assert ImageFormat(4, 4, 3, None).load([path])[1].keys() == {0}


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK", "I;16"])
@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
def test_a_turned_tiff_of_any_mode(tmp_path, picture, mode, orientation):
    grey, exif = picture[..., 0], Image.Exif()
    exif[0x0112] = orientation
    image = Image.fromarray(grey.astype(np.uint16) * 257 if mode == "I;16" else grey)
    image.convert(mode).save(tmp_path / "a.tif", exif=exif)
    Image.fromarray(grey).save(tmp_path / "twin.png", exif=exif)
    assert_allclose(*load(tmp_path / "a.tif", tmp_path / "twin.png"), atol=1e-6)


def test_every_kind_of_wide_file_equals_its_twin(tmp_path, picture):
    colour = picture.astype(np.uint16) * 257
    grey, hidden = colour[..., 0], picture[..., 0] == picture[0, 0, 0]
    half, faded = (
        np.full_like(grey, 128 * 257),
        np.dstack([picture, np.full_like(hidden, 128, "u1")]),
    )
    cases = [
        (65535 - grey, {"photometric": "miniswhite"}, picture[..., 0]),
        (np.float32(grey / 65535), {"byteorder": ">", "compression": "zlib"}, picture[..., 0]),
        (np.dstack([colour // 2, half]), {"extrasamples": ["assocalpha"]}, faded),
        (np.dstack([grey, half]), {"extrasamples": ["unassalpha"]}, faded[..., ::3]),
    ]
    for values, options, twin in cases:
        tifffile.imwrite(tmp_path / "a.tif", values, **options)
        assert_allclose(load(tmp_path / "a.tif"), load(twin), atol=0.005)
    Image.fromarray(grey).save(tmp_path / "a.png", transparency=int(grey[0, 0]))
    assert_allclose(
        load(tmp_path / "a.png"), load(np.where(hidden, 255, picture[..., 0])), atol=1e-6
    )


def test_a_resamplers_overshoot_does_not_move_white(picture):
    floats = picture.astype(np.float32)
    floats[0, :2] = [[270], [-15]]
    form, *_ = load_training_images(floats[None], None)
    assert (form.intensity.black, form.intensity.white) == (0, 255)
