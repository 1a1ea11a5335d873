import re
import runpy
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import fewatoms
from fewatoms._methods import METHODS
from fewatoms.cli import app

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, make_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    next(make_folder("photos", per_class=3).glob("*/*.png")).rename("new.jpg")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert capsys.readouterr().out


def parts_about(method):
    """The rows of docs/methods.md that name this method's class, and the sections that it has."""
    page = (ROOT / "docs/methods.md").read_text("utf-8")
    introduction, *sections = re.split(r"^##+ ", page, flags=re.MULTILINE)
    bases = [base.__name__ for base in method.estimator_class.__mro__]
    lines = [line for line in page.splitlines() if f"`{method.class_name}`" in line]
    titled = [each for each in sections if re.sub(r"\W", "", each.split("\n")[0]) in bases]
    return "".join([introduction, *lines, *titled])


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_every_parameter_is_documented_with_its_method(method):
    text = parts_about(method)
    assert [name for name in method.build({}).get_params() if f"`{name}`" not in text] == []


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


def test_the_readmes_commands_run(run, make_photos, tiny_network, monkeypatch):
    monkeypatch.setattr("fewatoms.model.training._plan.DEFAULT_ENCODER", str(tiny_network))
    make_photos("other-photos", seed=1)
    next(make_photos("photos").glob("*/*.jpg")).rename("new.jpg")
    lines = re.findall(r"^fewatoms ([^#\n]+)", (ROOT / "README.md").read_text("utf-8"), re.M)
    lines = [line for line in lines if line.split()[0] not in ("demo", "serve", "label")]
    assert len(lines) > 6
    assert [line for line in lines if run(line).code] == []
    assert fewatoms.load("my.fewatoms").encoder.network_name == tiny_network.name


def test_every_option_is_documented():
    """In a code span, as a whole word: ``--image`` is not documented by ``--image-size``."""
    pages = "".join(path.read_text("utf-8") for path in (ROOT / "docs").glob("*.md"))
    documented = set(re.findall(r"--[a-z-]+", " ".join(re.findall(r"`[^`\n]+`", pages))))
    options = {
        option
        for command in get_command(app).commands.values()
        for parameter in command.params
        for option in parameter.opts[:1]
        if option.startswith("--") and option != "--output"
    }
    assert options - documented == set()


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
