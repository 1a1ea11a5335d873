import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fewatoms
from fewatoms import InputError
from fewatoms.model import Explainer
from fewatoms.reports import draw_explanation, save_plot

SAVED = Path(__file__).parent / "saved/1"


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.fewatoms")), ids=lambda path: path.stem)
def test_every_family_explains_the_decision_that_it_makes(path, tmp_path):
    model, query = fewatoms.load(path), np.load(SAVED / "queries.npz")[path.stem][0]
    explanation, [prediction] = model.explain(query), model.predict([query])
    first, second = explanation.leaders
    assert (first.label, first.probability) == (prediction.label, prediction.confidence)
    assert [first.score, second.score] == list(explanation.scores.values())[:2]
    assert first.examples or first.atoms
    assert (explanation.heat is not None) == model.format.takes_images
    labels = dict(zip(model.record.samples.names, model.record.samples.labels, strict=True))
    assert all(labels[each.name] == first.label for each in first.examples)
    save_plot(draw_explanation(explanation), tmp_path / "why.png")


@pytest.mark.parametrize("method", ["src", "nrc", "bsrc"])
def test_the_listed_weights_rebuild_the_query_to_its_score(stripes, method):
    images, labels = stripes([6, 5, 5], (10, 12))
    query, rows = images[labels == 0][0], np.arange(16) != np.argmax(labels == 0)
    model = fewatoms.train(images[rows], labels[rows], method=method)
    atoms = images[rows] / np.linalg.norm(images[rows], axis=(1, 2), keepdims=True)
    length = np.linalg.norm(query)
    for leader in model.explain(query).leaders:
        rebuilt = sum(each.weight * atoms[int(each.name[6:-1])] for each in leader.examples)
        assert_allclose(-np.square(query / length - rebuilt).sum(), leader.score, atol=1e-5)
        assert_allclose(
            leader.reconstruction[..., 0], (length * rebuilt + 0 * query).clip(0, 255), atol=1
        )
        assert_allclose(leader.leftover[..., 0], (255.0 + query - length * rebuilt) / 2, atol=1)


@pytest.mark.parametrize("max_atoms", [6000, 12])
def test_the_photos_weights_are_the_vote(make_photos, tiny_network, photo, rng, max_atoms):
    folder = make_photos(per_class=5)
    model = fewatoms.train(folder, encoder=tiny_network, params={"max_atoms": max_atoms})
    first, second = model.explain(photo(1, rng)).leaders
    votes = [sum(each.weight for each in leader.examples) for leader in (first, second)]
    assert_allclose((votes[0] - votes[1]) / 2, first.score - second.score, atol=1e-4)
    assert_array_equal(first.examples[0].picture, Image.open(folder / first.examples[0].name))


@pytest.mark.parametrize("method", ["kcrc", "dpl"])
@pytest.mark.parametrize("is_pretrained", [True, False])
def test_moved_photos_are_found_by_content(
    make_photos, tiny_network, tmp_path, method, is_pretrained
):
    options = {"encoder": tiny_network} if is_pretrained else {"contrast": True}
    # Photos of its own, since the cache knows where other tests left theirs.
    model = fewatoms.train(folder := make_photos(seed=21), method=method, **options)
    query = min(make_photos("new", seed=1).glob("b/*"))

    def pictures(**where):
        leader = model.explain(query, **where).leaders[0]
        return [each.picture for each in leader.examples or leader.atoms[0].nearest]

    before = pictures()
    (moved := tmp_path / "moved").mkdir()
    for number, path in enumerate(sorted(folder.glob("*/*"))):
        path.rename(moved / f"{number}.jpg")
        shutil.copy(query, path)  # The same name is not the same photo.
    assert all(each is None for each in pictures())
    assert "--photos" in model.explain(query).notes[-1]
    assert_array_equal(pictures(photos=moved), before)


def test_thumbnails_travel_only_if_asked_for_and_outlive_adding(
    make_photos, tiny_network, tmp_path
):
    folders = make_photos(classes="ab"), make_photos("more", classes="c")
    assert not fewatoms.train(folders[0], encoder=tiny_network).record.thumbnails
    model = fewatoms.train(folders[0], encoder=tiny_network, embed_thumbnails=True)
    model.add(folders[1]).save(tmp_path / "m")
    originals = {
        f"{p.parent.name}/{p.name}": np.asarray(Image.open(p)) for p in tmp_path.glob("*/*/*.jpg")
    }
    list(map(shutil.rmtree, folders))
    explanation = fewatoms.load(tmp_path / "m").explain(originals["c/0-00.jpg"])
    for example in (each for leader in explanation.leaders for each in leader.examples):
        assert np.abs(example.picture - originals[example.name].astype(int)).mean() < 4


def test_a_sample_of_an_array_file_is_explained_by_others_in_it(stripes, tmp_path):
    images, labels = stripes([6, 6], (8, 8))
    np.savez(path := tmp_path / "a.npz", images=images, labels=labels)
    model = fewatoms.train(path, method="src", contrast=True)
    example = model.explain(f"{path}[7]").leaders[0].examples[0]
    assert example.name == "a.npz[7]"
    assert_array_equal(example.picture[..., 0], images[7])
    for image, message in (
        (path, "holds many"),
        (f"{path}[12]", "no .*12"),
        ("no.png", "no.png"),
        ([path], "one image"),
    ):
        with pytest.raises(InputError, match=message):
            model.explain(image)


def test_an_explainer_outlives_its_photos_and_a_copy_of_them(make_photos, tmp_path):
    options = {"method": "dpl", "encoder": "autoencoder", "image_size": 8, "embed_thumbnails": True}
    explain = Explainer(fewatoms.train(folder := make_photos(), **options))
    query = min(make_photos("new", seed=1).glob("b/*"))
    before = explain(query).leaders[0].reconstruction
    model = fewatoms.train(folder, method="dpl", encoder="pixels")
    fewatoms.train(shutil.copytree(folder, tmp_path / "copy"), method="dpl", encoder="pixels")
    shutil.rmtree(tmp_path / "copy")
    assert model.explain(query).leaders[0].atoms[0].nearest
    shutil.rmtree(folder)
    assert_allclose(explain(query).leaders[0].reconstruction, before, atol=4)
