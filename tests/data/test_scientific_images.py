"""Microscope, thermal and satellite images keep their contrast and all their channels."""

import io
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fewatoms import InputError
from fewatoms.data import ImageFormat, PhotoFormat, is_grey, load_training_images

PLAIN = ImageFormat(24, 32, 3, None, "")


@pytest.fixture
def scenes(rng):
    """Twelve smooth grey images, from 0 to 1."""
    return rng.random((12, 6, 8)).repeat(4, 1).repeat(4, 2)


def fit(samples, channels=None):
    form, images, failures = load_training_images(samples, None, channels=channels)
    assert not failures
    return form, images


def read(form, sample):
    images, failures = form.load([sample])
    assert not failures
    return images[0]


def cause(form, sample):
    return form.load([sample])[1][0]


def tiff(values, **options):
    tifffile.imwrite(stream := io.BytesIO(), values, **options)
    return stream.getvalue()


def assert_keeps_contrast(images, scenes):
    """One straight line takes every scene to its image, and is steep."""
    slope, offset = np.polyfit(scenes.ravel(), images.ravel(), 1)
    assert 0.45 < slope <= 1.01
    assert_allclose(images.ravel(), slope * scenes.ravel() + offset, atol=0.01)


@pytest.mark.parametrize(
    ("low", "span", "dtype"),
    [
        (51241, 940, "u2"),
        (291, 20, "f4"),
        (21.5, 9, "f8"),
        (0, 0.02, "f4"),
        (0, 1e-6, "f8"),
        (-9000, 500, "i2"),
    ],
)
def test_a_narrow_band_keeps_its_contrast(scenes, low, span, dtype):
    form, images = fit((low + span * scenes).astype(dtype))
    assert_keeps_contrast(images, scenes)
    assert f"to {form.intensity.white:,g}" in str(form)


@pytest.mark.parametrize(
    ("white", "dtype"), [(1, "f4"), (255, "f8"), (1023, "u2"), (4095, "i4"), (65535, "u2")]
)
def test_a_set_that_uses_its_range_keeps_it(scenes, white, dtype):
    values = (white * scenes / scenes.max()).astype(dtype)
    assert_allclose(fit(values)[1][..., 0], values / white, atol=1e-6)


@pytest.mark.parametrize("convert", [np.int64, np.float32, lambda values: values / 255])
def test_dark_8_bit_values_in_another_type_read_as_their_original(scenes, convert):
    dark = (16 * scenes).astype(np.uint8)
    assert_allclose(fit(convert(dark))[1], fit(dark)[1], atol=1e-6)


@pytest.mark.parametrize("value", [0, 17, 30_000, 61_234, 65535])
@pytest.mark.parametrize("n_files", [1, 12])
def test_hot_and_dead_pixels_do_not_move_the_range(scenes, value, n_files):
    counts = (51241 + 940 * scenes).astype(np.uint16)
    counts[:n_files, [3, 9, 20], [5, 17, 30]] = value
    images = fit(counts)[1][..., 0]
    assert_keeps_contrast(images[counts != value], scenes[counts != value])
    assert np.abs(images - 0.5).max() < 1.501


@pytest.mark.parametrize(("low", "value"), [(0, 60_000), (51241, 60_000), (51241, 900)])
@pytest.mark.parametrize(
    "place", [np.s_[0], np.s_[:, 9], np.s_[5:7, 5:7], np.s_[1::5, 2::7]], ids=str
)
def test_a_fault_that_every_image_has_does_not_move_the_range(scenes, low, value, place):
    counts = (low + 940 * scenes).astype(np.uint16)
    for image in counts:
        image[place] = value + np.arange(image[place].size).reshape(image[place].shape)
    is_sound = (counts >= low) & (counts <= low + 940)
    assert_keeps_contrast(fit(counts)[1][is_sound], scenes[is_sound])


@pytest.mark.parametrize(
    ("low", "value", "dtype"),
    [(0, 65535, "u2"), (0, -9999, "i2"), (0, -3.4e38, "f4"), (0, -1e308, "f8"), (51241, 0, "u2")],
)
def test_no_data_is_left_out_of_the_range_and_filled(scenes, low, value, dtype):
    counts = (low + 1000 * scenes).astype(dtype)
    counts[:, :, :12] = value
    images = fit(counts)[1]
    assert_keeps_contrast(images[:, :, 12:], scenes[:, :, 12:])
    assert_allclose(images[:, :, :12], np.median(images[:, :, 12:]), atol=0.05)


