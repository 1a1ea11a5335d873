"""An exported graph reads an image as the model's format does."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from fewatoms.data import Intensity, PhotoFormat, load_training_images
from fewatoms.encoders._graph import Graph
from fewatoms.model.export._input import conformed, declared_input, input_notes

# The type, the option, and each channel's lowest value and span.
SETS = {
    "thermal": ("u2", None, [51241], [940]),
    "near the top": ("u2", None, [65000], [530]),
    "two channels": ("u2", None, [100, 0], [300, 60_000]),
    "three of five": ("f4", "5,1,3", [0, 0, 280, 0, -3], [1, 9, 20, 9, 2]),
    "one of three": ("i4", "2", [0, 0, 0], [9, 3000, 9]),
    "8-bit": ("u1", "4,2", [0, 0, 0, 0], [255, 255, 255, 255]),
}


def as_exported(form, image, shape):
    graph, is_grey = Graph(), image.shape[2] == 1
    outputs = {"read": (conformed(graph, form, is_grey), shape)}
    declared = declared_input(form, is_grey)
    session = onnxruntime.InferenceSession(graph.model([declared], outputs).SerializeToString())
    return session.run(None, {declared.name: image})[0]


@pytest.mark.parametrize("is_photo", [False, True])
@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("name", SETS)
def test_the_graph_has_the_formats_range_and_channels(rng, name, grey, is_photo):
    dtype, option, lows, spans = SETS[name]
    images = (rng.random((6, 24, 32, len(lows))) * spans + lows).astype(dtype)
    if dtype != "u1":
        images[0, :6] = 0 if dtype == "u2" else -9999
        images[0, 8, 8], images[0, 12, 12] = 65535, 30_000
    if is_photo:
        form = PhotoFormat.fit(images, 12, grey, option)
        expected = form.read(images[0])
    else:
        form, [expected, *_], _ = load_training_images(images, 12, colour=not grey, channels=option)

    assert_allclose(as_exported(form, images[0], expected.shape), expected, atol=1e-4)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(
    "shape", [(9, 7), (25, 31), (37, 50), (65, 61), (75, 99), (140, 133), (25, 25_001), (17_000, 5)]
)
def test_a_photo_of_any_size_is_reduced_to_the_same_pixels(rng, shape, dtype):
    image = rng.integers(0, 256 if dtype == "u1" else 4096, (*shape, 3)).astype(dtype)
    form = PhotoFormat.fit([image], 12, False)
    expected = form.read(image)
    errors = np.abs(as_exported(form, image, expected.shape) - expected)
    # Pillow rounds some means of 8-bit values in fixed point, and so one level down.
    assert errors.max() < (1.01 / 255 if dtype == "u1" else 1e-6)
    assert np.mean(errors > 1e-6) < 0.4


def test_the_caller_is_told_what_the_graph_leaves_to_them():
    assert input_notes(PhotoFormat(12, False, None, "")) == []
    assert input_notes(PhotoFormat(12, False, Intensity(False, 0, 4095), "3,1,max")) == [
        "Give it the max of a stack, and not the stack.",
        "Give it all of an image's channels, on the last axis. It takes channels 3,1.",
        "Do not scale the image: the graph does, and expects values 0 to 4,095.",
    ]
