import json
import shutil

import numpy as np
import pytest
from PIL import Image

import fewatoms
from fewatoms.model.training._outliers import remote_rows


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


@pytest.fixture
def pile(tmp_path, photo, rng):
    """Two kinds of picture with no labels, a copy, and a stray that is there twice."""
    (folder := tmp_path / "pile").mkdir()
    for number in range(30):
        photo(number % 2, rng, (24, 20)).save(folder / f"{number:02}.png")
    Image.fromarray(rng.integers(0, 256, (20, 24, 3), np.uint8)).save(folder / "stray.png")
    shutil.copy(folder / "stray.png", folder / "stray2.png")
    shutil.copy(folder / "03.png", folder / "again.png")
    return folder


def test_a_pile_has_copies_and_outliers_in_text_json_and_the_report(pile, run):
    found = json.loads(run("audit pile --json --report r.html").out)
    assert found["duplicates"] == [
        ["pile/03.png", "pile/again.png"],
        ["pile/stray.png", "pile/stray2.png"],
    ]
    stray, *others = found["outliers"]
    assert (stray["input"], stray["nearest"] != "pile/stray2.png") == ("pile/stray.png", True)
    assert all(3 * each["remoteness"] < stray["remoteness"] for each in others)
    assert (found["n_unlabelled"], found["conflicts"], found["suspect_labels"]) == (33, [], [])
    text, page = run("audit pile").out, (pile.parent / "r.html").read_text()
    assert "Copies: 2" in text
    assert "times the usual distance  pile/stray.png" in text
    assert "label" not in text
    assert (page.count("<img"), "Suspect" in page) == (4 + 2 * len(found["outliers"]), False)


def test_a_pile_may_be_a_table_arrays_or_folders_that_are_no_classes(pile):
    paths = sorted(pile.iterdir())
    (table := pile.parent / "list.csv").write_text(
        "path\n" + "".join(f"{path}\n" for path in paths)
    )
    np.savez(arrays := pile.parent / "pile.npz", images=[np.asarray(Image.open(p)) for p in paths])
    results = [fewatoms.audit(data) for data in (table, arrays, paths)]
    for number, path in enumerate(paths):
        (pile / f"day{number % 2}").mkdir(exist_ok=True)
        path.rename(pile / f"day{number % 2}" / path.name)
    results.append(fewatoms.audit(pile, columns={"label": ""}))
    for each in results:
        assert (each.n_unlabelled, len(each.duplicates), each.outliers[0].remoteness) == (
            33,
            2,
            pytest.approx(results[0].outliers[0].remoteness),
        )


def test_remoteness_is_the_distance_to_five_neighbours_over_the_usual_one():
    # Any two of these have a cosine of a half. The stray has none with any but row 3.
    crowd, stray = np.eye(22)[:20] + np.eye(22)[20], np.eye(22)[3] + np.eye(22)[21]
    assert remote_rows(crowd, np.arange(20)) == []
    [found] = remote_rows(np.vstack([crowd, *[stray] * 7]), np.arange(27).clip(max=20))
    assert found == (20, 3, pytest.approx((0.5 + 4) / 5 / 0.5))


def test_having_no_label_is_neither_a_conflict_nor_a_class(make_folder):
    folder = make_folder(per_class=8)
    first, second, third, *_ = sorted(folder.glob("down/*"))
    shutil.copy(first, folder / "copy.png")
    second.rename(folder / "loose.png")
    third.rename(folder / "across/wrong.png")
    found = fewatoms.audit(folder)
    assert (found.n_unlabelled, len(found.duplicates), found.conflicts) == (2, 1, [])
    assert [(each.label, each.suggested) for each in found.suspect_labels] == [("across", "down")]
