"""No answer is lost, whatever happens to the table or the photos."""

import csv
import errno
import shutil
from pathlib import Path

import pytest
from PIL import Image

from fewatoms import InputError
from fewatoms.data import read_labelled


def labelled(job):
    return {name: label for name, label in job.answers.items() if label}


def as_train_reads_it():
    dataset = read_labelled("labels.csv", usual_part="train")
    return dict(zip(dataset.names.tolist(), dataset.labels.tolist(), strict=True))


def test_a_table_that_a_spreadsheet_saved_gives_the_same(open_job, answer):
    job = open_job()
    answer(job, 24)
    job.rename("a", "=é, 1")
    text = Path("labels.csv").read_text("utf-8")
    assert text.startswith("\N{BYTE ORDER MARK}")
    assert "'=é" in text
    before, estimate = labelled(job), job.estimate
    picked = read_labelled("labels.csv", usual_part="train").is_picked.sum()
    header, *rows = csv.reader(text[1:].splitlines())
    with Path("labels.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *sorted(rows), [""] * 5])
    again = open_job()
    assert labelled(again) == as_train_reads_it() == before
    assert again.estimate.accuracy == pytest.approx(estimate.accuracy)
    assert read_labelled("labels.csv", usual_part="train").is_picked.sum() == picked


def test_it_starts_from_a_persons_own_table_and_keeps_their_columns(open_job, pile):
    shutil.move(pile / "c07.jpg", "elsewhere.jpg")
    own = (
        "File,Species,Note\na00.jpg,a,mine\npile/b04.jpg,b,\nelsewhere.jpg,c,\npile/a01.jpg,,todo\n"
    )
    Path("labels.csv").write_text(own)
    job = open_job()
    assert len(job.guessed("c")) >= 4  # It learns from the photo outside, and never shows it.
    assert (job.labelled("c"), job.answers["pile/a01.jpg"]) == ([], None)
    job.answer("pile/a02.jpg", "a")
    assert Path("labels.csv.bak").read_text() == own
    notes = [row["Note"] for row in csv.DictReader(Path("labels.csv").read_text().splitlines())]
    assert notes == ["mine", "", "", "todo", ""]
    assert list(as_train_reads_it()) == [
        "pile/a00.jpg",
        "pile/b04.jpg",
        "elsewhere.jpg",
        "pile/a02.jpg",
    ]


def test_two_programs_and_an_editor_share_the_table(open_job):
    first, second = open_job(), open_job()
    first.answer("pile/a00.jpg", "a")
    second.answer("pile/b04.jpg", "b")
    with Path("labels.csv").open("a") as file:
        file.write("pile/c07.jpg,c\n")
    first.answer("pile/a01.jpg", "a")
    assert list(as_train_reads_it().values()) == ["a", "b", "c", "a"]
    with pytest.raises(InputError, match="meanwhile"):
        second.answer_all({"pile/a01.jpg": "b"}, unless_changed_from="")


def test_an_answer_that_cannot_be_saved_is_not_taken(open_job, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    job = open_job()
    job.answer("pile/a00.jpg", "a")
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises(InputError, match="No space"):
            job.answer("pile/b04.jpg", "b")
    Path("~$labels.csv").touch()
    with pytest.raises(InputError, match="open in a spreadsheet"):
        job.answer("pile/b04.jpg", "b")
    assert labelled(job) == as_train_reads_it() == {"pile/a00.jpg": "a"}


def test_undoing_the_only_answer_leaves_a_table_that_opens(open_job):
    job = open_job()
    job.answer("pile/a00.jpg", "a")
    job.undo()
    assert labelled(open_job()) == {}


def test_answers_follow_photos_that_move_change_or_go_and_return(open_job, pile):
    open_job().answer_all({f"pile/a0{n}.jpg": name for n, name in enumerate("wxyz")})
    (pile / "sub").mkdir()
    (pile / "a00.jpg").rename(pile / "sub/moved.jpg")
    Image.open(pile / "a01.jpg").rotate(180).save(pile / "a01.jpg")
    (pile / "a02.jpg").rename("away.jpg")
    whole = (pile / "a03.jpg").read_bytes()
    (pile / "a03.jpg").write_bytes(b"")
    job = open_job()
    assert labelled(job) == {"pile/sub/moved.jpg": "w", "pile/a01.jpg": "x"}
    assert "pile/a02.jpg" in job.problems[1]
    job.answer("pile/b04.jpg", "b")
    Path("away.jpg").rename(pile / "back.jpg")
    (pile / "a03.jpg").write_bytes(whole)
    found = labelled(open_job())
    assert (found["pile/back.jpg"], found["pile/a03.jpg"], len(found)) == ("y", "z", 5)


def test_renumbering_gives_no_photo_the_label_of_another(open_job, pile):
    open_job().answer_all({"pile/a03.jpg": "moves", "pile/a02.jpg": "is deleted"})
    (pile / "b04.jpg").replace(pile / "a02.jpg")
    (pile / "a03.jpg").rename(pile / "b04.jpg")
    (pile / "b05.jpg").rename(pile / "a03.jpg")
    open_job().answer("pile/c07.jpg", "c")
    assert labelled(open_job()) == {"pile/b04.jpg": "moves", "pile/c07.jpg": "c"}
    assert "pile/a02.jpg" not in as_train_reads_it()


def test_added_photos_must_be_checked_before_the_old_checks_count(open_job, pile, photo, rng):
    job = open_job()
    job.answer_all({q.input: Path(q.input).name[0] for q in job.suggest(20, only_spot_checks=True)})
    for index in range(24):
        photo(3, rng).save(pile / f"d{index}.jpg")
    job = open_job()
    assert len(labelled(job)) == 20 > job.estimate.n_spot_checks
    while Path((question := job.suggest(only_spot_checks=True)[0]).input).name[0] == "d":
        job.answer(question.input, "d")
    assert job.estimate.n_spot_checks > 20
