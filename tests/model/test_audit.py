import json
import shutil

import pytest
from PIL import Image

import fewatoms


@pytest.fixture(params=["pixels", "pretrained"])
def encoder(request, tiny_network):
    return "pixels" if request.param == "pixels" else tiny_network


def test_every_planted_fault_is_found_and_nothing_else(make_photos, tmp_path, encoder):
    train, test = make_photos("data/train", per_class=10), make_photos("data/test", seed=1)
    shutil.copy(train / "a/0-00.jpg", train / "a/renamed.jpg")
    Image.open(train / "b/0-01.jpg").resize((60, 45)).save(test / "b/small.jpg", quality=70)
    Image.open(train / "c/0-02.jpg").save(train / "a/twice.png")
    (train / "c/0-03.jpg").rename(train / "b/moved.jpg")
    (train / "a/empty.jpg").touch()
    result = fewatoms.audit(tmp_path / "data", encoder=encoder)

    def short(sets):
        return sorted(sorted(name.rpartition("/")[2] for name in names) for names in sets)

    assert short(result.conflicts) == [["0-02.jpg", "twice.png"]]
    assert short(result.leaks) == [["0-01.jpg", "small.jpg"]]
    assert short(result.duplicates) == [
        ["0-00.jpg", "renamed.jpg"], *short(result.leaks), *short(result.conflicts)
    ]  # fmt: skip
    assert short([[each.input, each.suggested] for each in result.suspect_labels]) == [
        ["c", "moved.jpg"], ["c", "twice.png"]
    ]  # fmt: skip
    assert result.unreadable == {str(train / "a/empty.jpg"): "the file is empty"}
    assert json.loads(json.dumps(result.to_dict()))["suspect_labels"][0]["suggested"] == "c"


def test_resized_copies_of_small_images_stay_on_one_side(photo, rng):
    originals = [photo(label % 2, rng, (32, 24)) for label in range(16)]
    images, labels = originals + [each.resize((48, 36)) for each in originals], [0, 1] * 16
    model = fewatoms.train(images, labels, method="src")
    assert (model.estimate.n, model.estimate.n_groups) == (32, 16)
    compared = fewatoms.compare(images, labels, methods=["src"], yardsticks=False)
    assert not any(set(split.train % 16) & set(split.test % 16) for split in compared.splits)


def test_a_flaw_of_a_few_pixels_is_no_conflict_but_a_recompressed_copy_is(photo, rng, tmp_path):
    for label in ("good", "flawed"):
        (tmp_path / label).mkdir()
    for number in range(3):
        part = photo(0, rng, (640, 480))
        part.save(tmp_path / f"good/{number}.jpg", quality=95)
        if number:
            part.paste((0, 0, 0), (100 * number, 200, 100 * number + 3, 203))
        part.save(tmp_path / f"flawed/{number}.jpg", quality=95 if number else 40)
    conflicts = fewatoms.audit(tmp_path, encoder="pixels").conflicts
    assert conflicts == [[str(tmp_path / label / "0.jpg") for label in ("flawed", "good")]]