def test_nan_is_no_data_only_where_the_file_says_so(scenes):
    values = scenes.astype(np.float32)
    values[:, :4] = np.nan
    form, images = fit([tiff(each, extratags=[(42113, "s", 0, "nan")]) for each in values])
    assert_allclose(images[:, 4:, :, 0], values[:, 4:])
    assert_allclose(images[:, :4], 0.5, atol=0.05)
    assert "NaN" in cause(form, tiff(values[0]))


def test_one_odd_file_is_counted_and_does_not_flatten_the_rest(scenes):
    counts = (400 * scenes).astype(np.uint16)
    counts[5] *= 150
    form, images = fit(counts)
    assert_keeps_contrast(np.delete(images, 5, 0), np.delete(scenes, 5, 0))
    assert "far outside that: 1 of the training images" in str(form)
    assert "far above 511" in cause(form, counts[0] + 5000)


def test_clouds_in_a_few_scenes_do_not_darken_the_rest(scenes):
    scenes = np.tile(scenes, (3, 1, 1))
    counts = (2000 * scenes).astype(np.uint16)
    counts[:3, :8, :12] = 20_000
    images = fit(counts)[1]
    assert_keeps_contrast(images[3:], scenes[3:])
    assert images[:3, :8, :12].min() > 1


@pytest.mark.parametrize(("width", "peak"), [(2, 3000), (1, 3000), (2, 65535)])
@pytest.mark.parametrize("noise", [0, 10])
def test_sparse_spots_stay_bright_on_a_dark_ground(rng, width, peak, noise):
    counts = rng.normal(10 * noise, noise, (12, 64, 64)).astype(np.uint16)
    for image in counts[:4]:  # One class of three has spots.
        for top, left in rng.integers(2, 60, (8, 2)):
            image[top : top + width, left : left + width] = peak
    images = fit(counts)[1][..., 0]
    assert 0.7 < images[counts == peak].min() <= 1
    assert np.abs(images[counts != peak]).max() < 0.06


def test_a_new_image_a_little_outside_keeps_its_detail(scenes):
    counts = (51241 + 940 * scenes).astype(np.uint16)
    form, images = fit(counts)
    shift = 700 / (form.intensity.white - form.intensity.black)
    assert_allclose(read(form, counts[0] + 700), images[0] + shift, atol=1e-4)
    assert_allclose(read(form, counts[0] - 700), images[0] - shift, atol=1e-4)
    assert "far below" in cause(form, counts[0] - 5000)


def test_a_hot_pixel_does_not_turn_fractions_into_8_bit_values(scenes):
    form, images = fit(scenes)
    scenes[0, 0, 0] = 200
    assert_allclose(read(form, scenes[0])[1:], images[0, 1:])


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_declared_depth_says_what_is_white(scenes, bits):
    values = (scenes * 0.4 * 2**bits).astype(np.uint16)
    files = [tiff(each, bitspersample=bits) for each in values]
    expected = values[0, ..., None] / (2**bits - 1)
    assert_allclose(fit(files)[1][0], expected, atol=1e-6)
    for form in (replace(PLAIN, channels=1), fit((scenes * 65535).astype(np.uint16))[0]):
        assert_allclose(read(form, files[0]), expected, atol=1e-6)


@pytest.mark.parametrize("white", [4095, 65535])
def test_ome_may_declare_the_depth_if_the_values_agree(scenes, white):
    values = (scenes[0] * white).astype(np.uint16)
    content = tiff(values, ome=True, metadata={"SignificantBits": 12})
    assert_allclose(read(PLAIN, content)[..., 0], values / white, atol=1e-6)


@pytest.mark.parametrize("bits", [2, 4, 6, 7])
def test_a_depth_under_8_bits_reaches_white(scenes, bits):
    values = (scenes[0] * 2**bits).astype(np.uint8)
    found = read(PLAIN, tiff(values, bitspersample=bits))[..., 0]
    assert_allclose(found, values / (2**bits - 1), atol=0.002)


def two_pages(planes, **options):
    with tifffile.TiffWriter(stream := io.BytesIO()) as writer:
        for plane in planes:
            writer.write(plane, **options)
    return stream.getvalue()


