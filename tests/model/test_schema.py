"""The file format is the tags, their fields, and the parameters that a model feeds back."""

import json
from pathlib import Path

from fewatoms._methods import METHODS
from fewatoms.model.storage import FORMAT_VERSION
from fewatoms.model.storage._kinds import KINDS
from fewatoms.model.storage._manifest import saved_fields

SNAPSHOT = Path(__file__).parent / "saved" / str(FORMAT_VERSION) / "schema.json"


def test_the_schema_is_the_one_of_this_format():
    """If this fails for a released format, add a step to ``storage/_upgrades.py``.

    Then ``pytest tests/model/saved/write.py`` writes the new format's snapshot and models.
    """
    snapshot = json.loads(SNAPSHOT.read_text("utf-8"))
    assert {tag: sorted(saved_fields(kind)) for tag, kind in KINDS.items()} == snapshot["kinds"]
    # A new method needs no upgrade, and nor does a new parameter, which takes its default.
    for name, parameters in snapshot["methods"].items():
        assert set(parameters) <= set(METHODS[name].build({}).get_params()), name
    assert set(METHODS) == set(snapshot["methods"])
