import io

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image

import fewatoms
from fewatoms import reports
from fewatoms.encoders.pretrained import PretrainedNetwork, _photos
from fewatoms.model.explain import _hiding
from fewatoms.reports._cards import cards, query_pictures

COLOURS = {"red": (255, 170, 170), "blue": (20, 20, 160)}
CENTRES = [(0.2, 0.2), (0.8, 0.2), (0.5, 0.5), (0.2, 0.8), (0.8, 0.8)]  # across, down
TOP_RIGHT = CENTRES[1]


def planted(label, centre, rng):
    """Grey noise, with one square that says the class."""
    image = rng.normal(128, 4, (80, 120, 3)).astype(np.uint8)
    x, y = round(120 * centre[0]), round(80 * centre[1])
    image[y - 9 : y + 9, x - 13 : x + 13] = COLOURS[label]
    return image


def train(rng, convert=np.asarray, **options):
    images = [convert(planted(label, centre, rng)) for label in COLOURS for centre in CENTRES]
    options = {"method": "crc" if options["encoder"] == "pixels" else "kcrc"} | options
    return fewatoms.train(images, np.repeat(list(COLOURS), 5), embed_thumbnails=True, **options)


def holds(box, centre):
    return box.left < centre[0] < box.right and box.top < centre[1] < box.bottom


def as_16_bit_stack(image):
    """A narrow band of counts, in the last three of five channels."""
    planes = 3000 + 4 * np.dstack([image[::-1, :, :2], image]).astype(np.uint16)
    tifffile.imwrite(
        stream := io.BytesIO(), planes, photometric="minisblack", planarconfig="contig"
    )
    return stream.getvalue()


@pytest.fixture(params=["pixels", "network"])
def encoder(request, tiny_network):
    return tiny_network if request.param == "network" else "pixels"


@pytest.mark.parametrize(
    ("convert", "options"),
    [(np.asarray, {}), (np.asarray, {"grey": True}), (as_16_bit_stack, {"channels": "3,4,5"})],
    ids=["colour", "grey", "16-bit"],
)
def test_the_part_that_decides_is_the_hottest(encoder, convert, options, rng):
    model = train(rng, convert, encoder=encoder, **options)
    query = convert(planted("blue", TOP_RIGHT, rng))
    explanation = model.explain(query)
    assert holds(explanation.heat.hottest, TOP_RIGHT)
    assert (
        explanation.where == "The evidence for blue rather than red is strongest at the top right."
    )
    assert_array_equal(model.explain(query).heat.values, explanation.heat.values)
    # With nothing hidden, the model sees just what it sees in ``predict``.
    image = model.encoder.read(query)
    [glance] = _hiding.glances_without(model.encoder, image, [np.zeros((2, 2))])
    [sample] = model.encoder.load_queries([query], None).samples
    first = slice(model.encoder.network.width if encoder != "pixels" else None)
    assert_array_equal(glance.sample[first], sample[first])


@pytest.mark.parametrize("options", [{}, {"views": 2}, {"views": "tiles"}, {"method": "dpl"}])
def test_that_part_is_found_in_the_training_photos(tiny_network, rng, options):
    model = train(rng, encoder=tiny_network, **options)
    leader = model.explain(planted("blue", TOP_RIGHT, rng)).leaders[0]
    examples = leader.examples or [each for atom in leader.atoms for each in atom.nearest]
    assert len(examples) >= 5
    for example in examples:
        rows, columns = np.nonzero(example.picture[..., 0] < 60)
        assert holds(example.match, (columns.mean() / 120, rows.mean() / 80))
    assert cards(leader)[0][0].picture.max() == 255  # the box


def test_the_heat_is_drawn_on_the_upright_photo(encoder, rng):
    model, exif = train(rng, encoder=encoder), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    stored = Image.fromarray(np.rot90(planted("blue", TOP_RIGHT, rng)))
    stored.save(file := io.BytesIO(), "JPEG", quality=95, exif=exif)
    _, heated = query_pictures(model.explain(file))
    redness = heated[..., 0].astype(int) - heated[..., 1]
    rows, columns = np.nonzero(redness > 0.8 * redness.max())
    assert heated.shape == (160, 240, 3)
    assert_allclose((columns.mean() / 240, rows.mean() / 160), TOP_RIGHT, atol=0.1)


def test_a_blank_image_has_no_hottest_part(encoder, rng):
    explanation = train(rng, encoder=encoder).explain(np.zeros((80, 120, 3), np.uint8))
    assert explanation.heat.hottest is None
    assert explanation.where.startswith("No one part")
    assert not any(each.match for each in explanation.leaders[0].examples)
    assert not query_pictures(explanation)[1].any()


@pytest.mark.parametrize(("cost", "n_looks", "n_matches"), [(1, 21, 10), (14, 9, 2)])
def test_a_costly_encoder_gets_fewer_passes(
    tiny_network, rng, monkeypatch, cost, n_looks, n_matches
):
    model, query = train(rng, encoder=tiny_network), planted("red", TOP_RIGHT, rng)
    work = model.encoder.view_cost * _photos._DEFAULT_WORK
    monkeypatch.setattr(_photos, "_DEFAULT_WORK", work / cost)
    counts, look = [], PretrainedNetwork.look
    monkeypatch.setattr(PretrainedNetwork, "look", lambda *a: counts.append(a[2]) or look(*a))
    plain = model.explain(query, heat_map=False)
    own = counts.copy()
    explanation = model.explain(query)
    assert counts == 2 * own + n_looks * [1]
    matches = [[each.match for each in leader.examples] for leader in explanation.leaders]
    assert all(all(own[: n_matches // 2]) and not any(own[n_matches // 2 :]) for own in matches)
    assert any("coarse" in note for note in explanation.notes) == (cost > 1)
    assert (plain.heat, plain.where, plain.scores) == (None, None, explanation.scores)


def test_evidence_that_is_everywhere_is_called_spread_out(stripes):
    images, labels = stripes([6, 6], (24, 24))
    explanation = fewatoms.train(images[1:], labels[1:], method="crc").explain(images[0])
    assert "is spread out, and strongest" in explanation.where


def test_a_report_spends_no_time_on_heat_maps(rng):
    model = train(rng, encoder="pixels")
    result = model.evaluate(2 * [planted("red", (0.5, 0.8), rng)], list(COLOURS))
    page = reports.evaluation_report(model, result)
    assert "Why: " in page
    assert "Where the evidence is" not in page