def first(values):
    return np.moveaxis(values, 2, 0)


GREY = {"photometric": "minisblack"}
CHANNEL_WRITERS = {
    "array": lambda values: values,
    "imagej": lambda values: tiff(first(values), imagej=True, metadata={"axes": "CYX"}),
    "imagej, one listed page": lambda values: tiff(first(values), imagej=True, truncate=True),
    "ome": lambda values: tiff(first(values), ome=True, metadata={"axes": "CYX"}, **GREY),
    "planar": lambda values: tiff(first(values), planarconfig="separate", **GREY),
    "contiguous": lambda values: tiff(values, planarconfig="contig", compression="lzw", **GREY),
    "bands last": lambda values: tiff(values, **GREY),
}


def bands(rng, n_channels, dtype):
    return rng.integers(0, 256 if dtype == "u1" else 4096, (4, 24, 32, n_channels)).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(
    ("n_channels", "option", "shown"),
    [(2, None, [0, 1, 0]), (3, None, [0, 1, 2]), (4, "1,3,4", [0, 2, 3]), (6, [5], [4])],
)
@pytest.mark.parametrize("kind", CHANNEL_WRITERS)
def test_measured_channels_are_all_used_or_chosen(rng, kind, n_channels, option, shown, dtype):
    values = bands(rng, n_channels, dtype)
    samples = list(map(CHANNEL_WRITERS[kind], values))
    form, images = fit(samples, option)
    assert_allclose(images, values[..., shown] / (255 if dtype == "u1" else 4095), atol=1e-6)
    photos = PhotoFormat.fit(samples, 24, False, option)
    assert_allclose(photos.read(samples[0]), np.broadcast_to(images[0], (24, 32, 3)), atol=1e-6)
    assert_array_equal(form.thumbnail(samples[0]), np.rint(255 * photos.read(samples[0])))
    assert kind == "array" or not is_grey(samples[0])
    if option:
        with pytest.raises(InputError, match="--channels 1,3,4"):
            fit(samples)


def test_four_bands_that_a_writer_marked_as_opacity_are_asked_about(rng):
    values = bands(rng, 4, "u2")
    files = [tiff(each, photometric="rgb", extrasamples=["unassalpha"]) for each in values]
    with pytest.raises(InputError, match=r"--channels 1,3,4.*--channels opacity"):
        fit(files)
    assert_allclose(fit(files, "4,2,1")[1], values[..., [3, 1, 0]] / 4095, atol=1e-6)


@pytest.mark.parametrize("n_channels", [2, 4])
def test_an_array_of_a_cut_out_equals_its_png(rng, n_channels):
    values = bands(rng, n_channels, "u1")
    values[:, 4:20, 4:20, -1], values[:, 21:, :, -1], values[:, :, 21:, -1] = 255, 0, 0
    form, images = fit(values, "opacity" if n_channels == 2 else None)
    assert_array_equal(images, fit(list(map(imagecodecs.png_encode, values)))[1])
    assert "opacity" in str(form)
    assert_array_equal(read(replace(form, choice=""), values[0]), images[0])
    # Training decided, so a later image is not judged again.
    faint = bands(rng, n_channels, "u1")[0]
    assert_array_equal(read(form, faint), read(form, Image.fromarray(faint)))
    assert "--channels" in cause(PLAIN, faint)


@pytest.mark.parametrize("level", [5, 128])
def test_a_second_channel_that_is_a_mask_is_used(rng, level):
    values = bands(rng, 2, "u1")
    values[..., 1] = 255 * (values[..., 1] < level)
    assert_allclose(fit(values)[1], values[..., [0, 1, 0]] / 255, atol=1e-6)


def test_many_bands_are_found_on_the_right_axis_or_refused(rng):
    cube = rng.integers(0, 256, (24, 24, 30), np.uint8)
    assert_allclose(fit([tiff(cube)], "30")[1][0], cube[..., 29:] / 255, atol=1e-6)
    assert "channels last" in cause(replace(PLAIN, choice="1,2,3"), first(cube)[:5])


