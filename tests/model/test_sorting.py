import numpy as np
import pytest

import fewatoms
from fewatoms import InputError, Prediction
from fewatoms.model._sorting import copy_into_folders


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


@pytest.fixture
def result(tmp_path):
    def make(name, label, confidence=1.0, **fields):
        (path := tmp_path / "roll" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        return Prediction(str(path), label, confidence, plausible=[label], **fields)

    (tmp_path / "out").mkdir()
    return make


def test_photos_are_copied_and_never_overwritten(result, tmp_path):
    results = [result("1/a.jpg", "cep"), result("2/a.jpg", "cep"), result("b.jpg", "cep", 0.5)]
    results += [result("c.jpg", "cep", unfamiliar=True), Prediction("d.jpg", error="missing")]
    before = contents(tmp_path / "roll")
    copy_into_folders(results, tmp_path / "out")
    assert contents(tmp_path / "roll") == before
    assert contents(tmp_path / "out") == {
        "cep/a.jpg": "1/a.jpg",
        "cep/a (2).jpg": "2/a.jpg",
        "_unsure/b.jpg": "b.jpg",
        "_unfamiliar/c.jpg": "c.jpg",
    }


def test_sorting_again_respects_the_users_corrections(result, tmp_path):
    results, out = [result("a.jpg", "cep")], tmp_path / "out"
    copy_into_folders(results, out)
    (out / "cep").rename(out / "morel")
    assert "1 were there already" in copy_into_folders(results, out)
    assert contents(out) == {"morel/a.jpg": "a.jpg"}


def test_a_label_cannot_lead_out_of_the_folder(result, tmp_path):
    copy_into_folders([result("a.jpg", "../up"), result("b.jpg", "..")], tmp_path / "out")
    assert set(contents(tmp_path / "out")) == {"%2E.%2Fup/a.jpg", "%2E./b.jpg"}


def test_training_ignores_the_two_folders_and_predicting_does_not(make_folder):
    folder = make_folder(classes=["a", "b", "_unsure", "_unfamiliar"])
    model = fewatoms.train(folder, method="src")
    assert model.classes == ("a", "b")
    assert len(model.predict(folder)) == 24
    with pytest.raises(InputError, match="Only image files"):
        model.predict([np.zeros((9, 9))], sort_into=folder)


def test_a_folder_can_be_sorted_into_its_own_subfolder_twice(make_folder):
    model, roll = fewatoms.train(make_folder(), method="src"), make_folder("roll", seed=1)
    model.predict(roll, sort_into=roll / "sorted")
    (roll / "sorted/down").rename(roll / "sorted/corrected")
    before = set(roll.rglob("*"))
    assert len(model.predict(roll, sort_into=roll / "sorted")) == 12
    assert set(roll.rglob("*")) == before
