import re
from pathlib import Path

import pytest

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