def test_channels_of_very_different_ranges_each_keep_their_contrast(scenes):
    planes = np.stack([scenes, scenes[::-1], scenes[:, ::-1]], axis=3)
    form, images = fit((planes * [60_000, 300, 900] + [0, 100, 40_000]).astype(np.uint16))
    for channel in range(3):
        assert_keeps_contrast(images[..., channel], planes[..., channel])
    assert "by channel" in str(form)


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("max", lambda stack: stack.max(axis=0)),
        ("mean", lambda stack: np.rint(stack.mean(axis=0))),
        ("middle", lambda stack: stack[2]),
        ("plane=2", lambda stack: stack[1]),
    ],
)
def test_a_stack_is_projected_or_picked_from(rng, option, expected):
    stack = rng.integers(0, 256, (5, 2, 24, 32), np.uint8)
    form = replace(PLAIN, channels=1, choice=option)
    for content, channels in (
        (tiff(stack, imagej=True, metadata={"axes": "ZCYX"}), "2,"),
        (tiff(stack.swapaxes(0, 1), ome=True, metadata={"axes": "CTYX"}), "2,"),
        (tiff(stack[:, 1], volumetric=True, tile=(16, 16)), ""),
        (two_pages(stack[:, 1]), ""),
        (two_pages(stack[:, 1], metadata=None, compression="zlib"), ""),
    ):
        found = read(replace(form, choice=channels + option), content)
        assert_allclose(found[..., 0], expected(stack[:, 1]) / 255, atol=1e-6)
        with pytest.raises(InputError, match=r"5 planes.*--channels (1,2,)?max"):
            fit([content])


def test_numbers_alone_take_plain_pages_as_channels(rng):
    values = bands(rng, 3, "u1")[0]
    assert_array_equal(fit([two_pages(first(values))], "1,2,3")[1][0], read(PLAIN, values))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("marks", [{}, {"subfiletype": 1}, {"metadata": None}])
def test_thumbnails_and_pyramid_levels_are_no_stack(rng, marks, dtype):
    values = bands(rng, 3, dtype)[0]
    content = two_pages([values, values[::2, ::2], values[::4, ::4]], **marks)
    assert_array_equal(fit([content])[1], fit([values])[1])


def test_a_cut_file_never_loses_channels_unsaid(rng):
    values = bands(rng, 3, "u2")[0]
    for kind, write in list(CHANNEL_WRITERS.items())[1:]:
        whole = write(values)
        for share in (0.4, 0.7):
            assert PLAIN.load([whole[: int(share * len(whole))]])[1], kind


@pytest.mark.parametrize("option", ["0", "1,1", "1,2,3,4", "red", "max,mean", [1.5], "1,opacity"])
def test_a_bad_option_gets_an_example(scenes, option):
    with pytest.raises(InputError, match="as in 1,3,4"):
        fit(scenes, option)


def test_an_option_that_does_not_fit_the_images_is_said_once(scenes):
    with pytest.raises(InputError, match=r"12 of the 12.*no channel 3"):
        fit(scenes, "3")


def test_a_format_of_version_1_reads_as_it_did(rng):
    old, values = replace(PLAIN, choice=None), bands(rng, 2, "u1")[0]
    assert_array_equal(read(old, values), read(old, Image.fromarray(values)))
    assert_array_equal(read(old, CHANNEL_WRITERS["imagej"](values)), read(old, values[..., 0]))
    counts = bands(rng, 1, "u2")[0]
    assert_array_equal(read(old, tiff(counts[..., 0], bitspersample=12)), read(old, counts))
    old = replace(fit(counts[None])[0], choice=None)
    counts[0, 0] = 65535
    assert_allclose(read(old, counts), counts / 4095, rtol=1e-6)


@pytest.mark.parametrize("channels", ["max", "mean", "middle", "plane=2"])
def test_a_stack_in_an_array_reads_as_it_does_in_a_file(rng, channels):
    stacks = rng.integers(0, 4096, (4, 20, 24, 7), np.uint16)
    with pytest.raises(InputError, match="planes of a stack, give --channels max"):
        fit(stacks)
    files = [
        tiff(np.moveaxis(each, 2, 0), imagej=True, metadata={"axes": "ZYX"}) for each in stacks
    ]
    (form, images), (file_form, from_files) = fit(stacks, channels), fit(files, channels)
    assert form == file_form
    with pytest.raises(InputError, match="one stack or many"):
        form.is_one_sample(stacks[0])
    assert_array_equal(images, from_files)
