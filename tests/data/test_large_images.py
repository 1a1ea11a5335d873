"""A large image takes little more memory than its decoded values, and gives the same result."""

import gc
import io
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fewatoms.data import (
    ImageFormat,
    PhotoFormat,
    _decode,
    _high_bit_depth,
    _resize,
    _strips,
    typical_shape,
)
from fewatoms.data._budget import Budget
from fewatoms.data._decode import decoding_bytes


def saved(image, kind, **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def tiff(values, **options):
    tifffile.imwrite(stream := io.BytesIO(), values, photometric="rgb", **options)
    return stream.getvalue()


def wide(values):
    return values.astype(np.uint16) * 257


def palette_png(values):
    image = Image.fromarray(values[..., 0].copy())
    image.putpalette(bytes(range(256)) * 3)
    return saved(image, "PNG", transparency=3, compress_level=1)


# From 8-bit RGBA values: the sample, and the bytes a pixel that reading it may make as arrays.
KINDS = {
    "16-bit png": (lambda values: imagecodecs.png_encode(wide(values), level=1), 8),
    "16-bit grey png": (lambda values: imagecodecs.png_encode(wide(values[..., 0]), level=1), 2),
    "16-bit tiff": (lambda values: tiff(wide(values), extrasamples=["assocalpha"]), 8),
    "float tiff": (lambda values: tiff(values / np.float32(255), extrasamples=["unassalpha"]), 16),
    "8-bit png": (lambda values: imagecodecs.png_encode(values, level=1), 1),
    "palette png": (palette_png, 1),
    "pillow image": (Image.fromarray, 1),
    "8-bit array": (lambda values: values, 0),
    "float array": (lambda values: values / np.float32(255), 0),
}


def blocks_image(height, width):
    coarse = np.random.default_rng(0).integers(0, 256, (10, 10, 4), np.uint8)
    return coarse.repeat(height // 10, 0).repeat(width // 10, 1)


def traced(work):
    """The bytes at the peak, and those still held afterwards."""
    tracemalloc.start()
    work()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak, held


@pytest.fixture
def scaled_down(monkeypatch):
    """Lowers the limits, so that a megapixel counts as large."""

    def lower():
        monkeypatch.setattr(_strips, "STRIP_PIXELS", 2**12)
        monkeypatch.setattr(_strips, "MAX_REDUCED_SIDE", 512)
        for module in (_decode, _resize, _high_bit_depth):
            monkeypatch.setattr(module, "MAX_WHOLE_PIXELS", 2**16)
        monkeypatch.setattr("fewatoms.data._formats._MIN_DRAFT_SIDE", 64)

    return lower


@pytest.mark.parametrize("shape", [(1000, 1000), (50, 20_000), (20_000, 50)])
@pytest.mark.parametrize("kind", KINDS)
def test_arrays_stay_near_the_decoded_size(scaled_down, kind, shape):
    scaled_down()
    make, bytes_a_pixel = KINDS[kind]
    sample = make(blocks_image(*shape))

    def read():
        form = PhotoFormat.fit([sample], 64, False, "opacity")
        assert not ImageFormat(16, 16, 3, form.intensity, form.choice).load([sample])[1]
        assert max(form.read(sample).shape) <= 512

    read()  # Imports are not counted.
    assert traced(read)[0] < (bytes_a_pixel + 1.5) * 1e6


@pytest.mark.parametrize("shape", [(310, 430), (430, 310)])
@pytest.mark.parametrize("kind", KINDS)
def test_strips_change_no_value(monkeypatch, rng, kind, shape):
    sample = KINDS[kind][0](rng.integers(0, 256, (*shape, 4), np.uint8))

    def read():
        small = ImageFormat(20, 30, 3, None).load([sample])[0]
        return (
            small,
            PhotoFormat(40, False, None).read(sample),
            PhotoFormat(40, False, None).thumbnail(sample),
        )

    whole = read()
    monkeypatch.setattr(_strips, "STRIP_PIXELS", 5000)
    for found, expected in zip(read(), whole, strict=True):
        assert_array_equal(found, expected)
    monkeypatch.setattr(_resize, "MAX_WHOLE_PIXELS", 5000)
    assert_allclose(read()[0], whole[0], atol=1e-6)


def test_a_long_thin_photo_is_squeezed_along_its_length_only(rng):
    values = rng.integers(0, 65536, (3, 24_000), np.uint16)
    expected = values.reshape(3, 8000, 3).mean(axis=2) / 65535
    form = PhotoFormat(448, False, None)
    assert_allclose(form.read(values)[..., 0], expected, atol=1e-6)
    assert_allclose(form.read(values.T)[..., 0], expected.T, atol=1e-6)


def test_a_side_past_the_limit_is_refused_from_the_header():
    assert "1,000,000" in ImageFormat(4, 4, 1, None).load([b"P5 1 2000000 255 "])[1][0]


def test_a_tiffs_size_is_read_without_its_values():
    turned = tiff(np.zeros((500, 400, 3), np.float32), extratags=[(274, "H", 1, 6)])
    assert typical_shape([turned]).tolist() == [400, 500]
    assert traced(lambda: typical_shape([turned]))[0] < 200_000


def test_a_blank_wide_image_can_be_trained_on():
    assert PhotoFormat.fit([np.full((4, 4), 4000, np.uint16)], 4, False).intensity.white == 4095


@pytest.mark.parametrize("colour", [1, 2, 3, 4, "transparent"])
def test_every_kind_of_16_bit_png_is_read_exactly(scaled_down, rng, colour):
    scaled_down()
    if colour == "transparent":
        grey = rng.integers(0, 3, (300, 300), np.uint16)
        content = saved(Image.fromarray(grey), "PNG", transparency=1)
        values = np.dstack([grey, np.where(grey == 1, 0, 65535)])
    else:
        values = rng.integers(0, 65536, (300, 300, colour), np.uint16)
        content = imagecodecs.png_encode(values)
    assert_array_equal(_decode.decode(content), values)


def test_a_damaged_16_bit_png_leaves_no_memory_behind(rng):
    cut = imagecodecs.png_encode(rng.integers(0, 65536, (300, 300, 4), np.uint16))[:-5000]
    form = ImageFormat(4, 4, 3, None)
    assert form.load([cut])[1]
    assert traced(lambda: form.load([cut[:-1]]))[1] < 50_000


def test_the_header_tells_of_what_a_decoder_holds_beside_the_image():
    image = Image.new("RGB", (400, 500))
    plain, progressive = (saved(image, "JPEG", progressive=each) for each in (False, True))
    assert decoding_bytes(progressive) - decoding_bytes(plain) == 2 * 3 * 400 * 500
    for dtype in (np.uint8, np.uint16):
        tiled = tiff(np.zeros((16, 16, 3), dtype), tile=(1024, 1024), compression="zlib")
        assert decoding_bytes(tiled) > 1024 * 1024 * 3 * np.dtype(dtype).itemsize


@pytest.mark.parametrize(("room_for", "expected"), [(0.5, 1), (2.5, 2)])
def test_threads_share_one_budget(monkeypatch, room_for, expected):
    content = imagecodecs.png_encode(wide(blocks_image(20, 20)))
    monkeypatch.setattr(_decode, "SMALL_BYTES", 0)
    monkeypatch.setattr(_decode, "DECODING", Budget(int(room_for * decoding_bytes(content))))
    inside, counts, together = set(), [], threading.Barrier(expected, timeout=60)

    def work(index):
        with _decode.decoded(content):
            inside.add(index)
            together.wait()
            threading.Event().wait(0.02)  # Any other thread that could come in now does.
            counts.append(len(inside))
            inside.remove(index)

    assert ImageFormat(4, 4, 3, None).load([content[:-30]])[1]  # A failure gives its share back.
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert max(counts) == expected


@pytest.mark.parametrize("part", [slice(None), slice(-300), slice(9, None)], ids=str)
@pytest.mark.parametrize(
    "kind",
    ["16-bit png", "16-bit tiff", "float tiff", "JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF"],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_files_content_is_let_go_without_a_garbage_collection(rng, kind, part):
    values = rng.integers(0, 256, (40, 40, 4), np.uint8)
    whole = (
        KINDS[kind][0](values) if kind in KINDS else saved(Image.fromarray(values[..., :3]), kind)
    )
    content = whole[part]
    references = sys.getrefcount(content)
    gc.disable()
    try:
        ImageFormat(4, 4, 3, None).load([content])
        assert sys.getrefcount(content) == references
    finally:
        gc.enable()
