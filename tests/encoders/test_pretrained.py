import numpy as np
import onnx
import pytest
import timm
import torch
from numpy.testing import assert_allclose
from PIL import Image

from fewatoms.encoders.pretrained import EncoderSpec, _convert, _network, open_pretrained
from fewatoms.encoders.pretrained._backbone import Backbone
from fewatoms.encoders.pretrained._probes import probes
from fewatoms.encoders.pretrained._runtime import check_self_contained, runner


def network_of(spec):
    return _network.PhotoNetwork(Backbone(spec), spec)


@pytest.mark.parametrize("box", [(0, 0, 200, 150), (30.5, 10, 60.5, 40)])
def test_resizing_is_pillows(box, rng):
    plane = rng.random((150, 200), np.float32)
    expected = Image.fromarray(plane).resize((48, 48), Image.Resampling.BICUBIC, box)
    corner, end = torch.tensor(box, dtype=torch.float32).view(2, 2).flip(1)
    found = _network._resample(
        torch.from_numpy(plane)[None], torch.tensor(plane.shape), corner, end - corner, 48
    )
    assert_allclose(found[0], np.asarray(expected), atol=1e-4)


def test_the_shortcut_through_the_last_block_gives_timms_features(tiny_network):
    images = torch.rand(2, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    vectors, attention = Backbone(EncoderSpec(str(tiny_network)))(images)
    original = timm.create_model(f"local-dir:{tiny_network}", pretrained=True, num_classes=0)
    expected = torch.nn.functional.normalize(original.eval()((images - 0.5) / 0.25))
    assert_allclose(vectors[:, :64] * 2**0.5, expected.detach(), atol=1e-5)
    assert attention.shape == (2, 8, 8)


def test_the_crop_follows_the_subject_and_not_a_stray_patch():
    attention = torch.full((16, 16), 0.001)
    attention[2:6, 10:14], attention[14, 1] = 0.02, 0.4
    found = _network._subject(attention, torch.tensor([320.0, 480.0]), torch.tensor([200.0] * 2))
    assert_allclose(found, [80, 360], atol=8)


@pytest.mark.parametrize("views", [1, 3, "tiles"])
def test_the_export_equals_pytorch_at_any_size(tiny_network, photo, rng, views):
    network = network_of(EncoderSpec(str(tiny_network), views=views))
    run = runner(_convert.export(network).SerializeToString())
    for size in [(120, 90), (30, 500), (1, 1)]:
        image = np.asarray(photo(0, rng, size), np.float32) / 255
        assert_allclose(run(image), network(torch.from_numpy(image)), atol=2e-3)


def test_only_the_second_view_is_mirrored(tiny_network, photo, rng):
    image = torch.tensor(np.asarray(photo(0, rng), np.float32) / 255)
    mirrored, plain = (
        network_of(EncoderSpec(str(tiny_network), mirror=mirror))(image) for mirror in (True, False)
    )
    assert (mirrored != plain).nonzero().flatten().tolist() == list(range(128, 256))


def test_all_grey_images_have_one_colour_histogram():
    dark, light = (
        _network._colour_histogram(torch.rand(1, 64, 64).expand(3, -1, -1) * s) for s in (0.2, 1)
    )
    assert_allclose(dark, light, atol=1e-5)


def test_int8_keeps_a_layer_with_outliers_in_float(tiny_network):
    network = network_of(EncoderSpec(str(tiny_network), views=1))
    mlp = network.backbone.network.blocks[0].mlp
    mlp.fc2.weight *= 30
    # A huge activation that the next layer ignores: harmless in float, ruinous for one scale.
    mlp.fc1.bias[0], mlp.fc2.weight[:, 0] = 1e4, 0
    graph, precision = _convert.convert(network)
    assert precision == "int8 with 1 of 8 layers in float32"
    image = probes()[0]
    assert_allclose(runner(graph)(image), network(torch.from_numpy(image)), atol=0.02)


def test_the_gpus_path_agrees_with_the_cpus(tiny_network, photo, rng):
    encoder = open_pretrained(spec := EncoderSpec(str(tiny_network)), print)
    moved, sizes = encoder.in_pytorch(spec, "cpu"), [(120, 90), (300, 40), (70, 200), (256, 256)]
    images = [np.asarray(photo(0, rng, size), np.float32) / 255 for size in sizes]
    together, network = moved.run_batch(images), network_of(spec)
    assert_allclose(together, [network(torch.from_numpy(image)) for image in images], atol=1e-4)
    assert_allclose(together, list(map(encoder.run, images)), atol=0.02)
    assert moved.identity != encoder.identity


def test_a_graph_that_names_a_file_is_refused():
    tensor = onnx.numpy_helper.from_array(np.zeros(1, np.float32))
    tensor.external_data.add(key="location", value="secret.bin")
    node = onnx.helper.make_node("Constant", [], ["out"], value=tensor)
    graph = onnx.helper.make_model(onnx.helper.make_graph([node], "g", [], []))
    with pytest.raises(ValueError, match="another file"):
        check_self_contained(graph.SerializeToString())
