import json

import jsonschema
import pytest

from agent_discussion.views.schema import schema

from . import records
from .conftest import ROOT

PUBLISHED = json.loads((ROOT / "protocol" / "status.schema.json").read_text("utf-8"))


def test_the_published_schema_is_current():
    jsonschema.Draft202012Validator.check_schema(PUBLISHED)
    assert schema() == PUBLISHED, "Run: python -m agent_discussion.views.schema > protocol/status.schema.json"


@pytest.mark.parametrize("make", [records.introduced, records.revised_plan, records.deadlocked, records.roundtable])
def test_status_prints_what_the_schema_says(shell, make):
    make(shell.file)
    status = json.loads(shell("status", "--json"))
    jsonschema.validate(status, PUBLISHED)
    assert status.keys() == PUBLISHED["$defs"][status["kind"].title()]["properties"].keys()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(status | {"state": "won"}, PUBLISHED)
