import re
import runpy
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import fewatoms
from fewatoms.cli import app
from fewatoms.model import METHODS

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, make_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    next(make_folder("photos", per_class=3).glob("*/*.png")).rename("new.jpg")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("method", list(METHODS))
def test_every_parameter_is_documented(method):
    page = (ROOT / "docs/methods.md").read_text("utf-8")
    assert [
        name for name in METHODS[method].build({}).get_params() if f"`{name}`" not in page
    ] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("explain_a_mistake", "with weight"),
        ("how_many_examples", "kcrc"),
        ("find_wrong_labels", "input[500] is labelled 4, but looks like 8"),
        ("run_exported", "\tdown\t"),
    ],
)
def test_the_example_scripts_run(name, expected, make_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fewatoms.train(folder := make_folder(), method="kcrc").export("my.onnx")
    monkeypatch.setattr(sys, "argv", [name, "my.onnx", str(min(folder.glob("down/*")))])
    runpy.run_path(ROOT / f"examples/{name}.py")
    assert expected in capsys.readouterr().out


def test_the_readmes_commands_run(run, make_folder):
    make_folder("other-photos", seed=1)
    next(make_folder("photos").glob("*/*.png")).rename("new.jpg")
    lines = re.findall(
        r"^fewatoms ([^#\n]+)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE
    )
    lines = [
        line
        for line in lines
        if line.split()[0] in ("train", "predict", "explain", "evaluate", "audit", "export")
    ]
    assert len(lines) > 5
    # These made-up images are small, and on small images auto may not pick a method that exports.
    assert [run(line + " --exportable" * line.startswith("train")).code for line in lines] == [
        0
    ] * len(lines)


def test_every_option_is_documented():
    pages = "".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md"))
    options = {
        option
        for command in get_command(app).commands.values()
        for parameter in command.params
        for option in parameter.opts[:1]
        if option.startswith("--") and option != "--output"
    }
    assert [option for option in options if option not in pages] == []


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                titles = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in anchors, (page, name, anchor)
