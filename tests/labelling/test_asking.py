"""Which photos are asked about, and what the answers give."""

import csv
import shutil
from pathlib import Path

import pytest
from PIL import Image

import fewatoms
from fewatoms.labelling import Outputs, finish


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_a_few_questions_find_every_class_and_sort_the_pile(open_job, answer):
    job = open_job()
    asked = answer(job, 6)
    assert asked[0].guess is None
    assert job.estimate.accuracy is None
    assert sorted(job.classes) == ["a", "b", "c"]
    guessed = [each for name in "abc" for each in job.guessed(name)]
    assert len(guessed) == 42
    assert sum(each.guess == Path(each.input).name[0] for each in guessed) >= 40


def test_no_copy_is_asked_about_and_the_questions_end(open_job, pile):
    shutil.copy(pile / "a00.jpg", pile / "a00 copy.jpg")
    Image.open(pile / "b04.jpg").resize((100, 75)).save(pile / "b04 small.png")
    job = open_job()
    asked = [each.input for each in job.suggest(100)]
    assert len({Path(name).name[:3] for name in asked}) == len(asked) == 48
    job.answer_all({name: Path(name).name[0] for name in asked})
    assert job.suggest() == []
    assert job.estimate.n_unlabelled == 2


def test_spot_checks_are_the_same_photos_whatever_was_suggested(open_job, answer):
    job = open_job()
    in_turn = [each.input for each in job.suggest(48, only_spot_checks=True)]
    asked = answer(job, 27)
    checks = {row["path"] for row in rows_of("labels.csv") if row["spot_check"] == "yes"}
    assert checks == set(in_turn[: len(checks)])
    assert checks >= {each.input for each in asked if each.is_spot_check}
    assert 5 <= job.estimate.n_spot_checks == len(checks) < 27
    low, high = job.estimate.interval
    assert low < 0.9 < job.estimate.accuracy <= high


def test_train_on_the_table_tests_on_the_spot_checks_alone(open_job, answer, tiny_network):
    job = open_job()
    answer(job, 27)
    job.skip(job.suggest()[0].input)
    n_checks = sum(r["spot_check"] == "yes" and r["label"] != "" for r in rows_of("labels.csv"))
    estimate = fewatoms.train("labels.csv", encoder=tiny_network).estimate
    assert estimate.n_picked == 27 - n_checks
    assert 0 < estimate.n <= n_checks
    assert job.model().estimate == estimate


def test_random_labels_get_no_good_estimate(open_job, rng):
    job = open_job()
    job.answer_all(
        {q.input: rng.choice(list("xyz")) for q in job.suggest(30, only_spot_checks=True)}
    )
    assert job.estimate.interval[0] < 1 / 3 < job.estimate.interval[1]
    assert not job.estimate.has_levelled_off


def test_answers_have_stopped_helping_only_if_they_were_doubtful(
    open_job, answer, pile, photo, rng
):
    for index in range(60):
        photo(index % 3, rng).save(pile / f"{'abc'[index % 3]}{index}-more.jpg")
    job = open_job()
    answer(job, 15)
    job.answer_all({q.input: Path(q.input).name[0] for q in job.suggest(5, only_spot_checks=True)})
    job.answer_all({each.input: "a" for each in job.guessed("a", 12)})
    assert not job.estimate.has_levelled_off
    answer(job, 24)
    assert job.estimate.has_levelled_off


def test_skipped_checks_count_as_wrong(open_job, answer):
    job = open_job()
    answer(job, 22)
    before = job.estimate
    for question in job.suggest(5, only_spot_checks=True):
        job.skip(question.input)
    assert job.estimate.accuracy < before.accuracy - 0.1
    assert job.estimate.n_unlabelled == before.n_unlabelled - 5


def test_a_slip_is_pointed_out_and_can_be_undone_after_later_answers(open_job, answer):
    job = open_job()
    answer(job, 24)
    slip = job.guessed("a")[0].input
    step = job.answer(slip, "b")
    later = job.guessed("c")[0].input
    job.answer(later, "c")
    assert [(each.input, each.guess) for each in job.suspects()] == [(slip, "a")]
    job.answer(slip, "b")
    assert job.suspects() == []
    job.undo(step)
    assert (job.answers[slip], job.answers[later], job.suspects()) == (None, "c", [])


def test_classes_are_merged_and_that_is_undone(open_job, answer):
    job = open_job(classes=["given"])
    answer(job, 8)
    before = job.answers
    job.rename("b", "a")
    assert sorted(job.classes) == ["a", "c", "given"]
    job.undo()
    assert open_job().answers == before


def test_it_asks_before_the_pile_is_read(open_job, answer):
    job = open_job(wait=False)
    answer(job, 4)
    assert (job.n_unread, job.estimate.n_unlabelled) == (16, 44)
    job.read()
    assert sum(tally.guessed for tally in job.classes.values()) == 44


def test_finishing_tells_labels_from_guesses_and_changes_no_photo(open_job, answer, pile):
    (pile / "broken.jpg").write_bytes(b"no image")
    before = {path: path.read_bytes() for path in pile.iterdir()}
    job = open_job()
    answer(job, 12)
    job.answer("pile/a00.jpg", "b")  # The model would not agree.
    Path("results.csv").write_text("my own work")
    _, written = finish(job, Outputs(Path("m.fewatoms"), Path("results.csv"), Path("sorted")))
    assert Path("results.csv").read_text() == "my own work"
    rows = {row["path"]: row for row in rows_of(written.table)}
    by_person = {name: row["label"] for name, row in rows.items() if row["labelled_by"] == "person"}
    assert by_person == {name: label for name, label in job.answers.items() if label}
    assert sum(row["labelled_by"] == "model" for row in rows.values()) == 48 - len(by_person)
    assert rows["pile/broken.jpg"]["note"].startswith("unreadable")
    assert Path("sorted/b/a00.jpg").exists()
    assert len(list(Path("sorted").rglob("*.jpg"))) == 48
    assert fewatoms.load("m.fewatoms").classes == ("a", "b", "c")
    assert {path: path.read_bytes() for path in pile.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "label"), [("pile/a00.jpg", " "), ("pile/a00.jpg", "\x1b[2J"), ("x.jpg", "a")]
)
def test_a_bad_answer_is_refused(open_job, name, label):
    shutil.copy("pile/a00.jpg", "x.jpg")
    with pytest.raises(fewatoms.InputError):
        open_job().answer(name, label)
    assert not Path("labels.csv").exists()


def test_a_pile_of_nearly_blank_frames(tmp_path, tiny_network):
    for level in range(12):
        frame = Image.new("RGB", (120, 90), "grey")
        frame.putpixel((9 * level, 0), (140,) * 3)
        frame.save(tmp_path / f"{level}.png")
    job = fewatoms.Labelling(tmp_path, tmp_path / "labels.csv", encoder=tiny_network)
    job.answer_all({tmp_path / f"{level}.png": "ab"[level % 2] for level in range(10)})
    assert sum(tally.guessed for tally in job.classes.values()) == 2
