"""``fewatoms edit``."""

from pathlib import Path

import pytest

import fewatoms


@pytest.fixture(autouse=True)
def model(run, make_folder):
    make_folder(classes=["a", "b", "ph=7", "x"])
    assert run("train photos -o m --method kcrc").code == 0


def test_it_says_what_it_did_and_leaves_the_first_file_alone(run):
    before = Path("m").read_bytes()
    done = run("edit m -o n --rename ph=7=ph=8 --rename a=b --remove x")
    assert done.err.splitlines()[:3] == [
        "Removing x, with its 6 samples.", "Merging a, b into b.", "Renaming ph=7 to ph=8."
    ]  # fmt: skip
    assert "from 18 held-out samples" in done.out
    assert (fewatoms.load("n").classes, Path("m").read_bytes()) == (("b", "ph=8"), before)


def test_two_names_can_be_swapped_in_place(run):
    assert run("edit m -o m --rename a=b --rename b=a").code == 0
    assert {each.label for each in fewatoms.load("m").predict("photos/a")} == {"b"}


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("-o m", 2, "Give --rename"),
        ("-o m --rename a", 2, "not OLD=NEW"),
        ("-o m --rename a=c --rename a=d", 2, "two new names"),
        ("-o m --remove a --remove B", 1, "Its classes are: a, b, ph=7, x."),
        ("-o notes --remove a", 1, "would be lost"),
    ],
)
def test_a_mistake_changes_nothing(run, line, code, message):
    Path("notes").write_text("mine")
    before, refused = Path("m").read_bytes(), run(f"edit m {line}")
    assert (refused.code, message in refused.err) == (code, True)
    assert (Path("m").read_bytes(), Path("notes").read_text()) == (before, "mine")
